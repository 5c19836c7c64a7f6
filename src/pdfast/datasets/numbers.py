"""From cells to numbers, under one decimal mark for the whole table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pdfast.datasets.layout import Sheet
from pdfast.datasets.messages import TableError, listing, option

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-", ".", ",", "--undefined--")
"""Spellings of an empty cell, in lower case. The last is Praat's."""

# These patterns have a decimal point. Cells with a decimal comma first have their marks swapped.
THOUSANDS_MARK = "[,'\u2019 \u00a0\u202f\u2009]"
SIGN = "[-+\u2212]?"
VALID = rf"^{SIGN}((\d+|[1-9]\d?\d?({THOUSANDS_MARK}\d{{3}})+)(\.\d*)?|\.\d+)([eE]{SIGN}\d+)?$"
DIGIT_BEFORE_LETTERS = r"^\PL*\pN"
DATE_OR_TIME = r"^(\d{4}([-/.,]\d\d?){2}|(\d\d?[-/.,]){2}(\d\d|\d{4})|\d\d?:\d\d)(\D|$)"


def read_numbers(
    sheet: Sheet, positions: Sequence[int], decimal: str | None
) -> dict[int, NDArray[np.float64]]:
    """Return the numeric columns among `positions`, and refuse a damaged cell in any of them."""
    if decimal not in (None, ".", ","):
        raise TableError(f"{option('decimal')} must be '.' or ',', not {decimal!r}.")
    written = [j for j in positions if sheet.columns[j].type == pa.string()]
    mark = decimal or _decimal_mark(sheet, written)
    cells = {j: sheet.columns[j] for j in positions}
    if mark == "," and written:
        sheet.notes.append("Numbers have a decimal comma.")
        swapped, n_rows = _swap_marks(_joined(sheet, written)), len(sheet.rows)
        cells |= {j: swapped.slice(i * n_rows, n_rows) for i, j in enumerate(written)}

    columns, grouped, damaged = {}, [], []
    for j, column in cells.items():
        # Each step is slower than the last, and few columns need it.
        values = _plain(column)
        if values is None:
            values = _plain(column := _blank_missing(column))
        if values is None:
            if _is_text(column):
                continue
            values = _convert(column, is_sure=decimal is not None)
            if _matches(column, r",\d{3}($|[.,])").any():
                grouped.append(sheet.names[j])
        if (bad := np.isinf(values)).any():
            damaged.append((int(bad.argmax()), j, int(bad.sum())))
        columns[j] = values

    if damaged:
        row, position, _ = min(damaged)
        others = sum(count for *_, count in damaged) - 1
        cell = sheet.text(position)[row].as_py()
        raise TableError(
            f"Cannot read {cell[:60]!r} in {sheet.cell(row, position)} as a "
            f"finite number with the decimal mark {mark!r}"
            + (f", nor {others:,} more of the cells" if others else "")
            + f". Correct or empty it, or leave the column out with {option('drop')}."
        )
    if grouped:
        thousands = "," if mark == "." else "."
        sheet.notes.append(f"Read {thousands!r} as a thousands mark in {listing(grouped)}.")
    return columns


def _decimal_mark(sheet: Sheet, written: list[int]) -> str:
    """Choose the mark under which more cells are numbers. A sample usually settles it."""
    if not written:
        return "."
    everything = _joined(sheet, written)
    for cells in (_sample(everything, 2000), everything):
        point, comma = _matches(cells, VALID), _matches(_swap_marks(cells), VALID)
        if abs(point.sum() - comma.sum()) > 20:
            break
    if point.sum() == comma.sum() and (doubtful := comma & _matches(cells, ",")).any():
        column, row = divmod(int(doubtful.argmax()), len(sheet.rows))
        raise TableError(
            f"The comma of {sheet.text(written[column])[row].as_py()!r} in "
            f"{sheet.cell(row, written[column])} may mark decimals or thousands. Give the "
            f"decimal mark, ',' or '.', with {option('decimal')}."
        )
    return "," if comma.sum() > point.sum() else "."


def _joined(sheet: Sheet, positions: list[int]) -> pa.Array:
    return pa.concat_arrays([sheet.columns[j] for j in positions])


def _sample(cells: pa.Array, size: int) -> pa.Array:
    return cells.take(np.arange(0, len(cells), len(cells) // size + 1))


def _swap_marks(cells: pa.Array) -> pa.Array:
    validity, offsets, data = cells.buffers()
    swapped = pa.py_buffer(data.to_pybytes().translate(bytes.maketrans(b".,", b",.")))
    return pa.Array.from_buffers(cells.type, len(cells), [validity, offsets, swapped])


def _plain(cells: pa.Array) -> NDArray[np.float64] | None:
    """Convert a column that is written as programs write numbers."""
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _blank_missing(cells: pa.Array) -> pa.Array:
    """Make empty cells null, and a column of true and false 1 and 0."""
    lower = pc.ascii_lower(cells)
    missing = pc.is_in(lower, pa.array(MISSING)).to_numpy(zero_copy_only=False)
    # Not if_else: in some versions of pyarrow it garbles a slice of text.
    cells = cells.take(pa.array(np.arange(len(cells)), mask=missing))
    truth = pc.index_in(lower, pa.array(["false", "true"]))
    return truth if truth.null_count == cells.null_count else cells


def _matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return found.to_numpy(zero_copy_only=False)


def _is_text(cells: pa.Array) -> bool:
    """Tell a column of words or dates from a column of numbers, some of them damaged."""
    sample = _sample(cells.drop_null(), 200)
    numeric = _matches(sample, DIGIT_BEFORE_LETTERS) & ~_matches(sample, DATE_OR_TIME)
    return bool(2 * numeric.sum() < len(sample))


def _convert(cells: pa.Array, *, is_sure: bool) -> NDArray[np.float64]:
    """Convert a column. An empty cell becomes NaN, and a damaged one infinity."""
    cells = pc.replace_substring_regex(cells, r"^(-?\d),(\d+[eE])", r"\1.\2")  # Never thousands.
    valid = _matches(cells, VALID)
    fractional, grouped = _matches(cells, r"\."), _matches(cells, ",")
    if not is_sure and fractional.any() and not (fractional & grouped & valid).any():
        valid &= ~grouped  # A lone 119,992 among 122.4 and 116.682 is no larger than they.
    digits = pc.replace_substring(
        pc.replace_substring_regex(cells, THOUSANDS_MARK, ""), "\u2212", "-"
    )
    values = pc.if_else(valid, digits, "inf").cast(pa.float64()).to_numpy()
    return np.where(cells.is_null().to_numpy(zero_copy_only=False), np.nan, values)
