"""Hand the training subjects to every part of a model that splits or weighs rows.

This module loads scikit-learn, so import it late where a search may do without.
"""

import copy
import inspect
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import clone, config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object

from pdfast._base.early_stopping import stopped_by_subject, stops_early
from pdfast._base.folds import Fold, make_folds
from pdfast._base.task import infer_task

_SAMPLED = "pdfast_sampled"
"""The step that, during a fit, stands for a pipeline's sampler and all that follows it."""


def fit_by_subject(model: Any, X: Any, y: ArrayLike, groups: ArrayLike | None) -> Any:
    """Return a fitted copy of `model` whose inner splits all keep subjects whole."""
    if groups is None:
        return clone(model).fit(X, y)
    return BySubject(model).fit(X, y, groups).estimator


class BySubject:
    """Stands in for an estimator inside another, and takes the subjects as a fit parameter.

    As it fits, it turns the estimator's `cv` into subject folds, wraps the parts that need
    subjects, and passes them on. It then takes those wrappers off again.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __getattr__(self, name: str) -> Any:
        if name == "estimator":  # Unpickling asks before it is set.
            raise AttributeError(name)
        member = getattr(self.estimator, name)
        return partial(self._fit, name) if name in ("fit_transform", "fit_resample") else member

    def __sklearn_clone__(self) -> "BySubject":
        return BySubject(clone(self.estimator))

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def set_params(self, **params: Any) -> Self:
        self.estimator.set_params(**params)
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.fit.add_request(param="subjects", alias=True)
        return request

    def fit(self, X: Any, y: Any, subjects: Any = None, **params: Any) -> Self:
        self._fit("fit", X, y, subjects, **params)
        return self

    def score(self, X: Any, y: Any) -> Any:
        # With routing on, a pipeline that ends in an ensemble cannot score.
        with config_context(enable_metadata_routing=False):
            return self.estimator.score(X, y)

    def _fit(self, method: str, X: Any, y: Any, subjects: Any = None, **params: Any) -> Any:
        if method == "fit_transform" and hasattr(self, "get_support"):
            # SelectFromModel reads its threshold from the class of its part, so unwrap it first.
            return self.fit(X, y, subjects, **params).transform(X)
        subjects = params.pop("groups", subjects)
        estimator, routed, restored = clone(self.estimator), False, {}
        weights: dict[str, Any] = {}
        if subjects is None or len(subjects) != len(y):
            if needs_subjects(estimator):
                raise _unreachable(_name(estimator), "the estimator around it does not")
        elif _uses_subjects(estimator):
            estimator, weights = _without_row_splits(estimator, X, y, subjects)
            passed, routed = _wrap_parts(estimator)
            if _takes_groups(estimator):
                passed.append("groups")
            params |= dict.fromkeys(passed, subjects) | weights
            if _splits(estimator):
                restored["cv"] = estimator.cv
                estimator.set_params(
                    cv=subject_folds(estimator.cv, X, y, subjects, is_regressor(estimator))
                )
            estimator = clone(estimator)  # Some copy their parts in `__init__`.
        with config_context(enable_metadata_routing=routed), ExitStack() as stack:
            if weights:  # They are meant for the calibration alone.
                stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", "Since Pipeline does not appear to accept")
            result = getattr(estimator, method)(X, y, **params)
        if _parts(estimator):
            restored = _replace(vars(estimator), _unwrap) | restored
        vars(estimator).update(restored)
        for member in vars(estimator).get("calibrated_classifiers_", []):
            member.estimator = _unwrap(member.estimator)
        if isinstance(estimator, Pipeline) and estimator.steps[-1][0] == _SAMPLED:
            last = self.estimator.steps[-1][0], estimator.steps.pop()[1]
            estimator.steps += getattr(last[1], "steps", [last])
        self.estimator, self._fitted = estimator, True
        return result


def subject_folds(cv: Any, X: Any, y: Any, subjects: Any, regression: bool) -> list[Fold]:
    """Return the folds of whole subjects that stand for an estimator's `cv`."""
    seed = None
    if isinstance(cv, KFold | StratifiedKFold):
        cv, seed = cv.n_splits, (cv.random_state or 0) if cv.shuffle else None
    cv = 5 if cv is None else cv
    if isinstance(cv, Integral) and not _has_strata(y, subjects, cv if regression else 0):
        y = np.zeros(len(y))  # One stratum.
    return make_folds(cv, y, subjects, seed, X=X)


