"""k-nearest neighbours in native code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfast._base.folds import Fold
from pdfast._kernels.cv import knn as cv_knn
from pdfast._kernels.cv.errors import Errors
from pdfast._kernels.cv.folded_table import (
    FoldedTable,
    Scaling,
    class_counts,
    filled,
    training_means,
)
from pdfast._kernels.cv.scoring_weights import Scoring
from pdfast._kernels.knn.distance_metrics import Distance, looks_continuous
from pdfast._kernels.knn.distances import vote
from pdfast._kernels.knn.neighbour_index import nearest_rows
from pdfast._kernels.knn.neighbour_layout import TREE_COLUMNS
from pdfast.criteria.base import Batch, Scorer, Subset, budget_for, to_subsets
from pdfast.criteria.cross_validated.kernel import fitted_scales
from pdfast.criteria.problem import Problem

# A tree beats measuring every pair beyond this many training rows, and this many per column.
_TALL_ROWS = 15_000
_ROWS_PER_COLUMN = 5_000

NOT_BY_DIFFERENCES = ("hamming", "cosine", "correlation")
_Floats = NDArray[np.float64]


class Neighbours(NamedTuple):
    """The parameters of KNNClassifier, KNeighborsClassifier or KNeighborsRegressor."""

    scaling: Scaling
    distance: Distance
    k: int
    by_distance: bool

    def __str__(self) -> str:
        name, p = self.distance
        details = name + f", p={p:g}" * (name == "minkowski") + ", weighted" * self.by_distance
        return f"{self.k}-nearest neighbours ({details})"

    def scorer(self, problem: Problem, folds: list[Fold], scoring: Scoring | Errors) -> Scorer:
        """Lay the table out for this metric."""
        if isinstance(scoring, Errors):
            return _RegressionScorer(self, problem.X, folds, scoring)
        kind = _HammingScorer if self.distance.name == "hamming" else _NeighboursScorer
        return kind(self, problem.X, problem.y, folds, scoring)


class _NeighboursScorer(Scorer):
    _errors: Errors | None = None

    def __init__(
        self,
        model: Neighbours,
        X: NDArray[np.float64],
        y: NDArray[np.intp],
        folds: list[Fold],
        scoring: Scoring,
        fills: _Floats | None = None,
    ) -> None:
        table = FoldedTable.lay_out(X, y, folds, model.scaling.with_std, fills)
        if model.scaling.scaler is not None:
            table = replace(
                table, scales=fitted_scales(model.scaling.scaler, X, table.fills, folds)
            )
        centres = table.centres if model.scaling.with_mean else np.zeros_like(table.centres)
        n_train = table.largest_training_set
        self._tree_size = 0
        if model.distance.name in NOT_BY_DIFFERENCES:
            # Under the others, the filter centres every column: it keeps digits and moves no row.
            table = replace(table, centres=centres)
        elif n_train > _TALL_ROWS:
            self._tree_size = min(TREE_COLUMNS, n_train // _ROWS_PER_COLUMN)
        ranks = np.zeros((len(folds), n_train), dtype=np.int32)
        for line, (train, _) in zip(ranks, folds, strict=True):
            line[: len(train)] = np.argsort(table.positions[train], kind="stable")
        self._model, self._ranks, self._centres = model, ranks, centres
        self._table, self._y, self._folds = table, y, folds
        self._scoring = scoring
        pairs = sum(len(train) * len(test) for train, test in folds)
        n_classes = scoring.counts.shape[1]  # Two need only half of each list of neighbours.
        self.budget = budget_for(300_000, pairs * (1 if n_classes == 2 else 3 + n_classes / 4), 2e6)

    def score(self, batch: Batch) -> NDArray[np.float64]:
        scores, (scaling, distance, k, by_distance) = np.empty(len(batch)), self._model
        settings = distance.code, distance.p, k, by_distance, scaling.with_std, self._ranks
        sizes = (batch >= 0).sum(axis=1)
        for alone in set((sizes == 1).tolist()):
            chosen = (sizes == 1) == alone
            scaler = self._centres, self._table.scales
            if alone:
                scaler = self._scaler_for_single(batch[chosen, 0])
            narrow = chosen & (sizes <= self._tree_size)
            rest = chosen & ~narrow
            scores[narrow] = [self._score_by_tree(s, *scaler) for s in to_subsets(batch[narrow])]
            found = cv_knn.score(
                self._table, self._scoring, batch[rest], *settings, *scaler, self._errors
            )
            scores[rest] = found if self._errors is None else self._errors.finish(found)
        return scores

    def explain_failure(self, subset: Subset) -> str:
        return (
            f"the {self._model.distance.name} metric cannot tell rows apart on these columns. "
            "Choose more columns or another metric, such as manhattan"
        )

    def _scaler_for_single(self, columns: NDArray[np.int32]) -> tuple[_Floats, _Floats]:
        """Scale these columns as StandardScaler scales a table of one column.

        NumPy sums such a table pairwise. That moves only the last bit, but the last bit decides
        between two neighbours at equal steps on either side of a rounded measurement.
        """
        table = self._table
        centres, scales = self._centres.copy(), table.scales.copy()
        lines = table.columns[columns]
        for fold, (train, _) in enumerate(self._folds):
            values = lines.take(table.positions[train], axis=1)
            values = filled(values.T, table.fills, fold, columns).T
            means = values.mean(axis=1)
            values -= means[:, None]
            squares = (values**2).sum(axis=1) - values.sum(axis=1) ** 2 / len(train)
            if self._model.scaling.with_mean:
                centres[fold, columns] = means
            if self._model.scaling.with_std:
                varies = table.variances[fold, columns] > 0
                scales[fold, columns[varies]] = np.sqrt(squares[varies] / len(train))
        return centres, scales

    def _score_by_tree(self, subset: Subset, centres: _Floats, scales: _Floats) -> float:
        """Score a narrow subset of a tall table by KNNClassifier's own search."""
        model, columns = self._model, list(subset)
        X = self._table.columns[columns].T[self._table.positions]
        neighbours = []
        for fold, (train, test) in enumerate(self._folds):
            Z = filled(X, self._table.fills, fold, columns) - centres[fold, columns]
            Z /= scales[fold, columns]
            found, rows = nearest_rows(Z[train], Z[test], model.k, model.distance)
            neighbours.append((found, train[rows]))
        return self._score_neighbours(neighbours)

    def _score_neighbours(self, neighbours: list[tuple[_Floats, NDArray[np.intp]]]) -> float:
        n_classes, by_distance = self._scoring.counts.shape[1], self._model.by_distance
        shares = [vote(found, self._y[rows], n_classes, by_distance) for found, rows in neighbours]
        return self._scoring.score([self._y[test] for _, test in self._folds], shares)


