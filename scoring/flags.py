"""Whose flag is foreign in a zone. A flag that is in any doubt is not."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from darkwake.files import InputError
from darkwake.maps import Chart
from darkwake.tracks.reading.labels import flag_of, state_of

_TERRITORIES = {
    "AU": "CC CX HM NF",
    "CN": "HK MO",
    "DK": "FO GL",
    "FI": "AX",
    "FR": "AQ BL GF GP MF MQ NC PF PM RE TF WF YT",
    "GB": "AI BM FK GG GI GS IM IO JE KY MS PN SH TC VG",
    "NL": "AW BQ CW SX",
    "NO": "BV SJ",
    "NZ": "TK",
    "US": "AS GU MP PR UM VI",
}
_SOVEREIGN = {code: state for state, codes in _TERRITORIES.items() for code in codes.split()}
_EU = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK"
_EU_WATERS = f"{_EU} AX GF GP MF MQ RE YT"
"""Each member's vessels have equal access to these."""
_MADE_UP = re.compile(r"\d{3}(\d)\1{5}|(\d)\2{5}\d{3}|(\d{3})\3\3|\d{3}(123456|234567|345678|456789|654321)")
"""What people type into a transponder in place of an MMSI."""
_FEWEST_IDS, _VALID_SHARE = 12, 0.75
_FEWEST_SERIAL, _SERIAL_SHARE = 50, 0.9


def home_flags(chart: Chart, given: Iterable[str] = ()) -> frozenset[str]:
    """The sovereign states whose vessels are at home on this chart, and those `given`. Empty if none is known."""
    names = [chart.name] if state_of(chart.name) else chart.name.split(" and ")
    own = set(map(state_of, chart.flags)) - {""}
    # A chart can be named after its file, and `mar` or `sur` is then no code for Morocco or Suriname.
    if not own and all(len(name) > 3 and state_of(name) for name in names):
        own = set(map(state_of, names))
    if own and own <= set(_EU_WATERS.split()):
        own |= set(_EU.split())
    for flag in (flag.strip() for flags in given for flag in flags.split(",")):
        if not state_of(flag):
            raise InputError(f"--home-flag {flag} names no state. Give its ISO code, such as SN or SEN.")
        own.add(state_of(flag))
    return frozenset(_SOVEREIGN.get(code, code) for code in own)


def are_mmsis(vessel_ids: Iterable[str]) -> bool:
    """Whether a fleet's nine-digit ids can be real. Random ones belong to no state half of the time, and serial ones
    follow each other."""
    ids = {each for each in vessel_ids if re.fullmatch(r"[2-7][0-9]{8}", each)}
    if len(ids) >= _FEWEST_IDS and np.mean([flag_of(each) != "" for each in ids]) < _VALID_SHARE:
        return False
    return len(ids) < _FEWEST_SERIAL or bool(np.mean([str(int(each) + 1) in ids for each in ids]) < _SERIAL_SHARE)


@dataclass(frozen=True)
class Flags:
    home: frozenset[str]
    """From `home_flags`."""
    mmsis: bool = True
    """Whether an id that looks like an MMSI is taken for one."""

    def foreign(self, tracks: pd.DataFrame) -> np.ndarray:
        """For each track: whether it plainly flies another state's flag, and may be a fishing vessel.

        Survey and supply ships are mostly foreign, declared as `other`, and move much as trawlers do.
        """
        states = tracks["flag"].map(
            {flag: _SOVEREIGN.get(state_of(flag), state_of(flag)) for flag in set(tracks["flag"])}
        )
        from_id = tracks["vessel_id"].map(flag_of) == tracks["flag"]
        doubtful = tracks["vessel_id"].str.fullmatch(_MADE_UP) | (tracks["transponder"] == "VMS") | (not self.mmsis)
        known = (states != "") & ~tracks["shared_id"] & ~(from_id & doubtful)
        return (known & tracks["ship_type"].isin(("", "fishing")) & ~states.isin(self.home)).to_numpy(bool) & bool(
            self.home
        )
