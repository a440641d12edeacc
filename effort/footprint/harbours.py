"""A table of harbours, with the vessels of each fleet segment and how many of them are tracked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from darkwake.effort.covariates import is_number
from darkwake.effort.footprint.cells import SEGMENT
from darkwake.effort.headings import words_of
from darkwake.effort.sheets import Sheet, TableLike, listed, read_sheet
from darkwake.files import InputError

ALL = "all"
"""The segment of a target that names none: every vessel in the table."""
_NOUN = r"vessels?|boats?|trawlers?|navires|fleet"
_COUNT = re.compile(rf"((n|no|nb|num|number|count|total|of|all) ?)*({_NOUN})?( (count|size))?")
_TRACKED = re.compile(r".*\b(tracked|vms|ais)\b.*")
_FILLER = re.compile(r"\b(n|no|nb|number|of|vessels?|boats?|trawlers?|with|tracked|vms|ais|vl|m)\b")


@dataclass(frozen=True)
class Harbours:
    lon: np.ndarray
    lat: np.ndarray
    vessels: pd.DataFrame
    """(harbours, segments): the fleet to predict for."""
    tracked: pd.DataFrame
    """Likewise: the vessels whose effort the cells have."""
    segment_of: dict[str, str]
    """For each target that has one."""
    notes: list[str]


def read_harbours(table: TableLike, targets: Sequence[str], fleet: str | None = None) -> Harbours:
    """A row for each harbour, harbour and segment, or vessel; or a column for each segment, as a register prints it."""
    sheet = read_sheet(table, "harbours")
    headings = {name: words_of(name) for name in sheet.cells if name not in sheet.position}
    tracked = [name for name, words in headings.items() if _TRACKED.fullmatch(words) and is_number(sheet.typed(name))]
    tracked = [name for name in tracked if not re.search(r"\b(without|untracked|non)\b|^no (vms|ais)", headings[name])]
    counts = [name for name, words in headings.items() if words and _COUNT.fullmatch(words) and _counts(sheet, name)]
    counts.sort(key=lambda name: not re.search(_NOUN, headings[name]))  # A bare `No` may number the rows.
    wide = [
        name
        for name in headings
        if name not in tracked
        and (re.fullmatch(r"\d{3,4}", _key(name)) or any(names_segment(target, name) for target in targets))
        and _counts(sheet, name)
    ]
    if wide and not fleet:
        rows, notes = _from_columns(sheet, wide, tracked)
    else:
        rows, notes = _from_rows(sheet, targets, next(iter(counts), None), next(iter(tracked), None), fleet)
    if not rows["vessels"].any():
        raise InputError(f"{sheet} has no vessels. Give each harbour's in a column n_vessels.")

    labels = sorted(rows["segment"].unique(), key=lambda label: -len(_key(label)))
    matches = {target: next((label for label in labels if names_segment(target, label)), None) for target in targets}
    segment_of = {target: label for target, label in matches.items() if label}
    if not segment_of:
        rows, segment_of = rows.assign(segment=ALL), dict.fromkeys(targets, ALL)
        if len(labels) > 1:
            notes.append(f"No target names a segment ({listed(labels)}), so each is taken to be of all the vessels.")
    else:
        if alone := [target for target in targets if target not in segment_of]:
            notes.append(f"No segment of the harbours matches {listed(alone)}, so it is not scaled to a whole fleet.")
        if unseen := [label for label in labels if label not in segment_of.values()]:
            notes.append(f"No target matches the harbours' {listed(unseen)}, so those vessels are not in the map.")
    sums = (
        rows[rows["segment"].isin(segment_of.values())].groupby(["lon", "lat", "segment"]).sum().unstack(fill_value=0)
    )
    lon, lat = (sums.index.get_level_values(axis).to_numpy() for axis in ("lon", "lat"))
    vessels, seen = (sums[kind].reset_index(drop=True) for kind in ("vessels", "tracked"))
    return Harbours(lon, lat, vessels, seen, segment_of, [*sheet.notes, *notes])


def names_segment(target: str, label: str) -> bool:
    """Whether a name such as `hours_12_15` holds a segment's, such as `VL1215`."""
    words = _FILLER.sub("", words_of(target)).split()
    runs = {"".join(words[start:end]) for start in range(len(words)) for end in range(start + 1, len(words) + 1)}
    return _key(label) in runs


