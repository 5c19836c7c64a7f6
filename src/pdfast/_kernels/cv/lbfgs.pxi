# The steps of L-BFGS for ridge logistic regression, for fits that Newton's method does not suit:
# many columns, or more than two classes. Needs simd32 or simd64, and Arena.
#
# Coefficients come as a line per class, under a softmax. Two classes have one line, for class 1.
# The caller owns the columns and the preconditioner, and an iteration is:
#
#     unwind, precondition `direction`, rewind; `slopes` = columns x `direction`;
#     advance; `gradient` = `residuals` x columns; remember.
#
# The line search reads only the rows' margins, and goes by derivatives alone: near the minimum, the
# loss itself changes by less than its rounding.

from libc.math cimport INFINITY
from libc.string cimport memset

cdef enum:
    MOST_MEMORY = 16


cdef struct Lbfgs:
    Py_ssize_t n_rows
    Py_ssize_t n_lines
    Py_ssize_t length  # of the coefficients, with zeros to fill the last vector
    Py_ssize_t memory
    Py_ssize_t n_steps  # since the last restart
    real flatness  # the share of its first slope at which a line search ends
    real* weight
    real* variance  # per row, the mean over the lines
    # A line of rows per line of coefficients.
    real* targets  # 1 in the rows of the line's class, else 0
    real* margins
    real* slopes  # of the margins, along `direction`
    real* residuals
    # As long as the coefficients.
    real* ridge
    real* gradient
    real* direction
    real* moves  # the last changes of the coefficients,
    real* changes  # and of the gradient
    real curvatures[MOST_MEMORY]  # move . change
    real shares[MOST_MEMORY]


cdef int lbfgs_allocate(
    Lbfgs* self, Py_ssize_t n_rows, Py_ssize_t n_lines, Py_ssize_t capacity, Py_ssize_t memory,
    real flatness, Arena arena,
) except -1:
    self.n_rows, self.n_lines, self.memory, self.flatness = n_rows, n_lines, memory, flatness
    self.weight = <real*>arena.take(n_rows, sizeof(real))
    self.variance = <real*>arena.take(n_rows, sizeof(real))
    self.targets = <real*>arena.take(n_lines * n_rows, sizeof(real))
    self.margins = <real*>arena.take(n_lines * n_rows, sizeof(real))
    self.slopes = <real*>arena.take(n_lines * n_rows, sizeof(real))
    self.residuals = <real*>arena.take(n_lines * n_rows, sizeof(real))
    self.ridge = <real*>arena.take(capacity, sizeof(real))
    self.gradient = <real*>arena.take(capacity, sizeof(real))
    self.direction = <real*>arena.take(capacity, sizeof(real))
    self.moves = <real*>arena.take(memory * capacity, sizeof(real))
    self.changes = <real*>arena.take(memory * capacity, sizeof(real))
    return 0


cdef inline double least_descent(Py_ssize_t n_train) noexcept nogil:
    """A fit has converged once its next step's slope is gentler than this."""
    return n_train * (2e-13 if sizeof(real) == 4 else 2e-19)


cdef inline real dot(const real* a, const real* b, Py_ssize_t length) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0)
    cdef Py_ssize_t i = 0
    while i < length:
        even += load(a + i) * load(b + i)
        odd += load(a + i + LANES) * load(b + i + LANES)
        i += 2 * LANES
    return lane_sum(even + odd)


