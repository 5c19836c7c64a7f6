"""The people behind a table: their labels, and the folds that keep them apart."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pdfast._base.advice import option
from pdfast._base.folds import Fold, make_folds
from pdfast._base.inputs import as_table, check_aligned, column_names
from pdfast._base.labels import check_labels, encode, positive_index
from pdfast._base.options import ColumnFinder
from pdfast._base.task import Task, check_target
from pdfast.evaluation.metrics import Integers

MOST_SUBGROUPS = 20


@dataclass(frozen=True, eq=False)
class Cohort:
    """A checked table. Its cells are left to the model, which may impute or encode them."""

    X: pd.DataFrame | NDArray[Any]
    classes: NDArray[Any]
    """Empty for a continuous target."""
    truth: NDArray[Any]
    """Each row's position in `classes`, or its value."""
    names: NDArray[Any]
    """The subjects, sorted; row numbers when rows are independent."""
    subjects: Integers
    """Each row's position in `names`."""
    by_recording: bool = False
    """Score each recording, even if a subject's all have one truth."""

    @classmethod
    def check(
        cls, X: Any, y: ArrayLike, groups: ArrayLike | None, independent_rows: bool, task: Task
    ) -> Self:
        """Validate the inputs, and refuse to guess whether rows are different people."""
        table = as_table(X)
        check_aligned(table, y=y, groups=groups)
        truth: NDArray[Any]
        if task == "regression":
            classes, truth = np.empty(0), check_target(y, len(table))
        else:
            classes, truth = check_labels(y, len(table))
        owners = np.arange(len(table)) if groups is None else groups
        names, subjects = encode(owners, "groups", len(table))
        if len(names) == len(table) and not independent_rows:
            fault = "No groups were given" if groups is None else "groups differs on every row"
            raise ValueError(
                f"{fault}, so one person's recordings could be both learned and tested, which "
                "inflates every score. Pass each row's subject as groups, or, if each row really "
                "is another person, independent_rows=True."
            )
        if isinstance(table, pd.DataFrame):
            table = table.copy()  # Joins the columns, which read_csv leaves as an array each.
        return cls(table, classes, truth, names, subjects)

    @property
    def groups(self) -> Integers | None:
        """Each row's subject number, or None when every row is another subject."""
        return None if len(self.names) == len(self.truth) else self.subjects

    @cached_property
    def subject_truth(self) -> NDArray[Any] | None:
        """Each subject's truth, or None if it varies within any of them."""
        values = np.empty(len(self.names), dtype=self.truth.dtype)
        values[self.subjects] = self.truth
        agree = (values[self.subjects] == self.truth).all() and not self.by_recording
        return values if agree else None

    def subgroups(self, by: Any) -> dict[Any, Integers]:
        """Return the rows of each value of a column or an array. An empty cell joins none."""
        if by is None:
            return {}
        if np.ndim(by) == 0:
            (column,) = ColumnFinder(column_names(self.X)).find(by, "by")
            by = pd.DataFrame(self.X).iloc[:, column]
        if np.shape(by) != self.truth.shape:
            raise ValueError(
                f"by has shape {np.shape(by)}. Give a column's name, or one entry per row."
            )
        codes, values = pd.factorize(pd.Series(by), sort=True)
        if len(values) > MOST_SUBGROUPS:
            raise ValueError(
                f"{option('by')} has {len(values)} distinct values, and at most {MOST_SUBGROUPS} "
                "make subgroups. Cut it into bands first, for example with pandas.cut."
            )
        return {value: np.flatnonzero(codes == code) for code, value in enumerate(values.tolist())}

    def positive_index(self, positive: Any) -> int | None:
        """Return the positive class's number, or None with more than two classes."""
        if positive is None and not len(self.classes):
            return None
        index = positive_index(self.classes, positive)
        return index if len(self.classes) == 2 else None

    def partitions(self, cv: Any, seeds: list[int]) -> list[list[Fold]]:
        """Return the folds of each repeat. A repeat tests every row once."""
        labels = self.classes[self.truth] if len(self.classes) else self.truth
        if isinstance(cv, Integral):
            strata = labels if len(self.classes) else np.zeros(len(labels))
            return [make_folds(cv, strata, self.groups, seed) for seed in seeds]
        if len(seeds) > 1:
            raise ValueError("repeats needs an integer cv: other folds would only be run again.")
        repeats: list[list[Fold]] = [[]]
        tested = np.zeros(len(labels), dtype=np.intp)
        for train, test in make_folds(cv, labels, self.names[self.subjects], X=self.X):
            if len(np.unique(self.truth[train])) < len(self.classes):
                raise ValueError("A training fold of cv lacks a class. Use an integer cv.")
            if (tested == 1).all():
                repeats.append([])
                tested[:] = 0
            repeats[-1].append((train, test))
            np.add.at(tested, test, 1)
        if (tested != 1).any():
            row = (tested != 1).argmax()
            raise ValueError(
                f"cv must test every row once, but tests row {row} {tested[row]} times. Use an "
                "integer cv, or a K-fold or leave-one-out splitter."
            )
        return repeats

    def shuffled_truth(self, rng: np.random.Generator) -> NDArray[Any]:
        """Deal the subjects' labels out anew, so that a subject's rows still agree."""
        if self.subject_truth is None:
            raise ValueError(
                "A subject has two labels or values, so they cannot be shuffled by subject. Leave "
                f"out {option('permutations')}."
            )
        return rng.permutation(self.subject_truth)[self.subjects]
