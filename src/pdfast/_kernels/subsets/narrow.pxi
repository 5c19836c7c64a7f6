# The narrow bound: a dual point from a Newton fit on all of a family's columns.
# Needs logistic_dual.pxi, anchors.pxi and leaves.pxi.
#
# When a subset takes one column from a set, the set gains only its largest g_j^2. The best r
# then belongs to a fit with the penalty ridge (sum |b_j|)^2 / 2, which is far stronger than the
# plain ridge. We approach it by giving column j the ridge  ridge / (its share of sum |b_j|).


cdef void note_sizes(const Bounder* self, Family* family, bint of_step) noexcept nogil:
    """Hint the size of its coefficients, or of their step."""
    cdef Py_ssize_t target, j
    cdef real total, coef
    cdef float* sizes = family.hints + SIZE_HINT
    for j in range(family.n_columns):
        total = 0
        for target in range(self.n_targets):
            coef = self.models[target].step[j] if of_step else self.models[target].coef[j]
            total += coef * coef
        sizes[j * self.n_hints] = <float>(fabs(coef) if self.n_targets == 1 else sqrt(total))


cdef void note_weights(const Bounder* self, Family* family) noexcept nogil:
    """Tell the walk how much of the fit each column seems to carry."""
    cdef float* hints
    cdef Py_ssize_t target, j
    cdef double strength
    for j in range(family.n_columns):
        hints, strength = family.hints + j * self.n_hints, 0
        for target in range(0 if self.ridge else self.n_targets):
            strength = max(strength, fabs(self.anchors[target].linear[family.columns[j]]))
        hints[WEIGHT_HINT] = hints[SIZE_HINT] if self.ridge else weight_hint(
            hints[SIZE_HINT], 2 * strength / self.total_weight
        )


cdef double share_ridge(const Bounder* self, const Family* family) noexcept nogil:
    """Set each column's ridge from the hints. Return the penalty that this stands for."""
    cdef Py_ssize_t first = self.pruner.n_fixed + 1, size = family.n_columns, block, j
    cdef const float* sizes = family.hints + SIZE_HINT
    cdef real* ridges = self.models.ridge
    cdef real* totals = self.block_sums
    cdef real* floors = totals + family.n_sets + 1
    cdef real ridge = <real>self.ridge, count
    cdef double penalty = 0
    if not one_per_set(self, family):
        first = size
    for j in range(1, first):
        penalty += sizes[j * self.n_hints] * sizes[j * self.n_hints]
        ridges[j] = ridge
    if first < size:
        memset(totals, 0, 2 * (family.n_sets + 1) * sizeof(real))
        for j in range(first, size):
            totals[family.blocks[j]] += sizes[j * self.n_hints]
            floors[family.blocks[j]] += 1
        for block in range(1, family.n_sets + 1):
            penalty += totals[block] * totals[block]
            count = floors[block]
            floors[block] = <real>(0.3 * totals[block] / count + 1e-3)
            totals[block] = ridge * (totals[block] + floors[block] * count)
        for j in range(first, size):
            block = family.blocks[j]
            ridges[j] = totals[block] / (sizes[j * self.n_hints] + floors[block])
    for j in range(1, self.n_targets):
        memcpy(self.models[j].ridge, ridges, size * sizeof(real))
    return penalty * ridge / 2


cdef double forecast(Bounder* self, const Family* family, double* promised_out) noexcept nogil:
    """Take each target's Newton step on paper, and return the loss that it should prove."""
    cdef Py_ssize_t target, j
    cdef Logistic* model
    cdef double promised, ahead, g, half_inverse = 0.5 / self.ridge if self.ridge else 0
    promised_out[0] = 0
    open_certificate(self, family)
    for target in range(self.n_targets):
        model = self.models + target
        factor_hessian(model)
        promised = newton_step(model)
        promised_out[0] += promised
        self.base += self.losses[target] + ridge_penalty(model, model.coef) - promised
        for j in range(family.n_columns if self.ridge else 0):
            ahead = model.coef[j] + model.step[j]
            g = model.ridge[j] * ahead
            self.base += g * ahead / 2
            self.gains[j] += g * g * half_inverse
    self.work += self.n_targets * family.n_columns * 1000
    if not (self.ridge and fabs(self.base) < INFINITY):
        return self.base
    return self.pruner.loss_limit - slack(self.pruner, family, self.base, self.gains)


