"""The tiers' false alarms on lawful boats with real movement, as they are and under each innocent cause of silence."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.agents import load_run
from darkwake.maps.geodesy import distance_nm
from darkwake.scoring import RankOptions, rank_tracks
from darkwake.scoring.labels import average_precision

START, HOUR = pd.Timestamp("2024-03-01", tz="UTC"), pd.Timedelta("1h")


def cases(tracks, kinds, chart, scratch):
    """Each case's tracks and options. Causes are cut into the boats without outages, moved to the same days."""
    yield "as they are (two in three have long outages)", tracks, {}
    heard = tracks[tracks["mmsi"].map(kinds).isin(["open_crossing", "border_fisher"])]
    hours = (heard["timestamp"] - heard.groupby("mmsi")["timestamp"].transform("min")) / HOUR
    heard = heard.assign(timestamp=START + (hours * HOUR).dt.round("s"))
    yield "no added silence", heard, {}
    yield "feed outages of 8 and 30 h", heard[~hours.between(20, 28) & ~hours.between(60, 90)], {}
    receivers = [(-17.44, 14.69), (-16.5, 16.03), (-16.6, 13.45), (-16.75, 12.35)]
    in_range = np.min([distance_nm(heard["lon"], heard["lat"], *place) for place in receivers], axis=0) < 45
    yield "beyond 45 nm from four receivers", heard[in_range], {}
    yield "an export cut to a box", heard[heard["lat"].between(12, 16.2) & (heard["lon"] > -17.6)], {}
    yield "an export cut to the zone", heard[chart.grid.between(chart.border_nm, heard["lon"], heard["lat"]) < 0], {}
    yield "two-hourly VMS", heard.groupby([heard["mmsi"], hours // 2]).head(1), {}
    later = heard.assign(timestamp=heard["timestamp"] + (hours > 60) * 90 * 24 * HOUR)
    yield "90 days between two extracts", later, {}
    cut_h = heard["mmsi"].astype(int) % 60 + 20
    ends = pd.DataFrame({"vessel": heard["mmsi"], "cut": START + cut_h * HOUR}).drop_duplicates()
    periods = pd.concat(
        [ends.assign(start=START, end=ends["cut"]), ends.assign(start=ends["cut"] + 24 * HOUR, end=START + 121 * HOUR)]
    )
    periods.drop(columns="cut").to_csv(scratch / "coverage.csv", index=False)
    yield (
        "a day cut from each boat, with --coverage",
        heard[~(hours - cut_h).between(0, 24)],
        {"coverage": scratch / "coverage.csv"},
    )


def drift(tracks, rogue, run):
    """How the same boats' scores move with fewer reports, and with a longer track."""

    def scores(table):
        return rank_tracks(table, run).vessels.set_index("vessel_id")["score"]

    hours = (tracks["timestamp"] - tracks.groupby("mmsi")["timestamp"].transform("min")) / HOUR
    full = scores(tracks)
    is_rogue, judged = full.index.astype(int).map(rogue).to_numpy(bool), (full > -12).to_numpy()
    print(f"\n{'median score of boats with silences':48}{'rogue':>8}{'lawful':>9}{'AP':>8}")
    for name, every_h in ("as they are, about every 10 min", 0), ("hourly", 1), ("two-hourly", 2):
        thinned = scores(tracks.groupby([tracks["mmsi"], hours // every_h]).head(1)) if every_h else full
        thinned = thinned.reindex(full.index).fillna(-12).to_numpy()
        medians = np.median(thinned[judged & is_rogue]), np.median(thinned[judged & ~is_rogue])
        print(f"{name:48}{medians[0]:>8.1f}{medians[1]:>9.1f}{average_precision(is_rogue, thinned):>8.2f}")
    # A boat's five days forwards, then backwards, and so on: the same habits for 40 days.
    span_h = hours.groupby(tracks["mmsi"]).transform("max") + 1 / 6
    laps = [
        tracks.assign(
            timestamp=START + ((lap * span_h + (span_h - 1 / 6 - hours if lap % 2 else hours)) * HOUR).dt.round("s"),
            course=(tracks["course"] + 180 * (lap % 2)) % 360,
        )
        for lap in range(8)
    ]
    long = scores(pd.concat(laps)).reindex(full.index).fillna(-12).to_numpy()
    medians = np.median(long[judged & is_rogue]), np.median(long[judged & ~is_rogue])
    print(f"{'eight times as long':48}{medians[0]:>8.1f}{medians[1]:>9.1f}{average_precision(is_rogue, long):>8.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    arguments = parser.parse_args()
    run, path = load_run(arguments.model), arguments.data / "ranking" / f"border_{arguments.split}.parquet"
    labels, tracks = pd.read_csv(path.with_name(f"{path.stem}_labels.csv"), index_col="mmsi"), pd.read_parquet(path)
    lawful = tracks[~tracks["mmsi"].map(labels["rogue"])]
    print(f"{'false alarms per 1,000 lawful vessel-days':48}{'days':>8}{'inspect':>9}{'watch':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, case, options in cases(lawful, labels["kind"], run.chart, Path(scratch)):
            vessels = rank_tracks(case, run, RankOptions(**options)).vessels.dropna(subset="score")
            days = ((vessels["last_seen"] - vessels["first_seen"]) / (24 * HOUR)).clip(upper=5).sum()
            inspect, watch = (vessels["tier"] == "inspect").sum(), (vessels["tier"] != "none").sum()
            print(f"{name:48}{days:>8,.0f}{1000 * inspect / days:>9.1f}{1000 * watch / days:>8.1f}", flush=True)
    drift(tracks, labels["rogue"], run)


if __name__ == "__main__":
    main()
