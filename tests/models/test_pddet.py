import pickle
import sys
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.datasets import load_wine
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import check_estimator

from pdfast import PDDETClassifier
from pdfast.models.pddet.classifier import NETWORKS
from pdfast.models.pddet.members import SHALLOW_MEMBERS
from tests.evaluation.helpers import near_copies

WINE = train_test_split(*load_wine(return_X_y=True), random_state=0)
QUICK = ["svr", "knn", "stacked_knn"]


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="the networks need the deep extra")


def test_scikit_learn_contract():
    check_estimator(PDDETClassifier(["svr", "knn"]), on_skip=None)


@pytest.mark.parametrize(
    "member", [*SHALLOW_MEMBERS, *(pytest.param(n, marks=pytest.mark.extras) for n in NETWORKS)]
)
def test_each_member_learns_three_classes(member, request):
    if member in NETWORKS:
        request.getfixturevalue("torch")
    X, X_test, y, y_test = WINE
    assert PDDETClassifier([member], random_state=0).fit(X, y).score(X_test, y_test) > 0.9


@pytest.mark.extras
def test_the_whole_ensemble_is_seeded_and_pickles(torch):
    X, X_test, y, y_test = WINE
    state = torch.get_rng_state()
    first, second = (PDDETClassifier(epochs=15, random_state=0).fit(X, y) for _ in range(2))
    restored = pickle.loads(pickle.dumps(second))
    np.testing.assert_array_equal(first.predict_proba(X_test), restored.predict_proba(X_test))
    assert torch.equal(state, torch.get_rng_state())
    assert first.score(X_test, y_test) > 0.9
    assert len(first.weights_) == 6


def test_parts_are_separate_and_hold_whole_subjects():
    X, y, groups = near_copies(45)
    parts = PDDETClassifier(QUICK, random_state=0).fit(X, y, groups).parts_
    assert sorted(np.concatenate(list(parts.values()))) == list(range(len(y)))
    assert len(parts["validation"]) == len(y) // 9
    for one, other in combinations(parts.values(), 2):
        assert not set(groups[one]) & set(groups[other])


def test_each_boosted_learner_has_its_own_subjects(monkeypatch):
    X, y, groups = near_copies(56)
    X[:, 0] = groups
    seen, fit = [], AdaBoostClassifier.fit
    monkeypatch.setattr(
        AdaBoostClassifier, "fit", lambda self, X, y: seen.append(set(X[:, 0])) or fit(self, X, y)
    )
    PDDETClassifier(["adaboost"], random_state=0).fit(X, y, groups)
    assert [len(subjects) for subjects in seen] == [20, 20, 16]
    assert len(set.union(*seen)) == 56


@pytest.mark.extras
def test_each_loss_finds_its_own_optimum(torch):
    """With nothing to learn, the squared error wants the mean, and the absolute one the median."""
    X, y = np.ones((10, 1)), [0] * 4 + [1] * 6
    settings = {"n_layers": 1, "n_units": 2, "epochs": 150, "learning_rate": 0.1, "random_state": 0}
    for loss, best in [("mse", 0.6), ("mse+mae", 0.7), ("mae", 1)]:
        model = PDDETClassifier(["gru"], loss=loss, dropout=0, **settings).fit(X, y)
        assert model.predict_proba(X)[0, 1] == pytest.approx(best, abs=0.02)


def test_weights_minimise_the_validation_error():
    X, y, groups = near_copies(200, signal=2)
    model = PDDETClassifier(QUICK, validation_parts=2, random_state=0).fit(X, y, groups)
    rows, learned = model.parts_["validation"], list(model.weights_.values())

    def loss(weights):
        model.weights_ = dict(zip(QUICK, weights, strict=True))
        errors = model.predict_proba(X[rows]) - np.eye(2)[y[rows]]
        return (errors**2).sum() / 3 + weights @ weights

    simplex = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    best = minimize(loss, np.ones(3) / 3, bounds=[(0, 1)] * 3, constraints=simplex)
    assert learned == pytest.approx(best.x, abs=2e-3)


@pytest.mark.parametrize("n_healthy", [1, 2, 3])
def test_a_rare_class_makes_members_share_parts(n_healthy):
    X, _, groups = near_copies(12)
    y = np.where(groups < n_healthy, "HC", "PD")
    X[0, 0] = np.nan
    model = PDDETClassifier(["adaboost", *QUICK], random_state=0).fit(X, y, groups)
    assert all("HC" in y[model.parts_[name]] for name in model.members)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_table_with_nothing_to_boost():
    model = PDDETClassifier(["adaboost"], validation_parts=2).fit(np.ones((8, 2)), [0, 1] * 4)
    assert model.predict_proba([[1, 1]]).tolist() == [[0.5, 0.5]]


def test_without_torch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match='"deep" extra'):
        PDDETClassifier().fit(WINE[0], WINE[2])


@pytest.mark.parametrize(
    "option",
    [
        {"members": "svr"},
        {"members": ["svr"] * 2},
        {"epochs": 0},
        {"dropout": 1},
        {"optimizer": 1},
        {"loss": "l1"},
    ],
)
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        PDDETClassifier(**option).fit(WINE[0], WINE[2])
