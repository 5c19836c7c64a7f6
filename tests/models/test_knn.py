import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.metrics import accuracy_score, balanced_accuracy_score, matthews_corrcoef
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

from pdfast import KNNClassifier
from pdfast._kernels.knn.distance_metrics import METRICS
from tests._kernels.neighbour_twin import DISTANCES, all_distances, assert_nearest, name_of

pytestmark = pytest.mark.filterwarnings("ignore:The hamming metric cannot tell rows apart")
every_distance = pytest.mark.parametrize("distance", DISTANCES, ids=name_of)


def noise(n_rows=60, n_columns=4):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, n_columns)), rng.integers(3, size=n_rows)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [KNNClassifier(), KNNClassifier(weights="distance", p=0.5)])
def test_estimator_checks(model):
    check_estimator(model)
    check_dataframe_column_names_consistency("KNNClassifier", model)


@every_distance
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("name", ["oxford", "istanbul"])
def test_real_tables_equal_scipy(request, name, scaled, distance):
    X, y, _ = request.getfixturevalue(name)
    X = zscore(X.to_numpy()) if scaled else X.to_numpy()
    held_out = np.arange(len(X)) % (20 if distance.name == "minkowski" else 5) == 0
    model = KNNClassifier(7, metric=distance.name, p=distance.p).fit(X[~held_out], y[~held_out])
    table = all_distances(X[~held_out], X[held_out], distance)
    assert_nearest(model.kneighbors(X[held_out]), table)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", [name for name in METRICS if name != "hamming"])
def test_votes_equal_scikit_learn(metric, weights):
    X, y = noise(200)
    labels = np.array(["low", "mid", "high"])[y]
    options = {"n_neighbors": 4, "metric": metric, "p": 3, "weights": weights}
    ours = KNNClassifier(**options).fit(X[50:], labels[50:])
    theirs = KNeighborsClassifier(**options).fit(X[50:], labels[50:])
    for queries in (X[:50], None):
        np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
        np.testing.assert_array_equal(ours.predict(queries), theirs.predict(queries))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("n_copies", [1, 1000])
def test_equidistant_neighbours_go_to_the_lower_index(metric, n_copies):
    X = np.tile([[1.0, 2, 2], [2, 1, 2], [1, 2, 2], [2, 1, 2]], (n_copies, 1))
    model = KNNClassifier(3, metric=metric, p=3).fit(X, np.arange(len(X)) % 2)
    assert model.kneighbors([[0, 0, 1]] * 7, return_distance=False).tolist() == [[0, 1, 2]] * 7


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "cosine"])
@pytest.mark.parametrize("shape", [(300, 20), (300, 200), (3000, 3)])
def test_a_large_offset_changes_no_neighbour(metric, shape):
    X, y = noise(*shape)
    X = X + 1e8 - 1e8  # the same values, exactly, with and without the offset
    near, far = (
        KNNClassifier(20, metric=metric, p=3).fit(rows[20:], y[20:]).kneighbors(rows[:20])
        for rows in (X, X + 1e8)
    )
    np.testing.assert_array_equal(near, far)


@pytest.mark.parametrize(("metric", "blank"), [("cosine", 0.0), ("correlation", 0.1)])
def test_a_row_with_no_direction_is_at_distance_one(metric, blank):
    X = [[blank] * 3, [1, 2, 4], [-1, -2, -4]]
    model = KNNClassifier(3, metric=metric).fit(X, [0, 1, 2])
    distances, indices = model.kneighbors([[2, 4, 8], [blank] * 3])
    assert distances.tolist() == [[0, 1, 2], [1, 1, 1]]
    assert indices.tolist() == [[1, 0, 2], [0, 1, 2]]


@pytest.mark.parametrize(
    ("metric", "n_columns"),
    [("correlation", 1), ("hamming", 1), ("hamming", 4), ("cosine", 1), ("minkowski", 4)],
)
def test_a_blind_metric_warns_and_predicts(metric, n_columns):
    X, y = noise(n_columns=n_columns)
    with pytest.warns(UserWarning, match=f"{metric} metric cannot tell rows apart"):
        model = KNNClassifier(1, metric=metric, p=1e-3).fit(np.abs(X), y)
    assert model.predict(np.abs(X) + 1).tolist() == [y[0]] * len(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [4, 500])
def test_hamming_on_categories_does_not_warn(n_rows):
    X, y = noise(n_rows)
    KNNClassifier(metric="hamming").fit(np.rint(3 * X), y)


