"""Effort by cell and month, beside the same in pandas: on positions in memory, and from a CSV as a command.

The peer puts each leg whole into its last position's cell, cleans nothing, and takes a speed window for fishing.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from ranking_speed import OURS, timed, write_feed

PEER = (
    f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import effort_speed; effort_speed.peer_command()"
)


def with_pandas(frame, fishing):
    hours = frame.groupby("vessel_id")["timestamp"].diff().dt.total_seconds() / 3600
    cells = frame.assign(hours=hours, column=np.floor(frame["lon"] * 8), row=np.floor(frame["lat"] * 8))
    cells = cells[fishing & (hours <= 3)]
    return cells.groupby([cells["timestamp"].dt.tz_localize(None).dt.to_period("M"), "row", "column"])["hours"].sum()


def peer_command():
    import sys

    frame = pd.read_csv(sys.argv[1], parse_dates=["timestamp"]).rename(columns={"mmsi": "vessel_id"})
    frame = frame.sort_values(["vessel_id", "timestamp"]).drop_duplicates(["vessel_id", "timestamp"])
    with_pandas(frame, frame["speed"].between(1, 5)).to_csv(sys.argv[2])


def rate(job, rows):
    seconds = []
    for _ in range(3):
        began = time.process_time()
        job()
        seconds.append(time.process_time() - began)
    return rows / min(seconds) / 1e6


def in_memory(data):
    from darkwake.effort import EffortOptions
    from darkwake.effort.tally import Counting
    from darkwake.tracks import TrackBatch, read_tracks

    frame = read_tracks(data / "ranking" / "border_dev.parquet")
    batch, fishing = TrackBatch.from_frame(frame), frame["speed_kn"].between(1, 5).to_numpy()
    ours = rate(lambda: Counting(EffortOptions())(batch, fishing), len(frame))
    peer = rate(lambda: with_pandas(frame[["vessel_id", "timestamp", "lon", "lat"]], fishing), len(frame))
    print(f"Gridding alone: {ours:.1f} million positions a second; pandas {peer:.1f}; ratio {ours / peer:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=float, nargs="*", default=[1e5, 2e6])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as aside:  # It keeps our peak memory low.
        aside.submit(in_memory, arguments.data).result()
        feed, out = Path(scratch) / "feed.csv", Path(scratch) / "effort.csv"
        for rows in map(int, arguments.rows):
            aside.submit(write_feed, arguments.data, rows, feed).result()
            peer_s, peer_gb = timed(PEER, feed, out)
            seconds, gigabytes = timed(OURS, "effort", "grid", feed, "--by", "month", "--out", out, "--overwrite")
            print(
                f"{rows:>11,} rows, with the detector: {seconds:5.1f} s, {gigabytes:.2f} GB;",
                f"pandas with a speed window {peer_s:.1f} s, {peer_gb:.2f} GB; ratio {peer_s / seconds:.2f}",
            )


if __name__ == "__main__":
    main()
