"""Score the footprint on real cells, beside boosted trees on the environment alone.

python benchmarks/footprint.py --data FOLDER [--part baltic|segments|adriatic|fleet|gsa9|speed]...
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.neural_network import MLPRegressor

from darkwake.detectors.folds import splits
from darkwake.effort.footprint import Footprint, FootprintSettings, Layers, predict_footprint
from darkwake.effort.footprint.inputs import Inputs
from darkwake.effort.footprint.validation import agreement
from darkwake.effort.trees import explained
from darkwake.effort.validation_page import as_text
from darkwake.maps.geodesy import distance_nm

BALTIC = ["hours_OT_DMF", "hours_OT_SPF", "hours_SDN_DMF"]
NOT_RUSSIA = ["eez!=Russia"]
ADRIATIC_EFFORT = "maps/effort/mmsi_daily_adriatic_2016.csv.gz"


def run(title: str, *arguments: object, **options: object) -> Footprint:
    start = time.process_time()
    result = predict_footprint(*arguments, **options)
    print(f"\n{title} ({time.process_time() - start:.0f} s of CPU)\n{as_text(result.validation.scores)}")
    return result


def baltic(data: Path) -> None:
    """The design was chosen on three quarters of the blocks, so the other quarter is also scored alone."""
    for harbours in (data / "catch/baltic_trawlers_by_harbour.csv", None):
        settings = FootprintSettings(where=NOT_RUSSIA, repeats=3)
        title = f"Baltic, {'with' if harbours else 'without'} harbours; target: an unexplained_ratio of at most 0.8"
        result = run(title, data / "catch/baltic_cells.parquet", BALTIC[0], harbours=harbours, settings=settings)
        cells, held_out = result.cells, result.validation.held_out
        y = np.log1p(cells[BALTIC[0]].to_numpy())
        guesses = {name: np.log1p(effort[..., 0]) for name, effort in held_out.items()}
        if harbours:
            x = cells.drop(columns=["lon", "lat", "eez", "fi_all", BALTIC[0]]).to_numpy()
            guesses["scikit-learn's trees"] = peer = np.empty_like(guesses["model"])
            for repeat, fold in enumerate(result.validation.folds):
                for training, test in splits(fold):
                    trees = HistGradientBoostingRegressor(random_state=0).fit(x[training], y[training])
                    peer[repeat, test] = trees.predict(x[test]).clip(min=0)
        apart = ((np.floor(cells["lon"] / 0.75) + 2 * np.floor(cells["lat"] / 0.58)) % 4 == 0).to_numpy()
        for where, rows in {"all blocks": slice(None), "blocks kept out of the design": apart}.items():
            r2 = {name: explained(y[rows, None], each[:, rows].T).mean() for name, each in guesses.items()}
            for name in list(r2)[1:]:
                ratio = (1 - r2["model"]) / (1 - r2[name])
                print(f"  {where}: ours {r2['model']:.3f}, {name} {r2[name]:.3f}, unexplained ratio {ratio:.2f}")


def segments(data: Path) -> None:
    cells, harbours = data / "catch/baltic_cells.parquet", data / "catch/baltic_trawlers_by_harbour.csv"
    for model in ("kriging", "perceptrons"):
        settings = FootprintSettings(model=model, where=NOT_RUSSIA, repeats=1)
        print(run(f"Baltic, three métiers, {model}", cells, BALTIC, harbours=harbours, settings=settings).choices)


def adriatic(data: Path) -> None:
    """Blocks are whole cells of the effort, which is at 0.1 degrees, so that none lies on both sides of a split."""
    layers = Layers(effort={"hours": data / ADRIATIC_EFFORT}, depth=data / "maps/bathymetry/etopo5_global.tif")
    harbours = pd.read_csv(data / "catch/italy_trawlers_by_harbour.csv").drop(columns="n_with_vms")
    for model in ("kriging", "perceptrons"):
        result = run(
            f"Adriatic, GFW's hours of 2016, {model}",
            data / "catch/adriatic_cells.parquet",
            "hours",
            harbours=harbours,
            layers=layers,
            compare=data / "maps/effort/global_2015_0p1deg.tif",
            settings=FootprintSettings(model=model, block_deg=(0.8, 0.6), repeats=1),
        )
        print(f"  weighted kappa against the hours of 2015: {result.kappa:.2f}")


def italian_vessels(data: Path, cells: pd.DataFrame, harbours: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """(vessels, cells) of hours, and each vessel's harbour: by rule, the one that it fished nearest to."""
    days = pd.read_csv(data / ADRIATIC_EFFORT).query("247_000_000 <= mmsi < 248_000_000")
    by_bin = days.groupby(["lon_bin", "lat_bin", "mmsi"])["fishing_hours"].sum().unstack(fill_value=0)
    bins = pd.MultiIndex.from_arrays([np.floor(cells[axis] * 10).astype(int) for axis in ("lon", "lat")])
    hours = by_bin.reindex(bins, fill_value=0).to_numpy().T / 4
    hours = hours[hours.sum(axis=1) >= 200]
    apart_nm = distance_nm(*cells[["lon", "lat"]].to_numpy().T[..., None], *harbours[["lon", "lat"]].to_numpy().T)
    return hours, (hours @ np.exp(-apart_nm / 5)).argmax(axis=1)


