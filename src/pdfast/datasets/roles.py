"""Give each column its role: the target, the subject, a feature, or none."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pdfast._base.advice import option
from pdfast._base.task import settle_task
from pdfast.datasets import targets
from pdfast.datasets.cells import Sheet, without_missing
from pdfast.datasets.messages import TableError, listing
from pdfast.datasets.names import (
    INDEX,
    LABEL,
    MAYBE_SUBJECT,
    SUBJECT,
    is_called,
    is_identifier,
    locate,
)
from pdfast.datasets.numbers import Missing, read_numbers, refuse_codes
from pdfast.datasets.spellings import check_pattern, first_groups, unify
from pdfast.datasets.subjects import read_subjects, subject_advice, usual_columns
from pdfast.datasets.table import Table

Column = str | int
Floats = NDArray[np.float64]


def as_list(columns: Any) -> list[Any]:
    """Return none, one or several columns as a list."""
    if isinstance(columns, Iterable) and not isinstance(columns, str):
        return list(columns)
    return [] if columns is None else [columns]


def interpret(
    sheet: Sheet,
    source: str,
    *,
    target: Column | None = None,
    subject: Sequence[Column] = (),
    drop: Sequence[Column] = (),
    positive: Any = None,
    decimal: str | None = None,
    missing: Any = None,
    subject_pattern: str | None = None,
    label_pattern: str | None = None,
    task: str = "auto",
) -> Table:
    """Turn a sheet into a table, by the options of `read_table`."""
    settle_task([], task)
    check_pattern(subject_pattern, "subject_pattern=")
    check_pattern(label_pattern, "label_pattern=")
    gaps = Missing(missing)
    dropped = list(dict.fromkeys(locate(column, sheet.names, "drop") for column in drop))
    person = [locate(column, sheet.names, "subject") for column in subject]
    labels = [] if target is None else [locate(target, sheet.names, "target")]
    shared = label_pattern is not None or subject_pattern is not None or len(person) > 1
    claimed = [*dropped, *(set(labels + person) if shared else labels + person)]
    if twice := [sheet.names[j] for j in claimed if claimed.count(j) > 1]:
        raise TableError(f"Column {twice[0]!r} can be only one of target, subject and dropped.")

    free = [j for j in range(len(sheet.names)) if j not in claimed]
    special = [j for j in free if is_called(sheet.header[j], LABEL, SUBJECT, INDEX, MAYBE_SUBJECT)]
    usual = [j for j in special if is_called(sheet.header[j], LABEL, SUBJECT, INDEX)]
    labels = labels or [
        j for j in usual + person * (len(person) > 1) if is_called(sheet.header[j], LABEL)
    ]
    owners = [] if person else usual_columns(sheet, special + (labels if label_pattern else []))
    others = [j for j in free if j not in usual and j not in owners]
    is_score = len(labels) == 1 and not label_pattern and targets.is_score(sheet, labels[0], task)
    # Damage comes first: it is no use to ask for the label of a file that cannot be read.
    numbers = read_numbers(sheet, others + labels * is_score, decimal, gaps, dropped)
    words = [*person, *owners, *(j for j in others if j not in numbers)]
    if label_pattern is not None and not labels:
        labels = _fitting(sheet, words, label_pattern)[:1]
    if subject_pattern is not None and not person:
        owners = (
            _fitting(sheet, words + labels * bool(label_pattern), subject_pattern)[:1] or owners
        )
    label = targets.choose_target(sheet, labels, words)

    if is_score:
        values = targets.score_values(sheet, label, numbers, gaps)
    else:
        values, classes = targets.read_classes(sheet, label, label_pattern, gaps, task)
    known = pd.Series(values, dtype=None if is_score else "category")
    first_note = len(sheet.notes)
    candidates = [person] if person else [[j] for j in owners]
    groups, rule = read_subjects(sheet, candidates, subject_pattern, known)
    advice = ""
    if groups is None or groups.is_unique:
        whole = [j for j in others if j in numbers and not is_score and _is_whole(numbers[j])]
        indexes = [j for j in usual if j != label and j not in words]
        advice = subject_advice(sheet, words + indexes + whole[:100], known)
    subject_notes = [*sheet.notes[first_note:], *filter(None, [advice])]
    del sheet.notes[first_note:]
    values = targets.fill_gaps(sheet, label, values, groups)
    if is_score:
        y, named = targets.as_score(sheet, label, values, positive), ()
    else:
        y, named = targets.as_labels(sheet, label, values, classes, positive)
    sheet.notes += subject_notes

    used = {label, *(sheet.names.index(name) for name in rule.columns)}
    measured = {j: numbers[j] for j in others if j in numbers}
    left_out = {
        "as asked": dropped,
        "named like a label or an identifier": [
            *dict.fromkeys(usual + owners),
            *(j for j, v in measured.items() if _is_whole(v) and is_identifier(sheet.header[j])),
        ],
        "as text, not numbers": [j for j in others if j not in numbers],
        "as empty": [j for j, v in measured.items() if math.isnan(v[0]) and np.isnan(v).all()],
        "as a row index": [j for j, v in measured.items() if _is_index(sheet, j, v)],
        "as the label in another form": [] if is_score else _label_copies(measured, values),
    }
    features = _leave_out(sheet, measured, left_out, used)
    unused = sorted(set(range(len(sheet.names))) - used - {*features, *left_out["as empty"]})
    return Table(
        y=y,
        groups=groups,
        classes=named,
        source=source,
        subject_advice=advice,
        subject_rule=rule,
        missing=gaps.given,
        **contents(sheet, numbers, features, unused, gaps),
    )


def _fitting(sheet: Sheet, columns: Sequence[int], pattern: str) -> list[int]:
    """Return the columns in whose every cell a pattern finds something."""
    return [j for j in columns if all(first_groups(sheet.distinct(j)[0], pattern))]


def _leave_out(
    sheet: Sheet, measured: Iterable[int], left_out: dict[str, list[int]], used: set[int]
) -> list[int]:
    """Note each column that is left out, under its first reason, and return the features."""
    gone = set(used)
    for reason, positions in left_out.items():
        noted = [
            j for j in positions if j not in gone and (sheet.header[j] or reason != "as empty")
        ]
        gone.update(positions)
        if noted:
            sheet.notes.append(f"Left out, {reason}: {listing(sheet.names[j] for j in noted)}.")
    features = [j for j in measured if j not in gone]
    if not features:
        raise TableError(" ".join(["No column of numbers is left to be a feature.", *sheet.notes]))
    if any(sheet.header) and (unnamed := [j for j in features if not sheet.header[j]]):
        raise TableError(
            f"The numbers that start in {sheet.cell(0, unnamed[0])} have no name in the header. "
            f"Name the column, or leave it out with {option('drop=')}."
        )
    return features


def _is_whole(values: Floats) -> bool:
    return not values[0] % 1 > 0 and not (np.floor(values) < values).any()


def _is_index(sheet: Sheet, column: int, values: Floats) -> bool:
    """Tell whether a column counts the rows, or is the nameless first one that pandas writes."""
    if column == 0 and not sheet.header[0] and any(sheet.header):
        return _is_whole(values)
    return len(values) >= 10 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _label_copies(measured: dict[int, Floats], classes: Floats) -> list[int]:
    """Return the columns that have one value for each class, and so say nothing else."""
    order = classes.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(classes[order], prepend=-1))

    def is_copy(values: Floats) -> bool:
        low, high = (end.reduceat(values[order], starts) for end in (np.fmin, np.fmax))
        enough = np.count_nonzero(~np.isnan(values)) >= max(3 * len(starts), len(values) / 2)
        return bool(enough and not (low < high).any() and np.nanmin(low) < np.nanmax(low))

    # Two unequal values in one class rule out most columns at once.
    a, b = order[0], order[starts[1] - 1]
    return [j for j, v in measured.items() if not abs(v[a] - v[b]) > 0 and is_copy(v)]


def contents(
    sheet: Sheet, numbers: dict[int, Floats], features: list[int], unused: list[int], gaps: Missing
) -> dict[str, Any]:
    """Return the fields that labelled and unlabelled tables share."""
    columns = np.array([numbers[j] for j in features])
    if gaps.given is None:
        refuse_codes(sheet, features, columns)
    elif gaps.given:
        sheet.notes.append(f"Read as empty cells: {listing(gaps.given)}.")
    if (empty := np.isnan(columns.T)).any():
        row, column = divmod(int(empty.argmax()), len(features))
        where = sheet.cell(row, features[column])
        sheet.notes.append(f"Empty cells: {empty.sum():,}, the first in {where}.")
    rest = {sheet.names[j]: numbers[j] if j in numbers else _words(sheet, j, gaps) for j in unused}
    return {
        "X": pd.DataFrame(columns.T, columns=[sheet.names[j] for j in features], copy=False),
        "unused": pd.DataFrame(rest, index=pd.RangeIndex(len(sheet.rows))),
        "rows": pd.Index(sheet.rows),
        "notes": tuple(sheet.notes),
    }


def _words(sheet: Sheet, column: int, gaps: Missing) -> pd.Series:
    """Return a column of text. Where it has few values, such as M and m, each gets one spelling."""
    cells = without_missing(sheet.text(column), gaps.words).dictionary_encode()
    if len(cells.dictionary) > 100:
        return cells.dictionary_decode().to_pandas()
    values = unify(cells.dictionary.to_pylist(), keep_zeros=True)
    return pd.Series(np.array([*values, None])[cells.indices.fill_null(-1)]).infer_objects()
