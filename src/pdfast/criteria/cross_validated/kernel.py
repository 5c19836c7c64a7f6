"""A kernel as a scorer, and what the native models share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.preprocessing import MinMaxScaler

from pdfast._base.folds import Fold
from pdfast._kernels.cv.folded_table import filled
from pdfast.criteria.base import Batch, Scorer


class KernelScorer(Scorer):
    """Calls a kernel that has all its arguments but the batch."""

    def __init__(self, kernel: Callable[[Batch], NDArray[np.float64]], budget: int) -> None:
        self._kernel, self.budget = kernel, budget

    def score(self, batch: Batch) -> NDArray[np.float64]:
        return self._kernel(batch)


def training_rows(folds: list[Fold]) -> int:
    """Return the number of training rows in all folds together."""
    return sum(len(train) for train, _ in folds)


def fitted_scales(
    scaler: Any, X: NDArray[np.float64], fills: NDArray[np.float64] | None, folds: list[Fold]
) -> NDArray[np.float64]:
    """Return what a scaler divides by, folds by columns."""
    fits = [clone(scaler).fit(filled(X[train], fills, f)) for f, (train, _) in enumerate(folds)]
    scales = np.array([fit.scale_ for fit in fits])
    return 1 / scales if isinstance(scaler, MinMaxScaler) else scales
