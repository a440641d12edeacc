"""What a calibration learns from: spans of a few days, drawn from the tracks, with those that look rogue set aside."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from darkwake.agents.runs import Run
from darkwake.files import InputError
from darkwake.files.progress import progress
from darkwake.maps import Chart
from darkwake.scoring.evidence import dark_spells, evidence_of
from darkwake.scoring.labels import read_labels
from darkwake.scoring.ranker import load_ranker
from darkwake.scoring.setting import Setting
from darkwake.scoring.switch import Switch
from darkwake.scoring.work import NOT_FISHING
from darkwake.tracks import Fleet, ReadOptions, open_tracks
from darkwake.tracks.batch import TrackBatch, starts_of
from darkwake.tracks.labelled import join_batches, open_labelled
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.reception_fit import LONGEST_H, intervals
from darkwake.tracks.silences import find_silences, survey

SPAN_DAYS = 5.0
LEAST_DAYS, LEAST_VESSELS = 60, 2
"""The fewest days heard at sea, and vessels, that a calibration takes."""
LEAST_CASES = 3
"""The fewest confirmed vessels with a silence on the chart, for the rogue's weights."""
SPARSEST_H = 4.0
"""Positions further apart than this say nothing of how a boat moves."""
_LEAST_H = 3.0
"""The hours heard at sea that make a span worth keeping."""
_MOST_ASIDE = 0.25
"""If more of a fleet than this looks rogue, it is the feed that is poor."""
_RUN_OF_SPANS = 6
"""A track's spans are drawn so many at a time, so that its long outages are seen whole."""
_MOST_ROWS, _MOST_CASES = 4_000_000, 300
_CUTS = ("between_extracts", "left_area", "out_of_range")
_HICCUP_H = 12.0
"""Shorter outages of the whole feed are part of how it is heard. A longer one would outweigh all the vessels' own."""
_Parts = Iterator[tuple[TrackBatch, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Sample:
    lawful: TrackBatch
    """One track a span, with its `gear`: empty where unknown."""
    cases: TrackBatch
    """The spans in which confirmed rogues were silent on the chart. Empty if there are too few."""
    intervals: pd.DataFrame
    """The `intervals` that start in the lawful spans, with their `transponder`. `track` numbers the hulls."""
    counts: dict[str, int]
    notes: list[str]
    reading_notes: list[str]
    """The reader's. They can quote a row or a path, so they never go into a run folder."""


class _Screen:
    """Scores silences with the starting model, whose evidence names no place and so serves on any chart."""

    def __init__(self, run: Run, chart: Chart) -> None:
        self.chart, self.ranker = chart, load_ranker(run)
        self.switch = Switch(chart, replace(run.recipe.trip, depth_limits=False), run.policy("trip"))

    def __call__(self, batch: TrackBatch, silences: pd.DataFrame) -> pd.Series:
        """Indexed by the row before the silence."""
        setting = Setting.of(batch, self.chart)
        spells = dark_spells(setting, silences)
        evidence = evidence_of(setting, spells, self.chart, self.switch, np.full(len(spells), np.nan))
        return pd.Series(self.ranker.log_ratio(evidence), spells["before"].to_numpy())


@contextmanager
def _opened(tracks: Sources, gear: str | None, options: ReadOptions) -> Iterator[tuple[Fleet, _Parts]]:
    """The fleet, and its batches with each track's commonest gear."""
    if gear is None:
        with open_tracks(tracks, options) as fleet:
            yield fleet, ((batch, np.full(len(batch.tracks), "")) for batch in fleet.batches())
        return

    def gears(batch: TrackBatch, cells: pd.Series) -> np.ndarray:
        votes = pd.DataFrame({"track": track_of(batch), "gear": cells}).value_counts().reset_index()
        votes = votes[votes["count"] > 0].drop_duplicates("track").set_index("track")["gear"].astype("str")
        names = votes.str.casefold().str.replace(r"[\s_]+", "_", regex=True).replace("unknown", "")
        return names.reindex(range(len(batch.tracks)), fill_value="").to_numpy()

    with open_labelled(tracks, [gear], options) as labelled:
        yield labelled.fleet, ((part.batch, gears(part.batch, part.cells[gear])) for part in labelled.batches())


def track_of(batch: TrackBatch) -> np.ndarray:
    """For each position."""
    return np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))