def _key(label: str) -> str:
    return "".join(_FILLER.sub("", re.sub(r"(?<=\d)m\b", "", words_of(label))).split())


def _counts(sheet: Sheet, name: str) -> bool:
    """Whether a column holds numbers of vessels, and not their names or ids."""
    values = sheet.typed(name)
    return is_number(values) and bool(values.max() < 1e6)


def _from_rows(
    sheet: Sheet, targets: Sequence[str], count: str | None, tracked: str | None, fleet: str | None
) -> tuple[pd.DataFrame, list[str]]:
    listed_vessels = np.nan_to_num(sheet.amounts(count)) if count else np.ones(len(sheet.lon))
    seen = _amounts(sheet, tracked) if tracked else listed_vessels
    if tracked and not count and seen.max() > 1:
        count, listed_vessels = tracked, seen
    if (seen > listed_vessels).any():
        row = sheet.cells.index[(seen > listed_vessels).argmax()]
        raise InputError(f"{sheet}, row {row}: {tracked} is more than {count}, of which it is a part. Correct the row.")
    count = sheet.named(fleet, "--fleet") if fleet else count
    columns = {name: sheet.words(name).fillna("unknown") for name in sheet.cells if name not in (count, tracked)}
    named = {
        name: sum(any(names_segment(target, label) for label in labels.unique()[:200]) for target in targets)
        for name, labels in columns.items()
        if name == sheet.find(*SEGMENT) or not labels.str.fullmatch(r"[-\d.,]+|unknown").all()
    }
    segment = max(named, key=named.__getitem__) if any(named.values()) else sheet.find(*SEGMENT)
    rows = pd.DataFrame({"lon": sheet.lon, "lat": sheet.lat, "segment": columns.get(segment or "", ALL)})
    note = f"Harbours: vessels from {count}" if count else "Harbours: no column n_vessels, so each row is one vessel"
    note += f", and the tracked ones from {tracked}." if tracked else "; no column n_tracked, so all count as tracked."
    return rows.assign(vessels=_amounts(sheet, count) if fleet and count else listed_vessels, tracked=seen), [note]


def _from_columns(sheet: Sheet, counts: list[str], tracked: list[str]) -> tuple[pd.DataFrame, list[str]]:
    twins = {name: next((other for other in tracked if _key(other) == _key(name)), name) for name in counts}
    if len(counts) == 1 and tracked and twins[counts[0]] == counts[0]:
        twins[counts[0]] = tracked[0]
    elif tracked and not set(tracked) & set(twins.values()):
        raise InputError(
            f"{sheet} doesn't say to which of {listed(counts)} the vessels of {tracked[0]} belong. "
            f"Give each its own column of tracked vessels, such as `{counts[0]} tracked`."
        )
    place = pd.DataFrame({"lon": sheet.lon, "lat": sheet.lat})
    rows = [
        place.assign(segment=name, vessels=_amounts(sheet, name), tracked=_amounts(sheet, twin))
        for name, twin in twins.items()
    ]
    note = f"Harbours: vessels from {listed(counts)}, and the tracked ones from {listed(list(twins.values()))}."
    return pd.concat(rows), [note]


def _amounts(sheet: Sheet, name: str) -> np.ndarray:
    """Numbers of vessels, where yes is 1, and no or a blank is 0."""
    values = sheet.typed(name)
    return np.nan_to_num(values.to_numpy() if is_number(values) and not values.min() < 0 else sheet.amounts(name))
