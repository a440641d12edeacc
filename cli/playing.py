"""`darkwake play`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from darkwake.cli.options import Model
from darkwake.cli.reading import with_read_options
from darkwake.tracks import ReadOptions

_ROLES = (
    "In the trip env: border_rogue (default), dark_fisher, closed_rogue, licensed, line, elsewhere or passage. "
    "In the patrol env: patrol (default) or rogue."
)


class Played(StrEnum):
    rogue = "rogue"
    trip = "trip"
    patrol = "patrol"


@with_read_options
def play(
    read_options: ReadOptions,
    chart: Annotated[Path | None, typer.Option("--map", help="A chart. The model's own by default.")] = None,
    model: Model = None,
    tracks: Annotated[list[Path] | None, typer.Option(help="Vessels to replay: a file or folder. Repeatable.")] = None,
    env: Annotated[Played | None, typer.Option(help="rogue by default; trip on a chart without a model.")] = None,
    role: Annotated[str | None, typer.Option(metavar="NAME", help=_ROLES)] = None,
    seed: Annotated[int | None, typer.Option(help="Of the first voyage. Drawn by default.")] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="When the voyage and replay start (UTC).")] = None,
    out: Annotated[Path, typer.Option(help="Where S saves. A name that is taken gets a number.")] = Path("voyage.csv"),
) -> None:
    """Take the helm with the keyboard, of a fisher whose voyage the ranker scores, or of a patrol."""
    from darkwake.play import PlayOptions, play

    options = PlayOptions(env.value if env else None, role, seed, start, out)
    for path in play(chart, model, tracks or None, options, read_options):
        typer.echo(f"Saved {path}")
