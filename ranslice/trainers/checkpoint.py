"""A state as one safetensors file. Arrays are its tensors, and the rest is JSON in its header."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ranslice.arrays import Array, State
from ranslice.errors import InputError
from ranslice.trainers.rows import leaves

FORMAT = 1


class DamagedCheckpointError(InputError):
    """The file was cut short or altered, or is no checkpoint at all."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path whose content then becomes `path`, whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save_checkpoint(path: Path, state: State) -> None:
    """Write `state` atomically, with the format's version and a checksum."""
    found = dict(leaves(state))
    arrays = {k: np.asarray(v, order="C") for k, v in found.items() if isinstance(v, np.ndarray)}
    values = json.dumps({k: v for k, v in found.items() if k not in arrays})
    header = {"format": str(FORMAT), "values": values, "sha256": _checksum(values, arrays)}
    with replacing(path) as partial:
        try:
            save_file(arrays, partial, header)
        except SafetensorError as error:
            raise OSError(f"{path}: could not be written: {error}") from None


def load_checkpoint(path: Path) -> State:
    """Read a state back. This never runs code from the file."""
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            version = int(header["format"])
            if version > FORMAT:
                raise InputError(
                    f"{path}: has format {version} and this release reads up to {FORMAT}; "
                    "upgrade ranslice"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if version < 1 or header["sha256"] != _checksum(header["values"], arrays):
            raise DamagedCheckpointError(f"{path}: is damaged: its checksum does not match")
        return _nested(json.loads(header["values"]) | arrays)
    except InputError:
        raise
    except (SafetensorError, KeyError, ValueError, TypeError, RecursionError):
        raise DamagedCheckpointError(f"{path}: is cut short or not a ranslice checkpoint") from None


def _checksum(values: str, arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(values.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _nested(flat: Mapping[str, Any]) -> State:
    state: State = {}
    for path, value in flat.items():
        *parents, key = path.split("/")
        node = state
        for parent in parents:
            node = node.setdefault(parent, {})
        node[key] = value
    return state