@pytest.mark.parametrize("metric", METRICS)
def test_an_exact_match_decides_a_weighted_vote(metric):
    X, _ = noise()
    model = KNNClassifier(9, weights="distance", metric=metric, p=0.7).fit(X, np.arange(60) == 7)
    assert model.predict_proba(X[7:8]).tolist() == [[0, 1]]


def test_tiny_distances_give_finite_weights():
    model = KNNClassifier(2, weights="distance").fit([[1e-320], [3e-320]], [0, 1])
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.75, 0.25]])


@pytest.mark.parametrize("metric", ["manhattan", "correlation"])
def test_leaving_subjects_out_equals_a_fit_per_subject(oxford, metric):
    X, y, groups = oxford
    model = KNNClassifier(metric=metric, weights="distance")
    expected = cross_val_predict(
        model, X, y, groups=groups, cv=LeaveOneGroupOut(), method="predict_proba"
    )
    np.testing.assert_array_equal(model.fit(X, y, groups=groups).predict_proba(None), expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_sweep_equals_separate_classifiers(n_classes):
    X, y = noise(90)
    y, groups = y % n_classes, np.arange(90) // 3
    table = KNNClassifier(p=3).fit(X, y, groups=groups).sweep([1, 2, 6])
    assert table.metric.tolist() == np.repeat(METRICS, 3).tolist()
    for row in table.itertuples():
        model = KNNClassifier(row.n_neighbors, metric=row.metric, p=3).fit(X, y, groups=groups)
        predicted = model.predict(None)
        assert row.accuracy == pytest.approx(accuracy_score(y, predicted))
        assert row.balanced_accuracy == pytest.approx(balanced_accuracy_score(y, predicted))
        assert row.matthews_corrcoef == pytest.approx(matthews_corrcoef(y, predicted))


def test_the_sweep_needs_subjects():
    with pytest.raises(ValueError, match="fit needs groups"):
        KNNClassifier().fit(*noise()).sweep()


@pytest.mark.parametrize("n_columns", [3, 30])
def test_threads_change_nothing(n_columns):
    X, y = noise(6000, n_columns)
    one, two = (KNNClassifier(n_jobs=n).fit(X, y, np.arange(6000) // 3) for n in (1, 2))
    np.testing.assert_array_equal(one.kneighbors(), two.kneighbors())


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        csr_array,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int8),
        lambda X: X.astype(">f8"),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.broadcast_to(X, X.shape),
        lambda X: pd.DataFrame(X, columns=list("abcd")).astype({"b": int}),
        lambda X: pd.DataFrame(X, columns=list("abcd")).convert_dtypes(),
    ],
)
def test_every_form_of_table_gives_one_answer(convert):
    X, y = noise()
    X = np.rint(9 * X)
    found = KNNClassifier().fit(convert(X), y).kneighbors(convert(X))
    np.testing.assert_array_equal(found, KNNClassifier().fit(X, y).kneighbors(X))


def test_the_model_outlives_its_input_and_a_pickle():
    X, y = noise(3000)
    queries, model = X[:50].copy(), KNNClassifier().fit(X, y)
    expected = model.kneighbors(queries)
    X[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).kneighbors(queries), expected)


def test_memory_does_not_grow_with_queries_times_rows():
    X, y = noise(10_000, 20)
    tracemalloc.start()
    KNNClassifier().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * X.nbytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "nearest"}, "metric must be one of euclidean"),
        ({"p": 0}, "p must be a number above 0"),
        ({"p": np.nan}, "p must be a number above 0"),
        ({"n_neighbors": 0}, "n_neighbors must be a whole number"),
        ({"n_neighbors": 2.5}, "n_neighbors must be a whole number"),
        ({"weights": "rank"}, "weights must be"),
        ({"algorithm": "quick"}, "algorithm must be"),
        ({"leaf_size": 0}, "leaf_size"),
        ({"metric_params": {"V": 1}}, "metric_params can hold only"),
        ({"metric_params": {"w": [1]}}, '"w" must hold'),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KNNClassifier(**options).fit(*noise())


@pytest.mark.parametrize("cell", [np.nan, np.inf, "loud"])
def test_a_bad_cell_is_named(cell):
    X, y = noise()
    good = pd.DataFrame(X, columns=["jitter", "shimmer", "pitch", "noise"])
    bad = good.assign(pitch=[cell, *X[1:, 2]])
    with pytest.raises(ValueError, match="Column 'pitch'"):
        KNNClassifier().fit(bad, y)
    with pytest.raises(ValueError, match="Column 'pitch'"):
        KNNClassifier().fit(good, y).predict(bad)


