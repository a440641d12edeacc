"""The headings of users' tables, as words that a pattern can match."""

import re

from darkwake.maps.sources import plain


def words_of(heading: str) -> str:
    """In lower case: `EnginePowerKW` and `Engine power (kW)` give the same, and `hours2016` gives `hours 2016`."""
    return plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z]|kW|(?:kw|hp)$)|(?<=[A-Za-z])(?=\d)", " ", heading))
