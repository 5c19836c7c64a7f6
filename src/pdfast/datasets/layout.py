"""Where the table lies among a file's rows: below titles and a header, above totals and notes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pdfast.datasets.cells import MISSING, NUMBER, Sheet, count_numbers, is_in, matches
from pdfast.datasets.messages import TableError, listing
from pdfast.datasets.names import LABEL, SUBJECT, is_called, key

HEAD_ROWS = 100
"""The header must be among this many rows."""

_STATISTIC = (
    r"(?i)^((grand |sub|overall )?(totals?|sum|means?|averages?|avg|median)|count|variance|"
    r"std|st(d|andard)?[._ ]*(dev|err)\w*|m(in|ax)imum|mittelwert|summe|moyenne|promedio)"
    r"([.:]|[ (±].*)?$"
)
_STATISTIC_OR_NAME = r"(?i)^(m|n|s\.?d|sem?|min|max|var|cv|range|iqr|q[13]|media|\d\d?%)[.:]?$"


@dataclass
class Layout:
    """What the first rows of a file say about its table."""

    names: list[str]
    start: int
    """The position of the first row of data."""
    width: int
    """How many cells a row of data has."""
    headings: list[list[str]] = field(default_factory=list)
    """The rows above the data, which come again where files were joined."""
    notes: list[str] = field(default_factory=list)


def find_layout(rows: Iterable[Sequence[str]], known_names: Collection[str]) -> Layout:
    """Find the header and the data among a file's rows."""
    head: dict[int, list[str]] = {}
    n_data_rows = 0
    for position, row in enumerate(rows):
        if not "".join(row).strip():
            continue
        head[position] = cells = [cell.strip() for cell in row]
        n_data_rows += count_numbers(cells[:60]) > 3
        if len(head) == HEAD_ROWS or (n_data_rows >= 5 and n_data_rows * len(cells) > 300):
            break
    if not head:
        raise TableError("The file is empty.")
    numbers = {position: count_numbers(cells) for position, cells in head.items()}
    if len(head) == 1 and not any(numbers.values()):
        raise TableError("The file has a header but no rows of data.")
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
            sum(row[j : j + 1] == [cell] for row in head.values() if row != head[position]) == 0
            for j, cell in enumerate(head[position])
            if cell and not NUMBER.match(cell) and is_known(cell)
        )

    data = [position for position in head if numbers[position]]
    usual_numbers = median_high(numbers[position] for position in data[-9:])
    usual_filled = median_high(_count_filled(head[position]) for position in data[-9:])
    width = median_high(len(head[position]) for position in data[-9:])
    usual_row = head[max(data[-9:], key=numbers.__getitem__)]

    def is_unmeasured(position: int) -> bool:
        """Tell a row such as S1,NA,NA,PD, which has words only where the data have them."""
        given = {j: cell for j, cell in enumerate(head[position]) if cell.lower() not in MISSING}
        words = [j for j, cell in given.items() if not NUMBER.match(cell)]
        return (
            len(head[position]) == width
            and not count_numbers(usual_row[j] for j in words if j < len(usual_row))
            and (len(given) > 1 or has_known_value(position))
        )

    def has_known_value(position: int) -> bool:
        return any(
            head[other][j : j + 1] == [cell]
            for j, cell in enumerate(head[position])
            if cell.lower() not in MISSING
            for other in data
            if other != position
        )

    candidates: list[int] = []
    for position, cells in head.items():
        filled = _count_filled(cells)
        if 2 * numbers[position] >= usual_numbers and 2 * filled > usual_filled:
            if not candidates and (_counts_columns(cells) or has_known_name(position)):
                candidates.append(position)
            break
        if is_unmeasured(position) and has_known_value(position) and not _names_roles(cells):
            break
        if 2 * filled > usual_filled and 2 * numbers[position] < filled:
            candidates.append(position)

    # Rows of families or of units repeat themselves more than a row of names does.
    most = max((len(set(head[i]) - {""}) for i in candidates), default=0)
    tied = [i for i in candidates if len(set(head[i]) - {""}) == most] or [-1]
    header = tied[0] if len(tied) == 1 else max(tied, key=lambda i: (has_known_name(i), i))
    below = (i for i in head if i > header)
    start = next((i for i in below if numbers[i] or is_unmeasured(i) or has_known_value(i)), None)
    if start is None:
        raise TableError("The file has a header but no rows of data.")
    skipped = [position for position in head if position < start and position != header]
    if header < 0:
        names = [""] * width
        notes = ["No header: the columns are named x0, x1 and so on."]
    else:
        names, notes = list(head[header]), []
        for position in skipped:  # A merged cell keeps its name in the upper row.
            for j, cell in enumerate(head[position][: len(names)]):
                if not names[j] and is_known(cell):
                    names[j] = cell
        first = head[start]
        if names[-1] and len(first) == len(names) + 1 and first[-1]:
            names = ["", *names]  # R writes no name, not even an empty one, above row names.
    if skipped:
        notes.append(f"Skipped above the data: row {listing(i + 1 for i in skipped)}.")
    return Layout(names, start, width, [row for i, row in head.items() if i < start], notes)


