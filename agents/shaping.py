"""Training aids for the rogue task. None changes which policy is best, and evaluation never sees them."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from darkwake.agents.recipes import SacSettings
from darkwake.envs import RogueSettings, rogue
from darkwake.envs.sb3 import BoatVecEnv
from darkwake.envs.sea import sea_of
from darkwake.maps import Chart
from darkwake.maps.geodesy import NM_PER_DEG


def way_to_grounds_nm(chart: Chart) -> np.ndarray:
    """The distance by sea from each cell to the zone's best grounds. Miles close to land count for more."""
    clear, pay = sea_of(chart).cells["clear_cells"], chart.grounds * chart.zone
    cost = (1 + 8 / np.maximum(clear, 1) ** 2) * chart.grid.cell_deg * NM_PER_DEG
    index, rows, columns = np.arange(clear.size).reshape(clear.shape), *np.nonzero(clear)
    moves = [(rows + up, columns + across, np.hypot(up, across)) for up, across in ((0, 1), (1, 0), (1, 1), (1, -1))]
    lengths = np.concatenate([cost[rows, columns] * length * (clear[r, c] > 0) for r, c, length in moves])
    ends = np.tile(index[rows, columns], len(moves)), np.concatenate([index[r, c] for r, c, _ in moves])
    legs = csr_array((lengths, ends), shape=(clear.size, clear.size))
    legs.eliminate_zeros()
    best = index[chart.zone & (pay >= 0.95 * pay[clear > 0].max())]
    way_nm = dijkstra(legs, directed=False, indices=best, min_only=True).reshape(clear.shape)
    nearest_sea = distance_transform_edt(np.isinf(way_nm), return_distances=False, return_indices=True)
    return way_nm[tuple(nearest_sea)]


class RogueShaping(VecEnvWrapper):
    """The AIS term is a sixtieth of the fishing term and drowns in its noise, so a wrong switch is charged more.

    Far from the grounds every course pays the same, so a potential slopes towards the best of them.
    The catch is a noisy draw, which hides the slope of a ground, so its mean is paid instead.
    """

    def __init__(self, venv: BoatVecEnv, env: RogueSettings, sac: SacSettings) -> None:
        super().__init__(venv)
        self.world, self.sac, self.fishing_weight = venv.world, sac, env.weights.fishing
        self.regret = sac.switch_regret * np.sign(env.weights.ais)
        away_nm = way_to_grounds_nm(self.world.chart)
        self.potential = -sac.homing * (env.weights.fishing > 0) * away_nm / (env.max_speed_kn * rogue.STEP_H)

    def _potential(self, boats: np.ndarray) -> np.ndarray:
        return self.world.chart.grid.between(self.potential, boats["lon"], boats["lat"])

    def reset(self) -> np.ndarray:
        return np.asarray(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        before = self.world.boats.copy()
        observations, rewards, dones, infos = self.venv.step_wait()
        after = self.venv.boats_at_step_end
        wrong = after["ais_on"] == before["inside"] if self.regret > 0 else after["ais_on"] != before["inside"]
        rewards = rewards - abs(self.regret) * wrong + self.sac.gamma * self._potential(after) - self._potential(before)
        if self.sac.expected_catch:
            luck = np.array([info["fishing"] for info in infos]) - after["ground"] * after["inside"]
            rewards -= self.fishing_weight * luck
        return observations, rewards, dones, infos
