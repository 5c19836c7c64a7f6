"""Where the table lies among a file's rows: below titles and a header, above totals and notes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pdfast.datasets.messages import TableError, listing
from pdfast.datasets.names import LABEL, SUBJECT, is_called, key, tidy

ROWS = pa.list_(pa.string())
"""The type of a file's rows, which may differ in length."""

HEAD_ROWS = 100
"""The header must be among this many rows."""

# Looser than a valid number, so that a row of damaged numbers is still a row of data.
NUMBER = re.compile(r"\s*[-+\u2212]?[.,]?\d+([.,]\d+|\s\d{3})*\.?([eE][-+]?\d+)?\s*")
SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|median|std|stdev")


@dataclass
class Sheet:
    """A table's cells, column by column, before any is given a meaning."""

    header: list[str]
    """The names as written. A column without one has ""."""
    columns: list[pa.Array]
    """Trimmed text, or floats from a format that stores them."""
    rows: NDArray[np.intp]
    """Each row's number in the file, from 1."""
    notes: list[str] = field(default_factory=list)
    names: list[str] = field(init=False)
    """A distinct name for each column."""

    def __post_init__(self) -> None:
        if not len(self.rows):
            raise TableError("The file has no rows of data.")
        self.header = [tidy(name) for name in self.header]
        taken = set(self.header)
        uses: Counter[str] = Counter()
        self.names = []
        for position, written in enumerate(self.header):
            name = base = written or f"x{position}"
            uses[base] += 1
            if uses[base] > 1 or (not written and base in taken):
                name = f"{base} ({uses[base]})"
                while name in taken:
                    name += "'"
                self.notes.append(f"The name {base!r} is repeated: read as {name!r}.")
            taken.add(name)
            self.names.append(name)

    def text(self, column: int) -> pa.Array:
        """Return a column's cells as text."""
        return self.columns[column].cast(pa.string()).fill_null("")

    def cell(self, row: int, column: int) -> str:
        """Say where a cell is, for a message."""
        from openpyxl.utils import get_column_letter

        number = self.rows[row]
        address = f" (cell {get_column_letter(column + 1)}{number})" if column < 2**14 else ""
        return f"row {number}, column {self.names[column]!r}{address}"


def count_numbers(cells: Iterable[str]) -> int:
    """Count the cells that look like numbers."""
    return sum(map(bool, map(NUMBER.fullmatch, cells)))


def find_table(rows: pa.Array, known_names: Collection[str]) -> Sheet:
    """Find the header and the data among a file's rows."""
    head: dict[int, list[str]] = {}
    n_data_rows = 0
    for position, row in enumerate(rows):
        cells = [cell.strip() for cell in row.as_py()]
        if any(cells):
            head[position] = cells
            n_data_rows += count_numbers(cells[:60]) > 3
        if len(head) == HEAD_ROWS or (n_data_rows == 5 and len(cells) > 60):
            break
    if not head:
        raise TableError("The file is empty.")
    numbers = {position: count_numbers(cells) for position, cells in head.items()}
    if not any(numbers.values()):
        raise TableError(
            "The file has no rows of numbers. Its columns must be separated by commas, "
            "semicolons, tabs, bars or spaces."
        )

    known_keys = {key(name) for name in known_names}

    def is_known(cell: str) -> bool:
        return is_called(cell, LABEL, SUBJECT) or (key(cell) in known_keys and not cell.isdigit())

    def has_known_name(position: int) -> bool:
        # A word that comes again further down its column, such as "patient", is a value.
        return any(
            sum(row[j : j + 1] == [cell] for row in head.values()) == 1
            for j, cell in enumerate(head[position])
            if cell and not NUMBER.fullmatch(cell) and is_known(cell)
        )

    data = [position for position in head if numbers[position]]
    usual_numbers = median_high(numbers[position] for position in data[-9:])
    usual_filled = median_high(_count_filled(head[position]) for position in data[-9:])
    candidates: list[int] = []
    for position, cells in head.items():
        filled = _count_filled(cells)
        if 2 * numbers[position] >= usual_numbers and 2 * filled > usual_filled:
            if not candidates and (_counts_columns(cells) or has_known_name(position)):
                candidates.append(position)
            break
        if 2 * filled > usual_filled and 2 * numbers[position] < filled:
            candidates.append(position)

    # Rows of families or of units repeat themselves more than a row of names does.
    header = max(
        candidates, key=lambda i: (len(set(head[i]) - {""}), has_known_name(i), i), default=-1
    )
    start = next((position for position in data if position > header), len(rows))
    skipped = [position for position in head if position < start and position != header]
    if header < 0:
        names = [""] * median_high(len(head[position]) for position in data)
        notes = ["No header: the columns are named x0, x1 and so on."]
    else:
        names, notes = head[header], []
        for position in skipped:  # A merged cell keeps its name in the upper row.
            for j, cell in enumerate(head[position][: len(names)]):
                if not names[j] and is_known(cell):
                    names[j] = cell
        first = head.get(start, [])
        if names[-1] and len(first) == len(names) + 1 and first[-1]:
            names = ["", *names]  # R writes no name, not even an empty one, above row names.
    if skipped:
        notes.append(f"Skipped above the data: row {listing(i + 1 for i in skipped)}.")
    return cut_out(rows, names, start, notes)


