import json
import subprocess
import sys

import numpy as np
import optuna
import pandas as pd
import pytest

from darkwake.detectors.activity import ActivitySettings, SlimeMouldSampler, fit_activity, load_activity, paper
from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.labels import parse_labels
from darkwake.detectors.activity.paper_training import RANGES
from darkwake.detectors.activity.validation import fit_folds, labelled_folds, vessels_of
from darkwake.maps.geodesy import offset
from darkwake.tracks import TrackBatch

TINY = ActivitySettings(trees=15, network_steps=0)


@pytest.fixture
def rows():
    """Three boats that fish at 8 knots and not at 3, which the bundled model would never say."""
    rng, frames = np.random.default_rng(0), []
    for boat in "abc":
        fishing = np.repeat(rng.permutation(10) % 2, 15)
        speed_kn = 3 + 5 * fishing + rng.normal(0, 0.1, 150)
        lon, lat = offset(-18.5, 14.0, np.cumsum(speed_kn / 6), 0.0)
        times = pd.date_range("2024-03-15", periods=150, freq="10min")
        columns = {"vessel_id": boat, "timestamp": times, "lon": lon, "lat": lat, "speed_kn": speed_kn}
        frames.append(pd.DataFrame(columns | {"doing": np.where(fishing, "Hauling", "steaming")}))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", "0", "1.0", "0,25", "75%", None], {}, [1, 0, 1, 0.25, 0.75, np.nan]),
        (["Yes", "no", "TRUE", "False", "unknown"], {}, [1, 0, 1, 0, np.nan]),
        (["Hauling", "Setting", "notfishing", "Not Fishing", "non-fishing", "steaming"], {}, [1, 1, 0, 0, 0, 0]),
        (["Pêche", "en route", "au port"], {"ignore": ["Au port"]}, [1, 0, np.nan]),
        (["2.0", "1", "3", None], {"fishing": ["2"]}, [1, 0, 0, np.nan]),
        (["hauling", "setting", "mix"], {"fishing": ["HAULING"], "ignore": ["mix"]}, [1, 0, np.nan]),
    ],
)
def test_labels_are_read_as_people_type_them(cells, options, expected):
    np.testing.assert_array_equal(parse_labels(pd.Series(cells), **options)[0], expected)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.assign(doing=""), [], "every cell is blank"),
        (lambda rows: rows.replace("steaming", ""), [], "single class: all 225 are fishing"),
        (lambda rows: rows.replace("steaming", "MIX"), [], "'MIX' (225). Name each value that is with --fishing"),
        (lambda rows: rows.assign(doing=rows.index % 2 + 1), [], "can't tell whether these are fishing: '2'"),
        (lambda rows: rows, ["--fishing", "trawl"], "no position has 'trawl'"),
        (lambda rows: rows[:150], [], "Too few vessels"),
        (lambda rows: rows, ["--folds", 4], "Too few vessels: 4 folds"),
        (
            lambda rows: rows.assign(doing=rows["vessel_id"] == "a"),
            [],
            "Too few vessels have positions labelled fishing",
        ),
        (lambda rows: rows.drop(columns="doing"), [], "no column named doing"),
    ],
)
def test_labels_that_cant_be_learned_from_get_a_message(darkwake, rows, tmp_path, change, options, message):
    change(rows).to_csv(tmp_path / "t.csv", index=False)
    run = darkwake("activity", "train", tmp_path / "t.csv", "--label", "doing", "--out", tmp_path / "m", *options)
    assert run.status == 2
    assert message in run.err
    assert "t.csv" in run.err
    assert not (tmp_path / "m").exists()


def test_a_users_labels_are_learned_and_predicted(darkwake, rows, tmp_path):
    tracks, model, out = tmp_path / "t.csv", tmp_path / "m.activity", tmp_path / "p.csv"
    rows.assign(doing=rows["doing"].where(rows.index % 10 > 0)).sample(frac=1, random_state=0).to_csv(tracks)
    run = darkwake("activity", "train", tracks, "--label", "doing", "--out", model, "--quick", "--json")
    card = json.loads(run.out)
    assert (card["labelled_positions"], card["validation"]["folds"]) == (405, 3)
    assert card["validation"]["mcc"] > 0.95
    assert json.loads(darkwake("activity", "card", "--model", model).out) == card

    assert darkwake("activity", "predict", tracks, "--model", model, "--out", out).status == 0
    found = pd.read_csv(out)
    assert list(found)[:7] == ["vessel_id", "timestamp", "lon", "lat", "speed_kn", "course_deg", "p_fishing"]
    assert ((found["p_fishing"] > 0.5) == (rows["doing"] == "Hauling")).mean() > 0.98
    assert "exists already" in darkwake("activity", "predict", tracks, "--out", out).err
    assert "no place for p_fishing" in darkwake("activity", "predict", tracks, "--out", tmp_path / "p.nmea").err
    assert "no fishing activity model" in darkwake("activity", "card", "--model", tracks).err


