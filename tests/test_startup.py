"""What the command loads before it works, and an install that it can't write to. benchmarks/ has the timings."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import darkwake.files
from darkwake.agents.synthetic import generate

RUN = Path(__file__).parent / "released" / "run-1"
COMMAND = """
import atexit, json, sys
atexit.register(lambda: print(json.dumps(list(sys.modules))))
from darkwake.cli.main import main
main()
"""


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-c", COMMAND, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout.splitlines()[-1]))


@pytest.mark.parametrize("command", [[], ["rank"]])
def test_help_imports_nothing_heavy(command):
    assert not imported_by(*command, "--help") & {"numpy", "pandas", "pyarrow", "numba", "lightgbm", "distributed"}


def test_ranking_imports_nothing_that_only_training_maps_or_a_cluster_need(tmp_path):
    tracks = generate(tmp_path / "one.csv", model=RUN, vessels=1, days=3, rogue_share=1).tracks
    imported = imported_by("rank", tracks, "--model", RUN, "--out", tmp_path / "out")
    assert "numba" in imported and "lightgbm" not in imported
    assert not imported & {"torch", "sklearn", "scipy.stats", "geopandas", "rasterio", "matplotlib", "distributed"}


def test_cleaning_and_a_saved_gear_model_wait_for_no_library_that_they_do_not_use(tmp_path):
    tracks = generate(tmp_path / "one.csv", model=RUN, vessels=1, days=3).tracks
    model = RUN.with_name("detectors-1") / "made-up.gear"
    for command in (["tracks", "clean"], ["gear", "predict", "--model", model]):
        imported = imported_by(*command, tracks, "--out", tmp_path / f"{command[0]}.csv")
        assert not imported & {"scipy.linalg", "lightgbm", "sklearn", "matplotlib"}


KERNEL = """
import sys
sys.path.insert(0, sys.argv[1])
from darkwake.cli.startup import hasten
hasten(["tracks"])
import numpy as np
from darkwake.tracks.events import ticks
assert ticks.__file__.startswith(sys.argv[1])
print(ticks._count(np.array([0, 2]), np.array([0.0, 1800.0]), 3600.0))
"""


@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_works_and_keeps_its_kernels_in_the_users_cache(tmp_path, has_home):
    install, home = tmp_path / "install", tmp_path / "home"
    for name in ("files", "maps", "tracks", "cli"):
        source = Path(darkwake.files.__file__).parents[1] / name
        shutil.copytree(source, install / "darkwake" / name, ignore=shutil.ignore_patterns("__pycache__", "data"))
    (install / "darkwake" / "__init__.py").touch()
    home.mkdir(0o700 if has_home else 0o500)
    command = [sys.executable, "-c", KERNEL, install]
    if sys.platform != "linux" or (os.geteuid() == 0 and not shutil.which("setpriv")):
        pytest.skip("needs Linux, and setpriv to bind root by permissions")
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", *command]
    subprocess.run(["chmod", "-R", "a-w", install], check=True)
    try:
        done = subprocess.run(command, env={"HOME": home, "PATH": os.environ["PATH"]}, capture_output=True, text=True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", install], check=True)
    assert done.stdout == "4\n", done.stderr
    assert bool(list(home.rglob("ticks._count*.nbc"))) == has_home == ("NUMBA_CACHE_DIR" not in done.stderr)
    assert not list(install.rglob("__pycache__"))
