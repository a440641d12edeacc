"""A picture of what a policy has learned: its tracks on the chart."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from darkwake.agents.episodes import roll_out
from darkwake.agents.runs import Run
from darkwake.agents.sailing import sampling
from darkwake.envs import TASKS
from darkwake.files import new_file
from darkwake.maps import draw_chart

_ON, _OFF = "#0b7a3b", "#c40000"


def draw_tracks(run: Run, task: str, path: Path, count: int = 24) -> None:
    """One episode each of `count` boats: green with AIS on, red with it off."""
    policy = run.policy(task)
    pilot_for = sampling(policy) if task == "trip" else lambda _: policy.act
    episodes = roll_out(run.chart, run.recipe.env(task), pilot_for, count, run.recipe.seed)
    places = np.stack([episodes.boats["lon"], episodes.boats["lat"]], axis=-1)
    legs = np.stack([places[:-1], places[1:]], axis=-2)[episodes.alive]
    colours = np.where(episodes.boats["ais_on"][1:][episodes.alive], _ON, _OFF)

    figure = Figure(figsize=(9, 9), layout="constrained")
    axes = figure.add_subplot()
    draw_chart(run.chart, axes)
    axes.add_collection(LineCollection(list(legs), colors=colours.tolist(), linewidths=0.9, zorder=8), autolim=False)
    starts = axes.scatter(places[0, :, 0], places[0, :, 1], s=14, color="black", zorder=9, label="Start")
    keys = [Line2D([], [], color=_ON, label="AIS on"), Line2D([], [], color=_OFF, label="AIS off"), starts]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    axes.set_title(f"{count} simulated episodes of {TASKS[task].env_id}: {run.chart.name}", parse_math=False)
    with new_file(path, overwrite=True) as scratch:
        figure.savefig(scratch, dpi=130, bbox_inches="tight")
