"""The k nearest training rows of each query, exactly."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, pow, sqrt
from libc.stdint cimport int16_t, int32_t, uint64_t
from libc.string cimport memcpy, memset

from pdfast._kernels.common.arena cimport Arena
from pdfast._kernels.common.bits cimport count_bits, lowest_bit
from pdfast._kernels.common.simd32 cimport (
    LANES, lane_sum, less_mask, load, splat, store, vec, vmax, vmin, where_less,
)
from pdfast._kernels.knn.distances cimport (
    CHEBYSHEV, CORRELATION, EUCLIDEAN, HAMMING, MANHATTAN, MINKOWSKI, Chebyshev, Euclidean, Hamming,
    Manhattan, Metric, Minkowski, combine, term,
)
from pdfast._kernels.knn.lanes cimport (
    TILE, add_byte_products, half_max, iload, imax, isplat, istore, ivec, lane_max, load_int16,
    pair_products, prefetch, to_floats,
)
from pdfast._kernels.knn.neighbour_exact cimport distance_before, write_direction
from pdfast._kernels.knn.neighbour_forms cimport (
    BLOCK, RANGE, Rounder, finest_step, largest_size, manhattan_offset, new_rounder, round_row,
    take_row, write_coordinates, write_hashes, write_query_pairs,
)
from pdfast._kernels.knn.neighbour_layout cimport BOX, PANEL
from pdfast._kernels.knn.neighbour_order cimport Key, is_before, select_key, sort_keys

cdef enum:
    BATCH = 120  # queries that share one pass over the panels
    VECTORS = PANEL / LANES

cdef float LARGEST_TOTAL = 1e37

include "neighbour_selection.pxi"
include "neighbour_estimates.pxi"
include "neighbour_filter.pxi"

TILE_QUERIES = TILE


cdef struct Strategy:
    # What the search has learnt of the data. It changes the time taken, never the answer.
    Py_ssize_t credit  # nodes that the tree may still visit before a scan would have been quicker
    bint expand  # whether the expanded form rules out enough rows


cdef void scan(
    Metric metric, const Index* index, Query* queries, Py_ssize_t count, Strategy* strategy
) noexcept nogil:
    """Filter every panel for a batch of queries."""
    cdef Py_ssize_t panel, q, misses
    for panel in range(index.n_panels):
        if Metric is Euclidean and strategy.expand and index.starts != NULL:
            filter_batch(metric, Bytes(0), index, queries, count, panel)
        elif (Metric is Euclidean or Metric is Manhattan) and strategy.expand:
            filter_batch(metric, Expanded(0), index, queries, count, panel)
        else:
            filter_batch(metric, Direct(0), index, queries, count, panel)
        if panel == index.n_panels - 1:
            for q in range(count):
                if index.copies:
                    settle_by_estimates(index, queries + q)
                else:
                    settle(index, queries + q)
        if panel == index.n_panels - 1 or panel % 16 == 15:
            misses = 0
            for q in range(count):
                misses += queries[q].n_misses
            # Misses on about one row in 32 cost what the expanded form saves.
            strategy.expand &= misses < count * (2 * panel + index.k + 16)


cdef inline float box_total(
    Metric metric, const Index* index, const float* point, Py_ssize_t node
) noexcept nogil:
    """The total from a point, padded to BOX columns, to the nearest place in a node's box."""
    cdef const float* box = index.boxes + node * 2 * BOX
    cdef vec value, nearest, total = splat(0)
    cdef Py_ssize_t j
    for j in range((index.n_columns + LANES - 1) // LANES):
        value = load(point + j * LANES)
        nearest = vmin(vmax(value, load(box + j * LANES)), load(box + BOX + j * LANES))
        total = combine(metric, total, term(metric, value, nearest))
    return min(lane_max(total) if Metric is Chebyshev else lane_sum(total), LARGEST_TOTAL)


cdef Py_ssize_t descend(
    Metric metric, const Index* index, Query* query, const float* point,
    Py_ssize_t node, Py_ssize_t begin, Py_ssize_t end,
) noexcept nogil:
    """Search the node of panels `begin` to `end`, nearer half first. Return the nodes visited."""
    if end - begin == 1:
        filter_panel(metric, Direct(0), OneQuery(0), index, query, begin)
        if query.n_pending * (LANES if is_open(index, query) else PANEL) >= 4 * index.k:
            settle(index, query)
        return 1
    cdef Py_ssize_t[3] ends = [begin, (begin + end) // 2, end]
    cdef float[2] totals = [
        box_total(metric, index, point, 2 * node + 1), box_total(metric, index, point, 2 * node + 2)
    ]
    cdef Py_ssize_t child, visited = 1, half = totals[1] < totals[0]
    for _ in range(2):
        child = 2 * node + 1 + half
        if totals[half] < limit_for(query, index.node_first_rows[child]):
            visited += descend(metric, index, query, point, child, ends[half], ends[half + 1])
        half = 1 - half
    return visited


cdef void search_batch(
    Metric metric, const Index* index, Query* queries, Py_ssize_t count, Strategy* strategy
) noexcept nogil:
    """Use the tree while it pays, and scan for the remaining queries."""
    cdef float[BOX] point
    memset(point, 0, sizeof(point))
    while index.boxes != NULL and count and strategy.credit > 0:
        memcpy(point, queries.coordinates, index.n_columns * sizeof(float))
        strategy.credit += index.n_panels if Metric is Minkowski else index.n_panels // 4
        strategy.credit -= descend(metric, index, queries, point, 0, 0, index.n_panels)
        settle(index, queries)
        queries, count = queries + 1, count - 1
    if count:
        scan(metric, index, queries, count, strategy)


cdef const void* address(array):
    """The data of a C-ordered array that outlives the call, or NULL for None."""
    if array is None:
        return NULL
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS)
    cdef const void* data = buffer.buf
    PyBuffer_Release(&buffer)
    return data


cdef void read_index(source, Py_ssize_t k, Index* index) except *:
    index.n_rows, index.n_columns = source.rows.shape
    index.n_panels = len(source.panel_first_rows)
    index.k = k
    index.most_pending = min(max(16, k // 2), index.n_panels) * VECTORS
    index.enough_pending = min(max(16, 2 * k, index.n_columns // 4), index.most_pending)
    index.code, index.filter_code = source.codes
    index.p, index.scale = source.distance.p, source.scale
    index.rows = <const double*>address(source.rows)
    index.squares = <const double*>address(source.squares)
    index.centre = <const double*>address(source.centre)
    index.panels = <const float*>address(source.coordinates)
    index.offsets = <const float*>address(source.offsets)
    index.factors = <const float*>address(source.factors)
    index.pairs = <const int32_t*>address(source.pairs)
    index.starts = <const int32_t*>address(source.starts)
    index.panel_offsets = <const float*>address(source.panel_offsets)
    index.panel_factors = <const float*>address(source.panel_factors)
    index.order = <const Py_ssize_t*>address(source.order)
    index.panel_first_rows = <const Py_ssize_t*>address(source.panel_first_rows)
    index.boxes = <const float*>address(source.boxes)
    index.node_first_rows = <const Py_ssize_t*>address(source.node_first_rows)


cdef void allot(Index* index, Query* batch, Py_ssize_t count, Arena arena) except *:
    """Give a batch of queries their memory. The filter steps from one's forms to the next's."""
    cdef Py_ssize_t q, room = index.most_pending + 2 * VECTORS  # for one more panel, and padding
    cdef Py_ssize_t stride = room * LANES + 16  # each query in another cache set
    index.candidates = <Key*>arena.take(room * LANES, sizeof(Key))
    coordinates = <float*>arena.take(count * index.n_columns, sizeof(float))
    pairs = <int32_t*>arena.take(count * index.n_pairs, sizeof(int32_t))
    factors = <float*>arena.take(count * index.n_blocks, sizeof(float))
    pending = <float*>arena.take(count * stride, sizeof(float))
    pending_places = <Py_ssize_t*>arena.take(count * room, sizeof(Py_ssize_t))
    found = <Key*>arena.take(count * 2 * index.k, sizeof(Key))
    for q in range(count):
        batch[q].coordinates = coordinates + q * index.n_columns
        batch[q].pairs, batch[q].factors = pairs + q * index.n_pairs, factors + q * index.n_blocks
        batch[q].pending, batch[q].pending_places = pending + q * stride, pending_places + q * room
        batch[q].found = found + 2 * q * index.k


cdef void write_forms(const Index* index, const Rounder* rounder, Query* query) noexcept nogil:
    """Put a query's row into the forms that the training rows have."""
    cdef Py_ssize_t block, n = index.n_columns
    if index.filter_code == HAMMING:
        write_hashes(query.row, n, query.coordinates)
    else:
        write_coordinates(query.row, n, query.square, index.centre, index.scale, query.coordinates)
    if index.filter_code == MANHATTAN:
        query.offset = manhattan_offset(query.coordinates, n)
    elif index.filter_code == EUCLIDEAN:
        take_row(rounder, query.coordinates)
        for block in range(index.n_blocks):
            query.factors[block] = finest_step(rounder, block)
        query.offset = round_row(rounder, query.factors)
        write_query_pairs(rounder, query.pairs)


def search(
    source,
    const double[:, ::1] rows,
    bint exact_filter,
    bint may_estimate,
    row_groups,
    const Py_ssize_t[::1] query_groups,
    double[:, ::1] distances_out,
    Py_ssize_t[:, ::1] indices_out,
):
    """Fill in the neighbours of some rows, leaving out those of a query's own group."""
    cdef Arena arena = Arena()
    cdef Index index
    cdef Rounder rounder
    read_index(source, distances_out.shape[1], &index)
    index.exact_filter, index.groups = exact_filter, <const Py_ssize_t*>address(row_groups)
    index.copies = NULL
    if may_estimate:
        index.copies = <const int16_t*>address(source.copies)
        index.copy_steps = <const float*>address(source.copy_steps)
        index.most_pending = index.n_panels * VECTORS + 1  # never reached
    memset(&rounder, 0, sizeof(rounder))
    if index.filter_code == EUCLIDEAN:
        rounder = new_rounder(source.rounding, index.n_columns, arena)
    index.n_pairs, index.n_blocks = rounder.n_pairs, rounder.n_blocks

    cdef Py_ssize_t q, i, start = 0, n = index.n_columns
    # Where the panels stay in the cache, a short batch of queries can as well.
    cdef bint is_small = index.n_panels <= 16 and index.n_rows * n <= 500_000
    cdef Py_ssize_t count = min(BATCH // 4 if is_small else BATCH, len(rows))
    cdef Query[BATCH] batch
    allot(&index, batch, count, arena)
    cdef Py_ssize_t stride = n + (-n & 7) if index.squares else 0  # whole cache lines
    zeros = <double*>arena.take((2 + count) * stride, sizeof(double))
    ones, directions = zeros + stride, zeros + 2 * stride
    for i in range(stride):
        ones[i] = 1
    cdef Strategy strategy = Strategy(credit=index.n_panels, expand=True)
    cdef Query* query
    cdef double* direction
    with nogil:
        while start < rows.shape[0]:
            count = min(count, rows.shape[0] - start)
            for q in range(count):
                query, i = &batch[q], start + q
                query.row, query.square = &rows[i, 0], 1
                if index.squares:
                    query.row = direction = directions + q * stride
                    query.square = write_direction(
                        &rows[i, 0], n, index.code == CORRELATION, zeros, ones, direction
                    )
                query.group = query_groups[i] if index.groups else 0
                write_forms(&index, &rounder, query)
                start_query(&index, query)
            if index.filter_code == EUCLIDEAN:
                search_batch(Euclidean(0), &index, batch, count, &strategy)
            elif index.filter_code == MANHATTAN:
                search_batch(Manhattan(0), &index, batch, count, &strategy)
            elif index.filter_code == CHEBYSHEV:
                search_batch(Chebyshev(0), &index, batch, count, &strategy)
            elif index.filter_code == MINKOWSKI:
                search_batch(Minkowski(index.p), &index, batch, count, &strategy)
            else:
                search_batch(Hamming(0), &index, batch, count, &strategy)
            for q in range(count):
                i = start + q
                finish_query(&index, &batch[q], &distances_out[i, 0], &indices_out[i, 0])
            start += count
