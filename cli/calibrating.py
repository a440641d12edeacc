"""`darkwake calibrate` and `darkwake demonstrations`."""

from pathlib import Path
from typing import Annotated

import typer

from darkwake.cli.options import EnvName, Model, Overwrite
from darkwake.cli.reading import with_read_options
from darkwake.tracks import ReadOptions

app = typer.Typer()

Tracks = Annotated[list[Path], typer.Argument(metavar="TRACKS...", help="Files, folders or globs.")]
Labels = Annotated[Path | None, typer.Option(help="Confirmed cases: vessel_id, and rogue if it names lawful ones too.")]


@app.command()
@with_read_options
def calibrate(
    tracks: Tracks,
    out: Annotated[Path, typer.Option(help="The new run folder, which also gets the report.")],
    read_options: ReadOptions,
    model: Model = None,
    chart: Annotated[Path | None, typer.Option("--map", help="A chart. The model's own by default.")] = None,
    labels: Labels = None,
    gear: Annotated[str | None, typer.Option(metavar="COLUMN", help="The tracks' column of gears, if any.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes the run.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Fit the simulator, its rewards and the ranking to your own fleet's ordinary tracks."""
    from darkwake.workflows import calibration

    done = calibration.calibrate(
        tracks,
        out,
        model,
        chart=chart,
        labels=labels,
        gear=gear,
        seed=seed,
        read_options=read_options,
        overwrite=overwrite,
    )
    counts, distances = done.record["counts"], done.record["distances"]
    for note in done.notes:
        typer.echo(f"Note: {note}", err=True)
    typer.echo(
        f"Fitted to {counts['days_under_way']:,} days under way by {counts['fitted_vessels']:,} vessels. "
        f"Spans set aside as looking rogue: {counts['spans_set_aside']:,}."
    )
    for name, before in distances["before"].items():
        if None not in (before, after := distances["after"][name]):
            typer.echo(f"  distance in {name}: {before:.2f} before, {after:.2f} after")
    typer.echo(f"Open {done.report}. Rank with: darkwake rank TRACKS --model {out} --out DIR")


@app.command()
@with_read_options
def demonstrations(
    tracks: Tracks,
    out: Annotated[Path, typer.Option(help="A .parquet or .csv file.")],
    read_options: ReadOptions,
    model: Model = None,
    env: Annotated[EnvName, typer.Option(help="Whose observations and actions.")] = EnvName.trip,
    labels: Labels = None,
    overwrite: Overwrite = False,
) -> None:
    """Write real tracks as an env's (observation, action) pairs, for imitation or inverse RL of your own."""
    from darkwake.workflows.calibration import write_demonstrations

    steps, episodes = write_demonstrations(
        tracks, out, model, env.value, labels=labels, read_options=read_options, overwrite=overwrite
    )
    typer.echo(f"Wrote {steps:,} steps in {episodes:,} episode{'s' * (episodes != 1)} to {out}.")
