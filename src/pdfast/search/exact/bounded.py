"""Covering a space by branch and bound. docs/exact-search.md explains why nothing is missed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.subsets.tree_walk import Block, Node, TreeWalk
from pdfast.criteria.base import Batch, Bounding, Scorer
from pdfast.search.exact.families import Families
from pdfast.search.exact.feature_tree import Children
from pdfast.search.space import Space, sort_rows
from pdfast.search.top_list import DECIMALS, TopList, row_keys

WORK_PER_CALL = 3e7
"""Multiplications between two looks at the clock: a few milliseconds."""

SPREAD_SECONDS = 0.1
FRONTIER_CELLS = 1_000_000
LOADED = 32
"""The families that one walk takes on, since loading them all would take long."""
GROWTH_PER_NAT = 0.6
UNREACHED_COST = 1e9


class BoundedSearch:
    """The tasks of an exact search under a criterion that has bounds."""

    def __init__(
        self, scorer: Scorer, bounding: Bounding, space: Space, children: Children, best: Batch
    ) -> None:
        """`best` holds the subsets that are ranked already. They are not offered again."""
        self.scorer, self.bounding, self.space = scorer, bounding, space
        n_fixed, widths = len(space.fixed_columns), np.array(list(map(len, space.units)))
        self._tree, self._starts = _lay_out(children, widths.tolist(), 1 + n_fixed)
        leaves = np.argsort(self._starts)
        order = [*space.fixed_columns, *(j for leaf in leaves.tolist() for j in space.units[leaf])]
        self.source = bounding.arrange(order, n_fixed, best[:1])
        self._ranked = np.sort(row_keys(best))
        # The kernel's columns: the intercept, the fixed ones, then the units in the tree's order.
        self._unit_at = np.r_[np.zeros(1 + n_fixed, np.intp), np.repeat(leaves, widths[leaves])]
        self._widths = np.zeros(1 + len(order), dtype=np.int32)
        self._widths[self._starts] = widths
        copy_sets = np.array(space.copy_set_of_units())[self._unit_at]
        self._originals = np.where(copy_sets < 0, np.arange(len(copy_sets)), -2 - copy_sets)
        largest = n_fixed + int(np.sort(widths)[-space.max_picks :].sum())
        if len(best):  # survivors are seldom much larger
            largest = min(largest, 2 * int((best[0] >= 0).sum()))
        self._refit_work = bounding.n_rows * (largest + 8) ** 2 * scorer.fits_per_subset
        self._idle_walks: list[TreeWalk] = []

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle_walks": []}

    def whole(self) -> list[Families]:
        """Every subset but that of the fixed columns alone."""
        return [Families.unbounded(np.full((1, len(self._starts)), Block.IN_POOL, np.int32), 1)]

    def store(self, pieces: list[Families]) -> dict[str, Any]:
        return {"families": [piece.state() for piece in pieces if len(piece)]}

    def restore(self, state: dict[str, Any]) -> list[Families]:
        if "families" in state:
            return list(map(Families.restore, state["families"]))
        stacks, tree = state["pieces"], state["tree"]
        if self._skipped_false_copies(tree):
            return self.whole()
        return [Families.from_version_1(stack, tree, 1 / len(stacks)) for stack in stacks]

    def _skipped_false_copies(self, tree: Children) -> bool:
        """Version 1 took columns that share a far outlier for copies, side by side in its tree."""
        Z, copy_sets = self.bounding.likeness()[0], self.space.copy_set_of_units()
        leaves = list(range(len(copy_sets)))
        for left, right in tree:
            a, b = leaves[left], leaves[right]
            leaves.append(a)
            product = Z[self.space.units[a][0]] @ Z[self.space.units[b][0]] / self.bounding.n_rows
            if 1 - abs(product) < 1e-12 and not copy_sets[a] == copy_sets[b] >= 0:
                return True
        return False

    def count(self, piece: Families) -> int:
        return piece.count(max(1, self.space.min_picks), self.space.max_picks)

    def share(self, piece: Families) -> float:
        return float(piece.shares.sum())

    def best_possible(self, pieces: list[Families], found: TopList, seconds: float = 0) -> float:
        """Return a score that no subset of the pieces passes, unless it is in `found` already.

        The `seconds` go into splitting the families of weakest bound, which is not kept.
        """
        rest, best = Families.joined(pieces), -np.inf
        if seconds:
            scratch = TopList(1, per_size=False)
            cutoffs = np.full(self.space.max_picks + 1, found.entries[1].max(initial=-np.inf))
            most = len(rest) + max(4, FRONTIER_CELLS // len(self._starts))
            rest = self._walk(rest, seconds, scratch, cutoffs, most, thorough=True)
            best = scratch.entries[1].max(initial=-np.inf)
        least_cost = rest.least_costs.min(initial=UNREACHED_COST)
        return float(max(best, self.bounding.offset - self.bounding.scale * least_cost))

    def split(self, piece: Families, n_parts: int, found: TopList) -> list[Families]:
        """Deal the families out, the largest first and each to the part that has least."""
        if len(piece) < n_parts:
            wanted = 8 * n_parts if piece.shares.sum() == 1 else n_parts
            piece = self._spread(piece, wanted, found, found.cutoffs(self.space.max_picks))
        loads, owners = np.zeros(min(n_parts, len(piece)) or 1), np.empty(len(piece))
        for row in np.argsort(-piece.shares, kind="stable"):
            owners[row] = part = loads.argmin()
            loads[part] += piece.shares[row] + 1e-300
        return [piece.take(np.flatnonzero(owners == part)) for part in range(len(loads))]

    def cover(
        self,
        piece: Families,
        seconds: float,
        found: TopList,
        cutoffs: NDArray[np.float64],
        frontier: int = 0,
    ) -> Families | None:
        """Walk for about `seconds`, refitting survivors into `found`. Return what is left.

        A `frontier` of about so many families, taken weakest first, makes the gap close steadily.
        """
        frontier = min(frontier, FRONTIER_CELLS // len(self._starts))
        if 2 * len(piece) < frontier:
            piece = self._spread(piece, frontier, found, cutoffs)
        deadline = time.perf_counter() + seconds
        while len(piece):
            rest = self._walk(piece.take(slice(-LOADED, None)), seconds, found, cutoffs)
            piece = piece.take(slice(-LOADED))
            piece = Families.joined([piece, rest]) if len(rest) else piece
            if (seconds := deadline - time.perf_counter()) <= 0:
                break
        return piece or None

    def ceiling(self) -> float:
        """Return what the bound of the whole space allows a subset to score."""
        with self._borrow_walk(self.whole()[0]) as walk:
            least_cost = self._bound_whole(walk)
        return float(self.bounding.offset - self.bounding.scale * least_cost)

    def _bound_whole(self, walk: TreeWalk) -> float:
        self._load(walk, self.whole()[0])
        walk.advance(np.full(self.space.max_picks + 1, UNREACHED_COST), 1, 1, 0, True)
        return float(walk.unload()[1].min(initial=np.inf))

    def _load(self, walk: TreeWalk, piece: Families) -> None:
        blocks = np.ascontiguousarray(piece.blocks[:, self._unit_at])
        walk.load(blocks, piece.least_costs, piece.shares)
        walk.bound.n_fits = 0

    def count_families(self, cutoff: float, most_work: float) -> int | None:
        """Return how many families a search above this score bounds, or None past `most_work`."""
        whole, size = self.whole()[0], self.space.max_picks
        limits = np.full(size + 1, (self.bounding.offset - cutoff) / self.bounding.scale)
        with self._borrow_walk(whole) as walk:
            walk.advance(limits, most_work, 256, 0, False)
            return None if walk.depth else walk.bound.n_fits // self.scorer.fits_per_subset

    def _spread(
        self, piece: Families, count: int, found: TopList, cutoffs: NDArray[np.float64]
    ) -> Families:
        piece = self._walk(piece, SPREAD_SECONDS, found, cutoffs, count)
        if not len(piece) or not np.isfinite(piece.least_costs).all():
            return piece
        if 2 * (piece.blocks == Block.IN_POOL).any(axis=1).sum() > len(piece):
            # Under wide bounds, a family's work grows with the distance of its bound.
            shares = np.exp(-GROWTH_PER_NAT * (piece.least_costs - piece.least_costs.min()))
            piece = replace(piece, shares=shares * (piece.shares.sum() / shares.sum()))
        return piece.take(np.argsort(-piece.least_costs, kind="stable"))

    def _walk(
        self,
        piece: Families,
        seconds: float,
        found: TopList,
        cutoffs: NDArray[np.float64],
        spread: int = 0,
        thorough: bool = False,
    ) -> Families:
        deadline = time.perf_counter() + seconds
        # Few enough to refit in milliseconds, and to tighten the cut-off soon.
        max_survivors = max(1, min(int(WORK_PER_CALL / self._refit_work), max(16, found.top // 4)))
        with self._borrow_walk(piece) as walk:
            limits = None
            while True:
                if limits is None:
                    cutoffs = np.maximum(cutoffs, found.cutoffs(self.space.max_picks))
                    limits = (self.bounding.offset - cutoffs) / self.bounding.scale
                    tie = self._perfect_tie(found)
                survivors = walk.advance(
                    limits, WORK_PER_CALL, max_survivors, spread, thorough, *tie
                )
                if len(survivors):
                    picks = sort_rows(np.where(survivors < 0, -1, self._unit_at[survivors]))
                    refit(self.bounding, self.space, self._unranked(picks), found)
                    limits = None
                if not walk.depth or 0 < spread <= walk.depth or time.perf_counter() >= deadline:
                    found.n_fitted += walk.bound.n_fits
                    blocks, least_costs, shares = walk.unload()
                    return Families(blocks[:, self._starts], least_costs, shares)

    def _unranked(self, picks: Batch) -> Batch:
        keys = row_keys(self.space.columns(picks))
        return picks[self._ranked.searchsorted(keys) == self._ranked.searchsorted(keys, "right")]

    def _perfect_tie(self, found: TopList) -> tuple[int, int]:
        """Return the size and first unit of the list's last subset, if it fits perfectly; or zeros.

        Where classes separate, countless subsets tie with it, and only their indices can rank them.
        """
        last, bounding, fixed = found.last(), self.bounding, self.space.fixed_columns
        if last is None or self.space.grouped:
            return 0, 0
        free = [j for j in last[0][0].tolist() if j >= 0 and j not in fixed]
        sizes = np.arange(len(free), self.space.max_picks + 1) + len(fixed)
        costs = bounding.least_loss + (bounding.price * sizes + bounding.surcharges[sizes])
        perfect, reached = np.round(
            [bounding.offset - bounding.scale * costs.min(), last[1]], DECIMALS
        )
        if not free or perfect > reached:
            return 0, 0
        return len(free), self.space.units.index((free[0],))

    @contextmanager
    def _borrow_walk(self, piece: Families) -> Iterator[TreeWalk]:
        """A walk keeps its buffers, and what its bound has learnt, from task to task."""
        try:
            walk = self._idle_walks.pop()
        except IndexError:
            walk = TreeWalk(
                self.source.open(),
                self._tree,
                self._widths,
                self._originals.astype(np.int32),
                self._unit_at.astype(np.int32),
                n_fixed=len(self.space.fixed_columns),
                min_size=max(1, self.space.min_picks),
                max_size=self.space.max_picks,
                price=self.bounding.price,
                surcharges=self.bounding.surcharges,
            )
            if self.share(piece) < 1 and (piece.blocks == Block.IN_POOL).any():
                # A bound learns from its first family, and the whole space suits all others best.
                self._bound_whole(walk)
        self._load(walk, piece)
        yield walk
        self._idle_walks.append(walk)


def refit(bounding: Bounding, space: Space, picks: Batch, found: TopList) -> None:
    """Score picks with the same bits on any processor, and offer them."""
    scorer = bounding.portable()
    picks = picks[space.allowed(space.columns(picks))]
    found.n_fitted += len(picks) * scorer.fits_per_subset
    found.offer(space, picks, scorer.score(space.columns(picks)))


def _lay_out(
    children: Children, widths: list[int], first: int
) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Put the units in the tree's order. Return the kernel's tree, and each unit's first column."""
    n_units = len(widths)
    for stronger, weaker in children:
        widths.append(widths[stronger] + widths[weaker])
    starts = [first] * len(widths)
    for node in reversed(range(n_units, len(widths))):
        stronger, weaker = children[node - n_units]
        starts[stronger], starts[weaker] = starts[node], starts[node] + widths[stronger]
    tree = np.full((len(widths), len(Node)), -1, dtype=np.int32)
    if children:
        tree[n_units:, [Node.STRONGER, Node.WEAKER]] = children
        tree[n_units:, Node.BORDER] = [starts[weaker] for _, weaker in children]
    return tree, np.array(starts[:n_units])
