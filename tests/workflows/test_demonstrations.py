import numpy as np
import pandas as pd
import pytest

from darkwake.agents import Recipe
from darkwake.agents.runs import create_run
from darkwake.envs import TASKS, TripSettings, trip
from darkwake.workflows.calibration import demonstrations

START = pd.Timestamp("2024-01-01", tz="UTC")


@pytest.fixture(scope="module")
def run(square, tmp_path_factory):
    return create_run(tmp_path_factory.mktemp("run"), square, Recipe(trip=TripSettings()))


def boat(lon=0.2, vessel="a"):
    """Steams east at 9 kn for 2 h, then tows north at 3 kn for 9 h, unheard from the fifth hour to the ninth."""
    hours = np.arange(0, 11.01, 1 / 6)
    east_nm, north_nm = 9 * np.minimum(hours, 2), 3 * np.maximum(hours - 2, 0)
    track = pd.DataFrame({"vessel_id": vessel, "timestamp": START + pd.to_timedelta(hours, "h").round("s")})
    track = track.assign(lon=(lon + east_nm / 60.04 + 180) % 360 - 180, lat=1 + north_nm / 60.04)
    return track[(hours < 5.01) | (hours > 8.99)]


def test_a_track_gives_the_trip_actions_that_would_sail_it(run):
    steps = demonstrations(boat(), run)
    assert list(steps.filter(like="observation_")) == [f"observation_{name}" for name in TASKS["trip"].observations]
    assert len(steps) == 33 and (steps["episode"] == 0).all()
    speeds_kn = [trip.speed_of(throttle, 3.0, 9.0) for throttle in steps["action_throttle"]]
    assert speeds_kn == pytest.approx([9] * 6 + [3] * 27, abs=0.05)
    turns_deg = 120 * steps["action_helm"] * steps["action_helm"].abs()
    assert turns_deg.to_numpy() == pytest.approx([0] * 6 + [-90] + [0] * 26, abs=0.1)
    assert steps["action_ais"].tolist() == [1] * 15 + [-1] * 12 + [1] * 6
    assert steps["observation_ais"].tolist() == [1] * 16 + [0] * 12 + [1] * 5
    assert steps["term_fuel"][0] == pytest.approx(-1, abs=0.01) and steps["term_silence"][20] == -3
    assert steps["term_progress"][0] > 0.7 and steps["term_catch"][0] < 1e-6 and steps["term_catch"][18] > 0.5
    # Its ground lies 18 nm east of the start and 13 north: off the port bow.
    assert 180 * steps["observation_goal_bearing"][0] == pytest.approx(-np.degrees(np.arctan2(13, 18)), abs=2)


def test_the_rogue_env_gets_hourly_pairs_on_its_chart(run, darkwake, tmp_path):
    pd.concat([boat(), boat(40, "far")]).to_csv(tmp_path / "tracks.csv", index=False)
    arguments = "demonstrations", tmp_path / "tracks.csv", "--model", run.folder, "--env", "rogue", "--out"
    assert "11 steps in 1 episode " in darkwake(*arguments, tmp_path / "pairs.parquet").out
    steps = pd.read_parquet(tmp_path / "pairs.parquet")
    assert steps["action_course"].to_numpy() == pytest.approx([0.5] * 2 + [0] * 9, abs=0.01)
    assert steps["action_speed"][0] == pytest.approx(0.75 * (2 * 9 / 12 - 1), abs=0.01)
    assert steps["observation_longitude"][0] == pytest.approx(-0.8, abs=0.01)
    assert "End it in .parquet" in darkwake(*arguments, tmp_path / "pairs.geojson").err


def test_off_the_chart_and_across_the_antimeridian_only_the_border_is_lost(run):
    near, far = demonstrations(boat(), run), demonstrations(boat(179.9), run)
    same = [*near.filter(like="action_"), "observation_ground_offset", "observation_goal_way", "term_progress"]
    assert far[same].to_numpy() == pytest.approx(near[same].to_numpy(), abs=0.02)
    assert not far["on_chart"].any() and far["term_exposure"].isna().all() and (far["observation_border"] == 1).all()


def test_a_confirmed_rogue_observes_as_one(run, tmp_path):
    (tmp_path / "cases.csv").write_text("vessel_id\nb\n")
    steps = demonstrations(pd.concat([boat(0.68, "a"), boat(0.68, "b")]), run, labels=tmp_path / "cases.csv")
    means = steps.groupby("vessel_id")[["observation_poacher", "term_exposure", "episode"]].mean()
    assert means.loc["a"].tolist() == [0, 0, 0]
    assert (
        means.loc["b", "observation_poacher"] == 1 == means.loc["b", "episode"] and means["term_exposure"].min() < -0.1
    )
