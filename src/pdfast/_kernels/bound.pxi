# A lower bound on the loss of every subset in a family. Needs logistic.pxi.
#
# For any miss probabilities r in [0, 1] whose signed, weighted sum is 0, Fenchel duality gives
#
#     loss(S) >= sum_i w_i H(r_i) - sum_{j in S} g_j^2 / (2 ridge),    g = Z' (w s r).
#
# Only `proven_bound` decides what is pruned. Everything else here looks for a good r cheaply,
# or guesses that there is none, and can cost time but never an answer.
#
# When a subset takes one column from a block, the block costs only its largest g_j^2. The best r
# then belongs to a fit with the penalty ridge (sum |b_j|)^2 / 2, which is far stronger than the
# plain ridge. We approach it by giving column j the ridge  ridge / (its share of sum |b_j|).

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

cdef enum:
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


cdef struct Family:
    # Blocks of adjacent columns. Block 0 is in every subset: the intercept and fixed columns.
    Py_ssize_t n_blocks
    Py_ssize_t n_columns
    int* start
    int* width
    bint one_per_block
    bint single  # it has one subset only


cdef struct Bounder:
    Py_ssize_t n_targets
    Logistic* models
    Anchor* anchors  # [slot, target]
    int* positions  # [slot, column]: where the anchor keeps that column
    const real* table
    Py_ssize_t n_table_columns
    const double* intercepts
    const double* null_losses
    const double* intercept_bounds
    double ridge, total_weight, coef_bound
    const double* class_means  # per column, the largest magnitude of its mean in a class
    const double* magnitudes  # per column, the weighted sum of its magnitudes
    double* losses
    const real** slopes
    double* dual_pull
    double optimism  # how far short of the limit a forecast may fall and still be tried
    long long n_skips, n_fits
    double work


cdef const double* copy_doubles(const double[::1] values, Arena arena) except NULL:
    cdef Py_ssize_t size = values.shape[0] * sizeof(double)
    return <double*>memcpy(arena.take(size, 1), &values[0], size)


cdef int bounder_allocate(Bounder* self, design, Py_ssize_t capacity, Arena arena) except -1:
    """The design must outlive the bounder, which points into its arrays."""
    cdef const real[:, ::1] table = design.columns, signs = design.signs
    cdef const real[:, ::1] hessian
    cdef const real[::1] weights = design.weights, linear, variance
    cdef Py_ssize_t n_rows = weights.shape[0], n_targets = signs.shape[0], i, stride
    self.n_targets = n_targets
    self.table = &table[0, 0]
    self.n_table_columns = table.shape[0]
    self.intercepts = copy_doubles(design.intercepts, arena)
    self.null_losses = copy_doubles(design.null_losses, arena)
    self.intercept_bounds = copy_doubles(design.intercept_bounds, arena)
    self.ridge = design.ridge
    self.total_weight = design.total_weight
    self.coef_bound = design.coef_bound
    self.class_means = copy_doubles(design.class_means, arena)
    self.magnitudes = copy_doubles(design.magnitudes, arena)
    self.models = <Logistic*>arena.take(n_targets, sizeof(Logistic))
    for i in range(n_targets):
        logistic_allocate(self.models + i, n_rows, capacity, arena)
        self.models[i].sign = &signs[i, 0]
        self.models[i].weight = &weights[0]
    stride = self.models.cholesky.stride
    self.anchors = <Anchor*>arena.take((MAX_ANCHORS + 1) * n_targets, sizeof(Anchor))
    for i in range(n_targets, (MAX_ANCHORS + 1) * n_targets):
        self.anchors[i].stride = stride
        self.anchors[i].linear = <real*>arena.take(stride, sizeof(real))
        self.anchors[i].hessian = <real*>arena.take(stride * stride, sizeof(real))
        self.anchors[i].variance = <real*>arena.take(n_rows, sizeof(real))
    self.positions = <int*>arena.take(MAX_ANCHORS * table.shape[0], sizeof(int))
    for i in range(table.shape[0]):
        self.positions[i] = i
    for i, reference in enumerate(design.references):
        linear, variance, hessian = reference.linear, reference.variance, reference.hessian
        self.anchors[i].constant = reference.constant
        self.anchors[i].linear = <real*>&linear[0]
        self.anchors[i].variance = <real*>&variance[0]
        if hessian is not None:
            self.anchors[i].hessian = <real*>&hessian[0, 0]
            self.anchors[i].stride = hessian.shape[1]
    self.losses = <double*>arena.take(n_targets, sizeof(double))
    self.slopes = <const real**>arena.take(n_targets, sizeof(real*))
    self.dual_pull = <double*>arena.take(stride, sizeof(double))
    return 0


