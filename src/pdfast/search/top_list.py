"""The best subsets seen so far, in an order that does not depend on when they were seen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdfast.criteria.base import Batch, Subset, to_batch, to_subsets
from pdfast.search.space import Space

DECIMALS = 8
"""Scores that agree to this many decimals tie. The smaller subset wins, then the lower indices."""

TIE = 2 * 10.0**-DECIMALS


def row_keys(batch: Batch) -> NDArray[np.bytes_]:
    """Return strings that sort as the rows do, whatever their padding."""
    return (batch + 1).astype(">u4").view(f"S{4 * batch.shape[1]}")[:, 0]


def stack(batches: list[Batch]) -> Batch:
    """Concatenate batches of different widths."""
    stacked = np.full((sum(map(len, batches)), max(b.shape[1] for b in batches)), -1, np.int32)
    start = 0
    for batch in batches:
        stacked[start : start + len(batch), : batch.shape[1]] = batch
        start += len(batch)
    return stacked


class TopList:
    """Keeps `top` subsets, overall or of each size, and a tally of the work behind them.

    It keeps none that scores more than `within` under the best.
    """

    def __init__(self, top: int, per_size: bool, within: float = np.inf) -> None:
        self.within = within
        self.top = top
        self.per_size = per_size
        self.entries: tuple[Batch, NDArray[np.float64], NDArray[np.intp]] = (
            to_batch([]),
            np.empty(0),
            np.empty(0, dtype=np.intp),
        )
        """Columns, scores and numbers of picks, best first. One tuple, so Ctrl-C can't split it."""
        self._inherited_last: tuple[Batch, float] | None = None
        self.n_fitted = 0
        self.n_failed = 0
        self.first_failure: Subset | None = None

    def emptied(self) -> "TopList":
        """Return a list for a task, whose findings will be merged into this one."""
        twin = TopList(self.top, self.per_size, self.within)
        twin._inherited_last = self.last()
        return twin

    def last(self) -> tuple[Batch, float] | None:
        """Return a subset that any other must outrank, as a batch, and its score."""
        columns, scores, _ = self.entries
        if self.per_size or len(scores) < self.top:
            return self._inherited_last
        return columns[-1:], float(scores[-1])

    def cutoffs(self, max_picks: int) -> NDArray[np.float64]:
        """Return, by number of picks, the score under which a subset cannot enter or tie."""
        _, scores, sizes = self.entries
        cutoffs = np.full(max_picks + 1, -np.inf)
        if self.per_size:
            last = _ranks_within(sizes) == self.top - 1
            cutoffs[sizes[last]] = scores[last] - TIE
        elif len(scores) == self.top:
            cutoffs[:] = scores[-1] - TIE
        return np.maximum(cutoffs, scores.max(initial=-np.inf) - self.within - TIE)

    def offer(
        self, space: Space, picks: Batch, scores: NDArray[np.float64], cutoff: float = -np.inf
    ) -> None:
        """Take in scored picks. NaN counts as a failure."""
        failed = np.isnan(scores)
        if failed.any():
            self._count_failures(int(failed.sum()), to_subsets(space.columns(picks[failed][:1]))[0])
        if not self.per_size:
            cutoff = max(cutoff, self.cutoffs(0)[0])
        rows = np.flatnonzero(scores >= cutoff)
        if len(rows):
            columns = space.columns(picks[rows])
            allowed = space.allowed(columns)
            rows = rows[allowed]
            self._insert(columns[allowed], scores[rows], (picks[rows] >= 0).sum(axis=1))

    def merge(self, other: "TopList") -> None:
        if len(other.entries[0]):
            self._insert(*other.entries)
        self.n_fitted += other.n_fitted
        if other.first_failure is not None:
            self._count_failures(other.n_failed, other.first_failure)

    def _count_failures(self, count: int, example: Subset) -> None:
        self.n_failed += count
        self.first_failure = min(example, self.first_failure or example)

    def _insert(self, columns: Batch, scores: NDArray[np.float64], sizes: NDArray[np.intp]) -> None:
        if len(scores) > self.top and (not self.per_size or sizes.min() == sizes.max()):
            contenders = scores >= np.partition(scores, -self.top)[-self.top] - TIE
            columns, scores, sizes = columns[contenders], scores[contenders], sizes[contenders]
        columns = stack([self.entries[0], columns])
        scores = np.concatenate([self.entries[1], scores])
        sizes = np.concatenate([self.entries[2], sizes])
        order = np.unique(row_keys(columns), return_index=True)[1]
        order = order[best_first(scores[order], sizes[order])]
        order = (
            order[_ranks_within(sizes[order]) < self.top] if self.per_size else order[: self.top]
        )
        order = order[scores[order] >= scores.max(initial=-np.inf) - self.within - TIE / 2]
        self.entries = columns[order], scores[order], sizes[order]

    def state(self) -> dict[str, Any]:
        columns, scores, sizes = self.entries
        return {
            "subsets": to_subsets(columns),
            "scores": scores.tolist(),
            "picks": sizes.tolist(),
            "n_fitted": self.n_fitted,
            "n_failed": self.n_failed,
            "first_failure": self.first_failure,
        }

    def restore(self, state: dict[str, Any]) -> None:
        sizes = np.array(state["picks"], dtype=np.intp)
        self.entries = to_batch(state["subsets"]), np.array(state["scores"], dtype=float), sizes
        self.n_fitted, self.n_failed = state["n_fitted"], state["n_failed"]
        self.first_failure = state["first_failure"] and tuple(state["first_failure"])


def best_first(scores: NDArray[np.float64], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the ranking's order. Full ties keep their order, and NaN comes last."""
    return np.lexsort((sizes, -np.round(scores, DECIMALS)))


def _ranks_within(sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return each entry's position among those of its size."""
    order = np.argsort(sizes, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(sizes)) - np.searchsorted(sizes[order], sizes[order])
    return ranks
