# Cross-validated logistic regression, in the precision of the module that includes this file.
#
# The fits always see standardised columns: an unscaled model differs only in each column's ridge.
# A subset's fit starts from its own fit on the previous fold, never from another subset's, so its
# score does not depend on the batch.

import numpy as np

from pdfast._kernels.common.arena cimport Arena
from pdfast._kernels.cv.scoring cimport *

include "../common/cholesky.pxi"
include "../common/logistic.pxi"
include "folded_table.pxi"
include "scoring.pxi"
include "products.pxi"
include "lbfgs.pxi"
include "newton.pxi"

cdef enum:
    CHUNK = 64  # subsets that pass through a fold together, sharing the columns gathered for it
    NEWTON_SIZE = 12  # the largest subset for which Newton's method is the faster
    LARGEST_HESSIAN = 1000
    MOST_ITERATIONS = 1000


cdef struct Work:
    Folded table
    Tally tally
    Logistic newton
    Lbfgs lbfgs
    const double* ridges  # folds x columns: the penalty on a standardised column's coefficient
    const double* class_weights  # folds x classes
    Py_ssize_t hessian_size  # the largest subset whose Hessian is ever built
    double newton_tolerance
    Py_ssize_t n_coefs  # room for one subset's coefficients
    real* sign
    real* diagonal  # a guess at the inverse Hessian, up to a factor
    # By position in the subset.
    Py_ssize_t train_stride
    real* train
    double* test
    int* gathered
    double* evidence


