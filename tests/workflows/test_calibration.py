import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from darkwake.agents import RankerSettings, load_run
from darkwake.agents.policy import Policy
from darkwake.agents.recipes import TRIP_SAC
from darkwake.agents.runs import BUNDLED, RANKER, create_run
from darkwake.agents.synthetic import generate
from darkwake.envs import Gear, TripWeights
from darkwake.scoring import rank_tracks
from darkwake.tracks import ReadOptions, read_tracks
from darkwake.tracks.reception import Reception
from darkwake.tracks.reception_fit import fit_reception
from darkwake.workflows.calibration import CalibrationSettings, calibrate
from darkwake.workflows.calibration.matching import Matcher
from darkwake.workflows.calibration.reward import Gap, Reward, ascend
from darkwake.workflows.calibration.sample import draw_sample

QUICK = CalibrationSettings(
    boats=100,
    first_rounds=0,
    rounds=2,
    round_updates=10,
    final_updates=10,
    last_rounds=3,
    shape_rounds=1,
    ranker=RankerSettings(6, 150, 40),
)
GEARS = (
    Gear("<b>pots</b>", 0.3, speed_kn=1.8, ground_nm=5, ground_h=12, hop_nm=14, set_h=6, haul_h=0.5),
    Gear("beam", 0.7, speed_kn=4.4, ground_nm=9, ground_h=18, hop_nm=20, set_h=9, haul_h=0.5),
)
NO_OUTAGES = Reception(replace(Reception().class_a, outages_per_day=0.0, fades_per_day=0.0, port_silent_share=0.0))


def run_like_bundled(folder, policy=None, **changes):
    bundled = load_run()
    run = create_run(folder, bundled.chart, replace(bundled.recipe, **changes))
    run.save_policy("trip", policy or bundled.policy("trip"))
    for name in RANKER, "rogue.safetensors":
        (run.folder / name).write_bytes((BUNDLED / name).read_bytes())
    return run


def fleet_of(run, vessels, rogue_share):
    out = run.folder / "fleet.parquet"
    return generate(
        out, model=run, vessels=vessels, days=3, rogue_share=rogue_share, interval="15min", reception=NO_OUTAGES
    )


