"""The loss of a continuous target: (N / 2) ln(rss / N), of a weighted linear regression."""

import copy
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.common.layout import ROW_BLOCK, aligned_zeros, padded
from pdfast._kernels.subsets.portable_squares import SquaresFitter, weighted_gram
from pdfast._kernels.subsets.pruning import Bound
from pdfast._kernels.subsets.squares_bound import SquaresBound
from pdfast.criteria.base import Batch, BoundSource, Subset, to_batch
from pdfast.criteria.likelihood.design import rescaled_for_outliers, z_score
from pdfast.criteria.problem import Problem

PERFECT = 1e-13
"""A fit that leaves less of the target's variance counts as leaving this."""

STORED_COLUMNS = 3000
"""A wider table's Gram matrix is not stored: its entries are computed as they are needed."""

WIDEST_BOUND = 128


class SquaresLoss:
    """A `Loss`. Its fits are always portable."""

    n_fits = 1
    rows_per_bound = 1  # a bound reads only the Gram matrix
    has_wide_bound = False

    def __init__(self, problem: Problem, ridge: float) -> None:
        self._n_rows, n_columns = problem.X.shape
        standard = aligned_zeros((1 + n_columns, -(-self._n_rows // ROW_BLOCK) * ROW_BLOCK), float)
        z_score(problem.y[:, None], out=standard[:1, : self._n_rows])
        z_score(problem.X, out=standard[1:, : self._n_rows])
        if not standard[0].any():
            raise ValueError("y varies only by rounding, so it cannot be predicted.")
        self.z_scores = standard[1:]
        columns = standard if ridge else rescaled_for_outliers(standard, problem)
        # Weighted and centred, the columns need neither weights nor an intercept.
        self._weights = weights = padded(problem.row_weights() / problem.n_independent, np.float64)
        self._table = aligned_zeros(columns.shape, np.float64)
        self._weigh(columns, out=self._table)
        self._gram = None
        if n_columns <= STORED_COLUMNS:
            ones = np.ones_like(weights)
            self._gram = weighted_gram(self._table, ones, ones)
        self._terms = ridge / problem.n_independent, PERFECT, problem.n_independent / 2
        self.least = problem.n_independent / 2 * math.log(PERFECT)

    def _weigh(self, columns: NDArray[np.float64], out: NDArray[np.float64]) -> None:
        np.subtract(columns, np.einsum("ji,i->j", columns, self._weights)[:, None], out=out)
        out *= np.sqrt(self._weights)

    def relabelled(self, y: NDArray[np.float64]) -> Self:
        """Return the loss of another target, without computing the columns' Gram matrix again."""
        twin = copy.copy(self)
        twin._table = table = aligned_zeros(self._table.shape, np.float64)
        table[1:] = self._table[1:]
        z_score(y[:, None], out=table[:1, : self._n_rows])
        self._weigh(table[:1], out=table[:1])
        if self._gram is not None:
            twin._gram = gram = self._gram.copy()
            gram[0, : len(table)] = gram[: len(table), 0] = np.einsum("ji,i->j", table, table[0])
        return twin

    def _fitter(self, max_size: int) -> SquaresFitter:
        return SquaresFitter(self._table, self._gram, *self._terms, self._n_rows, max_size)

    def of(self, batch: Batch, portable: bool) -> NDArray[np.float64]:
        losses = np.empty(len(batch))
        self._fitter(batch.shape[1]).losses(batch, losses)
        return losses

    def addition_gains(self, subset: Subset, portable: bool) -> NDArray[np.float64]:
        gains = np.empty(len(self.z_scores))
        self._fitter(len(subset)).addition_gains(to_batch([subset])[0], gains)
        return gains

    def correlations(self) -> NDArray[np.float64]:
        sizes = np.sqrt(-np.expm1(-self.addition_gains((), True) / self._terms[2]))
        return np.copysign(sizes, np.einsum("ji,i->j", self._table[1:], self._table[0]))[:, None]

    def arrange(self, order: list[int], n_fixed: int, best: Batch, portable: bool) -> BoundSource:
        rows = np.array([-1, *order]) + 1
        capacity = 1 + n_fixed + min(WIDEST_BOUND, len(order) - n_fixed)
        if self._gram is None:
            return SquaresBounds(self._table[rows], None, self._terms, capacity)
        # With the Gram matrix, bounds never read a row. Vectors may overrun its columns.
        gram = np.zeros((len(rows), len(rows) + 32))
        gram[:, : len(rows)] = self._gram.take(rows, axis=0).take(rows, axis=1)
        return SquaresBounds(np.empty((len(rows), ROW_BLOCK)), gram, self._terms, capacity)

    def remarks(self, ranked: Batch) -> list[str]:
        if not len(ranked) or self.of(ranked[:1], True)[0] > self._terms[2] * np.log(2 * PERFECT):
            return []
        return [
            "The winner fits the target perfectly, so it has as many columns as the rows allow, "
            "or the target was computed from it. Such fits tie, and the smallest ranks first."
        ]


@dataclass(frozen=True, eq=False)
class SquaresBounds:
    """The table in a search's order, the target first."""

    table: NDArray[np.float64]
    gram: NDArray[np.float64] | None
    terms: tuple[float, float, float]
    capacity: int

    def open(self) -> Bound:
        return SquaresBound(self.table, self.gram, *self.terms, self.capacity)
