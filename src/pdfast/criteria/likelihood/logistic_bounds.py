"""A design as the logistic bound reads it: columns in tree order, and a model to forecast with."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.common.layout import padded, take_aligned
from pdfast._kernels.subsets import logistic_bound32, logistic_bound64, portable_bound
from pdfast._kernels.subsets.pruning import Bound
from pdfast.criteria.likelihood.design import Design

FLOAT32_LIMIT = 100_000
"""Past this many rows, or rows x C, float32's rounding margin would spoil the bounds."""

STORED_HESSIAN_BYTES = 40_000_000

NARROW_WIDTH = 96, 256
"""The most free columns in a narrow bound, on a short table and on a long one, where such bounds
succeed more often and their Cholesky factors are a smaller share of the work."""

WIDE_HANDICAP = 1.4
"""The logarithm of how much more a wide bound costs than a narrow one."""


class Reference(NamedTuple):
    """One target's loss to second order, constant - linear . b + b' hessian b / 2."""

    constant: float
    linear: NDArray
    variance: NDArray
    offsets: NDArray
    """Per row, the miss probability that the model expects at b = 0."""
    hessian: NDArray | None


@dataclass(frozen=True, eq=False)
class LogisticBounds(Design):
    """Adds what `logistic_bound.pxi` needs to a design."""

    references: list[Reference]
    intercept_bounds: NDArray[np.float64]
    """Per target, how far a fit can put a class's mean on the wrong side (Jensen's inequality)."""
    class_means: NDArray[np.float64]
    """Per column, a bound on its weighted mean on either side of any target."""
    magnitudes: NDArray[np.float64]
    """Per column, the weighted sum of its magnitudes, which bounds the rounding of its sums."""
    n_fixed: int

    @classmethod
    def arrange(
        cls, design: Design, order: list[int], n_fixed: int, best_gain: float | None
    ) -> Self:
        """Keep the columns in `order`. `best_gain` is a guess at the loss that a winner removes.

        Without one there are no references, and the bound is the portable build of the wide one.
        """
        single = max(1.0, 1 / design.ridge if design.ridge else np.inf) * design.n_rows
        dtype = np.float32 if single <= FLOAT32_LIMIT or best_gain is None else np.float64
        columns = take_aligned(design.columns, np.array([-1, *order]) + 1, dtype)
        signs, weights = padded(design.signs, dtype), padded(design.weights, dtype)
        sides = np.concatenate([signs > 0, signs < 0]) * weights
        if not design.ridge:  # Any rows of a class will do, and far outliers would swamp the means.
            sides *= 30 / np.maximum(30, np.maximum(columns.max(axis=0), -columns.min(axis=0)))
        totals = sides.sum(axis=1, keepdims=True)
        means = np.einsum("ji,si->sj", columns, sides / totals)
        magnitudes = np.concatenate(
            [
                np.einsum("ji,i->j", np.abs(columns[j : j + 64]), weights)
                for j in range(0, len(columns), 64)
            ]
        )
        references = []
        gain_share = min(0.45, 1.4 * (best_gain or 0) / design.null_losses.sum())
        for target in range(0 if best_gain is None else len(signs)):
            goal = design.null_losses[target] * (1 - gain_share)
            linear = _descend(columns, signs[target], weights, design.intercepts[target], goal)
            references.append(_expand(columns, signs[target], weights, linear, len(signs)))
        return cls(
            columns,
            signs,
            weights,
            design.n_rows,
            design.total_weight,
            design.shares,
            design.ridge,
            references,
            intercept_bounds=1.01 * design.null_losses / totals.reshape(2, -1).min(axis=0),
            class_means=1.01 * np.abs(means).max(axis=0).astype(np.float64) + 0.01,
            magnitudes=1.01 * magnitudes.astype(np.float64),
            n_fixed=n_fixed,
        )

    def relabelled(self, design: Design) -> Self:
        """Return valid bounds for the labels of `design`. The forecasts still suit the old ones."""
        lighter_sides = design.total_weight * np.minimum(design.shares, 1 - design.shares)
        return replace(
            self,
            signs=padded(design.signs, self.signs.dtype),
            shares=design.shares,
            intercept_bounds=design.null_losses / lighter_sides,
            class_means=self.magnitudes / lighter_sides.min(),
        )

    def open(self) -> Bound:
        references = self.references
        narrow = 1 + self.n_fixed + int(np.clip(self.n_rows // 6, *NARROW_WIDTH))
        return (_kernel(self.columns) if references else portable_bound).LogisticBound(
            columns=self.columns,
            signs=self.signs,
            weights=self.weights,
            ridge=self.ridge,
            total_weight=self.total_weight,
            # With no ridge, the largest coefficient that a bound allows for, given its rounding.
            coef_bound=max(1e7, 3e11 / self.total_weight),
            intercepts=self.intercepts,
            null_losses=self.null_losses,
            intercept_bounds=self.intercept_bounds,
            class_means=self.class_means,
            magnitudes=self.magnitudes,
            references=references,
            n_real_rows=self.n_rows,
            capacity=min(narrow, len(self.columns)),
            handicap=WIDE_HANDICAP if references else -np.inf,
        )


def _kernel(columns: NDArray) -> ModuleType:
    return logistic_bound32 if columns.dtype == np.float32 else logistic_bound64


def _loss_terms(
    signs: NDArray, weights: NDArray, linear: NDArray
) -> tuple[float, NDArray, NDArray]:
    """Return the loss, and per row minus its weighted slope and its unweighted curvature."""
    losses = np.logaddexp(0, -signs * linear)
    miss = -np.expm1(-losses)
    return float((weights * losses).sum()), weights * signs * miss, miss * (1 - miss)


def _descend(
    columns: NDArray, signs: NDArray, weights: NDArray, intercept: float, goal: float
) -> NDArray:
    """Return the linear predictor of a smooth fit on all the columns whose loss is near `goal`.

    Fits on families near the cut-off resemble it: the same rows are easy in most of them. A few
    conjugate-gradient steps act as a strong ridge. They use einsum, as BLAS's threads would go on
    spinning beside the search's own.
    """
    linear = np.full(len(signs), intercept, dtype=signs.dtype)
    loss, residuals, variance = _loss_terms(signs, weights, linear)
    direction, last_norm = np.zeros_like(linear), np.inf
    for _ in range(12):
        gradient = np.einsum("ji,i->j", columns, residuals)
        norm = float(np.square(gradient).sum())
        direction = np.einsum("ji,j->i", columns, gradient) + norm / last_norm * direction
        slope = float((residuals * direction).sum())
        curvature = float((weights * variance * np.square(direction, dtype=float)).sum())
        if not (slope > 0 and curvature > 0 and norm > 0):
            break
        promised = slope**2 / (2 * curvature)
        length = 1 - np.sqrt(max(0.0, 1 - (loss - goal) / promised))
        trial = linear + float(length * slope / curvature) * direction
        terms = _loss_terms(signs, weights, trial)
        if not terms[0] < loss:
            break
        linear, (loss, residuals, variance), last_norm = trial, terms, norm
        if length < 1 or loss <= goal:
            break
    # A row that looked certain would weigh nothing, and let the steps of other fits run wild on it.
    return signs * np.minimum(signs * linear, np.maximum(2.5, signs * float(intercept) + 1.4))


def _expand(
    columns: NDArray, signs: NDArray, weights: NDArray, linear: NDArray, n_targets: int
) -> Reference:
    loss, residuals, variance = _loss_terms(signs, weights, linear)
    curved = weights * variance * linear
    hessian = None
    if n_targets * len(columns) ** 2 * columns.itemsize <= STORED_HESSIAN_BYTES:
        hessian = _kernel(columns).weighted_gram(columns, weights, variance)
    return Reference(
        constant=loss + float(((residuals + curved / 2) * linear).sum()),
        linear=np.einsum("ji,i->j", columns, residuals + curved),
        variance=variance,
        offsets=-np.expm1(-np.logaddexp(0, -signs * linear)) + variance * signs * linear,
        hessian=hessian,
    )
