"""How logbooks are read, and a forecast made."""

from collections.abc import Sequence
from dataclasses import dataclass

from darkwake.files.settings import Strict


@dataclass(frozen=True)
class ForecastSettings(Strict):
    catch: str | None = None
    """The column of catch. Without it, the only one that is named like catch."""
    effort: str | None = None
    """The column of effort. Without it, one named like hooks, hours or area swept; failing that, a record is 1."""
    species: str | None = None
    """Where a set has a row for each species: the one to forecast."""
    covariates: Sequence[str] = ()
    """Columns to use although they look like an outcome, or like an id."""
    ignore: Sequence[str] = ()
    """Columns not to use."""
    where: Sequence[str] = ()
    """Conditions on the records, such as `year>=2016`."""
    blank: str | None = None
    """What an empty catch means: `zero` or `unknown`. Without it, unknown, unless the column leaves that in doubt."""
    cell_deg: float | None = None
    """Without it, the records' own grid, or 0.5 degrees, or less for a small area."""
    quantiles: Sequence[float] = (0.5,)
    """Where catch per unit effort is cut into classes."""
    test_from: int | None = None
    """The first year that is held out for the scores. Without it, the last one to three are."""
    repair: str = "auto"
    """Whether suspect training labels are changed: `always`, `never`, or `auto` for where validation shows a gain."""
    seed: int = 0

    def __post_init__(self) -> None:
        self.require(self.blank in (None, "zero", "unknown"), "blank must be zero or unknown")
        self.require(self.cell_deg is None or 0.01 <= self.cell_deg <= 20, "cell_deg must be from 0.01 to 20 degrees")
        self.require(1 <= len(self.quantiles) <= 9, "give from 1 to 9 quantiles")
        self.require(all(0 < share < 1 for share in self.quantiles), "a quantile must lie between 0 and 1")
        self.require(self.repair in ("auto", "always", "never"), "repair must be auto, always or never")
        self.require(0 <= self.seed < 2**30, "seed must be from 0 to a billion")
