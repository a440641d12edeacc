from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest

from darkwake.detectors.activity import activity_scores, load_activity, memory, network
from darkwake.detectors.activity.features import BLOCK_ROWS, context_features, past_features
from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.labelled_sets import SETS, gfw_table
from darkwake.detectors.activity.model import BUNDLED, FORMAT_VERSION, KIND
from darkwake.detectors.model_files import open_model, pack_arrays, unpack_arrays, write_model
from darkwake.detectors.trees import Trees
from darkwake.files import InputError
from darkwake.maps.geodesy import NM_PER_DEG, bearing_deg, offset, wrap_deg
from darkwake.tracks import TrackBatch


@pytest.fixture(scope="module")
def model():
    return load_activity()


def track(hours, place_nm, speed_kn, name="a", lon=-18.0, lat=14.0):
    """Rows from offsets as east + i north."""
    lon, lat = offset(lon, lat, place_nm.real, place_nm.imag)
    times = pd.to_datetime(np.round(1.7e9 + 3600 * hours), unit="s")
    return pd.DataFrame({"vessel_id": name, "timestamp": times, "lon": wrap_deg(lon), "lat": lat, "speed_kn": speed_kn})


def trip(minutes, **where):
    """8 hours out at 9 knots, 20 of tows, and 8 home. Its label is NaN for an hour either side of each change."""
    hours = np.arange(0, 36, 1 / 60)
    towing = (hours > 8) & (hours < 28)
    speed_kn = np.where(towing, 3.2, 9) + np.random.default_rng(0).normal(0, 0.15, len(hours))
    course = np.where(towing, 1.2 + 2.9 * (hours // 2.5 % 2), np.pi * (hours > 18))
    rows = track(hours, np.cumsum(speed_kn / 60 * np.exp(1j * course)), speed_kn, **where)
    return rows.assign(label=np.where(np.abs(np.abs(hours - 18) - 10) < 1, np.nan, towing))[::minutes]


def wanderers(boats, steps, seed=0):
    """Boats that report at random, now and then without a speed or after days."""
    rng = np.random.default_rng(seed)
    frames = []
    for boat in range(boats):
        hours = np.cumsum(rng.choice([0.02, 0.3, 1, 100], steps, p=[0.3, 0.4, 0.297, 0.003]))
        speed_kn = np.repeat(rng.choice([0, 3, 9], steps), 12)[:steps] + rng.uniform(0, 0.5, steps)
        legs = speed_kn * np.diff(hours, prepend=0).clip(0, 1) * np.exp(1j * np.cumsum(rng.normal(0, 1, steps)))
        frames.append(track(hours, np.cumsum(legs), np.where(rng.random(steps) < 0.1, np.nan, speed_kn), str(boat)))
    return TrackBatch.from_frame(pd.concat(frames))


@pytest.mark.parametrize("minutes", [1, 10, 60, 120])
@pytest.mark.parametrize("columns", [[], ["speed_kn"]])
def test_tows_are_told_from_steaming_at_any_rate_with_or_without_speeds(model, minutes, columns):
    rows = trip(minutes)
    p_fishing = model.predict(TrackBatch.from_frame(rows.drop(columns=columns)))
    scores = activity_scores(rows["label"], p_fishing)
    assert min(scores["sensitivity"], scores["specificity"]) >= 0.85


@pytest.mark.parametrize("minutes", [1, 10, 60, 120])
def test_moored_at_anchor_and_on_a_slow_passage_are_not_fishing(model, minutes):
    hours, rng = np.arange(0, 24, minutes / 60), np.random.default_rng(1)
    error_nm = rng.normal(0, 0.005, (len(hours), 2)) @ [1, 1j]
    boats = [
        track(hours, error_nm, 0.0, "moored"),
        track(hours, 0.07 * np.exp(1j * hours / 2) + error_nm, rng.uniform(0, 0.4, len(hours)), "at anchor"),
        track(hours, 0.07 * np.exp(1j * hours / 2) + error_nm, np.nan, "at anchor, without speeds"),
        *(track(hours, knots * hours + error_nm, knots, f"passage {knots}") for knots in (2, 3, 4, 5)),
    ]
    assert model.predict(TrackBatch.from_frame(pd.concat(boats))).max() < 0.5


def test_the_antimeridian_and_the_other_tracks_change_nothing(model):
    alone = model.predict(TrackBatch.from_frame(trip(2)))
    rows = pd.concat([trip(7, name="0"), trip(2, lon=179.2), trip(3, name="b")])
    assert rows["lon"].min() < -179
    among = model.predict(TrackBatch.from_frame(rows))[(rows["vessel_id"] == "a").to_numpy()]
    np.testing.assert_allclose(among, alone, atol=1e-3)


def test_blocks_change_nothing(model, monkeypatch):
    fixes, stride_h = Fixes.of(wanderers(2, 2 * BLOCK_ROWS)).with_speeds(), model.past.stride_h
    rows = np.arange(len(fixes.track))
    for features in (past_features, context_features):
        every, some = (np.hstack(list(features(fixes, chosen, stride_h))) for chosen in (rows, rows[5::7]))
        np.testing.assert_array_equal(some, every[:, 5::7])
    whole = model.hindsight.network.log_odds(fixes, stride_h)
    monkeypatch.setattr(network, "_BLOCK_ROWS", 50)
    np.testing.assert_allclose(model.hindsight.network.log_odds(fixes, stride_h), whole, atol=1e-3)


def test_the_memory_holds_the_weighted_statistics_that_it_names():
    rng = np.random.default_rng(2)
    hours, speed_kn = np.cumsum(rng.integers(1, 12, 40) / 12), rng.uniform(0, 9, 40)
    place_nm = np.cumsum(rng.normal(0.5, 1, (40, 2)), axis=0)
    fixes = Fixes.of(TrackBatch.from_frame(track(hours, place_nm @ [1, 1j], speed_kn, lat=0.0)))
    column = next(past_features(fixes, np.array([39]), 0.08))[1 + len(memory.STRIDE_FEATURES) :, 0]
    found = dict(zip(memory.WINDOW_FEATURES, column.reshape(len(memory.SPANS_H), -1)[3], strict=True))
    weights = np.append(1, np.diff(hours)) * np.exp((hours - hours[-1]) / memory.SPANS_H[3])
    assert found["speed_kn"] == pytest.approx(np.average(speed_kn, weights=weights), rel=1e-4)
    assert found["spread_nm2"] == pytest.approx(np.trace(np.cov(place_nm.T, aweights=weights, ddof=0)), rel=1e-3)
    assert found["drift_kn"] == pytest.approx(np.hypot(*np.polyfit(hours, place_nm, 1, w=weights**0.5)[0]), rel=1e-3)


def test_speeds_derived_over_seconds_are_steadied_and_reported_ones_kept():
    seconds = np.arange(0, 1200, 4.0)
    east_nm = 6 * seconds / 3600 + np.random.default_rng(3).normal(0, 0.003, len(seconds))
    fixes = Fixes(np.zeros(len(seconds), int), seconds, east_nm / NM_PER_DEG, 0 * seconds, 0 * seconds + 6.1)
    by_leg = np.append(np.nan, np.abs(np.diff(east_nm)) * 900)
    assert np.nanstd(by_leg) > 2
    assert np.abs(fixes._replace(speed_kn=by_leg).with_speeds().speed_kn - 6).max() < 0.5
    assert (fixes.with_speeds().speed_kn == 6.1).all()


def test_following_boats_is_causal_and_equals_the_offline_figures(model):
    batch, rng = wanderers(5, 60), np.random.default_rng(4)
    offline = model.predict_causal(batch)
    assert offline.min() < 0.2 < 0.8 < offline.max()
    cut_s = np.median(batch.time_s)
    np.testing.assert_array_equal(model.predict_causal(batch.between(None, cut_s)), offline[batch.time_s <= cut_s])

    running, last = model.running(5), batch.starts[:-1] - 1
    running.update(True, batch.time_s[0] - 600, -18.0, 14.0, 3.0, 0.0)
    running.restart(np.ones(5, bool))
    while (waiting := last + 1 < batch.starts[1:]).any():
        heard = waiting & (rng.random(5) < 0.6)
        last = last + heard
        told = [np.where(heard, values[last], 7.0) for values in (batch.time_s, batch.lon, batch.lat, batch.speed_kn)]
        expected = np.where(last < batch.starts[:-1], 0, offline[last])
        np.testing.assert_array_equal(running.update(heard, *told, np.zeros(5)), expected)


def test_no_position_and_a_lone_one_get_figures(model):
    lone = TrackBatch.from_frame(trip(60)[:1].drop(columns="speed_kn"))
    for predict in (model.predict, model.predict_causal):
        assert predict(lone.between(0, 1)).shape == (0,)
        assert 0 <= predict(lone)[0] < 0.5


def test_the_trees_give_what_lightgbm_does():
    rng = np.random.default_rng(5)
    features = rng.normal(size=(1500, 4)).round(1).astype(np.float32)
    rows = lightgbm.Dataset(features, features[:, 0] * features[:, 1] + rng.normal(size=1500) > 0)
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, rows, 10)
    np.testing.assert_allclose(
        Trees.of(booster).log_odds(features.T), booster.predict(features, raw_score=True), atol=1e-5
    )


def test_the_network_gives_what_it_was_trained_to(model):
    import torch

    from darkwake.detectors.activity.network_training import scores

    fixes, weights = Fixes.of(TrackBatch.from_frame(trip(10))), model.hindsight.network
    links = network.neighbours(fixes, 0.08)
    sequence = torch.tensor(network.inputs(fixes, *links))[None]
    real = torch.tensor([[1.0] * len(fixes.track) + [0.0]])
    trained = scores([torch.tensor(array) for array in weights], sequence, real)[0, :-1]
    np.testing.assert_allclose(weights.log_odds(fixes, 0.08), trained, atol=1e-3)
    backwards = fixes.take(slice(None, None, -1))._replace(time_s=-fixes.time_s[::-1])
    np.testing.assert_allclose(network.inputs(backwards, *links)[-2::-1, network.REVERSED], sequence[0, :-1], atol=1e-2)


@pytest.mark.parametrize(("member", "name"), [("trees", "feature"), ("past", "left"), ("past", "starts")])
def test_a_model_with_an_index_out_of_bounds_is_refused(tmp_path, member, name):
    with open_model(BUNDLED, KIND, FORMAT_VERSION, "") as file:
        arrays = unpack_arrays(file.members[f"{member}.safetensors"])
    members = file.members | {f"{member}.safetensors": pack_arrays(arrays | {name: arrays[name] + 10**6})}
    write_model(tmp_path / "m", KIND, FORMAT_VERSION, file.about, members)
    with pytest.raises(InputError, match="damaged"):
        load_activity(tmp_path / "m")


def test_the_scores_are_the_papers():
    labels, p_fishing = [1, 1, 1, 0.7, 0, 0, 0.3, np.nan], [0.9, 0.8, 0.6, 0.2, 0.1, 0.7, 0.4, 0.9]
    expected = {"accuracy": 5 / 7, "sensitivity": 3 / 4, "specificity": 2 / 3, "mcc": 5 / 12, "positions": 7}
    assert activity_scores(labels, p_fishing) == pytest.approx(expected)


def test_rebuilt_tracks_turn_as_their_reported_courses_do(data):
    rows = gfw_table(data / "tracks" / "fishing_labels")
    legs = rows.assign(bearing=bearing_deg(rows["lon"].shift(), rows["lat"].shift(), rows["lon"], rows["lat"]))
    steady = legs[(legs["speed_kn"] > 7) & (legs["course_change_deg"].abs() < 3) & (legs["dt_s"] < 1500)]
    changes = steady[["bearing", "course_deg"]].diff()
    turns = changes[wrap_deg(changes["course_deg"]).abs() > 45]
    assert wrap_deg(turns["bearing"] - turns["course_deg"]).abs().median() < 5


def test_real_trawlers_are_judged_as_their_labellers_did(model, data):
    batch, labels = SETS["pybossa"](data / "tracks" / "fishing_labels")
    trawlers = batch.tracks["vessel_id"].isin(["227101600", "227579000", "228282000", "247121880"]).to_numpy()
    batch, labels = batch.select(trawlers), labels[np.repeat(trawlers, np.diff(batch.starts))]
    for feed in (batch, replace(batch, speed_kn=batch.speed_kn * np.nan)):
        assert activity_scores(labels, model.predict(feed))["mcc"] > 0.75
