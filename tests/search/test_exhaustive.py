import itertools
import json
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfast
from pdfast.criteria import LDEFS, Problem
from pdfast.criteria.base import to_batch
from pdfast.search.exact.bounded import BoundedSearch
from pdfast.search.exact.enumeration import Enumeration
from pdfast.search.exact.feature_tree import cluster_units
from pdfast.search.space import Space
from pdfast.search.top_list import TopList
from tests.search.helpers import (
    MeanGap,
    assert_ranking,
    brute_force,
    hard_table,
    noise,
    plain_scorer,
    planted,
)


@pytest.fixture(scope="module")
def reference(data_folder):
    return lambda name: json.loads((data_folder.parent / "reference" / name).read_text())


def assert_reference(result, rows, scores, tolerance):
    assert result.exact
    assert result.ranking["indices"].tolist() == [tuple(row["indices"]) for row in rows]
    np.testing.assert_allclose(result.ranking["score"], scores, atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    "case", ["istanbul, max_features=3", "istanbul, max_features=3, groups=id", "oxford, all sizes"]
)
def test_reference_rankings(request, reference, case):
    rows = reference("ldefs_top10.json")[case]
    X, y, groups = request.getfixturevalue(case.partition(",")[0])
    result = pdfast.exhaustive_select(X, y, groups=groups if "groups" in case else None)
    assert_reference(result, rows, [row["score"] for row in rows], 1e-4)
    assert list(result.features) == rows[0]["features"]


def test_oxford_by_bic(reference, oxford):
    rows = reference("oxford_bic_top10.json")
    result = pdfast.exhaustive_select(oxford.X, oxford.y, criterion="bic")
    assert_reference(result, rows, [-row["bic"] for row in rows], 1e-3)
    assert result.n_subsets == 4_194_303


@pytest.mark.parametrize("criterion", ["ldefs", "aic", "ebic"])
def test_all_sizes_groups_and_fixed_equal_brute_force(criterion):
    X, y, _ = hard_table("heavy tails", 4)
    units = [(0, 9), (1,), (2, 3, 4), (5,), (6,), (7,), (8,), (10,)]
    rows = brute_force(X, plain_scorer(X, y, None, criterion), range(2, 9), units, fixed=[6])
    options = {"feature_groups": [[0, 9], [2, 3, 4]], "fixed_features": [6], "min_features": 2}
    assert_ranking(pdfast.exhaustive_select(X, y, criterion=criterion, **options), rows)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_users_criterion_is_enumerated(n_jobs):
    X, y = planted(n_columns=9)
    rows = brute_force(X, MeanGap().prepare(Problem.check(X, y)), range(1, 10))
    result = pdfast.exhaustive_select(X, y, criterion=MeanGap(), n_jobs=n_jobs)
    assert_ranking(result, rows)
    assert (result.engine, result.n_fitted, result.exact) == ("python", 511, True)
    each = pdfast.exhaustive_select(X, y, criterion=MeanGap(), n_jobs=n_jobs, top=1, per_size=True)
    best_of_size = {size: subset for subset, size, _ in reversed(rows)}
    assert set(each.ranking["indices"]) == set(best_of_size.values())


@pytest.mark.parametrize(("n_columns", "size"), [(22, 22), (26, 26), (100, 5), (753, 3), (1000, 2)])
def test_automatic_size(n_columns, size):
    assert pdfast.exhaustive_select(*noise(400, n_columns), time_limit=0).max_features == size


def test_too_many_subsets_to_enumerate_are_refused_before_any_work():
    class NeverPrepared:
        def prepare(self, problem):
            raise AssertionError

    count = sum(math.comb(300, k) for k in range(1, 12))
    with pytest.raises(ValueError, match=f"{count:,} subsets.*max_features.*screen.*beam_select"):
        pdfast.exhaustive_select(*noise(50, 300), max_features=11, criterion=NeverPrepared())
    with pytest.raises(ValueError, match=r"e\+6020 subsets"):
        pdfast.exhaustive_select(*noise(4, 20_000), max_features=None, criterion=MeanGap())


@pytest.mark.parametrize("criterion", ["ldefs", "ebic"])
def test_a_search_past_64_bits_counts_exactly(criterion):
    X, y = planted(n_rows=2000, n_columns=66)
    result = pdfast.exhaustive_select(X, y, criterion=criterion, max_features=None, top=1)
    assert (result.indices, result.n_subsets, result.exact) == ((1, 4), 2**66 - 1, True)


def test_memory_does_not_grow_with_the_number_of_subsets():
    def peak(n_columns):
        X, y = noise(200, n_columns)
        tracemalloc.start()
        pdfast.exhaustive_select(X, y, criterion="aic", n_jobs=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(12)  # imports
    assert peak(22) < peak(12) + 500_000


@pytest.mark.parametrize("criterion", ["ldefs", "aic", "bic"])
def test_separation(criterion):
    result = pdfast.exhaustive_select([[-2], [-1], [1], [2]], [0, 0, 1, 1], criterion=criterion)
    assert math.isfinite(result.score)
    assert ("Complete separation" in str(result)) == (criterion != "ldefs")
    if criterion == "aic":
        assert result.score == -4


@given(st.integers(5, 9), st.integers(1, 5), st.integers(0, 5), st.integers(2, 30), st.booleans())
def test_splitting_parts_the_space(n_columns, least, extra, n_parts, bounded):
    problem = Problem.check(*planted(20, n_columns))
    nothing = dict.fromkeys(["fixed_features", "feature_groups", "screen"])
    space = Space(problem, min_features=least, max_features=least + extra, **nothing)
    scorer = LDEFS().prepare(problem)
    strategy = Enumeration(scorer, space)
    if bounded:
        strategy = BoundedSearch(scorer, scorer, space, cluster_units(scorer, space), to_batch([]))
    early = TopList(1000, False)
    pieces = strategy.split(strategy.whole()[0], n_parts, early)
    seen = early.state()["subsets"]
    for piece in pieces:
        found, count = TopList(1000, False), strategy.count(piece)
        while piece is not None:
            piece = strategy.cover(piece, 0, found, found.cutoffs(space.max_picks))
        assert len(found.state()["subsets"]) == count
        seen += found.state()["subsets"]
    sizes = range(least, least + extra + 1)
    expected = [s for size in sizes for s in itertools.combinations(range(n_columns), size)]
    assert sorted(seen) == sorted(expected)


@pytest.mark.parametrize("added", ["zeros", "copies", "one-hot"])
def test_interchangeable_columns_still_prune(added):
    X, y = planted(n_rows=300)
    extra = {"zeros": np.zeros((300, 150)), "copies": np.tile(X[:, [1]], 150)}
    X = np.hstack([X, extra.get(added, np.eye(150)[np.arange(300) % 150])])
    result = pdfast.exhaustive_select(X, y, max_features=5, top=3, time_limit=60)
    assert result.indices[:2] == (1, 4)
    assert result.exact
    assert result.n_fitted < 50_000


def test_sizes_that_only_copies_could_fill():
    X, y = planted(n_columns=7)
    X = np.hstack([X, -X, 2 * X])
    result = pdfast.exhaustive_select(X, y, per_size=True, top=1, time_limit=60)
    assert result.exact
    assert sorted(result.ranking["size"]) == list(range(1, 8))
    with pytest.raises(ValueError, match="two copies"):
        pdfast.exhaustive_select(X, y, min_features=8)
