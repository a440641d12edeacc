"""From logbooks to a forecast that was scored on later, untouched records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from darkwake.effort.covariates import beside, gaps_note, scaled
from darkwake.effort.forecast.catches import Catches, grid_catches, period_of, split_in_time
from darkwake.effort.forecast.classes import CLASSIFIERS, class_cuts, clear_gain, find_noise, measures, noise_table
from darkwake.effort.forecast.logbooks import read_logbooks
from darkwake.effort.forecast.outlook import coming_year, for_usual_fleet
from darkwake.effort.forecast.rates import Hurdle, climatology, rate_measures, usual_rates, zeros_by_effort
from darkwake.effort.forecast.screening import screen
from darkwake.effort.forecast.settings import ForecastSettings
from darkwake.effort.forecast.suspects import list_suspects
from darkwake.effort.lattice import Lattice
from darkwake.effort.sheets import TableLike
from darkwake.files import InputError
from darkwake.files.progress import progress
from darkwake.files.workers import in_threads
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.sources import StrPath

RECENT_YEARS = 5
"""The span of the second climatology."""
Choice = tuple[str, bool]
"""A classifier's name, and whether its training labels are repaired."""


@dataclass(frozen=True)
class Forecast:
    predicted: pd.DataFrame
    """`lon`, `lat`, `year`, `month` if the logbooks have months, `cpue`, `p_catch`, `cpue_class` and `past_rows`."""
    unit: str
    """Of `cpue`."""
    cell_deg: float
    gridded: pd.DataFrame
    """The logbooks by cell, month and fleet, with `cpue`, `cpue_class` and `suspect`."""
    suspects: pd.DataFrame
    cuts: np.ndarray
    """The catch rates between the classes."""
    periods: dict[str, str]
    """`training`, `validation` and `test`."""
    rate_scores: pd.DataFrame
    zeros_by_effort: pd.DataFrame
    class_scores: pd.DataFrame
    """For each classifier, with and without repair: its accuracy in validation, and its measures in the test."""
    choice: Choice
    test_labels: np.ndarray
    test_scores: dict[Choice, np.ndarray]
    """(rows, classes) for the test."""
    screening: pd.DataFrame
    noise: pd.DataFrame
    covariates: list[str]
    left_out: dict[str, str]
    notes: list[str]
    settings: ForecastSettings


class Lesson:
    """What the classifiers learn from some rows: the covariates that pass, their scale, the labels and their noise."""

    def __init__(self, catches: Catches, cuts: np.ndarray, seed: int) -> None:
        self.catches, self.classes, self.seed = catches, len(cuts) + 1, seed
        self.screening = screen(catches)
        self._dropped = list(self.screening["covariate"][~self.screening["kept"]])
        self._like = catches.features(catches, self._dropped)
        self.x, self.labels = scaled(self._like, self._like), np.searchsorted(cuts, catches.cpue)
        self.noise = find_noise(self.x, self.labels, self.classes, seed)

    def inputs(self, catches: Catches) -> np.ndarray:
        """Held to the range that was learned: a later year would be far from all of an SVM's support."""
        return scaled(catches.features(self.catches, self._dropped), self._like).clip(0, 1)

    def learn(self, choice: Choice) -> Callable[[Catches], np.ndarray]:
        name, repaired = choice
        scorer = CLASSIFIERS[name](self.x, self.noise.repaired if repaired else self.labels, self.classes, self.seed)
        return lambda catches: scorer(self.inputs(catches))


