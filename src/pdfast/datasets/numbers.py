"""From cells to numbers, under one decimal mark for the whole table."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pdfast._base.advice import option
from pdfast.datasets.cells import NUMBER, Sheet, matches, sample, without_missing
from pdfast.datasets.messages import TableError, listing
from pdfast.execution.threads import run_in_threads

USUAL_CODES = np.array(
    [-1, -9, *(s * d * int("1" * n) for s in (-1, 1) for d in (9, 8, 7) for n in range(2, 9))]
    + [s * code for s in (-1, 1) for code in (998, 9998, 99.9, 99.99, 999.9, 999.99, 9999.9)]
)
"""Numbers that people write for "not measured"."""
_CELLS_AT_ONCE = 20_000

# These patterns have a decimal point. Cells with a decimal comma first have their marks swapped.
THOUSANDS_MARK = "[,'\u2019 \u00a0\u202f\u2009]"
SIGN = "[-+\u2212]?"
VALID = rf"^{SIGN}((\d+|[1-9]\d?\d?({THOUSANDS_MARK}\d{{3}})+)(\.\d*)?|\.\d+)([eE]{SIGN}\d+)?$"
WITH_UNIT = rf"{SIGN}[\d.,]+([eE]{SIGN}\d+)? ?([^\W\d]{{1,3}}|%)"
ACCOUNTING = r"^(\([\d.,]+\)|[\d.,]+-)$"
DIGIT_BEFORE_LETTERS = r"^\PL*\pN"
DATE_OR_TIME = r"^(\d{4}([-/.,]\d\d?){2}|(\d\d?[-/.,]){2}(\d\d|\d{4})|\d\d?:\d\d)(\D|$)"


class Missing:
    """The further words and numbers that a user says stand for an empty cell."""

    def __init__(self, given: Any) -> None:
        several = isinstance(given, Iterable) and not isinstance(given, str)
        self.given = None if given is None else tuple(given if several else [given])
        texts = [str(code).strip().lower() for code in self.given or ()]
        self.words = [text for text in texts if not NUMBER.match(text)]
        self.infinities = [float(w) for w in self.words if re.fullmatch("[-+]?inf(inity)?", w)]
        codes = [
            text.replace(",", ".").replace("\u2212", "-") for text in texts if NUMBER.match(text)
        ]
        try:
            self.numbers = [float(code) for code in codes]
        except ValueError as error:
            raise TableError(f"{option('missing=')} has a damaged number ({error}).") from None

    def has(self, label: Any) -> bool:
        """Tell whether a label is one of them."""
        text = str(label).lower()
        return (
            text in self.words or label in self.numbers or text in map("{:g}".format, self.numbers)
        )


def read_numbers(
    sheet: Sheet,
    positions: Sequence[int],
    decimal: str | None,
    missing: Missing,
    optional: Collection[int] = (),
) -> dict[int, NDArray[np.float64]]:
    """Return the numeric columns among `positions`, and refuse a damaged cell in any of them.

    The `optional` columns are returned too where they hold sound numbers.
    """
    if decimal not in (None, ".", ","):
        raise TableError(f"{option('decimal=')} must be '.' or ',', not {decimal!r}.")
    written = [j for j in positions if sheet.columns[j].type == pa.string()]
    mark = decimal or _decimal_mark(sheet, written)
    cells = {j: sheet.columns[j] for j in (*positions, *optional) if j not in sheet.nominal}
    written = [j for j, column in cells.items() if column.type == pa.string()]
    if mark == "," and written:
        sheet.notes.append("Numbers have a decimal comma.")
        swapped, n_rows = _swap_marks(_joined(sheet, written)), len(sheet.rows)
        cells |= {j: swapped.slice(i * n_rows, n_rows) for i, j in enumerate(written)}

    columns, grouped, with_units, damaged = {}, [], [], []
    words = [w.translate(str.maketrans(".,", ",." if mark == "," else ".,")) for w in missing.words]
    size = 1 + _CELLS_AT_ONCE // len(sheet.rows)
    blocks = [[cells[j] for j in written[k : k + size]] for k in range(0, len(written), size)]
    n_threads = pa.cpu_count() if len(blocks) > 4 else 1
    converted = run_in_threads(partial(_plain_block, words=words), blocks, n_threads)
    plain = dict(zip(written, chain(*converted), strict=True))
    for j, column in cells.items():
        # Each step is slower than the last, and few columns need it.
        values = plain[j] if j in plain else _without_codes(_floats(column), missing.infinities)
        if values is None:
            values = _plain(column := _blank_missing(column, words))
        if values is None:
            if unit := _unit(column):
                column = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(column, 0, -len(unit)))
                with_units.append(sheet.names[j])
            elif _is_text(column):
                continue
            values = _convert(column, is_sure=decimal is not None)
            if matches(column, r",\d{3}($|[.,])").any():
                grouped.append(sheet.names[j])
        if not (bad := np.isinf(values)).any():
            columns[j] = _without_codes(values, missing.numbers)
        elif j not in optional:
            damaged.append((int(bad.argmax()), j, int(bad.sum())))

    if damaged:
        row, position, _ = min(damaged)
        others = sum(count for *_, count in damaged) - 1
        names = [sheet.names[j] for _, j, _ in damaged]
        cell = sheet.text(position)[row].as_py()
        raise TableError(
            f"Cannot read {cell[:60]!r} in {sheet.cell(row, position)} as a "
            f"finite number with the decimal mark {mark!r}"
            + (f", nor {others:,} more of the cells in {listing(names, 50)}" if others else "")
            + f". Correct or empty such cells, name them in {option('missing=')}, or leave columns "
            f"out with {option('drop=')}."
        )
    if with_units:
        sheet.notes.append(f"Read the numbers without their unit in {listing(with_units)}.")
    if grouped:
        thousands = "," if mark == "." else "."
        sheet.notes.append(f"Read {thousands!r} as a thousands mark in {listing(grouped)}.")
    return columns


def _without_codes(values: NDArray[np.float64], codes: list[float]) -> NDArray[np.float64]:
    if not codes:
        return values
    # A format that stores float32 has rounded a code such as 999.9.
    return np.where(
        np.isin(values, [*codes, *np.array(codes, np.float32).tolist()]), np.nan, values
    )


def refuse_codes(sheet: Sheet, positions: Sequence[int], columns: NDArray[np.float64]) -> None:
    """Ask about a usual code for "not measured" that lies far outside the rest of its column."""
    ends = np.c_[np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)]
    found: list[tuple[int, int, float]] = []
    for k in np.flatnonzero(np.isin(ends, USUAL_CODES).any(axis=1)).tolist():
        is_code = np.isin(columns[k], USUAL_CODES)
        rest = columns[k][~is_code & ~np.isnan(columns[k])]
        if len(rest) < 4 or not (spread := np.ptp(rest)):
            continue
        for code in np.unique(columns[k][is_code]).tolist():
            is_far = max(rest.min() - code, code - rest.max()) > spread
            if (is_far and (code != -1 or (rest % 1).any())) or code <= -99 < 0 <= rest.min():
                found.append((int(np.argmax(columns[k] == code)), positions[k], code))
    if found:
        row, position, code = min(found)
        codes = [f"{code:.10g}" for code in sorted({code for *_, code in found})]
        names = dict.fromkeys(sheet.names[j] for _, j, _ in found)
        as_gaps = option(f"missing=[{', '.join(codes)}]", f"--missing {' '.join(codes)}")
        raise TableError(
            f"{code:.10g} in {sheet.cell(row, position)} is far from the rest of its column, and "
            f"may mean 'not measured'. Such codes are in {listing(names, 50)}. Give {as_gaps} to "
            f"read them as empty cells, or {option('missing=[]', '--missing alone')} to keep them."
        )


def _decimal_mark(sheet: Sheet, written: list[int]) -> str:
    """Choose the mark under which more cells are numbers. A sample usually settles it."""
    if not written:
        return "."
    some = written[:: len(written) // 40 + 1]
    for positions, n_rows in (some, 2000 // len(some)), (written, len(sheet.rows)):
        cells = pa.concat_arrays([sheet.columns[j][:n_rows] for j in positions])
        point, comma = matches(cells, VALID), matches(_swap_marks(cells), VALID)
        if abs(point.sum() - comma.sum()) > 20:
            break
    if point.sum() == comma.sum() and (doubtful := comma & matches(cells, ",")).any():
        column, row = divmod(int(doubtful.argmax()), len(sheet.rows))
        raise TableError(
            f"The comma of {sheet.text(written[column])[row].as_py()!r} in "
            f"{sheet.cell(row, written[column])} may mark decimals or thousands. Give the "
            f"decimal mark, ',' or '.', with {option('decimal=')}."
        )
    return "," if comma.sum() > point.sum() else "."


def _joined(sheet: Sheet, positions: list[int]) -> pa.Array:
    return pa.concat_arrays([sheet.columns[j] for j in positions])


def _swap_marks(cells: pa.Array) -> pa.Array:
    validity, offsets, data = cells.buffers()
    swapped = pa.py_buffer(data.to_pybytes().translate(bytes.maketrans(b".,", b",.")))
    return pa.Array.from_buffers(cells.type, len(cells), [validity, offsets, swapped])


def _floats(cells: pa.Array) -> NDArray[np.float64]:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _plain(cells: pa.Array) -> NDArray[np.float64] | None:
    """Convert a column that is written as programs write numbers."""
    try:
        return _floats(cells)
    except pa.ArrowInvalid:
        return None


def _plain_block(columns: list[pa.Array], words: list[str]) -> list[NDArray[np.float64] | None]:
    """Convert such columns in one call, with any empty cells. None stands for another kind."""
    cells = pa.concat_arrays(columns) if len(columns) > 1 else columns[0]
    if words or (values := _plain(cells)) is None:
        values = _plain(without_missing(cells, words))
    if values is not None:
        return list(values.reshape(len(columns), -1))
    return [None] if len(columns) == 1 else [_plain_block([c], words)[0] for c in columns]


def _blank_missing(cells: pa.Array, words: list[str]) -> pa.Array:
    """Make empty cells null, and a column of true and false 1 and 0."""
    cells = without_missing(cells, words)
    truth = pc.index_in(pc.ascii_lower(cells), pa.array(["false", "true"]))
    return truth if truth.null_count == cells.null_count else cells


def _unit(cells: pa.Array) -> str:
    """Return the unit of a column of measurements that all have it, such as 0.78% or 119.9 Hz."""
    cells = cells.drop_null()
    if not len(cells) or not (first := re.fullmatch(WITH_UNIT, cells[0].as_py())):
        return ""
    is_measured = matches(cells, r"\.\d").any() and len(cells.unique()) > max(4, len(cells) / 10)
    is_uniform = matches(cells, rf"^{SIGN}[\d.,]+([eE]{SIGN}\d+)? ?{first[2]}$").all()
    return first[2] if is_measured and is_uniform else ""


def _is_text(cells: pa.Array) -> bool:
    """Tell a column of words or dates from a column of numbers, some of them damaged."""
    some = sample(cells.drop_null(), 200)
    numeric = matches(some, DIGIT_BEFORE_LETTERS) & ~matches(some, DATE_OR_TIME)
    has_number = matches(cells, f"{NUMBER.pattern}|{ACCOUNTING}")
    return bool(2 * numeric.sum() < len(some) or not has_number.any())


def _convert(cells: pa.Array, *, is_sure: bool) -> NDArray[np.float64]:
    """Convert a column. An empty cell becomes NaN, and a damaged one infinity."""
    cells = pc.replace_substring_regex(cells, r"^(-?\d),(\d+[eE])", r"\1.\2")  # Never thousands.
    valid = matches(cells, VALID)
    fractional, grouped = matches(cells, r"\."), matches(cells, ",")
    if not is_sure and fractional.any() and not (fractional & grouped & valid).any():
        valid &= ~grouped  # A lone 119,992 among 122.4 and 116.682 is no larger than they.
    digits = pc.replace_substring(
        pc.replace_substring_regex(cells, THOUSANDS_MARK, ""), "\u2212", "-"
    )
    values = pc.if_else(valid, digits, "inf").cast(pa.float64()).to_numpy()
    return np.where(cells.is_null().to_numpy(zero_copy_only=False), np.nan, values)
