"""The one way into pdfast's estimators, and the one way to read any classifier's answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, check_X_y, validate_data

from pdfast._base.inputs import as_pandas, check_aligned, check_features, is_plain_frame


def validate(estimator: Any, X: Any, *y: Any, reset: bool = True, allow_gaps: bool = False) -> Any:
    """Do as `validate_data` in float64, for frames of any library, and name a bad cell's column."""
    X = as_pandas(X)
    if y:
        check_aligned(X, y=y[0])
    finite = "allow-nan" if allow_gaps else True
    checks = {"dtype": np.float64, "ensure_all_finite": finite}
    try:
        if not is_plain_frame(X) or (y and y[0] is None):
            return validate_data(estimator, X, *y, reset=reset, **checks)
        # scikit-learn would ask each column's type several questions, at every call.
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return (check_X_y if y else check_array)(X.to_numpy(np.float64), *y, **checks)
    except ValueError:
        # scikit-learn's conventions fix the words for wrong shapes, names and complex numbers.
        cells = np.asarray(X)
        if cells.ndim == 2 and cells.size and cells.dtype.kind != "c":
            validate_data(estimator, X, reset=reset, skip_check_array=True)
            check_features(X, allow_gaps=allow_gaps)
        raise


def logistic_penalty(C: float) -> dict[str, float]:
    """Return C as the keyword that LogisticRegression takes: from scikit-learn 1.10, `alpha`."""
    from sklearn.linear_model import LogisticRegression

    return {"alpha": 1 / C} if hasattr(LogisticRegression(), "alpha") else {"C": C}


def predicted_classes(model: Any, X: Any, classes: ArrayLike) -> NDArray[np.intp]:
    """Return the position in `classes` of each row's predicted label."""
    predicted = pd.Index(classes).get_indexer(np.ravel(model.predict(X)))
    if (predicted < 0).any():
        raise ValueError(
            f"{type(model).__name__} predicts values that are not classes of y. Pass a classifier."
        )
    return predicted


def class_scores(
    model: Any,
    X: Any,
    classes: ArrayLike,
    methods: Sequence[str] = ("predict_proba", "decision_function", "predict"),
) -> tuple[NDArray[np.float64], str]:
    """Return a column of scores for each of `classes`, and the first of `methods` that gave them.

    "predict" scores 1 for the predicted class and 0 for the others. A class that the model never
    saw has probability 0, or a decision value of minus infinity.
    """
    wanted = pd.Index(classes)
    method = next((name for name in methods if hasattr(model, name)), methods[-1])
    if method == "predict":
        return np.eye(len(wanted))[predicted_classes(model, X, wanted)], method
    values = np.asarray(getattr(model, method)(X))
    if values.ndim == 1 and method == "decision_function":
        values = np.column_stack([-values, values])
    columns = wanted.get_indexer(getattr(model, "classes_", wanted))
    if values.shape[1:] != columns.shape or columns.min() < 0 or np.isnan(values).any():
        raise ValueError(
            f"{type(model).__name__} must give a finite score for each of the {len(wanted)} "
            f"classes, but gave {values[0].size}, starting {values[0]}."
        )
    scores = np.full((len(values), len(wanted)), 0.0 if method == "predict_proba" else -np.inf)
    scores[:, columns] = values
    return scores, method
