# Keep a query's k nearest rows, and turn the farthest of them into a limit for the filter.


cdef struct Index:
    # The training rows. neighbour_index.py documents the arrays.
    Py_ssize_t n_rows, n_columns, n_pairs, n_blocks, n_panels, k
    # The vectors of totals that a query collects before it measures rows: at first, and later.
    Py_ssize_t most_pending, enough_pending
    Key* candidates  # room for the pending rows of one query
    int code, filter_code
    double p, scale
    bint exact_filter
    const double* rows
    const double* squares
    const double* centre
    const Py_ssize_t* groups
    const float* panels
    const float* offsets
    const float* factors
    const int32_t* pairs
    const int32_t* starts
    const int16_t* copies  # NULL unless the search may estimate
    const float* copy_steps
    const float* panel_offsets
    const float* panel_factors
    const Py_ssize_t* order
    const Py_ssize_t* panel_first_rows
    const float* boxes
    const Py_ssize_t* node_first_rows


cdef struct Query:
    const double* row
    float* coordinates
    double square
    int32_t* pairs
    float* factors
    float offset
    Py_ssize_t group
    double slack  # how far rounding to float32 can have changed a difference in one column
    float limit  # a row whose filtered total reaches this is farther than the k-th
    float tie_limit  # and at this one, no nearer
    Key kth
    Key* found  # room for 2k rows: the k nearest at the last count, then nearer ones than the k-th
    Py_ssize_t n_found
    Py_ssize_t n_misses  # rows that passed the filter and were measured in vain
    Py_ssize_t n_pending
    float* pending  # vectors of filtered totals, each with one below the limit
    Py_ssize_t* pending_places  # the place in the panels of each vector's first row


cdef inline double distance_to(
    const Index* index, const Query* query, Py_ssize_t row, Py_ssize_t next_row
) noexcept nogil:
    cdef Py_ssize_t n = index.n_columns
    return distance_before(
        index.rows + next_row * n, index.code, index.p, query.row, index.rows + row * n, n,
        query.square, index.squares[row] if index.squares else 0,
    )


cdef void start_query(const Index* index, Query* query) noexcept nogil:
    query.kth = Key(INFINITY, index.n_rows)
    query.limit = query.tie_limit = INFINITY
    query.n_found = query.n_pending = query.n_misses = 0
    # Rounding moves each coordinate of the query, and of a row beside it, by up to 2^-24 of its
    # size, or by the flush to zero. A row farther off moves more, but by a share of its distance.
    query.slack = 1.01 * 2.0**-23 * largest_size(query.coordinates, index.n_columns)
    query.slack += 2.0**(1 - RANGE)


cdef void finish_query(
    const Index* index, Query* query, double* distances_out, Py_ssize_t* indices_out
) noexcept nogil:
    cdef Py_ssize_t i
    sort_keys(query.found, query.n_found)
    for i in range(index.k):
        distances_out[i], indices_out[i] = query.found[i].value, query.found[i].row


cdef void tighten(const Index* index, Query* query) noexcept nogil:
    """Keep the k nearest of the rows found, and set the limits by the farthest of them."""
    select_key(query.found, query.n_found, index.k - 1)
    query.kth, query.n_found = query.found[index.k - 1], index.k
    cdef double least = 0, kth = query.kth.value, reach = kth * index.scale
    if index.code == HAMMING:
        query.tie_limit, query.limit = kth * index.n_columns - 0.5, kth * index.n_columns + 0.5
        return
    if index.squares:
        reach, least = angular_reach(index, kth), query.square == 0
    query.limit = filter_limit(index, query, reach)
    query.tie_limit = -INFINITY if kth <= least else reach if index.exact_filter else query.limit


cdef inline double angular_reach(const Index* index, double distance) noexcept nogil:
    """Between unit vectors, half the squared distance is one less the cosine, up to rounding."""
    return sqrt(2 * distance + (index.n_columns + 16) * 2.5e-16) * index.scale


cdef inline float filter_limit(const Index* index, const Query* query, double reach) noexcept nogil:
    """A total that the filter gives only to rows beyond this distance, in its own unit."""
    cdef Py_ssize_t n = index.n_columns
    cdef double limit
    if index.filter_code == EUCLIDEAN:
        limit = (reach + query.slack * sqrt(n)) ** 2
    elif index.filter_code == MANHATTAN:
        limit = reach + query.slack * n
    elif index.filter_code == CHEBYSHEV:
        limit = reach + query.slack
    elif index.p > 1:
        limit = pow(reach + query.slack * pow(n, 1 / index.p), index.p)
    else:
        # Below 1, the triangle inequality holds for the totals and not for their roots.
        limit = pow(reach, index.p) + pow(query.slack, index.p) * n
        limit *= 1 + pow(2.0**-23, index.p)
    # The filter's own arithmetic rounds once a column, and more in a power; it can also underflow.
    limit = limit * (1 + (n + 512) * 2.0**-23) + n * 1e-37
    return limit if limit < LARGEST_TOTAL else INFINITY


