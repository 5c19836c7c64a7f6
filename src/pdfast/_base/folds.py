"""Turn a `cv` argument into folds that never put one subject on both sides."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold
from sklearn.utils import check_random_state

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The positions of the training rows and of the test rows."""


def make_folds(
    cv: Any,
    y: ArrayLike,
    groups: ArrayLike | None,
    random_state: Any = None,
    *,
    X: ArrayLike | None = None,
    continuous: bool = False,
) -> list[Fold]:
    """Return the (train, test) row positions that `cv` stands for.

    Parameters
    ----------
    cv : int, splitter or iterable of (train, test)
        An integer asks for that many stratified folds, of whole subjects when there are groups.
        It is capped at the number of subjects in the rarest class.
    y : array of shape (n_rows,)
        The class labels.
    groups : array of shape (n_rows,) or None
        Each row's subject. Folds that put a subject on both sides are refused.
    random_state : int, RandomState or None
        Shuffles the subjects of an integer `cv`. None keeps their order.
    X : array of shape (n_rows, n_columns), optional
        Handed to a splitter, for the few that read it.
    continuous : bool, default=False
        Whether y is a continuous target. An integer `cv` is then neither stratified nor shuffled.

    Examples
    --------
    >>> from pdfast._base.folds import make_folds
    >>> folds = make_folds(5, y=[0, 0, 0, 1, 1, 1], groups=["a", "a", "b", "c", "d", "d"])
    >>> [test.tolist() for train, test in folds]
    [[0, 1, 3], [2, 4, 5]]
    """
    labels = np.asarray(y)
    subjects = None if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise ValueError(f"cv must be at least 2 folds, not {cv}.")
        if continuous:
            return _plain_folds(int(cv), labels, subjects)
        return _stratified_folds(int(cv), labels, subjects, random_state)

    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise TypeError(
            f"cv must be a number of folds, a splitter or a list of (train, test), not {cv!r}."
        )
    with warnings.catch_warnings():
        # The check below says more than scikit-learn's warning, and only when it matters.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        table = np.zeros((len(labels), 1)) if X is None else X
        pairs = list(cv.split(table, labels, groups) if hasattr(cv, "split") else cv)
    if not pairs:
        raise ValueError("cv gave no folds. A generator can be used once only: pass a list.")
    folds = [(_rows(train, len(labels)), _rows(test, len(labels))) for train, test in pairs]
    _refuse_empty_sides(folds, type(cv).__name__ if hasattr(cv, "split") else "cv")
    if subjects is not None:
        _refuse_shared_subjects(folds, subjects)
    return folds


def _plain_folds(n_folds: int, y: NDArray[Any], subjects: NDArray[np.intp] | None) -> list[Fold]:
    if subjects is None:
        return list(KFold(min(n_folds, len(y))).split(y))
    if not subjects.any():
        raise ValueError("There is only one subject, who cannot be both learned and tested.")
    return list(GroupKFold(min(n_folds, int(subjects.max()) + 1)).split(y, y, subjects))


def _stratified_folds(
    n_folds: int, y: NDArray[Any], subjects: NDArray[np.intp] | None, random_state: Any
) -> list[Fold]:
    classes, codes = np.unique(y, return_inverse=True)
    owners = np.arange(len(y)) if subjects is None else subjects
    counts = np.bincount(np.unique(owners * len(classes) + codes) % len(classes))
    if counts.min() < 2:
        raise ValueError(
            f"Class {classes.tolist()[counts.argmin()]!r} has only one "
            f"{'row' if subjects is None else 'subject'}, so it cannot be both learned and "
            "tested. Drop that class, merge it with another or add data."
        )
    n_folds = min(n_folds, int(counts.min()))
    if subjects is None:
        shuffle = random_state is not None
        return list(
            StratifiedKFold(n_folds, shuffle=shuffle, random_state=random_state).split(y, y)
        )
    if random_state is not None:
        subjects = check_random_state(random_state).permutation(subjects.max() + 1)[subjects]
    by_class = np.zeros((subjects.max() + 1, len(classes)))
    np.add.at(by_class, (subjects, codes), 1)
    fold = _deal(by_class, n_folds)[subjects]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]


def _deal(counts: NDArray[np.float64], n_folds: int) -> NDArray[np.intp]:
    """Return each subject's fold as StratifiedGroupKFold does, from their rows in each class.

    That takes a millisecond a subject, since it tries the folds one by one. Checkpoints rest on
    its folds, so the arithmetic, whose rounding breaks ties, must stay as it is.
    """
    totals, filled = counts.sum(axis=0), np.zeros((n_folds, counts.shape[1]))
    trials, sizes = np.eye(n_folds)[..., None], [0.0] * n_folds
    folds = np.empty(len(counts), np.intp)
    for subject in np.argsort(-counts.std(axis=1), kind="stable"):
        spreads = ((filled + trials * counts[subject]) / totals).std(axis=1).mean(axis=1).tolist()
        best = 0
        for k, spread in enumerate(spreads):
            tied = spread - spreads[best] <= 1e-8 + 1e-5 * spreads[best]
            if spread < spreads[best] or (tied and sizes[k] < sizes[best]):
                best = k
        filled[best] += counts[subject]
        folds[subject], sizes[best] = best, filled[best].sum()
    return folds


def _rows(side: ArrayLike, n_rows: int) -> NDArray[np.intp]:
    try:
        rows = np.arange(n_rows)[np.asarray(side)] if np.size(side) else np.arange(0)
    except IndexError as error:
        raise ValueError(f"A fold of cv does not fit a table of {n_rows} rows: {error}.") from None
    if rows.ndim != 1:
        raise ValueError("Each fold of cv needs a list of training rows and a list of test rows.")
    return rows


def _refuse_empty_sides(folds: list[Fold], source: str) -> None:
    for number, (train, test) in enumerate(folds, 1):
        if not len(train) or not len(test):
            raise ValueError(
                f"Fold {number} of the {len(folds)} from {source} has no "
                f"{'test' if len(train) else 'training'} rows: it is empty. Ask for fewer folds, "
                "or use an integer cv, which is capped at what the table can fill."
            )


def _refuse_shared_subjects(folds: list[Fold], subjects: NDArray[np.intp]) -> None:
    for number, (train, test) in enumerate(folds, 1):
        shared = np.isin(subjects[test], subjects[train])
        if shared.any():
            raise ValueError(
                f"Fold {number} of cv has one subject in both its training and its test rows (see "
                f"row {test[shared.argmax()]}), which inflates the score. Use an integer cv, or a "
                "splitter that keeps subjects whole: StratifiedGroupKFold, GroupKFold or "
                "LeaveOneGroupOut."
            )
