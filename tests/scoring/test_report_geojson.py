import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from darkwake.scoring.report import write_incidents_geojson

START = pd.Timestamp("2024-03-01 06:30", tz="UTC")


def incidents(*ends):
    table = pd.DataFrame(list(ends), columns=["start_lon", "start_lat", "end_lon", "end_lat"])
    return table.assign(vessel_id="007", name='Niño "1"', start=START, score=np.nan, open=table["end_lon"].isna())


@pytest.mark.parametrize(
    "ends, kind, coordinates",
    [
        ((-18, 14, -17, 15), "LineString", [[-18, 14], [-17, 15]]),
        ((-18, 14, np.nan, np.nan), "Point", [-18, 14]),
        ((-18, 14, -18, 14), "Point", [-18, 14]),
        ((179, 0, -177, 8), "MultiLineString", [[[179, 0], [180, 2]], [[-180, 2], [-177, 8]]]),
        ((-177, 8, 179, 0), "MultiLineString", [[[-177, 8], [-180, 2]], [[180, 2], [179, 0]]]),
        ((-180, 0, 179, 1), "LineString", [[180, 0], [179, 1]]),
        ((179, 0, -180, 1), "LineString", [[179, 0], [180, 1]]),
    ],
)
def test_lines_are_cut_at_the_antimeridian(tmp_path, ends, kind, coordinates):
    write_incidents_geojson(incidents(ends), tmp_path / "a.geojson")
    (feature,) = json.loads((tmp_path / "a.geojson").read_bytes(), parse_constant=pytest.fail)["features"]
    assert feature["geometry"] == {"type": kind, "coordinates": coordinates}


def test_a_gis_reads_the_properties(tmp_path):
    write_incidents_geojson(incidents((-18, 14, -17, 15), (1, 2, np.nan, np.nan)), tmp_path / "a.geojson")
    layer = gpd.read_file(tmp_path / "a.geojson")
    assert layer[["vessel_id", "name", "start", "open"]].iloc[1].tolist() == ["007", 'Niño "1"', START, True]


def test_no_incident_gives_an_empty_collection(tmp_path):
    write_incidents_geojson(incidents(), tmp_path / "a.geojson")
    assert json.loads((tmp_path / "a.geojson").read_bytes()) == {"type": "FeatureCollection", "features": []}
