"""Time each feature through the command and the library, on a small and a tenfold input, beside its peer.

Every run is a process of its own, with warm caches. "Command" is the whole process, with its peak memory. "Library" is
a second call in one process, so without start-up. The peer is timed in both ways too, and a ratio is its time over
ours. Tracks are a synthetic fleet from a fresh seed, so nothing was tuned on them.

Most peers are the short script that an analyst would write instead, and do less: see `peers.py`. A row marked
"alike" narrows that difference: its peer does more of our job, or we do only the peer's.
"""

import argparse
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

DARKWAKE = ["-c", "from darkwake.cli.main import main; main()"]
ICCAT, SENEGAL = "catch/iccat_longline_monthly.parquet", "maps/eez/west_africa_eez_v11.geojson"


class Feature(NamedTuple):
    """`{n}` is 1 or 10, in the command, in the call `module:expression`, and in the peer's file."""

    command: str
    call: str
    peer: str = ""
    peer_input: str = "fleet{n}.csv"
    out: str = "out"


FEATURES = {
    "map build": Feature(
        "map build --eez eez.geojson --zone 8371 --effort effort.tif --cell-deg {cell}",
        "maps:save_chart(build_chart('eez.geojson', '8371', effort='effort.tif', cell_deg={cell}), "
        "out, overwrite=True)",
        out="out.chart",
    ),
    "tracks clean": Feature(
        "tracks clean fleet{n}.csv",
        "tracks:clean_tracks('fleet{n}.csv', out, overwrite=True)",
        "clean",
        out="out.parquet",
    ),
    "tracks events": Feature(
        "tracks events fleet{n}.csv",
        "tracks.events:find_events('fleet{n}.csv', out, overwrite=True)",
        "events",
        out="out.csv",
    ),
    "tracks events, alike": Feature(
        "tracks events fleet{n}.csv --only gap,encounter",
        "tracks.events:find_events('fleet{n}.csv', out, kinds=['gap', 'encounter'], overwrite=True)",
        "events",
        out="out.csv",
    ),
    "rank": Feature("rank fleet{n}.csv", "scoring:rank('fleet{n}.csv', out, overwrite=True)", "rank"),
    "generate": Feature(
        "generate --vessels {n}000 --days 7",
        "agents.synthetic:generate(out, vessels={n}000, days=7, overwrite=True)",
        out="out.parquet",
    ),
    "activity predict": Feature(
        "activity predict fleet{n}.csv",
        "detectors.activity:predict_activity('fleet{n}.csv', out, overwrite=True)",
        "activity_predict",
        out="out.parquet",
    ),
    "activity train": Feature(
        "activity train few{n}.csv --label fishing --quick --folds 0",
        "detectors.activity:train_activity('few{n}.csv', 'fishing', out, folds=0, settings=QUICK, overwrite=True)",
        "activity_train",
        "few{n}.csv",
        "out.activity",
    ),
    "gear predict": Feature(
        "gear predict fleet{n}.csv",
        "detectors.gear:predict_gear('fleet{n}.csv', None, out, overwrite=True)",
        "gear_predict",
        out="out.csv",
    ),
    "gear train": Feature(
        "gear train few{n}.csv --label gear --folds 0",
        "detectors.gear:train_gear('few{n}.csv', 'gear', out, GearSettings(folds=0), overwrite=True)",
        "gear_train",
        "few{n}.csv",
        "out.gear",
    ),
    "effort grid": Feature(
        "effort grid fleet{n}.csv", "effort:grid_effort('fleet{n}.csv', out, overwrite=True)", "effort", out="out.csv"
    ),
    "effort footprint": Feature(
        "effort footprint cells{n}.parquet --target hours_OT_DMF",
        "effort.footprint:save_footprint(predict_footprint('cells{n}.parquet', 'hours_OT_DMF'), out, overwrite=True)",
        "footprint",
        "cells{n}.parquet",
    ),
    "effort forecast": Feature(
        "effort forecast logs{n}.parquet --catch alb_mt",
        "effort.forecast:save_forecast(forecast_catch('logs{n}.parquet', settings=ForecastSettings(catch='alb_mt')), "
        "out, overwrite=True)",
        "forecast",
        "logs{n}.parquet",
    ),
    "train": Feature(
        "train --env rogue --steps {n}00000",
        "workflows.training:train(None, make_recipe('rogue', steps={n}00000), out, overwrite=True)",
    ),
    "evaluate": Feature("evaluate --episodes {n}00", "agents:evaluate(episodes={n}00)", out=""),
    "patrol plan": Feature(
        "patrol plan --boats 1 --up-to {n}",
        "workflows.patrol_plan:plan_patrols(out, 1, options=PlanOptions(up_to={n}), overwrite=True)",
    ),
    "demonstrations": Feature(
        "demonstrations few{n}.csv",
        "workflows.calibration:write_demonstrations('few{n}.csv', out, overwrite=True)",
        out="out.parquet",
    ),
}
FEATURES["effort grid, alike"] = FEATURES["effort grid"]._replace(peer="effort_detected")
FEATURES["gear train, alike"] = FEATURES["gear train"]._replace(peer="gear_train_movement")
SLOW = {
    "calibrate": Feature(
        "calibrate fleet{n}.csv", "workflows.calibration:calibrate('fleet{n}.csv', out, overwrite=True)"
    ),
    "patrol train": Feature(
        "patrol train --rounds {n}",
        "workflows.patrol_training:train_patrols(None, PatrolRecipe(rounds={n}), out, overwrite=True)",
    ),
}
"""Only timed when they are named."""


