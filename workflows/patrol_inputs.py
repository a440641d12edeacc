"""What a planner gives: the boats with their bases, and the leads of a ranking."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.envs.patrol import PatrolBoat
from darkwake.files import InputError
from darkwake.maps.geodesy import distance_nm
from darkwake.maps.sources import Source, plain
from darkwake.maps.tables import LAT, LON, Aliases, check_positions, find_columns, numbers
from darkwake.tracks.reading.side_tables import parse_times, read_table

MOST_BOATS = 30
Boats = int | str | os.PathLike[str] | Sequence[PatrolBoat] | None
Base = str | tuple[float, float]

_BOAT_COLUMNS = {
    "name": ("name", "boat", "boat name", "vessel", "vessel name", "patrol", "nom", "nombre"),
    "base": ("base", "home port", "port", "harbour", "harbor", "puerto"),
    "lon": (*LON, "base lon"),
    "lat": (*LAT, "base lat"),
    "speed_kn": ("speed kn", "speed", "top speed", "speed knots", "vitesse", "velocidad"),
    "endurance_h": ("endurance h", "endurance", "endurance hours", "autonomie", "autonomia"),
    "radar_nm": ("radar nm", "radar", "radar range"),
}
_UNITS = {
    "speed_kn": r"kn|kts?|knots?|nds?",
    "endurance_h": r"h|hrs?|hours?|heures?",
    "radar_nm": r"nmi?|nautical miles?",
}
_BOATS_REMEDY = "A table of boats has the columns name, base (or lon and lat), speed_kn, endurance_h and radar_nm."
_LEAD_COLUMNS = {name: (plain(name),) for name in ("tier", "last_lon", "last_lat", "last_seen")}
_TIER_WEIGHTS = {"inspect": 3.0, "watch": 1.0}
_FADING_H = 72.0
_SPREAD_NM, _SPREAD_KN, _WIDEST_NM = 12.0, 1.0, 60.0
"""How far from its last position a lead is looked for: at first, more for each hour since, and at most."""


def _columns(path: Path, aliases: Aliases) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """The known columns under our names, indexed by row, their headings, and the other headings."""
    table = read_table(path)
    headings = {name: table.columns[place] for name, place in find_columns(table.columns, aliases).items()}
    known = pd.DataFrame({name: table[heading] for name, heading in headings.items()}).rename(index=lambda row: row + 2)
    return known, headings, [heading for heading in table.columns if heading not in headings.values()]


def parse_base(text: str) -> Base:
    """`-17.43,14.69` is a longitude and a latitude. Anything else is a port's name."""
    match = re.fullmatch(r"\s*([-+]?\d+\.?\d*)\s*[,; ]\s*([-+]?\d+\.?\d*)\s*", text)
    return (float(match[1]), float(match[2])) if match else text


def read_boats(path: Path, usual: PatrolBoat) -> list[PatrolBoat]:
    """One row a boat. An empty cell, or a missing column, takes the usual boat's figure."""
    table, headings, others = _columns(path, _BOAT_COLUMNS)
    words = [plain(" ".join(cells)) for cells in table.to_numpy()]  # a row of totals, or of marks alone, is no boat
    table = table.loc[[bool(row) and not re.fullmatch(r"(grand )?(totals?|sum)[\d ]*", row) for row in words]]
    if table.empty or ("lon" in table) != ("lat" in table):
        raise InputError(f"{path} lists no boats that can be read. {_BOATS_REMEDY}")
    for heading in (heading for heading in others if re.search("speed|endur|radar|base", plain(heading))):
        raise InputError(f"{path}: the column {heading!r} is not understood. {_BOATS_REMEDY}")
    for name in _UNITS.keys() & headings.keys():
        unit = re.search(r"[(\[](.*?)[)\]]", headings[name])
        if unit and not re.fullmatch(_UNITS[name], plain(unit[1])):
            raise InputError(f"{path}: {headings[name]!r} is in another unit. Give knots, hours and nautical miles.")
    for name in table.columns.difference(["name", "base"]):
        table[name] = numbers(table[name], Source(path), degrees=name in ("lon", "lat"))
    if "lon" in table:
        placed = table.dropna(subset=["lon", "lat"], how="all")
        check_positions(placed["lon"], placed["lat"], Source(path))
    boats = []
    for line, row in table.iterrows():
        base = parse_base(row["base"]) if row.get("base") else usual.base
        figures = {name: float(row[name]) for name in _UNITS if pd.notna(row.get(name))}
        try:
            base = (float(row["lon"]), float(row["lat"])) if pd.notna(row.get("lon")) else base
            boats.append(replace(usual, name=row.get("name", ""), base=base, **figures))
        except InputError as error:
            raise InputError(f"{path}, row {line}: {error} Correct it.") from None
    return boats


