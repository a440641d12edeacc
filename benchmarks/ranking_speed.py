"""`darkwake rank` on a large CSV of real movement, beside DuckDB only reading and sorting the same file."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb

PEER = "import duckdb, sys; duckdb.execute('CREATE TABLE t AS FROM read_csv(?) ORDER BY mmsi, timestamp', sys.argv[1:])"
OURS = "from darkwake.cli.main import main; main()"


def write_feed(data, rows, path):
    """Copies of the border tracks under new ids, in order of time as a feed is. Most boats have long gaps."""
    source = duckdb.read_parquet(str(data / "ranking" / "border_dev.parquet"))
    copies = -(-rows // len(source))
    columns = "mmsi - 600000000 + 2000 * range AS mmsi, timestamp::TIMESTAMP AS timestamp, lat, lon, speed, course"
    copied = f"SELECT {columns} FROM source, range({copies})"
    duckdb.sql(f"FROM ({copied} ORDER BY mmsi LIMIT {rows}) ORDER BY timestamp").write_csv(str(path))


def timed(*arguments):
    """Seconds and peak gigabytes of a whole process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-c", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {arguments}")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=float, nargs="+", default=[1e5, 1e7])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        feed, rank = Path(scratch) / "feed.csv", ["--out", Path(scratch) / "out", "--overwrite"]
        for rows in map(int, arguments.rows):
            with ProcessPoolExecutor(1) as aside:  # or this process's peak memory would count as each child's
                aside.submit(write_feed, arguments.data, rows, feed).result()
            peer_s, _ = min(timed(PEER, feed) for _ in range(2))
            for name, options in ("ranking.csv", ["--no-report"]), ("with the report", []):
                seconds, gigabytes = min(timed(OURS, "rank", feed, *rank, *options) for _ in range(2))
                print(
                    f"{rows:>11,} rows, {name:16}{seconds:6.1f} s {gigabytes:5.2f} GB;",
                    f"DuckDB {peer_s:.1f} s; {seconds / peer_s:.1f}x its time",
                    flush=True,
                )


if __name__ == "__main__":
    main()
