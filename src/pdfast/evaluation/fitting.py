"""Fit a model on each training fold, and collect its answers for the held-out rows."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from pdfast._base.by_subject import fit_by_subject
from pdfast._base.estimators import class_scores, predicted_classes
from pdfast._base.folds import Fold
from pdfast._base.inputs import is_plain_frame
from pdfast.evaluation.metrics import Floats, Integers
from pdfast.evaluation.selection import selected_columns
from pdfast.evaluation.threshold import OperatingPoint, own_threshold
from pdfast.execution import open_executor
from pdfast.execution.progress import Progress, progress_bar

_SMALL_TABLE_CELLS = 50_000
_SECONDS_WORTH_WORKERS = 4.0
_BLIND_TO_NAMES = (MinMaxScaler, RobustScaler, SimpleImputer, StandardScaler)


@dataclass(frozen=True, eq=False)
class SharedInputs:
    """What every fit shares."""

    models: Sequence[Any]
    X: pd.DataFrame | NDArray[Any]
    classes: NDArray[Any]
    """Empty for a continuous target."""
    groups: Integers | None
    positive: int | None
    point: OperatingPoint | None


class Fit(NamedTuple):
    """One model to fit on one fold."""

    model: int
    truth: NDArray[Any]
    fold: Fold


class Answers(NamedTuple):
    """What a fitted model said of its test rows."""

    test: Integers
    predicted: NDArray[Any]
    scores: Floats
    score_method: str
    selected: Integers | None
    subject_threshold: float | None = None


def run_fits(
    shared: SharedInputs,
    fits: Iterator[Fit],
    count: int,
    *,
    n_jobs: int | None,
    client: Any,
    progress: Progress,
) -> Generator[Answers, None, None]:
    """Yield the answers of `count` fits, in order."""
    with progress_bar(progress, total=count, desc="evaluate", unit="fit") as bar:
        # Workers take seconds to start, which quick fits on a small table never repay.
        inline = client is None and shared.X.size < _SMALL_TABLE_CELLS
        while inline and count:
            start = time.perf_counter()
            answers = fit_and_answer(shared, next(fits))
            count -= 1
            inline = (time.perf_counter() - start) * count < _SECONDS_WORTH_WORKERS
            bar.update()
            yield answers
        if count:
            with open_executor(shared, n_jobs=n_jobs, client=client, holds_gil=True) as executor:
                for answers in executor.map(fit_and_answer, fits):
                    bar.update()
                    yield answers


def fit_and_answer(shared: SharedInputs, fit: Fit) -> Answers:
    """Fit a fresh copy of a model on the training rows, and ask it about the test rows."""
    train, test = fit.fold
    unfitted, X, classes = shared.models[fit.model], shared.X, shared.classes
    if _forgets_names(unfitted, X):
        X = np.asarray(X, np.float64)
    groups = None if shared.groups is None else shared.groups[train]
    known, truth = X.take(train, axis=0), fit.truth[train]
    model = fit_by_subject(unfitted, known, classes[truth] if len(classes) else truth, groups)
    selected = selected_columns(model, X.shape[1])

    rows = X.take(test, axis=0)
    if not len(classes):
        values = np.ravel(model.predict(rows)).astype(np.float64)
        if values.shape != test.shape or not np.isfinite(values).all():
            raise ValueError(f"{type(model).__name__} must predict one finite number for each row.")
        return Answers(test, values, values[:, None], "value", selected)
    predicted = predicted_classes(model, rows, classes)
    scores, method = class_scores(model, rows, classes)
    if (point := shared.point) is None:
        return Answers(
            test, predicted, scores, method, selected, own_threshold(model, shared.positive)
        )
    by_row, by_subject = point.thresholds(unfitted, known, classes, truth, groups)
    predicted = np.where(scores[:, point.positive] > by_row, point.positive, 1 - point.positive)
    return Answers(test, predicted, scores, method, selected, by_subject)


def _forgets_names(model: Any, X: Any) -> bool:
    """Say whether a model would only turn this frame into an array.

    On a wide frame, scikit-learn takes longer to check the columns' types than to fit.
    """
    if not is_plain_frame(X):
        return False
    if not isinstance(model, Pipeline):  # It could name a column only in a list, a dict or a part.
        return type(model).__module__.startswith("sklearn.") and all(
            value is None or np.isscalar(value) for value in model.get_params().values()
        )
    if type(first := model.steps[0][1]) not in _BLIND_TO_NAMES:
        return False
    return isinstance(clone(first).fit_transform(pd.DataFrame({"x": [1.0, 2.0]})), np.ndarray)
