"""One split of a table, under one of the two protocols."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer

from pdfast._base.by_subject import fit_by_subject
from pdfast._base.estimators import class_scores
from pdfast._base.folds import Fold, make_folds
from pdfast.evaluation.metrics import Floats, Integers
from pdfast.evaluation.outcomes import ClassOutcomes

Metrics = dict[str, float]

COLUMNS = "columns"
"""The one metric that is a count, where the others are shares."""


@dataclass(frozen=True, eq=False)
class Trial:
    """The seed picks the test rows, and seeds every model.

    Consecutive seeds test the folds of one shuffled K-fold split, so that a round of K trials
    tests every row once.
    """

    X: Floats
    y: Integers
    subjects: NDArray[Any] | None
    """Each row's subject; None once rows have been made up."""
    by_subject: bool
    """False is the papers' protocol: split by row, after preprocessing the whole table."""
    n_folds: int
    seed: int
    quick: bool
    names: list[str] | None = None
    """The columns' names."""

    @property
    def groups(self) -> NDArray[Any] | None:
        """The subjects, if this protocol heeds them."""
        return self.subjects if self.by_subject else None

    @cached_property
    def fold(self) -> Fold:
        """The training rows and the test rows."""
        folds = make_folds(self.n_folds, self.y, self.groups, self.seed // self.n_folds)
        return folds[self.seed % len(folds)]

    @property
    def visible(self) -> Integers:
        """The rows that preprocessing and selection may learn from."""
        return self.fold[0] if self.by_subject else np.arange(len(self.y))

    @cached_property
    def inner_fold(self) -> Fold:
        """Two thirds of the training rows to learn from, and a third to validate on."""
        rows = self.fold[0]
        train, validation = self.folds_of(rows, 3)[0]
        return rows[train], rows[validation]

    def folds_of(self, rows: Integers, count: int) -> list[Fold]:
        """Split some rows as this protocol does. The folds count positions within `rows`."""
        return make_folds(count, self.y[rows], self._groups_of(rows), self.seed)

    def _groups_of(self, rows: Integers) -> NDArray[Any] | None:
        return None if self.groups is None else self.groups[rows]

    def fit(self, model: Any, rows: Integers | None = None) -> Any:
        """Return a copy of `model` fitted on the training rows, or on `rows`."""
        rows = self.fold[0] if rows is None else rows
        return fit_by_subject(model, self.X[rows], self.y[rows], self._groups_of(rows))

    def through(self, step: Any) -> "Trial":
        """Return the trial with its columns transformed by `step`."""
        fitted = self.fit(step, self.visible)
        names = list(fitted.get_feature_names_out(self.names))
        return replace(self, X=np.asarray(fitted.transform(self.X)), names=names)

    @property
    def width(self) -> Metrics:
        """The number of columns, as a metric."""
        return {COLUMNS: self.X.shape[1]}

    def filled(self) -> "Trial":
        """Return the trial with the column's mean in each empty cell."""
        return self.through(SimpleImputer()) if np.isnan(self.X).any() else self

    def test(self, model: Any) -> Metrics:
        """Fit a classifier on the training rows, and score it on the test rows."""
        return self.score(self.fit(model))

    def score(self, fitted: Any) -> Metrics:
        """Return a fitted classifier's metrics on the test recordings."""
        X, truth = self.X[self.fold[1]], self.y[self.fold[1]]
        predicted = fitted.predict(X).astype(np.intp)
        scores, method = class_scores(fitted, X, np.unique(self.y))
        rows = np.arange(len(X))
        fold, positive = np.zeros_like(rows)[None], 1 if scores.shape[1] == 2 else None
        metrics = ClassOutcomes(
            rows, truth, predicted[None], scores[None], fold, positive
        ).observed()
        misses = 1 - scores[rows, truth] if method == "predict_proba" else np.nan
        return metrics | {
            "error": 1 - metrics["accuracy"],
            "precision_healthy": metrics["npv"],
            "auc_of_labels": metrics["balanced_accuracy"],
            "mae": float(np.mean(misses)),
            "mse": float(np.mean(misses**2)),
        }
