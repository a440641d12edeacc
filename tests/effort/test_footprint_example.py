"""The docs' way from harbours and logbooks to a chart and a trained agent, on a made-up coast."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from darkwake.maps import load_chart

DOCS = Path(__file__).parents[2] / "docs"
QUICKER = {"footprint": "--folds 2 --repeats 1", "build": "--cell-deg 0.05", "train": "--steps 3000"}
QUICKER["evaluate"] = "--episodes 5 --json"


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def write_inputs():
    """Tracked boats fish by the southern harbour, most boats are from the northern, and the fish are in the south."""
    lon, lat = (values.ravel() for values in np.mgrid[-17.95:-17:0.1, 17.05:19:0.1].round(2))
    hours = 500 * np.exp(-np.hypot(lon + 17, lat - 17.3) * 4)
    pd.DataFrame({"lon": lon, "lat": lat, "hours": hours}).to_csv("cells.csv", index=False)
    Path("harbours.csv").write_text("lon,lat,n_vessels,n_tracked\n-16.1,17.3,3,3\n-16.15,18.7,60,0\n")
    sets = pd.DataFrame({"lon": lon, "lat": lat, "catch": (19 - lat) ** 2})
    sets.merge(pd.DataFrame({"year": [2020, 2021, 2022]}), how="cross").to_csv("logbooks.csv", index=False)
    zone = {"type": "Feature", "properties": {}, "geometry": shapely.box(-18, 17, -16, 19).__geo_interface__}
    Path("eez.geojson").write_text(json.dumps(zone))


def test_the_examples_in_the_docs_run(darkwake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    for line in (block("forecast.md", "sh") + block("footprint.md", "sh")).splitlines():
        words = line.split()[1:]
        ran = darkwake(*words, *" ".join(QUICKER.get(word, "") for word in words[:2]).split())
        assert ran.status == 0, ran.err
    assert 0 <= json.loads(ran.out)["effort_overlap"] <= 1

    for name, (richer, poorer) in {"run/map.chart": (18.7, 17.3), "catch.chart": (17.3, 18.7)}.items():
        chart = load_chart(name)
        assert chart.grid.at(chart.grounds, -17.2, richer) > chart.grid.at(chart.grounds, -17.2, poorer) > 0

    exec(block("footprint.md", "py"), names := {})
    world, chart = names["env"].unwrapped.world, load_chart("zone.chart")
    assert "expected_here" in world.observation_names
    names["env"].reset(seed=0)
    assert np.corrcoef(world.watch.observers[0].grounds.ravel(), chart.grounds.ravel())[0, 1] > 0.99
