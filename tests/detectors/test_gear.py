import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from darkwake.detectors.gear import GearSettings, Method, load_gear, paper, predict_gear, train_gear, training
from darkwake.detectors.gear.examples import examples_of
from darkwake.detectors.model_files import open_model, pack_estimator, write_model
from darkwake.files import InputError
from darkwake.tracks import TrackBatch

WORK = {"trawl": [3.0] * 16 + [1.5] * 2, "seine": [9.0] * 9 + [0.7] * 9, "<b>$刺网$": [1.2] * 15 + [6.0] * 3}
TRAWL, SEINE, NETS = WORK


def boat(name, gears, seed):
    """A trip of 15 hours for each of `gears`, each after 5 hours in port, reported every ten minutes."""
    random = np.random.default_rng(seed)
    speed = np.concatenate([[0.0] * 30 + WORK[gear] * 5 for gear in gears])
    speed *= random.normal(1, 0.04, len(speed))
    course = np.cumsum(random.normal(0, 5, len(speed))) % 360
    lon, lat = (np.cumsum(speed * part(np.radians(course))) / 360 for part in (np.sin, np.cos))
    times = pd.date_range("2024-03-01", periods=len(speed), freq="10min", tz="UTC")
    columns = {"lon": lon - 30 + seed % 3 * 10, "lat": lat + 5, "speed_kn": speed, "course_deg": course}
    return pd.DataFrame({"vessel_id": name, "timestamp": times, **columns, "gear": np.repeat(gears, 120)})


def fleet(each=4, seed=0):
    boats = [(gear, k) for gear in WORK for k in range(each)]
    return pd.concat([boat(f"{n:03}", [gear] * 3, seed + n) for n, (gear, _) in enumerate(boats)], ignore_index=True)


def examples(rows, settings):
    rows = rows.sort_values(["vessel_id", "timestamp"])
    return examples_of(TrackBatch.from_frame(rows), rows["gear"], settings)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("gear") / "fleet.gear"
    return train_gear(fleet(), "gear", path, GearSettings(folds=2, trees=20)), path


def test_a_saved_model_tells_new_boats_and_owns_up_to_those_it_cannot_judge(trained, darkwake, tmp_path):
    others = {
        "moored": boat("moored", [TRAWL], 1).iloc[:30],
        "brief": boat("brief", [TRAWL], 1).iloc[:42],
        "once": boat("once", [TRAWL], 1).iloc[50:51],
        "seldom": boat("seldom", [TRAWL] * 3, 1).iloc[::24],
        "ferry": boat("ferry", [SEINE], 1).iloc[30:].assign(speed_kn=6.0),
    }
    rows = pd.concat([fleet(2, seed=100), *others.values()])
    pd.concat([rows, rows[:2]]).drop(columns="gear").assign(type=4).to_csv(tmp_path / "new.csv", index=False)
    done = darkwake("gear", "predict", tmp_path / "new.csv", "--model", trained[1], "--out", tmp_path / "gear.csv")
    assert "unknown (5)" in done.out
    assert "rows: 2 repeat." in done.out
    table = pd.read_csv(tmp_path / "gear.csv", dtype={"vessel_id": str}, index_col="vessel_id")
    known = table.drop(list(others))
    assert known["gear"].to_dict() == rows.groupby("vessel_id")["gear"].first()[known.index].to_dict()
    assert known.filter(like="p_").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-3)
    assert table.loc[list(others)].filter(like="p_").isna().all(axis=None)
    assert table.loc[list(others), "note"].tolist() == [
        "does not move",
        "too short to judge",
        "too short to judge",
        "mostly heard over 3 h apart",
        "hardly at fishing speed",
    ]


