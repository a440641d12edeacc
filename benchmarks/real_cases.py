"""What the ranking says of real vessels whose stories are known. None of them is a proven poacher."""

import argparse
from pathlib import Path

import pandas as pd

from darkwake.scoring import rank_tracks


def during(table, vessel, first, last):
    return table[
        (table["vessel_id"] == vessel)
        & (table["end"] >= first)
        & (table["start"] < pd.Timestamp(last, tz="UTC") + pd.Timedelta("1D"))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--senegal", type=Path, help="a run; the bundled one by default")
    parser.add_argument("--argentina", type=Path, required=True, help="a run trained on a chart of Argentina")
    arguments = parser.parse_args()
    tracks = arguments.data / "tracks"
    sokone = rank_tracks(tracks / "west_africa" / "senegal_663092000_SOKONE_2021.jsonl", arguments.senegal)
    print("SOKONE alone:", *sokone.vessels.loc[0, ["tier", "score", "reasons"]], sokone.record["thresholds"])
    jiggers = rank_tracks(tracks / "dark_vessels" / "gfw_jac_squid_jiggers.parquet", arguments.argentina)
    print(
        jiggers.vessels[["vessel_id", "score", "tier", "incidents"]].to_string(index=False),
        jiggers.record["thresholds"],
    )
    for story, *period in (
        ("four long gaps at the line", "150402944", "2023-01-29", "2023-02-08"),
        ("a passage", "150402951", "2021-05-15", "2021-05-17"),
        ("one wild fix", "150402951", "2021-01-04", "2021-01-04"),
    ):
        incidents, silences = during(jiggers.incidents, *period), during(jiggers.silences, *period)
        print(
            f"\n{period[0]}, {story}: {len(incidents)} incidents;",
            f"its silences score {silences['score'].round(1).tolist()}",
        )
        for incident in incidents.sort_values("start").itertuples():
            print(f"  {incident.start:%Y-%m-%d} {incident.tier}: {incident.reason}")
    print(
        "\nShared ids:",
        jiggers.incidents.loc[jiggers.incidents["kind"] == "shared_id", ["vessel_id", "reason"]].to_numpy(),
    )


if __name__ == "__main__":
    main()
