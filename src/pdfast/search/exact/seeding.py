"""A first top list for the bounded search, which prunes in proportion to how good it is."""

import time
from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.subsets.tree_walk import Block
from pdfast.criteria.base import Batch, Bounding, Scorer, Subset, to_batch
from pdfast.execution.work_queue import Pace
from pdfast.search.exact.bounded import BoundedSearch, refit
from pdfast.search.exact.families import Families
from pdfast.search.heuristic.growth import Grower
from pdfast.search.space import Space, sort_rows
from pdfast.search.top_list import TopList, row_keys, stack

MOST_REFITTED = 32
HINT_FACTOR = 1.1
"""A score test falls short of a large gain."""
SETTLED = 0.1
"""A round that lifts the cut-off by less ends the filling."""


def seed_top_list(
    scorer: Scorer,
    bounding: Bounding,
    space: Space,
    found: TopList,
    *,
    width: int,
    swaps: bool,
    seconds: float,
    heartbeat: Callable[[], None] = lambda: None,
) -> None:
    """Offer `found` the best subsets of a beam search, which turns hasty after `seconds`.

    They are seconds of work, since a busy machine must not make for a poor seed and a long search.
    """
    deadline, pace = time.thread_time() + seconds, Pace(most=1024)
    seen: list[tuple[Batch, NDArray[np.float64]]] = []

    def evaluate(picks: Batch) -> NDArray[np.float64]:
        scores = np.full(len(picks), np.nan)
        for start, stop in pace.chunks(len(picks), np.inf):
            scores[start:stop] = scorer.score(space.columns(picks[start:stop]))
            heartbeat()
            if time.thread_time() >= deadline:
                break
        seen.append((picks, scores))
        return scores

    wanted = min(found.top, MOST_REFITTED)
    shortlist = max(wanted, 64 if width > 1 else 4)
    grower = Grower(space, scorer, width, swaps, evaluate, lambda _: shortlist, heartbeat)
    beam, size = to_batch([()]), 0
    if space.min_picks == 0:
        refit(bounding, space, beam, found)
    while size < space.max_picks:
        seen.clear()
        size += 1
        if time.thread_time() < deadline:
            beam = grower.grow(beam)[0]
        else:  # Long strides, since nothing is pruned until a fair subset is ranked.
            size = size if found.per_size else min(size * 5 // 4, space.max_picks)
            size = max(size, space.min_picks)
            beam = _filled(scorer, space, beam[0], size, wanted)
            seen.append((beam, np.zeros(len(beam))))
            heartbeat()
        if not len(beam):
            return
        if size >= space.min_picks:
            batches, scores = zip(*(pair for pair in seen if pair[0].shape[1] == size), strict=True)
            picks, first = np.unique(np.vstack(batches), axis=0, return_index=True)
            picks = picks[np.argsort(-np.concatenate(scores)[first])[:wanted]]
            for start, stop in Pace(wanted).chunks(len(picks), seconds):
                refit(bounding, space, picks[start:stop], found)
            if not found.per_size and size not in found.entries[2]:
                return


def _filled(scorer: Scorer, space: Space, core: NDArray[np.int32], size: int, count: int) -> Batch:
    """Return a few subsets of this size: the core and the units of best hint."""
    picks = tuple(core[core >= 0].tolist())
    hints = scorer.addition_hints(space.columns_of(picks))
    totals = np.zeros(len(space.units)) if hints is None else space.unit_totals(hints)
    totals[list(picks)] = np.inf
    order = np.argsort(-totals, kind="stable").tolist()
    return to_batch([sorted([*order[: size - 1], last]) for last in order[size - 1 :][:count]])


def fill_top_list(
    scorer: Scorer, bounding: Bounding, space: Space, found: TopList, heartbeat: Callable[[], None]
) -> None:
    """Fill a long list with the neighbours of its own subsets, the likeliest first."""
    rough = found.emptied()  # scored by the quick kernel
    rough.merge(found)
    cores: set[Subset] = set()
    waiting, guesses = to_batch([]), np.empty(0)
    n_expanded, cutoff = 3, -np.inf
    while True:
        for picks in space.picks_of(rough.entries[0][:n_expanded]):
            for core in [picks, *combinations(picks, max(0, len(picks) - 1))]:
                if space.min_picks <= len(core) + 1 <= space.max_picks and core not in cores:
                    cores.add(core)
                    children, scores = _guess_children(
                        scorer, bounding, space, core, cutoff, found.top
                    )
                    waiting, guesses = stack([waiting, children]), np.r_[guesses, scores]
                    heartbeat()
        order = np.argsort(-guesses, kind="stable")[: (guesses > cutoff).sum()]
        keys, first = np.unique(row_keys(space.columns(waiting[order])), return_index=True)
        order = order[np.sort(first[~np.isin(keys, row_keys(rough.entries[0]))])]
        now, later = np.split(order, [min(found.top // 5, 4 * len(rough.entries[0]))])
        scores = np.empty(len(now))
        for start, stop in Pace(1024).chunks(len(now), np.inf):
            scores[start:stop] = scorer.score(space.columns(waiting[now[start:stop]]))
            heartbeat()
        rough.offer(space, waiting[now], scores)
        waiting, guesses = waiting[later], guesses[later]
        before, cutoff = cutoff, rough.cutoffs(0)[0]
        if cutoff < before + SETTLED or n_expanded >= len(rough.entries[0]):
            break
        n_expanded = min(3 * n_expanded // 2 + 2, max(found.top // 8, n_expanded + 2))
    listed = to_batch(space.picks_of(rough.entries[0]))
    for start, stop in Pace(4096).chunks(len(listed), np.inf):
        refit(bounding, space, listed[start:stop], found)
        heartbeat()


def _guess_children(
    scorer: Scorer, bounding: Bounding, space: Space, core: Subset, cutoff: float, most: int
) -> tuple[Batch, NDArray[np.float64]]:
    """Return the core with the best units whose hints lift it past the cut-off, and the guesses."""
    columns = space.columns_of(core)
    hints = scorer.addition_hints(columns)
    assert hints is not None
    scores = space.unit_totals(bounding.scale * (HINT_FACTOR * hints - bounding.price))
    scores += scorer.score(to_batch([columns]))[0]
    scores[list(core)] = -np.inf
    units = np.flatnonzero(scores > cutoff)
    units = units[np.argsort(-scores[units], kind="stable")[:most]]
    return sort_rows(np.column_stack([np.tile(core, (len(units), 1)), units])), scores[units]


def exchange_units(
    search: BoundedSearch, found: TopList, seconds: float, heartbeat: Callable[[], None]
) -> None:
    """Search exactly around the best subsets, if they are of the largest size.

    A pair that is useful only together is out of a beam's reach. So the best subset has each two of
    its units exchanged for any two, and every subset that this turns up has each one exchanged.
    """
    space, deadline = search.space, time.monotonic() + seconds
    near = TopList(10, per_size=False)
    tried: set[tuple[int, ...]] = set()
    near.merge(found)
    near.n_fitted = 0
    while time.monotonic() < deadline:
        cores = [
            core
            for rank, picks in enumerate(space.picks_of(near.entries[0][:10]))
            if len(picks) == space.max_picks
            for core in combinations(picks, max(1, len(picks) - (1 if rank else 2)))
            if core not in tried
        ]
        if not cores:
            break
        core = max(cores, key=len)
        tried.add(core)
        blocks = np.full((1, len(space.units)), Block.IN_POOL, dtype=np.int32)
        blocks[0, core] = range(1, len(core) + 1)
        search.cover(
            Families.unbounded(blocks, 0), seconds / 8, near, near.cutoffs(space.max_picks)
        )
        found.merge(near)
        near.n_fitted = 0
        heartbeat()