def test_a_boat_that_changes_gear_has_one_for_each_trip(trained):
    rows = pd.concat([boat("a", [SEINE, TRAWL, NETS, TRAWL], 50).iloc[:-80], boat("b", [TRAWL], 1).iloc[:30]])
    table = predict_gear(rows, trained[1], by="trip")
    assert table["gear"].tolist() == [SEINE, TRAWL, NETS, "unknown", "unknown"]
    assert table["trip"].fillna(0).tolist() == [1, 2, 3, 4, 0]
    assert abs(table["start"][1] - pd.Timestamp("2024-03-02 01:00Z")) <= pd.Timedelta("10min")


def test_a_seldom_heard_track_is_judged_by_its_profile(trained):
    model, batch = trained[0].model, TrackBatch.from_frame(boat("a", [TRAWL] * 3, 7).iloc[::7])
    assert model.predict(batch)["gear"].tolist() == [TRAWL]
    pd.testing.assert_frame_equal(model.predict(batch), replace(model, classifier=None).predict(batch))


def test_the_report_keeps_class_names_as_text(trained):
    page = trained[1].with_name("fleet.gear.html").read_text(encoding="utf-8")
    assert "<b>$" not in page
    assert page.count("&lt;b&gt;$刺网$, EER 0.0%") == 2
    assert trained[0].validation.vessels.confusion.to_numpy().trace() == 12
    assert str(trained[0].validation.vessels.overall["accuracy"]) == "1.000"
    assert load_gear(trained[1]).card["validation"]["trips"]["confusion"][TRAWL][TRAWL] == 12


@pytest.mark.parametrize("area_deg", [None, 10.0])
def test_no_fold_trains_on_the_vessels_or_areas_that_it_tests(area_deg, trained, monkeypatch):
    settings, seen = GearSettings(area_deg=area_deg, folds=3), []
    chosen = examples(fleet().eval("lon = lon + 5"), settings)

    def fit(examples, features, rows, settings):
        seen.append(set(examples.pieces["vessel_id"].iloc[rows]))
        return trained[0].model

    monkeypatch.setattr(training, "_fit", fit)
    held = training.cross_validate(chosen, settings).held_out
    assert seen == [set(held["vessel_id"][held["fold"] != fold]) for fold in range(3)]
    assert (held["fold"].groupby(held.index % 3).nunique() == 1).all() == bool(area_deg)


def test_curation_accounts_for_every_trip():
    rows = pd.concat([fleet(2), boat("lone", [TRAWL], 9).assign(gear="dredge")], ignore_index=True)
    rows.loc[0:119, "gear"] = None
    rows.loc[200:239, "gear"] = SEINE
    rows.loc[360:719, "gear"] = "TRAWL "
    rows.loc[720:839, "gear"] = "Unknown"
    chosen = examples(rows, GearSettings())
    assert [name.lower().strip() for name in chosen.classes] == [NETS, SEINE, TRAWL]
    assert chosen.account == {"kept": 15, "no label": 2, "several gears": 1, "gear of only one vessel": 1}
    assert "dredge" in chosen.notes[0]
    moored = examples(pd.concat([fleet(2), boat("moored", [TRAWL], 1).iloc[:30]]), GearSettings())
    assert moored.notes[-1].endswith("nor tested on: 1.")
    assert examples(fleet(2).sample(frac=0.8, random_state=0), GearSettings()).period_s == 600
    strict = examples(fleet().drop(50), GearSettings("rf", strict=True, against_rest="Trawl"))
    assert strict.account == {"kept": 23, "not from stay to stay": 12, "a report is missing": 1}
    assert strict.classes == (TRAWL, "other")


