"""Make the bundled chart of Senegal from the bundled world land, treaty lines, ETOPO5 and a table of grounds.

    apt install ferret-datasets
    python scripts/make_bundled_senegal.py

With `--fit EFFORT.tif`, it first fits the table of grounds to a raster of fishing hours.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyproj
import shapely
from scipy.interpolate import RegularGridInterpolator
from scipy.io import netcdf_file

from darkwake.maps import Area, Chart, drafting, save_chart, world
from darkwake.maps.cells import around, bounds_of, grid_over, positions
from darkwake.maps.effort import read_effort
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.outlines import merged, polygons_of, within_bounds
from darkwake.maps.rasters import as_depth
from darkwake.maps.storage import BUNDLED_CHART

GROUNDS_FILE = BUNDLED_CHART.with_name("senegal_grounds.csv")
GROUND_COUNT = 40
REGION = (-24.0, 7.0, -12.0, 20.0)


def dms(degrees: int, minutes: int, seconds: int = 0) -> float:
    return degrees + minutes / 60 + seconds / 3600


MAURITANIA_LINE = dms(16, 4)
GAMBIA_NORTH, GAMBIA_SOUTH = dms(13, 35, 36), dms(13, 3, 27)
GUINEA_LINE = dms(10, 40)
CAP_ROXO = (-16.716, 12.337)
CAPE_VERDE_LINE = [
    (-dms(20, 4, 25), dms(13, 39)),
    (-dms(20, 4, 25), dms(14, 51)),
    (-dms(20, 0), dms(14, 55)),
    (-dms(19, 51, 30), dms(15, 10)),
    (-dms(19, 44, 50), dms(15, 25)),
    (-dms(19, 38, 30), dms(15, 40)),
    (-dms(19, 35, 40), dms(15, 55)),
    (-dms(19, 33, 30), MAURITANIA_LINE),
]
NOTES = (
    "Approximate: the border is drawn from treaty lines and a coarse coast, and the grounds are "
    f"{GROUND_COUNT} smooth patches fitted to Global Fishing Watch's apparent fishing hours of 2017-2020. "
    "For real cases, build a chart from official files.",
    world.LAND_CREDIT,
    "Depth: ETOPO5 (NOAA).",
    world.PORTS_CREDIT,
)


def within_nm(shape: shapely.Geometry, reach_nm: float) -> shapely.Geometry:
    flat = pyproj.Proj(proj="aeqd", lon_0=-18, lat_0=13.5, ellps="WGS84")
    reach = shapely.transform(shape, flat, interleaved=False).buffer(reach_nm * 1852, quad_segs=64)
    return shapely.transform(reach, lambda x, y: flat(x, y, inverse=True), interleaved=False)


def from_cap_roxo(course_deg: float) -> tuple[float, float]:
    """A point far out on a rhumb line."""
    course = np.radians(course_deg)
    lat = CAP_ROXO[1] + 6 * np.cos(course)
    return CAP_ROXO[0] + 6 * np.sin(course) / np.cos(np.radians((lat + CAP_ROXO[1]) / 2)), lat


def band(south: float, north: float) -> shapely.Geometry:
    return shapely.box(REGION[0], south, REGION[2], north)


def draw_zones() -> tuple[shapely.Geometry, list[Area]]:
    coast = within_bounds(world.world_land(), (-18.5, REGION[1], REGION[2], REGION[3]))
    (west, _), (north_end, _) = CAPE_VERDE_LINE[0], CAPE_VERDE_LINE[-1]
    islands = within_bounds(world.world_land(), (-26, 14, -22, 18))
    cape_verde = shapely.Polygon([(-24, 7), (west, 7), *CAPE_VERDE_LINE, (north_end, 20), (-24, 20)])
    cape_verde &= within_nm(islands, 200) | band(GAMBIA_NORTH, 20)
    # Each stretch of coast reaches out only between its own lines: Cap Vert adds nothing south of Gambia's.
    sea = within_nm(coast.simplify(0.005), 200) & band(GAMBIA_NORTH, 20)
    sea |= within_nm((coast & band(7, GAMBIA_NORTH)).simplify(0.005), 200) & band(7, GAMBIA_NORTH)
    sea = sea - coast - cape_verde
    south = shapely.Polygon([(-12, CAP_ROXO[1]), CAP_ROXO, from_cap_roxo(240), (-24, 7), (-12, 7)])
    senegal = (sea & band(7, MAURITANIA_LINE)) - band(GAMBIA_SOUTH, GAMBIA_NORTH) - south
    # The two lines cut bends off the rivers of Gambia, which are not Senegal's.
    senegal = merged(sorted(polygons_of(senegal), key=shapely.area)[-2:])
    joint = (shapely.Polygon([CAP_ROXO, from_cap_roxo(268), from_cap_roxo(220)]) & sea) - within_nm(coast, 12)
    return senegal, [
        Area("Mauritania", "neighbour", sea & band(MAURITANIA_LINE, 20)),
        Area("Gambia", "neighbour", (sea & band(GAMBIA_SOUTH, GAMBIA_NORTH)) - senegal),
        Area("Guinea-Bissau", "neighbour", sea & south & shapely.Polygon(guinea_bissau_corners())),
        Area("Cape Verde", "neighbour", cape_verde),
        Area("Senegal and Guinea-Bissau's joint area", "joint", joint),
    ]


def guinea_bissau_corners() -> list[tuple[float, float]]:
    """Its line with Guinea follows 10°40'N, then runs out at 236 degrees."""
    return [(-12, 13), (-15.1, 10.9), (-15.3, GUINEA_LINE), (-15.57, GUINEA_LINE), (-21, 7.05), (-24, 7), (-24, 13)]


