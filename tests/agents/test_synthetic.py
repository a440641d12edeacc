"""`darkwake generate`: its files, its labels and its refusals."""

import gzip
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyais
import pytest
from pandas.testing import assert_frame_equal
from safetensors.numpy import save_file
from scipy.stats import mannwhitneyu

from darkwake.agents import load_run, synthetic, synthetic_fleet
from darkwake.agents.synthetic import generate
from darkwake.files import InputError
from darkwake.tracks import read_tracks
from darkwake.tracks.writing import TRACK_COLUMNS

SMALL = {"vessels": 10, "days": 1, "rogue_share": 0.3}


@pytest.fixture(scope="module")
def run():
    return load_run()


@pytest.fixture(scope="module")
def fleet(run, tmp_path_factory):
    """A fleet that takes several batches and parts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(synthetic_fleet, "_BATCH_BOATS", 70)
        patch.setattr(synthetic, "_PART_ROWS", 20_000)
        out = tmp_path_factory.mktemp("fleet") / "fleet.parquet"
        made = generate(out, model=run, vessels=201, days=3, rogue_share=0.25, start="2023-05-06", truth=True)
    return pd.read_parquet(made.tracks), labels_of(made.labels), pd.read_parquet(made.truth)


def labels_of(path):
    return pd.read_csv(path, dtype={"vessel_id": str}, index_col="vessel_id")


def test_the_share_is_exact_and_every_vessel_has_positions(fleet):
    tracks, labels, _ = fleet
    assert (len(labels), labels["rogue"].sum(), labels.index.is_unique) == (201, 50, True)
    assert tracks.groupby("vessel_id").size().to_dict() == labels["positions"].to_dict()
    assert labels["positions"].min() >= 2
    assert tracks["timestamp"].between("2023-05-06T00:00Z", "2023-05-09T00:00Z", "left").all()


def test_a_vessel_has_one_track_in_order_of_time(fleet):
    for table in fleet[0], fleet[2]:
        assert table["vessel_id"].is_monotonic_increasing
        assert table.groupby("vessel_id")["timestamp"].diff().min() > pd.Timedelta(0)


def test_ids_are_no_mmsi_and_do_not_tell_the_label(fleet):
    ids, rogue = fleet[1].index.astype(int).to_numpy(), fleet[1]["rogue"].to_numpy()
    assert 999_999_999 < ids.min() < ids.max() < 2**30
    assert mannwhitneyu(ids[rogue], ids[~rogue]).pvalue > 0.001
    assert 50 < np.count_nonzero(np.diff(rogue)) < 100  # a random order changes label about 75 times


def test_the_truth_bears_out_each_label(fleet, run):
    _, labels, truth = fleet
    ticks = truth[truth["timestamp"] == truth["timestamp"].dt.floor("10min")].join(labels["licensed"], on="vessel_id")
    border_nm = run.chart.grid.between(run.chart.border_nm, ticks["lon"], ticks["lat"])
    unlawful = ticks["fishing"] & (~ticks["licensed"] | ~ticks["ais_on"])
    inside_h, well_inside_h = (
        (unlawful & (border_nm < limit_nm)).groupby(ticks["vessel_id"]).sum() / 6 for limit_nm in (0, -2)
    )
    assert inside_h[labels["rogue"]].min() >= 0.5
    assert well_inside_h[~labels["rogue"]].max() == 0
    assert ticks["ais_on"].groupby(ticks["vessel_id"]).all()[~labels["rogue"]].all()
    for name, doing in ("fishing_h", ticks["fishing"]), ("illicit_h", ticks["illicit"]), ("dark_h", ~ticks["ais_on"]):
        np.testing.assert_allclose(doing.groupby(ticks["vessel_id"]).sum() / 6, labels[name], atol=1, rtol=0.05)


def test_the_truth_has_each_report_and_the_dark_positions(fleet):
    tracks, _, truth = fleet
    reported = truth[truth["reported"]].reset_index(drop=True)
    assert_frame_equal(reported[["vessel_id", "timestamp"]], tracks[["vessel_id", "timestamp"]])
    assert 0 < (reported[["lon", "lat"]] - tracks[["lon", "lat"]]).abs().max(axis=None) < 1e-4
    assert reported["ais_on"].all()
    assert (~truth["ais_on"]).sum() > 1000


def test_rogues_are_spread_over_the_grounds(fleet):
    illicit = fleet[2].query("illicit and not reported")
    squares = illicit.groupby([illicit["lon"] // 0.5, illicit["lat"] // 0.5]).size()
    assert len(squares) >= 15
    assert squares.max() < 0.3 * squares.sum()


@pytest.mark.parametrize("name", ["a.csv", "a.geojson", "a.nmea", "a.NMEA.gz", "a.csv.gz"])
def test_each_format_reads_back_as_the_same_marked_fleet(run, tmp_path, name):
    plain = pd.read_parquet(generate(tmp_path / "plain.parquet", model=run, **SMALL).tracks)
    made = generate(tmp_path / name, model=run, **SMALL, truth=True)
    read = read_tracks(made.tracks)
    assert_frame_equal(read[list(TRACK_COLUMNS)], plain[list(TRACK_COLUMNS)])
    assert set(read["name"]) == {"SYNTHETIC"}
    assert made.labels == tmp_path / "a.labels.csv"
    assert made.labels.read_bytes() == (tmp_path / "plain.labels.csv").read_bytes()
    assert set(read_tracks(made.truth)["vessel_id"]) == set(plain["vessel_id"])


def test_another_decoder_reads_the_nmea(run, tmp_path):
    made = generate(tmp_path / "a.nmea.gz", model=run, **SMALL, transponder="b")
    sentences = list(pyais.stream.IterMessages(gzip.decompress(made.tracks.read_bytes()).splitlines()))
    for sentence in sentences:
        sentence.tag_block.init()
    assert all(sentence.is_valid and sentence.tag_block.is_valid for sentence in sentences)
    messages, ids = [sentence.decode() for sentence in sentences], set(labels_of(made.labels).index.astype(int))
    assert {message.mmsi for message in messages if message.msg_type == 18} == ids
    assert {message.mmsi for message in messages if getattr(message, "shipname", "") == "SYNTHETIC"} == ids


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.geojson", "a.nmea"])
def test_rank_reads_what_the_command_writes(darkwake, tmp_path, name):
    done = darkwake("generate", "--vessels", 10, "--days", 2, "--rogue-share", 0.25, "--out", tmp_path / name)
    assert (done.status, "10 vessels (3 rogue)" in done.out) == (0, True)
    labels = tmp_path / "a.labels.csv"
    assert darkwake("rank", tmp_path / name, "--labels", labels, "--no-report", "--out", tmp_path / "r").status == 0
    assert sorted(labels_of(tmp_path / "r" / "ranking.csv").index) == list(labels_of(labels).index)


def test_a_seed_fixes_every_byte(run, tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic_fleet, "_BATCH_BOATS", 3)
    one, again, other = (
        generate(tmp_path / str(k) / "a.nmea.gz", model=run, **SMALL, seed=seed) for k, seed in enumerate([1, 1, 2])
    )
    assert one.tracks.read_bytes() == again.tracks.read_bytes()
    assert one.labels.read_bytes() == again.labels.read_bytes()
    one, other = labels_of(one.labels), labels_of(other.labels)
    assert one.index.intersection(other.index).empty
    assert list(one["top_kn"]) != list(other["top_kn"])


@pytest.mark.parametrize(
    ("options", "seconds"), [({"interval": "1min"}, 60), ({"interval": "2h"}, 7200), ({"transponder": "VMS"}, 7200)]
)
def test_reports_come_at_the_interval(run, tmp_path, options, seconds):
    tracks = pd.read_parquet(generate(tmp_path / "a.parquet", model=run, vessels=20, days=2, **options).tracks)
    assert tracks.groupby("vessel_id")["timestamp"].diff().median().total_seconds() == pytest.approx(seconds, rel=0.03)


def test_only_on_request_does_a_vessel_go_unheard(run, tmp_path):
    options = {"model": run, "vessels": 60, "days": 0.5, "transponder": "B", "rogue_share": 0.5}
    assert labels_of(generate(tmp_path / "a.csv", **options).labels)["positions"].min() >= 2
    assert labels_of(generate(tmp_path / "b.nmea", **options, min_positions=0).labels)["positions"].min() == 0


@pytest.mark.parametrize(("vessels", "share", "rogues"), [(1, 0, 0), (1, 1, 1), (5, 0.5, 3), (30, 0.01, 0)])
def test_small_fleets(run, tmp_path, vessels, share, rogues):
    made = generate(tmp_path / "a.csv", model=run, vessels=vessels, days=0.25, rogue_share=share)
    assert labels_of(made.labels)["rogue"].agg(["size", "sum"]).tolist() == [vessels, rogues]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vessels 0", "--vessels must be"),
        ("--vessels 99999999", "--vessels must be"),
        ("--days 400", "--days must be"),
        ("--days nan", "--days must be"),
        ("--rogue-share 10", "0.1 for 10%"),
        ("--seed -1", "0 or more"),
        ("--interval 60", "with its unit"),
        ("--interval 1e3", "with its unit"),
        ("--interval often", "with its unit"),
        ("--interval 30s", "at least a minute"),
        ("--interval 2days", "too few"),
        ("--start soon", "--start"),
        ("--start 1999-01-01", "from 2002"),
        ("--transponder C", "A, B or VMS"),
        ("--transponder vms --out a.nmea", "not VMS"),
        ("--out a.xlsx", "which format"),
        ("--model nowhere", "not a run folder"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(darkwake, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    done = darkwake("generate", "--vessels", 3, "--days", 1, "--out", "a.csv", *options.split())
    assert (done.status, message in done.err, list(tmp_path.iterdir())) == (2, True, [])


def test_no_file_is_replaced_unasked_or_left_stale(run, tmp_path):
    (tmp_path / "a.labels.csv").write_text("mine")
    with pytest.raises(InputError, match=r"a\.labels\.csv exists"):
        generate(tmp_path / "a.csv", model=run, **SMALL)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    made = generate(tmp_path / "a.csv", model=run, **SMALL, truth=True, overwrite=True)
    assert made.truth.is_file()
    generate(tmp_path / "a.csv", model=run, **SMALL, seed=1, overwrite=True)
    assert sorted(tmp_path.iterdir()) == [made.tracks, made.labels]


def test_a_policy_that_never_fishes_gives_no_false_rogues(run, tmp_path):
    shutil.copytree(run.folder, tmp_path / "run")
    weights = {name: np.zeros_like(values) for name, values in run.policy("trip").weights.items()}
    weights["mu.bias"][:], weights["log_std.bias"][:] = [9, 0, 9], -9  # full ahead, with AIS on
    save_file(weights, tmp_path / "run" / "trip.safetensors")
    with pytest.raises(InputError, match="Hardly any rogue"):
        generate(tmp_path / "out" / "a.csv", model=tmp_path / "run", **SMALL, truth=True)
    assert not list((tmp_path / "out").iterdir())


def test_the_documented_classifier_beats_the_best_rule(data):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "synthetic_classifier.py"))
    scores = benchmark["example_scores"](data / "ranking" / "border_test.parquet")
    assert benchmark["precision_of"](scores, data / "ranking" / "border_test_labels.csv") > 0.38
