"""KNNClassifier beside its peers. Names give training rows x columns, queries."""

from functools import partial

import faiss
import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearnex.neighbors import KNeighborsClassifier as IntelClassifier

from pdfast import KNNClassifier
from pdfast._kernels.knn.distance_metrics import METRICS

pytestmark = [
    pytest.mark.benchmark(max_time=0.2, min_rounds=3),
    pytest.mark.filterwarnings("ignore:The hamming metric", "ignore:Mind that for 0 < p < 1"),
]

FAISS_METRICS = {
    "euclidean": faiss.METRIC_L2,
    "manhattan": faiss.METRIC_L1,
    "chebyshev": faiss.METRIC_Linf,
    "minkowski": faiss.METRIC_Lp,
    "cosine": faiss.METRIC_INNER_PRODUCT,
    "correlation": faiss.METRIC_INNER_PRODUCT,
}


PRODUCT_METRICS = ["euclidean", "cosine", "correlation"]
OTHER_METRICS = [metric for metric in METRICS if metric not in PRODUCT_METRICS]


def singles(rows, metric):
    """Return float32 rows, centred for correlation, which is then their cosine."""
    rows = rows.astype(np.float32)
    if metric == "correlation":
        rows -= rows.mean(axis=1, keepdims=True)
    return rows


def training_singles(X, metric):
    """Unit training rows are enough to rank by cosine: a query's own length changes no order."""
    rows = singles(X, metric)
    if metric in ("cosine", "correlation"):
        faiss.normalize_L2(rows)
    return rows


def faiss_predictor(X, y, metric, p, k):
    index = faiss.IndexFlat(X.shape[1], FAISS_METRICS[metric])
    index.metric_arg = p
    index.add(training_singles(X, metric))
    return lambda queries: y[index.search(singles(queries, metric), k)[1]].sum(axis=1) > k / 2


def product_predictor(X, y, metric, k):
    rows = training_singles(X, metric)
    columns, half_squares = np.ascontiguousarray(-rows.T), (rows * rows).sum(axis=1) / 2

    def predict(queries):
        scores = singles(queries, metric) @ columns
        if metric == "euclidean":
            scores += half_squares
        return y[np.argpartition(scores, k - 1, axis=1)[:, :k]].sum(axis=1) > k / 2

    return predict


def intelex_predictor(X, y, metric, k, threads):
    """In float32, where it is twice as quick. It hands correlation itself back to scikit-learn."""
    algorithm = "kd_tree" if X.shape[1] < 10 and metric == "euclidean" else "brute"
    native = metric.replace("correlation", "cosine")
    model = IntelClassifier(k, metric=native, algorithm=algorithm, n_jobs=threads)
    model.fit(singles(X, metric), y)
    return lambda queries: model.predict(singles(queries, metric))


def split(rows, n_queries):
    """Return training rows, their two labels and queries."""
    rng = np.random.default_rng(1)
    rows = np.ascontiguousarray(np.asarray(rows, float)[rng.permutation(len(rows))])
    return rows[n_queries:], rng.integers(2, size=len(rows) - n_queries), rows[:n_queries]


def normal(n_rows, n_columns, n_queries):
    return split(np.random.default_rng(0).normal(size=(n_rows + n_queries, n_columns)), n_queries)


@pytest.fixture
def race_predict(race):
    """Race `predict` with every peer that has the metric. All are fitted outside the timing."""

    def run(table, metric, *, p=3, k=5, threads=1, **targets):
        X, y, queries = table
        options = {"n_neighbors": k, "metric": metric, "p": p, "n_jobs": threads}
        ours, theirs = (kind(**options).fit(X, y) for kind in (KNNClassifier, KNeighborsClassifier))
        peers = {"scikit-learn": theirs.predict}
        if metric in FAISS_METRICS:
            peers["faiss"] = faiss_predictor(X, y, metric, p, k)
        if metric in PRODUCT_METRICS:
            peers["float32 product"] = product_predictor(X, y, metric, k)
            peers["intelex"] = intelex_predictor(X, y, metric, k, threads)
        jobs = {name: partial(predict, queries) for name, predict in peers.items()}
        race(partial(ours.predict, queries), jobs, threads=threads, **targets)

    return run


