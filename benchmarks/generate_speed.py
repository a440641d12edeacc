"""Positions a second from `darkwake generate`, start-up included, beside the time that pandas takes to write them."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

TARGET = 1_000_000
CASES = {"default interval": (20_000, []), "one minute": (4_000, ["--interval", "1min"])}


def run(out, vessels, options):
    """The command's seconds on the clock and on the processor, and its peak memory in MB."""
    command = [sys.executable, "-c", "from darkwake.cli.main import main; main()", "generate", "--overwrite"]
    began = time.perf_counter()
    with subprocess.Popen(
        [*command, "--vessels", str(vessels), "--days", "7", "--out", out, *options], stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes


def rewriting_rate(path):
    """No other program makes such tracks, so the peer is the writing alone: rows a second of `DataFrame.to_parquet`."""
    frame = pq.ParquetFile(path).read_row_group(0).to_pandas()
    began = time.perf_counter()
    frame.to_parquet(path.with_name("peer.parquet"))
    return len(frame) / (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed: nothing real is read")
    parser.add_argument("--model", help="a run folder; the bundled one by default")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the fleets")
    arguments = parser.parse_args()
    model, rows = ["--model", arguments.model] if arguments.model else [], {}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "fleet.parquet"
        run(out, 10, model)  # compiles the kernels
        for name, (vessels, options) in {"ten vessels": (10 / arguments.scale, []), **CASES}.items():
            wall_s, cpu_s, megabytes = run(out, round(vessels * arguments.scale), [*model, *options])
            positions = pq.read_metadata(out).num_rows
            rows[name] = {
                "positions": f"{positions:,}",
                "seconds": f"{wall_s:.1f}",
                "CPU seconds": f"{cpu_s:.1f}",
                "peak MB": f"{megabytes:.0f}",
                "positions/s": f"{positions / wall_s:,.0f}",
                "of the target": f"{positions / wall_s / TARGET:.2f}x",
                "pandas, writing only": f"{rewriting_rate(out):,.0f}",
            }
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
