import os
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from darkwake.cli.main import main
from darkwake.maps import Area, Chart, Grid, Port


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


@pytest.fixture(scope="session")
def square():
    """A made-up chart on the equator, 2 degrees a side. Land lies east of 1.8, with an island from (0.4, 0.4) to
    (0.5, 0.8). The zone is east of 1, with a ground at (1.4, 1) and a closed area north of 1.6 during March 2024."""
    grid = Grid(0.0, 0.0, 0.02, 100, 100)
    lon, lat = np.meshgrid(*grid.centres())
    coast = shapely.union(shapely.box(1.8, 0, 2, 2), shapely.box(0.4, 0.4, 0.5, 0.8))
    land = shapely.contains_xy(coast, lon, lat)
    grounds = (np.exp(-((lon - 1.4) ** 2 + (lat - 1) ** 2) / 0.08) * ~land).astype("f4")
    return Chart(
        name="Square",
        grid=grid,
        land=land,
        zone=(lon > 1) & ~land,
        border_nm=((1 - lon) * 60).astype("f4"),
        shore_nm=(shapely.distance(coast, shapely.points(lon, lat)) * 60).astype("f4"),
        effort_h=grounds * 100,
        grounds=grounds,
        zone_outline=shapely.box(1, 0, 1.8, 2),
        land_outline=coast,
        border=shapely.LineString([(1, 0), (1, 2)]),
        depth_m=((1.8 - lon) * 1000).astype("f4"),
        ports=(Port("Harbour", 1.79, 1.01),),
        areas=(Area("Nursery", "closed", shapely.box(1.2, 1.6, 1.7, 1.9), date(2024, 3, 1), date(2024, 3, 31)),),
    )
