"""What the ranking says of real vessels whose stories are known. None of them is a proven poacher."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from effort_quality import BAD_LABELS
from real_charts import real_chart

from darkwake.agents.runs import create_run, load_run
from darkwake.detectors.activity.labelled_sets import SETS
from darkwake.maps.world import shore_distance_nm
from darkwake.scoring import RankOptions, rank_tracks
from darkwake.scoring.open_fishing import OPEN_INSPECT_H, OPEN_WATCH_H
from darkwake.scoring.ranker import load_ranker
from darkwake.scoring.setting import Setting
from darkwake.scoring.work import NOT_FISHING, Detectors, Work
from darkwake.tracks import TrackBatch, read_tracks


def during(table, vessel, first, last):
    return table[
        (table["vessel_id"] == vessel)
        & (table["end"] >= first)
        & (table["start"] < pd.Timestamp(last, tz="UTC") + pd.Timedelta("1D"))
    ]


def borrowing(chart, folder):
    """The bundled policy and ranker on another chart. Silences score otherwise than with a run trained there."""
    bundled = load_run()
    run = create_run(folder, chart, bundled.recipe)
    run.save_policy("trip", bundled.policy("trip"))
    load_ranker(bundled).save(run)
    return run


def in_plain_sight(title, ranking):
    found = ranking.incidents.dropna(subset="fishing_h").sort_values("start")
    print(f"{title}: {', '.join(ranking.vessels['tier'])}; {len(found)} incidents of fishing with AIS on")
    for incident in found.itertuples():
        print(f"  {incident.vessel_id} {incident.start:%Y-%m-%d} {incident.tier}: {incident.reason}")


def other_ships(messages):
    """Ships declared as cargo ships, yachts and the like, judged as if they weren't and all the sea were closed."""
    batch = TrackBatch.from_frame(read_tracks(messages))
    setting = Setting.of(batch, load_run().chart)
    at_sea = shore_distance_nm(batch.lon, batch.lat) > 3
    work = Work(setting, Detectors(), at_sea, 0)
    heard_h, work_h = (setting.per_track(work.hours * among) for among in (at_sea, work.fishing))
    for name, types in ("other ships", NOT_FISHING), ("fishing vessels", ["fishing"]):
        these = batch.tracks["ship_type"].isin(types).to_numpy() & (heard_h >= OPEN_WATCH_H)
        watch, inspect = ((work_h[these] >= hours).sum() for hours in (OPEN_WATCH_H, OPEN_INSPECT_H))
        print(
            f"{these.sum()} {name}: at work for {work_h[these].sum():,.0f} of {heard_h[these].sum():,.0f} h at sea;",
            f"{watch} reach the hours of watch, {inspect} of inspect",
        )


def labelled_fishing(folder):
    batch, labels = SETS["pybossa"](folder)
    setting = Setting.of(batch, load_run().chart)
    trusted = (batch.tracks["vessel_id"] != BAD_LABELS).to_numpy()[setting.track]
    fishing = (labels > 0.5) & trusted & (shore_distance_nm(batch.lon, batch.lat) > 3)
    work = Work(setting, Detectors(), fishing, 0)
    print(f"Labelled fishing at sea: at work for {work.hours @ work.fishing:,.0f} of {work.hours @ fishing:,.0f} h")


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--senegal", type=Path, help="a run; the bundled one by default")
    parser.add_argument("--argentina", type=Path, help="a run trained there; by default the bundled one is borrowed")
    arguments = parser.parse_args()
    tracks = arguments.data / "tracks"
    (scratch / "licences.csv").write_text("mmsi\n663000001\n")
    unlisted = RankOptions(licences=scratch / "licences.csv")

    positions = tracks / "west_africa" / "senegal_663092000_SOKONE_2021.jsonl"
    sokone = rank_tracks(positions, arguments.senegal)
    print("SOKONE alone:", *sokone.vessels.loc[0, ["tier", "score", "reasons"]], sokone.record["thresholds"])
    in_plain_sight("Were it off the licence list", rank_tracks(positions, arguments.senegal, unlisted))
    reflagged = read_tracks(positions).assign(flag="ES")
    in_plain_sight("Were it under a foreign flag", rank_tracks(reflagged, arguments.senegal))
    other_ships(tracks / "unlabelled" / "gfw_raw_messages_jan2021.parquet")
    labelled_fishing(tracks / "fishing_labels")

    argentina = arguments.argentina or borrowing(real_chart(arguments.data, "Argentina"), scratch / "argentina")
    positions = tracks / "dark_vessels" / "gfw_jac_squid_jiggers.parquet"
    jiggers = rank_tracks(positions, argentina)
    in_plain_sight("\nThe jiggers" + ", with the ranker of Senegal" * (not arguments.argentina), jiggers)
    in_plain_sight("Were they off the licence list", rank_tracks(positions, argentina, unlisted))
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
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
