"""What is known about each unexplained silence: its two ends, and the days around it.

Simulated and real tracks both come through here. No figure names a place, and each is weighted by time and not by
positions, so neither the chart nor the reporting rate leaks in.
"""

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from darkwake.envs.replay import STEAMING_KN, Fixes
from darkwake.maps import Chart
from darkwake.maps.geodesy import distance_nm, offset
from darkwake.scoring.setting import Setting, Spans
from darkwake.scoring.switch import Switch

CONTEXT_H = 120.0
"""A silence is judged with this much of its track on either side, however long the track is."""
TOP_KN = 10.0
"""The speed at which a vessel is assumed able to steam."""
_STEP_H = 2.0
"""The policy is asked about one position in this time."""
_LINE_NM = np.array([-10, -3, -1, 0, 1, 2, 3, 5, 7, 10, 15, 25, 50.0])


class _Silences:
    """The silences of a batch, and the rows around them. An end that is off the chart, or yet to come, is NaN."""

    def __init__(self, setting: Setting, silences: pd.DataFrame) -> None:
        self.setting, self.batch, self.clock_h = setting, setting.batch, setting.clock_h
        self.before, self.closed = silences["before"].to_numpy(), silences["after"].to_numpy() >= 0
        self.after = np.where(self.closed, silences["after"], self.before)
        self.hours = silences["unexplained_h"].to_numpy()
        self.start_h, self.end_h = self.clock_h[self.before], self.clock_h[self.after]
        lon, lat = self.ends(self.batch.lon), self.ends(self.batch.lat)
        self.moved_nm = distance_nm(lon[0], lat[0], lon[1], lat[1])
        self.context = Spans.by_time(self.clock_h, self.start_h - CONTEXT_H, self.end_h + CONTEXT_H)
        self.others = Spans(
            np.searchsorted(self.after, self.context.first), np.searchsorted(self.before, self.context.stop)
        )

    def ends(self, values: np.ndarray) -> np.ndarray:
        """(2, silences)."""
        return np.array([values[self.before], np.where(self.closed, values[self.after], np.nan)])

    def beside(self, values: np.ndarray, hours: float) -> np.ndarray:
        """(2, silences): the mean over the hours before each silence, and after it."""
        earlier = Spans.by_time(self.clock_h, self.start_h - hours, self.start_h).mean(values, self.setting.hours)
        later = Spans.by_time(self.clock_h, self.end_h, self.end_h + hours).mean(values, self.setting.hours)
        return np.array([earlier, np.where(self.closed, later, np.nan)])


def _pair(name: str, ends: np.ndarray) -> dict[str, np.ndarray]:
    """Going dark and coming back mirror each other, so only the lesser and the greater of two ends are kept."""
    return {f"{name}_least": np.fmin(*ends), f"{name}_most": np.fmax(*ends)}


def _times_usual(found: _Silences) -> np.ndarray:
    """Each silence's length over that of the vessel's other ones (their geometric mean); NaN if it has under three."""
    track, logs = found.setting.track[found.before], np.log(found.hours)
    others = np.bincount(track)[track] - 1
    return np.exp(logs - (np.bincount(track, logs)[track] - logs) / np.where(others >= 3, others, np.nan))


def _movement(found: _Silences) -> dict[str, np.ndarray]:
    batch, hours, context, others = found.batch, found.setting.hours, found.context, found.others
    speed_kn, inside = np.minimum(batch.speed_kn, 15), found.setting.border_nm < 0
    steaming, end_kn, hour_kn = 1.0 * (speed_kn >= STEAMING_KN), found.ends(speed_kn), found.beside(speed_kn, 1.0)
    seen_h, dark_h = context.sum(hours), others.sum(np.minimum(found.hours, CONTEXT_H))
    return {
        "hours": found.hours,
        "times_usual": _times_usual(found),
        "open": 1.0 * ~found.closed,
        "made_good_kn": found.moved_nm / found.hours,
        "interval_h": seen_h / (context.stop - context.first),
        "seen_h": seen_h,
        "dark_share": dark_h / (dark_h + seen_h),
        "silences": others.stop - others.first,
        **_pair("end_kn", end_kn),
        **_pair("hour_kn", hour_kn),
        "steaming_share": context.mean(steaming, hours),
        "steaming_share_inside": context.mean(steaming, hours * inside),
        "working_h": context.sum(hours * (1 - steaming)),
        "towing_h_inside": context.sum(hours * inside * (speed_kn > 1.5) * (1 - steaming)),
        "all_ends_kn": others.mean((np.fmin(*hour_kn) + np.fmax(*hour_kn)) / 2, found.hours),
        "all_made_good_kn": others.mean(found.moved_nm / found.hours, found.hours),
    }


