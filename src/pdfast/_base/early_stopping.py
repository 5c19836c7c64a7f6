"""Early stopping on held-out subjects, where scikit-learn would hold out rows."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV

from pdfast._base.folds import Fold

_AUTOMATIC_FROM_ROWS = 10_000
"""Where `early_stopping="auto"` sets in."""


def stops_early(estimator: Any, n_rows: float = np.inf) -> bool:
    """Say whether an estimator holds out rows of its own choice, to know when to stop."""
    params = estimator.get_params(deep=False)
    if not params.get("validation_fraction") or not params.keys() & {"max_iter", "n_estimators"}:
        return False
    setting = params.get("early_stopping", params.get("n_iter_no_change"))
    return n_rows > _AUTOMATIC_FROM_ROWS if setting == "auto" else bool(setting)


def stopped_by_subject(model: Any, prefix: str, X: Any, y: Any, fold: Fold, weights: Any) -> Any:
    """Return an unfitted copy that runs for as many rounds as serve a fold's test subjects best.

    `prefix` starts the parameters of the part that stops early, if that is not the model itself.
    `weights`, if any, are those of the rows in the score.
    """
    params, switch, length = model.get_params(), f"{prefix}early_stopping", f"{prefix}max_iter"
    off = {switch: False} if switch in params else {f"{prefix}n_iter_no_change": None}
    plain = clone(model).set_params(**off)
    length = length if length in params else f"{prefix}n_estimators"
    rounds = sorted({max(1, params[length] >> halvings) for halvings in range(7)})
    scorer = check_scoring(plain, "neg_log_loss" if hasattr(plain, "predict_proba") else None)
    scoring = scorer if weights is None else partial(scorer, sample_weight=weights[fold[1]])
    search = GridSearchCV(plain, {length: rounds}, scoring=scoring, cv=[fold], refit=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return plain.set_params(**search.fit(X, y).best_params_)
