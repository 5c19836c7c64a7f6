"""Depth-first branch and bound over families of subsets. It knows no loss.

Each split parts a family exactly, so every subset is either ruled out by pruning.pyx or returned.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.math cimport INFINITY, pow, sqrt
from libc.string cimport memset

from pdfast._kernels.common.arena cimport Arena
from pdfast._kernels.subsets.pruning cimport FIXED, POOL, Bound, Family, Pruner, describe

import numpy as np

cpdef enum Node:  # the columns of the tree's table
    STRONGER, WEAKER, BORDER

cpdef enum Block:  # in a table of families, beside the required sets' numbers
    LEFT_OUT = -2
    IN_POOL = POOL

cdef enum:
    EARLY = 1
    LATE = 2

cdef double ONE_OF_SHARE = 0.3  # of a family's work, after a proposed branch


@cython.final
cdef class TreeWalk:
    """A stack of families, and the buffers to work through it.

    Columns are numbered in the tree's order, after the intercept and the fixed ones. A node of
    `tree` has its children, or -1 for a unit, and the first column of its weaker child. `numbers`
    has each column's place in the order that breaks ties. The other arguments are those of the
    struct `Pruner`.
    """

    cdef:
        Arena arena
        readonly Bound bound
        const int[:, ::1] tree
        const int[::1] widths, originals, numbers
        const double[::1] surcharges
        int max_size
        bint surcharged
        Pruner pruner
        Family* stack
        Family current
        readonly Py_ssize_t depth
        Py_ssize_t room
        char* marks
        double* weights  # per block
        int* counts

    def __init__(
        self, Bound bound not None, const int[:, ::1] tree, const int[::1] widths,
        const int[::1] originals, const int[::1] numbers, int n_fixed, int min_size, int max_size,
        double price, const double[::1] surcharges,
    ):
        cdef Py_ssize_t n_columns = widths.shape[0]
        self.arena = Arena()
        self.bound, self.tree, self.max_size = bound, tree, max_size
        self.widths, self.originals, self.surcharges = widths, originals, surcharges
        self.numbers = numbers
        self.surcharged = np.any(surcharges)
        self.pruner.widths = &widths[0]
        self.pruner.originals = &originals[0]
        self.pruner.n_fixed = n_fixed
        self.pruner.widest = np.max(widths)
        self.pruner.min_size = min_size
        self.pruner.price = price
        self.pruner.surcharges = &surcharges[0]
        self.pruner.dropped = <char*>self.arena.take(n_columns, 1)
        self.pruner.values = <double*>self.arena.take(n_columns, sizeof(double))
        self.pruner.extras = <double*>self.arena.take(n_columns, sizeof(double))
        self.pruner.leaders = <double*>self.arena.take(max_size + 2, sizeof(double))
        self.marks = <char*>self.arena.take(n_columns, 1)
        self.weights = <double*>self.arena.take(max_size + 2, sizeof(double))
        self.counts = <int*>self.arena.take(max_size + 2, sizeof(int))

    def __dealloc__(self):
        for i in range(self.room):
            PyMem_RawFree(self.stack[i].columns)
        PyMem_RawFree(self.current.columns)
        PyMem_RawFree(self.stack)

    def load(self, const int[:, ::1] blocks, const double[:] least_costs, const double[:] shares):
        """Replace the stack. A row of `blocks` is a family, and the last is tried first."""
        cdef Family* family
        cdef Py_ssize_t i, column
        self.depth = 0
        for i in range(blocks.shape[0]):
            family = self.new_family(blocks.shape[1])
            family.n_columns = family.n_sets = family.slot = family.hinted = 0
            family.most = self.max_size
            family.least_loss = -INFINITY
            family.least_cost, family.share = least_costs[i], shares[i]
            for column in range(blocks.shape[1]):
                family.columns[family.n_columns] = column
                family.blocks[family.n_columns] = FIXED
                if column > self.pruner.n_fixed:
                    family.blocks[family.n_columns] = blocks[i, column]
                    family.n_sets = max(family.n_sets, blocks[i, column])
                family.n_columns += family.blocks[family.n_columns] != LEFT_OUT

    def unload(self):
        """Return what is left, as `load` takes it."""
        blocks = np.full((self.depth, self.widths.shape[0]), LEFT_OUT, dtype=np.int32)
        cdef int[:, ::1] rows = blocks
        cdef Py_ssize_t i, j
        for i in range(self.depth):
            for j in range(self.pruner.n_fixed + 1, self.stack[i].n_columns):
                rows[i, self.stack[i].columns[j]] = self.stack[i].blocks[j]
        least_costs = [self.stack[i].least_cost for i in range(self.depth)]
        shares = [self.stack[i].share for i in range(self.depth)]
        return blocks, np.array(least_costs), np.array(shares)

    def advance(
        self, const double[::1] limits, double work, Py_ssize_t max_survivors, Py_ssize_t spread,
        bint thorough, int tied_size=0, int tied_first=0,
    ):
        """Walk on for about `work` multiplications, and return the subsets that no bound rules out.

        They come as rows of their units' first columns, padded with -1. With a `spread`, the walk
        takes the family of the weakest bound first, until the stack holds that many. A `thorough`
        walk bounds even the families that it cannot rule out.

        With a `tied_size`, no larger subset ranks, and one of that size at best ties: it ranks only
        if it holds a unit whose number is at most `tied_first`.
        """
        survivors = np.full((max_survivors, self.max_size), -1, dtype=np.int32)
        cdef int[:, ::1] rows = survivors
        cdef Family* family = &self.current
        cdef Py_ssize_t count = 0, j
        cdef int block, early_block = FIXED
        self.pruner.limits = &limits[0]
        self.pruner.uniform = not self.surcharged
        for j in range(self.pruner.min_size, self.max_size):
            self.pruner.uniform &= limits[j] == limits[j + 1]
        self.bound.work = 0
        with nogil:
            while self.depth and count < max_survivors and self.bound.work < work:
                if spread:
                    if self.depth >= spread:
                        break
                    self.raise_weakest()
                self.depth -= 1
                self.current, self.stack[self.depth] = self.stack[self.depth], self.current
                self.bound.work += 1000 + 100 * family.n_columns
                if tied_size:
                    early_block = self.limit_ties(tied_size, tied_first)
                if not describe(&self.pruner, family):
                    continue
                if early_block != FIXED:
                    for j in range(family.n_columns):
                        self.marks[j] = self.numbers[family.columns[j]] <= tied_first
                    self.split_by_marks(early_block)
                    continue
                block = FIXED
                if self.pruner.loss_limit < INFINITY:
                    # The whole space is always bounded, so that there is a gap to show.
                    block = self.bound.examine(
                        family, &self.pruner, thorough or family.share == 1, self.marks
                    )
                if family.most < self.pruner.least:
                    continue
                if self.pruner.single:
                    for j in range(self.pruner.n_fixed + 1, family.n_columns):
                        if self.widths[family.columns[j]]:
                            rows[count, family.blocks[j] - 1] = family.columns[j]
                    count += 1
                elif block == FIXED:
                    self.split_by_tree()
                else:
                    self.split_by_marks(block)
        return survivors[:count]

    cdef int limit_ties(self, int size, int first) noexcept nogil:
        """Rule out the family's ties if they would lose. Return a block to split if some might."""
        cdef Family* family = &self.current
        cdef int n_blocks = family.n_sets + 1, mixed = FIXED, block, j
        cdef int* kinds = self.counts
        family.most = min(family.most, size)
        if family.most < size:
            return FIXED
        memset(kinds, 0, n_blocks * sizeof(int))
        for j in range(self.pruner.n_fixed + 1, family.n_columns):
            kinds[family.blocks[j]] |= EARLY if self.numbers[family.columns[j]] <= first else LATE
        for block in range(n_blocks):
            if kinds[block] == EARLY and block != POOL:
                return FIXED
            mixed = block if kinds[block] & EARLY else mixed
        family.most -= mixed == FIXED
        return mixed

    cdef void raise_weakest(self) noexcept nogil:
        cdef Family* top = self.stack + self.depth - 1
        cdef Family* other
        for other in self.stack[:self.depth - 1]:
            if other.least_cost < top.least_cost or (
                other.least_cost == top.least_cost and other.share > top.share
            ):
                other[0], top[0] = top[0], other[0]
        top.slot = 0  # slots last only while the order is depth first

    cdef int split_by_marks(self, int block) except -1 nogil:
        """Part the family in two: none of the marked units, and at least one of them."""
        self.push(block, LEFT_OUT, block, 1 - ONE_OF_SHARE)
        return self.push(block, block or self.current.n_sets + 1, POOL, ONE_OF_SHARE)

    cdef int split_by_tree(self) except -1 nogil:
        """Halve a block where the tree does, and part the family: one half, the other, or both."""
        cdef Family* family = &self.current
        cdef int block = self.choose_block(), first = -1, last = -1, n_stronger = 0, j
        if block == POOL:
            memset(self.marks, 1, family.n_columns)
            self.push(POOL, LEFT_OUT, POOL, 1e-6)
            return self.push(POOL, family.n_sets + 1, POOL, 1 - 1e-6)
        if block == FIXED:  # what was dropped leaves one subset at most
            return self.push(POOL, LEFT_OUT, LEFT_OUT, 1)
        for j in range(family.n_columns):
            if family.blocks[j] == block and not self.pruner.dropped[j]:
                last = family.columns[j]
                first = last if first < 0 else first
        cdef const int* node = &self.tree[self.tree.shape[0] - 1, 0]
        while not first < node[<int>BORDER] <= last:
            node = &self.tree[node[<int>(STRONGER if last < node[<int>BORDER] else WEAKER)], 0]
        for j in range(family.n_columns):
            self.marks[j] = family.columns[j] < node[<int>BORDER]
            if family.blocks[j] == block and not self.pruner.dropped[j]:
                n_stronger += self.marks[j] and self.widths[family.columns[j]]

        cdef int n_units = 0
        for j in range(family.n_sets + 1):
            n_units += self.counts[j]
        cdef double taken, stronger = <double>n_stronger / self.counts[block], weaker = 1 - stronger
        cdef bint both = (
            family.n_sets < family.most and self.originals[first] != self.originals[last]
        )
        if both:  # a typical subset takes so many units from this block
            taken = 1 + min(family.most - family.n_sets, 6.0) * self.counts[block] / n_units
            stronger, weaker = pow(stronger, taken), pow(weaker, taken)
        self.push(block, LEFT_OUT, block, weaker)
        if both:
            self.push(block, block, family.n_sets + 1, 1 - stronger - weaker)
        return self.push(block, block, LEFT_OUT, stronger)

    cdef int choose_block(self) noexcept nogil:
        """Pick the pool, or else the set whose halves should lose the most."""
        cdef Family* family = &self.current
        cdef int best = FIXED, block, j
        cdef double urgency, most = -1
        memset(self.counts, 0, (family.n_sets + 1) * sizeof(int))
        memset(self.weights, 0, (family.n_sets + 1) * sizeof(double))
        for j in range(self.pruner.n_fixed + 1, family.n_columns):
            if not self.pruner.dropped[j]:
                self.counts[family.blocks[j]] += self.widths[family.columns[j]] > 0
                if family.hinted:
                    self.weights[family.blocks[j]] += family.hints[j * self.bound.n_hints]
        if self.counts[POOL]:
            return POOL
        for block in range(1, family.n_sets + 1):
            urgency = self.counts[block]
            if family.hinted:
                urgency = sqrt(sqrt(urgency)) * (self.weights[block] + 1e-9)
            if self.counts[block] > 1 and not urgency <= most:
                most, best = urgency, block
        return best

    cdef int push(self, int block, int marked, int unmarked, double share) except -1 nogil:
        """Push the current family, with one block's units moved to others, unless it is empty."""
        cdef const Family* parent = &self.current
        cdef int n_sets = max(parent.n_sets, marked, unmarked), count = 0, j, to
        if n_sets > parent.most:
            return 0
        cdef Family* child = self.new_family(parent.n_columns)
        cdef Py_ssize_t n_hints = self.bound.n_hints if parent.hinted else 0, k
        cdef int* filled = self.counts
        memset(filled, 0, (n_sets + 1) * sizeof(int))
        for j in range(parent.n_columns):
            to = parent.blocks[j]
            if to == block:
                to = marked if self.marks[j] else unmarked
            if to == LEFT_OUT or self.pruner.dropped[j] or (to == POOL and n_sets == parent.most):
                continue
            filled[max(to, 0)] = True
            child.columns[count], child.blocks[count] = parent.columns[j], to
            for k in range(n_hints):
                child.hints[count * n_hints + k] = parent.hints[j * n_hints + k]
            count += 1
        child.n_columns, child.n_sets, child.most = count, n_sets, parent.most
        child.hinted, child.slot, child.share = parent.hinted, parent.slot, parent.share * share
        child.least_loss, child.least_cost = parent.least_loss, parent.least_cost
        for j in range(1, n_sets + 1):
            if not filled[j]:
                self.depth -= 1
                break
        return 0

    cdef Family* new_family(self, Py_ssize_t n_columns) except NULL nogil:
        """Grow the stack by a family with room for this many columns."""
        if self.depth == self.room:
            self.stack = <Family*>resize(self.stack, (2 * self.room + 16) * sizeof(Family))
            memset(self.stack + self.room, 0, (self.room + 16) * sizeof(Family))
            self.room = 2 * self.room + 16
        cdef Family* family = self.stack + self.depth
        if family.room < n_columns:
            family.columns = <int*>resize(family.columns, 4 * n_columns * (2 + self.bound.n_hints))
            family.blocks = family.columns + n_columns
            family.hints = <float*>(family.blocks + n_columns)
            family.room = n_columns
        self.depth += 1
        return family


cdef void* resize(void* block, size_t size) except NULL nogil:
    cdef void* moved = PyMem_RawRealloc(block, size)
    if moved == NULL:
        with gil:
            raise MemoryError
    return moved
