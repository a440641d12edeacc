"""Time the steps of building a chart beside the usual way of doing each with GeoPandas or pandas.

python benchmarks/chart.py --data FOLDER
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyproj
import shapely

from darkwake.maps import build_chart, load_chart, world
from darkwake.maps.cells import positions
from darkwake.maps.effort import read_effort
from darkwake.maps.outlines import Ruler, coast_of

FLAT = "+proj=aeqd +lon_0=-18 +lat_0=13.5 +ellps=WGS84"


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(2):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def compare(step: str, ours: Callable[[], object], peer_name: str, peer: Callable[[], object]) -> None:
    our_s, peer_s = seconds(ours), seconds(peer)
    print(f"{step}: ours {our_s:.3f} s, {peer_name} {peer_s:.3f} s, ratio {peer_s / our_s:.1f}")


def nearest_by_geopandas(lines: shapely.Geometry, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """With the lines cut into single segments, which is the spatial index's best case."""
    points, line = shapely.get_coordinates(shapely.get_parts(lines.segmentize(0.1)), return_index=True)
    segments = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1)[line[1:] == line[:-1]])
    index = geopandas.GeoSeries(segments, crs=4326).to_crs(FLAT).sindex
    here = geopandas.GeoSeries.from_xy(lon, lat, crs=4326).to_crs(FLAT)
    return index.nearest(here, return_all=False, return_distance=True)[1] / 1852


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    maps = parser.parse_args().data / "maps"
    eez, raster = maps / "eez/west_africa_eez_v11.geojson", maps / "effort/senegal_mauritania_2017-2020_0p01deg.tif"
    chart, bundled = build_chart(eez, "Senegal", effort=raster), load_chart()
    grid, random = chart.grid, np.random.default_rng(0)
    print(f"Build Senegal: {seconds(lambda: build_chart(eez, 'Senegal', effort=raster)):.2f} s")
    print(f"Load the bundled chart: {seconds(load_chart):.3f} s")
    ours, theirs = bundled.zone_outline, chart.zone_outline
    print(f"The bundled zone's IoU with Marine Regions': {(ours & theirs).area / (ours | theirs).area:.3f}")

    line = shapely.get_coordinates(chart.border.segmentize(0.0002))
    lon, lat = (line[random.integers(len(line), size=2000)] + random.normal(0, 0.03, (2000, 2))).T
    near = (line[np.abs(line - place).max(axis=1) < 0.2] for place in zip(lon, lat, strict=True))
    geod = pyproj.Geod(ellps="WGS84")
    true_nm = np.array(
        [geod.inv(*np.broadcast_arrays(x, y, *p.T))[2].min() for x, y, p in zip(lon, lat, near, strict=True)]
    )
    true_nm *= np.where(shapely.contains_xy(theirs, lon, lat), -1, 1) / 1852
    error = np.abs(grid.between(chart.border_nm, lon, lat) - true_nm)[grid.at(chart.shore_nm, lon, lat) > 2]
    print(f"Border error near the line: 99% under {np.quantile(error, 0.99):.3f} nm, at most {error.max():.2f} nm")

    cells = positions(grid, np.ones(grid.shape, bool))
    compare(
        f"Border distance of {len(cells[0]):,} cells",
        lambda: Ruler(chart.border, grid.cell_deg).distance_nm(*cells, slack=0.001),
        "GeoPandas",
        lambda: nearest_by_geopandas(chart.border, *cells),
    )
    lon, lat = random.uniform(-21, -16, 200_000), random.uniform(10, 17, 200_000)
    coast = coast_of(world.world_land(), (-30, 0, -5, 27))
    compare(
        f"Shore distance of {len(lon):,} positions",
        lambda: world.shore_distance_nm(lon, lat),
        "GeoPandas",
        lambda: nearest_by_geopandas(coast, lon, lat),
    )

    table = maps / "effort/mmsi_daily_west_africa_2012-2016.csv.gz"

    def grid_by_pandas() -> object:
        rows = pd.read_csv(table, parse_dates=["date"])
        places = [rows["date"].dt.month, rows["lat_bin"] / 10 + 0.05, rows["lon_bin"] / 10 + 0.05]
        spans = [(1, 13), (grid.south, grid.north), (grid.west, grid.east)]
        return np.histogramdd(places, (12, *grid.shape), spans, weights=rows["fishing_hours"])

    compare("Monthly effort from a CSV", lambda: read_effort([table], grid), "pandas (no checks)", grid_by_pandas)


if __name__ == "__main__":
    main()
