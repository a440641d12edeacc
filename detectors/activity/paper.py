"""The segments and the 11 features of the SMA-LightGBM paper on trawlers in the Bohai and Yellow Seas."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.trees import Trees, probability
from darkwake.maps.geodesy import distance_nm, wrap_deg
from darkwake.tracks.batch import TrackBatch

if TYPE_CHECKING:
    from darkwake.tracks.coast import Coast

FEATURES = (
    *("shore_nm", "port_nm", "interval_s", "run_nm", "made_good_kn", "turn_deg", "turn_deg_per_min"),
    *("acceleration_kn_per_h", "speed_kn", "local_h", "month"),
)
GAP_S = 3 * 3600.0
"""A longer silence ends a segment."""
LEAST_POSITIONS = 5
"""A segment with fewer is eliminated."""
UNREALISTIC_KN = 25.0
"""A faster leg ends a segment. The paper gives no figure for this or the next."""
IN_PORT_NM = 1.6


class Place(NamedTuple):
    """What the paper takes from where each position is."""

    shore_nm: np.ndarray
    port_nm: np.ndarray
    local_h: np.ndarray


@cache
def _world() -> "Coast":
    from darkwake.tracks.coast import Coast

    return Coast()


def place_of(batch: TrackBatch) -> Place:
    """From the bundled Natural Earth coast and world ports. Local time is the sun's."""
    coast = _world()
    local_h = (batch.time_s / 3600 + batch.lon / 15) % 24
    return Place(coast.shore_nm(batch.lon, batch.lat), coast.nearest_port(batch.lon, batch.lat)[0], local_h)


def paper_features(batch: TrackBatch, place: Place | None = None) -> pd.DataFrame:
    """For each position the `FEATURES`, its `segment`, and whether the paper's cleaning has `kept` it.

    A segment ends at a port's edge, a silence or an unrealistic leg. Its first position has no leg, and zeros for one.
    """
    place, fixes = place or place_of(batch), Fixes.of(batch).with_speeds()
    interval_s = np.maximum(fixes.intervals_s(), 1e-3)
    run_nm = distance_nm(np.roll(fixes.lon, 1), np.roll(fixes.lat, 1), fixes.lon, fixes.lat)
    made_good_kn, in_port = 3600 * run_nm / interval_s, place.port_nm < IN_PORT_NM
    first = (interval_s > GAP_S) | (made_good_kn > UNREALISTIC_KN) | (in_port != np.roll(in_port, 1))
    turn_deg = np.nan_to_num(np.abs(wrap_deg(np.diff(batch.course_deg, prepend=0))))
    legs = {
        "interval_s": interval_s,
        "run_nm": run_nm,
        "made_good_kn": made_good_kn,
        "turn_deg": turn_deg,
        "turn_deg_per_min": 60 * turn_deg / interval_s,
        "acceleration_kn_per_h": 3600 * np.diff(fixes.speed_kn, prepend=0) / interval_s,
    }
    month = fixes.time_s.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    columns = {name: np.where(first, 0, values) for name, values in legs.items()}
    columns |= place._asdict() | {"speed_kn": fixes.speed_kn, "month": month}
    segment = np.cumsum(first) - 1
    table = pd.DataFrame({name: columns[name] for name in FEATURES}, dtype=np.float32)
    return table.assign(segment=segment, kept=np.bincount(segment)[segment] >= LEAST_POSITIONS)


@dataclass(frozen=True, eq=False)
class Paper:
    """The paper's classifier. It judges the positions of eliminated segments too, so that each has a figure."""

    trees: Trees

    def predict(self, batch: TrackBatch) -> np.ndarray:
        return probability(self.trees.log_odds(paper_features(batch)[list(FEATURES)].to_numpy().T))
