"""PDD-ET's members that need no PyTorch. Each learns from one part of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier

from pdfast._base.estimators import class_scores, logistic_penalty
from pdfast._base.folds import Fold, make_folds
from pdfast.models.knn import KNNClassifier

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the training rows."""

    X: Floats
    y: NDArray[np.intp]
    """Class numbers. A class may be absent."""
    groups: NDArray[np.intp] | None
    n_classes: int

    def __getitem__(self, rows: NDArray[np.intp]) -> "Part":
        groups = None if self.groups is None else self.groups[rows]
        return Part(self.X[rows], self.y[rows], groups, self.n_classes)

    @property
    def targets(self) -> Floats:
        """Each row's class indicator."""
        return np.eye(self.n_classes)[self.y]

    def folds(self, count: int, seed: int) -> list[Fold]:
        """Return up to `count` folds of whole subjects; none if a class has only one subject."""
        owners = np.arange(len(self.y)) if self.groups is None else self.groups
        fewest = min(len(np.unique(owners[self.y == k])) for k in np.unique(self.y))
        return make_folds(count, self.y, self.groups, seed) if min(count, fewest) > 1 else []


class Member(Protocol):
    """A fitted member."""

    def predict(self, X: Floats) -> Floats:
        """Return a value near [0, 1] for each row and class."""


@dataclass(frozen=True, eq=False)
class Classifiers:
    """The mean probabilities of some fitted classifiers, or without any, the class shares."""

    models: list[Any]
    shares: Floats

    def predict(self, X: Floats) -> Floats:
        if not self.models:
            return np.tile(self.shares, (len(X), 1))
        classes = np.arange(len(self.shares))
        return np.mean([class_scores(model, X, classes)[0] for model in self.models], axis=0)


def _classifier(model: Any, part: Part) -> Member:
    return Classifiers([model.fit(part.X, part.y)], part.targets.mean(axis=0))


def _adaboost(part: Part, seed: int) -> Member:
    # Boosting's row weights sum to 1, so the linear models' penalties are scaled to match.
    learners = [
        (DecisionTreeClassifier(max_depth=1, max_features="sqrt"), 50),
        (LogisticRegression(**logistic_penalty(10)), 10),
        (RidgeClassifier(alpha=1), 10),
    ]
    # The paper gives the three 5%, 5% and 4% of its rows. Where subjects are few, they share.
    folds = [rows for _, rows in part.folds(5 + 5 + 4, seed)] or [np.arange(len(part.y))]
    shares = np.array_split(np.arange(max(len(folds), len(learners))) % len(folds), len(learners))
    boosted = []
    for (learner, rounds), share in zip(learners, shares, strict=True):
        own = part[np.concatenate([folds[number] for number in share])]
        if own.y.min() == own.y.max():
            continue
        model = AdaBoostClassifier(learner, n_estimators=rounds, random_state=seed)
        try:
            boosted.append(model.fit(own.X, own.y))
        except ValueError:
            if model.estimators_:  # Boosting discards a first learner that is worse than chance.
                raise
    return Classifiers(boosted, part.targets.mean(axis=0))


def _random_forest(part: Part, seed: int) -> Member:
    return _classifier(RandomForestClassifier(random_state=seed), part)


def _svr(part: Part, seed: int) -> Member:
    return MultiOutputRegressor(SVR()).fit(part.X, part.targets)


def _knn(part: Part, seed: int) -> Member:
    return _classifier(KNNClassifier(min(5, len(part.y))), part)


def _stacked(forests: bool, part: Part, seed: int) -> Member:
    folds = part.folds(3, seed)
    if not folds or any(len(np.unique(part.y[train])) < part.n_classes for train, _ in folds):
        return (_random_forest if forests else _knn)(part, seed)
    fewest_rows = min(len(train) for train, _ in folds)
    models = (
        [RandomForestClassifier(30, max_depth=depth, random_state=seed) for depth in (3, None)]
        if forests
        else [KNNClassifier(min(k, fewest_rows)) for k in (3, 9)]
    )
    named = [(f"model{number}", model) for number, model in enumerate(models)]
    return _classifier(StackingClassifier(named, cv=folds), part)


SHALLOW_MEMBERS: dict[str, Callable[[Part, int], Member]] = {
    "adaboost": _adaboost,
    "random_forest": _random_forest,
    "svr": _svr,
    "knn": _knn,
    "stacked_knn": partial(_stacked, False),
    "stacked_random_forest": partial(_stacked, True),
}
