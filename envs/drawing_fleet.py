"""Pictures of the patrol game: the whole truth for rendering, and what one boat knows for the keyboard window."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import pygame

from darkwake.envs.drawing_chart import thick_line
from darkwake.envs.drawing_marks import AIS_OFF, AIS_ON, GOAL, ChartPainter, clock, dot_of, reward_table, stamp
from darkwake.envs.drawing_screen import FRAME_SIZE, Screen
from darkwake.envs.drawing_text import BRIGHT, CAUTION, DIM, GAIN, INK, LOSS, PANEL_PX, PAPER, Panel
from darkwake.envs.drawing_view import View
from darkwake.envs.patrol import TERMS, PatrolWorld
from darkwake.envs.patrol.goals import GROUND_NM, STATION_NM
from darkwake.envs.patrol.settings import FUEL, LAWFUL, PATROL, REPLAYED, ROGUE
from darkwake.maps.geodesy import distance_nm

PATROL_BLUE = "#0b2a8f"
_TRAIL, _TRAIL_STEPS, _MOST_TRAILS = "#5872c4", 16, 24


@dataclass(frozen=True, eq=False)
class FleetScene:
    """One boat's picture, beside what its world holds."""

    wake: np.ndarray
    """Records of `FIX`. The last is the boat now."""
    heading_deg: float
    switch: bool
    boats: np.ndarray
    """Every vessel now, which is between two steps."""
    terms: np.ndarray
    totals: np.ndarray


def _hollow(colour: str) -> pygame.Surface:
    ring = dot_of(colour, 4.6, 0.9)
    ring.blit(hole := dot_of(PAPER, 2.0, 0.4), hole.get_rect(center=ring.get_rect().center))
    return ring


