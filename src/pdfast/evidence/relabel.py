"""A prepared search with other labels, without the cost of laying its table out again."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.common.layout import padded
from pdfast.criteria.base import to_batch
from pdfast.criteria.likelihood.logistic import LogisticLoss
from pdfast.criteria.likelihood.logistic_bounds import LogisticBounds
from pdfast.criteria.likelihood.scorer import LikelihoodScorer
from pdfast.criteria.likelihood.squares import SquaresLoss
from pdfast.criteria.problem import Problem
from pdfast.search.exact.bounded import BoundedSearch
from pdfast.search.exact.feature_tree import cluster_units
from pdfast.search.space import Space


class Relabeller:
    """Gives searches whose scores are right but for a constant, and whose bounds are valid.

    Their tree and their forecasts still suit the real labels, so they are slow on a long walk.
    """

    def __init__(self, problem: Problem, scorer: LikelihoodScorer, space: Space) -> None:
        self._scorer, self._space, self._tree = scorer, space, cluster_units(scorer, space)
        self._real = BoundedSearch(scorer, scorer, space, self._tree, to_batch([]))
        self._shares = problem.row_weights() / problem.n_independent
        n_classes = len(problem.classes)
        self._targets = np.arange(n_classes - scorer.loss.n_fits, n_classes)[:, None]

    def scorer(self, y: NDArray[Any]) -> LikelihoodScorer:
        scorer = copy.copy(self._scorer)
        scorer.bounding = scorer
        if isinstance(scorer.loss, SquaresLoss):
            scorer.loss = scorer.loss.relabelled(y)
        else:
            assert isinstance(scorer.loss, LogisticLoss)
            members = y == self._targets
            signs, shares = padded(2.0 * members - 1, np.float64), members @ self._shares
            scorer.loss = loss = copy.copy(scorer.loss)
            loss.design = replace(loss.design, signs=signs, shares=shares)
        return scorer

    def search(self, scorer: LikelihoodScorer) -> BoundedSearch:
        """Return the search of what `scorer` returned."""
        source = self._real.source
        if not (isinstance(scorer.loss, LogisticLoss) and isinstance(source, LogisticBounds)):
            return BoundedSearch(scorer, scorer, self._space, self._tree, to_batch([]))
        search = copy.copy(self._real)
        search.scorer = search.bounding = scorer
        search.source = source.relabelled(scorer.loss.design)
        return search
