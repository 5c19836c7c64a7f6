# The scan: a dual point for each subset of a family, where no feature is strong.
# Needs logistic_dual.pxi and columns.pxi.
#
# Give each row the probability share + d_i of its target's class. Entropy lies above a parabola,
# H(share + d) >= H(share) + H'(share) d - bend d^2, so a subset's loss is under the null loss by
# no more than
#
#     gain(d) = bend sum_i w_i d_i^2 + |g - Z' w d|^2 / (2 ridge),    g = Z' w (y - share).
#
# The best d is Z c, for a ridge regression c that the Gram matrix gives without reading a row. It
# is first shrunk until no row can leave [0, 1]. If that costs too much, it is clipped row by row.

cdef enum:
    SCAN_PLACES = 6  # columns in a subset
    SCAN_COLUMNS = 400

# Of `typical_share`: under the first a scan is worth a try, and under the second it seldom fails.
cdef double SCAN_MAY_PAY = 3, SCAN_PAYS = 1.2


cdef struct Profile:
    # Of one column.
    real mean
    real reach  # the largest distance from the mean
    real squares  # about the mean


cdef struct Solved:
    # One target: its constants, and its part of the system of the columns chosen so far.
    real share, rarer, bend
    real halfway[SCAN_PLACES]  # g, through the factor
    real explained, g_squares  # the sums of the squares of `halfway` and of g


cdef struct Scan:
    Profile* profiles  # per column of the table
    real* table_g  # [target, column of the table]
    double error  # of any entry of g
    double typical_gains[SCAN_PLACES + 1]  # by size, of a subset that is only shrunk
    Logistic model  # for its Gram matrix. Its columns run place by place.
    int n_places
    int counts[SCAN_PLACES + 1]  # per block
    int starts[SCAN_PLACES + 1]
    int columns[SCAN_COLUMNS]  # in the table
    int positions[SCAN_COLUMNS]  # in the family
    char needed[SCAN_COLUMNS]  # by some subset that may rank
    real* means
    real* reaches
    real* diagonal
    real* g  # [target, column]
    real half_inverse  # of the criterion's ridge
    real ridge  # of c
    real allowance  # a subset that gains less cannot rank
    # The columns before the last place, the Cholesky factor of their system, and what it solves.
    int chosen[SCAN_PLACES]
    real factor[SCAN_PLACES][SCAN_PLACES]  # with inverted pivots
    const real* chosen_rows[SCAN_PLACES]  # of the Gram matrix
    real chosen_reaches[SCAN_PLACES]
    Solved* solved  # per target
    # Of one vector of subsets.
    real* coefs  # [target, place, lane]
    real* gains  # [target, lane]
    real* shrinking_costs  # the part of `gains` that clipping may save
    double credit  # multiplications that the scan may still spend
    int wait, patience  # families to pass over, now and after the next failure


cdef int scan_allocate(Scan* self, const Bounder* state, Arena arena) except -1:
    cdef Py_ssize_t n_targets = state.n_targets, n_columns = state.n_table_columns
    cdef Solved* solved
    logistic_allocate(&self.model, state.n_rows, min(SCAN_COLUMNS, n_columns), arena)
    cdef Py_ssize_t stride = self.model.cholesky.stride
    self.model.weight, self.model.variance = state.weights, <real*>state.table  # ones
    self.profiles = <Profile*>arena.take(n_columns, sizeof(Profile))
    self.table_g = <real*>arena.take(n_targets * n_columns, sizeof(real))
    self.means = <real*>arena.take(stride, sizeof(real))
    self.reaches = <real*>arena.take(stride, sizeof(real))
    self.diagonal = <real*>arena.take(stride, sizeof(real))
    self.g = <real*>arena.take(n_targets * stride, sizeof(real))
    self.solved = <Solved*>arena.take(n_targets, sizeof(Solved))
    self.coefs = <real*>arena.take(n_targets * SCAN_PLACES * LANES, sizeof(real))
    self.gains = <real*>arena.take(n_targets * LANES, sizeof(real))
    self.shrinking_costs = <real*>arena.take(n_targets * LANES, sizeof(real))
    self.ridge, self.half_inverse = INFINITY, 0.5 / state.ridge
    for solved in self.solved[:n_targets]:
        solved.share = 1 / (1 + exp(-state.intercepts[solved - self.solved]))
        solved.rarer = min(solved.share, <real>1 - solved.share)
        solved.bend = -log1p(-solved.rarer) / (solved.rarer * solved.rarer)
        self.ridge = min(self.ridge, 2 * solved.bend * state.ridge)
    return 0


