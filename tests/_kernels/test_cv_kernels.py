"""The cross-validation kernels against slow twins in NumPy, and against scikit-learn."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from pdfast import KNNClassifier
from pdfast._base.folds import make_folds
from pdfast._kernels.cv import naive_bayes
from pdfast._kernels.cv.moments import moments
from pdfast._kernels.cv.scoring_weights import Scoring
from pdfast._kernels.knn.distance_metrics import METRICS
from pdfast.criteria.base import to_batch
from pdfast.criteria.cross_validated import logistic
from tests.criteria.cv_helpers import (
    SCORINGS,
    assert_matches,
    converged_logistic,
    make_table,
    prepare,
    random_subsets,
    scaled,
    scores,
)


def naive_bayes_twin(train, y, test):
    smoothing = 1e-9 * train.var(axis=0).max()
    logs = [
        np.log(np.mean(y == c))
        + norm.logpdf(test, rows.mean(axis=0), np.sqrt(rows.var(axis=0) + smoothing)).sum(axis=1)
        for c in np.unique(y)
        for rows in [train[y == c]]
    ]
    return softmax(np.column_stack(logs), axis=1)


def logistic_twin(train, y, test):
    n_classes = y.max() + 1
    Z, ridge = np.insert(train, 0, 1, axis=1), np.r_[1e-9, np.ones(train.shape[1])]
    # A softmax of two classes with twice the ridge is the binary model.
    ridge = np.tile(ridge * (2 if n_classes == 2 else 1), n_classes)
    coef = np.zeros((n_classes, Z.shape[1]))
    for length in [0.5] * 4 + [1] * 8:
        p = softmax(Z @ coef.T, axis=1)
        gradient = ((p - np.eye(n_classes)[y]).T @ Z).ravel() + ridge * coef.ravel()
        spread = p[:, :, None] * (np.eye(n_classes) - p[:, None, :])
        hessian = np.block([[Z.T * w @ Z for w in row] for row in spread.transpose(1, 2, 0)])
        coef -= length * np.linalg.solve(hessian + np.diag(ridge), gradient).reshape(coef.shape)
    return softmax(np.insert(test, 0, 1, axis=1) @ coef.T, axis=1)


def knn_twin(k, metric, weights="uniform", **options):
    def predict(train, y, test):
        distances = cdist(test, train, {"manhattan": "cityblock"}.get(metric, metric), **options)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
        ballots = np.ones(nearest.shape)
        if weights == "distance":
            ballots /= np.take_along_axis(distances, nearest, axis=1)
        votes = np.einsum("qk,qkc->qc", ballots, np.eye(y.max() + 1)[y[nearest]])
        return votes / votes.sum(axis=1, keepdims=True)

    return predict


def assert_twins(estimator, twin, X, y, subsets, scale=True):
    truth = {"accuracy": [], "neg_log_loss": []}
    for subset in subsets:
        accuracies, logs = [], []
        for train, test in make_folds(3, y, None):
            Z = X[:, list(subset)]
            Z = (Z - Z[train].mean(axis=0)) / Z[train].std(axis=0) if scale else Z
            p = twin(Z[train], y[train], Z[test])
            p[:, 0] = 1 - p[:, 1] if y.max() == 1 else p[:, 0]
            accuracies.append(np.mean(p.argmax(axis=1) == y[test]))
            logs.append(np.log(p[np.arange(len(test)), y[test]].clip(2.0**-52)).mean())
        truth["accuracy"].append(np.mean(accuracies))
        truth["neg_log_loss"].append(np.mean(logs))
    for name, values in truth.items():
        ours = scores(scaled(estimator) if scale else estimator, X, y, subsets, cv=3, scoring=name)
        np.testing.assert_allclose(ours, values, rtol=0, atol=1e-6, err_msg=name)


def test_moments_have_the_bits_of_standard_scaler():
    X = np.random.default_rng(0).integers(5, size=(101, 37)) * 0.1 + 1e3
    rows = np.random.default_rng(1).permutation(101)[:77]
    scaler = StandardScaler().fit(X[rows])
    np.testing.assert_array_equal(moments(X, rows), [scaler.mean_, scaler.var_])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("scale", [True, False])
def test_naive_bayes_matches_its_twin(n_classes, scale):
    X, y = make_table(192, 40, n_classes)
    X[:, 0] *= 1e5  # Unscaled, its variance sets the smoothing, which then swamps the others.
    subsets = [(0, 1, 2), *random_subsets(40, [1, 2, 3, 23, 24, 25, 26, 40])]
    assert_twins(GaussianNB(), naive_bayes_twin, X, y, subsets, scale)


@pytest.mark.parametrize(("n_classes", "scale"), [(2, True), (2, False), (4, True)])
def test_logistic_matches_its_twin(n_classes, scale):
    X, y = make_table(150, 20, n_classes)
    subsets = random_subsets(20, [1, 2, 3, 4, 5, 6, 12, 13, 20])
    assert_twins(converged_logistic(), logistic_twin, X, y, subsets, scale)


def test_logistic_with_more_columns_than_rows_matches_its_twin():
    X, y = make_table(45, 70)
    assert_twins(converged_logistic(), logistic_twin, X, y, random_subsets(70, [29, 31, 70]))


@pytest.mark.parametrize(
    ("n_classes", "n_folds", "table"),
    [(2, 5, "plain"), (2, 13, "gaps"), (2, 3, "outliers"), (3, 3, "gaps"), (7, 2, "plain")],
)
@pytest.mark.parametrize("scoring", ["balanced_accuracy", "roc_auc"])
def test_logistic_folds_fitted_together_score_as_in_float64(
    monkeypatch, n_classes, n_folds, table, scoring
):
    X, y = make_table(130, 80, n_classes)
    rng = np.random.default_rng(0)
    X = X[:, :1] + X / 4 + 3 * rng.normal(size=X.shape)
    if table == "gaps":
        X[rng.random(X.shape) < 0.1] = np.nan
    if table == "outliers":
        X[0, :3], X[:, 3], X[1:, 4], X[2, 79] = 9999, 0.1, 0, 1e30
    subsets = [(0, 1, 2, 3, 4), *random_subsets(79, [1, 15, 16, 31, 32, 70]), tuple(range(80))]
    model = scaled(converged_logistic(class_weight="balanced"))
    monkeypatch.setattr(logistic, "WIDE_FOR_LABELS", 1)
    monkeypatch.setattr(logistic, "WIDE_FOR_RANKS", 1)
    together = scores(model, X, y, subsets, cv=n_folds, scoring=scoring)
    monkeypatch.setattr(logistic, "_FLOAT32_CONDITION", 0)
    apart = scores(model, X, y, subsets, cv=n_folds, scoring=scoring)
    np.testing.assert_allclose(together, apart, rtol=0, atol=1e-12)


def test_wide_logistic_matches_scikit_learn():
    X, y = make_table(100, 220)
    X += 10 * np.random.default_rng(0).normal(size=X.shape)
    subsets, scorings = random_subsets(220, [64, 200]), ["accuracy", "roc_auc"]
    assert_matches(scaled(converged_logistic()), X, y, subsets, scorings, cv=2)


@pytest.mark.parametrize("table", ["plain", "discrete", "saturating"])
def test_naive_bayes_auc_from_sums_is_that_of_float64(table):
    X, y = make_table(400, 14)
    if table == "discrete":
        X = np.rint(X)
    if table == "saturating":
        X[y == 1, :7] *= 6
        X[y == 0, 7:] *= 12
        X[::17] *= 3
    batch = to_batch([s for size in (1, 3, 13) for s in itertools.combinations(range(14), size)])
    scorer = prepare("naive_bayes", X, y, scoring="roc_auc", cv=2).fits
    in_float64 = naive_bayes.score(*scorer._kernel.args[1:], batch)
    np.testing.assert_array_equal(scorer.score(batch), in_float64)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize(("n_classes", "flip"), [(2, False), (2, True), (3, False)])
def test_knn_on_related_wide_subsets_matches_its_twin(metric, n_classes, flip):
    X, y = make_table(480, 130, n_classes)
    rng = np.random.default_rng(0)
    X = X + 8 * rng.normal(size=X.shape)
    X[5, 7], X[100:120] = 1e9, X[:20] + 1e-4 * rng.normal(size=(20, 130))
    genes = (rng.random(130) < 0.8) ^ (rng.random((8, 130)) < 0.15)
    subsets = [tuple(np.flatnonzero(row)) for row in genes]
    subsets += [subsets[0], subsets[0][:30], (0, 1)]
    model, y = KNNClassifier(4, metric=metric), 1 - y if flip else y
    assert_twins(model, knn_twin(4, metric), X, y, subsets)


@pytest.mark.parametrize("metric", sorted(set(METRICS) - {"hamming"}))
@pytest.mark.parametrize(
    ("n_classes", "k", "weights"),
    [
        (2, 1, "uniform"),
        (2, 4, "uniform"),
        (2, 13, "uniform"),
        (3, 5, "uniform"),
        (3, 4, "distance"),
    ],
)
def test_knn_matches_its_twin(metric, n_classes, k, weights):
    X, y = make_table(330, 12, n_classes)
    options = {"p": 1.5 if k % 2 else 3} if metric == "minkowski" else {}
    model = KNNClassifier(k, metric=metric, weights=weights, **options)
    subsets = random_subsets(12, [3, 4, 12])
    assert_twins(model, knn_twin(k, metric, weights, **options), X, y, subsets)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "hamming"])
def test_tied_neighbours_go_to_the_lower_index(metric):
    X, y = make_table(150, 8)
    X = np.rint(X).clip(-2, 2)
    subsets = random_subsets(8, [1, 2, 3, 8])
    assert_twins(KNNClassifier(3, metric=metric), knn_twin(3, metric), X, y, subsets, scale=False)


@given(
    seed=st.integers(0, 10_000),
    metric=st.sampled_from(METRICS),
    p=st.sampled_from([0.5, 2.5, 3, 12]),
    k=st.integers(1, 12),
    weights=st.sampled_from(["uniform", "distance"]),
    n_classes=st.integers(2, 3),
    scale=st.booleans(),
    unit=st.sampled_from([1, 0.1, 1e-25, 1e25]),
    offset=st.sampled_from([0, 0, 1e8]),
)
@pytest.mark.filterwarnings("ignore:The .* metric cannot tell")
def test_knn_breaks_near_ties_as_the_classifier_does(
    seed, metric, p, k, weights, n_classes, scale, unit, offset
):
    X, y = make_table(70, 4, n_classes, seed)
    offset *= metric != "cosine"  # which would see all rows point one way
    X = (np.rint(X - X.mean(axis=0)).clip(-2, 2) + offset) * unit
    model = KNNClassifier(k, metric=metric, p=p, weights=weights)
    model = scaled(model) if scale else model
    shuffled = np.random.default_rng(seed).permutation(70)
    train, test = shuffled[:50], shuffled[50:]
    accuracy = np.mean(clone(model).fit(X[train], y[train]).predict(X[test]) == y[test])
    ours = scores(model, X, y, [(0, 1, 2, 3)], cv=[(train, test)], scoring="accuracy")
    assert ours[0] == pytest.approx(accuracy, abs=1e-12)


def test_weighted_votes_survive_powers_that_underflow_float32():
    X, y = make_table(200, 2)
    model = KNNClassifier(12, p=40, weights="distance")
    assert_twins(model, knn_twin(12, "minkowski", "distance", p=40), X, y, [(0,), (1,), (0, 1)])


@pytest.mark.parametrize("estimator", ["naive_bayes", GaussianNB(), "logistic", "knn"])
@pytest.mark.parametrize("scoring", ["balanced_accuracy", "neg_log_loss"])
def test_a_score_does_not_depend_on_its_batch(estimator, scoring):
    X, y = make_table(90, 70)
    subsets = [s for size in (1, 2, 3, 4) for s in itertools.combinations(range(7), size)]
    subsets += [tuple(range(size)) for size in (22, 23, 24, 25, 26, 30, 24, 70, 3)]
    subsets += random_subsets(70, [35] * 9 + [66] * 2)
    scorer = prepare(estimator, X, y, scoring=scoring)
    alone = [scorer.score(to_batch([subset]))[0] for subset in subsets]
    np.testing.assert_array_equal(scorer.score(to_batch(subsets)), alone)
    np.testing.assert_array_equal(scorer.score(to_batch(subsets[::-1])), alone[::-1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scorings_match_scikit_learn(n_classes):
    X, y = make_table(100, 4, n_classes)
    assert_matches(scaled(GaussianNB()), X, y, [(0,), (1, 2, 3)], SCORINGS, cv=3)


@pytest.mark.parametrize("n_rows", [50, 5000])
def test_auc_counts_ties_half_whether_it_sorts_or_not(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    margins = np.round(rng.normal(size=n_rows) + y, 1)
    scoring = Scoring.bind("roc_auc", np.bincount(y).astype(np.int32)[None], 1, pooled=False)
    ours = scoring.score([y], [np.column_stack([-margins, margins])])
    assert ours == pytest.approx(roc_auc_score(y, margins), abs=1e-12)
