"""k-nearest neighbours in native code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels import cv_knn
from pdfast._kernels.distance_metrics import Distance, vote
from pdfast._kernels.neighbour_index import nearest_rows
from pdfast._kernels.neighbour_layout import TREE_COLUMNS
from pdfast.criteria.base import Batch, Scorer, Subset, to_subsets
from pdfast.criteria.cv_table import FoldedTable, Scaling
from pdfast.criteria.folds import Fold
from pdfast.criteria.problem import Problem
from pdfast.criteria.scoring import Scoring

# A tree beats measuring every pair beyond this many training rows, and this many per column.
_TALL_ROWS = 15_000
_ROWS_PER_COLUMN = 5_000


class Plan(NamedTuple):
    """What the kernel needs besides the table."""

    distance: Distance
    k: int
    by_distance: bool
    centres: NDArray[np.float64]
    """Folds by columns: what the user's scaler takes off."""
    ranks: NDArray[np.int32]
    """Folds by sorted training rows: each one's place in its fold, which breaks ties."""


class Neighbours(NamedTuple):
    """The parameters of KNNClassifier or KNeighborsClassifier."""

    scaling: Scaling
    distance: Distance
    k: int
    by_distance: bool

    def __str__(self) -> str:
        name, p = self.distance
        details = name + f", p={p:g}" * (name == "minkowski") + ", weighted" * self.by_distance
        return f"{self.k}-nearest neighbours ({details})"

    def scorer(self, problem: Problem, folds: list[Fold], scoring: Scoring) -> Scorer:
        """Lay the table out for this metric."""
        X, scaling = problem.X, self.scaling
        if self.distance.name == "hamming":
            # Only equality counts, and whole numbers stay distinct in float32.
            X, scaling = _number_values(X), Scaling()
        table = FoldedTable.lay_out(X, problem.y, folds, scaling.with_std)
        centres = table.centres if scaling.with_mean else np.zeros_like(table.centres)
        angular = self.distance.name in ("cosine", "correlation")
        if angular or self.distance.name == "hamming":
            # Under the others, the screen centres every column: it keeps digits and moves no row.
            table = replace(table, centres=centres)
        ranks = np.zeros((len(folds), table.largest_training_set), dtype=np.int32)
        for line, (train, _) in zip(ranks, folds, strict=True):
            line[: len(train)] = np.argsort(table.positions[train], kind="stable")
        plan = Plan(self.distance, self.k, self.by_distance, centres, ranks)
        if self.distance.name == "hamming":
            return _HammingScorer(table, plan, scoring, looks_continuous(problem.X))
        if table.largest_training_set > _TALL_ROWS and not angular:
            return _TallScorer(table, plan, scoring, problem.y, folds)
        return _NeighboursScorer(table, plan, scoring)


def looks_continuous(X: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return, per column, whether its values seldom repeat."""
    sample = np.sort(X[:: -(-len(X) // 128)], axis=0)
    varied = np.count_nonzero(np.diff(sample, axis=0), axis=0) >= len(sample) / 2
    # A few whole numbers can all differ and still be categories.
    return varied & ((sample != np.rint(sample)).any(axis=0) | (len(sample) > 32))


def _number_values(X: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.column_stack([np.unique(x, return_inverse=True)[1] for x in X.T]).astype(np.float64)


class _NeighboursScorer(Scorer):
    budget = 300_000

    def __init__(self, table: FoldedTable, plan: Plan, scoring: Scoring) -> None:
        self._arguments = table, plan, scoring

    def score(self, batch: Batch) -> NDArray[np.float64]:
        return cv_knn.score(*self._arguments, batch)

    def explain_failure(self, subset: Subset) -> str:
        return (
            f"the {self._arguments[1].distance.name} metric cannot tell rows apart on these "
            "columns. Choose more columns or another metric, such as manhattan"
        )


class _TallScorer(_NeighboursScorer):
    """Gives the narrow subsets of a tall table to KNNClassifier's tree, which scores them alike."""

    def __init__(
        self,
        table: FoldedTable,
        plan: Plan,
        scoring: Scoring,
        y: NDArray[np.intp],
        folds: list[Fold],
    ) -> None:
        super().__init__(table, plan, scoring)
        self._largest_size = min(TREE_COLUMNS, table.largest_training_set // _ROWS_PER_COLUMN)
        self._y = y
        self._folds = folds

    def score(self, batch: Batch) -> NDArray[np.float64]:
        scores = np.empty(len(batch))
        narrow = (batch >= 0).sum(axis=1) <= self._largest_size
        scores[narrow] = [self._score_by_tree(list(subset)) for subset in to_subsets(batch[narrow])]
        scores[~narrow] = super().score(batch[~narrow])
        return scores

    def _score_by_tree(self, columns: list[int]) -> float:
        table, plan, scoring = self._arguments
        X = table.columns[columns].T[table.positions]
        weights = "distance" if plan.by_distance else "uniform"
        shares = []
        for fold, (train, test) in enumerate(self._folds):
            Z = (X - plan.centres[fold, columns]) / table.scales[fold, columns]
            found, rows = nearest_rows(Z[train], Z[test], plan.k, plan.distance)
            shares.append(vote(found, self._y[train[rows]], scoring.counts.shape[1], weights))
        return scoring.score([self._y[test] for _, test in self._folds], shares)


class _HammingScorer(_NeighboursScorer):
    """Fails the subsets on which KNNClassifier would warn: mostly continuous columns."""

    def __init__(
        self, table: FoldedTable, plan: Plan, scoring: Scoring, continuous: NDArray[np.bool_]
    ) -> None:
        super().__init__(table, plan, scoring)
        self._leanings = np.append(np.where(continuous, 1, -1), 0)  # The last is for padding.

    def score(self, batch: Batch) -> NDArray[np.float64]:
        scores = np.full(len(batch), np.nan)
        discrete = self._leanings[batch].sum(axis=1) <= 0
        scores[discrete] = super().score(batch[discrete])
        return scores

    def explain_failure(self, subset: Subset) -> str:
        return (
            "the hamming metric cannot tell rows apart: it only counts unequal values, and most "
            "of these columns look continuous. Choose another metric, such as manhattan"
        )
