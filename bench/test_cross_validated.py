"""Cross-validated criteria beside mlxtend and scikit-learn, on 5 folds."""

import math
from functools import partial

import numpy as np
import pytest
from mlxtend.feature_selection import ExhaustiveFeatureSelector
from sklearn.base import is_regressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from threadpoolctl import threadpool_limits

import pdfast
from bench.conftest import fastest
from pdfast.criteria.cross_validated.criterion import CrossValidated
from tests.criteria.cv_helpers import make_regression, make_table, random_subsets, scaled

SCORING = "balanced_accuracy"
MODELS = {
    "logistic": scaled(LogisticRegression()),
    "knn": scaled(KNeighborsClassifier()),
    "naive_bayes": scaled(GaussianNB()),
}
REGRESSORS = {
    "linear": scaled(LinearRegression()),
    "ridge": scaled(Ridge()),
    "knn": scaled(KNeighborsRegressor()),
}
VARIANTS = {
    **{
        f"knn_{metric}": (scaled(KNeighborsClassifier(metric=metric, p=3)), SCORING)
        for metric in ("manhattan", "chebyshev", "minkowski", "cosine", "correlation")
    },
    "knn_weighted": (scaled(KNeighborsClassifier(weights="distance")), SCORING),
    "naive_bayes_unscaled": (GaussianNB(), SCORING),
    **{f"{name}_auc": (MODELS[name], "roc_auc") for name in ("logistic", "knn")},
    "logistic_log_loss": (MODELS["logistic"], "neg_log_loss"),
}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def best_time(function, seconds=0.1):
    with threadpool_limits(1):
        return fastest(function, seconds)


def seconds_per_subset(model, X, y, subset, **options):
    options = {"scoring": SCORING} | options
    return best_time(lambda: cross_val_score(model, X[:, list(subset)], y, **options))


def race_triples(race, istanbul, model, scoring, n_columns, **targets):
    """Search every triple of columns from across the table. mlxtend is timed on 20 triples."""
    X, y = istanbul.X, istanbul.y
    if is_regressor(model):
        X, y = X.drop(columns="PPE"), X["PPE"]
    X = X.iloc[:, np.linspace(0, X.shape[1] - 1, n_columns).astype(int)]
    peer = ExhaustiveFeatureSelector(model, 3, 3, print_progress=False, scoring=scoring)
    per_triple = best_time(lambda: peer.fit(X.to_numpy()[:, 1:7], y.to_numpy()), 1) / 20
    criterion = CrossValidated(model, scoring=scoring)
    result = race(
        lambda: pdfast.exhaustive_select(
            X, y, criterion=criterion, min_features=3, max_features=3, n_jobs=1, progress=False
        ),
        {"mlxtend": per_triple * math.comb(n_columns, 3)},
        rounds=2,
        **targets,
    )
    assert result.engine == "native"


@pytest.mark.parametrize(
    ("name", "n_columns", "floor", "goal"),
    [("logistic", 80, 500, 2_000), ("knn", 60, 120, 500), ("naive_bayes", 753, 30_000, 150_000)],
)
def test_cv_triples(race, istanbul, name, n_columns, floor, goal):
    race_triples(race, istanbul, MODELS[name], SCORING, n_columns, floor=floor, goal=goal)


@pytest.mark.floors
def test_cv_naive_bayes_triples_by_auc(race, istanbul):
    race_triples(race, istanbul, MODELS["naive_bayes"], "roc_auc", 150, floor=10_000, goal=50_000)


@pytest.mark.parametrize("name", VARIANTS)
def test_cv_triples_variant(race, istanbul, name):
    race_triples(race, istanbul, *VARIANTS[name], 100 if name == "naive_bayes_unscaled" else 30)


@pytest.mark.parametrize(
    ("name", "scoring", "n_columns", "floor"),
    [
        ("linear", "r2", 200, 5_000),
        ("ridge", "r2", 200, 5_000),
        ("ridge", "neg_mean_absolute_error", 100, 1_000),
        ("knn", "r2", 40, 60),
    ],
)
def test_cv_regression_triples(race, istanbul, name, scoring, n_columns, floor):
    race_triples(race, istanbul, REGRESSORS[name], scoring, n_columns, floor=floor)


def race_subsets(race, model, X, y, subsets, groups=None, cv=5):
    """Score unrelated subsets, set-up included. scikit-learn is timed on the first."""
    scoring = "r2" if is_regressor(model) else SCORING
    repeats = 1 if len(y) > 10_000 else 2
    each = seconds_per_subset(model, X, y, subsets[0], groups=groups, cv=cv, scoring=scoring)
    criterion = CrossValidated(model, cv)
    race(
        lambda: pdfast.score_subsets(X, y, subsets, groups=groups, criterion=criterion, n_jobs=1),
        {"cross_val_score": each * len(subsets)},
        rounds=repeats,
    )


