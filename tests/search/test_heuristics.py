"""Beam and genetic search."""

import numpy as np
import pytest

import pdfast
from pdfast.criteria import Problem
from tests.search.helpers import MeanGap, hard_table, noise, planted, same_ranking


class Recorded(MeanGap):
    """Keeps every subset that it scores."""

    def prepare(self, problem):
        score, seen = super().prepare(problem), vars(self).setdefault("seen", [])
        return lambda subset: seen.append(subset) or score(subset)


def test_beam_finds_the_istanbul_winners(istanbul):
    result = pdfast.beam_select(istanbul.X, istanbul.y, max_features=4, top=1, per_size=True)
    assert result.ranking["indices"].tolist()[:2] == [(135, 418, 425, 475), (135, 418, 426)]
    assert not result.exact


def test_a_beam_of_one_without_swaps_is_forward_selection():
    X, y, _ = hard_table("signal", 0)
    chosen = ()
    for _ in range(4):
        options = [(*chosen, j) for j in range(11) if j not in chosen]
        chosen = options[pdfast.score_subsets(X, y, options, criterion="aic").argmax()]
    sizes = {"min_features": 4, "max_features": 4}
    result = pdfast.beam_select(X, y, criterion="aic", width=1, swaps=False, **sizes)
    assert result.indices == tuple(sorted(chosen))
    assert set(result.ranking["size"]) == {4}
    assert result.history["size"].tolist() == [1, 2, 3, 4]


def test_swaps_undo_a_greedy_mistake():
    X, y = planted(n_rows=400)
    X[:, 0] = X[:, 1] - X[:, 4] + 0.7 * X[:, 0]  # the best single column, and in no best pair
    options = {"max_features": 2, "width": 1}
    assert 0 in pdfast.beam_select(X, y, swaps=False, **options).indices
    assert pdfast.beam_select(X, y, **options).indices == (1, 4)


def test_a_wide_beam_is_exhaustive():
    X, y, _ = hard_table("heavy tails", 0, n_columns=8)
    wide, exact = pdfast.beam_select(X, y, width=70), pdfast.exhaustive_select(X, y)
    assert wide.ranking["indices"].equals(exact.ranking["indices"])


@pytest.mark.parametrize("least", [1, 7])
def test_every_individual_respects_the_sizes(least):
    criterion = Recorded()
    sizes = {"min_features": least, "max_features": 10}
    result = pdfast.genetic_select(
        *noise(40, 753), criterion=criterion, mutation=0.9, random_state=0, n_jobs=1, **sizes
    )
    assert {len(subset) for subset in criterion.seen} <= set(range(least, 11))
    assert len(set(criterion.seen)) == len(criterion.seen) == result.n_subsets > 300


def test_no_operators_no_new_individual():
    result = pdfast.genetic_select(
        *planted(n_columns=40), criterion="ldefs", crossover=0, mutation=0, random_state=0
    )
    assert set(result.history["n_subsets"]) == {50}
    assert len(result.history) == 11  # patience


@pytest.mark.parametrize("criterion", ["ldefs", "logistic", "knn", "naive_bayes"])
def test_one_seed_one_history(criterion):
    X, y = planted(n_columns=40)
    one, two, other = (
        pdfast.genetic_select(X, y, criterion=criterion, generations=8, random_state=s, n_jobs=n)
        for s, n in [(3, 1), (3, 2), (4, 1)]
    )
    assert one.history.equals(two.history)
    assert same_ranking(one, two)
    assert not one.history.equals(other.history)


def test_elitism_and_history():
    X, y = planted(n_columns=30)
    result = pdfast.genetic_select(X, y, criterion="ldefs", patience=None, random_state=0)
    assert result.history["generation"].tolist() == list(range(41))
    assert result.history["best"].is_monotonic_increasing
    assert result.history["best"].iloc[-1] == result.score
    assert result.indices == (1, 4)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_generators_as_seeds(make):
    X, y = planted()
    first, second = (
        pdfast.genetic_select(X, y, criterion="aic", random_state=make(0)) for _ in "ab"
    )
    assert first.history.equals(second.history)


@pytest.mark.parametrize("select", [pdfast.beam_select, pdfast.genetic_select])
def test_a_users_criterion_in_processes(select):
    X, y = planted()
    result = select(X, y, criterion=MeanGap(), max_features=3, n_jobs=2)
    assert result.score == MeanGap().prepare(Problem.check(X, y))(result.indices)


@pytest.mark.parametrize(
    "option", [{"population": 1}, {"mutation": 2}, {"elite": 50}, {"patience": 0}]
)
def test_bad_genetic_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        pdfast.genetic_select(*planted(), **option)