cdef inline double sum_error() noexcept nogil:
    """The worst relative rounding error of a sum in `sweep`."""
    return (CHUNK_ROWS // (4 * LANES) + 24) * (6e-8 if sizeof(real) == 4 else 1.2e-16)


cdef double column_cost(
    const Bounder* self, const Family* family, const double* pull
) noexcept nogil:
    """The most that any one subset's columns take off the entropy."""
    cdef Py_ssize_t block, j = 1, end = 0
    cdef double cost = 0, largest, size
    for block in range(family.n_blocks):
        end += family.width[block]
        largest = 0
        while j < end:
            size = fabs(pull[j])
            j += 1
            if self.ridge == 0:
                cost += self.coef_bound * size
            elif block and family.one_per_block:
                largest = max(largest, size)
            else:
                cost += size * size
        cost += largest * largest
    return cost / (2 * self.ridge) if self.ridge else cost


cdef double proven_bound(Bounder* self, const Family* family) noexcept nogil:
    """Evaluate the dual at the miss probabilities one Newton step ahead, less all rounding."""
    cdef double bound = 0, entropy, imbalance
    cdef Py_ssize_t target, block, column, j
    for target in range(self.n_targets):
        entropy = entropy_after_step(self.models + target, self.slopes[target], self.dual_pull)
        entropy -= sum_error() * (entropy + self.total_weight)
        # The residuals need not sum to exactly 0: we know how large an intercept can be.
        imbalance = fabs(self.dual_pull[0]) + sum_error() * self.total_weight
        j = 0
        for block in range(family.n_blocks):
            for column in range(family.start[block], family.start[block] + family.width[block]):
                self.dual_pull[j] = fabs(self.dual_pull[j]) + imbalance * self.class_means[column]
                self.dual_pull[j] += sum_error() * self.magnitudes[column]
                j += 1
        entropy -= imbalance * self.intercept_bounds[target]
        entropy -= column_cost(self, family, self.dual_pull)
        if entropy > 0:  # false for NaN too
            bound += entropy
    self.work += self.n_targets * (family.n_columns + 16) * self.models.n_rows
    return bound


cdef double share_ridge(
    const Bounder* self, const Family* family, Logistic* model, const real* coef
) noexcept nogil:
    """Set each column's ridge from its share of `coef`. Return the penalty that this stands for."""
    cdef Py_ssize_t block, first = 1, end = 0, j
    cdef real total, floor, scaled, ridge = <real>self.ridge
    cdef double penalty = 0
    for block in range(family.n_blocks):
        end += family.width[block]
        total = 0
        if block and family.one_per_block:
            for j in range(first, end):
                total += <real>fabs(coef[j])
            penalty += total * total
            floor = <real>(0.2 * total / (end - first) + 1e-3)
            scaled = ridge * (total + floor * (end - first))
            for j in range(first, end):
                model.ridge[j] = scaled / (<real>fabs(coef[j]) + floor)
        else:
            for j in range(first, end):
                penalty += coef[j] * coef[j]
                model.ridge[j] = ridge
        first = end
    return penalty * ridge / 2


cdef double forecast(Bounder* self, const Family* family, double* promised_out) noexcept nogil:
    """Take each target's Newton step on paper, and return the bound that it should prove."""
    cdef Py_ssize_t target, j
    cdef Logistic* model
    cdef double bound = 0, promised, ahead
    promised_out[0] = 0
    for target in range(self.n_targets):
        model = self.models + target
        factor_hessian(model)
        promised = newton_step(model)
        promised_out[0] += promised
        bound += self.losses[target] + ridge_penalty(model, model.coef) - promised
        if self.ridge:
            for j in range(family.n_columns):
                ahead = model.coef[j] + model.step[j]
                self.dual_pull[j] = model.ridge[j] * ahead
                bound += self.dual_pull[j] * ahead / 2
            bound -= column_cost(self, family, self.dual_pull)
    self.work += self.n_targets * family.n_columns * 1000
    return bound


cdef void restrict_anchor(Bounder* self, const Family* family, int slot) noexcept nogil:
    """Load the anchor's quadratic model of this family's columns, expanded around 0."""
    cdef const int* positions = self.positions + slot * self.n_table_columns
    cdef Py_ssize_t stride = self.models.cholesky.stride, target, block, other, i, row, at, j
    cdef const Anchor* anchor
    cdef const real* source
    cdef const real* run
    cdef real* into
    cdef Logistic* model
    for target in range(self.n_targets):
        model = self.models + target
        anchor = self.anchors + slot * self.n_targets + target
        self.losses[target] = anchor.constant
        self.slopes[target] = anchor.variance
        row = 0
        for block in range(family.n_blocks):
            at = row
            for i in range(positions[family.start[block]],
                           positions[family.start[block]] + family.width[block]):
                model.pull[row] = anchor.linear[i]
                model.coef[row] = 0
                source = anchor.hessian + i * anchor.stride
                into = model.hessian + row * stride + at
                for other in range(block, family.n_blocks):
                    run = source + positions[family.start[other]]
                    j = 0
                    while j < family.width[other]:
                        store(into + j, load(run + j))
                        j += LANES
                    into += family.width[other]
                row += 1


cdef void keep_anchor(Bounder* self, const Family* family, int slot) noexcept nogil:
    """Save each target's quadratic model at its present `coef`."""
    cdef Py_ssize_t stride = self.models.cholesky.stride, size = family.n_columns
    cdef Py_ssize_t target, block, i, j
    cdef Anchor* anchor
    cdef Logistic* model
    cdef const real* row
    cdef vec across, above
    i = 0
    for block in range(family.n_blocks):
        for j in range(family.start[block], family.start[block] + family.width[block]):
            self.positions[slot * self.n_table_columns + j] = i
            i += 1
    for target in range(self.n_targets):
        model = self.models + target
        anchor = self.anchors + slot * self.n_targets + target
        memcpy(anchor.hessian, model.hessian, size * stride * sizeof(real))
        memcpy(anchor.variance, self.slopes[target], model.n_rows * sizeof(real))
        memset(anchor.linear, 0, stride * sizeof(real))
        memset(model.coef + size, 0, (stride - size) * sizeof(real))
        for i in range(size):
            row = model.hessian + i * stride
            model.trial[i] = <real>model.pull[i] + row[i] * model.coef[i]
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
            anchor.constant += model.coef[i] * (model.pull[i] + anchor.linear[i]) / 2


cdef void refresh_hessians(Bounder* self, const Family* family) noexcept nogil:
    cdef Py_ssize_t target
    cdef real* variance
    for target in range(self.n_targets):
        build_hessian(self.models + target)
        variance = self.anchors[MAX_ANCHORS * self.n_targets + target].variance
        memcpy(variance, self.models[target].variance, self.models.n_rows * sizeof(real))
        self.slopes[target] = variance
    self.work += self.n_targets * family.n_columns * family.n_columns * self.models.n_rows // 8


cdef void anchor_at_reference(Bounder* self, const Family* family) noexcept nogil:
    """Fill slot 1 with the part of the reference model that a wide table has no room to store."""
    cdef Py_ssize_t target, j
    cdef Logistic* model
    for target in range(self.n_targets):
        model = self.models + target
        self.losses[target] = self.anchors[target].constant
        memcpy(model.variance, self.anchors[target].variance, model.n_rows * sizeof(real))
        for j in range(family.n_columns):
            model.coef[j] = 0
            model.pull[j] = self.anchors[target].linear[
                (model.columns[j] - self.table) // model.n_rows
            ]
    refresh_hessians(self, family)
    keep_anchor(self, family, 1)


cdef void advance(Bounder* self, const Family* family, bint from_anchor) noexcept nogil:
    """Really take each target's step."""
    cdef Py_ssize_t target
    cdef Logistic* model
    for target in range(self.n_targets):
        model = self.models + target
        if from_anchor:
            # The step leads from 0, but the intercept alone is the safe place to fall back on.
            model.coef[0] = <real>self.intercepts[target]
            self.losses[target] = self.null_losses[target]
            model.step[0] -= model.coef[0]
        if not take_step(model, self.losses + target):
            self.losses[target] = loss_at(model, model.coef)
    self.work += self.n_targets * (family.n_columns + 16) * self.models.n_rows


cdef double try_bound(
    Bounder* self, const Family* family, double limit, double expected, int* slot
) noexcept nogil:
    """Step on from the forecast until the bound passes `limit`, or clearly never will."""
    cdef Py_ssize_t target, attempt
    cdef Logistic* model
    cdef double proved = 0, reached = 0, promised, gain
    cdef bint fresh = False, outdated = False
    # Without a ridge the dual point must be feasible to rounding, which takes exact Newton steps.
    cdef bint always_fresh = self.ridge == 0 or family.n_columns <= CHEAP_HESSIAN
    self.n_fits += self.n_targets
    for attempt in range(16 if self.ridge == 0 or family.single else 5):
        advance(self, family, attempt == 0)
        reached = 0
        gain = -expected
        for target in range(self.n_targets):
            model = self.models + target
            gain += self.null_losses[target]
            reached += self.losses[target] + share_ridge(self, family, model, model.coef)
        if reached < limit:
            break
        if always_fresh or outdated or attempt >= 3 or reached - expected > gain / 2 + 2:
            refresh_hessians(self, family)
            fresh = True
        expected = forecast(self, family, &promised)
        outdated = False
        if expected > limit:
            proved = max(proved, proven_bound(self, family))
            if proved > limit:
                return proved
            # A step with an old Hessian closes about three quarters of such a gap.
            outdated = not fresh and expected - proved > 4 * (expected - limit)
        elif promised < 1e-3 or (expected + promised / 2 + 0.5 < limit and not family.single):
            break
    if (fresh or self.ridge == 0) and not family.single and slot[0] + 1 < MAX_ANCHORS:
        if reached < limit:
            refresh_hessians(self, family)
        slot[0] += 1
        keep_anchor(self, family, slot[0])
    return proved


cdef double bound_family(
    Bounder* self, const Family* family, double limit, int* slot, real* coef, bint orphan
) noexcept nogil:
    """Try to prove that every subset's loss is above `limit`. Return what was proved.

    `slot` is the anchor to start from and `coef` [target, column] the parent's solution, or zeros
    for an `orphan`. Both are updated for the family's children.
    """
    cdef Py_ssize_t stride = self.models.cholesky.stride, size = family.n_columns
    cdef Py_ssize_t target, block, i, j
    cdef Logistic* model
    cdef double proved = 0, expected, promised, shortfall
    cdef bint skip = False
    for target in range(self.n_targets):
        model = self.models + target
        model.n_columns = size
        i = 0
        for block in range(family.n_blocks):
            for j in range(family.start[block], family.start[block] + family.width[block]):
                model.columns[i] = self.table + j * model.n_rows
                i += 1
        share_ridge(self, family, model, coef + target * stride)
    if slot[0] == 0 and self.anchors.hessian == NULL:
        anchor_at_reference(self, family)
        slot[0] = 1
    restrict_anchor(self, family, slot[0])

    expected = forecast(self, family, &promised)
    for _ in range(2 if orphan and family.one_per_block else 0):
        for target in range(self.n_targets):
            share_ridge(self, family, self.models + target, self.models[target].step)
        expected = forecast(self, family, &promised)
    shortfall = limit - expected
    if shortfall > self.optimism and not family.single:
        # Now and then a hopeless family is tried anyway, to learn whether the forecasts are gloomy.
        self.n_skips += 1
        skip = self.n_skips % 32 != 0
    if not skip:
        proved = try_bound(self, family, limit, expected, slot)
        if shortfall > 0 and proved > limit:
            self.optimism = max(self.optimism, 1.2 * shortfall)
        elif shortfall > 0:
            self.optimism *= 0.9
    for target in range(self.n_targets):
        model = self.models + target
        memcpy(coef + target * stride, model.step if skip else model.coef, size * sizeof(real))
    return proved
