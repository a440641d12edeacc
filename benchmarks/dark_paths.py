"""How often the dark-path map's 90% region holds the positions of a real track that were hidden from it.

Stretches at sea are masked, and mapped from their two ends (closed) or from the first alone (open). The peer is the
ellipse that the vessel could have reached, which needs no model. The map's settings were tuned on the sets marked so.

python benchmarks/dark_paths.py --data FOLDER [--model RUN]
"""

import argparse
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.agents.runs import load_run
from darkwake.maps.world import shore_distance_nm
from darkwake.scoring.dark_paths import DarkPaths
from darkwake.tracks import TrackBatch, read_tracks

LENGTHS_H = (6, 12, 24, 72, 168)
HEARD_SHARE, AT_SEA_NM, STEP_H = 0.7, 3.0, 3.0
"""A stretch is masked only if this share of it has positions at most `STEP_H` apart, and both its ends are at sea."""


def tuning_sets(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "border_dev (tuned on)", read_tracks(data / "ranking/border_dev.parquet")
    with zipfile.ZipFile(data / "tracks/fishing_labels/gfw_pybossa_2016_05_18.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".csv") and "MACOSX" not in name]
        rows = pd.concat([pd.read_csv(archive.open(name), usecols=range(5)) for name in names])
    yield "GFW longliners and trawlers (tuned on)", read_tracks(rows)


def held_out_sets(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "squid jiggers", read_tracks(data / "tracks/dark_vessels/gfw_jac_squid_jiggers.parquet")
    raw = read_tracks(data / "tracks/unlabelled/gfw_raw_messages_jan2021.parquet")
    yield "raw messages, fishing vessels", raw[raw["ship_type"] == "fishing"]


def masks(batch: TrackBatch, hours: float, count: int) -> list[tuple[int, int, np.ndarray]]:
    """Stretches drawn evenly over time: the rows of both ends, and the hours that each hidden position stands for."""
    random, track = np.random.default_rng(0), np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))
    step_h = np.diff(batch.time_s, append=np.inf) / 3600
    step_h[(step_h > STEP_H) | (np.diff(track, append=-1) != 0)] = 0
    found = []
    for first in random.choice(len(track), 200 * count, p=step_h / step_h.sum()):
        times_h = (batch.time_s[first : batch.starts[track[first] + 1]] - batch.time_s[first]) / 3600
        apart = int(np.searchsorted(times_h, hours))
        weights = step_h[first + 1 : first + apart]
        if apart < len(times_h) and times_h[apart] < 1.25 * hours and weights.sum() >= HEARD_SHARE * hours:
            found.append((first, first + apart, weights))
    ends = np.array([mask[:2] for mask in found[: 4 * count]], int).reshape(-1, 2)
    at_sea = (shore_distance_nm(batch.lon[ends], batch.lat[ends]) > AT_SEA_NM).all(axis=1)
    return [found[k] for k in np.flatnonzero(at_sea)[:count]]


def measure(paths: DarkPaths, batch: TrackBatch, stretches: list, closed: bool) -> pd.DataFrame:
    """One row a stretch. One that gets no map holds nothing."""
    rows = []
    for first, last, weights in stretches:
        hours, began = (batch.time_s[last] - batch.time_s[first]) / 3600, time.process_time()
        found = paths.map_between(batch, first, last if closed else -1, hours)
        row = {"ms": 1000 * (time.process_time() - began), "held": 0.0, "held_50": 0.0, "mapped": found is not None}
        if found is not None:
            hidden = batch.lon[first + 1 : last], batch.lat[first + 1 : last]
            row |= {"held": np.average(found.holds(*hidden), weights=weights)}
            row |= {"held_50": np.average(found.holds(*hidden, 0.5), weights=weights)}
            row |= {"ours": found.area_nm2(), "ellipse": found.reachable_nm2}
        rows.append(row)
    return pd.DataFrame(rows, columns=["ms", "held", "held_50", "mapped", "ours", "ellipse"])


def summary(rows: pd.DataFrame) -> dict[str, str]:
    ratio = rows["ours"] / rows["ellipse"]
    return {
        "stretches": f"{len(rows)}",
        "no map": f"{(~rows['mapped']).sum()}",
        "in 90% region": f"{rows['held'].mean():.1%}",
        "s.e.": f"{rows['held'].sem():.1%}",
        "in 50%": f"{rows['held_50'].mean():.0%}",
        "ours nm2": f"{rows['ours'].median():,.0f}",
        "ellipse nm2": f"{rows['ellipse'].median():,.0f}",
        "ratio": f"{ratio.median():.3f}",
        "worst ratio": f"{ratio.max():.2f}",
        "ms a map": f"{rows['ms'].median():.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--stretches", type=int, default=60, help="of each length, in each set")
    options = parser.parse_args()
    paths = DarkPaths.of(load_run(options.model))
    for name, rows in (*tuning_sets(options.data), *held_out_sets(options.data)):
        batch, table = TrackBatch.from_frame(rows), {}
        stretches = {hours: found for hours in LENGTHS_H if (found := masks(batch, hours, options.stretches))}
        for kind in "closed", "open":
            measured = {
                f"{hours} h": measure(paths, batch, each, kind == "closed") for hours, each in stretches.items()
            }
            measured["all"] = pd.concat(measured.values())
            table |= {(kind, length): summary(each) for length, each in measured.items()}
        print(f"\n{name}\n{pd.DataFrame.from_dict(table, 'index').to_string()}", flush=True)


if __name__ == "__main__":
    main()
