"""The apparent gear of every vessel, or trip, in a user's files."""

import os
from contextlib import nullcontext

import pandas as pd

from darkwake.detectors.gear.model import GearModel, load_gear
from darkwake.detectors.gear.settings import By
from darkwake.files import InputError
from darkwake.tracks.fleet import open_tracks
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.writing import track_writer

_DEFAULTS = ReadOptions()
_ENDINGS = (".csv", ".csv.gz", ".parquet")


def predict_gear(
    sources: Sources,
    model: GearModel | str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    options: ReadOptions = _DEFAULTS,
    *,
    by: str = By.vessel,
    overwrite: bool = False,
) -> pd.DataFrame:
    """The table of `GearModel.predict_vessels` or `predict_trips`, also written to `out` if that is given.

    Its `attrs` hold the reader's `account` and `notes`.
    """
    if by not in list(By):
        raise InputError(f"Gear is given by vessel or by trip, not by {by}.")
    if out is not None and not os.fspath(out).lower().endswith(_ENDINGS):
        raise InputError(f"Can't tell which table to write from the name {out}. End it in {', '.join(_ENDINGS)}.")
    model = model if isinstance(model, GearModel) else load_gear(model)
    predict = model.predict_trips if by == By.trip else model.predict_vessels
    with nullcontext() if out is None else track_writer(out, overwrite=overwrite) as writer:
        with open_tracks(sources, options, split=True) as fleet:
            table = pd.concat(fleet.map(predict, "Telling the gear"), ignore_index=True)
        table = table.round({f"p_{name}": 4 for name in model.classes} | {"hours": 1})
        if writer is not None:
            writer.write(table)
    table.attrs.update(account=fleet.account, notes=fleet.notes)
    return table
