from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from darkwake.files import InputError
from darkwake.maps.storage import load_chart
from darkwake.tracks import TrackBatch, open_tracks
from darkwake.tracks.reception import Reception
from darkwake.tracks.silences import find_silences, read_coverage, survey

START = pd.Timestamp("2024-03-01", tz="UTC")
DAKAR = (-17.43, 14.68)


def voyage(vessel, legs, every_h=1 / 6, dark=(), heard=(), **columns):
    """Straight legs between (hour, lon, lat), without the positions that fall within each (from, to) of `dark`."""
    hours, lons, lats = np.transpose(legs)
    hour = np.arange(hours[0], hours[-1] + 1e-6, every_h)
    for start, end in dark:
        hour = hour[(hour <= start + 1e-6) | (hour >= end - 1e-6)]
    leg = np.minimum(np.searchsorted(hours, hour, "right"), len(hours) - 1)
    lat = np.interp(hour, hours, lats)
    east, north = (lons[leg] - lons[leg - 1]) * np.cos(np.radians(lat)), lats[leg] - lats[leg - 1]
    rows = pd.DataFrame({"hour": hour, "lon": (np.interp(hour, hours, lons) + 180) % 360 - 180, "lat": lat})
    rows["speed_kn"] = 60 * np.hypot(east, north) / (hours[leg] - hours[leg - 1])
    rows["course_deg"] = np.degrees(np.arctan2(east, north)) % 360
    rows = pd.concat([rows, pd.DataFrame({"hour": heard}, dtype=float)], ignore_index=True)
    times = START + pd.to_timedelta((rows.pop("hour") * 3600).round(), unit="s")
    return rows.assign(vessel_id=str(vessel), timestamp=times, **columns)


