"""The pruned search against a plain float64 brute force."""

import numpy as np
import pytest

import pdfast
from pdfast.criteria import LDEFS
from pdfast.criteria.likelihood import logistic_bounds
from pdfast.search.exact import feature_tree
from tests.search.helpers import (
    KINDS,
    assert_ranking,
    brute_force,
    hard_table,
    noise,
    plain_scorer,
    same_ranking,
)


@pytest.mark.parametrize("criterion", ["ldefs", "bic"])
@pytest.mark.parametrize("kind", KINDS)
def test_equals_brute_force(kind, criterion):
    X, y, groups = hard_table(kind, seed=1)
    rows = brute_force(X, plain_scorer(X, y, groups, criterion), [1, 2, 3])
    one, two = (
        pdfast.exhaustive_select(X, y, groups=groups, criterion=criterion, max_features=3, n_jobs=n)
        for n in (1, 2)
    )
    assert_ranking(one, rows)
    assert same_ranking(one, two)
    assert one.exact
    assert one.n_subsets == 11 + 55 + 165


@pytest.mark.parametrize("seed", range(66))
def test_pruning_loses_nothing(seed):
    """Larger tables and random options, against the same search with nothing to prune on."""
    rng = np.random.default_rng(seed)
    n_columns, most = [(13, 13), (22, 4), (34, 3), (110, 2)][rng.integers(4)]
    X, y, groups = hard_table(KINDS[seed % len(KINDS)], seed, n_columns)
    options = {
        "groups": groups,
        "criterion": ["ldefs", "aic", "bic", "ebic", LDEFS(0.2, 0.02), LDEFS(C=500)][seed % 6],
        "min_features": int(rng.integers(1, 3)),
        "max_features": most,
        "fixed_features": [None, None, [5]][rng.integers(3)],
        "feature_groups": [None, None, [[0, 9], [2, 4, 6]]][rng.integers(3)],
    }
    everything = pdfast.exhaustive_select(X, y, top=10_000, **options).ranking
    top, per_size = int(rng.choice([1, 5, 30])), bool(rng.integers(2))
    pruned = pdfast.exhaustive_select(X, y, top=top, per_size=per_size, **options).ranking
    expected = (everything.groupby("size") if per_size else everything).head(top)
    assert len(everything) < 10_000
    assert pruned.equals(expected.reset_index(drop=True))


def ranking_of_all(X, y, **options):
    """A list this long is never full, so nothing is pruned."""
    return pdfast.exhaustive_select(X, y, top=100_000, **options).ranking


def weak_case(seed):
    """A table with no strong feature, where scans and pinned rows do the pruning."""
    rng = np.random.default_rng(seed)
    n_rows, n_columns = int(rng.choice([25, 70, 200])), 36
    X = rng.normal(size=(n_rows, n_columns))
    X = [X, np.exp(X), np.round(X / 2), X + rng.normal(size=(n_rows, 1))][rng.integers(4)]
    labels = [np.arange(n_rows) % 2, np.arange(n_rows) % 4, np.arange(n_rows) < 5]
    options = {
        "criterion": [LDEFS(), LDEFS(C=30), LDEFS(C=0.05), "aic"][seed % 4],
        "min_features": int(rng.choice([1, 3])),
        "sample_weight": [None, rng.exponential(size=n_rows)][rng.integers(2)],
        "covariates": [None, None, [7]][rng.integers(3)],
    }
    return X, labels[rng.integers(3)], options


@pytest.mark.parametrize("seed", range(16))
def test_weak_features_lose_nothing(seed):
    X, y, options = weak_case(seed)
    everything = ranking_of_all(X, y, max_features=3, **options)
    for top in (1, 10, 200):
        pruned = pdfast.exhaustive_select(X, y, max_features=3, top=top, **options)
        assert pruned.ranking.equals(everything.head(top))


def alike_case(seed, n_columns):
    """Every column measures one cause, so a fit on several beats every subset of them."""
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=300)
    X = cause[:, None] + rng.standard_t([30, 3][seed % 2], size=(300, n_columns))
    return X, 5 * cause + rng.logistic(size=300) > [0, 0, 4][seed % 3], rng


@pytest.mark.parametrize(("seed", "n_columns", "size"), [(0, 40, 3), (1, 40, 3), (2, 150, 2)])
def test_features_that_are_alike_lose_nothing(seed, n_columns, size):
    X, y, rng = alike_case(seed, n_columns)
    options = [{}, {"sample_weight": rng.exponential(size=300)}, {"covariates": [7]}][seed]
    everything = ranking_of_all(X, y, max_features=size, **options)
    for top in (1, 30):
        pruned = pdfast.exhaustive_select(X, y, max_features=size, top=top, **options)
        assert pruned.ranking.equals(everything.head(top))


def test_leaves_spare_the_fits_of_features_that_are_alike():
    result = pdfast.exhaustive_select(*alike_case(0, 100)[:2], max_features=3, n_jobs=1)
    assert result.n_fitted < result.n_subsets / 30


def test_a_scan_spares_the_fits_of_noise():
    X, y = noise(300, 100)
    result = pdfast.exhaustive_select(X, y, min_features=3, max_features=3, n_jobs=1)
    assert result.n_fitted < result.n_subsets / 180


@pytest.mark.parametrize("seed", range(8))
def test_perfect_fits_rank_by_size_and_position(seed):
    X, y = noise(10, 30, seed)
    options = {
        "criterion": ["aic", "bic", "ebic"][seed % 3],
        "max_features": 3,
        "min_features": [1, 3][seed // 4],
        "fixed_features": [None, [11]][seed % 2],
        "n_jobs": 1 + seed % 2,
    }
    everything = ranking_of_all(X, y, **options)
    for top in (1, 10, 100):
        assert pdfast.exhaustive_select(X, y, top=top, **options).ranking.equals(everything[:top])


def test_perfect_fits_that_would_lose_the_tie_are_not_fitted():
    result = pdfast.exhaustive_select(
        *noise(8, 150), criterion="aic", min_features=3, max_features=3
    )
    assert result.ranking["score"].nunique() == 1
    assert result.n_fitted < result.n_subsets / 10


def test_it_really_prunes():
    X, y, _ = hard_table("signal", 0, n_columns=100)
    result = pdfast.exhaustive_select(X, y, max_features=4)
    assert result.n_fitted < result.n_subsets / 100


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (logistic_bounds, "FLOAT32_LIMIT", 0),
        (logistic_bounds, "STORED_HESSIAN_BYTES", 0),
        (feature_tree, "CLUSTER_LIMIT", 7),
    ],
)
@pytest.mark.parametrize("kind", ["heavy tails", "three classes"])
def test_paths_for_large_tables_change_nothing(monkeypatch, module, name, value, kind):
    X, y, _ = hard_table(kind, 3, n_columns=120)
    usual = pdfast.exhaustive_select(X, y, max_features=3)
    monkeypatch.setattr(module, name, value)
    assert same_ranking(pdfast.exhaustive_select(X, y, max_features=3), usual)


def test_more_rows_than_one_chunk_of_a_sweep():
    rng = np.random.default_rng(0)
    X = rng.standard_t(2, size=(2500, 8))
    y = X[:, 0] / 8 + rng.logistic(size=2500) > 1
    rows = brute_force(X, plain_scorer(X, y), [1, 2, 3])
    assert_ranking(pdfast.exhaustive_select(X, y, max_features=3), rows)
