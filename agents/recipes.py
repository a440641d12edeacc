"""How a run is trained: the settings of each task's env and of its SAC, and of the ranker."""

from dataclasses import dataclass, field

from darkwake.envs import Gear, RogueSettings, TripSettings, TripWeights
from darkwake.files.settings import Strict
from darkwake.tracks.reception import Reception


@dataclass(frozen=True)
class SacSettings(Strict):
    """The defaults are those of Stable-Baselines3, and so the demonstrator's recipe."""

    steps: int = 500_000
    """Env steps in all."""
    envs: int = 1
    """Envs stepped together."""
    episode_steps: int | None = None
    """Where training cuts an episode short, to see more starts; the env's own limit if None."""
    layers: tuple[int, ...] = (256, 256)
    """The hidden layers of the actor, and of each critic."""
    learning_rate: float = 3e-4
    final_rate_share: float = 1.0
    """The learning rate falls to this share of itself over the second half of training."""
    gamma: float = 0.99
    tau: float = 0.005
    batch_size: int = 256
    buffer_size: int = 1_000_000
    random_steps: int = 100
    """Steps of random actions before the first update."""
    entropy_weight: float = 1.0
    """Its first value. SAC tunes it from there."""
    target_entropy: float = -3.0
    """What SAC tunes that weight to keep, in nats: the higher, the less steady the policy."""
    normalise_rewards: bool = False
    position_gain: float = 1.0
    """Rogue task: multiplies the first weights on latitude and longitude, so that narrow grounds can be told apart."""
    shaping: bool = False
    """Rogue task: train with the aids of `agents.shaping`."""
    updates: int = 1
    """Updates after each step of every env."""

    def __post_init__(self) -> None:
        sizes = self.steps, self.envs, self.updates, self.batch_size, self.episode_steps or 1, len(self.layers)
        self.require(min(*sizes, *self.layers) >= 1, "steps, envs, updates, batch_size and layers are 1 or more")
        self.require(self.envs <= self.buffer_size <= 20_000_000, "buffer_size is from envs to 20 million")
        self.require(min(self.learning_rate, self.entropy_weight) > 0, "learning_rate and entropy_weight are above 0")
        self.require(self.target_entropy < 2, "target_entropy is below 2, which is about that of random actions")
        self.require(self.learning_rate <= 1, "learning_rate is at most 1")
        self.require(0 < self.gamma <= 1 and 0 < self.tau <= 1, "gamma and tau are above 0 and at most 1")


DEMONSTRATOR_SAC = SacSettings()
ROGUE_SAC = SacSettings(
    steps=1_024_000,
    envs=1024,
    updates=4,
    episode_steps=40,
    layers=(64, 64),
    learning_rate=8e-3,
    final_rate_share=0.05,
    gamma=0.94,
    tau=0.1,
    batch_size=512,
    buffer_size=300_000,
    random_steps=2560,
    entropy_weight=0.1,
    normalise_rewards=True,
    position_gain=10.0,
    shaping=True,
)
TRIP_SAC = SacSettings(
    steps=896_000,
    envs=128,
    episode_steps=600,
    layers=(64, 64),
    learning_rate=3e-3,
    final_rate_share=0.05,
    gamma=0.95,
    tau=0.02,
    buffer_size=300_000,
    random_steps=2560,
    entropy_weight=0.1,
    normalise_rewards=True,
)
REAL_TRIP = TripSettings(
    gears=(
        Gear("trawl", 0.45, speed_kn=3.4, ground_nm=10, ground_h=12, hop_nm=17, set_h=25, haul_h=0.5,
             speed_spread=0.2, drift_kn=0.2, yaw=0.9, abouts_per_h=0.2),
        Gear("purse_seine", 0.2, speed_kn=2.0, ground_nm=4, ground_h=4.5, hop_nm=14, set_h=8, haul_h=0.7,
             speed_spread=0.5, resting=2.0, drift_kn=0.25, abouts_per_h=0.5),
        Gear("lines_and_nets", 0.28, speed_kn=2.6, ground_nm=4, ground_h=8, hop_nm=14, set_h=6, haul_h=1.5,
             speed_spread=0.4, resting=1.5, drift_kn=0.25, abouts_per_h=0.5),
        Gear("jigger", 0.07, speed_kn=0.6, ground_nm=3, ground_h=14, hop_nm=12, set_h=10, haul_h=2),
    ),
    weights=TripWeights(catch=3.3, progress=1.2, fuel=0.4, turning=0.8),
)  # fmt: skip
"""The env's own settings, moved part of the way to what calibrations on real boats give."""


@dataclass(frozen=True)
class RankerSettings(Strict):
    """How the ratio estimator is fitted to the trip policy's rollouts."""

    fleets: int = 64
    """Simulated fleets, each heard through its own draw of the reception model. A quarter calibrate the tiers."""
    boats: int = 500
    """Boats in each fleet."""
    trees: int = 250
    inspect_per_1000_days: float = 1.0
    """The false alarms at the `inspect` tier for each 1,000 lawful vessel-days."""
    watch_per_1000_days: float = 10.0
    """The same for `watch` or above."""

    def __post_init__(self) -> None:
        self.require(self.fleets >= 5 and self.boats >= 50 and self.trees >= 1, "use 5 fleets of 50 boats or more")
        self.require(0 < self.inspect_per_1000_days < self.watch_per_1000_days, "inspect's rate is below watch's")


@dataclass(frozen=True)
class Recipe(Strict):
    seed: int = 0
    tasks: tuple[str, ...] = ("rogue", "trip")
    """The policies to train. The trip policy comes with a ranker."""
    rogue: RogueSettings = field(default_factory=RogueSettings)
    rogue_sac: SacSettings = ROGUE_SAC
    trip: TripSettings = REAL_TRIP
    trip_sac: SacSettings = TRIP_SAC
    ranker: RankerSettings = field(default_factory=RankerSettings)
    reception: Reception = field(default_factory=Reception)
    """How each class of transponder is heard."""
    transponder: str | None = None
    """The commonest class of the fleet that `reception` was fitted to: A, B or VMS. None if it was fitted to none."""

    def __post_init__(self) -> None:
        self.require(0 <= self.seed < 2**31, "the seed is from 0 to 2147483647")
        self.require(bool(self.tasks) and set(self.tasks) <= {"rogue", "trip"}, "tasks are rogue, trip or both")
        self.require(self.transponder in (None, "A", "B", "VMS"), "transponder is A, B or VMS")

    def env(self, task: str) -> RogueSettings | TripSettings:
        return self.rogue if task == "rogue" else self.trip

    def sac(self, task: str) -> SacSettings:
        return self.rogue_sac if task == "rogue" else self.trip_sac