def _has_strata(y: Any, subjects: Any, fewest: Any) -> bool:
    """Say whether y holds classes of `fewest` subjects or more, as it may for a lasso too."""
    if infer_task(y) != "classification":
        return False
    return bool(pd.Series(np.ravel(subjects)).groupby(np.ravel(y)).nunique().min() >= fewest)


def _without_row_splits(model: Any, X: Any, y: Any, subjects: Any) -> tuple[Any, dict[str, Any]]:
    """Replace a model that splits rows with no `cv` by its like that splits subjects.

    A sampler's rows have no subject, so it goes inside the split with all that follows it. The
    held-out rows are then weighed to its balance of the classes, by the returned fit parameters.
    """
    parts, last, sampled, weights = {"": model}, "", y, None
    if isinstance(model, Pipeline) and _first_sampler(model) == 0 and _splits_sampled_rows(model):
        parts = {f"{k}__": part for k, part in model.get_params().items() if _is_estimator(part)}
        end = max(k for k, (_, step) in enumerate(model.steps) if hasattr(step, "fit_resample"))
        last, sampled = f"{model.steps[-1][0]}__", clone(model[: end + 1]).fit_resample(X, y)[1]
        weights = None if is_regressor(model) else _rebalancing(y, sampled)
    for prefix, part in parts.items():
        if stops_early(part, len(sampled)):
            share = part.validation_fraction
            n_folds = max(2, round(1 / share if share < 1 else len(y) / share))
            folds = subject_folds(n_folds, X, y, subjects, is_regressor(model))
            model = stopped_by_subject(model, prefix, X, y, folds[0], weights)
    if not _calibrates(parts[last]):
        return model, {}
    model.set_params(**{f"{last}probability": False})
    calibrated = CalibratedClassifierCV(model, ensemble=False)
    return calibrated, {} if weights is None else {"sample_weight": weights}


def _rebalancing(y: Any, sampled: Any) -> Any:
    """Return the weights that give the classes of y their shares among the sampled rows."""
    before, after = (pd.Series(np.ravel(v)).value_counts(normalize=True) for v in (y, sampled))
    return (after / before).fillna(0).reindex(np.ravel(y)).to_numpy()


def _first_sampler(pipeline: Pipeline) -> int | None:
    samples = [hasattr(step, "fit_resample") for _, step in pipeline.steps]
    return samples.index(True) if any(samples) else None


def _splits_sampled_rows(pipeline: Pipeline) -> bool:
    """Say whether a pipeline that starts with a sampler calibrates or stops early, and no more."""
    parts = filter(_is_estimator, pipeline.get_params().values())
    splits = _calibrates(pipeline[-1]) or any(map(stops_early, parts))
    return splits and hasattr(pipeline, "predict") and not needs_subjects(pipeline)


def _calibrates(estimator: Any) -> bool:
    return isinstance(estimator, SVC | NuSVC) and estimator.probability is True


def _uses_subjects(estimator: Any) -> bool:
    """Say whether an estimator needs subjects, or is the better for them."""
    own = _takes_groups(estimator) or _splits(estimator) or _calibrates(estimator)
    return own or stops_early(estimator) or any(map(_uses_subjects, _parts(estimator)))


def needs_subjects(estimator: Any) -> bool:
    """Say whether an estimator, or a part of it, splits or weighs rows."""
    inside = any(map(needs_subjects, _parts(estimator)))
    return inside or _takes_groups(estimator) or _splits(estimator)


