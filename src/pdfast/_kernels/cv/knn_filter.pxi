# The float32 filter of knn.pyx: distance totals for a tile of test rows, a row a lane, and the
# smallest few totals of each class, kept in order without a branch.

from pdfast._kernels.cv.lanes cimport farther, hold, nearer

cdef extern from * nogil:
    """
    #define cv_with_place(total, mask, at) f32_from_bits((f32_to_bits(total) & ~(mask)) | (at))
    """
    # Replace the last bits of each finite lane by a training row's place.
    vec with_place "cv_with_place"(vec total, unsigned mask, unsigned place)

cdef extern from "simd.h" nogil:
    void prefetch "simd_prefetch"(const void* address, int n_vectors)

cdef enum:
    TILE = 2 * LANES  # test rows at a time
    BLOCK = 96  # training rows at a time, so that their totals stay in the first-level cache
    ROWS = 12  # each class is padded to a multiple of this

include "counts.pxi"

# A tag gives the length of a list that is short enough to live in registers.
ctypedef fused Short:
    One
    Three
    Five
    Six  # only for totals that carry their places


cdef struct Panels:
    # The scaled columns of one fold. A slot's line has its training rows, then its test rows.
    # After the last come a line of zeros and, for dot products, each subset's squared lengths.
    Py_ssize_t stride
    float* train
    float* test
    unsigned first_place  # of `train`, among the fold's rows
    unsigned place_mask  # the bits of a listed total that hold its row's place, if any do


cdef void add_columns(
    Metric metric, const Panels* panels, const Step* step, int n_slots, Py_ssize_t n_rows,
    float* totals,
) noexcept nogil:
    """Run a step, but for its slots past `n_slots`."""
    cdef Py_ssize_t at_once = 12 if LANES == 16 else 6 if Metric is Angular else 4
    cdef Py_ssize_t row = 0, i, j
    cdef vec sums[12][2]
    cdef vec left, right, value
    cdef const float* train[PIECE]
    cdef const float* line
    cdef float* total
    cdef Py_ssize_t to_test = panels.test - panels.train
    for j in range(n_slots):
        train[j] = panels.train + step.slots[j] * panels.stride
        prefetch(train[j] + to_test, 2)
    while row < n_rows:
        for i in range(at_once):
            sums[i][0] = splat(0)
            sums[i][1] = splat(0)
        for j in range(n_slots):
            line = train[j]
            left = load(line + to_test)
            right = load(line + to_test + LANES)
            for i in range(at_once):
                value = splat(line[row + i])
                sums[i][0] = combine(metric, sums[i][0], term(metric, left, value))
                sums[i][1] = combine(metric, sums[i][1], term(metric, right, value))
        for j in range(step.n_inputs):
            total = totals + step.inputs[j] * BLOCK * TILE + row * TILE
            for i in range(at_once):
                sums[i][0] = combine(metric, sums[i][0], load(total + i * TILE))
                sums[i][1] = combine(metric, sums[i][1], load(total + i * TILE + LANES))
        total = totals + step.total * BLOCK * TILE + row * TILE
        for i in range(at_once):
            store(total + i * TILE, sums[i][0])
            store(total + i * TILE + LANES, sums[i][1])
        row += at_once


cdef void measure_lengths(
    const Sharing* sharing, const Panels* panels, const float* starts, float* totals
) noexcept nogil:
    """Set each subset's line of squared lengths. `totals` has lines too, the first of zeros."""
    cdef Py_ssize_t stride = panels.stride, row, i, j, s
    cdef const Step* step
    cdef const float* line
    cdef float* total
    cdef vec sums[4]
    for s in range(sharing.n_steps):
        step = sharing.steps + s
        total = totals + step.total * stride
        if step.subset >= 0:
            total = panels.train + (sharing.n_slots + 1 + step.subset) * stride
        row = 0
        while row < stride - 16:
            for i in range(4):
                sums[i] = load(starts + row + i * LANES)
            for j in range(step.n_slots):
                line = panels.train + step.slots[j] * stride + row
                for i in range(4):
                    sums[i] += load(line + i * LANES) * load(line + i * LANES)
            for j in range(step.n_inputs):
                for i in range(4):
                    sums[i] += load(totals + step.inputs[j] * stride + row + i * LANES)
            for i in range(4):
                store(total + row + i * LANES, sums[i])
            row += 4 * LANES


cdef inline vec complete(Metric metric, vec total, vec test, vec train) noexcept nogil:
    """Add a last column, or turn a dot product and two squared lengths into a total."""
    if Metric is Angular:
        return vmax(test + train - splat(2) * total, splat(0))
    else:
        return combine(metric, total, term(metric, test, train))


cdef inline void insert(vec* smallest, Py_ssize_t length, vec total) noexcept nogil:
    """Put each lane's total into its sorted list, of two vectors an entry, and drop the largest."""
    cdef Py_ssize_t i
    cdef vec entry
    for i in range(length):
        entry = smallest[2 * i]
        smallest[2 * i] = nearer(entry, total)
        total = farther(entry, total)


