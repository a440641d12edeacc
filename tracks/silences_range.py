"""The range of shore receivers.

A fleet's heard positions have a seaward outline, and beyond it nobody is heard. That may only be where the fleet stops
working. It is the receivers' rim if vessels fall silent more often along it than further in.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.spatial import KDTree
from scipy.special import bdtrc

from darkwake.maps.geodesy import offset
from darkwake.maps.outlines import on_sphere
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.silences_area import WITNESSES
from darkwake.tracks.silences_scan import STILL_KN, Ends

_SAMPLE = 40_000
_SAMPLE_S = 600.0
_VOID_NM = 15.0  # Unheard water must have room for a circle of this radius: less is just a space between tracks.
_LONGEST_RANGE_NM = 120.0
_BANDS_NM = np.array([1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0, 12.0, 15.0])
_WELL_INSIDE_NM, _WITNESS_FIXES = 3.0, 10
_RATIO = 1.5  # Silences with both ends in the band, for each hour heard there, against all others.
# The share of the band's visitors that vanish there, and the chance of so many silences by luck: either pair will do.
_EVIDENCE = ((0.5, 1e-4), (0.9, 0.02))


class Sample(NamedTuple):
    """An even sample of where vessels were heard moving, which is the same however they are split into batches."""

    track: np.ndarray
    lon: np.ndarray
    lat: np.ndarray
    draw: np.ndarray
    """The positions with the lowest draws are kept."""

    @classmethod
    def of(cls, batch: TrackBatch) -> "Sample":
        rows, draw = _draw(batch.time_s, batch.lon, batch.lat, batch.speed_kn)
        rows, draw = rows[kept := _lowest(draw)], draw[kept]
        return cls(np.searchsorted(batch.starts, rows, side="right") - 1, batch.lon[rows], batch.lat[rows], draw)

    def joined(self, later: "Sample", earlier_tracks: int) -> "Sample":
        both = Sample(*map(np.append, self, later._replace(track=later.track + earlier_tracks)))
        kept = _lowest(both.draw)
        return Sample(*(values[kept] for values in both))


NO_SAMPLE = Sample(np.empty(0, int), np.empty(0), np.empty(0), np.empty(0))


def _lowest(draw: np.ndarray) -> np.ndarray | slice:
    return np.sort(np.argpartition(draw, _SAMPLE)[:_SAMPLE]) if len(draw) > _SAMPLE else slice(None)


@dataclass(frozen=True, eq=False)
class Rim:
    """Circles of sea in which nobody is heard, and the band along them in which vessels pass out of range."""

    centres: KDTree
    radius_nm: np.ndarray
    in_zone: KDTree
    """Where vessels are heard within the zone."""
    band_nm: float = 0.0

    def depth_nm(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """How far inside the outline each position lies; infinite beyond the widest band."""
        away_nm, circle = self.centres.query(on_sphere(lon, lat), 3, distance_upper_bound=_VOID_NM + _BANDS_NM[-1] + 3)
        return np.min(away_nm - np.append(self.radius_nm, 0.0)[circle], axis=1)

    def holds(self, ends: Ends, usual_s: np.ndarray, coast: Coast) -> np.ndarray:
        """Whether each vessel is in the band, or would have left the outline within a missed report or two."""
        leaving = self.depth_nm(*ends.within_reach(usual_s)) <= _BANDS_NM[0]
        return (leaving | (self.depth_nm(ends.lon, ends.lat) <= self.band_nm)) & ~self.doubts(ends, coast)

    def doubts(self, ends: Ends, coast: Coast) -> np.ndarray:
        """Whether each vessel is entering the zone where nobody is heard inside, so the void proves nothing."""
        doubted = ends.entering(coast.chart)
        places = on_sphere(ends.lon[doubted], ends.lat[doubted])
        doubted[doubted] = np.isinf(
            self.in_zone.query(places, [_WITNESS_FIXES], distance_upper_bound=_BANDS_NM[-1])[0][:, 0]
        )
        return doubted


def find_rim(
    sample: Sample, first: Ends, last: Ends, track: np.ndarray, at_edge: np.ndarray, coast: Coast
) -> Rim | None:
    """From the two ends of the fleet's unexplained silences. Those `at_edge` left the export's area."""
    if len(np.unique(track[~at_edge])) < WITNESSES:
        return None
    rim = _outline(sample.lon, sample.lat, coast)
    if rim is None:
        return None
    heard_nm = rim.depth_nm(sample.lon, sample.lat)
    lost_nm = np.maximum(rim.depth_nm(first.lon, first.lat), rim.depth_nm(last.lon, last.lat))
    counted = ~at_edge & ~rim.doubts(first, coast)
    best, best_chance = None, 0.0
    for band_nm in _BANDS_NM:
        time_share, lost, total = np.mean(heard_nm <= band_nm), counted & (lost_nm <= band_nm), counted.sum()
        if len(np.unique(track[lost])) < WITNESSES or not 0 < time_share < 1:
            continue
        odds = lost.sum() / max(total - lost.sum(), 0.5) / (time_share / (1 - time_share))
        # Where some go dark and the rest are heard throughout, the receivers are not at fault.
        share = np.isin(np.unique(sample.track[heard_nm <= band_nm]), track[lost_nm <= band_nm + 3]).mean()
        tail = bdtrc(lost.sum() - 1, total, time_share)
        chance = np.log(tail) if tail else -1e9
        shown = any(share > least and chance < np.log(most) for least, most in _EVIDENCE)
        if odds >= _RATIO and shown and chance <= best_chance:
            best, best_chance = replace(rim, band_nm=float(band_nm)), chance
    return best


def _outline(lon: np.ndarray, lat: np.ndarray, coast: Coast) -> Rim | None:
    """Try a circle on every side of a thinned sample, and keep those that are empty and not towards the land."""
    if not len(lon):
        return None
    heard = KDTree(on_sphere(lon, lat), balanced_tree=False)
    inside = coast.chart.grid.between(coast.chart.border_nm, lon, lat) < -_WELL_INSIDE_NM if coast.chart else slice(0)
    in_zone = KDTree(on_sphere(lon[inside], lat[inside]), balanced_tree=False)
    order = np.argsort(lon)
    thinned = order[np.unique(np.rint(lon * 10)[order] * 4000 + np.rint(lat * 10)[order], return_index=True)[1]]
    shore_nm = coast.shore_nm(lon[thinned], lat[thinned])
    in_range = shore_nm <= _LONGEST_RANGE_NM
    thinned, shore_nm = thinned[in_range], shore_nm[in_range]
    course = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
    lon, lat = offset(lon[thinned], lat[thinned], (_VOID_NM + 3) * np.sin(course), (_VOID_NM + 3) * np.cos(course))
    empty = np.isinf(heard.query(on_sphere(lon, lat), eps=0.5, distance_upper_bound=_VOID_NM)[0])
    lon, lat, shore_nm = lon[empty], lat[empty], np.broadcast_to(shore_nm, empty.shape)[empty]
    centres = on_sphere(lon, lat)[coast.shore_nm(lon, lat) > np.maximum(shore_nm - 0.3 * _VOID_NM, 5.0)]
    radius_nm = heard.query(centres)[0]
    wide = radius_nm >= _VOID_NM
    return Rim(KDTree(centres[wide]), radius_nm[wide], in_zone) if wide.any() else None


@njit(cache=True, nogil=True)
def _draw(time_s: np.ndarray, lon: np.ndarray, lat: np.ndarray, speed_kn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first moving position in each ten minutes, and its draw from 0 to 1: a hash of itself."""
    rows, draws, count, before = np.empty(len(time_s), np.int64), np.empty(len(time_s)), 0, -1
    for row in range(len(time_s)):
        period = int(time_s[row] * (1 / _SAMPLE_S))
        if period != before and not speed_kn[row] < STILL_KN:
            mixed = np.uint64(period * 1_000_003 + int((lon[row] + 360) * 1e6) * 8191 + int((lat[row] + 90) * 1e6))
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            rows[count], draws[count] = row, mixed / 2.0**64
            count += 1
        before = period
    return rows[:count], draws[:count]
