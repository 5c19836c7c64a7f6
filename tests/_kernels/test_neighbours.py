import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfast._kernels.knn import neighbour_index
from pdfast._kernels.knn.distance_metrics import Distance
from pdfast._kernels.knn.neighbour_index import NeighbourIndex, nearest_rows
from pdfast._kernels.knn.neighbour_layout import BYTES_ARE_QUICK
from pdfast._kernels.knn.neighbour_rounding import Rounding
from tests._kernels.neighbour_twin import DISTANCES, all_distances, assert_nearest, name_of

every_distance = pytest.mark.parametrize("distance", DISTANCES, ids=name_of)
# One panel; several settlings of a scan; wide rows; a tree; a tree that gives way to a scan.
every_path = pytest.mark.parametrize(
    "shape", [(40, 5), (1500, 19), (200, 131), (2500, 3), (2100, 14)]
)

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-20, 9, shape[1]),
    "few values": lambda rng, shape: rng.integers(3, size=shape) * 1.0,
    "decimals": lambda rng, shape: rng.integers(-9, 9, size=shape) / 10,
    "sparse": lambda rng, shape: rng.random(shape) * (rng.random(shape) < 0.2),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0)[::-1],
    # The largest dot products that integers can have, of both signs.
    "parallel": lambda rng, shape: rng.normal(size=(shape[0], 1)) + rng.normal(size=shape) / 1e3,
    "two columns": lambda rng, shape: rng.normal(size=(shape[0], 1)) * (np.arange(shape[1]) < 2),
    "closer than float32": lambda rng, shape: (
        rng.normal(size=(3, shape[1]))[rng.integers(3, size=shape[0])]
        + rng.normal(size=shape) * 10.0 ** rng.integers(-9, -2)
    ),
}


def split(table, n_queries=13):
    return np.ascontiguousarray(table[n_queries:]), table[:n_queries]


@every_distance
@given(
    kind=st.sampled_from(list(KINDS)),
    n_rows=st.sampled_from([1, 2, 63, 64, 65, 300, 1100, 2200]),
    n_columns=st.integers(1, 20) | st.sampled_from([33, 97, 130]),
    k=st.sampled_from([1, 2, 5, 17, 70]),
    seed=st.integers(0, 2**32),
)
def test_neighbours_equal_the_twin(distance, kind, n_rows, n_columns, k, seed):
    rows, queries = split(KINDS[kind](np.random.default_rng(seed), (n_rows + 7, n_columns)), 7)
    queries[0] = rows[-1]
    found = nearest_rows(rows, queries, min(k, n_rows), distance)
    assert_nearest(found, all_distances(rows, queries, distance))
    assert found[0][0, 0] == 0 or distance.name in ("cosine", "correlation")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(70, 3), (150, 300), (2200, 23)])  # blocks; sorted by length
def test_any_rounding_finds_the_same_neighbours(monkeypatch, kind, shape):
    rows, queries = split(KINDS[kind](np.random.default_rng(9), shape))
    queries[0] = rows[-1]
    for name in ("euclidean", "cosine"):
        table = all_distances(rows, queries, Distance(name))
        for columns in (None, np.arange(0, shape[1], 2)):
            for rounding in (Rounding(columns), Rounding(columns, as_bytes=True, t=0.02)):
                monkeypatch.setattr(neighbour_index, "choose_rounding", lambda *_, r=rounding: r)
                assert_nearest(nearest_rows(rows, queries, 5, Distance(name)), table)


def test_rounding_is_as_coarse_as_the_table_allows():
    rng = np.random.default_rng(10)
    rows = rng.normal(size=(8000, 24))
    even, clustered, uneven = (
        NeighbourIndex(table, Distance("euclidean")).rounding
        for table in (rows, rows + 99 * rng.integers(9, size=(8000, 1)), rows * ([1, 1e-4] * 12))
    )
    assert (even.columns, even.as_bytes) == (None, BYTES_ARE_QUICK)
    assert not clustered.as_bytes
    assert set(uneven.columns) <= set(range(0, 24, 2))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["euclidean", "cosine", "correlation"])
def test_unranked_neighbours_are_the_ranked_ones(name, kind):
    rng = np.random.default_rng(11)
    rows, queries = split(KINDS[kind](rng, (330, 173)), 40)
    # Rivals that tie, and that int16 or float32 cannot tell apart.
    rows[::2] = rows[1::2] * (1 + rng.choice([0, 1e-9, 1e-5], (145, 1)) * rng.normal(size=173))
    queries[:3] *= np.array([0, 1e9, 1e30])[:, None]
    for spoiler in (1, 0, 1e30):
        index = NeighbourIndex(np.vstack([rows, rows[0] * spoiler]), Distance(name))
        for k in (1, 5, 291):
            ranked, unranked = (index.search(queries, k, ranked=r)[1] for r in (True, False))
            np.testing.assert_array_equal(np.sort(unranked), np.sort(ranked))


