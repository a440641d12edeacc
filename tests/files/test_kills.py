"""A process is killed before each of its changes to the disk in turn, and what it leaves is looked at."""

import subprocess
import sys

import pytest

from darkwake.files import InputError, new_file, new_folder
from darkwake.files.staging import staging

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="forks")

OLD = {"a.csv": "old a", "b.csv": "old b", "stale.csv": "old only", "notes.txt": "the user's"}
NEW = {"a.csv": "new a", "b.csv": "new b", "c.csv": "new only", "notes.txt": "the user's"}
KILLER = f"""
import errno, itertools, os, pathlib, signal, sys
import filelock
from darkwake.files import new_files, new_folder

root, way = pathlib.Path(sys.argv[1]), sys.argv[2]

def die_before(last, changes=itertools.count()):
    def hook(event, arguments):
        if way == "without links" and event in ("os.symlink", "os.link"):
            raise OSError(errno.EPERM, "as on a FAT disk")
        writes = event == "open" and arguments[2] & os.O_CREAT
        if writes or event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.symlink", "os.link"):
            if next(changes) == last:
                os.kill(os.getpid(), signal.SIGKILL)
    return hook

for step in itertools.count():
    (out := root / f"{{step:03}}").mkdir()
    for name, text in {OLD}.items():
        (out / name).write_text(text)
    if not os.fork():
        sys.addaudithook(die_before(step))
        names = "a.csv", "b.csv", "c.csv"
        if way == "files":
            with new_files([out / name for name in names], overwrite=True, obsolete=["stale.csv"]) as paths:
                for path in paths:
                    path.write_text({NEW}[path.name])
        else:
            with new_folder(out, overwrite=True, obsolete=["stale.csv"]) as folder:
                for name in names:
                    (folder / name).write_text({NEW}[name])
        os._exit(0)
    if not os.WIFSIGNALED(status := os.wait()[1]):
        sys.exit(os.WEXITSTATUS(status))
"""


def shown(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def killed(root, way):
    subprocess.run([sys.executable, "-c", KILLER, root, way], check=True)
    return sorted(root.iterdir())


def write_again(folder):
    with new_file(folder / "later.txt") as path:
        path.touch()
    (folder / "later.txt").unlink()


@pytest.mark.parametrize("way", ["folder", "files"])
def test_a_kill_at_any_step_leaves_all_the_old_files_or_all_the_new(tmp_path, way):
    folders = killed(tmp_path, way)
    states = [shown(folder) for folder in folders]
    switched = states.index(NEW)
    assert 10 < switched < len(states) - 5
    assert states == [OLD] * switched + [NEW] * (len(states) - switched)
    for folder, state in zip(folders, states, strict=True):
        write_again(folder)
        assert shown(folder) == state and not any(path.is_symlink() for path in folder.iterdir())
        assert not list(folder.glob(".*/**/*.csv"))


def test_on_a_disk_without_links_old_and_new_never_mix_and_the_next_write_completes_them(tmp_path):
    incomplete = 0
    for folder in killed(tmp_path, "without links"):
        state = shown(folder)
        assert state.items() <= OLD.items() or state.items() <= NEW.items()
        incomplete += state not in (OLD, NEW)
        write_again(folder)
        assert shown(folder) in (OLD, NEW)
    assert incomplete


def test_a_write_that_is_under_way_is_not_tidied_up_by_another(tmp_path):
    with staging(tmp_path) as stage:
        (stage / "half").touch()
        write_again(tmp_path)
        assert (stage / "half").exists()


def test_of_two_runs_with_one_output_the_slower_does_not_replace_the_faster(tmp_path):
    with pytest.raises(InputError, match="exists already"), new_folder(tmp_path / "out") as slower:
        (slower / "a.csv").write_text("slower")
        with new_folder(tmp_path / "out") as faster:
            (faster / "a.csv").write_text("faster")
    assert shown(tmp_path / "out") == {"a.csv": "faster"}
