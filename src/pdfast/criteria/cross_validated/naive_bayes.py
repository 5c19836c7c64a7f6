"""Gaussian naive Bayes in native code."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfast._base.folds import Fold
from pdfast._kernels.common.layout import ROW_BLOCK, padded
from pdfast._kernels.cv import naive_bayes
from pdfast._kernels.cv.folded_table import FoldedTable, Gaussians, Scaling, filled
from pdfast._kernels.cv.moments import moments
from pdfast._kernels.cv.scoring_weights import Formula, Scoring
from pdfast.criteria.base import Batch, Scorer, budget_for
from pdfast.criteria.cross_validated.kernel import KernelScorer
from pdfast.criteria.problem import Problem

_WIDEST_VECTOR = 8
_BUDGET = 5_000_000
_FEW_TERMS = 20


class NaiveBayes(NamedTuple):
    """The parameters of GaussianNB."""

    scaling: Scaling
    smoothing: float
    priors: NDArray[np.float64] | None

    def __str__(self) -> str:
        return "Gaussian naive Bayes"

    def scorer(self, problem: Problem, folds: list[Fold], scoring: Scoring) -> Scorer:
        """Fit every column in every fold."""
        table = FoldedTable.lay_out(problem.X, problem.y, folds, self.scaling.with_std)
        gaussians = self._fit(problem, folds, table)
        budget = _budget(_BUDGET, scoring)
        binary = len(problem.classes) == 2
        if binary and self.scaling.with_std and scoring.formula == Formula.ROC_AUC:
            terms = naive_bayes.log_odds_terms(table, gaussians, scoring)
            return KernelScorer(partial(_score_ranks, terms, table, gaussians, scoring), budget)
        if not binary or not scoring.needs_labels_only:
            return KernelScorer(partial(naive_bayes.score, table, gaussians, scoring), budget)
        if self.scaling.with_std:
            return _SumScorer(naive_bayes.log_odds_terms(table, gaussians, scoring), scoring)
        values, model = _standardise(table, gaussians, folds)
        return KernelScorer(partial(naive_bayes.score_log_odds, values, model, scoring), budget)

    def _fit(self, problem: Problem, folds: list[Fold], table: FoldedTable) -> Gaussians:
        X, y, n_classes = problem.X, problem.y, len(problem.classes)
        cells = []
        for fold, (train, _) in enumerate(folds):
            values = filled(X, table.fills, fold)
            cells += [moments(values, train[y[train] == c]) for c in range(n_classes)]
        means, variances = np.stack(cells, axis=1)
        units = np.repeat((table.variances > 0) / table.scales**2, n_classes, axis=0)
        spreads = np.repeat(table.variances, n_classes, axis=0) * units
        priors = table.train_counts / table.train_counts.sum(axis=1, keepdims=True)
        if self.priors is not None:
            priors[:] = self.priors
        return Gaussians(
            _by_column(means),
            _by_column(np.maximum(variances, 0) * units),
            _by_column(spreads),
            _by_column(units),
            _by_column(np.log(priors).reshape(-1, 1))[0],
            self.smoothing,
        )


def _score_ranks(
    terms: NDArray[np.float32], table: FoldedTable, model: Gaussians, scoring: Scoring, batch: Batch
) -> NDArray[np.float64]:
    """The kernels agree. Longer sums leave so many pairs in doubt that float32 saves nothing."""
    if batch.shape[1] > _FEW_TERMS:
        return naive_bayes.score(table, model, scoring, batch)
    return naive_bayes.score_ranks(terms, table, model, scoring, batch)


def _budget(subsets: int, scoring: Scoring) -> int:
    return budget_for(subsets, scoring.counts.sum() * scoring.counts.shape[1], 5_000)


def _by_column(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    lines = np.zeros((cells.shape[1], len(cells) + -len(cells) % _WIDEST_VECTOR))
    lines[:, : len(cells)] = cells.T
    return lines


def _standardise(
    table: FoldedTable, gaussians: Gaussians, folds: list[Fold]
) -> tuple[NDArray[np.float32], Gaussians]:
    """Return the test rows of all folds, and the same model, in units that float32 can hold."""
    deviations = np.sqrt(np.where(table.variances > 0, table.variances, 1))
    sides = []
    for fold, (_, test) in enumerate(folds):
        rows = filled(table.columns[:, np.sort(table.positions[test])].T, table.fills, fold)
        z = (rows - table.centres[fold]) / deviations[fold]
        sides.append(z.clip(-1e12, 1e12).astype(np.float32))  # so that no square overflows
    values = np.vstack([*sides, np.zeros((2 * ROW_BLOCK, len(table.columns)), np.float32)]).T
    centres, factors = (
        _by_column(np.repeat(a, 2, axis=0)) for a in (table.centres, 1 / deviations)
    )
    model = gaussians._replace(means=(gaussians.means - centres) * factors, units=gaussians.spreads)
    return padded(values, np.float32), model


class _SumScorer(Scorer):
    def __init__(self, terms: NDArray[np.float32], scoring: Scoring) -> None:
        self.budget = _budget(100_000_000, scoring)
        self._terms = padded(terms, np.float32)
        self._scoring = scoring

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._terms, self._scoring)  # Unpickled arrays need aligning again.

    def score(self, batch: Batch) -> NDArray[np.float64]:
        return naive_bayes.score_sums(self._terms, self._scoring, batch)