def _takes_groups(estimator: Any) -> bool:
    # No prediction of KNN depends on its groups, so it may stand behind a sampler.
    takes = "groups" in inspect.signature(estimator.fit).parameters
    return takes and not hasattr(estimator, "kneighbors") and not _is_router(estimator)


def _splits(estimator: Any) -> bool:
    return not isinstance(estimator.get_params(deep=False).get("cv", "prefit"), str)


def _is_router(estimator: Any) -> bool:
    try:
        return isinstance(get_routing_for_object(estimator), MetadataRouter)
    except NotImplementedError:
        return False


def _wrap_parts(estimator: Any) -> tuple[list[str], bool]:
    """Return the fit parameters that reach the parts, and whether they travel by routing."""
    if not any(map(_uses_subjects, _parts(estimator))):
        return [], False
    if isinstance(estimator, Pipeline):
        return _wrap_steps(estimator), False
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        estimator.estimator = BySubject(estimator.estimator)  # The grid's parts land inside it.
        return ["subjects"], False

    needed = any(map(needs_subjects, _parts(estimator)))
    if not needed and not _is_router(estimator):
        return [], False
    if not inspect.getfullargspec(inspect.unwrap(estimator.fit)).varkw:
        if _takes_groups(estimator) or not needed:
            return [], False
        raise _unreachable(f"A part of {_name(estimator)}", f"{_name(estimator)} cannot")
    if getattr(estimator, "final_estimator", "absent") is None:  # Stacking hands it the subjects.
        estimator.final_estimator = LogisticRegression() if is_classifier(estimator) else RidgeCV()
    vars(estimator).update(_replace(estimator.get_params(deep=False), BySubject))
    routed = _is_router(estimator)
    if routed and not get_routing_for_object(estimator).consumes("fit", ["subjects"]):
        if not needed:
            return [], False
        raise _unreachable(f"A part of {_name(estimator)}", f"{_name(estimator)} cannot")
    return ["subjects"], routed


def _wrap_steps(pipeline: Pipeline) -> list[str]:
    if (start := _first_sampler(pipeline)) and _splits_sampled_rows(pipeline[start:]):
        pipeline.steps[start:] = [(_SAMPLED, pipeline[start:])]
    passed, sampler = [], None
    for position, (name, step) in enumerate(pipeline.steps):
        if _is_estimator(step) and (needs_subjects if sampler else _uses_subjects)(step):
            if sampler:
                raise ValueError(
                    f"{_name(step)} needs each row's subject, but it comes after {sampler}, whose "
                    "rows no longer belong to one subject each. Put a selector before the "
                    "sampler, and put the sampler inside a search or ensemble, not in front of it."
                )
            pipeline.steps[position] = name, BySubject(step)
            passed.append(f"{name}__subjects")
        if hasattr(step, "fit_resample"):
            sampler = _name(step)
    return passed


def _unreachable(owner: str, container: str) -> ValueError:
    return ValueError(
        f"{owner} needs each row's subject, or it would count one person's recordings as "
        f"different people, but {container} pass them on. Move it out of that estimator, into a "
        "Pipeline."
    )


def _name(estimator: Any) -> str:
    return type(estimator).__name__


def _unwrap(part: Any) -> Any:
    return part.estimator if isinstance(part, BySubject) else part


def _is_estimator(value: Any) -> bool:
    fits = hasattr(value, "fit") and hasattr(value, "get_params")
    return fits and not isinstance(value, type | FrozenEstimator)


def _parts(estimator: Any) -> list[Any]:
    """Return the estimators directly inside an estimator, those of a search's grid included."""
    parts: list[Any] = []
    _replace(estimator.get_params(deep=False), parts.append)
    return parts


def _replace(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return nested lists, tuples and dicts with `change` applied to each estimator."""
    if isinstance(value, dict):
        twin = copy.copy(value)
        twin.update({key: _replace(item, change) for key, item in value.items()})
        return twin
    if type(value) in (list, tuple):
        return type(value)(_replace(item, change) for item in value)
    return change(value) if _is_estimator(value) else value
