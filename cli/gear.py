"""`darkwake gear`."""

import typer

app = typer.Typer(help="Tell the gear from a track.", no_args_is_help=True)
