import shutil
from datetime import date

import geopandas
import numpy as np
import pytest
import shapely

from darkwake.files import InputError
from darkwake.maps import build_chart
from darkwake.maps.zones import pick_zone, read_zones


@pytest.mark.parametrize("wanted", [2, "2", "beland", "BÉLAND ", "gmb", "GM", "Bélandish Exclusive Economic Zone"])
def test_a_zone_is_found_by_mrgid_name_or_code(coast, wanted):
    assert list(pick_zone(read_zones(coast.eez), wanted, "file")["mrgid"]) == ["2"]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("KIR", r"several zones(?s:.*)MRGID 5(?s:.*)MRGID 6"),
        ("Nort Isle", r"Did you mean(?s:.*)MRGID 5"),
        ("Isle", r"Did you mean(?s:.*)MRGID 6"),
        (None, "Choose one with --zone"),
        ("99", "no zone '99'"),
    ],
)
def test_an_ambiguous_or_misspelt_zone_lists_candidates(coast, wanted, message):
    with pytest.raises(InputError, match=message):
        pick_zone(read_zones(coast.eez), wanted, "file")


def test_neighbours_joint_and_disputed_areas_are_named(coast):
    assert {(area.name, area.kind) for area in coast.chart.areas} == {
        ("Béland", "neighbour"),
        ("Joint area A / B", "joint"),
        ("Claim on Rock", "disputed"),
    }


def test_joined_zones_have_no_border_between_them(coast):
    chart = build_chart(coast.eez, ["Aland", 2], land=coast.land)
    assert chart.name == "Aland and Béland"
    assert chart.grid.between(chart.border_nm, -131, -39) < -45


@pytest.mark.parametrize("form", ["gpkg", "zip", "latitude first", "utf-16"])
def test_every_download_format_gives_the_same_chart(coast, tmp_path, form):
    zones = geopandas.read_file(coast.eez).rename(columns=str.lower)
    if form == "gpkg":
        zones.boundary.to_file(path := tmp_path / "eez.gpkg", layer="boundaries")
        zones.to_crs(3857).to_file(path, layer="eez")
    elif form == "zip":
        (inner := tmp_path / "download" / "World EEZ").mkdir(parents=True)
        zones.to_crs(3832).to_file(inner / "eez.shp")
        zones.boundary.to_file(inner / "boundaries.shp")
        path = shutil.make_archive(tmp_path / "eez", "zip", inner.parent)
    elif form == "latitude first":
        zones["x_1"], zones["y_1"] = shapely.get_coordinates(shapely.centroid(zones.geometry.values)).T
        zones.set_geometry(zones.transform(lambda xy: xy[:, ::-1])).to_file(path := tmp_path / "eez.geojson")
    else:
        (path := tmp_path / "eez.json").write_text(coast.eez.read_text(), "utf-16")
    chart = build_chart(path, "sen", land=coast.land)
    assert chart.grid == coast.chart.grid
    np.testing.assert_allclose(chart.border_nm[~chart.land], coast.chart.border_nm[~chart.land], atol=0.02)


def test_closed_areas_keep_their_dates(coast, tmp_path, write_shapes):
    box = shapely.box(-131, -39.5, -130.5, -39.2)
    closed = write_shapes(
        tmp_path / "closed.geojson",
        (box, {"Name": "Nursery", "Start_Date": "01/05/2024", "END": "30/06/2024"}),
        (box, {"Name": "Reef"}),
        (shapely.box(0, 0, 1, 1), {"Name": "Far away"}),
    )
    areas = [(a.name, a.start, a.end) for a in coast.build(closed=closed).areas if a.kind == "closed"]
    assert areas == [("Nursery", date(2024, 5, 1), date(2024, 6, 30)), ("Reef", None, None)]

    write_shapes(closed, (box, {"start": "01/05/2024", "end": "02/06/2024"}))
    with pytest.raises(InputError, match="day/month or month/day"):
        coast.build(closed=closed)


def test_both_parties_to_a_joint_area_are_at_home_on_its_chart(coast, write_shapes, tmp_path):
    outline, about = coast.zones[2]
    eez = write_shapes(tmp_path / "joint.geojson", (outline, about | {"ISO_TER2": "GNB", "ISO_TER3": None}))
    assert build_chart(eez, land=coast.land).flags == ("SEN", "GNB")
