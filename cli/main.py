"""The `darkwake` command."""

import sys
from collections.abc import Sequence

import typer

from darkwake.cli import (
    activity,
    calibrating,
    effort,
    events,
    gear,
    generating,
    grounds,
    maps,
    patrol,
    playing,
    ranking,
    tracks,
    training,
)
from darkwake.cli.startup import hasten
from darkwake.files import InputError

app = typer.Typer(
    help="Simulate an EEZ, train agents that fish it illegally, and rank real AIS tracks with them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (ranking.demo, training.train, training.evaluate, ranking.rank, playing.play, generating.generate):
    app.command()(command)
app.add_typer(calibrating.app)
app.add_typer(maps.app, name="map")
tracks.app.command("events")(events.events)
app.add_typer(tracks.app, name="tracks")
app.add_typer(activity.app, name="activity")
app.add_typer(gear.app, name="gear")
effort.app.add_typer(grounds.app)
app.add_typer(effort.app, name="effort")
app.add_typer(patrol.app, name="patrol")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends with one message and exit status 2."""
    if arguments is None:
        hasten(sys.argv[1:])
    try:
        app(arguments, prog_name="darkwake")
    except InputError as error:
        print(f"darkwake: {error}", file=sys.stderr)
        sys.exit(2)