def test_too_many_neighbours_are_refused():
    X, y = noise()
    model = KNNClassifier(11).fit(X, y, groups=np.arange(60) < 50)
    with pytest.raises(ValueError, match="more than the 60 training rows"):
        model.kneighbors(X, 61)
    with pytest.raises(ValueError, match="more than the 10 rows outside the largest subject"):
        model.predict(None)


@pytest.mark.filterwarnings("ignore:Parameter p is found in metric_params")
@pytest.mark.parametrize(
    "options",
    [
        {"weights": None, "algorithm": "kd_tree", "leaf_size": 3},
        {"weights": lambda distances: np.exp(-distances)},
        {"metric_params": {"p": 3}},
        {"metric": "canberra", "weights": "distance"},
        {"metric": "seuclidean", "metric_params": {"V": np.array([0.5, 1, 2, 9])}},
        {"metric": lambda a, b: np.abs(a - b)[:2].sum()},
        {"metric_params": {"w": np.array([0, 1, 2, 9.0])}, "p": 1, "weights": "distance"},
        {"metric_params": {"w": np.array([0.5, 1, 2, 9.0])}},
    ],
)
def test_takes_scikit_learns_other_parameters(options):
    X, y = noise()
    assert KNNClassifier().get_params() == KNeighborsClassifier().get_params()
    ours, theirs = (k(**options).fit(X[:40], y[:40]) for k in (KNNClassifier, KNeighborsClassifier))
    for queries in (X[40:], None):
        np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
        for mode in ("connectivity", "distance"):
            graph, wanted = (model.kneighbors_graph(queries, 3, mode) for model in (ours, theirs))
            assert type(graph) is type(wanted)
            np.testing.assert_allclose(graph.toarray(), wanted.toarray())


@pytest.mark.parametrize(
    ("weights", "message"), [(np.zeros_like, "zero weights"), (np.sum, "a finite weight for each")]
)
def test_a_weights_function_must_give_a_vote(weights, message):
    X, y = noise()
    with pytest.raises(ValueError, match=message):
        KNNClassifier(weights=weights).fit(X, y).predict(X)


def test_precomputed_distances_leave_subjects_out_and_cross_validate():
    X, y = noise(1100)  # more than one part
    X, groups = np.rint(3 * X), np.arange(1100) // 3
    table, plain, given = cdist(X, X), KNNClassifier(), KNNClassifier(metric="precomputed")
    np.testing.assert_array_equal(
        given.fit(table, y, groups).kneighbors(), plain.fit(X, y, groups).kneighbors()
    )
    np.testing.assert_array_equal(
        cross_val_predict(given, table, y), cross_val_predict(plain, X, y)
    )
    with pytest.raises(ValueError, match="must be a square table"):
        given.fit(X, y)


def test_sparse_precomputed_distances_count_only_what_is_stored():
    X, y = noise()
    graph = KNeighborsTransformer(n_neighbors=5).fit(X)
    given = KNNClassifier(metric="precomputed").fit(graph.transform(X), y)
    plain = KNNClassifier().fit(X, y)
    for queries in (X, X + 0.1):  # The first has stored zeros.
        np.testing.assert_allclose(
            given.kneighbors(graph.transform(queries)), plain.kneighbors(queries), atol=1e-7
        )
    with pytest.raises(ValueError, match="7 neighbors per sample are required"):
        given.kneighbors(graph.transform(X), 7)
    with pytest.raises(ValueError, match="Negative values"):
        given.predict(-graph.transform(X))


def test_nan_euclidean_takes_gaps_but_no_undefined_distance():
    model = KNNClassifier(1, metric="nan_euclidean").fit([[0, np.nan], [5, 5]], [0, 1])
    assert model.predict([[1, 9], [4, np.nan]]).tolist() == [0, 1]
    with pytest.raises(ValueError, match="gives NaN"):
        model.predict([[np.nan, 1]])


def test_a_vast_sparse_table_is_refused():
    with pytest.raises(ValueError, match="at most 50,000,000 cells"):
        KNNClassifier().fit(csr_array((100, 10**6)), np.arange(100) % 2)


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_a_vote_on_long_rows_is_that_of_the_listed_neighbours(istanbul, metric):
    X, y = zscore(istanbul.X.to_numpy()), istanbul.y.to_numpy()
    model = KNNClassifier(metric=metric).fit(X[::2], y[::2])
    votes = y[::2][model.kneighbors(X, return_distance=False)].mean(axis=1)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], votes)
