"""Curation: which labelled trips and spells a model learns from, and an account of those left out."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from darkwake.detectors.folds import area_blocks
from darkwake.detectors.gear.settings import LONGEST_STEP_S, STILL_KN, UNKNOWN, GearSettings
from darkwake.detectors.gear.trips import FINEST_S, SPARSE, STILL, find_pieces, rows_of
from darkwake.files import InputError
from darkwake.tracks.batch import TrackBatch

OTHER = "other"
MOST_CLASSES = 50
KEPT, UNLABELLED, MIXED, RARE = "kept", "no label", "several gears", "gear of only one vessel"
_MANY_VESSELS = 10
_AGREEING = 0.9  # A trip's first position, in port, may still carry the label of the trip before.
_LATE = 350 / 300  # The paper drops a trip with a report later than this many periods.


@dataclass(frozen=True, eq=False)
class Examples:
    batch: TrackBatch
    classes: tuple[str, ...]
    cases: pd.DataFrame
    """One row for each gear of each labelled vessel that moves: `vessel_id`, `label`, and its `group` for folds."""
    pieces: pd.DataFrame
    """The rows of `find_pieces` to learn from, each with its `case`, `label`, `group` and `weight`."""
    period_s: float
    account: dict[str, int]
    """Trips by what became of them."""
    notes: list[str]


def _plain(names: pd.Index) -> pd.Index:
    """One spelling for `Purse-seine` and `purse_seine`, and for `4` and the `4.0` of a column that had blanks."""
    texts = (re.sub(r"[\s_]+|\b-\b", " ", unicodedata.normalize("NFKC", str(name)).casefold()) for name in names)
    return pd.Index([re.sub(r"^(-?\d+)[.,]0+$", r"\1", text.strip()) for text in texts], dtype="str")


def _classes(labels: pd.Series, against_rest: str | None, source: str) -> tuple[np.ndarray, list[str]]:
    """Each position's class, or -1. Labels with the same `_plain` spelling are one, as most often spelt."""
    codes, texts = pd.factorize(labels)
    spellings = pd.DataFrame({"text": texts.astype("str"), "plain": _plain(texts)})
    spellings["rows"] = np.bincount(codes[codes >= 0], minlength=len(texts))
    usual = spellings.sort_values(["plain", "rows", "text"], ascending=[True, False, True]).drop_duplicates("plain")
    usual = usual[~usual["plain"].isin([UNKNOWN, ""])]
    names, number = usual["text"].tolist(), pd.Index(usual["plain"]).get_indexer(spellings["plain"])
    if not names:
        raise InputError(f"{source} is blank or unknown on every row. Give the column that holds each vessel's gear.")
    shown = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
    if against_rest is not None:
        (chosen,) = pd.Index(usual["plain"]).get_indexer(_plain(pd.Index([against_rest])))
        if chosen < 0:
            raise InputError(f"{source} has no class {against_rest!r}. Its classes are {shown}.")
        rest = f"not {OTHER}" if usual["plain"].iloc[chosen] == OTHER else OTHER
        names, number = [names[chosen], rest][: len(names)], np.where(number < 0, -1, number != chosen)
    if len(names) == 1:
        raise InputError(f"{source} has a single class, {shown}. Add tracks of at least one other gear.")
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"{source} has {len(names):,} classes ({shown}), and a model takes up to {MOST_CLASSES}. "
            "Check that it is the column of gears, or merge some of them."
        )
    return np.append(number, -1)[codes], names


def _labelled(pieces: pd.DataFrame, label: np.ndarray, count: int) -> pd.DataFrame:
    rows, runs = rows_of(pieces)
    votes = runs.histogram(label[rows] + 1, count + 1)[1:]
    lacking = [votes.sum(axis=0) == 0, votes.max(axis=0) < _AGREEING * votes.sum(axis=0)]
    return pieces.assign(
        label=np.where(lacking[0] | lacking[1], -1, votes.argmax(axis=0)),
        cause=np.select(lacking, [UNLABELLED, MIXED], pieces["cause"].to_numpy(object)),
    )


def _usual_period_s(batch: TrackBatch, pieces: pd.DataFrame) -> float:
    """The median step under way in whole minutes, or more if many pieces would be too sparse for that."""
    rows, runs = rows_of(pieces)
    step_s = runs.step(batch.time_s[rows])[batch.speed_kn[rows] >= STILL_KN]
    usual = pd.Series(step_s[(step_s > 0) & (step_s <= LONGEST_STEP_S)]).median()
    return 60.0 * round(np.nanmax([FINEST_S, usual, pieces["interval_s"].quantile(0.95) / SPARSE]) / 60)


