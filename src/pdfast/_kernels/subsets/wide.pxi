# The wide bound: a dual point from the perspective relaxation of a whole family.
# Needs logistic_dual.pxi and working_set.pxi.
#
# Each round takes the loss's true gradient, and a step that solves the relaxation's quadratic
# model. The miss probabilities, moved along that step at the model's own slopes, have just the g
# that the model ended with. So a rough Hessian costs a little entropy, but overshoots no slope.

cdef double VARIANCE_FLOOR = 0.012  # steps would run wild on a row that weighed nothing


cdef struct Wide:
    WorkingSet working
    real* predictors  # [target, row]
    real* changes  # the same, in the last step
    real* misses
    real* residuals
    real* start  # [target, slot]: the coefficients before the last step
    real* start_descent
    double* g  # [target, column of the family]
    double strain, patience  # rounds lost to an outdated Gram matrix, and how many to bear
    double growth  # of the logarithm of the number of bounds, per nat of slack
    double handicap  # the logarithm of how much dearer this bound is than a narrow one


cdef int wide_allocate(Wide* self, const Bounder* state, Arena arena) except -1:
    cdef Py_ssize_t n_targets = state.n_targets, n_cells = n_targets * state.n_rows
    working_allocate(&self.working, state, arena)
    self.predictors = <real*>arena.take(n_cells, sizeof(real))
    self.changes = <real*>arena.take(n_cells, sizeof(real))
    self.misses = <real*>arena.take(n_cells, sizeof(real))
    self.residuals = <real*>arena.take(state.n_rows, sizeof(real))
    self.start = <real*>arena.take(n_targets * N_SLOTS, sizeof(real))
    self.start_descent = <real*>arena.take(n_targets * N_SLOTS, sizeof(real))
    self.g = <double*>arena.take(n_targets * state.n_table_columns, sizeof(double))
    return 0


cdef double take_changes(Wide* self, Bounder* state) noexcept nogil:
    """Find how the step from `start` moves each row. Return the fall that the model promises."""
    cdef Relaxation* relaxation = &self.working.relaxation
    cdef const Member* member
    cdef real steps[N_SLOTS]
    cdef Py_ssize_t n_rows = state.n_rows, target, count, at
    cdef double fall = 0
    for target in range(state.n_targets):
        count = 0
        for member in relaxation.members[:relaxation.n_members]:
            at = target * N_SLOTS + member.slot
            self.working.columns[count] = state.table + self.working.occupants[member.slot] * n_rows
            steps[count] = relaxation.coef[at] - self.start[at]
            fall += steps[count] * (relaxation.descent[at] + self.start_descent[at]) / 2
            count += steps[count] != 0
        combine(self.working.columns, steps, count, n_rows, self.changes + target * n_rows)
        state.work += count * n_rows
    return fall


cdef double move_rows(Wide* self, Bounder* state, real length) noexcept nogil:
    """Move the predictors by so much of `changes`, and return the loss there."""
    cdef Py_ssize_t n_rows = state.n_rows, target, row, at
    cdef vec total = splat(0), linear, miss, variance
    for target in range(state.n_targets):
        row = 0
        while row < n_rows:
            at = target * n_rows + row
            linear = load(self.predictors + at) + splat(length) * load(self.changes + at)
            store(self.predictors + at, linear)
            linear *= load(state.signs + at)
            total += load(state.weights + row) * row_loss(linear, &miss, &variance)
            store(self.misses + at, miss)
            row += LANES
    state.work += 16 * state.n_targets * n_rows
    return lane_sum(total)


cdef void project_misses(
    Wide* self, Bounder* state, Py_ssize_t target, Py_ssize_t count, double* g_out
) noexcept nogil:
    """Compute g for the first `count` of the working set's `columns`."""
    weigh_misses(state, target, self.misses + target * state.n_rows, self.residuals)
    project(self.working.columns, count, self.residuals, state.n_rows, g_out)
    state.work += count * state.n_rows


cdef void take_gradient(Wide* self, Bounder* state) noexcept nogil:
    """Start the relaxation's model from the true gradient."""
    cdef WorkingSet* working = &self.working
    cdef Relaxation* relaxation = &working.relaxation
    cdef const Member* members = relaxation.members
    cdef Py_ssize_t target, i, n_bytes = relaxation.n_slots * sizeof(real)
    for i in range(relaxation.n_members):
        working.columns[i] = state.table + working.occupants[members[i].slot] * state.n_rows
    for target in range(state.n_targets):
        project_misses(self, state, target, relaxation.n_members, working.sums)
        for i in range(relaxation.n_members):
            relaxation.descent[target * N_SLOTS + members[i].slot] = <real>working.sums[i]
        i = target * N_SLOTS
        memcpy(self.start + i, relaxation.coef + i, n_bytes)
        memcpy(self.start_descent + i, relaxation.descent + i, n_bytes)


