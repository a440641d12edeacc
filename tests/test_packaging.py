import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_lists_every_package():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = [ROOT / folder for folder in setup["package-dir"].values()]
    found = {
        ".".join(("darkwake", *path.parent.relative_to(ROOT).parts)) for top in folders for path in top.rglob("*.py")
    }
    assert found == set(setup["packages"])
    assert all((folder / "py.typed").exists() for folder in folders)
