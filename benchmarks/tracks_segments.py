"""Segment breaks against Global Fishing Watch's segmenter, on its own regression messages.

    python benchmarks/tracks_segments.py --data FOLDER

A break lies between two consecutive positions of one MMSI that are in different segments. The limits were checked
against GFW's segments on every other MMSI in sorted order ("tuned"); the rest are "held out".
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.tracks import read_tracks

KEY = ["vessel_id", "timestamp", "lon", "lat"]


def labelled(path: Path) -> pd.DataFrame:
    """Each distinct position that GFW gave a segment, with `ours`: a dropped position is a segment by itself."""
    raw = pd.read_parquet(path).rename(columns={"ssvid": "vessel_id", "gfw_seg_id": "theirs"})
    raw = raw[(raw["lat"].abs() <= 90) & (raw["lon"].abs() <= 180) & raw["theirs"].notna()]
    raw = raw.assign(timestamp=pd.to_datetime(raw["timestamp"], format="ISO8601")).drop_duplicates(KEY)
    rows = raw.merge(read_tracks(path)[[*KEY, "hull", "segment"]], "left", KEY).sort_values(KEY, ignore_index=True)
    rows["dropped"] = rows["hull"].isna()
    rows["ours"] = np.where(rows["dropped"], -1 - rows.index, rows["hull"] * 1e6 + rows["segment"])
    rows["alone"] = rows.groupby("theirs")["theirs"].transform("size") == 1
    return rows


def breaks(rows: pd.DataFrame) -> pd.DataFrame:
    """For each pair of consecutive positions: whether we break there, whether GFW does, and what kind of pair it is."""
    before = rows.shift()
    pairs = pd.DataFrame({name: rows[name] != before[name] for name in ("ours", "theirs")})
    rows = rows.assign(noise=rows["alone"] & ~rows["dropped"], lost=rows["dropped"] & ~rows["alone"])
    either = {name: rows[name] | rows[name].shift(fill_value=False) for name in ("noise", "lost")}
    pairs["cause"] = np.select(
        [either["noise"], either["lost"], rows["vessel_id"].isin(rows.loc[rows["hull"] > 0, "vessel_id"])],
        ["GFW sets aside a position that we keep", "we drop a position that GFW keeps", "hulls on a shared id"],
        "other",
    )
    return pairs.assign(vessel_id=rows["vessel_id"])[rows["vessel_id"] == before["vessel_id"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    rows = labelled(parser.parse_args().data / "tracks/unlabelled/gfw_raw_messages_jan2021.parquet")
    tuned = rows["vessel_id"].isin(sorted(set(rows["vessel_id"]))[::2])
    both_keep = ~rows["dropped"] & ~rows["alone"]
    for title, chosen in (("Every position", rows.index >= 0), ("Only positions that both keep", both_keep)):
        print(f"{title}\n{'':10}{'GFW':>7}{'ours':>7}{'precision':>11}{'recall':>8}{'never splitting agrees':>24}")
        for half, mask in (("tuned", tuned), ("held out", ~tuned), ("all", True)):
            pairs = breaks(rows[chosen & mask])
            ours, theirs, both = pairs["ours"].sum(), pairs["theirs"].sum(), (pairs["ours"] & pairs["theirs"]).sum()
            print(f"{half:10}{theirs:7}{ours:7}{both / ours:11.3f}{both / theirs:8.3f}{1 - theirs / len(pairs):24.3f}")
        wrong = pairs[pairs["ours"] != pairs["theirs"]]
        for (cause, extra), group in wrong.groupby(["cause", "ours"]):
            most = group["vessel_id"].value_counts()
            print(f"  {len(group):4} {'extra' if extra else 'missed':6}  {cause} ({most.iloc[0]} on {most.index[0]})")


if __name__ == "__main__":
    main()
