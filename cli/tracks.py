"""`darkwake tracks`."""

import typer

app = typer.Typer(help="Clean track files and find events in them.", no_args_is_help=True)
