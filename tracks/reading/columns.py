"""Which column holds what: one table of aliases for every provider."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from darkwake.files import InputError
from darkwake.tracks.reading.options import FILE_NAME, ReadOptions, speed_unit_of
from darkwake.tracks.reading.sources import NotTracks
from darkwake.tracks.reading.table import Table

_ALIASES = {
    "vessel_id": "mmsi ssvid vesselid mmsinumber mmsino sourcemmsi shipmmsi vesselmmsi userid veref boatid shipid "
    "vesselfk idnavire cfr uvi vessel navire boat deviceid id imo callsign ircs trackid vesselname shipname",
    "timestamp": "lastpositionupdatetimestamp timestamp basedatetime datetimeutc datetime timestamputc sidatim "
    "positiontimestamp positiontime dtposutc msgtime dateheure dateetheure horodatage fechahora dateandtime epoch "
    "unixtime timeutc ts t",
    "date": "sidate date dateutc positiondate jour fecha day",
    "time": "sitime time timeutc utctime heure heureutc hora",
    "lon": "geometrylon lon longitude long lng silong londeg londd longitudedd longitudedeg "
    "decimallongitude longitud x",
    "lat": "geometrylat lat latitude silati latdeg latdd latitudedd latitudedeg decimallatitude latitud y",
    "speed_kn": "speedkn sog speedoverground speed sisp vitesse velocidad",
    "course_deg": "coursedeg cog courseoverground course sihe cap route rumbo",
    "name": "name vesselname shipname nom nomdunavire nomnavire",
    "flag": "flag flagstate vecou pavillon",
    "ship_type": "shiptype vesseltype shipandcargotype typedenavire typename",
    "transponder": "transponder transceiverclass transceiver aisclass typeofmobile transpondertype",
    "receiver": "receivertype collectiontype dsrc datasourcetype receiver",
    "message_type": "messagetype messageid messagenr msgtype type",
    "segment": "segid",
    "heard_offsets_s": "heardoffsetss",
}
ALIASES = {field: names.split() for field, names in _ALIASES.items()}
"""For each field, the names of its column, best first, in lower case and without punctuation."""
_KNOWN = {name for names in ALIASES.values() for name in names}


@dataclass(frozen=True)
class Provider:
    """What a provider's columns don't say about themselves."""

    name: str
    signature: frozenset[str]
    """Columns that together identify it."""
    time_format: str | None = None
    speed_unit: str = "kn"
    transponder: str | None = None


PROVIDERS = (
    Provider("Danish Maritime Authority", frozenset({"typeofmobile", "mmsi"}), time_format="day-first"),
    Provider("ICES TACSAT", frozenset({"veref", "silati"}), time_format="day-first", transponder="VMS"),
    Provider("MarineTraffic", frozenset({"mmsi", "status", "stationid", "speed", "rot"}), speed_unit="kn/10"),
    Provider("MarineTraffic", frozenset({"mmsi", "status", "shipid", "speed", "heading"}), speed_unit="kn/10"),
)


@dataclass(frozen=True)
class Layout:
    """How to read one table."""

    places: Mapping[str, int]
    """Each field's place in the header."""
    id_in_doubt: bool
    """The id's column is just called `id`, so it may number the rows."""
    type_in_doubt: bool
    """The column of message types is just called `type`, so it may hold a user's own codes, such as gears."""
    time_format: str | None
    timezone: str | None
    speed_unit: str
    speed_unit_stated: bool
    """By the user or the column's name. Otherwise it is an assumption, which the positions must bear out."""
    transponder: str | None
    extra: tuple[int, ...] = ()
    """The places of columns that a caller wants beside the fields."""


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", name).lower())


def _split_unit(name: str) -> tuple[str, str | None]:
    """`Speed (km/h)` and `speed_kmh` as the name and a speed unit."""
    for cut in re.finditer(r"[ _([]", name):
        if cut.start() and (unit := speed_unit_of(name[cut.start() :])):
            return name[: cut.start()], unit
    return name, None


@lru_cache(maxsize=4096)
def _keys(name: str) -> tuple[str, ...]:
    """A column's name in the forms that an alias may match, closest first."""
    name = name[:100]
    bare = re.sub(r"\(.*?\)|\[.*?\]", "", name)
    return _plain(name), _plain(bare), _plain(_split_unit(name)[0]), _plain(bare.rpartition(".")[2])


def count_known(cells: Sequence[str], options: ReadOptions) -> int:
    """How many of a row's cells are names of track columns."""
    known = _KNOWN | {_plain(name) or name for name in options.columns.values()}
    return len(
        {cell for cell in cells if not cell[:1].isdigit() and (cell in known or known.intersection(_keys(cell)))}
    )


def _find(field: str, header: Sequence[str], taken: set[int]) -> list[int]:
    """The places of the columns that match a field's best alias."""
    for alias in ALIASES[field]:
        for form in range(4):
            if found := [at for at, name in enumerate(header) if at not in taken and _keys(name)[form] == alias]:
                return found
    return []


def _listed(header: Sequence[str]) -> str:
    names = [name[:30] for name in header if name]
    return ", ".join(names[:25]) + (", ..." if len(names) > 25 else "")


