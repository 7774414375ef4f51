"""The container behind every file format of ours: safetensors with a versioned JSON header."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..core.errors import FileError
from .atomic import replacing

VERSIONS = {"model": 3, "session": 2, "checkpoint": 2, "cell index": 1}
_CHECKED_SINCE = {"model": 3, "session": 3, "checkpoint": 2, "cell index": 1}
_KEY = "celltranspose"


def to_bytes(kind: str, arrays: dict[str, np.ndarray], header: dict[str, Any]) -> bytes:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = json.loads(json.dumps({"format": kind, "version": VERSIONS[kind], **header}))
    return save(arrays, {_KEY: json.dumps(header | {"sha256": _checksum(arrays, header)})})


def _checksum(arrays: dict[str, np.ndarray], header: dict[str, Any]) -> str:
    """Of the header, and of each array's name, type, shape and bytes."""
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write_tensors(
    path: Path, kind: str, arrays: dict[str, np.ndarray], header: dict[str, Any]
) -> None:
    with replacing(path) as partial:
        partial.write_bytes(to_bytes(kind, arrays, header))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and header of a file that must be of the given kind."""
    if not path.is_file():
        raise FileError(f"There is no {kind} file at {path}. Check the path.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            found, version = header["format"], int(header["version"])
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise FileError(
            f"{path} is damaged or is not a CellTranspose {kind}. Choose another file, or copy it again."
        ) from error
    if found != kind:
        raise FileError(f"{path} is a CellTranspose {found}, not a {kind}. Choose a {kind} file.")
    if version > VERSIONS[kind]:
        raise FileError(
            f"{path} was saved by a newer release. Upgrade napari-celltranspose to open it."
        )
    checksum = header.pop("sha256", None)
    if (checksum or version >= _CHECKED_SINCE[kind]) and checksum != _checksum(arrays, header):
        raise FileError(
            f"{path} is damaged: it does not match its checksum. Save or copy it again."
        )
    return arrays, header
