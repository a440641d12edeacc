"""What the report says of the whole fleet: the answer, and the lists beside the shortlist."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from darkwake.scoring.results import Ranking

MOST_ROWS = 300
"""Of one list. `ranking.csv` has them all."""


class Rows(NamedTuple):
    shown: list[dict[str, Any]]
    total: int

    @classmethod
    def of(cls, table: pd.DataFrame, most: int = MOST_ROWS) -> "Rows":
        return cls(table.head(most).to_dict("records"), len(table))


@dataclass(frozen=True, eq=False)
class FleetSummary:
    total: int
    scored: int
    tiers: dict[str, int]
    """The number of vessels to `inspect`, and to `watch`."""
    in_sight: int
    """The number of vessels with an incident of fishing with AIS on."""
    days: float
    """The vessel-days that were scored."""
    listed: pd.DataFrame
    """The shortlist's rows of the ranking, with `border_nm` at the last position."""
    others: Rows
    """Vessels with a tier that the shortlist has no room for."""
    dark_now: Rows
    identities: Rows
    unscored: dict[str, Rows]
    """By reason, the commonest first."""


def _vessel_days(ranking: Ranking, scored: pd.DataFrame) -> float:
    """From each vessel's first position to its last, within the period, less the cuts between extracts."""
    since, silences = pd.Timestamp(ranking.record["period"]["from"]), ranking.silences
    cuts = silences[(silences["cause"] == "between_extracts") & ~silences["open"] & (silences["hull"] == 0)]
    cuts = cuts[cuts["vessel_id"].isin(scored["vessel_id"])]
    spanned, cut = (
        (end.clip(lower=since) - start.clip(lower=since)).dt.total_seconds().sum() / 86400
        for start, end in ((scored["first_seen"], scored["last_seen"]), (cuts["start"], cuts["end"]))
    )
    return max(spanned - cut, 0.0)


def summarise(ranking: Ranking) -> FleetSummary:
    chart, vessels = ranking.run.chart, ranking.vessels
    lon, lat = (vessels[name].to_numpy(float) for name in ("last_lon", "last_lat"))
    border_nm = np.where(chart.grid.covers(lon, lat), chart.grid.between(chart.border_nm, lon, lat), np.nan)
    vessels = vessels.assign(border_nm=border_nm)
    drawn, scored = vessels["vessel_id"].isin(ranking.shortlist.tracks["vessel_id"]), vessels["score"].notna()
    unscored = vessels[~scored]
    why = unscored["reasons"].str.removeprefix("not scored: ").str.replace(r"; .*", "", regex=True)
    return FleetSummary(
        total=len(vessels),
        scored=int(scored.sum()),
        tiers={tier: int((vessels["tier"] == tier).sum()) for tier in ("inspect", "watch")},
        in_sight=0 if ranking.fishing is None else ranking.fishing["vessel_id"].nunique(),
        days=_vessel_days(ranking, vessels[scored]) if scored.any() else 0.0,
        listed=vessels[drawn],
        others=Rows.of(vessels[~drawn & (vessels["tier"] != "none")]),
        dark_now=Rows.of(vessels.dropna(subset="dark_now_h")),
        identities=Rows.of(ranking.incidents[ranking.incidents["kind"] == "shared_id"]),
        unscored={reason: Rows.of(unscored[why == reason]) for reason in why.value_counts().index},
    )
