import pytest

from darkwake.files import InputError, new_file, new_files, new_folder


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


def test_folders_within_a_result_are_replaced_or_removed_whole(tmp_path):
    for name in ("curves", "stale"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "old.txt").touch()
    with new_folder(tmp_path, overwrite=True, obsolete=["stale"]) as folder:
        (folder / "curves").mkdir()
        (folder / "curves" / "new.txt").touch()
    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")) == ["curves", "curves/new.txt"]


def test_a_private_result_stays_private(tmp_path):
    (tmp_path / "a.txt").touch(0o600)
    with new_file(tmp_path / "a.txt", overwrite=True) as path:
        path.write_text("new")
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600


def test_an_output_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "a.txt").touch()
    with pytest.raises(InputError, match=r"Can't write .*b\.csv: .* another --out"), new_file(tmp_path / "a.txt/b.csv"):
        pass


def test_a_failure_to_read_meanwhile_is_not_put_down_to_the_output(tmp_path):
    with pytest.raises(FileNotFoundError), new_file(tmp_path / "a.txt"):
        (tmp_path / "missing.txt").read_text()


def test_a_folder_that_is_made_meanwhile_keeps_its_files(tmp_path):
    with new_folder(tmp_path / "out", overwrite=True) as folder:
        (folder / "result.txt").touch()
        (tmp_path / "out").mkdir()
        (tmp_path / "out" / "log.txt").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["log.txt", "out", "result.txt"]


def test_a_writers_own_scratch_files_stay_behind(tmp_path):
    with new_files([tmp_path / "a", tmp_path / "b"]) as paths:
        for path in (*paths, paths[0].with_name("journal")):
            path.write_text("new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
