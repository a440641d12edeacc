from types import SimpleNamespace

import numpy as np
import pytest

from darkwake.envs import RogueSettings, World
from darkwake.envs.threads import Pacer


def test_the_results_are_the_same_on_any_number_of_threads(square):
    worlds = [World(square, RogueSettings(), 777, 2, max_steps=3, threads=threads) for threads in (1, 2, 3)]
    actions = np.random.default_rng(0).uniform(-1, 1, (6, 1554, 3))
    results = [[world.reset(0), *(part for each in actions for part in world.step(each))] for world in worlds]
    for other in results[1:]:
        for one, same in zip(results[0], other, strict=True):
            np.testing.assert_array_equal(one, same)


@pytest.mark.parametrize("slower", [0, 1])
def test_threads_are_left_alone_while_they_are_slower(monkeypatch, slower):
    clock, used = [0.0], []
    monkeypatch.setattr("darkwake.envs.threads.time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def work(way):
        used.append(way)
        clock[0] += 0.004 if way == slower else 0.001

    pacer = Pacer(lambda: work(0), lambda: work(1))
    for _ in range(20_000):
        pacer()
    assert 4 < used.count(slower) < 1000


def test_threads_that_are_slow_only_while_they_wake_are_soon_taken_up(monkeypatch):
    clock, used = [0.0], []
    monkeypatch.setattr("darkwake.envs.threads.time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def work(together):
        used.append(together)
        clock[0] += 0.0002 if not together else 0.0006 if clock[0] < 0.1 else 0.0001

    pacer = Pacer(lambda: work(False), lambda: work(True))
    for _ in range(5000):
        pacer()
    assert sum(used) > 4000
