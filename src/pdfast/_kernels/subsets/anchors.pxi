# Anchors: quadratic models of the loss, saved at one family for its descendants.
# Needs logistic_state.pxi.


cdef void restrict_anchor(Bounder* self, const Family* family, int slot) noexcept nogil:
    """Load the anchor's quadratic model of this family's columns, expanded around 0."""
    cdef const int* positions = self.positions + slot * self.n_table_columns
    cdef Py_ssize_t stride = self.models.cholesky.stride, n_runs = 0, target, run, other, i, j
    cdef Py_ssize_t row, at
    cdef int* starts = self.run_starts
    cdef int* ends = self.run_ends
    cdef const Anchor* anchor
    cdef const real* source
    cdef real* into
    cdef Logistic* model
    for j in range(family.n_columns):  # runs of columns that the anchor keeps side by side
        i = positions[family.columns[j]]
        if n_runs == 0 or ends[n_runs - 1] != i:
            starts[n_runs] = i
            n_runs += 1
        ends[n_runs - 1] = i + 1
    for target in range(self.n_targets):
        model = self.models + target
        anchor = self.anchors + slot * self.n_targets + target
        self.losses[target] = anchor.constant
        self.slopes[target] = anchor.variance
        row = 0
        for run in range(n_runs):
            at = row
            for i in range(starts[run], ends[run]):
                model.descent[row] = anchor.linear[i]
                model.coef[row] = 0
                source = anchor.hessian + i * anchor.stride
                into = model.hessian + row * stride + at
                for other in range(run, n_runs):
                    j = 0
                    while j < ends[other] - starts[other]:
                        store(into + j, load(source + starts[other] + j))
                        j += LANES
                    into += ends[other] - starts[other]
                row += 1


cdef void keep_anchor(Bounder* self, const Family* family, int slot) noexcept nogil:
    """Save each target's quadratic model at its present `coef`."""
    cdef Py_ssize_t stride = self.models.cholesky.stride, size = family.n_columns
    cdef Py_ssize_t target, i, j
    cdef Anchor* anchor
    cdef Logistic* model
    cdef const real* row
    cdef vec across, above
    for j in range(size):
        self.positions[slot * self.n_table_columns + family.columns[j]] = j
    for target in range(self.n_targets):
        model = self.models + target
        anchor = self.anchors + slot * self.n_targets + target
        memcpy(anchor.hessian, model.hessian, size * stride * sizeof(real))
        memcpy(anchor.variance, self.slopes[target], model.n_rows * sizeof(real))
        if self.ridge == 0:
            memcpy(anchor.offsets, model.miss, model.n_rows * sizeof(real))
        memset(anchor.linear, 0, stride * sizeof(real))
        memset(model.coef + size, 0, (stride - size) * sizeof(real))
        for i in range(size):
            row = model.hessian + i * stride
            model.trial[i] = <real>model.descent[i] + row[i] * model.coef[i]
            across = splat(0)
            j = i // LANES * LANES
            while j < size:
                above = where_less(
                    splat(i), load(model.cholesky.positions + j), load(row + j), splat(0)
                )
                across += above * load(model.coef + j)
                store(anchor.linear + j, load(anchor.linear + j) + above * splat(model.coef[i]))
                j += LANES
            model.trial[i] += lane_sum(across)
        anchor.constant = self.losses[target]
        for i in range(size):
            anchor.linear[i] += model.trial[i]
            anchor.constant += model.coef[i] * (model.descent[i] + anchor.linear[i]) / 2


cdef real* own_slopes(Bounder* self, Py_ssize_t target) noexcept nogil:
    """Move the weights of a target's Hessian to where they are nobody else's."""
    cdef real* slopes = self.anchors[MAX_ANCHORS * self.n_targets + target].variance
    if self.slopes[target] != slopes:
        self.slopes[target] = <real*>memcpy(slopes, self.slopes[target], self.n_rows * sizeof(real))
    return slopes


cdef void refresh_hessians(Bounder* self, const Family* family) noexcept nogil:
    cdef Py_ssize_t target
    for target in range(self.n_targets):
        build_hessian(self.models + target)
        self.slopes[target] = self.models[target].variance
        own_slopes(self, target)
    self.work += self.n_targets * family.n_columns * family.n_columns * self.models.n_rows // 8


cdef void anchor_at_reference(Bounder* self, const Family* family) noexcept nogil:
    """Fill slot 1 with the part of the reference model that a wide table has no room to store."""
    cdef Py_ssize_t target, j
    cdef Logistic* model
    for target in range(self.n_targets):
        model = self.models + target
        self.losses[target] = self.anchors[target].constant
        memcpy(model.variance, self.anchors[target].variance, model.n_rows * sizeof(real))
        memcpy(model.miss, self.anchors[target].offsets, model.n_rows * sizeof(real))
        for j in range(family.n_columns):
            model.coef[j] = 0
            model.descent[j] = self.anchors[target].linear[family.columns[j]]
    refresh_hessians(self, family)
    keep_anchor(self, family, 1)
