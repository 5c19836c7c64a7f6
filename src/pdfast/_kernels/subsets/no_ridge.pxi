# The narrow bound with no ridge, where a dual point proves something only if its g is 0.
# Needs logistic_dual.pxi, anchors.pxi and columns.pxi.
#
# A quadratic model gives each row a line, miss = offset - slope x margin. At the model's least
# point those misses have g = 0, however old the lines are. But some leave [0, 1], outliers above
# all. Such rows are pinned at the edge, and the model is solved again without them.
#
# Every model here is expanded around 0: `miss` holds the offsets, and `step` the coefficients.

cdef enum:
    PIN_ROUNDS = 10


cdef double pin_row(Logistic* model, Py_ssize_t row, real* slopes, real edge) noexcept nogil:
    """Give a row a flat line at `edge`. Return how far that lowers the model's constant."""
    cdef Py_ssize_t size = model.n_columns, i, j
    cdef real weight = model.weight[row], slope = slopes[row], move = edge - model.miss[row]
    cdef real* z = model.trial
    cdef real* into
    cdef vec factor
    for j in range(size):
        z[j] = model.columns[j][row]
        model.descent[j] += weight * model.sign[row] * move * z[j]
    for i in range(size):
        into, j = model.hessian + i * model.cholesky.stride, i // LANES * LANES
        factor = splat(weight * slope * z[i])
        while j < size:
            store(into + j, load(into + j) - factor * load(z + j))
            j += LANES
    slopes[row], model.miss[row] = 0, edge
    return weight * (move * move / slope + slope) / 2


cdef bint pin_strays(Bounder* self, Py_ssize_t target, double* spare) noexcept nogil:
    """Solve a target's model until no row strays, and leave the misses in `predictors`.

    Give up once that has cost the `spare` loss.
    """
    cdef Logistic* model = self.models + target
    cdef real* slopes = own_slopes(self, target)
    cdef Py_ssize_t row, n_pinned
    cdef unsigned below, strays
    cdef int lane
    cdef vec miss
    cdef double promised = newton_step(model)
    for _ in range(PIN_ROUNDS):
        combine(model.columns, model.step, model.n_columns, model.n_rows, self.predictors)
        row = n_pinned = 0
        while row < model.n_rows:
            miss = load(slopes + row) * load(model.sign + row) * load(self.predictors + row)
            miss = load(model.miss + row) - miss
            store(self.predictors + row, miss)
            below = less_mask(miss, splat(0))
            strays = below | less_mask(splat(1), miss)
            while strays:
                lane = lowest_bit(strays)
                strays &= strays - 1
                spare[0] -= pin_row(model, row + lane, slopes, not below >> lane & 1)
                n_pinned += 1
            row += LANES
        self.work += model.n_columns * (model.n_rows + n_pinned * model.n_columns)
        if not n_pinned:
            return True
        spare[0] += promised
        factor_hessian(model)
        promised = newton_step(model)
        spare[0] -= promised
        if not spare[0] >= 0:
            break
    return False


cdef double draw_lines(Bounder* self, Py_ssize_t target) noexcept nogil:
    """Take each row's tangent at the model's solution. Return a loss that the solution reaches.

    A row that the old model ignored can lie anywhere, and a flat tangent out there would throw the
    next solution as far the other way. So each tangent is taken within reach of the old line.
    """
    cdef Logistic* model = self.models + target
    cdef Py_ssize_t row = 0
    cdef vec sign, weight, margin, near, offset, miss, slope, loss, far = splat(1e300)
    cdef vec reached = splat(0), constant = splat(0), zero = splat(0), sure = splat(3e-4)
    combine(model.columns, model.step, model.n_columns, model.n_rows, self.predictors)
    while row < model.n_rows:
        sign, weight = load(model.sign + row), load(model.weight + row)
        margin, offset = sign * load(self.predictors + row), load(model.miss + row)
        near = vmax(margin, where_less(offset, splat(0.9), splat(2) - splat(9) * offset, -far))
        near = vmin(near, where_less(offset, splat(0.6), far, splat(7) - splat(9) * offset))
        loss = row_loss(near, &miss, &slope)
        reached += weight * (loss + vmax(near - margin, zero))
        # A row that is all but certain would only have to be pinned.
        slope = where_less(miss, sure, zero, slope)
        offset = where_less(miss, sure, zero, miss + slope * near)
        loss += (miss + offset) * near * splat(0.5)
        constant += weight * where_less(miss, sure, zero, loss)
        store(model.miss + row, offset)
        store(model.variance + row, slope)
        store(self.predictors + row, weight * sign * offset)
        row += LANES
    project(model.columns, model.n_columns, self.predictors, model.n_rows, model.descent)
    self.losses[target] = lane_sum(constant)
    self.work += (2 * model.n_columns + 16) * model.n_rows
    return lane_sum(reached)


cdef bint prove_feasible(Bounder* self, Family* family, double spare) noexcept nogil:
    cdef Py_ssize_t target
    cdef Logistic* model
    cdef double entropy
    open_certificate(self, family)
    for target in range(self.n_targets):
        if not pin_strays(self, target, &spare):
            return False
        model = self.models + target
        entropy = entropy_of(self, self.predictors, 1)
        weigh_misses(self, target, self.predictors, self.predictors)
        project(model.columns, model.n_columns, self.predictors, self.n_rows, self.dual_descent)
        add_target(self, family, target, entropy, self.dual_descent, self.predictors)
    self.work += self.n_targets * (family.n_columns + 16) * self.n_rows
    return certify(self.pruner, family, self.base, NULL) < 0


cdef bint try_without_ridge(
    Bounder* self, Family* family, double expected, bint thorough
) noexcept nogil:
    """Do as `try_with_ridge`."""
    cdef Py_ssize_t target, attempt
    cdef double limit = self.pruner.loss_limit, reached, spare, unused, before
    cdef bint settled
    cdef const Anchor* anchors = self.anchors + family.slot * self.n_targets
    for target in range(self.n_targets):
        memcpy(self.models[target].miss, anchors[target].offsets, self.n_rows * sizeof(real))
    if expected > limit and prove_feasible(self, family, expected - limit):
        return True
    for attempt in range(16):
        reached = 0
        for target in range(self.n_targets):
            reached += draw_lines(self, target)
        refresh_hessians(self, family)
        before, expected = expected, forecast(self, family, &unused)
        settled = attempt and fabs(expected - before) < 1e-3
        note_sizes(self, family, True)
        # Halves are quicker than a second try, or a loss that falls as classes all but separate.
        if (attempt or expected < 0.85 * before) and not (thorough or self.pruner.single):
            break
        spare = INFINITY if thorough else expected - limit
        if spare > 0:
            if prove_feasible(self, family, spare):
                return True
            if settled or attempt == 15:
                return False
        elif reached < limit or settled or (
            min(reached - expected, 4) / 2 + 0.5 < -spare and not self.pruner.single
        ):
            break
    if not self.pruner.single and family.slot + 1 < MAX_ANCHORS:
        family.slot += 1
        keep_anchor(self, family, family.slot)
    return False
