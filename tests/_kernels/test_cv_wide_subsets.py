"""The kernels' shortcuts for wide or related subsets, on awkward tables."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import pdfast
from pdfast import KNNClassifier
from pdfast.criteria.base import to_batch
from pdfast.criteria.cross_validated import logistic
from tests.criteria.cv_helpers import (
    SCORINGS,
    assert_matches,
    converged_logistic,
    expected,
    make_table,
    prepare,
    scaled,
    scores,
)

FAULTS = ["outliers", "duplicates", "ties", "constants", "correlated"]
each_table = pytest.mark.parametrize(
    ("fault", "n_classes", "scale"),
    [*((fault, 2, True) for fault in FAULTS), ("outliers", 3, True), ("duplicates", 3, False)],
)


def awkward_table(fault, n_rows, n_columns, n_classes=2):
    X, y = make_table(n_rows, n_columns, n_classes)
    rng = np.random.default_rng(1)
    X = X / 4 + rng.normal(size=X.shape) * np.sqrt(n_columns) / 8
    if fault == "outliers":
        X[0, :3], X[1] = (1e3, 1e5, -1e6), 30 * X[1]
    if fault == "duplicates":
        X[-8:], X[:, -8:] = X[:8], X[:, :8]
    if fault == "ties":
        X = np.rint(X / X.std(axis=0))
    if fault == "constants":
        X[:, :2], X[1:, 2] = (0, 0.1), 0
    if fault == "correlated":
        X = X[:, :3] @ rng.normal(size=(3, n_columns)) + X / 5
    if fault == "gaps":
        X[rng.random(X.shape) < 0.1] = np.nan
    return X, y


def unequal_folds(n_rows, shares=(0.45, 0.7, 0.8)):
    """Shuffled folds, whose test rows overlap."""
    rng = np.random.default_rng(2)
    return [tuple(np.split(rng.permutation(n_rows), [int(share * n_rows)])) for share in shares]


def relatives(n_columns, count):
    rng = np.random.default_rng(3)
    genes = (rng.random(n_columns) < 0.95) ^ (rng.random((count, n_columns)) < 0.05)
    return [tuple(range(n_columns)), *(tuple(np.flatnonzero(row)) for row in genes)]


def assert_as_alone(model, X, y, subsets, **options):
    scorer = prepare(model, X, y, **options)
    alone = [scorer.score(to_batch([subset]))[0] for subset in subsets]
    np.testing.assert_array_equal(scorer.score(to_batch(subsets)), alone)
    return alone


def assert_as_in_float64(monkeypatch, model, X, y, subsets, **options):
    ours = assert_as_alone(model, X, y, subsets, **options)
    with monkeypatch.context() as patch:
        patch.setattr(logistic, "_FLOAT32_CONDITION", 0)
        np.testing.assert_allclose(ours, scores(model, X, y, subsets, **options), atol=1e-12)


@each_table
def test_wide_logistic_on_awkward_tables(monkeypatch, fault, n_classes, scale):
    monkeypatch.setattr(logistic, "WIDE_FOR_RANKS", logistic.WIDE_FOR_LABELS)
    X, y = awkward_table(fault, 66, 80, n_classes)  # One fold has fewer rows than a sketch's rank.
    model = scaled(converged_logistic()) if scale else converged_logistic(0.1)
    subsets, folds = relatives(80, 5), unequal_folds(66)
    assert_matches(model, X, y, subsets[:1], SCORINGS, folds)
    for scoring in ("accuracy", "roc_auc"):
        assert_as_in_float64(monkeypatch, model, X, y, subsets, cv=folds, scoring=scoring)


@pytest.mark.parametrize(("n_classes", "C"), [(2, 0.01), (3, 0.01), (3, 100)])
def test_logistic_labels_wait_for_a_badly_preconditioned_fit(monkeypatch, n_classes, C):
    X, y = awkward_table(None, 60, 200, n_classes)
    model = scaled(converged_logistic(C))
    assert_as_in_float64(monkeypatch, model, X, y, relatives(200, 12), cv=3, scoring="accuracy")


@pytest.mark.parametrize(
    ("fault", "n_classes"), [*((fault, 2) for fault in [*FAULTS, "gaps"]), (None, 3), (None, 7)]
)
def test_logistic_on_the_products_of_rows(monkeypatch, fault, n_classes):
    X, y = awkward_table(fault, 33, 1300, n_classes)
    model, subsets = scaled(converged_logistic()), [*relatives(1300, 2), tuple(range(100))]
    for scoring in ("accuracy", "roc_auc"):
        assert_as_in_float64(monkeypatch, model, X, y, subsets, cv=4, scoring=scoring)


def test_the_products_of_rows_match_scikit_learn_with_no_help_from_the_columns():
    X, y = awkward_table(None, 40, 1300)
    model, subsets = scaled(LogisticRegression(solver="newton-cg", tol=1e-12)), relatives(1300, 0)
    for scoring, theirs in expected(model, X, y, subsets, SCORINGS[:-1]).items():
        scorer = prepare(model, X, y, scoring=scoring)
        scorer.fits._shared.sketches[:] = np.nan  # which ruins a fit on the columns
        np.testing.assert_allclose(scorer.score(to_batch(subsets)), theirs, atol=1e-12)


@pytest.mark.parametrize("n_columns", [3, 70])
def test_logistic_ignores_a_vast_constant_column(n_columns):
    X, y = awkward_table(None, 60, n_columns)
    X[:, 0] = 1.1e30  # Its mean is rounded.
    with_it, without = scores("logistic", X, y, [range(n_columns), range(1, n_columns)])
    assert with_it == without


@each_table
def test_knn_on_awkward_relatives(fault, n_classes, scale):
    X, y = awkward_table(fault, 330, 60, n_classes)
    # Only scikit-learn's rule for ties differs from KNNClassifier's.
    model = KNNClassifier() if fault in ("ties", "duplicates") else KNeighborsClassifier()
    model = scaled(model) if scale else model
    subsets, folds = relatives(60, 70), unequal_folds(330)
    assert_matches(model, X, y, subsets[:2], SCORINGS, folds)
    assert_as_alone(model, X, y, [*subsets, (0, 5), subsets[1]], cv=folds)


@pytest.mark.parametrize("fault", FAULTS)
def test_naive_bayes_auc_on_awkward_tables(fault):
    X, y = awkward_table(fault, 150, 12)
    subsets, folds = [*relatives(12, 2), (0, 1, 3), (4,)], unequal_folds(150)
    assert_matches(scaled(GaussianNB()), X, y, subsets, ["roc_auc"], folds)
    assert_as_alone("naive_bayes", X, y, subsets, cv=folds, scoring="roc_auc")


def test_naive_bayes_auc_weighs_terms_too_large_for_float32():
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2
    X[y == 1] *= (3, 3, 1 / 3)
    X[-1] = 1e20, 1e20, 1e25  # Two columns speak for class 1, and the third louder against it.
    folds = [(np.arange(30), np.arange(30, 40))]
    assert_matches(scaled(GaussianNB()), X, y, [(0, 1, 2)], ["roc_auc"], folds)


@pytest.mark.parametrize("criterion", ["logistic", "knn"])
def test_a_wide_genetic_search_is_the_same_on_two_threads(criterion):
    X, y = awkward_table("outliers", 90, 160)
    options = {"criterion": criterion, "population": 20, "generations": 3, "random_state": 0}
    one, two = (pdfast.genetic_select(X, y, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    assert one.indices == two.indices
    assert one.history.equals(two.history)
