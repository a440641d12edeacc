"""Score the catch forecast on real logbooks, and measure what repairing labels does.

python benchmarks/forecast.py --data FOLDER [--part protocol|flips|iccat|surveys|speed]...
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from xgboost import XGBClassifier

from darkwake.effort.covariates import scaled
from darkwake.effort.forecast import ForecastSettings, forecast_catch
from darkwake.effort.forecast.classes import CLASSIFIERS, Classifier, Scorer, find_noise, noise_table
from darkwake.effort.validation_page import as_text

ICCAT = "catch/iccat_longline_monthly.parquet"
PAPER = ["paper_box=true", "year>=2016", "year<=2019"]


def plain(make: type, **options: object) -> Classifier:
    """A library's classifier with its own defaults, as the paper used."""

    def fit(x: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Scorer:
        model = make(random_state=seed, **options).fit(x, labels)
        return getattr(model, "predict_proba", lambda x: np.eye(classes)[model.predict(x)])

    return fit


MODELS = {"logistic regression": plain(LogisticRegression, max_iter=1000), **CLASSIFIERS}


def paper_records(data: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """The records of the paper's area and years, and their place, month and environment from 0 to 1."""
    records = pd.read_parquet(data / ICCAT).query("paper_box and 2016 <= year <= 2019")
    features = records.filter(regex="^(lon|lat|month|depth_m|clim_.*)$")
    return records, scaled(features, features)


def accuracy(model: Classifier, x: np.ndarray, labels: np.ndarray, test_x: np.ndarray, truth: np.ndarray) -> float:
    return float((model(x, labels, 2, 0)(test_x).argmax(axis=1) == truth).mean())


def protocol(data: Path) -> None:
    """The paper repairs the test labels too, with a model like the one that is then scored on them."""
    records, x = paper_records(data)
    labels, later = (records["alb_mt"] > 0).to_numpy(int), (records["year"] == 2019).to_numpy()
    for split, test in {"a random quarter": np.random.default_rng(0).random(len(x)) < 0.25, "2019": later}.items():
        rows = []
        for name, model in MODELS.items():
            finder = CLASSIFIERS["boosted trees"] if name == "SVM" else model
            mended, mended_test = (find_noise(x[part], labels[part], 2, 0, finder).repaired for part in (~test, test))
            cases = {
                "untouched": (labels[~test], labels[test]),
                "training repaired": (mended, labels[test]),
                "both repaired (INFLATED)": (mended, mended_test),
            }
            scores = {
                case: accuracy(model, x[~test], taught, x[test], truth) for case, (taught, truth) in cases.items()
            }
            rows.append({"model": name, **scores})
        print(f"\nAlbacore or none, in the paper's area, 2016 to 2019: accuracy on {split}")
        print(as_text(pd.DataFrame(rows)))
    for species in ("yft_mt", "alb_mt", "bet_mt"):
        cpue = (records[species] / records["hooks"]).to_numpy()
        suspect = find_noise(x, (cpue > np.quantile(cpue, 1 / 3)) * 1, 2).suspect
        print(f"\n{species}, cut at its first tertile\n{as_text(noise_table(cpue, suspect))}")


def flips(data: Path) -> None:
    """A made-up rule on the real covariates is learnable, so every wrong label is one that we flipped."""
    records, x = paper_records(data)
    rule = records[["clim_t100", "clim_wind", "clim_s0"]].rank(pct=True).fillna(0.5).to_numpy() @ [1, 0.7, -0.5]
    truth, rows = (rule > np.median(rule)) * 1, []
    for seed in range(3):
        chance = np.random.default_rng(seed)
        test = chance.random(len(x)) < 0.25
        flipped = chance.random((~test).sum()) < 0.2
        noisy = truth[~test] ^ flipped
        noise = find_noise(x[~test], noisy, 2, seed)
        found = {"flips found": noise.suspect[flipped].mean(), "suspects that are flips": flipped[noise.suspect].mean()}
        for name, model in MODELS.items():
            cases = {"clean": truth[~test], "flipped": noisy, "repaired": noise.repaired}
            scores = {case: accuracy(model, x[~test], taught, x[test], truth[test]) for case, taught in cases.items()}
            rows.append({"model": name, **found, **scores})
    table = pd.DataFrame(rows).groupby("model", sort=False).mean().reset_index()
    table["share of loss regained"] = (table["repaired"] - table["flipped"]) / (table["clean"] - table["flipped"])
    print(f"\nA learnable task with 20% of training labels flipped; means of 3 draws\n{as_text(table)}")


def report(title: str, path: Path, *, classes: bool = False, **settings: object) -> None:
    start = time.process_time()
    result = forecast_catch(path, settings=ForecastSettings(**settings))
    scores = result.rate_scores.assign(ratio=result.rate_scores["deviance"][0] / result.rate_scores["deviance"])
    print(f"\n{title}: tested on {result.periods['test']} ({time.process_time() - start:.0f} s of CPU)")
    print(as_text(scores), f"Classes by {result.choice[0]}; repaired: {result.choice[1]}", sep="\n")
    if classes:
        print(as_text(result.class_scores), as_text(result.zeros_by_effort), sep="\n")


def iccat(data: Path) -> None:
    report("Albacore", data / ICCAT, catch="alb_mt", classes=True)
    report("Albacore, without flags", data / ICCAT, catch="alb_mt", ignore=["flag"])
    report("Yellowfin", data / ICCAT, catch="yft_mt")
    report("Albacore, the paper's area and years", data / ICCAT, catch="alb_mt", where=PAPER, classes=True)


def surveys(data: Path) -> None:
    for name in ("yelloweye_longline", "pcod_trawl", "dogfish_trawl"):
        report(f"DFO {name}", data / f"catch/dfo_{name}.csv")


def speed(data: Path) -> None:
    """Find the noise, and fit the three classifiers with and without repair: ours, and with libraries' defaults."""
    records = pd.read_parquet(data / ICCAT).query("year >= 2016")
    features = records.filter(regex="^(lon|lat|month|depth_m|clim_.*)$")
    x, labels, test = scaled(features, features), (records["alb_mt"] > 0).to_numpy(int), records["year"] == 2021
    forest = plain(RandomForestClassifier)
    seconds = {}
    for name, models in {
        "ours": list(CLASSIFIERS.values()),
        "defaults": [forest, plain(SVC), plain(XGBClassifier)],
    }.items():
        start = time.process_time()
        taught = (labels[~test], find_noise(x[~test], labels[~test], 2, 0, models[0]).repaired)
        mean = np.mean([accuracy(model, x[~test], each, x[test], labels[test]) for model in models for each in taught])
        seconds[name] = time.process_time() - start
        print(f"{name}: {seconds[name]:.1f} s for {(~test).sum():,} records, mean accuracy {mean:.3f}")
    print(f"ratio {seconds['defaults'] / seconds['ours']:.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (protocol, flips, iccat, surveys, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", action="append", choices=[*parts, "all"], help="by default, protocol and flips")
    options = parser.parse_args()
    for name in parts if "all" in (options.part or ()) else options.part or ["protocol", "flips"]:
        parts[name](options.data)
