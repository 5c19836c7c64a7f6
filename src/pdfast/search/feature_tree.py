"""A binary tree that puts similar features side by side.

A few nodes of it span little more than their strongest members do, so one fit bounds many subsets.
The tree decides only how fast a search is, never what it finds.
"""

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.layout import padded, take_aligned
from pdfast._kernels.tree_walk32 import weighted_gram
from pdfast.criteria.design import Design

CLUSTER_LIMIT = 1024
"""Clustering is quadratic, so larger sets of features are first halved by a cheaper rule."""

STRENGTH_WEIGHT = 6.0
"""How much a difference in correlation with the label keeps two features apart."""

Children = list[list[int]]
"""Per inner node, its stronger and its weaker child. Leaves are 0 to n - 1; inner nodes follow."""


def cluster_units(design: Design, units: list[tuple[int, ...]], n_picks: int) -> Children:
    """Return a tree over the units. Each is represented by its strongest column."""
    residuals = design.weights * ((design.signs > 0) - design.shares[:, None])
    residuals /= design.total_weight * np.sqrt(design.shares * (1 - design.shares))[:, None]
    strengths = np.abs(np.einsum("ji,ti->tj", design.columns[1:], residuals)).max(axis=0)
    by_column = strengths.tolist()
    chosen = np.array([max(unit, key=by_column.__getitem__) for unit in units])
    builder = _TreeBuilder(design, chosen, strengths[chosen])
    builder.build(np.arange(len(units)), limit=CLUSTER_LIMIT if n_picks > 1 else 64)
    return builder.children


class _TreeBuilder:
    def __init__(
        self, design: Design, chosen: NDArray[np.intp], strengths: NDArray[np.float64]
    ) -> None:
        self.columns, self.rows = design.columns, chosen + 1
        self.weights = padded(np.full(design.n_rows, 1 / design.n_rows), np.float32)
        self.leaf_strengths = strengths.astype(np.float32)
        self.strengths = strengths.tolist()
        self.children: Children = []

    def build(self, leaves: NDArray[np.intp], limit: int) -> int:
        if len(leaves) == 1:
            return int(leaves[0])
        Z = take_aligned(self.columns, self.rows[leaves], np.float32)
        strengths = self.leaf_strengths[leaves]
        if len(leaves) > limit:
            likeness = np.abs(np.einsum("ji,i->j", Z, Z[strengths.argmax()] * self.weights))
            halves = np.array_split(leaves[np.argsort(likeness + strengths)], 2)
            del Z
            return self._join(*(self.build(half, limit) for half in halves))

        # SciPy's clustering takes longer to import than many searches take to run.
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        correlations = weighted_gram(Z, self.weights, np.ones_like(self.weights))[:, : len(Z)]
        gaps = strengths - strengths[:, None]
        gaps *= STRENGTH_WEIGHT * gaps
        gaps -= np.abs(correlations, out=correlations)
        nodes = leaves.tolist()
        merges = linkage(squareform(gaps, checks=False) + 2, "complete")
        for first, second in merges[:, :2].astype(int).tolist():
            nodes.append(self._join(nodes[first], nodes[second]))
        return nodes[-1]

    def _join(self, first: int, second: int) -> int:
        if self.strengths[second] > self.strengths[first]:
            first, second = second, first
        self.children.append([first, second])
        self.strengths.append(self.strengths[first])
        return len(self.strengths) - 1