def test_two_spellings_of_a_gear_are_one_class():
    rows = fleet(2)
    spellings = ["4", "4.0", "Purse-seine", "purse_seine", "d\u00e9rivant", "de\u0301rivant"]
    chosen = examples(rows.assign(gear=np.repeat(spellings, 360)), GearSettings())
    assert chosen.cases.groupby("label")["vessel_id"].sum().tolist() == ["000001", "004005", "002003"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.assign(gear=""), [], "blank or unknown on every row"),
        (lambda rows: rows.assign(lat=91), [], "no row has a usable position"),
        (lambda rows: rows.assign(gear="trawl"), [], "a single class, trawl"),
        (lambda rows: rows.assign(gear=rows.index), [], "takes up to 50"),
        (lambda rows: rows[rows["vessel_id"].isin(["000", "001", "002"])], [], "too few vessels"),
        (lambda rows: rows, ["--folds", "7"], "Too few vessels: 7 folds"),
        (lambda rows: rows, ["--against-rest", "pots"], "no class 'pots'"),
        (lambda rows: rows, ["--tune"], "need a method of the paper"),
    ],
)
def test_labels_that_cannot_be_learned_get_a_message_and_leave_no_file(change, options, message, darkwake, tmp_path):
    change(fleet(2)).to_parquet(tmp_path / "in.parquet")
    done = darkwake("gear", "train", tmp_path / "in.parquet", "--label", "gear", "--out", tmp_path / "m", *options)
    assert (done.status, message in done.err) == (2, True), done.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]


