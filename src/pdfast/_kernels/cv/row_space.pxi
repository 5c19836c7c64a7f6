# Fits for subsets with far more columns than the table has rows. Included by logistic_wide.pyx.
#
# At the minimum, the margins are an intercept less K r, where r holds the residuals and K the
# products of the fold's rows over the ridge. The folds' K differ only by their scalers, so one
# matrix U'U stands in for all of them, and the fits run on U, which has a column per row. Then one
# pass over the subset finds what U'U misses of K r. That is added to the margins, and the fits go
# on, until it stays the same.

cdef enum:
    COLUMNS_PER_ROW = 32  # the fewest that pay for the products
    MOST_ROWS = 1000
    MOST_ROUNDS = 12


cdef struct RowSpace:
    Work small  # the fits on U
    Py_ssize_t n_rows
    const real* factors  # per column of the table: a factor times root `softness`, for all folds
    Matrix panel
    real* gram
    real* jitter
    Cholesky cholesky
    real* offsets  # what has been added to the margins


cdef int row_space_open(
    RowSpace* self, table, shared, scoring, const Work* wide, Arena arena
) except -1:
    cdef const real[::1] factors = shared.common_factors
    cdef Work* small = &self.small
    cdef Py_ssize_t n_rows = len(table.positions), n_cells, j
    self.n_rows, self.factors = n_rows, &factors[0]
    cholesky_allocate(&self.cholesky, wide.matrix.n_rows, arena)
    cdef Py_ssize_t stride = self.cholesky.stride
    self.gram = <real*>arena.take(stride * stride, sizeof(real))
    self.jitter = <real*>arena.take(stride, sizeof(real))
    self.offsets = <real*>arena.take(
        wide.n_together * wide.n_lines * wide.matrix.n_rows, sizeof(real)
    )
    self.panel = Matrix(<const real**>arena.take(COLUMNS_AT_ONCE, sizeof(real*)), 0, stride)
    self.panel.columns[0] = <real*>arena.take((COLUMNS_AT_ONCE + 1) * stride, sizeof(real))
    for j in range(1, COLUMNS_AT_ONCE):
        self.panel.columns[j] = self.panel.columns[0] + j * stride

    # U is a table with no gaps, shifts or scales, under a ridge of 1.
    work_open(small, table, shared, scoring, n_rows, 1, arena)
    small.table.n_columns, small.table.fills, small.n_sketches = n_rows, NULL, 1
    small.class_weights, small.variances_out = wide.class_weights, wide.variances_out
    n_cells = small.tally.n_folds * n_rows
    small.cells = <real*>arena.take((n_rows + 1) * small.stride, sizeof(real))
    small.sketches = <real*>arena.take(2 * (n_rows + 1), sizeof(real))
    small.shifts = <real*>arena.take(n_cells, sizeof(real))
    small.factors = <real*>arena.take(n_cells, sizeof(real))
    small.ridges = <double*>arena.take(n_cells, sizeof(double))
    for j in range(n_cells):
        (<real*>small.factors)[j] = (<double*>small.ridges)[j] = 1
    for j in range(n_rows):
        (<real*>small.cells)[n_rows * small.stride + j] = 1
        small.columns[j + 1] = j
    return 0


cdef void add_six_rows(Matrix panel, Py_ssize_t row, Py_ssize_t end, real* gram) noexcept nogil:
    multiply_some(
        <Six*>NULL, panel, row // (2 * LANES) * (2 * LANES), end, panel.columns[0] + row, 1,
        panel.n_rows, gram + row * panel.n_rows,
    )


# Were it inlined, compilers would run out of registers.
cdef void (*add_rows)(Matrix, Py_ssize_t, Py_ssize_t, real*) noexcept nogil
add_rows = add_six_rows


