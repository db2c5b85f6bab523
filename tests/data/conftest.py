import textwrap
from pathlib import Path

import pytest


@pytest.fixture
def file_of(tmp_path):
    """Write some text to a file, and return its path."""

    def write(text, encoding="utf-8"):
        path = tmp_path / "input.csv"
        path.write_bytes(textwrap.dedent(text).lstrip("\n").encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples" / "data"