cdef inline void rank_rows(
    Metric metric, const float* train, const float* test, Py_ssize_t n_rows, const float* totals,
    vec* smallest, Py_ssize_t length, bint placed, unsigned mask, unsigned place,
) noexcept nogil:
    """Complete the totals, and insert them."""
    cdef vec left = load(test), right = load(test + LANES), finite = splat(3e38), value, total
    cdef Py_ssize_t first, row
    for first in range(0, n_rows, 4):
        for row in range(4):
            value = splat(train[first + row])
            total = complete(metric, load(totals), left, value)
            if placed:
                total = with_place(nearer(total, finite), mask, place)
            insert(smallest, length, total)
            total = complete(metric, load(totals + LANES), right, value)
            if placed:
                total = with_place(nearer(total, finite), mask, place)
            insert(smallest + 1, length, total)
            place += 1
            totals += TILE


cdef void rank_in_registers(
    Metric metric, Short* tag, const float* train, const float* test, Py_ssize_t n_rows,
    const float* totals, vec* smallest, unsigned mask, unsigned place,
) noexcept nogil:
    cdef vec held[12]
    cdef size_t i
    cdef bint placed = sizeof(Short) == 6
    for i in range(2 * sizeof(Short)):
        held[i] = smallest[i]
        hold(held[i])
    rank_rows(metric, train, test, n_rows, totals, held, sizeof(Short), placed, mask, place)
    for i in range(2 * sizeof(Short)):
        hold(held[i])
        smallest[i] = held[i]


cdef inline int list_length(int needed) noexcept nogil:
    return needed | 1 if needed <= 5 else needed


cdef void filter_block(
    Metric metric, const Sharing* sharing, const Panels* panels, Py_ssize_t n_rows, float* totals,
    vec* lists, Py_ssize_t lists_stride, int length,
) noexcept nogil:
    """Run the steps on rows of one class. `totals` holds the steps' totals, the first one set."""
    cdef const Step* step
    cdef const float* train
    cdef const float* test
    cdef float* source
    cdef vec* smallest
    cdef unsigned mask = panels.place_mask, place = panels.first_place
    cdef int i, n_added, last
    for i in range(sharing.n_steps):
        step = &sharing.steps[i]
        # A subset with no column of its own adds the zeros in the slot after the last.
        n_added, last = step.n_slots, sharing.n_slots
        if Metric is Angular:
            last += 1 + step.subset
        elif step.subset >= 0 and n_added:
            n_added -= 1
            last = step.slots[n_added]
        source = totals + step.inputs[0] * BLOCK * TILE
        if n_added or step.n_inputs > 1:
            add_columns(metric, panels, step, n_added, n_rows, totals)
            source = totals + step.total * BLOCK * TILE
        if step.subset < 0:
            continue
        train = panels.train + last * panels.stride
        test = panels.test + last * panels.stride
        smallest = lists + step.subset * lists_stride
        if mask and length == 6:
            rank_in_registers(
                metric, <Six*>NULL, train, test, n_rows, source, smallest, mask, place
            )
        elif mask:
            rank_rows(metric, train, test, n_rows, source, smallest, length, True, mask, place)
        elif length == 1:
            rank_in_registers(metric, <One*>NULL, train, test, n_rows, source, smallest, 0, 0)
        elif length == 3:
            rank_in_registers(metric, <Three*>NULL, train, test, n_rows, source, smallest, 0, 0)
        elif length == 5:
            rank_in_registers(metric, <Five*>NULL, train, test, n_rows, source, smallest, 0, 0)
        else:
            rank_rows(metric, train, test, n_rows, source, smallest, length, False, 0, 0)


cdef void filter_row(
    Metric metric, const Panels* panels, const int* slots, int n_slots, Py_ssize_t test_row,
    Py_ssize_t n_rows, const float* starts, float* totals_out,
) noexcept nogil:
    """Total one test row's distances to all training rows, which here are the lanes."""
    cdef Py_ssize_t first = 0, row, i, j
    cdef const float* train
    cdef vec sums[4]
    cdef vec value
    while first < n_slots:
        row = 0
        while row < n_rows:
            for i in range(4):
                sums[i] = splat(0)
            for j in range(first, min(first + PIECE, n_slots)):
                train = panels.train + slots[j] * panels.stride + row
                value = splat(panels.test[slots[j] * panels.stride + test_row])
                for i in range(4):
                    sums[i] = combine(metric, sums[i], term(metric, value, load(train + i * LANES)))
            for i in range(4):
                value = combine(metric, load(starts + row + i * LANES), sums[i])
                store(totals_out + row + i * LANES, value)
            row += 4 * LANES
        first += PIECE
        starts = totals_out
