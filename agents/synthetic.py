"""Write a labelled synthetic fleet: the trip policy's voyages, as receivers would hear them."""

import gzip
import math
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from darkwake.agents.runs import RunSource, load_run
from darkwake.agents.synthetic_fleet import Boats, Simulator, fleet_batches
from darkwake.agents.synthetic_reports import TRUTH_STEP_S, Feed, reports_of, truth_of
from darkwake.envs.sea import Sea, sea_of
from darkwake.files import InputError, check_free, new_file
from darkwake.files.progress import progress
from darkwake.files.workers import in_threads
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reading.side_tables import parse_times
from darkwake.tracks.reception import SHORTEST_INTERVAL_S, Reception
from darkwake.tracks.writing import track_writer

MOST_VESSELS = 10_000_000
SHORTEST_DAYS, LONGEST_DAYS = 0.25, 366
FIRST_ID, LAST_ID = 1_000_000_001, 1_069_999_999
"""An MMSI has nine digits, so these are nobody's. They still fit the 30 bits of an AIS message."""
NAME = "SYNTHETIC"
"""Every vessel's name."""
_PART_ROWS = 400_000
_THREADS = 2
"""For each of sailing and hearing, while the caller's thread writes."""
_FILE_NAME = re.compile(r"(?P<stem>.+?)(?P<end>\.parquet|(?:\.csv|\.geojson|(?P<nmea>\.nmea|\.nm4))(?:\.gz)?)", re.I)
_FITTED = Reception()


@dataclass(frozen=True)
class Generated:
    """The files that were written, and what is in them."""

    tracks: Path
    labels: Path
    truth: Path | None
    vessels: int
    rogues: int
    positions: int


class _Part(NamedTuple):
    reports: TrackBatch
    labels: pd.DataFrame
    truth: pd.DataFrame | None


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


def _interval_s(interval: str | timedelta | None) -> float | None:
    if interval is None:
        return None
    remedy = "Give a time with its unit, such as 90s, 10min or 2h."
    try:
        seconds = pd.Timedelta(interval).total_seconds() if re.search("[a-zA-Z:]", str(interval)) else math.nan
    except (ValueError, OverflowError):
        seconds = math.nan
    _require(math.isfinite(seconds), f"Can't read --interval {interval}. {remedy}")
    _require(seconds >= SHORTEST_INTERVAL_S, f"--interval must be at least a minute, not {interval}.")
    return seconds


def _feed(
    start: str | date, days: float, transponder: str, interval: str | timedelta | None, reception: Reception
) -> Feed:
    _require(
        SHORTEST_DAYS <= days <= LONGEST_DAYS, f"--days must be from {SHORTEST_DAYS} to {LONGEST_DAYS}, not {days:g}."
    )
    _require(transponder in ("A", "B", "VMS"), f"--transponder must be A, B or VMS, not {transponder}.")
    first = parse_times(pd.Series([str(start)]), where="--start").iloc[0]
    _require(
        2002 <= first.year <= 2097, f"--start must be a date from 2002 to 2097, such as 2024-03-15, not {start!r}."
    )
    return Feed(math.floor(first.timestamp()), round(days * 86400), transponder, _interval_s(interval), reception)


def _make_part(
    sea: Sea, boats: Boats, number: int, feed: Feed, least: int, truth: bool, random: np.random.Generator
) -> _Part:
    ids = pd.DataFrame({"vessel_id": (number + np.arange(len(boats.about))).astype(str)})
    # As categories, these cost next to nothing for each position.
    marks = pd.DataFrame({"name": NAME, "transponder": feed.transponder}, ids.index, dtype="category")
    reports = replace(reports_of(sea, boats, feed, least, random), tracks=ids.assign(**marks, synthetic=True))
    labels = ids.assign(rogue=False).assign(**boats.about, positions=np.diff(reports.starts), synthetic=True)
    return _Part(reports, labels, truth_of(sea, boats, feed, reports) if truth else None)


def _part_jobs(
    simulator: Simulator, feed: Feed, vessels: int, rogues: int, seed: int, least: int, truth: bool
) -> Iterator[Callable[[], _Part]]:
    """Each job has its own luck, so the threads' timing changes nothing, and reception doesn't change the voyages."""
    numbering, sailing, hearing = np.random.default_rng(seed).spawn(3)
    number, sea = int(numbering.integers(FIRST_ID, LAST_ID - MOST_VESSELS)), sea_of(simulator.chart)
    size = math.ceil(_PART_ROWS * min(feed.usual_interval_s, TRUTH_STEP_S) / feed.span_s)
    batches = fleet_batches(
        simulator, vessels, rogues, feed.span_s / 86400, least * feed.usual_interval_s / 3600, sailing
    )
    for batch in in_threads(batches, _THREADS):
        for first in range(0, len(batch.about), size):
            boats = batch.take(slice(first, first + size))
            yield partial(_make_part, sea, boats, number + first, feed, least, truth, *hearing.spawn(1))
        number += len(batch.about)