def fleet_of(boats: Boats, bases: Sequence[Base], usual: Sequence[PatrolBoat]) -> tuple[PatrolBoat, ...]:
    """Named boats: a number of the usual kind, a table or a list. `bases` are shared out in turn."""
    if isinstance(boats, str | os.PathLike):
        if bases:
            raise InputError(f"Give the bases in {boats}, or give --boats as a number to use --base.")
        boats = read_boats(Path(boats), usual[0])
    count = len(bases) or len(usual) if boats is None else boats if isinstance(boats, int) else len(boats)
    if not 1 <= count <= MOST_BOATS:
        raise InputError(f"A plan is for 1 to {MOST_BOATS} boats, not {count}.")
    if len(bases) > count:
        raise InputError(f"There are {len(bases)} bases for {count} boat{'s' * (count > 1)}. Give more --boats.")
    if boats is None or isinstance(boats, int):
        boats = [replace(usual[k % len(usual)], name=usual[k].name if k < len(usual) else "") for k in range(count)]
    return tuple(
        replace(boat, name=boat.name or f"Patrol {k + 1}", base=bases[k % len(bases)] if bases else boat.base)
        for k, boat in enumerate(boats)
    )


def read_leads(ranking: str | os.PathLike[str]) -> pd.DataFrame:
    """`lon`, `lat`, `tier` and `age_h` of the vessels at `inspect` or `watch`, from `ranking.csv` or its folder."""
    path = Path(ranking) / "ranking.csv" if Path(ranking).is_dir() else Path(ranking)
    table, headings, _ = _columns(path, _LEAD_COLUMNS)
    for name in (name for name in ("tier", "last_lon", "last_lat") if name not in headings):
        raise InputError(f"{path} has no column {name}. Give the ranking.csv that `darkwake rank` wrote.")
    lon, lat = (numbers(table[name], Source(path), degrees=True) for name in ("last_lon", "last_lat"))
    seen = parse_times(table.get("last_seen", pd.Series("", table.index)), where=str(path))
    age_h = ((seen.max() - seen).dt.total_seconds() / 3600).fillna(0.0) if seen.notna().any() else 0.0
    leads = pd.DataFrame({"lon": lon, "lat": lat, "tier": table["tier"].str.lower(), "age_h": age_h})
    leads = leads[leads["tier"].isin(_TIER_WEIGHTS)].dropna(subset=["lon", "lat"], how="all")
    check_positions(leads["lon"], leads["lat"], Source(path))
    return leads


def leads_liking(leads: pd.DataFrame, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's weight as the place where the leads fish now, and whether each lead is near enough to count."""
    lon, lat, age_h = (leads[name].to_numpy(float)[:, None] for name in ("lon", "lat", "age_h"))
    spreads = distance_nm(lon, lat, patches["lon"], patches["lat"]) / np.minimum(
        _SPREAD_NM + _SPREAD_KN * age_h, _WIDEST_NM
    )
    # In a large zone even the patch that a lead is in can have its richest spot far away.
    nearest = spreads.min(axis=1, initial=np.inf)
    near = (nearest < 4) & (age_h[:, 0] < 5 * _FADING_H)
    pull = patches["richness"] * np.exp((nearest[near, None] ** 2 - spreads[near] ** 2) / 2)
    weights = leads["tier"].map(_TIER_WEIGHTS).to_numpy(float) * np.exp(-age_h[:, 0] / _FADING_H)
    return weights[near] @ (pull / pull.sum(axis=1, keepdims=True)), near
