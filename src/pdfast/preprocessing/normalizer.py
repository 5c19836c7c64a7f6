"""Z-score normalisation (ZSN), equations 1 to 4 of Dhiyanesh et al. 2025."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pdfast.preprocessing.errors import naming_the_column


class ZScoreNormalizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill empty cells with the column's mean, z-score, and optionally clip and rescale.

    Without options it equals `SimpleImputer` followed by `StandardScaler`, except that a column
    that was constant or empty in training is kept, and is all zeros.

    Parameters
    ----------
    clip : float or None
        Pull values further than this many standard deviations from the mean back to that limit.
    min_max : bool
        Then map each column's training range to [0, 1]. New values are held inside it.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_features,)
        Each column's mean and, once filled, its standard deviation (0 if it is constant).
    min_, max_ : ndarray of shape (n_features,)
        The range of the clipped training z-scores.

    Examples
    --------
    >>> ZScoreNormalizer(min_max=True).fit_transform([[10.0], [np.nan], [30.0]]).ravel()
    array([0. , 0.5, 1. ])
    """

    def __init__(self, *, clip: float | None = None, min_max: bool = False) -> None:
        self.clip = clip
        self.min_max = min_max

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn each column's mean, spread and range."""
        if self.clip is not None and not (isinstance(self.clip, Real) and self.clip > 0):
            raise ValueError(f"clip must be a positive number or None, not {self.clip!r}.")
        values = self._validate(X, reset=True)
        missing = np.isnan(values)
        extremes = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
        # Measured from its minimum, a constant column is exactly zero, whatever the rounding.
        deviations = values - extremes[0]
        deviations[missing] = 0
        offset = deviations.sum(axis=0) / np.maximum(len(values) - missing.sum(axis=0), 1)
        deviations -= offset
        deviations[missing] = 0
        self.mean_ = extremes[0] + offset
        self.scale_ = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / len(values))
        self.min_, self.max_ = self._z_scores(extremes)
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the normalised table."""
        check_is_fitted(self)
        scores = self._z_scores(self._validate(X, reset=False))
        if self.min_max:
            scores -= self.min_
            scores /= np.where(self.max_ > self.min_, self.max_ - self.min_, np.inf)
            np.clip(scores, 0, 1, out=scores)
        return scores

    def _z_scores(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        scores = values - self.mean_
        scores /= np.where(self.scale_ > 0, self.scale_, np.inf)
        scores[np.isnan(scores)] = 0
        return scores if self.clip is None else np.clip(scores, -self.clip, self.clip, out=scores)

    def _validate(self, X: ArrayLike, reset: bool) -> NDArray[np.float64]:
        with naming_the_column(X):
            return validate_data(
                self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan"
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
