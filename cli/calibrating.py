"""`darkwake calibrate` and `darkwake demonstrations`."""

import typer

app = typer.Typer()
