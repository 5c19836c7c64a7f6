"""Metrics for many resamples of the subjects at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

METRICS = (
    "accuracy",
    "balanced_accuracy",
    "sensitivity",
    "specificity",
    "precision",
    "f1",
    "g_mean",
    "mcc",
    "auc",
)

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


def label_metrics(confusion: NDArray[np.number], positive: int | None) -> dict[str, Floats]:
    """Return every metric but AUC from counts of shape (..., true class, predicted class).

    Without a positive class, one-against-rest values are averaged. An undefined ratio is 0.
    """
    counts = confusion.astype(np.float64)
    hits = np.einsum("...ii->...i", counts)
    actual, called = counts.sum(axis=-1), counts.sum(axis=-2)
    total = actual.sum(axis=-1)
    others = total[..., None] - actual
    recall = _ratio(hits, actual)

    def summary(per_class: Floats) -> Floats:
        return per_class.mean(axis=-1) if positive is None else per_class[..., positive]

    covariance = hits.sum(axis=-1) * total - (actual * called).sum(axis=-1)
    variances = (total**2 - (actual**2).sum(axis=-1)) * (total**2 - (called**2).sum(axis=-1))
    return {
        "accuracy": hits.sum(axis=-1) / total,
        "balanced_accuracy": recall.mean(axis=-1),
        "sensitivity": summary(recall),
        "specificity": summary(_ratio(others - called + hits, others)),
        "precision": summary(_ratio(hits, called)),
        "f1": summary(_ratio(2 * hits, actual + called)),
        "g_mean": recall.prod(axis=-1) ** (1 / recall.shape[-1]),
        "mcc": _ratio(covariance, np.sqrt(variances)),
    }


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _mean_of_defined(values: list[Floats]) -> Floats:
    defined = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(defined > 0, defined, np.nan)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Held-out answers for a set of cases, which are recordings or subjects."""

    subject: Integers
    """Each case's subject number."""
    truth: Integers
    """Each case's class number."""
    predicted: Integers
    """Repeats by cases."""
    scores: Floats
    """Repeats by cases by classes: higher means more likely."""
    fold: Integers
    """Repeats by cases."""

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return self.scores.shape[-1]

    @property
    def follows_scores(self) -> bool:
        """Whether each prediction is a class with the top score, which a moved threshold breaks."""
        chosen = np.take_along_axis(self.scores, self.predicted[..., None], axis=-1)
        return bool((chosen >= self.scores).all())

    def per_subject(self) -> "Outcomes":
        """Merge each subject's recordings. A subject with two labels is two cases."""
        keys = self.subject * self.n_classes + self.truth
        _, first, case, sizes = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        merge = csr_array((np.ones(len(case)), (case, np.arange(len(case)))))
        scores = np.stack([merge @ repeat for repeat in self.scores]) / sizes[:, None]
        ballots = np.eye(self.n_classes)[self.predicted]
        votes = np.stack([merge @ repeat for repeat in ballots])
        if self.follows_scores:
            tied = scores == scores.max(axis=-1, keepdims=True)
            predicted = np.where(tied, votes, -1).argmax(axis=-1)
        else:
            tied = votes == votes.max(axis=-1, keepdims=True)
            predicted = np.where(tied, scores, -np.inf).argmax(axis=-1)
        return Outcomes(
            self.subject[first], self.truth[first], predicted, scores, self.fold[:, first]
        )

    def confusion(self, draws: Floats | None = None) -> Floats:
        """Return counts of shape (resamples, repeats, true class, predicted class)."""
        draws = self._each_once() if draws is None else draws
        n_repeats, n = len(self.predicted), self.n_classes
        cells = (np.arange(n_repeats)[:, None] * n + self.truth) * n + self.predicted
        tally = csr_array(
            (np.ones(cells.size), (cells.ravel(), np.tile(self.subject, n_repeats))),
            shape=(n_repeats * n * n, len(draws)),
        )
        return (tally @ draws).T.reshape(-1, n_repeats, n, n)

    def metrics(self, positive: int | None, draws: Floats | None = None) -> dict[str, Floats]:
        """Return each metric's mean over the repeats, for each resample.

        `draws`, of subjects by resamples, counts how often each subject was drawn.
        """
        draws = self._each_once() if draws is None else draws
        per_repeat = label_metrics(self.confusion(draws), positive)
        values = {name: value.mean(axis=1) for name, value in per_repeat.items()}
        return values | {"auc": self._auc(positive, draws)}

    def _each_once(self) -> Floats:
        return np.ones((self.subject.max() + 1, 1))

    def _auc(self, positive: int | None, draws: Floats) -> Floats:
        """Average over folds: each has its own model, whose scores rank only its own cases."""
        classes = range(self.n_classes) if positive is None else [positive]
        areas = [np.full(draws.shape[1], np.nan)]
        for scores, fold in zip(self.scores, self.fold, strict=True):
            for cases in np.split(np.argsort(fold), np.bincount(fold).cumsum()[:-1]):
                truth = self.truth[cases]
                if truth.min() < truth.max():
                    weights = draws[self.subject[cases]]
                    each = [_area(scores[cases, k], truth == k, weights) for k in classes]
                    areas.append(_mean_of_defined(each))
        return _mean_of_defined(areas)


def _area(scores: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> Floats:
    """Return the weighted share of positive-negative pairs that are ranked right; ties are half."""
    negatives = np.flatnonzero(~is_positive)
    negatives = negatives[np.argsort(scores[negatives])]
    below = np.zeros((len(negatives) + 1, weights.shape[1]))
    np.cumsum(weights[negatives], axis=0, out=below[1:])
    beaten = below[scores[negatives].searchsorted(scores[is_positive], "left")]
    beaten += below[scores[negatives].searchsorted(scores[is_positive], "right")]
    pairs = 2 * weights[is_positive].sum(axis=0) * below[-1]
    return np.einsum("ij,ij->j", weights[is_positive], beaten) / np.where(pairs > 0, pairs, np.nan)
