"""Each file of a run, and each member of a chart or a model, is lost, cut short, corrupted, or from a later release."""

import json
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from darkwake.agents import load_run
from darkwake.detectors.activity import load_activity
from darkwake.detectors.gear import load_gear
from darkwake.files import InputError
from darkwake.files.tensors import pack_tensors, read_tensors
from darkwake.maps import load_chart, save_chart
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


ZIPS = [
    (RUN / "map.chart", load_chart),
    (RUN.with_name("detectors-1") / "made-up.activity", load_activity),
    (RUN.with_name("detectors-1") / "made-up.gear", load_gear),
]


@pytest.mark.parametrize(("path", "load"), ZIPS)
def test_a_chart_or_model_with_a_damaged_member_is_refused(tmp_path, path, load):
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    for damage in DAMAGES.values():
        for name in names:
            with pytest.raises(InputError, match=f"{path.name} .* is damaged"):
                load(rewritten(path, tmp_path / path.name, name, damage))
        (tmp_path / path.name).write_bytes(damage(path.read_bytes()))
        with pytest.raises(InputError, match=f"{path.name} .* is damaged"):
            load(tmp_path / path.name)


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


@pytest.mark.parametrize(("path", "load"), ZIPS[1:])
def test_a_model_from_a_later_release_asks_for_an_upgrade(tmp_path, path, load):
    with pytest.raises(InputError, match="Upgrade darkwake"):
        load(rewritten(path, tmp_path / path.name, "model.json", later("format_version")))


def test_one_wrong_bit_in_a_weight_is_noticed(tmp_path):
    weights = np.arange(6, dtype="f4").reshape(2, 3).T
    (path := tmp_path / "a.safetensors").write_bytes(content := pack_tensors({"weights": weights}))
    assert np.array_equal(read_tensors(path)["weights"], weights)
    path.write_bytes(content[:-2] + bytes([content[-2] ^ 1]) + content[-1:])
    with pytest.raises(ValueError, match="checksum"):
        read_tensors(path)


def test_a_wrong_bit_in_a_charts_directory_never_hides_a_layer(tmp_path):
    chart = load_chart(RUN / "map.chart")
    save_chart(replace(chart, layers={}, depth_m=np.ones(chart.grid.shape, "f4")), path := tmp_path / "a.chart")
    content, refused = path.read_bytes(), 0
    last = content.rindex(b"PK\1\2")
    for at in range(content.rindex(b"PK\1\2", 0, last), len(content)):
        for bit in 1, 64:
            path.write_bytes(content[:at] + bytes([content[at] ^ bit]) + content[at + 1 :])
            try:
                assert load_chart(path).depth_m is not None, (at - last, bit)
            except InputError as error:
                refused += "is damaged" in str(error) or "over 2 GB" in str(error)
    assert refused > 100


def test_a_ranker_whose_trees_point_beyond_its_evidence_is_refused(tmp_path):
    run = load_run(shutil.copytree(RUN, tmp_path / "run"))
    ranker = load_ranker(run)
    replace(ranker, trees=re.sub(r"split_feature=\d+", "split_feature=99999", ranker.trees, count=1)).save(run)
    with pytest.raises(InputError, match=r"ranker\.json is damaged"):
        load_ranker(run)
