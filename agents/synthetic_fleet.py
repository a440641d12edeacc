"""The boats of a synthetic fleet: rolled out in batches, and kept only if they do what their label says."""

import math
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.agents.policy import Policy
from darkwake.agents.runs import Run
from darkwake.agents.sailing import Sailing, sail_fleet, sampling
from darkwake.agents.synthetic_motion import HELM, Paths
from darkwake.envs.trip_settings import ROGUE_ROLES, ROLES, RoleShares, TripSettings
from darkwake.envs.waters import limits_of, waters_of
from darkwake.files import InputError
from darkwake.maps import Chart
from darkwake.maps.cells import bodies_holding
from darkwake.maps.drafting import PORT_SNAP_NM, with_ports
from darkwake.maps.geodesy import NM_PER_DEG

ILLICIT_H = 1.0
"""The least illicit fishing that makes a boat a rogue."""
_LEAD_H = 6.0
"""Each boat has sailed for up to this long when the period starts, so that they don't all cast off at once."""
_BATCH_STATES, _BATCH_BOATS = 800_000, 1024
_PASSING = np.array([1.0, 0.85])
"""A first guess at the share of lawful boats, and of rogues, that are kept."""
_PATIENCE = 200
"""The most boats that are tried for each one kept."""


@lru_cache(maxsize=4)
def clear_of_coast(chart: Chart) -> Chart:
    """The chart with every cell that the coast may run through as land, so that no track touches the land's outline."""
    wet = chart.shore_nm > 0.75 * chart.grid.cell_deg * NM_PER_DEG  # over half of a cell's diagonal
    sea = bodies_holding(wet, chart.shore_nm >= min(PORT_SNAP_NM, chart.shore_nm[chart.zone].max()))
    ports = pd.DataFrame(map(astuple, chart.ports), columns=["name", "lon", "lat"]).astype({"lon": float, "lat": float})
    return with_ports(replace(chart, land=~sea, zone=chart.zone & sea), ports)


@dataclass(frozen=True, eq=False)
class Simulator:
    """What a fleet needs of a run."""

    folder: Path
    chart: Chart
    settings: TripSettings
    policy: Policy

    @classmethod
    def of(cls, run: Run) -> "Simulator":
        return cls(run.folder, clear_of_coast(run.chart), run.recipe.trip, run.policy("trip"))


@dataclass(frozen=True, eq=False)
class Boats:
    """Some boats, with times in seconds from the start of the period."""

    about: pd.DataFrame
    """One row a boat: its labels."""
    paths: Paths
    illicit: np.ndarray
    """(boats, decisions): whether it fishes illicitly until the next decision."""

    def take(self, chosen: np.ndarray | slice) -> "Boats":
        paths = Paths(*(array[chosen] for array in self.paths))
        return Boats(self.about.iloc[chosen].reset_index(drop=True), paths, self.illicit[chosen])

    @staticmethod
    def joined(parts: list["Boats"]) -> "Boats":
        if len(parts) == 1:
            return parts[0]
        paths = Paths(*map(np.concatenate, zip(*(part.paths for part in parts), strict=True)))
        about = pd.concat([part.about for part in parts], ignore_index=True)
        return Boats(about, paths, np.concatenate([part.illicit for part in parts]))


def _decision_times(sailing: Sailing, random: np.random.Generator) -> np.ndarray:
    """A skipper keeps no timetable, and some power in hand: each leg takes a little longer than the env's step."""
    speed_kn, top_kn = sailing.states["speed_kn"], sailing.boats["top_kn"].to_numpy()[:, None]
    slack = random.random(speed_kn.shape, np.float32)
    stretch = np.maximum(1 + 0.08 * slack, speed_kn / (top_kn * (0.955 - 0.025 * slack)))
    hours = (np.cumsum(stretch, axis=1, dtype=float) - stretch) * sailing.step_h
    return 3600 * (hours - random.uniform(0, _LEAD_H, (len(hours), 1)))


def _illicit(simulator: Simulator, sailing: Sailing) -> np.ndarray:
    """Fishing where the boat may not or, for a dark fisher, in the zone with AIS off: at both ends of a leg."""
    states, about = sailing.states, sailing.boats
    illicit = np.zeros(states.shape, bool)
    for role in ROGUE_ROLES:
        chosen = np.flatnonzero(about["role"] == role)
        its = states[chosen]
        layer = (
            simulator.chart.border_nm
            if role == "dark_fisher"
            else limits_of(simulator.chart)[int(role == "closed_rogue")]
        )
        within = simulator.chart.grid.between(layer, its["lon"], its["lat"]) < 0
        acting = its["fishing"] & (~its["ais_on"] if role == "dark_fisher" else True)
        illicit[chosen, :-1] = acting[:, :-1] & within[:, :-1] & within[:, 1:]
    return illicit


