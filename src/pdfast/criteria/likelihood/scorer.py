"""The scorer behind LDEFS, AIC, BIC and EBIC, for any loss."""

import copy
import time
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pdfast.criteria.base import Batch, BoundSource, Scorer, Subset, budget_for, to_batch
from pdfast.criteria.likelihood.copies import find_copies
from pdfast.criteria.likelihood.loss import Loss
from pdfast.criteria.problem import Problem


class LikelihoodScorer(Scorer):
    """Charges a loss for its columns. It is its own `Bounding`, which explains the terms."""

    pruned_budget = 100_000_000
    _portable = False

    def __init__(
        self,
        description: str,
        problem: Problem,
        loss: Loss,
        price: float,
        surcharges: NDArray[np.float64],
        *,
        scale: float,
        offset: float | None = None,
        decision_hurdle: float | None = None,
    ) -> None:
        """Without an `offset`, the model of no features scores 0. Covariates pay no price."""
        self.description = description
        self.loss = loss
        self.bounding = self
        self.n_rows, self.least_loss = len(problem.y), loss.least
        self.price, self.surcharges, self.scale = price, surcharges, scale
        self.covariates = problem.covariates
        self.base_loss = float(loss.of(to_batch([self.covariates]), True)[0])
        """The loss with no features."""
        offset = scale * self.base_loss if offset is None else offset
        self.offset = offset + scale * price * len(self.covariates)
        self.empty_score = offset - scale * self.base_loss
        self.decision_hurdle = decision_hurdle
        self.fits_per_subset = loss.n_fits
        self.budget = budget_for(self.pruned_budget, loss.rows_per_bound, 5000)
        self.copy_sets = find_copies(problem.X, loss.z_scores[:, : self.n_rows])

    def portable(self) -> Self:
        twin = copy.copy(self)
        twin._portable = True
        twin.bounding = twin if self.loss.has_wide_bound else None
        return twin

    def losses(self, batch: Batch) -> NDArray[np.float64]:
        return self.loss.of(batch, self._portable)

    def score(self, batch: Batch) -> NDArray[np.float64]:
        sizes = (batch >= 0).sum(axis=1)
        penalties = self.price * sizes + self.surcharges[sizes]
        return self.offset - self.scale * (self.losses(batch) + penalties)

    def likeness(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self.loss.z_scores, self.loss.correlations()

    def arrange(self, order: list[int], n_fixed: int, best: Batch) -> BoundSource:
        return self.loss.arrange(order, n_fixed, best, self._portable)

    def addition_hints(self, subset: Subset) -> NDArray[np.float64]:
        return self.loss.addition_gains(subset, self._portable)

    def decisions(self, subset: Subset, seconds: float) -> NDArray[np.float64] | None:
        if self.decision_hurdle is None:
            return None
        start, losses = time.monotonic(), []
        for j in range(len(subset) + 1):  # the last is the whole subset
            rest = sorted([*self.covariates, *subset[:j], *subset[j + 1 :]])
            losses.append(self.losses(to_batch([rest]))[0])
            spent = time.monotonic() - start
            if spent > seconds / 4 and spent * (len(subset) + 1) / len(losses) > seconds:
                return None
        falls = np.array(losses[:-1]) - losses[-1]
        return np.exp(-np.logaddexp(0, self.decision_hurdle - falls))

    def remarks(self, ranked: Batch) -> list[str]:
        return self.loss.remarks(ranked)
