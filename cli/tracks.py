"""`darkwake tracks`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from darkwake.cli.options import Cluster, Overwrite
from darkwake.cli.reading import with_read_options
from darkwake.tracks import ReadOptions

app = typer.Typer(help="Clean track files and find events in them.", no_args_is_help=True)


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:10]) + (f" and {len(ids) - 10:,} more" if len(ids) > 10 else "")


@app.command()
@with_read_options
def clean(
    tracks: Annotated[list[Path], typer.Argument(metavar="TRACKS...", help="Files, folders or globs.")],
    out: Annotated[Path, typer.Option(help="The clean tracks: .parquet, .csv, .geojson or .nmea.")],
    read_options: ReadOptions,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the account as JSON.")] = False,
) -> None:
    """Turn AIS or VMS exports into one clean table, and account for every row."""
    from darkwake.tracks.fleet import REASONS, clean_tracks

    fleet = clean_tracks(tracks, out, read_options, cluster=cluster, overwrite=overwrite)
    for note in fleet.notes:
        typer.echo(f"Note: {note}", err=True)
    rows, placed = sum(fleet.account.values()), fleet.tracks[fleet.tracks["positions"] > 0]
    shared = placed.loc[placed["shared_id"], "vessel_id"].unique().tolist()
    unplaced = fleet.tracks.loc[fleet.tracks["positions"] == 0, "vessel_id"].tolist()
    if as_json:
        summary = {"files": [str(file) for file in fleet.files], "rows": rows, "account": fleet.account}
        summary |= {"tracks": len(placed), "shared_ids": shared, "ids_without_position": unplaced, "notes": fleet.notes}
        typer.echo(json.dumps(summary, indent=2))
        return
    typer.echo(f"Read {_count(rows, 'row')} from {_count(len(fleet.files), 'file')}.")
    for reason, count in fleet.account.items():
        if count or reason == "kept":
            typer.echo(f"  {count:>{len(f'{rows:,}')},}  {reason:<15}  {REASONS[reason]}")
    if shared:
        typer.echo(f"Apparently used by several hulls at once: {_some(shared)}.")
    if unplaced:
        typer.echo(f"Heard, but never with a usable position: {_some(unplaced)}.")
    typer.echo(f"Wrote {_count(len(placed), 'track')} of {_count(placed['vessel_id'].nunique(), 'vessel')} to {out}.")
