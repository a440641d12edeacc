"""The settings of the patrol game. Catch and money are counted in hours of fishing on the richest, untouched ground."""

from dataclasses import dataclass, field, fields

from darkwake.files.settings import Strict

ROLES = ("patrol", "rogue", "lawful")
"""In the order in which a world lists its agents. Replayed vessels come after them."""
PATROL, ROGUE, LAWFUL, REPLAYED = range(4)
ACTIONS = ("throttle", "helm", "switch", "goal")
THROTTLE, HELM, SWITCH, GOAL = range(len(ACTIONS))
CONTACTS = 3
"""How many boats a patrol's observation lists."""
ASIDE_BELOW = -0.4
"""A `goal` below this makes for the gap in a patrol, and for the nearest way out of the zone in a fisher."""
CONTACT_ABOVE = (0.4, 0.3, 0.2)
"""A patrol's `goal` above each of these makes for its first, second or third contact."""
CRUISE_SHARE = 0.65
"""A patrol's speed at a throttle of 0, as a share of its top speed."""
MOST_AGENTS = 10_000


@dataclass(frozen=True)
class PatrolBoat(Strict):
    name: str = ""
    base: str | tuple[float, float] | None = None
    """A port of the chart, or a longitude and latitude. By default, the zone's port that is nearest its grounds."""
    speed_kn: float = 18.0
    endurance_h: float = 36.0
    """The hours at top speed that it has fuel for. Idling burns a third as much."""
    radar_nm: float = 20.0

    def __post_init__(self) -> None:
        self.require(1 <= self.speed_kn <= 60, "speed_kn is from 1 to 60")
        self.require(2 <= self.endurance_h <= 2400, "endurance_h is from 2 to 2400")
        self.require(0 < self.radar_nm <= 200, "radar_nm is above 0 and at most 200")


@dataclass(frozen=True)
class PatrolWeights(Strict):
    """What each reward term is multiplied by."""

    catch: float = 1.0
    forfeit: float = 1.0
    fine: float = 10.0
    exposure: float = 1.0
    silence: float = 0.03
    fuel: float = 0.03
    seizure: float = 1.0
    arrest: float = 10.0
    wrong_stop: float = 3.0
    poaching: float = 1.0


TERMS = tuple(term.name for term in fields(PatrolWeights))
CATCH, FORFEIT, FINE, EXPOSURE, SILENCE, FUEL, SEIZURE, ARREST, WRONG_STOP, POACHING = range(len(TERMS))


@dataclass(frozen=True)
class PatrolSettings(Strict):
    patrols: int = 2
    rogues: int = 6
    lawful: int = 12
    boats: tuple[PatrolBoat, ...] = (PatrolBoat(),)
    """What the patrols are. The list repeats if there are more patrols."""
    hours: float = 96.0
    """The length of an episode."""
    step_h: float = 0.5
    fisher_kn: float = 9.5
    """The median fisher's top speed."""
    gear_kn: float = 3.5
    """The speed at which the median fisher fishes."""
    lookout_nm: float = 15.0
    """How far a fisher sees a patrol."""
    ais_nm: float = 60.0
    """How far from a patrol a broadcasting boat, a gap or another patrol is still listed for it."""
    board_nm: float = 2.0
    """How near a patrol has to come to stop a boat."""
    inspection_h: float = 2.0
    """How long an inspection holds both boats."""
    detention_h: float = 24.0
    """How long an arrested rogue is gone after that. It then comes in from outside again."""
    cleared_h: float = 24.0
    """How long a boat that passed an inspection can't be stopped again."""
    turnaround_h: float = 12.0
    """A patrol's stay at its base. Its first one lasts a random part of this."""
    outage_share: float = 0.1
    """The share of the time in which a fisher with AIS on is not heard."""
    outage_h: float = 6.0
    """The mean length of such an outage."""
    stock_h: float = 150.0
    """The boat-hours of fishing that leave a patch 37% of its stock."""
    regrowth_h: float = 300.0
    """The time in which a patch gets back 63% of what it lacks."""
    weights: PatrolWeights = field(default_factory=PatrolWeights)

    def __post_init__(self) -> None:
        self.require(min(self.counts) >= 0, "patrols, rogues and lawful are 0 or more")
        self.require(1 <= sum(self.counts) <= MOST_AGENTS, f"a world has from 1 to {MOST_AGENTS:,} agents")
        self.require(bool(self.boats), "boats lists at least one patrol boat")
        self.require(0 < self.step_h <= 1, "step_h is above 0 and at most 1")
        self.require(self.step_h <= self.hours <= 8784, "hours is from one step to a year")
        self.require(0 < self.gear_kn < self.fisher_kn, "gear_kn is above 0 and below fisher_kn")
        self.require(min(self.lookout_nm, self.ais_nm, self.board_nm) > 0, "ranges are above 0")
        waits = self.inspection_h, self.detention_h, self.cleared_h, self.turnaround_h
        self.require(min(waits) >= 0, "inspection_h, detention_h, cleared_h and turnaround_h are 0 or more")
        self.require(0 <= self.outage_share < 1, "outage_share is from 0 up to 1")
        slow = self.outage_h, self.stock_h, self.regrowth_h
        self.require(min(slow) >= self.step_h, "outage_h, stock_h and regrowth_h are a step or more")

    @property
    def counts(self) -> tuple[int, int, int]:
        """Of each of `ROLES`."""
        return self.patrols, self.rogues, self.lawful

    @property
    def steps(self) -> int:
        return round(self.hours / self.step_h)

    @property
    def fleet(self) -> tuple[PatrolBoat, ...]:
        """One boat for each patrol."""
        return tuple(self.boats[k % len(self.boats)] for k in range(self.patrols))
