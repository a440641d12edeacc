import gzip

import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio

from darkwake.files import InputError
from darkwake.maps import Grid
from darkwake.maps.effort import read_effort

GRID = Grid(-132.0, -40.0, 0.01, 200, 100)
WORLD = Grid(-180.0, -90.0, 0.5, 720, 360)


def centre_of_mass(hours, grid=GRID):
    lon, lat = grid.centres()
    return hours.sum(axis=0) @ lon / hours.sum(), hours.sum(axis=1) @ lat / hours.sum()


@pytest.mark.parametrize(
    ("text", "centre", "cells"),
    [
        ("date,lat_bin,lon_bin,mmsi,fishing_hours\n2016-06-15,-395,-1311,1,6", (-131.05, -39.45), 100),
        (
            "date,lat_bin,lon_bin,flag,geartype,vessel_hours,fishing_hours,mmsi_present\n2016-06-15,-3951,-13112,A,b,9,6,1",
            (-131.115, -39.505),
            1,
        ),
        ("date,cell_ll_lat,cell_ll_lon,hours,fishing_hours\n2016-06-15,-39.51,-131.12,9,6", (-131.115, -39.505), 1),
        (
            "date,cell_ll_lat,cell_ll_lon,mmsi,hours,fishing_hours\n2016-06-15,-39.5,-131.1,1,9,6",
            (-131.05, -39.45),
            100,
        ),
        ("Lat,Lon,Time Range,Apparent Fishing Hours\n-39.5,-131.1,2016-06,6", (-131.1, -39.5), 100),
        ("\ufeffEffort\n\nLAT;LON;Date;Fishing hours\n\n-39,5;-131,1;15/06/2016;6,0\n;;;\n", (-131.1, -39.5), 100),
    ],
    ids=["v1 vessels", "v1 fleets", "v3 fleets", "v3 vessels", "4Wings", "French spreadsheet"],
)
def test_bulk_files_give_corners_and_reports_give_centres(tmp_path, text, centre, cells):
    (path := tmp_path / "effort.csv.gz").write_bytes(gzip.compress(text.encode()))
    effort = read_effort([path], GRID)
    assert effort.hours.sum() == pytest.approx(6)
    assert centre_of_mass(effort.hours) == pytest.approx(centre, abs=1e-6)
    assert np.count_nonzero(effort.hours) == cells
    assert np.flatnonzero(effort.monthly_hours.any(axis=(1, 2))).tolist() == [5]


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "json"])
def test_other_table_formats(tmp_path, kind):
    table = pd.DataFrame({"lat": [-39.5], "lon": [-131.1], "date": ["2016-06-15"], "hours": [6.0]})
    path = tmp_path / f"effort.{kind}"
    {"xlsx": table.to_excel, "parquet": table.to_parquet, "json": lambda p: table.to_json(p, orient="records")}[kind](
        path
    )
    assert centre_of_mass(read_effort([path], GRID).hours) == pytest.approx((-131.1, -39.5))


def test_a_raster_keeps_its_hours_and_drops_nodata(tmp_path, write_raster):
    path = write_raster(tmp_path / "e.tif", [[3, -1], [np.nan, 1]], 228.505, -39.205, 0.07, nodata=-1)
    effort = read_effort([path, tmp_path], GRID)
    assert effort.hours.sum() == pytest.approx(4), "a file that is named twice counts once"
    assert centre_of_mass(effort.hours) == pytest.approx((-131.495 + 0.0525, -39.205 - 0.0525), abs=1e-6)
    assert effort.monthly_hours is None


def test_a_projected_raster_keeps_its_hours(tmp_path, write_raster):
    x, y = pyproj.Transformer.from_crs(4326, 3857, always_xy=True).transform(-131, -39.5)
    path = write_raster(tmp_path / "e.tif", np.ones((10, 10)), x - 10_000, y + 10_000, 2000, crs="EPSG:3857")
    hours = read_effort([path], GRID).hours
    assert hours.sum() == pytest.approx(100, rel=1e-3)
    assert centre_of_mass(hours) == pytest.approx((-131, -39.5), abs=0.002)