cdef double prove(Bounder* self, Family* family) noexcept nogil:
    """Certify the miss probabilities one Newton step ahead, and return the slack."""
    cdef Py_ssize_t target
    cdef double entropy
    open_certificate(self, family)
    for target in range(self.n_targets):
        entropy = entropy_after_step(self.models + target, self.slopes[target], self.dual_descent)
        add_target(self, family, target, entropy, self.dual_descent, NULL)
    self.work += self.n_targets * (family.n_columns + 16) * self.n_rows
    return certify(self.pruner, family, self.base, self.gains)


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


cdef bint try_with_ridge(
    Bounder* self, Family* family, double expected, bint thorough
) noexcept nogil:
    """Step on from the forecast until the family is ruled out, or clearly never will be."""
    cdef Py_ssize_t target, attempt
    cdef double limit = self.pruner.loss_limit, reached = 0, promised, gain, room
    cdef bint fresh = False, outdated = False
    cdef bint always_fresh = family.n_columns <= CHEAP_HESSIAN
    for attempt in range(16 if self.pruner.single else 5):
        advance(self, family, attempt == 0)
        note_sizes(self, family, False)
        reached = share_ridge(self, family)
        gain = -expected
        for target in range(self.n_targets):
            gain += self.null_losses[target]
            reached += self.losses[target]
        if reached < limit and not thorough:
            break
        if always_fresh or outdated or attempt >= 3 or reached - expected > gain / 2 + 2:
            refresh_hessians(self, family)
            fresh = True
        expected = forecast(self, family, &promised)
        outdated = False
        if expected > limit or thorough:
            room = prove(self, family)
            if room < 0:
                return True
            # A step with an old Hessian closes about four fifths of such a gap.
            outdated = not fresh and room > 4 * (expected - limit)
        if expected <= limit and promised < 1e-3:
            break
        if expected + promised / 2 + 0.5 < limit and not (self.pruner.single or thorough):
            break
    if fresh and not self.pruner.single and family.slot + 1 < MAX_ANCHORS:
        if reached < limit:
            refresh_hessians(self, family)
        family.slot += 1
        keep_anchor(self, family, family.slot)
    return False


cdef void examine_narrow(
    Bounder* self, Leaves* leaves, Family* family, bint thorough
) noexcept nogil:
    """Forecast the bound from the family's anchor, and try it if there is hope."""
    cdef Py_ssize_t target, j
    cdef double expected, promised, shortfall, n_leaves = count_leaves(leaves, self, family)
    cdef bint ruled_out
    if not thorough and try_leaves(leaves, self, family, n_leaves):
        return
    for target in range(self.n_targets):
        self.models[target].n_columns = family.n_columns
        for j in range(family.n_columns):
            self.models[target].columns[j] = self.table + family.columns[j] * self.n_rows
    if not family.hinted:
        memset(family.hints, 0, family.n_columns * self.n_hints * sizeof(float))
    share_ridge(self, family)
    if family.slot == 0 and self.anchors.hessian == NULL:
        anchor_at_reference(self, family)
        family.slot = 1
    restrict_anchor(self, family, family.slot)

    expected = forecast(self, family, &promised)
    for _ in range(2 if not family.hinted and one_per_set(self, family) else 0):
        note_sizes(self, family, True)
        share_ridge(self, family)
        expected = forecast(self, family, &promised)
    family.hinted = True
    shortfall = self.pruner.loss_limit - expected
    if shortfall > self.optimism and not (self.pruner.single or thorough):
        # Now and then a hopeless family is tried anyway, to learn whether the forecasts are gloomy.
        self.n_skips += 1
        if self.n_skips % 32:
            note_sizes(self, family, True)
            return
    self.n_fits += self.n_targets
    if self.ridge:
        ruled_out = try_with_ridge(self, family, expected, thorough)
    else:
        ruled_out = try_without_ridge(self, family, expected, thorough)
    if n_leaves:
        note_fit(leaves, ruled_out * n_leaves)
    if ruled_out:
        self.optimism = max(self.optimism, 1.2 * shortfall)
    elif shortfall > 0:
        self.optimism *= 0.9