def forecast_catch(
    logbooks: TableLike, *, layers: Mapping[str, StrPath] | None = None, settings: ForecastSettings | None = None
) -> Forecast:
    """Grid the logbooks, choose on earlier times, score on the last, and then forecast the next year from them all.

    `layers` are rasters or tables of the sea's state, by name.
    """
    settings = settings or ForecastSettings()
    books = read_logbooks(logbooks, settings)
    gridded = grid_catches(books, settings.cell_deg, layers or {})
    catches, seed = gridded.catches, settings.seed
    Lattice(gridded.cell_deg, gridded.cell_deg).grid_over(*catches.table[["lon", "lat"]].to_numpy().T)
    ends = split_in_time(catches, settings.test_from, books.sheet)
    training, validation, test = map(catches.take, np.split(np.arange(len(catches)), ends))
    past = catches.take(np.arange(ends[1]))
    cuts = class_cuts(past.cpue, np.array(settings.quantiles))
    if not len(cuts):
        raise InputError(
            f"{books.sheet}: the catch rate hardly varies, so it has no classes. Check --catch and --effort."
        )
    coming, seen = coming_year(gridded)

    def classify(earlier: Catches, later: Catches) -> dict[Choice, np.ndarray]:
        lesson = Lesson(earlier, cuts, seed)
        choices = [(name, repaired) for name in CLASSIFIERS for repaired in (False, True)]
        return {choice: lesson.learn(choice)(later) for choice in choices}

    def rates_to_come() -> np.ndarray:
        return for_usual_fleet(Hurdle(catches, seed).predict, coming, catches)

    jobs: list[Callable[[], Any]] = [partial(classify, training, validation), partial(classify, past, test)]
    jobs += [partial(Lesson, catches, cuts, seed), lambda: Hurdle(past, seed).predict(test), rates_to_come]
    results = []
    with progress("Making the forecast") as tell, threadpool_limits(1):
        for result in in_threads(jobs):
            results.append(result)
            tell(len(results) / (len(jobs) + 1))
        in_validation, in_test, lesson, test_rates, (chance, cpue) = results
        right = {
            choice: scores.argmax(axis=1) == np.searchsorted(cuts, validation.cpue)
            for choice, scores in in_validation.items()
        }
        choice = _choose(right, validation, settings.repair)
        classes = for_usual_fleet(lesson.learn(choice), coming, catches).argmax(axis=1)

    rates = {"model": test_rates} | _climatologies(past, test)
    labels = np.searchsorted(cuts, test.cpue)
    predicted = _placed(coming.table.drop(columns="effort"))
    notes = [*books.notes, *gridded.notes, *gaps_note(catches.covariates, "rows")]
    if len(cuts) < len(set(settings.quantiles)):
        notes.append(f"Some quantiles are the same catch rate, so there are {len(cuts) + 1} classes.")
    return Forecast(
        predicted=predicted.assign(cpue=cpue, p_catch=chance, cpue_class=classes, past_rows=seen),
        unit=books.unit,
        cell_deg=gridded.cell_deg,
        gridded=beside(
            _placed(catches.table).assign(cpue_class=lesson.labels, suspect=lesson.noise.suspect), catches.covariates
        ),
        suspects=list_suspects(books, gridded, lesson.labels, lesson.noise, cuts),
        cuts=cuts,
        periods={"training": period_of(training), "validation": period_of(validation), "test": period_of(test)},
        rate_scores=pd.DataFrame([{"model": name} | rate_measures(test.cpue, *both) for name, both in rates.items()]),
        zeros_by_effort=zeros_by_effort(test, {name: rates[name][0] for name in ("model", "climatology")}),
        class_scores=_class_scores(right, in_test, labels, past, test, cuts),
        choice=choice,
        test_labels=labels,
        test_scores=in_test,
        screening=lesson.screening,
        noise=noise_table(catches.cpue, lesson.noise.suspect),
        covariates=list(catches.covariates),
        left_out=books.left_out,
        notes=notes,
        settings=settings,
    )


def _placed(table: pd.DataFrame) -> pd.DataFrame:
    first = ["lon", "lat"]
    return table[[*first, *table.columns.drop(first)]].assign(lon=wrap_deg(table["lon"]).round(7))


def _choose(right: dict[Choice, np.ndarray], validation: Catches, repair: str) -> Choice:
    """The most accurate classifier in validation. It is repaired only if that clearly helped it there."""
    cell = validation.table.groupby(["lon", "lat"]).ngroup().to_numpy()
    choices = [
        (name, clear_gain(right[name, False], right[name, True], cell) if repair == "auto" else repair == "always")
        for name in CLASSIFIERS
    ]
    return max(choices, key=lambda choice: right[choice].mean())


def _climatologies(past: Catches, test: Catches) -> dict[str, np.ndarray]:
    spans = {"climatology": past}
    if len(recent := past.take(np.flatnonzero(past.time > past.time.max() - RECENT_YEARS))) < len(past):
        spans[f"climatology of {RECENT_YEARS} years"] = recent
    return {name: usual_rates(rows, test) for name, rows in spans.items()}


def _class_scores(
    right: dict[Choice, np.ndarray],
    in_test: dict[Choice, np.ndarray],
    labels: np.ndarray,
    past: Catches,
    test: Catches,
    cuts: np.ndarray,
) -> pd.DataFrame:
    rows = [
        {"model": name, "repaired": repaired, "validation_accuracy": right[name, repaired].mean()}
        | measures(labels, scores)
        for (name, repaired), scores in in_test.items()
    ]
    shares = [climatology(past, 1.0 * (np.searchsorted(cuts, past.cpue) == k), test) for k in range(len(cuts) + 1)]
    return pd.DataFrame(
        [*rows, {"model": "climatology", "repaired": False} | measures(labels, np.column_stack(shares))]
    )
