"""How the report writes times, places and numbers. A missing value is a dash."""

from typing import Any

import pandas as pd

MISSING = "\N{EN DASH}"


def when(time: Any) -> str:
    return MISSING if pd.isna(time) else f"{pd.Timestamp(time):%Y-%m-%d %H:%M}"


def span(hours: float) -> str:
    return f"{hours:.0f} h" if hours < 96 else f"{hours / 24:,.0f} days"


def _angle(degrees: float, digits: int, sides: str) -> str:
    whole, tenths = divmod(round(abs(degrees) * 600), 600)
    return f"{whole:0{digits}}°{tenths / 10:04.1f}\N{PRIME}{sides[degrees < 0]}"


def position(lon: float, lat: float) -> str:
    """Degrees and decimal minutes, as a patrol vessel's plotter takes them."""
    return MISSING if pd.isna(lon) else f"{_angle(float(lat), 2, 'NS')} {_angle(float(lon), 3, 'EW')}"


def side(border_nm: float) -> str:
    if pd.isna(border_nm):
        return "off the chart"
    if abs(border_nm) < 0.5:
        return "on the border"
    return f"{abs(border_nm):.0f} nm {'outside' if border_nm > 0 else 'inside'}"


def number(value: float | None, form: str = ",.0f") -> str:
    return MISSING if pd.isna(value) else format(float(value or 0), f"z{form}").replace("-", "\N{MINUS SIGN}")


def count(amount: int, one: str, many: str | None = None) -> str:
    return f"{amount:,} {one if amount == 1 else many or one + 's'}"


def about(amount: float) -> str:
    """An expected number of vessels."""
    return "fewer than one" if amount < 0.95 else f"about {float(f'{amount:.2g}'):,.0f}"


def share(part: float) -> str:
    """A share of a few hundred paths, which can't show that something is certain or impossible."""
    return "under 1%" if part < 0.01 else "over 99%" if part > 0.99 else f"{part:.0%}"


def sort_key(value: Any) -> float | str:
    """What a table's cell is sorted by; empty where it has no value."""
    return "" if pd.isna(value) else value.timestamp() if isinstance(value, pd.Timestamp) else float(value)


FILTERS = {each.__name__: each for each in (when, span, position, side, number, count, about, share, sort_key)}
