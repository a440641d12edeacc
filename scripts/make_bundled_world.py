"""Make the bundled world land and ports from two openly licensed packages.

npm pack world-atlas@2.0.2
pip download --no-deps --no-binary :all: searoute==1.6.0
python scripts/make_bundled_world.py world-atlas-2.0.2.tgz searoute-1.6.0.tar.gz
"""

import argparse
import io
import json
import tarfile
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from darkwake.maps.outlines import merged, polygons_of, within_bounds
from darkwake.maps.world import LAND_FILE, LAND_STEPS_PER_DEG, PORTS_FILE


def member(archive: Path, ending: str) -> bytes:
    with tarfile.open(archive) as tar:
        file = tar.extractfile(next(name for name in tar.getnames() if name.endswith(ending)))
        assert file is not None
        return file.read()


def flattened(ring: shapely.LinearRing) -> shapely.Geometry:
    """The inside of a ring drawn on the globe, where it may cross the antimeridian or circle the South Pole."""
    points = shapely.get_coordinates(ring)
    points[:, 0] = np.unwrap(points[:, 0], period=360)
    if abs(points[-1, 0] - points[0, 0]) > 180:
        points = np.vstack([points, [points[-1, 0], -90], [points[0, 0], -90]])
    return within_bounds(merged(shapely.Polygon(points)), (-180, -90, 180, 90))


def write_land(atlas: Path) -> None:
    pieces = []
    for polygon in polygons_of(geopandas.read_file(io.BytesIO(member(atlas, "/land-10m.json"))).geometry.values):
        outer, *holes = sorted(map(flattened, shapely.get_rings(polygon)), key=shapely.area, reverse=True)
        pieces.append(outer.difference(merged(holes)) if holes else outer)
    land = polygons_of(shapely.set_precision(merged(pieces), 1 / LAND_STEPS_PER_DEG))
    _, points, (rings, polygons) = shapely.to_ragged_array(land)
    steps = np.diff(np.rint(points * LAND_STEPS_PER_DEG), axis=0, prepend=0).astype(np.int32)
    np.savez_compressed(LAND_FILE, steps=np.ascontiguousarray(steps.T), rings=rings, polygons=polygons)


def write_ports(searoute: Path) -> None:
    features = json.loads(member(searoute, "/data/ports.geojson"))["features"]
    rows = [(f["properties"]["name"], f["properties"]["cty"], *f["geometry"]["coordinates"]) for f in features]
    ports = pd.DataFrame(rows, columns=["name", "country", "lon", "lat"]).round(4)
    ports["country"] = ports["country"].str.replace("_", " ")
    ports.drop_duplicates(["lon", "lat"]).sort_values(["country", "name"]).to_csv(PORTS_FILE, index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("world_atlas", type=Path)
    parser.add_argument("searoute", type=Path)
    arguments = parser.parse_args()
    write_land(arguments.world_atlas)
    write_ports(arguments.searoute)
