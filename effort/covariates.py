"""Which of a table's columns describe a place, and which are outcomes of fishing that would give the answer away."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from darkwake.effort.headings import words_of
from darkwake.effort.sheets import Sheet, listed
from darkwake.files import InputError

MOST_LEVELS = 40
"""A column of text with more values than this is a name or an id."""
MOST_COVARIATES = 200


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(words.split())})\b".replace("_", " "))


OUTCOME = _any_of(
    r"\w*hours? hrs? heures? horas? \w*effort\w* esfuerzo kwh? sar swept landings? landed \w*catch\w* captur\w* "
    r"[cl]pue yield (?<!mol_)(?<!g_)kg mt tonnes? tons? revenue fished trawled discard\w* retained released bait "
    r"hooks? footprint predicted target label extrapolated"
)
"""Words that make a column an outcome, whatever else its name says."""
_PLACE = _any_of(
    r"depth bathy\w* profondeur profundidad elevation slope rugosity dist distance distancia coast\w* shore "
    r"substrat\w* sediment\w* seabed habitat mud muddy sandy? rocky? gravel coarse seagrass salinity oxygen sst sss "
    r"ssh sla temp temperatur\w* chl\w* wind\w* waves? current\w* eke mld npp clim ice moon lunar mpas? protected "
    r"occupied closed closure ban banned platforms? aquaculture sea_km area_km fi influence"
)
_LIKELY_OUTCOME = _any_of(
    r"fish\w* trawl\w* vessels? boats? pings? trips? hauls? sets? days? vms ais gfw density biomass abundance count "
    r"number n h weight wt value price eur\w* observed presen\w* intensity pressure activity total"
)
_SHARE = _any_of(r"frac\w* share prop\w* pct percent\w* cover")
_ID = _any_of(r"id fid objectid index unnamed c_?square\w* cell row col column block fold split wkt geometry mmsi")
_POSITION = re.compile(r"(utm )?(x|y|easting|northing)|.*\b(lon|lat|longitude|latitude)\b.*")
_INSEPARABLE = 0.9


@dataclass(frozen=True)
class Covariates:
    values: pd.DataFrame
    """Floats or text, with a row for each of the sheet's."""
    left_out: dict[str, str]
    """Each other column, and why it is no covariate."""


def describes_place(name: str) -> bool:
    """Whether a heading names something of the sea itself, such as its depth or temperature."""
    return bool(_PLACE.search(words_of(name)))


