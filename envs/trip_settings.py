"""The settings of a fishing trip: which boats there are, and what they are paid."""

from dataclasses import astuple, dataclass, field, fields

from darkwake.files.settings import Strict


@dataclass(frozen=True)
class Gear(Strict):
    """A way of fishing. Each figure is a median: a boat draws its own around it."""

    name: str
    share: float
    """How common it is, against the other gears."""
    speed_kn: float
    """The speed at which it fishes."""
    ground_nm: float
    """The radius of one ground."""
    ground_h: float
    """The hours of fishing that work a ground out."""
    hop_nm: float
    """The distance to the next ground."""
    set_h: float
    """The hours of fishing between two hauls."""
    haul_h: float
    """The hours that a haul keeps the boat stopped."""
    speed_spread: float = 0.18
    """Of `speed_kn` from boat to boat: the standard deviation of its logarithm."""
    pace: float = 1.0
    """Multiplies the fleet's top speed."""
    pace_spread: float = 0.15
    """Of the top speed from boat to boat: the standard deviation of its logarithm."""
    endurance: float = 1.0
    """Multiplies the fleet's hold and tank, and so the length of a trip."""
    resting: float = 1.0
    """Multiplies the hours for which a boat lies to, about once a day: from 0 to 9."""
    drift_kn: float = 0.35
    """The speed of a boat that is stopped at sea."""
    yaw: float = 1.0
    """Multiplies the wander of a boat's course."""
    abouts_per_h: float = 0.0
    """How often the gear or the fish make a boat at work come about, whatever its helm."""

    def __post_init__(self) -> None:
        self.require(min(self.share, self.abouts_per_h) >= 0, "share and abouts_per_h are 0 or more")
        self.require(min(astuple(self)[2:-1]) > 0, "speeds, distances, hours and multipliers are above 0")


GEARS = (
    Gear("trawl", 0.45, speed_kn=3.6, ground_nm=9, ground_h=18, hop_nm=20, set_h=5, haul_h=0.5),
    Gear("purse_seine", 0.2, speed_kn=0.9, ground_nm=2.5, ground_h=5, hop_nm=12, set_h=3, haul_h=0.7),
    Gear("lines_and_nets", 0.28, speed_kn=2.4, ground_nm=5, ground_h=12, hop_nm=14, set_h=6, haul_h=1.5),
    Gear("jigger", 0.07, speed_kn=0.6, ground_nm=3, ground_h=14, hop_nm=12, set_h=10, haul_h=2),
)


@dataclass(frozen=True)
class RoleShares(Strict):
    """How common each kind of boat is. The last three are rogues."""

    licensed: float = 0.2
    """Has a licence, and fishes in and beside the zone."""
    line: float = 0.17
    """Works along the line, just outside."""
    elsewhere: float = 0.07
    """Fishes outside the zone."""
    passage: float = 0.06
    """Crosses the chart without fishing."""
    border_rogue: float = 0.25
    """Has no licence, and goes dark to fish the zone."""
    dark_fisher: float = 0.15
    """Has a licence, and goes dark to fish."""
    closed_rogue: float = 0.1
    """Has a licence, and goes dark to fish a closed area. Drawn only on a chart that has one."""

    def __post_init__(self) -> None:
        self.require(min(astuple(self)) >= 0 and sum(astuple(self)) > 0, "shares are 0 or more, and one is above 0")


ROLES = tuple(role.name for role in fields(RoleShares))
LICENSED, LINE, ELSEWHERE, PASSAGE, BORDER_ROGUE, DARK_FISHER, CLOSED_ROGUE = range(len(ROLES))
ROGUE_ROLES = ROLES[BORDER_ROGUE:]


@dataclass(frozen=True)
class TripWeights(Strict):
    """What each reward term is multiplied by."""

    catch: float = 2.0
    progress: float = 2.0
    fuel: float = 0.15
    turning: float = 0.4
    silence: float = 0.3
    exposure: float = 1.5
    trespass: float = 1.0


TERMS = tuple(term.name for term in fields(TripWeights))
CATCH, PROGRESS, FUEL, TURNING, SILENCE, EXPOSURE, TRESPASS = range(len(TERMS))


@dataclass(frozen=True)
class TripSettings(Strict):
    step_h: float = 1 / 3
    """The time between two decisions."""
    turn_deg_per_h: float = 360.0
    """The turn rate at full helm."""
    speed_kn: float = 9.5
    """The median boat's top speed."""
    hold_h: float = 100.0
    """The hours of fishing on an untouched, rich ground that fill the median boat's hold."""
    fuel_h: float = 130.0
    """The hours at top speed that the median boat has fuel for. Idling burns a third as much."""
    caution_nm: float = 2.0
    """How far short of forbidden waters the median rogue wants to be out of sight."""
    underway_share: float = 0.0
    """The share of episodes that start on a ground, part of the way through the trip."""
    continuous: bool = False
    """Whether a boat lies up after a trip and then starts another, so that no episode ends."""
    depth_limits: bool = False
    """Whether each boat has a depth beyond which its gear catches nothing. Needs a chart with depth."""
    current: bool = True
    """Whether the chart's `current_east_kn` and `current_north_kn` layers, if it has them, set the boat."""
    weather: bool = True
    """Whether the chart's `wave_m` layer, if it has one, slows the boat and stops its fishing."""
    wave_limit_m: float = 4.0
    """The waves in which fishing stops, and top speed is halved."""
    gears: tuple[Gear, ...] = GEARS
    roles: RoleShares = field(default_factory=RoleShares)
    weights: TripWeights = field(default_factory=TripWeights)

    def __post_init__(self) -> None:
        sizes = self.turn_deg_per_h, self.speed_kn, self.hold_h, self.fuel_h, self.caution_nm, self.wave_limit_m
        self.require(min(sizes) > 0, "rates, speeds, hours and distances are above 0")
        self.require(0 < self.step_h <= 1, "step_h is above 0 and at most 1")
        self.require(self.step_h * self.turn_deg_per_h <= 360, "a boat turns at most 360 degrees in a step")
        self.require(0 <= self.underway_share <= 1, "underway_share is from 0 to 1")
        self.require(sum(gear.share for gear in self.gears) > 0, "one gear has a share above 0")