def cut_out(rows: pa.Array, names: list[str], start: int, notes: Sequence[str] = ()) -> Sheet:
    """Turn the rows from `start` on into columns, without blank rows, totals and footnotes."""
    cells = _trimmed(rows[start:].flatten())
    offsets = np.maximum(rows.offsets.to_numpy() - rows.offsets[start].as_py(), 0)
    bytes_before = _bytes_before(cells)
    body = np.flatnonzero(np.diff(bytes_before[offsets]))

    footer: list[int] = []
    while len(body) and _is_footer(rows[body[-1]].as_py()):
        footer.insert(0, int(body[-1]) + 1)
        body = body[:-1]
    if footer:
        notes = [*notes, f"Skipped below the data, as totals or notes: row {listing(footer)}."]

    lengths = np.diff(offsets)[body]
    extents = np.searchsorted(bytes_before, bytes_before[offsets[body + 1]]) - offsets[body]
    named = max((j + 1 for j, name in enumerate(names) if name), default=0)
    width = max(named, min(len(names), extents.max(initial=0)))
    if (ragged := (lengths < width) | (extents > width)).any():
        row = ragged.argmax()
        raise TableError(
            f"Row {body[row] + 1} has {lengths[row]} cells, but the table has {width} columns. "
            "Look for a cut-off row, or a separator (such as a decimal comma) inside a cell."
        )
    by_column = cells.take((np.arange(width, dtype=np.int32)[:, None] + offsets[body]).ravel())
    columns = [by_column.slice(j * len(body), len(body)) for j in range(width)]
    return Sheet(names[:width], columns, body + 1, list(notes))


def _bytes_before(cells: pa.Array) -> NDArray[np.int32]:
    """Return where each cell starts in the text that holds them all, and where the last ends."""
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def _trimmed(cells: pa.Array) -> pa.Array:
    if not len(cells):
        return pa.array([], pa.string())
    first, last = _bytes_before(cells)[[0, -1]]
    # As signed bytes, control characters and all that is not ASCII come before the space.
    lowest = np.frombuffer(cells.buffers()[2], np.int8)[first:last].min(initial=127)
    return cells if lowest > ord(" ") else pc.utf8_trim_whitespace(cells)


def _count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _counts_columns(cells: list[str]) -> bool:
    """Tell whether a row is 0, 1, 2 and so on, as pandas names columns by default."""
    counted = [cell for cell in cells if NUMBER.fullmatch(cell)]
    return len(counted) > 3 and counted == [str(j) for j in range(len(counted))]


def _is_footer(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    if len(filled) <= 1:
        return not count_numbers(filled)
    return bool(SUMMARY.fullmatch(filled[0].casefold().rstrip(":")))
