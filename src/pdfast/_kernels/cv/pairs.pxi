# Counts the pairs of AUC a vector at a time. pairs32.pxd and pairs64.pxd give it a precision, and
# `counter`, a vector of `whole` numbers.

from libc.math cimport NAN
from libc.string cimport memcpy, memset

cdef extern from "lanes.h" nogil:
    counter count_less "cv_count_less"(counter counts, vec a, vec b)  # adds 1 where a < b


cdef struct Intervals:
    real* low
    real* high
    Py_ssize_t length


cdef inline void count_vectors(
    Intervals a, const real* low, const real* high, Py_ssize_t n_vectors, counter* counts
) noexcept nogil:
    cdef counter above = counts[0], below = counts[1]
    cdef Py_ssize_t row, i
    for row in range(a.length):
        for i in range(n_vectors):
            above = count_less(above, splat(a.high[row]), load(low + i * LANES))
            below = count_less(below, load(high + i * LANES), splat(a.low[row]))
    counts[0], counts[1] = above, below


cdef inline void count_pairs(Intervals a, Intervals b, Py_ssize_t* totals) noexcept nogil:
    """Add the pairs with b wholly above a, and those with b wholly below: under 2^32 in all.

    A vector after the end of b is overwritten.
    """
    cdef Py_ssize_t row = 0, side, i
    cdef counter counts[2]
    cdef whole lanes[16]
    memset(counts, 0, sizeof(counts))
    store(b.low + b.length, splat(NAN))
    store(b.high + b.length, splat(NAN))
    while row + 4 * LANES < b.length:
        count_vectors(a, b.low + row, b.high + row, 5, counts)
        row += 5 * LANES
    while row + LANES < b.length:
        count_vectors(a, b.low + row, b.high + row, 2, counts)
        row += 2 * LANES
    if row < b.length:
        count_vectors(a, b.low + row, b.high + row, 1, counts)
    for side in range(2):
        memcpy(lanes, counts + side, sizeof(counter))
        for i in range(LANES):
            totals[side] += lanes[i]
