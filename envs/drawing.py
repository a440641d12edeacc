"""The one drawing of a boat on its chart: for the keyboard window, and for the `human` and `rgb_array` modes."""

from dataclasses import dataclass

import numpy as np
import pygame

from darkwake.envs.drawing_marks import AIS_OFF, AIS_ON, GOAL, ChartPainter, clock, reward_table, stamp
from darkwake.envs.drawing_text import BRIGHT, GAIN, INK, LOSS, Panel
from darkwake.envs.drawing_view import View
from darkwake.envs.trip_settings import ROLES, TripSettings
from darkwake.envs.world import World


@dataclass(frozen=True, eq=False)
class Scene:
    """What one picture shows, beside the chart and the trip that its world holds."""

    wake: np.ndarray
    """Records of `FIX`. The last is the boat now."""
    heading_deg: float
    terms: np.ndarray
    """The last step's reward terms, before their weights."""
    totals: np.ndarray | None = None
    """Their sums over the episode, where those are kept."""
    vessels: np.ndarray | None = None
    """(vessels, 2): longitudes and latitudes of replayed vessels."""


def opening_view(world: World, size: tuple[int, int]) -> View:
    """Around the boat: most of a zone for the rogue task, and closer for a trip, whose grounds are small."""
    boat = world.boats[0]
    return View.whole(world.chart.grid, size).around(boat["lon"], boat["lat"], 400 if world.waters is None else 180)


class Painter(ChartPainter):
    """Draws the first boat of a world."""

    def __init__(self, world: World) -> None:
        super().__init__(world.chart)
        self.world, self._legends = world, {False: self._legend({}), True: self._legend({"vessels": self._vessel})}

    def draw(self, surface: pygame.Surface, view: View, scene: Scene) -> Panel:
        """Draw the view at the top left, and the panel at the right. Gives the panel, for more to be added."""
        sea, boat = self._sea(surface, view), scene.wake[-1]
        if scene.vessels is not None:
            stamp(sea, self._vessel, *view.pixels(*scene.vessels.T))
        self._wake(sea, view, scene.wake)
        if self.world.waters is not None:
            self._goals(sea, view, boat)
        self._margins(sea, view, self._legends[scene.vessels is not None])
        self._arrow(sea, view, boat, scene.heading_deg, AIS_ON if boat["ais_on"] else AIS_OFF)
        panel, weights = self._panel(surface), self.world.weights
        self._status(panel, scene)
        totals = None if scene.totals is None else scene.totals[: len(weights)]
        reward_table(panel, self.world.task.terms, weights, scene.terms[: len(weights)], totals)
        return panel

    def _goals(self, sea: pygame.Surface, view: View, boat: np.void) -> None:
        """Where a trip is bound: its ground and the next one, or home."""
        assert self.world.waters is not None
        trip = self.world.trips[0]
        home = self.world.waters.homes[trip["home"]]
        goals = [("home", home, 0.0, INK)]
        if not trip["homebound"]:
            ground, then = trip["ground"], trip["next_ground"]
            goals += [("next", then, then["radius_nm"], "#8d5fa3"), ("your ground", ground, ground["radius_nm"], GOAL)]
        for name, place, radius_nm, colour in goals:
            ring = self._ring(sea, view, place, radius_nm, colour)
            if ring.colliderect(sea.get_rect()):
                side = (
                    {"midtop": ring.move(0, 2).midbottom} if name == "next" else {"midbottom": ring.move(0, -2).midtop}
                )
                self.lettering.write(sea, name, colour, 11, True, **side)
        if trip["way_nm"] > 0:
            self._pointer(sea, view, boat, trip)

    def _status(self, panel: Panel, scene: Scene) -> None:
        boat, settings = scene.wake[-1], self.world.settings
        state, colour = ("AIS ON", GAIN) if boat["ais_on"] else ("AIS OFF", LOSS)
        panel.headline(state, colour, clock(boat["time_s"]), BRIGHT)
        self._own_status(panel, boat, scene.heading_deg)
        if isinstance(settings, TripSettings):
            trip = self.world.trips[0]
            gear = settings.gears[trip["gear"]].name
            panel.row(ROLES[trip["role"]].replace("_", " ").capitalize(), self._doing())
            panel.row(gear.replace("_", " ").capitalize(), f"fishes at {trip['gear_kn']:.1f} kn")
            panel.row("Hold, fuel", f"{min(trip['hold'], 1):.0%}, {trip['fuel_h'] / trip['tank_h']:.0%}")

    def _doing(self) -> str:
        boat, trip = self.world.boats[0], self.world.trips[0]
        if boat["arrived"] or trip["laid_up_h"] > 0:
            return "home"
        if trip["idle_h"] > 0:
            return f"stopped for {trip['idle_h']:.1f} h"
        if boat["fishing"]:
            return "fishing"
        if trip["homebound"]:
            return f"{trip['way_nm']:.0f} nm to home"
        return f"{trip['way_nm']:.0f} nm to ground" if trip["way_nm"] > 0 else "on its ground"
