"""`darkwake activity`."""

import typer

app = typer.Typer(help="Tell fishing from steaming, position by position.", no_args_is_help=True)