def cut_out(cells: pa.Array, lengths: NDArray[np.intp], layout: Layout) -> Sheet:
    """Take the data out of a file's cells, without blank rows, repeated headers and footers.

    `cells` holds `layout.width` columns, one after another, and `lengths` each row's true length.
    """
    cells, n_rows, names = _trimmed(cells), len(lengths), layout.names
    ends = _bytes_before(cells)
    filled = (ends[1:] > ends[:-1]).reshape(layout.width, n_rows)
    columns = [cells.slice(j * n_rows, n_rows) for j in range(layout.width)]
    body = np.flatnonzero(filled.any(axis=0) | (lengths > layout.width))
    body = body[body >= layout.start]
    first_filled = 0 if filled[0].all() else filled.argmax(axis=0)[body]
    leads = cells.take(first_filled * n_rows + body)

    notes = layout.notes
    repeats = _repeated_headings(columns, body, leads, layout.headings)
    footers = _footers(columns, filled, body, leads)
    footers[_summary_start(columns, filled, body, footers) :] = True
    footers &= ~repeats
    for what, skipped in ("a repeated header", repeats), ("totals or notes", footers):
        if skipped.any():
            notes.append(f"Skipped, as {what}: row {listing((body[skipped] + 1).tolist())}.")
    body = body[~(repeats | footers)]

    filled = filled[:, body] if len(body) < n_rows - layout.start else filled[:, layout.start :]
    named = max((j + 1 for j, name in enumerate(names) if name), default=0)
    width = max(named, np.flatnonzero(filled[: len(names)].any(axis=1)).max(initial=-1) + 1)
    ragged = (lengths[body] < width) | (lengths[body] > layout.width) | filled[width:].any(axis=0)
    if ragged.any():
        row = body[ragged.argmax()]
        raise TableError(
            f"Row {row + 1} has {lengths[row]} cells, but the table has {width} columns. "
            "Look for a cut-off row, or a separator (such as a decimal comma) inside a cell."
        )
    if len(body) and body[-1] - body[0] < len(body):
        columns = [column.slice(body[0], len(body)) for column in columns[:width]]
    else:
        columns = [column.take(body) for column in columns[:width]]
    return Sheet(names[:width], columns, body + 1, notes)


def _repeated_headings(
    columns: list[pa.Array], body: NDArray[np.intp], leads: pa.Array, headings: list[list[str]]
) -> NDArray[np.bool_]:
    starts = [next(filter(None, row)).lower() for row in headings]
    found = _may_be_words(leads) | (not _may_be_words(pa.array(starts, pa.string())).all())
    found[found] = is_in(pc.ascii_lower(leads.filter(found)), starts)
    if found.any():
        lines = pc.binary_join_element_wise(*(c.take(body[found]) for c in columns), "\t")
        known = ["\t".join(row).strip("\t").lower() for row in headings]
        found[found.copy()] = is_in(pc.utf8_lower(pc.utf8_trim(lines, "\t")), known)
    return found


