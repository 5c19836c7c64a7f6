"""Cross-validation of any estimator and any scorer, by fitting scikit-learn's objects."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone

from pdfast._base.by_subject import BySubject, needs_subjects
from pdfast._base.estimators import class_scores
from pdfast._base.folds import Fold
from pdfast._base.inputs import Matrix
from pdfast._kernels.cv.errors import Errors
from pdfast._kernels.cv.folded_table import training_means
from pdfast._kernels.cv.scoring_weights import Formula, Scoring
from pdfast.criteria.base import Batch, Scorer, Subset, budget_for, to_subsets
from pdfast.criteria.cross_validated.kernel import training_rows
from pdfast.criteria.cross_validated.tables import handles_gaps, needs_frames, subset_table
from pdfast.criteria.cross_validated.weighted import (
    takes_weights,
    weight_parameter,
    weighted_score,
)
from pdfast.criteria.problem import Problem

OF_POSITIVE_CLASS: dict[str, tuple[Callable[..., float], dict[str, Any]]] = {
    "precision": (metrics.precision_score, {"zero_division": 0}),
    "recall": (metrics.recall_score, {"zero_division": 0}),
    "jaccard": (metrics.jaccard_score, {"zero_division": 0}),
    "average_precision": (
        metrics.average_precision_score,
        {"response_method": ("decision_function", "predict_proba")},
    ),
    "neg_brier_score": (
        metrics.brier_score_loss,
        {"response_method": "predict_proba", "greater_is_better": False},
    ),
}
"""The named scorers that take the label 1 for the positive class, unless they are told another."""
LIKELIHOOD_RATIOS = ("positive_likelihood_ratio", "neg_negative_likelihood_ratio")
"""Those that take the last class."""


def make_scorer(
    scoring: Any, problem: Problem, positive: int, pooled: bool
) -> Callable[..., float]:
    """Return the scikit-learn scorer for a scoring that is not native."""
    if isinstance(scoring, str) and scoring in OF_POSITIVE_CLASS and len(problem.classes) == 2:
        function, options = OF_POSITIVE_CLASS[scoring]
        scorer = metrics.make_scorer(function, pos_label=problem.classes[positive], **options)
    elif isinstance(scoring, str) and scoring in LIKELIHOOD_RATIOS and len(problem.classes) == 2:
        labels = problem.classes[[1 - positive, positive]]
        scorer = metrics.make_scorer(_likelihood_ratio, labels=labels, name=scoring)
    else:
        scorer = metrics.check_scoring(scoring=scoring)
    if problem.sample_weight is not None and not takes_weights(scorer):
        raise ValueError(f"scoring={scoring!r} takes no sample_weight. Give it that keyword.")
    if pooled:
        labels = _targets(problem)
        try:
            scorer(_as_model(problem, labels), problem.X, labels)
        except AttributeError as error:
            raise ValueError(
                f"pooled=True pools predicted labels, and scoring={scoring!r} needs more than "
                "those. Leave pooled out, or choose a scoring of labels."
            ) from error
    return scorer


def _likelihood_ratio(
    truth: Any, predicted: Any, labels: NDArray[Any], name: str, sample_weight: Any = None
) -> float:
    positive, negative = metrics.class_likelihood_ratios(
        truth, predicted, labels=labels, sample_weight=sample_weight
    )
    return (positive, -negative)[LIKELIHOOD_RATIOS.index(name)]


def _targets(problem: Problem) -> NDArray[Any]:
    return problem.classes[problem.y] if len(problem.classes) else problem.y


class _Predictions(BaseEstimator):
    """Shows a scorer the predictions of all folds as if one model had made them."""

    def __init__(self, predicted: NDArray[Any], classes: NDArray[Any]) -> None:
        self.predicted = predicted
        self.classes = self.classes_ = classes

    def predict(self, X: Any) -> NDArray[Any]:
        return self.predicted


class _Labels(ClassifierMixin, _Predictions):
    pass


class _Values(RegressorMixin, _Predictions):
    pass


def _as_model(problem: Problem, predicted: NDArray[Any]) -> _Predictions:
    return (_Labels if len(problem.classes) else _Values)(predicted, problem.classes)


class EstimatorScorer(Scorer):
    """Fits a clone of the estimator for each subset and fold. It sees the user's own labels."""

    engine = "scikit-learn"

    def __init__(
        self,
        estimator: Any,
        problem: Problem,
        folds: list[Fold],
        scoring: Scoring | Errors | Callable[..., float],
        scoring_name: Any,
        pooled: bool,
    ) -> None:
        self._estimator = clone(estimator)
        self._problem = (
            problem if needs_frames(estimator, problem) else replace(problem, frame=None)
        )
        self._labels = _targets(problem)
        self._folds = folds
        self._scoring, self._scoring_name = scoring, scoring_name
        self._pooled = pooled
        self._fills = None if handles_gaps(estimator) else training_means(problem.X, folds)
        self._keyword = "" if problem.sample_weight is None else weight_parameter(estimator)
        self.fits_by_subject = problem.groups is not None and needs_subjects(estimator)
        self.budget = budget_for(2_000, training_rows(folds), 30_000)

    def check_text(self) -> None:
        """Refuse a table with text unless the estimator can be fitted on it."""
        text, names = self._problem.text_columns, self._problem.names
        if not text:
            return
        beside = [j for j in range(len(names)) if j not in text][:1]
        try:
            next(self._fits(sorted([text[0], *beside])))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {names[text[0]]!r} is not numeric, and the estimator cannot be fitted on "
                f"it ({error}). Drop it, or give the estimator an encoder. If it names the "
                "subject, pass it as groups."
            ) from error

    def score(self, batch: Batch) -> NDArray[np.float64]:
        scores = np.full(len(batch), np.nan)
        for position, subset in enumerate(to_subsets(batch)):
            try:
                scores[position] = self._cross_validate(subset)
            except MemoryError:
                raise
            except Exception:  # `explain_failure` repeats the fit for its message.
                continue
        return scores

    def explain_failure(self, subset: Subset) -> str:
        try:
            self._cross_validate(subset)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return "the scoring gave NaN on a fold"

    def _cross_validate(self, subset: Subset) -> float:
        # Weights go by the step's name, which metadata routing would refuse.
        routing = False if self._keyword else None
        with warnings.catch_warnings(), config_context(enable_metadata_routing=routing):
            # KNNClassifier predicts all the same, but no search may rank such a subset.
            warnings.filterwarnings("error", r"The \w+ metric cannot tell rows apart")
            return self._fit_and_score(subset)

    def _table(self, columns: list[int], fold: int, rows: NDArray[np.intp]) -> Matrix:
        fills = None if self._fills is None else self._fills[fold]
        return subset_table(self._problem, rows, columns, fills)

    def _weighted(self, rows: NDArray[np.intp], keyword: str = "sample_weight") -> dict[str, Any]:
        weights = self._problem.sample_weight
        return {} if weights is None else {keyword: weights[rows]}

    def _fits(self, columns: list[int]) -> Iterator[tuple[Any, Matrix, NDArray[np.intp]]]:
        """Yield each fold's fitted model, with its test rows and their positions."""
        groups = self._problem.groups
        for fold, (train, test) in enumerate(self._folds):
            X, y = self._table(columns, fold, train), self._labels[train]
            weighted = self._weighted(train, self._keyword)
            if self.fits_by_subject and groups is not None:
                model = BySubject(self._estimator).fit(X, y, groups[train], **weighted).estimator
            else:
                model = clone(self._estimator).fit(X, y, **weighted)
            yield model, self._table(columns, fold, test), test

    def _fit_and_score(self, subset: Subset) -> float:
        problem, labels = self._problem, self._labels
        fits, scoring = self._fits(list(subset)), self._scoring
        if isinstance(scoring, Errors):
            return scoring.score([model.predict(X) for model, X, _ in fits])
        if isinstance(scoring, Scoring):
            evidence = [self._evidence(model, X, scoring.formula) for model, X, _ in fits]
            truths = [problem.y[test] for _, test in self._folds]
            if problem.sample_weight is None:
                return scoring.score(truths, evidence)
            weights = [problem.sample_weight[test] for _, test in self._folds]
            folds = list(zip(truths, evidence, weights, strict=True))
            return weighted_score(self._scoring_name, scoring, folds)
        if not self._pooled:
            scores = [
                scoring(fit, X, labels[test], **self._weighted(test)) for fit, X, test in fits
            ]
            return float(np.mean(scores))
        model = _as_model(problem, np.concatenate([fit.predict(X) for fit, X, _ in fits]))
        tested = np.concatenate([test for _, test in self._folds])
        X = subset_table(problem, tested, list(subset))
        return scoring(model, X, labels[tested], **self._weighted(tested))

    def _evidence(self, model: Any, X: Matrix, formula: Formula) -> NDArray:
        """Return a column per class, from the method that scikit-learn's scorer would call."""
        classes = self._problem.classes
        methods = ["predict" if formula < Formula.ROC_AUC else "predict_proba"]
        if formula == Formula.ROC_AUC:
            methods.insert(len(classes) > 2, "decision_function")
        return class_scores(model, X, classes, methods)[0]