def fleet(data: Path) -> None:
    """Hide all but 3% of a fleet whose effort is known, and predict the whole."""
    cells = pd.read_parquet(data / "catch/adriatic_cells.parquet")
    register = pd.read_csv(data / "catch/italy_trawlers_by_harbour.csv").query("gsa in ['GSA17', 'GSA18']")
    harbours = register[["lon", "lat"]].dropna().drop_duplicates()
    hours, home = italian_vessels(data, cells, harbours)
    truth, rows = hours.sum(axis=0), []
    for seed in range(4):
        some = np.random.default_rng(seed).choice(len(hours), round(0.03 * len(hours)), replace=False)
        counts = {"n_vessels": home, "n_tracked": home[some]}
        table = harbours.assign(**{name: np.bincount(each, minlength=len(harbours)) for name, each in counts.items()})
        tracked = cells.assign(hours=hours[some].sum(axis=0))
        maps = {"tracked hours times the fleets' ratio": tracked["hours"].to_numpy() * len(hours) / len(some)}
        for model in ("kriging", "perceptrons"):
            settings = FootprintSettings(model=model, folds=2, repeats=1)
            maps[model] = predict_footprint(tracked, "hours", harbours=table, settings=settings).predicted["hours_mean"]
        for name, effort in maps.items():
            scores = {"r2": float(explained(np.log1p(truth), np.log1p(effort))), "kappa": agreement(effort, truth)[0]}
            rows.append({"map": name, **scores, "total_ratio": effort.sum() / truth.sum()})
    print(f"\nAdriatic: {len(hours)} Italian vessels from {len(some)} of them; means of 4 draws")
    print(as_text(pd.DataFrame(rows).groupby("map", sort=False).mean().reset_index()))


def gsa9(data: Path) -> None:
    cells, harbours = data / "catch/gsa9_trawl_hours_by_length.csv", data / "catch/italy_trawlers_by_harbour.csv"
    for model in ("kriging", "perceptrons"):
        settings = FootprintSettings(model=model)
        result = run(f"GSA 9, {model}", cells, "fishing_hours", harbours=harbours, settings=settings)
        whole, tracked = (result.predicted[f"fishing_hours_VL1215{kind}"].sum() for kind in ("", "_tracked"))
        print(f"  12 to 15 m: the whole fleet has {whole / tracked:.1f} times the tracked vessels' hours")


def speed(data: Path) -> None:
    """The choice of a first stage's hidden size, from 1 to 10."""
    from darkwake.effort.footprint.perceptrons import Cascade

    cells = pd.read_parquet(data / "catch/baltic_cells.parquet")
    x = cells.select_dtypes("number").drop(columns=["lon", "lat", *BALTIC])
    x, y = ((x - x.min()) / (x.max() - x.min())).to_numpy(np.float32), np.log1p(cells[BALTIC[:1]].to_numpy())
    columns = np.arange(x.shape[1])
    inputs = Inputs(x, columns, 0 * columns, list(map(str, columns)), x[:, :2], 3.0)
    blocks = (cells["lon"] // 0.75 * 1000 + cells["lat"] // 0.58).to_numpy()
    Cascade(inputs.take(np.arange(99)), y[:99], blocks[:99], 0)  # Torch loads its optimisers on first use.
    start = time.process_time()
    Cascade(inputs, y, blocks, 0)
    ours, start = time.process_time() - start, time.process_time()
    with warnings.catch_warnings(action="ignore"):
        for hidden in range(1, 11):
            options = {"activation": "logistic", "learning_rate_init": 0.04, "batch_size": 256, "max_iter": 14}
            MLPRegressor(hidden_layer_sizes=(hidden,), early_stopping=True, **options).fit(x, y[:, 0])
    peer = time.process_time() - start
    print(
        f"\nTen hidden sizes, 1,000 steps each: ours {ours:.1f} s, scikit-learn {peer:.1f} s, ratio {peer / ours:.1f}"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (baltic, segments, adriatic, fleet, gsa9, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", action="append", choices=[*parts, "all"], help="by default, baltic")
    options = parser.parse_args()
    for name in parts if "all" in (options.part or ()) else options.part or ["baltic"]:
        parts[name](options.data)
