"""`darkwake effort footprint` and `darkwake effort forecast`."""

import typer

app = typer.Typer()
