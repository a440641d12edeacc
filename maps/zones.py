"""Picking a zone out of a Marine Regions file, and the areas around and within it."""

import difflib
from collections.abc import Iterator
from pathlib import Path

import iso3166
import pandas as pd
import shapely

from darkwake.files import InputError
from darkwake.maps.chart import Area
from darkwake.maps.outlines import Bounds, within_bounds
from darkwake.maps.sources import Source, StrPath, plain
from darkwake.maps.tables import days
from darkwake.maps.vectors import POLYGONS, first_of, read_shapes

_NAME = ("name", "nom", "nombre", "nome", "site name", "orig name", "title", "label")
_START = ("start", "start date", "startdate", "date start", "from", "date from", "valid from", "closed from", "begin")
_END = ("end", "end date", "enddate", "date end", "to", "date to", "valid to", "closed to", "until", "closed until")
_MAX_LISTED = 20
OTHER_STATES = ("iso ter2", "iso sov2", "iso ter3", "iso sov3")
"""The codes of the further parties to a joint or disputed area."""


def read_zones(path: StrPath) -> pd.DataFrame:
    """A file's zones, as `zone_table` gives them."""
    return zone_table(read_shapes(path, POLYGONS, "zone file"), Path(path).name.split(".")[0])


def zone_table(features: pd.DataFrame, fallback_name: str) -> pd.DataFrame:
    """Marine Regions' attributes under our names. `kind` is what each would be to another zone."""
    title = first_of(features, "geoname", "eez", *_NAME)
    territory = first_of(features, "territory1", "country")
    status = first_of(features, "pol type").fillna(title).str.lower()
    kind = pd.Series("neighbour", index=features.index)
    kind[status.str.contains("joint", na=False)] = "joint"
    kind[status.str.contains("overlap|disput", na=False)] = "disputed"
    name = territory.where(kind == "neighbour").fillna(title).fillna(territory).fillna(fallback_name)
    return pd.DataFrame(
        {
            "mrgid": first_of(features, "mrgid").str.removesuffix(".0"),
            "name": name,
            "title": title.fillna(name),
            "territory": territory,
            "sovereign": first_of(features, "sovereign1"),
            "iso": first_of(features, "iso ter1", "iso 3digit", "iso3", "iso"),
            "sovereign_iso": first_of(features, "iso sov1"),
            **{column: first_of(features, column) for column in OTHER_STATES},
            "kind": kind,
            "geometry": features.get("geometry"),
        }
    )


def pick_zone(zones: pd.DataFrame, wanted: str | int | None, source: object) -> pd.DataFrame:
    """The rows of the one zone with this MRGID, name or ISO code. A file of one zone needs none."""
    if wanted is None:
        if len(_listing(zones)) > 1:
            raise InputError(f"{source} has several zones. Choose one with --zone:{_bullets(zones)}")
        return zones
    key = plain(wanted)
    for found in _matches(zones, key):
        if len(_listing(found)) > 1:
            raise InputError(
                f"{wanted!r} fits several zones in {source}. Give --zone an MRGID, and repeat it to join zones:"
                f"{_bullets(found)}"
            )
        if len(found):
            return found
    names = zones[["name", "title", "territory", "sovereign"]].fillna("").map(plain)
    close = difflib.get_close_matches(key, set(names.to_numpy().ravel()), n=5, cutoff=0.7)
    similar = zones[names.map(lambda name: name in close or (len(key) > 3 and key in name)).any(axis=1)]
    if similar.empty:
        raise InputError(f"{source} has no zone {wanted!r}. Give --zone an MRGID, name or ISO code:{_bullets(zones)}")
    raise InputError(f"{source} has no zone {wanted!r}. Did you mean one of these?{_bullets(similar)}")


def _matches(zones: pd.DataFrame, key: str) -> Iterator[pd.DataFrame]:
    """Ever looser matches: a territory comes before its sovereign, and a national zone before a shared area."""
    keys = {key, key.removeprefix("the "), key.removesuffix(" eez"), key.removeprefix("mrgid ")}
    codes = {
        country.alpha3.lower() for country in iso3166.countries if key in (plain(country.alpha2), plain(country.name))
    }

    def having(rows: pd.DataFrame, *columns: str, among: set[str] = keys) -> pd.DataFrame:
        return rows[rows[list(columns)].map(plain, na_action="ignore").isin(among).any(axis=1)]

    national = zones[zones["kind"] == "neighbour"]
    yield having(zones, "mrgid", "title")
    for rows in (national, zones):
        yield having(rows, "territory", "iso")
        yield having(rows, "iso", among=codes)
        yield having(rows, "sovereign", "sovereign_iso", among=keys | codes)


def _listing(zones: pd.DataFrame) -> list[str]:
    return sorted(set(zones["title"] + (" (MRGID " + zones["mrgid"] + ")").fillna("")))


def _bullets(zones: pd.DataFrame) -> str:
    lines = _listing(zones)
    more = [f"and {len(lines) - _MAX_LISTED} more"] if len(lines) > _MAX_LISTED else []
    return "".join(f"\n  {line}" for line in lines[:_MAX_LISTED] + more)


def areas_around(others: pd.DataFrame, bounds: Bounds) -> list[Area]:
    """The neighbouring zones, joint regimes and disputed areas that reach within `bounds`."""
    areas = [
        Area(str(name), str(kind), within_bounds(rows["geometry"].to_numpy(), bounds))
        for (kind, name), rows in others.groupby(["kind", "name"])
    ]
    return [area for area in areas if not area.outline.is_empty]


def read_closed_areas(path: StrPath, bounds: Bounds) -> list[Area]:
    """The polygons of a file that reach within `bounds`, each closed from its `start` to its `end` if it has them."""
    features, source = read_shapes(path, POLYGONS, "closed-area file"), Source(Path(path))
    names = first_of(features, *_NAME)
    # Both ends are read as one column, so that either can settle the order of day and month.
    ends = pd.concat([first_of(features, *_START, "debut", "date debut"), first_of(features, *_END, "fin", "date fin")])
    dates = [None if pd.isna(time) else time.date() for time in days(ends.rename("start or end"), source)]
    areas = []
    for number, start, end in zip(features.index, dates, dates[len(features) :], strict=False):
        name = f"Closed area {number}" if pd.isna(names[number]) else names[number]
        if start and end and end < start:
            raise InputError(f"{path}: {name} ends on {end}, before it starts on {start}. Correct the dates.")
        areas.append(Area(name, "closed", within_bounds(features["geometry"][number], bounds), start, end))
    if not (areas := [area for area in areas if not shapely.is_empty(area.outline)]):
        raise InputError(f"No area in {path} is on the chart. Check the file, and that longitude comes first in it.")
    return areas
