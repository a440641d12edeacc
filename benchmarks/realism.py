"""How far generated tracks lie from real fishing fleets, against how far those fleets lie from each other."""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import wasserstein_distance

from darkwake.agents import load_run
from darkwake.agents.synthetic import generate
from darkwake.maps.geodesy import bearing_deg, distance_nm, wrap_deg
from darkwake.maps.picture import draw_chart
from darkwake.tracks import open_tracks
from darkwake.tracks.reception import OUTAGE_H
from darkwake.tracks.reception_fit import intervals

FLEETS = {
    "raw": "tracks/unlabelled/gfw_raw_messages_jan2021.parquet",
    "jiggers": "tracks/dark_vessels/gfw_jac_squid_jiggers.parquet",
    "labelled": "tracks/fishing_labels/gfw_pybossa_2016_05_18.zip",
}
"""Of the raw messages, which the reception model was fitted to, only vessels that declare themselves as fishing."""
MEASURES = {
    "speed": "knots at sea",
    "turning": "degrees between legs of 10 to 30 minutes",
    "interval": "log10 seconds between reports",
    "gap length": "log10 hours, of gaps from 3 h to 5 days",
}
DAYS, LEAST_POSITIONS, LONGEST_GAP_H, SQUARE_DEG = 9, 100, 120, 0.5


def turns(time_s, lon, lat):
    """Changes of course made good, under way. Thinned to ten minutes, so that a fleet's own interval doesn't count."""
    rows = [0]
    while (row := np.searchsorted(time_s, time_s[rows[-1]] + 600)) < len(time_s):
        rows.append(row)
    legs, hours = (lon[rows[:-1]], lat[rows[:-1]], lon[rows[1:]], lat[rows[1:]]), np.diff(time_s[rows]) / 3600
    good = (hours <= 0.5) & (distance_nm(*legs) >= hours)
    return np.abs(wrap_deg(np.diff(bearing_deg(*legs))))[good[1:] & good[:-1]]


def measure(path, ship_type=None):
    """Each measure's values and weights. Every hull weighs the same, except in gaps, which are few and are pooled."""
    samples = {name: [] for name in MEASURES}
    with open_tracks(path) as fleet:
        for batch in fleet.batches():
            wanted = np.diff(batch.starts) >= LEAST_POSITIONS
            for k in np.flatnonzero(wanted & (batch.tracks["ship_type"] == ship_type if ship_type else True)):
                track = batch.select([k])
                at_sea = intervals(track).loc[lambda steps: ~steps["moored"]]
                samples["speed"].append(track.speed_kn[at_sea.index])
                samples["turning"].append(turns(track.time_s, track.lon, track.lat))
                samples["interval"].append(np.log10(at_sea["hours"][at_sea["hours"] <= LONGEST_GAP_H] * 3600))
                samples["gap length"].append(
                    np.log10(at_sea["hours"][at_sea["hours"].between(OUTAGE_H, LONGEST_GAP_H)])
                )
    print(f"{Path(path).name}: {len(samples['speed'])} hulls, {sum(map(len, samples['gap length'])):,} gaps")
    samples["gap length"] = [np.concatenate(samples["gap length"])]
    measures = {}
    for name, hulls in samples.items():
        hulls = [values[np.isfinite(values)] for values in hulls if np.isfinite(values).sum() >= 10]
        measures[name] = np.concatenate(hulls), np.concatenate([np.full(len(hull), 1 / len(hull)) for hull in hulls])
    return measures


def control():
    """A crude simulator: any speed to 12 knots, any turn, hourly reports, and gaps of any length."""
    even = np.linspace(0, 1, 1000)
    values = (
        12 * even,
        180 * even,
        np.full(1000, np.log10(3600)),
        np.log10(OUTAGE_H + even * (LONGEST_GAP_H - OUTAGE_H)),
    )
    return {name: (value, np.ones(1000)) for name, value in zip(MEASURES, values, strict=True)}


