"""Scripted and SAC policies, their training and evaluation, run folders, and synthetic tracks."""

from darkwake.agents.evaluation import evaluate
from darkwake.agents.policy import Policy
from darkwake.agents.recipes import RankerSettings, Recipe, SacSettings
from darkwake.agents.runs import Run, load_run

__all__ = ["Policy", "RankerSettings", "Recipe", "Run", "SacSettings", "evaluate", "load_run"]
