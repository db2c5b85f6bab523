"""Writing files whole or not at all, and never over a user's own."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ranslice.errors import InputError

PARTIAL = ".*.partial"
"""The pattern of the scratch files that a kill during `replacing` leaves behind."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path whose content then becomes `path`, whole or not at all."""
    partial = path.with_name(PARTIAL.replace("*", f"{path.name}.{os.getpid()}"))
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def refuse_existing(path: str | os.PathLike[str]) -> None:
    """Raise an `InputError` if writing to `path` would replace something."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists already; choose another name or remove it")


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: is damaged: {error}") from None