def _against_line(found: _Silences, line_nm: np.ndarray) -> dict[str, np.ndarray]:
    """How a silence lies to the border, or to a closed area's edge, beside how the vessel lies while it is heard."""
    hours, context, others = found.setting.hours, found.context, found.others
    ends_nm = found.ends(np.clip(line_nm, -60, 60))
    farther_nm = np.fmax(*np.abs(ends_nm))
    # The hours heard nearer to the inside than each of `_LINE_NM`, and from them, nearer than each end.
    within_h, seen_h = np.array([context.sum(hours * (line_nm < nm)) for nm in _LINE_NM]), context.sum(hours)
    place = np.interp(np.nan_to_num(ends_nm), _LINE_NM, np.arange(len(_LINE_NM)))
    below, column = np.minimum(place.astype(int), len(_LINE_NM) - 2), np.arange(len(seen_h))
    nearer_h = within_h[below, column] + (place - below) * (within_h[below + 1, column] - within_h[below, column])
    rank = np.where(np.isnan(ends_nm), np.nan, (nearer_h + 1) / (seen_h + 2))
    at_line = np.exp(-farther_nm / 4)
    return {
        **_pair("nm", ends_nm),
        **_pair("closing_nm", found.beside(np.clip(line_nm, -60, 60), 2.0) - ends_nm),
        **_pair("rank", rank),
        "spare_h": found.hours - np.fmax(np.nansum(np.maximum(ends_nm, 0), axis=0), found.moved_nm) / TOP_KN,
        "deep_h": within_h[1],
        "inside_h": within_h[3],
        "near_share": within_h[7] / np.maximum(seen_h, 1e-6),
        "at_line_count": others.sum(at_line),
        "at_line_h": others.sum(at_line * np.minimum(found.hours, CONTEXT_H)),
        "at_line_share": others.mean(at_line, found.hours),
        "rank_surprise": others.sum(np.nansum(-np.log(rank) - 1, axis=0)),
    }


def _by_policy(found: _Silences, chart: Chart, switch: Switch) -> dict[str, np.ndarray]:
    """Log likelihood ratios of the AIS switch, rogue over lawful: where the vessel was heard and where it went dark."""
    setting, batch, count = found.setting, found.batch, len(found.before)
    since_first_h = (batch.time_s - batch.time_s[batch.starts[setting.track]]) / 3600
    new_step = (np.diff(since_first_h // _STEP_H, prepend=-1) != 0) | (since_first_h == 0)
    steps = np.flatnonzero(new_step & setting.on_chart)
    steps = steps[
        np.searchsorted(found.context.first, steps, "right") > np.searchsorted(found.context.stop, steps, "right")
    ]
    rows = np.r_[steps, found.before, found.after]
    # An end is run on by one decision, into the silence: that is where the switch was thrown.
    onward = np.r_[np.zeros(len(steps)), np.ones(count), -np.ones(count)]
    speed_kn = np.minimum(np.nan_to_num(batch.speed_kn[rows]), 15)
    course_deg = (np.nan_to_num(batch.course_deg[rows]) + 180 * (onward < 0)) % 360
    run_nm, course = np.abs(onward) * speed_kn * switch.step_h, np.radians(course_deg)
    lon, lat = offset(
        chart.grid.unwrap(batch.lon[rows]), batch.lat[rows], run_nm * np.sin(course), run_nm * np.cos(course)
    )
    lawful, rogues = switch.chances_off(
        Fixes(lon, lat, speed_kn, course_deg), setting.border_nm[rows], setting.closed_nm[rows]
    )

    heard = Spans(np.searchsorted(steps, found.context.first), np.searchsorted(steps, found.context.stop))
    figures = {}
    for kind, off in rogues.items():
        stayed_on = heard.sum(np.log((1 - off) / (1 - lawful))[:, : len(steps)])
        went_off = np.log(off / lawful)[:, len(steps) :].reshape(len(off), 2, count)
        went_off = went_off[:, 0] + went_off[:, 1] * found.closed
        for name, ratio in ("heard", stayed_on), ("ends", went_off), ("all", stayed_on + found.others.sum(went_off)):
            figures[f"policy_{kind}_{name}"] = logsumexp(ratio, axis=0) - np.log(len(off))
    return figures


def dark_spells(setting: Setting, silences: pd.DataFrame) -> pd.DataFrame:
    """The silences that can be judged: those with no innocent cause, and an end on the chart."""
    after = silences["after"].to_numpy()
    on_chart = setting.on_chart[silences["before"]] | (after >= 0) & setting.on_chart[after]
    return silences[(silences["cause"] == "") & on_chart].reset_index(drop=True)


def evidence_of(
    setting: Setting, spells: pd.DataFrame, chart: Chart, switch: Switch | None, licensed: np.ndarray
) -> pd.DataFrame:
    """One row of figures for each of `dark_spells`. `licensed` is 1, 0 or NaN for each."""
    found = _Silences(setting, spells)
    figures = {"outages_per_day": spells["outages_per_day"].to_numpy(), "licensed": licensed, **_movement(found)}
    figures |= {f"border_{name}": values for name, values in _against_line(found, setting.border_nm).items()}
    if any(area.kind == "closed" for area in chart.areas):
        figures |= {f"closed_{name}": values for name, values in _against_line(found, setting.closed_nm).items()}
    figures |= _by_policy(found, chart, switch) if switch else {}
    # Sums run on through the batch, and trees tell 0 from 1e-11: unrounded, a score would depend on other vessels.
    return pd.DataFrame({name: np.round(values, 5) for name, values in figures.items()}, dtype=np.float32)