def test_the_network_learns_and_is_saved_exactly(rows, tmp_path):
    batch, fishing = TrackBatch.from_frame(rows), (rows["doing"] == "Hauling").to_numpy()
    model = fit_activity(batch, fishing, settings=ActivitySettings(trees=2, network_steps=30))
    assert ((model.hindsight.network.log_odds(Fixes.of(batch), model.past.stride_h) > 0) == fishing).mean() > 0.9
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(load_activity(tmp_path / "m").predict(batch), model.predict(batch))


def test_weights_settle_labels_that_disagree(rows):
    batch, fast = TrackBatch.from_frame(rows), (rows["doing"] == "Hauling").to_numpy()
    dissenter = (rows["vessel_id"] == "a").to_numpy()
    model = fit_activity(batch, fast ^ dissenter, np.where(dissenter, 100, 1), TINY)
    assert ((model.predict_causal(batch) > 0.5) == ~fast).mean() > 0.9


def test_a_boat_at_rest_is_fishing_if_the_users_labels_say_so(rows):
    jigger = (rows["vessel_id"] == "a").to_numpy()
    rows.loc[jigger, ["lon", "speed_kn"]] = -18.5, 0.0
    batch = TrackBatch.from_frame(rows)
    assert fit_activity(batch, jigger, settings=TINY).predict(batch)[jigger].min() > 0.5


def test_no_fit_sees_the_labels_of_the_vessels_that_test_it(rows):
    vessels, labels = vessels_of(TrackBatch.from_frame(rows)), (rows["doing"] == "Hauling").to_numpy(float)
    folds = list(fit_folds(labels, labelled_folds(labels, vessels, 3, 0), lambda given: set(vessels[given >= 0])))
    assert [seen ^ set(vessels[mask]) for seen, mask in folds] == [{0, 1, 2}] * 3


def test_predicting_imports_neither_torch_nor_lightgbm():
    code = "import sys, darkwake.detectors.activity.jobs as jobs; jobs.load_activity()"
    code += "; sys.exit(' '.join({'torch', 'lightgbm', 'optuna', 'sklearn'} & set(sys.modules)) or None)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""


def test_the_papers_segments_and_features(rows):
    rows = rows[:30].assign(lon=np.arange(30) / 60.04, lat=0.0, speed_kn=np.arange(30.0), course_deg=[350, 10] * 15)
    rows.loc[10:, "timestamp"] += pd.Timedelta(hours=3)
    rows.loc[13:, "lon"] += 1
    place = paper.Place(np.full(30, 7.0), np.where(np.arange(30) < 24, 20.0, 1.0), np.full(30, 9.0))
    table = paper.paper_features(TrackBatch.from_frame(rows), place)
    assert table["segment"].tolist() == [0] * 10 + [1] * 3 + [2] * 11 + [3] * 6
    assert table.index[~table["kept"]].tolist() == [10, 11, 12]
    assert table.loc[5, list(paper.FEATURES)].tolist() == pytest.approx([7, 20, 600, 1, 6, 20, 2, 6, 5, 9, 3])


def test_the_papers_method_is_tuned_within_its_ranges(darkwake, rows, tmp_path):
    rows.to_parquet(tmp_path / "t.parquet")
    options = ["--method", "paper", "--population", 3, "--generations", 2, "--quick"]
    run = darkwake("activity", "train", tmp_path / "t.parquet", "--label", "doing", "--out", tmp_path / "m", *options)
    assert run.status == 0
    model = load_activity(tmp_path / "m")
    assert all(low <= model.card["tuned"][name] <= high for name, (low, high) in RANGES.items())
    assert ((model.predict(TrackBatch.from_frame(rows)) > 0.5) == (rows["doing"] == "Hauling")).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_slime_mould_finds_an_optimum_that_random_search_misses(sign):
    def bowl(trial):
        if trial.number == 3:
            raise optuna.TrialPruned
        x, y, z = (
            trial.suggest_float("x", 0, 10),
            trial.suggest_float("y", 1e-3, 1, log=True),
            trial.suggest_int("z", 1, 50),
        )
        return sign * 10 * ((x - 6) ** 2 + np.log(y / 0.05) ** 2 + ((z - 20) / 5) ** 2)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    best = []
    for sampler in SlimeMouldSampler(10, 15), optuna.samplers.RandomSampler(0):
        study = optuna.create_study(direction="minimize" if sign > 0 else "maximize", sampler=sampler)
        study.optimize(bowl, 150)
        best.append(abs(study.best_value))
    assert best[0] < best[1] / 5
