"""Training rows arranged for the exact search of neighbours.pyx."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

import pdfast._kernels.knn.neighbour_layout as layout
import pdfast._kernels.knn.neighbours as neighbours
from pdfast._kernels.knn.distance_metrics import Distance
from pdfast._kernels.knn.neighbour_rounding import Rounding, choose_rounding

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.intp]

_ANGULAR = ("cosine", "correlation")
_TREE_ROWS = 2048  # below this, filtering every row costs no more than descending a tree
_SORTED_ROWS = 2048  # below this, the rows of a panel would differ too much in length
_LEAST_SAMPLE, _SAMPLE_STRIDE = 15, 64
_GOLDEN_RATIO = 0.618034
_LONG_ROW = 96  # columns. Shorter rows are as quick to measure as to estimate.
# The unit of work is one column of one pair under euclidean: 100 million take about a millisecond.
_COLUMN_WORK = {"chebyshev": 2, "hamming": 3, "minkowski": 20}
_NEIGHBOUR_WORK = 10_000
_LEAST_WORK, _MOST_WORK = 15_000_000, 5_000_000_000
_MOST_CELLS = 500_000


class NeighbourIndex:
    """Finds the nearest of some rows: a finite, C-ordered float64 table, which must not change.

    neighbours.pyx reads the attributes. Those that a metric does not need stay None.
    """

    centre: Floats | None
    # For a euclidean filter: see `round_rows`. Manhattan has offsets too.
    rounding: Rounding | None = None
    offsets: Singles | None = None
    factors: Singles | None = None
    pairs: NDArray[np.signedinteger] | None = None
    starts: NDArray[np.int16] | None = None
    # Where rows are sorted by length: each panel's least offset and largest factor.
    panel_offsets: Singles | None = None
    panel_factors: Singles | None = None
    # For a few long rows: see neighbour_estimates.pxi.
    copies: NDArray[np.int16] | None = None
    copy_steps: Singles | None = None
    # For a tree: see `build_tree`.
    boxes: Singles | None = None
    node_first_rows: Indices | None = None

    def __init__(self, rows: Floats, distance: Distance) -> None:
        n_rows, n_columns = rows.shape
        filtered = _filter_for(distance)
        self.distance, self.codes = distance, (distance.code, filtered.code)
        # What exact distances are measured on, and their squared lengths for an angular metric.
        self.rows, self.squares = rows, None
        if distance.name in _ANGULAR:
            self.rows, self.squares = layout.directions(rows, distance.name == "correlation")
        self.centre, self.scale = (None, 1.0) if distance.name == "hamming" else self._frame()
        self.coordinates = layout.coordinates_of(self.rows, self.squares, self.centre, self.scale)
        # Chebyshev distances between whole numbers tie by the thousand, and the filter can tell.
        self.whole = distance.name == "chebyshev" and _is_whole(rows)

        self.order = np.arange(n_rows)  # the row at each place in the panels
        if n_columns <= layout.TREE_COLUMNS and n_rows >= _TREE_ROWS:
            order, self.boxes, self.node_first_rows = layout.build_tree(self.coordinates[:n_rows])
            self._reorder(order)
        if filtered.name == "euclidean":
            self._round()
        elif filtered.name == "manhattan":
            self.offsets = layout.manhattan_offsets(self.coordinates)
        self.panel_first_rows = self._by_panel(np.minimum, self.order)
        for cells in (self.coordinates, self.pairs, self.factors, self.starts):
            if cells is not None and cells.shape[1] > 1:
                layout.pack_panels(cells)

    def search(
        self,
        queries: Floats,
        k: int,
        row_groups: Indices | None = None,
        query_groups: Indices | None = None,
        *,
        ranked: bool = True,
    ) -> tuple[Floats, Indices]:
        """Return the distances and indices of each query's k nearest rows, nearest first.

        With groups, rows of the query's own group are left out. At least k rows must remain.
        Unless `ranked`, the same rows come in any order, and the distances mean nothing.
        """
        n_rows, n_columns = self.rows.shape
        if not 0 < k <= n_rows or queries.shape[1] != n_columns:
            raise ValueError(
                f"Cannot find {k} of {n_rows} rows of {n_columns} columns for queries of shape "
                f"{queries.shape}."
            )
        queries = np.ascontiguousarray(queries, np.float64)
        whole = self.whole and _is_whole(queries)
        distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.intp)
        estimate = not ranked and self.copies is not None and row_groups is None
        neighbours.search(
            self, queries, whole, estimate, row_groups, query_groups, distances, indices
        )
        return distances, indices

    def is_brief(self, n_queries: int, k: int) -> bool:
        """Whether a search is over before a second thread could help."""
        return n_queries * self._work(k) <= _LEAST_WORK

    def parts(self, n_queries: int, k: int, n_threads: int) -> list[slice]:
        """Cut queries into runs that are worth a thread, yet quick and light on memory."""
        work = self._work(k)
        size = max(-(-n_queries // n_threads), _LEAST_WORK // work)
        # A tree's queries are quick however many rows it has.
        shortest = 1 if self.boxes is None else 48
        size = max(min(size, _MOST_WORK // work, _MOST_CELLS // self.rows.shape[1]), shortest)
        size += -size % neighbours.TILE_QUERIES
        return [slice(start, start + size) for start in range(0, n_queries, size)]

    def _work(self, k: int) -> int:
        return self.rows.size * _COLUMN_WORK.get(self.distance.name, 1) + k * _NEIGHBOUR_WORK

    def _frame(self) -> tuple[Floats, float]:
        """Choose the filter's origin and unit. A poor choice costs time, never a neighbour."""
        some = slice(None, None, min(-(-len(self.rows) // _LEAST_SAMPLE), _SAMPLE_STRIDE))
        sample = self.rows[some]
        if self.squares is not None:
            squares = self.squares[some]
            sample = sample / np.sqrt(np.where(squares > 0, squares, 1))[:, None]
        centre = np.sort(sample, axis=0)[len(sample) // 2].copy()
        spreads = np.sort(np.abs(sample / 2 - centre / 2).max(axis=1))
        exponent = int(np.frexp(spreads[len(sample) // 2] or spreads[-1])[1])
        return centre, 2.0 ** -max(-960, min(exponent, 960))

    def _round(self) -> None:
        coordinates = self.coordinates[: len(self.rows)]
        lengths = np.einsum("ij,ij->i", coordinates, coordinates)
        self.rounding = choose_rounding(coordinates, lengths)
        n_rows, n_columns = coordinates.shape
        if n_rows < _SORTED_ROWS and n_columns >= _LONG_ROW and self._is_faithful(lengths):
            self.copies, self.copy_steps = layout.int16_copies(coordinates)
        # Among rows of one length the nearest has the largest dot product: one test for a panel.
        by_length = (
            self.boxes is None and n_rows >= _SORTED_ROWS and self.rounding.has_one_block(n_columns)
        )
        rounded = layout.round_rows(self.coordinates, self.rounding, by_length)
        self.offsets, self.factors, self.pairs, self.starts = rounded
        if by_length:
            offsets, factors = self.offsets[:n_rows], self.factors[:n_rows, 0]
            self._reorder(_order_by_length(offsets, factors), *rounded)
            self.panel_offsets = self._by_panel(np.minimum, offsets)
            self.panel_factors = self._by_panel(np.maximum, factors)

    def _is_faithful(self, lengths: Singles) -> bool:
        """Whether coordinates bound distances from above too.

        They do not for a clamped row or one with no direction, nor where distances may overflow.
        """
        directed = self.squares is None or self.squares.all()
        return bool(directed and lengths.max() < 1e20 and 1e-100 < self.scale < 1e100)

    def _reorder(self, order: Indices, *forms: NDArray | None) -> None:
        self.order = order
        for rows in (self.coordinates, *forms):
            if rows is not None:
                rows[: len(order)] = rows.take(order, axis=0)

    def _by_panel(self, extreme: np.ufunc, values: NDArray) -> NDArray:
        n_rows = len(self.rows)
        return extreme.reduceat(values[:n_rows], np.arange(0, n_rows, layout.PANEL_ROWS))


def nearest_rows(
    rows: ArrayLike, queries: ArrayLike, k: int, distance: Distance
) -> tuple[Floats, Indices]:
    """Return the distances and indices of the k rows nearest to each query, nearest first."""
    index = NeighbourIndex(np.ascontiguousarray(rows, np.float64), distance)
    return index.search(np.asarray(queries), k)


def _order_by_length(offsets: Singles, factors: Singles) -> Indices:
    """Fill each panel with rows of one step and about one length."""
    order = np.argsort(factors.view(np.uint32).astype(np.int64) << 32 | offsets.view(np.uint32))
    # Scatter the panels, or an outlying query would keep finding nearer rows.
    panels = order[: len(order) - len(order) % layout.PANEL_ROWS].reshape(-1, layout.PANEL_ROWS)
    panels[:] = panels[np.argsort(np.arange(len(panels)) * _GOLDEN_RATIO % 1)]
    return order


def _filter_for(distance: Distance) -> Distance:
    if distance.name in _ANGULAR:
        return Distance("euclidean")
    if distance.name == "minkowski" and distance.p > 8:
        return Distance("chebyshev")  # a lower bound, where powers would leave float32's range
    return distance


def _is_whole(rows: Floats) -> bool:
    return all(  # The first row spares most tables the rest.
        -(2**22) < some.min() <= some.max() < 2**22 and np.array_equal(some, some.astype(np.int32))
        for some in (rows[0], rows)
    )
