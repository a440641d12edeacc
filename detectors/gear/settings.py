"""What counts as a trip, and how a gear model is trained."""

from dataclasses import dataclass, field
from enum import StrEnum

from darkwake.files.settings import Strict

UNKNOWN = "unknown"
FISHING_KN = 5.0
"""Below this speed a boat may be fishing: the paper's "pen down"."""
STILL_KN = 0.4
"""Below this speed it lies still."""
LONGEST_STEP_S = 3 * 3600.0
"""Nothing is known of the time between two positions that are further apart."""


class Method(StrEnum):
    """`movement` is the default, `profile` is the small model that also runs live, and the rest are the paper's."""

    movement = "movement"
    profile = "profile"
    rf = "rf"
    svm = "svm"
    mlp = "mlp"
    bigru = "bigru"
    rf_bigru = "rf+bigru"
    svm_bigru = "svm+bigru"
    mlp_bigru = "mlp+bigru"

    @property
    def from_paper(self) -> bool:
        return self not in (Method.movement, Method.profile)


class By(StrEnum):
    vessel = "vessel"
    trip = "trip"


@dataclass(frozen=True)
class TripRules(Strict):
    """A model keeps the rules that it was trained with."""

    stay_h: float = 3.0
    """A stay this long in one spot, heard or silent, ends a trip."""
    stay_nm: float = 0.25
    """The radius of that spot."""
    night_h: float = 8.0
    """A silence this long is a stay too, if its ends are within `night_nm`: many boats switch off on the way in."""
    night_nm: float = 1.0
    silence_h: float = 24.0
    """A silence this long ends a trip anywhere."""
    least_span_nm: float = 1.0
    """A boat whose positions fit in a box with a shorter diagonal has not moved."""
    shortest_h: float = 3.0
    """With less time heard, a trip is too short to judge."""
    fewest_positions: int = 6
    """Likewise with fewer positions."""
    least_fishing_share: float = 0.05
    """With less of its time under 5 kn, a trip is a passage."""

    def __post_init__(self) -> None:
        lengths = (
            self.stay_h,
            self.stay_nm,
            self.night_h,
            self.night_nm,
            self.silence_h,
            self.least_span_nm,
            self.shortest_h,
        )
        self.require(min(lengths) > 0, "hours and distances must be above 0")
        self.require(self.fewest_positions >= 2, "fewest_positions must be at least 2")
        self.require(0 <= self.least_fishing_share <= 1, "least_fishing_share must be from 0 to 1")


@dataclass(frozen=True)
class GearSettings(Strict):
    method: Method = Method.movement
    trips: TripRules = field(default_factory=TripRules)
    against_rest: str | None = None
    """Tell only this class from all the others."""
    strict: bool = False
    """Train only on what the paper's curation keeps: trips from stay to stay, with no report missed."""
    period_min: float | None = None
    """Tracks are resampled to this period. By default it is the usual one of the training tracks."""
    unsure_below: float = 0.0
    """The gear is "unknown" unless its probability reaches this."""
    folds: int | None = None
    """Of the validation: 5, or one for each vessel if there are fewer. 0 skips it."""
    area_deg: float | None = None
    """Make folds of squares this wide, and not of vessels."""
    trees: int = 250
    """Boosting rounds of the default method."""
    tune: bool = False
    """Search the paper's grids for its RF, SVM or MLP, and not just take its best values."""
    per_class: int | None = None
    """The paper's methods train on equally many trips of each class: the rarest one's number, or this if it is less."""
    epochs: int = 20
    """The most passes of the BiGRU over its trips."""
    seed: int = 0

    @property
    def groups(self) -> str:
        """What the folds are made of."""
        return "vessels" if self.area_deg is None else "areas"

    def __post_init__(self) -> None:
        self.require(self.method in list(Method), f"method must be one of {', '.join(Method)}")
        object.__setattr__(self, "method", Method(self.method))
        self.require(not self.folds or self.folds >= 2, "folds must be at least 2, or 0 for no validation")
        self.require(self.area_deg is None or 0.01 <= self.area_deg <= 180, "area_deg must be from 0.01 to 180")
        self.require(self.period_min is None or 1 <= self.period_min <= 180, "period_min must be from 1 to 180")
        self.require(0 <= self.unsure_below <= 1, "unsure_below must be from 0 to 1")
        self.require(min(self.trees, self.epochs) >= 1, "trees and epochs must be at least 1")
        self.require(self.per_class is None or self.per_class >= 5, "per_class must be at least 5")
        paper_only = self.strict or self.tune or self.per_class is not None
        self.require(self.method.from_paper or not paper_only, "strict, tune and per_class need a method of the paper")
        self.require(0 <= self.seed < 2**31, "seed must be from 0 to 2,147,483,647")
