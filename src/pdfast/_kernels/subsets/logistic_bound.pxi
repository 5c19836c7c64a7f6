# The bound of the logistic loss, in the precision of the module that includes this file.

cimport cython

from pdfast._kernels.common.arena cimport Arena

include "../common/cholesky.pxi"
include "../common/logistic.pxi"
include "logistic_state.pxi"
include "logistic_dual.pxi"
include "anchors.pxi"
include "columns.pxi"
include "leaves.pxi"
include "narrow.pxi"
include "no_ridge.pxi"
include "scan.pxi"
include "relaxation.pxi"
include "working_set.pxi"
include "wide.pxi"
include "branching.pxi"


@cython.final
cdef class LogisticBound(Bound):
    """Certificates for the summed loss of a ridge logistic regression per target.

    The arguments are those of the struct `Bounder`. `references` holds a target's anchor of the
    whole table, as (constant, linear, variance, offsets, hessian or None). A narrow family has at
    most `capacity` columns. A `handicap` of infinity allows no wide bound, and its opposite no
    narrow one.
    """

    cdef:
        Arena arena
        tuple arrays  # which the bounder points into
        Py_ssize_t capacity
        Bounder state
        Wide wide
        Scan scan
        Leaves leaves

    def __init__(
        self, *, const real[:, ::1] columns, const real[:, ::1] signs, const real[::1] weights,
        double ridge, double total_weight, double coef_bound, const double[::1] intercepts,
        const double[::1] null_losses, const double[::1] intercept_bounds,
        const double[::1] class_means, const double[::1] magnitudes, list references,
        Py_ssize_t n_real_rows, Py_ssize_t capacity, double handicap,
    ):
        cdef Bounder* state = &self.state
        cdef const real[:, ::1] hessian
        cdef const real[::1] linear, variance, offsets
        cdef double constant
        cdef Arena arena = Arena()
        self.arena, self.capacity = arena, capacity
        self.arrays = columns, signs, weights, references
        self.n_hints = state.n_hints = COEF_HINT + signs.shape[0]
        state.table, state.n_table_columns = &columns[0, 0], columns.shape[0]
        state.signs, state.weights = &signs[0, 0], &weights[0]
        state.n_targets, state.n_rows = signs.shape[0], signs.shape[1]
        state.n_real_rows = n_real_rows
        state.ridge, state.total_weight, state.coef_bound = ridge, total_weight, coef_bound
        state.intercepts = copy_doubles(intercepts, arena)
        state.null_losses = copy_doubles(null_losses, arena)
        state.intercept_bounds = copy_doubles(intercept_bounds, arena)
        state.class_means = copy_doubles(class_means, arena)
        state.magnitudes = copy_doubles(magnitudes, arena)
        state.gains = <double*>arena.take(columns.shape[0], sizeof(double))
        state.dual_descent = <double*>arena.take(columns.shape[0], sizeof(double))
        narrow_allocate(state, capacity, arena)
        for target, (constant, linear, variance, offsets, hessian) in enumerate(references):
            state.models[target].sign, state.models[target].weight = &signs[target, 0], &weights[0]
            state.anchors[target].constant = constant
            state.anchors[target].linear = <real*>&linear[0]
            state.anchors[target].variance = <real*>&variance[0]
            state.anchors[target].offsets = <real*>&offsets[0]
            if hessian is not None:
                state.anchors[target].hessian = <real*>&hessian[0, 0]
                state.anchors[target].stride = hessian.shape[1]
        self.wide.handicap = handicap if ridge else INFINITY
        if self.wide.handicap < INFINITY:
            wide_allocate(&self.wide, state, arena)
        if ridge and references:
            scan_allocate(&self.scan, state, arena)
            self.leaves.usable = state.n_targets == 1 and state.anchors.hessian != NULL
            self.leaves.scale = 1

    cdef int examine(
        self, Family* family, Pruner* pruner, bint thorough, char* marks
    ) noexcept nogil:
        self.state.pruner = pruner
        self.state.work = self.state.n_fits = 0
        cdef int block = FIXED, j
        cdef double room = pruner.limits[family.most] - family.least_cost
        cdef bint pooled = False
        for j in range(family.n_columns):
            pooled |= family.blocks[j] == POOL
        if not family.hinted:
            family.hints[G_HINT] = 0
        cdef double share = typical_share(&self.scan, &self.state, family)
        cdef bint scanning = share < SCAN_MAY_PAY and not thorough
        # Where scans pay, the wide bound only has to thin out the families too large for one.
        cdef bint thinning = share < SCAN_PAYS and (
            count_subsets(pruner, family, self.scan.counts) * self.state.n_targets > 2e5
        )
        self.wide.growth = 1.4 if share < SCAN_PAYS else 0.55
        cdef bint wide = self.wide.handicap < INFINITY and pruner.n_fixed < N_SLOTS // 2 and (
            pooled or thorough or not narrow_pays(&self.wide, family, room) or thinning
        )
        if wide:
            room = examine_wide(&self.wide, &self.state, family)
            family.hinted = True
        if family.most and not (scanning and scan(&self.scan, &self.state, family)):
            if wide and not pruner.single:
                block = propose(&self.wide, &self.state, family, room, marks)
            elif not wide and family.n_columns <= self.capacity and self.wide.handicap > -INFINITY:
                examine_narrow(&self.state, &self.leaves, family, thorough)
        if family.hinted and block == FIXED and family.most:
            note_weights(&self.state, family)
        self.work += self.state.work
        self.n_fits += self.state.n_fits
        return block
