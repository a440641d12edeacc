"""What a user can tell the reader that a file does not."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from darkwake.files import InputError

FIELDS = (
    *("vessel_id", "timestamp", "date", "time", "lon", "lat", "speed_kn", "course_deg"),
    *("name", "flag", "ship_type", "transponder", "receiver", "message_type", "segment", "heard_offsets_s"),
)
"""What a column can hold. `date` and `time` together stand for `timestamp`."""
SHORT_FIELDS = {"id": "vessel_id", "mmsi": "vessel_id", "speed": "speed_kn", "course": "course_deg"}
SHORT_FIELDS |= {"latitude": "lat", "longitude": "lon"}
FILE_NAME = "@file"
"""In place of the id column's name: each file holds one vessel, and is named for it."""
KNOTS_PER_UNIT = {"kn": 1.0, "kn/10": 0.1, "km/h": 1 / 1.852, "m/s": 3.6 / 1.852, "mph": 1.609344 / 1.852}
_UNIT_SPELLINGS = {
    "kn": r"kn|kts?|knots?|nds?|noeuds?",
    "kn/10": r"(kn|kts?|knots?)x?10|deciknots?|tenths",
    "km/h": r"kmh|kph|kmph",
    "m/s": r"ms|mps",
    "mph": r"mph",
}


def speed_unit_of(text: str) -> str | None:
    """The key of `KNOTS_PER_UNIT` that `text` spells, if any."""
    plain = re.sub(r"[^a-z0-9]", "", text.lower())
    return next((unit for unit, pattern in _UNIT_SPELLINGS.items() if re.fullmatch(pattern, plain)), None)


def zone_of(name: str) -> tzinfo:
    """The time zone with an IANA name, or at a fixed offset such as `+02:00` or `UTC-3`."""
    if fixed := re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", name.strip().upper()):
        sign, hours, minutes = fixed.groups()
        return timezone(int(sign + "1") * timedelta(hours=int(hours), minutes=int(minutes or 0)))
    for known in ["UTC"] if name.upper() == "UTC" else available_timezones():
        if known.lower() == name.strip().lower():
            return ZoneInfo(known)
    raise InputError(f"--timezone {name} is not a time zone. Give a name such as Africa/Dakar, or an offset: +02:00.")


@dataclass(frozen=True)
class ReadOptions:
    """Each is needed only where the reader asks for it."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Field to column name, such as `{"lat": "Y_POS"}`, for columns that the table of aliases misses."""
    encoding: str | None = None
    """Of text files. Detected by default."""
    timezone: str | None = None
    """Of times that state none: an IANA name or an offset. UTC by default."""
    time_format: str | None = None
    """`day-first`, `month-first`, or a `strptime` pattern."""
    speed_unit: str | None = None
    """`kn`, `kn/10`, `km/h`, `m/s` or `mph`; `derive` ignores the column and takes speed from the positions."""

    @property
    def day_order(self) -> str | None:
        """What of `time_format` also holds for other dates that the user gives: a pattern is the tracks' alone."""
        return self.time_format if self.time_format in ("day-first", "month-first") else None

    def __post_init__(self) -> None:
        columns = {SHORT_FIELDS.get(key.lower(), key.lower()): name for key, name in self.columns.items()}
        if unknown := sorted(set(columns) - set(FIELDS)):
            raise InputError(f"--column {unknown[0]}=... names no field. The fields are {', '.join(FIELDS)}.")
        object.__setattr__(self, "columns", columns)
        if self.speed_unit not in (None, "derive"):
            if (unit := speed_unit_of(str(self.speed_unit))) is None:
                units = ", ".join(KNOTS_PER_UNIT)
                raise InputError(f"--speed-unit {self.speed_unit} is not a unit. Give one of {units}, or derive.")
            object.__setattr__(self, "speed_unit", unit)
        if self.timezone is not None:
            zone_of(self.timezone)
        if self.time_format not in (None, "day-first", "month-first") and "%" not in str(self.time_format):
            raise InputError(
                f"--time-format {self.time_format} is not a format. "
                "Give day-first, month-first, or a pattern such as '%d/%m/%Y %H:%M'."
            )
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "a".encode(self.encoding)
            except LookupError:
                raise InputError(f"--encoding {self.encoding} is unknown. Try utf-8, cp1252 or utf-16.") from None
