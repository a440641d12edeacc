"""The public sets with a fishing label for each position, as tracks. docs/activity.md says where each comes from."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from darkwake.detectors.activity.fixes import BREAK_H
from darkwake.detectors.activity.labels import parse_labels
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg
from darkwake.tracks.batch import TrackBatch, to_timestamps
from darkwake.tracks.labelled import read_labelled
from darkwake.tracks.reading.options import ReadOptions

KM_PER_NM = 1.852
_STRETCH_GAP_S = BREAK_H * 3600


class LabelledSet(NamedTuple):
    batch: TrackBatch
    labels: np.ndarray


def _rebuilt(rows: pd.DataFrame) -> pd.DataFrame:
    """One vessel's track, right in shape but not in place or orientation.

    The file has each leg's length and duration. Its `step_bearing_feature` is the turn between the legs either side
    of a fix, to port, in half circles: on steady runs it is minus the mean of the changes of course along them.
    """
    turn_deg = -180 * rows["step_bearing_feature"].to_numpy(float)
    bearing = np.radians(np.cumsum(turn_deg) - turn_deg)
    stretch = np.cumsum(rows["dt_s"].to_numpy() > _STRETCH_GAP_S)
    step_deg = np.where(rows["dt_s"] > _STRETCH_GAP_S, 0, rows["step_km"].to_numpy(float) / KM_PER_NM / NM_PER_DEG)
    north = pd.Series(np.cumsum(step_deg * np.cos(bearing))).groupby(stretch)
    lat = (north.obj - (north.transform("min") + north.transform("max")) / 2).to_numpy()
    lon = np.cumsum(step_deg * np.sin(bearing) / np.cos(np.radians(lat - step_deg * np.cos(bearing) / 2)))
    # The timestamps are good to a minute only, and the intervals to a second.
    time_s = rows["timestamp"].iloc[0] + np.cumsum(rows["dt_s"].to_numpy(float)) - rows["dt_s"].iloc[0]
    course = np.cumsum(rows["course_change_deg"].to_numpy(float)) % 360
    return rows.assign(timestamp=to_timestamps(time_s), lon=wrap_deg(lon), lat=lat, course_deg=course)


def gfw_table(folder: Path) -> pd.DataFrame:
    """Global Fishing Watch's anonymised features with tracks rebuilt from them, in the order of a `TrackBatch`."""
    table = pd.read_parquet(folder / "gfw_features_no_positions.parquet")
    vessels = table.assign(vessel_id=table["mmsi"].astype("str")).groupby("vessel_id")
    return pd.concat([_rebuilt(rows) for _, rows in vessels], ignore_index=True)


def _gfw(folder: Path) -> LabelledSet:
    table = gfw_table(folder)
    return LabelledSet(TrackBatch.from_frame(table), table["is_fishing"].to_numpy(float))


def _read(source: Path | pd.DataFrame, column: str, ignore: tuple[str, ...] = (), **options: Any) -> LabelledSet:
    labelled, _ = read_labelled(source, [column], ReadOptions(**options))
    return LabelledSet(labelled.batch, parse_labels(labelled.cells[column], ignore=ignore)[0])


def _pybossa(folder: Path) -> LabelledSet:
    """The label's column is headed with the labeller's number. One label is a 2."""
    with zipfile.ZipFile(folder / "gfw_pybossa_2016_05_18.zip") as archive:
        tables = [pd.read_csv(archive.open(name)) for name in archive.namelist() if name.endswith(".csv")]
    rows = pd.concat([table.set_axis([*table.columns[:5], "label"], axis=1) for table in tables])
    return _read(rows.assign(label=rows["label"].where(rows["label"] <= 1)), "label")


def _seiners(folder: Path) -> LabelledSet:
    with np.load(folder / "gfw_alex_crowd_sourced_purse_seines.npz") as stored:
        rows = pd.DataFrame(stored["x"][["mmsi", "timestamp", "lon", "lat", "speed", "course", "is_fishing"]])
    return _read(rows, "is_fishing")


def _scotland(folder: Path) -> LabelledSet:
    from pyproj import Transformer

    rows = pd.read_csv(folder / "ices" / "SCO_creel_dryad_k80bp46.txt")
    lon, lat = Transformer.from_crs(32630, 4326, always_xy=True).transform(rows["x"], rows["y"])
    columns = {"vessel_id": rows["id"], "timestamp": rows["date"], "lon": lon, "lat": lat, "label": rows["behaviour"]}
    return _read(pd.DataFrame(columns).reset_index(drop=True), "label")


def _ices(name: str, ignore: tuple[str, ...] = (), **options: Any) -> Callable[[Path], LabelledSet]:
    return lambda folder: _read(folder / "ices" / name, "FishingOperation", ignore, **options)


SETS: dict[str, Callable[[Path], LabelledSet]] = {
    "gfw": _gfw,
    "italy": _ices("ITA_SSF_WKSSFGEO2_CNR_Annon.csv", speed_unit="km/h"),
    "scotland": _scotland,
    "ireland": _ices("IRL_FPO_WKSSFGEO2_Anon.csv", ("MIX_TRANSIT",)),
    "france": _ices("FRA_iapesca_positions.csv"),
    "seiners": _seiners,
    "pybossa": _pybossa,
}
"""Each set's reader, which takes the folder `tracks/fishing_labels` of the data."""
