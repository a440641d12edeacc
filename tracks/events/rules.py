"""The thresholds that define each event."""

import math
from dataclasses import dataclass, fields

from darkwake.files import InputError
from darkwake.files.settings import Strict

KM_PER_NM = 1.852
KINDS = ("gap", "suspected_disabling", "encounter", "loitering", "port_visit", "zone_entry")


@dataclass(frozen=True)
class EventRules(Strict):
    """The defaults are Global Fishing Watch's, but for those marked as ours."""

    gap_h: float = 6.0
    """A gap is a longer silence than this."""
    disabling_h: float = 12.0
    """The least unexplained silence of suspected disabling."""
    disabling_shore_nm: float = 50.0
    """It starts further offshore than this."""
    disabling_reception_per_day: float = 10.0
    """It starts where a vessel of its class gives more positions a day than this."""
    disabling_positions: float = 14
    """It follows at least this many positions..."""
    disabling_before_h: float = 12.0
    """...within these hours."""
    encounter_m: float = 500.0
    """Two vessels in an encounter stay within this distance."""
    encounter_h: float = 2.0
    """The shortest encounter."""
    encounter_kn: float = 2.0
    """Their median speed is below this."""
    encounter_port_km: float = 10.0
    """They are at least this far from a port."""
    encounter_shore_nm: float = 2.0
    """Ours: and this far from land, since no list has every harbour."""
    encounter_silence_h: float = 1.0
    """A silence this long ends an encounter."""
    loitering_kn: float = 2.0
    """A loitering vessel's mean speed over an hour is below this."""
    loitering_h: float = 2.0
    """The shortest loitering."""
    loitering_shore_nm: float = 20.0
    """Its least mean distance from land."""
    loitering_silence_h: float = 3.0
    """Ours: a silence this long ends loitering. It lets a two-hourly VMS through."""
    port_entry_km: float = 3.0
    """A visit begins within this distance of a port."""
    port_exit_km: float = 4.0
    """It ends beyond this distance."""
    port_stop_kn: float = 0.2
    """A stop begins below this speed."""
    port_start_kn: float = 0.5
    """A stop ends above this speed."""
    port_silence_h: float = 4.0
    """Ours: a silence this long in port counts as a stop. A vessel that never stops has only passed by."""
    harbour_h: float = 6.0
    """Ours: where a vessel lies stopped for this long..."""
    harbour_shore_nm: float = 1.0
    """...nearer to land than this, there is a harbour, listed or not. With 0, only listed ports count."""

    def __post_init__(self) -> None:
        for rule in fields(self):
            if not 0 <= getattr(self, rule.name) < math.inf:
                raise InputError(f"The rule {rule.name} must be a number from 0 up, not {getattr(self, rule.name)}.")
        for low, high in (("port_entry_km", "port_exit_km"), ("port_stop_kn", "port_start_kn")):
            if getattr(self, low) > getattr(self, high):
                raise InputError(f"The rule {low} is above {high}. Raise {high} too.")
        for name, least in (("gap_h", 0.5), ("disabling_h", 0.5), ("encounter_h", 0.1), ("loitering_h", 1.0)):
            if getattr(self, name) < least:
                raise InputError(f"The rule {name} must be at least {least:g}.")
        if self.encounter_m > 20_000 or self.port_exit_km > 100:
            raise InputError("The rule encounter_m can be 20000 at most, and port_exit_km 100.")
