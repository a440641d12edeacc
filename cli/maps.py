"""`darkwake map`."""

import typer

app = typer.Typer(help="Build, fetch and draw charts.", no_args_is_help=True)
