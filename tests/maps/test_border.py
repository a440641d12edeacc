import numpy as np
import pyproj
import pytest
import shapely

from darkwake.maps import build_chart, load_chart
from darkwake.maps.geodesy import NM_PER_DEG


def border_nm(chart, lon, lat):
    return chart.grid.between(chart.border_nm, lon, lat)


def largest_step_nm(chart):
    """Between neighbouring cells, of which at least one is at sea."""
    sea, border = ~chart.land, chart.border_nm
    up, across = np.abs(np.diff(border, axis=0)), np.abs(np.diff(border, axis=1))
    return max(up[sea[1:] | sea[:-1]].max(), across[sea[:, 1:] | sea[:, :-1]].max())


@pytest.mark.parametrize("file", ["eez", "alone"])
def test_coasts_rivers_slivers_and_islands_make_no_border(coast, file):
    chart = build_chart(getattr(coast, file), "Aland", land=coast.land)
    assert chart.border.length == pytest.approx(1 + 2 * 1.97, abs=0.02)
    in_sliver, by_island, in_sliver_by_line, next_door = border_nm(
        chart, [-130.01, -131.0, -130.01, -130.01], [-39.6, -39.44, -39.005, -38.995]
    )
    assert in_sliver == pytest.approx(-0.4 * NM_PER_DEG, abs=0.1)
    assert by_island == pytest.approx(-0.44 * NM_PER_DEG, abs=0.2)
    assert (in_sliver_by_line, next_door) == pytest.approx((-0.3, 0.3), abs=0.05)
    assert largest_step_nm(chart) < 1.5, "cells are 1.2 nm apart"


def test_a_pocket_of_high_seas_has_a_border(tmp_path, write_shapes):
    ring = shapely.box(-133, -41, -130, -38) - shapely.box(-132, -40, -131, -39)
    chart = build_chart(write_shapes(tmp_path / "ring.geojson", (ring, {})))
    assert border_nm(chart, -131.5, -39.1) == pytest.approx(0.1 * NM_PER_DEG, abs=0.05)


@pytest.mark.parametrize(
    "zone",
    [
        shapely.MultiPolygon([shapely.box(179, -51, 180, -50), shapely.box(-180, -51, -179, -50)]),
        shapely.Polygon([(179, -51), (-179, -51), (-179, -50), (179, -50)]),
        shapely.box(179, -51, 181, -50),
    ],
)
def test_the_antimeridian_is_no_border(tmp_path, write_shapes, zone):
    chart = build_chart(write_shapes(tmp_path / "zone.geojson", (zone, {})), bounds=(178, -52, -178, -49))
    assert (chart.grid.west, chart.grid.east) == pytest.approx((178, 182))
    assert border_nm(chart, [179.99, -179.99], [-50.2, -50.2]) == pytest.approx(-0.2 * NM_PER_DEG, abs=0.05)


def test_a_border_off_the_chart_is_still_measured(coast):
    chart = coast.build(bounds=(-130.8, -39.8, -129.9, -39.4))
    assert border_nm(chart, -130.4, -39.7) == pytest.approx(-0.3 * NM_PER_DEG, abs=0.05)


def test_shore_distance_and_land(coast):
    chart = coast.chart
    assert chart.grid.between(chart.shore_nm, -130.5, -39.5) == pytest.approx(23.16, abs=0.1)
    assert chart.grid.at(chart.land, -129.9, -39.3)
    assert not (chart.shore_nm[chart.land].any() or chart.zone[chart.land].any() or chart.grounds[chart.land].any())


@pytest.fixture(scope="module")
def senegal(data):
    effort = data / "maps/effort/senegal_mauritania_2017-2020_0p01deg.tif"
    return build_chart(data / "maps/eez/west_africa_eez_v11.geojson", 8371, effort=effort)


def test_senegals_border_agrees_with_geodesics_to_the_official_outline(senegal):
    random = np.random.default_rng(0)
    outline = shapely.get_coordinates(senegal.zone_outline.boundary.segmentize(0.0005))
    offshore = outline[outline[:, 0] < -17.7]
    lon, lat = (offshore[random.integers(len(offshore), size=100)] + random.normal(0, 0.03, (100, 2))).T
    true_nm = []
    for x, y in zip(lon, lat, strict=True):
        near = outline[(np.abs(outline[:, 0] - x) < 0.2) & (np.abs(outline[:, 1] - y) < 0.2)]
        true_nm.append(pyproj.Geod(ellps="WGS84").inv(*np.broadcast_arrays(x, y, *near.T))[2].min() / 1852)
    true_nm *= np.where(shapely.contains_xy(senegal.zone_outline, lon, lat), -1, 1)
    assert np.quantile(np.abs(border_nm(senegal, lon, lat) - true_nm), 0.99) < 0.1


def test_dakar_is_deep_inside_and_gambia_outside(senegal):
    for chart in (senegal, load_chart()):
        dakar, banjul, off_gambia, casamance = border_nm(
            chart, [-17.428, -16.57, -18, -16.6], [14.68, 13.45, 13.3, 12.6]
        )
        assert dakar == pytest.approx(-65.2, abs=0.5)
        assert off_gambia == pytest.approx(14.5, abs=0.3)
        assert banjul > 5 and casamance < -10
        assert largest_step_nm(chart) < 3
        assert chart.grid.at(chart.grounds, -17.41, 14.68) == 0


def test_the_bundled_chart_is_close_to_the_official_one(senegal):
    bundled = load_chart()
    ours, theirs = bundled.zone_outline, senegal.zone_outline
    assert (ours & theirs).area / (ours | theirs).area >= 0.97
    grounds = bundled.grid.at(bundled.grounds, *np.meshgrid(*senegal.grid.centres()))
    assert np.corrcoef(grounds[senegal.zone], senegal.grounds[senegal.zone])[0, 1] > 0.95
    assert senegal.effort_h[senegal.zone].sum() == pytest.approx(532_898, rel=0.005)


def test_a_file_of_one_zone_gives_the_same_border(senegal, data):
    alone = build_chart(data / "maps/eez/senegal_eez_wfs_2025.geojson")
    assert np.abs(alone.border_nm - senegal.border_nm)[~senegal.land & (senegal.shore_nm > 3)].max() < 1
    assert (alone.zone != senegal.zone).sum() < 10
