"""A column of text as numbers, whichever decimal mark, digit grouping and unit it has."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from ranslice.arrays import Array
from ranslice.data.table import Table

_MISSING = r"|nan|na|n/a|n\.a\.|<na>|null|nil|none|-+|\u2013|\u2014|\?|/0"
_ERROR_CELL = r"#\S*[!?]|#n/?[adv]|#+|err:\d+"
_WITH_POINT = r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[-+]?\d+)?"
_WITH_COMMA = r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[-+]?\d+)?"
_ROUNDING = 1e-5  # a sum of single-precision shares may pass its limit by this much


def read_numbers(
    table: Table,
    column: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    per_unit: float = 1.0,
    hint: str = "",
) -> Array:
    """The column divided by `per_unit`, with NaN for empty and error cells.

    A value that is no number, or lies outside `low` to `high`, is refused with `hint`.
    """
    text = table.text(column)
    values = None if table.decimal_commas or table.options.decimal == "comma" else _plain(text)
    if values is None:
        values = _spelt_out(table, column, per_unit, largest=max(-low, high) * per_unit)
    if per_unit != 1:
        values = np.round(values / per_unit, 12)  # 5.356% is 0.05356, not 0.053559999999999997
    table.check(column, np.isinf(values), "not a finite number")
    limits = f"at least {low:g}" if math.isinf(high) else f"from {low:g} to {high:g}"
    outside = (values < low) | (values > high + _ROUNDING)
    table.check(column, outside, f"the value must be {limits}{hint and '; '}{hint}")
    return values


def mostly_numbers(text: "pd.Series[str]") -> bool:
    """Whether a column is meant to hold numbers, even if a few of its cells are not."""
    text = _tidy(text.drop_duplicates().head(1000)).str.removesuffix("%")
    text = text[~text.str.fullmatch(f"{_MISSING}|{_ERROR_CELL}")]
    return bool(text.str.fullmatch(f"{_WITH_POINT}|{_WITH_COMMA}").mean() >= 0.5)


def read_unit(
    table: Table, field: str, column: str, known: Mapping[str, float], default: str = ""
) -> str:
    """A column's unit, as a key of `known`: the user's word, else the header's, else `default`."""
    written = table.options.units.get(field) or table.units[column]
    unit = written.casefold().replace(" ", "").replace("\u03bc", "u").replace("%", "percent")
    unit = unit.replace("bits", "bit").replace("bit/s", "bps")
    if unit in known:
        return unit
    if unit.strip("-") and (len(known) > 1 or field in table.options.units):
        table.refuse(
            f"column {column!r}: unknown unit {written!r}; "
            f"pass --unit {field}=UNIT, one of {', '.join(filter(None, known))}"
        )
    return default


def _plain(text: "pd.Series[str]") -> Array | None:
    """The quick way, for a column of nothing but plain numbers and empty cells."""
    try:
        return np.asarray(pa.array(text.mask(text == "")).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _tidy(text: "pd.Series[str]") -> "pd.Series[str]":
    text = text.str.lower()
    odd = text.str.contains(r"[^0-9.,]")
    tidy = text[odd].str.normalize("NFKC").str.replace("\u2212", "-").str.rstrip("\u00b0 ")
    grouped = tidy.str.fullmatch("-?\\d{1,3}([ '\u2019]\\d{3})+([.,]\\d+)?|[\\d.,]+ %")
    return text.mask(odd, tidy.mask(grouped, tidy.str.replace("[ '\u2019]", "", regex=True)))


def _spelt_out(table: Table, column: str, per_unit: float, largest: float) -> Array:
    text = _tidy(table.text(column))
    if (errors := text.str.fullmatch(_ERROR_CELL)).any():
        table.notes.append(
            f"Column {column!r} has a spreadsheet error in {table.rows(errors)}, read as missing."
        )
    text = text.mask(errors | text.str.fullmatch(_MISSING), "")
    percent = text.str.endswith("%").to_numpy()
    text = text.str.removesuffix("%")
    point, comma = text.str.fullmatch(_WITH_POINT), text.str.fullmatch(_WITH_COMMA)
    table.check(column, ~(point | comma) & (text != ""), "not a number; correct or empty the cell")

    either = point & comma & text.str.contains("[.,]")
    shown = {"point": (point & ~comma).any(), "comma": (comma & ~point).any()}
    if either.any() and _decimal_mark(table, column, text, either, shown, largest) == "comma":
        point &= ~either
    with_comma = text.str.replace(".", "").str.replace(",", ".")
    values = _plain(text.str.replace(",", "").where(point, with_comma))
    assert values is not None
    return np.where(percent, values * per_unit / 100, values)


def _decimal_mark(
    table: Table,
    column: str,
    text: "pd.Series[str]",
    either: "pd.Series[bool]",
    shown: Mapping[str, bool],
    largest: float,
) -> str:
    """The decimal mark of the values like 1.234 and 1,234, which read `either` way."""
    if sum(shown.values()) == 1:
        return "comma" if shown["comma"] else "point"
    if table.options.decimal:
        return table.options.decimal
    commas = text[either].str.contains(",")
    if commas.all() and (table.decimal_commas or largest < 1000):
        return "comma"
    if not commas.any() and (not table.decimal_commas or largest < 1000):
        return "point"
    table.check(column, either, "a decimal mark or thousands? Pass --decimal point or comma")
    raise AssertionError
