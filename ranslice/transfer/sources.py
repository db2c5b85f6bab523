"""Which of a source's cells each cell of a target starts from."""

from collections.abc import Sequence


def matching_cells(source_names: Sequence[str], target_names: Sequence[str]) -> list[int]:
    """For each target cell, the source cell of the same name; the source's in turn for new ones."""
    known = {name: index for index, name in enumerate(source_names)}
    return [known.get(name, index % len(known)) for index, name in enumerate(target_names)]
