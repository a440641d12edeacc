"""Each file of a run folder, and each member of a chart, is lost, cut short, corrupted, or from a later release."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from darkwake.agents import load_run
from darkwake.files import InputError
from darkwake.maps import load_chart
from darkwake.scoring.ranker import load_ranker

RUN = Path(__file__).parents[1] / "released" / "run-1"
DAMAGES = {
    "empty": lambda content: b"",
    "cut in half": lambda content: content[: len(content) // 2],
    "short of its end": lambda content: content[:-3],
    "zeroed at its start": lambda content: bytes(40) + content[40:],
    "another file": lambda content: b"<html>Not found</html>",
}


def open_whole(folder):
    run = load_run(folder)
    return run.chart, run.policy("rogue"), run.policy("trip"), load_ranker(run)


@pytest.mark.parametrize("name", ["run.json", "map.chart", "rogue.safetensors", "trip.safetensors", "ranker.json"])
def test_a_damaged_or_missing_file_of_a_run_is_refused(tmp_path, name):
    folder = shutil.copytree(RUN, tmp_path / "run")
    for damage in DAMAGES.values():
        (folder / name).write_bytes(damage((RUN / name).read_bytes()))
        with pytest.raises(InputError, match=name):
            open_whole(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=rf"{name}|unfinished"):
        open_whole(folder)


def rewritten(source, target, name, change):
    with zipfile.ZipFile(source) as before, zipfile.ZipFile(target, "w") as after:
        for member in before.namelist():
            after.writestr(member, change(before.read(member)) if member == name else before.read(member))
    return target


def test_a_damaged_member_of_a_chart_is_refused(tmp_path):
    with zipfile.ZipFile(RUN / "map.chart") as chart:
        names = chart.namelist()
    for name in names:
        for damage in DAMAGES.values():
            with pytest.raises(InputError, match=r"a\.chart is not a chart, or is damaged"):
                load_chart(rewritten(RUN / "map.chart", tmp_path / "a.chart", name, damage))


def later(key):
    return lambda content: json.dumps(json.loads(content) | {key: 99}).encode()


@pytest.mark.parametrize("name", ["run.json", "ranker.json", "map.chart"])
def test_a_file_from_a_later_release_asks_for_an_upgrade(tmp_path, name):
    folder = shutil.copytree(RUN, tmp_path / "run")
    if name == "map.chart":
        rewritten(RUN / name, folder / name, "chart.json", later("format_version"))
    else:
        (folder / name).write_bytes(later("version")((RUN / name).read_bytes()))
    with pytest.raises(InputError, match="Upgrade darkwake"):
        open_whole(folder)
