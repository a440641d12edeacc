"""The bundled fishing detector on tracks that it never saw: labelled sets with positions, and boats that don't fish."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from activity_quality import speed_window, thinned

from darkwake.detectors.activity import QUICK, activity_scores, fit_activity, load_activity
from darkwake.detectors.activity.labelled_sets import SETS
from darkwake.detectors.activity.validation import fit_folds, labelled_folds, predict_at, vessels_of
from darkwake.tracks import TrackBatch
from darkwake.tracks.labelled import read_labelled

PYBOSSA = {
    "pybossa, 4 trawlers": ["227101600", "227579000", "228282000", "247121880"],
    "pybossa, longliner": ["431802000"],
    "pybossa, 2 with doubtful labels": ["224020170", "224082260"],
}
MERCHANT = ["cargo", "tanker", "passenger", "pleasure", "sailing"]


def ids_of(batch):
    return np.repeat(batch.tracks["vessel_id"].to_numpy(), np.diff(batch.starts))


def retrained(batch, labels, groups):
    """Out-of-fold figures of `activity train --quick` on this set alone."""
    fold = labelled_folds(labels, groups, min(5, len(np.unique(groups[~np.isnan(labels)]))), 0)
    p_fishing = np.full(len(labels), np.nan)
    for model, mask in fit_folds(labels, fold, lambda known: fit_activity(batch, known, settings=QUICK)):
        p_fishing[mask] = predict_at(model, batch, mask)
    return p_fishing


def labelled_sets(model, folder):
    gfw, gfw_labels = SETS["gfw"](folder)
    window, sets = speed_window(gfw.speed_kn, gfw_labels), {name: SETS[name](folder) for name in ("france", "seiners")}
    batch, labels = SETS["pybossa"](folder)
    for name, ids in PYBOSSA.items():
        sets[name] = batch.select(batch.tracks["vessel_id"].isin(ids).to_numpy()), labels[np.isin(ids_of(batch), ids)]
    for name, (batch, labels) in sets.items():
        p_fishing = model.predict(batch)
        row = {"set": name} | activity_scores(labels, p_fishing)
        row["speed window"] = activity_scores(labels, window(batch.speed_kn))["accuracy"]
        row["ratio"] = row["accuracy"] / row["speed window"]
        for minutes in (1, 15, 60, 120):
            sparse, rows = thinned(batch, minutes)
            row[f"{minutes} min"] = activity_scores(labels[rows], model.predict(sparse))["accuracy"]
        row["same rows, unthinned"] = activity_scores(labels[rows], p_fishing[rows])["accuracy"]
        without = replace(batch, speed_kn=np.full(len(labels), np.nan))
        row["no speed"] = activity_scores(labels, model.predict(without))["accuracy"]
        if name in ("france", "pybossa, 4 trawlers"):
            trips = np.cumsum(np.diff(batch.time_s, prepend=0) > 6 * 3600)
            groups = trips if name == "france" else vessels_of(batch)
            row["retrained"] = activity_scores(labels, retrained(batch, labels, groups))["accuracy"]
        yield row


def slowed_passages(ships, speed_kn):
    """Each real run of 3 hours or more at over 8 knots and near enough straight, at this speed instead."""
    rows = ships.to_frame()
    fast = (rows["speed_kn"] > 8) & (rows["timestamp"].diff().abs() < pd.Timedelta(hours=2))
    runs = []
    for number, run in rows[fast].groupby(((~fast) | (rows["vessel_id"] != rows["vessel_id"].shift())).cumsum()):
        since, factor = run["timestamp"] - run["timestamp"].iloc[0], run["speed_kn"].mean() / speed_kn
        steady = np.abs(np.exp(1j * np.radians(run["course_deg"])).mean()) > 0.95
        if since.iloc[-1] >= pd.Timedelta(hours=3) and steady:
            timestamp = run["timestamp"].iloc[0] + since * factor
            runs.append(run.assign(vessel_id=str(number), timestamp=timestamp, speed_kn=run["speed_kn"] / factor))
    return TrackBatch.from_frame(pd.concat(runs))


def not_fishing(model, tracks):
    ships = read_labelled(tracks / "unlabelled" / "gfw_raw_messages_jan2021.parquet", [])[0].batch
    ships = ships.select(ships.tracks["ship_type"].isin(MERCHANT).to_numpy())
    boats = pd.read_parquet(tracks / "gear_labels" / "tianchi2020_round2.parquet", filters=[("lat", ">", 1)])
    places = boats.groupby("id")[["lon", "lat"]]
    boats = boats[(places.transform("max") - places.transform("min")).max(axis=1) < 0.005]
    times = pd.to_datetime("2019" + boats["time"].astype("str"), format="%Y%m%d %H:%M:%S")
    lying = TrackBatch.from_frame(boats.assign(vessel_id=boats["id"], timestamp=times, speed_kn=boats["speed"]))
    cases = {"fishing boats that lie in one place": lying, "ships of other types": ships}
    cases |= {f"their passages, slowed to {speed_kn} kn": slowed_passages(ships, speed_kn) for speed_kn in (2, 3.5, 5)}
    for name, batch in cases.items():
        row = {"tracks": name, "count": len(batch.tracks), "positions": len(batch.time_s)}
        yield row | {"called fishing": np.mean(model.predict(batch) > 0.5)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    tracks, model = parser.parse_args().data / "tracks", load_activity()
    for rows in not_fishing(model, tracks), labelled_sets(model, tracks / "fishing_labels"):
        print(pd.DataFrame(rows).round(3).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
