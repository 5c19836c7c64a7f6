"""Which columns name the person, and how the names of recordings become those of people."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pdfast._base.advice import option
from pdfast.datasets.cells import Sheet
from pdfast.datasets.messages import TableError, counted, listing
from pdfast.datasets.names import MAYBE_SUBJECT, SUBJECT, is_called
from pdfast.datasets.spellings import FOLDER, apply_pattern, first_groups, unify

RECORDING = re.compile(r"(.+?)[_-](?:rec|take|trial|rep)?\d{1,2}(?:\.wav)?", re.I)
ANY_PART = re.compile(r"(.+)[_-][^_-]+")
MAX_RECORDINGS = 30
"""More rows than this to a stem, and the number at the end of a name counts people."""

Codes = NDArray[np.int32]
"""Which of a column's distinct names each row has."""

Cuts = dict[int, int]
"""From a name's number of parts to how many of them, at its end, are not the person's."""


_PATTERNS = (
    FOLDER,
    r"([^/\\]+)[/\\][^/\\]+[/\\][^/\\]+$",
    r"([^/\\]+)[-_ ][^/\\]*$",
    r"([^-_ /\\]+)[^/\\]*$",
    r"([A-Za-z]*\d+)[^/\\]*$",
)
"""Where a path may name its person: in a folder, or at the start of the file's name."""


@dataclass(frozen=True)
class SubjectRule:
    """How a table's subjects were read, so that those of new recordings can be read alike."""

    columns: tuple[str, ...] = ()
    pattern: str | None = None
    cuts: tuple[Cuts, ...] = ()
    """How each column's names were shortened."""


@dataclass(frozen=True)
class _Reading:
    groups: pd.Series
    rule: SubjectRule
    notes: list[str]


def usual_columns(sheet: Sheet, free: Iterable[int]) -> list[int]:
    """Return the columns whose names say that they hold people."""

    def repeats(j: int) -> bool:
        return 2 < len(sheet.columns[j].unique()) < len(sheet.rows)

    named = [j for j in free if is_called(sheet.header[j], SUBJECT, MAYBE_SUBJECT)]
    sure = [j for j in named if is_called(sheet.header[j], SUBJECT)]
    if len(sure) == len(named) or any(map(repeats, sure)):
        return sure
    return sure + [j for j in named if j not in sure and repeats(j)]


def read_subjects(
    sheet: Sheet,
    candidates: Sequence[Sequence[int]],
    pattern: str | None,
    y: pd.Series | None,
    cuts: Sequence[Cuts] = (),
) -> tuple[pd.Series | None, SubjectRule]:
    """Return each row's subject, from the candidate that groups the rows.

    A candidate is one column or several. Names are shortened with the help of the labels `y`,
    which may have gaps, or without them by known `cuts`.
    """
    if not candidates:
        if pattern is not None:
            raise TableError(
                f"{option('subject_pattern=')} needs its column: {option('subject=')}."
            )
        sheet.notes.append(f"Subject: no such column was found. {option('subject=')} names one.")
        return None, SubjectRule()
    readings = [_read(sheet, columns, pattern, y, cuts) for columns in candidates]
    # Beside a column that repeats, one that differs on every row only numbers the recordings.
    repeating = [reading for reading in readings if not reading.groups.is_unique]
    if repeating[1:] and len({each.groups.factorize()[0].tobytes() for each in repeating}) > 1:
        raise TableError(
            f"The subject could be {listing(reading.groups.name for reading in repeating)}, and "
            f"they group the rows differently. Choose with {option('subject=')}."
        )
    chosen = (repeating or readings)[0]
    ending = "." if repeating else ", which differs on every row."
    sheet.notes.append(
        ", ".join([f"Subject: {listing(chosen.rule.columns)}", *chosen.notes]) + ending
    )
    return chosen.groups, chosen.rule


def _read(
    sheet: Sheet,
    columns: Sequence[int],
    pattern: str | None,
    y: pd.Series | None,
    cuts: Sequence[Cuts],
) -> _Reading:
    parts, notes = [], []
    made: list[Cuts] = []
    for k, j in enumerate(columns):
        if pattern is None and _are_plain_numbers(cells := sheet.text(j)):
            parts.append(cells.cast(pa.int64()).to_pandas())  # The usual case, at less cost.
            made.append({})
            continue
        names, codes = sheet.distinct(j)
        if (empty := codes < 0).any():
            codes = _fill_down(sheet, j, codes, y)
            notes.append(f"taken from the row above in {counted(empty.sum(), 'row')}")
        if pattern is not None and k == 0:
            stems = apply_pattern(sheet, j, pattern, "subject_pattern=")
            notes.append(f"by its pattern ({names[0]!r} is {stems[0]!r})")
            made.append({})
        else:
            known = cuts[k] if k < len(cuts) else {}
            stems = _cut_alike(names, known) if y is None else shorten(names, codes, y)
            made.append({} if stems == names else _cuts_made(names, stems))
            if made[-1]:
                name, stem = next(
                    pair for pair in zip(names, stems, strict=True) if len(set(pair)) > 1
                )
                notes.append(f"less the recording's number ({name!r} is {stem!r})")
        parts.append(pa.array(unify(stems, keep_zeros=True)).take(codes).to_pandas())
    groups = parts[0]
    for part in parts[1:]:
        groups = groups.astype(str) + "/" + part.astype(str)
    rule = SubjectRule(tuple(sheet.names[j] for j in columns), pattern, tuple(made))
    return _Reading(groups.rename("/".join(rule.columns)), rule, notes)


