"""The cells to learn from and those to predict, as one set with the same inputs."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from darkwake.effort.covariates import as_numbers, gaps_note, is_number
from darkwake.effort.footprint.cells import CellTable
from darkwake.effort.footprint.fleet import Fleet
from darkwake.effort.footprint.harbours import Harbours, names_segment
from darkwake.effort.footprint.inputs import Inputs, flat_nm, make_inputs
from darkwake.effort.footprint.layers import Land, coast_distance_nm, land_near
from darkwake.effort.footprint.sea_distance import sea_distance_nm
from darkwake.effort.footprint.settings import FootprintSettings
from darkwake.effort.headings import words_of
from darkwake.effort.sheets import listed
from darkwake.files import InputError
from darkwake.maps.geodesy import NM_PER_DEG

MOST_DISTANCES = 100_000_000
"""Harbours times cells."""
_COAST = re.compile(r"dist.*\b(coast|shore|land)|\b(coast|shore)\w* (dist|nm|km)")
_INFLUENCE = re.compile(r"\b(fi|influence)\b")
_SAME_FLEET = 1.5


@dataclass(frozen=True)
class Waters:
    """The training table's cells come first. Without cells to predict, they are all."""

    table: pd.DataFrame
    """The covariates, with the tracked fleet's influence."""
    whole: pd.DataFrame
    """The columns of influence, for the fleet to predict for."""
    inputs: Inputs
    wanted: np.ndarray
    """The rows to predict."""
    weight: np.ndarray
    """1, or 0 for a cell to predict that lies in a training cell."""
    fleet: Fleet | None
    missing: list[str]
    """Covariates that the cells to predict lack."""
    notes: list[str]

    @property
    def environment(self) -> np.ndarray:
        """The covariates that are not a fleet's, with their surroundings; a constant if there are none."""
        return np.column_stack([self.inputs.without(list(self.whole)), np.zeros(len(self.table))])

    def growth(self, target: str) -> np.ndarray:
        """How many times the influence that the table itself gives is larger for the fleet to predict for."""
        given = [name for name in self.whole if not (self.fleet and name[3:] in self.fleet.harbours.vessels)]
        own = [name for name in given if names_segment(target, _INFLUENCE.sub("", words_of(name)))] or given
        before, after = (part[own].sum(axis=1).to_numpy() for part in (self.table, self.whole))
        return np.divide(after, before, out=np.ones(len(after)), where=before > 0)


def gather(
    cells: CellTable, new: CellTable | None, harbours: Harbours | None, land: Land, settings: FootprintSettings
) -> Waters:
    parts, count = [cells, new] if new else [cells], len(cells.lon)
    lon, lat = np.concatenate([part.lon for part in parts]), np.concatenate([part.lat for part in parts])
    missing = [name for name in cells.covariates if name not in parts[-1].covariates]
    shared = cells.covariates.columns.drop(missing)
    table = pd.concat([part.covariates[shared] for part in parts], ignore_index=True)
    notes = gaps_note(table, "cells")
    place_nm, first = flat_nm(lon, lat), np.arange(len(lon)) < count
    wanted = np.flatnonzero(~first if new else first)

    # Where both tables have a cell, each keeps its own values, as those to predict may be another scenario's.
    views, twin = [(first, first)], np.zeros(len(lon), bool)
    given = [name for name in table if _INFLUENCE.search(words_of(name)) and is_number(table[name])]
    whole = table[given].copy()
    if new:
        side_nm = min(
            cells.lattice.height_deg * NM_PER_DEG, np.median(_nearest(place_nm[first], place_nm[first], 2)[0])
        )
        apart_nm, nearest = _nearest(place_nm[first], place_nm[~first])
        twin[~first] = apart_nm < 0.8 * side_nm
        twin[first] = _nearest(place_nm[~first], place_nm[first])[0] < 0.8 * side_nm
        views = [(first, first | ~twin), (~first, ~first | ~twin)]
        for name in given:
            values = table[name].to_numpy()
            table.loc[wanted, name] = _tracked_influence(values[wanted], values[nearest], apart_nm < 0.01 * side_nm)

    near, coast = land_near(lon, lat, land)
    if not (coast.is_empty or any(_COAST.search(words_of(name)) for name in table)):
        table["dist_coast_nm"] = coast_distance_nm(lon, lat, near, coast)
    smooth = [name for name in table if is_number(table[name]) and name not in given]
    fleet, reach = None, pd.DataFrame(index=table.index)
    if harbours:
        fleet = _fleet(harbours, lon, lat, near, cells.lattice.height_deg * NM_PER_DEG / 2, settings, notes)
        influence, reach = fleet.influence(harbours.tracked), fleet.reach()
        table = table.drop(columns=list(influence), errors="ignore").join(influence)
        whole = whole.drop(columns=list(influence), errors="ignore").join(fleet.influence(harbours.vessels))
    inputs = make_inputs(as_numbers(table, table[first]), smooth, reach, place_nm, cells.lattice, views)
    return Waters(table, whole, inputs, wanted, 1.0 * (first | ~twin), fleet, missing, notes)


def _nearest(among: np.ndarray, to: np.ndarray, rank: int = 1) -> tuple[np.ndarray, np.ndarray]:
    apart, which = KDTree(among).query(to, [rank])
    return apart[:, 0], which[:, 0]


def _tracked_influence(given: np.ndarray, nearest: np.ndarray, same_cell: np.ndarray) -> np.ndarray:
    """The training fleet's influence on the cells to predict, whose table may give that of a larger fleet."""
    ratios = (given / np.where(nearest > 0, nearest, np.nan))[~same_cell]
    ratios = ratios[ratios > 0]
    growth = float(np.median(ratios)) if len(ratios) else 1.0
    return np.where(same_cell, nearest, given if 1 / _SAME_FLEET < growth < _SAME_FLEET else given / growth)


def _fleet(
    harbours: Harbours,
    lon: np.ndarray,
    lat: np.ndarray,
    land: Land,
    least_nm: float,
    settings: FootprintSettings,
    notes: list[str],
) -> Fleet:
    if len(harbours.lon) * len(lon) > MOST_DISTANCES:
        raise InputError(
            f"{len(harbours.lon):,} harbours and {len(lon):,} cells make over {MOST_DISTANCES:,} distances. "
            "Leave out the harbours of other seas, or use larger cells."
        )
    distance_nm = np.maximum(sea_distance_nm(harbours.lon, harbours.lat, lon, lat, land), np.float32(least_nm))
    lost = np.isinf(distance_nm).all(axis=1)
    if lost.all():
        raise InputError(
            "No harbour has a way by sea to the cells. Check that lon and lat are not swapped in --harbours, "
            "and that it is of the same sea."
        )
    if lost.any():
        places = [f"({x:.2f}, {y:.2f})" for x, y in zip(harbours.lon[lost], harbours.lat[lost], strict=True)]
        notes.append(f"{lost.sum()} harbours are far from the cells or inland, and have no say: {listed(places, 3)}.")
    return Fleet(harbours, distance_nm, settings.distance_power)
