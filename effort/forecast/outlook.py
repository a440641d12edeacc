"""The cells and months that are forecast, each under the same standard effort and mix of fleets."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from darkwake.effort.forecast.catches import Catches, Gridded

_RECENT_YEARS = 3
_MOST_FLEETS = 6


def coming_year(gridded: Gridded) -> tuple[Catches, np.ndarray]:
    """Every cell of sea that was ever fished, in each month of the next twelve that ever was, and its past rows.

    A covariate is its mean there in that month, or else in any; a dated layer gives its own value.
    """
    catches = gridded.catches
    past, last = catches.table, catches.table.iloc[-1]
    rows = past[["lon", "lat"]].drop_duplicates()
    rows = rows.assign(place=range(len(rows)))[~gridded.inland[rows.index]].reset_index(drop=True)
    rows, keys = rows.assign(year=int(last["year"]) + 1), ["lon", "lat"]
    if "month" in past:
        rows, keys = rows.merge(past[["month"]].drop_duplicates(), how="cross"), [*keys, "month"]
        rows = rows.assign(year=rows["year"] - (rows["month"] > last["month"]))
        rows = rows.sort_values(["year", "month", "place"], ignore_index=True)
    numbers = catches.covariates.drop(columns=catches.fleets)
    in_month, in_cell = (
        numbers.groupby([past[key] for key in by])
        .mean()
        .reindex(pd.MultiIndex.from_frame(rows[by]))
        .set_axis(rows.index)
        for by in (keys, keys[:2])
    )
    covariates = in_month.fillna(in_cell)
    for name, layer in gridded.layers.items():
        if layer.years.any() or layer.months.any():
            dated = pd.Series(layer.at(rows["place"].to_numpy(), rows["year"], rows.get("month")))
            covariates[name] = dated.fillna(covariates[name])
    seen = rows.join(past.groupby(keys).size().rename("seen"), on=keys)["seen"].fillna(0).to_numpy(int)
    return Catches(
        rows.drop(columns="place").assign(effort=_recent(catches).table["effort"].median()), covariates
    ), seen


def for_usual_fleet(predict: Callable[[Catches], np.ndarray], coming: Catches, past: Catches) -> np.ndarray:
    """The mean prediction over the commonest fleets of late, so that the map shows the fish and not who went there."""
    if not past.fleets:
        return predict(coming)
    mix = _recent(past).covariates[past.fleets].value_counts(dropna=False).head(_MOST_FLEETS)
    fleets = mix.index.to_frame(index=False).to_dict("records")
    each = [predict(Catches(coming.table, coming.covariates.assign(**fleet))) for fleet in fleets]
    return np.average(each, axis=0, weights=mix.to_numpy())


def _recent(catches: Catches) -> Catches:
    return catches.take(np.flatnonzero(catches.time > catches.time.max() - _RECENT_YEARS))
