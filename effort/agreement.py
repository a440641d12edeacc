"""How well estimated effort agrees with labelled effort: mean absolute error and R², overall and by power band."""

import numpy as np
import pandas as pd

BANDS = ("under 100 kW", "100 to 300 kW", "over 300 kW", "no power")
UNITS = ("position", "vessel-day", "cell")
"""What is compared: each labelled position, each day on which a vessel has one, and each cell with any effort."""
_MEASURES = {"fishing_hours": ("labelled_h", "estimated_h"), "kw_hours": ("labelled_kwh", "estimated_kwh")}
PAIRS = [name for pair in _MEASURES.values() for name in pair]
_KEYS = ["measure", "power", "per"]


def band_of(power_kw: np.ndarray) -> np.ndarray:
    """An index into `BANDS`."""
    return np.where(np.isnan(power_kw), 3, 1 * (power_kw >= 100) + (power_kw > 300))


def paired(labelled_h: np.ndarray, estimated_h: np.ndarray, power_kw: np.ndarray) -> pd.DataFrame:
    """The columns of `PAIRS`, and the `band`."""
    columns = (labelled_h, estimated_h, labelled_h * power_kw, estimated_h * power_kw)
    return pd.DataFrame(dict(zip(PAIRS, columns, strict=True))).assign(band=band_of(power_kw))


def moments(pairs: pd.DataFrame, per: str, merged: pd.DataFrame | None = None) -> pd.DataFrame:
    """Sums that add up over batches. `merged` stands for all bands together, where units are shared between bands."""
    parts = {"all": pairs if merged is None else merged} | {BANDS[band]: rows for band, rows in pairs.groupby("band")}
    sums = []
    for measure, columns in _MEASURES.items():
        for power, rows in parts.items():
            labelled, estimated = rows[list(columns)].dropna().to_numpy(float).T
            error = estimated - labelled
            totals = (labelled, estimated, np.abs(error), error**2, labelled**2)
            sums.append((measure, power, per, len(error), *map(np.sum, totals)))
    return pd.DataFrame(sums, columns=[*_KEYS, "count", "labelled", "estimated", "absolute", "squared", "square"])


def agreement(sums: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """From the `moments` of positions and days, and the `PAIRS` of each `row`, `column` and `band`."""
    merged = cells.groupby(["row", "column"])[PAIRS].sum(min_count=1)
    total = pd.concat([sums, moments(cells, "cell", merged)]).groupby(_KEYS).sum().query("count > 0")
    spread = total["square"] - total["labelled"] ** 2 / total["count"]
    table = total[["count", "labelled", "estimated"]].assign(
        mae=total["absolute"] / total["count"], r2=1 - total["squared"] / spread.where(spread > 1e-9 * total["square"])
    )
    order = pd.MultiIndex.from_product([list(_MEASURES), ["all", *BANDS], UNITS], names=_KEYS)
    table = table.loc[order[order.isin(table.index)]].reset_index()
    return table if (table["measure"] == "kw_hours").any() else table[table["power"] == "all"]
