"""Cross-validated logistic regression on many columns, under a firm ridge.

Such a fit spends its time reading the columns, so several folds step together over one float32 copy
of the table, in which each gives its own test rows no weight. A fold's standardised value is
(cell - shift) x factor, and its shifts and factors are applied to the coefficients instead.

The margins of the test rows come with those of the training rows. Where only labels are scored, a
fit ends as soon as no label can change on the rest of the way to the minimum.

With dozens of columns to a row, the fits run on the rows' products instead: see row_space.pxi.
"""

import numpy as np

from libc.math cimport NAN, isnan
from libc.string cimport memmove

from pdfast._kernels.common.arena cimport Arena
from pdfast._kernels.common.simd32 cimport *
from pdfast._kernels.cv.scoring cimport *

include "../common/cholesky.pxi"
include "folded_table.pxi"
include "scoring.pxi"
include "products.pxi"
include "lbfgs.pxi"
include "sketch.pxi"

cdef enum:
    MEMORY = 6
    PATIENCE = 400  # iterations


cdef struct Fit:
    int fold
    Lbfgs lbfgs
    Sketch sketch
    real descent
    real* coef
    real* shifts
    real* factors
    real* softness  # 1 / ridge, and 0 for the intercept
    real* lengths  # per test row, the sum of its squared values times `softness`


cdef struct Work:
    Folded table
    Tally tally
    # The shared copy, as shared_table.py describes it.
    Py_ssize_t stride
    const real* cells
    const real* shifts
    const real* factors
    const int* gap_rows
    const Py_ssize_t* first_gaps
    Py_ssize_t n_sketches
    const real* sketches
    const double* ridges
    const double* class_weights
    # The subset, with the intercept as its first column.
    int* columns
    Matrix matrix
    Py_ssize_t length  # its columns, rounded up for `dot`
    Py_ssize_t n_lines
    Py_ssize_t capacity
    int n_together
    Fit fits[MOST_LINES]
    # The fits that are under way, and their lines, end to end.
    int n_running
    Fit* running[MOST_LINES]
    real* by_column
    real* slopes
    real* residuals
    double* evidence
    real* variances_out  # folds x rows, or NULL


cdef void enter_subset(Work* self, const int* subset, int size) noexcept nogil:
    cdef Fit* fit
    cdef int i
    self.matrix.n_columns = size + 1
    self.length = (size + 2 * LANES) // (2 * LANES) * (2 * LANES)
    for i in range(size + 1):
        self.columns[i] = subset[i - 1] if i else self.table.n_columns
        self.matrix.columns[i] = self.cells + self.columns[i] * self.stride
    memset(self.by_column, 0, self.n_together * self.capacity * sizeof(real))
    for i in range(self.n_together):
        fit = self.fits + i
        memset(fit.coef, 0, self.capacity * sizeof(real))
        # Dot products run on to the end of a vector.
        memset(fit.shifts + size + 1, 0, 2 * LANES * sizeof(real))
        memset(fit.softness + size + 1, 0, 2 * LANES * sizeof(real))


cdef void look_up_columns(const Work* self, Fit* fit, int fold) noexcept nogil:
    cdef real* ridge = fit.lbfgs.ridge
    cdef Py_ssize_t at, j
    fit.shifts[0], fit.factors[0], fit.softness[0], ridge[0] = 0, 1, 0, 0
    for j in range(1, self.matrix.n_columns):
        at = fold * self.table.n_columns + self.columns[j]
        fit.shifts[j], fit.factors[j] = self.shifts[at], self.factors[at]
        ridge[j], fit.softness[j] = <real>self.ridges[at], <real>(1 / self.ridges[at])


