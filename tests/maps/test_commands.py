import dataclasses
import io
import subprocess
import sys
import zipfile
from datetime import date

import matplotlib.image
import numpy as np
import pytest
import shapely
from matplotlib.colors import to_rgb

from darkwake.files import InputError
from darkwake.maps import Area, load_chart, picture, save_chart


def test_build_then_show(darkwake, coast, tmp_path):
    built = darkwake(*coast.command, "--out", tmp_path / "a.chart")
    assert built.status == 0 and "Neighbours: Béland" in built.out and "grounds are assumed" in built.out
    assert darkwake("map", "show", tmp_path / "a.chart", "--out", tmp_path / "a.png").status == 0
    pixels = matplotlib.image.imread(tmp_path / "a.png")[..., :3]
    for colour in (picture.ZONE, picture.LAND, picture.SEA):
        assert (np.abs(pixels - to_rgb(colour)).max(axis=2) < 0.01).mean() > 0.03
    assert "--overwrite" in darkwake(*coast.command, "--out", tmp_path / "a.chart").err
    assert ".png" in darkwake("map", "show", "--out", tmp_path / "a.doc").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--effort missing.tif", "There is no file"),
        ("--effort empty.csv", "is empty"),
        ("--effort cut.tif", "cut short"),
        ("--effort cut.zip", "cut short"),
        ("--effort words.csv.gz", "cut short or unreadable"),
        ("--effort far.tif", "no fishing hours in or near"),
        ("--effort negative.tif", "negative values"),
        ("--depth far.tif", "covers 0%"),
        ("--eez cut.geojson", "cut short"),
        ("--eez words.gpkg", "no .gpkg map"),
        ("--eez far.tif", "holds no zone file"),
        ("--ports words.csv", "no latitude and longitude"),
        ("--ports words.xlsx", "no .xlsx file"),
        ("--layer far.tif", "wave_m=waves.tif"),
        ("--cell-deg 0.00001", "the limit is 10,000,000 cells"),
        ("--cell-deg nan", "not a cell size"),
        ("--bounds 0 0 1 1", "miss the zone"),
        ("--bounds -132 -39 -130 -40", "is no box"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(
    darkwake, coast, tmp_path, monkeypatch, write_raster, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    write_raster(tmp_path / "far.tif", np.ones((9, 9)), 0, 0, 0.1)
    whole = write_raster(tmp_path / "negative.tif", -np.ones((90, 90)), -132, -39, 0.01).read_bytes()
    files = {
        "empty.csv": b"",
        "cut.tif": whole[:9000],
        "cut.zip": b"PK\3\4",
        "cut.geojson": coast.eez.read_bytes()[:700],
    }
    files |= {f"words.{kind}": b"Dear colleague,\n" for kind in ("csv", "csv.gz", "xlsx", "gpkg")}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    refused = darkwake(*coast.command, *arguments.split(), "--out", "out/a.chart")
    assert refused.status == 2 and cause in refused.err
    assert not (tmp_path / "out").exists()


def test_a_saved_chart_comes_back_the_same(coast, tmp_path):
    grounds = coast.chart.grounds
    closed = Area("Reef", "closed", shapely.box(0, 0, 1, 1), date(2024, 5, 1))
    chart = dataclasses.replace(
        coast.chart, monthly_grounds=np.stack([grounds] * 12), layers={"a/b": grounds}, areas=(closed,), depth_m=grounds
    )
    save_chart(chart, tmp_path / "a.chart")
    np.testing.assert_equal(vars(load_chart(tmp_path / "a.chart")), vars(chart))


@pytest.mark.parametrize("fault", ["pickle", "shape", "version", "cut"])
def test_a_damaged_or_newer_chart_is_refused(coast, tmp_path, fault):
    save_chart(coast.chart, path := tmp_path / "a.chart")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if fault in ("pickle", "shape"):
        np.save(buffer := io.BytesIO(), coast.chart.land.astype(object) if fault == "pickle" else np.ones((2, 2)))
        members["land.npy"] = buffer.getvalue()
    if fault == "version":
        members["chart.json"] = members["chart.json"].replace(b'"format_version": 1', b'"format_version": 2')
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="format 2" if fault == "version" else "damaged"):
        load_chart(path)


def test_the_bundled_chart_loads_without_gdal_or_matplotlib():
    code = (
        "import sys; from darkwake.maps import load_chart; chart = load_chart(); "
        "print(chart.name, chart.approximate, {'geopandas', 'rasterio', 'matplotlib', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "Senegal True set()"


def test_a_chart_with_a_damaged_member_name_is_refused(square, tmp_path):
    save_chart(square, path := tmp_path / "square.chart")
    before, _, after = path.read_bytes().rpartition(b"depth_m.npy")
    path.write_bytes(before + b"dapth_m.npy" + after)
    with pytest.raises(InputError, match="damaged"):
        load_chart(path)
