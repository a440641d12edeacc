"""`darkwake activity`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from darkwake.cli.options import Cluster, Overwrite
from darkwake.cli.reading import say_left_out, with_read_options
from darkwake.tracks import ReadOptions

app = typer.Typer(help="Tell fishing from steaming, position by position.", no_args_is_help=True)

Tracks = Annotated[list[Path], typer.Argument(metavar="TRACKS...", help="Files, folders or globs.")]
Detector = Annotated[Path | None, typer.Option("--model", help="From `activity train`. The bundled one by default.")]
_PAPER = "The paper's method"


class Method(StrEnum):
    context = "context"
    paper = "paper"


@app.command()
@with_read_options
def train(
    tracks: Tracks,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="Says of each position whether it is fishing.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model: one file, such as fleet.activity.")],
    read_options: ReadOptions,
    fishing: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A label that is fishing; the others are not. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A label to treat as a blank. Repeatable.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=0, help="Of validation: 5, or one a vessel if there are fewer. 0 skips it.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Make folds of its values, such as trips, not of vessels.")
    ] = None,
    area: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="Make folds of squares this wide, not of vessels.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer trees and no sequence model.")] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Of the folds and the fitting.")] = 0,
    method: Annotated[Method, typer.Option(help="paper is SMA-LightGBM.", rich_help_panel=_PAPER)] = Method.context,
    population: Annotated[int, typer.Option(min=2, help="Slime moulds.", rich_help_panel=_PAPER)] = 6,
    generations: Annotated[int, typer.Option(min=1, help="Of slime moulds.", rich_help_panel=_PAPER)] = 4,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the model's card as JSON.")] = False,
) -> None:
    """Train a detector on labelled positions, and test it on vessels that it has not seen."""
    from dataclasses import replace

    from darkwake.detectors.activity import QUICK, ActivitySettings, train_activity

    settings = replace(
        QUICK if quick else ActivitySettings(), seed=seed, population=population, generations=generations
    )
    model, fleet = train_activity(
        tracks,
        label,
        out,
        read_options,
        fishing=fishing or (),
        ignore=ignore or (),
        method=method.value,
        folds=folds,
        group=group,
        area_deg=area,
        settings=settings,
        overwrite=overwrite,
    )
    for note in fleet.notes:
        typer.echo(f"Note: {note}", err=True)
    if as_json:
        typer.echo(json.dumps(model.card, indent=2))
        return
    say_left_out(fleet.account)
    typer.echo(model.card["labels"])
    if scores := model.card.get("validation"):
        typer.echo(
            "In {folds} folds, on {of} that it was not trained on: accuracy {accuracy:.3f}, "
            "sensitivity {sensitivity:.3f}, specificity {specificity:.3f}, MCC {mcc:.3f}.".format(**scores)
        )
    typer.echo(f"Wrote {out}, trained on {model.card['labelled_positions']:,} labelled positions.")


@app.command()
@with_read_options
def predict(
    tracks: Tracks,
    out: Annotated[Path, typer.Option(help="The clean tracks with p_fishing: .csv, .parquet or .geojson.")],
    read_options: ReadOptions,
    model: Detector = None,
    causal: Annotated[bool, typer.Option("--causal", help="Judge each position without those that follow.")] = False,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Give each position of a fishing boat the probability that it was fishing."""
    from darkwake.detectors.activity import predict_activity

    fishing, fleet = predict_activity(
        tracks, out, model, read_options, causal=causal, cluster=cluster, overwrite=overwrite
    )
    for note in fleet.notes:
        typer.echo(f"Note: {note}", err=True)
    say_left_out(fleet.account)
    kept = fleet.account["kept"]
    typer.echo(f"Wrote {kept:,} positions to {out}; {fishing:,} are apparently fishing (p_fishing over 0.5).")


@app.command()
def card(model: Detector = None) -> None:
    """Print what a detector was trained on, as JSON."""
    from darkwake.detectors.activity import load_activity

    typer.echo(json.dumps(load_activity(model).card, indent=2))