def istanbul_table(istanbul, form):
    return split(istanbul.X if form == "raw" else zscore(istanbul.X.to_numpy()), 152)


@pytest.mark.floors
@pytest.mark.parametrize("metric", PRODUCT_METRICS)
@pytest.mark.parametrize("form", ["raw", "scaled"])
def test_knn_istanbul(race_predict, istanbul, form, metric):
    race_predict(istanbul_table(istanbul, form), metric, floor=2, goal=4)


@pytest.mark.floors
@pytest.mark.parametrize("metric", PRODUCT_METRICS)
def test_knn_20000x22_1000(race_predict, metric):
    race_predict(normal(20_000, 22, 1000), metric, floor=3, goal=6)


@pytest.mark.parametrize("metric", OTHER_METRICS)
@pytest.mark.parametrize("name", ["istanbul", "20000x22_200"])
def test_knn_other_metrics(race_predict, istanbul, name, metric):
    table = istanbul_table(istanbul, "scaled") if name == "istanbul" else normal(20_000, 22, 200)
    race_predict(table, metric, floor=2)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_knn_istanbul_2_threads(race_predict, istanbul, metric):
    race_predict(istanbul_table(istanbul, "scaled"), metric, threads=2, floor=1)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "minkowski"])
def test_knn_100000x3_200(race_predict, metric):
    race_predict(normal(100_000, 3, 200), metric, floor=1)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("shape", [(604, 753), (100_000, 3)], ids=["604x753", "100000x3"])
def test_knn_one_query(race_predict, shape, metric):
    race_predict(normal(*shape, 1), metric, goal=1)


def test_knn_fractional_p_604x753_30(race_predict):
    race_predict(normal(604, 753, 30), "minkowski", p=1.5, floor=1)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("name", ["spambase", "ionosphere", "glass"])
def test_knn_other_tables(race_predict, other_table, name, metric):
    X = other_table(name).X
    race_predict(split(X, len(X) // 5), metric, floor=1)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("shape", [(50_000, 30, 200), (6040, 753, 60)], ids=str)
def test_knn_noise(race_predict, shape, metric):
    race_predict(normal(*shape), metric, floor=1)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("shape", [(48, 2000, 12), (160, 10_000, 40)], ids=str)
def test_knn_few_long_rows(race_predict, shape, metric):
    race_predict(normal(*shape), metric, goal=1)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "hamming"])
def test_knn_discrete_10000x22_500(race_predict, metric):
    rows = np.random.default_rng(0).integers(3, size=(10_500, 22))
    race_predict(split(rows, 500), metric, floor=1)


def test_knn_100_neighbours_20000x22_1000(race_predict):
    race_predict(normal(20_000, 22, 1000), "euclidean", k=100, floor=1)


@pytest.mark.parametrize("form", ["array", "frame"])
def test_knn_fit_and_predict_istanbul(race, istanbul, form):
    X = istanbul.X if form == "frame" else np.ascontiguousarray(istanbul.X)
    rows, labels, queries = X[:604], istanbul.y[:604], X[604:]

    def job(kind):
        return lambda: kind().fit(rows, labels).predict(queries)

    race(job(KNNClassifier), {"scikit-learn": job(KNeighborsClassifier)}, floor=1)


def test_knn_leave_one_subject_out_istanbul(race, istanbul):
    X, y, groups = zscore(istanbul.X.to_numpy()), istanbul.y, istanbul.groups
    peer = partial(
        cross_val_predict, KNeighborsClassifier(), X, y, groups=groups, cv=LeaveOneGroupOut()
    )
    race(lambda: KNNClassifier().fit(X, y, groups).predict(None), {"scikit-learn": peer}, floor=1)


def test_knn_memory_200000x50_5000(race):
    X, y, queries = normal(200_000, 50, 5000)
    race(lambda: KNNClassifier().fit(X, y).predict(queries), rounds=1)
