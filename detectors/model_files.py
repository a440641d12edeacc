"""A fitted model as one file: a zip of named members, and a JSON manifest of its kind and format version.

Nothing in it is pickled. Members are LightGBM's text, safetensors, or scikit-learn estimators written by skops.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from darkwake.files import InputError, new_file

MANIFEST = "model.json"
MAX_UNPACKED_BYTES = 2**30
_DAMAGE = (zipfile.BadZipFile, zlib.error, safetensors.SafetensorError, EOFError, OSError, MemoryError)
_NONSENSE = (LookupError, ArithmeticError, TypeError, ValueError, AttributeError, RuntimeError)


@dataclass(frozen=True, eq=False)
class ModelFile:
    """What a model file holds. Every member has passed the zip's checksum, so none is cut short."""

    version: int
    about: dict[str, Any]
    """Whatever JSON the model was saved with: its classes, settings and validation."""
    members: dict[str, bytes]


def write_model(
    path: str | os.PathLike[str],
    kind: str,
    version: int,
    about: Mapping[str, Any],
    members: Mapping[str, bytes],
    *,
    overwrite: bool = False,
) -> None:
    """Write a model whole or not at all. The same contents always give the same bytes."""
    manifest = json.dumps({"kind": kind, "format_version": version, "about": about}, indent=1).encode()
    if len(manifest) + sum(map(len, members.values())) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} would unpack to over 1 GB, and could not be opened again. Train a smaller model.")
    with new_file(path, overwrite=overwrite) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in {MANIFEST: manifest, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


@contextmanager
def open_model(path: str | os.PathLike[str], kind: str, version: int, remedy: str) -> Iterator[ModelFile]:
    """Read a model of this `kind`, in format `version` or an earlier one. `remedy` is a sentence on how to get one.

    Build the model inside the block: a missing key or a value that makes no sense is then reported as damage.
    """
    if not Path(path).is_file():
        found = "is a folder, not a model file" if Path(path).is_dir() else "does not exist"
        raise InputError(f"The {kind} model {path} {found}. {remedy}")
    try:
        with _bounded_zip(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["kind"] != kind:
                raise InputError(f"{path} is a model of {str(manifest['kind'])[:40]}, not of {kind}. {remedy}")
            if manifest["format_version"] > version:
                raise InputError(
                    f"{path} is of format {manifest['format_version']}, from a later darkwake: this one reads up to "
                    f"format {version}. Upgrade darkwake."
                )
            members = {name: archive.read(name) for name in archive.namelist() if name != MANIFEST}
        yield ModelFile(manifest["format_version"], manifest["about"], members)
    except InputError:
        raise
    except (*_DAMAGE, *_NONSENSE) as error:
        raise InputError(f"{path} is no {kind} model, or is damaged ({str(error)[:200]}). {remedy}") from error


def _bounded_zip(source: Any) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(source)
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        archive.close()
        raise ValueError("it unpacks to over 1 GB, which no model does")
    return archive


def pack_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Named arrays as a safetensors member."""
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def unpack_arrays(member: bytes) -> dict[str, np.ndarray]:
    return safetensors.numpy.load(member)


def pack_estimator(estimator: Any) -> bytes:
    """A scikit-learn estimator as a skops member."""
    import skops.io

    return skops.io.dumps(estimator)


def unpack_estimator(member: bytes, trusted: Collection[str] = ()) -> Any:
    """The estimator, if it holds only types that skops trusts and those in `trusted`: a list fixed in the code."""
    import skops.io

    _bounded_zip(BytesIO(member)).close()
    if strangers := sorted(set(skops.io.get_untrusted_types(data=member)) - set(trusted)):
        raise ValueError(f"it holds {', '.join(strangers)}, which darkwake does not load")
    return skops.io.loads(member, trusted=list(trusted))
