"""The Slime Mould Algorithm (Li et al., 2020) as an Optuna sampler."""

from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

Range = FloatDistribution | IntDistribution


def _to_unit(value: float, span: Range) -> float:
    low, high, value = np.log([span.low, span.high, value]) if span.log else (span.low, span.high, value)
    return (value - low) / (high - low)


def _from_unit(place: float, span: Range) -> float:
    value = span.low * (span.high / span.low) ** place if span.log else span.low + place * (span.high - span.low)
    if span.step is not None:
        value = span.low + round((value - span.low) / span.step) * span.step
    return min(max(value, span.low), span.high)


class PopulationSampler(optuna.samplers.BaseSampler):
    """Trials in generations: the first at random, and each later one moved from those before by `move`.

    Run it for `population * generations` trials, one at a time. All that it knows is in the study, so a stored study
    can be resumed. A parameter that is not a number is drawn at random.
    """

    def __init__(self, population: int, generations: int, seed: int = 0) -> None:
        if population < 2 or generations < 1:
            raise ValueError("A population needs at least 2 members and 1 generation.")
        self.population, self.generations, self._seed = population, generations, seed

    def move(self, places: np.ndarray, costs: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """The next generation, given every earlier one's places in the unit cube and costs. `progress` is t / max t."""
        raise NotImplementedError

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        space = optuna.search_space.intersection_search_space(study.get_trials(deepcopy=False))
        return {name: span for name, span in space.items() if isinstance(span, Range) and not span.single()}

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: dict[str, Any]) -> dict[str, Any]:
        generation, member = divmod(trial.number, self.population)
        earlier = study.get_trials(deepcopy=False)[: generation * self.population]
        done = [each for each in earlier if each.state == TrialState.COMPLETE and np.isfinite(each.values[0])]
        if not done or not search_space:
            return {}
        rng = np.random.default_rng([self._seed, generation])
        # A trial that failed counts as the worst, and starts again anywhere.
        places, rows = rng.random((len(earlier), len(search_space))), [each.number for each in done]
        places[rows] = [[_to_unit(each.params[name], span) for name, span in search_space.items()] for each in done]
        known = np.array([each.value for each in done]) * (-1 if study.direction == StudyDirection.MAXIMIZE else 1)
        costs = np.full(len(earlier), known.max())
        costs[rows] = known
        shape, progress = (generation, self.population), min(generation / self.generations, 1.0)
        moved = self.move(places.reshape(*shape, -1), costs.reshape(shape), progress, rng)[member].clip(0, 1)
        return {name: _from_unit(float(at), span) for at, (name, span) in zip(moved, search_space.items(), strict=True)}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        seed = np.random.SeedSequence([self._seed, trial.number, *param_name.encode()]).generate_state(1)[0]
        return optuna.samplers.RandomSampler(int(seed)).sample_independent(study, trial, param_name, param_distribution)


class SlimeMouldSampler(PopulationSampler):
    """Each member jumps at random, approaches the best food found, or contracts towards the ranges' lower ends.

    The chance to approach is the tanh of how far its value is from the best, so the objective's unit matters: give an
    accuracy in percent, or nearly every member contracts.
    """

    JUMP_CHANCE = 0.03
    """The algorithm's z."""

    def move(self, places: np.ndarray, costs: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        now, cost = places[-1], costs[-1]
        best = places.reshape(-1, now.shape[1])[costs.argmin()]
        behind = (cost - cost.min()) / (np.ptp(cost) or 1.0)
        side = np.where(cost.argsort(kind="stable").argsort() < len(cost) / 2, 1, -1)
        weight = 1 + (side * np.log10(behind + 1))[:, None] * rng.random(now.shape)
        one, other = (np.take_along_axis(now, rng.integers(len(now), size=now.shape), axis=0) for _ in range(2))
        approached = best + np.arctanh(1 - progress) * rng.uniform(-1, 1, now.shape) * (weight * one - other)
        contracted = (1 - progress) * rng.uniform(-1, 1, now.shape) * now
        moved = np.where(rng.random(now.shape) < np.tanh(cost - costs.min())[:, None], approached, contracted)
        return np.where(rng.random((len(now), 1)) < self.JUMP_CHANCE, rng.random(now.shape), moved)