def sail_boats(simulator: Simulator, roles: np.ndarray, count: int, days: float, random: np.random.Generator) -> Boats:
    """Boats in these shares of `ROLES`, whether or not they do what their label says."""
    settings = replace(simulator.settings, roles=RoleShares(**dict(zip(ROLES, roles.tolist(), strict=True))))
    sailed_days = days + (_LEAD_H + settings.step_h) / 24
    sailing = sail_fleet(simulator.chart, settings, sampling(simulator.policy), count, sailed_days, random)
    states, about = sailing.states, sailing.boats.drop(columns="caution_nm")
    states["ais_on"] |= ~about["rogue"].to_numpy()[:, None]  # a slip of the policy must not make a lawful boat dark
    time_s, illicit = _decision_times(sailing, random), _illicit(simulator, sailing)
    hours = np.diff(np.clip(time_s, 0, days * 86400), append=days * 86400) / 3600
    lit = states["ais_on"] & (states["in_port"] | ~states["laid_up"])
    for name, doing in {
        "fishing": states["fishing"],
        "illicit": illicit,
        "dark": ~states["ais_on"],
        "lit": lit,
    }.items():
        about[f"{name}_h"] = np.einsum("bd,bd->b", hours, doing).round(2)
    helms = np.zeros(count, HELM)
    about[["top_kn", "gear_kn"]] = about[["top_kn", "gear_kn"]].astype(float).round(2)
    helms["luck"], helms["top_kn"] = random.integers(2**64, size=count, dtype=np.uint64), about["top_kn"]
    helms["wander"] = random.lognormal(0, 0.4, count)
    return Boats(about, Paths(helms, time_s, states), illicit)


def _role_shares(simulator: Simulator, wanted: np.ndarray) -> np.ndarray:
    """The shares of the roles among lawful boats, and among rogues."""
    shares = waters_of(simulator.chart, simulator.settings).role_shares * (
        np.isin(ROLES, ROGUE_ROLES) == [[False], [True]]
    )
    for kind in np.flatnonzero((wanted > 0) & ~shares.any(axis=1)):
        raise InputError(
            f"{simulator.folder} has no {('lawful', 'rogue')[kind]} role that can sail on its chart. "
            f"Pass --rogue-share {1 - kind}, or train with other roles."
        )
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)


def _draw_batch(
    simulator: Simulator, shares: np.ndarray, labels: np.ndarray, days: float, lit_h: float, random: np.random.Generator
) -> Boats:
    """One boat for each label. More are rolled out until enough have passed."""
    found: list[Boats] = []
    wanted, tried, passed = np.bincount(labels, minlength=2), np.zeros(2), np.zeros(2)
    while (short := np.maximum(wanted - passed, 0)).any():
        if tried[kind := int(short[1] > 0)] > _PATIENCE * (1 + passed[kind]):
            what = (
                f"rogue of {simulator.folder} fishes illicitly for {ILLICIT_H:g} h and"
                if kind
                else f"boat of {simulator.folder}"
            )
            raise InputError(
                f"Hardly any {what} has AIS on for {lit_h:.3g} h in {days:g} days. Ask for more --days or a shorter "
                "--interval, or train the model for longer."
            )
        tries = (short + 1.5 * np.sqrt(short)) * (tried + 1) / (passed + _PASSING)
        boats = sail_boats(
            simulator, tries @ shares, min(math.ceil(tries.sum()), 2 * _batch_size(simulator, days)), days, random
        )
        rogue = boats.about["rogue"].to_numpy()
        true = ((boats.about.pop("lit_h") >= lit_h) & (~rogue | (boats.about["illicit_h"] >= ILLICIT_H))).to_numpy()
        tried, passed = tried + np.bincount(rogue, minlength=2), passed + np.bincount(rogue[true], minlength=2)
        needed = np.where(rogue, np.cumsum(true & rogue) <= short[1], np.cumsum(true & ~rogue) <= short[0])
        found.append(boats.take(np.flatnonzero(true & needed)))
    boats = Boats.joined(found)
    places = np.empty(len(labels), int)
    places[np.argsort(labels, kind="stable")] = np.argsort(boats.about["rogue"].to_numpy(), kind="stable")
    return boats.take(places)


def _batch_size(simulator: Simulator, days: float) -> int:
    return min(_BATCH_BOATS, math.ceil(_BATCH_STATES * simulator.settings.step_h / 24 / days))


def fleet_batches(
    simulator: Simulator, vessels: int, rogues: int, days: float, lit_h: float, random: np.random.Generator
) -> Iterator[Callable[[], Boats]]:
    """Jobs that give exactly so many boats and rogues, in random order, each with AIS on for at least `lit_h`."""
    left = np.array([vessels - rogues, rogues])
    shares = _role_shares(simulator, left)
    while left.any():
        counts = random.multivariate_hypergeometric(left, min(_batch_size(simulator, days), left.sum()))
        labels, left = random.permutation(np.repeat([False, True], counts)), left - counts
        yield partial(_draw_batch, simulator, shares, labels, days, lit_h, *random.spawn(1))
