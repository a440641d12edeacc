"""The main job in small: train on the bundled chart, simulate a fleet, and rank it."""

import os
from dataclasses import replace
from pathlib import Path

from darkwake.agents.recipes import TRIP_SAC, RankerSettings, Recipe
from darkwake.agents.synthetic import generate
from darkwake.files import check_free
from darkwake.scoring import Ranking, RankOptions, rank
from darkwake.workflows.training import train

RECIPE = Recipe(tasks=("trip",), trip_sac=replace(TRIP_SAC, steps=384_000), ranker=RankerSettings(fleets=24, boats=400))


def demo(out: str | os.PathLike[str], *, overwrite: bool = False) -> Ranking:
    """Write `run/`, `fleet.csv` with its labels, and the ranking with its report, into `out`."""
    check_free(out, overwrite=overwrite)
    fleet = Path(out) / "fleet.csv"
    run = train(None, RECIPE, Path(out) / "run", overwrite=True)
    generate(fleet, model=run, vessels=120, days=8, rogue_share=0.1, seed=1, overwrite=True)
    return rank(fleet, out, run, RankOptions(labels=fleet.with_suffix(".labels.csv")), overwrite=True)
