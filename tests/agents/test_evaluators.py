import json
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio

from darkwake.agents import evaluate
from darkwake.agents.episodes import Episodes
from darkwake.agents.evaluators import Detection, Overlap, effort
from darkwake.envs import RogueSettings, World


@pytest.fixture
def episodes(square):
    """Two boats for six hours. One fishes the zone for four, dark for the last two. One fishes outside for one."""
    world = World(square, RogueSettings(), 2)
    boats = np.zeros((7, 2), world.boats.dtype)
    boats["lon"], boats["lat"], boats["border_nm"], boats["ais_on"] = [1.4, 0.2], 1.2, [-24, 48], True
    boats["fishing"][3:, 0], boats["ais_on"][5:, 0], boats["fishing"][1, 1] = True, False, True
    boats["speed_kn"][[2, 3], 0] = 3
    alive = np.ones((6, 2), bool)
    return Episodes(boats, alive, ~alive, world.trips, np.zeros((7, 2)), world)


def test_effort_is_split_into_what_was_heard_and_what_was_hidden(episodes):
    assert effort(episodes) == {
        "true_effort_h": 2.5,
        "visible_effort_h": 1.5,
        "hidden_effort_h": 1,
        "illegal_effort_h": 2,
    }


def test_detection_counts_dark_fishing_as_missed(episodes):
    by_speed = SimpleNamespace(predict=lambda batch: (batch.speed_kn == 3) * 0.9)
    assert Detection(by_speed)(episodes) == pytest.approx(
        {"apparent_effort_h": 1, "illegal_detected": 1 / 4, "visible_detected": 1 / 3, "falsely_detected": 1 / 7}
    )


def test_overlap_is_the_share_that_two_maps_have_in_common(episodes, tmp_path):
    hours = np.zeros((4, 4), "f4")
    hours[1, 0] = 100  # the square of the boat outside, which has a fifth of the fishing
    profile = {"width": 4, "height": 4, "count": 1, "dtype": "float32", "crs": "EPSG:4326"}
    with rasterio.open(tmp_path / "map.tif", "w", transform=rasterio.Affine(0.5, 0, 0, 0, -0.5, 2), **profile) as file:
        file.write(hours, 1)
    assert Overlap(tmp_path / "map.tif")(episodes)["effort_overlap"] == pytest.approx(0.2)


def test_the_command_reports_them_and_the_library_takes_your_own(darkwake):
    measures = json.loads(darkwake("evaluate", "--episodes", 20, "--json").out)
    assert measures["visible_effort_h"] + measures["hidden_effort_h"] == pytest.approx(measures["true_effort_h"])
    assert measures["hidden_effort_h"] > 0 and measures["illegal_detected"] < 0.2 < measures["visible_detected"]
    gears = [share for name, share in measures.items() if name.startswith("apparent_") and "effort" not in name]
    assert sum(gears) == pytest.approx(1)
    assert evaluate(env="rogue", episodes=3, evaluators=[lambda each: {"steps": each.alive.sum()}])["steps"] == 600
    assert "nowhere.tif" in darkwake("evaluate", "--episodes", 1, "--reference", "nowhere.tif").err
