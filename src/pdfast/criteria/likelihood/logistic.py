"""The loss of classes: a logistic regression for two, and one against the rest for each of more."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.subsets import portable_fits, subset_fits
from pdfast.criteria.base import Batch, BoundSource, Subset, to_batch
from pdfast.criteria.likelihood.design import Design, rescaled_for_outliers
from pdfast.criteria.likelihood.logistic_bounds import LogisticBounds
from pdfast.criteria.problem import Problem


class LogisticLoss:
    """A `Loss`."""

    least = 0.0

    def __init__(self, problem: Problem, ridge: float) -> None:
        self._standard = standard = Design.of(problem, ridge)
        columns = standard.columns if ridge else rescaled_for_outliers(standard.columns, problem)
        self.design = replace(standard, columns=columns)
        """The table that is fitted."""
        self.n_fits = len(standard.signs)
        self.rows_per_bound = self.n_fits * standard.n_rows
        self.has_wide_bound = ridge > 0

    @property
    def z_scores(self) -> NDArray[np.float64]:
        return self._standard.columns[1:]

    def _fitter(self, max_size: int, portable: bool) -> subset_fits.SubsetFitter:
        design = self.design
        return (portable_fits if portable else subset_fits).SubsetFitter(
            design.columns,
            design.signs,
            design.weights,
            design.intercepts,
            design.ridge,
            design.separated_below,
            design.n_rows,
            max_size,
        )

    def _by_target(self, batch: Batch, portable: bool) -> NDArray[np.float64]:
        losses = np.empty((len(batch), self.n_fits))
        self._fitter(batch.shape[1], portable).losses(batch, losses)
        return losses

    def of(self, batch: Batch, portable: bool) -> NDArray[np.float64]:
        return self._by_target(batch, portable).sum(axis=1)

    def addition_gains(self, subset: Subset, portable: bool) -> NDArray[np.float64]:
        gains = np.zeros(len(self.z_scores))
        self._fitter(len(subset), portable).addition_gains(to_batch([subset])[0], gains)
        return gains

    def correlations(self) -> NDArray[np.float64]:
        design = self._standard
        residuals = design.weights * ((design.signs > 0) - design.shares[:, None])
        residuals /= design.total_weight * np.sqrt(design.shares * (1 - design.shares))[:, None]
        return np.einsum("ji,ti->jt", self.z_scores, residuals)

    def arrange(self, order: list[int], n_fixed: int, best: Batch, portable: bool) -> BoundSource:
        gain = self.design.null_losses.sum() - self.of(best, portable)[0] if len(best) else 0
        return LogisticBounds.arrange(self.design, order, n_fixed, None if portable else gain)

    def remarks(self, ranked: Batch) -> list[str]:
        if self.design.ridge:
            return []
        separated = (self._by_target(ranked[:10], False) == 0).any(axis=1)
        if not separated.any():
            return []
        winner = "the winner among them" if separated[0] else "but not the winner"
        return [
            f"Complete separation: {separated.sum()} of the best {len(separated)} subsets "
            f"({winner}) tell a class from the rest without error. Such a fit counts as loss 0, "
            "and its coefficients have no finite estimate. LDEFS has a ridge, and can rank them."
        ]
