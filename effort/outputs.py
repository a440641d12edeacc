"""An effort grid as files: a folder with everything, or one table, raster or picture."""

import json
import os
from pathlib import Path

import numpy as np

from darkwake.effort.gridding import DEFAULTS, READ_DEFAULTS, EffortGrid, measure_effort
from darkwake.effort.settings import GROUPS, EffortOptions
from darkwake.files import InputError, check_apart, check_free, new_file, new_folder
from darkwake.tracks import ReadOptions
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.writing import write_csv

MOST_BANDS = 1000
_RASTERS, _PICTURES = (".tif", ".tiff"), (".png", ".jpg", ".svg", ".pdf")
_FILE_KINDS = (".csv", *_RASTERS, *_PICTURES)
_UNITS = {"fishing_hours": "h", "kw_hours": "kW h"}
_TABLES = ("effort.csv", "vessels.csv", "errors.csv")
_OPTIONAL_FILES = (
    *(f"{name}{suffix}" for name in _UNITS for suffix in (".tif", ".png")),
    *(f"by_{group}.png" for group in GROUPS),
    *("monthly.png", "latitude_longitude.png", "errors.csv"),
)


def _kind(out: str | os.PathLike[str]) -> str:
    """The extension that says which one file to write; empty for a folder."""
    suffix = Path(out).suffix.lower()
    if Path(out).is_dir() or str(out).endswith(("/", os.sep)) or not suffix[1:].isalpha():
        return ""
    if suffix not in _FILE_KINDS:
        raise InputError(f"Can't write effort as {out}. Name a folder, or end the name in {', '.join(_FILE_KINDS)}.")
    return suffix


def band_groups(effort: EffortGrid) -> list[str]:
    """The groups that a raster has bands for: all, less those that would make too many."""
    groups = effort.groups
    while groups and effort.monthly.groupby(groups).ngroups > MOST_BANDS:
        groups = groups[:-1]
    return groups


def _write_raster(effort: EffortGrid, measure: str, path: Path) -> None:
    from scipy import sparse

    from darkwake.effort.layers import grid_around, write_geotiff

    groups = band_groups(effort)
    cells = effort.summed(*groups, "lat", "lon")
    grid, row, column = grid_around(cells["lon"].to_numpy(), cells["lat"].to_numpy(), effort.options.cell_deg)
    values, bands = cells[measure].fillna(0).to_numpy(), {}
    for names, rows in (cells.groupby(groups).indices if groups else {measure: np.arange(len(cells))}).items():
        name = names if isinstance(names, str) else " ".join(names)
        bands[name] = sparse.coo_array((values[rows], (row[rows], column[rows])), grid.shape)
    write_geotiff(path, grid, bands, unit=_UNITS[measure])


def _write_cells(effort: EffortGrid, path: Path) -> None:
    write_csv(effort.cells.round(dict.fromkeys(effort.measures, 6)), path)


def _write_folder(effort: EffortGrid, folder: Path) -> None:
    from darkwake.effort import plots

    _write_cells(effort, folder / "effort.csv")
    write_csv(effort.vessels.round(4), folder / "vessels.csv")
    if effort.errors is not None:
        write_csv(effort.errors.round(5), folder / "errors.csv")
    (folder / "effort.json").write_text(json.dumps(effort.record, indent=2) + "\n", encoding="utf-8")
    if effort.monthly.empty:
        return
    for measure in (name for name in effort.measures if name in _UNITS):
        _write_raster(effort, measure, folder / f"{measure}.tif")
        plots.total_map(effort, measure).savefig(folder / f"{measure}.png")
    for name, group in zip(effort.options.by, effort.groups, strict=True):
        plots.group_maps(effort, group).savefig(folder / f"by_{name}.png")
    plots.monthly_plot(effort).savefig(folder / "monthly.png")
    plots.latitude_longitude_plot(effort).savefig(folder / "latitude_longitude.png")


def write_effort(effort: EffortGrid, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a folder of tables, rasters and pictures; or by extension the table, or the hours' raster or map."""
    if not (kind := _kind(out)):
        earlier = _OPTIONAL_FILES if (Path(out) / "effort.json").exists() else ()  # They would pass for this grid's.
        with new_folder(out, overwrite=overwrite, obsolete=earlier) as folder:
            _write_folder(effort, folder)
        return
    if kind != ".csv" and effort.monthly.empty:
        raise InputError(
            f"The tracks show no fishing, so {out} would be empty. Give --out a folder to see each vessel."
        )
    with new_file(out, overwrite=overwrite) as path:
        if kind == ".csv":
            _write_cells(effort, path)
        elif kind in _RASTERS:
            _write_raster(effort, "fishing_hours", path)
        else:
            from darkwake.effort.plots import group_maps, total_map

            (group_maps(effort, effort.groups[0]) if effort.groups else total_map(effort)).savefig(path)


def grid_effort(
    tracks: Sources,
    out: str | os.PathLike[str],
    options: EffortOptions = DEFAULTS,
    read_options: ReadOptions = READ_DEFAULTS,
    *,
    cluster: str | None = None,
    overwrite: bool = False,
) -> EffortGrid:
    """`darkwake effort grid`: `measure_effort`, then `write_effort`."""
    kind = _kind(out)
    inputs = [options.vessels, *(tracks if isinstance(tracks, list | tuple) else [tracks])]
    folder, names = (Path(out).parent, [Path(out).name]) if kind else (Path(out), _TABLES)
    check_apart(folder, names, (each for each in inputs if isinstance(each, str | os.PathLike)))
    check_free(out, overwrite=overwrite)
    effort = measure_effort(tracks, options, read_options, cluster=cluster)
    if kind in ("", *_RASTERS) and band_groups(effort) != effort.groups:
        effort.record["notes"].append(
            f"A raster has {MOST_BANDS:,} bands at most, so only the table is split by {effort.options.by[-1]}."
        )
    write_effort(effort, out, overwrite=overwrite)
    return effort
