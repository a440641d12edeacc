"""Where the work goes with `--cluster`: CPU seconds of the workers, the client and the scheduler, beside one machine's.

    python benchmarks/cluster_speed.py --data FOLDER [--rows 20e6] [--workers 2]

The cluster is on loopback, so its wall time shows only what it costs. The input is the border tracks, one a week for
each vessel over a quarter of a year, in a gzipped CSV for each day. Each command first runs on a few days, to load it.
"""

import argparse
import contextlib
import filecmp
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from distributed import Client

from darkwake.cli.main import main as darkwake

WEEKS = 13
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ARCHIVE = """
import duckdb, sys
source, rows, weeks, folder = duckdb.read_parquet(sys.argv[1]), int(sys.argv[2]), sys.argv[3], sys.argv[4]
duckdb.sql('SET enable_progress_bar = false')
duckdb.sql(f'''
    COPY (
        WITH tracks AS (
            SELECT *, dense_rank() OVER (ORDER BY mmsi) - 1 AS track,
                timestamp::TIMESTAMP - min(timestamp::TIMESTAMP) OVER (PARTITION BY mmsi) AS since FROM source
        ), copies AS (
            SELECT *, track + range * (SELECT max(track) + 1 FROM tracks) AS k
            FROM tracks, range({-(-rows // len(source))})
            ORDER BY k, since LIMIT {rows}
        )
        SELECT 663000000 + k // {weeks} AS mmsi,
            TIMESTAMP '2024-01-01' + to_hours(168 * (k % {weeks}) + k // {weeks} % 168) + since AS timestamp,
            lat, round(lon + range * 0.0137, 5) AS lon, speed, course,
            (TIMESTAMP '2024-01-01' + to_hours(168 * (k % {weeks}) + k // {weeks} % 168) + since)::DATE AS day
        FROM copies ORDER BY 2
    ) TO '{folder}' (PARTITION_BY day, COMPRESSION gzip, FILE_EXTENSION 'csv.gz')''')
"""


@contextlib.contextmanager
def cluster(folder, workers):
    """The address, the scheduler's process and those of the workers."""

    def start(kind, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *LOOPBACK, "--scheduler-file", "at.json"]
        return psutil.Popen([*command, *options], cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    try:
        processes += [
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", ".") for _ in range(workers)
        ]
        with Client(scheduler_file=folder / "at.json", set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield json.loads((folder / "at.json").read_text())["address"], processes[0], processes[1:]
    finally:
        for process in processes:
            process.kill()


def timed(arguments, *groups):
    """Wall seconds, then the CPU seconds of this process and of each group of others."""

    def clocks():
        others = (sum(sum(process.cpu_times()[:2]) for process in group) for group in groups)
        return time.perf_counter(), time.process_time(), *others

    before = clocks()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said := io.StringIO()):
        try:
            darkwake([*map(str, arguments), "--overwrite"])
        except SystemExit as stop:
            if stop.code:
                raise SystemExit(said.getvalue()) from None
    return [after - start for start, after in zip(before, clocks(), strict=True)]


def commands(tracks, rows):
    """Each with its `--out`, and the file to compare."""
    fleet = ["generate", "--days", 30, "--interval", "10min", "--vessels", max(rows // 3400, 2)]
    return {
        "clean": (["tracks", "clean", *tracks], "a.parquet", "a.parquet"),
        "events": (["tracks", "events", *tracks], "events.parquet", "events.parquet"),
        "rank": (["rank", *tracks, "--no-report"], "ranked", "ranked/ranking.csv"),
        "effort": (["effort", "grid", *tracks], "effort.csv", "effort.csv"),
        "generate": (fleet, "fleet.parquet", "fleet.parquet"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=float, default=4e6)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=list(commands([], 0)))
    options = parser.parse_args()
    rows = int(options.rows)
    with tempfile.TemporaryDirectory() as name, cluster(Path(name), options.workers) as (address, scheduler, workers):
        folder, source = Path(name), options.data / "ranking" / "border_dev.parquet"
        subprocess.run([sys.executable, "-c", ARCHIVE, source, str(rows), str(WEEKS), folder / "days"], check=True)
        days = sorted((folder / "days").iterdir())
        print(f"{rows:,} rows in {len(days)} days. Seconds for each million rows, of CPU unless wall.")
        print("           one machine  (wall) | workers  client  scheduler  (wall) | ratio  same file")
        for command in options.only or commands([], 0):
            arguments, out, _ = commands(days[10:16], 50_000)[command]
            for where in ([], *[["--cluster", address]] * options.workers):
                timed([*arguments, "--out", folder / "first" / out, *where])
            arguments, out, compared = commands(days, rows)[command]
            here = timed([*arguments, "--out", folder / "here" / out])
            there = timed([*arguments, "--out", folder / "there" / out, "--cluster", address], workers, [scheduler])
            wall, cpu, far_wall, client, work, schedule = (1e6 * seconds / rows for seconds in (*here, *there))
            same = filecmp.cmp(folder / "here" / compared, folder / "there" / compared, shallow=False)
            print(
                f"{command:10}{cpu:12.2f}{wall:8.2f} |{work:8.2f}{client:8.2f}{schedule:11.3f}{far_wall:8.2f} |"
                f"{(work + client + schedule) / cpu:6.2f}  {same}",
                flush=True,
            )
        with contextlib.suppress(OSError):  # Only Linux says.
            peaks = (Path(f"/proc/{each.pid}/status").read_text().partition("VmHWM:")[2].split()[0] for each in workers)
            print(f"A worker's peak memory: {max(map(int, peaks)) / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
