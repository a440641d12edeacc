"""A real scheduler and real workers on loopback give what one machine gives, byte for byte."""

import gzip
import json
import os
import signal
import socket
import subprocess
import sys
import time
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

from darkwake.agents import synthetic, synthetic_fleet
from darkwake.files import InputError
from darkwake.files.workers import open_workers
from darkwake.tracks import fleet, open_tracks
from darkwake.tracks.events import encounters

distributed = pytest.importorskip("distributed")
cluster = pytest.importorskip("darkwake.files.cluster")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
DIES_AFTER_WRITING = """
import os, signal
from darkwake.files.scratch import SharedScratch

def put_and_die(scratch, array, put=SharedScratch.put):
    put(scratch, array)
    os.kill(os.getpid(), signal.SIGKILL)

SharedScratch.put = put_and_die
"""


class Machines:
    """A scheduler, and the workers that are started for it."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")

    def start(self, kind, *options):
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *LOOPBACK, *options]
            self.processes.append(subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log))
        return self.processes[-1]

    @property
    def address(self):
        for _ in range(1200):
            if (file := self.folder / "scheduler.json").exists() and file.read_text().endswith("}"):
                return json.loads(file.read_text())["address"]
            time.sleep(0.05)
        raise TimeoutError((self.folder / "0.log").read_text())

    def add_worker(self, *options):
        worker = self.start("worker", self.address, "--no-nanny", "--nthreads", "1", "--local-directory", ".", *options)
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(process.poll() is None for process in self.processes[1:]), timeout=60)
        return worker

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    machines = Machines(tmp_path_factory.mktemp("cluster"))
    try:
        machines.add_worker()
        machines.add_worker()
        yield machines
    finally:
        machines.stop()


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(fleet, "BATCH_ROWS", 4000)
    monkeypatch.setattr(encounters, "_JOB_TICKS", 500)
    (tmp_path / "shared").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "shared"))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A synthetic fleet in files of eight hours, saved in several ways, with a pair that meets and rows to drop."""
    folder = tmp_path_factory.mktemp("archive")
    made = synthetic.generate(tmp_path_factory.mktemp("fleet") / "a.parquet", vessels=30, days=4, rogue_share=0.3)
    rows = pd.read_parquet(made.tracks).iloc[:, :6]
    times = pd.date_range("2024-01-02 03:00", periods=60, freq="10min", tz="UTC")
    drift = pd.DataFrame({"timestamp": times, "lon": -19.0, "lat": np.linspace(13.95, 14.05, 60), "speed_kn": 0.6})
    pair = [drift.assign(vessel_id="0001"), drift.assign(vessel_id="9999", lat=drift["lat"] + 0.002)]
    wild = rows.iloc[50::700].assign(lat=-40.0, timestamp=lambda rows: rows["timestamp"] + pd.Timedelta("1s"))
    rows = pd.concat([rows, *pair, wild, rows.iloc[::97].assign(speed_kn=1.0)]).sort_values("timestamp", kind="stable")
    parts = [part for _, part in rows.groupby(rows["timestamp"].dt.floor("8h"))]
    for number, part in enumerate(parts[:7]):
        part.to_csv(folder / f"{number}.csv{'.gz' * (number % 2)}", index=False)
    parts[7].to_parquet(folder / "7.parquet")
    with zipfile.ZipFile(folder / "8.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for number, part in enumerate(parts[8:]):
            packed.writestr(f"{number}.csv", part.to_csv(index=False))
    (folder / "readme.txt").write_text("Made up.\n")
    return folder


def contents(folder):
    """Each file's bytes, but for the two that say when they were made."""
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "report.html"}
    if "record.json" in files:
        files["record.json"] = json.loads(files["record.json"]) | {"created": None}
    return files


@pytest.fixture
def both_ways(darkwake, machines, tmp_path):
    """Run a command on one machine and on the cluster, check that they agree, and give the cluster's folder."""

    def run(*arguments, out):
        printed = []
        for name, options in (("here", []), ("there", ["--cluster", machines.address])):
            result = darkwake(*arguments, "--out", tmp_path / name / out, *options)
            assert result.status == 0, result.err
            notes = [line for line in result.err.splitlines() if line.startswith("Note")]
            printed.append((result.out.replace(str(tmp_path / name), ""), notes))
        assert printed[0] == printed[1]
        assert contents(tmp_path / "here") == contents(tmp_path / "there")
        assert not list((tmp_path / "shared").iterdir())
        return tmp_path / "there"

    return run


def test_cleaning_gives_the_same_file_and_account(both_ways, archive):
    cleaned = both_ways("tracks", "clean", archive, "--json", out="clean.csv.gz") / "clean.csv.gz"
    assert pd.read_csv(cleaned)["vessel_id"].nunique() == 32


def test_ranking_gives_the_same_tables(both_ways, archive):
    ranking = pd.read_csv(both_ways("rank", archive, "--no-report", out="") / "ranking.csv")
    assert len(ranking) == 32 and (ranking["tier"] != "none").any()


def test_the_effort_grid_is_the_same(both_ways, archive):
    grid = pd.read_csv(both_ways("effort", "grid", archive, "--by", "vessel", out="effort.csv") / "effort.csv")
    assert grid["vessel_id"].nunique() > 10


def test_generating_gives_the_same_fleet(both_ways, monkeypatch):
    monkeypatch.setattr(synthetic, "_PART_ROWS", 1000)
    monkeypatch.setattr(synthetic_fleet, "_BATCH_BOATS", 5)
    made = both_ways("generate", "--vessels", 12, "--days", 2, "--truth", out="fleet.csv")
    assert len(pd.read_csv(made / "fleet.labels.csv")) == 12


