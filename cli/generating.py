"""`darkwake generate`."""

from pathlib import Path
from typing import Annotated

import typer

from darkwake.cli.options import Cluster, Model, Overwrite


def generate(
    vessels: Annotated[int, typer.Option(help="The size of the fleet.")],
    days: Annotated[float, typer.Option(help="The length of the period: 0.25 to 366.")],
    out: Annotated[
        Path, typer.Option(help="A .parquet, .csv, .geojson or .nmea file. NAME.labels.csv goes beside it.")
    ],
    model: Model = None,
    rogue_share: Annotated[float, typer.Option(help="The share of the vessels that are rogues: 0 to 1.")] = 0.1,
    seed: Annotated[int, typer.Option(help="Fixes the fleet.")] = 0,
    interval: Annotated[
        str | None, typer.Option(metavar="TIME", help="Report on a clock: 1min, 10min, 2h. Irregular by default.")
    ] = None,
    start: Annotated[str, typer.Option(metavar="DATE", help="The start of the period (UTC).")] = "2024-01-01",
    transponder: Annotated[
        str | None,
        typer.Option(metavar="A|B|VMS", help="Whose reception to imitate. The calibrated fleet's, or A, by default."),
    ] = None,
    min_positions: Annotated[int, typer.Option(help="The fewest that a vessel has. 0 lets some go unheard.")] = 2,
    truth: Annotated[
        bool, typer.Option("--truth", help="Also write NAME.truth, with dark positions and the fishing state.")
    ] = False,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a labelled synthetic fleet, rogue and lawful, as receivers would hear it."""
    from darkwake.agents import synthetic

    made = synthetic.generate(
        out,
        model=model,
        vessels=vessels,
        days=days,
        rogue_share=rogue_share,
        seed=seed,
        interval=interval,
        start=start,
        transponder=transponder,
        min_positions=min_positions,
        truth=truth,
        cluster=cluster,
        overwrite=overwrite,
    )
    fleet = f"{made.vessels:,} vessel{'s' * (made.vessels != 1)} ({made.rogues:,} rogue)"
    typer.echo(f"Wrote {made.positions:,} synthetic positions of {fleet} to {made.tracks}.")
    typer.echo(f"Labels: {made.labels}" + (f"\nTruth: {made.truth}" if made.truth else ""))