def etopo5_depth(path: Path, chart: Chart) -> np.ndarray:
    with netcdf_file(path, mmap=False) as file:
        lat, lon, height = (file.variables[name][:].astype(float) for name in ("ETOPO05_Y", "ETOPO05_X", "ROSE"))
    x, y = chart.grid.centres()
    return as_depth(RegularGridInterpolator((lat, lon), height)((y[:, None], x % 360)), chart)


def patches(lon: Any, lat: Any, table: Any, xp: Any = np) -> Any:
    """Hours per square nautical mile at each position: the sum of the table's elliptical Gaussians."""
    east = (lon[:, None] - table["lon"]) * NM_PER_DEG * xp.cos(xp.deg2rad(table["lat"]))
    north = (lat[:, None] - table["lat"]) * NM_PER_DEG
    sin, cos = xp.sin(xp.deg2rad(table["bearing_deg"])), xp.cos(xp.deg2rad(table["bearing_deg"]))
    along, across = (east * sin + north * cos) / table["along_nm"], (east * cos - north * sin) / table["across_nm"]
    peak = table["hours"] / (2 * np.pi * table["along_nm"] * table["across_nm"])
    return (peak * xp.exp(-((along**2 + across**2) / 2).clip(max=30))).sum(1)


def cell_area_nm2(chart: Chart, lat: np.ndarray) -> np.ndarray:
    return (chart.grid.cell_deg * NM_PER_DEG) ** 2 * np.cos(np.radians(lat))


def fit_grounds(chart: Chart, effort: Path) -> pd.DataFrame:
    """Patches placed by a Gaussian mixture, then moved to minimise the Poisson deviance of the hours."""
    import torch
    from sklearn.mixture import GaussianMixture

    real = drafting.with_grounds(chart, read_effort([effort], chart.grid).hours, 0.01)
    lon, lat = positions(chart.grid, ~chart.land)
    richness = real.grounds[~chart.land].astype(float)
    hours = real.effort_h[~chart.land] * ((richness > 0) | (chart.shore_nm[~chart.land] > 10))
    random = np.random.default_rng(0)
    sample = random.choice(len(lon), 20_000, p=richness**1.5 / (richness**1.5).sum())
    mixture = GaussianMixture(GROUND_COUNT, random_state=0).fit(np.column_stack([lon, lat])[sample])
    variance, axes = np.linalg.eigh(mixture.covariances_)
    bearing = np.arctan2(axes[:, 0, 1], axes[:, 1, 1])
    sizes = np.log(np.column_stack([np.sqrt(variance) * NM_PER_DEG, mixture.weights_ * hours.sum()]))
    free = torch.tensor(np.column_stack([mixture.means_ * 10, bearing, sizes]), dtype=torch.float32, requires_grad=True)

    def table() -> dict[str, Any]:
        x, y, turn, across, along, total = free.T
        shape = {"along_nm": 1.5 + along.exp(), "across_nm": 1.5 + across.exp(), "hours": total.exp()}
        return {"lon": x / 10, "lat": y / 10, "bearing_deg": turn.rad2deg() % 180, **shape}

    cells = torch.tensor(np.column_stack([lon, lat, cell_area_nm2(chart, lat), hours]), dtype=torch.float32)
    optimiser = torch.optim.Adam([free], lr=0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps := 1500)
    for _ in range(steps):
        x, y, area, seen = cells[random.integers(len(cells), size=6000)].T
        expected = patches(x, y, table(), torch) * area + 0.05
        optimiser.zero_grad()
        (expected - seen * expected.log()).mean().backward()
        optimiser.step()
        schedule.step()
    fitted = pd.DataFrame({name: column.detach().double().numpy() for name, column in table().items()})
    digits = {"lon": 2, "lat": 2, "bearing_deg": 0, "along_nm": 1, "across_nm": 1, "hours": -1}
    return fitted.round(digits).sort_values("lat", ascending=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--etopo5", type=Path, default=Path("/usr/share/ferret-vis/data/etopo5.cdf"))
    parser.add_argument("--fit", type=Path, metavar="EFFORT")
    arguments = parser.parse_args()

    zone, areas = draw_zones()
    grid = grid_over(around(zone, drafting.MARGIN_DEG))
    areas = [replace(area, outline=within_bounds(area.outline, bounds_of(grid))) for area in areas]
    chart = drafting.draft_chart("Senegal", zone, world.world_land(), merged([a.outline for a in areas]), grid)
    chart = drafting.with_ports(chart, world.world_ports())
    if arguments.fit:
        fit_grounds(chart, arguments.fit).to_csv(GROUNDS_FILE, index=False, float_format="%g")

    table = {name: column.to_numpy() for name, column in pd.read_csv(GROUNDS_FILE).items()}
    lon, lat = positions(grid, ~chart.land)
    hours = np.zeros(grid.shape)
    hours[~chart.land] = patches(lon, lat, table) * cell_area_nm2(chart, lat)
    chart = drafting.with_grounds(chart, drafting.rounded(hours, 1 / 4), grid.cell_deg)
    chart = replace(chart, depth_m=etopo5_depth(arguments.etopo5, chart), areas=tuple(areas))
    save_chart(replace(chart, approximate=True, notes=NOTES), BUNDLED_CHART, overwrite=True)


if __name__ == "__main__":
    main()
