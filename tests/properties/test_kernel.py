"""What holds in the step kernel whatever the seed and the actions."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from darkwake.envs import RogueSettings, TripSettings, World
from darkwake.maps import load_chart
from darkwake.maps.geodesy import distance_nm

CHART = load_chart(Path(__file__).parents[1] / "released" / "run-1" / "map.chart")
TASKS = pytest.mark.parametrize("settings", [RogueSettings(), TripSettings(underway_share=0.5)], ids=["rogue", "trip"])
seeds = st.integers(0, 2**32)
levers = st.floats(-1, 1, width=32) | st.floats(allow_nan=False, allow_infinity=False, width=32)
plans = st.lists(st.tuples(st.tuples(levers, levers, levers), st.integers(1, 12)), min_size=1, max_size=5).map(
    lambda legs: np.array([action for action, steps in legs for _ in range(steps)], np.float32)
)
"""Actions that are each held for a while, so that boats get as far as the land."""


def sail(settings, boats, seed, plan):
    """The world after each step, its boats before it, and the step."""
    world = World(CHART, settings, boats)
    world.reset(seed)
    for action in plan:
        before = world.boats.copy()
        yield world, before, world.step(np.tile(action, (boats, 1)))


@TASKS
@given(seeds, plans)
def test_a_boat_stays_afloat_and_runs_as_far_as_its_speed_says(settings, seed, plan):
    for world, before, _ in sail(settings, 16, seed, plan):
        lon, lat, sailed = world.boats["lon"], world.boats["lat"], ~before["ended"]
        assert CHART.grid.covers(lon, lat).all() and not CHART.grid.at(CHART.land, lon, lat).any()
        run_nm = distance_nm(before["lon"], before["lat"], lon, lat)
        np.testing.assert_allclose(run_nm[sailed], world.boats["speed_kn"][sailed] * world.step_h, rtol=2e-3, atol=1e-3)


@TASKS
@given(seeds, plans)
def test_observations_are_in_their_box_and_the_reward_is_its_weighted_terms(settings, seed, plan):
    for world, _, step in sail(settings, 16, seed, plan):
        assert (np.abs(step.observations) <= 1).all() and np.isfinite(step.rewards).all()
        np.testing.assert_allclose(step.rewards, world.weights @ step.terms, atol=1e-4)


@TASKS
@given(seeds, plans, st.integers(2, 9))
def test_a_boat_is_moved_neither_by_other_worlds_nor_by_actions_beyond_their_range(settings, seed, plan, boats):
    voyages = zip(sail(settings, 1, seed, plan.clip(-1, 1)), sail(settings, boats, seed, plan), strict=True)
    for (*_, alone), (*_, among) in voyages:
        np.testing.assert_array_equal(alone.observations[0], among.observations[0])
        assert alone.rewards[0] == pytest.approx(among.rewards[0], abs=1e-5)
