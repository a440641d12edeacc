"""What a file says of a vessel, in one vocabulary: name, flag, ship type, transponder and receiver."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from darkwake.maps.sources import plain
from darkwake.tracks.batch import RECEIVERS
from darkwake.tracks.reading.values import to_text, trimmed, unescaped

NOT_A_VESSEL = "-"
"""In place of a transponder class: a base station, an aid to navigation, an aircraft or a beacon."""
_SHIP_TYPES = {30: "fishing", 31: "towing", 32: "towing", 33: "dredging", 34: "diving", 35: "military", 36: "sailing"}
_SHIP_TYPES |= {37: "pleasure", 50: "pilot", 51: "search and rescue", 52: "tug", 53: "port tender"}
_SHIP_TYPES |= {54: "anti-pollution", 55: "law enforcement", 58: "medical"}
_SHIP_TYPES |= {1001: "fishing", 1002: "fishing", 1004: "cargo", 1012: "passenger", 1019: "pleasure", 1024: "tanker"}
_SHIP_TYPE_TENS = {2: "wing in ground", 4: "high-speed craft", 6: "passenger", 7: "cargo", 8: "tanker", 9: "other"}
_GEARS = r"fishing|trawl|sein|long ?lin|jigg|gill ?net|troller|pole and line|pots|fixed gear"
_GEARS += r"|p[eê]ch|chalut|senn|palangr|pesc|pesq"
_NON_FISHING = r"\bno[nt]? ?-?fishing"
_SHIP_WORDS = {
    "non-fishing": _NON_FISHING,
    "law enforcement": r"patrol",
    "research": r"research|survey|seismic",
    "supply": r"supply|support|anchor handling",
    "passenger": r"passenger|ferry|cruise",
    "tanker": r"tanker|\b(gas|lng|lpg) carrier",
    "cargo": r"cargo|carrier|container|\bbulk|reefer|\bro-? ?ro\b",
    "pleasure": r"yacht",
}
"""Providers' own names for ships that don't fish."""
_CLASS_OF_MESSAGE = dict.fromkeys(("1", "2", "3", "5"), "A") | dict.fromkeys(("18", "19", "24"), "B")
_CLASS_OF_MESSAGE |= dict.fromkeys(("4", "9", "16", "17", "20", "21", "22", "23"), NOT_A_VESSEL)


@lru_cache(maxsize=1024)
def _ship_type(cell: str) -> str | None:
    if code := re.fullmatch(r"(\d+)([.,]0+)?", cell):
        return _SHIP_TYPES.get(int(code[1])) or _SHIP_TYPE_TENS.get(int(code[1]) // 10)
    words = cell.lower().replace("_", " ").partition(",")[0]
    if re.match(r"undefined|unknown|not available|reserved|spare|unspecified", words):
        return None
    if re.search(_GEARS, words) and not re.search(rf"patrol|support|carrier|research|{_NON_FISHING}", words):
        return "fishing"
    named = next((kind for kind, pattern in _SHIP_WORDS.items() if re.search(pattern, words)), None)
    common = (kind for kind in (*_SHIP_TYPES.values(), *_SHIP_TYPE_TENS.values()) if words.startswith(kind))
    return named or next(common, words)


def _transponder(cell: str) -> str | None:
    if letter := re.fullmatch(r"(?:CLASSE?|AIS)?[ _-]?([AB]|VMS)", cell.upper()):
        return letter[1]
    return NOT_A_VESSEL if re.search(r"base station|aton|airborne|transponder|pirb|overboard", cell.lower()) else None


def _message_class(cell: str) -> str | None:
    number = re.fullmatch(r"(?:AIS\.)?(\d+)([.,]0+)?", cell.upper())
    return _CLASS_OF_MESSAGE.get(number[1]) if number else None


def _receiver(cell: str) -> str | None:
    start = {"s-a": "sat", "t-a": "ter"}.get(cell[:3].lower(), cell[:3].lower())
    return next((kind for kind in RECEIVERS[1:] if kind[:3] == start), None)


def _each(rule: Callable[[str], str | None]) -> Callable[[pa.Array], pa.Array]:
    return lambda cells: pa.array([cell and rule(cell) for cell in trimmed(cells).to_pylist()], pa.string())


def _names(cells: pa.Array) -> pa.Array:
    names = trimmed(pc.utf8_rtrim(unescaped(to_text(cells)), "@ "))  # AIS pads a name with @.
    return pc.if_else(pc.equal(pc.ascii_lower(names), "unknown"), None, names)


TIDY: dict[str, Callable[[pa.Array], pa.Array]] = {
    "name": _names,
    "flag": lambda cells: pc.utf8_upper(unescaped(trimmed(cells))),
    "ship_type": lambda cells: _each(_ship_type)(unescaped(to_text(cells))),
    "transponder": _each(_transponder),
    "message_type": _each(_message_class),
    "receiver": _each(_receiver),
}
"""For each field, from its distinct cells to our words for them; a message type gives a transponder class."""


@cache
def _countries() -> dict[str, str]:
    from pyais.constants import COUNTRY_MAPPING

    return {str(digits): code for digits, (code, _) in COUNTRY_MAPPING.items()}


def flag_of(vessel_id: str) -> str:
    """The two-letter code of the state that an MMSI's first three digits belong to. Other ids have none."""
    return _countries().get(vessel_id[:3], "") if len(vessel_id) == 9 and vessel_id.isdigit() else ""


@cache
def _states() -> dict[str, str]:
    import iso3166
    from pyais.constants import COUNTRY_MAPPING

    names = {plain(name): code for code, name in COUNTRY_MAPPING.values() if code in iso3166.countries_by_alpha2}
    for country in iso3166.countries:
        names |= dict.fromkeys(map(plain, (country.name, country.alpha2, country.alpha3)), country.alpha2)
    return names | {"uk": "GB"}


def state_of(flag: str) -> str:
    """The two-letter code for an ISO code or an English name; empty for anything else."""
    return _states().get(plain(flag), "") if flag else ""
