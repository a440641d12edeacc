"""Made-up boats at Senegal's northern border, the parallel of 16 degrees 4 minutes, ranked with the bundled model."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from darkwake.maps import load_chart
from darkwake.scoring import RankOptions, rank_tracks
from darkwake.scoring.evidence import dark_spells, evidence_of
from darkwake.scoring.labels import average_precision
from darkwake.scoring.setting import Setting
from darkwake.tracks import TrackBatch, read_tracks
from darkwake.tracks.silences import find_silences, survey

BORDER, START = 16 + 4 / 60, pd.Timestamp("2024-03-01", tz="UTC")


def boat(name, north_nm, dark=lambda hours, north: hours < 0, days=5, minutes=10):
    """Tows at about 3.5 kn on a figure whose distance north of the border is `north_nm(hours)`."""
    hours = np.arange(0, days * 24, minutes / 60)
    north, east = north_nm(hours), 6 * np.sin(hours / 1.6)
    track = pd.DataFrame({"vessel_id": name, "timestamp": START + pd.to_timedelta(hours, "h").round("s")})
    return track.assign(lon=-17.1 + east / 57.7, lat=BORDER + north / 60)[~dark(hours, north)]


def across(hours):
    return 14 * np.cos(hours * 2 * np.pi / 39)


def rogue(name="rogue", **others):
    return boat(name, across, lambda hours, north: (north < 1.5) & (hours < 120), **others)


def fleet():
    return pd.concat(
        [
            rogue(),
            boat("open", across),
            boat("outage", lambda hours: 35 + across(hours), lambda hours, north: hours % 39 > 22),
            boat("crossing", across, lambda hours, north: (hours + 10) % 53 > 37),
            boat("brief", across).head(3),
            boat("far", lambda hours: 900 + across(hours)),
        ]
    )


def ranked(tracks, **options):
    return rank_tracks(tracks, options=RankOptions(**options)).vessels.set_index("vessel_id")


def test_the_boat_that_goes_dark_at_the_border_comes_first_with_its_reason(darkwake, tmp_path):
    fleet().to_csv(tmp_path / "ais.csv", index=False)
    result = darkwake("rank", tmp_path / "ais.csv", "--out", tmp_path / "out")
    assert result.status == 0 and "Scored 4 of 6 vessels. 1 to inspect" in result.out
    table = pd.read_csv(tmp_path / "out" / "ranking.csv", index_col="vessel_id")
    assert table["tier"].to_dict() == dict.fromkeys(table.index, "none") | {"rogue": "inspect"}
    assert table.loc["rogue", "rank"] == 1 and table["score"].isna().tolist() == [False] * 4 + [True] * 2
    assert "2024-03-01 09:00: dark 21 h, from 2 nm outside the border" in table.loc["rogue", "reasons"]
    assert "off the chart" in table.loc["far", "reasons"] and "too little data" in table.loc["brief", "reasons"]
    incidents = pd.read_csv(tmp_path / "out" / "incidents.csv")
    assert incidents[["vessel_id", "kind"]].to_numpy().tolist() == [["rogue", "dark_at_border"]] * 3
    assert json.loads((tmp_path / "out" / "record.json").read_text())["rows"]["kept"] == len(fleet())
    assert "--overwrite" in darkwake("rank", tmp_path / "ais.csv", "--out", tmp_path / "out").err


def test_neither_length_nor_reporting_rate_hides_a_rogue():
    quiet_after = boat(
        "x", lambda hours: np.where(hours < 117, across(hours), 14), lambda hours, north: north < 1.5, days=60
    )
    scores = [
        ranked(track).loc["x"] for track in (rogue("x"), rogue("x", minutes=1), rogue("x", minutes=30), quiet_after)
    ]
    assert [row["tier"] for row in scores] == ["inspect"] * 4
    assert np.ptp([row["score"] for row in scores]) < 2


def test_more_of_the_same_innocent_outages_does_not_raise_a_score():
    short, long = (
        ranked(boat("x", across, lambda hours, north: (hours + 10) % 53 > 37, days=days)) for days in (12, 120)
    )
    assert long.loc["x", "score"] < short.loc["x", "score"] + 0.5 and long.loc["x", "tier"] == "none"


def test_a_gap_may_last_weeks_or_end_off_the_chart():
    weeks = boat(
        "x",
        lambda hours: across(np.where(hours < 20, hours, hours - 39 * 13)),
        lambda hours, north: (hours > 9) & (hours < 537),
        days=23,
    )
    away = boat(
        "x", lambda hours: np.where(hours < 20, across(hours), 300), lambda hours, north: (hours > 9) & (hours < 100)
    )
    for track in weeks, away:
        assert rank_tracks(track).silences["score"].notna().tolist() == [True]


def test_as_of_shows_who_is_dark_right_now_and_since_forgets_the_past():
    then = ranked(fleet(), as_of="2024-03-03 14:00")
    assert then["dark_now_h"]["rogue"] == pytest.approx(14, abs=0.2) and np.isnan(then["dark_now_h"]["open"])
    assert then["last_seen"].max() <= pd.Timestamp("2024-03-03 14:00", tz="UTC")
    assert ranked(fleet(), since="2024-03-03").loc["rogue", "incidents"] == 2
    assert ranked(fleet(), since="2024-03-05 16:00").loc["rogue", ["tier", "incidents"]].tolist() == ["none", 0]


def test_a_feed_outage_or_a_cut_between_extracts_is_not_going_dark(tmp_path):
    others = pd.concat([boat(f"b{k}", lambda hours, k=k: 20 + k + across(hours)) for k in range(15)])
    everyone = pd.concat([rogue(), others[others["timestamp"].isin(rogue()["timestamp"])]])
    assert ranked(pd.concat([rogue(), others])).loc["rogue", "tier"] == "inspect"
    assert set(ranked(everyone)["tier"]) == {"none"}
    times = rogue()["timestamp"]
    periods = times.groupby((times.diff() > pd.Timedelta("1h")).cumsum()).agg(["min", "max"])
    periods.to_csv(tmp_path / "coverage.csv", header=["from", "to"], index=False)
    assert ranked(rogue(), coverage=tmp_path / "coverage.csv").loc["rogue", "reasons"] == "no unexplained silence"


@pytest.mark.parametrize(
    ("table", "tier"),
    [
        ("vessel,valid from,valid to\nopen,2024-01-01,2024-03-05\n", "none"),
        ("MMSI\nopen\n", "none"),
        ("Licences 2024\n\nNavire;Début;Fin\nopen;15/01/2024;29/02/2024\n", "inspect"),
        ("vessel\nrogue\n", "inspect"),
        ("id,vessel,vessel_id\n1,SEA STAR,00open\n", "none"),
        ("mmsi,issue date,valid from,valid to\nopen,2023-12-01,2024-06-01,2024-12-31\n", "inspect"),
    ],
)
def test_fishing_in_plain_sight_needs_a_licence_for_that_day(tmp_path, table, tier):
    (tmp_path / "licences.csv").write_text(table, encoding="utf-8")
    vessel = ranked(fleet(), licences=tmp_path / "licences.csv").loc["open"]
    assert vessel["tier"] == tier and ("without a listed licence" in vessel["reasons"]) == (tier == "inspect")


def test_an_unlicensed_boat_is_seen_at_work_but_not_at_anchor_or_on_a_slow_passage(tmp_path):
    (tmp_path / "licences.csv").write_text("vessel\nothers\n")
    jitter = np.random.default_rng(0).uniform(0, [[0.9], [360]], (2, 720))
    tracks = [
        boat("anchor", lambda hours: -20 + 0 * hours).assign(lon=-17.1, speed_kn=jitter[0], course_deg=jitter[1]),
        boat("passage", lambda hours: -4 * hours, days=0.6).assign(lon=-18),
        boat("trawler", lambda hours: across(hours) - 25).assign(ship_type="Chalutier"),
        boat("rare", lambda hours: across(hours) - 25, minutes=240),
    ]
    tiers = {
        track["vessel_id"].iloc[0]: ranked(track, licences=tmp_path / "licences.csv")["tier"].item() for track in tracks
    }
    assert tiers == {"anchor": "none", "passage": "none", "trawler": "inspect", "rare": "inspect"}


def test_a_cargo_ship_is_scored_only_if_it_works_like_a_fishing_boat():
    passing = boat(
        "x", lambda hours: np.maximum(abs(hours - 40) * 12 - 420, 1), lambda hours, north: north < 2, days=3.3
    )
    assert "doesn't fish" in ranked(passing.assign(lon=-18, ship_type="cargo")).loc["x", "reasons"]
    assert ranked(rogue("x").assign(ship_type="cargo")).loc["x", "tier"] == "inspect"


def test_a_port_call_on_two_hourly_vms_is_not_going_dark():
    hours = np.arange(0, 140, 2.0)
    from_dakar_nm = 9 * np.abs(hours - 69) - 9 * 62 + 8
    track = pd.DataFrame({"vessel_id": "x", "timestamp": START + pd.to_timedelta(hours, "h"), "lon": -17.43})
    track = track.assign(lat=14.68 - from_dakar_nm / 60)[from_dakar_nm > 10]
    assert rank_tracks(track).silences["cause"].tolist() == ["in_port"]


def test_boats_that_vanish_into_the_zone_are_dark_now_however_many_and_whatever_a_stray_fix_says():
    def vanishing(name, last_h):
        return boat(name, lambda hours: 1 + np.minimum(8 * (last_h - hours), 20), lambda hours, north: hours > last_h)

    stray = boat("stray", across).head(1).assign(timestamp=START + pd.Timedelta("300D"), lat=55)
    gone = [vanishing(f"r{k}", 20 + 7 * k) for k in range(6)]
    for extra in [], [stray]:
        silences = rank_tracks(pd.concat([*gone, boat("a", across), boat("b", across), *extra])).silences
        dark = silences[silences["cause"] == ""]
        assert dark["unexplained_h"].tolist() == pytest.approx([120 - 20 - 7 * k for k in range(6)], abs=0.5)


def test_muting_and_ship_types_narrow_the_list():
    tracks = fleet().assign(ship_type=lambda table: np.where(table["vessel_id"] == "open", "cargo", "fishing"))
    ranking = rank_tracks(tracks, options=RankOptions(muted=("rogue",), ship_types=("Fishing",)))
    vessels = ranking.vessels.set_index("vessel_id")
    assert "open" not in vessels.index and vessels.loc["rogue", "reasons"] == "not scored: muted"
    assert ranking.incidents.empty


def test_labels_give_precision_and_recall(tmp_path):
    (tmp_path / "cases.csv").write_text("vessel_id\nrogue\nopen\nunseen\n")
    labels = rank_tracks(fleet(), options=RankOptions(labels=tmp_path / "cases.csv")).record["labels"]
    assert labels["inspect"] == {"listed": 1, "precision": 1, "recall": 0.5}
    assert labels["confirmed_without_track"] == 1
    truth, scores = np.random.default_rng(0).integers([2, 9], size=(200, 2)).T
    assert average_precision(truth, scores) == pytest.approx(average_precision_score(truth, scores))


def test_a_name_stays_text_in_a_spreadsheet(darkwake, tmp_path):
    rogue().assign(name="=1+1").to_csv(tmp_path / "ais.csv", index=False)
    darkwake("rank", tmp_path / "ais.csv", "--out", tmp_path / "out", "--no-report")
    for name in "ranking.csv", "incidents.csv":
        assert set(pd.read_csv(tmp_path / "out" / name)["name"]) == {"'=1+1"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--since", "soon"], "can't read 'soon'"),
        (["--since", "2025-01-01"], "outside the period"),
        (["--ship-type", "tanker"], "The tracks have: unknown"),
        (["--licences", "lapsed.csv"], "no column `valid to`"),
        (["--licences", "named.csv"], "such as '1'"),
        (["--labels", "named.csv"], "looks like labels"),
        (["--labels", "lapsed.csv"], "None of the confirmed cases"),
    ],
)
def test_bad_options_name_their_cause_and_write_nothing(darkwake, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    rogue().to_csv("ais.csv", index=False)
    (tmp_path / "lapsed.csv").write_text("vessel,good through\n1,2020-01-01\n")
    (tmp_path / "named.csv").write_text("vessel,was fined\n1,yes\n2,no\n")
    refused = darkwake("rank", "ais.csv", "--out", "out", *options)
    assert refused.status == 2 and cause in refused.err and not (tmp_path / "out").exists()


def test_the_rule_sums_dark_hours_by_nearness_to_the_border():
    track = boat("x", lambda hours: 5 + 0 * hours, lambda hours, north: (hours > 10) & (hours < 22))
    assert ranked(track, method="rules").loc["x", "score"] == pytest.approx(12 * np.exp(-1) / 15, rel=0.03)


def test_likelihood_scores_each_hour_and_takes_gaps_as_ais_off():
    ranking = rank_tracks(fleet(), options=RankOptions(method="likelihood"))
    steps = ranking.steps.groupby("vessel_id")
    assert steps.size().to_dict() == {"crossing": 119, "open": 119, "outage": 119, "rogue": 119}
    assert (119 - steps["ais_on"].sum())[["open", "rogue"]].tolist() == [0, 3 * 20]
    assert ranking.steps["score"].between(3 * np.log(0.02) - 1e-3, np.log(8 * 8 * 2)).all()
    scores = ranking.vessels.set_index("vessel_id")["score"]
    assert (
        scores["rogue"] == pytest.approx(steps["score"].mean()["rogue"], abs=1e-3) and scores["rogue"] > scores["open"]
    )


def test_real_boats_are_ranked_well_and_sokone_is_not_inspected(data):
    options = RankOptions(labels=data / "ranking" / "border_dev_labels.csv")
    assert (
        rank_tracks(data / "ranking" / "border_dev.parquet", options=options).record["labels"]["average_precision"]
        > 0.6
    )
    sokone = ranked(data / "tracks" / "west_africa" / "senegal_663092000_SOKONE_2021.jsonl").loc["663092000"]
    assert sokone["tier"] != "inspect" and np.isfinite(sokone["score"])


def test_the_evidence_on_a_vessel_does_not_depend_on_those_before_it_in_its_batch():
    """Reports on a clock fall exactly on the ends of the spans that the evidence is taken over."""
    twins = pd.concat(
        rogue(f"twin-{k:02}").assign(timestamp=lambda t, k=k: t["timestamp"] + pd.Timedelta(hours=7 * k))
        for k in range(40)
    )
    batch, chart = TrackBatch.from_frame(read_tracks(twins)), load_chart()
    setting = Setting.of(batch, chart)
    spells = dark_spells(setting, find_silences(batch, survey([batch], chart)).query("after >= 0"))
    evidence = evidence_of(setting, spells, chart, None, np.zeros(len(spells))).drop(columns="outages_per_day")
    assert len(spells) >= 80 and len(evidence.drop_duplicates()) == len(spells) / 40
