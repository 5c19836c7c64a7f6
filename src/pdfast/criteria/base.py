"""The contract between criteria and searches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pdfast.criteria.problem import Problem

if TYPE_CHECKING:
    from pdfast._kernels.subsets.pruning import Bound

Subset = tuple[int, ...]
"""Column positions, in increasing order."""

Batch = NDArray[np.int32]
"""C-ordered, a subset a row: increasing column positions, padded with -1 at the end."""


def to_batch(subsets: Sequence[Sequence[int]]) -> Batch:
    """Pack sorted subsets into a batch."""
    sizes = np.array([len(subset) for subset in subsets], dtype=np.intp)
    batch = np.full((len(subsets), sizes.max(initial=1)), -1, dtype=np.int32)
    batch[np.arange(batch.shape[1]) < sizes[:, None]] = [j for subset in subsets for j in subset]
    return batch


def to_subsets(batch: Batch) -> list[Subset]:
    """Unpack a batch."""
    sizes = (batch >= 0).sum(axis=1).tolist()
    return [tuple(row[:size]) for row, size in zip(batch.tolist(), sizes, strict=True)]


def budget_for(subsets: int, work: float, usual: float) -> int:
    """Shrink a budget of subsets where one subset is more work than on a usual table."""
    return max(1, int(subsets * min(1, usual / work)))


class BoundSource(Protocol):
    """A table in the order of one search, from which each thread opens a bound of its own."""

    def open(self) -> "Bound": ...


class Bounding(Protocol):
    """What a criterion supplies so that a search can rule subsets out unseen.

    A subset's *cost* is its loss plus `price * columns + surcharges[columns]`, and its score is
    `offset - scale * cost`. The search never learns what the loss is.
    """

    n_rows: int
    least_loss: float
    """That of a perfect fit."""
    pruned_budget: int
    """The scorer's `budget` where bounds rule out much."""
    offset: float
    scale: float
    price: float
    surcharges: NDArray[np.float64]
    """Concave in the number of columns."""

    def portable(self) -> "Scorer":
        """Return a slower twin of the scorer, with the same bits on every instruction set.

        It has a `bounding` only if bounds over the whole table are to be had.
        """

    def likeness(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the padded z-scores and the correlations with each target, a column a row."""

    def arrange(self, order: list[int], n_fixed: int, best: Batch) -> BoundSource:
        """Lay these columns out. The `best` subset so far, if any, may guide the bounds."""


class Scorer(ABC):
    """A criterion bound to a table: read-only, picklable and safe to share between threads."""

    description: str
    """What the score is, as a phrase for the printed result."""
    engine: str = "native"
    """What runs the fits. Any engine but "native" holds the GIL, and so gets processes."""
    budget: int = 10_000
    """The most subsets that `max_features="auto"` may ask for."""
    fits_per_subset: int = 1
    """The number of models behind one score."""
    empty_score: float | None = None
    """The score of a model with no features, where that has a meaning."""
    copy_sets: Sequence[Subset] = ()
    """Sets of columns, no two of which may be ranked together."""
    bounding: Bounding | None = None
    """How to prune, where that is possible."""

    @property
    def holds_gil(self) -> bool:
        return self.engine != "native"

    @abstractmethod
    def score(self, batch: Batch) -> NDArray[np.float64]:
        """Return each subset's score: higher is better, and NaN is a failure.

        A score must not depend on the rest of the batch. Neighbouring rows often differ in their
        last column only, so work on their common prefix is worth keeping.
        """

    def explain_failure(self, subset: Subset) -> str:
        """Say why this subset scored NaN."""
        return "its score is not a number"

    def identity(self) -> Iterable[Any]:
        """Return what, besides the table, decides the scores. Checkpoints are tied to it."""
        return [self.description]

    def addition_hints(self, subset: Subset) -> NDArray[np.float64] | None:
        """Guess cheaply how much each column would add, so that a beam scores only the best."""
        return None

    def decisions(self, subset: Subset, seconds: float) -> NDArray[np.float64] | None:
        """Return the probability that each column belongs, if there is one and time to find it."""
        return None

    def fold_scores(self, ranked: Batch, seconds: float) -> NDArray[np.float64] | None:
        """Return the first subsets' scores by fold, if there are folds and time to find them."""
        return None

    def remarks(self, ranked: Batch) -> list[str]:
        """Return sentences that a reader of this ranking needs."""
        return []


@runtime_checkable
class Criterion(Protocol):
    """What a subset is worth. Any object with this method can be passed as `criterion`."""

    def prepare(self, problem: Problem) -> Scorer | Callable[[Subset], float]:
        """Return a function from column positions to a score, or a `Scorer` for whole batches."""
