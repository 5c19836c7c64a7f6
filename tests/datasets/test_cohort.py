import numpy as np
import pytest

import pdfast
from pdfast.datasets import make_voice_cohort


def test_the_cohort_has_istanbuls_shape_and_vices():
    cohort = make_voice_cohort()
    spreads = cohort.X.std()
    assert cohort.X.shape == (756, 753)
    assert cohort.groups.value_counts().tolist() == [3] * 252
    assert cohort.y.groupby(cohort.groups).mean().value_counts().to_dict() == {1: 188, 0: 64}
    assert spreads.max() / spreads.min() > 1e20
    assert (cohort.X / spreads).kurt().median() > 10
    assert (np.triu(np.corrcoef(cohort.X.T), 1) > 0.99).sum() > 30


def test_it_is_always_labelled_as_simulated():
    cohort = make_voice_cohort(10, 5)
    assert cohort.simulated
    assert cohort.X.attrs["simulated"]
    assert cohort.to_dict()["simulated"]
    assert "simulated" in str(cohort)


def test_the_seed_decides_the_table():
    first, again, other = (make_voice_cohort(10, 40, random_state=s).X for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(("n_features", "n_planted"), [(1, 0), (1, 1), (3, 3), (19, 2)])
def test_small_shapes_work(n_features, n_planted):
    cohort = make_voice_cohort(4, n_features, n_planted=n_planted)
    assert (cohort.X.columns.nunique(), len(cohort.planted)) == (n_features, n_planted)
    assert cohort.y.nunique() == 2


def test_impossible_shapes_are_refused():
    with pytest.raises(ValueError, match="n_planted"):
        make_voice_cohort(n_features=2)


@pytest.mark.parametrize("seed", range(3))
def test_an_exact_search_finds_the_planted_features(seed):
    cohort = make_voice_cohort(n_features=100, random_state=seed)
    result = pdfast.exhaustive_select(cohort.X, cohort.y, groups=cohort.groups, max_features=3)
    assert tuple(result.features) == cohort.planted