def sample_of(tracks, labels=None, most=1500):
    run = load_run()
    return draw_sample(tracks, run, run.chart, most, np.random.default_rng(0), labels, None, ReadOptions())


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Fast boats with two gears of their own, heard every 15 minutes without a break. One in ten is a rogue."""
    trip = replace(load_run().recipe.trip, gears=GEARS, speed_kn=12.0)
    made = fleet_of(run_like_bundled(tmp_path_factory.mktemp("true"), trip=trip), 120, 0.1)
    labels = pd.read_csv(made.labels, dtype={"vessel_id": str})
    return read_tracks(made.tracks).merge(labels[["vessel_id", "gear", "rogue"]])


@pytest.fixture(scope="module")
def calibrated(fleet, tmp_path_factory):
    """SAC has too few updates here to learn anything, so its rate is one at which it unlearns nothing either."""
    folder = tmp_path_factory.mktemp("calibrated")
    start = run_like_bundled(folder / "start", trip_sac=replace(TRIP_SAC, learning_rate=1e-6))
    return calibrate(fleet.drop(columns="rogue"), folder / "run", start, gear="gear", settings=QUICK)


def test_each_gears_share_and_speeds_are_found(calibrated, fleet):
    trip, shares = calibrated.run.recipe.trip, fleet.groupby("vessel_id")["gear"].first().value_counts(normalize=True)
    assert [gear.name for gear in trip.gears] == [gear.name for gear in GEARS]
    for fitted, true in zip(trip.gears, GEARS, strict=True):
        assert fitted.speed_kn == pytest.approx(true.speed_kn, rel=0.2)
        assert fitted.share == pytest.approx(shares[true.name], abs=0.1)
        assert fitted.pace * trip.speed_kn == pytest.approx(12, rel=0.12)
    before, after = calibrated.record["distances"].values()
    assert after["speed"] < before["speed"] / 2 and after["interval"] < before["interval"] / 2


def test_generate_and_rank_use_the_run_and_its_reception(calibrated, fleet, tmp_path):
    made = read_tracks(generate(tmp_path / "made.parquet", model=calibrated.run.folder, vessels=20, days=2).tracks)
    assert made.groupby("vessel_id")["timestamp"].diff().median().total_seconds() == pytest.approx(900, rel=0.05)
    vessels = rank_tracks(fleet, calibrated.run.folder).vessels
    assert vessels["vessel_id"].head(8).isin(fleet["vessel_id"][fleet["rogue"]]).sum() >= 6
    assert calibrated.run.policy_path("rogue").read_bytes() == (BUNDLED / "rogue.safetensors").read_bytes()


def test_the_report_keeps_text_as_text_and_names_no_vessel(calibrated, fleet):
    page, record = calibrated.report.read_text(), (calibrated.run.folder / "calibration.json").read_text()
    assert "&lt;b&gt;pots" in page and "<b>pots" not in page and page.count("data:image/png") == 3
    assert json.loads(record) == calibrated.record
    assert not any(vessel in page or vessel in record for vessel in set(fleet["vessel_id"]))


def test_a_few_rogues_do_not_make_going_dark_normal(calibrated, fleet):
    weights, start = calibrated.run.recipe.trip.weights, load_run().recipe.trip.weights
    assert (weights.silence, weights.exposure) == (start.silence, start.exposure) and weights.turning != start.turning
    lawful = sample_of(fleet[~fleet["rogue"]])
    clean = fit_reception(lawful.intervals, Reception()).class_a.outages_per_day
    dark_spells = (fleet[fleet["rogue"]].groupby("vessel_id")["timestamp"].diff() > pd.Timedelta("3h")).sum()
    unscreened = dark_spells / calibrated.record["counts"]["days_under_way"]
    assert calibrated.run.recipe.reception.class_a.outages_per_day - clean < 0.3 * unscreened
    assert lawful.counts["spans_set_aside"] <= 2 < calibrated.record["counts"]["spans_set_aside"]


def test_boats_that_turn_more_than_the_policy_lower_the_turning_weight(tmp_path):
    run = load_run()
    steady = run.policy("trip")
    wobbly = Policy(dict(steady.weights) | {"log_std.bias": steady.weights["log_std.bias"] + np.float32([0, 2.2, 0])})
    slopes = []
    for name, real, simulated in ("a", wobbly, steady), ("b", steady, wobbly):
        sample = sample_of(fleet_of(run_like_bundled(tmp_path / name, real), 60, 0).tracks)
        matcher = Matcher(sample, run.chart, run.recipe, 60, np.random.default_rng(0))
        matcher.fit_reward(simulated, 0.4)
        slopes.append(np.log(matcher.settings.weights.turning / run.recipe.trip.weights.turning))
    assert slopes[0] < -0.1 and slopes[1] > 0.2


def test_confirmed_cases_teach_the_rogues_margin_and_weights(tmp_path):
    """These poachers go dark 8 nm out, and the model's at 2."""
    run = load_run()
    roles = replace(run.recipe.trip.roles, dark_fisher=0.0)
    made = fleet_of(
        run_like_bundled(tmp_path / "true", trip=replace(run.recipe.trip, caution_nm=8.0, roles=roles)), 80, 0.35
    )
    sample = sample_of(made.tracks, made.labels)
    assert sample.counts["confirmed_vessels"] == 28 and sample.counts["cases"] > 10
    assert not set(sample.lawful.tracks["vessel_id"]) & set(sample.cases.tracks["vessel_id"])
    matcher = Matcher(sample, run.chart, run.recipe, 160, np.random.default_rng(0))
    matcher.fit_reward(run.policy("trip"), 0.4)
    matcher.fit_traits(run.policy("trip"), 1.0)
    assert matcher.settings.caution_nm > 1.5 * run.recipe.trip.caution_nm
    assert matcher.settings.roles.dark_fisher < run.recipe.trip.roles.dark_fisher
    # They are heard less often in a risky place, so being heard must cost them more.
    assert matcher.settings.weights.exposure > run.recipe.trip.weights.exposure


def test_no_gap_makes_a_rogue_that_never_goes_dark_or_a_boat_that_never_steams():
    reward = first = Reward(TripWeights(), -3.0)
    for _ in range(50):
        gaps = {"silence": Gap(0, -1, 0), "exposure": Gap(-1, 0, 0), "fuel": Gap(0, -1, 0), "progress": Gap(0, 1, 0)}
        reward = ascend(reward, first, gaps, 0.4)
    weights = reward.weights
    assert 0.3 <= weights.silence < weights.exposure < 1.5 and 0.15 < weights.fuel < weights.progress


def test_the_sample_is_bounded_and_leaves_out_other_ships(fleet):
    ids = fleet["vessel_id"].unique()
    sample = sample_of(fleet.assign(ship_type=np.where(fleet["vessel_id"].isin(ids[:30]), "tanker", "")), most=50)
    assert sample.counts["other_ships"] == 30 and not sample.lawful.tracks["vessel_id"].isin(ids[:30]).any()
    assert sample.counts["spans"] + sample.counts["spans_set_aside"] == 50


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda tracks: tracks[tracks["vessel_id"].isin(tracks["vessel_id"].unique()[:5])], [], "Too few tracks"),
        (lambda tracks: tracks.iloc[::40], [], "at most 4 h apart"),
        (lambda tracks: tracks.groupby("vessel_id").head(1), [], "0 days"),
        (lambda tracks: tracks.assign(gear="Unknown"), ["--gear", "gear"], "names no gear"),
        (lambda tracks: tracks.head(99), ["--labels", "cases.csv"], "None of the confirmed cases"),
    ],
)
def test_tracks_that_can_not_be_fitted_get_a_message(darkwake, fleet, tmp_path, monkeypatch, change, options, cause):
    monkeypatch.chdir(tmp_path)
    change(fleet).to_parquet("tracks.parquet")
    Path("cases.csv").write_text("vessel_id\nnobody\n")
    refused = darkwake("calibrate", "tracks.parquet", "--out", "run", *options)
    assert refused.status == 2 and cause in refused.err and not Path("run").exists()


