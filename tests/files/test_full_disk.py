"""Real failures to write, from a limit on the size of this process's files."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from darkwake.agents.synthetic import generate
from darkwake.files import InputError
from darkwake.files.scratch import LocalScratch

resource = pytest.importorskip("resource")
RUN = Path(__file__).parents[1] / "released" / "run-1"


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def tracks(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("fleet") / "fleet.csv", model=RUN, vessels=4, days=2).tracks


@pytest.mark.parametrize(
    "command",
    [
        "tracks clean {tracks} --out clean.parquet",
        "tracks clean {tracks} --out clean.csv.gz",
        "tracks events {tracks} --map {run}/map.chart --only gap --out events.gpkg",
        "generate --model {run} --vessels 4 --days 2 --truth --out fleet.csv",
        "rank {tracks} --model {run} --shortlist 0 --out .",
    ],
)
def test_a_full_disk_is_named_and_leaves_the_earlier_output(darkwake, tracks, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    arguments = [word.format(tracks=tracks, run=RUN) for word in command.split()]
    assert darkwake(*arguments).status == 0
    largest = max(path.stat().st_size for path in tmp_path.iterdir())
    for path in tmp_path.iterdir():
        path.write_text(f"the earlier {path.name}")
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for size in (largest // 3, largest - 100):
        with room_for(size):
            result = darkwake(*arguments, "--overwrite")
        assert result.status == 2 and "File too large. Nothing was replaced" in result.err
        assert ".darkwake-" not in result.err
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier


def test_full_scratch_space_is_named(monkeypatch):
    monkeypatch.setattr("darkwake.files.scratch._IN_MEMORY_BYTES", 100)
    scratch = LocalScratch()
    with room_for(1000):
        with pytest.raises(InputError, match="Set TMPDIR"):
            scratch.put(np.zeros(200))
        scratch.close()
