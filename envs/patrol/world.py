"""The batched form: many worlds of patrols and fishers, all stepped by one call of the kernel."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from darkwake.envs.hull import BOAT
from darkwake.envs.observers import Observer, Watch
from darkwake.envs.patrol.kernel import advance
from darkwake.envs.patrol.meetings import INDEX, STRIPS_A_POINT
from darkwake.envs.patrol.patches import base_of, patches_of, sea_miles
from darkwake.envs.patrol.senses import OBSERVATIONS
from darkwake.envs.patrol.settings import ACTIONS, CONTACTS, REPLAYED, ROLES, TERMS, PatrolSettings
from darkwake.envs.patrol.state import DUTY, LOOKOUT, PATROL_BOAT, TALLY, Fleets, Theatre
from darkwake.envs.patrol.ways import hops_of
from darkwake.envs.records import as_records
from darkwake.envs.routes import routes_of
from darkwake.envs.sea import sea_of
from darkwake.envs.world import ChartSource
from darkwake.files import InputError
from darkwake.files.settings import fill
from darkwake.maps import Chart, load_chart

if TYPE_CHECKING:
    from darkwake.tracks.reading.reader import Sources

STATION_DRAWS = 6
_REPLAYED_H = 720
"""How much is read of track files. Each episode replays a random stretch of it."""
STATE = (
    "east",
    "north",
    "east_speed",
    "north_speed",
    "heard",
    "patrol",
    "rogue",
    "aboard",
    "fuel",
    "stopped",
    "absent",
)
"""What `state` has of each vessel."""


class Step(NamedTuple):
    """One step's results, as (worlds, agents, ...)."""

    observations: np.ndarray
    rewards: np.ndarray
    truncated: np.ndarray
    """(worlds,). An episode ends only when its time is up."""
    terms: np.ndarray
    """Before their weights."""


