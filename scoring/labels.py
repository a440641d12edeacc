"""A ranking's precision and recall against a centre's own confirmed cases."""

import os
from typing import Any

import numpy as np
import pandas as pd

from darkwake.files import InputError
from darkwake.tracks.reading.side_tables import read_columns

_TRUTH = dict.fromkeys(["true", "1", "1.0", "yes", "y", "vrai", "oui", "rogue"], True)
_TRUTH |= dict.fromkeys(["false", "0", "0.0", "no", "n", "faux", "non", "lawful"], False)
_REMEDY = "Give a table with the column vessel_id, and rogue (true or false) unless all are confirmed cases."


def read_labels(path: str | os.PathLike[str]) -> tuple[pd.Series, bool]:
    """Whether each vessel is a confirmed rogue, and whether the table also names lawful ones."""
    table, others = read_columns(path, ("vessel",), ("rogue",), _REMEDY)
    if (table["rogue"] == "").all():
        for name in (name for name, cells in others.items() if {False, True} <= set(cells.str.lower().map(_TRUTH))):
            raise InputError(f"{path}: the column {name} looks like labels. If it is, name it `rogue`; else remove it.")
    words = table["rogue"].str.lower() if (table["rogue"] != "").any() else pd.Series("true", table.index)
    for word in words[~words.isin([*_TRUTH, ""])]:
        raise InputError(f"{path}: can't read the label {word!r} as true or false. {_REMEDY}")
    rogue = words[(words != "") & (table["vessel"] != "")].map(_TRUTH).astype(bool).groupby(table["vessel"]).any()
    return rogue, not rogue.all()


def average_precision(rogue: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Precision, averaged over the rogues. Equal scores count as one step."""
    weights = np.ones(len(scores)) if weights is None else weights
    step = np.unique(-scores, return_inverse=True)[1]
    found, listed = np.bincount(step, weights * rogue), np.bincount(step, weights)
    return float((found * np.cumsum(found) / np.maximum(np.cumsum(listed), 1e-12)).sum() / found.sum())


def against_labels(vessels: pd.DataFrame, rogue: pd.Series, names_lawful: bool, where: str) -> dict[str, Any]:
    """Where the labels name no lawful vessel, every other one counts as lawful. One not scored counts as missed."""
    judged = vessels[vessels["vessel_id"].isin(rogue.index)] if names_lawful else vessels
    truth = rogue.reindex(judged["vessel_id"], fill_value=False).to_numpy(bool)
    if not truth.any():
        raise InputError(f"None of the confirmed cases in {where} is among the tracks. Check that the ids match.")
    measures: dict[str, Any] = {
        "vessels": len(judged),
        "confirmed": int(truth.sum()),
        "confirmed_without_track": int(rogue.sum() - truth.sum()),
        "average_precision": average_precision(truth, judged["score"].fillna(-np.inf).to_numpy()),
    }
    for name, tiers in ("inspect", ["inspect"]), ("watch", ["inspect", "watch"]):
        listed = judged["tier"].isin(tiers).to_numpy()
        precision = float(truth[listed].mean()) if listed.any() else None
        measures[name] = {"listed": int(listed.sum()), "precision": precision, "recall": float(listed[truth].mean())}
    return measures
