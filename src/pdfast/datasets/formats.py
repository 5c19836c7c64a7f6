"""From a file of each format to a `Sheet` of cells."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfast.datasets.layout import HEAD_ROWS, ROWS, Sheet, count_numbers, cut_out, find_table
from pdfast.datasets.messages import TableError, listing, option

MAX_BYTES = 256 * 2**20
"""The largest table that is read: as a file, and unpacked."""

SEPARATORS = "\t;|, "
"""In order of precedence: a comma or a space can also be part of a number."""

ARFF_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|(\S+))\s""", re.I | re.M)


def read_file(path: Path, sheet: str | None, known_names: Collection[str]) -> Sheet:
    """Read the cells of a table. `known_names` help to tell the header from the data."""
    _check_size(path.stat().st_size)
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)  # A pipe has no size until it is read.
    return read_bytes(data, sheet, known_names)


def read_bytes(data: bytes, sheet: str | None = None, known_names: Collection[str] = ()) -> Sheet:
    """Read a table by its content, since file extensions often lie."""
    _check_size(len(data))
    if data.startswith(b"PK\x03\x04"):
        return find_table(_workbook_rows(data, sheet), known_names)
    if sheet is not None:
        raise TableError(f"{option('sheet')} is for .xlsx workbooks, and this file is not one.")
    if data.startswith(b"PAR1"):
        return _read_parquet(data)

    decoded = charset_normalizer.from_bytes(data).best()
    if decoded is None:
        raise TableError(
            "The file is neither text, .xlsx nor Parquet. Unpack it, or save it as CSV or .xlsx."
        )
    lines = _lines(str(decoded))
    opening = next((line for line in map(str.strip, lines) if line and line[0] != "%"), "")
    if opening.lower().startswith("@relation"):
        return _read_arff(lines)
    return find_table(_split(lines, _separator(lines)), known_names)


def _check_size(n_bytes: int) -> None:
    """Refuse a table that is past the limit."""
    if n_bytes > MAX_BYTES:
        raise TableError(
            f"The table takes {n_bytes / 2**20:,.0f} MB, and the limit is {MAX_BYTES // 2**20} MB. "
            "Keep fewer rows or columns, or load it with pandas and pass X and y in Python."
        )


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a broken file into a `TableError`."""
    try:
        yield
    except TableError:
        raise
    except Exception as error:
        raise TableError(f"The file is damaged, or is not {kind} ({error}).") from error


def _lines(text: str) -> list[str]:
    if "\r" in text:  # Looking for one character is many times quicker than replacing two.
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    return text.split("\n")


def _separator(lines: list[str]) -> str:
    """Choose the separator that cuts the most numbers out of a few lines of data."""
    sample = list(islice(filter(re.compile(r"\d").search, lines), HEAD_ROWS))[-5:]

    def numbers(separator: str) -> int:
        starts = (line[:2000] for line in sample)
        rows = csv.reader(starts, delimiter=separator, skipinitialspace=True)
        return sum(count_numbers(row) for row in rows if len(row) > 1)

    return max(SEPARATORS, key=numbers)


def _split(lines: list[str], separator: str, quote: str = '"') -> pa.Array:
    if separator != " " and not any(quote in line for line in lines):
        return pc.split_pattern(pa.array(lines, pa.string()), separator)
    reader = csv.reader(
        (line.strip(" ") + "\n" for line in lines),
        delimiter=separator,
        quotechar=quote,
        skipinitialspace=True,
        strict=True,
    )
    # Converting each row at once keeps a table's worth of Python strings out of memory.
    rows = []
    try:
        for row in reader:
            rows.append(pa.array([row], ROWS))
    except csv.Error as error:
        raise TableError(
            f"Row {len(rows) + 1} has a stray or unclosed quote ({error}). Correct the row."
        ) from None
    return pa.concat_arrays(rows)


def _read_arff(lines: list[str]) -> Sheet:
    # SciPy's reader refuses string attributes, such as subjects' names, and names no bad cell.
    lines = ["" if line.lstrip().startswith("%") else line for line in lines]
    start = next((i + 1 for i, line in enumerate(lines) if line.strip().lower() == "@data"), 0)
    names = ["".join(parts) for parts in ARFF_ATTRIBUTE.findall("\n".join(lines[:start]))]
    if not names:
        raise TableError("The ARFF file lacks its @attribute lines or its @data line.")
    body = lines[start:]
    if any(line.lstrip().startswith("{") for line in body):
        raise TableError("The ARFF file is sparse. Save it as dense ARFF or as CSV.")
    quote = "'" if any("'" in line for line in body) else '"'
    return cut_out(_split([""] * start + body, ",", quote), names, start)


def _read_parquet(data: bytes) -> Sheet:
    from pyarrow.parquet import ParquetFile

    with _parsing("a Parquet table"):
        file = ParquetFile(pa.BufferReader(data))
        _check_size(8 * file.metadata.num_rows * file.metadata.num_columns)
        frame = file.read().to_pandas()
        frame = frame.reset_index(drop=frame.index.names == [None] and frame.index.dtype == int)
        columns = [pa.array(values, from_pandas=True) for _, values in frame.items()]
        # Floats have no spelling to interpret; the rest is read as any other file's cells are.
        cells = [
            c if pa.types.is_floating(c.type) else pc.utf8_trim_whitespace(c.cast(pa.string()))
            for c in columns
        ]
    return Sheet(list(map(str, frame.columns)), cells, np.arange(1, len(frame) + 1))


def _workbook_rows(data: bytes, wanted: str | None) -> pa.Array:
    from openpyxl import load_workbook

    with _parsing("an .xlsx workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, not values.
        _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
            rows = list(_cells(_choose_sheet(book.worksheets, wanted)))
    width = max(map(len, rows), default=0)
    _check_size(8 * width * sum(map(bool, rows)))
    return pa.array([row and row + [""] * (width - len(row)) for row in rows], ROWS)


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs write the wrong ones.
    for row in sheet.iter_rows(values_only=True):
        # Formatting alone can stretch a sheet far beyond its table.
        end = max((j + 1 for j, value in enumerate(row) if value is not None), default=0)
        yield ["" if value is None else str(value) for value in row[:end]]


def _choose_sheet(sheets: list[Any], wanted: str | None) -> Any:
    if wanted is not None:
        matches = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
        problem = f"There is no sheet {wanted!r}"
    else:
        tables = [
            sheet
            for sheet in sheets
            if sheet.sheet_state == "visible"
            and sum(count_numbers(row) > 1 for row in islice(_cells(sheet), HEAD_ROWS)) > 1
        ]
        matches = tables or sheets
        problem = "More than one sheet could hold the table"
    if len(matches) != 1:
        titles = listing(sheet.title for sheet in matches or sheets)
        raise TableError(f"{problem}. Choose among {titles} with {option('sheet')}.")
    return matches[0]
