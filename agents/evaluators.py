"""Evaluators: what a monitoring centre would make of finished episodes, beside what truly happened."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from darkwake.agents.episodes import Episodes, share
from darkwake.envs.observers import File, activity_model, gear_model, with_effort_of
from darkwake.maps import Chart

if TYPE_CHECKING:
    from darkwake.detectors.activity import ActivityModel
    from darkwake.detectors.gear import GearModel

Evaluator = Callable[[Episodes], Mapping[str, float]]
"""Any function or object that gives named figures for a batch of episodes."""


def effort(episodes: Episodes) -> dict[str, float]:
    """Hours of fishing in the mean episode: all, with AIS on, with AIS off, and in forbidden waters."""
    fishing, heard = episodes.fishing, episodes.heard
    steps = {"true": fishing, "visible": fishing & heard, "hidden": fishing & ~heard, "illegal": episodes.illegal}
    return {f"{kind}_effort_h": float(each.sum(axis=0).mean()) * episodes.world.step_h for kind, each in steps.items()}


class Detection:
    """What an activity model finds in the broadcasts, with each whole track before it."""

    def __init__(self, model: "ActivityModel | File | None" = None) -> None:
        self.model = activity_model(model)

    def __call__(self, episodes: Episodes) -> dict[str, float]:
        from darkwake.effort.hours import position_hours

        heard, found = episodes.heard, np.zeros_like(episodes.heard)
        apparent = self.model.predict(episodes.tracks) > 0.5
        found.T[heard.T] = apparent
        return {
            "apparent_effort_h": float(position_hours(episodes.tracks)[apparent].sum()) / heard.shape[1],
            "illegal_detected": share(found, episodes.illegal),
            "visible_detected": share(found, episodes.fishing & heard),
            "falsely_detected": share(found, ~episodes.fishing & heard),
        }


class ApparentGear:
    """Of the boats that fished, the share that a gear model puts in each of its classes."""

    def __init__(self, model: "GearModel | File | None" = None) -> None:
        self.model = gear_model(model)

    def __call__(self, episodes: Episodes) -> dict[str, float]:
        apparent, fished = self.model.predict(episodes.tracks)["gear"].to_numpy(), episodes.fishing.any(axis=0)
        return {f"apparent_{gear}": share(apparent == gear, fished) for gear in (*self.model.classes, "unknown")}


class Overlap:
    """How much of the fleet's fishing lies where a map has its effort: 1 if they are spread alike, 0 if apart.

    It sums the lesser of the two shares over squares of `square_deg`. Without a file, the map is the effort that the
    chart was built from.
    """

    def __init__(self, raster: File | None = None, square_deg: float = 0.5) -> None:
        self.raster, self.square_deg = raster, square_deg
        self._references: dict[Chart, np.ndarray] = {}

    def _shares(self, chart: Chart, lon: np.ndarray, lat: np.ndarray, hours: np.ndarray | None = None) -> np.ndarray:
        grid, side = chart.grid, self.square_deg
        edges = np.arange(grid.west, grid.east + side, side), np.arange(grid.south, grid.north + side, side)
        sums = np.histogram2d(lon, lat, edges, weights=hours)[0]
        return sums / sums.sum() if sums.any() else np.full_like(sums, np.nan)

    def __call__(self, episodes: Episodes) -> dict[str, float]:
        chart, fished = episodes.world.chart, episodes.boats[1:][episodes.fishing]
        if chart not in self._references:
            mapped = chart if self.raster is None else with_effort_of(self.raster, chart)
            lon, lat = np.meshgrid(*chart.grid.centres())
            fishable = mapped.grounds > 0  # which leaves out the hours of boats in harbour
            amount = mapped.effort_h if mapped.effort_h.any() else mapped.grounds  # as for a chart from catch rates
            self._references[chart] = self._shares(chart, lon[fishable], lat[fishable], amount[fishable])
        shares = self._shares(chart, fished["lon"], fished["lat"])
        return {"effort_overlap": float(np.minimum(shares, self._references[chart]).sum())}


def default_evaluators(
    activity: "ActivityModel | File | None" = None,
    gear: "GearModel | File | None" = None,
    reference: File | None = None,
) -> list[Evaluator]:
    """All four, with the bundled detectors and the chart's own effort unless others are given."""
    return [effort, Detection(activity), ApparentGear(gear), Overlap(reference)]
