"""A game of either single-agent environment, and the opening of any game."""

import time

import pandas as pd

from darkwake.agents.patrol.runs import PatrolRun, is_patrol_run
from darkwake.agents.runs import RunSource
from darkwake.envs import World, rogue
from darkwake.envs.drawing import Scene, opening_view
from darkwake.envs.drawing_view import View
from darkwake.envs.patrol import PatrolSettings
from darkwake.envs.traffic import Traffic, read_traffic
from darkwake.envs.world import ChartSource
from darkwake.files import InputError
from darkwake.play.bridge import Bridge
from darkwake.play.fleet import FleetGame
from darkwake.play.options import SEATS, PlayOptions, Stage, fleet_stage_of, stage_of
from darkwake.play.voyage import Voyage
from darkwake.tracks import ReadOptions
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.reading.side_tables import parse_times


class Game(Bridge):
    voyage: Voyage

    def __init__(self, stage: Stage, options: PlayOptions, start_s: float, traffic: Traffic | None = None) -> None:
        assert not isinstance(stage.settings, PatrolSettings)
        hourly = traffic.hourly(rogue.EPISODE_STEPS) if traffic and stage.task == "rogue" else None
        self.world = World(stage.chart, stage.settings, traffic=hourly)
        super().__init__(stage, options, start_s, traffic)

    def _set_out(self, seed: int) -> View:
        self.voyage = Voyage(self.world, seed)
        return opening_view(self.world, self.view.size)

    def scene(self) -> Scene:
        voyage = self.voyage
        vessels = self.traffic.at(voyage.time_s) if self.traffic else None
        return Scene(voyage.wake, self.heading_deg, voyage.terms, voyage.totals, vessels)


def open_game(
    chart: ChartSource,
    model: RunSource | PatrolRun,
    tracks: Sources | None,
    options: PlayOptions,
    read_options: ReadOptions,
) -> Game | FleetGame:
    """Read everything that a game needs. It takes no display."""
    if options.env == "patrol" or options.role in SEATS or isinstance(model, PatrolRun) or is_patrol_run(model):
        stage = fleet_stage_of(chart, model, options)
    else:
        stage = stage_of(chart, model, options)
    kind, start_s = FleetGame if stage.task == "patrol" else Game, None
    if options.start is not None:
        start = parse_times(pd.Series([str(options.start)]), where="--start").iloc[0]
        if pd.isna(start):
            raise InputError("--start is empty. Give a time like 2024-03-15 or 2024-03-15T08:30.")
        start_s = start.timestamp()
    if tracks is None:
        return kind(stage, options, time.time() // 86400 * 86400 if start_s is None else start_s)
    traffic = read_traffic(tracks, stage.chart, stage.hours, start_s, read_options)
    return kind(stage, options, traffic.start_s, traffic)