def test_a_global_raster_wraps_round_the_antimeridian(tmp_path, write_raster):
    path = write_raster(tmp_path / "e.tif", np.ones((180, 360)), -180, 90, 1)
    np.testing.assert_allclose(read_effort([path], Grid(178.0, -20.0, 0.5, 8, 4)).hours, 0.25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lat,lon,hours\n", "no rows"),
        ("lat,lon,speed\n1,2,3", "no column of fishing hours"),
        ("lat,lon,hours\n1,2,3\n1,2", "row 3, lacks"),
        ("lat,lon,hours\n1,2,3\n1,2,lots", "row 3, column hours: 'lots' is not a number"),
        ("lat,lon,hours\n1,2,3\n1,2,3,5", "line 3, has more fields"),
        ('lat,lon,hours\n1,2,"1,234"', "decimal comma or a thousands comma"),
        ("lat,lon,hours\n120,2,3", "no latitude"),
        ("lat,lon,hours,date\n1,2,3,04/02/2012", "day/month or month/day"),
        ("lat_bin,lon_bin,fishing_hours\n14,-18,3", "degrees, tenths or hundredths"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "effort.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_effort([path], GRID)


def test_dated_effort_gives_monthly_grounds(coast, tmp_path):
    rows = ["2015-01,-39.5,-131.5,50", "2016-01,-39.5,-131.5,50", "2016-07,-39.5,-130.5,50"]
    (path := tmp_path / "effort.csv").write_text("\n".join(["date,lat,lon,hours", *rows]))
    chart = coast.build(effort=path)
    january, july = (chart.grid.at(chart.monthly_grounds[k], [-131.5, -130.5], [-39.5, -39.5]) for k in (0, 6))
    assert january[0] == pytest.approx(july[1]) and january[0] > 0.8
    assert january[1] == july[0] == 0
    np.testing.assert_array_equal(chart.monthly_grounds[3], chart.grounds)


def test_an_unlisted_harbour_and_one_hot_cell_do_not_flatten_the_grounds(coast, tmp_path, write_raster):
    hours = np.zeros((50, 100))
    hours[10:30, 20:40] = 10
    hours[20, 30] = hours[40, 99] = 100_000
    chart = coast.build(effort=write_raster(tmp_path / "e.tif", hours, -132, -39, 0.02))
    assert chart.effort_h.sum() == pytest.approx(hours.sum())
    ground, harbour, empty = chart.grid.at(chart.grounds, [-131.45, -130.03, -130.6], [-39.35, -39.81, -39.8])
    assert ground > 0.9 and harbour == empty == 0


def test_effort_that_is_scant_or_all_outside_says_so(coast, tmp_path):
    (path := tmp_path / "effort.csv").write_text("lat,lon,hours\n-38.3,-131.5,50")
    chart = coast.build(effort=path)
    assert "almost no effort (0 hours)" in chart.notes[0] and "assumed" in chart.notes[1]
    assert chart.grounds[chart.zone].max() > 0.9


@pytest.mark.parametrize(
    ("name", "lon", "lat", "hours", "unit", "to_centre"),
    [
        ("formats/v1_mmsi_daily_2016-06-15.csv", "lon_bin", "lat_bin", "fishing_hours", 0.1, 0.05),
        ("formats/v3_fleet_daily_2012-02-04_head24.csv", "cell_ll_lon", "cell_ll_lat", "fishing_hours", 1, 0.005),
        ("formats/4wings_report_persian_gulf_entire_range.csv", "Lon", "Lat", "Apparent Fishing Hours", 1, 0),
        ("global_2020_1deg.csv.gz", "lon_bin", "lat_bin", "fishing_hours_all", 1, 0.5),
    ],
)
def test_real_tables_keep_their_hours_and_place(data, name, lon, lat, hours, unit, to_centre):
    table = pd.read_csv(path := data / "maps/effort" / name)
    assert read_effort([path], WORLD).hours.sum() == pytest.approx(table[hours].sum(), rel=1e-9)
    busiest = table.groupby([lon, lat])[hours].sum()
    x, y = (np.array(busiest.idxmax()) * unit + to_centre).round(3)
    size = 2 * to_centre or 0.1
    cell = Grid(x - size / 2, y - size / 2, size / 2, 2, 2)
    assert read_effort([path], cell).hours.sum() == pytest.approx(busiest.max())


def test_a_real_map_download_matches_its_raster(data):
    formats = data / "maps/effort/formats"
    with rasterio.open(formats / "4wings_morocco_2024q4.tif") as raster:
        hours = raster.read(1, masked=True).filled(0)[::-1]
    grid = Grid(-14.065, 27.875, 0.01, 482, 474)
    for name in ("4wings_morocco_2024q4.tif", "4wings_map_download_morocco_2024q4.zip"):
        np.testing.assert_allclose(read_effort([formats / name], grid).hours, hours, atol=0.05)
    with pytest.raises(InputError, match="no latitude and longitude columns"):
        read_effort([formats / "4wings_report_empty_no_latlon.csv"], grid)


def test_a_table_may_state_its_cell_size_and_date_its_months(tmp_path):
    path = tmp_path / "hours.csv"
    path.write_text("lon,lat,cell_deg,month,hours\n-131.5,-39.5,0.04,2024-03,16\n-131.1,-39.5,0.04,2024-05,32\n")
    effort = read_effort([path], GRID)
    assert np.unique(effort.hours.round(6)).tolist() == [0, 1, 2]
    assert effort.monthly_hours.sum(axis=(1, 2))[:6] == pytest.approx([0, 0, 16, 0, 32, 0])


def test_bands_named_for_months_are_dated(tmp_path):
    path = tmp_path / "months.tif"
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.5, 0, -132, 0, -0.5, -39)}
    with rasterio.open(path, "w", "GTiff", 2, 2, 3, dtype="float32", **place) as raster:
        raster.write(np.ones((3, 2, 2), "float32"))
        raster.descriptions = ("2024-02 trawl", "2024-02 seine", "2024-04")
    assert read_effort([path], GRID).monthly_hours.sum(axis=(1, 2))[:5] == pytest.approx([0, 8, 0, 4, 0])


def test_catch_rates_give_grounds_but_no_hours(coast, write_raster, tmp_path):
    hours, rates = (write_raster(tmp_path / name, [[0.1, 0.4]], -132, -39, 1) for name in ("hours.tif", "rates.tif"))
    with rasterio.open(rates, "r+") as raster:
        raster.units = ("catch per unit effort",)
    chart = coast.build(effort=rates)
    assert chart.flags == ("SEN",)
    assert not chart.effort_h.any()
    assert chart.grid.at(chart.grounds, -130.4, -39.5) > chart.grid.at(chart.grounds, -131.6, -39.5) > 0
    with pytest.raises(InputError, match="can't be added to hours"):
        read_effort([hours, rates], GRID)
