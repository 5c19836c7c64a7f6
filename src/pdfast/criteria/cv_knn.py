"""k-nearest neighbours in native code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels import cv_knn
from pdfast._kernels.distance_metrics import Distance
from pdfast.criteria.base import Batch, Scorer, Subset
from pdfast.criteria.cv_table import FoldedTable, Scaling
from pdfast.criteria.folds import Fold
from pdfast.criteria.problem import Problem
from pdfast.criteria.scoring import Scoring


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
        if self.distance.name in ("hamming", "cosine", "correlation"):
            # Under the others, the screen centres every column: it keeps digits and moves no row.
            table = replace(table, centres=centres)
        ranks = np.zeros((len(folds), table.largest_training_set), dtype=np.int32)
        for line, (train, _) in zip(ranks, folds, strict=True):
            line[: len(train)] = np.argsort(table.positions[train], kind="stable")
        plan = Plan(self.distance, self.k, self.by_distance, centres, ranks)
        if self.distance.name == "hamming":
            return _HammingScorer(table, plan, scoring, looks_continuous(problem.X))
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
