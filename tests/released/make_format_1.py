"""How `run-1/`, `expected-1.json` and the first two trajectories were made, with darkwake 0.1.0. Never run it again."""

import json
import shutil
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import shapely

from darkwake.agents import evaluate
from darkwake.agents.recipes import ROGUE_SAC, TRIP_SAC, RankerSettings, Recipe
from darkwake.envs import TASKS, RogueSettings, TripSettings
from darkwake.envs.rogue import RogueWeights
from darkwake.maps import Area, Chart, Grid, Port
from darkwake.scoring import RankOptions, rank_tracks
from darkwake.workflows.training import train

HERE = Path(__file__).parent


def made_up_chart():
    """A coast east of the antimeridian with an island off it, and every optional part of a chart."""
    grid = Grid(179.0, -11.0, 0.04, 50, 50)
    lon, lat = np.meshgrid(*grid.centres())
    coast = shapely.union(shapely.box(180.8, -11, 181, -9), shapely.box(179.4, -10.6, 179.52, -10.2))
    land = shapely.contains_xy(coast, lon, lat)

    def grounds(at_lat):
        return (np.exp(-((lon - 180.2) ** 2 + (lat - at_lat) ** 2) / 0.15) * ~land).round(2).astype("f4")

    return Chart(
        name="Île Fictive",
        grid=grid,
        land=land,
        zone=(lon > 180) & ~land,
        border_nm=((180 - lon) * 59).astype("f4"),
        shore_nm=(shapely.distance(coast, shapely.points(lon, lat)) * 60).round(1).astype("f4"),
        effort_h=grounds(-10) * 100,
        grounds=grounds(-10),
        zone_outline=shapely.box(180, -11, 180.8, -9),
        land_outline=coast,
        border=shapely.LineString([(180, -11), (180, -9)]),
        monthly_grounds=np.array([grounds(-10.24 + 0.04 * month) for month in range(12)]),
        depth_m=((180.8 - lon) * 200).astype("f4"),
        layers={
            "current_east_kn": np.full(grid.shape, 0.25, "f4"),
            "current_north_kn": (0.2 * (lon - 180)).astype("f4"),
            "wave_m": (lat + 11).astype("f4"),
        },
        ports=(Port("Havre", 180.78, -9.98),),
        areas=(
            Area("Nursery", "closed", shapely.box(180.2, -9.6, 180.7, -9.2), date(2024, 1, 1), date(2024, 3, 31)),
            Area("Next door", "neighbour", shapely.box(179, -9.2, 180, -9)),
            Area("Common", "joint", shapely.box(179.8, -11, 180, -10.8)),
            Area("Claimed", "disputed", shapely.box(179.6, -11, 179.8, -10.8)),
        ),
        approximate=True,
        notes=("Made up for tests.",),
    )


def record(run, task, settings, boats, steps):
    """The trained policy sails the vector env, with a little noise on its actions."""
    env, policy = gym.make_vec(TASKS[task].env_id, boats, chart=run.chart, settings=settings), run.policy(task)
    random, rows = np.random.default_rng(0), []
    first = seen = env.reset(seed=7)[0]
    for _ in range(steps):
        actions = (policy.act(seen) + random.normal(0, 0.1, (boats, 3))).round(2).astype("f4")
        seen, rewards, terminated, truncated, info = env.step(actions)
        rows.append((actions, seen, rewards, terminated, truncated, np.array([info[t] for t in TASKS[task].terms])))
    names = "actions", "observations", "rewards", "terminated", "truncated", "terms"
    arrays = {name: np.array(values) for name, values in zip(names, zip(*rows, strict=True), strict=True)}
    path = HERE / "trajectories" / TASKS[task].env_id.partition("/")[2]
    path.parent.mkdir(exist_ok=True)
    np.savez_compressed(path, first=first, **arrays)
    about = {"seed": 7, "terms": TASKS[task].terms, "settings": asdict(settings)}
    path.with_suffix(".json").write_text(json.dumps(about, indent=1) + "\n")


def note_results(run):
    hours = np.r_[0:10:0.25, 24:34:0.25]
    track = {"vessel_id": "A", "timestamp": pd.Timestamp("2024-02-01") + pd.to_timedelta(hours, "h")}
    track |= {"lon": 179.98 - 0.05 * np.maximum(abs(hours - 17) - 7, 0), "lat": -10.0}
    results = {task: evaluate(run, task, episodes=40) for task in TASKS}
    results = {task: {name: each[name] for name in ("mean_return", "ais_correct")} for task, each in results.items()}
    for method in ("ratio", "likelihood"):
        results[method] = rank_tracks(pd.DataFrame(track), run, RankOptions(method)).vessels["score"].item()
    (HERE / "expected-1.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    recipe = Recipe(
        rogue_sac=replace(ROGUE_SAC, steps=102_400, layers=(16, 16)),
        trip_sac=replace(TRIP_SAC, steps=256_000, layers=(32, 32)),
        ranker=RankerSettings(fleets=8, boats=200, trees=20),
    )
    run = train(made_up_chart(), recipe, HERE / "run-1")
    shutil.rmtree(run.folder / "tensorboard")
    for task in recipe.tasks:
        run.picture_path(task).unlink()
    record(run, "rogue", RogueSettings(weights=RogueWeights(avoidance=1.0)), 3, 210)
    record(run, "trip", TripSettings(hold_h=4.0, depth_limits=True, underway_share=0.3), 8, 120)
    note_results(run)
