"""Cleaning, on tracks whose truth is known because we drew them."""

import numpy as np
import pandas as pd
import pytest
from pyproj import Geod

from darkwake.files import InputError
from darkwake.tracks import ReadOptions, open_tracks, read_tracks

START = pd.Timestamp("2024-03-15", tz="UTC")


def steaming(count=200, minutes=10.0, knots=6.0, lon=-18.0, lat=10.0, after_h=0.0, vessel="663000001"):
    """Due north, where a mile is a minute of latitude."""
    hours = np.arange(count) * minutes / 60
    times = START + pd.to_timedelta(np.round((hours + after_h) * 3600), "s")
    columns = {"lon": lon, "lat": lat + knots * hours / 60, "speed": knots, "course": 0.0}
    return pd.DataFrame({"mmsi": vessel, "timestamp": times} | columns)


def cleaned(*parts):
    with open_tracks(pd.concat(parts, ignore_index=True)) as fleet:
        (batch,) = fleet.batches()
    assert sum(fleet.account.values()) == sum(map(len, parts))
    return batch, {reason: count for reason, count in fleet.account.items() if count}


def seconds(frame):
    return (frame["timestamp"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds().tolist()


def test_order_and_repeats_of_rows_change_nothing():
    track = pd.concat([steaming(), steaming(vessel="7", lon=3.0), steaming(20, lon=-18.001)], ignore_index=True)
    messy = pd.concat([track, track[::7]]).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(read_tracks(messy), read_tracks(track))
    assert cleaned(messy)[1] == {"kept": 400, "repeat": 80}


def test_not_available_positions_are_heard_and_other_values_derived():
    track = steaming()
    track.loc[10, ["lon", "lat"]] = 181, 91
    track.loc[11, ["lon", "lat"]] = 0, 0
    track.loc[12, "lat"] = np.nan
    track.loc[20:23, "speed"] = 102.3, 51.2, 63, -1
    track.loc[30:31, "course"] = 360, 409.5
    batch, account = cleaned(track)
    assert account == {"kept": 197, "no position": 3}
    assert batch.heard_s.tolist() == seconds(track[10:13])
    assert batch.speed_kn == pytest.approx(6, rel=1e-3)
    assert batch.course_deg == pytest.approx(0)


def test_derived_speed_and_course_match_a_geodesic_across_the_antimeridian():
    lon, lat, _ = Geod(ellps="WGS84").fwd([179.8] * 30, [-17.0] * 30, [80.0] * 30, np.arange(30) * 1.5 * 1852)
    batch, account = cleaned(steaming(30).assign(lon=lon, lat=lat).drop(columns=["speed", "course"]))
    assert account == {"kept": 30}
    assert batch.lon.min() < -179 < 179 < batch.lon.max()
    assert batch.speed_kn == pytest.approx(9, rel=0.005)
    assert batch.course_deg == pytest.approx(80, abs=0.3)


def test_speed_after_a_silence_comes_from_the_next_leg():
    batch, _ = cleaned(*(steaming(5, after_h=hours).drop(columns="speed") for hours in (0, 20)))
    assert batch.speed_kn == pytest.approx(6, rel=1e-3)


@pytest.mark.parametrize("rows", [[0], [199], [100], [100, 101, 102], list(range(50, 70)), list(range(3, 200, 13))])
@pytest.mark.parametrize("east_deg", [0.3, 2.0, 90.0])
def test_wild_fixes_make_no_gap_and_no_hull(rows, east_deg):
    track = steaming(minutes=2)
    track.loc[rows, "lon"] += east_deg
    batch, account = cleaned(track)
    assert account == {"kept": 200 - len(rows), "wild position": len(rows)}
    assert batch.heard_s.tolist() == seconds(track.loc[rows])
    assert set(batch.lon) == {-18.0}


@pytest.mark.parametrize("count", [1, 8])
def test_wild_fixes_that_end_a_long_silence_do_not_capture_the_track(count):
    wild = steaming(count, minutes=1, lon=-25.0, after_h=80)
    batch, account = cleaned(steaming(), wild, steaming(lat=13.0, after_h=80.2))
    assert account == {"kept": 400, "wild position": count}
    assert set(batch.lon) == {-18.0}


def test_an_old_wild_fix_does_not_capture_the_track_after_a_long_silence():
    first = steaming()
    first.loc[190, "lon"] = -30.0
    batch, account = cleaned(first, steaming(lon=-30.0, lat=13.0, after_h=2000))
    assert account == {"kept": 399, "wild position": 1}
    assert batch.segment.tolist() == [0] * 199 + [1] * 200


def test_a_dash_too_fast_for_this_vessel_is_wild_but_a_ferry_is_not():
    slow = steaming(minutes=60, knots=3)
    slow.loc[100, "lon"] += 0.5  # 30 miles out and back, an hour each way.
    assert cleaned(slow)[1] == {"kept": 199, "wild position": 1}
    ferry = steaming(minutes=30).assign(lat=10 + np.arange(200) % 2 * 20 / 60, speed=40.0)
    assert cleaned(ferry)[1] == {"kept": 200}


def test_a_latitude_whose_sign_flips_is_no_second_hull():
    track = steaming(2000, minutes=1)
    track.loc[1::3, "lat"] *= -1
    assert cleaned(track)[1] == {"kept": 1333, "wild position": 667}


def test_a_receiver_with_a_slow_clock_is_no_second_hull():
    track = steaming(600, minutes=1, knots=10)
    late = track[::2].assign(timestamp=lambda rows: rows["timestamp"] + pd.Timedelta(seconds=910))
    batch, _ = cleaned(track, late)
    assert len(batch.tracks) == 1
    assert set(seconds(track)) <= set(batch.time_s)


@pytest.mark.parametrize(("east_deg", "minutes"), [(0.5, 10), (5, 10), (100, 10), (5, 120), (5, 1)])
def test_hulls_on_one_id_get_a_track_each(east_deg, minutes):
    one = steaming(200, minutes, knots=4)
    two = steaming(120, minutes, knots=4, lon=-18 + east_deg, after_h=20.3 * minutes / 60)
    batch, account = cleaned(one, two)
    assert account == {"kept": 320}
    assert batch.tracks[["hull", "shared_id"]].to_numpy().tolist() == [[0, True], [1, True]]
    assert batch.time_s.tolist() == seconds(one) + seconds(two)


def test_a_hull_that_appears_while_the_first_is_silent_does_not_take_its_track():
    one = steaming(300).drop(range(100, 130))
    two = steaming(150, lon=-17.0, lat=11.6, after_h=20.05)
    batch, _ = cleaned(one, two)
    assert batch.time_s.tolist() == seconds(one) + seconds(two)


def test_hulls_one_after_the_other_are_not_a_shared_id():
    batch, account = cleaned(steaming(), steaming(100, lon=60.0, after_h=34))
    assert account == {"kept": 300}
    assert batch.tracks[["hull", "shared_id"]].to_numpy().tolist() == [[0, False], [1, False]]


def test_a_day_at_a_false_place_leaves_no_gap_in_the_true_track():
    track = steaming(600)
    track.loc[200:343, "lon"] = 60.0
    batch, _ = cleaned(track)
    assert not batch.tracks["shared_id"].any()
    assert batch.select([0]).heard_s.tolist() == seconds(track[200:344])


def test_long_range_reports_count_only_where_there_is_nothing_better():
    track = steaming(40).assign(type="AIS.1")
    track.loc[[5, *range(20, 40)], "type"] = "AIS.27"
    assert cleaned(track)[1] == {"kept": 34, "coarse position": 6}


def test_a_users_own_codes_in_a_column_called_type_lose_no_vessel():
    types = {"663000001": "4", "7": "9", "2190065": "4", "002190064": "4", "992191000": "21", "8": "AIS.4"}
    rows = pd.concat([steaming(3, vessel=vessel).assign(type=kind) for vessel, kind in types.items()])
    kept = read_tracks(rows)
    assert set(kept["vessel_id"]) == {"663000001", "7"}
    assert not kept["transponder"].str.len().any()
    assert set(read_tracks(rows.rename(columns={"mmsi": "boat"}))["vessel_id"]) == {"663000001", "7", "2190065"}
    assert read_tracks(rows.rename(columns={"type": "msg_type"})).empty
    assert read_tracks(rows, ReadOptions(columns={"message_type": "type"})).empty


def test_a_vessel_without_a_position_is_still_listed():
    batch, _ = cleaned(steaming(3, vessel="A").assign(lat=91.0), steaming(3, vessel="B"))
    assert batch.tracks["vessel_id"].tolist() == ["A", "B"]
    assert batch.starts.tolist() == [0, 0, 3]
    assert batch.heard_starts.tolist() == [0, 3, 3]


def test_small_batches_hold_whole_vessels_and_give_the_same_tracks(tmp_path):
    fleet_rows = pd.concat([steaming(10 + 7 * k, lon=k, vessel=f"v{k * 7 % 30}").assign(name=k) for k in range(30)])
    for number, part in fleet_rows.sample(frac=1, random_state=1).groupby(np.arange(len(fleet_rows)) % 9):
        part.to_csv(tmp_path / f"{number}.csv", index=False)
    with open_tracks(tmp_path, batch_rows=300) as fleet:
        passes = [[batch.to_frame() for batch in fleet.batches()] for _ in range(2)]
    assert max(map(len, passes[0])) <= 300
    assert sum(frame["vessel_id"].nunique() for frame in passes[0]) == 30
    for frames in passes:
        pd.testing.assert_frame_equal(pd.concat(frames, ignore_index=True), read_tracks(fleet_rows))


def test_rows_that_spill_to_disk_come_back_the_same(monkeypatch):
    expected = read_tracks(steaming())
    monkeypatch.setattr("darkwake.files.scratch._IN_MEMORY_BYTES", 2000)
    pd.testing.assert_frame_equal(read_tracks(steaming()), expected)


def test_too_many_rows_of_one_id_are_refused(monkeypatch):
    monkeypatch.setattr("darkwake.tracks.sorting.MOST_ROWS_OF_ONE_ID", 100)
    with pytest.raises(InputError, match="663000001 has 200 rows"):
        read_tracks(steaming())


@pytest.mark.parametrize(("unit", "factor"), [("km/h", 1.852), ("m/s", 0.51444), ("kn/10", 10), ("mph", 1.15078)])
def test_speeds_in_another_unit_are_refused_with_the_option_that_reads_them(unit, factor):
    track = steaming().assign(speed=6 * factor)
    with pytest.raises(InputError, match=f"pass --speed-unit {unit}"):
        read_tracks(track)
    assert read_tracks(track, ReadOptions(speed_unit=unit))["speed_kn"].to_numpy() == pytest.approx(6, rel=1e-4)
    assert read_tracks(track, ReadOptions(speed_unit="derive"))["speed_kn"].to_numpy() == pytest.approx(6, rel=1e-3)
    assert unit in read_tracks(track, ReadOptions(speed_unit="kn")).attrs["notes"][0]


def test_one_faulty_log_does_not_condemn_a_fleet():
    good = [steaming(lon=k, vessel=str(k)) for k in range(4)]
    assert cleaned(steaming(5000, knots=3).assign(speed=9.0), *good)[1] == {"kept": 5800}


def test_squid_jiggers(data):
    path = data / "tracks/dark_vessels/gfw_jac_squid_jiggers.parquet"
    tracks = read_tracks(path)
    hulls = tracks.groupby("vessel_id").agg({"hull": "nunique", "shared_id": "all"})
    assert hulls.to_numpy().tolist() == [[1, False], [1, False], [2, True]]
    day = tracks[(tracks["vessel_id"] == "150402951") & (tracks["timestamp"].dt.strftime("%F") == "2021-01-04")]
    assert -46.1 < day["lat"].min() < day["lat"].max() < -45  # The wild fix is at -43.6.
    assert len(tracks) > 0.999 * len(pd.read_parquet(path))


def test_sokone_loses_only_repeats(data):
    with open_tracks(data / "tracks/west_africa/senegal_663092000_SOKONE_2021.jsonl") as fleet:
        assert (fleet.account["kept"], fleet.account["repeat"], fleet.account["no position"]) == (1483 - 110, 110, 338)
        assert fleet.tracks.to_numpy().tolist() == [["663092000", 0, False, "SOKONE", "SN", "fishing", "A", 1373]]


def test_the_border_benchmark_loses_next_to_nothing(data):
    with open_tracks(data / "ranking/border_dev.parquet") as fleet:
        assert len(fleet.tracks) == 2000
        assert fleet.account["kept"] > 0.9999 * sum(fleet.account.values())


def test_a_state_that_the_file_names_goes_before_that_of_an_id_like_an_mmsi():
    rows = pd.DataFrame({"mmsi": ["224000123", "224000124", "224000125", "X1"], "flag": ["SEN", "", "??", "??"]})
    tracks = read_tracks(rows.assign(timestamp="2024-03-15 08:00", lon=-18, lat=14))
    assert tracks["flag"].tolist() == ["SN", "ES", "ES", "??"]
