import pickle
import zipfile

import numpy as np
import pytest

from darkwake.detectors import model_files
from darkwake.detectors.folds import area_blocks, grouped_folds, splits
from darkwake.detectors.model_files import open_model, pack_arrays, unpack_arrays, write_model
from darkwake.files import InputError


def read(path, kind="gear", version=2):
    with open_model(path, kind, version, "Train one.") as stored:
        return stored.version, stored.about["classes"], unpack_arrays(stored.members["weights"])["w"].tolist()


@pytest.fixture
def saved(tmp_path):
    weights = pack_arrays({"w": np.arange(6.0).reshape(2, 3).T})
    write_model(tmp_path / "m", "gear", 2, {"classes": ["nasse à crabe"]}, {"weights": weights})
    return tmp_path / "m"


def test_a_model_comes_back_whole_and_opens_in_a_later_release(saved):
    assert read(saved, version=3) == (2, ["nasse à crabe"], [[0, 3], [1, 4], [2, 5]])


def test_a_model_is_replaced_only_on_request(saved):
    with pytest.raises(InputError, match="--overwrite"):
        write_model(saved, "gear", 2, {}, {})
    write_model(saved, "gear", 2, {}, {}, overwrite=True)
    with pytest.raises(InputError, match=r"damaged.*classes"):
        read(saved)


def test_each_wrong_file_has_its_own_message(saved, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"does not exist\. Train one"):
        read(tmp_path / "absent")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)
    with pytest.raises(InputError, match="model of gear, not of activity"):
        read(saved, "activity")
    with pytest.raises(InputError, match="Upgrade darkwake"):
        read(saved, version=1)
    monkeypatch.setattr(model_files, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to over"):
        read(saved)
    with pytest.raises(InputError, match="smaller model"):
        write_model(tmp_path / "large", "gear", 2, {}, {"weights": bytes(100)})


def test_damage_anywhere_is_reported_or_harmless(saved):
    whole, expected = saved.read_bytes(), read(saved)
    flipped = [whole[:k] + bytes([whole[k] ^ 0x55]) + whole[k + 1 :] for k in range(len(whole))]
    for content in [b"", whole[:-30], pickle.dumps({"kind": "gear"}), *flipped]:
        saved.write_bytes(content)
        try:
            assert read(saved) == expected
        except InputError as error:
            assert str(saved) in str(error)
    zipfile.ZipFile(saved, "w").close()
    with pytest.raises(InputError, match="no gear model"):
        read(saved)


def test_folds_keep_groups_whole_and_share_out_each_class():
    groups = np.repeat(np.arange(40), np.random.default_rng(0).integers(5, 50, 40))
    labels = np.where(groups < 5, "rare", "common")
    fold = grouped_folds(groups, 5, labels=labels)
    for train, test in splits(fold):
        assert not set(groups[train]) & set(groups[test])
        assert len(set(groups[test][labels[test] == "rare"])) == 1
        assert 0.15 < len(test) / len(groups) < 0.25
    assert (grouped_folds(groups[::-1], 5, labels=labels[::-1])[::-1] == fold).all()
    assert (grouped_folds(groups, 5, 1, labels=labels) != fold).mean() > 0.5


def test_too_few_groups_are_refused():
    assert sorted(grouped_folds(["a", "b", "c"], 3)) == [0, 1, 2]
    with pytest.raises(InputError, match=r"Too few vessels.*has 2\. Add more vessels, or ask for 2 folds"):
        grouped_folds(["a", "b", "a"])


def test_blocks_follow_the_graticule():
    blocks = area_blocks([-0.1, 0.1, 0.9, 0.9, 180.5, -179.5], [0.5, 0.5, 0.9, -0.1, 3, 3])
    assert len(set(blocks)) == 4
    assert blocks[1] == blocks[2]
    assert blocks[4] == blocks[5]
