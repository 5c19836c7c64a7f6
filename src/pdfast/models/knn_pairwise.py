"""Neighbours under a metric that has no kernel: every distance from scikit-learn, then a sort."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import VALID_METRICS
from sklearn.utils.validation import check_non_negative

from pdfast._kernels.knn.distance_metrics import is_native
from pdfast._kernels.knn.neighbour_index import Floats, Indices

_PAIRS_PER_PART = 2**20


def needs_pairwise(metric: object) -> bool:
    """Whether scikit-learn knows a metric, and the kernels do not."""
    return callable(metric) or (metric in VALID_METRICS["brute"] and not is_native(metric))


class PairwiseIndex:
    """Searches as `NeighbourIndex` does, with its rule for ties and for groups."""

    def __init__(self, rows: Floats, metric: Any, options: Mapping[str, Any]) -> None:
        if metric == "precomputed" and rows.shape[0] != rows.shape[1]:
            raise ValueError(f"Precomputed distances must be a square table, not {rows.shape}.")
        self.rows, self.metric, self.options = rows, metric, dict(options)

    def search(
        self,
        queries: Floats,
        k: int,
        row_groups: Indices | None = None,
        query_groups: Indices | None = None,
        *,
        ranked: bool = True,
    ) -> tuple[Floats, Indices]:
        """Return the distances and indices of each query's k nearest rows, nearest first."""
        table, given = np.asarray(queries, np.float64), self.metric == "precomputed"
        if given:
            check_non_negative(table, "precomputed distances")
        else:
            table = pairwise_distances(table, self.rows, self.metric, **self.options)
        if np.isnan(table).any():
            raise ValueError(f"The metric {self.metric!r} gives NaN for some pairs of rows.")
        if row_groups is not None and query_groups is not None:
            table = np.where(query_groups[:, None] == row_groups, np.nan, table)  # sorted last
        indices = np.argsort(table, axis=1, kind="stable")[:, :k].copy()
        distances = np.take_along_axis(table, indices, axis=1)
        if given and np.isinf(distances).any():
            raise ValueError(
                f"{k} neighbors per sample are required, but the sparse distances hold fewer for "
                "some row. Store more, or lower n_neighbors."
            )
        return distances, indices

    def is_brief(self, n_queries: int, k: int) -> bool:
        """Whether a search is one part."""
        return n_queries * len(self.rows) <= _PAIRS_PER_PART

    def parts(self, n_queries: int, k: int, n_threads: int) -> list[slice]:
        """Cut queries into runs whose distances are light on memory."""
        size = max(1, _PAIRS_PER_PART // len(self.rows))
        return [slice(start, start + size) for start in range(0, n_queries, size)]
