"""`darkwake effort footprint` and `darkwake effort forecast`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from darkwake.cli.maps import named_files
from darkwake.cli.options import Overwrite
from darkwake.files import check_apart, check_free

app = typer.Typer()

Out = Annotated[Path, typer.Option(help="The folder to write.")]
Covariate = Annotated[list[str] | None, typer.Option(help="A column to use although it was left out. Repeatable.")]
Ignore = Annotated[list[str] | None, typer.Option(help="A column not to use. Repeatable.")]
Where = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Rows to learn from; also !=, >= and <=. Repeatable.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
_LAYERS, _MODEL = "Layers", "Model and validation"


class ModelName(StrEnum):
    kriging = "kriging"
    perceptrons = "perceptrons"


class Blank(StrEnum):
    zero = "zero"
    unknown = "unknown"


class Repair(StrEnum):
    auto = "auto"
    always = "always"
    never = "never"


class _SeveralTargets(TyperCommand):
    """Takes `--target A B` for `--target A --target B`. A file's name ends the list."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for word in args:
            if spelt[-2:-1] == ["--target"] and not word.startswith("-") and not Path(word).is_file():
                spelt.append("--target")
            spelt += word.split("=", 1) if word.startswith("--target=") else [word]
        return super().parse_args(ctx, spelt)


def _layer(about: str, **more: Any) -> Any:
    return typer.Option(help=about, rich_help_panel=_LAYERS, **more)


def _model(about: str, **more: Any) -> Any:
    return typer.Option(help=about, rich_help_panel=_MODEL, **more)


@app.command(cls=_SeveralTargets)
def footprint(
    cells: Annotated[Path, typer.Argument(help="A table of cells with lon and lat, an effort raster or a study area.")],
    target: Annotated[list[str], typer.Option(metavar="COLUMN...", help="The effort of each fleet segment.")],
    out: Out,
    harbours: Annotated[
        Path | None, typer.Option(help="A table with lon, lat and n_vessels, and perhaps n_tracked and a segment.")
    ] = None,
    predict: Annotated[Path | None, typer.Option(help="Other cells to predict.", show_default="CELLS")] = None,
    compare: Annotated[Path | None, typer.Option(help="An independent map of effort, for weighted kappa.")] = None,
    fleet: Annotated[str | None, typer.Option(help="The harbours' column of vessels to predict for.")] = None,
    covariate: Covariate = None,
    ignore: Ignore = None,
    where: Where = None,
    blank: Annotated[Blank | None, typer.Option(help="What an empty target means.")] = None,
    effort: Annotated[list[str] | None, _layer("A target, from a GeoTIFF or GFW file.", metavar="NAME=FILE")] = None,
    depth: Annotated[Path | None, _layer("A raster or contours of depth, in metres.")] = None,
    substrate: Annotated[Path | None, _layer("Polygons with an attribute `substrate`.")] = None,
    protected: Annotated[Path | None, _layer("Polygons of protected areas.")] = None,
    occupied: Annotated[Path | None, _layer("Fish farms, platforms and the like: polygons, lines or points.")] = None,
    layer: Annotated[list[str] | None, _layer("Another covariate, from a raster.", metavar="NAME=FILE")] = None,
    land: Annotated[Path | None, _layer("Land polygons.", show_default="Natural Earth")] = None,
    cell_deg: Annotated[float, _layer("The size of the cells of a study area.")] = 0.05,
    model: Annotated[ModelName, _model("Trees with kriging, or the paper's cascade.")] = ModelName.kriging,
    distance_power: Annotated[float, _model("Fleet influence is vessels / distance to this power.")] = 1.0,
    block_deg: Annotated[tuple[float, float], _model("The held-out blocks.", metavar="WIDTH HEIGHT")] = (0.75, 0.58),
    folds: Annotated[int, _model("The folds that blocks are dealt into.")] = 5,
    repeats: Annotated[int, _model("How many times they are dealt.")] = 2,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Predict where a whole fleet fishes, from the sea's features, its harbours and the boats that are tracked."""
    check_apart(out, ("cells.csv", "predicted.csv", "footprint.tif"), (cells, harbours, predict, compare))
    check_free(out, overwrite=overwrite)

    from darkwake.effort.footprint import FootprintSettings, Layers, predict_footprint, save_footprint, summary

    layers = Layers(
        effort=named_files(effort, "--effort", "hours=effort.tif"),
        depth=depth,
        substrate=substrate,
        protected=protected,
        occupied=occupied,
        rasters=named_files(layer, "--layer", "wave_m=waves.tif"),
        land=land,
        cell_deg=cell_deg,
    )
    settings = FootprintSettings(
        model=model.value,
        covariates=covariate or (),
        ignore=ignore or (),
        where=where or (),
        blank=blank.value if blank else None,
        fleet=fleet,
        distance_power=distance_power,
        block_deg=block_deg,
        folds=folds,
        repeats=repeats,
        seed=seed,
    )
    result = predict_footprint(
        cells, target, harbours=harbours, predict=predict, layers=layers, compare=compare, settings=settings
    )
    save_footprint(result, out, overwrite=overwrite)
    print(summary(result), f"Wrote {out}: open report.html, and give footprint.tif to `map build --effort`.", sep="\n")


@app.command()
def forecast(
    logbooks: Annotated[Path, typer.Argument(help="A table with lon, lat, a date or year, catch and effort.")],
    out: Out,
    catch: Annotated[
        str | None, typer.Option("--catch", "--target", help="The column of catch.", show_default="the only one")
    ] = None,
    effort: Annotated[str | None, typer.Option(help="The column of effort.", show_default="hooks, hours...")] = None,
    species: Annotated[str | None, typer.Option(help="Where a set has a row for each species: which one.")] = None,
    layer: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE", help="A covariate from a raster or a table. Repeatable.")
    ] = None,
    covariate: Covariate = None,
    ignore: Ignore = None,
    where: Where = None,
    blank: Annotated[Blank | None, typer.Option(help="What an empty catch means.")] = None,
    cell_deg: Annotated[float | None, typer.Option(help="The cell size.", show_default="from the records")] = None,
    quantile: Annotated[list[float] | None, _model("A cut between classes. Repeatable.", show_default="0.5")] = None,
    test_from: Annotated[int | None, _model("The first held-out year.", show_default="the last 1 to 3")] = None,
    repair: Annotated[Repair, _model("Change suspect training labels; auto: if validation gains.")] = Repair.auto,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Forecast catch per unit effort from logbooks, and list the records that look wrong."""
    check_apart(out, ("forecast.csv", "gridded.csv", "suspects.csv"), [logbooks])
    check_free(out, overwrite=overwrite)

    from darkwake.effort.forecast import ForecastSettings, forecast_catch, save_forecast, summary

    settings = ForecastSettings(
        catch=catch,
        effort=effort,
        species=species,
        covariates=covariate or (),
        ignore=ignore or (),
        where=where or (),
        blank=blank.value if blank else None,
        cell_deg=cell_deg,
        quantiles=quantile or (0.5,),
        test_from=test_from,
        repair=repair.value,
        seed=seed,
    )
    result = forecast_catch(logbooks, layers=named_files(layer, "--layer", "sst=sst.nc"), settings=settings)
    save_forecast(result, out, overwrite=overwrite)
    print(summary(result), f"Wrote {out}: open report.html, and give forecast.tif to `map build --effort`.", sep="\n")
