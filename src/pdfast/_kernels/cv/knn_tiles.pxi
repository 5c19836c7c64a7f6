# Passes a few tiles of test rows through the filter of knn.pyx.
#
# Under a vote by majority, the smaller class is measured first. A test row whose vote the larger
# class has already won, in every subset, needs no more of that class. Such rows change places with
# those of the last tiles, which then drop out.

cdef struct Tiles:
    Py_ssize_t first_row
    Py_ssize_t n_open  # test rows, from the first, that are still measured
    int n_subsets
    int n_swaps
    int swaps[MOST_TILES * TILE][2]


cdef inline vec* lists_of(
    const Work* self, const Tiles* tiles, Py_ssize_t tile, Py_ssize_t s
) noexcept nogil:
    return self.lists + (tile * tiles.n_subsets + s) * (self.table.n_classes + 1) * 2 * self.length


cdef void swap_rows(Work* self, const Tiles* tiles, int a, int b) noexcept nogil:
    cdef Py_ssize_t n_lines = self.sharing.n_slots + 1 + tiles.n_subsets, i
    cdef Py_ssize_t stride = self.panels.stride
    cdef float* first = self.panels.test + tiles.first_row + a
    cdef float* second = self.panels.test + tiles.first_row + b
    for i in range(n_lines):
        first[i * stride], second[i * stride] = second[i * stride], first[i * stride]
    first = <float*>lists_of(self, tiles, a // TILE, 0) + a % TILE
    second = <float*>lists_of(self, tiles, b // TILE, 0) + b % TILE
    for i in range(tiles.n_subsets * (self.table.n_classes + 1) * self.length):
        first[i * TILE], second[i * TILE] = second[i * TILE], first[i * TILE]


cdef void retire_rows(Work* self, Tiles* tiles, int larger) noexcept nogil:
    cdef uint64_t won[MOST_TILES]
    cdef Py_ssize_t n_tiles = (tiles.n_open + TILE - 1) // TILE, tile, s, i
    cdef const vec* lists
    cdef uint64_t lanes
    cdef vec limit
    cdef int n_open = 0, hole = 0, row
    for tile in range(n_tiles):
        won[tile] = 0
        for i in range(2):
            lanes = ~(<uint64_t>0)
            for s in range(tiles.n_subsets):
                lists = lists_of(self, tiles, tile, s) + i
                limit = widen(self, deciding_total(self, lists, larger), lists[4 * self.length])
                lanes &= less_mask(limit, deciding_total(self, lists, 1 - larger))
            won[tile] |= lanes << i * LANES
    for row in range(tiles.n_open):
        n_open += not won[row // TILE] >> row % TILE & 1
    n_open = (n_open + TILE - 1) // TILE * TILE
    for row in range(n_open, tiles.n_open):
        if not won[row // TILE] >> row % TILE & 1:
            while not won[hole // TILE] >> hole % TILE & 1:
                hole += 1
            swap_rows(self, tiles, hole, row)
            tiles.swaps[tiles.n_swaps][0], tiles.swaps[tiles.n_swaps][1] = hole, row
            tiles.n_swaps += 1
            hole += 1
    tiles.n_open = min(tiles.n_open, n_open)


cdef void filter_class(
    Metric metric, Work* self, Tiles* tiles, int c, bint retiring
) noexcept nogil:
    cdef Py_ssize_t block = self.class_starts[c], n_rows, row, tile
    cdef Py_ssize_t end = block + 4 * ((self.counts[c] + 3) // 4 if c < self.table.n_classes else 1)
    cdef Panels panels = self.panels
    cdef vec start
    while block < end:
        if retiring and block > self.class_starts[c]:
            retire_rows(self, tiles, c)
        n_rows = min(<Py_ssize_t>BLOCK, end - block)
        for row in range(n_rows):
            start = splat(0 if Metric is Angular else self.starts[block + row])
            store(self.totals + row * TILE, start)
            store(self.totals + row * TILE + LANES, start)
        panels.train, panels.first_place = self.panels.train + block, block
        for tile in range((tiles.n_open + TILE - 1) // TILE):
            panels.test = self.panels.test + tiles.first_row + tile * TILE
            filter_block(
                metric, &self.sharing, &panels, n_rows, self.totals,
                lists_of(self, tiles, tile, 0) + c * 2 * self.length,
                (self.table.n_classes + 1) * 2 * self.length, self.length,
            )
        block += n_rows


cdef void filter_tiles(
    Metric metric, Work* self, Py_ssize_t first_row, Py_ssize_t n_rows, int n_subsets
) noexcept nogil:
    """Set these test rows' votes and limits."""
    cdef int n_classes = self.table.n_classes, last = n_classes - 1, c
    cdef Py_ssize_t n_tiles = (n_rows + TILE - 1) // TILE, stride = self.tally.stride
    cdef Py_ssize_t row, tile, s, i
    cdef Tiles tiles
    tiles.first_row, tiles.n_open, tiles.n_subsets, tiles.n_swaps = first_row, n_rows, n_subsets, 0
    for i in range(lists_of(self, &tiles, n_tiles, 0) - self.lists):
        self.lists[i] = splat(INFINITY)
    if self.by_majority and 2 * self.class_starts[1] > self.class_starts[2]:
        last = 0
    for c in range(n_classes + 1):
        if c != last:
            filter_class(metric, self, &tiles, c, False)
    filter_class(metric, self, &tiles, last, self.by_majority and n_tiles > 1)
    for i in range(tiles.n_swaps - 1, -1, -1):
        swap_rows(self, &tiles, tiles.swaps[i][0], tiles.swaps[i][1])
    for tile in range(n_tiles):
        for s in range(n_subsets):
            for i in range(2):
                row = first_row + tile * TILE + i * LANES
                settle(
                    self, lists_of(self, &tiles, tile, s) + i,
                    self.votes + s * self.n_votes * stride + row, self.limits + s * stride + row,
                )


cdef bint products_will_do(Work* self, int fold, int n_subsets) noexcept nogil:
    """Measure the rows' lengths, and say whether their products stay finite."""
    cdef const float* lengths = self.panels.test + (self.sharing.n_slots + 1) * self.panels.stride
    cdef Py_ssize_t s, row
    measure_lengths(&self.sharing, &self.panels, self.starts, self.length_totals)
    for s in range(n_subsets):
        for row in range(fold_size(&self.tally, fold)):
            if not lengths[s * self.panels.stride + row] < 1e30:
                return False
    return True