def write_inputs(data):
    import pandas as pd

    from darkwake.agents.synthetic import generate

    Path("eez.geojson").symlink_to(data / SENEGAL)
    Path("effort.tif").symlink_to(data / "maps/effort/senegal_mauritania_2017-2020_0p01deg.tif")
    generate("all.parquet", vessels=1500, days=7, seed=secrets.randbelow(2**31), interval="5min", truth=True)
    truth = pd.read_parquet("all.truth.parquet", columns=["vessel_id", "timestamp", "fishing"])
    fleet = pd.read_parquet("all.parquet", columns=["vessel_id", "timestamp", "lon", "lat", "speed_kn", "course_deg"])
    gears = pd.read_csv("all.labels.csv", dtype=str).set_index("vessel_id")["gear"]
    cells, logs = pd.read_parquet(data / "catch/baltic_cells.parquet"), pd.read_parquet(data / ICCAT)
    for n in (1, 10):
        fleet[fleet["vessel_id"].isin(gears.index[: 150 * n])].sort_values("timestamp").to_csv(
            f"fleet{n}.csv", index=False
        )
        few = fleet[fleet["vessel_id"].isin(gears.index[: 20 * n])].merge(truth)
        few.assign(gear=few["vessel_id"].map(gears)).to_csv(f"few{n}.csv", index=False)
        cells.sample(frac=n / 10, random_state=0).to_parquet(f"cells{n}.parquet")
        logs.sample(frac=n / 10, random_state=0).to_parquet(f"logs{n}.parquet")
    print(f"The tenfold fleet has {len(fleet):,} rows, and its labelled part {len(few):,}.")


class Names(dict):
    """A module's public names, some of which it imports only when they are asked for."""

    def __missing__(self, name):
        if not hasattr(self["module"], name):
            raise KeyError(name)
        return getattr(self["module"], name)


def time_call(module, out, *expressions):
    """In a child: print the seconds of each call."""
    for expression in expressions:
        names = Names(module=import_module(module), out=out)
        began = time.perf_counter()
        eval(expression, {}, names)
        print("\nseconds:", time.perf_counter() - began, flush=True)


def process(*arguments):
    """Its seconds, peak gigabytes and output."""
    with tempfile.TemporaryFile("w+") as printed:
        began = time.perf_counter()
        child = subprocess.Popen([sys.executable, *arguments], stdout=printed, stderr=printed)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode, seconds = status, time.perf_counter() - began
        printed.seek(0)
        if status:
            raise SystemExit(f"{arguments} failed:\n{printed.read()[-2000:]}")
        return seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), printed.read()


def measure(feature):
    """A row for each size. The library goes first, and its first call warms the caches."""
    sizes = [{"n": 1, "cell": 0.03}, {"n": 10, "cell": 0.01}]
    module, call = feature.call.split(":")
    ours = [call.format(**size) for size in sizes]
    theirs = [f"{feature.peer}({feature.peer_input.format(**size)!r})" for size in sizes]
    library_s = warm_seconds(f"darkwake.{module}", feature.out, ours)
    peer_library_s = warm_seconds("peers", "", theirs) if feature.peer else []
    for k, size in enumerate(sizes):
        out = ["--out", feature.out, "--overwrite"] if feature.out else []
        seconds, gigabytes, _ = process(*DARKWAKE, *shlex.split(feature.command.format(**size)), *out)
        row = f"{size['n']:>3}x{seconds:9.2f}{gigabytes:6.2f}{library_s[k]:9.2f}"
        if feature.peer:
            peer_s, peer_gigabytes, _ = process(__file__, "--call", "peers", "", theirs[k])
            row += f"{peer_s:9.2f}{peer_gigabytes:6.2f}{peer_library_s[k]:9.2f}"
            row += f"{peer_s / seconds:9.2f}{peer_library_s[k] / library_s[k]:9.2f}"
        yield row


def warm_seconds(module, out, calls):
    printed = process(__file__, "--call", module, out, calls[0], *calls)[2]
    return [float(line.split()[1]) for line in printed.splitlines() if line.startswith("seconds:")][1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=[*FEATURES, *SLOW], default=list(FEATURES), metavar="FEATURE")
    arguments = parser.parse_args()
    data, here = arguments.data.resolve(), Path.cwd()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print(
            process(__file__, "--inputs", data)[2].splitlines()[-1]
        )  # aside, or its memory would count as each child's
        print(f"{'':26}{'command':>9}{'GB':>6}{'library':>9}{'peer':>9}{'GB':>6}{'warm':>9}{'ratio':>9}{'warm':>9}")
        for name in arguments.only:
            feature = (FEATURES | SLOW)[name]
            out = feature.out and feature.out.replace("out", name.replace(",", "").replace(" ", "-"))
            for row in measure(feature._replace(out=out)):
                print(f"{name:22}{row}", flush=True)
        os.chdir(here)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        time_call(*sys.argv[2:])
    elif sys.argv[1:2] == ["--inputs"]:
        write_inputs(Path(sys.argv[2]))
    else:
        main()
