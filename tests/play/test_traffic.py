from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from darkwake.envs import rogue
from darkwake.envs.traffic import read_traffic
from darkwake.files import InputError
from darkwake.tracks import ReadOptions

START = pd.Timestamp("2024-03-01", tz="UTC")


def track(vessel, hours, lon=-19.0, lat=14.0, deg_per_h=0.05):
    hours = np.asarray(hours, float)
    lons = (lon + deg_per_h * (hours - hours[0]) + 180) % 360 - 180
    return pd.DataFrame(
        {"vessel_id": vessel, "timestamp": START + pd.to_timedelta(hours, "h"), "lon": lons, "lat": lat}
    )


def replay(chart, *tracks, start_s=START.timestamp()):  # noqa: B008
    return read_traffic(pd.concat(tracks), chart, 200, start_s, ReadOptions())


def test_a_vessel_moves_between_reports_and_is_absent_in_its_silences(run):
    traffic = replay(run.chart, track("a", [1, 2, 3, 9, 10]), track("b", range(20), lat=15))
    lons = [traffic.at(3600 * hour)[0, 0] for hour in (0, 1.5, 3, 4, 8.9, 9.5, 12)]
    assert lons == pytest.approx([np.nan, -18.975, -18.9, np.nan, np.nan, -18.575, np.nan], nan_ok=True)
    assert traffic.at(3600 * 12)[1] == pytest.approx([-18.4, 15])


def test_a_vessel_crosses_the_antimeridian_the_short_way(run):
    chart = replace(run.chart, grid=run.chart.grid._replace(west=177.0))
    assert replay(chart, track("a", range(5), lon=179.925)).at(1.5 * 3600)[0] == pytest.approx([180, 14])


def test_the_replay_starts_when_the_tracks_are_busy_and_not_at_a_stray_early_one(run):
    fleet = [track(f"v{k}", np.arange(9000.2, 9010), lat=14 + k / 10) for k in range(5)]
    traffic = replay(run.chart, track("stray", range(3)), *fleet, start_s=None)
    assert traffic.start_s == START.timestamp() + 9001 * 3600
    assert np.isfinite(traffic.at(0)).all() and len(traffic.at(0)) == 5


def test_tracks_that_would_show_nothing_are_refused(run):
    with pytest.raises(InputError, match="No track is on the chart of Senegal"):
        replay(run.chart, track("a", range(5), lon=30))
    with pytest.raises(InputError, match="from 2024-03-01 to 2024-03-02"):
        replay(run.chart, track("a", range(30)), start_s=1e9)


def test_replayed_vessels_count_in_the_rogue_envs_avoidance(new_game):
    boat = new_game("rogue").world.boats[0]
    game = new_game("rogue", tracks=track("a", range(4), boat["lon"], boat["lat"] + 4 / 60.04, 0), start="2024-03-01")
    game.voyage.advance(8 * 3600)
    assert game.voyage.totals[rogue.AVOIDANCE] == pytest.approx(-0.6 * 3, rel=1e-3)