def test_a_note_that_quotes_a_row_is_kept_from_the_run(fleet, tmp_path):
    text = fleet[["vessel_id", "timestamp", "lon", "lat"]].to_csv(index=False)
    (tmp_path / "tracks.csv").write_text(text + "663999999,2024-01-01 00:00:00+00:00,-17.5,14.5,1,2,3\n")
    sample = sample_of(tmp_path / "tracks.csv")
    assert "tracks.csv" in " ".join(sample.reading_notes) and "tracks.csv" not in " ".join(sample.notes)


def test_an_earlier_run_is_kept(darkwake, calibrated):
    assert "exists already" in darkwake("calibrate", "missing.csv", "--out", calibrated.run.folder).err


def test_a_spread_of_speeds_that_no_mean_shows_moves_its_trait(tmp_path):
    """Both fleets have one gear, of the same median speed. The real boats differ far more from each other."""
    run, (_, beam) = load_run(), GEARS
    real, start = (
        replace(run.recipe.trip, gears=(replace(beam, speed_kn=3, speed_spread=each),)) for each in (0.4, 0.15)
    )
    sample = sample_of(fleet_of(run_like_bundled(tmp_path / "true", trip=real), 200, 0).tracks)
    recipe = replace(run.recipe, trip=start, reception=fit_reception(sample.intervals, Reception()))
    matcher = Matcher(sample, run.chart, recipe, 500, np.random.default_rng(0))
    matcher.fit_shapes(run.policy("trip"), 6)
    (fitted,) = matcher.settings.gears
    assert fitted.speed_spread > 0.18 and fitted.speed_kn == pytest.approx(3, rel=0.1) and fitted.share == 1


def test_boats_that_drift_at_sea_do_not_pass_for_errors_of_position(fleet):
    fitted = fit_reception(sample_of(fleet).intervals, Reception()).class_a
    assert fitted.noise_m < 3 * NO_OUTAGES.class_a.noise_m


def test_where_tracks_say_nothing_of_the_helm_it_is_taken_to_be_dear():
    reward = first = Reward(TripWeights(), -3.0)
    for _ in range(30):
        reward = ascend(reward, first, {"turning": Gap(-0.3, -0.3, 0.003), "fuel": Gap(-0.4, -0.4, 0.003)}, 0.4)
    assert reward.weights.turning > 4 * first.weights.turning and reward.weights.fuel == first.weights.fuel


@pytest.mark.parametrize(("days", "lasting"), [(40, True), (5, False)])
def test_only_weeks_unbroken_at_sea_lengthen_the_trips(tmp_path, days, lasting):
    """Neither fleet is seen in port, but five days at a time may be all that an export keeps."""
    run = load_run()
    trip = replace(run.recipe.trip, hold_h=3000.0, fuel_h=3000.0, roles=replace(run.recipe.trip.roles, passage=0.0))
    model = run_like_bundled(tmp_path / "true", trip=trip)
    made = generate(
        tmp_path / "fleet.parquet",
        model=model,
        vessels=600 // days,
        days=days,
        rogue_share=0,
        interval="30min",
        reception=NO_OUTAGES,
    )
    matcher = Matcher(sample_of(made.tracks), run.chart, run.recipe, 100, np.random.default_rng(0))
    matcher.time_trips(run.policy("trip"))
    for _ in range(3):
        matcher.fit_traits(run.policy("trip"), 1.0)
    assert (max(gear.endurance for gear in matcher.settings.gears) > 2) == lasting


@pytest.mark.parametrize("interval", ["1min", "3h"])
def test_dense_and_sparse_feeds_leave_a_models_own_speeds_about_as_they_are(tmp_path, interval):
    run = load_run()
    made = generate(tmp_path / "a.parquet", vessels=60, days=3, rogue_share=0, interval=interval, reception=NO_OUTAGES)
    sample = sample_of(made.tracks)
    recipe = replace(run.recipe, reception=fit_reception(sample.intervals, Reception()))
    matcher = Matcher(sample, run.chart, recipe, 50, np.random.default_rng(0))
    matcher.fit_shapes(run.policy("trip"), 2)
    speeds = [[gear.speed_kn for gear in trip.gears] for trip in (matcher.settings, recipe.trip)]
    assert speeds[0] == pytest.approx(speeds[1], rel=0.3)
