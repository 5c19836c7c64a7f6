"""Fit a model once, on a whole table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.calibration import CalibratedClassifierCV

from pdfast._base.advice import option
from pdfast._base.by_subject import fit_by_subject, needs_subjects
from pdfast._base.inputs import column_names
from pdfast._base.labels import is_guess
from pdfast._base.task import TaskChoice
from pdfast.datasets.messages import listing
from pdfast.evaluation.cohort import Cohort
from pdfast.evaluation.metrics import Floats
from pdfast.evaluation.models import check_models, model_task
from pdfast.evaluation.selection import selected_columns
from pdfast.evaluation.threshold import deciding_part, operating_point, own_threshold
from pdfast.models.detector import Detector
from pdfast.trained.fitted import Fitted, Live, numbers
from pdfast.trained.model import TrainedModel
from pdfast.trained.ranges import Ranges
from pdfast.trained.roster import Roster

_TRIAL_ROWS = 50


def train(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    independent_rows: bool = False,
    positive: Any = None,
    task: TaskChoice = "auto",
    sensitivity: float | None = None,
    specificity: float | None = None,
) -> TrainedModel:
    """Fit a model to a whole table, to predict for new people or to validate on another cohort.

    Parameters
    ----------
    model : scikit-learn classifier, regressor or Pipeline
        It is copied, never changed. A classifier with no probabilities is calibrated by subject.
    X, y, groups, positive, task
        As in `evaluate`. Without `groups`, each row counts as another person.
    independent_rows : bool
        States that this is so. A target needs it or `groups`, as it is met on held-out people.
    sensitivity, specificity : float
        A target for one of them, which sets the model's threshold.

    Examples
    --------
    >>> import pdfast
    >>> table = pdfast.datasets.make_voice_cohort(n_subjects=40, n_features=8)
    >>> old, new = table.groups < 36, table.groups >= 36
    >>> detector = pdfast.make_detector()
    >>> model = pdfast.train(detector, table.X[old], table.y[old], groups=table.groups[old])
    >>> model.predict(table.X[new], groups=table.groups[new])["probability"].count().item()
    4
    """
    check_models([model])
    aims = sensitivity is not None or specificity is not None
    unique_is_fine = independent_rows or groups is not None or not aims
    cohort = Cohort.check(X, y, groups, unique_is_fine, model_task([model], y, task))
    classes, index = cohort.classes, cohort.positive_index(positive)
    if index is not None and positive is None and is_guess(classes.tolist()):
        raise ValueError(
            f"Say which of {listing(classes.tolist())} the risk is of, with {option('positive=')}."
        )
    point = operating_point(index, sensitivity, specificity, None)
    subjects = cohort.groups
    if subjects is None and not needs_subjects(model):
        subjects = cohort.subjects  # Then an SVM's probabilities take the form that can be saved.
    labels = classes[cohort.truth] if len(classes) else cohort.truth
    estimator = fit_by_subject(model, cohort.X, labels, subjects)
    name = "detector" if isinstance(model, Detector) else type(deciding_part(estimator)).__name__
    method = getattr(deciding_part(estimator), "response_method", None)
    if method == "decision_function" or (method and not hasattr(estimator, "predict_proba")):
        raise ValueError(f"A trained model needs probabilities, and {name} cuts decision values.")
    if len(classes) and not hasattr(estimator, "predict_proba"):
        model = CalibratedClassifierCV(model, ensemble=False)
        estimator = fit_by_subject(model, cohort.X, labels, cohort.subjects)
    if point is not None:
        thresholds = list(point.thresholds(model, cohort.X, classes, cohort.truth, cohort.groups))
    else:
        threshold = own_threshold(estimator, index)
        thresholds = [] if threshold is None else [threshold, threshold]

    columns, named = list(column_names(cohort.X)), isinstance(cohort.X, pd.DataFrame)
    if len(set(columns)) < len(columns):
        raise ValueError("Two columns of X have one name, so new tables could not be matched.")
    frame = pd.DataFrame(cohort.X).infer_objects().set_axis(columns, axis=1)
    text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    values = numbers(frame, text)
    cases = cohort.truth if cohort.subject_truth is None else cohort.subject_truth
    scorer = Live(estimator, classes, getattr(cohort.X, "columns", None))
    used = np.arange(len(columns)) if text else _used_columns(scorer, values[:_TRIAL_ROWS])
    fitted = Fitted(
        scorer=scorer,
        name=name,
        columns=columns,
        named=named,
        used=used,
        text=text,
        takes_gaps=True,
        ranges=Ranges.of(values[:, used]),
        roster=Roster.of([] if groups is None else cohort.names, values[:, used]),
        target=str(getattr(y, "name", None) or "y"),
        classes=classes.tolist(),
        positive=index,
        means=np.bincount(cases) / len(cases) if len(classes) else cases.mean(keepdims=True),
        thresholds=thresholds,
        operating_point={} if point is None else {point.metric: point.level},
        by_recording=cohort.subject_truth is None,
        n_rows=len(frame),
        n_subjects=len(cohort.names),
        rebalanced=_rebalances(model, estimator),
    )
    try:
        fitted.scores(frame[text][:1].reindex(columns=fitted.features))
    except ValueError:
        fitted = replace(fitted, takes_gaps=False)
    return TrainedModel(fitted)


def _rebalances(model: Any, fitted: Any) -> bool:
    """Say whether a model weighs or samples the classes, and is not calibrated afterwards."""
    if isinstance(deciding_part(model), CalibratedClassifierCV):
        return False
    params = getattr(fitted, "best_estimator_", fitted).get_params()
    return any(
        hasattr(value, "fit_resample") or (name.endswith("class_weight") and value is not None)
        for name, value in params.items()
    )


def _used_columns(scorer: Live, rows: Floats) -> Any:
    """Return the columns that pass the selectors, unless the others are seen to matter too."""
    everything = np.arange(rows.shape[1])
    kept = selected_columns(scorer.estimator, len(everything))
    if kept is None or not len(kept):
        return everything
    try:
        same = np.allclose(scorer(np.where(np.isin(everything, kept), rows, 0)), scorer(rows))
    except ValueError:  # A step such as a logarithm may refuse the zeros.
        same = False
    return kept if same else everything
