"""What receivers hear of synthetic boats, and what the boats really did."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from darkwake.agents.sailing import Sailing
from darkwake.agents.synthetic_fleet import Boats
from darkwake.agents.synthetic_motion import blur, locate
from darkwake.envs.sea import Sea
from darkwake.files import InputError
from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks.batch import TrackBatch, starts_of, to_timestamps
from darkwake.tracks.reception import Reception, hear

TRUTH_STEP_S = 600
_REDRAWS = 300
_ARRAYS = ("time_s", "lon", "lat", "speed_kn", "course_deg", "heard_s")


@dataclass(frozen=True)
class Feed:
    """How a fleet is heard."""

    start_s: float
    """The start of the period, in whole seconds since 1970."""
    span_s: float
    """Its length."""
    transponder: str
    interval_s: float | None
    """The clock that reports follow; None for the irregular reports of the transponder's class."""
    reception: Reception

    @property
    def usual_interval_s(self) -> float:
        return self.interval_s or self.reception.of(self.transponder).interval_s


def _rounded(fixes: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "lon": wrap_deg(fixes["lon"]).round(6),
        "lat": fixes["lat"].round(6),
        "speed_kn": np.floor(fixes["speed_kn"] * 10 + 0.5) / 10,
        "course_deg": np.floor(fixes["course_deg"] * 10 + 0.5).astype(np.int32) % 3600 / 10,
    }


def _hear_once(sea: Sea, boats: Boats, feed: Feed, random: np.random.Generator) -> TrackBatch:
    paths = boats.paths
    voyages = Sailing(boats.about, paths.states, 1.0).voyages(
        pd.DataFrame({"transponder": [feed.transponder] * len(paths.helms)})
    )
    # Heard as if they lay at 0 N, 0 E, the positions are the errors alone, which then go on the true path.
    origin = np.zeros(paths.states.size)
    voyages = replace(voyages, time_s=paths.time_s.clip(0, feed.span_s - 0.5).ravel(), lon=origin, lat=origin)
    heard = hear(voyages, feed.reception, random, feed.interval_s)
    fixes, kept = locate(sea, paths, heard.starts, heard.time_s), np.empty(len(heard.time_s), bool)
    blur(sea, paths.helms.copy(), heard.starts, heard.time_s, (heard.lon, heard.lat), fixes, kept)
    return replace(
        heard,
        starts=heard.starts - np.searchsorted(np.flatnonzero(~kept), heard.starts),
        time_s=heard.time_s[kept] + feed.start_s,
        heard_s=heard.heard_s + feed.start_s,
        **{name: values[kept] for name, values in _rounded(fixes).items()},
    )


def _end_to_end(parts: list[TrackBatch]) -> TrackBatch:
    return TrackBatch(
        tracks=pd.concat([part.tracks for part in parts], ignore_index=True),
        starts=starts_of(np.concatenate([np.diff(part.starts) for part in parts])),
        heard_starts=starts_of(np.concatenate([np.diff(part.heard_starts) for part in parts])),
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS},
    )


def reports_of(sea: Sea, boats: Boats, feed: Feed, least: int, random: np.random.Generator) -> TrackBatch:
    """The boats' tracks as heard. One with fewer than `least` positions draws its reception again."""
    parts = [_hear_once(sea, boats, feed, random)]
    places, counts = np.arange(len(boats.about)), np.diff(parts[0].starts)
    while len(unheard := np.flatnonzero(counts < least)):
        if len(parts) > _REDRAWS:
            raise InputError(
                f"Some vessels are never heard {least} times in {feed.span_s / 86400:g} days. Ask for more --days, a "
                "shorter --interval or fewer --min-positions."
            )
        places[unheard] = sum(len(part.tracks) for part in parts) + np.arange(len(unheard))
        parts.append(_hear_once(sea, boats.take(unheard), feed, random))
        counts[unheard] = np.diff(parts[-1].starts)
    return _end_to_end(parts).select(places) if parts[1:] else parts[0]


def truth_of(sea: Sea, boats: Boats, feed: Feed, reports: TrackBatch) -> pd.DataFrame:
    """The true state at each report, and every `TRUTH_STEP_S` while the boat is on the chart."""
    count, span = len(boats.about), int(feed.span_s) + 1
    reported = np.repeat(np.arange(count) * span, np.diff(reports.starts)) + (reports.time_s - feed.start_s)
    ticks = np.arange(count)[:, None] * span + np.arange(0, feed.span_s, TRUTH_STEP_S)
    keys = np.sort(np.append(reported, ticks).astype(np.int64), kind="stable")
    keys = keys[np.append(True, np.diff(keys) > 0)]
    boat, time_s = keys // span, (keys % span).astype(float)
    fixes = locate(sea, boats.paths, np.searchsorted(boat, np.arange(count + 1)), time_s)
    states, is_reported = boats.paths.states[boat, fixes["leg"]], np.zeros(len(keys), bool)
    is_reported[np.searchsorted(keys, reported)] = True
    truth = pd.DataFrame(
        {
            "vessel_id": reports.tracks["vessel_id"].array.take(boat),
            "timestamp": to_timestamps(time_s + feed.start_s),
            **_rounded(fixes),
            "reported": is_reported,
            **{name: states[name] for name in ("ais_on", "fishing", "in_port")},
            "illicit": boats.illicit[boat, fixes["leg"]],
            "synthetic": True,
        }
    )
    return truth[states["in_port"] | ~states["laid_up"]]
