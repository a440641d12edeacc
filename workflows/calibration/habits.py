"""What each span of a fleet shows of its boat's habits and of its reward terms, by the same code for real and made."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from darkwake.envs import TripSettings
from darkwake.envs.replay import retrace
from darkwake.envs.trip_settings import TERMS
from darkwake.envs.waters import waters_of
from darkwake.maps import Chart
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.reception_fit import loss_bounds_h
from darkwake.workflows.calibration.legs import (
    IN_PORT,
    STEAMING,
    STOPPED,
    STOPPED_KN,
    WORKING,
    before,
    legs_of,
    records_of,
    with_purpose,
)
from darkwake.workflows.calibration.realism import turns

STEADY_DEG, SHARP_DEG = 5.0, 80.0
"""Up to the first a boat holds its course, and from the second it has come about."""
_LEAST_WORK_H = 1.0
_LINE_NM = 12.0


class Conduct(NamedTuple):
    habits: pd.DataFrame
    """One row a span. NaN where the span doesn't show a habit."""
    terms: pd.DataFrame
    """One row for each span (`track`) and thing that it was heard `doing`, on a ground (`reached`) or between two:
    the mean of each term, and the number of `legs`. Only legs under way count."""

    def among(self, chosen: pd.Series) -> "Conduct":
        return Conduct(self.habits[chosen], self.terms[self.terms["track"].isin(chosen.index[chosen])])


@dataclass(frozen=True, eq=False)
class Gauge:
    """Measures fleets, all with the yardsticks of the real one."""

    chart: Chart
    coast: Coast
    usual_h: float
    """The feed's usual interval."""

    @property
    def longest_h(self) -> float:
        """The longest leg that shows a course."""
        return float(loss_bounds_h(self.usual_h)[0])

    def __call__(self, spans: TrackBatch, settings: TripSettings, rogue: np.ndarray) -> Conduct:
        legs = with_purpose(legs_of(spans, settings.step_h, self.usual_h), self.coast, self.chart, settings)
        records = records_of(legs, self.chart, rogue)
        terms = pd.DataFrame(
            retrace(self.chart, waters_of(self.chart, settings, sailing=False), records, observe=False)[0], None, TERMS
        )
        habits = _habits(legs, terms, len(spans.tracks), settings.step_h)
        turn_deg = turns(spans, self.longest_h)
        habits["unsteady_share"] = (turn_deg > STEADY_DEG).groupby(level=0).mean()
        habits["sharp_share"] = (turn_deg > SHARP_DEG).groupby(level=0).mean()

        steered = legs["heard"] & before(legs, "heard") & legs["doing"].isin([WORKING, STEAMING])
        steered &= np.minimum(legs["made_kn"], before(legs, "made_kn")) >= STOPPED_KN  # or it has no course
        groups = terms[steered].groupby([legs["track"], legs["doing"], legs["reached"]])
        return Conduct(habits, groups.mean().assign(legs=groups.size()).reset_index())


def _habits(legs: pd.DataFrame, terms: pd.DataFrame, count: int, step_h: float) -> pd.DataFrame:
    track, doing, heard, border_nm = (legs[name].to_numpy() for name in ("track", "doing", "heard", "border_nm"))

    def total(values: np.ndarray | pd.Series) -> np.ndarray:
        return np.bincount(track, values, count)

    def mean(values: np.ndarray | pd.Series, among: np.ndarray, least_h: float = 0.0) -> np.ndarray:
        legs_among = total(among)
        return total(np.where(among, values, 0)) / np.where(legs_among * step_h > least_h, legs_among, np.nan)

    at_sea, working, steaming = doing != IN_PORT, heard & (doing == WORKING), heard & (doing == STEAMING)
    on_ground, charted = legs["reached"].to_numpy(), np.isfinite(border_nm)
    unlicensed = charted & at_sea & ~legs["licensed"].to_numpy()
    berthed = (legs["homebound"] & ~at_sea).to_numpy()
    habits = pd.DataFrame(
        {
            "steaming_kn": mean(legs["speed_kn"], steaming),
            "working_kn": mean(legs["speed_kn"], working, _LEAST_WORK_H),
            "drift_kn": mean(legs["speed_kn"], heard & (doing == STOPPED)),
            "steaming_share": mean(steaming, steaming | working),
            "stopped_share": mean(doing == STOPPED, heard & at_sea),
            "ground_nm": mean(legs["goal_nm"], on_ground),
            "ground_h": total(on_ground & (doing != STOPPED)) * step_h,
            "grounds": total(on_ground != before(legs, "reached")) / 2,
            "work_h": total(working) * step_h,
            "stops": total(heard & (doing == STOPPED) & (before(legs, "doing") == WORKING)),
            "sea_h": total(at_sea) * step_h,
            "calls": total(berthed != before(legs.assign(berthed=berthed), "berthed")) / 2,
            "licensed": mean(legs["licensed"], charted & at_sea),
            "line_share": mean(np.abs(border_nm) < _LINE_NM, charted & working),
            "trespass": mean(terms["trespass"], unlicensed & heard),
            "silence": mean(terms["silence"], charted & at_sea),
            "exposure": mean(terms["exposure"], charted & at_sea),
        }
    )
    return habits.assign(nearest_nm=legs["border_nm"][unlicensed & heard].groupby(legs["track"]).min())
