"""The records that an analyst should look at again."""

import numpy as np
import pandas as pd

from darkwake.effort.covariates import beside
from darkwake.effort.forecast.catches import Gridded
from darkwake.effort.forecast.classes import Noise
from darkwake.effort.forecast.logbooks import Logbooks

WILD = 10.0
"""An effort or a catch rate is wild at this many times the 99th percentile."""


def list_suspects(
    logbooks: Logbooks, gridded: Gridded, labels: np.ndarray, noise: Noise, cuts: np.ndarray
) -> pd.DataFrame:
    """`record`, `reason`, `belief` and `cpue`, then the user's own cells. Plain faults lead, then the least likely.

    A suspect row by cell and month puts on the list those of its records that share its class.
    """
    records, row_of, used = logbooks.records, gridded.row_of, gridded.row_of >= 0
    cpue = (records["catch"] / records["effort"]).where(used)
    effort = records["effort"].where(used)
    doubted = used & noise.suspect[row_of] & (np.searchsorted(cuts, cpue) == labels[row_of])
    low = noise.repaired[row_of] > labels[row_of]
    faults = logbooks.faults.case_when(
        [
            (used & gridded.inland[row_of], "on land"),
            (effort > WILD * effort.quantile(0.99), "far more effort than other records"),
            (cpue > WILD * cpue[cpue > 0].quantile(0.99), "a far higher catch rate than other records"),
        ]
    )
    reason = faults.case_when(
        [
            (faults != "", faults),
            (doubted & low & (cpue == 0), "no catch where a good one is expected"),
            (doubted & low, "a low catch rate where a higher one is expected"),
            (doubted, "a high catch rate where a lower one is expected"),
        ]
    )
    cells = logbooks.sheet.cells.copy()
    # As text, a number with a minus sign would be written with a mark that keeps a spreadsheet from running it.
    for name in cells.select_dtypes("str"):
        if cells[name].str.startswith("-").any() and cells[name].str.fullmatch(r"(-?\d*\.?\d+)?").all():
            cells[name] = logbooks.sheet.numbers(name)
    belief = np.where(faults == "", noise.belief[row_of].round(4), np.nan)
    table = pd.DataFrame({"record": cells.index, "reason": reason, "belief": belief, "cpue": cpue})
    table = beside(table, cells.reset_index(drop=True))[reason != ""]
    return table.sort_values("belief", na_position="first", kind="stable", ignore_index=True)
