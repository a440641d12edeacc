"""`darkwake patrol`."""

import typer

app = typer.Typer(help="Train, compare and plan patrols in simulation.", no_args_is_help=True)
