"""Scoring a given list of subsets on an executor."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdfast._base.options import ColumnFinder, Feature
from pdfast._base.task import TaskChoice
from pdfast.criteria.base import Batch, Criterion, Scorer, to_batch
from pdfast.criteria.problem import Problem
from pdfast.criteria.resolve import allows_gaps, as_criterion, prepare_scorer, takes_frames
from pdfast.execution import Executor, open_executor
from pdfast.execution.work_queue import Pace, WorkQueue
from pdfast.search.space import sort_rows

Rows = tuple[int, Batch]
"""Consecutive rows of a batch, and the position of the first."""

INLINE_SECONDS = 0.001
SHARING_SECONDS = 0.15
"""A kernel's turn: long enough for a generation, whose members share most of their work."""


def score_subsets(
    X: ArrayLike,
    y: ArrayLike,
    subsets: Iterable[Iterable[Feature]],
    *,
    groups: ArrayLike | None = None,
    task: TaskChoice = "auto",
    covariates: Iterable[Feature] | None = None,
    sample_weight: ArrayLike | None = None,
    criterion: str | Criterion = "ldefs",
    n_jobs: int | None = -1,
    client: Any = None,
) -> NDArray[np.float64]:
    """Return the score of each subset, or NaN where it cannot be scored.

    A subset is a tuple of column positions or names. The other arguments are those of
    `exhaustive_select`.

    Examples
    --------
    >>> from pdfast import score_subsets
    >>> X = [[0.0, 1.0], [1.0, 0.0], [2.0, 1.0], [3.0, 0.0]]
    >>> score_subsets(X, [0, 0, 1, 1], [(0,), (1,)], criterion="aic").round(2)
    array([-4.  , -9.55])
    """
    criterion = as_criterion(criterion)
    problem = Problem.check(
        X,
        y,
        groups,
        task=task,
        sample_weight=sample_weight,
        covariates=covariates,
        allow_gaps=allows_gaps(criterion),
        keep_frame=takes_frames(criterion),
    )
    batch = _checked_batch(subsets, problem)
    if problem.covariates:
        held = np.tile(problem.covariates, (len(batch), 1))
        batch = sort_rows(np.hstack([held, np.where(np.isin(batch, held[:1]), -1, batch)]))
    scorer = prepare_scorer(criterion, problem)
    scores = np.empty(len(batch))
    empty = batch[:, 0] < 0
    if empty.any():
        if scorer.empty_score is None:
            raise ValueError(
                f"Subset {empty.argmax()} is empty, and this criterion needs a column."
            )
        scores[empty] = scorer.empty_score
    rows = np.flatnonzero(~empty)

    def keep(start: int, some: NDArray[np.float64]) -> None:
        scores[rows[start : start + len(some)]] = some

    shared, holds_gil = PacedScorer(scorer), scorer.holds_gil
    with open_executor(shared, n_jobs=n_jobs, client=client, holds_gil=holds_gil) as executor:
        score_batch(executor, batch[rows], keep)
    return scores


def _checked_batch(subsets: Iterable[Iterable[Feature]], problem: Problem) -> Batch:
    listed: Any = subsets if isinstance(subsets, np.ndarray) else list(subsets)
    try:
        table = np.asarray(listed)
    except ValueError:  # subsets of different sizes
        table = np.empty(0)
    # Millions of subsets of one size are checked at NumPy's speed. Any fault is named below.
    numbered = table.ndim == 2 and table.size and table.dtype.kind in "iu"
    finder = ColumnFinder(problem.given_names)
    if numbered and table.min() >= 0 and table.max() < len(problem.given_names):
        finder.find(np.flatnonzero(np.bincount(table.ravel().astype(np.intp))), "subsets")
        batch = sort_rows(table)
        if (batch[:, 1:] != batch[:, :-1]).all():
            return batch
    if any(isinstance(subset, str) or not isinstance(subset, Iterable) for subset in listed):
        raise ValueError("subsets must be a list of subsets, such as [(0, 3), (1,)].")
    return to_batch([finder.find(subset, "subsets") for subset in listed])


class PacedScorer:
    """What the tasks share: a scorer, and what has been learnt of its speed."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.pace = Pace(most=1 << 16)
        if not scorer.holds_gil:
            self.pace.SECONDS = SHARING_SECONDS


def score_batch(
    executor: Executor,
    batch: Batch,
    keep: Callable[[int, NDArray[np.float64]], None],
    heartbeat: Callable[[], None] = lambda: None,
) -> None:
    """Score a batch on an executor of a `PacedScorer`, calling `keep(first row, scores)`."""
    if executor.shares_memory and len(batch) <= executor.shared.pace.items_in(INLINE_SECONDS):
        executor = Executor(executor.shared)
    WorkQueue([(0, batch)] if len(batch) else [], _split_rows).drain(
        executor, _score_rows, absorb=lambda finding: keep(*finding), heartbeat=heartbeat
    )


def _split_rows(rows: Rows, n_parts: int) -> list[Rows]:
    first, batch = rows
    step = -(-len(batch) // n_parts)
    return [(first + i, batch[i : i + step]) for i in range(0, len(batch), step)]


def _score_rows(
    shared: PacedScorer, rows: Rows, seconds: float
) -> tuple[tuple[int, NDArray[np.float64]], Rows | None]:
    first, batch = rows
    chunks = shared.pace.chunks(len(batch), seconds)
    scores = np.concatenate([shared.scorer.score(batch[start:stop]) for start, stop in chunks])
    rest = batch[len(scores) :]
    return (first, scores), (first + len(scores), rest) if len(rest) else None
