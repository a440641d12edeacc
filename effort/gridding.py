"""A user's tracks to fishing effort on a grid."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from darkwake.detectors.activity import load_activity
from darkwake.detectors.activity.labels import parse_labels
from darkwake.detectors.gear import load_gear
from darkwake.effort.agreement import agreement
from darkwake.effort.cells import centres, month_names
from darkwake.effort.register import read_register
from darkwake.effort.settings import EffortOptions
from darkwake.effort.tally import MEASURES, Counting, Tally, add_up
from darkwake.files import InputError
from darkwake.files.progress import progress
from darkwake.tracks import Fleet, ReadOptions, open_tracks
from darkwake.tracks.batch import to_timestamps
from darkwake.tracks.labelled import open_labelled
from darkwake.tracks.reading.reader import Sources

FORMAT_VERSION = 1
DEFAULTS, READ_DEFAULTS = EffortOptions(), ReadOptions()
_NAMED = 5


@dataclass(frozen=True, eq=False)
class EffortGrid:
    """Apparent fishing effort. Months are those of UTC."""

    monthly: pd.DataFrame
    """As `cells`, and always by `month`."""
    vessels: pd.DataFrame
    """One row an id: `vessel_id`, `name`, `flag`, `ship_type`, `gear`, `gear_from` (`table` or `model`), `power_kw`,
    `heard_hours`, `gap_hours`, `fishing_hours`, `kw_hours`, and a `note` on why it has no power or no hours."""
    errors: pd.DataFrame | None
    """With labels, for each `measure`, `power` band and unit `per`: the `count` of units, their `labelled` and
    `estimated` totals, `mae` and `r2`."""
    options: EffortOptions
    record: dict[str, Any]
    """Plain values: `format_version`, `darkwake`, `inputs`, `rows`, `period`, `settings`, `totals` and `notes`."""

    @property
    def groups(self) -> list[str]:
        """The columns that the effort is split by."""
        return [group.replace("vessel", "vessel_id") for group in self.options.by]

    @property
    def measures(self) -> list[str]:
        """`fishing_hours`, and if any vessel has a power, `kw_hours` and the `hours_without_power` that they omit."""
        return [name for name in MEASURES if name in self.monthly]

    def summed(self, *keys: str) -> pd.DataFrame:
        """The measures for each value of these columns of `monthly`."""
        return self.monthly.groupby(list(keys), as_index=False)[self.measures].sum(min_count=1)

    @property
    def cells(self) -> pd.DataFrame:
        """One row for each fished cell and group: `lon` and `lat` (its centre), `cell_deg`, `groups` and `measures`."""
        cells = self.summed(*self.groups, "lat", "lon").assign(cell_deg=self.options.cell_deg)
        return cells[["lon", "lat", "cell_deg", *self.groups, *self.measures]]


@contextmanager
def _opened(
    tracks: Sources, options: EffortOptions, read_options: ReadOptions, cluster: str | None
) -> Iterator[tuple[Fleet, list[np.ndarray | None]]]:
    """The fleet, and for all its positions the values of the fishing column and of the labels, where given."""
    columns = [options.fishing_column, options.label]
    if not any(columns):
        with open_tracks(tracks, read_options, cluster=cluster, split=True) as fleet:
            yield fleet, []
        return
    with open_labelled(tracks, [name for name in columns if name], read_options) as labelled:
        cells, values = pd.concat([part.cells for part in labelled.batches()]), list[np.ndarray | None]()
        for name in columns:
            # Words are named for the labels, if there are any: the other column then holds probabilities.
            words = (options.fishing, options.ignore) if name == (options.label or name) else ()
            values.append(parse_labels(cells[name], *words, where=f"The column {name}")[0] if name else None)
        yield labelled.fleet, values


def _tallies(fleet: Fleet, counting: Counting, values: list[np.ndarray | None]) -> Iterator[Tally]:
    if not values:
        yield from fleet.map(counting, "Counting effort")
        return
    done = 0
    with progress("Counting effort") as report:
        for batch in fleet.batches():
            rows, done = slice(done, done + len(batch.time_s)), done + len(batch.time_s)
            yield counting(batch, *(None if column is None else column[rows] for column in values))
            report(done / fleet.account["kept"])


def _vessel_table(tracks: pd.DataFrame) -> pd.DataFrame:
    """The hulls that share an id share its row, and its power."""
    hours = [name for name in tracks if name.endswith("_hours")]
    vessels = tracks.drop(columns=hours).drop_duplicates("vessel_id")
    vessels = vessels.join(tracks.groupby("vessel_id")[hours].sum(), on="vessel_id")
    vessels.loc[vessels["passed_over"], "note"] = "declared as a ship that doesn't fish"
    vessels["kw_hours"] = vessels["fishing_hours"] * vessels["power_kw"]
    return vessels.sort_values(["fishing_hours", "vessel_id"], ascending=[False, True], ignore_index=True)


def _named(vessels: pd.DataFrame) -> str:
    ids = "".join(filter(str.isprintable, ", ".join(vessels["vessel_id"].head(_NAMED))))
    more = f" and {len(vessels) - _NAMED:,} more" if len(vessels) > _NAMED else ""
    return f"{len(vessels):,} vessel{'s' * (len(vessels) != 1)} ({ids}{more})"


def _notes(vessels: pd.DataFrame, options: EffortOptions) -> list[str]:
    notes, fished = [], vessels[vessels["fishing_hours"] > 0]
    if options.vessels and len(without := fished[fished["power_kw"].isna()]):
        hours = without["fishing_hours"].sum()
        notes.append(
            f"No power is known for {_named(without)}. Their {hours:,.1f} fishing hours, "
            f"{hours / fished['fishing_hours'].sum():.0%} of all, are left out of the kW·h."
        )
    if len(others := vessels[vessels["passed_over"]]):
        notes.append(
            f"Left out as cargo ships, tankers or the like: {_named(others)}. A gear in --vessels keeps one in."
        )
    if len(rare := vessels[(vessels["heard_hours"] == 0) & (vessels["gap_hours"] > 0)]):
        notes.append(f"No two positions are close enough in time to count for {_named(rare)}. See --gap-h.")
    if blank_h := vessels["unjudged_hours"].sum():
        notes.append(f"{blank_h:,.1f} hours have no value in {options.fishing_column}, and don't count as fishing.")
    if len(guessed := fished["gear"][fished["gear_from"] == "model"]):
        sure = (guessed != "unknown").sum()
        notes.append(
            f"A model judged the gear from the tracks: it named {sure:,}, and left {len(guessed) - sure:,} unknown."
        )
    return notes


def _record(fleet: Fleet, vessels: pd.DataFrame, options: EffortOptions, read_options: ReadOptions) -> dict[str, Any]:
    totals = vessels[["heard_hours", "gap_hours", "fishing_hours", "kw_hours"]].sum(min_count=1).dropna()
    period = to_timestamps(np.array(fleet.span_s)).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "format_version": FORMAT_VERSION,
        "darkwake": version("darkwake"),
        "inputs": [str(path) for path in fleet.files],
        "rows": fleet.account,
        "period": dict(zip(("from", "to"), period, strict=True)),
        "settings": json.loads(json.dumps(asdict(options) | asdict(read_options), default=str)),
        "totals": totals.round(4).to_dict(),
        "notes": fleet.notes + _notes(vessels, options),
    }


def measure_effort(
    tracks: Sources,
    options: EffortOptions = DEFAULTS,
    read_options: ReadOptions = READ_DEFAULTS,
    *,
    cluster: str | None = None,
) -> EffortGrid:
    """The effort in files, folders, globs or a DataFrame. `cluster` is the address of a Dask scheduler."""
    if cluster and (options.fishing_column or options.label):
        raise InputError("--fishing-column and --label work on one machine only. Leave them out, or --cluster.")
    register = None
    if options.vessels is not None:
        register = read_register(options.vessels, power_unit=options.power_unit, encoding=read_options.encoding)
    activity = None if options.fishing_column else load_activity(options.activity_model)
    # The bundled model's names for gears would be out of place among those of a table.
    guess = "gear" in options.by and (register is None or (register.rows["gear"] == "").all())
    gear = load_gear(options.gear_model) if options.gear_model or guess else None

    with _opened(tracks, options, read_options, cluster) as (fleet, values):
        if not fleet.account["kept"]:
            raise InputError("The tracks hold no position. Check that they are the right files.")
        about = None if register is None else register.about(fleet.tracks["vessel_id"])
        total = add_up(_tallies(fleet, Counting(options, activity, gear, about), values))

    vessels = _vessel_table(total.vessels)
    record = _record(fleet, vessels, options, read_options)
    lon, lat = centres(total.cells, options.cell_deg)
    monthly = total.cells.drop(columns=["row", "column", *MEASURES[1:] * bool(vessels["power_kw"].isna().all())])
    monthly = monthly.assign(lon=lon, lat=lat, month=pd.array(month_names(monthly["month"].to_numpy()), "str"))
    errors = None if total.moments is None else agreement(total.moments, total.compared)
    columns = ["vessel_id", "name", "flag", "ship_type", "gear", "gear_from", "power_kw", "heard_hours", "gap_hours"]
    columns += ["fishing_hours", "kw_hours", *["labelled_fishing_hours"] * bool(options.label), "note"]
    return EffortGrid(monthly, vessels[columns], errors, options, record)