def test_a_worker_that_is_killed_after_writing_loses_nothing_and_doubles_nothing(both_ways, machines, archive):
    (machines.folder / "dies.py").write_text(DIES_AFTER_WRITING)
    victim = machines.add_worker("--preload", "dies.py")
    events = pd.read_csv(both_ways("tracks", "events", archive, out="events.csv") / "events.csv", dtype=str)
    assert victim.poll() == -signal.SIGKILL
    met = events[(events["event"] == "encounter") & (events["vessel_id"] == "0001")]
    assert met[["other_vessel_id", "hours"]].to_numpy().tolist() == [["9999", "9.833"]]


def test_workers_open_the_files_themselves(machines, archive, monkeypatch):
    monkeypatch.setattr("darkwake.tracks.reading.reader.open_tables", None)
    with open_tracks(archive, cluster=machines.address) as tracks:
        processes = set(tracks.map(lambda batch: os.getpid()))
    assert tracks.account["repeat"] > 0 and tracks.account["wild position"] > 0
    assert processes and processes <= {process.pid for process in machines.processes[1:]}


def test_dates_that_only_another_file_settles_are_read_alike(both_ways, tmp_path):
    (tmp_path / "in").mkdir()
    for day in range(8, 14):
        (tmp_path / f"in/{day:02}.csv").write_text(f"mmsi,time,lat,lon\n1,{day:02}/03/2024 10:00,14,-18\n")
    cleaned = both_ways("tracks", "clean", tmp_path / "in", out="clean.csv") / "clean.csv"
    assert pd.read_csv(cleaned)["timestamp"].str[:10].tolist() == [f"2024-03-{day:02}" for day in range(8, 14)]


def test_one_large_table_is_shared_out_in_chunks(machines, archive, monkeypatch):
    monkeypatch.setattr("darkwake.tracks.reading.formats.CHUNK_ROWS", 70)
    rows = pd.read_csv(archive / "0.csv", dtype=str)
    # The reader has to go back, in the middle of a job, to settle the order of day and month.
    rows.loc[900:, "timestamp"] = "13/01/2024 " + rows["timestamp"].str[11:19]
    read = []
    for address in (None, machines.address):
        with open_tracks(rows, cluster=address) as tracks:
            read.append((pd.concat(batch.to_frame() for batch in tracks.batches()), tracks.account))
    pd.testing.assert_frame_equal(read[0][0], read[1][0])
    assert read[0][1] == read[1][1] and sum(read[1][1].values()) == len(rows) > 900


def test_a_damaged_file_gets_the_usual_message(darkwake, machines, archive, tmp_path):
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress((archive / "0.csv").read_bytes())[:3000])
    command = "tracks", "clean", archive, tmp_path / "cut.csv.gz", "--out", tmp_path / "clean.csv"
    here, there = darkwake(*command), darkwake(*command, "--cluster", machines.address)
    assert there.status == 2 and "cut.csv.gz is truncated" in there.err and there.err == here.err
    assert not (tmp_path / "clean.csv").exists()


def test_results_come_in_order_and_few_jobs_are_taken_ahead(machines):
    def nap(number):
        time.sleep(0.05 * (number % 3 == 0))
        return number

    for address in (None, machines.address):
        taken = []
        with open_workers(address) as workers:
            for due, result in enumerate(workers.run(taken.append(k) or partial(nap, k) for k in range(20))):
                assert result == due and len(taken) - due <= 2 * workers.slots + 1
        assert due == 19


def test_large_jobs_and_results_pass_through_the_shared_folder_and_leave_it(machines, tmp_path):
    numbers = np.arange(300_000)
    with open_workers(machines.address) as workers:
        results = list(workers.run(partial(np.add, numbers, k) for k in range(3)))
        assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 1000
    assert np.array_equal(results, numbers + np.arange(3)[:, None])


def test_another_version_on_the_workers_is_refused(machines, monkeypatch):
    monkeypatch.setattr(cluster, "VERSION", "0.0.1")
    with pytest.raises(InputError, match=r"worker tcp://127.* runs darkwake .*, and this is 0\.0\.1"):
        open_workers(machines.address).__enter__()


def test_a_folder_that_the_workers_do_not_see_is_refused(machines, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", "shared")  # The workers were started in another folder.
    with pytest.raises(InputError, match=r"worker .* can't use .* Set TMPDIR"):
        open_workers(machines.address).__enter__()


def test_a_cluster_without_workers_or_that_loses_its_machines_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_S", 0.2)
    monkeypatch.setattr(cluster, "DESERTED_S", 0.0)
    monkeypatch.setattr(cluster, "_POLL_S", 0.1)
    frail = Machines(tmp_path)
    try:
        with pytest.raises(InputError, match="has no workers"):
            open_workers(frail.address).__enter__()
        frail.add_worker()
        with open_workers(frail.address) as workers:
            with pytest.raises(InputError, match="lost all its workers"):
                list(workers.run([partial(os._exit, 1)]))
            frail.stop()
            with pytest.raises(InputError, match="Dask scheduler at"):
                list(workers.run([int]))
    finally:
        frail.stop()


def test_a_scheduler_that_is_not_there_is_refused(darkwake, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        result = darkwake("tracks", "clean", archive, "--out", tmp_path / "a.csv", "--cluster", address)
    assert result.status == 2 and f"Can't reach a Dask scheduler at {address}" in result.err


def test_without_dask_the_message_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "darkwake.files.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install "\.\[cluster\]"'):
        open_workers("anywhere").__enter__()


def test_workers_multiply_on_one_thread_as_a_local_run_does(machines):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    with open_workers(machines.address) as workers:
        assert all(each <= {1} for each in workers.run([threads] * 4))