cdef void enter_fold(Work* self, int fold, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t n_classes = self.table.n_classes, n_lines = self.lbfgs.n_lines
    cdef const int* counts = self.table.train_counts + fold * n_classes
    cdef Py_ssize_t n_rows = 0, start = 0, line, row, c
    for c in range(n_classes):
        n_rows += counts[c]
    n_rows = (n_rows + 4 * LANES - 1) // (4 * LANES) * (4 * LANES)
    self.newton.n_rows = self.lbfgs.n_rows = n_rows
    memset(self.lbfgs.weight, 0, n_rows * sizeof(real))
    memset(self.lbfgs.targets, 0, n_lines * n_rows * sizeof(real))
    for c in range(n_classes):
        line = c - (n_classes - n_lines)
        for row in range(start, start + counts[c]):
            self.sign[row] = 1 if c else -1
            self.lbfgs.weight[row] = <real>self.class_weights[fold * n_classes + c]
            if line >= 0:
                self.lbfgs.targets[line * n_rows + row] = 1
        start += counts[c]
    memset(self.gathered, -1, width * sizeof(int))


cdef inline bint may_saturate(
    const Work* self, int fold, const int* subset, const real* coef
) noexcept nogil:
    """Whether this fold left large coefficients, which no firm ridge held.

    They come from a fold that was separated, or scaled by an outlier. On another fold they can
    push the rows' variances to 0, and then no Hessian points the way back.
    """
    cdef Py_ssize_t n_columns = self.newton.n_columns, line, j
    cdef const double* ridges = self.ridges + fold * self.table.n_columns
    cdef double total = 0
    for j in range(1, n_columns):
        for line in range(self.lbfgs.n_lines if ridges[subset[j - 1]] < 1 else 0):
            total += coef[line * n_columns + j] * coef[line * n_columns + j]
    return not total < 100


cdef void descend(Work* self, real* coef, bint with_hessian) noexcept nogil:
    """Fit by L-BFGS.

    `with_hessian` restarts from the true Hessian now and then, about as often as makes its cost
    that of the iterations in between. Several lines share the mean of their own Hessians.
    """
    cdef Lbfgs* lbfgs = &self.lbfgs
    cdef Matrix matrix = Matrix(self.newton.columns, self.newton.n_columns, self.newton.n_rows)
    cdef Py_ssize_t n_columns = matrix.n_columns, restart = 2 + n_columns // 16, iteration, j
    cdef real factor = 1, descent
    cdef real* line
    cdef bint factored = False
    memcpy(lbfgs.ridge, self.newton.ridge, n_columns * sizeof(real))
    multiply(matrix, lbfgs.n_lines, coef, lbfgs.margins)
    lbfgs_start(lbfgs, n_columns)
    for j in range(lbfgs.length):
        self.diagonal[j] = 1 / (lbfgs.ridge[j] + <real>0.1 * matrix.n_rows)
    for iteration in range(MOST_ITERATIONS):
        correlate(matrix, lbfgs.n_lines, lbfgs.residuals, lbfgs.gradient)
        add_ridge(lbfgs, coef)
        if iteration:
            factor = remember(lbfgs)
            if not factor > 0:
                return
        if with_hessian and iteration == restart:
            build_hessian(&self.newton)
            factor_hessian(&self.newton)
            factored, lbfgs.n_steps = True, 0
            restart += (12 + n_columns // 10) * lbfgs.n_lines
        unwind(lbfgs)
        if factored:
            for j in range(lbfgs.n_lines):
                line = lbfgs.direction + j * n_columns
                cholesky_solve(&self.newton.cholesky, line, self.newton.step)
                memcpy(line, self.newton.step, n_columns * sizeof(real))
        else:
            if iteration:
                factor /= weighted_dot(
                    last_change(lbfgs), last_change(lbfgs), self.diagonal, lbfgs.length
                )
            for j in range(lbfgs.length):
                lbfgs.direction[j] *= factor * self.diagonal[j]
        descent = rewind(lbfgs)
        if not descent < -least_descent(self.table.largest_training_set):
            return
        multiply(matrix, lbfgs.n_lines, lbfgs.direction, lbfgs.slopes)
        if not advance(lbfgs, coef, descent):
            return


cdef void fit(Work* self, int fold, const int* subset, int size, real* coef) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        if self.gathered[j] != subset[j]:
            self.gathered[j] = subset[j]
            gather(&self.table, fold, TRAIN, subset[j], self.train + (j + 1) * self.train_stride)
            gather(&self.table, fold, TEST, subset[j], self.test + j * self.tally.stride)
            self.newton.ridge[j + 1] = <real>self.ridges[fold * self.table.n_columns + subset[j]]
    self.newton.n_columns = size + 1
    if fold and may_saturate(self, fold - 1, subset, coef):
        memset(coef, 0, self.n_coefs * sizeof(real))
    if size > min(NEWTON_SIZE, self.hessian_size) or self.lbfgs.n_lines > 1:
        descend(self, coef, size <= self.hessian_size)
        return
    memcpy(self.newton.coef, coef, (size + 1) * sizeof(real))
    if not minimise_few(&self.newton, self.newton_tolerance):
        memcpy(self.newton.coef, coef, (size + 1) * sizeof(real))
        minimise(&self.newton, self.newton_tolerance, 0)
    memcpy(coef, self.newton.coef, (size + 1) * sizeof(real))


cdef void predict(Work* self, int fold, int size, const real* coef) noexcept nogil:
    """Set `evidence`, in float64 whatever the fit's precision. Class 0 of two keeps its zeros."""
    cdef Py_ssize_t n_rows = fold_size(&self.tally, fold), stride = self.tally.stride, row, c, j
    cdef bint binary = self.lbfgs.n_lines == 1
    cdef double* line
    cdef f64.vec margin
    for c in range(self.table.n_classes - self.lbfgs.n_lines, self.table.n_classes):
        line = self.evidence + c * stride
        row = 0
        while row < n_rows:
            margin = f64.splat(coef[0])
            for j in range(size):
                margin += f64.splat(coef[j + 1]) * f64.load(self.test + j * stride + row)
            if binary and self.tally.formula == LOG_LOSS:
                margin = f64.splat(1) / (f64.splat(1) + f64.vexp(-margin))
            f64.store(line + row, margin)
            row += f64.LANES
        coef += size + 1
    if self.tally.formula >= ROC_AUC and not binary:
        to_probabilities(&self.tally, n_rows, self.evidence)


cdef int work_open(Work* self, table, scoring, Py_ssize_t width, Arena arena) except -1:
    memset(self, 0, sizeof(Work))
    table_open(&self.table, table)
    tally_open(&self.tally, scoring, arena)
    self.hessian_size = min(self.table.largest_training_set, <Py_ssize_t>LARGEST_HESSIAN)
    self.newton_tolerance = 2e-5 if sizeof(real) == 4 else 1e-10

    cdef Py_ssize_t n_lines = 1 if self.table.n_classes == 2 else self.table.n_classes, j
    cdef Py_ssize_t n_rows = (self.table.largest_training_set + 63) // 64 * 64
    self.n_coefs = (n_lines * (width + 1) + 63) // 32 * 32
    logistic_allocate(&self.newton, n_rows, min(width, self.hessian_size) + 1, arena)
    lbfgs_allocate(&self.lbfgs, n_rows, n_lines, self.n_coefs, MOST_MEMORY, 0.1, arena)
    self.diagonal = <real*>arena.take(self.n_coefs, sizeof(real))
    # L-BFGS takes more columns than the Hessian has room for.
    self.newton.columns = <const real**>arena.take(width + 1, sizeof(real*))
    self.newton.ridge = <real*>arena.take(width + 16, sizeof(real))
    self.newton.sign = self.sign = <real*>arena.take(n_rows, sizeof(real))
    self.newton.weight, self.newton.variance = self.lbfgs.weight, self.lbfgs.variance
    self.train_stride = n_rows + 16  # off a power of two, where columns would share cache sets
    self.train = <real*>arena.take((width + 1) * self.train_stride, sizeof(real))
    self.test = <double*>arena.take(width * self.tally.stride, sizeof(double))
    self.gathered = <int*>arena.take(width, sizeof(int))
    self.evidence = <double*>arena.take(self.table.n_classes * self.tally.stride, sizeof(double))
    for j in range(n_rows):
        self.train[j] = 1
    for j in range(width + 1):
        self.newton.columns[j] = self.train + j * self.train_stride
    return 0


def score(
    table, scoring, const double[:, ::1] ridges, const double[:, ::1] class_weights,
    const int[:, ::1] batch,
):
    """Return the score of each subset."""
    cdef Arena arena = Arena()
    cdef Work work
    cdef Py_ssize_t width = batch.shape[1], first = 0, n_subsets, s
    work_open(&work, table, scoring, width, arena)
    work.ridges, work.class_weights = &ridges[0, 0], &class_weights[0, 0]
    cdef Py_ssize_t state_size = work.tally.state_size
    cdef real* coefs = <real*>arena.take(CHUNK * work.n_coefs, sizeof(real))
    cdef double* states = <double*>arena.take(CHUNK * state_size, sizeof(double))
    scores = np.empty(batch.shape[0])
    cdef double[::1] scores_out = scores
    cdef int fold, size
    with nogil:
        while first < batch.shape[0]:
            n_subsets = min(<Py_ssize_t>CHUNK, batch.shape[0] - first)
            memset(coefs, 0, n_subsets * work.n_coefs * sizeof(real))
            memset(states, 0, n_subsets * state_size * sizeof(double))
            for fold in range(work.tally.n_folds):
                enter_fold(&work, fold, width)
                for s in range(n_subsets):
                    size = subset_size(&batch[first + s, 0], width)
                    fit(&work, fold, &batch[first + s, 0], size, coefs + s * work.n_coefs)
                    predict(&work, fold, size, coefs + s * work.n_coefs)
                    add_fold(&work.tally, fold, work.evidence, states + s * state_size)
            for s in range(n_subsets):
                scores_out[first + s] = states[s * state_size]
            first += n_subsets
    return scores
