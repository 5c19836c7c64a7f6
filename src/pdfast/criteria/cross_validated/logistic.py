"""Logistic regression in native code."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfast._base.folds import Fold
from pdfast._kernels.cv import logistic32, logistic64, logistic_wide
from pdfast._kernels.cv.folded_table import FoldedTable, Scaling, filled
from pdfast._kernels.cv.scoring_weights import Formula, Scoring
from pdfast._kernels.cv.shared_table import SharedTable
from pdfast.criteria.base import Batch, Scorer, budget_for
from pdfast.criteria.cross_validated.kernel import KernelScorer, training_rows
from pdfast.criteria.problem import Problem

_FLOAT32_CONDITION = 2e5
"""Training rows over ridge, which bounds the Hessian's condition, up to which float32 will do."""
WIDE_FOR_LABELS, WIDE_FOR_RANKS = 64, 200
"""From this many columns, folds are quicker to fit together than by their own Hessians."""
_WEAK_RIDGE = 0.2

_Floats = NDArray[np.float64]


class Logistic(NamedTuple):
    """The parameters of LogisticRegression."""

    scaling: Scaling
    C: float
    balanced: bool

    def __str__(self) -> str:
        return f"logistic regression (C={self.C:g}{', balanced classes' * self.balanced})"

    def scorer(self, problem: Problem, folds: list[Fold], scoring: Scoring) -> Scorer:
        """Choose the precision from how well the ridge conditions the fits."""
        table = FoldedTable.lay_out(problem.X, problem.y, folds, standardise=True)
        units = np.ones_like(table.scales) if self.scaling.with_std else table.scales
        ridges = 1 / np.clip(self.C * units**2, 1e-30, 1e30)
        # A constant column's coefficient is 0, and centring a large one leaves more than nothing.
        table = replace(table, scales=np.where(table.variances > 0, table.scales, np.inf))
        counts = table.train_counts
        weights = counts.mean(axis=1, keepdims=True) / counts
        firm = table.largest_training_set / ridges.min() <= _FLOAT32_CONDITION
        if not firm:
            table = replace(table, centres=_among_the_rows(table, problem.X))
        weights = weights if self.balanced else np.ones_like(weights)
        n_classes = len(problem.classes)
        work = training_rows(folds) * (1 if n_classes == 2 else 2 * n_classes)
        budget = budget_for(300_000, work, 15_000)
        # The log loss shows every digit of the fit. The other scorings see signs and order.
        if firm and scoring.formula != Formula.LOG_LOSS:
            return _Float32Scorer(table, folds, (scoring, ridges, weights), budget)
        return KernelScorer(partial(logistic64.score, table, scoring, ridges, weights), budget)


class _Float32Scorer(Scorer):
    def __init__(
        self,
        table: FoldedTable,
        folds: list[Fold],
        settings: tuple[Scoring, _Floats, _Floats],
        budget: int,
    ) -> None:
        self._table, self._folds, self._settings, self.budget = table, folds, settings, budget
        scoring, ridges, _ = settings
        self._wide = WIDE_FOR_LABELS if scoring.needs_labels_only else WIDE_FOR_RANKS
        if ridges.min() < _WEAK_RIDGE:
            self._wide = max(self._wide, table.largest_training_set)

    @cached_property
    def _shared(self) -> SharedTable:
        """Sketch the Hessians from a fit of all columns. That changes only the speed."""
        table, (scoring, ridges, weights) = self._table, self._settings
        shared = SharedTable.lay_out(table, self._folds, ridges)
        variances = np.zeros((len(self._folds), shared.cells.shape[1]), dtype=np.float32)
        every = np.arange(len(table.columns), dtype=np.int32)[None]
        firmer = shared._replace(common_factors=shared.common_factors * np.float32(0.5))
        logistic_wide.score(table, firmer, scoring, 4 * ridges, weights, every, variances)
        return shared.sketched(table, self._folds, variances)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_shared"}

    def score(self, batch: Batch) -> _Floats:
        table, settings = self._table, self._settings
        if batch.shape[1] < self._wide or not (wide := batch[:, self._wide - 1] >= 0).any():
            return logistic32.score(table, *settings, batch)
        wide &= self._shared.fits[batch].all(axis=1)
        scores = np.full(len(batch), np.nan)
        scores[wide] = logistic_wide.score(table, self._shared, *settings, batch[wide])
        if (rest := np.isnan(scores)).any():
            scores[rest] = logistic32.score(table, *settings, batch[rest])
        return scores


def _among_the_rows(table: FoldedTable, X: _Floats) -> _Floats:
    """Return centres that no outlier has dragged off, which would alias columns to the intercept.

    The intercept has no ridge, so a centre changes the rounding alone, and never the model.
    """
    sample = np.sort(filled(X[:: -(-len(X) // 64)], table.fills, 0), axis=0)
    tail = len(sample) // 8
    inside = table.centres.clip(sample[tail], sample[-1 - tail])
    return np.where(table.variances > 0, inside, table.centres)
