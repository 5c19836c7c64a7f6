import numpy as np
import pytest
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
)

from pdfast._base.folds import make_folds

GROUPS = np.repeat(np.arange(40), 3)
Y = (GROUPS % 4 == 0).astype(int)


def as_lists(folds):
    return [(train.tolist(), test.tolist()) for train, test in folds]


def test_an_integer_means_scikit_learns_unshuffled_stratified_folds():
    assert as_lists(make_folds(5, Y, None)) == as_lists(StratifiedKFold(5).split(Y, Y))
    by_subject = StratifiedGroupKFold(5).split(Y, Y, GROUPS)
    assert as_lists(make_folds(5, Y, GROUPS)) == as_lists(by_subject)


@pytest.mark.parametrize("n_classes", [1, 2, 9])
@pytest.mark.parametrize("mixed", [False, True])
def test_uneven_subjects_are_dealt_as_scikit_learn_deals_them(n_classes, mixed):
    rng = np.random.default_rng(n_classes)
    for n_folds in (2, 5, 10):
        groups = rng.permutation(np.repeat(np.arange(90), rng.integers(1, 5, 90)))
        y = (groups + mixed * rng.integers(2, size=len(groups))) % n_classes
        expected = StratifiedGroupKFold(n_folds).split(y, y, groups)
        assert as_lists(make_folds(n_folds, y, groups)) == as_lists(expected)


def test_the_rarest_class_caps_the_folds():
    assert len(make_folds(25, Y, GROUPS)) == 10
    assert len(make_folds(50, Y, None)) == 30


def test_a_seed_shuffles_subjects_and_keeps_the_strata():
    folds = make_folds(5, Y, GROUPS, random_state=0)
    assert as_lists(folds) == as_lists(make_folds(5, Y, GROUPS, random_state=0))
    assert as_lists(folds) != as_lists(make_folds(5, Y, GROUPS, random_state=1))
    for train, test in folds:
        assert np.bincount(Y[test]).tolist() == [18, 6]
        assert not set(GROUPS[train]) & set(GROUPS[test])


def test_masks_become_positions():
    test = GROUPS < 2
    assert as_lists(make_folds([(~test, test)], Y, GROUPS)) == [([*range(6, 120)], [*range(6)])]


def test_a_splitter_that_splits_a_subject_is_refused():
    with pytest.raises(ValueError, match=r"one subject in both.*StratifiedGroupKFold"):
        make_folds(KFold(5, shuffle=True, random_state=0), Y, GROUPS)
    assert len(make_folds(GroupKFold(4), Y, GROUPS)) == 4


@pytest.mark.parametrize(
    ("cv", "error", "message"),
    [
        (1, ValueError, "at least 2"),
        (2.5, TypeError, "number of folds"),
        ("loso", TypeError, "number of folds"),
        ([], ValueError, "no folds"),
        ([([0, 1], [500])], ValueError, "120 rows"),
        ([([0, 1], [])], ValueError, "test rows"),
    ],
)
def test_bad_cv_is_explained(cv, error, message):
    with pytest.raises(error, match=message):
        make_folds(cv, Y, None)


def test_a_class_of_one_subject_is_named():
    with pytest.raises(ValueError, match="Class 'PD' has only one subject"):
        make_folds(5, np.where(GROUPS == 0, "PD", "HC"), GROUPS)
