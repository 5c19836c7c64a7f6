"""How coarsely the euclidean filter rounds a table. A poor choice costs time, never a neighbour."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.knn.neighbour_layout import BLOCK_COLUMNS, BYTES_ARE_QUICK

_LEAST_ROWS, _LEAST_COLUMNS, _LEAST_CELLS = 256, 12, 50_000  # Less is not worth a trial.
_TRIAL_QUERIES, _TRIAL_K = 8, 5
_NEGLIGIBLE = 0.02  # of a squared distance


class Rounding(NamedTuple):
    """Which columns the filter reads, None for all, and whether as bytes or as int16."""

    columns: NDArray[np.intp] | None = None
    as_bytes: bool = False
    t: float = 0.002
    """About the share of a distance that rounding takes: see neighbour_forms.pxd."""

    def has_one_block(self, n_columns: int) -> bool:
        """Whether all of a row's columns share a step."""
        n_read = n_columns if self.columns is None else len(self.columns)
        return not self.as_bytes or n_read <= BLOCK_COLUMNS


def choose_rounding(coordinates: NDArray[np.float32], squares: NDArray[np.float32]) -> Rounding:
    """Try a few rows as queries, to see how near their neighbours are."""
    n_rows, n_columns = coordinates.shape
    if n_rows < _LEAST_ROWS or n_columns < _LEAST_COLUMNS or coordinates.size < _LEAST_CELLS:
        return Rounding()
    trial = slice(None, None, -(-n_rows // _TRIAL_QUERIES))
    queries = coordinates[trial].copy()
    both = squares[trial, None] + squares
    distances = both - 2 * queries @ coordinates.T
    neighbours = np.argpartition(distances, _TRIAL_K, axis=1)[:, _TRIAL_K]  # 0 is the row itself
    kth = distances[np.arange(len(queries)), neighbours]

    # In a table that was not scaled, a few columns can make up every distance, near and far.
    spreads = np.einsum("ij,ij->j", coordinates, coordinates)
    rising = np.argsort(spreads)
    parts = np.vstack([spreads, (queries - coordinates[neighbours]) ** 2])[:, rising].cumsum(axis=1)
    n_idle = np.count_nonzero((parts < _NEGLIGIBLE * parts[:, -1:]).all(axis=0))
    columns = np.sort(rising[n_idle:]) if n_idle > n_columns / 4 else None
    if not BYTES_ARE_QUICK:
        return Rounding(columns)

    n_read = n_columns if columns is None else len(columns)
    t = 0.02 if n_read < 64 else 0.035
    # A block is about 160 steps long, and rounding has the variance of 1 / 12 square steps.
    lost = 2 * (1 + 1 / t) * min(n_read, BLOCK_COLUMNS) / 12 / 160**2
    passed = np.count_nonzero(distances - lost * both <= (1 + t) * kth[:, None])
    misses = passed / len(queries) - _TRIAL_K - 1
    # Measuring a row in vain costs what bytes save on 30 rows and 6,000 cells. A long scan misses
    # more often, as its limit starts loose.
    cost = misses * (30 * n_columns + 6000) * (1 + np.log(max(1, n_rows / 1024)))
    return Rounding(columns, as_bytes=True, t=t) if cost < n_rows * n_read else Rounding(columns)
