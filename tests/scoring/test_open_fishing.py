"""Boats that fish with AIS on, south of Senegal's northern border, ranked with the bundled model and detectors."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely

from darkwake.agents.runs import load_run
from darkwake.files import InputError
from darkwake.maps import Area, load_chart
from darkwake.scoring import RankOptions, rank_tracks, work
from darkwake.scoring.flags import Flags, are_mmsis, home_flags
from darkwake.scoring.methods import Ratio
from darkwake.scoring.work import Detectors
from darkwake.tracks import TrackBatch

BORDER, START = 16 + 4 / 60, pd.Timestamp("2024-03-01", tz="UTC")
SPANISH, SENEGALESE = "224012340", "663012340"


def boat(name, inside_nm=25, lon=-17.6, days=2, roam_nm=12):
    """Tows to and fro at about 3 kn."""
    hours = np.arange(0, days * 24, 1 / 6)
    track = pd.DataFrame({"vessel_id": name, "timestamp": START + pd.to_timedelta(hours, "h").round("s")})
    east, north = np.random.default_rng(0).normal(0, 0.001, (2, len(hours)))
    lat = BORDER + (roam_nm * np.cos(hours / 6) - inside_nm) / 60
    return track.assign(lon=lon + 0.1 * np.sin(hours / 1.6) + east, lat=lat + north)


class Always:
    """A detector that sees fishing everywhere, so that only the guards can say no."""

    def __init__(self):
        self.seen = []

    def predict(self, batch):
        self.seen.append(batch.to_frame())
        return np.ones(len(batch.lon))


@pytest.fixture(scope="module")
def run():
    return load_run()


def judged(run, boats, detector=None, **changes):
    run, chart = replace(run), replace(run.chart, **changes)
    vars(run)["chart"] = chart
    return rank_tracks(pd.concat(boats), run, method=Ratio(run, detectors=Detectors(detector or Always())))


def tiers(ranking):
    return ranking.vessels.set_index("vessel_id")["tier"].to_dict()


def test_without_a_list_only_a_plainly_foreign_flag_is_a_lead_and_never_more_than_watch(darkwake, tmp_path):
    boats = [
        boat(SPANISH, days=12),
        boat(SENEGALESE),
        boat("150402944"),
        *map(boat, ("412000000", "666666601", "574574574")),
        boat("224012341").assign(flag="SEN"),
        boat("224012342").assign(transponder="VMS"),
        boat("224012343").assign(ship_type="other"),
        boat("VMS-7").assign(flag="Gambia"),
    ]
    pd.concat(boats).to_csv(tmp_path / "ais.csv", index=False)
    result = darkwake("rank", tmp_path / "ais.csv", "--no-report", "--out", tmp_path / "out")
    assert "Nobody to inspect, 2 to watch" in result.out
    incidents, stretches = (pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("incidents", "fishing"))
    assert incidents[["vessel_id", "kind"]].to_numpy().tolist() == [
        [id_, "foreign_fishing"] for id_ in (SPANISH, "VMS-7")
    ]
    first = incidents.iloc[0]
    assert 0.75 * 288 < first["fishing_h"] <= 288 and first["start"].startswith("2024-03-01")
    assert f"{first['fishing_h']:.0f} h of apparent fishing" in first["reason"] and first["gear"] in first["reason"]
    assert "up to 37 nm inside the zone, under a foreign flag (ES)" in first["reason"]
    assert stretches.groupby("vessel_id")["fishing_h"].sum()[SPANISH] == pytest.approx(first["fishing_h"], abs=0.3)
    assert set(tiers(rank_tracks(pd.concat(boats), options=RankOptions(home_flags=("es,GMB",)))).values()) == {"none"}


def test_a_licence_clears_a_foreign_flag(tmp_path):
    (tmp_path / "licences.csv").write_text(f"mmsi\n{SPANISH}\n")
    ranking = rank_tracks(
        pd.concat([boat(SPANISH), boat(SENEGALESE)]), options=RankOptions(licences=tmp_path / "licences.csv")
    )
    assert tiers(ranking) == {SPANISH: "none", SENEGALESE: "inspect"}


def test_the_guards_hold_whatever_the_detector_says(run):
    hours, noise = np.arange(0, 48, 1 / 6), np.random.default_rng(0).normal(0, 5e-4, (2, 288))
    boats = {
        "trawler": boat(""),
        "at anchor": boat("").assign(lon=-17.6 + noise[0], lat=15.5 + noise[1], speed_kn=0.7),
        "adrift": boat("").assign(lon=-18 - hours / 70 + noise[0], lat=15 + np.sin(hours / 2) / 100 + noise[1]),
        "slow passage": boat("").assign(lon=-18.5, lat=15.9 - hours / 20),
        "off the harbour": boat("").assign(lon=-17.42 + 0.02 * np.sin(hours * 2), lat=14.665),
        "on the uncertain line": boat("", inside_nm=1.8, roam_nm=0.3),
        "cargo": boat("").assign(ship_type="cargo"),
    }
    boats = [track.assign(vessel_id=name, flag="ES") for name, track in boats.items()]
    assert set(judged(run, boats).incidents["vessel_id"]) == {"trawler"}
    assert set(judged(run, boats, approximate=False).incidents["vessel_id"]) == {"trawler", "on the uncertain line"}
    for kind in "joint", "disputed":
        assert judged(run, boats, areas=(Area("Shared", kind, shapely.box(-17.68, 15, -17.52, 16)),)).incidents.empty


def test_a_closed_area_holds_for_any_flag_on_its_days(run):
    closed = Area("Nursery; north", "closed", shapely.box(-18, 15.2, -17.2, 16), date(2024, 3, 2), date(2024, 3, 2))
    ranking = judged(run, [boat(SENEGALESE, days=3)], areas=(closed,))
    (incident,) = ranking.incidents.itertuples()
    assert (incident.kind, incident.tier, incident.start.day, incident.end.day) == (
        "closed_area_fishing",
        "inspect",
        2,
        2,
    )
    assert incident.reason.endswith("in a closed area (Nursery, north)")


def test_the_detector_sees_only_what_could_be_a_reason(run, monkeypatch):
    monkeypatch.setattr(work, "_bundled_activity", pytest.fail)
    monkeypatch.setattr(work, "_bundled_gear", pytest.fail)
    others = [boat(SENEGALESE), boat("224012341", inside_nm=-30)]
    assert rank_tracks(pd.concat(others)).fishing is None
    monkeypatch.undo()
    visitor, detector = boat(SPANISH, days=30), Always()
    visitor["lat"] += np.clip(visitor.index / 144 - 2, 0, 1)
    judged(run, [*others, visitor], detector)
    (seen,) = detector.seen
    assert set(seen["vessel_id"]) == {SPANISH} and 7 < (seen["timestamp"].max() - START) / pd.Timedelta("1D") < 8


@pytest.mark.parametrize(
    ("name", "codes", "foreign"),
    [
        ("Senegal", (), "ES FR NC EC"),
        ("Senegal and Gambia", (), "ES FR NC EC"),
        ("Galapagos", ("ECU",), "SN ES FR NC"),
        ("Italy", (), "SN EC"),
        ("New Caledonia", ("NCL", "FRA"), "SN ES EC"),
        ("my_zone", (), ""),
        ("mar", (), ""),
        ("Senegal", ("-99",), "ES FR NC EC"),
    ],
)
def test_a_flag_is_at_home_in_its_states_territories_and_in_the_eu(square, name, codes, foreign):
    flags = ["SN", "ES", "FR", "NC", "EC", "", "XXX"]
    tracks = TrackBatch.from_frame(
        pd.concat(boat(str(k)).head(1).assign(flag=flag) for k, flag in enumerate(flags))
    ).tracks
    found = Flags(home_flags(replace(square, name=name, flags=codes))).foreign(tracks)
    assert tracks["flag"][found].tolist() == foreign.split()


def test_made_up_ids_give_no_flag(run):
    random = np.random.default_rng(0)
    anonymous = random.integers(10**8, 10**9, 40).astype(str).tolist()
    assert not are_mmsis(anonymous) and not are_mmsis(map(str, range(224000100, 224000200)))
    assert are_mmsis(map(str, [*(224000000 + random.integers(0, 10**5, 200)), *range(900000000, 900000300)]))
    ranking = rank_tracks(pd.concat(boat(name, days=0.5) for name in anonymous), run)
    assert (ranking.vessels["flag"] != "").any() and ranking.incidents.empty
    assert "don't look like real MMSIs" in ranking.record["notes"][0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"home_flags": ("Atlantis",)}, "names no state"),
        ({"activity_model": "absent.activity"}, "absent.activity"),
        ({"gear_model": __file__}, "gear train"),
        ({"method": "rules", "home_flags": ("GM",)}, "does not use --home-flag"),
    ],
)
def test_bad_options_are_refused_before_the_tracks_are_read(run, options, cause):
    with pytest.raises(InputError, match=cause):
        rank_tracks("absent.csv", run, RankOptions(**options))


def test_the_bundled_chart_knows_its_state(run):
    assert home_flags(run.chart) == home_flags(load_chart()) == {"SN"}
