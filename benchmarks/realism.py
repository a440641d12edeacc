"""How far generated tracks lie from real fishing fleets, against how far those fleets lie from each other."""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from darkwake.agents import load_run
from darkwake.agents.synthetic import generate
from darkwake.maps.picture import draw_chart
from darkwake.tracks import open_tracks
from darkwake.tracks.labelled import join_batches
from darkwake.tracks.reception import OUTAGE_H
from darkwake.workflows.calibration.realism import LONGEST_GAP_H, MEASURES, Spread, distances, spreads_of

FLEETS = {
    "raw": "tracks/unlabelled/gfw_raw_messages_jan2021.parquet",
    "jiggers": "tracks/dark_vessels/gfw_jac_squid_jiggers.parquet",
    "labelled": "tracks/fishing_labels/gfw_pybossa_2016_05_18.zip",
}
"""Of the raw messages, which the reception model was fitted to, only vessels that declare themselves as fishing."""
DAYS, LEAST_POSITIONS, SQUARE_DEG = 9, 100, 0.5


def measure(tracks, ship_type=None):
    """Each measure's values and weights, over the hulls with enough positions."""
    with open_tracks(tracks) as fleet:
        batch = join_batches(list(fleet.batches()))
    wanted = (np.diff(batch.starts) >= LEAST_POSITIONS) & (
        batch.tracks["ship_type"] == ship_type if ship_type else True
    )
    spreads = spreads_of(batch.select(wanted))
    print(f"{Path(tracks).name}: {wanted.sum()} hulls, {len(spreads['gap length'].values):,} gaps")
    return spreads


def control():
    """A crude simulator: any speed to 12 knots, any turn, hourly reports, and gaps of any length."""
    even = np.linspace(0, 1, 1000)
    values = (
        12 * even,
        180 * even,
        np.full(1000, np.log10(3600)),
        np.log10(OUTAGE_H + even * (LONGEST_GAP_H - OUTAGE_H)),
    )
    return {name: Spread(value, np.ones(1000)) for name, value in zip(MEASURES, values, strict=True)}


def compare(fleets):
    """Wasserstein distances between pairs of fleets, and the ratios of their means."""

    def table(pairs):
        return pd.DataFrame({f"{one} - {other}": distances(fleets[one], fleets[other]) for one, other in pairs}).T

    real = table(combinations(FLEETS, 2))
    ours, crude = (table((made, name) for name in FLEETS) for made in ("ours", "control"))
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