cdef void enter_fold(Work* self, Fit* fit, int fold) noexcept nogil:
    """Weigh the rows, and prepare the preconditioner."""
    cdef Lbfgs* lbfgs = &fit.lbfgs
    cdef Py_ssize_t n_classes = self.table.n_classes, size = self.matrix.n_columns
    cdef Py_ssize_t n_columns = self.table.n_columns, rank = fit.sketch.lines.n_columns
    cdef Py_ssize_t row, line, at
    cdef const Run* run = first_run(&self.table, fold, TRAIN, 0)
    cdef int c
    fit.fold = fold
    memset(lbfgs.weight, 0, lbfgs.n_rows * sizeof(real))
    for c in range(n_classes):
        line = c - (n_classes - self.n_lines)
        while run < first_run(&self.table, fold, TRAIN, c + 1):
            for row in range(run.start, run.start + run.length):
                lbfgs.weight[row] += <real>self.class_weights[fold * n_classes + c]
                if line >= 0:
                    lbfgs.targets[line * lbfgs.n_rows + row] = 1
            run += 1
    look_up_columns(self, fit, fold)
    # The more columns a row has, the better it is fitted, and the less it varies.
    cdef real variance = 0.15 / (1 + 20.0 * size / self.table.largest_training_set)
    at = fold % self.n_sketches * (n_columns + 1) * (rank + 1)
    sketch_factor(&fit.sketch, self.sketches + at, self.columns, size, variance, lbfgs.ridge)


cdef void measure_test_rows(Work* self, Fit* fit) noexcept nogil:
    cdef const Run* run = first_run(&self.table, fit.fold, TEST, 0)
    cdef real* lengths = fit.lengths
    cdef Py_ssize_t row, j
    cdef vec value, total
    while run < first_run(&self.table, fit.fold, TEST, self.table.n_classes):
        row = 0
        while row < run.length:
            total = splat(0)
            for j in range(1, self.matrix.n_columns):
                value = load(self.matrix.columns[j] + run.start + row) - splat(fit.shifts[j])
                value *= splat(fit.factors[j])
                total += splat(fit.softness[j]) * value * value
            store(lengths + row, total)
            row += LANES
        lengths += run.length
        run += 1


