"""From cells to numbers, under one decimal mark for the whole table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pdfast.datasets.layout import Sheet
from pdfast.datasets.names import listing, option
from pdfast.datasets.table import TableError

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-", ".", "--undefined--")
"""Spellings of an empty cell, in lower case. The last is Praat's."""

THOUSANDS = {".": ",", ",": "."}
"""The thousands mark that goes with each decimal mark."""

SPACES = "'\u2019 \u00a0\u202f\u2009"
SIGN = "[-+\u2212]?"
DIGIT_BEFORE_LETTERS = r"^\PL*\pN"
DATE_OR_TIME = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d\d?:\d\d)(\D|$)"


def read_numbers(
    sheet: Sheet, positions: Sequence[int], decimal: str | None
) -> dict[int, NDArray[np.float64]]:
    """Return the numeric columns among `positions`, and refuse a damaged cell in any of them."""
    if decimal not in (None, *THOUSANDS):
        raise TableError(f"{option('decimal')} must be '.' or ',', not {decimal!r}.")
    plain = {j: values for j in positions if (values := _plain(sheet.columns[j])) is not None}
    spelled = {j: _blank_missing(sheet.columns[j]) for j in positions if j not in plain}
    spelled = {j: cells for j, cells in spelled.items() if not _is_text(cells)}
    numeric = [j for j in positions if j in plain or j in spelled]

    mark = decimal or "."
    if decimal is None and any(_matches(cells, ",").any() for cells in spelled.values()):
        mark = _decimal_mark(sheet, numeric)
    if mark == ",":
        sheet.notes.append("Numbers have a decimal comma.")
        spelled |= {j: _blank_missing(sheet.columns[j]) for j in _written(sheet, numeric)}
    grouping = rf"[{THOUSANDS[mark]}]\d{{3}}($|[.,])"
    if grouped := [sheet.names[j] for j in spelled if _matches(spelled[j], grouping).any()]:
        sheet.notes.append(f"Read {THOUSANDS[mark]!r} as a thousands mark in {listing(grouped)}.")

    columns, damaged = {}, []
    for j in numeric:
        values = _convert(spelled[j], mark, is_sure=bool(decimal)) if j in spelled else plain[j]
        if (bad := np.isinf(values)).any():
            damaged.append((int(bad.argmax()), j, int(bad.sum())))
        columns[j] = values
    if damaged:
        row, column, _ = min(damaged)
        others = sum(count for *_, count in damaged) - 1
        raise TableError(
            f"Cannot read {sheet.text(column)[row][:60]!r} in {sheet.cell(row, column)} as a "
            f"finite number with the decimal mark {mark!r}"
            + (f", nor {others:,} more of the cells" if others else "")
            + f". Correct or empty it, or leave the column out with {option('drop')}."
        )
    return columns


def _plain(cells: pa.Array) -> NDArray[np.float64] | None:
    """Convert a column that is written as programs write numbers. Most are."""
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _blank_missing(cells: pa.Array) -> pa.Array:
    lower = pc.ascii_lower(cells)
    cells = pc.if_else(pc.is_in(lower, pa.array(MISSING)), None, cells)
    truth = pc.index_in(lower, pa.array(["false", "true"]))
    return truth.cast(pa.string()) if truth.null_count == cells.null_count else cells


def _matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return found.to_numpy(zero_copy_only=False)


def _is_text(cells: pa.Array) -> bool:
    """Tell a column of words or dates from a column of numbers, some of them damaged."""
    filled = cells.drop_null()
    sample = filled[:: len(filled) // 200 + 1] if len(filled) > 200 else filled
    numeric = _matches(sample, DIGIT_BEFORE_LETTERS) & ~_matches(sample, DATE_OR_TIME)
    return bool(2 * numeric.sum() < len(sample))


def _written(sheet: Sheet, positions: list[int]) -> list[int]:
    return [j for j in positions if sheet.columns[j].type == pa.string()]


def _spelling(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{THOUSANDS[mark]}{SPACES}]\d{{3}})+)"
    return rf"^{SIGN}({whole}([{mark}]\d*)?|[{mark}]\d+)([eE]{SIGN}\d+)?$"


def _decimal_mark(sheet: Sheet, positions: list[int]) -> str:
    """Choose the mark under which more cells are numbers."""
    written = _written(sheet, positions)
    cells = pa.concat_arrays([sheet.columns[j] for j in written])
    point, comma = (_matches(cells, _spelling(mark)) for mark in ".,")
    if point.sum() == comma.sum() and (doubtful := comma & _matches(cells, ",")).any():
        column, row = divmod(int(doubtful.argmax()), len(sheet.rows))
        raise TableError(
            f"The comma of {sheet.text(written[column])[row]!r} in "
            f"{sheet.cell(row, written[column])} may mark decimals or thousands. Give the "
            f"decimal mark, ',' or '.', with {option('decimal')}."
        )
    return "," if comma.sum() > point.sum() else "."


def _convert(cells: pa.Array, mark: str, *, is_sure: bool) -> NDArray[np.float64]:
    """Convert a column. An empty cell becomes NaN, and a damaged one infinity."""
    thousands = THOUSANDS[mark]
    if mark == ",":  # Replacing decimal points often misses those of 8.68E-05, which are plain.
        cells = pc.replace_substring_regex(cells, r"^(-?\d)\.(\d+[eE])", r"\1,\2")
    valid = _matches(cells, _spelling(mark))
    digits = cells
    if _matches(cells, f"[{thousands}{SPACES}\u2212]").any():
        has_mark, grouped = _matches(cells, f"[{mark}]"), _matches(cells, f"[{thousands}]")
        if not is_sure and has_mark.any() and not (has_mark & grouped & valid).any():
            valid &= ~grouped  # A lone 119,992 among 122.4 and 116.682 is no larger than they.
        digits = pc.replace_substring_regex(cells, f"[{thousands}{SPACES}]", "")
        digits = pc.replace_substring(digits, "\u2212", "-")
    digits = pc.if_else(valid, pc.replace_substring(digits, mark, "."), "inf")
    values = digits.cast(pa.float64()).to_numpy()
    return np.where(cells.is_null().to_numpy(zero_copy_only=False), np.nan, values)