def _areas(batch: TrackBatch, block_deg: float) -> pd.Series:
    """The block of each vessel's median position."""
    vessel, ids = pd.factorize(batch.tracks["vessel_id"])
    places = pd.DataFrame({"lon": batch.lon, "lat": batch.lat}).groupby(np.repeat(vessel, np.diff(batch.starts)))
    middle = places.quantile(0.5, interpolation="lower")
    return pd.Series(area_blocks(middle["lon"], middle["lat"], block_deg), ids[middle.index])


def examples_of(batch: TrackBatch, labels: pd.Series, settings: GearSettings, source: str = "The label") -> Examples:
    """`labels` has a gear, or NaN, for each position. `source` names them in messages."""
    label, names = _classes(labels, settings.against_rest, source)
    pieces = _labelled(find_pieces(batch, settings.trips), label, len(names))
    pieces["vessel_id"] = batch.tracks["vessel_id"].to_numpy()[pieces["track"]]
    period_s = 60.0 * (settings.period_min or 0) or _usual_period_s(batch, pieces[pieces["cause"] == ""])
    if settings.strict:
        pieces.loc[(pieces["cause"] == "") & ~pieces["whole"], "cause"] = "not from stay to stay"
        pieces.loc[(pieces["cause"] == "") & (pieces["longest_s"] > _LATE * period_s), "cause"] = "a report is missing"

    usable = (pieces["cause"] == "") & (pieces["trip"] | (not settings.method.from_paper))
    vessels = pieces[usable].groupby("label")["vessel_id"].nunique().reindex(range(len(names)), fill_value=0)
    enough = np.flatnonzero(vessels >= 2)
    pieces.loc[usable & ~pieces["label"].isin(enough), "cause"] = RARE
    account = pieces.loc[pieces["trip"], "cause"].replace("", KEPT).value_counts().to_dict()
    if len(enough) < 2:
        raise InputError(
            f"{source}: too few vessels. It takes two classes, each with two vessels that can be judged, and there are "
            f"{', '.join(f'{count} of {names[k]}' for k, count in vessels.items())}. "
            + "".join(
                f"Trips left out for '{cause}': {n:,}. " for cause, n in account.items() if cause not in (KEPT, RARE)
            )
            + f"Add labelled vessels that move, with {settings.trips.shortest_h:g} h or more at sea."
        )
    notes = []
    if rare := [names[k] for k in np.flatnonzero(vessels < 2)]:
        notes.append(f"Left out, for having under two vessels that can be judged: {', '.join(rare)}.")
    if few := [names[k] for k in enough if vessels[k] < _MANY_VESSELS]:
        notes.append(f"With under {_MANY_VESSELS} vessels of {', '.join(few)}, the model and its figures are rough.")
    if unlabelled := int((label < 0).sum()):
        notes.append(f"{unlabelled:,} of {len(label):,} positions have no label. A trip with none is left out.")
    known = pieces[pieces["label"] >= 0]
    if still := int((known["cause"] == STILL).groupby(known["vessel_id"]).all().sum()):
        notes.append(f"Labelled vessels that do not move, and so were neither learned from nor tested on: {still:,}.")

    pieces = pieces.assign(label=pd.Index(enough).get_indexer(pieces["label"]), usable=usable)
    pieces = pieces[(pieces["label"] >= 0) & (pieces["cause"] != STILL)]
    by_case = pieces.groupby(["vessel_id", "label"])
    cases = by_case.size().index.to_frame(index=False)
    cases["group"] = (
        cases["vessel_id"].map(_areas(batch, settings.area_deg)) if settings.area_deg else cases["vessel_id"]
    )
    pieces = pieces.assign(case=by_case.ngroup())[pieces["usable"]].drop(columns="usable").reset_index(drop=True)
    # A vessel counts for the root of its number of weeks: a year of one boat must not drown out a week of ten others.
    case = pieces["case"].to_numpy()
    weeks = np.maximum(np.bincount(case, ~pieces["trip"]), 1)
    pieces["weight"] = pieces["hours"] * np.sqrt(weeks)[case] / np.bincount(case, pieces["hours"])[case]
    pieces["group"] = cases["group"].to_numpy()[case]
    return Examples(batch, tuple(names[k] for k in enough), cases, pieces, period_s, account, notes)