@every_path
@pytest.mark.parametrize("name", ["euclidean", "manhattan", "chebyshev", "hamming"])
def test_ties_between_whole_numbers_go_to_the_lower_index(name, shape):
    rows, queries = split(KINDS["few values"](np.random.default_rng(0), shape))
    found = nearest_rows(rows, queries, 9, Distance(name))
    assert_nearest(found, all_distances(rows, queries, Distance(name)), same_order=True)


@every_path
@every_distance
def test_copies_of_a_row_come_in_order(distance, shape):
    rng = np.random.default_rng(1)
    originals = rng.normal(size=(4, shape[1]))
    picks = rng.integers(4, size=shape[0])
    queries = np.vstack([originals, originals + 0.01])
    distances, indices = nearest_rows(originals[picks], queries, 4, distance)
    assert not distances[:4].any()
    table = all_distances(originals, queries, distance)[:, picks]
    assert_nearest((distances, indices), table, same_order=True)


@every_path
@every_distance
def test_a_query_leaves_out_its_own_group(distance, shape):
    rng = np.random.default_rng(2)
    groups = np.minimum(rng.integers(12, size=shape[0]), 7).astype(np.intp)
    rows = rng.normal(size=(8, shape[1]))[groups] + rng.normal(size=shape) / 4
    table = all_distances(rows, rows[:13], distance)
    table[groups[:13, None] == groups] = np.inf
    assert_nearest(NeighbourIndex(rows, distance).search(rows[:13], 6, groups, groups[:13]), table)


@every_distance
@pytest.mark.parametrize("shape", [(200, 5), (200, 131), (2500, 3)])
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_values_whose_squares_leave_float64(distance, shape, scale):
    rows, queries = split(np.random.default_rng(3).normal(size=shape))
    distances, indices = nearest_rows(rows * scale, queries * scale, 5, distance)
    if distance.name not in ("cosine", "correlation", "hamming"):
        distances /= scale
    assert_nearest((distances, indices), all_distances(rows, queries, distance))


@every_distance
@pytest.mark.parametrize("shape", [(200, 5), (200, 131), (2500, 3)])
def test_rows_and_queries_far_outside_the_others(distance, shape):
    rows, queries = split(np.random.default_rng(4).normal(size=shape))
    rows[1:4] *= 1e20
    queries[:6] *= np.array([1e3, 1e9, 1e12, 1e15, 1e20, 1e22])[:, None]
    found = nearest_rows(rows, queries, 5, distance)
    assert_nearest(found, all_distances(rows, queries, distance))


def test_every_row_can_be_a_neighbour():
    rows, queries = split(np.random.default_rng(5).normal(size=(2200, 2)))
    found = nearest_rows(rows, queries, len(rows), Distance("euclidean"))
    assert_nearest(found, all_distances(rows, queries, Distance("euclidean")), same_order=True)


def test_a_large_exponent_nears_chebyshev():
    rows, queries = split(np.random.default_rng(6).normal(size=(300, 4)) * 1e3)
    largest = nearest_rows(rows, queries, 3, Distance("chebyshev"))[0]
    found = nearest_rows(rows, queries, 3, Distance("minkowski", 1e6))[0]
    np.testing.assert_allclose(found, largest, rtol=1e-5)


def test_negative_zero_equals_zero_under_hamming():
    rows = np.array([[0.0, 1.0]] * 100 + [[-0.0, -0.0]])
    assert nearest_rows(rows, [[0.0, 0.0]], 1, Distance("hamming"))[1].item() == 100


@pytest.mark.parametrize("name", ["cosine", "correlation"])
def test_parallel_rows_tie_at_zero(name):
    rows = np.random.default_rng(7).uniform(0.1, 9, size=(50, 1)) * [0.3, 1.7]
    distances, indices = nearest_rows(rows, [[0.6, 3.4]], 50, Distance(name))
    assert not distances.any()
    assert indices.tolist() == [list(range(50))]


@pytest.mark.parametrize("name", ["euclidean", "manhattan"])
def test_far_clusters_stay_exact_when_the_screen_changes_form(name):
    rng = np.random.default_rng(8)
    rows, queries = split(rng.normal(size=(3000, 20)) + 1e6 * rng.integers(2, size=(3000, 1)), 130)
    found = nearest_rows(rows, queries, 5, Distance(name))
    assert_nearest(found, all_distances(rows, queries, Distance(name)), same_order=True)


@pytest.mark.parametrize(("k", "n_columns"), [(0, 2), (4, 2), (1, 3)])
def test_an_impossible_search_is_refused(k, n_columns):
    with pytest.raises(ValueError, match=f"Cannot find {k} of 3 rows"):
        nearest_rows(np.eye(3, 2), np.ones((1, n_columns)), k, Distance("euclidean"))
