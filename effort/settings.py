"""What an effort grid is asked for, and what it leaves out."""

import os
from dataclasses import dataclass

from darkwake.files import InputError
from darkwake.files.settings import Strict

GROUPS = ("month", "gear", "vessel")
NOT_FISHING = (
    *("cargo", "tanker", "passenger", "high-speed craft", "towing", "tug", "pilot", "port tender", "dredging"),
    *("diving", "military", "law enforcement", "search and rescue", "anti-pollution", "medical", "sailing", "pleasure"),
    *("research", "supply", "non-fishing"),
)
"""Declared ship types that don't fish."""
FINEST_DEG = 0.001
LONGEST_GAP_H = 24.0


@dataclass(frozen=True)
class EffortOptions(Strict):
    cell_deg: float = 0.125
    """The side of a cell, in degrees. Cells start at the equator and at the prime meridian."""
    by: tuple[str, ...] = ()
    """Any of `GROUPS`, to split the effort by."""
    vessels: str | os.PathLike[str] | None = None
    """A table of vessels, with their engine power or their gear."""
    power_unit: str | None = None
    """`kW`, `hp` or `CV`, for a vessel table that doesn't say."""
    fishing_column: str | None = None
    """A column of the tracks that says when a vessel fished, as labels or probabilities, in place of the detector."""
    label: str | None = None
    """A column of true labels, to measure the effort against. It never changes the effort."""
    fishing: tuple[str, ...] = ()
    """The labels that mean fishing, where that is not plain."""
    ignore: tuple[str, ...] = ()
    """The labels that count as none."""
    activity_model: str | os.PathLike[str] | None = None
    """From `darkwake activity train`, in place of the bundled one."""
    gear_model: str | os.PathLike[str] | None = None
    """From `darkwake gear train`, for the vessels whose gear the table doesn't give."""
    threshold: float = 0.5
    """A position is fishing if its probability is above this."""
    gap_h: float | None = None
    """Positions more than this many hours apart have a gap between them. By default, see `hours.leg_hours`."""

    def require(self, holds: bool, rule: str) -> None:
        if not holds:
            raise InputError(f"{rule[0].upper()}{rule[1:]}.")

    def __post_init__(self) -> None:
        asked = {
            each.strip().lower() for each in ",".join([self.by] if isinstance(self.by, str) else self.by).split(",")
        }
        self.require(asked <= {*GROUPS, ""}, f"--by takes {', '.join(GROUPS)}")
        object.__setattr__(self, "by", tuple(group for group in GROUPS if group in asked))
        self.require(FINEST_DEG <= self.cell_deg <= 90, f"--cell-deg is from {FINEST_DEG} to 90 degrees")
        cells = 90 / self.cell_deg
        self.require(abs(cells / round(cells) - 1) < 1e-6, "--cell-deg must divide 90, as 0.01, 0.05, 1/12 and 1/8 do")
        self.require(0 <= self.threshold < 1, "--threshold is a probability, from 0 up to 1")
        self.require(
            self.gap_h is None or 0 < self.gap_h <= LONGEST_GAP_H, f"--gap-h is over 0, up to {LONGEST_GAP_H:g}"
        )
        self.require(not (self.fishing_column and self.activity_model), "give --fishing-column or --activity-model")
        self.require(not self.label or self.fishing_column != self.label, "--label and --fishing-column must differ")
        self.require(bool(self.vessels or not self.power_unit), "--power-unit is for the table of --vessels")
        self.require(
            bool(self.fishing_column or self.label or not (self.fishing or self.ignore)),
            "--fishing and --ignore name values of a column: name that with --fishing-column or --label",
        )
