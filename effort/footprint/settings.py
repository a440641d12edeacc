"""What a footprint is made from, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from darkwake.files.settings import Strict
from darkwake.maps.sources import StrPath


@dataclass(frozen=True)
class FootprintSettings(Strict):
    model: str = "kriging"
    """`kriging`: boosted trees, and kriging of what they miss. `perceptrons`: the paper's cascade."""
    covariates: Sequence[str] = ()
    """Columns to use although they look like effort, or like an id."""
    ignore: Sequence[str] = ()
    """Columns not to use."""
    where: Sequence[str] = ()
    """Conditions on the training rows, such as `eez!=Russia`."""
    blank: str | None = None
    """What an empty target means: `zero` or `unknown`. Without it, unknown, unless the column leaves that in doubt."""
    fleet: str | None = None
    """The harbours' column of vessels to predict for. Without it, all their vessels."""
    distance_power: float = 1.0
    """Fleet influence is the sum over harbours of vessels / distance by sea to this power."""
    block_deg: tuple[float, float] = (0.75, 0.58)
    """The width and height of the blocks that validation holds out."""
    folds: int = 5
    repeats: int = 2
    """How many times the blocks are dealt into folds."""
    seed: int = 0

    def __post_init__(self) -> None:
        self.require(self.model in ("kriging", "perceptrons"), "model must be kriging or perceptrons")
        self.require(self.blank in (None, "zero", "unknown"), "blank must be zero or unknown")
        self.require(0 < self.distance_power <= 4, "distance_power must be above 0, and at most 4")
        self.require(all(1e-3 <= side <= 90 for side in self.block_deg), "block_deg must be from 0.001 to 90 degrees")
        self.require(2 <= self.folds <= 20 and 1 <= self.repeats <= 100, "give 2 to 20 folds, and 1 to 100 repeats")
        self.require(0 <= self.seed < 2**30, "seed must be from 0 to a billion")


@dataclass(frozen=True)
class Layers(Strict):
    """Map files that give the cells more columns."""

    effort: Mapping[str, StrPath] = field(default_factory=dict)
    """Targets by name, from files that `map build --effort` takes."""
    depth: StrPath | None = None
    """A raster or contours, in metres: the mean depth, and the share of each depth stratum."""
    substrate: StrPath | None = None
    """Polygons with a class: the share of each."""
    protected: StrPath | None = None
    """Polygons: their share of the cell."""
    occupied: StrPath | None = None
    """Polygons or points, such as fish farms and platforms: 1 where the cell has any."""
    rasters: Mapping[str, StrPath] = field(default_factory=dict)
    """Other covariates by name: the cell's mean."""
    land: StrPath | None = None
    """Polygons, for distances to the coast and from harbours. Without it, the bundled land."""
    cell_deg: float = 0.05
    """The size of the cells that are laid over a study area."""