cdef inline float limit_for(const Query* query, Py_ssize_t first_row) noexcept nogil:
    """The limit for rows from this index on: a tie is enough only before the k-th nearest."""
    return query.limit if first_row < query.kth.row else query.tie_limit


cdef inline uint64_t mask_below(const float* totals, float cut) noexcept nogil:
    """A bit for each of PANEL totals."""
    cdef uint64_t mask = 0
    cdef int i
    for i in range(PANEL // LANES):
        mask |= <uint64_t>less_mask(load(totals + i * LANES), splat(cut)) << i * LANES
    return mask


cdef inline Py_ssize_t count_below(const float* totals, Py_ssize_t n, float cut) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(n // PANEL):
        count += count_bits(mask_below(totals + i * PANEL, cut))
    return count


cdef float cut_for(const Query* query, Py_ssize_t k) noexcept nogil:
    """Bisect for a total that at least k pending rows are below, and not many more."""
    cdef Py_ssize_t i, count, n = query.n_pending * LANES, enough = k + min(k // 4, 4 + k // 32)
    cdef const float* totals = query.pending
    cdef float[PANEL] minima
    cdef vec some, lowest = splat(INFINITY), highest = splat(0)
    cdef float low, high, middle, cut = query.limit
    cdef int v
    if k <= PANEL // 4 and n > PANEL:
        # So few of the least totals seldom share a place, so the least at each place will do.
        memcpy(minima, totals, sizeof(minima))
        for i in range(1, n // PANEL):
            for v in range(PANEL // LANES):
                some = load(totals + i * PANEL + v * LANES)
                store(minima + v * LANES, vmin(load(minima + v * LANES), some))
        totals, n = minima, PANEL
    if count_below(totals, n, cut) <= enough:
        return cut
    for i in range(n // LANES):
        some = load(totals + i * LANES)
        lowest = vmin(lowest, some)
        highest = vmax(highest, where_less(some, splat(cut), some, splat(0)))
    low, high = -lane_max(-lowest), lane_max(highest)
    for i in range(24):
        middle = low + (high - low) * <float>0.375  # the k least are mostly in the lower half
        count = count_below(totals, n, middle)
        low = middle if count < k else low
        high = high if count < k else middle
        cut = cut if count < k else middle
        if k <= count <= enough or low >= high:
            break
    return cut


cdef inline Py_ssize_t take_below(
    const Index* index, Query* query, float cut, Key* keys_out
) noexcept nogil:
    """Take the pending rows that are below the cut, with their totals. Return their number."""
    cdef size_t group, i, count = 0
    cdef Py_ssize_t row
    cdef uint64_t mask
    for group in range(<size_t>query.n_pending * LANES // PANEL):
        mask = mask_below(query.pending + group * PANEL, cut)
        while mask:
            i = group * PANEL + lowest_bit(mask)
            mask &= mask - 1
            row = index.order[query.pending_places[i // LANES] + i % LANES]
            keys_out[count] = Key(query.pending[i], row)
            query.pending[i] = INFINITY
            count += 1
    return count


cdef bint measure_below(const Index* index, Query* query, float cut) noexcept nogil:
    """Measure the pending rows that are below both the cut and the limit. Were there any?"""
    cdef Py_ssize_t i, count = take_below(index, query, min(cut, query.limit), index.candidates)
    cdef Key key
    cdef bint nearer
    for i in range(count):
        key = index.candidates[i]
        prefetch(index.rows + key.row * index.n_columns, 64 // LANES)
        if index.squares:
            prefetch(index.squares + key.row, 1)
    for i in range(count):
        key = index.candidates[i]
        if key.value >= limit_for(query, key.row):
            continue
        if index.groups != NULL and index.groups[key.row] == query.group:
            continue
        key.value = distance_to(index, query, key.row, index.candidates[min(i + 1, count - 1)].row)
        nearer = is_before(key, query.kth)
        query.found[query.n_found] = key
        query.n_found += nearer
        query.n_misses += not nearer
        if query.n_found == 2 * index.k:
            tighten(index, query)
    # New limits cost a selection, so they wait until a quarter more rows have been found.
    if query.n_found >= index.k + (0 if is_open(index, query) else 1 + index.k // 4):
        tighten(index, query)
    return count > 0


cdef inline bint is_open(const Index* index, const Query* query) noexcept nogil:
    """Whether the query has yet to set its first limits."""
    return query.kth.row == index.n_rows


cdef inline void pad_pending(Query* query) noexcept nogil:
    while query.n_pending * LANES % PANEL:
        store(query.pending + query.n_pending * LANES, splat(INFINITY))
        query.n_pending += 1


cdef void settle(const Index* index, Query* query) noexcept nogil:
    """Measure the pending rows, the most promising first, so that they rule out the others."""
    if not query.n_pending:
        return
    pad_pending(query)
    cdef float cut = cut_for(query, index.k)
    while cut < query.limit and measure_below(index, query, cut) and is_open(index, query):
        cut = cut_for(query, index.k)  # rows of the query's own group took the places
    measure_below(index, query, INFINITY)
    query.n_pending = 0
