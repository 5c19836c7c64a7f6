"""The p-value of a whole search: how often permuted labels give a subset that scores as high."""

import math
import time
import warnings
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from pdfast._base.advice import option
from pdfast.criteria.base import Batch, Criterion, Scorer, to_batch
from pdfast.criteria.likelihood.scorer import LikelihoodScorer
from pdfast.criteria.problem import Problem
from pdfast.criteria.resolve import prepare_scorer
from pdfast.evidence.null_labels import NullLabels
from pdfast.evidence.regression import Floats
from pdfast.evidence.relabel import Relabeller
from pdfast.execution import Executor
from pdfast.search.exact.bounded import BoundedSearch
from pdfast.search.exact.feature_tree import cluster_units
from pdfast.search.space import Space
from pdfast.search.top_list import TopList

LEVEL = 0.05
TIE = 1e-7
FEWEST_TO_STOP = 20
SHORTLIST = 4
SECONDS_PER_LOOK, QUICK_LOOKS = 0.005, 3
REMOTE_TASK = 20
"""Permutations in a task that must travel."""
FORECAST_SECONDS, LONG_SECONDS = 10, 120
"""When the time left is forecast, and from what forecast it is worth a warning."""


class PermutedSearches:
    """Asks of each permutation only whether any subset reaches the real labels' `lead`.

    A subset's *lead* is its score less that of no features, so it compares between labellings.
    """

    def __init__(
        self,
        problem: Problem,
        criterion: Criterion,
        scorer: LikelihoodScorer,
        space: Space,
        labels: NullLabels,
        lead: float,
    ) -> None:
        self.problem, self.criterion, self.space = problem, criterion, space
        self.labels, self.lead = labels, lead
        self._relabeller = Relabeller(problem, scorer, space)

    def best_leads(self, numbers: range) -> list[float]:
        return list(map(self._best_lead, numbers))

    def _best_lead(self, number: int) -> float:
        """Bound a permutation's best lead from below, reaching the real one if any subset does."""
        y, space = self.labels.draw(number), self.space
        scorer = self._relabeller.scorer(y)
        empty = self._empty_score(scorer)
        score, best = self._forward(scorer)
        if score - empty >= self.lead - TIE:
            return max(score - empty, self.lead)
        # Against a real effect, the first bounds mostly settle it.
        reached = self._reaches(self._relabeller.search(scorer), empty, patience=QUICK_LOOKS)
        if reached is None:
            own = prepare_scorer(self.criterion, replace(self.problem, y=y))
            assert isinstance(own, LikelihoodScorer)
            search = BoundedSearch(own, own, space, cluster_units(own, space), best)
            reached = self._reaches(search, self._empty_score(own), patience=math.inf)
        return self.lead if reached else score - empty

    def _empty_score(self, scorer: Scorer) -> float:
        return float(scorer.score(to_batch([self.space.fixed_columns]))[0])

    def _forward(self, scorer: Scorer) -> tuple[float, Batch]:
        """Add the best of a few likely features while that helps. Return the score and columns."""
        space, best, columns = self.space, -math.inf, to_batch([])
        picks: list[int] = []
        while len(picks) < space.max_picks:
            hints = scorer.addition_hints(space.columns_of(tuple(picks)))
            assert hints is not None
            totals = space.unit_totals(hints)
            totals[picks] = -math.inf
            count = min(SHORTLIST, len(totals) - len(picks))
            likely = np.argpartition(-totals, count - 1)[:count].tolist()
            batch = to_batch([space.columns_of((*picks, unit)) for unit in likely])
            scores = np.where(space.allowed(batch), scorer.score(batch), -math.inf)
            if not scores[winner := scores.argmax()] > best:
                break
            picks.append(likely[winner])
            best, columns = scores[winner], batch[[winner]]
        return float(best), columns

    def _reaches(self, search: BoundedSearch, empty: float, patience: float) -> bool | None:
        """Search until a subset reaches the real lead. None if `patience` looks were too few."""
        goal = empty + self.lead - TIE
        found, cutoffs = TopList(1, per_size=False), np.full(self.space.max_picks + 1, goal)
        rest: Any = search.whole()[0]
        while patience > 0:
            rest = search.cover(rest, SECONDS_PER_LOOK, found, cutoffs)
            if (reached := bool((found.entries[1] >= goal).any())) or rest is None:
                return reached
            patience -= 1
        return None


def permutation_test(executor: Executor, most: int, bar: Any) -> tuple[float, Floats]:
    """Return the p-value, and the best lead found under each permutation that was run.

    It stops once so many have reached the real lead that the p-value cannot fall to `LEVEL`. Their
    share is then a valid p-value too (Besag and Clifford 1991).
    """
    enough = max(FEWEST_TO_STOP, math.ceil(LEVEL * (most + 1)))
    leads, n_reached, start, forecast = [], 0, time.monotonic(), False
    step = 1 if executor.shares_memory else REMOTE_TASK
    tasks = (range(first, min(first + step, most)) for first in range(0, most, step))
    for lead in chain.from_iterable(executor.map(PermutedSearches.best_leads, tasks)):
        bar.update()
        leads.append(lead)
        n_reached += lead >= executor.shared.lead
        if n_reached == enough and len(leads) < most:
            return n_reached / len(leads), np.array(leads)
        if not forecast and (seconds := time.monotonic() - start) > FORECAST_SECONDS:
            forecast = True
            _warn_if_long(seconds / len(leads) * (most - len(leads)), most)
    return (n_reached + 1) / (most + 1), np.array(leads)


def _warn_if_long(seconds: float, most: int) -> None:
    if seconds > LONG_SECONDS:
        warnings.warn(
            f"The {most:,} permutations may take {seconds / 60:,.0f} more minutes, as each repeats "
            f"the search. To shorten them, lower {option('permutations')} or "
            f"{option('max_features')}, or use {option('exhaustive_select', '--no-evidence')}.",
            stacklevel=6,
        )
