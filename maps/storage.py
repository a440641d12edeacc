"""A chart as one file: a zip of NumPy arrays and a JSON header. Nothing in it is pickled."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from darkwake.files import InputError, new_file
from darkwake.maps.chart import Area, Chart, Port
from darkwake.maps.grid import Grid

FORMAT_VERSION = 1
BUNDLED_CHART = Path(__file__).parent / "data" / "senegal.chart"
MAX_UNPACKED_BYTES = 2**31

_LAYERS = ("land", "zone", "border_nm", "shore_nm", "effort_h", "grounds", "monthly_grounds", "depth_m")
_OUTLINES = ("zone_outline", "land_outline", "border")


def save_chart(chart: Chart, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write `chart`. The same chart always gives the same bytes."""
    header = {
        "format_version": FORMAT_VERSION,
        "name": chart.name,
        "grid": chart.grid._asdict(),
        "layers": list(chart.layers),
        "ports": [asdict(port) for port in chart.ports],
        "areas": [{"name": a.name, "kind": a.kind, "start": a.start, "end": a.end} for a in chart.areas],
        "approximate": chart.approximate,
        "notes": chart.notes,
    }
    if chart.flags:
        header["flags"] = chart.flags
    arrays = {name: getattr(chart, name) for name in _LAYERS if getattr(chart, name) is not None}
    arrays |= {f"layer_{number}": layer for number, layer in enumerate(chart.layers.values())}
    outlines = {name: getattr(chart, name) for name in _OUTLINES}
    outlines |= {f"area_{number}": area.outline for number, area in enumerate(chart.areas)}

    members = {"chart.json": json.dumps(header, indent=1, default=date.isoformat).encode()}
    members |= {f"{name}.wkb": shapely.to_wkb(outline) for name, outline in outlines.items()}
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with new_file(path, overwrite=overwrite) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def load_chart(path: str | os.PathLike[str] | None = None) -> Chart:
    """Read a chart that `save_chart` wrote; without a path, the bundled chart of Senegal."""
    path = BUNDLED_CHART if path is None else Path(path)
    remedy = "Make one with `darkwake map build`."
    if not path.is_file():
        raise InputError(f"There is no chart file {path}. {remedy}")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to over 2 GB, which no chart does. {remedy}")
            _check_directory(archive)
            header = json.loads(archive.read("chart.json"))
            if header["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"{path} is a chart of format {header['format_version']}, and this darkwake reads format "
                    f"{FORMAT_VERSION}. Upgrade darkwake, or build the chart again."
                )
            return _unpack(archive, header)
    except InputError:
        raise
    except (OSError, EOFError, LookupError, TypeError, ValueError, *_DAMAGE) as error:
        raise InputError(f"{path} is not a chart, or is damaged ({error}). {remedy}") from error


_DAMAGE = (zipfile.BadZipFile, zlib.error, shapely.errors.ShapelyError, MemoryError, RuntimeError)


def _check_directory(archive: zipfile.ZipFile) -> None:
    """A zip's directory has no checksum, and damage to it can hide a layer that a chart may lack."""
    for member in archive.infolist():
        archive.open(member).close()  # Fails if the name is not the member's own.
        if member.comment or b"PK\1\2" in member.extra:  # A wrong length takes in the entries after this one.
            raise ValueError(f"its directory is broken after {member.filename}")


def _unpack(archive: zipfile.ZipFile, header: dict[str, Any]) -> Chart:
    grid = Grid(**{name: kind(header["grid"][name]) for name, kind in Grid.__annotations__.items()})

    def layer(name: str) -> np.ndarray:
        with archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
        # Kernels index layers without bounds checks, so a wrong shape must not get past here.
        if array.shape != ((12, *grid.shape) if name == "monthly_grounds" else grid.shape) or min(grid.shape) < 2:
            raise ValueError(f"its {name} does not fit its grid")
        return np.ascontiguousarray(array, bool if name in ("land", "zone") else np.float32)

    def outline(name: str) -> shapely.Geometry:
        return shapely.from_wkb(archive.read(f"{name}.wkb"))

    def day(text: str | None) -> date | None:
        return date.fromisoformat(text) if text else None

    parts: dict[str, Any] = {name: layer(name) for name in _LAYERS if f"{name}.npy" in archive.namelist()}
    parts |= {name: outline(name) for name in _OUTLINES}
    return Chart(
        name=header["name"],
        grid=grid,
        layers={name: layer(f"layer_{number}") for number, name in enumerate(header["layers"])},
        ports=tuple(Port(**port) for port in header["ports"]),
        areas=tuple(
            Area(area["name"], area["kind"], outline(f"area_{number}"), day(area["start"]), day(area["end"]))
            for number, area in enumerate(header["areas"])
        ),
        approximate=header["approximate"],
        notes=tuple(header["notes"]),
        flags=tuple(map(str, header.get("flags", ()))),
        **parts,
    )