class FleetPainter(ChartPainter):
    """Draws the first world: all of it, or as the agent `own` sees it."""

    def __init__(self, world: PatrolWorld, own: int | None = None) -> None:
        super().__init__(world.chart)
        self.world, self.own = world, own or 0
        self._dots = {"patrol": dot_of(PATROL_BLUE, 4.6, 0.9)}
        if own is None:
            self._dots |= {"rogue": dot_of(AIS_OFF, 4.0, 0.9), "rogue, dark": _hollow(AIS_OFF)}
            self._dots |= {"lawful": dot_of(AIS_ON, 4.0, 0.9), "lawful, dark": _hollow(AIS_ON)}
            self._dots |= {"replayed": self._vessel} if world.vessels > world.agents else {}
        else:
            self._dots |= {"heard": dot_of(AIS_ON, 3.4, 0.9), "dark, on radar": _hollow(AIS_OFF)}
        self._key = self._legend(self._dots, wake=own is not None and own >= world.settings.patrols)

    def _stamp(self, sea: pygame.Surface, view: View, name: str, boats: np.ndarray) -> None:
        if len(boats):
            stamp(sea, self._dots[name], *view.pixels(boats["lon"], boats["lat"]))

    def _label(self, sea: pygame.Surface, view: View, text: str, lon: float, lat: float, colour: str = INK) -> None:
        x, y = view.pixels(float(lon), float(lat))
        self.lettering.write(sea, text, colour, 12, True, bottomleft=(x + 5, y - 3))

    def draw_all(self, surface: pygame.Surface, view: View, trails: np.ndarray) -> None:
        """`trails` is (steps, patrols, 2): where the first patrols have been."""
        world, sea = self.world, self._sea(surface, view)
        boats, duties = world.fleets.boats[0], world.fleets.duties[0]
        for trail in trails.swapaxes(0, 1):
            thick_line(sea, _TRAIL, np.column_stack(view.pixels(*trail.T)).tolist())
        kinds = {ROGUE: "rogue", LAWFUL: "lawful", REPLAYED: "replayed"}
        for role, name in reversed(kinds.items()):
            shown = boats[(duties["role"] == role) & ~duties["absent"]]
            self._stamp(sea, view, name, shown[shown["ais_on"]])
            self._stamp(sea, view, f"{name}, dark", shown[~shown["ais_on"]])
        for k, own in enumerate(world.theatre.fleet):
            if not duties["absent"][k]:
                self._ring(sea, view, boats[k], own["radar_nm"], _TRAIL)
            self._arrow(sea, view, boats[k], boats["course_deg"][k], DIM if duties["absent"][k] else PATROL_BLUE, 0.7)
        self._margins(sea, view, self._key)
        self._tally(self._panel(surface))

    def _tally(self, panel: Panel) -> None:
        world, tally, duties = self.world, self.world.fleets.tallies[0], self.world.fleets.duties[0]
        panel.headline("SIMULATION", BRIGHT, clock(tally["steps"] * world.settings.step_h * 3600), BRIGHT)
        panel.heading("At sea", world.chart.name[:22])
        for name, (role, agents) in zip(("Patrols", "Rogues", "Lawful fishers"), world.roles.items(), strict=True):
            absent = duties["absent"][agents]
            panel.row(name, f"{np.count_nonzero(~absent)} of {len(absent)}" if role != "lawful" else str(len(absent)))
        panel.heading("Inspections")
        panel.row("Arrests", f"{tally['arrests']:.0f}", GAIN)
        panel.row("Lawful boats stopped", f"{tally['wrong_stops']:.0f}", CAUTION)
        panel.heading("Catch", "hours of the best fishing")
        panel.row("Illegal, kept", f"{tally['taken'] - tally['seized']:z.1f}", LOSS)
        panel.row("Illegal, seized", f"{tally['seized']:.1f}", GAIN)
        panel.row("Lawful", f"{tally['lawful_catch']:.1f}")
        panel.row("Thinnest stock", f"{world.fleets.stocks[0].min():.0%}")

    def draw_own(self, surface: pygame.Surface, view: View, scene: FleetScene) -> Panel:
        """Only what the boat could know: broadcasts, and what is within its radar or its lookout's range."""
        world, sea, boat, own = self.world, self._sea(surface, view), scene.wake[-1], self.own
        boats, duties, patrolling = scene.boats, world.fleets.duties[0], own < world.settings.patrols
        reach_nm = world.theatre.fleet["radar_nm"][own] if patrolling else world.settings.lookout_nm
        near = distance_nm(boat["lon"], boat["lat"], boats["lon"], boats["lat"]) <= reach_nm
        near &= not duties["absent"][own]
        others, patrols = ~duties["absent"] & (np.arange(len(boats)) != own), duties["role"] == PATROL
        self._wake(sea, view, scene.wake)
        self._ring(sea, view, boat, reach_nm, _TRAIL)
        way = duties["way"][own]
        name = "base" if duties["homebound"][own] else "station" if patrolling else "your ground"
        ring = self._ring(sea, view, way, STATION_NM if patrolling else GROUND_NM, GOAL)
        self.lettering.write(sea, name, GOAL, 11, True, midbottom=ring.move(0, -2).midtop)
        self._pointer(sea, view, boat, way)
        self._stamp(sea, view, "heard", boats[others & ~patrols & boats["ais_on"]])
        self._stamp(sea, view, "dark, on radar", boats[others & ~patrols & ~boats["ais_on"] & near])
        for patrol in boats[others & patrols & (near | patrolling)]:
            self._arrow(sea, view, patrol, patrol["course_deg"], PATROL_BLUE, 0.7)
        if patrolling:
            self._leads(sea, view, boats, near)
        self._margins(sea, view, self._key)
        self._arrow(
            sea, view, boat, scene.heading_deg, PATROL_BLUE if patrolling else AIS_ON if boat["ais_on"] else AIS_OFF
        )
        panel = self._panel(surface)
        self._status(panel, scene, patrolling)
        return panel

    def _leads(self, sea: pygame.Surface, view: View, boats: np.ndarray, near: np.ndarray) -> None:
        lookout, duties = self.world.fleets.lookouts[0, self.own], self.world.fleets.duties[0]
        for slot, vessel in enumerate(lookout["contacts"]):
            if vessel >= 0 and (near[vessel] or boats["ais_on"][vessel]):
                self._label(sea, view, str(slot + 1), boats["lon"][vessel], boats["lat"][vessel])
        if lookout["gap"] >= 0:
            gap = duties[lookout["gap"]]
            stamp(sea, self._dark, *view.pixels(gap["heard_lon"][None], gap["heard_lat"][None]))
            self._label(sea, view, f"gap, {gap['silent_h']:.0f} h", gap["heard_lon"], gap["heard_lat"], AIS_OFF)

    def _status(self, panel: Panel, scene: FleetScene, patrolling: bool) -> None:
        world, boat, duties = self.world, scene.wake[-1], self.world.fleets.duties[0]
        duty, paid = duties[self.own], slice(FUEL, None) if patrolling else slice(FUEL + 1)
        states = (
            (("WATCHING", BRIGHT), ("WILL BOARD", CAUTION)) if patrolling else (("AIS OFF", LOSS), ("AIS ON", GAIN))
        )
        panel.headline(*states[scene.switch], clock(boat["time_s"]), BRIGHT)
        self._own_status(panel, boat, scene.heading_deg)
        if patrolling:
            panel.row("Fuel", f"{duty['fuel_h']:.0f} h at top speed")
            panel.heading("Contacts", "silent lately")
            lookout = world.fleets.lookouts[0, self.own]
            for slot, vessel in enumerate(lookout["contacts"]):
                away_nm = distance_nm(boat["lon"], boat["lat"], lookout["lon"][slot], lookout["lat"][slot])
                state = (
                    "cleared"
                    if duties["cleared_h"][vessel] > 0
                    else "heard"
                    if scene.boats["ais_on"][vessel]
                    else "dark"
                )
                share = f"{duties['dark_share'][vessel]:.0%}"
                panel.row(*((f"{slot + 1}   {away_nm:.0f} nm, {state}", share) if vessel >= 0 else (str(slot + 1), "")))
        else:
            panel.row("Fishes at", f"{duty['work_kn']:.1f} kn, in the zone")
            panel.row("Catch at risk", f"{duty['aboard']:.1f}", CAUTION if duty["alarm"] == 1 else BRIGHT)
        names = [name.replace("_", " ") for name in TERMS[paid]]
        reward_table(panel, names, world.weights[paid], scene.terms[paid], scene.totals[paid])


