"""`darkwake map`."""

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from darkwake.cli.options import Overwrite
from darkwake.files import InputError, check_free

if TYPE_CHECKING:
    from darkwake.maps import Chart

app = typer.Typer(help="Build, fetch and draw charts.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="The chart file to write, such as senegal.chart.")]
_ZONE_HELP = "An MRGID, name or ISO code. Repeat it to join zones."


@app.command()
def build(
    eez: Annotated[Path, typer.Option(help="A Marine Regions download: GeoJSON, GeoPackage, shapefile or zip.")],
    out: Out,
    zone: Annotated[list[str] | None, typer.Option(help=_ZONE_HELP)] = None,
    land: Annotated[Path | None, typer.Option(help="Land polygons.", show_default="Natural Earth")] = None,
    effort: Annotated[
        list[Path] | None, typer.Option(help="Fishing hours: a GeoTIFF, GFW CSV, zip or folder. Repeat it to add more.")
    ] = None,
    ports: Annotated[Path | None, typer.Option(help="A table or map of ports.", show_default="world list")] = None,
    depth: Annotated[Path | None, typer.Option(help="A raster or contours of depth or elevation, in metres.")] = None,
    closed: Annotated[Path | None, typer.Option(help="Closed areas, with a name, start and end if known.")] = None,
    layer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="A raster, such as current_east_kn, current_north_kn or wave_m."),
    ] = None,
    bounds: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="W S E N", help="The chart's edges.", show_default="a degree around the zone"),
    ] = None,
    cell_deg: Annotated[
        float | None, typer.Option(help="The cell size in degrees.", show_default="0.02, or more for a huge zone")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a chart of a zone from your own map files."""
    check_free(out, overwrite=overwrite)
    layers = named_files(layer, "--layer", "wave_m=waves.tif")

    from rich.console import Console

    from darkwake.maps import build_chart

    with Console(stderr=True).status("Building the chart"):
        chart = build_chart(
            eez,
            zone,
            land=land,
            effort=effort or [],
            ports=ports,
            depth=depth,
            closed=closed,
            layers=layers,
            bounds=bounds,
            cell_deg=cell_deg,
        )
    _save(chart, out, overwrite)


@app.command()
def fetch(
    zone: Annotated[list[str], typer.Option(help=_ZONE_HELP)],
    out: Out,
    start: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The effort's first day.", show_default="last year's")
    ] = None,
    end: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Its last day.", show_default="the end of that year")
    ] = None,
    fine: Annotated[bool, typer.Option("--fine", help="Ask for effort at 0.01 degrees instead of 0.1.")] = False,
    cache: Annotated[
        Path | None, typer.Option(envvar="DARKWAKE_CACHE", help="Where downloads are kept.", show_default="your cache")
    ] = None,
    regions_url: Annotated[str | None, typer.Option(help="Another address for Marine Regions' service.")] = None,
    land_url: Annotated[str | None, typer.Option(help="Another address for the zip of land.")] = None,
    gfw_url: Annotated[str | None, typer.Option(help="Another address for Global Fishing Watch's API.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Download a zone, its land and, with a token in GFW_API_ACCESS_TOKEN, its fishing effort, and make a chart."""
    check_free(out, overwrite=overwrite)

    from rich.console import Console
    from rich.text import Text

    from darkwake.maps.fetching import Services, fetch_chart

    usual = Services()
    services = Services(regions_url or usual.regions_url, land_url or usual.land_url, gfw_url or usual.gfw_url)
    with Console(stderr=True).status("Fetching") as status:
        chart = fetch_chart(
            zone,
            token=os.environ.get("GFW_API_ACCESS_TOKEN"),
            start=start.date() if start else None,
            end=end.date() if end else None,
            fine=fine,
            cache=cache,
            services=services,
            report=lambda step: status.update(Text(step)),
        )
    _save(chart, out, overwrite)


@app.command()
def show(
    out: Annotated[Path, typer.Option(help="The picture to write: .png, .jpg, .svg or .pdf.")],
    chart: Annotated[Path | None, typer.Argument(metavar="[MAP]", help="A chart.", show_default="Senegal")] = None,
    month: Annotated[int | None, typer.Option(help="Draw this month's grounds, from 1 to 12.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw a chart."""
    from darkwake.maps import load_chart, show_chart

    show_chart(load_chart(chart), out, month=month, overwrite=overwrite)
    print(f"Wrote {out}")


def named_files(pairs: list[str] | None, option: str, example: str) -> dict[str, str]:
    """The values of an option that takes NAME=FILE."""
    files = {name.strip(): file for name, _, file in (pair.partition("=") for pair in pairs or [])}
    if not all(name and file for name, file in files.items()) or len(files) < len(pairs or []):
        raise InputError(f"Give each {option} a name of its own and a file, as in {option} {example}.")
    return files


def _save(chart: "Chart", out: Path, overwrite: bool) -> None:
    from darkwake.maps import save_chart

    save_chart(chart, out, overwrite=overwrite)
    grid, hours = chart.grid, chart.effort_h.astype(float)
    print(f"{chart.name}: {grid.columns} by {grid.rows} cells of {grid.cell_deg:g} degrees, {len(chart.ports)} ports")
    if hours.any():
        by_month = ", by month" if chart.monthly_grounds is not None else ""
        print(f"Fishing hours: {hours[chart.zone].sum():,.0f} in the zone, {hours.sum():,.0f} on the chart{by_month}")
    for kind, label in {
        "neighbour": "Neighbours",
        "joint": "Joint",
        "disputed": "Disputed",
        "closed": "Closed",
    }.items():
        if names := [area.name for area in chart.areas if area.kind == kind]:
            print(f"{label}: {'; '.join(names[:20])}{f'; and {len(names) - 20} more' if names[20:] else ''}")
    print(*chart.notes, f"Wrote {out}", sep="\n")
