import pytest

from darkwake.files import InputError, new_file, new_folder


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(RuntimeError), new_file(tmp_path / "a.txt", overwrite=True) as path:
        path.write_text("half")
        raise RuntimeError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_a_result_is_replaced_only_on_request(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(InputError, match="--overwrite"), new_folder(tmp_path):
        pass


def test_overwriting_a_folder_keeps_the_users_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "result.txt").write_text("old")
    with new_folder(tmp_path, overwrite=True) as folder:
        (folder / "result.txt").write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes.txt": "mine", "result.txt": "new"}
