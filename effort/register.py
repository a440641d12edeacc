"""A table of vessels, with their engine power and gear, and how its rows match the tracks."""

import os
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from darkwake.effort.headings import words_of
from darkwake.effort.power import power_columns, power_kw, unit_of
from darkwake.files import InputError
from darkwake.maps.sources import plain
from darkwake.tracks.reading.columns import ALIASES
from darkwake.tracks.reading.side_tables import key_of, parse_ids, read_table
from darkwake.tracks.reading.values import MISSING

_ID = "|".join([*ALIASES["vessel_id"], r"buque|name|nom.*|.*(mmsi|regist|immat|matric|vessel|boat|navire).*"])
_GEAR, _OTHER_GEAR = r"gear|\b(engins?|artes?|metier|vessel class)\b", r"subsid|second|other|aux|\b[2-9]\b"
_NO_VALUE = {*MISSING.to_pylist(), "unknown"}
_SAME_POWER = 1.05
_REMEDY = "A vessel table has a column of ids (vessel_id or mmsi), and one of power (power_kw or hp) or of gear."


def _loose(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lstrip("0")


def _matches(cells: pd.Series, keys: pd.Series, where: str) -> pd.Series:
    """For each cell, the key among `keys` that it stands for, or NaN. Punctuation counts only where it must."""
    own = parse_ids(cells, where=where).replace("", None).map(key_of, na_action="ignore").astype("str")
    exact = own.where(own.isin(keys))
    free = keys[~keys.isin(exact)].drop_duplicates()
    loose = pd.Series(free.to_numpy(), free.map(_loose))
    loose = loose[~loose.index.duplicated(keep=False) & (loose.index != "")]
    return exact.fillna(own.map(_loose, na_action="ignore").map(loose).astype("str"))


@dataclass(frozen=True, eq=False)
class Register:
    path: str
    ids: pd.DataFrame
    """The columns that may hold the tracks' ids, as text."""
    rows: pd.DataFrame
    """`power_kw`, the power as `written`, and `gear`, for each row of `ids`."""

    def _matched(self, keys: pd.Series) -> pd.Series:
        """By the column that matches most vessels: a register often has an MMSI, a call sign and a name for each."""
        surest = [*ALIASES["vessel_id"], ""]
        place = {name: words_of(name).replace(" ", "") for name in self.ids}
        best = pd.Series(np.nan, self.ids.index, "str")
        for name in sorted(self.ids, key=lambda name: surest.index(place[name] if place[name] in surest else "")):
            found = _matches(self.ids[name], keys, self.path)
            # Short numbers under another heading, such as lengths or row numbers, match by chance.
            if not re.fullmatch(_ID, place[name]) or (place[name] == "id" and best.notna().any()):
                found = found.mask(found.str.fullmatch(r"\d{1,4}", na=False))
            best = found if found.nunique() > best.nunique() else best
        return best

    def about(self, vessel_ids: pd.Series) -> pd.DataFrame:
        """By id: `power_kw`, `gear`, and a `note` on why there is no power."""
        vessel_ids = vessel_ids.drop_duplicates()
        keys = vessel_ids.map(key_of).astype("str")
        matched = self._matched(keys)
        if matched.isna().all():
            raise InputError(
                f"No vessel of {self.path} is among the tracks, whose ids are such as {vessel_ids.iloc[0]!r}. "
                "Put those ids in a column `vessel_id`."
            )
        rows = self.rows.groupby(matched)
        found = rows["power_kw"].agg(["min", "max", "mean"]).join(rows["written"].max())
        differ = found["max"] > _SAME_POWER * found["min"]
        unread = found["mean"].isna() & (found["written"] != "")
        found["note"] = np.where(found["mean"].isna(), "no power in the vessel table", "")
        found.loc[unread, "note"] = "can't read its power, " + found.loc[unread, "written"]
        found.loc[differ, "note"] = "the vessel table gives it several powers"
        gears = self.rows["gear"].replace("", None).groupby(matched).value_counts().reset_index(name="rows")
        gears = gears.sort_values(["rows", "gear"], ascending=[False, True]).groupby(gears.columns[0])["gear"].first()
        found = found.assign(power_kw=found["mean"].mask(differ), gear=gears)[["power_kw", "gear", "note"]]
        return found.reindex(keys).set_axis(vessel_ids).fillna({"gear": "", "note": "not in the vessel table"})


def _gears(cells: pd.Series) -> pd.Series:
    """`Trawl` and `TRAWL` are one gear, in its commonest spelling."""
    spellings = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    commonest = {plain(spelling): spelling for spelling in reversed(spellings)}
    return cells.map({spelling: commonest[plain(spelling)] for spelling in spellings}).astype("str")


def read_register(
    path: str | os.PathLike[str], *, power_unit: str | None = None, encoding: str | None = None
) -> Register:
    """A table with a row for each vessel, in any format that tracks come in."""
    given_kw, table = unit_of(power_unit), read_table(path, encoding=encoding)
    if table.empty:
        raise InputError(f"{path} lists no vessels. {_REMEDY}")
    table = table.apply(lambda cells: cells.mask(cells.str.lower().isin(_NO_VALUE), ""))
    powers = power_columns(list(table))
    gears = [name for name in table if re.search(_GEAR, words_of(name)) and not re.search(_OTHER_GEAR, words_of(name))]
    ids = table.drop(columns=[*powers, *gears])
    if ids.empty or not (powers or gears):
        raise InputError(f"{path} has the columns {', '.join(table.columns[:8])}. {_REMEDY}")
    rows = {
        "power_kw": power_kw(table, powers, given_kw, str(path)),
        "written": table[powers].max(axis=1).replace("0", "") if powers else "",
        "gear": _gears(table[max(gears, key=lambda name: "gfw" in name.lower())]) if gears else "",
    }
    return Register(str(path), ids, pd.DataFrame(rows))
