"""Tables written as text: with separators, or as ARFF."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from bs4 import UnicodeDammit
from numpy.typing import NDArray

from pdfast._base.advice import option
from pdfast.datasets import limits
from pdfast.datasets.cells import Sheet, by_column, count_numbers
from pdfast.datasets.layout import HEAD_ROWS, Layout, cut_out, find_layout
from pdfast.datasets.messages import TableError

SEPARATORS = "\t;|, "
"""In order of precedence: a comma or a space can also be part of a number."""

BLANK = b"\n" + SEPARATORS.encode()

_ARFF_START = re.compile(rb"(?:\s++|%.*+)*+@relation", re.I)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ARFF_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
_ARFF_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,%]+|(?<=,)(?=\s*,)")


def read_text(data: bytes, encoding: str | None, known_names: Collection[str]) -> Sheet:
    """Read the cells of a text file."""
    data = _as_utf8(data, encoding)
    if b"\r" in data:
        if re.search(rb"\r(?!\n)", data):
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        data = data.replace(b"\r", b"")  # One byte is found much faster than two.
    # Spreadsheets write empty rows down to the last one that was ever formatted.
    if not data[-2:].strip(BLANK) or not data.endswith(b"\n"):
        end = data.find(b"\n", len(data.rstrip(BLANK)))
        data = data[: end + 1] if end >= 0 else data + b"\n"
    view = np.frombuffer(data, np.uint8)
    blocks = np.array_split(view, len(view) // 2**17 + 1)  # Much faster than bytes.count.
    n_lines = sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)
    limits.check_shape(n_lines)
    if _ARFF_START.match(data):
        return _read_arff(data.decode().split("\n"))

    separator = _separator(data)
    if separator == " ":
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        data = data.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")
    elif b" " in data and b'"' in data and re.search(b' "', data):  # `in` is slow for two bytes.
        # A quote counts only at the start of its cell.
        data = re.sub(f'([\n{separator}]) +"'.encode(), rb'\1"', data)
    layout = find_layout(_rows(data, separator), known_names)
    limits.check_shape(n_lines, layout.width)
    cells, lengths = _split(data, separator, layout.width)
    if len(lengths) < n_lines:  # Cells with line breaks, or a quote that swallows rows.
        for _ in _rows(data, separator):
            pass
    return cut_out(cells, lengths, layout)


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is None and data.isascii() and b"\0" not in data:
        return data  # Two copies would take a sixth of the time.
    if encoding is None:
        text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    else:
        try:
            text = data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise TableError(f"{option('encoding=')} {encoding!r} fails: {error}.") from None
    if "\0" in text:
        raise TableError(
            "The file is neither text nor in a format that pdfast reads. Unpack it, or save it as "
            f"CSV or .xlsx. If it is text, give its {option('encoding=')}."
        )
    return text.replace("\ufeff", "").encode(errors="replace")


def _separator(data: bytes) -> str:
    """Choose the separator that cuts the most numbers out of a few lines of data."""
    lines = list(islice(filter(re.compile(rb"\d").search, io.BytesIO(data)), HEAD_ROWS))[-5:]

    def numbers(separator: str) -> int:
        starts = (line[:2000].decode(errors="ignore") for line in lines)
        rows = csv.reader(starts, delimiter=separator, skipinitialspace=True)
        return sum(count_numbers(row) for row in rows if len(row) > 1)

    return max(SEPARATORS, key=numbers)


def _rows(data: bytes, separator: str) -> Iterator[list[str]]:
    """Yield rows one by one, and refuse the broken quotes that pyarrow lets through."""
    lines = (line.decode().rstrip(" \n") + "\n" for line in io.BytesIO(data))
    n_read = 0
    try:
        for row in csv.reader(lines, delimiter=separator, strict=True):
            n_read += 1
            yield row
    except csv.Error as error:
        raise TableError(
            f"Row {n_read + 1} has a stray or unclosed quote ({error}). Correct the row."
        ) from None


def _split(data: bytes, separator: str, width: int) -> tuple[pa.Array, NDArray[np.intp]]:
    """Return all rows as `by_column` does."""
    irregular: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        irregular[row.number - 1] = row.text
        return "skip" if len(irregular) <= limits.MAX_IRREGULAR_ROWS else "error"

    names = list(map(str, range(width)))
    block = max(2**20, 2000 * width)  # Small enough for the cache, and longer than any row.
    quoted = b'"' in data

    def parse(handler: Any) -> pa.Table:
        threads = not handler and pa.cpu_count() > 1
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=threads, block_size=block, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )

    try:
        try:
            table = parse(None)
        except pa.ArrowInvalid:  # pyarrow numbers irregular rows only on a single thread.
            table = parse(set_aside)
        others = [next(csv.reader([line], delimiter=separator)) for line in irregular.values()]
    except (pa.ArrowInvalid, csv.Error) as error:
        if len(irregular) <= limits.MAX_IRREGULAR_ROWS:
            raise TableError(f"The file has an unclosed quote, or a huge row ({error}).") from None
        raise TableError(
            f"Too many rows, such as row {max(irregular) + 1:,}, do not have the table's {width} "
            f"cells: the limit is {limits.MAX_IRREGULAR_ROWS:,}. Remove or correct them."
        ) from None

    lengths = np.full(table.num_rows + len(others), width)
    if not others:
        return pa.concat_arrays([c for column in table.columns for c in column.chunks]), lengths
    extra, lengths[list(irregular)] = by_column(others, width)
    parts = [
        part
        for j, column in enumerate(table.columns)
        for part in (*column.chunks, extra.slice(j * len(others), len(others)))
    ]
    order = np.argsort(np.r_[np.delete(np.arange(len(lengths)), list(irregular)), list(irregular)])
    places = np.arange(width, dtype=np.int32)[:, None] * len(lengths) + order.astype(np.int32)
    return pa.concat_arrays(parts).take(places.ravel()), lengths


def _read_arff(lines: list[str]) -> Sheet:
    # SciPy's reader refuses string attributes, such as subjects' names, and names no bad cell.
    start = next((i + 1 for i, line in enumerate(lines) if line.lstrip()[:5].lower() == "@data"), 0)
    attributes = [match.groups() for match in map(_ARFF_ATTRIBUTE.match, lines[:start]) if match]
    if not attributes:
        raise TableError("The ARFF file lacks its @attribute lines or its @data line.")
    if any(line.lstrip().startswith("{") for line in lines[start:]):
        raise TableError("The ARFF file is sparse. Save it as dense ARFF or as CSV.")
    limits.check_shape(len(lines), len(attributes))
    rows = [_arff_values(line) if line and i >= start else [] for i, line in enumerate(lines)]
    layout = Layout([_unquoted(name) for name, _ in attributes], start, len(attributes))
    sheet = cut_out(*by_column(rows, layout.width), layout)
    for j, (_, kind) in enumerate(attributes):
        values = _arff_values(kind[1:].rpartition("}")[0]) if kind.startswith("{") else []
        if count_numbers(values) < len(values):
            sheet.nominal.add(j)
    return sheet


def _arff_values(line: str) -> list[str]:
    values = _ARFF_VALUE.findall(line)
    if values and values[-1].startswith("%"):
        values.pop()
    return list(map(_unquoted, values)) if "'" in line or '"' in line else values


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value
