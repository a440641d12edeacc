"""How much work a calibration does."""

from dataclasses import dataclass

from darkwake.agents.recipes import RankerSettings
from darkwake.files.settings import Strict


@dataclass(frozen=True)
class CalibrationSettings(Strict):
    spans: int = 1500
    """The most spans of five days that are drawn from the tracks."""
    boats: int = 400
    """The boats that are simulated in each round, to be compared with them."""
    first_rounds: int = 5
    """Rounds that fit only the traits, with the starting policy."""
    rounds: int = 18
    """Rounds of inverse RL. Each moves the weights, and SAC then follows them."""
    round_updates: int = 400
    """SAC's updates in each round."""
    final_updates: int = 24_000
    """SAC's updates on the final reward, with its learning rate started again."""
    last_rounds: int = 6
    """Rounds that fit only the traits, with the final policy."""
    shape_rounds: int = 6
    """Rounds that then fit the traits to the whole distributions of speed and turning."""
    ranker: RankerSettings | None = None
    """How the ranker is fitted; as the starting model's was if None."""

    def __post_init__(self) -> None:
        self.require(min(self.rounds, self.round_updates, self.final_updates) >= 1, "rounds and updates are 1 or more")
        self.require(min(self.first_rounds, self.last_rounds, self.shape_rounds) >= 0, "other rounds are 0 or more")
        self.require(min(self.spans, self.boats) >= 50, "spans and boats are 50 or more")
