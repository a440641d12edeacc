"""`darkwake gear`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from darkwake.cli.options import Overwrite
from darkwake.cli.reading import say_left_out, with_read_options
from darkwake.detectors.gear.settings import UNKNOWN, By, GearSettings, Method
from darkwake.tracks import ReadOptions

app = typer.Typer(help="Tell the gear from a track.", no_args_is_help=True)

Tracks = Annotated[list[Path], typer.Argument(metavar="TRACKS...", help="Files, folders or globs.")]
Gear = Annotated[Path | None, typer.Option("--model", help="From `gear train`. A coarse, bundled one by default.")]
_PAPER = "The paper's methods"


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items()) or "none"


@app.command()
@with_read_options
def train(
    tracks: Tracks,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="Holds the gear. Any names will do.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model: one file. Its report is MODEL.html.")],
    read_options: ReadOptions,
    against_rest: Annotated[str | None, typer.Option(metavar="GEAR", help="Tell only this one from the rest.")] = None,
    unsure_below: Annotated[float, typer.Option(metavar="P", help='Say "unknown" below this probability.')] = 0.0,
    period: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Resample to this. The tracks' usual period by default.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=0, help="Of validation: 5, or one a vessel if there are fewer. 0 skips it.")
    ] = None,
    area: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="Make folds of squares this wide, not of vessels.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the folds and the fitting.")] = 0,
    method: Annotated[Method, typer.Option(help="From rf on, they are the paper's.")] = Method.movement,
    tune: Annotated[bool, typer.Option("--tune", help="Search its grids. Slow.", rich_help_panel=_PAPER)] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Keep only whole trips that miss no report.", rich_help_panel=_PAPER)
    ] = False,
    per_class: Annotated[
        int | None, typer.Option(metavar="TRIPS", help="The most of each gear to train on.", rich_help_panel=_PAPER)
    ] = None,
    epochs: Annotated[int, typer.Option(help="The most for the BiGRU.", rich_help_panel=_PAPER)] = GearSettings.epochs,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the model's card as JSON.")] = False,
) -> None:
    """Learn the gears of labelled tracks, and test on vessels that were not learned from."""
    from darkwake.detectors.gear.training import report_beside, train_gear

    settings = GearSettings(
        method,
        against_rest=against_rest,
        unsure_below=unsure_below,
        period_min=period,
        folds=folds,
        area_deg=area,
        seed=seed,
        tune=tune,
        strict=strict,
        per_class=per_class,
        epochs=epochs,
    )
    trained = train_gear(tracks, label, out, settings, read_options, overwrite=overwrite)
    for note in trained.notes:
        typer.echo(f"Note: {note}", err=True)
    learned = trained.model.card
    if as_json:
        typer.echo(json.dumps(learned, indent=2))
        return
    typer.echo(f"Vessels: {_counts(learned['vessels'])}.\nTrips: {_counts(learned['trips'])}.")
    if validation := trained.validation:
        typer.echo(
            "In {folds} folds, on {of} that it was not trained on, with any 95% intervals:".format(
                **learned["validation"]
            )
        )
        for level, scores in (("vessel", validation.vessels), ("trip", validation.trips)):
            typer.echo("  by {}: balanced accuracy {balanced_accuracy}, mAP {map}".format(level, **scores.overall))
    typer.echo(f"Wrote {out}, and its report {report_beside(out)}.")


@app.command()
@with_read_options
def predict(
    tracks: Tracks,
    out: Annotated[Path, typer.Option(help="The gears and their probabilities: .csv or .parquet.")],
    read_options: ReadOptions,
    model: Gear = None,
    by: Annotated[By, typer.Option(help="One row for each.")] = By.vessel,
    overwrite: Overwrite = False,
) -> None:
    """Give the apparent gear of each fishing boat, or of each of its trips."""
    from darkwake.detectors.gear import predict_gear

    table = predict_gear(tracks, model, out, read_options, by=by, overwrite=overwrite)
    for note in table.attrs["notes"]:
        typer.echo(f"Note: {note}", err=True)
    if model is None:
        typer.echo(
            "Note: The bundled model is a first guess, and often wrong on a new fleet. Train your own.", err=True
        )
    say_left_out(table.attrs["account"])
    typer.echo(f"Wrote {out}. Apparent gear by {by}: {_counts(table['gear'].value_counts().to_dict())}.")
    for note, count in table.loc[table["gear"] == UNKNOWN, "note"].value_counts().items():
        typer.echo(f"  {count:,} {UNKNOWN}: {note}")


@app.command()
def card(model: Gear = None) -> None:
    """Print what a model was trained on, and how well it did, as JSON."""
    from darkwake.detectors.gear import load_gear

    typer.echo(json.dumps(load_gear(model).card, indent=2))
