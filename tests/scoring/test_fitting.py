import numpy as np
import pandas as pd
import pytest

from darkwake.agents import Recipe, load_run
from darkwake.agents.policy import Policy
from darkwake.agents.runs import create_run
from darkwake.scoring import rank_tracks
from darkwake.scoring.likelihood import log_ratios
from darkwake.scoring.ranker import NOTHING, track_scores
from darkwake.workflows.training import finish_run


@pytest.fixture(scope="module")
def run(square, tmp_path_factory):
    """The bundled trip policy, which is boat-centred, with a ranker fitted on the square chart."""
    recipe = Recipe(tasks=("trip",))
    run = create_run(tmp_path_factory.mktemp("run"), square, recipe)
    run.save_policy("trip", load_run().policy("trip"))
    return finish_run(run)


def nursery_boat(start, dark):
    """Works north and south across the closed area's edge at 1.6 degrees."""
    hours = np.arange(0, 120, 1 / 6)
    lat = 1.6 - 0.2 * np.cos(hours * 2 * np.pi / 39)
    track = pd.DataFrame({"vessel_id": "x", "timestamp": pd.Timestamp(start) + pd.to_timedelta(hours, "h").round("s")})
    return track.assign(lon=1.45 + 0.1 * np.sin(hours / 1.6), lat=lat)[(lat < 1.575) | (not dark)]


@pytest.mark.parametrize(("dark", "kind"), [(True, "dark_at_closed_area"), (False, "closed_area_fishing")])
def test_a_closed_area_counts_only_while_it_is_closed(run, dark, kind):
    closed, reopened = (rank_tracks(nursery_boat(start, dark), run) for start in ("2024-03-20", "2024-04-01"))
    assert set(closed.incidents["kind"]) == {kind} and closed.vessels["tier"][0] != "none"
    assert reopened.vessels["tier"][0] == "none" and kind not in set(reopened.incidents["kind"])


def test_a_track_scores_the_mean_ratio_of_its_periods_but_keeps_its_tier():
    spells = pd.DataFrame({"track": [0, 0, 0, 2], "start_s": np.array([0, 1, 30, 0]) * 86400.0})
    assert track_scores(spells, np.log([2, 8, 4, 3]), 3, [5, 1]) == pytest.approx([np.log(6), NOTHING, np.log(3)])
    assert track_scores(spells, np.log([2, 8, 4, 3]), 3, [2, 1])[0] == pytest.approx(2, abs=0.01)


def test_the_likelihoods_course_wraps_at_south():
    weights = {"latent_pi.0.weight": np.zeros((1, 4)), "latent_pi.0.bias": np.zeros(1)}
    weights |= {"mu.weight": np.zeros((3, 1)), "mu.bias": np.array([-9, 3, 9])}
    weights |= {"log_std.weight": np.zeros((3, 1)), "log_std.bias": np.full(3, -5)}
    ratios = log_ratios(Policy(weights), np.zeros((2, 4)), np.array([[-0.75, -0.99, 1], [0.5, 0, -1]]))
    assert np.exp(ratios) == pytest.approx(0.02 + 0.98 * np.array([[2 / 0.375, 8, 2], [0, 0, 0]]))
