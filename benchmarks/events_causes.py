"""How many innocent silences get their cause, and how many others are wrongly excused.

Real movement (the border benchmark's study set, without its labels) loses positions to one known cause at a time. The
gaps of 6 h or more that this makes should be explained. The gaps that were there already should not.

python benchmarks/events_causes.py --data FOLDER
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from darkwake.maps.chart import Chart
from darkwake.maps.storage import load_chart
from darkwake.tracks import TrackBatch, read_tracks
from darkwake.tracks.silences import find_silences, survey


def losses(rows: pd.DataFrame, chart: Chart) -> Iterator[tuple[str, np.ndarray]]:
    """Each cause, with the positions that are still heard."""
    lon, lat = rows["lon"].to_numpy(), rows["lat"].to_numpy()
    hour = (rows["timestamp"] - rows["timestamp"].min()).dt.total_seconds().to_numpy() / 3600
    shore_nm = chart.grid.between(chart.shore_nm, lon, lat)
    # Radio range changes with the weather, and differs from mast to mast.
    spell, _ = pd.factorize(pd.factorize(rows["vessel_id"])[0] * 10_000 + hour // 12)
    range_nm = 40 * np.random.default_rng(0).lognormal(0, 0.1, spell.max() + 1)[spell]
    yield "nothing", np.ones(len(rows), bool)
    yield "feed down for 12 h", (hour < 200) | (hour > 212)
    yield "five days cut out", (hour < 150) | (hour > 270)
    yield "export cut to a box", (lon > -17.6) & (lat > 11.8) & (lat < 16.5)
    yield "export cut to the zone", shapely.contains_xy(chart.zone_outline, lon, lat)
    yield "range of 40 nm", shore_nm < 40
    yield "range of 40 nm, varying by 10%", shore_nm < range_nm


def measure(rows: pd.DataFrame, heard: np.ndarray, chart: Chart) -> dict[str, float]:
    batch, source = TrackBatch.from_frame(rows[heard]), np.flatnonzero(heard)
    gaps = find_silences(batch, survey([batch], chart), min_h=6).query("after >= 0")
    before, after = source[gaps["before"]], source[gaps["after"]]
    long_steps = np.r_[0, np.cumsum(rows["timestamp"].diff().iloc[1:] >= pd.Timedelta(hours=3))]
    made, old = long_steps[after] == long_steps[before], after == before + 1
    explained = gaps["cause"] != ""
    return {
        "gaps made": made.sum(),
        "explained": explained[made].mean(),
        "gaps already there": old.sum(),
        "excused": explained[old].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    fleet, chart = read_tracks(parser.parse_args().data / "ranking/border_dev.parquet"), load_chart()
    for vessels in (2000, 200):
        rows = fleet[pd.factorize(fleet["vessel_id"])[0] < vessels].reset_index(drop=True)
        table = pd.DataFrame.from_dict(
            {name: measure(rows, heard, chart) for name, heard in losses(rows, chart)}, "index"
        )
        print(f"\n{vessels} vessels\n{table.to_string(float_format='{:.1%}'.format, na_rep='')}")


if __name__ == "__main__":
    main()
