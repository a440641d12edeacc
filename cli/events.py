"""`darkwake tracks events`."""

from pathlib import Path
from typing import Annotated

import typer

from darkwake.cli.options import Cluster, Overwrite
from darkwake.cli.reading import with_read_options
from darkwake.files import InputError
from darkwake.tracks import ReadOptions

_KINDS = "gap, suspected_disabling, encounter, loitering, port_visit or zone_entry"


def _rules(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if not all(part.strip() for part in pair.partition("=")):
            raise InputError(f"--rule {pair} needs a name and a number, such as --rule gap_h=12.")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in (pair.partition("=") for pair in pairs)}


@with_read_options
def events(
    tracks: Annotated[list[Path], typer.Argument(metavar="TRACKS...", help="Files, folders or globs.")],
    out: Annotated[Path, typer.Option(help="The events: .csv, .geojson, .gpkg or .parquet.")],
    read_options: ReadOptions,
    chart: Annotated[
        Path | None, typer.Option("--map", help="A chart: its zone, areas, land and ports. Senegal by default.")
    ] = None,
    ports: Annotated[Path | None, typer.Option(help="Ports or anchorages to add to the bundled ones.")] = None,
    coverage: Annotated[Path | None, typer.Option(help="The periods that the tracks cover: from, to, vessel.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="EVENT", help=f"{_KINDS}. Repeatable.")] = None,
    rule: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A threshold, such as gap_h=12. Repeatable.")
    ] = None,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Find gaps, suspected disabling, encounters, loitering, port visits and zone entries."""
    from darkwake.files.settings import fill
    from darkwake.maps.storage import load_chart
    from darkwake.tracks.events import KINDS, EventRules, find_events
    from darkwake.tracks.silences import read_coverage

    kinds = [kind.strip().lower().replace("-", "_") for kinds in only or KINDS for kind in kinds.split(",")]
    port_list = None
    if ports:
        from darkwake.maps.ports import read_ports

        port_list = read_ports(ports)
    found = find_events(
        tracks,
        out,
        read_options,
        chart=load_chart(chart) if chart else None,
        ports=port_list,
        coverage=read_coverage(coverage, read_options) if coverage else None,
        rules=fill(EventRules, _rules(rule), "--rule") if rule else EventRules(),
        kinds=kinds,
        cluster=cluster,
        overwrite=overwrite,
    )
    for note in found.attrs["notes"]:
        typer.echo(f"Note: {note}", err=True)
    for kind in dict.fromkeys(kinds):
        of_kind = found[found["event"] == kind]
        explained = (of_kind["cause"] != "").sum()
        remark = f", {explained:,} with an innocent cause" if explained else ""
        typer.echo(f"{len(of_kind):>9,}  {kind}{remark}")
    typer.echo(f"Wrote {len(found):,} apparent event{'' if len(found) == 1 else 's'} to {out}.")
