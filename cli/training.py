"""`darkwake train` and `darkwake evaluate`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from darkwake.cli.options import EnvName, Map, Model, Overwrite
from darkwake.files import InputError


def train(
    chart: Map = None,
    env: Annotated[EnvName | None, typer.Option(help="Train only this env's policy. Both by default.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the run. 0 by default.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Env steps for each policy.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings to change.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. The next free one under runs/ by default.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue --out, or the newest run under runs/.")] = False,
    device: Annotated[str, typer.Option(help="Where torch trains: cpu, cuda, cuda:1, mps or auto.")] = "cpu",
    demonstrator: Annotated[
        bool, typer.Option("--demonstrator", help="The demonstrator's recipe: default SAC, 500,000 steps. Slow.")
    ] = False,
    import_sb3: Annotated[
        Path | None, typer.Option("--import-sb3", metavar="ZIP", help="Take the policy from your own SAC zip.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train all that ranking needs for a chart: the SAC policies, and the ranker."""
    from darkwake.workflows import training

    training.check_device(device)
    recipe = training.make_recipe(env and env.value, seed, steps, config, demonstrator=demonstrator)
    if resume:
        if overwrite or import_sb3:
            raise InputError("--resume continues a run, so it can't go with --overwrite or --import-sb3.")
        run = training.reopen_run(out)
        training.check_same(run, chart, env and env.value, seed, config, demonstrator=demonstrator)
        run = training.reopen_run(run.folder, steps)
    elif import_sb3:
        run = training.import_sb3(import_sb3, chart, recipe, out, overwrite=overwrite)
    else:
        run = training.start_run(chart, recipe, out, overwrite=overwrite)
    for note in run.chart.notes:
        typer.echo(f"Chart: {note}", err=True)
    typer.echo(f"Training into {run.folder}. Curves: tensorboard --logdir {run.folder}", err=True)
    try:
        training.finish_run(run, device)
    except KeyboardInterrupt:
        typer.echo(f"Stopped. Continue with: darkwake train --resume --out {run.folder}", err=True)
        raise typer.Exit(130) from None
    typer.echo(f"Wrote {run.folder}. See the learned tracks in {run.picture_path(run.main_task)}.")


def evaluate(
    model: Model = None,
    env: Annotated[EnvName | None, typer.Option(help="Which policy. The trip policy, if the run has one.")] = None,
    episodes: Annotated[int, typer.Option(min=1, max=5000)] = 500,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the starts.")] = 0,
    reference: Annotated[
        Path | None, typer.Option(help="The map of effort or catch to overlap with. The chart's effort by default.")
    ] = None,
    activity_model: Annotated[Path | None, typer.Option(help="From activity train. Bundled by default.")] = None,
    gear_model: Annotated[Path | None, typer.Option(help="From gear train. Bundled by default.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the measures as JSON.")] = False,
) -> None:
    """Measure a policy's return beside a scripted boat's, each of its behaviours, and what detectors see of it."""
    from darkwake.agents import evaluate
    from darkwake.agents.evaluators import default_evaluators

    measures = evaluate(
        model, env and env.value, episodes, seed, default_evaluators(activity_model, gear_model, reference)
    )
    if as_json:
        typer.echo(
            json.dumps({name: None if math.isnan(value) else value for name, value in measures.items()}, indent=2)
        )
    else:
        typer.echo("\n".join(f"{name:<24}{value:>10.3f}" for name, value in measures.items()))
