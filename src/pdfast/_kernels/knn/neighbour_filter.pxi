# Total one panel of rows for a few queries, and keep what may hold a neighbour.

cdef enum:
    GROUP = 60  # queries whose hits fit the bits of a word, in whole tiles

# Tags, each of which gets its own compiled loop.
cdef struct OneQuery:
    char unused
cdef struct FullTile:
    char unused
cdef struct Direct:
    char unused
cdef struct Expanded:
    char unused
cdef struct Bytes:
    char unused

ctypedef fused Height:
    OneQuery
    FullTile

# The last two forms leave each row's own part of a total to its offset: see neighbour_forms.pxd.
# They take fewer operations, but allow for more rounding. Expanded euclidean rows are int16.
ctypedef fused Form:
    Direct
    Expanded
    Bytes


cdef inline int cells_of(Form _form) noexcept nogil:
    """The int32 that a panel's dot products fill, as does a pair of its columns."""
    return PANEL // 2 if Form is Bytes else PANEL


cdef inline int width_of(Form _form, Height _height) noexcept nogil:
    """The vectors of sums that the registers, and a panel, hold for each query."""
    if LANES == 16:
        return 2 if Form is Bytes else 4
    return 4 if Height is OneQuery else 2


cdef inline void total_floats(
    Metric metric, Form form, Height tag, const Index* index, const Query* queries,
    Py_ssize_t panel, Py_ssize_t first, float* totals_out,
) noexcept nogil:
    """Total the float32 coordinates of a few vectors of a panel's rows, from the `first` on."""
    cdef int q, v, height = 1 if Height is OneQuery else TILE, width = width_of(form, tag)
    cdef Py_ssize_t j, n = index.n_columns
    cdef vec[TILE][4] totals
    cdef vec own, other
    for q in range(height):
        for v in range(width):
            totals[q][v] = splat(0)
    for j in range(n):
        for q in range(height):
            for v in range(width):
                own = splat(queries.coordinates[q * n + j])
                other = load(index.panels + (panel * n + j) * PANEL + first + v * LANES)
                if Form is Direct:
                    totals[q][v] = combine(metric, totals[q][v], term(metric, own, other))
                else:
                    totals[q][v] += splat(2) * vmax(own, other)
    for q in range(height):
        for v in range(width):
            if Form is not Direct:
                other = load(index.offsets + panel * PANEL + first + v * LANES)
                totals[q][v] += splat(queries[q].offset) + other
            elif Metric is Minkowski:
                totals[q][v] = vmin(totals[q][v], splat(LARGEST_TOTAL))
            store(totals_out + q * PANEL + first + v * LANES, totals[q][v])


