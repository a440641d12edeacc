"""`darkwake rank` and `darkwake demo`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from darkwake.cli.options import Cluster, Model, Overwrite
from darkwake.cli.reading import with_read_options
from darkwake.tracks import ReadOptions

if TYPE_CHECKING:
    from darkwake.scoring import Ranking


class MethodName(StrEnum):
    ratio = "ratio"
    likelihood = "likelihood"
    rules = "rules"


def _summarise(ranking: "Ranking", out: Path) -> None:
    vessels, record = ranking.vessels, ranking.record
    for note in record["notes"]:
        typer.echo(f"Note: {note}", err=True)
    if record["model"]["approximate"]:
        typer.echo("Note: the chart's border is approximate. Check a lead against the official line.", err=True)
    tiers, scored = vessels["tier"].value_counts(), vessels["score"].count()
    typer.echo(f"Scored {scored:,} of {len(vessels):,} vessel{'s' * (len(vessels) != 1)}.", nl=False)
    if record["thresholds"]:
        typer.echo(f" {tiers.get('inspect', 'Nobody')} to inspect, {tiers.get('watch', 'nobody')} to watch.")
    else:
        typer.echo(" This method is a baseline, and gives no tiers.")
    for vessel in vessels[vessels["tier"] != "none"].head(5).itertuples():
        label = "".join(filter(str.isprintable, f"{vessel.vessel_id} {vessel.name}".strip()))
        typer.echo(f"  {vessel.rank}. {label} ({vessel.tier}): {vessel.reasons.split('; ')[0]}")
    if labels := record.get("labels"):
        typer.echo(
            f"Against {labels['confirmed']:,} labelled rogues: average precision {labels['average_precision']:.2f}."
        )
        for tier in ("inspect", "watch"):
            if labels[tier]["listed"]:
                typer.echo(
                    f"  {tier} or above: precision {labels[tier]['precision']:.2f}, recall {labels[tier]['recall']:.2f}"
                )
    first = out / "report.html" if (out / "report.html").exists() else out / "ranking.csv"
    typer.echo(f"Open {first}. A score is a lead, never a verdict.")


@with_read_options
def rank(
    tracks: Annotated[list[Path], typer.Argument(metavar="TRACKS...", help="Files, folders or globs.")],
    out: Annotated[Path, typer.Option(help="The folder for ranking.csv, incidents.csv and report.html.")],
    read_options: ReadOptions,
    model: Model = None,
    method: Annotated[MethodName, typer.Option(help="likelihood and rules are baselines.")] = MethodName.ratio,
    licences: Annotated[Path | None, typer.Option(help="Who may fish: vessel, valid from, valid to.")] = None,
    home_flag: Annotated[
        list[str] | None,
        typer.Option(metavar="STATE", help="Another flag that is not foreign, such as GM. Repeatable."),
    ] = None,
    activity_model: Annotated[Path | None, typer.Option(help="From activity train. Bundled by default.")] = None,
    gear_model: Annotated[Path | None, typer.Option(help="From gear train. Bundled by default.")] = None,
    coverage: Annotated[Path | None, typer.Option(help="The periods that the export covers: from, to.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Confirmed cases, for precision and recall.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Score only what happened from then (UTC).")] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Look at nothing later (UTC).")] = None,
    ship_type: Annotated[list[str] | None, typer.Option(help="Such as fishing or unknown. Repeatable.")] = None,
    mute: Annotated[list[str] | None, typer.Option(metavar="ID", help="Don't score this vessel. Repeatable.")] = None,
    shortlist: Annotated[int, typer.Option(help="The most vessels that the report draws.")] = 25,
    report: Annotated[bool, typer.Option("--report/--no-report", help="Whether to write report.html.")] = True,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
) -> None:
    """Rank vessels by how much their tracks look like illegal fishing, with the evidence."""
    from darkwake import scoring

    options = scoring.RankOptions(
        *(method.value, licences, coverage, labels, since, as_of, tuple(ship_type or ()), tuple(mute or ()), shortlist),
        home_flags=tuple(home_flag or ()),
        activity_model=activity_model,
        gear_model=gear_model,
    )
    ranking = scoring.rank(
        tracks, out, model, options, read_options, report=report, cluster=cluster, overwrite=overwrite
    )
    _summarise(ranking, out)


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the run, the fleet and its ranking.")] = Path(
        "darkwake-demo"
    ),
    overwrite: Overwrite = False,
) -> None:
    """Train briefly on the bundled chart, simulate a small fleet, and rank it."""
    from darkwake.workflows.demo import demo

    _summarise(demo(out, overwrite=overwrite), out)
