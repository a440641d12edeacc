import runpy
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from darkwake.files import InputError
from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.reception import Reception, Voyages, hear
from darkwake.tracks.reception_fit import fit_class, fit_reception, intervals

NO_LOSS = {"fades_per_day": 0.0, "outages_per_day": 0.0}


def eastbound(vessels=1, hours=48, transponder="A", lon=0.0, dark=(0, 0), port=(0, 0)):
    """Along the equator at 6 kn, with one state an hour."""
    hour = np.tile(np.arange(hours + 1.0), vessels)
    return Voyages(
        pd.DataFrame({"vessel_id": np.arange(vessels).astype(str), "transponder": transponder}),
        np.arange(vessels + 1) * (hours + 1),
        hour * 3600,
        (lon + hour * 6 / 60.04 + 180) % 360 - 180,
        np.zeros_like(hour),
        np.full_like(hour, 6.0),
        np.full_like(hour, 90.0),
        ~((hour >= dark[0]) & (hour < dark[1])),
        (hour >= port[0]) & (hour < port[1]),
    )


def test_positions_follow_the_voyage_across_the_antimeridian():
    heard = hear(eastbound(lon=179.0), Reception(), np.random.default_rng(0), 60, noise_m=20.0, **NO_LOSS)
    error_m = 1852 * distance_nm(heard.lon, heard.lat, 179.0 + heard.time_s / 3600 * 6 / 60.04, 0.0)
    assert np.sqrt(np.mean(error_m**2) / 2) == pytest.approx(20, rel=0.2)
    assert len(heard.time_s) == pytest.approx(48 * 60, abs=10)
    assert heard.lon.min() >= -180 and heard.lon.max() < 180


def test_nothing_is_heard_while_dark():
    heard = hear(eastbound(200, dark=(10, 30)), Reception(), np.random.default_rng(0), heard_share=1.0)
    for time_s in (heard.time_s, heard.heard_s):
        assert len(time_s) and not np.any((time_s >= 10 * 3600) & (time_s < 30 * 3600))


def test_a_stay_in_port_is_heard_or_silent_as_a_whole():
    heard = hear(
        eastbound(400, port=(10, 30)), Reception(), np.random.default_rng(0), 3600, port_silent_share=0.3, **NO_LOSS
    )
    in_port = np.add.reduceat((heard.time_s >= 10 * 3600) & (heard.time_s < 30 * 3600), heard.starts[:-1])
    assert np.mean(in_port == 0) == pytest.approx(0.3, abs=0.07)
    assert in_port[in_port > 0].min() >= 19


def test_a_seed_fixes_the_result():
    first, again, other = (hear(eastbound(5), Reception(), np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.lon, again.lon)
    assert not np.array_equal(first.time_s, other.time_s)


def test_each_vessel_can_have_its_own_interval_and_outages():
    heard = hear(
        eastbound(2, hours=24 * 200),
        Reception(),
        np.random.default_rng(0),
        np.array([600.0, 1800.0]),
        outages_per_day=np.array([0.0, 2.0]),
        fades_per_day=0.0,
    )
    clear, broken = (steps["hours"] for _, steps in intervals(heard).groupby("track"))
    assert [clear.median(), broken.median()] == pytest.approx([1 / 6, 1 / 2], rel=0.02)
    assert clear.max() < 0.2
    assert (broken >= 3).sum() / (broken[broken < 3].sum() / 24) == pytest.approx(2.0, rel=0.2)


def test_vms_keeps_to_its_polls():
    hours = intervals(hear(eastbound(50, 240, "VMS"), Reception(), np.random.default_rng(0)))["hours"]
    assert np.abs(hours / 2 - np.round(hours / 2)).max() < 0.03
    assert np.mean(hours > 3) == pytest.approx(0.035, abs=0.015)


def test_fitting_recovers_the_settings_that_made_the_tracks():
    true = replace(Reception().class_a, outages_per_day=0.8, outage_shape=1.0, outage_h=8.0, outage_spread=0.8)
    steps = intervals(hear(eastbound(300, 24 * 20), Reception(class_a=true), np.random.default_rng(0)))
    steps["moored"] = steps["still"] = steps["track"] < 10
    fitted = fit_class(steps)
    for name in ("outages_per_day", "outage_shape", "outage_h", "outage_spread", "interval_s", "fade_h"):
        assert getattr(fitted, name) == pytest.approx(getattr(true, name), rel=0.25), name


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="at least 60"):
        hear(eastbound(), Reception(), np.random.default_rng(0), 5)
    with pytest.raises(TypeError, match="outage_rate"):
        hear(eastbound(), Reception(), np.random.default_rng(0), outage_rate=1.0)
    with pytest.raises(InputError, match="noise_m"):
        replace(Reception().class_a, noise_m=-1)


def test_the_defaults_are_what_the_script_fits(data):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "fit_reception.py"))
    for kind, steps in script["read_classes"](data / script["MESSAGES"]).items():
        assert asdict(fit_class(steps)) == pytest.approx(asdict(Reception().of(kind)), rel=0.15)


def test_a_fleets_own_reception_is_fitted_however_rarely_it_reports():
    true = replace(Reception().vms, interval_s=3600.0, outages_per_day=0.4, outage_shape=2.0, outage_h=20.0)
    steps = intervals(hear(eastbound(400, 24 * 5, "VMS"), Reception(vms=true), np.random.default_rng(0)))
    fitted = fit_reception(steps.assign(transponder="VMS"), Reception())
    assert fitted == replace(Reception(), vms=fitted.vms)
    for name in ("interval_s", "outages_per_day", "outage_h"):
        assert getattr(fitted.vms, name) == pytest.approx(getattr(true, name), rel=0.25), name


def test_a_feed_without_a_loss_is_fitted_too():
    steps = intervals(hear(eastbound(30, 24 * 5), Reception(), np.random.default_rng(0), 600, **NO_LOSS))
    fitted = fit_reception(steps.assign(transponder="A"), Reception()).class_a
    assert fitted.interval_s == pytest.approx(600, rel=0.05) and fitted.irregularity < 0.05
    assert fitted.outages_per_day < 0.1 and fitted.outage_h == Reception().class_a.outage_h


def test_a_clock_that_misses_ticks_is_imitated_with_no_interval_shorter_than_a_tick():
    heard = hear(eastbound(60, 24 * 3), Reception(), np.random.default_rng(0), 600, **NO_LOSS)
    steps = intervals(heard).assign(transponder="A")
    steps["hours"] *= np.random.default_rng(0).geometric(0.9, len(steps))
    made = hear(eastbound(60, 24 * 3), fit_reception(steps, Reception()), np.random.default_rng(1))
    assert (3600 * intervals(made)["hours"].quantile([0.05, 0.5])).tolist() == pytest.approx([600, 600], rel=0.15)
