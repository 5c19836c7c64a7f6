"""Prepare rows for the neighbour search: directions, float32 coordinates, panels and a k-d tree."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memcpy

from pdfast._kernels.common.arena cimport Arena
from pdfast._kernels.common.simd32 cimport LANES, lane_sum, load, splat, vec
from pdfast._kernels.knn.lanes cimport (
    BYTE_LIMIT, QUICK_BYTES, ivec, nearest_ints, store_int16, to_floats,
)
from pdfast._kernels.knn.neighbour_exact cimport write_direction
from pdfast._kernels.knn.neighbour_forms cimport (
    BLOCK, Rounder, as_byte_pair, end_of, finest_step, largest_size, manhattan_offset, new_rounder,
    round_row, take_row, write_coordinates, write_hashes,
)
from pdfast._kernels.knn.neighbour_order cimport Key, select_key

import numpy as np

from pdfast._kernels.common.layout import aligned_zeros

PANEL_ROWS = PANEL
TREE_COLUMNS = BOX
BLOCK_COLUMNS = BLOCK
BYTES_ARE_QUICK = bool(QUICK_BYTES)

ctypedef fused cell:
    int16_t
    int32_t
    float


def directions(const double[:, ::1] rows, bint centred):
    """Return `write_direction` of each row, and the squared lengths."""
    cdef Py_ssize_t i, n_columns = rows.shape[1]
    cdef double[:, ::1] out = np.empty((rows.shape[0], n_columns))
    cdef double[::1] squares = np.empty(rows.shape[0])
    cdef const double[::1] zeros = np.zeros(n_columns), ones = np.ones(n_columns)
    with nogil:
        for i in range(rows.shape[0]):
            squares[i] = write_direction(
                &rows[i, 0], n_columns, centred, &zeros[0], &ones[0], &out[i, 0]
            )
    return out.base, squares.base


def coordinates_of(
    const double[:, ::1] rows, const double[::1] squares, const double[::1] centre, double scale
):
    """Return `write_coordinates` of each row, or with no centre `write_hashes`, in whole panels."""
    cdef Py_ssize_t i, n = rows.shape[1], n_places = (rows.shape[0] + PANEL - 1) // PANEL * PANEL
    coordinates = aligned_zeros((n_places, n), np.float32)
    cdef float[:, ::1] out = coordinates
    with nogil:
        for i in range(rows.shape[0]):
            if centre is None:
                write_hashes(&rows[i, 0], n, &out[i, 0])
            else:
                write_coordinates(
                    &rows[i, 0], n, 1 if squares is None else squares[i], &centre[0], scale,
                    &out[i, 0],
                )
    return coordinates


def manhattan_offsets(const float[:, ::1] coordinates):
    """Return `manhattan_offset` of each row."""
    cdef float[::1] offsets = np.empty(coordinates.shape[0], np.float32)
    cdef Py_ssize_t i
    with nogil:
        for i in range(coordinates.shape[0]):
            offsets[i] = manhattan_offset(&coordinates[i, 0], coordinates.shape[1])
    return offsets.base


def round_rows(const float[:, ::1] coordinates, rounding, bint share_steps):
    """Return the rows' offsets, factors, pairs of integers, and for bytes the starts of the sums.

    A start undoes the raising of a query's bytes. With `share_steps`, there are four steps to an
    octave, so that many rows have the same.
    """
    cdef Arena arena = Arena()
    cdef Rounder rounder = new_rounder(rounding, coordinates.shape[1], arena)
    cdef Py_ssize_t i, j, block, n_rows = coordinates.shape[0]
    arrays = (
        aligned_zeros((n_rows,), np.float32),
        aligned_zeros((n_rows, rounder.n_blocks), np.float32),
        aligned_zeros((n_rows, rounder.n_pairs), np.int16 if rounder.as_bytes else np.int32),
        aligned_zeros((n_rows, rounder.n_blocks), np.int16) if rounder.as_bytes else None,
    )
    cdef float[::1] offsets = arrays[0]
    cdef float[:, ::1] steps = arrays[1]
    cdef int16_t[:, ::1] starts = arrays[3], bytes_out = arrays[2] if rounder.as_bytes else None
    cdef int32_t[:, ::1] int16_out = None if rounder.as_bytes else arrays[2]
    cdef int32_t total
    cdef float step
    with nogil:
        for i in range(n_rows):
            take_row(&rounder, &coordinates[i, 0])
            for block in range(rounder.n_blocks):
                step = finest_step(&rounder, block)
                steps[i, block] = coarser_round_number(step) if share_steps else step
            offsets[i] = round_row(&rounder, &steps[i, 0])
            if not rounder.as_bytes:
                memcpy(&int16_out[i, 0], rounder.pairs, rounder.n_pairs * sizeof(int32_t))
                continue
            for j in range(rounder.n_pairs):
                bytes_out[i, j] = <int16_t>as_byte_pair(rounder.pairs[j], 0)
            for block in range(rounder.n_blocks):
                total = 0
                for j in range(block * BLOCK // 2, end_of(&rounder, block) // 2):
                    total += <int16_t>rounder.pairs[j] + (rounder.pairs[j] >> 16)
                starts[i, block] = <int16_t>(-total * BYTE_LIMIT)
    return arrays


cdef inline float coarser_round_number(float step) noexcept nogil:
    """Round up to two binary places."""
    cdef int32_t bits
    memcpy(&bits, &step, 4)
    bits = (bits + 0x1FFFFF) & ~0x1FFFFF
    memcpy(&step, &bits, 4)
    return step


def int16_copies(const float[:, ::1] coordinates):
    """Round each row to a step of its own. Return the integers, and (step, distance moved)."""
    cdef Py_ssize_t i, j, n = coordinates.shape[1], padded = (n + LANES - 1) // LANES * LANES
    cdef int16_t[:, ::1] copies = np.empty((coordinates.shape[0], n), np.int16)
    cdef float[:, ::1] steps = np.empty((coordinates.shape[0], 2), np.float32)
    cdef Arena arena = Arena()
    row = <float*>arena.take(padded, sizeof(float))
    copy = <int16_t*>arena.take(padded, sizeof(int16_t))
    cdef float step
    cdef vec scale, values, changes
    cdef ivec whole
    with nogil:
        for i in range(coordinates.shape[0]):
            memcpy(row, &coordinates[i, 0], n * sizeof(float))
            step = largest_size(row, n) / 32000
            scale, changes = splat(1 / step if step else 0), splat(0)
            for j in range(padded // LANES):
                values = load(row + j * LANES) * scale
                whole = nearest_ints(values)
                store_int16(copy + j * LANES, whole)
                values -= to_floats(whole)
                changes += values * values
            memcpy(&copies[i, 0], copy, n * sizeof(int16_t))
            # Scaling in float32 moves each value by under 0.004 steps more.
            steps[i, 0] = step
            steps[i, 1] = step * (sqrt(lane_sum(changes) * (1.01 + n * 2.0**-23)) + 0.004 * sqrt(n))
    return copies.base, steps.base


def pack_panels(cell[:, ::1] cells):
    """Transpose each PANEL rows in place."""
    cdef Py_ssize_t number, i, j, n_columns = cells.shape[1]
    cdef Arena arena = Arena()
    cdef cell* rows = <cell*>arena.take(PANEL * n_columns, sizeof(cell))
    cdef cell* panel
    with nogil:
        for number in range(cells.shape[0] // PANEL):
            panel = &cells[number * PANEL, 0]
            memcpy(rows, panel, PANEL * n_columns * sizeof(cell))
            for j in range(n_columns):
                for i in range(PANEL):
                    panel[j * PANEL + i] = rows[i * n_columns + j]


cdef struct Tree:
    const float* coordinates
    Py_ssize_t n_rows, n_columns
    Key* keys
    float* boxes
    Py_ssize_t* first_rows


def build_tree(const float[:, ::1] coordinates):
    """Return the rows in the order of a k-d tree's leaves, each node's box and its lowest row."""
    cdef Py_ssize_t i, n_rows = coordinates.shape[0], n_panels = (n_rows + PANEL - 1) // PANEL
    cdef float[:, :, ::1] boxes = np.zeros((4 * n_panels, 2, BOX), np.float32)
    cdef Py_ssize_t[::1] first_rows = np.zeros(4 * n_panels, np.intp)
    cdef Py_ssize_t[::1] order = np.empty(n_rows, np.intp)
    cdef unsigned char[::1] memory = np.empty(n_rows * sizeof(Key), np.uint8)
    cdef Tree tree = Tree(
        &coordinates[0, 0], n_rows, coordinates.shape[1], <Key*>&memory[0], &boxes[0, 0, 0],
        &first_rows[0],
    )
    with nogil:
        for i in range(n_rows):
            tree.keys[i].row = i
        split(&tree, 0, 0, n_panels)
        for i in range(n_rows):
            order[i] = tree.keys[i].row
    return order.base, boxes.base, first_rows.base


cdef void split(Tree* tree, Py_ssize_t node, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Describe the node of panels `begin` to `end`, and halve it along its widest column."""
    cdef Py_ssize_t i, j, widest = 0, middle = (begin + end) // 2, first_row = tree.n_rows
    cdef Py_ssize_t count = min(end * PANEL, tree.n_rows) - begin * PANEL
    cdef Key* keys = tree.keys + begin * PANEL
    cdef const float* row
    cdef float* low = tree.boxes + node * 2 * BOX
    cdef float* high = low + BOX
    for j in range(tree.n_columns):
        low[j], high[j] = INFINITY, -INFINITY
    for i in range(count):
        first_row = min(first_row, keys[i].row)
        row = tree.coordinates + keys[i].row * tree.n_columns
        for j in range(tree.n_columns):
            low[j], high[j] = min(low[j], row[j]), max(high[j], row[j])
    tree.first_rows[node] = first_row
    if end - begin == 1:
        return
    for j in range(tree.n_columns):
        if high[j] - low[j] > high[widest] - low[widest]:
            widest = j
    for i in range(count):
        keys[i].value = tree.coordinates[keys[i].row * tree.n_columns + widest]
    select_key(keys, count, (middle - begin) * PANEL)
    split(tree, 2 * node + 1, begin, middle)
    split(tree, 2 * node + 2, middle, end)