cdef void take_variances(Wide* self, Bounder* state) noexcept nogil:
    """Weigh the Gram matrix by the present rows, drawn a little towards doubt."""
    cdef Py_ssize_t at = 0
    cdef vec miss, variance
    while at < state.n_targets * state.n_rows:
        row_loss(splat(0.9) * load(self.predictors + at), &miss, &variance)
        store(self.working.variances + at, vmax(variance, splat(VARIANCE_FLOOR)))
        at += LANES
    reweigh(&self.working, state)


cdef double accept_step(Wide* self, Bounder* state, double* objective) noexcept nogil:
    """Take the last step, or as much of it as lowers the objective. Return the loss."""
    cdef Relaxation* relaxation = &self.working.relaxation
    cdef double loss = move_rows(self, state, 1), before = objective[0]
    cdef real length = 1, squares
    cdef Member* unit
    cdef Py_ssize_t target, k, at
    objective[0] = loss + relaxed_penalty(relaxation, state.pruner.price)
    while not objective[0] <= before + 0.02 + 1e-5 * fabs(before) and length > 0.01:
        length /= 2
        relaxation.stiffness *= <real>1.3
        for unit in relaxation.members[:relaxation.n_members]:
            squares = 0
            for target in range(state.n_targets):
                for k in range(unit.width):
                    at = target * N_SLOTS + unit[k].slot
                    relaxation.coef[at] = (relaxation.coef[at] + self.start[at]) / 2
                    squares += relaxation.coef[at] * relaxation.coef[at]
            unit.size = <real>sqrt(squares)
        set_scales(relaxation)
        loss = move_rows(self, state, -length)
        objective[0] = loss + relaxed_penalty(relaxation, state.pruner.price)
    return loss


cdef real best_shrink(const Wide* self, const Bounder* state, const Family* family) noexcept nogil:
    """Each g past the price's slope costs, so r pays to shrink until only the pool's due are."""
    cdef const Relaxation* relaxation = &self.working.relaxation
    cdef real slope = relaxation.ridge * relaxation.price_scale, size
    cdef real largest[NEWCOMERS + 1]
    cdef int due = <int>relaxation.degrees[POOL], j, k
    if relaxation.scales[POOL].value != relaxation.price_scale or slope == 0 or due >= NEWCOMERS:
        return 1
    for k in range(due + 1):
        largest[k] = slope
    for j in range(relaxation.n_fixed, family.n_columns):
        size, k = family.hints[j * state.n_hints + G_HINT] * (family.blocks[j] == POOL), due + 1
        while k and largest[k - 1] < size:
            largest[k] = largest[k - 1]
            k -= 1
        largest[k] = size
    return slope / largest[due]


cdef double prove_wide(Wide* self, Bounder* state, Family* family) noexcept nogil:
    """Certify the miss probabilities at the end of the last step, and return the slack."""
    cdef Py_ssize_t n_rows = state.n_rows, target, at, j, k, width
    cdef vec miss, one = splat(1), stiffness = splat(self.working.relaxation.stiffness)
    cdef double* g
    cdef double entropy, size
    open_certificate(state, family)
    for j in range(family.n_columns):
        self.working.columns[j] = state.table + family.columns[j] * n_rows
    at = 0
    for target in range(state.n_targets):
        while at < (target + 1) * n_rows:
            miss = stiffness * load(self.working.variances + at) * load(self.changes + at)
            miss = load(self.misses + at) - load(state.signs + at) * miss
            store(self.misses + at, vmin(vmax(miss, splat(0)), one))
            at += LANES
        g = self.g + target * state.n_table_columns
        project_misses(self, state, target, family.n_columns, g)
        for j in range(family.n_columns):
            state.gains[j] += g[j] * g[j]
    for j in range(family.n_columns):
        size, width = state.gains[j], 1
        if state.pruner.widest > 1:
            width = state.pruner.widths[family.columns[j]]
            for k in range(j + 1, j + width):
                size += state.gains[k]
            size = size / width if width else 0
        family.hints[j * state.n_hints + G_HINT] = sqrtf(<float>size)

    cdef real shrink = best_shrink(self, state, family)
    open_certificate(state, family)
    for target in range(state.n_targets):
        entropy = entropy_of(state, self.misses + target * n_rows, shrink)
        g = self.g + target * state.n_table_columns
        for j in range(family.n_columns):
            g[j] *= shrink
        add_target(state, family, target, entropy, g, NULL)
    return certify(state.pruner, family, state.base, state.gains)


