"""`darkwake patrol`."""

import os
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Annotated

import typer

from darkwake.cli.options import Map, Overwrite
from darkwake.files import InputError

if TYPE_CHECKING:
    from darkwake.agents.patrol.contest import Evaluation

app = typer.Typer(help="Train, compare and plan patrols in simulation.", no_args_is_help=True)
PatrolModel = Annotated[
    Path | None, typer.Option("--model", help="A patrol run. The bundled one of Senegal by default.")
]


@app.command()
def train(
    chart: Map = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the run. 0 by default.")] = None,
    rounds: Annotated[int | None, typer.Option(min=1, help="Rounds of self-play.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings to change.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. The next free runs/patrol-N by default.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue --out, or the newest patrol run.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Train patrols, rogues and lawful fishers against each other with SAC."""
    from darkwake.workflows import patrol_training as training

    if resume and overwrite:
        raise InputError("--resume continues a run, so it can't go with --overwrite.")
    if resume:
        run = training.reopen_patrol_run(out, rounds, chart, seed, config)
    else:
        run = training.start_patrol_run(
            chart, training.make_patrol_recipe(seed, rounds, config), out, overwrite=overwrite
        )
    typer.echo(f"Training into {run.folder}. Curves: tensorboard --logdir {run.folder}", err=True)
    try:
        training.finish_patrol_run(run)
    except KeyboardInterrupt:
        typer.echo(f"Stopped. Continue with: darkwake patrol train --resume --out {run.folder}", err=True)
        raise typer.Exit(130) from None
    typer.echo(f"Wrote {run.folder}. Next: darkwake patrol evaluate --model {run.folder}")


def _table(evaluation: "Evaluation") -> str:
    lines = [
        f"Simulation: means for an episode, over {evaluation.settings.seeds} fresh rogues for each patrol.",
        f"{'':51}{'lawful':>7}   a rogue's return",
        f"{'patrol':16}{'prevented (95%)':>20}{'kept':>7}{'arrests':>8}  stops   at 75%  fresh  rival",
    ]
    for name, figures in evaluation.by_seed.items():
        prevented = (
            "{:.0%} ({:.0%} to {:.0%})".format(*evaluation.prevented[name]) if name in evaluation.prevented else ""
        )
        widths = {"kept": 7, "arrests": 8, "wrong_stops": 7, "rogue_return_75": 9, "rogue_return": 7}
        cells = "".join(f"{mean(figures[figure]):{width}.1f}" for figure, width in widths.items())
        lines.append(f"{name:16}{prevented:>20}{cells}{evaluation.rivals[name]['rogue_return']:7.1f}")
    best = f"{evaluation.best_scripted}, the best scripted one"
    if evaluation.ratio is None:
        lines.append(f"There is no ratio: {best}, can't be told from no patrol.")
    else:
        lines.append(
            "The learned patrol prevents {:.2f} times ({:.2f} to {:.2f}) what ".format(*evaluation.ratio)
            + f"{best}, does."
        )
    return "\n".join([*lines, f"The winner is {evaluation.winner}."])


@app.command()
def evaluate(
    model: PatrolModel = None,
    seeds: Annotated[int, typer.Option(help="Fresh rogues to train against each patrol.")] = 5,
    episodes: Annotated[int, typer.Option(help="Test episodes for each of them.")] = 256,
    seed: Annotated[int, typer.Option(help="Fixes the result.")] = 0,
    tune: Annotated[bool, typer.Option(help="Tune the scripted patrols on the run's chart first.")] = True,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Processes.")] = min(os.cpu_count() or 1, 4),
    out: Annotated[Path | None, typer.Option(help="A JSON file. The run's evaluation.json by default.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print all figures as JSON.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Set the learned patrol against four scripted ones, each facing rogues freshly trained against it."""
    from darkwake.agents.patrol.contest import ContestSettings
    from darkwake.workflows.patrol_training import evaluate_patrols

    evaluation = evaluate_patrols(
        model, ContestSettings(seeds, episodes, seed, tune), out, jobs=jobs, overwrite=overwrite
    )
    typer.echo(evaluation.as_json() if as_json else _table(evaluation))


@app.command()
def plan(
    boats: Annotated[str | None, typer.Option(metavar="N|FILE", help="How many boats, or a table of them.")] = None,
    base: Annotated[
        list[str] | None, typer.Option(metavar="PORT|LON,LAT", help="Repeatable: boats take the bases in turn.")
    ] = None,
    ranking: Annotated[Path | None, typer.Option(help="Today's ranking.csv, or its folder.")] = None,
    chart: Annotated[Path | None, typer.Option("--map", help="A chart. The model's own by default.")] = None,
    model: PatrolModel = None,
    patrol: Annotated[
        str | None, typer.Option(metavar="NAME", help="learned, random, border-sweep, effort-weighted or last-gap.")
    ] = None,
    routes: Annotated[int, typer.Option(help="Alternative routes for each boat.")] = 3,
    up_to: Annotated[int | None, typer.Option(help="The most boats on the curve. Two more by default.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the routes. Drawn by default.")] = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("patrol-plan"),
    overwrite: Overwrite = False,
) -> None:
    """Draw randomised routes for your boats, and simulate the illegal catch that more or fewer would prevent."""
    from darkwake.workflows.patrol_inputs import parse_base
    from darkwake.workflows.patrol_plan import PlanOptions, plan_patrols

    given = int(boats) if boats is not None and boats.removeprefix("-").isdecimal() else boats
    bases, options = [parse_base(each) for each in base or ()], PlanOptions(routes, up_to, patrol, seed)
    made = plan_patrols(out, given, bases, ranking, chart, model, options, overwrite=overwrite)
    for note in (*made.notes, *made.chart.notes[: made.chart.approximate]):
        typer.echo(f"Note: {note}", err=True)
    typer.echo(f"Simulation of the {made.patrol} patrol ({made.why}).")
    for boat, route in zip(made.settings.fleet, made.routes, strict=False):
        figures = f"{boat.speed_kn:g} kn, {boat.endurance_h:g} h of fuel, radar {boat.radar_nm:g} nm"
        typer.echo(f"  {boat.name} from {route.base}: {figures}")
    typer.echo("boats  illegal catch prevented (95%)  lawful boats stopped")
    for row in made.curve.iloc[1:].to_dict("records"):
        prevented = f"{row['prevented']:z.0%} ({row['low']:z.0%} to {row['high']:z.0%})"
        typer.echo(f"{row['boats']:5}{prevented:>31}{row['lawful_stops']:22.1f}")
    typer.echo(f"Wrote {out}: map.png, curve.png, routes.gpx and routes.geojson. Pick one option at random.")
