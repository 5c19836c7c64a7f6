# Leaves: a dual point for each subset of a small family, where a fit would rule out only a few.
# Needs logistic_dual.pxi.
#
# A subset's coefficients are forecast from the reference model. One pass over the rows then takes
# a cubic of each linear predictor for its probability, and another cubic for a lower bound on that
# probability's entropy. With no exp or log, it costs a small part of a fit.

cdef enum:
    LEAF_PLACES = 6  # columns in a subset, with the intercept
    LEAF_COLUMNS = 128  # in a family
    MOST_LEAVES = 8000


cdef struct Leaves:
    bint usable
    Family subset
    int columns[LEAF_PLACES]  # in the table
    int chosen[LEAF_PLACES]  # in the family
    char needed[LEAF_COLUMNS]  # by some subset that may rank
    real scale  # of a fit over its forecast
    double credit  # passes that this family may still take
    double n_fits, n_ruled_out  # lately, by narrow bounds of families that have leaves


cdef inline double linked_entropy(
    const Bounder* state, const int* columns, const real* coef, int size, double* g_out
) noexcept nogil:
    """Take probabilities p near those of `coef`. Set their g, and bound their entropy from below.

    For 2 p - 1 = u (1.85 - u^2) and |u| <= 0.785, H(p) is at least 3e-4 more than
    0.6919 + 0.7716 (u^6 + 0.8445 u^4 - 2.1865 u^2).
    """
    cdef Py_ssize_t row = 0, start, end, j
    cdef real* clipped = state.predictors
    cdef const real* z[LEAF_PLACES]
    cdef vec slopes[LEAF_PLACES]
    cdef vec sums[LEAF_PLACES]
    cdef vec u, square, term, weight, total
    cdef double entropy = 0
    for j in range(size):
        z[j], g_out[j] = state.table + columns[j] * state.n_rows, 0
        slopes[j] = splat(<real>0.228 * coef[j])
    while row < state.n_rows:
        total, end = splat(0), min(row + CHUNK_ROWS // 4, state.n_rows)
        start = row
        while row < end:  # Two short loops hide their latencies better than one long one.
            u = slopes[0]
            for j in range(1, size):
                u += slopes[j] * load(z[j] + row)
            store(clipped + row - start, vmin(vmax(u, splat(-0.785)), splat(0.785)))
            row += LANES
        for j in range(size):
            sums[j] = splat(0)
        row = start
        while row < end:
            u, weight = load(clipped + row - start), load(state.weights + row)
            square = u * u
            total += weight * square * ((square + splat(0.8445)) * square - splat(2.1865))
            term = weight * (load(state.signs + row) - u * (splat(1.85) - square))
            sums[0] += term
            for j in range(1, size):
                sums[j] += term * load(z[j] + row)
            row += LANES
        entropy += lane_sum(total)
        for j in range(size):
            g_out[j] += lane_sum(sums[j]) / 2
    return 0.6919 * state.total_weight + 0.7716 * entropy


cdef inline void step_leaf(
    const Bounder* state, const int* columns, int size, const real* descent, real* step_out
) noexcept nogil:
    """Take the reference model's Newton step. So few columns are quickest in scalar registers."""
    cdef real system[LEAF_PLACES][LEAF_PLACES]
    cdef real factor
    cdef int i, j, k
    for i in range(size):
        step_out[i] = descent[i]
        for j in range(i, size):
            system[i][j] = state.anchors.hessian[columns[i] * state.anchors.stride + columns[j]]
    for i in range(size):
        system[i][i] = <real>1 / (system[i][i] + <real>state.ridge)
        for k in range(i + 1, size):
            factor = system[i][k] * system[i][i]
            step_out[k] -= factor * step_out[i]
            for j in range(k, size):
                system[k][j] -= factor * system[i][j]
    for i in reversed(range(size)):
        for j in range(i + 1, size):
            step_out[i] -= system[i][j] * step_out[j]
        step_out[i] *= system[i][i]


cdef inline bint rules_out_leaf(Leaves* self, Bounder* state, int size) noexcept nogil:
    """Prove from the chosen subset's forecast, or from a few steps further."""
    cdef real descent[LEAF_PLACES]
    cdef real step[LEAF_PLACES]
    cdef real coef[LEAF_PLACES]
    cdef double g[LEAF_PLACES]
    cdef real curvature = 1, stretch
    cdef double entropy
    cdef int attempt, j
    for j in range(size):
        descent[j] = state.anchors.linear[self.columns[j]]
    step_leaf(state, self.columns, size, descent, step)
    for j in range(size):
        coef[j] = self.scale * step[j]
        curvature += self.scale * coef[j] * descent[j]
    for attempt in range(4):
        entropy, stretch = linked_entropy(state, self.columns, coef, size, g), 0
        self.credit -= 1
        open_certificate(state, &self.subset)
        add_target(state, &self.subset, 0, entropy, g, NULL)
        for j in range(size):
            state.base -= state.gains[j]
            descent[j] = <real>(g[j] - (j > 0) * state.ridge * coef[j])
            stretch += descent[j] * coef[j]
        # A loss is flatter along its own coefficients than a model shared by all subsets can be.
        stretch /= curvature
        if not attempt:
            self.scale = min(4, max(0.5, self.scale * (1 + <real>0.3 * stretch)))
        if state.base > state.pruner.loss_limit:
            return True
        step_leaf(state, self.columns, size, descent, step)
        for j in range(size):
            coef[j] += step[j] + stretch * coef[j]
    return False


cdef bint try_leaves_from(
    Leaves* self, Bounder* state, const Family* family, int place
) noexcept nogil:
    """Try every choice for this place and those after it. Give up once the `credit` is spent."""
    cdef int size = self.subset.n_columns, block = place - state.pruner.n_fixed, j
    if place == size or place >= LEAF_PLACES:
        # The same call, for the compiler to simplify.
        if not (rules_out_leaf(self, state, 4) if size == 4 else rules_out_leaf(self, state, size)):
            self.credit -= 20
            for j in range(size):
                self.needed[self.chosen[j]] = True
        return self.credit > 0
    for j in range(family.n_columns):
        if family.blocks[j] == block if block > 0 else j == place:
            self.chosen[place], self.columns[place] = j, family.columns[j]
            if not try_leaves_from(self, state, family, place + 1):
                return False
    return True


cdef double count_leaves(
    const Leaves* self, const Bounder* state, const Family* family
) noexcept nogil:
    """Return the number of a family's subsets, or 0 if they cannot be tried one by one."""
    cdef int counts[LEAF_PLACES]
    if not (self.usable and one_per_set(state, family) and family.n_columns <= LEAF_COLUMNS):
        return 0
    if state.pruner.n_fixed + family.n_sets >= LEAF_PLACES:
        return 0
    cdef double n_subsets = count_subsets(state.pruner, family, counts)
    return 0 if counts[POOL] or n_subsets > MOST_LEAVES else n_subsets


cdef inline void forget(Leaves* self, double share) noexcept nogil:
    self.n_fits *= 1 - share
    self.n_ruled_out *= 1 - share


cdef inline void note_fit(Leaves* self, double n_ruled_out) noexcept nogil:
    forget(self, 0.001)
    self.n_fits += 1
    self.n_ruled_out += n_ruled_out


cdef bint try_leaves(Leaves* self, Bounder* state, Family* family, double n_subsets) noexcept nogil:
    """Drop each column that is in no subset that may rank, if fits have lately ruled out few."""
    cdef int size = 1 + state.pruner.n_fixed + family.n_sets, j
    if n_subsets < 2 or self.n_fits < 300 or self.n_ruled_out > 20 * self.n_fits:
        return False
    self.subset.columns, self.subset.n_columns = self.columns, size
    self.credit = 6 * n_subsets + 30
    memset(self.needed, 0, sizeof(self.needed))
    state.work += 4 * size * n_subsets * state.n_rows
    if not try_leaves_from(self, state, family, 0):
        forget(self, 0.1)
        return False
    forget(self, 2e-6 * n_subsets)  # so that fits get another turn
    for j in range(state.pruner.n_fixed + 1, family.n_columns):
        state.pruner.dropped[j] |= not self.needed[j]
    return True
