"""Clean tracks as flat arrays: the form that inner loops take."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

RECEIVERS = ("", "terrestrial", "satellite", "dynamic")
"""Where a message was received; `dynamic` is on another ship."""
TRACK_DEFAULTS = {"hull": 0, "shared_id": False, "name": "", "flag": "", "ship_type": "", "transponder": ""}
POSITION_ARRAYS = ("time_s", "lon", "lat", "speed_kn", "course_deg", "segment", "receiver")


def to_timestamps(time_s: np.ndarray) -> pd.DatetimeIndex:
    """Seconds since 1970 as UTC times, to the microsecond."""
    return pd.DatetimeIndex(np.round(time_s * 1e6).astype("datetime64[us]"), tz="UTC")


def starts_of(counts: np.ndarray) -> np.ndarray:
    """Where each of some runs of rows starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def _seconds(times: Any) -> np.ndarray:
    return pd.DatetimeIndex(pd.to_datetime(times, utc=True)).as_unit("us").asi8 / 1e6


def _rows_of(starts: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the chosen runs, and their starts once they are end to end."""
    counts = np.diff(starts)[chosen]
    new_starts = starts_of(counts)
    return np.arange(new_starts[-1]) + np.repeat(starts[chosen] - new_starts[:-1], counts), new_starts


@dataclass(frozen=True, eq=False)
class TrackBatch:
    """Whole tracks, end to end, each in time order. All the hulls of one id are in the same batch.

    Track `k` is `tracks.iloc[k]`. Its positions are rows `starts[k]:starts[k + 1]` of the position arrays, and it
    may have none.
    """

    tracks: pd.DataFrame
    """One row a hull: `vessel_id`, `hull` (0 for the one with most positions), `shared_id` (several hulls use this id
    at once), `name`, `flag`, `ship_type` and `transponder` (`A`, `B` or `VMS`). Unknown text is empty."""
    starts: np.ndarray
    """int64, one longer than `tracks`."""
    time_s: np.ndarray
    """float64 seconds since 1970, UTC."""
    lon: np.ndarray
    lat: np.ndarray
    speed_kn: np.ndarray
    """As reported, or derived from the positions; NaN only where neither is possible. Likewise `course_deg`."""
    course_deg: np.ndarray
    heard_starts: np.ndarray
    """int64: as `starts`, for `heard_s`."""
    heard_s: np.ndarray
    """Times at which AIS was on but gave no usable position: static messages, and positions that cleaning dropped."""
    segment: np.ndarray | None = None
    """int32 for each position: its track's unbroken stretches, counted from 0. Set on tracks that were read."""
    receiver: np.ndarray | None = None
    """int8 for each position: an index into `RECEIVERS`. Set on tracks that were read."""

    def _with_rows(self, rows: np.ndarray, **changes: Any) -> "TrackBatch":
        arrays = {name: array[rows] for name in POSITION_ARRAYS if (array := getattr(self, name)) is not None}
        return replace(self, **arrays, **changes)

    def select(self, track_indices: Any) -> "TrackBatch":
        """These tracks, in this order. A boolean mask works too."""
        chosen = np.asarray(track_indices)
        chosen = np.arange(len(self.tracks))[chosen if chosen.dtype == bool else chosen.astype(np.int64)]
        rows, starts = _rows_of(self.starts, chosen)
        heard, heard_starts = _rows_of(self.heard_starts, chosen)
        tracks = self.tracks.iloc[chosen].reset_index(drop=True)
        return self._with_rows(
            rows, tracks=tracks, starts=starts, heard_starts=heard_starts, heard_s=self.heard_s[heard]
        )

    def between(self, start_s: float | None = None, end_s: float | None = None) -> "TrackBatch":
        """The same tracks with only what was received from `start_s` to `end_s`, both included. None is no limit."""
        first, last = -np.inf if start_s is None else start_s, np.inf if end_s is None else end_s
        rows, heard = (np.flatnonzero((times >= first) & (times <= last)) for times in (self.time_s, self.heard_s))
        starts, heard_starts = np.searchsorted(rows, self.starts), np.searchsorted(heard, self.heard_starts)
        return self._with_rows(rows, starts=starts, heard_starts=heard_starts, heard_s=self.heard_s[heard])

    def to_frame(self, *, categorical: bool = False) -> pd.DataFrame:
        """One row a position: the track columns, `segment` and `receiver` where known, and the columns of `tracks`.

        With `categorical` text is so, which is quicker to make and to write.
        """
        counts = np.diff(self.starts)

        def repeated(values: pd.Series) -> Any:
            if values.dtype != "str":
                return values.array.repeat(counts)
            codes, texts = pd.factorize(values)
            return of_codes(codes.astype(np.int32).repeat(counts), texts)

        def of_codes(codes: np.ndarray, texts: pd.Index) -> Any:
            if categorical:
                return pd.Categorical.from_codes(codes, texts, validate=False)
            return texts.array.take(codes, allow_fill=True)

        about = {str(name): repeated(values) for name, values in self.tracks.items()}
        columns = {"vessel_id": about.pop("vessel_id"), "timestamp": to_timestamps(self.time_s)}
        columns |= {name: getattr(self, name) for name in ("lon", "lat", "speed_kn", "course_deg")}
        if self.segment is not None:
            columns["segment"] = self.segment
        columns |= about
        if self.receiver is not None:
            columns["receiver"] = of_codes(self.receiver, pd.Index(RECEIVERS, dtype="str"))
        return pd.DataFrame(columns)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "TrackBatch":
        """Rows that are clean already, in any order. A row without a position gives a time in `heard_s`.

        Only `vessel_id`, `timestamp`, `lon` and `lat` are needed. Tracks come in order of id and hull.
        """
        id_codes, ids = pd.factorize(frame["vessel_id"].astype("str"), sort=True)
        hulls = frame["hull"].to_numpy(np.int64) if "hull" in frame else np.zeros(len(frame), np.int64)
        track, keys = pd.factorize(id_codes * (hulls.max(initial=0) + 1) + hulls, sort=True)
        time_s = _seconds(frame["timestamp"])
        in_order = ((np.diff(track) > 0) | ((np.diff(track) == 0) & (np.diff(time_s) >= 0))).all()
        order = np.arange(len(frame)) if in_order else np.lexsort((time_s, track))
        firsts = order[np.searchsorted(track[order], np.arange(len(keys)))]
        tracks = pd.DataFrame({"vessel_id": ids[id_codes[firsts]]})
        for name, default in TRACK_DEFAULTS.items():
            given = frame[name].iloc[firsts].astype(object).fillna(default).to_numpy() if name in frame else default
            tracks[name] = pd.Series(given, tracks.index).astype(type(default))
        placed = (frame["lon"].notna() & frame["lat"].notna()).to_numpy()[order]
        rows, heard = order[placed], order[~placed]
        arrays = {
            name: frame[name].to_numpy(np.float64, na_value=np.nan)[rows]
            if name in frame
            else np.full(len(rows), np.nan)
            for name in ("lon", "lat", "speed_kn", "course_deg")
        }
        if "segment" in frame:
            arrays["segment"] = frame["segment"].iloc[rows].to_numpy(np.int32)
        if "receiver" in frame:
            arrays["receiver"] = pd.Index(RECEIVERS).get_indexer(frame["receiver"]).clip(0).astype(np.int8)[rows]
        return cls(
            tracks=tracks,
            starts=starts_of(np.bincount(track[rows], minlength=len(keys))),
            time_s=time_s[rows],
            heard_starts=starts_of(np.bincount(track[heard], minlength=len(keys))),
            heard_s=time_s[heard],
            **arrays,
        )
