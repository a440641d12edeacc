"""Engine power as people write it: in kW or horsepower, with the unit in the heading, a column or the cell."""

import re

import numpy as np
import pandas as pd

from darkwake.effort.headings import words_of
from darkwake.files import InputError

_UNITS = {
    r"kw|kilowatts?": 1.0,
    r"[bs]?hp|h p|horse ?power": 0.7457,
    r"cv|c v|ch|ps|pk|hk|chevaux|caballos": 0.73549875,
}
"""The kilowatts in each; the last is the metric horsepower."""
_POWER = r"power|puissance|pot[ea]n[czt]i?a|leistung|vermogen|^(main )?(engine|motor|moteur)$"
_NOT_MAIN = r"aux|second|generat|thruster|winch|\b(h|hours?|days?|units?|unite|unidad|uom|type|source)\b"
_SUREST = (r"total", r"main|princip|propuls|\bgfw\b", "")
_EU_REGISTER = "power of main engine"
_CELL = (
    r"^(?:(?P<engines>[1-4]) ?[x×*] ?)?(?P<number>\d[\d.,]*(?:[ ']\d{3}[\d.,]*)*(?:e[+-]?\d\d?)?) ?(?P<unit>[^\d]*)$"  # noqa: RUF001
)
_LEAST, _MOST = 2.0, 30_000.0
"""A reading of a column that gives a fishing boat less or more than this is the wrong one."""


def _unit_in(text: str) -> float:
    """NaN if the text names no unit, or several."""
    found = [kw for spelling, kw in _UNITS.items() if re.search(rf"\b({spelling})\b", words_of(text))]
    return found[0] if found and np.ptp(found) < 0.02 else np.nan


def unit_of(power_unit: str | None) -> float:
    """The kilowatts in the unit that the user named; NaN if they named none."""
    if power_unit is not None and np.isnan(_unit_in(power_unit)):
        raise InputError(f"--power-unit {power_unit} is not a unit of power. Give kW, hp or CV.")
    return _unit_in(power_unit or "")


def power_columns(headings: list[str]) -> list[str]:
    """Those that hold the main engines' power."""
    found = [
        name
        for name in headings
        if (re.search(_POWER, words_of(name)) or _unit_in(name) > 0) and not re.search(_NOT_MAIN, words_of(name))
    ]
    return next((best for sure in _SUREST if (best := [name for name in found if re.search(sure, words_of(name))])), [])


def _numbers(text: pd.Series, where: str) -> pd.Series:
    """Whether `1,200` is a thousand and two hundred is settled by the rest of the column."""
    text = text.str.replace(r"[ ']", "", regex=True)
    text = text.mask(text.str.contains(r"\..*,", na=False), text.str.replace(".", ""))
    text = text.mask(text.str.contains(r",.*\.", na=False), text.str.replace(",", ""))
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    doubtful = text.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", na=False)
    sure = numbers[~doubtful & (numbers > 0)]
    for mark in ".,":
        marked = text.str.contains(mark, regex=False, na=False)
        values = numbers[doubtful & marked]
        if values.empty or (marked & ~doubtful).any():
            continue
        factors = [factor for factor in (1, 1000) if (values * factor).between(_LEAST, _MOST).all()]
        if len(factors) == 2:
            factors = [factor for factor in factors if (values * factor).between(sure.min() / 5, sure.max() * 10).all()]
        if len(factors) != 1:
            raise InputError(
                f"{where}: can't tell whether {text[values.index[0]]} is thousands or has decimals. "
                "Write the powers without a thousands separator, and with two decimals at most."
            )
        numbers[values.index] *= factors[0]
    return numbers


def _column_kw(table: pd.DataFrame, name: str, given_kw: float, path: str) -> pd.Series:
    parts = (
        table[name].str.normalize("NFKC").str.replace(r"\s+", " ", regex=True).str.extract(_CELL, flags=re.IGNORECASE)
    )
    numbers = _numbers(parts["number"], f"{path}, column {name}") * pd.to_numeric(parts["engines"]).fillna(1)
    suffix = parts["unit"].fillna("")
    unit_kw = suffix.map({text: _unit_in(text) for text in set(suffix)}).astype(float)
    numbers = numbers.where((numbers > 0) & (unit_kw.notna() | (suffix == "")))
    for other in (other for other in table if re.search(r"\b(units?|unite|unidad|uom)\b", words_of(other))):
        unit_kw = unit_kw.fillna(table[other].map({text: _unit_in(text) for text in set(table[other])}))
    headed_kw = 1.0 if words_of(name) == _EU_REGISTER and np.isnan(given_kw) else _unit_in(name)
    if abs(headed_kw - given_kw) > 0.02:
        raise InputError(f"{path} has power in the column {name}, which is not in the --power-unit. Leave that out.")
    unit_kw = unit_kw.fillna(given_kw if given_kw > 0 else headed_kw)
    for cell in table[name][numbers.notna() & unit_kw.isna()].head(1):
        raise InputError(
            f"{path} doesn't say whether the power {cell} in the column {name} is in kW or horsepower. "
            "Put the unit in the heading, or give --power-unit kW, hp or CV."
        )
    return numbers * unit_kw


def power_kw(table: pd.DataFrame, columns: list[str], given_kw: float, path: str) -> pd.Series:
    """Each row's power from the first of `columns` that gives one; NaN if none does. `given_kw` is from `unit_of`."""
    kw = pd.Series(np.nan, table.index)
    for name in sorted(columns, key=lambda name: _unit_in(name) != 1):
        other = _column_kw(table, name, given_kw, path)
        if (np.abs(np.log(other / kw).dropna()) > 0.1).mean() > 0.1:
            raise InputError(f"{path} has different powers in the columns {' and '.join(columns)}. Keep one of them.")
        kw = kw.fillna(other)
    return kw
