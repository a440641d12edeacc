"""Map files of points, lines and polygons, in any coordinate system, as WGS84 degrees."""

import json
import warnings
from collections.abc import Iterator

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import shapely

from darkwake.files import InputError
from darkwake.maps.sources import Source, StrPath, plain, sources_in

JSON_KINDS = (".geojson", ".json", ".topojson")
VECTOR_KINDS = (*JSON_KINDS, ".gpkg", ".shp", ".kml", ".gml", ".fgb")
POINTS, LINES, POLYGONS = 0, 1, 2
_NOUNS = ("points", "lines", "polygons")


def read_shapes(path: StrPath, dimension: int | None, what: str) -> pd.DataFrame:
    """The features of one `dimension` (or of any), from every layer of a file, zip or folder, numbered from 1.

    The shapes are in `geometry`, and the other columns have `plain` names.
    """
    layers = []
    for source in sources_in(path, VECTOR_KINDS, what):
        try:
            with warnings.catch_warnings(action="ignore"):
                layers += [_in_degrees(layer, source) for layer in _layers(source)]
        except InputError:
            raise
        except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
            raise InputError(
                f"{source} is cut short or is no {source.kind} map ({str(error)[:150].rstrip('.')}). "
                f"Download or save the {what} again; a shapefile needs its .shx, .dbf and .prj beside it."
            ) from error
    table = pd.concat(layers, ignore_index=True) if layers else pd.DataFrame({"geometry": []})
    if dimension is not None:
        table = table[shapely.get_dimensions(table["geometry"].to_numpy(object)) == dimension]
    if table.empty:
        raise InputError(
            f"{path} has no {'shapes' if dimension is None else _NOUNS[dimension]}. Check that it is the {what}."
        )
    return table.set_axis(range(1, len(table) + 1))


def _layers(source: Source) -> Iterator[geopandas.GeoDataFrame]:
    if source.kind in JSON_KINDS:
        text = source.text().strip()
        if text.startswith("["):
            text = f'{{"type": "FeatureCollection", "features": {text}}}'
        if not text.endswith("}"):
            json.loads(text)
        yield pyogrio.read_dataframe(text.encode(), force_2d=True, on_invalid="fix", DATE_AS_STRING="YES")
        return
    for name, shape in pyogrio.list_layers(source.gdal_name):
        if shape is not None:
            yield pyogrio.read_dataframe(source.gdal_name, layer=name, force_2d=True, on_invalid="fix")


def _in_degrees(layer: geopandas.GeoDataFrame, source: Source) -> pd.DataFrame:
    layer = layer[~(layer.geometry.isna() | layer.geometry.is_empty)]
    shapes = np.array((layer.to_crs(4326) if layer.crs else layer).geometry, object)
    table = pd.DataFrame(layer.drop(columns=layer.geometry.name)).rename(columns=plain)
    table = table.loc[:, ~table.columns.duplicated()]
    if layer.empty:
        return table.assign(geometry=shapes)
    if _latitude_first(table, shapes):
        shapes = shapely.transform(shapes, lambda points: points[:, ::-1])
    if not (np.abs(shapely.total_bounds(shapes)) <= [360.1, 90.1, 360.1, 90.1]).all():
        raise InputError(
            f"{source} has coordinates that are not longitude and latitude, and doesn't say what they are. "
            "Save it with its coordinate system (a shapefile's is in its .prj)."
        )
    west, _, east, _ = shapely.bounds(shapes).T
    for wide in np.flatnonzero((east - west > 180) & (shapely.get_dimensions(shapes) == POLYGONS)):
        shapes[wide] = shapely.GeometryCollection([_unbroken(part) for part in shapely.get_parts(shapes[wide])])
    return table.assign(geometry=shapes)


def _latitude_first(table: pd.DataFrame, shapes: np.ndarray) -> bool:
    """Whether the axes are swapped, as WFS 2.0 sends them. Marine Regions gives each zone's centre, which tells."""
    if not {"x 1", "y 1"} <= set(table):
        return False
    centre = table[["x 1", "y 1"]].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    boxes = shapely.envelope(shapes)
    return bool(shapely.intersects_xy(boxes, centre[:, ::-1]).all() and not shapely.intersects_xy(boxes, centre).any())


def _unbroken(polygon: shapely.Geometry) -> shapely.Geometry:
    """A polygon whose side leaps from 179 to -179 crosses the antimeridian, and doesn't span the globe."""
    lon = shapely.get_coordinates(polygon)[:, 0]
    on_seam = np.abs(lon) > 179.999
    leaps = (np.abs(np.diff(lon)) > 180) & ~(on_seam[1:] & on_seam[:-1])
    if not leaps.any() or np.ptp(lon % 360) > 180:
        return polygon
    return shapely.transform(polygon, lambda points: np.column_stack([points[:, 0] % 360, points[:, 1]]))


def first_of(table: pd.DataFrame, *columns: str) -> pd.Series:
    """For each feature, the text in the first of `columns` that has any; missing if none has."""
    found = pd.Series(None, index=table.index, dtype="str", name=columns[0])
    for column in columns:
        if column in table:
            text = table[column].astype("str").str.strip()
            found = found.fillna(text.mask(text == ""))
    return found