@pytest.mark.parametrize("name", MODELS)
def test_cv_50_unrelated_subsets_of_350_columns(race, istanbul, name):
    X, y = istanbul.X.to_numpy(), istanbul.y.to_numpy()
    race_subsets(race, MODELS[name], X, y, random_subsets(753, [350] * 50))


@pytest.mark.parametrize(
    ("name", "floor", "goal"),
    [
        pytest.param("logistic", 20, 60, marks=pytest.mark.floors),
        pytest.param("knn", 30, 100, marks=pytest.mark.floors),
        ("naive_bayes", 50, 200),
    ],
)
def test_genetic_50_by_40(race, istanbul, name, floor, goal):
    """sklearn-genetic spends this run on about 950 cross-validations of 300 columns."""
    X, y = istanbul.X.to_numpy(), istanbul.y.to_numpy()
    each = np.mean(
        [seconds_per_subset(MODELS[name], X, y, s) for s in random_subsets(753, [300] * 3)]
    )
    race(
        lambda: pdfast.genetic_select(
            X, y, criterion=name, patience=None, random_state=0, n_jobs=1
        ),
        {"950 cross_val_score": 950 * each},
        floor=floor,
        goal=goal,
        rounds=3,
        memory=False,
    )


def three_signals(n_rows, n_columns, n_classes=2):
    """Gaussian columns, and equal classes cut from a noisy sum of the first three."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    ranks = (X[:, :3].sum(axis=1) + rng.normal(size=n_rows)).argsort().argsort()
    return X, ranks * n_classes // n_rows


@pytest.mark.floors
def test_default_knn_search_7560x753(race, slowness):
    """The floor is a minute."""
    X, y = three_signals(7560, 753)
    search = partial(pdfast.exhaustive_select, X, y, criterion="knn", n_jobs=1, progress=False)
    race(search, {"0.1.0, quoted": 600 * slowness}, floor=10, rounds=1, memory=False)


@pytest.mark.floors
def test_default_genetic_search_200x50000(race, slowness):
    """0.1.0 did not score 50 subsets in 13 s, and this run has 1,100. The floor is a minute."""
    X, y = three_signals(200, 50_000)
    search = partial(pdfast.genetic_select, X, y, random_state=0, n_jobs=1, progress=False)
    race(search, {"0.1.0, quoted": 1100 / 50 * 13 * slowness}, floor=4.8, rounds=1, memory=False)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("shape", [(7560, 753, 3), (756, 753, 30)], ids=str)
def test_default_search_with_more_classes(race, slowness, name, shape):
    X, y = three_signals(*shape)
    options = {"criterion": name, "task": "classification", "n_jobs": 1, "progress": False}
    search = partial(pdfast.exhaustive_select, X, y, **options)
    race(search, {"a minute": 60 * slowness}, floor=1, rounds=1, memory=False)


@pytest.mark.parametrize("name", MODELS)
def test_cv_leave_one_subject_out(race, oxford, name):
    X, y, groups = (part.to_numpy() for part in oxford)
    with pytest.warns(UserWarning, match="single label|not in y_true"):
        race_subsets(
            race, MODELS[name], X, y, random_subsets(22, [3] * 500), groups, LeaveOneGroupOut()
        )


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("shape", "size", "count"),
    [
        ("tall", 3, 8),
        ("tall_discrete", 3, 4),
        ("wide", 1000, 50),
        ("glass", 4, 100),
        ("rare_class", 3, 500),
        ("discrete", 3, 500),
    ],
)
def test_cv_other_tables(race, other_table, name, shape, size, count):
    X, y = make_table(*{"tall": (50_000, 30), "wide": (60, 2000)}.get(shape[:4], (1000, 50)))
    if shape == "glass":
        X, y = (part.to_numpy() for part in other_table("glass")[:2])
    elif shape == "rare_class":
        y = y * (np.cumsum(y) <= 8)
    elif shape.endswith("discrete"):
        X = np.rint((X - X.mean(axis=0)) / X.std(axis=0)).clip(-2, 2)
    race_subsets(race, MODELS[name], X, y, random_subsets(X.shape[1], [size] * count))


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize(
    ("shape", "size", "count"),
    [((5_875, 20), 3, 50), ((5_875, 20), 10, 10), ((756, 753), 350, 50), ((60, 2000), 1000, 50)],
    ids=str,
)
def test_cv_regression_other_tables(race, name, shape, size, count):
    X, y = make_regression(*shape)
    race_subsets(race, REGRESSORS[name], X, y, random_subsets(shape[1], [size] * count))
