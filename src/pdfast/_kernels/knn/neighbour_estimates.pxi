# Tell which rows are the k nearest, though not how near, from int16 copies of long rows.
#
# Measuring long rows waits on memory, and a copy has a quarter of the bytes. It gives an interval
# for the distance, in the filter's unit. Rows are measured only if intervals overlap at the k-th.


cdef inline double estimate(const Index* index, const Query* query, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t j, n = index.n_columns
    cdef const int16_t* copy = index.copies + row * n
    cdef float rest, total = 0, step = index.copy_steps[2 * row]
    cdef vec difference
    cdef vec[4] totals
    cdef int v
    for v in range(4):
        totals[v] = splat(0)
    for j in range(n // (4 * LANES)):
        for v in range(4):
            difference = load(query.coordinates + (4 * j + v) * LANES)
            difference -= splat(step) * to_floats(load_int16(copy + (4 * j + v) * LANES))
            totals[v] += difference * difference
    for j in range(n // (4 * LANES) * 4, n // LANES):
        difference = load(query.coordinates + j * LANES)
        difference -= splat(step) * to_floats(load_int16(copy + j * LANES))
        totals[0] += difference * difference
    for j in range(n - n % LANES, n):
        rest = query.coordinates[j] - step * copy[j]
        total += rest * rest
    return sqrt(total + lane_sum((totals[0] + totals[1]) + (totals[2] + totals[3])))


cdef inline double doubt(const Index* index, const Query* query, Key key) noexcept nogil:
    """The most by which an estimate, of this value or less, can differ from the distance."""
    cdef Py_ssize_t n = index.n_columns
    cdef double error = index.copy_steps[2 * key.row + 1] + 2 * query.slack * sqrt(n)
    if index.squares:
        error += 2 * angular_reach(index, 0)
    return error + (n // (4 * LANES) + 32) * 2.0**-24 * key.value


cdef Py_ssize_t add_estimates(
    const Index* index, Query* query, float cut, Py_ssize_t count
) noexcept nogil:
    """Add the pending rows below the cut to the candidates, each valued at its interval's top."""
    cdef Py_ssize_t i, end = count + take_below(index, query, cut, index.candidates + count)
    cdef Key* key
    for i in range(count, end):
        prefetch(index.copies + index.candidates[i].row * index.n_columns, 64 // LANES)
    for i in range(count, end):
        key = index.candidates + i
        key.value = estimate(index, query, key.row)
        key.value += doubt(index, query, key[0])
    if end > count:
        select_key(index.candidates, end, index.k - 1)
    return end


cdef void settle_by_estimates(const Index* index, Query* query) noexcept nogil:
    """Take the place of `settle`, for a query to which every row is pending."""
    if query.square == 0 or query.slack > 2.0**(RANGE - 24):
        settle(index, query)  # With no direction, or clamped, coordinates give no upper bound.
        return
    pad_pending(query)
    cdef Key* keys = index.candidates
    cdef Py_ssize_t i, k = index.k, n_open = k
    cdef Py_ssize_t count = add_estimates(index, query, cut_for(query, k), 0)
    count = add_estimates(index, query, filter_limit(index, query, keys[k - 1].value), count)
    cdef double farthest = keys[k - 1].value
    for i in range(k, count):
        keys[n_open] = keys[i]
        n_open += keys[i].value - 2 * doubt(index, query, keys[i]) <= farthest
    if n_open > k:
        for i in range(n_open):
            keys[i].value = distance_to(index, query, keys[i].row, keys[min(i + 1, n_open - 1)].row)
        select_key(keys, n_open, k - 1)
    memcpy(query.found, keys, k * sizeof(Key))
    query.n_found = k
