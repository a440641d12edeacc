"""What a ranking is asked for, and what it gives."""

import os
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from darkwake.agents.runs import Run
from darkwake.files.settings import Strict
from darkwake.tracks.batch import TrackBatch

METHODS = ("ratio", "likelihood", "rules")


@dataclass(frozen=True)
class RankOptions(Strict):
    method: str = "ratio"
    """One of `METHODS`."""
    licences: str | os.PathLike[str] | None = None
    """A table of who may fish: vessel, valid from, valid to."""
    coverage: str | os.PathLike[str] | None = None
    """A table of the periods that the export covers: from, to, and optionally vessel."""
    labels: str | os.PathLike[str] | None = None
    """A table of confirmed cases, to measure the ranking against. It never changes a score."""
    since: datetime | str | None = None
    """Only what happened from then is scored. Earlier positions serve as context."""
    as_of: datetime | str | None = None
    """Nothing later is looked at. A date alone takes in that whole day."""
    ship_types: tuple[str, ...] = ()
    """List only these, such as `fishing` or `unknown`. Other ships still show where the feed hears."""
    muted: tuple[str, ...] = ()
    """Vessel ids to list as not scored."""
    shortlist: int = 25
    """The most vessels that the report draws."""
    home_flags: tuple[str, ...] = ()
    """States whose vessels are not foreign in the zone, beside the chart's own, as ISO codes."""
    activity_model: str | os.PathLike[str] | None = None
    """From `darkwake activity train`, in place of the bundled one."""
    gear_model: str | os.PathLike[str] | None = None
    """From `darkwake gear train`, in place of the bundled one."""

    def __post_init__(self) -> None:
        self.require(self.method in METHODS, f"the method is one of {', '.join(METHODS)}")
        self.require(0 <= self.shortlist <= 500, "the shortlist has from 0 to 500 vessels")


@dataclass(frozen=True, eq=False)
class Ranking:
    """Times are UTC timestamps. Longitudes run from -180 to 180."""

    vessels: pd.DataFrame
    """One row an id, highest score first, then those not scored: `rank`, `vessel_id`, `score`, `tier`, `reasons`,
    `name`, `flag`, `ship_type`, `percentile`, `incidents`, `first_seen`, `last_seen`, `last_lon`, `last_lat`, and
    `dark_now_h` (the length so far of an open, unexplained silence that began on the chart; else NaN)."""
    incidents: pd.DataFrame
    """`vessel_id`, `name`, `hull`, `kind` (of `incidents.KINDS`), `tier`, `score`, `start`, `end`, `hours`, `open`,
    `start_lon`, `start_lat`, `end_lon`, `end_lat` (NaN while open), `reason`, and for fishing with AIS on
    `fishing_h` and `gear`."""
    silences: pd.DataFrame
    """Every silence of three hours or more: `vessel_id`, `hull`, `start`, `end`, `hours`, `unexplained_h`, `open`,
    `cause` (of `tracks.silences.CAUSES`, or empty) and `score` (NaN if it was not judged)."""
    steps: pd.DataFrame | None
    """From the likelihood method: each hour's observation, action and `score`, by `vessel_id` and `timestamp`."""
    shortlist: TrackBatch
    """The tracks of the highest-scoring vessels."""
    record: dict[str, Any]
    """Plain values: `darkwake`, `created`, `inputs`, `rows`, `period`, `settings`, `model`, `thresholds`,
    `false_alarms_per_1000_days`, `open_fishing`, `notes`, and `labels` if some were given."""
    run: Run
    fishing: pd.DataFrame | None = None
    """The stretches of apparent fishing with AIS on that make up incidents: `vessel_id`, `hull`, `kind`, `start`,
    `end`, `fishing_h`, and the `lon` and `lat` of their first position. None if there are none."""
