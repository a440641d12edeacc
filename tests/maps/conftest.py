"""A made-up coast in the empty South Pacific, where the bundled world has no land and no ports.

Land lies east of 130°W. Aland's zone runs from the coast to 132°W, between 40°S and 39°S; Beland's is north of it.
"""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import shapely

from darkwake.maps import build_chart


def _write_shapes(path, *features):
    rows = [{"type": "Feature", "properties": p, "geometry": json.loads(shapely.to_geojson(g))} for g, p in features]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": rows}))
    return path


def _write_raster(path, values, west, north, cell, crs="EPSG:4326", **options):
    values = np.asarray(values, "float32")
    shape = {"height": values.shape[0], "width": values.shape[1], "count": 1, "dtype": "float32"}
    transform = rasterio.Affine(cell, 0, west, 0, -cell, north)
    with rasterio.open(path, "w", driver="GTiff", crs=crs, transform=transform, **shape, **options) as raster:
        raster.write(values, 1)
    return path


@pytest.fixture(scope="session")
def write_shapes():
    return _write_shapes


@pytest.fixture(scope="session")
def write_raster():
    return _write_raster


@pytest.fixture(scope="session")
def coast(tmp_path_factory):
    """The zone's own coast stops 1.4 nm short of the land, runs up a river, and goes round an uncharted island."""
    folder = tmp_path_factory.mktemp("coast")
    aland = shapely.box(-132, -40, -130.03, -39) | shapely.box(-130.1, -39.302, -129.5, -39.298)
    aland -= shapely.box(-131.05, -39.55, -130.95, -39.45)

    def named(mrgid, territory, iso, kind="200NM", title=None):
        title = title or f"{territory}ish Exclusive Economic Zone"
        return {"MRGID": mrgid, "GEONAME": title, "TERRITORY1": territory, "ISO_TER1": iso, "POL_TYPE": kind}

    zones = [
        (aland, named(1, "Aland", "SEN")),
        (shapely.box(-132, -39, -130, -38), named(2, "Béland", "GMB")),
        (shapely.box(-131.9, -39.2, -130, -38.8), named(3, "Aland", "SEN", "Joint regime", "Joint area A / B")),
        (shapely.box(-132, -40.4, -131, -40), named(4, "Rock", None, "Overlapping claim", "Claim on Rock")),
        (shapely.box(-140, -40, -139, -39), named(5, "North Isle", "KIR")),
        (shapely.box(-140, -42, -139, -41), named(6, "South Isle", "KIR")),
    ]
    files = SimpleNamespace(
        zones=zones,
        eez=_write_shapes(folder / "eez.geojson", *zones),
        alone=_write_shapes(folder / "alone.geojson", zones[0]),
        land=_write_shapes(folder / "land.geojson", (shapely.box(-130, -45, -120, -35), {})),
    )
    files.build = lambda **options: build_chart(files.eez, "Aland", land=files.land, **options)
    files.command = ["map", "build", "--eez", files.eez, "--zone", "Aland", "--land", files.land]
    files.chart = files.build()
    return files
