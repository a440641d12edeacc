from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from darkwake.detectors.gear import TripRules
from darkwake.detectors.gear import global_features as paper
from darkwake.detectors.gear.movement import movement_table
from darkwake.detectors.gear.paper import under_sample
from darkwake.detectors.gear.pen import TIME_FUNCTIONS, TanhScale, time_functions
from darkwake.detectors.gear.scores import mean_of, score
from darkwake.detectors.gear.signals import signals_of
from darkwake.detectors.gear.trips import find_pieces
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg
from darkwake.tracks import TrackBatch


def sail(*legs, name="a", lon=0.0):
    """Legs of (hours, knots, course) on the equator, reported every ten minutes."""
    speed, course = (np.concatenate([np.full(round(6 * leg[0]), leg[k], float) for leg in legs]) for k in (1, 2))
    speed, course = np.append(speed, speed[-1]), np.append(course, course[-1])
    east, north = (np.append(0, np.cumsum(speed * f(np.radians(course)))[:-1]) / 6 for f in (np.sin, np.cos))
    times = pd.date_range("2024-03-01", periods=len(speed), freq="10min", tz="UTC")
    places = {"lon": wrap_deg(lon + east / NM_PER_DEG), "lat": north / NM_PER_DEG}
    return pd.DataFrame({"vessel_id": name, "timestamp": times, **places, "speed_kn": speed, "course_deg": course})


def trips_of(*frames):
    batch = TrackBatch.from_frame(pd.concat(frames))
    return batch, find_pieces(batch, TripRules()).query("trip")


def signals(*frames):
    (only,) = signals_of(*trips_of(*frames), 600.0)
    return only


def wander(seed, **place):
    random = np.random.default_rng(seed)
    return sail(*((1 / 6, random.uniform(0.5, 8), random.normal(k, 50)) for k in range(200 + seed)), **place)


def test_stays_and_silences_end_trips_and_each_gets_its_cause():
    port = (5, 0, 0)
    rows = sail(port, (4, 3, 90), (4, 3, 270), port, (1, 4, 0), (1, 4, 180), port, (6, 9, 90), port, (40, 3, 0))
    trips = trips_of(rows.drop(rows.index[-200:-30]))[1]
    assert trips["hours"].round(1).tolist() == [8, 2, 6, 6.7, 4.8]
    assert trips["cause"].tolist() == ["", "too short to judge", "hardly at fishing speed", "", ""]
    assert trips["whole"].tolist() == [True, True, True, False, False]
    # With the transponder off from half a mile out, the silence is the stay.
    assert trips_of(rows.iloc[30:78], rows.iloc[150:187])[1]["hours"].round(1).tolist() == [7.8, 6]


def test_global_features_of_a_trip_worked_out_by_hand():
    pen = signals(sail((2, 9, 90), (4, 3, 0), (1, 6, 270), (3, 2, 270)))
    features = dict(enumerate(paper.global_features(pen)[0], 1))
    total_h, down_h = 61 / 6, 43 / 6
    expected = {
        1: total_h,
        2: 2,
        8: 1,
        13: 7 / total_h,
        17: 18 / 6,
        22: down_h / total_h,
        36: 18 / 60,
        42: 2 / down_h,
        53: np.hypot(18, 12) / (18 * 12),
        67: 12 / 60,
        71: np.arctan2(12, -6),
        77: np.arctan2(12, -12),
        78: np.pi / 2,
        79: 2 / down_h,
    }
    assert {rank: features[rank] for rank in expected} == pytest.approx(expected, rel=1e-3)
    assert np.isnan([features[52], features[88]]).all()
    assert sum(features[rank] for rank in (34, 51, 57, 66, 56, 63, 73, 61)) == pytest.approx(1)
    groups = (paper.time_features, paper.kinematic_features, paper.direction_features, paper.geometry_features)
    assert [len(group(paper._Signature(pen, 10))) for group in groups] == [25, 25, 18, 32]