def wanderer(vessel, hours=120, start=0, **options):
    """Turns every six hours, somewhere in mid-Atlantic."""
    rng = np.random.default_rng(vessel)
    hour = np.linspace(start, start + hours, hours // 6 + 1)
    place = rng.uniform([-31, 9], [-29, 11]) + np.cumsum(rng.normal(0, 0.2, (len(hour), 2)), axis=0)
    return voyage(vessel, np.c_[hour, place], **options)


def silences_of(*voyages, chart=None, coverage=None, **options):
    batch = TrackBatch.from_frame(pd.concat(voyages))
    found = find_silences(batch, survey([batch], chart, coverage), **options)
    return found.assign(vessel=batch.tracks["vessel_id"].to_numpy()[found["track"]])


@pytest.fixture(scope="module")
def senegal():
    return load_chart()


def test_a_lone_vessel_s_silence_is_unexplained_and_takes_the_default_rate():
    (silence,) = silences_of(wanderer(1, dark=[(24, 54)])).itertuples()
    assert (silence.before, silence.after, silence.cause) == (144, 145, "")
    assert silence.hours == silence.unexplained_h == 30
    default = Reception().class_a
    expected = default.outage_shape / (default.outage_shape / default.outages_per_day + 90 / 24)
    assert silence.outages_per_day == pytest.approx(expected)


def test_other_outages_of_the_same_vessel_raise_its_rate():
    nightly = [(day * 24, day * 24 + 8) for day in range(5)]
    found = silences_of(wanderer(1, dark=nightly), wanderer(2, dark=[(30, 38)]))
    assert set(found["cause"]) == {""}
    rates = found.groupby("vessel")["outages_per_day"].first()
    assert rates["1"] == pytest.approx(4 / (80 / 24), rel=0.1)
    assert rates["2"] < 0.1


def test_messages_without_a_position_cut_a_silence():
    found = silences_of(
        wanderer(1, dark=[(10, 40)], heard=np.arange(11.0, 40)), wanderer(2, dark=[(50, 80)], heard=[60])
    )
    assert found[["cause", "unexplained_h"]].to_numpy().tolist() == [["heard", 1.0], ["", 20.0]]


def test_a_feed_outage_explains_only_its_own_hours():
    fleet = [wanderer(vessel, dark=[(40, 52)]) for vessel in range(8)]
    found = silences_of(*fleet, wanderer(9, dark=[(30, 60)])).set_index("vessel")
    assert set(found["cause"].drop("9")) == {"feed_outage"}
    assert found.loc["9", ["cause", "unexplained_h"]].tolist() == ["", 18]


def test_a_brief_feed_outage_does_not_halve_a_silence():
    fleet = [wanderer(vessel, dark=[(45, 45.34)]) for vessel in range(8)]
    assert silences_of(*fleet, wanderer(9, dark=[(30, 60)]))["unexplained_h"].tolist() == pytest.approx([30], abs=0.5)


@pytest.mark.parametrize(("dark", "heard"), [(3, 0), (6, 6), (8, 30)])
def test_boats_that_go_dark_together_are_no_feed_outage(dark, heard):
    found = silences_of(*(wanderer(vessel, dark=[(40, 60)] * (vessel < dark)) for vessel in range(dark + heard)))
    assert found["unexplained_h"].tolist() == [20] * dark


def test_a_satellite_s_blind_hours_do_not_excuse_missing_its_passes():
    blind = [(start + 1, start + 12) for start in range(0, 120, 12)]
    found = silences_of(*(wanderer(v, dark=blind) for v in range(8)), wanderer(9, dark=[*blind, (25, 96)]))
    assert found.loc[found["cause"] == "", ["vessel", "unexplained_h"]].to_numpy().tolist() == [["9", 71 - 22]]


def test_missed_polls_of_a_two_hourly_vms_are_usual_and_a_lost_day_is_not():
    fleet = [wanderer(vessel, every_h=2, dark=[(10 * vessel, 10 * vessel + 6)]) for vessel in range(1, 8)]
    found = silences_of(*fleet, wanderer(9, every_h=2, dark=[(50, 74)]))
    assert found["cause"].tolist() == ["usual_interval"] * 7 + [""]
    assert found["unexplained_h"].iloc[-1] == 24


def test_a_vessel_that_always_reports_rarely_is_not_dark():
    assert set(silences_of(wanderer(1, hours=240, every_h=12))["cause"]) == {"usual_interval"}


def test_silence_in_port_is_innocent_but_a_dark_passage_is_not(senegal):
    home = voyage(1, [(0, -18.5, 14.3), (10, *DAKAR), (60, *DAKAR), (70, -18.5, 14.3)], dark=[(11, 59)])
    slips_out = voyage(2, [(0, *DAKAR), (10, *DAKAR), (20, -18.5, 14.3), (70, -19, 14.3)], dark=[(10.34, 50)])
    moored = voyage(3, [(0, -18.5, 14.3), (10, *DAKAR), (12, *DAKAR)])
    found = silences_of(home, slips_out, moored, chart=senegal)
    assert found["cause"].tolist() == ["in_port", "", "in_port"]
    assert found["unexplained_h"][1] == pytest.approx(39.66, abs=0.2)


def shuttles(count, inner, outer, lats, **options):
    """Out along a parallel for 30 hours and back again, each setting off at another time."""
    return [
        voyage(
            v,
            [(3 * v, inner, lat), (3 * v + 30, outer, lat), (3 * v + 60, inner, lat), (200, inner + 0.01, lat)],
            **options,
        )
        for v, lat in enumerate(np.linspace(*lats, count))
    ]


@pytest.mark.parametrize("west", [-33.0, 178.5])
def test_leaving_the_export_s_box_is_innocent_and_going_dark_inside_it_is_not(west):
    fleet = [rows[(rows["lon"] - west) % 360 < 10] for rows in shuttles(5, west + 2, west - 2, (-35, -29))]
    rogue = voyage(9, [(0, west + 2, -32), (20, west + 0.1, -32), (200, west + 2, -32)], dark=[(15, 40)])
    assert silences_of(*fleet, rogue)["cause"].tolist() == ["left_area"] * 5 + [""]
    assert silences_of(fleet[0])["cause"].tolist() == [""]


def test_leaving_an_export_of_the_zone_alone_is_innocent(senegal):
    fleet = [
        rows[shapely.contains_xy(senegal.zone_outline, rows["lon"], rows["lat"])]
        for rows in shuttles(5, -18.0, -21.4, (13.9, 15.9))
    ]
    assert silences_of(*fleet, chart=senegal)["cause"].tolist() == ["left_area"] * 5


def test_vanishing_into_the_zone_is_never_excused_by_nobody_being_heard_there(senegal):
    fleet = [
        rows[~shapely.contains_xy(senegal.zone_outline, rows["lon"], rows["lat"])]
        for rows in shuttles(10, -21.4, -18.0, (14.0, 15.0))
    ]
    assert silences_of(*fleet, chart=senegal)["cause"].tolist() == [""] * 10


def fan(count):
    """From Dakar to 100 nm out and back, on courses from south-west to north-west."""
    for vessel, course in enumerate(np.radians(np.linspace(220, 320, count))):
        far, start = np.add(DAKAR, [1.7 * np.sin(course), 1.7 * np.cos(course)]), 3 * vessel
        yield voyage(vessel, [(start, *DAKAR), (start + 15, *far), (start + 30, *DAKAR), (200, *DAKAR)])


def in_range(rows):
    return rows[np.hypot(rows["lon"] - DAKAR[0], rows["lat"] - DAKAR[1]) < 0.75]


def test_sailing_out_of_range_is_innocent_unless_others_are_heard_there(senegal):
    causes = silences_of(*map(in_range, fan(12)), chart=senegal)["cause"]
    # Due west, the circle can't be told from the side of a box.
    assert set(causes) <= {"out_of_range", "left_area"} and (causes == "out_of_range").sum() >= 6
    mixed = [in_range(rows) if vessel % 2 else rows for vessel, rows in enumerate(fan(12))]
    assert silences_of(*mixed, chart=senegal)["cause"].tolist() == [""] * 6


def test_a_vessel_that_stays_silent_has_an_open_silence():
    fleet = [wanderer(vessel) for vessel in range(6)]
    (silence,) = silences_of(*fleet, wanderer(9, hours=72)).itertuples()
    assert (silence.vessel, silence.after, silence.unexplained_h, silence.cause) == ("9", -1, 48, "")


def test_as_of_looks_no_further():
    rows = wanderer(1, dark=[(24, 54), (80, 90)])
    (silence,) = silences_of(rows, as_of=START + pd.Timedelta(hours=44)).itertuples()
    assert (silence.after, silence.hours) == (-1, 20)
    later = (START + pd.Timedelta(hours=150)).timestamp()
    assert silences_of(rows, as_of=later)["unexplained_h"].tolist() == [30, 10, 30]
    assert set(silences_of(*map(wanderer, range(6)), as_of=later)["cause"]) == {"between_extracts"}


def test_tracks_that_are_all_windows_do_not_end_in_silence():
    found = silences_of(*(wanderer(vessel, start=20 * vessel) for vessel in range(8)))
    assert set(found["cause"]) == {"between_extracts"}


def test_months_are_a_cut_but_weeks_are_dark():
    rows = wanderer(1, hours=24 * 150, every_h=1, dark=[(24, 24 * 29), (24 * 40, 24 * 140)])
    assert silences_of(rows)["cause"].tolist() == ["", "between_extracts"]


def test_coverage_gives_cuts_that_cannot_be_inferred(tmp_path):
    path = tmp_path / "coverage.csv"
    path.write_text("From;To;MMSI\n01/03/2024;01/03/2024;\n04/03/2024;20/03/2024 00:00;\n01/03/2024;05/03/2024;2\n")
    found = silences_of(wanderer(1, dark=[(23, 72)]), wanderer(2, dark=[(23, 72)]), coverage=read_coverage(path))
    closed = found[found["after"] >= 0]
    assert closed[["cause", "unexplained_h"]].to_numpy().tolist() == [["between_extracts", 1], ["", 49]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,vessel\n2024-03-01,1\n", "no column `to`"),
        ("from,to\n2024-03-05,2024-03-01\n", "backwards"),
        ("from,to,vessel\n,,1\n", "no periods"),
        ("from,to\n2024-03-05,soon\n", "soon"),
        ("from,to\n2019-03-01,2019-03-05\n", "no period within"),
    ],
)
def test_bad_coverage_is_refused(tmp_path, text, message):
    (path := tmp_path / "coverage.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        silences_of(wanderer(1), coverage=read_coverage(path))


def test_the_survey_learns_a_class_s_outages_from_a_fleet_in_any_batches():
    rng = np.random.default_rng(0)
    dark = [[(hour, hour + 10) for hour in rng.uniform(0, 20) + np.array([0, 40, 80])] for _ in range(30)]
    batch = TrackBatch.from_frame(pd.concat([wanderer(v, dark=dark[v], transponder="B") for v in range(30)]))
    whole, parts = survey([batch]), survey([batch.select(range(k, k + 10)) for k in (0, 10, 20)])
    assert whole.reception == parts.reception
    assert whole.reception.class_b.outages_per_day == pytest.approx(3 / (90 / 24), rel=0.15)
    assert replace(whole.reception, class_b=Reception().class_b) == Reception()


def test_tracks_without_positions_have_no_silences():
    mute = wanderer(1, heard=[1, 2]).tail(2)
    assert silences_of(mute).empty
    assert silences_of(mute, wanderer(2, dark=[(5, 10)]))["vessel"].tolist() == ["2"]


def real_silences(path):
    with open_tracks(path) as fleet:
        (batch,) = fleet.batches()
    found = find_silences(batch, survey([batch]))
    vessel = batch.tracks["vessel_id"].to_numpy()[found["track"]]
    return found.assign(vessel=vessel, start=pd.to_datetime(found["start_s"], unit="s"))


def test_the_jiggers_cuts_are_inferred_and_their_gaps_are_kept(data):
    found = real_silences(data / "tracks/dark_vessels/gfw_jac_squid_jiggers.parquet")
    assert "" not in set(found.loc[found["hours"] > 30 * 24, "cause"])
    gaps = found.query("vessel == '150402944' and '2023-01-29' < start < '2023-02-09' and hours > 12")
    assert gaps["unexplained_h"].round().tolist() == [26, 28, 67, 112]


def test_five_day_extracts_keep_their_gaps_and_have_no_open_ones(data):
    found = real_silences(data / "ranking/border_dev.parquet").query("hours >= 6")
    assert (found.loc[found["after"] >= 0, "cause"] == "").mean() > 0.99
    assert "" not in set(found.loc[found["after"] < 0, "cause"])
