"""Prepare rows for the neighbour search: directions, float32 coordinates, panels and a k-d tree."""

from libc.math cimport INFINITY, frexp, ldexp, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from pdfast._kernels.distances cimport Angular, Chebyshev, Manhattan
from pdfast._kernels.neighbour_exact cimport row_total
from pdfast._kernels.neighbour_order cimport Key, select_key

import numpy as np

PANEL_ROWS = PANEL
TREE_COLUMNS = BOX


def directions(const double[:, ::1] rows, bint centred):
    """Return rows with the same cosines (or, if centred, correlations) and their squared lengths.

    Whole numbers are only scaled by powers of two, added and multiplied, so their ties survive.
    """
    cdef Py_ssize_t i, j, n_columns = rows.shape[1]
    cdef double[:, ::1] out = np.empty((rows.shape[0], n_columns))
    cdef double[::1] squares = np.empty(rows.shape[0])
    cdef const double[::1] zeros = np.zeros(n_columns), ones = np.ones(n_columns)
    cdef const double* source
    cdef double* row
    cdef double scale, first, total
    cdef int exponent
    with nogil:
        for i in range(rows.shape[0]):
            source, row = &rows[i, 0], &out[i, 0]
            frexp(row_total(Chebyshev(0), source, &zeros[0], n_columns), &exponent)
            scale = ldexp(1, min(-exponent, 1000))
            # Taking off one value first is exact for a large offset, and for a constant row.
            first = source[0] * scale if centred else 0
            for j in range(n_columns):
                row[j] = source[j] * scale - first
            if centred:
                total = row_total(Angular(0), row, &ones[0], n_columns)
                for j in range(n_columns):
                    row[j] = row[j] * n_columns - total
            squares[i] = row_total(Angular(0), row, row, n_columns)
    return out.base, squares.base


def write_coordinates(
    const double[:, ::1] rows,
    const double[::1] squares,
    const double[::1] centre,
    double scale,
    float[:, ::1] coordinates_out,
):
    """Round (rows - centre) * scale to float32. With `squares`, rows first get unit length."""
    cdef Py_ssize_t i, j
    cdef float value, largest = ldexp(1, RANGE), smallest = ldexp(1, -RANGE)
    cdef double factor = 1
    cdef bint unit = squares is not None
    with nogil:
        for i in range(rows.shape[0]):
            if unit:
                factor = 1 / sqrt(squares[i]) if squares[i] > 0 else 0
            for j in range(rows.shape[1]):
                value = <float>((rows[i, j] * factor - centre[j]) * scale)
                value = min(max(value, -largest), largest)
                coordinates_out[i, j] = value if abs(value) >= smallest else 0


def write_hashes(const double[:, ::1] rows, float[:, ::1] coordinates_out):
    """Give equal values equal coordinates, and others different ones all but always."""
    cdef Py_ssize_t i, j
    cdef double value
    cdef uint64_t bits
    with nogil:
        for i in range(rows.shape[0]):
            for j in range(rows.shape[1]):
                value = rows[i, j] + 0.0  # -0 becomes 0
                memcpy(&bits, &value, 8)
                coordinates_out[i, j] = <int>((bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL >> 40)


def offsets(const float[:, ::1] coordinates, bint manhattan):
    """Return each row's own part of a total, less the most that the screen can round off.

    (a - b)^2 / 2 = a^2 / 2 + b^2 / 2 - a b, and |a - b| = -a - b + 2 max(a, b).
    """
    cdef Py_ssize_t i, j, n = coordinates.shape[1]
    cdef float[::1] out = np.empty(coordinates.shape[0], np.float32)
    cdef double[::1] row = np.empty(n)
    cdef const double[::1] zeros = np.zeros(n), ones = np.ones(n)
    cdef double rounding = (n + 5) * ldexp(1, -24)
    with nogil:
        for i in range(coordinates.shape[0]):
            for j in range(n):
                row[j] = coordinates[i, j]
            if manhattan:
                out[i] = (
                    -row_total(Angular(0), &row[0], &ones[0], n)
                    - 3 * rounding * row_total(Manhattan(0), &row[0], &zeros[0], n)
                )
            else:
                out[i] = (0.5 - rounding) * row_total(Angular(0), &row[0], &row[0], n)
    return out.base


def pack_panels(float[:, ::1] coordinates):
    """Transpose each PANEL rows in place."""
    cdef Py_ssize_t number, i, j, n_columns = coordinates.shape[1]
    cdef float[:, ::1] rows = np.empty((PANEL, n_columns), np.float32)
    cdef float* panel
    with nogil:
        for number in range(coordinates.shape[0] // PANEL):
            panel = &coordinates[number * PANEL, 0]
            memcpy(&rows[0, 0], panel, PANEL * n_columns * sizeof(float))
            for j in range(n_columns):
                for i in range(PANEL):
                    panel[j * PANEL + i] = rows[i, j]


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
