# Keep a query's k nearest rows, and turn the farthest of them into a limit for the screen.

cdef enum:
    PENDING = 16  # panels of screened totals that a query collects before it measures any


cdef struct Table:
    # The training rows. NeighbourIndex documents the arrays.
    Py_ssize_t n_rows, n_columns, n_panels, k
    int code, screen_code
    double p, scale
    bint exact_screen
    const double* rows
    const double* squares
    const Py_ssize_t* groups
    const float* panels
    const float* half_squares
    const Py_ssize_t* order
    const Py_ssize_t* panel_first_rows
    const float* boxes
    const Py_ssize_t* node_first_rows


cdef struct Query:
    const double* row
    const float* coordinates
    double square
    float half_square
    Py_ssize_t group
    double slack  # how far rounding to float32 can have moved the query and a row near it
    float limit  # a row whose screened total reaches this is farther than the k-th
    float tie_limit  # and at this one, no nearer
    double* distances  # a heap, with the k-th nearest on top
    Py_ssize_t* indices
    int n_pending
    Py_ssize_t[PENDING] pending_panels
    float* pending  # the screened totals of those panels


cdef double distance_to(const Table* table, const Query* query, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t n = table.n_columns
    cdef const double* a = query.row
    cdef const double* b = table.rows + row * n
    if table.code == EUCLIDEAN:
        return power_distance(Euclidean(2), a, b, n)
    if table.code == MINKOWSKI:
        return power_distance(Minkowski(table.p), a, b, n)
    if table.code == MANHATTAN:
        return row_distance(Manhattan(0), a, b, n)
    if table.code == CHEBYSHEV:
        return row_distance(Chebyshev(0), a, b, n)
    if table.code == HAMMING:
        return row_distance(Hamming(0), a, b, n)
    return angular_distance(row_total(Angular(0), a, b, n), query.square, table.squares[row])


cdef void replace_top(Query* query, Py_ssize_t size, double distance, Py_ssize_t row) noexcept nogil:
    cdef double* distances = query.distances
    cdef Py_ssize_t* indices = query.indices
    cdef Py_ssize_t other, parent = 0, child = 1
    while child < size:
        other = min(child + 1, size - 1)
        child += comes_before(distances[child], indices[child], distances[other], indices[other])
        if not comes_before(distance, row, distances[child], indices[child]):
            break
        distances[parent], indices[parent] = distances[child], indices[child]
        parent, child = child, 2 * child + 1
    distances[parent], indices[parent] = distance, row


cdef void sort_heap(Query* query, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t last, row
    cdef double distance
    for last in range(k - 1, 0, -1):
        distance, row = query.distances[last], query.indices[last]
        query.distances[last], query.indices[last] = query.distances[0], query.indices[0]
        replace_top(query, last, distance, row)


cdef void start_query(const Table* table, Query* query) noexcept nogil:
    cdef Py_ssize_t i, n = table.n_columns
    for i in range(table.k):
        query.distances[i], query.indices[i] = INFINITY, table.n_rows
    query.limit = query.tie_limit = INFINITY
    query.n_pending = 0
    # Rounding moves each coordinate of the query, and of a row beside it, by up to 2^-24 of its
    # size, or by the flush to zero. A row farther off moves more, but by a share of its distance.
    query.slack = 2.0**-22 * largest_size(query.coordinates, n) + 2.0**(1 - RANGE)
    if table.screen_code == EUCLIDEAN:
        query.slack = 2.0**-21 * sqrt(max(query.half_square, 0)) + 2.0**(1 - RANGE) * n
    elif table.screen_code == MINKOWSKI:
        query.slack = (
            n * pow(query.slack, table.p) if table.p < 1 else query.slack * pow(n, 1 / table.p)
        )
    elif table.screen_code == MANHATTAN:
        query.slack *= n


cdef inline float largest_size(const float* values, Py_ssize_t count) noexcept nogil:
    cdef vec sizes = splat(0)
    cdef Py_ssize_t j
    for j in range(count // LANES):
        sizes = vmax(sizes, vabs(load(values + j * LANES)))
    cdef float largest = lane_max(sizes)
    for j in range(count - count % LANES, count):
        largest = max(largest, abs(values[j]))
    return largest


cdef void update_limits(const Table* table, Query* query) noexcept nogil:
    cdef double limit, least = 0, kth = query.distances[0], reach = kth * table.scale
    cdef Py_ssize_t n = table.n_columns
    if table.code == HAMMING:
        query.tie_limit, query.limit = kth * n - 0.5, kth * n + 0.5
        return
    if table.squares:
        # Between unit vectors, half the squared distance is one less the cosine.
        reach = sqrt(2 * kth + (n + 16) * 1e-15) * table.scale
        least = query.square == 0
    if table.screen_code == EUCLIDEAN:
        limit = (reach + query.slack) * (reach + query.slack)
    elif table.screen_code != MINKOWSKI:
        limit = reach + query.slack
    elif table.p < 1:
        limit = pow(reach, table.p) + query.slack
        limit *= 1 + pow(2.0**-23, table.p)
    else:
        limit = pow(reach + query.slack, table.p)
    # The screen's own arithmetic rounds once a column, and more in a power; it can also underflow.
    limit = limit * (1 + (n + 512) * 2.0**-23) + n * 1e-37
    query.limit = limit if limit < LARGEST_TOTAL else INFINITY
    query.tie_limit = -INFINITY if kth <= least else reach if table.exact_screen else query.limit


cdef inline float limit_for(const Query* query, Py_ssize_t first_row) noexcept nogil:
    """The limit for rows from this index on: a tie is enough only before the k-th nearest."""
    return query.limit if first_row < query.indices[0] else query.tie_limit


cdef inline int count_below(const Query* query, float cut) noexcept nogil:
    cdef int i, count = 0
    for i in range(query.n_pending * PANEL // LANES):
        count += count_bits(less_mask(load(query.pending + i * LANES), splat(cut)))
    return count


cdef float cut_for(const Query* query, Py_ssize_t k) noexcept nogil:
    """Bisect for a total that at least k pending rows are below, and not many more."""
    cdef int i, count = count_below(query, query.limit)
    cdef Py_ssize_t enough = k + k // 4
    cdef vec totals, lowest = splat(INFINITY), highest = splat(0)
    cdef float low, high, middle, cut = query.limit
    if count <= enough:
        return cut
    for i in range(query.n_pending * PANEL // LANES):
        totals = load(query.pending + i * LANES)
        lowest = vmin(lowest, totals)
        highest = vmax(highest, where_less(totals, splat(cut), totals, splat(0)))
    low, high = -lane_max(-lowest), lane_max(highest)
    for i in range(24):
        middle = low + (high - low) * <float>0.375
        count = count_below(query, middle)
        low = middle if count < k else low
        high = high if count < k else middle
        cut = cut if count < k else middle
        if <size_t>(count - k) <= <size_t>(enough - k) or low >= high:
            break
    return cut


cdef bint measure_below(const Table* table, Query* query, float cut) noexcept nogil:
    """Offer the heap the pending rows below both the cut and the limit. Were there any?"""
    cdef int slot, i, lane
    cdef unsigned mask
    cdef Py_ssize_t panel, row
    cdef double distance
    cdef float* totals
    cdef vec bar
    cdef bint changed, found = False
    for slot in range(query.n_pending):
        panel, totals = query.pending_panels[slot], query.pending + slot * PANEL
        bar = splat(min(cut, limit_for(query, table.panel_first_rows[panel])))
        changed = False
        for i in range(PANEL // LANES):
            mask = less_mask(load(totals + i * LANES), bar)
            while mask:
                lane = i * LANES + lowest_bit(mask)
                mask &= mask - 1
                totals[lane], found = INFINITY, True
                row = table.order[panel * PANEL + lane]
                if table.groups != NULL and table.groups[row] == query.group:
                    continue
                distance = distance_to(table, query, row)
                if comes_before(distance, row, query.distances[0], query.indices[0]):
                    replace_top(query, table.k, distance, row)
                    changed = True
        if changed:
            update_limits(table, query)
    return found


cdef void settle(const Table* table, Query* query) noexcept nogil:
    """Measure the pending rows, the most promising first, so that they rule out the others."""
    cdef float cut = cut_for(query, table.k)
    while cut < query.limit and measure_below(table, query, cut):
        cut = cut_for(query, table.k)
    measure_below(table, query, INFINITY)
    query.n_pending = 0