def compare(fleets):
    """Wasserstein distances between pairs of fleets, and the ratios of their means."""

    def distances(pairs):
        rows = {
            f"{one} - {other}": {
                name: wasserstein_distance(*np.array([fleets[one][name], fleets[other][name]], object).T.ravel())
                for name in MEASURES
            }
            for one, other in pairs
        }
        return pd.DataFrame(rows).T

    real = distances(combinations(FLEETS, 2))
    ours, crude = (distances((made, name) for name in FLEETS) for made in ("ours", "control"))
    ratios = {
        "ratio of the means (target: 2 or less)": ours.mean() / real.mean(),
        "  to the two fleets not fitted to": ours.drop("ours - raw").mean() / real.loc["jiggers - labelled"],
        "  nearest fleet over the closest pair": ours.min() / real.min(),
        "ratio of the means, crude control": crude.mean() / real.mean(),
    }
    return pd.concat([real, ours, pd.DataFrame(ratios).T])


def spread(lon, lat, hours):
    """How hours of fishing fall on squares of half a degree."""
    squares = pd.Series(hours).groupby([lon // SQUARE_DEG, lat // SQUARE_DEG]).sum()
    shares = np.sort(squares.to_numpy())[::-1] / squares.sum()
    half, most = np.searchsorted(np.cumsum(shares), [0.5, 0.9]) + 1
    return {"% in the busiest square": 100 * shares[0], "squares with half": half, "squares with 90%": most}


def draw(fleets, chart, illicit, path):
    figure = Figure((15, 8), layout="constrained")
    axes = figure.subplot_mosaic(
        [["speed", "turning", "map"], ["interval", "gap length", "map"]], width_ratios=[2, 2, 3]
    )
    for name, unit in MEASURES.items():
        for fleet in ("ours", *FLEETS):
            values, weights = fleets[fleet][name]
            style = {"color": "black", "linewidth": 2.5} if fleet == "ours" else {}
            axes[name].ecdf(values, weights, compress=True, label=fleet, **style)
        axes[name].set(title=name.capitalize(), xlabel=unit, ylabel="share at or below")
    axes["speed"].set_xlim(0, 15)
    axes["speed"].legend()
    draw_chart(chart, axes["map"])
    axes["map"].plot(chart.grid.unwrap(illicit["lon"]), illicit["lat"], ".", color="black", markersize=0.5, alpha=0.3)
    axes["map"].set_title("Where the synthetic rogues fish illicitly")
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of real data")
    parser.add_argument("--model", help="a run folder; the bundled one by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--picture", type=Path, default=Path(tempfile.gettempdir()) / "realism.png")
    arguments = parser.parse_args()
    run = load_run(arguments.model)
    fleets = {
        name: measure(arguments.data / path, "fishing" if name == "raw" else None) for name, path in FLEETS.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        settings = {"model": run, "days": DAYS, "seed": arguments.seed}
        fleets["ours"] = measure(generate(f"{folder}/ours.parquet", vessels=400, **settings).tracks)
        rogues = generate(f"{folder}/rogues.parquet", vessels=300, rogue_share=1, truth=True, **settings)
        illicit = pd.read_parquet(rogues.truth).query("illicit")
        illicit = illicit[illicit["timestamp"] == illicit["timestamp"].dt.floor("10min")]
    print(f"\n{compare(fleets | {'control': control()}).to_string(float_format='{:.2f}'.format)}\n")

    chart = run.chart
    lon, lat = (centres[chart.zone] for centres in np.meshgrid(*chart.grid.centres()))
    places = {
        "rogues' illicit fishing": spread(illicit["lon"].to_numpy(), illicit["lat"].to_numpy(), np.ones(len(illicit))),
        "the chart's effort in the zone": spread(lon, lat, chart.effort_h[chart.zone]),
    }
    print(pd.DataFrame(places).T.to_string(float_format="{:.0f}".format))
    draw(fleets, chart, illicit, arguments.picture)
    print(f"\nPicture: {arguments.picture}")


if __name__ == "__main__":
    main()
