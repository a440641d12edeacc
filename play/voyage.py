"""An episode of either single-agent environment, in continuous time."""

import numpy as np

from darkwake.envs import RogueSettings, World, rogue
from darkwake.maps.geodesy import wrap_deg
from darkwake.play.episode import Episode, Orders, signed_root, throttle_for


def action_for(world: World, orders: Orders) -> np.ndarray:
    """The action that comes nearest to the orders."""
    settings = world.settings
    if isinstance(settings, RogueSettings):
        speed_kn, course_deg, ais_on = map(np.array, (orders.speed_kn, orders.course_deg, orders.ais_on))
        return rogue.action_of(speed_kn, course_deg, ais_on, settings.max_speed_kn)
    throttle = throttle_for(orders.speed_kn, world.trips[0]["gear_kn"], world.trips[0]["top_kn"])
    helm = wrap_deg(orders.course_deg - world.boats[0]["course_deg"]) / (settings.turn_deg_per_h * settings.step_h)
    return np.array([throttle, signed_root(helm), 1 if orders.ais_on else -1], np.float32)


class Voyage(Episode):
    """Starts as `env.reset(seed=seed)` does, with the boat stopped and AIS on."""

    def __init__(self, world: World, seed: int) -> None:
        self.world, self._observations, settings = world, world.reset(seed), world.settings
        self.top_kn = float(settings.max_speed_kn if isinstance(settings, RogueSettings) else world.trips[0]["top_kn"])
        super().__init__(world.sea, seed, world.step_h, world.task.episode_steps, len(world.weights))

    @property
    def boat(self) -> np.void:
        return self.world.boats[0]

    def _action_for(self, orders: Orders) -> np.ndarray:
        return action_for(self.world, orders)

    def _tried(self, action: np.ndarray) -> np.void:
        world, boats, trips = self.world, self.world.boats.copy(), self.world.trips.copy()
        world.step(action)
        end = world.boats[0].copy()
        world.boats[:], world.trips[:] = boats, trips
        return end

    def _step(self, action: np.ndarray) -> bool:
        step = self.world.step(action)
        self._observations, self.terms = step.observations, step.terms[:, 0].astype(float)
        return bool(step.terminated[0])
