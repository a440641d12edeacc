"""A game of the patrol env, at the helm of one patrol or one rogue. Pilots sail all the other boats."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from darkwake.agents.patrol.matches import deploy
from darkwake.envs.drawing_fleet import FleetScene
from darkwake.envs.drawing_view import View
from darkwake.envs.patrol import PatrolSettings, PatrolWorld, senses
from darkwake.envs.patrol.pilots import CONTACT_GOALS, OWN_GOAL, Crews
from darkwake.envs.patrol.settings import ARREST, CONTACTS, HELM, SEIZURE
from darkwake.envs.records import copied
from darkwake.envs.traffic import Traffic
from darkwake.maps.geodesy import wrap_deg
from darkwake.play.bridge import Bridge
from darkwake.play.episode import Episode, Orders, signed_root, throttle_for
from darkwake.play.options import PlayOptions, Stage

_SLOT_KEYS = {str(slot + 1): slot for slot in range(CONTACTS)}
_SPAN_NM = 170


class _Pursuit:
    """Goes after one vessel at top speed and boards it, for as long as it is among the contacts and may be stopped."""

    def __init__(self, voyage: "FleetVoyage", vessel: int) -> None:
        self.voyage, self.vessel = voyage, vessel

    def act(self, observations: np.ndarray) -> np.ndarray:
        slot = self.voyage.contacts.index(self.vessel)
        return np.array([[1, 0, 1, CONTACT_GOALS[slot]]], np.float32)


class FleetVoyage(Episode):
    """Starts as `env.reset(seed=seed)` does, except that the player's patrol need not wait at its base."""

    def __init__(self, world: PatrolWorld, crews: Crews, role: str, seed: int) -> None:
        self.world, self._crews, self._role, self._own = world, crews, role, world.roles[role].start
        self._note(world.reset(seed))
        self.duty["away_h"], self.duty["absent"], self._verdict = 0, False, ""
        self.top_kn, settings = float(self.duty["top_kn"]), world.settings
        super().__init__(world.sea, seed, settings.step_h, settings.steps, len(world.weights), switch=role == "rogue")

    @property
    def boat(self) -> np.void:
        return self.world.fleets.boats[0, self._own]

    @property
    def duty(self) -> np.void:
        return self.world.fleets.duties[0, self._own]

    @property
    def contacts(self) -> list[int]:
        return self.world.fleets.lookouts["contacts"][0, self._own].tolist() if self._role == "patrol" else []

    @property
    def quarry(self) -> int:
        return self.agent.vessel if isinstance(self.agent, _Pursuit) else -1

    @property
    def _broadcasting(self) -> bool:
        return self._role == "patrol" or (self.orders.ais_on and not self.duty["absent"])

    @property
    def boats(self) -> np.ndarray:
        """Every vessel now, on its way to where the step under way will leave it."""
        boats, share = copied(self.world.fleets.boats[0]), 1 - self._left_s / self._step_s
        for name in ("lon", "lat") * (not self.over):
            boats[name] += share * (self._ends[name] - boats[name])
        return boats

    @property
    def news(self) -> str:
        duty = self.duty
        if self.over:
            return f"Time is up, with a reward of {self.totals @ self.world.weights:z,.0f}."
        if duty["absent"]:
            why = (
                "Refuelling at the base" if self._role == "patrol" else "Arrested: the catch is lost, and you are fined"
            )
            return f"{why}. You sail again in {math.ceil(duty['away_h'] - 0.01)} h."
        if duty["held_h"] > 0:
            return self._verdict
        return "Fuel is low, so the crew is taking the boat home." if duty["homebound"] else ""

    def _column(self, slot: int, name: int) -> float:
        return self._observations[0, senses.FIRST_CONTACT + slot * len(senses.CONTACT) + name]

    def pursue(self, slot: int) -> bool:
        """Gives False if there is no such contact that may be stopped."""
        if self.over or not self._column(slot, senses.BOARDABLE):
            return False
        self.agent = _Pursuit(self, self.contacts[slot])
        self._plan()
        return True

    def _note(self, observations: np.ndarray) -> None:
        self._actions = self._crews.actions(observations)
        self._observations = observations[:, self._own, : len(self.world.observations[self._role])]

    @contextmanager
    def _trial(self, action: np.ndarray) -> Iterator[None]:
        """The world after an action, until the block ends."""
        before = [copied(part) for part in self.world.fleets]
        self._actions[:, self._own] = action
        self.world.step(self._actions)
        yield
        for part, kept in zip(self.world.fleets, before, strict=True):
            part[...] = kept

    def _action_for(self, orders: Orders) -> np.ndarray:
        """With the order to board, the goal is the nearest contact that may be stopped. The helm undoes any goal."""
        slots = [slot for slot in range(len(self.contacts)) if orders.ais_on and self._column(slot, senses.BOARDABLE)]
        goal = CONTACT_GOALS[max(slots, key=lambda slot: self._column(slot, senses.NEAR))] if slots else OWN_GOAL
        throttle = throttle_for(orders.speed_kn, self.duty["work_kn"], self.top_kn)
        action = np.array([throttle, 0, 1 if orders.ais_on else -1, goal], np.float32)
        with self._trial(action):
            action[HELM] = signed_root(wrap_deg(orders.course_deg - self.duty["plotted_deg"]) / 180)
        return action

    def _tried(self, action: np.ndarray) -> np.void:
        ends, gone = copied(self.world.fleets.boats[0]), self.world.fleets.duties["absent"][0].copy()
        with self._trial(action):
            ends[~gone] = self.world.fleets.boats[0, ~gone]  # one that comes back appears, and doesn't glide in
        self._ends: np.ndarray = ends
        return ends[self._own]

    def _step(self, action: np.ndarray) -> bool:
        self._actions[:, self._own] = action
        step = self.world.step(self._actions)
        self._note(step.observations)
        self.terms = step.terms[0, self._own].astype(float)
        if self.duty["fresh"] and self._role == "rogue":  # another boat, in another place
            self._log["lon"][self._reports - 1], self._log["ais_on"][self._reports - 1] = np.nan, False
            self.top_kn = float(self.duty["top_kn"])
        if self.duty["held_h"] >= self.world.settings.inspection_h - 1e-3:
            seized = f"A rogue, with {self.terms[SEIZURE]:.1f} hours of catch aboard. It is under arrest."
            self._verdict = seized if self.terms[ARREST] else "A lawful boat. The inspection holds you both."
        if self.quarry >= 0 and not (
            self.quarry in self.contacts and self._column(self.contacts.index(self.quarry), senses.BOARDABLE)
        ):
            self.agent, self.orders = None, Orders(0.0, self.orders.course_deg, False)
        return False


