"""Recognise the estimators that a kernel can stand in for."""

from numbers import Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from pdfast.criteria.base import Scorer
from pdfast.criteria.cv_naive_bayes import NaiveBayes
from pdfast.criteria.cv_table import Scaling
from pdfast.criteria.folds import Fold
from pdfast.criteria.problem import Problem
from pdfast.criteria.scoring import Scoring


class NativeModel(Protocol):
    """An estimator's parameters, as a kernel takes them. `str` gives its name in words."""

    @property
    def scaling(self) -> Scaling: ...

    def scorer(self, problem: Problem, folds: list[Fold], scoring: Scoring) -> Scorer: ...


def recognise(estimator: Any, train_counts: NDArray[np.int32]) -> NativeModel | None:
    """Return the native twin of the estimator, or None if scikit-learn must run it.

    Types must match exactly, as a subclass may fit differently. Invalid parameters also go to
    scikit-learn, which explains them. `train_counts` holds training rows, folds by classes.
    """
    steps = [estimator]
    if type(estimator) is Pipeline:
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    scaling = Scaling()
    if len(steps) == 2 and type(steps[0]) is StandardScaler:
        scaler = steps.pop(0)
        scaling = Scaling(bool(scaler.with_mean), bool(scaler.with_std))
    if len(steps) != 1 or not train_counts.all():
        return None
    model = steps[0]
    if type(model) is GaussianNB:
        return _naive_bayes(model, scaling, train_counts.shape[1])
    return None


def _changed(model: Any) -> set[str]:
    """Return the parameters that are not at their defaults, so that none goes unnoticed."""
    defaults = type(model)().get_params()
    return {name for name, value in model.get_params().items() if _differ(value, defaults[name])}


def _differ(value: Any, default: Any) -> bool:
    return value is not default and not (np.isscalar(value) and value == default)


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _naive_bayes(model: GaussianNB, scaling: Scaling, n_classes: int) -> NaiveBayes | None:
    if _changed(model) - {"priors", "var_smoothing"} or not _is_positive(model.var_smoothing):
        return None
    priors = None if model.priors is None else np.asarray(model.priors, dtype=np.float64)
    if priors is not None and not (
        priors.shape == (n_classes,) and priors.min() > 0 and np.isclose(priors.sum(), 1)
    ):
        return None
    return NaiveBayes(scaling, float(model.var_smoothing), priors)