def _cut(batch: TrackBatch, random: np.random.Generator) -> TrackBatch:
    """The same positions, with each track cut into equal spans. The lowest `lot`s are the ones drawn."""
    track = track_of(batch)
    first_s, last_s = batch.time_s[batch.starts[track]], batch.time_s[batch.starts[track + 1] - 1]
    parts = np.maximum(np.ceil((last_s - first_s) / (SPAN_DAYS * 86400) - 0.05), 1)
    place = (parts * (batch.time_s - first_s) / (last_s - first_s + 1)).astype(int)
    firsts = np.flatnonzero((np.diff(track, prepend=-1) != 0) | (np.diff(place, prepend=-1) != 0))
    run, runs = pd.factorize(track[firsts] * 10**6 + place[firsts] // _RUN_OF_SPANS)
    spans = batch.tracks.iloc[track[firsts]].reset_index(drop=True).assign(lot=random.random(len(runs))[run])
    starts = np.append(firsts, len(track))
    return replace(batch, tracks=spans, starts=starts, heard_starts=np.zeros_like(starts), heard_s=np.zeros(0))


def _spans(
    batch: TrackBatch, silences: pd.DataFrame, screen: _Screen, first: int, random: np.random.Generator
) -> tuple[TrackBatch, pd.DataFrame]:
    """A batch's spans, numbered from `first`, with `sea_h` and the best `score` of a silence; and their intervals."""
    spans, steps = _cut(batch, random), intervals(batch)
    span, count, causes = track_of(spans), len(spans.tracks), silences.set_index("before")["cause"]
    steps["moored"] |= steps["row"].isin(causes.index[causes == "in_port"])
    cut = steps["row"].isin(causes.index[causes.isin(_CUTS)])
    cut |= steps["row"].isin(causes.index[causes == "feed_outage"]) & (steps["hours"] > _HICCUP_H)
    steps = steps[~cut & (steps["hours"] <= LONGEST_H)]
    sea_h = np.bincount(span[steps["row"]], steps["hours"] * (~steps["moored"] & (steps["hours"] <= SPARSEST_H)), count)
    scores = screen(batch, silences)
    best = scores.groupby(span[scores.index]).max().reindex(range(count))
    tracks = spans.tracks.assign(span=first + np.arange(count), sea_h=sea_h, score=best)
    return replace(spans, tracks=tracks), steps.assign(span=first + span[steps["row"]], track=first + steps["track"])


def _drawn(spans: TrackBatch, most: int) -> TrackBatch:
    """The spans with the lowest lots, as many as fit. Confirmed cases are drawn apart from the others."""
    order = np.argsort(spans.tracks["lot"].to_numpy(), kind="stable")
    case, rows = spans.tracks["confirmed"].to_numpy()[order], np.diff(spans.starts)[order]
    room = (np.cumsum(~case) <= most) & (np.cumsum(rows * ~case) <= _MOST_ROWS)
    return spans.select(np.sort(order[np.where(case, np.cumsum(case) <= _MOST_CASES, room)]))


def _worth_keeping(tracks: pd.DataFrame) -> np.ndarray:
    """Of a confirmed rogue, the span with its most telling silence, and any other that an outage explains less well."""
    telling = (tracks["score"] >= 0) | (tracks["score"] == tracks.groupby("vessel_id")["score"].transform("max"))
    return np.where(tracks["confirmed"], telling, tracks["sea_h"] >= _LEAST_H)


def _check_enough(lawful: pd.DataFrame, counts: Counter[str]) -> None:
    days, vessels = lawful["sea_h"].sum() / 24, lawful["vessel_id"].nunique()
    if days < LEAST_DAYS or vessels < LEAST_VESSELS:
        left_out = counts["other_ships"] + counts["confirmed_vessels"]
        raise InputError(
            f"Too few tracks to calibrate on: {days:.0f} days under way, by {vessels} vessel{'s' * (vessels != 1)}"
            + (f" ({left_out:,} more are confirmed rogues or not fishing vessels)" if left_out else "")
            + f". It takes {LEAST_DAYS} days by {LEAST_VESSELS} or more, with positions at most {SPARSEST_H:g} h apart."
            " Add more tracks, or use the model as it is."
        )


def draw_sample(
    tracks: Sources,
    run: Run,
    chart: Chart,
    most: int,
    random: np.random.Generator,
    labels: str | os.PathLike[str] | None,
    gear: str | None,
    options: ReadOptions,
) -> Sample:
    """At most `most` spans, in memory that doesn't grow with the tracks. `run` judges the silences."""
    rogue = pd.Series(dtype=bool) if labels is None else read_labels(labels)[0]
    screen, counts = _Screen(run, chart), Counter[str]()
    kept: list[TrackBatch] = []
    steps: list[pd.DataFrame] = []
    with _opened(tracks, gear, options) as (fleet, parts), progress("Drawing from the tracks") as report:
        ids, other = fleet.tracks["vessel_id"], fleet.tracks["ship_type"].isin(NOT_FISHING)
        confirmed = set(ids) & set(rogue.index[rogue])
        if rogue.any() and not confirmed:
            raise InputError(f"None of the confirmed cases in {labels} is among the tracks. Check that the ids match.")
        counts.update(vessels=ids.nunique(), confirmed_vessels=len(confirmed), other_ships=ids[other].nunique())
        surveyed, done, numbered = survey(fleet.batches(), chart, reception=run.recipe.reception), 0, 0
        for batch, gears in parts:
            about = batch.tracks.assign(gear=gears, confirmed=batch.tracks["vessel_id"].isin(confirmed))
            wanted = (about["confirmed"] | ~about["ship_type"].isin(NOT_FISHING)) & (np.diff(batch.starts) > 1)
            batch, done = replace(batch, tracks=about).select(wanted.to_numpy()), done + len(about)
            if len(batch.tracks):
                spans, more = _spans(batch, find_silences(batch, surveyed), screen, numbered, random)
                numbered += len(spans.tracks)
                kept = [_drawn(join_batches([*kept, spans.select(_worth_keeping(spans.tracks))]), most)]
                steps = [pd.concat(each[each["span"].isin(kept[0].tracks["span"])] for each in (*steps, more))]
            report(done / len(ids))
    if not kept:
        _check_enough(pd.DataFrame({"sea_h": [], "vessel_id": []}), counts)
    about = kept[0].tracks
    # A vessel that the labels clear is never a suspect.
    doubt = about["score"].where(~about["confirmed"] & ~about["vessel_id"].isin(rogue.index))
    worst = doubt.rank(method="first", ascending=False) <= _MOST_ASIDE * (~about["confirmed"]).sum()
    suspect = worst & (doubt >= screen.ranker.thresholds["watch"])
    lawful = kept[0].select((~about["confirmed"] & ~suspect).to_numpy())
    _check_enough(lawful.tracks, counts)
    if gear is not None and (lawful.tracks["gear"] == "").all():
        raise InputError(f"The column {gear} names no gear. Give another with --gear, or leave that out.")

    cases = about["confirmed"] & (about["vessel_id"][about["confirmed"]].nunique() >= LEAST_CASES)
    on_chart = np.bincount(track_of(lawful), chart.grid.covers(lawful.lon, lawful.lat)) > 0
    found = {
        "fitted_vessels": lawful.tracks["vessel_id"].nunique(),
        "spans": len(lawful.tracks),
        "days_under_way": round(lawful.tracks["sea_h"].sum() / 24),
        "spans_off_chart": int((~on_chart).sum()),
        "spans_set_aside": int(suspect.sum()),
        "cases": about["vessel_id"][cases].nunique(),
    }
    classes = lawful.tracks.set_index("span")["transponder"].replace("", "A")
    own = steps[0].assign(transponder=steps[0]["span"].map(classes)).dropna(subset="transponder")
    return Sample(
        lawful,
        kept[0].select(cases.to_numpy()),
        own.reset_index(drop=True),
        dict(counts) | found,
        _notes(dict(counts) | found, chart, labelled=labels is not None),
        fleet.notes,
    )


def _notes(counts: dict[str, int], chart: Chart, *, labelled: bool) -> list[str]:
    notes = []
    if counts["spans_off_chart"]:
        notes.append(
            f"{counts['spans_off_chart']:,} of {counts['spans']:,} spans are off the chart of {chart.name}. They show "
            "how boats move and are heard, but not where they work, and rogues among them can't be set aside. "
            "To rank them, give a chart of their zone with --map."
        )
    if counts["fitted_vessels"] < 20:
        notes.append(f"Only {counts['fitted_vessels']} vessels were fitted to. Other boats may differ from them.")
    if labelled and not counts["cases"]:
        notes.append(
            f"The rogue's weights were not learned: that takes {LEAST_CASES} confirmed vessels with an unexplained "
            "silence on the chart."
        )
    return notes


def with_rows(batch: TrackBatch, kept: np.ndarray) -> TrackBatch:
    """The same tracks, with only some of their positions."""
    arrays = {name: getattr(batch, name)[kept] for name in ("time_s", "lon", "lat", "speed_kn", "course_deg")}
    starts = starts_of(np.bincount(track_of(batch)[kept], minlength=len(batch.tracks)))
    return replace(batch, starts=starts, segment=None, receiver=None, **arrays)
