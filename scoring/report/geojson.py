"""Incidents as GeoJSON (RFC 7946), for a GIS."""

import json
import math
import os
from typing import Any

import pandas as pd

from darkwake.files import new_file


def _geometry(lon: float, lat: float, to_lon: float, to_lat: float) -> dict[str, Any]:
    if math.isnan(to_lon) or (lon, lat) == (to_lon, to_lat):
        return {"type": "Point", "coordinates": [lon, lat]}
    if abs(lon) == 180:
        lon = math.copysign(180, to_lon)
    if abs(to_lon) == 180:
        to_lon = math.copysign(180, lon)
    if abs(to_lon - lon) <= 180:
        return {"type": "LineString", "coordinates": [[lon, lat], [to_lon, to_lat]]}
    edge = math.copysign(180, lon)
    cut_lat = round(lat + (to_lat - lat) * (edge - lon) / (to_lon + 2 * edge - lon), 5)
    halves = [[[lon, lat], [edge, cut_lat]], [[-edge, cut_lat], [to_lon, to_lat]]]
    return {"type": "MultiLineString", "coordinates": halves}


def write_incidents_geojson(incidents: pd.DataFrame, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """A line from each incident's start to its end, cut at the antimeridian; a point if it is still open."""
    properties = json.loads(incidents.to_json(orient="records", date_format="iso", date_unit="s"))
    ends = incidents[["start_lon", "start_lat", "end_lon", "end_lat"]].to_numpy(float).tolist()
    features = ",\n".join(
        json.dumps({"type": "Feature", "geometry": _geometry(*places), "properties": about}, ensure_ascii=False)
        for places, about in zip(ends, properties, strict=True)
    )
    with new_file(path, overwrite=overwrite) as scratch:
        scratch.write_text(f'{{"type": "FeatureCollection", "features": [\n{features}\n]}}\n', encoding="utf-8")