def zone_view(world: PatrolWorld, size: tuple[int, int]) -> View:
    """All of the policed waters, as large as they fit."""
    whole, patches = View.whole(world.chart.grid, size), world.patches
    (west, east), (south, north) = ((patches[name].min(), patches[name].max()) for name in ("lon", "lat"))
    span_nm = 60 * max((east - west) * whole.squeeze, (north - south) * size[0] / size[1])
    return whole.around((west + east) / 2, (south + north) / 2, 1.1 * span_nm + 40)


class FleetScreen(Screen):
    """Draws the steps of `patrol_v0`. A patrol's trail joins the steps that were drawn."""

    def __init__(self, world: PatrolWorld) -> None:
        super().__init__("darkwake: patrol_v0")
        self.world, self._painter = world, FleetPainter(world)
        self._view = zone_view(world, (FRAME_SIZE[0] - PANEL_PX, FRAME_SIZE[1]))
        self.clear()

    def clear(self) -> None:
        self._trails, self._step = deque[np.ndarray](maxlen=_TRAIL_STEPS), -1

    def _draw(self) -> None:
        step = int(self.world.fleets.tallies["steps"][0])
        patrols = self.world.fleets.boats[0, self.world.roles["patrol"]][:_MOST_TRAILS]
        if step not in (self._step, self._step + 1):
            self.clear()
        if step != self._step:
            self._trails.append(np.column_stack([patrols["lon"], patrols["lat"]]))
        self._step = step
        self._painter.draw_all(self._surface, self._view, np.array(self._trails))

    def pixels(self) -> np.ndarray:
        self._draw()
        return self._pixels()

    def show(self, frames_per_s: float) -> None:
        self._show(self._draw, frames_per_s)
