"""Routes for a plan: simulated sorties over an empty sea, cut down to waypoints that keep off the land."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from darkwake.agents.patrol.matches import Tactics, deploy
from darkwake.envs.patrol import PatrolWorld
from darkwake.envs.patrol.patches import in_sight, liking_at
from darkwake.envs.patrol.pilots import ScriptedPatrol
from darkwake.envs.sea import Sea
from darkwake.files import InputError
from darkwake.maps import Chart
from darkwake.maps.geodesy import distance_nm
from darkwake.maps.sources import plain

_STRAY_NM = 2.0
"""How far a sortie may be from the leg that stands for it."""


@dataclass(frozen=True, eq=False)
class Route:
    boat: str
    base: str
    option: int
    """From 1. The routes of one option were sailed together, so its boats share the work."""
    lon: np.ndarray
    """Of the waypoints, in the grid's own range."""
    lat: np.ndarray
    hours: np.ndarray
    """When each is reached, since the plan's start. The first is the departure, which is random too."""

    @property
    def length_nm(self) -> float:
        return float(distance_nm(self.lon[:-1], self.lat[:-1], self.lon[1:], self.lat[1:]).sum())


@lru_cache(maxsize=2)
def off_the_shore(chart: Chart) -> Chart:
    """The chart with every cell that the land's outline touches as land. Simulated boats may cut such corners."""
    from rasterio.features import rasterize
    from rasterio.transform import Affine

    grid = chart.grid
    if chart.land_outline.is_empty:
        return chart
    placed = Affine(grid.cell_deg, 0, grid.west, 0, grid.cell_deg, grid.south)
    land = chart.land | (rasterize([chart.land_outline], grid.shape, transform=placed, all_touched=True) > 0)
    return replace(chart, land=land, zone=chart.zone & ~land)


def _waypoints(sea: Sea, lon: np.ndarray, lat: np.ndarray) -> list[int]:
    """From each waypoint, the longest leg that is clear of land, and that the sortie keeps to at an even pace."""
    kept = [0]
    while (first := kept[-1]) < len(lon) - 1:
        last = first + 1
        while last + 1 < len(lon) and in_sight(sea, lon[first], lat[first], lon[last + 1], lat[last + 1]):
            leg = np.linspace((lon[first], lat[first]), (lon[last + 1], lat[last + 1]), last + 2 - first)
            if distance_nm(leg[:, 0], leg[:, 1], lon[first : last + 2], lat[first : last + 2]).max() > _STRAY_NM:
                break
            last += 1
        kept.append(last)
    return kept


def _sorties(world: PatrolWorld, tactics: Tactics, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """(steps + 1, worlds, boats): every boat's record, and whether it is at sea, until each has been home again."""
    crews = deploy(world, {"patrol": tactics})
    observations, boats, at_sea = world.reset(seed), [], []
    sailed = back = np.zeros((world.worlds, world.agents), bool)
    for _ in range(world.settings.steps):
        duties = world.fleets.duties
        back = back | sailed & duties["fresh"]
        sailed = sailed | ~duties["absent"]
        boats.append(np.stack([world.fleets.boats["lon"], world.fleets.boats["lat"]], axis=-1))
        at_sea.append(sailed & ~back)
        if back.all():
            break
        observations = world.step(crews.actions(observations)).observations
    return np.array([*boats, boats[-1]]), np.array(at_sea)


def draw_routes(fleet: PatrolWorld, tactics: Tactics, options: int, seed: int, notes: list[str]) -> list[Route]:
    """One sortie of each of `fleet`'s boats, in each option. What a planner should know is added to `notes`."""
    chart, boats, step_h = fleet.chart, fleet.settings.fleet, fleet.settings.step_h
    hours = fleet.settings.turnaround_h + 3 * max(boat.endurance_h for boat in boats) + 48
    world = PatrolWorld(
        off_the_shore(chart), replace(fleet.settings, rogues=0, lawful=0, hours=math.ceil(hours)), options
    )
    if tactics.liking is not None:  # these waters are cut into other patches
        tactics = replace(
            tactics, liking=liking_at(world.chart, fleet.patches["lon"], fleet.patches["lat"], tactics.liking)
        )
    if not isinstance(tactics.pilot, ScriptedPatrol):  # a learned pilot steers by its contacts, and here are none
        tactics = replace(tactics, pilot=ScriptedPatrol(throttle=0.0))
    places, at_sea = _sorties(world, tactics, seed)
    routes = []
    for option, k in np.ndindex(options, len(boats)):
        steps = np.flatnonzero(at_sea[:, option, k])
        steps = np.r_[steps, steps[-1:] + 1]
        lon, lat = places[steps, option, k].T
        if (
            not (chart.grid.at(world.theatre.places["limit_nm"], lon, lat) < 0).any()
            or np.ptp(lon) + np.ptp(lat) < 0.02
        ):
            raise InputError(
                f"{boats[k].name} can't patrol the zone from {world.bases[k].name} and return on "
                f"{boats[k].endurance_h:g} h of fuel. Give it a nearer base, or more endurance."
            )
        kept = _waypoints(world.sea, lon, lat)
        routes.append(Route(boats[k].name, world.bases[k].name, option + 1, lon[kept], lat[kept], steps[kept] * step_h))
    sailed = places[:-1][at_sea]
    if (outside := np.mean(chart.grid.at(chart.border_nm, *sailed.T) > 0)) > 0.01:
        notes.append(f"{outside:.0%} of the time at sea is outside the zone. Check that your boats may pass there.")
    ports = {plain(port.name): (port.lon, port.lat) for port in reversed(chart.ports)}
    for base, given in dict(zip(world.bases, (boat.base for boat in boats), strict=True)).items():
        asked = given if isinstance(given, tuple) else ports.get(plain(base.name), (base.lon, base.lat))
        if (off_nm := distance_nm(*asked, base.lon, base.lat)) > 3:
            notes.append(f"Routes from {base.name} start {off_nm:.0f} nm from it, where the chart's open water begins.")
    return routes
