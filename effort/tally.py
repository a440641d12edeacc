"""The effort of one batch of tracks as small tables, and the sum of many."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from darkwake.effort.agreement import PAIRS, moments, paired
from darkwake.effort.cells import Pieces, cell_hours, places_of
from darkwake.effort.hours import halved, leg_hours
from darkwake.effort.settings import NOT_FISHING, EffortOptions
from darkwake.tracks.batch import TrackBatch

if TYPE_CHECKING:
    from darkwake.detectors.activity import ActivityModel
    from darkwake.detectors.gear import GearModel

MEASURES = ["fishing_hours", "kw_hours", "hours_without_power"]
_GROUP_COLUMNS = {"gear": "gear", "vessel": "vessel_id"}
_VESSEL_HOURS = ("heard_hours", "fishing_hours", "unjudged_hours", "gap_hours")
_LOOSE_ROWS = 1_000_000


class Tally(NamedTuple):
    cells: pd.DataFrame
    """The columns of `cells.PLACE`, `gear` and `vessel_id` where asked for, and `MEASURES`."""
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
        fishing, legs_h = given > self.options.threshold, leg_hours(batch, self.options.gap_h)
        hours, power_kw, heard = halved(legs_h), about["power_kw"].to_numpy(), np.diff(batch.starts) > 0
        first, last = batch.starts[:-1][heard], batch.starts[1:][heard] - 1
        totals = np.zeros((4, len(about)))
        totals[:3, heard] = [np.add.reduceat(each, first) for each in (hours, hours * fishing, hours * np.isnan(given))]
        totals[3, heard] = ((batch.time_s[last] - batch.time_s[first]) / 3600 - totals[0, heard]).round(6).clip(0)
        vessels = about.assign(**dict(zip(_VESSEL_HOURS, totals, strict=True)))

        def pieces(mask: np.ndarray) -> Iterable[Pieces]:
            return cell_hours(batch, track, legs_h, mask, self.options.cell_deg)

        groups = about[[name for group, name in _GROUP_COLUMNS.items() if group in self.options.by]]
        rates = dict(zip(MEASURES, (np.ones(len(about)), power_kw, 1.0 * np.isnan(power_kw)), strict=True))
        cells = self._by_place(pieces(fishing), groups, rates)
        if labels is None:
            return Tally(cells, vessels)
        known = ~np.isnan(labels)
        sides = (labels > 0.5, fishing & known)
        vessels["labelled_fishing_hours"] = np.bincount(track, hours * sides[0], len(about))
        pairs = paired((hours * sides[0])[known], (hours * sides[1])[known], power_kw[track[known]])
        days = pairs.groupby([track[known], batch.time_s[known] // 86400, "band"]).sum(min_count=1).reset_index("band")
        sums = pd.concat([moments(pairs, "position"), moments(days, "vessel-day")])
        compared = []
        for side, labelled in zip(sides, (1.0, 0.0), strict=True):
            rate = paired(np.full(len(about), labelled), np.full(len(about), 1 - labelled), power_kw)
            compared.append(
                self._by_place(pieces(side), rate[["band"]], {name: rate[name].to_numpy() for name in PAIRS})
            )
        return Tally(cells, vessels, sums, _added([table.drop(columns="month") for table in compared], PAIRS))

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

    def _by_place(self, found: Iterable[Pieces], groups: pd.DataFrame, rates: dict[str, np.ndarray]) -> pd.DataFrame:
        """Hours times each of the tracks' `rates`, by place and by the tracks' `groups`. NaN if no rate was known."""
        group = groups.groupby(list(groups)).ngroup().to_numpy() if groups.size else np.zeros(len(groups), np.int64)
        tables = []
        for track, place, hours in found:
            which, keys = pd.factorize(pd.factorize(place)[0] * len(groups) + group[track])
            one = np.empty(len(keys), np.int64)
            one[which] = np.arange(len(which))
            columns = places_of(place[one], self.options.cell_deg) | {
                name: groups[name].array[track[one]] for name in groups
            }
            for name, rate in rates.items():
                known = np.bincount(which, ~np.isnan(rate)[track], len(keys)) > 0
                columns[name] = np.where(
                    known, np.bincount(which, hours * np.nan_to_num(rate)[track], len(keys)), np.nan
                )
            tables.append(pd.DataFrame(columns))
        return _added(tables, list(rates)) if len(tables) > 1 else tables[0]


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
