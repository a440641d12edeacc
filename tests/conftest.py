import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from darkwake.cli.main import main


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is not part of the project."""
    folder = Path(os.environ.get("DARKWAKE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set DARKWAKE_DATA")
    return folder


@pytest.fixture
def darkwake(capsys):
    """Run the command in this process, and give its `status`, `out` and `err`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=printed.out, err=printed.err)

    return run