def _write_names(stream: IO[bytes], reports: TrackBatch) -> None:
    """NMEA has no columns, so a static message names each vessel, at the time of its first position."""
    from pyais import encode_dict
    from pyais.util import checksum

    heard = np.diff(reports.starts) > 0
    for mmsi, time_s in zip(
        reports.tracks["vessel_id"][heard], reports.time_s[reports.starts[:-1][heard]], strict=True
    ):
        (sentence,) = encode_dict({"type": 24, "partno": 0, "mmsi": mmsi, "shipname": NAME}, sentence_type="VDM")
        tag = f"c:{time_s:.0f},s:{NAME}".encode()
        stream.write(b"\\%s*%02X\\%s\n" % (tag, checksum(tag), sentence.encode()))


def _write(parts: Iterator[_Part], vessels: int, tracks: Path, labels: Path, truth: Path | None, *, nmea: bool) -> int:
    """Gives the number of positions."""
    done = positions = 0
    with ExitStack() as files:
        track_file, label_file = (files.enter_context(track_writer(path)) for path in (tracks, labels))
        truth_file = truth and files.enter_context(track_writer(truth))
        names = files.enter_context(tracks.with_name("names").open("wb"))
        report = files.enter_context(progress("Generating tracks"))
        files.enter_context(threadpool_limits(1, "blas"))  # its idle threads would spin on the cores that ours need
        for part in parts:
            track_file.write_batch(part.reports)
            label_file.write(part.labels)
            if truth_file:
                truth_file.write(part.truth)
            if nmea:
                _write_names(names, part.reports)
            done, positions = done + len(part.labels), positions + len(part.reports.time_s)
            report(done / vessels)
    if nmea:
        packed = tracks.suffix.lower() == ".gz"
        with (
            Path(names.name).open("rb") as source,
            gzip.GzipFile(tracks, "ab", mtime=0) if packed else tracks.open("ab") as stream,
        ):
            shutil.copyfileobj(source, stream)
    return positions


def generate(
    out: str | os.PathLike[str],
    *,
    model: RunSource = None,
    vessels: int,
    days: float,
    rogue_share: float = 0.1,
    seed: int = 0,
    interval: str | timedelta | None = None,
    start: str | date = "2024-01-01",
    transponder: str = "A",
    reception: Reception = _FITTED,
    min_positions: int = 2,
    truth: bool = False,
    overwrite: bool = False,
) -> Generated:
    """Write tracks to `out`, their labels to `NAME.labels.csv` and, with `truth`, what really happened to `NAME.truth`.

    The format follows the extension. `interval`, such as `"10min"`, puts reports on a clock; without it they come as
    irregularly as those of the transponder's class. The files appear together, or not at all.
    """
    out = Path(out)
    name = _FILE_NAME.fullmatch(out.name)
    if name is None:
        raise InputError(f"Can't tell which format to write from {out}. End it in .parquet, .csv, .geojson or .nmea.")
    _require(1 <= vessels <= MOST_VESSELS, f"--vessels must be from 1 to {MOST_VESSELS:,}, not {vessels}.")
    _require(0 <= rogue_share <= 1, f"--rogue-share must be from 0 to 1, such as 0.1 for 10%, not {rogue_share:g}.")
    _require(min(seed, min_positions) >= 0, "--seed and --min-positions must be 0 or more.")
    feed = _feed(start, days, transponder.upper(), interval, reception)
    _require(not name["nmea"] or feed.transponder != "VMS", "NMEA carries AIS, not VMS. Write .csv or .parquet.")
    _require(
        min_positions * feed.usual_interval_s < feed.span_s,
        f"{days:g} days are too few for {min_positions} positions, {feed.usual_interval_s / 60:g} minutes apart. "
        "Ask for more --days, a shorter --interval or fewer --min-positions.",
    )
    simulator = Simulator.of(load_run(model))

    rogues = math.floor(vessels * rogue_share + 0.5)
    labels = out.with_name(f"{name['stem']}.labels.csv")
    hidden = out.with_name(f"{name['stem']}.truth{'.csv' if name['nmea'] else name['end']}")
    check_free(hidden, overwrite=overwrite)
    with ExitStack() as files:
        scratch = [
            files.enter_context(new_file(path, overwrite=overwrite)) for path in (out, labels, hidden)[: 2 + truth]
        ]
        parts = in_threads(_part_jobs(simulator, feed, vessels, rogues, seed, min_positions, truth), _THREADS)
        positions = _write(
            parts, vessels, scratch[0], scratch[1], scratch[2] if truth else None, nmea=bool(name["nmea"])
        )
    if overwrite and not truth and hidden.is_file():
        hidden.unlink()  # it is the truth of the fleet that was replaced
    return Generated(out, labels, hidden if truth else None, vessels, rogues, positions)