def _footers(
    columns: list[pa.Array], filled: NDArray[np.bool_], body: NDArray[np.intp], leads: pa.Array
) -> NDArray[np.bool_]:
    """Say which rows of the body are statistics of the others, or notes below them."""
    sure = _may_be_words(leads)
    sure[sure] = matches(leads.filter(sure), f"{_STATISTIC}|{_STATISTIC_OR_NAME}")
    maybe = sure.copy()
    maybe[sure] = matches(leads.filter(sure), _STATISTIC_OR_NAME)
    sure &= ~maybe
    if len(body) and sure[0]:
        sure[:] = False  # Such words are then the values of a column.

    # A note has few cells, no number, and no word that its column has further up.
    sparse = filled.sum(axis=0, dtype=np.int32)[body] <= max(1, len(columns) // 2)
    end = _last_run(sparse | sure | maybe)
    is_note = sparse[end:].copy()
    for j in np.flatnonzero(filled[:, body[end:]].any(axis=1)):
        last, above = columns[j].take(body[end:]), columns[j].take(body[:end])
        known = is_in(last, above) & ~is_in(pc.ascii_lower(last), MISSING)
        is_note &= ~(known | matches(last, NUMBER.pattern))
    notes_start = end + _last_run(is_note | sure[end:] | maybe[end:])
    sure[notes_start:] |= is_note[notes_start - end :]

    # Max and SD may be people, unless they follow a statistic, a blank row or lack a label.
    if maybe.any():
        required = filled[:, body[~(sure | maybe)]].all(axis=1)
        stands_out = np.diff(body, prepend=body[0]) > 1
        stands_out |= ~filled[required][:, body].all(axis=0)
        codes = leads.dictionary_encode().indices.to_numpy()
        sure |= maybe & stands_out & (np.bincount(codes)[codes] == 1)
    places = np.arange(len(body))
    last_sure, last_data = (
        np.maximum.accumulate(np.where(rows, places, -1)) for rows in (sure, ~(sure | maybe))
    )
    return sure | ((last_sure > last_data) & (places >= notes_start))


def _summary_start(
    columns: list[pa.Array],
    filled: NDArray[np.bool_],
    body: NDArray[np.intp],
    known: NDArray[np.bool_],
) -> int:
    """Find a last block of rows that lack the words, such as labels, that rows of data all have.

    It starts with a statistic's name, or after a blank row with none of those words.
    """
    upper = body[: len(body) // 2 + 1]
    always = np.flatnonzero(filled[:, upper[:HEAD_ROWS]].all(axis=1)).tolist() if len(body) else []
    lacking = [j for j in always if not filled[j, body[-1]]]
    words = [j for j in lacking if not NUMBER.match(columns[j][body[0]].as_py())]
    if not words:
        return len(body)
    given = filled[words][:, body]
    for i in range(max(_last_run(~given.all(axis=0) | known), len(body) - 20), len(body)):
        cells = pa.array([column[body[i]].as_py() for column in columns])
        is_set_apart = body[i] > body[i - 1] + 1 and len(words) > 1 and not given[:, i].any()
        if is_set_apart or matches(cells, _STATISTIC).any():
            return i
    return len(body)


def _last_run(flags: NDArray[np.bool_]) -> int:
    """Return where the run of True at the end starts."""
    return int(np.flatnonzero(~flags).max(initial=-1)) + 1


def _names_roles(cells: list[str]) -> bool:
    return any(is_called(cell, LABEL) for cell in cells)


def _bytes_before(cells: pa.Array) -> NDArray[np.int32]:
    """Return where each cell starts in the text that holds them all, and where the last ends."""
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def _may_be_words(cells: pa.Array) -> NDArray[np.bool_]:
    """Rule out cells that start and end as numbers do, many times faster than a pattern can."""
    ends = _bytes_before(cells)
    if not len(cells) or ends[0] == ends[-1]:
        return np.zeros(len(cells), dtype=bool)
    text = np.frombuffer(cells.buffers()[2], np.uint8)
    first, last = text.take(ends[:-1], mode="clip"), text.take(ends[1:] - 1, mode="clip")
    return (first > ord("9")) | (last > ord("9")) | (last < ord("0"))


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
    counted = [cell for cell in cells if NUMBER.match(cell)]
    return len(counted) > 3 and counted == [str(j) for j in range(len(counted))]
