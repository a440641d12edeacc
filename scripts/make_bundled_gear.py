"""Train the bundled gear model on the openly licensed tracks, and print how it does on held-out vessels."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.detectors.gear import GearSettings, Method, TripRules
from darkwake.detectors.gear.examples import OTHER, examples_of
from darkwake.detectors.gear.model import BUNDLED_GEAR
from darkwake.detectors.gear.training import fit_gear
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg
from darkwake.tracks import TrackBatch, read_tracks
from darkwake.tracks.events.rules import KM_PER_NM

NAMED = {"Trawlers": "trawl", "Drifting longlines": "longline", "Purse seines": "purse_seine"}
PASSIVE = ("IRL_KY22_WKSSFGEO2_Anon.csv", "adriatic_passive_vessel_2017.csv")
SETTINGS = GearSettings(Method.profile, TripRules(shortest_h=12), unsure_below=0.9, folds=4)
"""Four folds, for there are four trawlers."""
CARD = {
    "use": "A coarse first guess at a fishing boat's gear, from its speeds and turns. A lead, never evidence.",
    "limits": "Few vessels, and none known to be West African. `other` is fixed gear, pole and line, and trolling. "
    "Jiggers, dredgers and ships that do not fish were never seen, and can be given any class. In an outside "
    "check on Chinese VMS tracks, under half of the gears that it named agreed with the labels.",
}


def gfw_rows(path: Path) -> pd.DataFrame:
    """The file has steps and turns but no positions. Those made here by dead reckoning serve only to find trips."""
    rows = pd.read_parquet(path).dropna(subset="gear")
    course = rows["course_change_deg"].astype(float).groupby(rows["mmsi"]).cumsum() % 360
    step_deg = rows["step_km"].astype(float).clip(upper=100) / KM_PER_NM / NM_PER_DEG
    east, north = ((step_deg * part(np.radians(course))).cumsum() for part in (np.sin, np.cos))
    return pd.DataFrame(
        {
            "vessel_id": rows["mmsi"].astype("str"),
            "timestamp": pd.to_datetime(rows.groupby("mmsi")["dt_s"].cumsum(), unit="s", utc=True),
            "lon": wrap_deg(east),
            "lat": np.abs(north % 40 - 20) - 10,
            "speed_kn": rows["speed_kn"],
            "course_deg": course,
            "gear": rows["gear"].map(NAMED).fillna(OTHER),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=BUNDLED_GEAR)
    arguments = parser.parse_args()
    folder = arguments.data / "tracks"
    gfw = gfw_rows(folder / "fishing_labels" / "gfw_features_no_positions.parquet")
    passive = [read_tracks(folder / "gear_labels" / name).assign(gear=OTHER)[list(gfw)] for name in PASSIVE]
    rows = pd.concat([gfw, *passive], ignore_index=True)
    batch = TrackBatch.from_frame(rows)
    gears = batch.tracks["vessel_id"].map(rows.groupby("vessel_id")["gear"].first())
    trained = fit_gear(examples_of(batch, gears.repeat(np.diff(batch.starts)), SETTINGS), SETTINGS)
    credit = (BUNDLED_GEAR.parent / "NOTICE.txt").read_text(encoding="utf-8")
    replace(trained.model, card=CARD | {"data": credit} | trained.model.card).save(arguments.out, overwrite=True)
    assert trained.validation is not None
    for level, scores in (("vessel", trained.validation.vessels), ("trip", trained.validation.trips)):
        print(f"\nHeld-out vessels, by {level}:", scores.confusion, sep="\n")
        for name, figures in scores.by_class.items():
            print(f"{name}: precision {figures['precision']}, recall {figures['recall']}, AUC {figures['roc_auc']}")


if __name__ == "__main__":
    main()
