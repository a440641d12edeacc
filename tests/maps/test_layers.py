import numpy as np
import pytest
import shapely
from scipy.io import netcdf_file

from darkwake.files import InputError
from darkwake.maps.ports import read_ports
from darkwake.maps.world import shore_distance_nm, world_ports


@pytest.mark.parametrize("sign", [1, -1])
def test_depth_may_be_given_as_elevation(coast, tmp_path, write_raster, sign):
    slope = np.tile(1000 * (3.95 - 0.1 * np.arange(60)), (50, 1))
    chart = coast.build(depth=write_raster(tmp_path / "d.tif", sign * slope, -134, -37, 0.1))
    assert chart.grid.between(chart.depth_m, -131.2, -39.5) == pytest.approx(1200, abs=2)
    assert not chart.depth_m[chart.land].any()


def test_depth_from_contours(coast, tmp_path, write_shapes):
    lines = [(shapely.LineString([(x, -42), (x, -37)]), {"elevation_m": z}) for x, z in [(-130.5, -50), (-131.5, -250)]]
    chart = coast.build(depth=write_shapes(tmp_path / "d.geojson", *lines))
    assert chart.grid.between(chart.depth_m, [-130.25, -131, -132], [-39.5] * 3) == pytest.approx([25, 150, 250], abs=6)


def test_a_netcdf_current_becomes_knots(coast, tmp_path):
    with netcdf_file(path := tmp_path / "sea.nc", "w") as file:
        axes = {"lat": (np.arange(-42.0, -36), "degrees_north"), "lon": (np.arange(225.0, 233), "degrees_east")}
        for name, (values, unit) in axes.items():
            file.createDimension(name, len(values))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = values, unit
        for name in ("uo", "vo"):
            speed = file.createVariable(name, "f", ("lat", "lon"))
            speed[:], speed.units = np.arange(6)[:, None] * 0.2, "m s-1"
    chart = coast.build(layers={"current_east_kn": f"{path}:uo", "current_north_ms": f"{path}:vo"})
    for layer in ("current_east_kn", "current_north_kn"):
        assert chart.grid.between(chart.layers[layer], -131, -39.5) == pytest.approx(0.972, abs=0.01)
    with pytest.raises(InputError, match=r"several variables \(uo, vo\)"):
        coast.build(layers={"wave_m": path})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name,country,lon,lat\nSaint-Étienne,NA,-129.95,-39.5\n", "utf-8"),
        ("name,country,lon,lat\nSaint-Étienne,NA,129.95-,39.5-\nTotal,,129.95-,39.5-\n", "utf-8-sig"),
        ("Ports\r\n\r\nNom;Pays;Latitude (°);Longitude (°)\r\nSaint-Étienne;NA;-39,5;-129,95\r\n;;;\r\n", "cp1252"),
        ("Port\tFlag\tLat\tLong\nSaint-Étienne\tNA\t39°30'S\t129° 57' W\n", "utf-16"),
    ],
)
def test_port_lists_as_people_save_them(tmp_path, text, encoding):
    (path := tmp_path / "ports.csv").write_bytes(text.encode(encoding))
    assert read_ports(path).to_dict("records") == [
        {"name": "Saint-Étienne", "country": "NA", "lon": pytest.approx(-129.95), "lat": -39.5}
    ]


def test_ports_move_to_the_water_and_are_no_grounds(coast, tmp_path, write_shapes, write_raster):
    points = [(shapely.Point(-129.95, -39.51), {"NAME": "Quay"}), (shapely.Point(-129.2, -39.5), {"NAME": "Inland"})]
    effort = write_raster(tmp_path / "e.tif", np.ones((50, 100)), -132, -39, 0.02)
    chart = coast.build(ports=write_shapes(tmp_path / "ports.geojson", *points), effort=effort)
    assert [(port.name, port.lon, port.lat) for port in chart.ports] == [("Quay", -130.01, -39.51)]
    assert chart.grid.at(chart.grounds, [-130.05, -130.3], [-39.51, -39.51]) == pytest.approx([0, 1], abs=0.02)


def test_real_port_lists(data):
    index, gfw = (read_ports(data / "maps/ports" / n) for n in ("world_port_index_pub150.csv.gz", "gfw_ports.json.gz"))
    assert (len(index), len(gfw)) == (3768, 9428)
    assert list(index[index["name"] == "Dakar"].iloc[0]) == pytest.approx(
        ["Dakar", "Senegal", -17.4333, 14.6833], abs=1e-3
    )


def test_the_bundled_world():
    # Point Nemo is 2,688 km from land; the antimeridian and the poles are no coast.
    nemo, sahara, pole, east, west, nowhere = shore_distance_nm(
        [-123.393, 10, 0, 179.999, -179.999, np.nan], [-48.877, 25, -89, -30, -30, 0]
    )
    assert nemo == pytest.approx(2688 / 1.852, rel=0.02)
    assert sahara == pole == 0 and np.isnan(nowhere)
    assert east == pytest.approx(west, abs=0.1) and east > 50
    dakar = world_ports().query("name == 'Dakar'").iloc[0]
    assert (dakar["lon"], dakar["lat"]) == pytest.approx((-17.43, 14.68), abs=0.03)