def place_of(name: str, header: Sequence[str]) -> int | None:
    """Where the column that a user named is, forgiving case and punctuation."""
    if name in header:
        return header.index(name)
    return next((at for at, column in enumerate(header) if _plain(column) == _plain(name) != ""), None)


def _places(table: Table, options: ReadOptions) -> dict[str, int]:
    places = {}
    for field, name in options.columns.items():
        if (at := place_of(name, table.header)) is not None:
            places[field] = at
    chosen = set(places.values())
    if options.columns.get("vessel_id") == FILE_NAME:
        places["vessel_id"] = -1
    if "date" in places or "time" in places:
        chosen.update(_find("timestamp", table.header, set()))
    elif "timestamp" in places:
        chosen.update(_find("date", table.header, set()) + _find("time", table.header, set()))
    # darkwake's own output names the id that it used; in GFW's tables, the same name is a hash beside the MMSI.
    if {"vessel_id", "speed_kn"} <= set(table.header):
        places.setdefault("vessel_id", table.header.index("vessel_id"))
    for field in ALIASES:
        if field not in places and (found := _find(field, table.header, chosen)):
            places[field] = found[0]
            names = [table.header[at] for at in found]
            if field in ("lon", "lat", "timestamp") and len(set(map(_plain, names))) > 1:
                raise InputError(
                    f"{table.name} has several columns that could be {field}: {_listed(names)}. "
                    f"Choose with --column {field}=NAME."
                )
    # A segment's id starts with the vessel's, which is better than a name or a row's id.
    if "segment" in places and "vessel_id" not in options.columns:
        alias = _keys(table.header[places.get("vessel_id", places["segment"])])[-1]
        if alias not in ALIASES["vessel_id"][: ALIASES["vessel_id"].index("id")]:
            places.pop("vessel_id", None)
    if "vessel_id" in places:
        places.pop("segment", None)
    if "timestamp" in places and places["timestamp"] != places.get("time"):
        places.pop("date", None)
        places.pop("time", None)
    elif "date" in places and "time" in places:
        places.pop("timestamp", None)
    elif "date" in places or "time" in places:
        places["timestamp"] = places.pop("date" if "date" in places else "time")
    return places


def find_layout(table: Table, options: ReadOptions) -> Layout:
    """Match a table's header with the fields, or say what it lacks."""
    places = _places(table, options)
    needs = {"lat": ["lat"], "lon": ["lon"], "timestamp": ["timestamp", "date"], "vessel_id": ["vessel_id", "segment"]}
    if missing := [field for field, any_of in needs.items() if not places.keys() & any_of]:
        remedy = "Name it with " + " ".join(f"--column {field}=NAME" for field in missing)
        if missing == ["vessel_id"]:
            remedy += f", or pass --column vessel_id={FILE_NAME} if each file is one vessel"
        if len(missing) == len(needs):
            remedy = "If these are tracks, give the file a header row. If it has one, name the columns with --column"
            remedy += " lat=NAME, and likewise lon, timestamp and vessel_id"
        wrong = [options.columns[field] for field in missing if field in options.columns]
        what = f"named {wrong[0]}" if wrong else f"for {', '.join(missing)}"
        # With a time and an id or a position, it is a track file that must not be left out of a folder.
        kind = InputError if missing in (["vessel_id"], ["lat"], ["lon"]) else NotTracks
        raise kind(f"{table.name} has no column {what}. Its columns are: {_listed(table.header)}. {remedy}.")
    if places.get("vessel_id") == -1:
        del places["vessel_id"]
    if options.speed_unit == "derive":
        places.pop("speed_kn", None)
    keys = {_keys(name)[0] for name in table.header}
    provider = next((known for known in PROVIDERS if known.signature <= keys), Provider("", frozenset()))
    stated_unit = _split_unit(table.header[places["speed_kn"]])[1] if "speed_kn" in places else None
    time_name = table.header[places.get("timestamp", places.get("time", 0))].upper()
    stated_zone = re.search(r"(UTC|GMT)( ?[+-]\d\d?(:\d\d)?)?", time_name)
    if "LOCAL" in time_name and not (stated_zone or options.timezone):
        raise InputError(f"{table.name} has local times. Say where with --timezone, such as Africa/Dakar or +02:00.")
    guessed = {field: _keys(table.header[at])[-1] for field, at in places.items() if field not in options.columns}
    return Layout(
        places,
        id_in_doubt=guessed.get("vessel_id") == "id",
        type_in_doubt=guessed.get("message_type") == "type",
        time_format=options.time_format or provider.time_format,
        timezone=(stated_zone[2] or "UTC").strip() if stated_zone else options.timezone,
        speed_unit=stated_unit or options.speed_unit or provider.speed_unit,
        speed_unit_stated=bool(stated_unit or options.speed_unit),
        transponder=provider.transponder,
    )


def with_extra(layout: Layout, table: Table, names: Sequence[str]) -> Layout:
    """The layout with these columns too, which the table must have."""
    extra = []
    for name in names:
        if (at := place_of(name, table.header)) is None:
            raise InputError(
                f"{table.name} has no column named {name}. Its columns are: {_listed(table.header)}. Name one of them."
            )
        extra.append(at)
    # A column of labels called `type` doesn't hold AIS message types.
    places = {field: at for field, at in layout.places.items() if field != "message_type" or at not in extra}
    return replace(layout, places=places, extra=tuple(extra))
