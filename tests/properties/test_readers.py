"""Any tracks come back from any format, and any damage to a file ends in an account or a message."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from darkwake.files import InputError
from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks import ReadOptions, open_tracks, read_tracks
from darkwake.tracks.writing import TRACK_COLUMNS, track_writer

KNOTS = ReadOptions(speed_unit="kn")
FORMATS = ["csv", "csv.gz", "parquet", "geojson", "nmea"]
names = st.text("=+-@'\",;|\\ éЖ海A1", max_size=8).map(lambda text: f"{text.lstrip()}X")


@st.composite
def fleets(draw):
    """A few vessels that could have sailed so, anywhere and in any year, with values that NMEA can hold."""
    vessels = []
    for mmsi in sorted(draw(st.sets(st.integers(1, 799_999_999), min_size=1, max_size=3))):
        steps_s = np.array(draw(st.lists(st.integers(1, 200_000), min_size=1, max_size=5)))
        lon, lat = (
            draw(st.floats(-180, 180) | st.just(179.9999)),
            draw(st.floats(1, 85)) * draw(st.sampled_from([-1, 1])),
        )
        columns = {
            "vessel_id": f"{mmsi:09}",
            "timestamp": pd.to_datetime(draw(st.integers(10**9, 2 * 10**9)) + steps_s.cumsum(), unit="s", utc=True),
            "lon": wrap_deg(np.round(lon + 1e-4 * np.arange(len(steps_s)), 4)).round(4),
            "lat": round(lat, 4),
            "speed_kn": draw(st.integers(0, 300)) / 10,
            "course_deg": draw(st.integers(0, 3599)) / 10,
            "name": draw(names),
        }
        vessels.append(pd.DataFrame(columns))
    return pd.concat(vessels, ignore_index=True)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks")

    def save(rows, name):
        with track_writer(folder / name, overwrite=True) as writer:
            writer.write(rows)
        return folder / name

    return save


@given(fleets(), st.sampled_from(FORMATS), st.sampled_from(FORMATS), st.randoms(use_true_random=False))
def test_rows_come_back_in_any_order_from_any_two_formats_that_overlap(saved, rows, one, other, random):
    shuffled, cut = rows.iloc[random.sample(range(len(rows)), len(rows))], random.randrange(len(rows))
    read = read_tracks([saved(shuffled[: cut + 1], f"a.{one}"), saved(shuffled[cut:], f"b.{other}")], KNOTS)
    columns = [*TRACK_COLUMNS, *["name"] * ("nmea" not in (one, other))]
    pd.testing.assert_frame_equal(read[columns], rows[columns], check_dtype=False, rtol=0, atol=1e-6)
    assert read.attrs["account"]["repeat"] == 1 and sum(read.attrs["account"].values()) == len(rows) + 1


@given(fleets(), st.sampled_from(FORMATS), st.floats(0, 1), st.sampled_from([0, 1, 7, 10**6]), st.binary(max_size=3))
def test_a_damaged_file_is_accounted_for_or_refused_by_name(saved, rows, form, where, lost, inserted):
    path = saved(rows, f"damaged.{form}")
    content = path.read_bytes()
    at = int(where * len(content))
    path.write_bytes(content[:at] + inserted + content[at + lost :])
    try:
        with open_tracks(path, KNOTS) as fleet:
            (batch,) = fleet.batches()
    except InputError as error:
        assert path.name in str(error)
    else:
        assert len(batch.lon) == fleet.account["kept"] <= len(rows)
        assert (np.abs(batch.lon) <= 180).all() and (np.abs(batch.lat) <= 90).all() and np.isfinite(batch.time_s).all()


@given(fleets(), st.floats(0, 1, exclude_max=True))
def test_a_compressed_file_that_is_cut_short_is_never_taken_for_whole(saved, rows, where):
    path = saved(rows, "cut.csv.gz")
    content = path.read_bytes()
    assert len(gzip.decompress(content).splitlines()) == len(rows) + 1
    path.write_bytes(content[: int(where * len(content))])
    with pytest.raises(InputError, match=path.name):
        read_tracks(path)
