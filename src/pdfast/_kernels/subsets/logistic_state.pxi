# The state behind the logistic bounds: a model per target, and saved quadratic models.
# Needs logistic.pxi.

from libc.math cimport INFINITY, copysign, exp, fabs, log1p, sqrtf
from libc.string cimport memcpy

from pdfast._kernels.common.bits cimport lowest_bit
from pdfast._kernels.subsets.pruning cimport (
    FIXED, POOL, Bound, Family, Pruner, certify, slack, weight_hint,
)

cdef enum:
    # A column's hints: its weight for the walk, the sizes of its unit's coefficients and of its
    # unit's g, and its coefficient for each target.
    WEIGHT_HINT, SIZE_HINT, G_HINT, COEF_HINT
    MAX_ANCHORS = 12
    CHEAP_HESSIAN = 10  # columns up to which a new Hessian costs less than a wasted step


cdef struct Anchor:
    # A quadratic model of one target's loss, constant - linear . b + b' hessian b / 2, over a
    # superset of a family's columns. Its sub-blocks forecast the bound with no pass over the rows.
    # Slot 0 is the design's reference model of the whole table; a wide table's has no Hessian.
    double constant
    Py_ssize_t stride
    real* linear
    real* hessian
    real* variance
    real* offsets  # per row, with no ridge: the miss probability that it expects at b = 0


cdef struct Bounder:
    Pruner* pruner
    Py_ssize_t n_targets, n_hints
    const real* table
    const real* signs
    const real* weights
    Py_ssize_t n_table_columns, n_rows
    Py_ssize_t n_real_rows  # without the padding
    const double* intercepts
    const double* null_losses
    const double* intercept_bounds
    double ridge, total_weight, coef_bound
    const double* class_means  # per column, the largest magnitude of its mean in a class
    const double* magnitudes  # per column, the weighted sum of its magnitudes
    # A certificate in the making.
    double base
    double* gains
    double* dual_descent
    # For narrow families.
    Logistic* models
    Anchor* anchors  # [slot, target]
    int* positions  # [slot, column]: where the anchor keeps that column
    int* run_starts
    int* run_ends
    real* block_sums
    real* predictors  # per row
    double* losses
    const real** slopes
    double optimism  # how far short of the limit a forecast may fall and still be tried
    long long n_skips, n_fits
    double work


cdef const double* copy_doubles(const double[::1] values, Arena arena) except NULL:
    cdef Py_ssize_t size = values.shape[0] * sizeof(double)
    return <double*>memcpy(arena.take(size, 1), &values[0], size)


cdef int narrow_allocate(Bounder* self, Py_ssize_t capacity, Arena arena) except -1:
    cdef Py_ssize_t n_targets = self.n_targets, i, stride
    self.models = <Logistic*>arena.take(n_targets, sizeof(Logistic))
    for i in range(n_targets):
        logistic_allocate(self.models + i, self.n_rows, capacity, arena)
    stride = self.models.cholesky.stride
    self.anchors = <Anchor*>arena.take((MAX_ANCHORS + 1) * n_targets, sizeof(Anchor))
    for i in range(n_targets, (MAX_ANCHORS + 1) * n_targets):
        self.anchors[i].stride = stride
        self.anchors[i].linear = <real*>arena.take(stride, sizeof(real))
        self.anchors[i].hessian = <real*>arena.take(stride * stride, sizeof(real))
        self.anchors[i].variance = <real*>arena.take(self.n_rows, sizeof(real))
        self.anchors[i].offsets = <real*>arena.take(self.n_rows * (self.ridge == 0), sizeof(real))
    self.positions = <int*>arena.take(MAX_ANCHORS * self.n_table_columns, sizeof(int))
    for i in range(self.n_table_columns):
        self.positions[i] = i
    self.run_starts = <int*>arena.take(stride, sizeof(int))
    self.run_ends = <int*>arena.take(stride, sizeof(int))
    self.block_sums = <real*>arena.take(2 * stride, sizeof(real))
    self.predictors = <real*>arena.take(self.n_rows, sizeof(real))
    self.losses = <double*>arena.take(n_targets, sizeof(double))
    self.slopes = <const real**>arena.take(n_targets, sizeof(real*))
    return 0


cdef inline bint one_per_set(const Bounder* self, const Family* family) noexcept nogil:
    return family.n_sets == family.most and self.pruner.widest == 1 and self.ridge > 0


cdef double count_subsets(
    const Pruner* pruner, const Family* family, int* counts_out
) noexcept nogil:
    """Count each block's columns that are not dropped. Return the ways to take one of each set."""
    cdef double n_subsets = 1
    cdef int j
    memset(counts_out, 0, (family.n_sets + 1) * sizeof(int))
    for j in range(pruner.n_fixed + 1, family.n_columns):
        counts_out[family.blocks[j]] += not pruner.dropped[j]
    for j in range(1, family.n_sets + 1):
        n_subsets *= counts_out[j]
    return n_subsets
