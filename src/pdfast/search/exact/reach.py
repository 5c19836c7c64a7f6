"""Which sizes are cheap to search, by trials that are the same on every machine.

They use portable kernels and count work, not seconds. They prove nothing about any subset.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from pdfast.criteria.base import Bounding, Scorer, to_batch
from pdfast.search.exact.bounded import BoundedSearch
from pdfast.search.exact.feature_tree import balanced_tree
from pdfast.search.exact.seeding import MOST_REFITTED, seed_top_list
from pdfast.search.space import Space
from pdfast.search.top_list import TopList

MOST_CELLS = 200_000
"""Rows x targets x the columns in a bound, past which even a few thousand bounds take long."""

FEW_UNITS = 100
HOPELESS_GAP = 12
"""On more than a few units, no search closes so many nats quickly."""

TRIAL_FAMILIES, TRIAL_WORK = 150, 3e8

CLUSTER_WIDTH, N_SAMPLES = 8, 5


def largest_cheap_size(scorer: Scorer, space: Space) -> int:
    """Return the picks that the budget affords. Rows and classes cost little if bounds prune."""
    affordable, bounding = space.affordable_picks(scorer.budget), scorer.bounding
    if bounding is None:
        return affordable
    size = space.affordable_picks(bounding.pruned_budget)
    return size if size == affordable or _prunes_well(bounding, space, size) else affordable


def _prunes_well(bounding: Bounding, space: Space, size: int) -> bool:
    """Say whether a fit on `size` clusters of similar units mostly rules out their subsets."""
    twin, n_units = bounding.portable(), len(space.units)
    width = min(CLUSTER_WIDTH, n_units // (2 * size))
    if width < 3:  # too narrow a table to tell
        return True
    Z = bounding.likeness()[0]
    firsts = [unit[0] for unit in space.units]
    unions = []
    for centres in np.linspace(0, n_units - 1, size * N_SAMPLES, dtype=int).reshape(size, -1).T:
        likeness = np.abs(np.einsum("ci,ji->cj", Z[np.take(firsts, centres)], Z))[:, firsts]
        nearest = np.argsort(-likeness.round(4), axis=1, kind="stable")[:, :width]
        unions.append(space.columns_of(tuple(np.unique(nearest).tolist())))
    batch = to_batch(unions)
    # Each union's fit, at the price of `size` units.
    columns, paid = (batch >= 0).sum(axis=1), len(space.fixed_columns) + size
    refunds = bounding.price * (columns - paid) + bounding.surcharges[columns]
    bounds = twin.score(batch) + bounding.scale * (refunds - bounding.surcharges[paid])
    best = max(itertools.islice(_forward_scores(twin, space), size))
    return bool(np.median(bounds) < best)


def every_size_is_cheap(scorer: Scorer, space: Space, top: TopList) -> bool:
    """Say whether the whole of `space` takes about as long as its largest affordable size.

    The trial searches against cut-offs that are far too high, and sees its cost grow as they fall.
    """
    twin = None if scorer.bounding is None else scorer.bounding.portable()
    if twin is None or (bounding := twin.bounding) is None:
        return False
    n_units = len(space.units)
    if bounding.n_rows * twin.fits_per_subset * min(n_units, FEW_UNITS) > MOST_CELLS:
        return False
    search = BoundedSearch(twin, bounding, space, balanced_tree(n_units), to_batch([]))
    # A seed cannot fill a long list, whose search is about as many times dearer as it is longer.
    length = max(top.top, 10) if top.within == math.inf else 10
    ceiling, found = search.ceiling(), TopList(min(length, MOST_REFITTED), False)
    many = n_units > FEW_UNITS
    if many and not _soon_reaches(twin, space, ceiling - HOPELESS_GAP):
        return False
    _seed(twin, bounding, space, found, many)
    cutoff = found.cutoffs(0)[0]
    if top.within < math.inf:
        cutoff = found.entries[1].max(initial=-math.inf) - top.within
    n_families = _families_needed(search, ceiling, ceiling - cutoff) * length / found.top
    return n_families <= min(3000 + 8 * n_units, 60_000)


def _seed(scorer: Scorer, bounding: Bounding, space: Space, found: TopList, many: bool) -> None:
    width = 4 if many else 1
    seed_top_list(scorer, bounding, space, found, width=width, swaps=many, seconds=math.inf)


def _forward_scores(scorer: Scorer, space: Space) -> Iterator[float]:
    """Add the best of the units of best hint, again and again, and yield the scores."""
    picks: list[int] = []
    while len(picks) < space.max_picks:
        hints = scorer.addition_hints(space.columns_of(tuple(picks)))
        assert hints is not None
        order = np.argsort(-space.unit_totals(hints), kind="stable")
        additions = order[~np.isin(order, picks)][:4].tolist()
        scores = scorer.score(to_batch([space.columns_of((*picks, u)) for u in additions]))
        picks.append(additions[scores.argmax()])
        yield scores.max()


def _soon_reaches(scorer: Scorer, space: Space, goal: float) -> bool:
    """Add units until the score reaches the goal, or plainly never will."""
    before = -math.inf
    for score in itertools.islice(_forward_scores(scorer, space), 20):
        if score >= goal:
            return True
        if 4 * (score - before) < goal - score:
            break
        before = score
    return False


def _families_needed(search: BoundedSearch, ceiling: float, gap: float) -> float:
    """Count the families under ever lower cut-offs, and extrapolate to the real one."""
    trials = [(0.0, 1)]
    step = 1.5
    while trials[-1][0] < gap and trials[-1][1] < TRIAL_FAMILIES:
        tried = min(gap, trials[-1][0] + step)
        count = search.count_families(ceiling - tried, TRIAL_WORK) if gap < math.inf else None
        if count is None:
            return math.inf
        step *= 2 if count < 2 * trials[-1][1] else 1
        trials.append((tried, count))
    (near, few), (far, more) = trials[max(0, len(trials) - 3)], trials[-1]
    rate = math.log(more / few) / (far - near) if far > near else 0
    return more * math.exp(min(50, rate * (gap - far)))