class _RegressionScorer(_NeighboursScorer):
    """To the kernel, the rows of a continuous target are all of one class."""

    _errors: Errors

    def __init__(self, model: Neighbours, X: _Floats, folds: list[Fold], errors: Errors) -> None:
        one_class = np.zeros(len(X), dtype=np.intp)
        sizes = Scoring.bind("accuracy", class_counts(one_class, errors.tests), 0, pooled=False)
        super().__init__(model, X, one_class, folds, sizes)
        self._errors = errors

    def _score_neighbours(self, neighbours: list[tuple[_Floats, NDArray[np.intp]]]) -> float:
        predictions = []
        for found, rows in neighbours:
            places = np.tile(np.arange(self._model.k), (len(rows), 1))  # Each is its own class.
            shares = vote(found, places, self._model.k, self._model.by_distance)
            predictions.append((shares * self._errors.y[rows]).sum(axis=1))
        return self._errors.score(predictions)


class _HammingScorer(_NeighboursScorer):
    """Fails the subsets on which KNNClassifier would warn: mostly continuous columns."""

    def __init__(
        self,
        model: Neighbours,
        X: _Floats,
        y: NDArray[np.intp],
        folds: list[Fold],
        scoring: Scoring,
    ) -> None:
        fills = training_means(X, folds)
        values = X if fills is None else np.vstack([X, fills])
        # Only equality counts, and whole numbers stay distinct in float32.
        numbers = np.column_stack([np.unique(x, return_inverse=True)[1] for x in values.T])
        cells, rest = np.split(np.where(np.isnan(values), np.nan, numbers), [len(X)])
        plain = model._replace(scaling=Scaling())
        super().__init__(plain, cells, y, folds, scoring, None if fills is None else rest)
        continuous = looks_continuous(filled(X, fills, 0))
        self._leanings = np.append(np.where(continuous, 1, -1), 0)  # 0 for the padding

    def score(self, batch: Batch) -> NDArray[np.float64]:
        scores = np.full(len(batch), np.nan)
        discrete = self._leanings[batch].sum(axis=1) <= 0
        scores[discrete] = super().score(batch[discrete])
        return scores

    def explain_failure(self, subset: Subset) -> str:
        return (
            "the hamming metric cannot tell rows apart: it only counts unequal values, and most "
            "of these columns look continuous. Choose another metric, such as manhattan"
        )
