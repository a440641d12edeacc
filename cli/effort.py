"""`darkwake effort grid`."""

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from darkwake.cli.options import Cluster, Overwrite
from darkwake.cli.reading import with_read_options
from darkwake.files import InputError
from darkwake.tracks import ReadOptions

if TYPE_CHECKING:
    from darkwake.effort import EffortGrid

app = typer.Typer(help="Map fishing effort, and predict grounds that AIS does not see.", no_args_is_help=True)
_FISHING = "What counts as fishing"


def _degrees(text: str) -> float:
    try:
        return float(Fraction(text.replace(",", ".").removesuffix("°")))
    except (ValueError, ZeroDivisionError, OverflowError):
        raise InputError(f"--cell-deg {text} is not a number. Give degrees, such as 0.05 or 1/8.") from None


def _summarise(effort: "EffortGrid", out: Path) -> None:
    totals, vessels = effort.record["totals"], effort.vessels
    for note in effort.record["notes"]:
        typer.echo(f"Note: {note}", err=True)
    power = f" and {totals['kw_hours']:,.0f} kW·h" if "kw_hours" in totals else ""
    typer.echo(
        f"{totals['fishing_hours']:,.1f} hours of apparent fishing{power}, "
        f"by {(vessels['fishing_hours'] > 0).sum():,} of {len(vessels):,} vessel{'s' * (len(vessels) != 1)}."
    )
    typer.echo(f"They were heard for {totals['heard_hours']:,.0f} h; {totals['gap_hours']:,.0f} h of gaps don't count.")
    if effort.errors is not None:
        days = effort.errors[effort.errors["per"] == "vessel-day"].drop(columns="per").rename(columns={"count": "days"})
        typer.echo("Against the labels, with errors for each vessel-day:")
        typer.echo(days.round({"labelled": 1, "estimated": 1, "mae": 2, "r2": 3}).to_string(index=False, na_rep="-"))
    typer.echo(f"Wrote {out}.")


@app.command()
@with_read_options
def grid(
    tracks: Annotated[list[Path], typer.Argument(metavar="TRACKS...", help="Files, folders or globs.")],
    out: Annotated[Path, typer.Option(help="A folder for tables, rasters and pictures; or one .csv, .tif or .png.")],
    read_options: ReadOptions,
    by: Annotated[list[str] | None, typer.Option(metavar="GROUP", help="month, gear or vessel. Repeatable.")] = None,
    cell_deg: Annotated[str, typer.Option(metavar="DEGREES", help="The side of a cell.")] = "1/8",
    vessels: Annotated[Path | None, typer.Option(help="A table of vessels: id, and engine power or gear.")] = None,
    power_unit: Annotated[str | None, typer.Option(metavar="UNIT", help="kW, hp or CV, if it doesn't say.")] = None,
    gear_model: Annotated[Path | None, typer.Option(help="From gear train, for vessels without a gear.")] = None,
    activity_model: Annotated[
        Path | None, typer.Option(help="From activity train. Bundled by default.", rich_help_panel=_FISHING)
    ] = None,
    fishing_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Labels or p_fishing, in place of the detector.", rich_help_panel=_FISHING),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="True labels, to report MAE and R² against.", rich_help_panel=_FISHING),
    ] = None,
    fishing: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="A label that means fishing. Repeatable.", rich_help_panel=_FISHING),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="A label that counts as none. Repeatable.", rich_help_panel=_FISHING),
    ] = None,
    threshold: Annotated[
        float, typer.Option(help="The probability above which a position is fishing.", rich_help_panel=_FISHING)
    ] = 0.5,
    gap_h: Annotated[
        float | None,
        typer.Option(help="Longer intervals are gaps. 3, or a VMS's schedule, by default.", rich_help_panel=_FISHING),
    ] = None,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Map fishing hours and kW·h on a grid, by month, gear or vessel."""
    from darkwake import effort

    options = effort.EffortOptions(
        cell_deg=_degrees(cell_deg),
        by=tuple(by or ()),
        vessels=vessels,
        power_unit=power_unit,
        fishing_column=fishing_column,
        label=label,
        fishing=tuple(fishing or ()),
        ignore=tuple(ignore or ()),
        activity_model=activity_model,
        gear_model=gear_model,
        threshold=threshold,
        gap_h=gap_h,
    )
    _summarise(effort.grid_effort(tracks, out, options, read_options, cluster=cluster, overwrite=overwrite), out)