cdef void take_profiles(Scan* self, Bounder* state) noexcept nogil:
    """Work out what does not depend on the family."""
    cdef Py_ssize_t n_rows = state.n_rows, column, target, row, size
    cdef double scale = state.total_weight, class_mean = 0, g, least, most, shrink
    cdef real* weighted = state.predictors
    cdef const real* z
    cdef Profile* profile
    cdef vec peak, centred
    for column in range(1, state.n_table_columns):
        z, profile, peak, row = state.table + column * n_rows, self.profiles + column, splat(1), 0
        profile.mean = product(z, state.weights, n_rows) / state.total_weight
        while row < n_rows:
            centred = load(z + row) - splat(profile.mean)
            store(weighted + row, load(state.weights + row) * centred)
            peak = vmax(peak, vabs(centred))
            row += LANES
        store(self.gains, peak)
        for row in range(LANES):
            profile.reach = max(profile.reach, <real>1.001 * self.gains[row])
        profile.squares = product(z, weighted, n_rows)
        scale = max(scale, profile.squares + state.total_weight * profile.mean * profile.mean)
        class_mean = max(class_mean, state.class_means[column])
        for target in range(state.n_targets):
            g = product(state.signs + target * n_rows, weighted, n_rows) / 2
            self.table_g[target * state.n_table_columns + column] = g
            most, g = g * g / (2 * state.ridge), fabs(g) / (profile.squares + self.ridge)
            least = self.solved[target].bend * g * g * (profile.squares + self.ridge)
            g *= profile.reach / self.solved[target].rarer
            for size in range(1, SCAN_PLACES + 1):
                shrink = 1 - 1 / max(size * g, 1.0)
                self.typical_gains[size] += (
                    (least + shrink * shrink * (most - least)) * size / (state.n_table_columns - 1)
                )
    self.error = (8 + n_rows // (16 * CHUNK_ROWS)) * sum_error() * scale * (1 + class_mean)


cdef inline double product(const real* x, const real* y, Py_ssize_t n_rows) noexcept nogil:
    cdef double total
    project(&x, 1, y, n_rows, &total)
    return total


cdef inline real* gram_of(const Scan* self, int column) noexcept nogil:
    return self.model.hessian + column * self.model.cholesky.stride


cdef void list_columns(Scan* self, const Bounder* state, const Family* family) noexcept nogil:
    """List the counted columns place by place, the largest set last."""
    cdef int n_fixed = state.pruner.n_fixed, largest = 1, count = 0, place, block, j
    for block in range(1, family.n_sets + 1):
        largest = block if self.counts[block] > self.counts[largest] else largest
    self.n_places = n_fixed + family.n_sets
    for place in range(self.n_places):
        self.starts[place], block = count, place + 1 - n_fixed
        block = largest if block == family.n_sets else block + (block >= largest)
        for j in range(1, family.n_columns):
            if j == place + 1 if place < n_fixed else (
                family.blocks[j] == block and not state.pruner.dropped[j]
            ):
                self.positions[count], self.needed[count] = j, False
                self.columns[count] = family.columns[j]
                count += 1
    self.starts[self.n_places] = self.model.n_columns = count


cdef void take_products(Scan* self, Bounder* state) noexcept nogil:
    """Gather what the listed columns need, and the centred Gram matrix between places."""
    cdef Py_ssize_t count = self.model.n_columns, stride = self.model.cholesky.stride, target, i, j
    cdef const Profile* profile
    cdef real* row
    for j in range(count):
        self.model.columns[j] = state.table + self.columns[j] * state.n_rows
        profile = self.profiles + self.columns[j]
        self.means[j], self.reaches[j] = profile.mean, profile.reach
        self.diagonal[j] = profile.squares + self.ridge
        for target in range(state.n_targets):
            self.g[target * stride + j] = self.table_g[
                target * state.n_table_columns + self.columns[j]
            ]
    build_hessian_rows(&self.model, self.starts[self.n_places - 1])
    for j in range(self.starts[self.n_places - 1]):
        row = gram_of(self, j)
        for i in range(j, count):
            row[i] -= <real>state.total_weight * self.means[j] * self.means[i]
    state.work += count * state.n_rows * self.starts[self.n_places - 1]


cdef double allowed_gain(const Scan* self, const Bounder* state, int size) noexcept nogil:
    """Return a computed gain under which no subset can rank, whatever the rounding."""
    cdef double gain = -state.pruner.loss_limit
    cdef Py_ssize_t target
    for target in range(state.n_targets):
        gain += state.null_losses[target] - self.error * intercept_charge(self, state, target)
    gain = sqrt(max(0, gain)) - self.error * sqrt(size * state.n_targets / (2 * state.ridge))
    return max(0, gain) ** 2 * (0.9999 - self.error / (8 * state.ridge))


cdef inline double intercept_charge(
    const Scan* self, const Bounder* state, Py_ssize_t target
) noexcept nogil:
    """What each unit of sum_i w_i d_i can cost, in entropy and through the intercept."""
    return fabs(state.intercepts[target]) + state.intercept_bounds[target]


cdef inline double clipped_gain(
    Scan* self, const Bounder* state, Py_ssize_t target, int lane, int size
) noexcept nogil:
    """Return gain(d) for one subset and target, with d clipped to where it may lie."""
    cdef Py_ssize_t row = 0, end, i
    cdef const real* z[SCAN_PLACES]
    cdef vec coefs[SCAN_PLACES]
    cdef vec products[SCAN_PLACES]
    cdef double left[SCAN_PLACES]
    cdef vec low = splat(-self.solved[target].share), high = splat(1) + low
    cdef vec d, weighted, sums, squares
    cdef double imbalance = 0, gain = 0, rest
    cdef real coef, centre = 0
    for i in range(size):
        coef = self.coefs[(target * SCAN_PLACES + i) * LANES + lane]
        z[i], coefs[i] = self.model.columns[self.chosen[i]], splat(coef)
        left[i] = self.g[target * self.model.cholesky.stride + self.chosen[i]]
        centre -= coef * self.means[self.chosen[i]]
    while row < state.n_real_rows:
        sums, squares, end = splat(0), splat(0), min(row + CHUNK_ROWS // 4, state.n_real_rows)
        for i in range(size):
            products[i] = splat(0)
        while row < end:
            d = splat(centre)
            for i in range(size):
                d += coefs[i] * load(z[i] + row)
            d = vmin(vmax(d, low), high)
            weighted = d * load(state.weights + row)
            sums += weighted
            squares += weighted * d
            for i in range(size):
                products[i] += weighted * load(z[i] + row)
            row += LANES
        imbalance += lane_sum(sums)
        gain += self.solved[target].bend * lane_sum(squares)
        for i in range(size):
            left[i] -= lane_sum(products[i])
    for i in range(size):
        rest = state.class_means[self.columns[self.chosen[i]]] * fabs(imbalance)
        rest += fabs(left[i])
        gain += rest * rest * self.half_inverse
    return gain + fabs(imbalance) * intercept_charge(self, state, target)


cdef inline void settle(Scan* self, const Bounder* state, int lane, int size) noexcept nogil:
    """Clip one subset's targets, the dearest first, until it is ruled out. Otherwise keep it."""
    cdef const real* gains = self.gains + lane
    cdef real* costs = self.shrinking_costs + lane
    cdef Py_ssize_t target, dearest
    cdef double total = 0, hope = 0
    for target in range(state.n_targets):
        total += gains[target * LANES]
        hope += costs[target * LANES]
    while total - hope < self.allowance:
        dearest = 0
        for target in range(1, state.n_targets):
            dearest = target if costs[target * LANES] > costs[dearest * LANES] else dearest
        if not costs[dearest * LANES] > 0:
            break
        self.credit -= 4 * (size + 1) * (state.n_real_rows + 64)
        total += min(clipped_gain(self, state, dearest, lane, size) - gains[dearest * LANES], 0)
        if total < self.allowance:
            return
        hope -= costs[dearest * LANES]
        costs[dearest * LANES] = 0
    self.credit -= state.n_targets * (100 * state.n_rows + 50_000)
    for target in range(size):
        self.needed[self.chosen[target]] = True


cdef inline vec solve_last_place(
    const Scan* self, const Bounder* state, int j, int last, Py_ssize_t n_targets, bint keep
) noexcept nogil:
    """Return the gain of a vector of columns beside those `chosen`. `keep` stores its parts."""
    cdef Py_ssize_t stride = self.model.cholesky.stride, target, i, k
    cdef const Solved* solved
    cdef vec u[SCAN_PLACES]
    cdef vec c[SCAN_PLACES]
    cdef vec inverse = load(self.diagonal + j), total = splat(0), g, rest, reach, least, most, cost
    for i in range(last):
        u[i] = load(self.chosen_rows[i] + j)
        for k in range(i):
            u[i] -= splat(self.factor[k][i]) * u[k]
        u[i] *= splat(self.factor[i][i])
        inverse -= u[i] * u[i]
    inverse = splat(1) / inverse
    for target in range(n_targets):
        solved = self.solved + target
        rest = g = load(self.g + target * stride + j)
        for i in range(last):
            rest -= u[i] * splat(solved.halfway[i])
        c[last] = rest * inverse
        reach = vabs(c[last]) * load(self.reaches + j)
        for i in reversed(range(last)):
            c[i] = splat(solved.halfway[i]) - u[i] * c[last]
            for k in range(i + 1, last):
                c[i] -= splat(self.factor[i][k]) * c[k]
            c[i] *= splat(self.factor[i][i])
            reach += vabs(c[i]) * splat(self.chosen_reaches[i])
        # gain(t d) is a parabola in t, from `most` at 0 down to no more than `least` at 1.
        least = splat(solved.bend) * (splat(solved.explained) + rest * c[last])
        most = splat(self.half_inverse) * (splat(solved.g_squares) + g * g)
        cost = vmax(splat(1) - splat(solved.rarer) / reach, splat(0))
        cost *= cost * vmax(most - least, splat(0))
        total += least + cost
        if keep:
            store(self.shrinking_costs + target * LANES, cost)
            store(self.gains + target * LANES, least + cost)
            for i in range(last + 1):
                store(self.coefs + (target * SCAN_PLACES + i) * LANES, c[i])
    return total


cdef inline void scan_last_place(
    Scan* self, const Bounder* state, int last, Py_ssize_t n_targets
) noexcept nogil:
    """Try each column of the last place beside those `chosen`."""
    cdef int first = self.starts[last], end = self.starts[last + 1], j = first, lane
    cdef real totals[SCAN_COLUMNS + 16]
    cdef unsigned open_lanes
    while j < end:
        store(totals + j, solve_last_place(self, state, j, last, n_targets, False))
        j += LANES
    j = first
    while j < end:
        open_lanes = ~less_mask(load(totals + j), splat(self.allowance))
        open_lanes &= (1u << min(LANES, end - j)) - 1
        if open_lanes:
            solve_last_place(self, state, j, last, n_targets, True)
        while open_lanes:
            lane = lowest_bit(open_lanes)
            open_lanes &= open_lanes - 1
            self.chosen[last] = j + lane
            settle(self, state, lane, last + 1)
        j += LANES
    self.credit += (end - first) * n_targets * 4000


cdef bint scan_from(Scan* self, Bounder* state, int place) noexcept nogil:
    """Try every choice for this place and those after it. Give up once the `credit` is spent."""
    cdef Py_ssize_t stride = self.model.cholesky.stride, target, i, k
    cdef int column
    cdef real pivot, entry
    cdef real* halfway
    cdef Solved* solved
    if place == self.n_places - 1:
        for target in range(state.n_targets):
            solved = self.solved + target
            solved.explained = solved.g_squares = 0
            for i in range(place):
                entry = self.g[target * stride + self.chosen[i]]
                solved.explained += solved.halfway[i] * solved.halfway[i]
                solved.g_squares += entry * entry
        if place == 2 and state.n_targets == 1:  # the same calls, for the compiler to simplify
            scan_last_place(self, state, 2, 1)
        elif place == 2:
            scan_last_place(self, state, 2, state.n_targets)
        else:
            scan_last_place(self, state, place, state.n_targets)
        return self.credit > 0
    if place >= SCAN_PLACES - 1:  # never, but the compiler cannot tell
        return False
    for column in range(self.starts[place], self.starts[place + 1]):
        self.chosen[place], pivot = column, self.diagonal[column]
        self.chosen_rows[place] = gram_of(self, column)
        self.chosen_reaches[place] = self.reaches[column]
        for i in range(place):
            entry = self.chosen_rows[i][column]
            for k in range(i):
                entry -= self.factor[k][i] * self.factor[k][place]
            entry = self.factor[i][place] = entry * self.factor[i][i]
            pivot -= entry * entry
        self.factor[place][place] = 1 / <real>sqrt(pivot)
        for target in range(state.n_targets):
            halfway, entry = self.solved[target].halfway, self.g[target * stride + column]
            for i in range(place):
                entry -= self.factor[i][place] * halfway[i]
            halfway[place] = entry * self.factor[place][place]
        if not scan_from(self, state, place + 1):
            return False
    return True


cdef double typical_share(Scan* self, Bounder* state, const Family* family) noexcept nogil:
    """Return the share of the allowed gain that a typical subset takes without its rows."""
    cdef int size = state.pruner.n_fixed + family.most
    if self.g == NULL or family.most > 3 or size > SCAN_PLACES or state.pruner.widest > 1:
        return INFINITY
    if self.error == 0:
        take_profiles(self, state)
    return self.typical_gains[size] / (allowed_gain(self, state, size) + 1e-9)


cdef bint scan(Scan* self, Bounder* state, Family* family) noexcept nogil:
    """Drop each column that is in no subset that may rank. Say whether the scan got that far."""
    cdef double n_subsets = count_subsets(state.pruner, family, self.counts)
    cdef int n_columns = state.pruner.n_fixed, j
    for j in range(family.n_sets + 1):
        n_columns += self.counts[j]
    if family.n_sets < family.most or n_columns > SCAN_COLUMNS or self.counts[POOL]:
        return False
    if not 100 <= n_subsets <= 3e6:
        return False
    if self.wait:
        self.wait -= 1
        return False
    list_columns(self, state, family)
    take_products(self, state)
    self.allowance = allowed_gain(self, state, self.n_places)
    self.credit = 1000 * n_subsets * state.n_targets + 1e6
    if not scan_from(self, state, 0):
        self.wait, self.patience = self.patience, 2 * self.patience + 1
        return False
    self.patience //= 4
    state.work += 30 * n_subsets * state.n_targets
    for j in range(self.starts[state.pruner.n_fixed], self.model.n_columns):
        state.pruner.dropped[self.positions[j]] = not self.needed[j]
    return True