cdef inline void multiply_pairs(
    Form form, Height tag, const Index* index, const Query* queries,
    Py_ssize_t panel, Py_ssize_t block, int32_t* dots_out,
) noexcept nogil:
    """Write a block's dot products with a panel's rows: as int32, or for bytes as int16."""
    cdef int q, v, height = 1 if Height is OneQuery else TILE, width = width_of(form, tag)
    cdef int cells = cells_of(form)
    cdef Py_ssize_t j, part, first, n = index.n_pairs, begin = block * (BLOCK // 2)
    cdef const int32_t* starts = index.starts
    cdef const int32_t* pairs = index.pairs + panel * n * cells
    cdef ivec[TILE][4] dots
    cdef ivec own, other
    if Form is Bytes:
        starts += (panel * index.n_blocks + block) * cells
    for part in range(cells // (width * LANES)):
        first = part * width * LANES
        for q in range(height):
            for v in range(width):
                dots[q][v] = iload(starts + first + v * LANES) if Form is Bytes else isplat(0)
        if panel * PANEL + first * (PANEL // cells) < index.n_rows:
            for j in range(begin, min(begin + BLOCK // 2, n) if Form is Bytes else n):
                for q in range(height):
                    for v in range(width):
                        own = isplat(queries.pairs[q * n + j])
                        other = iload(pairs + j * cells + first + v * LANES)
                        if Form is Bytes:
                            dots[q][v] = add_byte_products(dots[q][v], own, other)
                        else:
                            dots[q][v] += pair_products(own, other)
        for q in range(height):
            for v in range(width):
                istore(dots_out + q * cells + first + v * LANES, dots[q][v])


cdef inline bint may_hold_neighbour(
    Form _form, const Index* index, const Query* query, Py_ssize_t panel, const int32_t* dots
) noexcept nogil:
    """Try the largest dot products with the panel's least offset and its largest factor."""
    cdef ivec largest = isplat(0)
    cdef int v
    if Form is Bytes:
        for v in range(VECTORS // 2):
            largest = half_max(largest, iload(dots + v * LANES))
        largest = half_max(largest, largest << 16) >> 16
    else:
        for v in range(VECTORS):
            largest = imax(largest, iload(dots + v * LANES))
    cdef vec offset = splat(query.offset) + splat(index.panel_offsets[panel])
    cdef vec factor = splat(query.factors[0]) * splat(index.panel_factors[panel])
    return less_mask(offset - factor * to_floats(largest), splat(query.limit)) != 0


cdef inline void subtract_dots(
    Form _form, const Index* index, const Query* query, Py_ssize_t panel, Py_ssize_t block,
    const int32_t* dots, float* totals,
) noexcept nogil:
    """Take a block's dot products off a panel's totals, which start as the offsets."""
    cdef const float* factors = index.factors + (panel * index.n_blocks + block) * PANEL
    cdef vec total, factor = splat(query.factors[block])
    cdef ivec dot
    cdef int v
    for v in range(VECTORS):
        if block:
            total = load(totals + v * LANES)
        else:
            total = splat(query.offset) + load(index.offsets + panel * PANEL + v * LANES)
        dot = load_int16(<const int16_t*>dots + v * LANES) if Form is Bytes else iload(
            dots + v * LANES
        )
        store(totals + v * LANES, total - factor * load(factors + v * LANES) * to_floats(dot))


cdef void filter_panel(
    Metric metric, Form form, Height tag, const Index* index, Query* queries, Py_ssize_t panel
) noexcept nogil:
    """Filter one panel for one query or for TILE of them."""
    cdef int q, height = 1 if Height is OneQuery else TILE, run = width_of(form, tag) * LANES
    cdef Py_ssize_t part, block
    cdef vec[TILE * VECTORS] aligned_totals
    cdef ivec[TILE * VECTORS] aligned_dots
    cdef float* totals = <float*>aligned_totals
    cdef int32_t* dots = <int32_t*>aligned_dots
    cdef unsigned hits = 0
    if Metric is Euclidean and Form is not Direct:
        for block in range(max(index.n_blocks, 1)):
            multiply_pairs(form, tag, index, queries, panel, block, dots)
            for q in range(height):
                own_dots = dots + q * cells_of(form)
                subtract_dots(form, index, queries + q, panel, block, own_dots, totals + q * PANEL)
    else:
        for part in range(PANEL // run):
            total_floats(metric, form, tag, index, queries, panel, part * run, totals)
    for q in range(height):
        hits |= is_any_below(totals + q * PANEL, queries[q].limit) << q
    while hits:
        q = lowest_bit(hits)
        hits &= hits - 1
        keep(index, queries + q, panel, totals + q * PANEL)


cdef void filter_sorted_panel(
    Form form, const Index* index, Query* queries, Py_ssize_t count, Py_ssize_t panel
) noexcept nogil:
    """Filter a panel of rows of about one length. Most queries need no totals to pass it by."""
    cdef ivec[GROUP * VECTORS] aligned_dots
    cdef vec[VECTORS] aligned_totals
    cdef int32_t* dots = <int32_t*>aligned_dots
    cdef Py_ssize_t q, i, cells = cells_of(form)
    cdef uint64_t hits = 0
    for i in range(count // TILE):
        q = i * TILE
        multiply_pairs(form, FullTile(0), index, queries + q, panel, 0, dots + q * cells)
    for q in range(count - count % TILE, count):
        multiply_pairs(form, OneQuery(0), index, queries + q, panel, 0, dots + q * cells)
    for q in range(count - 1, -1, -1):
        hits = 2 * hits + may_hold_neighbour(form, index, queries + q, panel, dots + q * cells)
    while hits:
        q = lowest_bit(hits)
        hits &= hits - 1
        subtract_dots(form, index, queries + q, panel, 0, dots + q * cells, <float*>aligned_totals)
        keep(index, queries + q, panel, <float*>aligned_totals)


cdef inline void filter_batch(
    Metric metric, Form form, const Index* index, Query* queries, Py_ssize_t count, Py_ssize_t panel
) noexcept nogil:
    cdef Py_ssize_t q = 0
    if Metric is Euclidean and Form is not Direct and index.panel_offsets != NULL:
        while q < count:
            filter_sorted_panel(form, index, queries + q, min(count - q, <int>GROUP), panel)
            q += GROUP
        return
    if Metric is not Minkowski:  # a power needs the registers for itself
        while q + TILE <= count:
            filter_panel(metric, form, FullTile(0), index, queries + q, panel)
            q += TILE
    for q in range(q, count):
        filter_panel(metric, form, OneQuery(0), index, queries + q, panel)


cdef inline bint is_any_below(const float* totals, float limit) noexcept nogil:
    cdef vec lowest = load(totals)
    cdef int v
    for v in range(1, VECTORS):
        lowest = vmin(lowest, load(totals + v * LANES))
    return less_mask(lowest, splat(limit)) != 0


cdef void keep(const Index* index, Query* query, Py_ssize_t panel, float* totals) noexcept nogil:
    """Add to the pending vectors those of a panel that hold more than ties that lose."""
    cdef vec limit = splat(limit_for(query, index.panel_first_rows[panel]))
    cdef Py_ssize_t v, count = query.n_pending
    cdef uint64_t wanted = 0
    for v in range(index.n_rows - panel * PANEL, PANEL):
        totals[v] = INFINITY  # the padding of the last panel
    for v in range(VECTORS):
        wanted |= <uint64_t>(less_mask(load(totals + v * LANES), limit) != 0) << v
    while wanted:
        v = lowest_bit(wanted)
        wanted &= wanted - 1
        store(query.pending + count * LANES, load(totals + v * LANES))
        query.pending_places[count] = panel * PANEL + v * LANES
        count += 1
    query.n_pending = count
    if count >= (index.most_pending if is_open(index, query) else index.enough_pending):
        settle(index, query)