def _are_plain_numbers(cells: pa.Array) -> bool:
    """Tell whether all cells are whole numbers that fit 64 bits, with no zeros in front."""
    if not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return False
    lengths = pc.binary_length(cells).to_numpy()
    is_padded = pc.starts_with(cells, "0").to_numpy(zero_copy_only=False) & (lengths > 1)
    return bool(lengths.max() <= 18 and not is_padded.any())


def _fill_down(sheet: Sheet, column: int, codes: Codes, y: pd.Series | None) -> Codes:
    """Read what merged cells become in CSV: a subject and its label, on its first row only."""
    empty = codes < 0
    heads = np.flatnonzero(~empty)
    if not (
        y is not None
        and not empty[0]
        and y.isna().equals(pd.Series(empty))
        and np.median(np.diff(heads, append=len(codes))) > 1
    ):
        raise TableError(
            f"The subject is missing in {sheet.cell(int(empty.argmax()), column)}. Fill it in, or "
            "remove the row."
        )
    return codes[heads[np.cumsum(~empty) - 1]]


def subject_advice(sheet: Sheet, columns: Iterable[int], y: pd.Series) -> str:
    """Suggest a column, or a part of one, that groups the rows as people would."""
    for j in columns:
        names, codes = sheet.distinct(j)
        if codes.min() < 0 or len(names) < 4:
            continue
        for pattern in (None, *_PATTERNS) if not names[0].isdecimal() else (None,):
            stems = first_groups(names, pattern) if pattern else names
            n_people = len(set(stems))
            if "" not in stems and 1.3 * n_people < len(codes) and are_people(stems, codes, y, 0.9):
                name = sheet.names[j]
                keywords = option(
                    f"subject={name!r}" + f", subject_pattern=r'{pattern}'" * bool(pattern),
                    f"--subject {name!r}" + f" --subject-pattern '{pattern}'" * bool(pattern),
                )
                return f"{keywords} would give {n_people:,} subjects, such as {stems[0]!r}."
    return ""


def shorten(names: list[str], codes: Codes, y: pd.Series) -> list[str]:
    """Turn S01_1 and S01_visit2_a into S01, but leave patient_1 and PD_07 alone."""
    if "_" not in (together := "".join(names)) and "-" not in together:
        return names
    best, stems = names, _stems(names, RECORDING)
    # Most names must have such a number, and it must tell rows apart.
    n_cut = np.array([stem != name for stem, name in zip(stems, names, strict=True)])[codes].sum()
    if 2 * min(n_cut, len(names)) > len(codes) and are_people(stems, codes, y, agreeing=0.5):
        best = stems
    # Visits and vowels hide a person too. Merging too much loses data; too little is a leak.
    stems = best
    while (shorter := _stems(stems, ANY_PART)) != stems:
        stems = shorter
        if 5 < len(set(stems)) < len(set(best)) and are_people(stems, codes, y, agreeing=0.9):
            best = stems
    return best


def _stems(names: list[str], pattern: re.Pattern[str]) -> list[str]:
    return [match[1] if (match := pattern.fullmatch(name)) else name for name in names]


def are_people(stems: list[str], codes: Codes, y: pd.Series, agreeing: float) -> bool:
    """People are numbered or many, and have a few recordings and one label. Sites don't."""
    by_stem = y.groupby(pd.Index(stems).factorize()[0][codes])
    is_score = y.dtype != "category"  # A score may differ from one visit to the next.
    return bool(
        (by_stem.ngroups > 5 or 2 * sum(bool(re.search(r"\d", s)) for s in stems) > len(stems))
        and by_stem.ngroups > (2 if is_score else y.nunique())
        and by_stem.size().median() <= MAX_RECORDINGS
        and (is_score or (by_stem.nunique() <= 1).mean() >= agreeing)
    )


def _n_parts(name: str) -> int:
    return 1 + name.count("_") + name.count("-")


def _cuts_made(names: list[str], stems: list[str]) -> Cuts:
    """Describe how `shorten` shortened these names."""
    cut = ((name, stem) for name, stem in zip(names, stems, strict=True) if name != stem)
    shapes = {_n_parts(name): stem for name, stem in cut}
    return {n_parts: n_parts - _n_parts(stem) for n_parts, stem in shapes.items()}


def _cut_alike(names: list[str], cuts: Cuts) -> list[str]:
    """Shorten unlabelled names as labelled ones of their shape were, and no others."""
    stems = []
    for name in names:
        for _ in range(cuts.get(_n_parts(name), 0)):
            (name,) = _stems([name], ANY_PART)
        stems.append(name)
    return stems
