"""Reading and cleaning against MovingPandas and against DuckDB's bare read-and-sort, and how both grow with size.

    python benchmarks/tracks_speed.py --data FOLDER [--rows 10e6 100e6]

The input is real tracks (the Tianchi set) under new ids, interleaved in time order as a feed delivers them, with 1% of
rows repeated and 0.1% moved far away. Each large run has its own process, so that its peak memory is its own. It needs
about 170 bytes of scratch disk a row.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd


def real_tracks(data: Path) -> pd.DataFrame:
    raw = pd.read_parquet(data / "tracks/gear_labels/tianchi2020_round2.parquet")
    codes, times = pd.factorize(raw["time"])
    stamps = pd.to_datetime("2020" + times, format="%Y%m%d %H:%M:%S")[codes]
    frame = raw[["id", "lat", "lon", "speed", "course"]].assign(timestamp=stamps).rename(columns={"id": "mmsi"})
    random = np.random.default_rng(0)
    frame.loc[random.random(len(frame)) < 0.001, "lat"] += 3.0
    return pd.concat([frame, frame.sample(frac=0.01, random_state=0)]).sort_values("timestamp", ignore_index=True)


def write_feed(frame: pd.DataFrame, rows: int, path: Path) -> None:
    """Copies of the tracks, each under its own ids and a little to the east, up to `rows` rows."""
    import duckdb

    copies = -(-rows // len(frame))
    duckdb.register("feed", frame.iloc[: -(-rows // copies)])
    duckdb.sql(
        f"""copy (select 200000000 + 100000 * copy + mmsi as mmsi, timestamp, lat::decimal(8, 5) as lat,
        (lon + copy * 0.01371)::decimal(8, 5) as lon, speed::decimal(5, 1) as sog, course::decimal(4, 1) as cog
        from (select *, unnest(range({copies})) as copy from feed)) to '{path}'"""
    )


def ours(path: str) -> int:
    from darkwake.tracks import open_tracks

    with open_tracks(path) as fleet:
        assert sum(len(batch.time_s) for batch in fleet.batches()) == fleet.account["kept"]
    return sum(fleet.account.values())


def bare_sort(path: str) -> int:
    import duckdb

    database = duckdb.connect(config={"memory_limit": "3GB", "temp_directory": str(Path(path).parent / "spill")})
    ordered = database.sql(f"select * from read_csv('{path}') order by mmsi, timestamp")
    return sum(len(batch) for batch in ordered.to_arrow_reader(1_000_000))


def measure(job: Callable[[str], int], path: Path, warm_up: Path) -> dict[str, float]:
    command = [sys.executable, __file__, "--data", ".", "--job", job.__name__, str(path), str(warm_up)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def run_job(name: str, path: str, warm_up: str) -> None:
    job = {"ours": ours, "bare_sort": bare_sort}[name]
    job(warm_up)
    wall, cpu = time.perf_counter(), time.process_time()
    rows = job(path)
    status = Path("/proc/self/status")  # Linux carries `ru_maxrss` over from the parent process.
    if status.exists():
        peak = 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        json.dumps({"rows": rows, "s": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "gb": peak / 1e9})
    )


def against_movingpandas(frame: pd.DataFrame, vessels: int) -> None:
    """The same DataFrame through both: drop wild points, split at silences of a day, and derive speed."""
    with warnings.catch_warnings(action="ignore"):
        import movingpandas

        from darkwake.tracks import read_tracks

        tracks = frame.loc[frame["mmsi"].isin(frame["mmsi"].unique()[:vessels]), ["mmsi", "timestamp", "lon", "lat"]]
        kept = len(read_tracks(tracks))
        our_s = timeit.timeit(lambda: read_tracks(tracks), number=20) / 20  # One run is too short to time.
        start = time.perf_counter()
        collection = movingpandas.TrajectoryCollection(tracks, "mmsi", t="timestamp", x="lon", y="lat", crs=4326)
        collection = movingpandas.OutlierCleaner(collection).clean(v_max=50, units=("nm", "h"))
        collection = movingpandas.ObservationGapSplitter(collection).split(gap=timedelta(hours=24))
        collection.add_speed(overwrite=True, units=("nm", "h"))
        their_s = time.perf_counter() - start
    print(f"Clean, split and derive speed: {len(tracks):,} rows of {vessels} vessels")
    print(f"  darkwake      {our_s:8.3f} s  {len(tracks) / our_s:12,.0f} rows/s  keeps {kept:,}")
    their_kept = sum(len(track.df) for track in collection)
    print(f"  MovingPandas  {their_s:8.3f} s  {len(tracks) / their_s:12,.0f} rows/s  keeps {their_kept:,}")
    print(f"  ratio         {their_s / our_s:8.0f} x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=float, nargs="*", default=[10e6], help="sizes of CSV to read")
    parser.add_argument("--vessels", type=int, default=60, help="for MovingPandas; 0 skips it")
    parser.add_argument("--no-duckdb", action="store_true")
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        return run_job(*arguments.job)
    frame = real_tracks(arguments.data)
    if arguments.vessels:
        against_movingpandas(frame, arguments.vessels)
    with tempfile.TemporaryDirectory() as folder:
        path, warm_up = Path(folder, "feed.csv"), Path(folder, "warm_up.csv")
        write_feed(frame, 1000, warm_up)
        for rows in map(int, arguments.rows):
            write_feed(frame, rows, path)
            print(f"A CSV of {rows:,} rows, {path.stat().st_size / 1e9:.2f} GB")
            results = {"darkwake": measure(ours, path, warm_up)}
            if not arguments.no_duckdb:
                results["DuckDB's sort"] = measure(bare_sort, path, warm_up)
            for name, result in results.items():
                each_ns = 1e9 * result["cpu"] / result["rows"]
                print(f"  {name:14}{result['s']:8.2f} s  {each_ns:5.0f} ns of CPU a row  {result['gb']:.2f} GB at peak")
            if len(results) == 2:
                ours_s, theirs_s = (result["s"] for result in results.values())
                print(f"  ratio         {ours_s / theirs_s:8.2f} x its time")


if __name__ == "__main__":
    main()