class FleetGame(Bridge):
    voyage: FleetVoyage

    def __init__(self, stage: Stage, options: PlayOptions, start_s: float, traffic: Traffic | None = None) -> None:
        assert isinstance(stage.settings, PatrolSettings)
        self.world = PatrolWorld(stage.chart, stage.settings, 1, traffic and traffic.hourly(math.ceil(stage.hours)))
        self.role, self._crews = options.role or "patrol", deploy(self.world, stage.tactics)
        self.own = self.world.roles[self.role].start
        super().__init__(stage, options, start_s, traffic)
        self.hours_per_s = 1

    def _set_out(self, seed: int) -> View:
        self.voyage = FleetVoyage(self.world, self._crews, self.role, seed)
        return self.view.around(self.voyage.boat["lon"], self.voyage.boat["lat"], _SPAN_NM)

    def _press(self, key: int, character: str) -> None:
        if character not in _SLOT_KEYS or self.role != "patrol":
            super()._press(key, character)
        elif self.voyage.pursue(_SLOT_KEYS[character]):
            self.paused = False
        else:
            self._say(f"There is no contact {character} that you may stop: in the zone, and not cleared lately.")

    def scene(self) -> FleetScene:
        voyage = self.voyage
        return FleetScene(
            voyage.wake, self.heading_deg, voyage.orders.ais_on, voyage.boats, voyage.terms, voyage.totals
        )
