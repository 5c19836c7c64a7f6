"""One float32 copy of a table, which logistic_wide.pyx reads for several folds at once."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pdfast._base.folds import Fold
from pdfast._kernels.common.layout import aligned_zeros
from pdfast._kernels.cv.folded_table import FoldedTable

RANK = 32
MOST_SKETCHES = 10
"""More folds than this overlap so much that one sketch serves them all."""
SKETCHED_ROWS = 2000
LARGEST_CELL, LARGEST_SHIFT = 1e9, 8

_Floats = NDArray[np.float32]


class SharedTable(NamedTuple):
    """A fold's standardised value is (cell - shift) x factor, and 0 in a gap."""

    cells: _Floats
    """The columns and then one of ones, by the folded table's rows and some zeros. A gap is 0."""
    shifts: _Floats
    """Folds by columns."""
    factors: _Floats
    """Folds by columns: 0 where the training rows are constant."""
    common_factors: _Floats
    """Per column, one stand-in for the folds' factors over the roots of their ridges."""
    gap_rows: NDArray[np.int32]
    first_gaps: NDArray[np.intp]
    """Where each column's gap rows start."""
    sketches: _Floats
    """Folds by columns, that of ones last, by what `sketch` returns. At first, no loadings."""
    fits: NDArray[np.bool_]
    """Whether float32 holds each column as every fold sees it; then True, for a batch's padding."""

    @classmethod
    def lay_out(cls, table: FoldedTable, folds: list[Fold], ridges: NDArray[np.float64]) -> Self:
        """Standardise each column as the fold does that sees the least spread in it.

        Where a column is constant, the table's scale is infinite.
        """
        n_columns, n_rows = len(table.columns), len(table.positions)
        varies = table.variances > 0
        calmest = table.scales.argmin(axis=0), np.arange(n_columns)
        centres, scales = table.centres[calmest], table.scales[calmest]
        values = (table.columns[:, :n_rows] - centres[:, None]) / scales[:, None]
        gap_columns, gap_rows = np.nonzero(np.isnan(values))
        values[gap_columns, gap_rows] = 0
        shifts = varies * (table.centres - centres) / scales
        factors = np.divide(scales, table.scales, out=np.zeros_like(shifts), where=varies)
        fits = np.maximum(values.max(axis=1), -values.min(axis=1)) < LARGEST_CELL
        fits &= (np.abs(shifts * factors) < LARGEST_SHIFT).all(axis=0)
        values[~fits], shifts[:, ~fits] = 0, 0
        spreads = np.divide(ridges, factors**2, out=np.zeros_like(ridges), where=factors > 1e-30)
        spreads = spreads.mean(axis=0)

        # An odd number of cache lines a column spreads them over the cache.
        cells = aligned_zeros((n_columns + 1, (n_rows + 31) // 32 * 32 + 16), np.float32)
        cells[:-1, :n_rows], cells[-1] = values, 1
        no_sketch = np.full((1, n_columns + 1, 2), (0, len(folds[0][0])), dtype=np.float32)
        return cls(
            cells,
            shifts.astype(np.float32),
            factors.astype(np.float32),
            (np.where(spreads > 0, spreads, np.inf) ** -0.5).astype(np.float32),
            np.append(gap_rows, 0).astype(np.int32),  # never empty
            np.searchsorted(gap_columns, np.arange(n_columns + 1)),
            no_sketch,
            np.append(fits, True),
        )

    def sketched(self, table: FoldedTable, folds: list[Fold], variances: _Floats) -> Self:
        """Add the sketches, given each fold's guess at its rows' variances."""
        sketches = []
        for fold, (train, _) in enumerate(folds[: 1 if len(folds) > MOST_SKETCHES else None]):
            rows = table.positions[train[:: -(-len(train) // SKETCHED_ROWS)]]
            weights = variances[fold, rows] + 1e-20
            columns = self.cells.take(rows, axis=1).astype(np.float64)
            columns[:-1] -= self.shifts[fold, :, None]
            columns[:-1] *= self.factors[fold, :, None]
            columns *= np.sqrt(weights / weights.sum() * len(train))
            sketches.append(sketch(columns))
        return self._replace(sketches=np.array(sketches, dtype=np.float32))


def sketch(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Find the leading directions of the columns' Gram matrix, by subspace iteration.

    Return RANK loadings for each column, and then what they leave of its diagonal.
    """
    loadings = columns @ np.random.default_rng(0).normal(size=(columns.shape[1], RANK))
    for _ in range(2):
        loadings = columns @ np.linalg.qr(columns.T @ loadings)[0]
    diagonal = np.einsum("ij,ij->i", columns, columns)
    rest = diagonal - np.einsum("ij,ij->i", loadings, loadings)
    missing = np.zeros((len(columns), RANK - loadings.shape[1]))  # with fewer rows than that
    # The floor keeps the guess well conditioned in float32.
    return np.column_stack([loadings, missing, np.maximum(rest, 0.02 * diagonal)])
