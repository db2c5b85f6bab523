"""Files on a disk or behind a pyarrow URI. Nothing here needs Ray or torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from pyarrow import ArrowException, fs

from ranslice.errors import InputError
from ranslice.files import replacing
from ranslice.trainers.run_folder import RunFolder


def is_uri(place: str) -> bool:
    return "://" in place


def _open(place: str) -> tuple[Any, str]:
    """A file system and the path in it."""
    if not is_uri(place):
        return fs.LocalFileSystem(), place
    try:
        system, path = fs.FileSystem.from_uri(place)
    except ArrowException as error:
        raise InputError(f"{place}: {error}") from None
    return system, path.rstrip("/")


class Files:
    """Whole files, by absolute path or URI. As an actor, it lends out the driver's disk."""

    def names(self, folder: str) -> list[str]:
        """The files under `folder`, relative to it, without hidden ones."""
        system, path = _open(folder)
        found = system.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=True))
        return sorted(
            str(PurePosixPath(file.path).relative_to(path))
            for file in found
            if file.is_file and not file.base_name.startswith(".")
        )

    def read(self, place: str) -> bytes:
        system, path = _open(place)
        with system.open_input_stream(path, compression=None) as file:
            return bytes(file.read())

    def write(self, place: str, content: bytes) -> None:
        """Write a file whole or not at all, as object stores do by themselves."""
        system, path = _open(place)
        system.create_dir(str(PurePosixPath(path).parent))
        if isinstance(system, fs.LocalFileSystem):
            with replacing(Path(path)) as partial:
                partial.write_bytes(content)
        else:
            with system.open_output_stream(path, compression=None) as file:
                file.write(content)

    def delete(self, place: str) -> None:
        system, path = _open(place)
        system.delete_file(path)


@contextmanager
def claim(place: str, *, resume: bool) -> Iterator[None]:
    """Hold a run's folder as `RunFolder.claim` does. Behind a URI it can only be checked."""
    if is_uri(place):
        names = Files().names(place)
        if names and not (resume and "settings.json" in names):
            raise InputError(f"{place} exists already; choose another --out, or --resume it")
        yield
    else:
        with RunFolder(Path(place)).claim(resume=resume):
            yield
