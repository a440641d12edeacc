"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class EnvName(StrEnum):
    rogue = "rogue"
    trip = "trip"


Map = Annotated[Path | None, typer.Option("--map", help="A chart. The bundled one of Senegal by default.")]
Model = Annotated[Path | None, typer.Option("--model", help="A run folder. The bundled Senegal model by default.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace --out if it exists.")]
Cluster = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Run on the workers of a Dask scheduler: tcp://HOST:8786."),
]