cdef void multiply_rows(RowSpace* self, const Work* wide) noexcept nogil:
    """Set the upper triangle of `gram`."""
    cdef Py_ssize_t stride = self.panel.n_rows, length = wide.matrix.n_rows, first = 1, row, j
    cdef Py_ssize_t size = wide.matrix.n_columns
    cdef real* panel = <real*>self.panel.columns[0]
    cdef const real* column
    cdef real factor
    memset(self.gram, 0, stride * stride * sizeof(real))
    while first < size:
        self.panel.n_columns = min(COLUMNS_AT_ONCE, size - first)
        for j in range(self.panel.n_columns):
            column, factor = wide.matrix.columns[first + j], self.factors[wide.columns[first + j]]
            ask_for(wide.matrix.columns[min(first + j + 4, size - 1)], length // LANES)
            for row in range(length):
                panel[j * stride + row] = factor * column[row]
        for row in range(0, self.n_rows, 6):
            add_rows(self.panel, row, length, self.gram)
        first += self.panel.n_columns


cdef void enter_rows(RowSpace* self, const Work* wide) noexcept nogil:
    """Make U for the subset, and guess its Hessian's diagonal."""
    cdef Work* small = &self.small
    cdef Py_ssize_t n_rows = self.n_rows, j
    cdef real* column
    multiply_rows(self, wide)
    for j in range(n_rows):  # Centred or repeated rows make the matrix singular.
        self.jitter[j] = <real>1e-5 * self.gram[j * self.cholesky.stride + j]
    cholesky_factor(&self.cholesky, self.gram, self.jitter, n_rows)
    for j in range(n_rows + 1):
        column = <real*>small.cells + j * small.stride
        if j < n_rows:
            cholesky_row(&self.cholesky, j, column)
        (<real*>small.sketches)[2 * j + 1] = dot(column, column, small.matrix.n_rows)
    enter_subset(small, small.columns + 1, n_rows)


cdef void multiply_residuals(Work* work, const Work* small) noexcept nogil:
    """Set the slopes of `work` to its K times the residuals of the small fits."""
    cdef Py_ssize_t size = work.matrix.n_columns, line, i, j
    cdef Fit* fit
    set_gradients(work, small.running)
    for i in range(work.n_running):
        fit = work.running[i]
        for line in range(work.n_lines):
            for j in range(size):
                fit.lbfgs.direction[line * size + j] = (
                    fit.softness[j] * fit.lbfgs.gradient[line * size + j]
                )
    set_slopes(work, False)


cdef real correct_margins(RowSpace* self, Work* wide, int n_fits) noexcept nogil:
    """Return the largest change, as a share of its margin where that is above 1."""
    cdef Work* small = &self.small
    cdef Py_ssize_t n_rows = small.matrix.n_rows, line, row, at
    cdef real largest = 0, offset, change
    cdef real* margins
    run_all(wide, n_fits)
    run_all(small, n_fits)
    multiply_residuals(wide, small)
    multiply_residuals(small, small)
    for line in range(n_fits * small.n_lines):
        margins = small.fits[line // small.n_lines].lbfgs.margins + line % small.n_lines * n_rows
        for row in range(self.n_rows):
            at = line * n_rows + row
            offset = small.slopes[at] - wide.slopes[at]
            change, self.offsets[at] = offset - self.offsets[at], offset
            margins[row] += change
            change = abs(change) / max(<real>1, abs(margins[row]))
            largest = max(largest, change) if change < INFINITY else INFINITY
    return largest


cdef bint fit_by_rows(RowSpace* self, Work* wide, int first_fold, int n_fits) noexcept nogil:
    """Fit these folds in `small`. Return False if they converge slowly, or not at all."""
    cdef Work* small = &self.small
    cdef real change = INFINITY, before
    cdef bint settled
    cdef int attempt, i
    for i in range(n_fits):
        look_up_columns(wide, wide.fits + i, first_fold + i)
    memset(self.offsets, 0, n_fits * small.n_lines * small.matrix.n_rows * sizeof(real))
    enter_folds(small, first_fold, n_fits)
    for attempt in range(MOST_ROUNDS):
        if not descend(small, n_fits, False):
            return False
        before, change = change, correct_margins(self, wide, n_fits)
        settled = small.tally.formula < ROC_AUC and change < 0.01
        for i in range(n_fits if settled else 0):
            settled &= leads_exceed(small, small.fits + i, 25 * change * change, 0)
        # The changes shrink by a steady factor, which tells the next.
        if settled or (attempt and change * min(<real>1, change / before) < 2e-5):
            return descend(small, n_fits, False)
        if not change < <real>0.7 * before:
            return False
    return False
