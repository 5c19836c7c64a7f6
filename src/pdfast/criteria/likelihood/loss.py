"""What the likelihood criteria need of a loss."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pdfast.criteria.base import Batch, BoundSource, Subset


class Loss(Protocol):
    """Minus a log-likelihood, in nats, bound to a table. More columns never raise it.

    With `portable`, results have the same bits on every instruction set.
    """

    n_fits: int
    """The models behind one subset."""
    rows_per_bound: int
    """How many rows the fits of one bound read."""
    least: float
    """The loss of a perfect fit."""
    has_wide_bound: bool

    @property
    def z_scores(self) -> NDArray[np.float64]:
        """A column a row, padded with zeros."""

    def of(self, batch: Batch, portable: bool) -> NDArray[np.float64]:
        """Return each subset's least loss."""

    def addition_gains(self, subset: Subset, portable: bool) -> NDArray[np.float64]:
        """Estimate how much each column would lower a subset's loss."""

    def correlations(self) -> NDArray[np.float64]:
        """Return each column's r with each target, a column a row."""

    def arrange(self, order: list[int], n_fixed: int, best: Batch, portable: bool) -> BoundSource:
        """Do as `Bounding.arrange`."""

    def remarks(self, ranked: Batch) -> list[str]:
        """Do as `Scorer.remarks`."""