cdef void open_relaxation(Wide* self, Bounder* state, Family* family) noexcept nogil:
    """Set up a family's penalty and working set, with a step from zero to its hints."""
    cdef Relaxation* relaxation = &self.working.relaxation
    cdef Pruner* pruner = state.pruner
    cdef Py_ssize_t target
    if family.hints[G_HINT] == 0:  # no ancestor had a wide bound
        memset(family.hints, 0, family.n_columns * state.n_hints * sizeof(float))
        for target in range(state.n_targets):
            family.hints[COEF_HINT + target] = <float>state.intercepts[target]
    relaxation.n_fixed, relaxation.n_sets = pruner.n_fixed + 1, family.n_sets
    relaxation.price_scale = <real>sqrt(2 * max(pruner.price, 0) / state.ridge)
    # Where each size has its own limit, the largest is ruled out first.
    relaxation.least = pruner.least if pruner.uniform else family.most
    relaxation.most = family.most
    relaxation.scalar = state.n_targets == 1 and pruner.widest == 1
    relaxation.stiffness = 1
    enrol_support(&self.working, state, family)
    enrol_contenders(&self.working, state, family, 0.88)
    memset(self.start, 0, state.n_targets * N_SLOTS * sizeof(real))
    memset(self.predictors, 0, state.n_targets * state.n_rows * sizeof(real))
    take_changes(self, state)


cdef void note_solution(
    const Relaxation* relaxation, const Bounder* state, Family* family
) noexcept nogil:
    cdef const Member* member
    cdef float* hints
    cdef Py_ssize_t target, j
    for j in range(family.n_columns):
        hints = family.hints + j * state.n_hints
        hints[SIZE_HINT] = hints[COEF_HINT] = 0
    for member in relaxation.members[:relaxation.n_members]:
        hints = family.hints + member.position * state.n_hints
        hints[SIZE_HINT] = member.size
        for target in range(state.n_targets):
            hints[COEF_HINT + target] = relaxation.coef[target * N_SLOTS + member.slot]
    family.hints[G_HINT] = 1


cdef double examine_wide(Wide* self, Bounder* state, Family* family) noexcept nogil:
    """Solve the relaxation as far as the family's fate needs, and return the slack."""
    cdef Relaxation* relaxation = &self.working.relaxation
    cdef double objective = INFINITY, room = INFINITY, loss, expected, allowance
    cdef bint cold = family.hints[G_HINT] == 0, refresh = self.strain >= self.patience
    cdef Py_ssize_t turn, n_updates
    state.n_fits += state.n_targets
    open_relaxation(self, state, family)
    for turn in range(24 if cold else 8):
        loss = accept_step(self, state, &objective)
        if refresh and (cold or turn == 1):
            take_variances(self, state)
            relaxation.stiffness = 1
        take_gradient(self, state)
        n_updates = descend(relaxation, 0.5 if turn == 0 else 0.035, 60)
        state.work += 4 * n_updates * relaxation.n_slots * state.n_targets
        loss += relaxed_penalty(relaxation, state.pruner.price) - take_changes(self, state)
        expected = state.pruner.limits[relaxation.most] - loss
        if turn == 0 and not cold and expected > -1.5:  # too rough a point, unless it passes by far
            continue
        room = prove_wide(self, state, family)
        # A family that will be split needs a bound only good enough to drop columns by.
        allowance = 0.5 if cold else 0.6 + 0.15 * expected
        if room < 0 or (expected > 0 and room - expected < allowance):
            break
        if family.most < relaxation.most and not state.pruner.uniform:
            relaxation.least = relaxation.most = family.most
            objective = INFINITY
        enrol_contenders(&self.working, state, family, 0.96)
    if refresh:
        take_moments(&self.working, state)
        self.strain, self.patience = 0, 2 * self.patience + 100
    elif not cold:
        self.strain = max(0, self.strain + turn - 2.5)
    if room >= 0:
        note_solution(relaxation, state, family)
    return room