def test_time_functions_of_a_circle():
    local = time_functions(signals(sail(*((1 / 6, 4, 5 * k) for k in range(144)))))
    turning = np.radians(30)
    inner = pd.DataFrame(local[6:-6], columns=TIME_FUNCTIONS)
    expected = {"velocity": 4, "angle'": -turning, "course'": turning, "pressure": 0.2, "velocity_ratio_5": 1}
    expected |= {"log_radius": np.log(4 / turning), "acceleration": 4 * turning, "step_angle'": -turning}
    for name, value in expected.items():
        assert inner[name].to_numpy() == pytest.approx(value, rel=0.01), name
    assert local.shape[1] == 27


def test_features_of_a_trip_depend_on_neither_its_neighbours_nor_its_longitude():
    alone, among = [wander(1)], [wander(0, name="0"), wander(1, lon=179.99), wander(2, name="z")]
    assert paper.global_features(signals(*among))[1] == pytest.approx(
        paper.global_features(signals(*alone))[0], rel=1e-5, abs=1e-6, nan_ok=True
    )
    one, other = (movement_table(*trips_of(*frames), 600.0).to_numpy() for frames in (alone, among))
    assert other[1] == pytest.approx(one[0], rel=1e-4, abs=1e-4, nan_ok=True)


def test_movement_features_count_tows_and_pass_over_a_silence():
    rows = sail(*[(3, 3.2, 90), (1, 1, 0)] * 6, (10, 8, 0))
    batch, trips = trips_of(rows.drop(rows.index[146:-1]))
    features = movement_table(batch, trips, 600.0).iloc[0]
    assert features[["tow_bout_h", "drift_longest_h", "speed_q50"]].tolist() == pytest.approx([3, 1, 3.2])
    assert features["share_steam"] < 0.03
    later = movement_table(
        replace(batch, time_s=batch.time_s + 3e4), trips.eval("start_s = start_s + 3e4\nend_s = end_s + 3e4"), 600.0
    )
    pd.testing.assert_series_equal(later.iloc[0], features)


def test_tanh_normalisation():
    scale = TanhScale.fit(np.array([[1.0, np.nan], [3.0, np.nan]]))
    assert scale.normalised(np.array([[102.0, np.nan]]))[0] == pytest.approx([(np.tanh(1) + 1) / 2, 0.5])
    assert scale.spread(np.array([[3.0, np.nan]]))[0] == pytest.approx([1, 0], abs=1e-4)


def test_under_sampling_balances_without_repeats():
    label = np.repeat([0, 1, 2], [50, 7, 20])
    assert np.bincount(label[np.unique(under_sample(label))]).tolist() == [7, 7, 7]
    assert np.bincount(label[under_sample(label, 5)]).tolist() == [5, 5, 5]


def test_scores_agree_with_scikit_learn_and_intervals_widen_with_groups():
    random = np.random.default_rng(0)
    label = (random.random(3000) < 0.3).astype(int)
    shift = np.repeat(random.normal(0, 0.4, 15), 200)
    chance = stats.norm.cdf(random.normal(0, 1, 3000) + (2 * label - 1) * (1 + shift)).round(2)
    chances, said = np.column_stack([1 - chance, chance]), (chance > 0.5).astype(int)
    cases = pd.DataFrame({"label": label, "group": np.arange(3000), "fold": np.arange(3000) % 5})
    scores = score(cases, chances, said, ("other", "trawl"))
    trawl, (false_alarms, misses, _) = scores.by_class["trawl"], metrics.det_curve(label, chance)
    assert scores.overall["balanced_accuracy"].value == pytest.approx(metrics.balanced_accuracy_score(label, said))
    assert trawl["average_precision"].value == pytest.approx(metrics.average_precision_score(label, chance))
    assert trawl["roc_auc"].value == pytest.approx(metrics.roc_auc_score(label, chance))
    assert trawl["eer"].value == pytest.approx(misses[np.abs(false_alarms - misses).argmin()], abs=0.005)
    value, low, high = scores.overall["accuracy"]
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(value * (1 - value) / 3000), rel=0.2)
    grouped = score(cases.assign(group=cases.index // 200), chances, said, ("other", "trawl")).overall["accuracy"]
    assert grouped.high - grouped.low > 2 * (high - low)
    folds = np.array([0.7, 0.75, 0.8, 0.72])
    assert mean_of(folds)[1:] == pytest.approx(stats.t.interval(0.95, 3, folds.mean(), stats.sem(folds)))