cdef inline real weighted_dot(
    const real* a, const real* b, const real* weights, Py_ssize_t length
) noexcept nogil:
    cdef vec total = splat(0)
    cdef Py_ssize_t i
    for i in range(length // LANES):
        total += load(weights + i * LANES) * load(a + i * LANES) * load(b + i * LANES)
    return lane_sum(total)


cdef inline void add_multiple(
    real* total, real factor, const real* addition, Py_ssize_t length
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(length // LANES):
        store(
            total + i * LANES, load(total + i * LANES) + splat(factor) * load(addition + i * LANES)
        )


cdef real probe_binary(Lbfgs* self, real step, real* curvature_out) noexcept nogil:
    cdef vec limit = splat(40 if sizeof(real) == 4 else 200), one = splat(1)
    cdef vec derivative = splat(0), curvature = splat(0), odds, share, slope, residual, variance
    cdef Lbfgs rows = self[0]
    cdef Py_ssize_t row, v
    for v in range(rows.n_rows // LANES):  # Short loops keep more rows in flight.
        row = v * LANES
        odds = load(rows.margins + row) + splat(step) * load(rows.slopes + row)
        store(rows.residuals + row, vexp(vmin(vmax(-odds, -limit), limit)))
    for v in range(rows.n_rows // LANES):
        row = v * LANES
        odds, slope = load(rows.residuals + row), load(rows.slopes + row)
        share = one / (one + odds)
        variance = odds * share * share
        # The chance of the other class, with no cancellation.
        residual = where_less(load(rows.targets + row), one, share, -odds * share)
        residual *= load(rows.weight + row)
        store(rows.residuals + row, residual)
        store(rows.variance + row, variance)
        derivative += residual * slope
        curvature += load(rows.weight + row) * variance * slope * slope
    curvature_out[0] = lane_sum(curvature)
    return lane_sum(derivative)


cdef real probe_softmax(Lbfgs* self, real step, real* curvature_out) noexcept nogil:
    cdef Py_ssize_t n_rows = self.n_rows, row = 0, line, at
    cdef vec zero = splat(0), lowest = splat(-40 if sizeof(real) == 4 else -200)
    cdef vec along = splat(step), derivative = zero, curvature = zero
    cdef vec peak, total, odds, share, slope, mean, square, variance, weight, residual
    while row < n_rows:
        peak = splat(-INFINITY)
        for line in range(self.n_lines):
            at = line * n_rows + row
            peak = vmax(peak, load(self.margins + at) + along * load(self.slopes + at))
        total = zero
        for line in range(self.n_lines):
            at = line * n_rows + row
            odds = load(self.margins + at) + along * load(self.slopes + at) - peak
            odds = vexp(vmax(odds, lowest))
            store(self.residuals + at, odds)
            total += odds
        total = splat(1) / total
        weight = load(self.weight + row)
        mean = zero
        square = zero
        variance = zero
        for line in range(self.n_lines):
            at = line * n_rows + row
            share = load(self.residuals + at) * total
            slope = load(self.slopes + at)
            residual = weight * (share - load(self.targets + at))
            store(self.residuals + at, residual)
            derivative += residual * slope
            variance += share - share * share
            mean += share * slope
            square += share * slope * slope
        curvature += weight * vmax(square - mean * mean, zero)
        store(self.variance + row, variance * splat(<real>1 / self.n_lines))
        row += LANES
    curvature_out[0] = lane_sum(curvature)
    return lane_sum(derivative)


cdef inline real probe(Lbfgs* self, real step, real* curvature_out) noexcept nogil:
    """Set `residuals` at a step along `direction`. Return the loss's derivative there."""
    if self.n_lines == 1:
        return probe_binary(self, step, curvature_out)
    return probe_softmax(self, step, curvature_out)


cdef real search_line(Lbfgs* self, const real* coef, real descent) noexcept nogil:
    """Return a step that takes the objective's derivative from `descent` close to 0, or else 0."""
    cdef const real* direction = self.direction
    cdef real ridge_slope = weighted_dot(coef, direction, self.ridge, self.length)
    cdef real ridge_curvature = weighted_dot(direction, direction, self.ridge, self.length)
    cdef real step = 1, below = 0, above = INFINITY, derivative, curvature
    cdef int attempt
    for attempt in range(80):
        derivative = probe(self, step, &curvature) + ridge_slope + step * ridge_curvature
        if abs(derivative) <= -self.flatness * descent:
            return step
        if derivative < 0:
            below = step
        else:
            above = step
        step -= derivative / (curvature + ridge_curvature)
        if above == INFINITY:
            step = min(step, 10 * below)
        elif not below < step < above or (attempt > 2 and attempt % 2):  # Newton's steps can cycle.
            step = (below + above) / 2 if below else above / 8
    return 0


cdef void lbfgs_start(Lbfgs* self, Py_ssize_t n_columns) noexcept nogil:
    """Set `residuals`, given `margins` and the first line of `ridge`."""
    cdef Py_ssize_t n_coefs = self.n_lines * n_columns, j
    cdef real curvature
    self.length = (n_coefs + 2 * LANES - 1) // (2 * LANES) * (2 * LANES)
    self.n_steps = 0
    for j in range(n_columns, self.length):
        self.ridge[j] = self.ridge[j - n_columns] if j < n_coefs else 0
    memset(self.gradient, 0, self.length * sizeof(real))
    memset(self.slopes, 0, self.n_lines * self.n_rows * sizeof(real))
    probe(self, 0, &curvature)


cdef inline void add_ridge(Lbfgs* self, const real* coef) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(self.length):
        self.gradient[j] += self.ridge[j] * coef[j]


cdef void unwind(Lbfgs* self) noexcept nogil:
    """The first loop of the two-loop recursion."""
    cdef Py_ssize_t length = self.length, past, j
    for j in range(length):
        self.direction[j] = -self.gradient[j]
    for past in range(self.n_steps - 1, max(0, self.n_steps - self.memory) - 1, -1):
        j = past % self.memory
        self.shares[j] = dot(self.moves + j * length, self.direction, length) / self.curvatures[j]
        add_multiple(self.direction, -self.shares[j], self.changes + j * length, length)


cdef real rewind(Lbfgs* self) noexcept nogil:
    """The second loop. Return the objective's derivative along `direction`."""
    cdef Py_ssize_t length = self.length, past, j
    cdef real share
    for past in range(max(0, self.n_steps - self.memory), self.n_steps):
        j = past % self.memory
        share = dot(self.changes + j * length, self.direction, length) / self.curvatures[j]
        add_multiple(self.direction, self.shares[j] - share, self.moves + j * length, length)
    return dot(self.gradient, self.direction, length)


cdef real advance(Lbfgs* self, real* coef, real descent) noexcept nogil:
    """Search the line, and move. Return the step, which is 0 once rounding hides the way."""
    cdef Py_ssize_t at = self.n_steps % self.memory * self.length, j
    cdef real step = search_line(self, coef, descent)
    for j in range(self.length):
        self.moves[at + j] = step * self.direction[j]
        self.changes[at + j] = -self.gradient[j]
    add_multiple(coef, 1, self.moves + at, self.length)
    add_multiple(self.margins, step, self.slopes, self.n_lines * self.n_rows)
    return step


cdef inline const real* last_change(const Lbfgs* self) noexcept nogil:
    return self.changes + (self.n_steps - 1) % self.memory * self.length


cdef real remember(Lbfgs* self) noexcept nogil:
    """Take in the new gradient. Return move . change, which only rounding takes to 0 or below."""
    cdef Py_ssize_t slot = self.n_steps % self.memory, at = slot * self.length
    add_multiple(self.changes + at, 1, self.gradient, self.length)
    self.curvatures[slot] = dot(self.moves + at, self.changes + at, self.length)
    self.n_steps += 1
    return self.curvatures[slot]
