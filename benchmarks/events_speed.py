"""Speed of the reception model, of explaining silences and of finding events, beside DuckDB and MovingPandas.

The fleet is copies of the border benchmark's study set, each later than the last, in which one boat in a hundred has
an escort to meet. Times are CPU seconds on tracks that are clean and in memory.

python benchmarks/events_speed.py --data FOLDER [--rows 10000000]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from darkwake.maps.storage import load_chart
from darkwake.tracks import TrackBatch, read_tracks
from darkwake.tracks.events import events_of
from darkwake.tracks.reception import Reception, Voyages, hear
from darkwake.tracks.silences import find_silences, survey

# The usual way in SQL: a ten-minute grid, then a self-join on neighbouring cells. It leaves out ports and land.
ENCOUNTERS = """
WITH steps AS (
    SELECT *, lead(t) OVER w AS t2, lead(lon) OVER w AS lon2, lead(lat) OVER w AS lat2
    FROM fixes WINDOW w AS (PARTITION BY id ORDER BY t)
), spread AS (
    SELECT *, unnest(range(ceil(t / 600)::BIGINT, ceil(t2 / 600)::BIGINT)) AS tick,
        60 * sqrt((lat2 - lat) ^ 2 + ((lon2 - lon) * cos(radians(lat))) ^ 2) / (t2 - t) * 3600 AS kn
    FROM steps WHERE t2 - t < 3600
), ticks AS MATERIALIZED (
    SELECT id, tick, kn, lon + (lon2 - lon) * (tick * 600 - t) / (t2 - t) AS x,
        lat + (lat2 - lat) * (tick * 600 - t) / (t2 - t) AS y, floor(y / 0.005)::INT AS band
    FROM spread WHERE kn < 6
), pairs AS (
    SELECT a.id AS one, b.id AS other, a.tick, (a.kn + b.kn) / 2 AS kn,
        a.tick - row_number() OVER (PARTITION BY a.id, b.id ORDER BY a.tick) AS run
    FROM (SELECT *, band + unnest([-1, 0, 1]) AS near FROM ticks) a JOIN ticks b ON a.tick = b.tick AND a.near = b.band
    WHERE a.id < b.id AND (a.y - b.y) ^ 2 + ((a.x - b.x) * cos(radians(a.y))) ^ 2 <= (500 / 111195) ^ 2
)
SELECT one, other, min(tick), count(*) FROM pairs GROUP BY one, other, run HAVING count(*) > 12 AND median(kn) < 2
"""


def cpu_s(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def copies(batch: TrackBatch, rows: int) -> list[TrackBatch]:
    return [
        replace(
            batch,
            tracks=batch.tracks.assign(vessel_id=batch.tracks["vessel_id"] + f"-{k}"),
            time_s=batch.time_s + k * 9e5,
        )
        for k in range(max(round(rows / len(batch.time_s)), 1))
    ]


def reception_rate(batch: TrackBatch, interval_s: float | None) -> float:
    on = np.ones(len(batch.time_s), bool)
    truth = Voyages(
        batch.tracks, batch.starts, batch.time_s, batch.lon, batch.lat, batch.speed_kn, batch.course_deg, on, ~on
    )
    positions = len(hear(truth, Reception(), np.random.default_rng(0), interval_s).time_s)
    return positions / cpu_s(lambda: hear(truth, Reception(), np.random.default_rng(0), interval_s))


def moving_pandas_rate(batch: TrackBatch) -> float:
    """Its nearest jobs: splitting at gaps, and stops of two hours within four miles."""
    warnings.simplefilter("ignore")
    import movingpandas as mpd

    rows = batch.select(range(10)).to_frame()
    tracks = mpd.TrajectoryCollection(rows, "vessel_id", t="timestamp", x="lon", y="lat")
    seconds = cpu_s(lambda: mpd.ObservationGapSplitter(tracks).split(gap=timedelta(hours=6)))
    seconds += cpu_s(lambda: mpd.TrajectoryStopDetector(tracks).get_stop_time_ranges(7400, timedelta(hours=2)))
    return len(rows) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=10_000_000)
    arguments, chart = parser.parse_args(), load_chart()
    real = read_tracks(arguments.data / "ranking/border_dev.parquet")
    escorts = real[real["vessel_id"].str.endswith("00")]
    escorts = escorts.assign(vessel_id=escorts["vessel_id"] + "e", lat=escorts["lat"] + 0.002)
    batch = TrackBatch.from_frame(pd.concat([real, escorts]))
    fleet = copies(batch, arguments.rows)
    rows = len(fleet) * len(batch.time_s)
    events_of(lambda: [batch], chart=chart)  # Loads the kernels.

    drawn, fixed = (reception_rate(batch, interval_s) / 1e6 for interval_s in (None, 60))
    print(f"reception: {drawn:.1f} million positions a second; {fixed:.1f} million at one a minute")
    surveys = []
    survey_s = cpu_s(lambda: surveys.append(survey(fleet, chart)))
    find_s = cpu_s(lambda: [find_silences(part, surveys[0]) for part in fleet])
    print(f"silences of {rows:,} rows: survey {survey_s:.2f} s, find {find_s:.2f} s")
    print(f"all events: {cpu_s(lambda: events_of(lambda: fleet, chart=chart)):.1f} s")

    ours, peer = (
        rows / cpu_s(lambda: events_of(lambda: fleet, chart=chart, kinds=["gap", "loitering"])),
        moving_pandas_rate(batch),
    )
    print(f"gaps and loitering: {ours:,.0f} rows a second; MovingPandas {peer:,.0f}; ratio {ours / peer:,.0f}")

    track = np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))
    fixes = pd.concat(
        pd.DataFrame({"id": track + k * len(batch.tracks), "t": part.time_s, "lon": part.lon, "lat": part.lat})
        for k, part in enumerate(fleet)
    )
    counts: list[int] = []
    with duckdb.connect() as database:
        database.register("fixes", fixes)
        peer = cpu_s(lambda: counts.append(len(database.sql(ENCOUNTERS).fetchall())))
    ours = cpu_s(lambda: counts.append(len(events_of(lambda: fleet, chart=chart, kinds=["encounter"]))))
    print(f"encounters: {counts[1]} in {ours:.1f} s; DuckDB {counts[0]} in {peer:.1f} s; ratio {peer / ours:.1f}")


if __name__ == "__main__":
    main()
