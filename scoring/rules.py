"""The best fixed rule that we know: the baseline that a learned ranking has to beat."""

import numpy as np
import pandas as pd

from darkwake.envs.replay import STEAMING_KN
from darkwake.scoring.setting import Setting

_GAP_H, _INSIDE_NM, _REACH_NM, _FULL_H, _CAP, _DARK_INSIDE_H = 6.0, 3.0, 5.0, 15.0, 1.5, 12.0


def rule_scores(setting: Setting, spells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each track's score and its reason.

    A boat that keeps outside scores its dark hours, the less the farther from the border. One that is seen inside, and
    is dark there for 12 hours, scores the square of the share of its inside positions at steaming speed.
    """
    gaps = spells[(spells["hours"] >= _GAP_H) & (spells["after"] >= 0)]
    track, hours, count = gaps["track"].to_numpy(), gaps["hours"].to_numpy(), len(setting.batch.tracks)
    before_nm, after_nm = setting.border_nm[gaps["before"]], setting.border_nm[gaps["after"]]
    nearness = np.nan_to_num(np.exp(-np.maximum(np.maximum(before_nm, after_nm), 0) / _REACH_NM))
    near_h, inside_h = np.bincount(track, hours * nearness, count), np.bincount(track, hours * (before_nm < 0), count)
    inside = setting.border_nm < 0
    steaming = setting.per_track(inside & (setting.batch.speed_kn >= STEAMING_KN)) / np.maximum(
        setting.per_track(inside), 1
    )
    keeps_out = setting.per_track(setting.border_nm < -_INSIDE_NM) == 0
    scores = np.where(keeps_out, np.minimum(near_h / _FULL_H, _CAP), (inside_h >= _DARK_INSIDE_H) * steaming**2)
    reasons = np.full(count, "", object)
    for k in np.flatnonzero(scores >= 0.01):
        reasons[k] = (
            f"dark {near_h[k]:.0f} h, weighted by nearness to the border"
            if keeps_out[k]
            else f"dark {inside_h[k]:.0f} h inside the zone, where {steaming[k]:.0%} of its positions are steaming"
        )
    return scores, reasons
