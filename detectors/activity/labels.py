"""Labels as people type them, to the share of fishing at each position."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from darkwake.files import InputError

_FISHING = re.compile(
    r"yes|y|true|t|oui|si|vrai|(is|apparent|en)?(fish(ing)?|peche|pesca(ndo)?)"
    r"|haul(ing)?|set(ting)?|shoot(ing)?|trawl(ing)?|tow(ing)?|virage|filage"
)
_NOT_FISHING = re.compile(
    r"no|n|false|non|faux|(not?|non|pasde|hors)(fish(ing)?|peche|pesca)|steam(ing)?|transit(ing)?|(en)?route|sailing"
    r"|cruising|navigation|navigating|passage|underway|search(ing)?|(in|at)?(port|harbou?r)|moored|docked"
    r"|(at)?anchor(ed)?|stop(ped)?|rest(ing)?|idle"
)
_UNLABELLED = re.compile(r"unknown|unlabell?ed|unsure|uncertain|inconnu")
_SHOWN = 8


def _number(text: str) -> float:
    """The cell's number, with either decimal mark; NaN if it has none."""
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return np.nan


def _key(text: str) -> str:
    """One spelling for cells that mean the same: `Not fishing` and `not_fishing`, or `1` and `1.0`."""
    if not np.isnan(number := _number(text.strip())):
        return repr(number)
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold()) or text.strip()


def _meaning(key: str) -> float | None:
    if _UNLABELLED.fullmatch(key):
        return np.nan
    if _FISHING.fullmatch(key) or _NOT_FISHING.fullmatch(key):
        return float(bool(_FISHING.fullmatch(key)))
    return number if 0 <= (number := _number(key)) <= 1 else None


def _listed(counts: pd.Series) -> str:
    shown = [f"{str(text)[:30]!r} ({count:,})" for text, count in counts.head(_SHOWN).items()]
    return ", ".join(shown) + (f" and {len(counts) - _SHOWN:,} more" if len(counts) > _SHOWN else "")


def parse_labels(
    cells: pd.Series, fishing: Sequence[str] = (), ignore: Sequence[str] = (), *, where: str = "The labels"
) -> tuple[np.ndarray, str]:
    """Each cell as 1, 0, a share between them, or NaN for no label; and a sentence on how they were read.

    If any `fishing` values are given, they are fishing and the others are not. Blanks, and the values to `ignore`,
    are no label. Otherwise each value must be a share or a usual word.
    """
    codes, distinct = pd.factorize(cells)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(distinct)), [str(text) for text in distinct])
    keys, commonest = [_key(text) for text in counts.index], counts.sort_values(ascending=False, kind="stable")
    if not len(counts):
        raise InputError(f"{where}: every cell is blank. Label some positions, or name another column with --label.")
    for option, values in (("--fishing", fishing), ("--ignore", ignore)):
        for value in (value for value in values if _key(value) not in keys):
            raise InputError(f"{where}: no position has {value!r}, given as {option}. There are {_listed(commonest)}.")
    named = {_key(value): 1.0 for value in fishing} | {_key(value): np.nan for value in ignore}
    meanings = [named.get(key, 0.0 if fishing and not _UNLABELLED.fullmatch(key) else _meaning(key)) for key in keys]
    if len(unknown := counts[[meaning is None for meaning in meanings]].sort_values(ascending=False, kind="stable")):
        raise InputError(
            f"{where}: can't tell whether these are fishing: {_listed(unknown)}. Name each value that is with "
            "--fishing VALUE, and the others will count as not fishing; or leave one out with --ignore VALUE."
        )
    share = np.array(meanings, float)
    kinds = {"Fishing": share == 1, "Not fishing": share == 0, "Partly": (share > 0) & (share < 1)}
    said = [f"{kind}: {_listed(counts[rows])}." for kind, rows in kinds.items() if rows.any()]
    labels = np.append(share, np.nan)[codes]
    if unlabelled := int(np.isnan(labels).sum()):
        said.append(f"Unlabelled, and used only as context: {unlabelled:,} of {len(labels):,} positions.")
    return labels, " ".join(said)


def check_labels(labels: Any, weights: Any, positions: int) -> tuple[np.ndarray, np.ndarray]:
    """Labels that can be learned from, without NaN, and weights that are 0 where there was one and average 1."""
    label = np.asarray(labels, float)
    weight = np.ones(positions) if weights is None else np.asarray(weights, float)
    if label.shape != (positions,) or weight.shape != (positions,):
        raise InputError(f"Give one label, and one weight if any, for each of the {positions:,} positions.")
    if ((label < 0) | (label > 1)).any() or not (np.isfinite(weight) & (weight >= 0)).all():
        raise InputError("Labels must be from 0 to 1, or NaN for none, and weights can't be negative or missing.")
    weight = np.where(np.isnan(label), 0, weight)
    if not len(fishing := label[weight > 0] > 0.5):
        raise InputError("No position has a label. Label some as fishing and some as not.")
    if fishing.all() or not fishing.any():
        raise InputError(
            f"The labels are of a single class: all {len(fishing):,} are {'' if fishing.all() else 'not '}fishing. "
            "A detector needs both: label some of the other kind, or say which are fishing with --fishing VALUE. "
            "A blank is no label, so write 0 where the boat was not fishing."
        )
    return np.nan_to_num(label), weight / weight[weight > 0].mean()
