"""Named arrays as a safetensors file with a checksum, without which a corrupted weight would pass for a sound one."""

import os
import zlib
from collections.abc import Mapping

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save


def _checksum(arrays: Mapping[str, np.ndarray]) -> str:
    return str(zlib.crc32(b"".join(name.encode() + arrays[name].tobytes() for name in sorted(arrays))))


def pack_tensors(arrays: Mapping[str, np.ndarray]) -> bytes:
    """The bytes of a file that any reader of safetensors opens."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return save(arrays, {"crc32": _checksum(arrays)})


def read_tensors(path: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    """Raises `ValueError` for a damaged file. One that was saved without a checksum is taken on trust."""
    try:
        with safe_open(path, "numpy") as file:
            arrays, metadata = {name: file.get_tensor(name) for name in list(file.keys())}, file.metadata() or {}
    except (SafetensorError, OSError, TypeError) as error:
        raise ValueError(str(error)) from error
    if "crc32" in metadata and metadata["crc32"] != _checksum(arrays):
        raise ValueError("its checksum is wrong")
    return arrays
