"""`evaluate`, the detector and the preprocessing steps, beside scikit-learn doing the same job."""

import time

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pdfast
from pdfast._base.folds import make_folds

SCORES = (metrics.balanced_accuracy_score, metrics.f1_score, metrics.matthews_corrcoef)


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


@pytest.fixture(params=["istanbul", "long"])
def table(request, istanbul):
    if request.param == "istanbul":
        return istanbul
    groups = np.arange(20_000) // 10
    y = groups % 2
    return np.random.default_rng(0).normal(size=(len(y), 20)) + y[:, None] / 4, y, groups


def test_evaluate_with_intervals(race, table):
    """The peer has four of the twelve metrics, by subject only; 20 resamples stand for 1,000."""
    X, y, groups = table
    start = time.perf_counter()
    folds = StratifiedGroupKFold(10)
    scores = cross_val_predict(GaussianNB(), X, y, groups=groups, cv=folds, method="predict_proba")
    subjects = pd.DataFrame({"y": y, "score": scores[:, 1]}).groupby(groups).mean().to_numpy()
    fitting = time.perf_counter() - start

    def resample():
        for rows in np.random.default_rng(0).integers(len(subjects), size=(20, len(subjects))):
            truth, score = subjects[rows].T
            metrics.roc_auc_score(truth, score)
            for metric in SCORES:
                metric(truth, score > 0.5)

    race(
        lambda: pdfast.evaluate(GaussianNB(), X, y, groups=groups, n_jobs=1),
        {"scikit-learn loop": fitting + 50 * seconds(resample)},
        rounds=2,
    )


def test_folds_of_many_subjects(race):
    groups = np.arange(6_000) // 3
    y = groups % 4 == 0
    peer = {"StratifiedGroupKFold": lambda: list(StratifiedGroupKFold(10).split(y, y, groups))}
    race(lambda: make_folds(10, y, groups), peer, rounds=3, memory=False)


@pytest.mark.parametrize("n_columns", [2_000, 20_000])
def test_evaluate_on_a_wide_table(race, n_columns):
    """The peer gives the held-out probabilities alone."""
    X, y = np.random.default_rng(0).normal(size=(200, n_columns)), np.arange(200) % 2
    model = make_pipeline(StandardScaler(), SelectKBest(k=10), GaussianNB())
    frame = pd.DataFrame(X).add_prefix("f")
    race(
        lambda: pdfast.evaluate(model, frame, y, independent_rows=True, n_jobs=1),
        {
            "cross_val_predict": lambda: cross_val_predict(
                model, frame, y, cv=10, method="predict_proba"
            )
        },
        rounds=2,
        memory=False,
    )


def test_detector_in_ten_folds(race, istanbul):
    X, y, groups = istanbul
    detector = pdfast.make_detector()
    race(lambda: pdfast.evaluate(detector, X, y, groups=groups, n_jobs=1), rounds=1, memory=False)


def test_z_score_normalizer(race, table):
    X = np.array(table[0], dtype=float)
    X[::7, ::3] = np.nan
    peer = make_pipeline(SimpleImputer(), StandardScaler())
    race(
        lambda: pdfast.ZScoreNormalizer().fit_transform(X),
        {"imputer and scaler": lambda: peer.fit_transform(X)},
        rounds=10,
    )


def test_information_gain(race, table):
    X, y, _ = table
    race(
        lambda: pdfast.information_gain(X, y),
        {"mutual_info_classif": lambda: mutual_info_classif(X, y)},
        rounds=5,
    )


def test_mrmr_50_features(race, istanbul):
    """The peer is timed on 200 of the pairs of binned columns that the selection needs."""
    X, y, _ = istanbul
    bins = (X.rank(pct=True).to_numpy().T * 4.999).astype(int)
    sample = seconds(lambda: [metrics.mutual_info_score(y, column) for column in bins[:200]])
    race(
        lambda: pdfast.MRMRSelector(50).fit(X, y),
        {"mutual_info_score loop": sample / 200 * 50 * (len(bins) - 25)},
        rounds=3,
    )
