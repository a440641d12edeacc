"""The effort of one batch of tracks as small tables, and the sum of many."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from darkwake.effort.agreement import PAIRS, moments, paired
from darkwake.effort.cells import PLACE, cell_hours
from darkwake.effort.hours import leg_hours, position_hours
from darkwake.effort.settings import EffortOptions
from darkwake.tracks.batch import TrackBatch

if TYPE_CHECKING:
    from darkwake.detectors.activity import ActivityModel
    from darkwake.detectors.gear import GearModel

NOT_FISHING = (
    *("cargo", "tanker", "passenger", "high-speed craft", "towing", "tug", "pilot", "port tender", "dredging"),
    *("diving", "military", "law enforcement", "search and rescue", "anti-pollution", "medical", "sailing", "pleasure"),
)
"""Declared ship types that don't fish."""
MEASURES = ["fishing_hours", "kw_hours", "hours_without_power"]
_GROUP_COLUMNS = {"gear": "gear", "vessel": "vessel_id"}
_LOOSE_ROWS = 1_000_000


class Tally(NamedTuple):
    cells: pd.DataFrame
    """The columns of `PLACE`, `gear` and `vessel_id` where asked for, and `MEASURES`."""
    vessels: pd.DataFrame
    moments: pd.DataFrame | None = None
    """With labels: the sums of the errors of positions and of days."""
    compared: pd.DataFrame | None = None
    """With labels: labelled and estimated effort by cell and power band."""


def _added(tables: list[pd.DataFrame], values: list[str]) -> pd.DataFrame:
    """One row for each distinct set of the other columns. A sum of unknown values stays unknown."""
    table = pd.concat(tables, ignore_index=True)
    return table.groupby([name for name in table if name not in values], as_index=False)[values].sum(min_count=1)


@dataclass(frozen=True, eq=False)
class Counting:
    """Called with a batch, it gives that batch's `Tally`. It changes nothing, and can be sent to another process."""

    options: EffortOptions
    activity: "ActivityModel | None" = None
    gear: "GearModel | None" = None
    register: pd.DataFrame | None = None
    """From `Register.about`."""

    def __call__(self, batch: TrackBatch, given: np.ndarray | None = None, labels: np.ndarray | None = None) -> Tally:
        """`given` stands in for the detector's probabilities. In it and in `labels`, NaN is a position without one."""
        about, track = self._about(batch), np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))
        if given is None:
            assert self.activity is not None
            judged, given = ~about["passed_over"].to_numpy(), np.zeros(len(track))
            given[judged[track]] = self.activity.predict(batch if judged.all() else batch.select(judged))
        fishing, hours = given > self.options.threshold, position_hours(batch, self.options.gap_h)
        legs_h, count = leg_hours(batch, self.options.gap_h), len(about)
        apart_h = np.diff(batch.time_s) / 3600 * (np.diff(track) == 0)
        vessels = about.assign(
            heard_hours=np.bincount(track, hours, count),
            gap_hours=np.bincount(track[1:], apart_h - legs_h[:-1], count),
            unjudged_hours=np.bincount(track, hours * np.isnan(given), count),
            fishing_hours=np.bincount(track, hours * fishing, count),
        )
        cells = self._cells(cell_hours(batch, legs_h, fishing, self.options.cell_deg), about)
        if labels is None:
            return Tally(cells, vessels)
        known, power_kw = ~np.isnan(labels), about["power_kw"].to_numpy()
        sides = (labels > 0.5, fishing & known)
        vessels["labelled_fishing_hours"] = np.bincount(track, hours * sides[0], count)
        pairs = paired(*((hours * side)[known] for side in sides), power_kw[track[known]])
        days = pairs.groupby([track[known], batch.time_s[known] // 86400, "band"]).sum(min_count=1).reset_index("band")
        sums = pd.concat([moments(pairs, "position"), moments(days, "vessel-day")])
        return Tally(cells, vessels, sums, self._compared(batch, legs_h, sides, power_kw))

    def _about(self, batch: TrackBatch) -> pd.DataFrame:
        """For each track: who it is, its power and gear, and whether it is `passed_over` as another kind of ship."""
        about = batch.tracks[["vessel_id", "name", "flag", "ship_type"]].assign(power_kw=np.nan, gear="", note="")
        if self.register is not None:
            about[list(self.register)] = self.register.loc[about["vessel_id"]].set_axis(about.index)
        listed = about["gear"] != ""
        about["passed_over"] = about["ship_type"].isin(NOT_FISHING) & ~listed & (self.activity is not None)
        about["gear_from"] = np.where(listed, "table", "")
        if self.gear is not None and (wanted := ~listed & ~about["passed_over"]).any():
            gears = self.gear.predict_vessels(batch.select(wanted.to_numpy())).set_index("vessel_id")["gear"]
            about.loc[wanted, "gear"] = about.loc[wanted, "vessel_id"].map(gears)
            about.loc[wanted, "gear_from"] = "model"
        return about.assign(gear=about["gear"].replace("", "unknown"))

    def _cells(self, pieces: pd.DataFrame, about: pd.DataFrame) -> pd.DataFrame:
        pieces = _added([pieces], ["hours"])
        track, hours = pieces["track"].to_numpy(), pieces["hours"]
        power_kw = about["power_kw"].to_numpy()[track]
        groups = {name: about[name].array[track] for group, name in _GROUP_COLUMNS.items() if group in self.options.by}
        measures = dict(zip(MEASURES, (hours, hours * power_kw, hours * np.isnan(power_kw)), strict=True))
        return _added([pieces[PLACE].assign(**groups, **measures)], MEASURES)

    def _compared(
        self, batch: TrackBatch, legs_h: np.ndarray, sides: tuple[np.ndarray, ...], power_kw: np.ndarray
    ) -> pd.DataFrame:
        tables = []
        for number, side in enumerate(sides):
            pieces = cell_hours(batch, legs_h, side, self.options.cell_deg)
            hours = pieces["hours"].to_numpy()
            pairs = paired(hours * (number == 0), hours * (number == 1), power_kw[pieces["track"]])
            tables.append(pairs.assign(row=pieces["row"], column=pieces["column"]))
        return _added(tables, PAIRS)


class _Sum:
    """Tables that are added up whenever they outgrow their last sum, so memory follows the size of the result."""

    def __init__(self, values: list[str]) -> None:
        self._values, self._tables = values, list[pd.DataFrame]()

    def add(self, table: pd.DataFrame | None) -> None:
        self._tables += [] if table is None else [table]
        if self._tables and sum(map(len, self._tables[1:])) > max(len(self._tables[0]), _LOOSE_ROWS):
            self._tables = [_added(self._tables, self._values)]

    def total(self) -> pd.DataFrame | None:
        return _added(self._tables, self._values) if self._tables else None


def add_up(tallies: Iterable[Tally]) -> Tally:
    """The tally of a fleet, from that of each of its batches."""
    cells, compared, vessels, sums = _Sum(MEASURES), _Sum(PAIRS), [], []
    for tally in tallies:
        cells.add(tally.cells)
        compared.add(tally.compared)
        vessels.append(tally.vessels)
        sums += [] if tally.moments is None else [tally.moments]
    return Tally(cells.total(), pd.concat(vessels), pd.concat(sums) if sums else None, compared.total())
