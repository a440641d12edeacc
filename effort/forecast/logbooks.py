"""A user's logbooks: which columns hold the catch, the effort and the conditions, and which records can be used."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from darkwake.effort.covariates import describes_place, find_covariates, is_number
from darkwake.effort.forecast.settings import ForecastSettings
from darkwake.effort.headings import words_of
from darkwake.effort.sheets import Sheet, TableLike, listed, read_sheet, times_of
from darkwake.files import InputError
from darkwake.maps.outlines import on_sphere
from darkwake.maps.sources import plain

MOST_RECORDS = 2_000_000
_CATCH = (r"(total )?(catch|captures?|capturas?)", r".*\b(catch|landings?|captur\w+|kg|mt|tonnes|weight)\b.*")
_RATE = r".*\b([cl]pue|density|rate|per)\b.*"
_EFFORT = (
    r"(fishing |total )?(effort|esfuerzo)(?! (unit|type)).*",
    r"((n|no|num|number|total)( of)? )?(hooks?|hhooks|anzuelos|hamecons|traps|pots)( (count|numbers?|no|set|hauled))?",
    r"(area swept|swept area).*",
    r"((fishing|tow|trawl|haul|soak) )?(hours|duration)( (fished|h|min))?",
    r"(fishing|tow(ing)?|trawl(ing)?|soak) (time|minutes|hrs)( (h|hrs|hours|min))?",
    r"(fishing days|days fished|days at sea|((n|no|number)( of)? )?(sets|hauls))",
)
_SPECIES = ("species", "species code", "species name", "fao code", "espece", "especie")
_UNIT = r"((catch|weight|landings?|effort|eff( \d)?) )?(units?|uom)"
_UNIT += r"|(effort|eff( \d)?) type|units? of (catch|effort|measure)"
_STEADY = 0.8
_AROUND_ZERO_DEG = 5.0
_STRAY_YEARS, _STRAY_SHARE = 3, 0.02


@dataclass(frozen=True)
class Logbooks:
    sheet: Sheet
    records: pd.DataFrame
    """`lon`, `lat`, `year`, perhaps `month`, `catch` and `effort`, for each of the sheet's rows."""
    covariates: pd.DataFrame
    faults: pd.Series
    """Why a record can't be used; empty if it can."""
    unit: str
    """Of catch / effort."""
    left_out: dict[str, str]
    notes: list[str]


def read_logbooks(table: TableLike, settings: ForecastSettings) -> Logbooks:
    sheet = read_sheet(table, "logbooks").where(settings.where)
    if len(sheet.lon) > MOST_RECORDS:
        raise InputError(
            f"{sheet} has over {MOST_RECORDS:,} records. Choose some with --where, or add them up by month."
        )
    catch_name = sheet.named(settings.catch, "--catch") if settings.catch else _catch_column(sheet)
    effort_name = sheet.named(settings.effort, "--effort") if settings.effort else _effort_column(sheet, catch_name)
    if catch_name == effort_name:
        raise InputError(f"{catch_name} can't be both the catch and the effort. Check --catch and --effort.")
    _check_units(sheet, settings)
    times, time_headings = times_of(sheet)
    if "year" not in times:
        raise InputError(f"{sheet} has no column date or year, and a forecast is tested on later records. Add one.")

    catch = sheet.outcome(catch_name, settings.blank)
    effort = sheet.amounts(effort_name) if effort_name else np.ones(len(catch))
    unit = f"{catch_name} per {effort_name or 'record'}"
    if re.fullmatch(_RATE, words_of(catch_name)):
        catch, unit = catch * effort, catch_name
    elif effort_name and re.search(r"\b(hooks?|anzuelos|hamecons)\b", words_of(effort_name)) and np.nanmax(effort) > 99:
        effort, unit = effort / 1000, f"{catch_name} per 1,000 hooks"
    records = pd.DataFrame({"lon": sheet.lon, "lat": sheet.lat, **times, "catch": catch, "effort": effort})

    species = sheet.find(*_SPECIES)
    if settings.species or (species and sheet.words(species).nunique() > 1):
        sheet, records = _one_species(sheet, records, species, settings.species, time_headings)
    faults = pd.Series("", records.index, "str").case_when(
        [
            (records[list(times)].isna().any(axis=1), "no date"),
            (records["year"] > _last_year(records["year"]), "a date long after all the others"),
            (_unplaced(records), "0, 0 for a position"),
            (records["effort"].isna(), "no effort given"),
            (records["catch"].isna(), "no catch given"),
            ((records["effort"] == 0) & (records["catch"] > 0), "a catch with zero effort"),
            (records["effort"] == 0, "zero effort"),
        ]
    )
    if not (records["catch"][faults == ""] > 0).any():
        raise InputError(
            f"{sheet} has no record with a date, effort and some {catch_name}. Check --catch and --effort."
        )

    outcomes = {catch_name: records["catch"].to_numpy(), "cpue": (records["catch"] / records["effort"]).to_numpy()}
    spoken_for = [*time_headings, *filter(None, (effort_name, species))]
    found = find_covariates(sheet, outcomes, spoken_for=spoken_for, use=settings.covariates, ignore=settings.ignore)
    asked = [sheet.named(name, "--covariate") for name in settings.covariates]
    unsteady = [name for name in _unsteady(found.values, records) if name not in asked]
    notes = [f"Catch: {catch_name}. Effort: {effort_name or 'no column, so each record is 1'}.", *sheet.notes]
    notes += [f"Left out {count:,} records with {why}." for why, count in faults[faults != ""].value_counts().items()]
    left_out = found.left_out | dict.fromkeys(unsteady, "changes from set to set, as a catch does")
    return Logbooks(sheet, records, found.values.drop(columns=unsteady), faults, unit, left_out, notes)