def test_the_papers_methods_learn_and_survive_saving(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(paper.GRIDS, "rf", {"trees": [5]})
    monkeypatch.setitem(paper.GRIDS, "svm", {"c": [10], "gamma": [1e3, 0.01]})
    monkeypatch.setitem(paper.GRIDS, "mlp", {"units": [16], "rate": [1e-7, 1e-2]})
    settings = GearSettings("rf+bigru", tune=True, epochs=12)
    chosen, methods = examples(fleet(6), settings), [m for m in Method if m.from_paper]
    trips = chosen.pieces
    features = paper.paper_features(chosen.batch, trips, 600.0, settings.method)
    fitted = paper.fit_paper(
        features, trips["label"].to_numpy(), trips["group"].to_numpy(), chosen.classes, settings, methods
    )
    assert (fitted["svm"].chosen["gamma"], fitted["mlp"].chosen["rate"]) == (0.01, 1e-2)
    batch = TrackBatch.from_frame(fleet(1, seed=200))
    for method in methods:
        model = replace(trained[0].model, method=method, classifier=fitted[method])
        table = model.predict(batch)
        assert table["gear"].tolist() == list(WORK), method
        if method in ("rf", "svm+bigru", "mlp"):
            model.save(tmp_path / method)
            pd.testing.assert_frame_equal(load_gear(tmp_path / method).predict(batch), table)
    fused = replace(fitted["rf+bigru"], chosen={"global_weight": 0.8}).probabilities(features)
    assert fused == pytest.approx(
        0.8 * fitted["rf"].probabilities(features) + 0.2 * fitted["bigru"].probabilities(features)
    )

    forest = fitted["rf"].estimator
    forest.estimators_[0].tree_.children_left[0] = 10**6
    for estimator, message in ((forest, "leads nowhere"), (subprocess.getoutput, "does not load")):
        assert_refused(tmp_path / "rf", "estimator.skops", pack_estimator(estimator), message)

    machine = (calibrated := fitted["svm"].estimator).calibrated_classifiers_[0].estimator
    for name, value, message in (
        ("_n_support", machine._n_support + np.int32([10**6, -(10**6), 0]), "support vectors"),
        ("_n_support", machine._n_support * 1000, "support vectors"),
        ("_dual_coef_", machine._dual_coef_[:1, :2].copy(), "support vectors"),
        ("_intercept_", np.zeros(10**4), "support vectors"),
        ("kernel", "precomputed", "no svm"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(machine, name, value)
            assert_refused(tmp_path / "svm+bigru", "estimator.skops", pack_estimator(calibrated), message)
    calibrated.calibrated_classifiers_[0].estimator = forest
    assert_refused(tmp_path / "svm+bigru", "estimator.skops", pack_estimator(calibrated), "no svm")


def assert_refused(path, name, member, message):
    with open_model(path, "gear", 1, "") as stored:
        write_model(
            bad := path.with_name("bad"), "gear", 1, stored.about, stored.members | {name: member}, overwrite=True
        )
    with pytest.raises(InputError, match=f"is damaged.*{message}"):
        load_gear(bad)


@pytest.mark.parametrize(
    ("pattern", "wrong", "message"),
    [
        (r"\nleft_child=-?\d+", "\nleft_child=1000000", "leads nowhere"),
        (r"\nright_child=-?\d+", "\nright_child=-1000000", "leads nowhere"),
        (r"\nleft_child=-?\d+", "\nleft_child=0", "not whole"),
        (r"\nsplit_feature=\d+", "\nsplit_feature=1000000", "not whole"),
        (r"\nnum_leaves=\d+", "\nnum_leaves=1000000", "not whole"),
        (r"\ndecision_type=\d+", "\ndecision_type=1", "not whole"),
        (r"(?s)\nTree=3\n.*(?=\nend of trees)", "", "missing"),
        (r"max_feature_idx=\d+", "max_feature_idx=1000000", "features"),
    ],
)
def test_damaged_trees_get_a_message(trained, tmp_path, pattern, wrong, message):
    trained[0].model.save(tmp_path / "m")
    text = re.sub(pattern, wrong, trained[0].model.classifier.trees, count=1)
    assert_refused(tmp_path / "m", "trees.txt", text.encode(), message)


def run(model, reports, heard, running=None):
    """Probabilities after each step, from reports of shape (5, steps, boats)."""
    running = running or model.running(reports.shape[2])
    return np.array([running.update(now, *reports[:, step]) for step, now in enumerate(heard)])


def test_the_running_model_knows_only_what_it_has_heard_so_far(trained):
    model, batch = trained[0].model, TrackBatch.from_frame(fleet(1, seed=300).iloc[::2])
    reports = np.array([batch.time_s, batch.lon, batch.lat, batch.speed_kn, batch.course_deg])
    reports, heard = reports.reshape(5, 3, -1).transpose(0, 2, 1), np.ones((180, 3), bool)
    chances = run(model, reports, heard)
    assert chances[:20] == pytest.approx(1 / 3)
    assert model.name(chances[10]).tolist() == ["unknown"] * 3
    assert model.name(chances[-1]).tolist() == list(WORK)
    whole = replace(model, method=Method.profile, classifier=None).predict(batch)
    assert chances[-1] == pytest.approx(whole.filter(like="p_").to_numpy(), abs=1e-5)

    swapped = np.concatenate([reports[:, :60], reports[:, 60:, ::-1]], axis=1)
    other = run(model, swapped, heard)
    assert (other[:60] == chances[:60]).all()
    assert np.abs(other[-1] - chances[-1]).max() > 0.1
    dark = run(model, swapped, heard & (np.arange(180) < 60)[:, None], running := model.running(3))
    assert (dark[60:] == chances[59]).all()
    running.restart(np.array([True, False, False]))
    again = run(model, reports, heard & [True, False, False], running)
    assert (again[:, 0] == chances[:, 0]).all()
    assert (again[:, 1:] == chances[59, 1:]).all()

    reports[3:] = np.nan
    assert model.name(run(model, reports, heard)[-1]).tolist() == list(WORK)


def test_the_bundled_model_names_a_tow_is_unsure_of_a_blend_and_stays_light(darkwake):
    model = load_gear()
    rows = pd.concat([boat("a", [TRAWL] * 4, 1), boat("b", [TRAWL, SEINE, NETS] * 2, 2)])
    table = model.predict(TrackBatch.from_frame(rows))
    assert table[["gear", "note"]].to_numpy().tolist() == [["trawl", ""], ["unknown", "no gear is likely enough"]]
    assert "CC BY 4.0" in json.loads(darkwake("gear", "card").out)["data"]
    code = "import sys, darkwake.detectors.gear as g; g.load_gear(); print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
