"""The provably best subsets."""

import math
import operator
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdfast._base.advice import option
from pdfast._base.options import Feature, check_range
from pdfast._base.task import TaskChoice
from pdfast.criteria.base import Batch, Bounding, Criterion
from pdfast.criteria.resolve import prunes
from pdfast.execution import run_in_threads, worker_count
from pdfast.execution.checkpoint import Checkpoint
from pdfast.execution.progress import Progress
from pdfast.execution.work_queue import WorkQueue
from pdfast.search.exact.bounded import BoundedSearch
from pdfast.search.exact.enumeration import Enumeration
from pdfast.search.exact.feature_tree import cluster_units
from pdfast.search.exact.reach import every_size_is_cheap, largest_cheap_size
from pdfast.search.exact.seeding import MOST_REFITTED, exchange_units, fill_top_list, seed_top_list
from pdfast.search.result import SelectionResult
from pdfast.search.run import AT_LIMIT, Callback, Path, Request, Search
from pdfast.search.space import spell_count
from pdfast.search.top_list import TopList

MOST_ENUMERATED = 2**63
MOST_WITHIN = 100_000
FRONTIER_GROWTH, LARGEST_FRONTIER = 30, 2000
"""Families kept open, per second of the search and at most."""

SWAPS_PAY, WIDTH_PAYS, TIME_PAYS = 10**7, 10**9, 10**40
"""The numbers of subsets past which a better seed saves more time than it takes."""
SEED_SECONDS, EXCHANGE_SECONDS = 0.25, 1.5
LONG_WAY = 0.02
"""A search that has less than this behind it after half a second improves its seed."""


def exhaustive_select(
    X: ArrayLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    task: TaskChoice = "auto",
    covariates: Iterable[Feature] | None = None,
    sample_weight: ArrayLike | None = None,
    criterion: str | Criterion = "ldefs",
    min_features: int = 1,
    max_features: int | Literal["auto"] | None = "auto",
    top: int = 10,
    per_size: bool = False,
    within: float | None = None,
    fixed_features: Iterable[Feature] | None = None,
    feature_groups: Iterable[Iterable[Feature]] | None = None,
    screen: int | None = None,
    n_jobs: int | None = -1,
    client: Any = None,
    checkpoint: Path | None = None,
    time_limit: float | None = None,
    progress: Progress = "auto",
    callback: Callback | None = None,
) -> SelectionResult:
    """Return the best subsets of X's columns, with proof that no other is better.

    Parameters
    ----------
    X : array or DataFrame of shape (rows, columns)
        Finite numbers, on any scale.
    y : array of shape (rows,)
        Class labels (words or whole numbers), or a continuous target.
    groups : array of shape (rows,), optional
        Each row's subject. A person then counts once, and no split divides one.
    task : "auto", "classification" or "regression"
        Fractions in y mean regression, and words or up to 20 whole numbers mean classes.
    covariates : names or positions, optional
        Columns that every model holds, such as age and sex. They may be text. They count towards
        no size or price, and gains are over the model of the covariates alone.
    sample_weight : array of shape (rows,), optional
        Multiplies the rows' weights, which are then rescaled to count people again.
    criterion : str or Criterion
        "ldefs", "aic", "bic", "ebic", "logistic", "knn", "naive_bayes", or an object from
        `pdfast.criteria`.
    min_features, max_features : int
        The sizes to search. None is every size. "auto" is every size where the data show that to
        be cheap, and else the largest at which the subsets fit the criterion's budget: 100 million
        for the first four criteria, and fewer if rows x classes pass 5,000 and bounds prune little.
    top : int
        How many subsets to keep.
    per_size : bool
        Keep `top` subsets of each size, not overall.
    within : float, optional
        In place of `top`, keep every subset that scores within this of the winner, up to 100,000.
    fixed_features : names or positions, optional
        Columns that every subset holds.
    feature_groups : lists of names or positions, optional
        Columns that are taken or left together. Sizes count a group as one feature.
    screen : int, optional
        First keep only this many features, those of highest DASR weight.
    n_jobs : int
        Threads, or processes for a scikit-learn estimator. -1 is every core.
    client : dask.distributed.Client, optional
        Run on this cluster instead.
    checkpoint : path, optional
        Save the search here every few seconds. The same call resumes it.
    time_limit : float, optional
        Stop after this many seconds, with the best so far and its `gap`.
    progress : bool or "auto"
        Show a progress bar on stderr. "auto" shows it in a terminal or a notebook.
    callback : function, optional
        Called with the result so far, several times a second. Return True to stop.

    Returns
    -------
    SelectionResult
        Ctrl-C raises KeyboardInterrupt, with the best so far as the exception's `result`.

    Examples
    --------
    >>> import numpy as np
    >>> from pdfast import exhaustive_select
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 30))
    >>> result = exhaustive_select(X, X[:, 4] - X[:, 17] + rng.normal(size=200) > 0)
    >>> result.indices, result.exact
    ((4, 17), True)
    """
    request = Request(
        X=X, y=y, groups=groups, criterion=criterion, min_features=min_features,
        max_features=max_features, top=top, per_size=per_size, fixed_features=fixed_features,
        feature_groups=feature_groups, screen=screen, n_jobs=n_jobs, client=client,
        checkpoint=checkpoint, time_limit=time_limit, progress=progress, callback=callback,
        task=task, covariates=covariates, sample_weight=sample_weight,
    )  # fmt: skip
    return Exhaustive(request, within).run()


