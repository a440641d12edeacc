"""Real samples of each provider's export. The expected values were read off the files."""

import re

import numpy as np
import pandas as pd
import pyais
import pytest

from darkwake.tracks import read_tracks

SAMPLES = {
    "noaa_marinecadastre_2023.csv": (1000, "636021061", "2023-01-11", -80.04806, 26.09241, 8.8),
    "noaa_marinecadastre_2025layout_8rows.csv": (8, "367704390", "2026-01-01 00:03:34", -95.32686, 28.94407, 0.0),
    "dma_aisdk_2023_head.csv": (9, "352002266", "2023-03-18", 14.7525, 55.4921, 12.5),
    "exactearth_2021.csv": (2498, "432905000", "2021-07-01 18:51:51", -103.63687, 8.877477, 13.6),
    "marinetraffic_positions.json": (2696, None, None, None, None, None),
    "spire_graphql_flattened.csv": (2, "227302000", "2023-03-20 08:18:54", -9.54037, 55.829745, 4.2),
    "gfw_track_coordinateProperties.geojson": (
        *(29093, "4895872c4571ded4b79fcea4ef83bb33", "2019-02-01 00:07"),
        *(-72.255, -55.344, 8.505728),
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_is_accounted_for_and_read_right(data, name):
    rows, vessel, time, *values = SAMPLES[name]
    tracks = read_tracks(data / "tracks/formats" / name)
    assert sum(tracks.attrs["account"].values()) == rows
    if vessel is None:  # Its speeds are in tenths, and its times are scrambled.
        assert tracks.loc[tracks["vessel_id"] == "247039300", "speed_kn"].between(14.9, 18.1).all()
        assert "times or ids may be wrong" in tracks.attrs["notes"][0]
    else:
        row = tracks.set_index(["vessel_id", "timestamp"]).loc[vessel, pd.Timestamp(time, tz="UTC")]
        assert row[["lon", "lat", "speed_kn"]].tolist() == pytest.approx(values)


def test_what_a_file_says_of_a_vessel_is_kept(data):
    spire = read_tracks(data / "tracks/formats/spire_graphql_flattened.csv")
    about = spire.loc[0, ["name", "flag", "ship_type", "transponder", "receiver"]].tolist()
    assert about == ["PRINS BERNHARD", "FR", "fishing", "A", "satellite"]
    danish = read_tracks(data / "tracks/formats/dma_aisdk_2023_head.csv")
    assert (danish.attrs["account"]["not a vessel"], danish.attrs["account"]["no position"]) == (1, 1)


@pytest.mark.parametrize(
    ("name", "day"), [("nmea_tagblock_2021.nm4", "2021-11-01"), ("nmea_pghp_dma_2010.txt", "2010-06-11")]
)
def test_raw_positions_are_those_that_pyais_decodes(data, name, day):
    path = data / "tracks/formats" / name
    single = [line[line.index("!") :] for line in path.read_text().splitlines() if re.search("VD[MO],1,1,", line)]
    reports = [report for report in map(pyais.decode, single) if report.msg_type in (1, 2, 3, 18, 19, 27)]
    theirs = pd.DataFrame(
        [(f"{report.mmsi:09}", report.lon, report.lat, report.speed, report.course) for report in reports],
        columns=["vessel_id", "lon", "lat", "speed", "course"],
    ).query("abs(lat) <= 90 and abs(lon) <= 180 and (lon != 0 or lat != 0)")
    ours = read_tracks(path)
    assert len(ours) > 0.97 * len(theirs)
    assert set(ours["timestamp"].dt.strftime("%F")) == {day}
    pairs = ours.reset_index().merge(theirs, on="vessel_id", how="left")
    same = np.isclose(pairs["lon_x"], pairs["lon_y"], 0, 2e-6) & np.isclose(pairs["lat_x"], pairs["lat_y"], 0, 2e-6)
    same &= np.isclose(pairs["speed_kn"], pairs["speed"]) | (pairs["speed"] > 50)
    same &= np.isclose(pairs["course_deg"], pairs["course"]) | (pairs["course"] >= 360)
    assert same.groupby(pairs["index"]).any().all()


def test_a_log_with_times_parts_and_damage(tmp_path):
    (report,) = pyais.encode_dict({"type": 1, "mmsi": 663092000, "lon": -17.5, "lat": 14.5, "speed": 4, "course": 90})
    static = pyais.encode_dict({"type": 5, "mmsi": 663092000, "shipname": "SOKONE", "ship_type": 30})
    lines = [
        f"2024-03-15 08:00:00 {report}",
        f"\\g:1-2-7,c:1710493200*00\\{static[0]}",
        f"{report},1710496800",
        f"\\g:2-2-7*00\\{static[1]}",
        "$PGHP,1,2024,3,15,11,0,0,500,219,1,1,1,58*14",
        report,
        f"\\c:1710504000*00\\{report.replace(',0*', '0,0*')}",
        f"\\c:1710504000*00\\{report[:20]}00{report[22:]}",
    ]
    (tmp_path / "log.txt").write_text("\n".join(lines))
    tracks = read_tracks(tmp_path / "log.txt")
    assert tracks["timestamp"].dt.strftime("%H:%M:%S.%f").tolist() == [
        "08:00:00.000000",
        "10:00:00.000000",
        "11:00:00.500000",
    ]
    assert tracks.loc[0, ["lon", "lat", "name", "ship_type"]].tolist() == [-17.5, 14.5, "SOKONE", "fishing"]
    assert (tracks.attrs["account"]["no position"], tracks.attrs["account"]["malformed"]) == (1, 2)
