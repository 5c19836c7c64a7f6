"""A binary tree that puts similar features side by side.

A few nodes of it span little more than their strongest members do, so one fit bounds many subsets.
The tree decides only how fast a search is, never what it finds.
"""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.common.layout import padded, take_aligned
from pdfast._kernels.subsets.logistic_bound32 import weighted_gram
from pdfast.criteria.base import Bounding
from pdfast.search.space import Space

CLUSTER_LIMIT = 1024
"""Clustering is quadratic, so larger sets of features are first halved by a cheaper rule."""

CONTRAST_WEIGHT = 15.0
"""How much two features are kept apart if their difference predicts the target."""

LOPSIDED = 4

Children = list[list[int]]
"""Per inner node, its stronger and its weaker child. Leaves are 0 to n - 1; inner nodes follow."""


def cluster_units(bounding: Bounding, space: Space) -> Children:
    """Return a tree over the free units. Each is represented by its strongest column."""
    columns, effects = bounding.likeness()
    by_column = np.abs(effects).max(axis=1).tolist()
    chosen = np.array([max(unit, key=by_column.__getitem__) for unit in space.units])
    builder = _TreeBuilder(columns, bounding.n_rows, chosen, effects[chosen])
    builder.gather_copies(space.copy_set_of_units())
    builder.build(np.array(list(builder.subtrees)), CLUSTER_LIMIT if space.max_picks > 1 else 64)
    return builder.children


def balanced_tree(n_units: int) -> Children:
    """Return a tree that knows nothing of the units."""
    return [[2 * i, 2 * i + 1] for i in range(n_units - 1)]


def _distances(correlations: NDArray, effects: NDArray) -> NDArray:
    """Return 1 - |r|, plus what a fit on two columns gains from their difference.

    That gain is what loosens a bound. It is taken for the targets, and again for what a rough fit
    leaves of them, since the families that are hard to rule out hold strong features too.
    """
    moves = np.einsum("jk,kt->jt", correlations, effects)
    step = np.square(effects).sum() / ((effects * moves).sum() + 1e-30)
    both = np.hstack([effects, effects - step * moves])
    squares = np.square(both).sum(axis=1)
    contrasts = np.einsum("tj,tk->jk", *np.array([-2 * both.T, both.T], order="C"))
    contrasts *= np.sign(correlations)
    contrasts += squares
    contrasts += squares[:, None]
    gaps = 1 - np.abs(correlations)
    contrasts /= gaps + 0.05  # a ridge keeps a fit from using a tiny difference
    return np.maximum(gaps + CONTRAST_WEIGHT / effects.shape[1] * contrasts, 0)


class _TreeBuilder:
    def __init__(
        self,
        columns: NDArray,
        n_rows: int,
        chosen: NDArray[np.intp],
        effects: NDArray[np.float64],
    ) -> None:
        self.columns, self.rows = columns, chosen
        self.weights = padded(np.full(n_rows, 1 / n_rows), np.float32)
        self.effects = effects.astype(np.float32)
        self.strengths = np.abs(effects).max(axis=1).tolist()
        self.sizes = [1] * len(chosen)
        self.children: Children = []
        self.subtrees: dict[int, int] = {}
        """From each leaf that is clustered to the node that holds it and its copies."""

    def gather_copies(self, copy_sets: list[int]) -> None:
        """Give each set of copies a subtree, which the search takes at most one leaf from."""
        members: dict[int, list[int]] = {}
        for leaf, number in enumerate(copy_sets):
            members.setdefault(number if number >= 0 else -1 - leaf, []).append(leaf)
        for leaves in members.values():
            pile: list[int] = []
            for leaf in leaves:
                self._pile_on(pile, leaf)
            self.subtrees[leaves[0]] = self._join_pile(pile)

    def build(self, leaves: NDArray[np.intp], limit: int) -> int:
        if len(leaves) == 1:
            return self.subtrees[int(leaves[0])]
        Z = take_aligned(self.columns, self.rows[leaves], np.float32)
        effects = self.effects[leaves]
        if len(leaves) > limit:
            strengths = np.abs(effects).max(axis=1)
            likeness = np.abs(np.einsum("ji,i->j", Z, Z[strengths.argmax()] * self.weights))
            halves = np.array_split(leaves[np.argsort(likeness + strengths)], 2)
            del Z
            return self._join(*(self.build(half, limit) for half in halves))

        # SciPy's clustering takes longer to import than many searches take to run.
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        correlations = weighted_gram(Z, self.weights, np.ones_like(self.weights))[:, : len(Z)]
        piles = [[self.subtrees[leaf]] for leaf in leaves.tolist()]
        merges = linkage(squareform(_distances(correlations, effects), checks=False), "average")
        counts = [1] * len(leaves) + merges[:, 3].tolist()
        for small, large in merges[:, :2].astype(int).tolist():
            if counts[small] > counts[large]:
                small, large = large, small
            # Equally distant columns, such as one-hot ones, join a cluster one at a time. Such a
            # chain would prune badly, so small additions are first joined with each other.
            lopsided = LOPSIDED * counts[small] < counts[large]
            piles.append(piles[large] if lopsided else [self._join_pile(piles[large])])
            self._pile_on(piles[-1], self._join_pile(piles[small]))
        return self._join_pile(piles[-1])

    def _pile_on(self, pile: list[int], node: int) -> None:
        """Add a node to a list that is kept in falling order of size, like a binary counter."""
        while pile and self.sizes[pile[-1]] <= self.sizes[node]:
            node = self._join(pile.pop(), node)
        pile.append(node)

    def _join_pile(self, pile: list[int]) -> int:
        return reduce(self._join, reversed(pile))

    def _join(self, first: int, second: int) -> int:
        if self.strengths[second] > self.strengths[first]:
            first, second = second, first
        self.children.append([first, second])
        self.strengths.append(self.strengths[first])
        self.sizes.append(self.sizes[first] + self.sizes[second])
        return len(self.strengths) - 1