class Exhaustive(Search):
    """Covers the space by bounds where the criterion has them, and by enumeration otherwise."""

    method = "exhaustive"

    def __init__(self, request: Request, within: float | None = None) -> None:
        self._automatic = isinstance(request.max_features, str) and request.max_features == "auto"
        super().__init__(request)
        self.within = None if within is None else check_range(option("within"), within, math.inf)
        if self.within is not None:
            if request.per_size:
                raise ValueError(f"Give {option('within')} or {option('per_size')}, not both.")
            self.top = TopList(MOST_WITHIN + 1, False, self.within)  # one more shows a cut
        if self._automatic:
            self._choose_size()
            self._refuse_too_many()

    def check_space(self) -> None:
        if not self._automatic:
            self._refuse_too_many()

    def _refuse_too_many(self) -> None:
        if not prunes(self.criterion) and (count := self.space.count()) > MOST_ENUMERATED:
            raise ValueError(
                f"This search has {spell_count(count)} subsets, and its criterion must score each "
                f"one. Ask for a smaller {option('max_features')}, keep fewer columns with "
                f"{option('screen=')}, or use {option('beam_select', '--search beam')}."
            )

    def size_limit(self) -> int | None:
        return None if self._automatic else self.request.max_features

    def options(self) -> dict[str, Any]:
        return {"within": None if self.within is None else str(self.within)}

    def ranked(self) -> tuple[Batch, NDArray[np.float64], NDArray[np.intp]]:
        most = None if self.within is None else MOST_WITHIN
        columns, scores, picks = self.top.entries
        return columns[:most], scores[:most], picks[:most]

    def notes(self) -> list[str]:
        scores = self.top.entries[1]
        if self.within is None or len(scores) <= MOST_WITHIN:
            return []
        return [
            f"More than {MOST_WITHIN:,} subsets score within {self.within:g} of the winner. The "
            f"list is cut there, {scores[0] - scores[-1]:.2f} under the winner."
        ]

    def _choose_size(self) -> None:
        space, path = self.space, self.request.checkpoint
        affordable = space.affordable_picks(self.scorer.budget)
        if affordable == space.max_picks:
            return
        # A search goes on with the size that it began with, whichever version chose it.
        saved = 0 if path is None else Checkpoint(path, {}).saved_option("max_features")
        if saved in range(affordable + space.n_fixed, space.max_picks + space.n_fixed + 1):
            space.max_picks = saved - space.n_fixed
        elif self.top.per_size or not every_size_is_cheap(self.scorer, space, self.top):
            space.max_picks = largest_cheap_size(self.scorer, space)

    def size_advice(self, at_limit: bool) -> str | None:
        if self.scorer.bounding is None or self.top.per_size:
            return super().size_advice(at_limit)
        if not (at_limit or self._automatic):
            return None
        fact = AT_LIMIT if at_limit else "Larger subsets were not searched."
        return (
            f"{fact} To go on, raise {option('max_features')}, or search every size with "
            f"{option('max_features=None', '--max-features all')}. With a "
            f"{option('time_limit')}, that returns the best found and how much better any could be."
        )

    def begin(self, state: dict[str, Any] | None) -> None:
        scorer, space, top, bounding = self.scorer, self.space, self.top, self.scorer.bounding
        self.strategy: Any = Enumeration(scorer, space)
        if bounding is not None and space.max_picks:
            steps: list[Callable[[], Any]] = [lambda: cluster_units(bounding, space)]
            if state is None:
                steps.append(partial(self._seed, bounding))
            tree = run_in_threads(operator.call, steps, worker_count(self.request.n_jobs))[0]
            self.check_deadline()
            self.strategy = BoundedSearch(scorer, bounding, space, tree, top.entries[0])
        pieces = self.strategy.restore(state) if state else self.strategy.whole()
        self.queue: WorkQueue[Any] = WorkQueue(
            pieces, partial(self.strategy.split, found=top), self.strategy.share
        )

    def _seed(self, bounding: Bounding) -> None:
        count = 0 if self.top.per_size else self.space.count()  # no one size is worth much
        seconds = SEED_SECONDS * (4 if count > TIME_PAYS else 1)
        seed_top_list(
            self.scorer,
            bounding,
            self.space,
            self.top,
            width=4 if count > WIDTH_PAYS else 1,
            swaps=count > SWAPS_PAY,
            seconds=min(seconds, self.seconds_left() / 3),  # the rest goes into a gap
            heartbeat=self.check_deadline,
        )
        if self.within is None and MOST_REFITTED < self.top.top < count // 20:
            fill_top_list(self.scorer, bounding, self.space, self.top, self.check_deadline)

    def state(self) -> dict[str, Any]:
        return dict(self.strategy.store(self.queue.pieces))

    def search(self) -> None:
        top, start = self.top, time.monotonic()
        exchange_at = math.inf if self.scorer.bounding is None or top.per_size else start + 0.5

        def context() -> tuple[Any, ...]:
            frontier = min(FRONTIER_GROWTH * (time.monotonic() - start), LARGEST_FRONTIER)
            each = int(frontier / len(self.queue.pieces))
            return top.emptied(), top.cutoffs(self.space.max_picks), each

        def heartbeat() -> None:
            nonlocal exchange_at
            self.heartbeat()
            if time.monotonic() >= exchange_at:
                exchange_at = math.inf
                if self.share_done() < LONG_WAY:
                    exchange_units(self.strategy, top, EXCHANGE_SECONDS, self.heartbeat)

        if self.queue.pieces:
            self.heartbeat()
            with self.open_executor(self.strategy) as executor:
                self.queue.drain(
                    executor, cover, context=context, absorb=top.merge, heartbeat=heartbeat
                )

    def best_possible(self, seconds: float) -> float:
        pieces = self.queue.pieces
        return float(self.strategy.best_possible(pieces, self.top, seconds)) if pieces else -np.inf

    def n_subsets(self) -> int:
        return self.space.count() - sum(map(self.strategy.count, self.queue.pieces))

    def share_done(self) -> float:
        return float(1 - sum(map(self.strategy.share, self.queue.pieces)))


def cover(
    strategy: BoundedSearch | Enumeration,
    piece: Any,
    seconds: float,
    like: TopList,
    cutoffs: NDArray[np.float64],
    frontier: int,
) -> tuple[TopList, Any]:
    """The task of an exhaustive search: what it found above the cut-offs, and what is left."""
    found = like.emptied()
    return found, strategy.cover(piece, seconds, found, cutoffs, frontier)
