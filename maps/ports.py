"""A user's list of ports."""

from pathlib import Path

import pandas as pd
import shapely

from darkwake.files import InputError
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.sources import Source, StrPath, sources_in
from darkwake.maps.tables import LAT, LON, TABLE_KINDS, check_positions, numbers, read_table
from darkwake.maps.vectors import POINTS, VECTOR_KINDS, first_of, read_shapes

_COLUMNS = {
    "name": ("main port name", "port name", "name", "label", "port", "harbour", "harbor", "nom", "nombre", "puerto"),
    "country": ("country", "country code", "country name", "flag", "iso3", "cty", "pays", "pais"),
    "lon": LON,
    "lat": LAT,
}
_REMEDY = "A port list needs the columns name, lon and lat."


def read_ports(path: StrPath) -> pd.DataFrame:
    """`name`, `country`, `lon` and `lat`, from a table or a map of points: the World Port Index, GFW's or your own."""
    sources = sources_in(path, (*TABLE_KINDS, *VECTOR_KINDS), "port list")
    if all(map(_is_table, sources)):
        ports = pd.concat([_from_table(source) for source in sources])
    else:
        points = read_shapes(path, POINTS, "port list")
        lon, lat = shapely.get_coordinates(shapely.centroid(points["geometry"].to_numpy())).T
        ports = _named(points.drop(columns="geometry").assign(lon=lon, lat=lat))
        check_positions(ports["lon"], ports["lat"], Source(Path(path)))
    if ports.empty:
        raise InputError(f"{path} lists no ports. {_REMEDY}")
    return ports.assign(lon=ports["lon"].where(ports["lon"].abs() <= 180, wrap_deg(ports["lon"]))).reset_index(
        drop=True
    )


def _is_table(source: Source) -> bool:
    return source.kind in TABLE_KINDS or (source.kind == ".json" and '"coordinates"' not in source.text())


def _from_table(source: Source) -> pd.DataFrame:
    table = pd.concat([pd.DataFrame(columns=["lon", "lat"]), *read_table(source, _COLUMNS, _REMEDY)])
    table = table.assign(
        lon=numbers(table["lon"], source, degrees=True), lat=numbers(table["lat"], source, degrees=True)
    )
    table = table.dropna(subset=["lon", "lat"], how="all")
    check_positions(table["lon"], table["lat"], source)
    return _named(table)


def _named(table: pd.DataFrame) -> pd.DataFrame:
    unnamed = pd.Series([f"Port {number + 1}" for number in range(len(table))], index=table.index, dtype="str")
    name, country = first_of(table, *_COLUMNS["name"]).fillna(unnamed), first_of(table, *_COLUMNS["country"]).fillna("")
    return pd.DataFrame({"name": name, "country": country, "lon": table["lon"], "lat": table["lat"]})
