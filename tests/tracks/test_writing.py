"""What darkwake writes, it and other programs read back the same."""

import csv
import json
import re

import numpy as np
import pandas as pd
import pyais
import pyarrow.parquet as pq
import pytest

from darkwake.files import InputError
from darkwake.tracks import TrackBatch, clean_tracks, open_tracks, read_tracks
from darkwake.tracks.reading import read_table
from darkwake.tracks.writing import track_writer, write_csv

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "'=quoted", 'say "hi", twice', "007", "é"]


@pytest.fixture
def frame():
    times = pd.date_range("2024-03-15", periods=6, freq="10min", tz="UTC", unit="us")
    rows = {"lon": -17.5, "lat": np.round(-14.5 + np.arange(6) / 100, 2), "speed_kn": 3.6, "course_deg": 0.7}
    return pd.concat(
        [pd.DataFrame({"vessel_id": vessel, "timestamp": times, **rows, "transponder": kind}) for vessel, kind in
         (("006630001", "A"), ("227302000", "B"))],
        ignore_index=True,
    )  # fmt: skip


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".csv.gz", ".geojson", ".nmea"])
def test_tracks_written_in_parts_read_back(frame, tmp_path, suffix):
    with track_writer(tmp_path / f"fleet{suffix}") as writer:
        for part in (frame[:0], frame[:5], frame[5:]):
            writer.write(part)
    pd.testing.assert_frame_equal(read_tracks(tmp_path / f"fleet{suffix}")[frame.columns], frame)


def test_other_programs_read_the_geojson_and_the_nmea(frame, tmp_path):
    import pyogrio

    for name in ("fleet.geojson", "fleet.nmea"):
        with track_writer(tmp_path / name) as writer:
            writer.write(frame)
    assert pyogrio.read_dataframe(tmp_path / "fleet.geojson").geometry.y.tolist() == frame["lat"].tolist()
    for message, row in zip(pyais.FileReaderStream(tmp_path / "fleet.nmea"), frame.itertuples(), strict=True):
        report = message.decode()
        message.tag_block.init()
        assert message.is_valid and message.tag_block.is_valid
        assert int(message.tag_block.receiver_timestamp) == row.timestamp.timestamp()
        assert (report.mmsi, report.lon, report.lat) == (int(row.vessel_id), row.lon, row.lat)
        assert (report.speed, report.course, report.msg_type) == (3.6, 0.7, {"A": 1, "B": 18}[row.transponder])


def test_a_failed_write_leaves_nothing_and_a_result_is_not_replaced(frame, tmp_path):
    with pytest.raises(InputError, match="nine digits"), track_writer(tmp_path / "fleet.nmea") as writer:
        writer.write(frame)
        writer.write(frame.assign(vessel_id="pirogue"))
    assert not list(tmp_path.iterdir())
    clean_tracks(frame, tmp_path / "fleet.csv")
    with pytest.raises(InputError, match="--overwrite"):
        clean_tracks(frame, tmp_path / "fleet.csv")
    with pytest.raises(InputError, match=r"End it in \.parquet"):
        clean_tracks(frame, tmp_path / "fleet.docx")


def test_text_stays_text_in_a_spreadsheet_and_reads_back(frame, tmp_path):
    path = tmp_path / "table.csv"
    write_csv(frame[: len(FORMULAS)].assign(vessel_id=FORMULAS, **{"=name": "a;=1+1"}), path)
    for delimiter in ",;":
        with path.open(encoding="utf-8", newline="") as stream:
            cells = {cell for row in csv.reader(stream, delimiter=delimiter) for cell in row}
        assert all(re.fullmatch(r"-[\d.]+", cell) for cell in cells if cell.startswith(("=", "+", "-", "@")))
    assert read_table(path)["vessel_id"].tolist() == FORMULAS
    assert read_tracks(path)["vessel_id"].tolist() == sorted(FORMULAS)
    assert pd.read_csv(path)["lon"].tolist() == [-17.5] * len(FORMULAS)


def silences_h(source):
    with open_tracks(source) as fleet:
        (batch,) = fleet.batches()
    steps = np.diff(np.sort(np.concatenate([batch.time_s, batch.heard_s])))
    return (steps[steps > 600] / 3600).tolist()


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".geojson", ".nmea"])
def test_a_cleaned_file_has_no_silence_that_the_raw_one_lacked(tmp_path, suffix):
    minutes = np.concatenate([np.arange(0, 1200, 3), np.arange(1500, 2400, 3)])
    raw = pd.DataFrame({"mmsi": "663092000", "timestamp": 1710460800 + 60 * minutes, "lon": -17.5, "lat": 14.5})
    raw.loc[(minutes < 30) | ((minutes > 100) & (minutes < 2000)) | (minutes > 2300), "lat"] = 91
    clean_tracks(raw, tmp_path / f"clean{suffix}")
    assert silences_h(tmp_path / f"clean{suffix}") == silences_h(raw) == [303 / 60]


def test_the_command_writes_the_tracks_and_the_account(frame, darkwake, tmp_path):
    pd.concat([frame, frame[:2], frame[:1].assign(vessel_id="silent", lat=91)]).to_csv(tmp_path / "raw.csv")
    result = darkwake("tracks", "clean", tmp_path / "raw.csv", "--out", tmp_path / "clean.csv")
    assert result.status == 0
    assert re.findall(r"(\d+)  (\w+)", result.out) == [("12", "kept"), ("2", "repeat"), ("1", "no")]
    assert "never with a usable position: silent" in result.out
    assert pd.read_csv(tmp_path / "clean.csv", dtype=str)["vessel_id"].tolist() == frame["vessel_id"].tolist()
    again = darkwake("tracks", "clean", tmp_path / "raw.csv", "--out", tmp_path / "clean.csv", "--overwrite", "--json")
    assert json.loads(again.out)["rows"] == 15


def test_a_batch_is_cut_by_track_and_by_time(frame):
    frame.loc[[1, 10], "lat"] = np.nan
    batch = TrackBatch.from_frame(frame[::-1])
    pd.testing.assert_frame_equal(batch.to_frame()[frame.columns], frame.dropna().reset_index(drop=True))
    start_s = frame["timestamp"][0].timestamp()
    turned = batch.select([1, 0])
    assert turned.tracks["transponder"].tolist() == ["B", "A"]
    assert (turned.heard_s - start_s).tolist() == [2400, 600]
    window = batch.between(start_s + 600, start_s + 1200)
    assert (window.starts.tolist(), window.heard_starts.tolist()) == ([0, 1, 3], [0, 1, 1])
    assert (window.time_s - start_s).tolist() == [1200, 600, 1200]
    assert batch.select([]).to_frame().empty


def test_parquet_has_plain_text_and_its_version_however_many_vessels_a_later_batch_has(tmp_path):
    ids = ["0", *(f"{number:04}" for number in range(1, 300))]
    rows = pd.DataFrame({"vessel_id": ids, "timestamp": pd.Timestamp("2024-01-01", tz="UTC"), "lon": 1.0, "lat": 2.0})
    batches = [TrackBatch.from_frame(part.assign(name="Ô")) for part in (rows[:1], rows[1:])]
    with track_writer(tmp_path / "t.parquet") as writer:
        for batch in batches:
            writer.write_batch(batch)
    expected = pd.concat([batch.to_frame() for batch in batches], ignore_index=True).assign(heard_offsets_s="")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), expected)
    assert pq.read_schema(tmp_path / "t.parquet").metadata == {b"darkwake.tracks": b"1"}