class PatrolWorld:
    """Worlds of patrols, then rogues, then lawful fishers. `roles` has each role's slice of the agents.

    Give the settings as a `PatrolSettings`, or its fields by name. `traffic` is track files, or an array of (hours,
    vessels, 2) longitudes and latitudes. A world whose episode has ended starts another on its next step, or at once
    with `restart`.
    """

    def __init__(
        self,
        chart: ChartSource = None,
        settings: PatrolSettings | None = None,
        worlds: int = 1,
        traffic: "np.ndarray | Sources | None" = None,
        observers: Sequence[Observer] = (),
        **values: Any,
    ) -> None:
        if settings is not None and (values or not isinstance(settings, PatrolSettings)):
            raise InputError("patrol_v0: give either a PatrolSettings as `settings`, or its fields by name.")
        if worlds < 1:
            raise InputError(f"There must be at least one world, not {worlds}.")
        self.settings = settings = settings or fill(PatrolSettings, values, "patrol_v0")
        self.chart = chart if isinstance(chart, Chart) else load_chart(chart)
        self.sea, self.worlds, self.agents = sea_of(self.chart), worlds, sum(settings.counts)
        ends = np.cumsum(settings.counts).tolist()
        self.roles = {
            role: slice(end - count, end) for role, count, end in zip(ROLES, settings.counts, ends, strict=True)
        }
        self.weights = np.array(astuple(settings.weights), np.float32)
        self._set_theatre(self._replayed(traffic))
        self.vessels = self.agents + self.theatre.traffic.shape[1]
        self._set_fleets()
        self._set_watches(observers)
        indexes = np.zeros((3, STRIPS_A_POINT * self.vessels + 1), INDEX)
        self._state = self.sea, self.theatre, self.fleets, self.weights, indexes
        self._started = False

    def _replayed(self, traffic: "np.ndarray | Sources | None") -> np.ndarray:
        hours = math.ceil(self.settings.hours)
        if traffic is not None and not isinstance(traffic, np.ndarray):
            from darkwake.envs.traffic import read_traffic
            from darkwake.tracks import ReadOptions

            most = max(hours, _REPLAYED_H)
            traffic = read_traffic(traffic, self.chart, most, None, ReadOptions()).hourly(most)
            traffic = traffic[: np.flatnonzero(np.isfinite(traffic).any(axis=(1, 2))).max(initial=0) + 1]
        traffic = np.zeros((1, 0, 2)) if traffic is None else np.array(traffic, float, order="C")
        if traffic.ndim != 3 or traffic.shape[2] != 2 or not len(traffic):
            raise InputError(f"traffic has shape {traffic.shape}. Give (hours, vessels, 2): longitude and latitude.")
        traffic[~np.isfinite(traffic).all(axis=2)] = np.nan
        traffic[..., 0] = self.chart.grid.unwrap(traffic[..., 0])
        traffic[~self.chart.grid.covers(traffic[..., 0], traffic[..., 1])] = np.nan
        # A short replay is not begun again: its vessels would leap across the chart.
        lacking = max(hours + 1 - len(traffic), 0)
        return np.pad(traffic, [(0, lacking), (0, 0), (0, 0)], constant_values=np.nan)

    def _set_theatre(self, traffic: np.ndarray) -> None:
        settings, (places, self.patches, spots) = self.settings, patches_of(self.chart)
        self.bases = [base_of(self.chart, boat.base) for boat in settings.fleet]
        """Of each patrol."""
        bases = list(dict.fromkeys(self.bases))
        home_nm = [
            sea_miles(self.chart, base.lon, base.lat, self.patches["lon"], self.patches["lat"]) for base in bases
        ]
        fleet = [
            (base.lon, base.lat, bases.index(base), boat.speed_kn, boat.endurance_h, boat.radar_nm)
            for boat, base in zip(settings.fleet, self.bases, strict=True)
        ]
        self.theatre = Theatre(
            rules=as_records([settings]),
            routes=routes_of(self.chart),
            hops=hops_of(self.chart),
            places=places,
            patches=self.patches,
            spots=spots,
            fleet=np.array(fleet, PATROL_BOAT),
            home_nm=np.reshape(home_nm, (len(bases), len(self.patches))),
            traffic=traffic,
        )

    def _set_fleets(self) -> None:
        worlds, patches, counts = self.worlds, len(self.patches), self.settings.counts
        self.fleets = Fleets(
            tallies=np.zeros(worlds, TALLY),
            boats=np.zeros((worlds, self.vessels), BOAT),
            duties=np.zeros((worlds, self.vessels), DUTY),
            lookouts=np.zeros((worlds, counts[0]), LOOKOUT),
            stocks=np.ones((worlds, patches), np.float32),
            visits_h=np.zeros((worlds, patches), np.float32),
            likings=np.zeros((worlds, len(ROLES), patches), np.float32),
        )
        self.fleets.duties["role"] = np.repeat(np.arange(REPLAYED + 1), [*counts, self.vessels - self.agents])
        self.fleets.lookouts["radar_nm"], self.fleets.tallies["draws"] = self.theatre.fleet["radar_nm"], STATION_DRAWS
        for role in ROLES:
            self.prefer(role, self.usual_liking(role))

    def _set_watches(self, observers: Sequence[Observer]) -> None:
        """An instrument `aboard` has its boat's dark positions, so no other boat may read it."""
        aboard = [observer for observer in observers if getattr(observer, "aboard", False)]
        ashore = [observer for observer in observers if not getattr(observer, "aboard", False)]
        self.watches = [Watch(some, self.chart, self.worlds * self.vessels) for some in (aboard, ashore)]
        own, heard = (watch.names for watch in self.watches)
        contacts = tuple(f"contact{slot + 1}_{name}" for slot in range(CONTACTS) for name in heard)
        self.observations = {
            role: OBSERVATIONS[role] + own + (contacts if role == "patrol" else heard) for role in ROLES
        }
        """The names of what each role observes. Its rows are filled up with zeros, to `width`."""
        self.width, self._watched = max(map(len, self.observations.values())), bool(observers)

    def usual_liking(self, role: str) -> np.ndarray:
        """Fishers go where the fish are, and patrols where the fishing is."""
        effort = self.patches["effort"].astype(float)
        if role == "patrol":
            return effort
        liking = effort * self.patches["richness"] ** 2
        return liking * ~self.patches["closed"] if role == "lawful" and not self.patches["closed"].all() else liking

    def prefer(self, role: str, liking: np.ndarray, worlds: slice = slice(None)) -> None:
        """From now on, draw a role's grounds or stations by these weights: one for each of `patches`."""
        liking = np.asarray(liking, float)
        if liking.shape != self.patches.shape or not (np.isfinite(liking).all() and liking.min() >= 0 < liking.sum()):
            raise InputError(f"A liking is {len(self.patches)} weights, one for each patch: 0 or more, and not all 0.")
        self.fleets.likings[worlds, ROLES.index(role)] = np.cumsum(liking) / liking.sum()

    def _blank(self) -> tuple[np.ndarray, np.ndarray]:
        return (
            np.zeros((self.worlds, self.agents, self.width), np.float32),
            np.zeros((self.worlds, self.agents, len(TERMS) + 1), np.float32),
        )

    def reset(self, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """Start every world afresh. A fisher's luck depends on the seed, its world and its number within its role."""
        random, luck = np.random.default_rng(seed), self.fleets.boats["luck"]
        for part in (*self.roles.values(), slice(self.agents, None)):
            seeds = np.random.default_rng(random.integers(2**63)).integers(2**64, size=self.worlds, dtype=np.uint64)
            luck[:, part] = seeds[:, None] + np.arange(luck[:, part].shape[1], dtype=np.uint64) * np.uint64(2**40 + 1)
        self.fleets.tallies["ended"], self._started = True, True
        return self.restart(self._blank()[0])

    def restart(self, observations: np.ndarray) -> np.ndarray:
        """Start the worlds whose episodes have ended, and replace their part of `observations`."""
        ended = self.fleets.tallies["ended"].copy()
        observations[ended] = 0
        advance(*self._state, False, np.zeros((0, 0, 0), np.float32), observations, self._blank()[1])
        if self._watched:
            self._add_readings(observations, ended)
        return observations

    def step(self, actions: np.ndarray) -> Step:
        """Take (worlds, agents, 4) actions. Values beyond -1 and 1 are held to them."""
        actions, shape = np.ascontiguousarray(actions, np.float32), (self.worlds, self.agents, len(ACTIONS))
        if actions.shape != shape:
            raise ValueError(f"Actions must have shape {shape}: {', '.join(ACTIONS)}. Got {actions.shape}.")
        if not self._started:
            raise RuntimeError("Call reset() before step().")
        observations, outcomes = self._blank()
        if not advance(*self._state, True, actions, observations, outcomes):
            world, agent = np.argwhere(~np.isfinite(actions).all(axis=2))[0]
            raise ValueError(f"Actions must be finite. Agent {agent} of world {world} got {actions[world, agent]}.")
        if self._watched:
            self._add_readings(observations, np.ones(self.worlds, bool))
        return Step(observations, outcomes[..., -1], self.fleets.tallies["ended"].copy(), outcomes[..., :-1])

    def _add_readings(self, observations: np.ndarray, moved: np.ndarray) -> None:
        """Each reads its own instruments. A fisher reads what the centre makes of it, a patrol of its contacts."""
        fleets, patrols = self.fleets, self.settings.patrols
        time_s = np.repeat(fleets.tallies["steps"] * self.settings.step_h * 3600, self.vessels)
        present, fresh = moved[:, None] & ~fleets.duties["absent"], moved[:, None] & fleets.duties["fresh"]
        own, heard = (
            watch.read(fleets.boats.ravel(), time_s, fresh.ravel(), present.ravel()).reshape(*fresh.shape, -1)
            if watch.names
            else np.zeros((*fresh.shape, 0), np.float32)
            for watch in self.watches
        )
        contacts = fleets.lookouts["contacts"]
        listed = np.arange(self.worlds)[:, None, None], contacts
        of_contacts = heard[listed] * ((contacts >= 0) & fleets.boats["ais_on"][listed])[..., None]
        of_contacts = of_contacts.reshape(self.worlds, patrols, CONTACTS * heard.shape[2])
        for role, agents in self.roles.items():
            readings = np.concatenate([own[:, agents], of_contacts if role == "patrol" else heard[:, agents]], axis=2)
            observations[moved, agents, len(OBSERVATIONS[role]) : len(self.observations[role])] = readings[moved]

    def state(self) -> np.ndarray:
        """(worlds, values) from -1 to 1: the truth. `STATE` for each vessel, each patch's stock, and the time gone."""
        grid, fleets = self.chart.grid, self.fleets
        boats, duties, course = fleets.boats, fleets.duties, np.radians(fleets.boats["course_deg"])
        fuel = np.ones(boats.shape)
        fuel[:, self.roles["patrol"]] = duties["fuel_h"][:, self.roles["patrol"]] / self.theatre.fleet["endurance_h"]
        vessels = [
            2 * (boats["lon"] - grid.west) / (grid.east - grid.west) - 1,
            2 * (boats["lat"] - grid.south) / (grid.north - grid.south) - 1,
            *(boats["speed_kn"] / 30 * part for part in (np.sin(course), np.cos(course))),
            boats["ais_on"],
            *(duties["role"] == ROLES.index(role) for role in ("patrol", "rogue")),
            duties["aboard"] / (8 + duties["aboard"]),
            fuel,
            duties["held_h"] > 0,
            duties["absent"],
        ]
        parts = np.stack(vessels, axis=2).reshape(self.worlds, -1), fleets.stocks, fleets.tallies["steps"][:, None]
        return np.hstack([*parts[:2], parts[2] / self.settings.steps], dtype=np.float32).clip(-1, 1)
