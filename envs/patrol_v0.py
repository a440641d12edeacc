"""Patrols against a fleet, for PettingZoo: `parallel_env()`, and `env()` for the AEC API."""

import os
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

from darkwake.envs.patrol import ACTIONS, ROLES, TERMS, PatrolSettings, PatrolWorld
from darkwake.envs.world import ChartSource
from darkwake.files import InputError

if TYPE_CHECKING:
    from darkwake.envs.drawing_fleet import FleetScreen

__all__ = ["PatrolEnv", "env", "parallel_env", "raw_env"]

ByAgent = dict[str, Any]


class PatrolEnv(ParallelEnv):
    """Patrol boats look for rogues among lawful fishers. The agents are `patrol_0`, `rogue_0`, `lawful_0` and so on.

    ## Actions
    Four values from -1 to 1. Throttle: stop, the working speed at 0, top speed. Helm: the angle off the course that is
    plotted round land to the goal. Switch: above 0, a fisher has AIS on, and a patrol boards the contact that it makes
    for. Goal: its ground or station near 0; below -0.4 a fisher's way out of the zone, or a patrol's gap; above 0.4,
    0.3 and 0.2 a patrol's first, second and third contact.

    ## Observations
    `world.observations[role]` names them. Every agent's row is filled up with zeros to one length. A patrol sees boats
    that broadcast, dark boats on its own radar, and where a boat fell silent. A fisher sees a patrol that is near.

    ## Rewards
    A weighted sum of `catch`, `forfeit`, `fine`, `exposure` and `silence` for a fisher; `seizure`, `arrest`,
    `wrong_stop` and `poaching` for a patrol; and `fuel`. `info` has each term before its weight.

    ## Start
    Patrols at their bases, lawful boats on their grounds, and rogues just outside the zone.

    ## End
    All agents are truncated together, after `hours`. An arrested rogue stays an agent, and comes back.

    ## Arguments
    `chart` (a `Chart` or its file; Senegal by default), `traffic`, `observers`, `render_mode`, and the fields of
    `PatrolSettings`.
    """

    metadata: dict[str, Any] = {"name": "patrol_v0", "render_modes": ["human", "rgb_array"], "render_fps": 15}  # noqa: RUF012

    def __init__(
        self,
        chart: ChartSource = None,
        settings: PatrolSettings | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"There is no render_mode {render_mode!r}. Give 'human' or 'rgb_array'.")
        self.world, self.render_mode = PatrolWorld(chart, settings, 1, **arguments), render_mode
        counts = zip(ROLES, self.world.settings.counts, strict=True)
        self.possible_agents = [f"{role}_{number}" for role, count in counts for number in range(count)]
        self.agents: list[str] = []
        self.observation_spaces, self.action_spaces = (
            {agent: gym.spaces.Box(-1, 1, (width,), np.float32) for agent in self.possible_agents}
            for width in (self.world.width, len(ACTIONS))
        )
        self.state_space = gym.spaces.Box(-1, 1, self.world.state().shape[1:], np.float32)
        self._random = np.random.default_rng()
        self._screen: FleetScreen | None = None

    def observation_space(self, agent: str) -> gym.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.agents, observations = self.possible_agents[:], self.world.reset(self._random)
        if self._screen is not None:
            self._screen.clear()
        if self.render_mode == "human":
            self.render()
        return dict(zip(self.agents, observations[0], strict=True)), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        agents = self.agents
        if not agents:
            raise RuntimeError("Call reset() before step(): no episode is under way.")
        try:
            orders = np.array([[actions[agent] for agent in agents]], np.float32)
        except KeyError as error:
            raise ValueError(f"{error.args[0]} has no action. Give one for each of `agents`.") from None
        except (ValueError, TypeError):
            raise ValueError(f"Each action must be {len(ACTIONS)} numbers: {', '.join(ACTIONS)}.") from None
        step = self.world.step(orders)
        over = bool(step.truncated[0])
        self.agents = [] if over else agents
        if self.render_mode == "human":
            self.render()
        terms = (dict(zip(TERMS, row, strict=False)) for row in step.terms[0].tolist())
        return (
            dict(zip(agents, step.observations[0], strict=False)),
            dict(zip(agents, step.rewards[0].tolist(), strict=False)),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, over),
            dict(zip(agents, terms, strict=False)),
        )

    def state(self) -> np.ndarray:
        """The whole truth, for a centralised critic: see `PatrolWorld.state`."""
        return self.world.state()[0]

    def render(self) -> np.ndarray | None:
        """Every boat on the chart, dark or not, with the patrols' radar and the episode's tally."""
        if self.render_mode is None:
            gym.logger.warn("render() draws nothing without a mode. Pass render_mode='rgb_array' to the env.")
            return None
        if self._screen is None:
            os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
            from darkwake.envs.drawing_fleet import FleetScreen

            self._screen = FleetScreen(self.world)
        if self.render_mode == "rgb_array":
            return self._screen.pixels()
        self._screen.show(self.metadata["render_fps"])
        return None

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
        self._screen = None


parallel_env = PatrolEnv


def env(*arguments: Any, **named: Any) -> AECEnv:
    """The same game, with agents taking turns. The world moves once the last of them has acted."""
    return parallel_to_aec(PatrolEnv(*arguments, **named))


raw_env = env
