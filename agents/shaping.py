"""Training aids for the rogue task. Evaluation never sees them: it pays the env's own reward."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from darkwake.agents.scripted import zone_pay
from darkwake.envs import RogueSettings, rogue
from darkwake.envs.records import copied
from darkwake.envs.sb3 import BoatVecEnv
from darkwake.envs.sea import sea_of
from darkwake.maps import Chart
from darkwake.maps.geodesy import NM_PER_DEG

_PEAK_BONUS, _PEAK_POWER = 2.0, 8
_SWITCH_TIMES = 50.0


def barren_miles(chart: Chart, pay: np.ndarray) -> np.ndarray:
    """The way by sea from each cell to where `pay` is 1. Rich miles count for less, and miles by land for more."""
    clear = sea_of(chart).cells["clear_cells"]
    cost = (1.05 - pay + 8 / np.maximum(clear, 1.0) ** 3) * chart.grid.cell_deg * NM_PER_DEG
    index, rows, columns = np.arange(clear.size).reshape(clear.shape), *np.nonzero(clear)
    moves = [(rows + up, columns + across, np.hypot(up, across)) for up, across in ((0, 1), (1, 0), (1, 1), (1, -1))]
    lengths = np.concatenate([cost[rows, columns] * length * (clear[r, c] > 0) for r, c, length in moves])
    ends = np.tile(index[rows, columns], len(moves)), np.concatenate([index[r, c] for r, c, _ in moves])
    legs = csr_array((lengths, ends), shape=(clear.size, clear.size))
    legs.eliminate_zeros()
    way_nm = dijkstra(legs, directed=False, indices=index[pay >= 0.98], min_only=True).reshape(clear.shape)
    nearest_sea = distance_transform_edt(np.isinf(way_nm), return_distances=False, return_indices=True)
    return way_nm[tuple(nearest_sea)]


class RogueShaping(VecEnvWrapper):
    """Four aids, which make the best behaviour easier to find.

    - The AIS term is a sixtieth of the fishing term and drowns in it, so a wrong switch is charged more.
    - The catch is a noisy draw that hides the slope of a ground, so its mean is paid.
    - The top of a ground pays little more than its side, so it earns a bonus.
    - Far from the grounds every course pays the same, so a potential slopes towards the best of them.
    """

    def __init__(self, venv: BoatVecEnv, settings: RogueSettings) -> None:
        super().__init__(venv)
        self.boat_env, self.weights, chart = venv, settings.weights, venv.world.chart
        pay = zone_pay(venv.world.sea)
        self.best, self.worth = pay.max(), max(self.weights.fishing, 0) * pay.max()
        self.potential = -self.worth * barren_miles(chart, pay / self.best) / (settings.max_speed_kn * rogue.STEP_H)

    def _potential(self, boats: np.ndarray) -> np.ndarray:
        return self.boat_env.world.chart.grid.between(self.potential, boats["lon"], boats["lat"])

    def reset(self) -> np.ndarray:
        return np.asarray(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        before = copied(self.boat_env.world.boats)
        observations, rewards, dones, infos = self.venv.step_wait()
        after = self.boat_env.boats_at_step_end
        richness = after["ground"] * after["inside"]
        aids = (
            -_SWITCH_TIMES * self.weights.ais * (after["ais_on"] == before["inside"]),
            self.weights.fishing * (richness - self.boat_env.terms[rogue.FISHING]),
            self.worth * _PEAK_BONUS * (richness / self.best) ** _PEAK_POWER,
            self._potential(after) - self._potential(before),
        )
        # Counted from the best that a boat can earn, values stay near zero, where the critic is most exact.
        return observations, rewards + sum(aids) - self.worth * (1 + _PEAK_BONUS), dones, infos
