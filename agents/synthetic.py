"""Write a labelled synthetic fleet: the trip policy's voyages, as receivers would hear them."""

import math
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from darkwake.agents.runs import RunSource, load_run
from darkwake.agents.synthetic_fleet import Boats, Simulator, fleet_batches
from darkwake.agents.synthetic_reports import TRUTH_STEP_S, Feed, reports_of, truth_of
from darkwake.envs.sea import Sea, sea_of
from darkwake.files import InputError, check_free, new_files
from darkwake.files.progress import progress
from darkwake.files.workers import Workers, open_workers
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reading.side_tables import parse_times
from darkwake.tracks.reception import SHORTEST_INTERVAL_S, Reception
from darkwake.tracks.writing import Encoder, Piece, track_writer

MOST_VESSELS = 10_000_000
SHORTEST_DAYS, LONGEST_DAYS = 0.25, 366
FIRST_ID, LAST_ID = 1_000_000_001, 1_069_999_999
"""An MMSI has nine digits, so these are nobody's. They still fit the 30 bits of an AIS message."""
NAME = "SYNTHETIC"
"""Every vessel's name."""
_PART_ROWS = 400_000
_FILE_NAME = re.compile(r"(?P<stem>.+?)(?P<end>\.parquet|(?:\.csv|\.geojson|(?P<nmea>\.nmea|\.nm4))(?:\.gz)?)", re.I)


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
    """Some vessels, ready to be written."""

    pieces: list[Piece]
    """Of the tracks, the labels and, if it was asked for, the truth."""
    names: bytes
    """What follows all the tracks."""
    vessels: int
    positions: int


@dataclass(frozen=True, eq=False)
class _Scribe:
    """Hears boats, and turns them into pieces of each file."""

    sea: Sea
    feed: Feed
    least: int
    """Positions of each vessel."""
    encoders: list[Encoder]
    nmea: bool

    def part(self, boats: Boats, number: int, random: np.random.Generator) -> _Part:
        ids = pd.DataFrame({"vessel_id": (number + np.arange(len(boats.about))).astype(str)})
        # As categories, these cost next to nothing for each position.
        marks = pd.DataFrame({"name": NAME, "transponder": self.feed.transponder}, ids.index, dtype="category")
        reports = reports_of(self.sea, boats, self.feed, self.least, random)
        reports = replace(reports, tracks=ids.assign(**marks, synthetic=True))
        labels = ids.assign(rogue=False).assign(**boats.about, positions=np.diff(reports.starts), synthetic=True)
        for_tracks, for_labels, *for_truth = self.encoders
        pieces = [for_tracks.encode_batch(reports), for_labels.encode(labels)]
        pieces += [encoder.encode(truth_of(self.sea, boats, self.feed, reports)) for encoder in for_truth]
        names = for_tracks.packed(b"".join(_names(reports))) if self.nmea else b""
        return _Part(pieces, names, len(labels), len(reports.time_s))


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


def _part_jobs(
    simulator: Simulator, scribe: _Scribe, vessels: int, rogues: int, seed: int, workers: Workers
) -> Iterator[Callable[[], _Part]]:
    """Each job has its own luck, so it may run anywhere, and reception doesn't change the voyages."""
    numbering, sailing, hearing = np.random.default_rng(seed).spawn(3)
    number, feed = int(numbering.integers(FIRST_ID, LAST_ID - MOST_VESSELS)), scribe.feed
    size = math.ceil(_PART_ROWS * min(feed.usual_interval_s, TRUTH_STEP_S) / feed.span_s)
    lit_h = scribe.least * feed.usual_interval_s / 3600
    for batch in workers.run(
        fleet_batches(simulator, vessels, rogues, feed.span_s / 86400, lit_h, sailing), [simulator]
    ):
        for first in range(0, len(batch.about), size):
            yield partial(scribe.part, batch.take(slice(first, first + size)), number + first, *hearing.spawn(1))
        number += len(batch.about)


