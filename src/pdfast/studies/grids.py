"""A grid search on one validation split, which grows each tree ensemble only once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.model_selection import ParameterGrid

from pdfast.evaluation.metrics import Floats
from pdfast.studies.trial import Trial


def tuned(trial: Trial, model: Any, grid: dict[str, list[Any]]) -> Any:
    """Return a copy of `model` with the grid's most accurate settings; the first among equals."""
    settings, _ = max(accuracies(trial, model, grid), key=lambda pair: pair[1])
    return clone(model).set_params(**settings)


def accuracies(
    trial: Trial, model: Any, grid: dict[str, list[Any]]
) -> Iterator[tuple[dict[str, Any], float]]:
    """Yield each point of the grid, with its accuracy on a third of the training rows."""
    train, validation = trial.inner_fold
    X, y = trial.X[validation], trial.y[validation]
    sizes = grid.get("n_estimators")
    for settings in ParameterGrid(grid | ({"n_estimators": [max(sizes)]} if sizes else {})):
        fitted = trial.fit(clone(model).set_params(**settings), train)
        if not sizes:
            yield settings, fitted.score(X, y)
            continue
        for size, predicted in zip(sizes, _staged(fitted, X, sizes), strict=True):
            yield settings | {"n_estimators": size}, np.mean(predicted == y)


def _staged(ensemble: Any, X: Floats, sizes: list[int]) -> list[Any]:
    """Return what the first members of an ensemble predict, for each size."""
    if isinstance(ensemble, RandomForestClassifier):
        votes = np.cumsum([tree.predict_proba(X) for tree in ensemble.estimators_], axis=0)
        return [votes[size - 1].argmax(axis=1) for size in sizes]
    if isinstance(ensemble, AdaBoostClassifier):
        stages = list(ensemble.staged_predict(X))  # Boosting may have stopped early.
        return [stages[:size][-1] for size in sizes]
    return [ensemble.predict(X, iteration_range=(0, size)) for size in sizes]
