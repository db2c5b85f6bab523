"""Reading text, and writing files whole or not at all and never over a user's own."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charset_normalizer import CharsetMatch, from_path

from ranslice.errors import InputError

ENCODINGS = ("utf_8", "utf_16", "cp1252")
PARTIAL = ".*.partial"
"""The pattern of the scratch files that a kill during `replacing` leaves behind."""


def decode(path: Path, encodings: Sequence[str] = ENCODINGS) -> CharsetMatch | None:
    """A file's text, with its encoding, or None if it is text in none of `encodings`."""
    # Our files are not prose: with no sample to judge the words by, the first that decodes wins.
    return from_path(path, cp_isolation=list(encodings), steps=1, chunk_size=0).best()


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
