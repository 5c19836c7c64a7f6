import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.datasets import load_wine, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import pdfast
from pdfast import ANFISClassifier, MamdaniSystem, MFNNClassifier

both = pytest.mark.parametrize("Model", [MFNNClassifier, ANFISClassifier])


def xor(n_rows, seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, 2))
    return X, X[:, 0] * X[:, 1] > 0


def moons(n_rows, seed):
    return make_moons(n_rows, noise=0.15, random_state=seed)


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    ill = np.arange(200) % 2
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["pitch (Hz)", "jitter"]).add_prefix(
        "p", axis=0
    )
    X["pitch (Hz)"] = 150 + 10 * X["pitch (Hz)"]
    X["jitter"] = 0.005 + 0.001 * X["jitter"] + 0.004 * ill
    return X, np.array(["HC", "PD"])[ill]


@both
def test_estimator_checks(Model):
    check_estimator(Model(), on_skip=None)


@both
@pytest.mark.parametrize("problem", [xor, moons])
@pytest.mark.parametrize("n_rows", [400, 5000])
def test_learns_curved_boundaries(Model, problem, n_rows):
    for seed in range(3):
        model = Model(random_state=seed).fit(*problem(n_rows, seed))
        assert model.score(*problem(1000, 99)) > 0.95


@both
def test_three_classes(Model):
    X, y = load_wine(return_X_y=True)
    assert Model().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93


@both
def test_a_class_of_weight_zero_is_never_predicted(Model):
    X, y = load_wine(return_X_y=True)
    assert set(Model(class_weight={1: 0}).fit(X, y).predict(X)) == {0, 2}


@both
def test_the_seed_alone_decides(Model):
    X, y = moons(200, 0)
    expected = Model().fit(X, y).predict_proba(X)
    assert_array_equal(Model().fit(X[::-1], y[::-1]).predict_proba(X), expected)
    assert not np.allclose(Model(random_state=1).fit(X, y).predict_proba(X), expected)


@both
def test_units_and_constant_columns_change_nothing(Model):
    X, y = moons(200, 0)
    other = np.c_[X * [1e-200, 1e9] + [0, 1e12], np.full(200, 0.1)]
    expected = Model().fit(X, y).predict_proba(X)
    assert_allclose(Model().fit(other, y).predict_proba(other), expected, atol=1e-7)


@both
def test_without_information_the_weighted_class_shares_are_predicted(Model):
    X, y = np.ones((1000, 2)), np.arange(1000) < 200
    for class_weight, sample_weight, share in [
        (None, None, 0.2),
        ("balanced", None, 0.5),
        ({True: 6}, None, 0.6),
        (None, 1 + 5 * y, 0.6),
        ("balanced", 1 + 5 * y, 0.5),
    ]:
        model = Model(class_weight=class_weight).fit(X, y, sample_weight)
        assert model.predict_proba(X[:1])[0, 1] == pytest.approx(share, abs=0.01)


@both
@pytest.mark.parametrize("table", ["oxford", "istanbul"])
def test_wide_unscaled_tables(Model, table, request):
    X, y, _ = request.getfixturevalue(table)
    model = Model().fit(X, y)
    assert model.n_rules_ == 6
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.9
    assert_allclose(model.predict_proba(X * 1e200).sum(axis=1), 1)
    assert len(model.rules().splitlines()) < 150


@pytest.mark.parametrize("table", ["istanbul", "glass", "ionosphere"])
def test_the_system_is_what_the_model_computes(table, istanbul, other_table, tmp_path):
    X, y, _ = istanbul if table == "istanbul" else other_table(table)
    model = MFNNClassifier(n_steps=50).fit(X, y)
    system, rows = model.to_system(), pd.concat([X, X * 100])
    assert len(system.rules) == model.n_rules_
    assert_allclose(softmax(system.evaluate(rows), axis=1), model.predict_proba(rows), atol=1e-7)
    system.to_fis(tmp_path / "mfnn.fis", dialect="matlab")
    read = MamdaniSystem.from_fis(tmp_path / "mfnn.fis")
    assert_allclose(read.evaluate(X), system.evaluate(X), atol=1e-9)


def test_rules_speak_in_the_data_s_units(patients):
    text = MFNNClassifier(n_rules=2).fit(*patients).rules()
    pattern = r"IF jitter is (\w+) \((\S+) .*\n +AND pitch \(Hz\) is medium \((\S+) .*\n.* is (\w+)"
    found = sorted(re.findall(pattern, text))
    assert [(word, label) for word, _, _, label in found] == [("high", "PD"), ("low", "HC")]
    centers = np.array([rule[1:3] for rule in found], float)
    assert_allclose(centers, [[0.009, 150], [0.005, 150]], rtol=0.15)