cdef void set_slopes(Work* self, bint of_coef) noexcept nogil:
    """Multiply each running fit's standardised columns by its direction, or its coefficients."""
    cdef Py_ssize_t size = self.matrix.n_columns, n_rows = self.matrix.n_rows, line, gap, i, j
    cdef real* raw = self.by_column
    cdef const Py_ssize_t* gaps
    cdef const real* given
    cdef real* slopes
    cdef Fit* fit
    for i in range(self.n_running):
        fit = self.running[i]
        fit.lbfgs.slopes = self.slopes + i * self.n_lines * n_rows
        given = fit.coef if of_coef else fit.lbfgs.direction
        for line in range(self.n_lines):
            for j in range(size):
                raw[j] = given[line * size + j] * fit.factors[j]
            raw[0] -= dot(raw, fit.shifts, self.length)
            raw += size
    multiply(self.matrix, self.n_running * self.n_lines, self.by_column, self.slopes)
    # A gap holds 0, and stands for the fold's mean.
    for line in range(self.n_running * self.n_lines if self.table.fills else 0):
        fit, slopes = self.running[line // self.n_lines], self.slopes + line * n_rows
        for j in range(1, size):
            gaps = self.first_gaps + self.columns[j]
            for gap in range(gaps[0], gaps[1]):
                slopes[self.gap_rows[gap]] += self.by_column[line * size + j] * fit.shifts[j]


cdef void set_gradients(Work* self, Fit* const* sources) noexcept nogil:
    """Multiply each running fit's standardised columns by its source's residuals."""
    cdef Py_ssize_t size = self.matrix.n_columns, n_rows = self.matrix.n_rows, line, gap, i, j
    cdef const real* residuals = self.residuals
    cdef real* raw = self.by_column
    cdef const Py_ssize_t* gaps
    cdef real* gradient
    cdef Fit* fit
    cdef real total
    for i in range(self.n_running):
        memcpy(
            self.residuals + i * self.n_lines * n_rows, sources[i].lbfgs.residuals,
            self.n_lines * n_rows * sizeof(real),
        )
    correlate(self.matrix, self.n_running * self.n_lines, self.residuals, self.by_column)
    for i in range(self.n_running):
        fit = self.running[i]
        for line in range(self.n_lines):
            for j in range(1, size if self.table.fills else 0):
                total, gaps = 0, self.first_gaps + self.columns[j]
                for gap in range(gaps[0], gaps[1]):
                    total += residuals[self.gap_rows[gap]]
                raw[j] += total * fit.shifts[j]
            gradient, total = fit.lbfgs.gradient + line * size, raw[0]
            for j in range(size):
                gradient[j] = (raw[j] - total * fit.shifts[j]) * fit.factors[j]
            raw += size
            residuals += n_rows


cdef bint leads_exceed(const Work* self, const Fit* fit, real floor, real reach) noexcept nogil:
    """Whether each test row's best class has a squared lead above floor + reach x its length."""
    cdef const Run* run = first_run(&self.table, fit.fold, TEST, 0)
    cdef const real* lengths = fit.lengths
    cdef Py_ssize_t line, row
    cdef real best, second, margin
    while run < first_run(&self.table, fit.fold, TEST, self.table.n_classes):
        for row in range(run.start, run.start + run.length):
            best, second = 0 if self.n_lines == 1 else -INFINITY, -INFINITY
            for line in range(self.n_lines):
                margin = fit.lbfgs.margins[line * fit.lbfgs.n_rows + row]
                best, second = max(best, margin), max(second, min(best, margin))
            if not (best - second) * (best - second) > floor + reach * lengths[0]:
                return False
            lengths += 1
        run += 1
    return True


cdef bint labels_are_settled(const Work* self, const Fit* fit) noexcept nogil:
    """Whether every test row's best class leads by more than the fit can still move.

    The Hessian is at least the ridge, and for the intercept about the rows' variances. So by Cauchy
    and Schwarz, a margin moves by no more than the gradient's length times its row's, in those
    units. `descent` would be tighter, but a poor preconditioner makes it far too small.
    """
    cdef real intercept = 1 / dot(fit.lbfgs.weight, fit.lbfgs.variance, fit.lbfgs.n_rows), reach = 0
    cdef const real* gradient
    cdef Py_ssize_t line
    for line in range(self.n_lines):
        gradient = fit.lbfgs.gradient + line * self.matrix.n_columns
        reach += weighted_dot(gradient, gradient, fit.softness, self.length)
        reach += gradient[0] * gradient[0] * intercept
    reach *= min(self.n_lines, 2)  # A lead is between two lines.
    return leads_exceed(self, fit, reach * intercept, reach)


cdef bint choose_direction(Work* self, Fit* fit, bint has_moved, bint for_labels) noexcept nogil:
    """Set `direction` and `descent`, or return False if the fit is done."""
    cdef Lbfgs* lbfgs = &fit.lbfgs
    cdef Py_ssize_t size = self.matrix.n_columns, line, j
    add_ridge(lbfgs, fit.coef)
    cdef real length = 0, curvature = remember(lbfgs) if has_moved else 1
    if not curvature > 0 or (for_labels and labels_are_settled(self, fit)):
        return False
    unwind(lbfgs)
    for line in range(self.n_lines):
        length += precondition(
            &fit.sketch, lbfgs.direction + line * size,
            (last_change(lbfgs) if has_moved else lbfgs.gradient) + line * size,
        )
    curvature = curvature / length if has_moved else 1
    for j in range(lbfgs.length):
        lbfgs.direction[j] *= curvature
    fit.descent = rewind(lbfgs)
    return fit.descent < -least_descent(self.table.largest_training_set)


cdef inline void run_all(Work* self, int n_fits) noexcept nogil:
    cdef int i
    self.n_running = n_fits
    for i in range(n_fits):
        self.running[i] = self.fits + i


cdef void enter_folds(Work* self, int first_fold, int n_fits) noexcept nogil:
    """Start from the coefficients that earlier folds left in `fits`."""
    cdef Py_ssize_t n_margins = self.n_lines * self.matrix.n_rows
    cdef int i
    run_all(self, n_fits)
    for i in range(n_fits):
        enter_fold(self, self.fits + i, first_fold + i)
    set_slopes(self, True)
    for i in range(n_fits):
        memcpy(self.fits[i].lbfgs.margins, self.fits[i].lbfgs.slopes, n_margins * sizeof(real))


cdef bint descend(Work* self, int n_fits, bint for_labels) noexcept nogil:
    """Return whether all the fits converged, or `for_labels` came near enough."""
    cdef int n_kept, iteration, i
    cdef Fit* fit
    run_all(self, n_fits)
    for i in range(n_fits):
        lbfgs_start(&self.fits[i].lbfgs, self.matrix.n_columns)
        if for_labels:
            measure_test_rows(self, self.fits + i)
    for iteration in range(PATIENCE):
        set_gradients(self, self.running)
        n_kept = 0
        for i in range(self.n_running):
            fit = self.running[n_kept] = self.running[i]
            n_kept += choose_direction(self, fit, iteration > 0, for_labels)
        self.n_running = n_kept
        set_slopes(self, False)
        n_kept = 0
        for i in range(self.n_running):
            fit = self.running[n_kept] = self.running[i]
            n_kept += advance(&fit.lbfgs, fit.coef, fit.descent) > 0
        self.n_running = n_kept
        if not n_kept:
            return True
    return False


cdef void add_fit(Work* self, const Fit* fit, double* state) noexcept nogil:
    """Enter a fold, from its test rows' margins. Class 0 of two keeps its zeros."""
    cdef Py_ssize_t n_classes = self.table.n_classes, line, row
    cdef const Run* run
    cdef double* evidence
    for line in range(self.n_lines):
        evidence = self.evidence + (n_classes - self.n_lines + line) * self.tally.stride
        run = first_run(&self.table, fit.fold, TEST, 0)
        while run < first_run(&self.table, fit.fold, TEST, n_classes):
            for row in range(run.length):
                evidence[row] = fit.lbfgs.margins[line * fit.lbfgs.n_rows + run.start + row]
            evidence += run.length
            run += 1
    for row in range(fit.lbfgs.n_rows if self.variances_out else 0):
        self.variances_out[fit.fold * self.stride + row] += fit.lbfgs.variance[row]
    if self.tally.formula == ROC_AUC and self.n_lines > 1:
        to_probabilities(&self.tally, fold_size(&self.tally, fit.fold), self.evidence)
    add_fold(&self.tally, fit.fold, self.evidence, state)


include "row_space.pxi"


cdef double score_folds(Work* self, RowSpace* rows, double* state) noexcept nogil:
    """Score the subset, by its `rows` unless that is NULL. Return NaN if a fit is slow."""
    cdef Work* fitted = &rows.small if rows else self
    cdef int first = 0, n_fits, i
    cdef bint converged = True
    memset(state, 0, self.tally.state_size * sizeof(double))
    while converged and first < self.tally.n_folds:
        n_fits = min(self.n_together, self.tally.n_folds - first)
        if rows:
            converged = fit_by_rows(rows, self, first, n_fits)
        else:
            enter_folds(self, first, n_fits)
            converged = descend(self, n_fits, self.tally.formula < ROC_AUC)
        for i in range(n_fits):
            add_fit(fitted, fitted.fits + i, state)
        first += n_fits
    return state[0] if converged else NAN


cdef int work_open(
    Work* self, table, shared, scoring, Py_ssize_t width, Py_ssize_t rank, Arena arena
) except -1:
    cdef const real[:, ::1] cells = shared.cells, shifts = shared.shifts, factors = shared.factors
    cdef const real[:, :, ::1] sketches = shared.sketches
    cdef const int[::1] gap_rows = shared.gap_rows
    cdef const Py_ssize_t[::1] first_gaps = shared.first_gaps
    table_open(&self.table, table)
    tally_open(&self.tally, scoring, arena)
    self.stride, self.cells = cells.shape[1], &cells[0, 0]
    self.shifts, self.factors = &shifts[0, 0], &factors[0, 0]
    self.gap_rows, self.first_gaps = &gap_rows[0], &first_gaps[0]
    self.n_sketches, self.sketches = sketches.shape[0], &sketches[0, 0, 0]

    cdef Py_ssize_t n_rows = (len(table.positions) + 2 * LANES - 1) // (2 * LANES) * (2 * LANES)
    cdef Py_ssize_t n_lines = 1 if self.table.n_classes == 2 else self.table.n_classes
    cdef Py_ssize_t padded = (width + 64) // 32 * 32
    cdef Fit* fit
    self.n_lines, self.capacity = n_lines, (n_lines * (width + 1) + 63) // 32 * 32
    self.n_together = max(1, min(MOST_LINES // n_lines, self.tally.n_folds))
    self.columns = <int*>arena.take(width + 1, sizeof(int))
    self.matrix = Matrix(<const real**>arena.take(width + 1, sizeof(real*)), 0, n_rows)
    self.by_column = <real*>arena.take(self.n_together * self.capacity, sizeof(real))
    self.slopes = <real*>arena.take(self.n_together * n_lines * n_rows, sizeof(real))
    self.residuals = <real*>arena.take(self.n_together * n_lines * n_rows, sizeof(real))
    self.evidence = <double*>arena.take(self.table.n_classes * self.tally.stride, sizeof(double))
    for i in range(self.n_together):
        fit = self.fits + <int>i
        lbfgs_allocate(&fit.lbfgs, n_rows, n_lines, self.capacity, MEMORY, 0.03, arena)
        sketch_allocate(&fit.sketch, rank, padded, arena)
        fit.coef = <real*>arena.take(self.capacity, sizeof(real))
        fit.shifts = <real*>arena.take(padded, sizeof(real))
        fit.factors = <real*>arena.take(padded, sizeof(real))
        fit.softness = <real*>arena.take(padded, sizeof(real))
        fit.lengths = <real*>arena.take(self.tally.stride, sizeof(real))
    return 0


def score(
    table, shared, scoring, const double[:, ::1] ridges, const double[:, ::1] class_weights,
    const int[:, ::1] batch, real[:, ::1] variances_out=None,
):
    """Return the score of each subset, or NaN where a fit is slow. The log loss is not served.

    `variances_out` is folds by the rows of `shared.cells`, and sums the fits' variances.
    """
    cdef Arena arena = Arena()
    cdef Work work
    cdef RowSpace rows
    cdef Py_ssize_t width = batch.shape[1], n_rows = len(table.positions), s
    cdef Py_ssize_t many = COLUMNS_PER_ROW * n_rows if n_rows <= MOST_ROWS else width + 1
    cdef int size
    work_open(&work, table, shared, scoring, width, shared.sketches.shape[2] - 1, arena)
    work.ridges, work.class_weights = &ridges[0, 0], &class_weights[0, 0]
    work.variances_out = NULL
    if variances_out is not None:
        work.variances_out = &variances_out[0, 0]
    if width >= many:
        row_space_open(&rows, table, shared, scoring, &work, arena)
    cdef double* state = <double*>arena.take(work.tally.state_size, sizeof(double))
    scores = np.empty(batch.shape[0])
    cdef double[::1] scores_out = scores
    with nogil:
        for s in range(batch.shape[0]):
            size, scores_out[s] = subset_size(&batch[s, 0], width), NAN
            enter_subset(&work, &batch[s, 0], size)
            if size >= many:
                enter_rows(&rows, &work)
                scores_out[s] = score_folds(&work, &rows, state)
            if isnan(scores_out[s]):
                scores_out[s] = score_folds(&work, NULL, state)
    return scores