def find_covariates(
    sheet: Sheet,
    targets: Mapping[str, np.ndarray],
    *,
    spoken_for: Collection[str] = (),
    use: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> Covariates:
    """Every column that passes for a covariate, by its name and by its values. Those in `use` always do."""
    wanted = [sheet.named(name, "--covariate") for name in use]
    unwanted = [sheet.named(name, "--ignore") for name in ignore]
    taken = {*sheet.position, *targets, *spoken_for}
    if clash := [name for name in wanted if name in taken]:
        raise InputError(f"{clash[0]} is a target, or has another part to play, so it can't be a --covariate too.")
    kept, left_out = {}, {}
    for name in (name for name in sheet.cells if name not in taken):
        reason = "ignored on request" if name in unwanted else None if name in wanted else _by_name(name, targets)
        if reason is None:
            values = sheet.typed(name)
            reason = _useless(values) or (None if name in wanted else _by_values(name, values, targets))
        if reason is None:
            kept[name] = values
        else:
            left_out[name] = reason
    if len(kept) > MOST_COVARIATES:
        raise InputError(f"{sheet} has {len(kept)} covariates, and the limit is {MOST_COVARIATES}. Remove some.")
    return Covariates(pd.DataFrame(kept, index=range(len(sheet.lon))), left_out)


def _by_name(name: str, targets: Collection[str]) -> str | None:
    words = words_of(name)
    if OUTCOME.search(words):
        return "named like effort or catch"
    if describes_place(name):
        return None
    if _POSITION.fullmatch(words) or _ID.search(words):
        return "a position or an id"
    if _LIKELY_OUTCOME.search(words):
        return "named like effort or catch"
    own = {word for word in words.split() if not word.isdigit()}
    return "named like a target" if any(own & set(words_of(target).split()) for target in targets) else None


def _useless(values: pd.Series) -> str | None:
    levels = values.nunique()
    if levels + values.isna().any() < 2:
        return "empty or constant"
    return "a name or an id" if not is_number(values) and levels > min(MOST_LEVELS, len(values) / 3) else None


def _by_values(name: str, values: pd.Series, targets: Mapping[str, np.ndarray]) -> str | None:
    known, place = values.dropna(), describes_place(name)
    for target in map(pd.Series, targets.values()):
        if _together(values.isna(), target == 0) > _INSEPARABLE:
            return "empty just where a target is 0"
        if place:
            continue
        ranks = target.rank()
        # A few distinct values are classes, which give a target away if they leave little of its order unexplained.
        classes = not is_number(values) or known.nunique() <= 10
        likeness = _together(ranks.groupby(values).transform("mean") if classes else values.rank(), ranks)
        if max(likeness, _together(values == 0, target == 0)) > _INSEPARABLE:
            return "follows a target too closely"
    if place or not is_number(values):
        return None
    if known.is_unique and (known % 1 == 0).all() and np.ptp(known) < 2 * len(known):
        return "a position or an id"
    share = known.max() <= 100 and _SHARE.search(words_of(name))
    share = share or (known.max() in (1, 100) and (known == known.max()).sum() > 1)
    lopsided = (known == 0).mean() > 0.2 or known.mean() > 1.8 * known.median()
    return "distributed like effort or catch" if known.min() >= 0 and lopsided and not share else None


def _together(one: pd.Series, other: pd.Series) -> float:
    """The size of their correlation; 0 if either is constant."""
    both = pd.DataFrame({"one": one, "other": other}).astype(float).corr().to_numpy()[0, 1]
    return float(np.nan_to_num(abs(both)))


def is_number(values: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(values))


def as_numbers(values: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    """The columns of `like`, with each one of text as a column of 0 and 1 for each value that it has there."""
    columns = {}
    for name, known in like.items():
        if is_number(known):
            columns[name] = values[name].astype(float)
        else:
            levels = pd.Index(sorted(known.dropna().unique()))
            codes = levels.get_indexer(values[name])
            columns |= {f"{name}={level}": (codes == code) * 1.0 for code, level in enumerate(levels)}
    return pd.DataFrame(columns, index=values.index)


def beside(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Our columns and then the user's, which are marked where they have the name of one of ours."""
    return ours.join(theirs.rename(columns={name: f"{name} (yours)" for name in ours}))


def scaled(values: pd.DataFrame, like: pd.DataFrame) -> np.ndarray:
    """Numbers on the scale where those of `like` run from 0 to 1, with its median in each gap."""
    x, low, high = values.to_numpy(float, copy=True), like.min().to_numpy(float), like.max().to_numpy(float)
    for column in np.flatnonzero(np.isnan(x).any(axis=0)):
        x[np.isnan(x[:, column]), column] = like.iloc[:, column].median()
    return np.nan_to_num((x - low) / np.where(high > low, high - low, np.nan)).astype(np.float32)


def describe(used: Sequence[str], left_out: Mapping[str, str]) -> list[str]:
    """Lines that say which columns were covariates, and why each of the others was not."""
    reasons = pd.Series(dict(left_out), dtype="str")
    return [
        f"Covariates: {listed(used, MOST_COVARIATES) or 'none'}.",
        *(f"Not used, {why}: {listed(list(names), 40)}." for why, names in reasons.groupby(reasons).groups.items()),
    ]


def gaps_note(values: pd.DataFrame, what: str) -> list[str]:
    """A note on the covariates that have gaps, if any do."""
    gaps = [f"{name} ({count:,})" for name, count in values.isna().sum().items() if count]
    return [f"Some {what} lack a covariate, and are kept: {listed(gaps)}."] if gaps else []
