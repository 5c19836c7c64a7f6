"""The k-nearest-neighbour classifier."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from pdfast._base.estimators import validate
from pdfast._base.inputs import check_aligned
from pdfast._base.labels import encode
from pdfast._base.options import check_count
from pdfast._kernels.cv.scoring_weights import Scoring
from pdfast._kernels.knn.distance_metrics import (
    METRICS,
    WEIGHTS,
    Distance,
    looks_continuous,
    resolve_metric,
)
from pdfast._kernels.knn.distances import vote
from pdfast._kernels.knn.neighbour_index import Floats, Indices, NeighbourIndex
from pdfast.execution import run_in_threads, worker_count
from pdfast.models.knn_pairwise import PairwiseIndex, needs_pairwise

_ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
_MOST_SPARSE_CELLS = 50_000_000
_SWEEP_SCORES = ("accuracy", "balanced_accuracy", "matthews_corrcoef")


class KNNClassifier(ClassifierMixin, BaseEstimator):
    """Classify each row by a vote of its nearest training rows.

    The neighbours are those of float64 arithmetic. Among equal distances the lower training
    index comes first, and a tied vote goes to the first of `classes_`.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many neighbours vote.
    weights : {"uniform", "distance"}, function or None, default="uniform"
        With "distance" a neighbour counts 1 / distance, and exact matches vote alone. A function
        turns an array of distances into an array of weights. None is "uniform".
    algorithm, leaf_size
        As in scikit-learn, they change no answer. The quickest search is chosen whatever they say.
    metric : str or function, default="minkowski"
        "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming" or "correlation",
        as SciPy defines them. A zero row under cosine, or a constant row under correlation, is at
        distance 1 from every row. scikit-learn's other metrics, "precomputed" and a function of
        two rows work too, but are slow.
    p : float, default=2
        Minkowski's exponent: any number above 0.
    metric_params : dict, optional
        For minkowski: "p", which replaces `p`, and "w", a weight for each column. For a
        metric of scikit-learn's, or a function: its keywords.
    n_jobs : int, optional
        Threads that share the queries. None is one, and -1 is every core.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    n_samples_fit_, n_features_in_ : int
        The shape of the training table.
    feature_names_in_ : ndarray
        Its column names, if it had any.
    effective_metric_ : str
        The metric's simplest name: minkowski with p=2 is euclidean.

    Examples
    --------
    >>> from pdfast import KNNClassifier
    >>> X, y = [[0.0], [0.1], [1.0], [1.1], [3.0], [3.1]], ["HC", "HC", "PD", "PD", "PD", "PD"]
    >>> knn = KNNClassifier(1).fit(X, y, groups=[1, 1, 2, 2, 3, 3])
    >>> knn.predict([[0.2], [2.0]]).tolist()
    ['HC', 'PD']
    >>> knn.predict(None).tolist()  # each training row, by the other subjects' rows
    ['PD', 'PD', 'HC', 'HC', 'PD', 'PD']
    """

    _pdfast_knn = True  # How the cross-validated criterion knows this class without importing it.

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | Callable[[Floats], ArrayLike] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Keep a copy of the training rows.

        `groups` names each row's subject. It matters to `sweep` and to methods called with
        `X=None`, and changes no prediction for new rows.
        """
        distance = (
            None if needs_pairwise(self.metric) else resolve_metric(self.metric, self._power())
        )
        if self.algorithm not in _ALGORITHMS:
            raise ValueError(
                f"algorithm must be one of {', '.join(_ALGORITHMS)}, not {self.algorithm!r}."
            )
        check_count("leaf_size", self.leaf_size)
        check_count("n_neighbors", self.n_neighbors)
        self._check_weights()
        worker_count(self.n_jobs)
        check_aligned(X, y=y, groups=groups)
        labels = column_or_1d(y, warn=True)
        rows = np.array(self._check_rows(X, reset=True), np.float64, order="C")
        classes, codes = encode(labels, "y", len(rows))
        if labels.dtype.kind == "f":
            check_classification_targets(labels)
        subjects = None if groups is None else encode(groups, "groups", len(rows))[1]
        stretch = None if distance is None else self._column_stretch(distance, rows.shape[1])
        if stretch is not None:
            rows *= stretch

        self._index: NeighbourIndex | PairwiseIndex
        if distance is None:
            self._index = PairwiseIndex(rows, self.metric, self.metric_params or {})
        else:
            self._index = NeighbourIndex(rows, distance)
            _warn_if_blind(self._index)
        self.effective_metric_ = self.metric if distance is None else distance.name
        self.classes_, self._codes, self._subjects = classes, codes, subjects
        self._rows, self._stretch, self.n_samples_fit_ = rows, stretch, len(rows)
        return self

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Return the distances and indices of each row's neighbours, nearest first.

        With `X=None` the queries are the training rows. Each leaves out its own subject if `fit`
        was given `groups`, and only itself if not. `return_distance=False` gives indices alone.
        """
        found = self._neighbours(X, n_neighbors, ranked=True)
        return found if return_distance else found[1]

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Return the neighbours as a sparse matrix of queries by training rows.

        An entry is 1, or with `mode="distance"` the distance. `X=None` is as in `kneighbors`.
        """
        if mode not in ("connectivity", "distance"):
            raise ValueError(f'mode must be "connectivity" or "distance", not {mode!r}.')
        distances, indices = self.kneighbors(X, n_neighbors)
        entries = distances.ravel() if mode == "distance" else np.ones(distances.size)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        kind = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
        return kind((entries, indices.ravel(), starts), shape=(len(indices), self.n_samples_fit_))

    def predict_proba(self, X: ArrayLike | None) -> Floats:
        """Return each class's share of the vote. `X=None` is as in `kneighbors`."""
        return self._vote(*self._neighbours(X, None, ranked=self.weights not in (None, "uniform")))

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """Return each row's class. `X=None` is as in `kneighbors`."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def sweep(
        self, n_neighbors: Iterable[int] = range(1, 16), metrics: Iterable[str] = METRICS
    ) -> pd.DataFrame:
        """Score every k under every metric, leaving one subject out at a time.

        One search per metric serves every k. Minkowski uses this classifier's `p`. The result has
        a row for each `metric` and `n_neighbors`, with the `accuracy`, `balanced_accuracy` and
        `matthews_corrcoef` of the pooled predictions. Its best row flatters the choice, which saw
        every subject.
        """
        check_is_fitted(self, "_index")
        if self._stretch is not None or needs_pairwise(self.metric):
            raise ValueError('sweep compares the seven metrics: fit with one, and without "w".')
        if self._subjects is None:
            raise ValueError(
                "sweep leaves one subject out at a time, so fit needs groups. If every row is "
                "another person, pass groups=range(len(X))."
            )
        ks = [
            check_count("n_neighbors", k, most=len(self._rows))
            for k in (n_neighbors if np.iterable(n_neighbors) else [n_neighbors])
        ]
        names = [metrics] if isinstance(metrics, str) else list(metrics)
        if not ks or not names:
            raise ValueError("sweep needs at least one value of n_neighbors and one metric.")
        distances = {name: resolve_metric(name, self._power()) for name in names}
        counts = np.bincount(self._codes).astype(np.int32)[None]
        scorings = [Scoring.bind(name, counts, -1, pooled=True) for name in _SWEEP_SCORES]
        scores = {}
        for distance in dict.fromkeys(distances.values()):
            index = NeighbourIndex(self._rows, distance)
            _warn_if_blind(index)
            found, indices = self._search(index, None, max(ks))
            for k in ks:
                shares = self._vote(found[:, :k].copy(), indices[:, :k])
                scores[distance, k] = [each.score([self._codes], [shares]) for each in scorings]
        return pd.DataFrame(
            [(name, k, *scores[distances[name], k]) for name in names for k in ks],
            columns=["metric", "n_neighbors", *_SWEEP_SCORES],
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags

    def _check_weights(self) -> None:
        if not callable(self.weights) and self.weights not in (None, *WEIGHTS):
            raise ValueError(
                f'weights must be "uniform" or "distance", or a function, not {self.weights!r}.'
            )

    def _power(self) -> Any:
        given = {} if self.metric_params is None else self.metric_params
        known = {"p", "w"} if self.metric == "minkowski" else set()
        if not isinstance(given, Mapping) or not known >= given.keys():
            raise ValueError(
                f'metric_params can hold only "p" and "w", for minkowski, not {given!r}.'
            )
        return given.get("p", self.p)

    def _column_stretch(self, distance: Distance, n_columns: int) -> Floats | None:
        """Return the factors of the columns that make a plain metric the weighted one."""
        if (given := (self.metric_params or {}).get("w")) is None:
            return None
        weights = np.asarray(given, dtype=np.float64)
        if weights.shape != (n_columns,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f'"w" must hold {n_columns} finite numbers, none of them negative.')
        return np.sign(weights) if distance.name == "chebyshev" else weights ** (1 / self._power())

    def _check_rows(self, X: Any, *, reset: bool) -> NDArray[Any]:
        if issparse(X) and self.metric == "precomputed":
            distances = self._check_rows(_dense(X), reset=reset)
            stored, entries = np.zeros(X.shape, dtype=bool), X.tocoo()
            stored[entries.row, entries.col] = True
            return np.where(stored, distances, np.inf)  # A missing entry is no neighbour.
        if issparse(X):
            X = _dense(X)
        # scikit-learn's checks outlast most searches, so a plainly good table skips them.
        rows = X.to_numpy() if isinstance(X, pd.DataFrame) else X
        if not (
            type(rows) is np.ndarray
            and rows.ndim == 2
            and rows.size
            and rows.dtype.kind in "biuf"
            and np.isfinite(rows).all()
        ):
            return validate(self, X, reset=reset, allow_gaps=self.metric == "nan_euclidean")
        if reset or not self._has_fitted_columns(X):
            validate_data(self, X, skip_check_array=True, reset=reset)
        return rows

    def _has_fitted_columns(self, X: Any) -> bool:
        if hasattr(self, "feature_names_in_"):
            return np.array_equal(getattr(X, "columns", ()), self.feature_names_in_)
        return type(X) is np.ndarray and X.shape[1] == self.n_features_in_

    def _neighbours(self, X: Any, k: int | None, *, ranked: bool) -> tuple[Floats, Indices]:
        if not hasattr(self, "_index"):  # The check itself is a twentieth of a small search.
            check_is_fitted(self, "_index")
        k = check_count("n_neighbors", self.n_neighbors if k is None else k)
        queries = None if X is None else self._check_rows(X, reset=False)
        if queries is not None and self._stretch is not None:
            queries = queries * self._stretch
        return self._search(self._index, queries, k, ranked)

    def _search(
        self,
        index: NeighbourIndex | PairwiseIndex,
        queries: NDArray[Any] | None,
        k: int,
        ranked: bool = True,
    ) -> tuple[Floats, Indices]:
        groups, n_available, which = None, len(self._rows), "training rows"
        if queries is None:
            queries = self._rows
            groups = np.arange(len(queries)) if self._subjects is None else self._subjects
            n_available -= np.bincount(groups).max()
            which = "other rows" if self._subjects is None else "rows outside the largest subject"
        if k > n_available:
            raise ValueError(
                f"n_neighbors={k} is more than the {n_available} {which}. Ask for fewer."
            )
        n_threads = 1 if index.is_brief(len(queries), k) else worker_count(self.n_jobs)
        parts = index.parts(len(queries), k, n_threads)
        if len(parts) == 1:
            return index.search(queries, k, groups, groups, ranked=ranked)
        distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.intp)

        def search_part(part: slice) -> None:
            own = None if groups is None else groups[part]
            found = index.search(queries[part], k, groups, own, ranked=ranked)
            distances[part], indices[part] = found

        run_in_threads(search_part, parts, n_threads)
        return distances, indices

    def _vote(self, distances: Floats, indices: Indices) -> Floats:
        self._check_weights()
        codes, n_classes = self._codes[indices], len(self.classes_)
        if not callable(self.weights):
            return vote(distances, codes, n_classes, self.weights == "distance")
        ballots = np.asarray(self.weights(distances), dtype=np.float64)
        if ballots.shape != distances.shape or not np.isfinite(ballots).all():
            raise ValueError("The weights function must give a finite weight for each distance.")
        votes = np.zeros((len(codes), n_classes))
        np.add.at(votes, (np.arange(len(codes))[:, None], codes), ballots)
        totals = votes.sum(axis=1, keepdims=True)
        if not totals.all():
            raise ValueError(
                f"All neighbors of row {np.argmin(totals != 0)} are getting zero weights from the "
                "weights function, so it has no vote."
            )
        return votes / totals


def _dense(X: Any) -> NDArray[Any]:
    if math.prod(X.shape) > _MOST_SPARSE_CELLS:
        raise ValueError(
            f"A sparse X is made dense, so it can have at most {_MOST_SPARSE_CELLS:,} cells, not "
            f"shape {X.shape}. Use scikit-learn's KNeighborsClassifier."
        )
    return X.toarray()


def _warn_if_blind(index: NeighbourIndex) -> None:
    """Warn where the metric gives most pairs of rows one and the same distance."""
    name, rows, squares = index.distance.name, index.rows, index.squares
    n_columns = rows.shape[1]
    reason = None
    if name == "hamming":
        continuous = looks_continuous(rows)
        if continuous.sum() > n_columns / 2:
            reason = (
                f"it only counts unequal values, and {continuous.sum()} of the {n_columns} "
                "columns look continuous"
            )
    elif name == "minkowski" and np.log2(n_columns) > 1024 * index.distance.p:
        reason = f"at p={index.distance.p} its distances overflow to infinity"
    elif squares is not None and not squares.any():
        reason = "every row is " + ("zero" if name == "cosine" else "constant across its columns")
    elif (name, n_columns) in (("cosine", 1), ("correlation", 2)):
        reason = None if np.ptp(np.sign(rows[:, 0])) else "every row points the same way"
    if reason:
        warnings.warn(
            f"The {name} metric cannot tell rows apart: {reason}. Ties go to the first training "
            "rows, so predictions may be constant. Choose another metric, such as manhattan.",
            UserWarning,
            stacklevel=3,
        )