def _check_units(sheet: Sheet, settings: ForecastSettings) -> None:
    """Hooks can't be added to days, nor fish to kilograms."""
    ignored = [sheet.named(name, "--ignore") for name in settings.ignore]
    for name in (name for name in sheet.cells if re.fullmatch(_UNIT, words_of(name)) and name not in ignored):
        units = list(sheet.words(name).dropna().drop_duplicates().map(plain).unique())
        if len(units) > 1:
            raise InputError(
                f"{sheet} mixes units in its column {name}: {listed(units)}. Choose one with --where "
                f"'{name}={units[0]}', or give --ignore '{name}' if they are not the catch's or the effort's."
            )


def _last_year(years: pd.Series) -> float:
    """But for a few records years later. The latest count most, so one mistyped year would make the whole forecast."""
    counts = years.value_counts().sort_index()
    few_later = counts.cumsum() >= (1 - _STRAY_SHARE) * counts.sum()
    return min(counts.index[few_later & (np.diff(counts.index, append=np.inf) >= _STRAY_YEARS)], default=np.inf)


def _unplaced(records: pd.DataFrame) -> pd.Series:
    """Zeros stand for no position, unless the fleet fishes around there."""
    away_deg = records[["lon", "lat"]].abs().max(axis=1)
    return (away_deg == 0) & (away_deg[away_deg > 0].min() > _AROUND_ZERO_DEG)


def _matching(sheet: Sheet, form: str) -> list[str]:
    names = [name for name in sheet.cells if re.fullmatch(form, words_of(re.sub(r"[(\[].*", "", name)))]
    names = names or [name for name in sheet.cells if re.fullmatch(form, words_of(name))]
    return [name for name in names if is_number(sheet.typed(name))]


def _catch_column(sheet: Sheet) -> str:
    found = next(filter(None, (_matching(sheet, form) for form in (*_CATCH, _RATE))), [])
    if len(found) != 1:
        cause = f"several columns of catch: {listed(found)}" if found else f"no catch among {listed(list(sheet.cells))}"
        raise InputError(f"{sheet} has {cause}. Name the one to forecast with --catch.")
    return found[0]


def _effort_column(sheet: Sheet, catch: str) -> str | None:
    return next((name for form in _EFFORT for name in _matching(sheet, form) if name != catch), None)


def _one_species(
    sheet: Sheet, records: pd.DataFrame, column: str | None, wanted: str | None, time_headings: list[str]
) -> tuple[Sheet, pd.DataFrame]:
    """Keep the species' rows, and one row of each set that had none, as a catch of 0: its effort counts once."""
    if column is None:
        raise InputError(f"{sheet} has no column species. Leave out --species, and name its column with --catch.")
    names = sheet.words(column).fillna("")
    ours = names.map(plain) == plain(wanted or "?") if wanted else pd.Series(False, names.index)
    if not ours.any():
        raise InputError(f"{sheet} has rows for {listed(list(names.unique()))}. Choose one with --species.")
    boat = sheet.find("set id", "haul id", "trip id", "vessel", "vessel id", "vessel name", "mmsi", "flag")
    keys = [records["lon"], records["lat"], records["effort"], *map(sheet.words, filter(None, [*time_headings, boat]))]
    one_set = records.groupby(keys, dropna=False).ngroup()
    kept = (~one_set[ours.sort_values(ascending=False, kind="stable").index].duplicated()).sort_index()
    catch = records["catch"].where(ours, 0).groupby(one_set).transform("sum", skipna=False)
    return sheet.take(kept.to_numpy()), records.assign(catch=catch)[kept].reset_index(drop=True)


def _unsteady(covariates: pd.DataFrame, records: pd.DataFrame) -> list[str]:
    """Counts and amounts of unknown meaning that the nearest record doesn't share, as it would the sea's state."""
    doubtful = [
        name
        for name, values in covariates.items()
        if is_number(values) and not describes_place(name) and values.nunique() > 2 and values.min() >= 0
        if values.min() == 0 or (values.dropna() % 1 == 0).all()
    ]
    if not doubtful:
        return []
    months = (records["year"] * 12 + records.get("month", 0)).fillna(0)
    points = np.column_stack([on_sphere(records["lon"].to_numpy(), records["lat"].to_numpy()), months * 30])
    rows = np.arange(0, len(points), len(points) // 5000 + 1)
    pair = KDTree(points, balanced_tree=False).query(points[rows], 2)[1]
    other = np.where(pair[:, 0] == rows, pair[:, 1], pair[:, 0])
    ranks = covariates[doubtful].rank()
    alike = ranks.iloc[rows].reset_index(drop=True).corrwith(ranks.iloc[other].reset_index(drop=True))
    return list(alike.index[alike < _STEADY])
