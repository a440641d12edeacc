"""The paper's screening of environmental covariates: by correlation with the catch rate, then by collinearity."""

import numpy as np
import pandas as pd
from scipy import stats

from darkwake.effort.covariates import scaled
from darkwake.effort.forecast.catches import Catches

SIGNIFICANCE = 0.05
MOST_VIF = 10.0


def screen(catches: Catches) -> pd.DataFrame:
    """For each numeric covariate: Pearson's `r`, its `p`, its `vif` when it was dropped or at the end, and `kept`."""
    values, cpue = catches.covariates.drop(columns=catches.fleets), catches.capped
    table = pd.DataFrame({"r": np.nan, "p": np.nan, "vif": np.nan}, pd.Index(values.columns, name="covariate"))
    for name, column in values.items():
        known = column.notna().to_numpy()
        if known.sum() > 2 and np.ptp(column[known]) > 0 and np.ptp(cpue[known]) > 0:
            table.loc[name, ["r", "p"]] = tuple(stats.pearsonr(column[known], cpue[known]))
    kept = list(table.index[table["p"] <= SIGNIFICANCE])
    where_and_when = catches.table.filter(["lon", "lat", "year", "month"])
    where_and_when = where_and_when.loc[:, where_and_when.nunique() > 1]
    while kept:
        columns = np.column_stack([scaled(values[kept], values[kept]), where_and_when])
        table.loc[kept, "vif"] = inflation = variance_inflation(columns)[: len(kept)]
        if inflation.max() < MOST_VIF:
            break
        del kept[inflation.argmax()]
    return table.assign(kept=table.index.isin(kept)).reset_index()


def variance_inflation(columns: np.ndarray) -> np.ndarray:
    """1 / (1 - R²) of each column regressed on the others, which is the diagonal of the inverse correlation matrix."""
    correlations = np.atleast_2d(np.corrcoef(columns, rowvar=False))
    return np.diag(np.linalg.inv(correlations + 1e-9 * np.eye(len(correlations))))
