"""`darkwake effort grid`."""

import typer

app = typer.Typer(help="Map fishing effort, and predict grounds that AIS does not see.", no_args_is_help=True)