def test_anfis_prints_the_formula_that_it_computes(patients):
    X, y = patients
    model = ANFISClassifier(n_rules=2).fit(X, y)
    formulas = [" ".join(rule.split(" = ")[1].split()) for rule in model.rules().split("\n\n")]
    rows = X.rename(columns={"pitch (Hz)": "pitch"})
    log_odds = np.transpose([rows.eval(text.replace(" (Hz)", "")) for text in formulas])
    shares = model.explain(X).pivot(index="row", columns="rule", values="share").loc[X.index]
    assert_allclose(expit((shares * log_odds).sum(axis=1)), model.predict_proba(X)[:, 1], atol=1e-3)


@both
def test_explain(Model, patients):
    X, y = patients
    table = Model(n_rules=2).fit(X, y).explain(X[:2], top=1)
    assert table[["row", "favors"]].to_numpy().tolist() == [["p0", "HC"], ["p1", "PD"]]
    assert table["conditions"][1].startswith("jitter is high and ")


def test_explained_shares_are_the_system_s_strengths():
    X, y = moons(1500, 0)
    model = MFNNClassifier().fit(X, y)
    table, strengths = model.explain(X), model.to_system().firing_strengths(X)
    shares = strengths / strengths.sum(axis=1, keepdims=True)
    assert_allclose(table["share"], shares[table["row"], table["rule"] - 1])
    assert_allclose(table["share"], np.sort(shares)[:, :-4:-1].ravel())


@both
def test_risk(Model, patients):
    model = Model().fit(*patients)
    X = pd.DataFrame({"pitch (Hz)": 150, "jitter": np.linspace(0.004, 0.01, 50)})
    p = model.predict_proba(X)[:, 1]
    expected = np.select([p < 0.5, p < 0.85], ["low", "moderate"], "high")
    assert len(set(expected)) == 3
    assert_array_equal(model.predict_risk(X), expected)
    assert model.predict_risk(X, positive="HC")[0] == "high"
    assert set(model.predict_risk(X, (0, 1))) == {"moderate"}
    with pytest.raises(ValueError, match="not one of the classes"):
        model.predict_risk(X, positive="pd")


@pytest.mark.parametrize(
    "option",
    [
        {"n_rules": 1},
        {"n_rules": 2.5},
        {"alpha": -1},
        {"learning_rate": float("nan")},
        {"momentum": 1},
        {"n_steps": 0},
        {"class_weight": "even"},
        {"class_weight": {"PD": -1}},
    ],
    ids=str,
)
def test_bad_parameters(option, patients):
    with pytest.raises(ValueError, match=next(iter(option))):
        MFNNClassifier(**option).fit(*patients)


def test_a_missing_value_is_named(patients):
    X, y = patients
    with pytest.raises(ValueError, match="'jitter' has a missing value"):
        MFNNClassifier().fit(X.assign(jitter=np.nan), y)


def test_mfnn_keeps_up_with_logistic_regression_on_new_subjects(istanbul):
    X, y, groups = (part.to_numpy() for part in istanbul)
    models = MFNNClassifier(), make_pipeline(StandardScaler(), LogisticRegression())
    aucs = []
    for train, test in StratifiedGroupKFold(5, shuffle=True, random_state=0).split(X, y, groups):
        selector = pdfast.BeamSelector(min_features=10, max_features=10)
        chosen = selector.fit(X[train], y[train], groups=groups[train]).transform(X)
        fitted = [model.fit(chosen[train], y[train]) for model in models]
        aucs.append([roc_auc_score(y[test], m.predict_proba(chosen[test])[:, 1]) for m in fitted])
    mfnn, logistic = np.mean(aucs, axis=0)
    assert mfnn > logistic - 0.02


@both
def test_a_diverging_descent_is_refused(Model):
    with pytest.raises(ValueError, match="diverged at learning_rate=10000"):
        Model(learning_rate=10_000).fit(*moons(60, 0))


@both
def test_float32_steps_on_a_wide_table_change_no_answer(Model, monkeypatch):
    X = np.random.default_rng(0).normal(size=(60, 600))
    model, y = Model(n_steps=50), X[:30, :50].sum(axis=1) > 0
    quick = model.fit(X[:30], y).predict_proba(X)
    monkeypatch.setattr("pdfast.models.rules.network._WIDE", np.inf)
    assert_allclose(quick, model.fit(X[:30], y).predict_proba(X), atol=1e-5)
