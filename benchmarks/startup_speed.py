"""How soon the command answers with Numba's cache warm, beside Python only importing the libraries that it needs."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

OURS = "from darkwake.cli.main import main; main()"


def timed(repeats, *arguments):
    """The median wall and CPU seconds of a whole process, after one run to warm the caches."""
    runs = []
    for _ in range(repeats + 1):
        began, before = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([sys.executable, "-c", *map(str, arguments)], check=True, capture_output=True)
        runs.append((time.perf_counter() - began, sum(os.times()[2:4]) - before))
    return map(statistics.median, zip(*runs[1:], strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tracks = pd.read_parquet(options.data / "ranking" / "border_dev.parquet")
    darkest = tracks["mmsi"][tracks.groupby("mmsi")["timestamp"].diff().idxmax()]  # So the report draws a silence.
    with tempfile.TemporaryDirectory() as folder:
        tracks[tracks["mmsi"] == darkest].to_csv(one := Path(folder, "one.csv"), index=False)
        rank = ["rank", one, "--out", Path(folder, "out"), "--overwrite"]
        for name, arguments, libraries in (
            ("--help", ["--help"], "typer.rich_utils"),
            ("rank one vessel", rank, "pandas, numba, scipy.spatial"),
            ("  with --no-report", [*rank, "--no-report"], "pandas, numba, scipy.spatial"),
        ):
            (wall, cpu), (peer, _) = timed(options.repeats, OURS, *arguments), timed(1, f"import {libraries}")
            print(f"{name:20}{wall:5.2f} s ({cpu:.2f} s of CPU); import {libraries}: {peer:.2f} s; {wall / peer:.1f}x")


if __name__ == "__main__":
    main()
