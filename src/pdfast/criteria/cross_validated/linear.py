"""Linear and ridge regression in native code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfast._base.folds import Fold
from pdfast._base.inputs import is_constant
from pdfast._kernels.cv import linear
from pdfast._kernels.cv.errors import Errors
from pdfast._kernels.cv.folded_table import FoldedTable, Scaling, filled
from pdfast.criteria.base import Batch, Scorer, Subset, budget_for, to_subsets
from pdfast.criteria.cross_validated.kernel import fitted_scales, training_rows
from pdfast.criteria.problem import Problem

GRAM_BYTES = 128 << 20
"""The most that all folds' Gram matrices may take. Past it, products come from the rows."""

_Floats = NDArray[np.float64]


class Linear(NamedTuple):
    """The parameters of LinearRegression or Ridge."""

    scaling: Scaling
    alpha: float
    cutoff: float = 0.0
    """With no ridge, singular values under this share of the largest count as zero."""

    def __str__(self) -> str:
        return f"ridge regression (alpha={self.alpha:g})" if self.alpha else "linear regression"

    def scorer(self, problem: Problem, folds: list[Fold], scoring: Errors) -> Scorer:
        """Centre and scale each fold, and take its Gram matrices if they fit."""
        return _LinearScorer(self, problem.X, folds, scoring)


class _LinearScorer(Scorer):
    def __init__(self, model: Linear, X: _Floats, folds: list[Fold], errors: Errors) -> None:
        self._model, self._folds, self._errors = model, folds, errors
        values = np.column_stack([X, errors.y, np.sqrt(errors.weights)])
        one_class = np.zeros(len(X), dtype=np.intp)
        table = FoldedTable.lay_out(values, one_class, folds, model.scaling.with_std)
        centres, scales, constant = table.centres.copy(), table.scales.copy(), table.variances == 0
        if model.scaling.scaler is not None:
            scales = fitted_scales(model.scaling.scaler, values, table.fills, folds)
        if np.ptp(errors.weights):
            for fold, (train, _) in enumerate(folds):
                rows, weights = filled(values[train], table.fills, fold), errors.weights[train]
                centres[fold] = np.average(rows, axis=0, weights=weights)
                variances = np.average((rows - centres[fold]) ** 2, axis=0, weights=weights)
                constant[fold] = is_constant(centres[fold], np.sqrt(variances), len(train))
        scales[constant] = np.inf  # What centring leaves of such a column is only rounding.
        centres[:, -1], scales[:, -2:] = 0, 1
        self._table = replace(table, centres=centres, scales=scales)

        side, self._grams = X.shape[1] + 1, None
        if 2 * len(folds) * side**2 * 8 <= GRAM_BYTES:
            self._grams = np.empty((len(folds), 2, side, side))
            for fold, which in np.ndindex(len(folds), 2):
                rows = self._scaled(fold, slice(side), folds[fold][which])
                rows *= np.sqrt(errors.weights[folds[fold][which], None])
                np.matmul(rows.T, rows, out=self._grams[fold, which])
        if self._grams is None:
            self.budget = budget_for(1_000_000, training_rows(folds), 30_000)
        else:
            self.budget = budget_for(5_000_000, len(X) * errors.absolute + 50 * len(folds), 2_000)

    def score(self, batch: Batch) -> _Floats:
        _, alpha, cutoff = self._model
        totals = linear.totals(self._table, self._errors, self._grams, alpha, cutoff, batch)
        scores, doubtful = self._errors.finish(totals), np.isnan(totals)
        scores[doubtful] = [self._score_from_rows(s) for s in to_subsets(batch[doubtful])]
        return np.where(np.isfinite(scores), scores, np.nan)

    def _scaled(self, fold: int, columns: slice | list[int], rows: NDArray[np.intp]) -> _Floats:
        table = self._table
        values = filled(table.columns[columns].T[table.positions[rows]], table.fills, fold, columns)
        return (values - table.centres[fold, columns]) / table.scales[fold, columns]

    def _score_from_rows(self, subset: Subset) -> float:
        """Score collinear columns, or more columns than rows, as scikit-learn would fit them."""
        columns, y, predictions = list(subset), self._errors.y, []
        for fold, (train, test) in enumerate(self._folds):
            roots, mean = np.sqrt(self._errors.weights[train]), self._table.centres[fold, -2]
            rows = self._scaled(fold, columns, train) * roots[:, None]
            try:
                coefficients = self._solve(rows, (y[train] - mean) * roots)
            except np.linalg.LinAlgError:
                return np.nan
            predictions.append(mean + self._scaled(fold, columns, test) @ coefficients)
        return self._errors.score(predictions)

    def _solve(self, rows: _Floats, y: _Floats) -> _Floats:
        _, alpha, cutoff = self._model
        if not alpha:
            return np.asarray(np.linalg.lstsq(rows, y, rcond=cutoff)[0], dtype=np.float64)
        if rows.shape[1] > len(rows):
            return rows.T @ np.linalg.solve(rows @ rows.T + alpha * np.eye(len(rows)), y)
        left, singular, right = np.linalg.svd(rows, full_matrices=False)
        return right.T @ (singular / (singular**2 + alpha) * (left.T @ y))
