from itertools import combinations

import numpy as np
import pytest

import pdfast
from pdfast.criteria import Problem
from pdfast.criteria.likelihood import squares
from pdfast.evidence import permutations
from pdfast.evidence.null_labels import NullLabels
from tests.evidence.simulation import null_rates, planted_rates

SEED = int(np.random.SeedSequence(0).generate_state(3)[0])


def labels_of(X, y, groups=None, covariates=None, **keywords):
    problem = Problem.check(X, y, groups, covariates=covariates, **keywords)
    held = problem.X[:, list(problem.covariates)]
    return NullLabels(problem, (held - held.mean(axis=0)) / held.std(axis=0), SEED)


def weak_table(n_classes, seed):
    """Columns in close pairs, whose differences a forward selection overlooks."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(50), rng.integers(1, 4, 50))
    X = rng.normal(size=(50, 12))[groups] + 0.3 * rng.normal(size=(len(groups), 12))
    X[:, 1::2] = X[:, ::2] + 0.5 * X[:, 1::2]
    return X, rng.permutation(np.arange(50) % n_classes)[groups], groups


@pytest.mark.parametrize("criterion", [pdfast.criteria.LDEFS(threshold=0.2, C=10), "bic"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("covariates", [None, [11]])
def test_the_p_value_is_that_of_a_loop_of_searches(criterion, n_classes, covariates):
    X, y, groups = weak_table(n_classes, n_classes)
    X[:, 0] += 0.25 * y
    options = {"groups": groups, "covariates": covariates, "criterion": criterion, "n_jobs": 1}
    evidence = pdfast.assess(X, y, max_features=3, permutations=19, **options)
    labels = labels_of(X, y, groups, covariates)
    results = [
        pdfast.exhaustive_select(X, drawn, max_features=3, top=1, **options)
        for drawn in [y, *map(labels.draw, range(19))]
    ]
    leads = np.array([result.score - result.empty_score for result in results])
    assert evidence.p_value == (leads >= leads[0] - 1e-7).mean()
    found = evidence.permuted_scores - evidence.selection.empty_score
    assert (found <= leads[1:] + 1e-6).all()
    assert np.array_equal(evidence.permuted_scores >= evidence.tested_score, leads[1:] >= leads[0])


@pytest.mark.parametrize("criterion", [pdfast.criteria.LDEFS(threshold=0.2, C=10), "bic"])
@pytest.mark.parametrize("covariates", [None, [11]])
@pytest.mark.parametrize("stored_columns", [0, 100], ids=["no_gram", "gram"])
def test_a_continuous_targets_p_value_is_a_loops(
    criterion, covariates, stored_columns, monkeypatch
):
    monkeypatch.setattr(squares, "STORED_COLUMNS", stored_columns)
    X, _, groups = weak_table(2, 0)
    y = np.random.default_rng(1).normal(size=len(X)) + 0.3 * X[:, 0] + X[:, 11] * bool(covariates)
    options = {"groups": groups, "covariates": covariates, "criterion": criterion, "n_jobs": 1}
    evidence = pdfast.assess(X, y, max_features=3, permutations=19, **options)
    draws = [y, *map(labels_of(X, y, groups, covariates).draw, range(19))]
    results = [pdfast.exhaustive_select(X, drawn, max_features=3, **options) for drawn in draws]
    leads = np.array([result.score - result.empty_score for result in results])
    assert evidence.p_value == (leads >= leads[0]).mean()
    found = evidence.permuted_scores - evidence.selection.empty_score
    assert (found <= leads[1:] + 1e-6).all()
    assert np.isclose(found, leads[1:]).mean() > 0.5
    untested = pdfast.assess(X, y, max_features=3, permutations=0, **options)
    assert evidence.inclusion.equals(untested.inclusion)


def test_the_p_value_is_that_of_a_loop_on_real_columns(istanbul):
    X, groups = istanbul.X.iloc[:240, ::6], istanbul.groups[:240]
    y = np.repeat(np.random.default_rng(6).permutation(80) < 50, 3)
    options = {"groups": groups, "max_features": 3, "n_jobs": 1, "top": 1}
    options["criterion"] = pdfast.criteria.LDEFS(threshold=0.3)
    labels, evidence = labels_of(X, y, groups), pdfast.assess(X, y, permutations=19, **options)
    scores = np.array(
        [pdfast.exhaustive_select(X, labels.draw(i), **options).score for i in range(19)]
    )
    assert 0.05 < evidence.p_value == (1 + (scores >= evidence.selection.score).sum()) / 20 < 1


def test_the_permutations_stop_once_the_p_value_cannot_be_small():
    X, y, groups = weak_table(2, 0)
    evidence = pdfast.assess(X, y, groups=groups, n_jobs=1)
    reached = evidence.permuted_scores >= evidence.tested_score
    assert (reached.sum(), reached[-1], evidence.p_value) == (50, True, 50 / len(reached))
    assert str(evidence).startswith("Nothing is established")
    assert evidence.signals.empty
    assert not evidence.effects["established"].any()


def test_a_long_wait_is_announced_once(monkeypatch):
    monkeypatch.setattr(permutations, "FORECAST_SECONDS", -1)
    monkeypatch.setattr(permutations, "LONG_SECONDS", -1)
    X, y, groups = weak_table(2, 0)
    with pytest.warns(UserWarning, match="19 permutations may take .* lower permutations") as said:
        pdfast.assess(X, y, groups=groups, permutations=19, n_jobs=1)
    assert [warning.filename for warning in said] == [__file__]


def test_the_tested_size_does_not_depend_on_the_labels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 900))
    y = X[:, :3].sum(axis=1) > 0
    evidence = pdfast.assess(X, y, permutations=19, n_jobs=1)
    assert (evidence.selection.max_features, evidence.selection.indices) == (900, (0, 1, 2))
    assert evidence.tested_size == 2
    assert evidence.tested_score == pdfast.exhaustive_select(X, y, max_features=2).score


def test_subjects_keep_one_label_and_the_classes_their_subjects():
    X, y, groups = weak_table(3, 1)
    order = np.random.default_rng(0).permutation(len(y))
    labels, first = labels_of(X, y[order], groups[order]), np.unique(groups, return_index=True)[1]
    draws = [labels.draw(i)[np.argsort(order)] for i in range(20)]
    for drawn in draws:
        assert np.array_equal(drawn, drawn[first][groups])
        assert sorted(drawn[first]) == sorted(y[first])
    assert all((a != b).any() for a, b in combinations(draws, 2))


def test_a_before_and_after_design_can_be_significant():
    rng = np.random.default_rng(0)
    y, groups = np.tile([0, 1], 60), np.repeat(np.arange(60), 2)
    X = rng.normal(size=(120, 5)) + np.outer(y, [2, 0, 0, 0, 0])
    assert pdfast.assess(X, y, groups=groups, permutations=39).p_value == 1 / 40


def test_null_labels_keep_their_link_to_the_covariates():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = 2 * X[:, 0] + 2 * X[:, 1] + rng.logistic(size=400) > 0
    labels = labels_of(X, y, covariates=[0])
    links = np.mean([np.corrcoef(labels.draw(i), X.T)[0, 1:] for i in range(30)], axis=0)
    assert links == pytest.approx([np.corrcoef(y, X[:, 0])[0, 1], 0], abs=0.05)


@pytest.mark.parametrize(("age", "continuous"), [(False, False), (True, False), (True, True)])
def test_no_effect_is_seldom_called_one(oxford, age, continuous):
    rates = null_rates(oxford.X, oxford.groups, 30, 8, age=age, continuous=continuous)
    assert max(rates.values()) <= 4 / 30


def test_age_misleads_unless_it_is_a_covariate(oxford):
    assert null_rates(oxford.X, None, 5, 8, age=True, adjust=False)["any signal"] == 1


def test_planted_features_are_found(istanbul):
    rates = planted_rates(istanbul.X[::3], None, 10, 20, most_kurtosis=14)
    assert min(rates.values()) >= 0.8
