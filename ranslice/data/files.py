"""CSV, Excel and Parquet files as one grid of text cells, indexed by row number."""

import csv
import io
import re
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from zipfile import BadZipFile

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ranslice.data.options import ReadOptions
from ranslice.errors import InputError
from ranslice.settings import unknown

MAX_FILE_BYTES = 2 * 2**30
HEAD_ROWS = 200
"""The separator and the header are looked for in this many rows."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;|,"  # the comma last: it loses a tie, since it may be a decimal mark
_CHUNK_CELLS = 1_000_000


@dataclass
class Grid:
    """Every cell of a file as text, with titles and the header still among the rows."""

    cells: pd.DataFrame
    decimal_commas: bool = False
    """Whether some of the file's numbers plainly use a decimal comma."""
    notes: list[str] = field(default_factory=list)


def read_grid(path: Path, options: ReadOptions) -> Grid:
    """Read `path` in the format that its extension names; any other extension means text."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is over the limit of {MAX_FILE_BYTES >> 30} GiB")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".zip", ".gz"):
        raise InputError(f"{path}: {suffix} files are not read; save it as .csv or .xlsx")
    read = {".xlsx": _excel, ".xlsm": _excel, ".parquet": _parquet}.get(suffix, _text)
    try:
        return read(path, options)
    except InputError:
        raise
    except (ValueError, LookupError, SyntaxError, BadZipFile, csv.Error, pa.ArrowException) as why:
        raise InputError(f"{path}: cannot be read as a table: {str(why).strip()}") from None


def _text(path: Path, options: ReadOptions) -> Grid:
    encodings = [options.encoding] if options.encoding else _ENCODINGS
    decoded = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1.0).best()
    if decoded is None:
        raise InputError(f"{path}: not text in {', '.join(encodings)}; name one with --encoding")
    notes = []
    if not decoded.encoding.startswith("utf") and not options.encoding:
        notes.append("Read the text as Western European; --encoding names another code page.")
    data = str(decoded).replace("\0", "").encode()
    del decoded

    head = [line.decode() for line in data[: 2**22].splitlines()[:HEAD_ROWS]]
    splits = {mark: list(csv.reader(head, delimiter=mark)) for mark in _SEPARATORS}
    separator = max(splits, key=lambda mark: _longest_even_run(splits[mark]))
    # One spare column catches the rows that have more fields than the header.
    width = max(map(len, splits[separator]), default=0) + 1
    chunks = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        header=None,
        names=range(width),
        dtype="str",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=_CHUNK_CELLS // width + 1,
    )
    cells = pd.concat(chunks)
    cells.index += 1
    decimal_commas = separator != "," and any(
        re.fullmatch(r"-?(0,\d+|[\d.]+,(\d\d?|\d{4,}))", cell.strip())
        for row in splits[separator]
        for cell in row
    )
    return Grid(cells, decimal_commas, notes)


def _longest_even_run(rows: list[list[str]]) -> int:
    """The most consecutive rows that split into the same number of fields, two at least."""
    runs = groupby(len(row) for row in rows if "".join(row).strip())
    return max((len(list(run)) for width, run in runs if width > 1), default=0)


def _excel(path: Path, options: ReadOptions) -> Grid:
    with pd.ExcelFile(path, engine="openpyxl") as book:
        sheets = [str(name) for name in book.sheet_names]
        sheet = options.sheet or sheets[0]
        if sheet not in sheets:
            raise unknown("sheet", sheet, sheets)
        values = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
    grid = Grid(values.fillna("#N/A").map(str).astype("str"))  # error cells arrive as NaN
    grid.cells.index += 1
    if len(sheets) > 1 and not options.sheet:
        grid.notes.append(f"Read sheet {sheet!r} of {len(sheets)}; --sheet names another.")
    return grid


def _parquet(path: Path, options: ReadOptions) -> Grid:
    table = pq.read_table(path)
    columns = [
        pa.chunked_array([[name], *column.cast(pa.string()).fill_null("").chunks]).to_pandas()
        for name, column in zip(table.column_names, table.columns, strict=True)
        if not pa.types.is_nested(column.type) and not name.startswith("__index_level_")
    ]
    return Grid(pd.concat(columns, axis=1, ignore_index=True))  # the names are row 0