def _names(reports: TrackBatch) -> Iterator[bytes]:
    """NMEA has no columns, so a static message names each vessel, at the time of its first position."""
    from pyais import encode_dict
    from pyais.util import checksum

    heard = np.diff(reports.starts) > 0
    for mmsi, time_s in zip(
        reports.tracks["vessel_id"][heard], reports.time_s[reports.starts[:-1][heard]], strict=True
    ):
        (sentence,) = encode_dict({"type": 24, "partno": 0, "mmsi": mmsi, "shipname": NAME}, sentence_type="VDM")
        tag = f"c:{time_s:.0f},s:{NAME}".encode()
        yield b"\\%s*%02X\\%s\n" % (tag, checksum(tag), sentence.encode())


def _write(parts: Iterator[_Part], vessels: int, paths: list[Path]) -> int:
    """Gives the number of positions."""
    done = positions = 0
    with tempfile.TemporaryFile(dir=paths[0].parent) as names:
        with ExitStack() as files:
            writers = [files.enter_context(track_writer(path)) for path in paths]
            report = files.enter_context(progress("Generating tracks"))
            files.enter_context(threadpool_limits(1, "blas"))  # its idle threads would spin on the cores that ours need
            for part in parts:
                for writer, piece in zip(writers, part.pieces, strict=True):
                    writer.append(piece)
                names.write(part.names)
                done, positions = done + part.vessels, positions + part.positions
                report(done / vessels)
        names.seek(0)
        with paths[0].open("ab") as tracks:
            shutil.copyfileobj(names, tracks)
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
    transponder: str | None = None,
    reception: Reception | None = None,
    min_positions: int = 2,
    truth: bool = False,
    cluster: str | None = None,
    overwrite: bool = False,
) -> Generated:
    """Write tracks to `out`, their labels to `NAME.labels.csv` and, with `truth`, what really happened to `NAME.truth`.

    The format follows the extension. `interval`, such as `"10min"`, puts reports on a clock; without it they come as
    irregularly as those of the transponder's class. `transponder` and `reception` are the run's by default. The files
    appear together, or not at all. `cluster` is the address of a Dask scheduler.
    """
    out = Path(out)
    name = _FILE_NAME.fullmatch(out.name)
    if name is None:
        raise InputError(f"Can't tell which format to write from {out}. End it in .parquet, .csv, .geojson or .nmea.")
    _require(1 <= vessels <= MOST_VESSELS, f"--vessels must be from 1 to {MOST_VESSELS:,}, not {vessels}.")
    _require(0 <= rogue_share <= 1, f"--rogue-share must be from 0 to 1, such as 0.1 for 10%, not {rogue_share:g}.")
    _require(min(seed, min_positions) >= 0, "--seed and --min-positions must be 0 or more.")
    run = load_run(model)
    transponder = (transponder or run.recipe.transponder or "A").upper()
    feed = _feed(start, days, transponder, interval, reception or run.recipe.reception)
    _require(not name["nmea"] or feed.transponder != "VMS", "NMEA carries AIS, not VMS. Write .csv or .parquet.")
    _require(
        min_positions * feed.usual_interval_s < feed.span_s,
        f"{days:g} days are too few for {min_positions} positions, {feed.usual_interval_s / 60:g} minutes apart. "
        "Ask for more --days, a shorter --interval or fewer --min-positions.",
    )
    simulator = Simulator.of(run)

    rogues = math.floor(vessels * rogue_share + 0.5)
    labels = out.with_name(f"{name['stem']}.labels.csv")
    hidden = out.with_name(f"{name['stem']}.truth{'.csv' if name['nmea'] else name['end']}")
    check_free(hidden, overwrite=overwrite)
    paths = [out, labels, hidden][: 2 + truth]
    scribe = _Scribe(sea_of(simulator.chart), feed, min_positions, list(map(Encoder.of, paths)), bool(name["nmea"]))
    earlier = [hidden.name] if hidden.is_file() else []  # It is the truth of the fleet that is replaced.
    with new_files(paths, overwrite=overwrite, obsolete=earlier) as scratch, open_workers(cluster) as workers:
        parts = workers.run(_part_jobs(simulator, scribe, vessels, rogues, seed, workers), [scribe])
        positions = _write(parts, vessels, scratch)
    return Generated(out, labels, hidden if truth else None, vessels, rogues, positions)
