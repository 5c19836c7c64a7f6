# Weighted ridge logistic regression by Newton's method, on columns laid out by layout.py.
# Needs simd32 or simd64, Arena and cholesky.pxi.
#
#     objective(b) = sum_i w_i log(1 + exp(-s_i z_i . b)) + sum_j ridge_j b_j^2 / 2
#
# The intercept is column 0, a column of ones with no ridge. Padding rows have weight 0.

from libc.string cimport memset

cdef extern from "simd.h" nogil:
    void prefetch "simd_prefetch"(const void* address, int n_vectors)

cdef enum:
    # Vector sums move into float64 this often, which caps their rounding error at any row count.
    CHUNK_ROWS = 1024


cdef struct Logistic:
    # Set by the caller.
    Py_ssize_t n_rows  # padded
    Py_ssize_t n_columns
    const real** columns
    const real* sign  # +1 or -1
    const real* weight
    real* ridge
    real* coef
    # Left by `loss_at`.
    real* miss  # per row, the probability of the wrong class
    real* variance  # per row, miss (1 - miss)
    double* descent  # per column, minus the gradient of the loss
    # Left by `build_hessian` and `newton_step`.
    real* hessian  # upper triangle, `cholesky.stride` apart
    real* step
    Cholesky cholesky
    # Scratch.
    real* trial
    real* lane_sums
    real* weighted


cdef int logistic_allocate(
    Logistic* self, Py_ssize_t n_rows, Py_ssize_t max_columns, Arena arena
) except -1:
    cholesky_allocate(&self.cholesky, max_columns, arena)
    cdef Py_ssize_t stride = self.cholesky.stride
    self.n_rows = n_rows
    self.columns = <const real**>arena.take(stride, sizeof(real*))
    self.ridge = <real*>arena.take(stride, sizeof(real))
    self.coef = <real*>arena.take(stride, sizeof(real))
    self.miss = <real*>arena.take(n_rows, sizeof(real))
    self.variance = <real*>arena.take(n_rows, sizeof(real))
    self.descent = <double*>arena.take(stride, sizeof(double))
    self.hessian = <real*>arena.take(stride * stride, sizeof(real))
    self.step = <real*>arena.take(stride, sizeof(real))
    self.trial = <real*>arena.take(stride, sizeof(real))
    self.lane_sums = <real*>arena.take(stride * LANES, sizeof(real))
    self.weighted = <real*>arena.take(4 * CHUNK_ROWS, sizeof(real))
    return 0


cdef inline vec row_loss(vec margin, vec* miss_out, vec* variance_out) noexcept nogil:
    """log(1 + exp(-margin)), with minus its first derivative and its second."""
    # Stopping the odds short of the smallest float keeps later products from going subnormal.
    cdef vec odds = vexp(-vmin(vabs(margin), splat(40 if sizeof(real) == 4 else 200)))
    cdef vec likelier = splat(1) / (splat(1) + odds)
    miss_out[0] = where_less(margin, splat(0), likelier, odds * likelier)
    variance_out[0] = odds * likelier * likelier
    return vlog(splat(1) + odds) - vmin(margin, splat(0))


cdef inline vec row_entropy(vec miss) noexcept nogil:
    cdef vec hit = splat(1) - miss
    return -(miss * vlog(miss) + hit * vlog(hit))


cdef inline vec row_term(
    Logistic* self, Py_ssize_t row, vec linear, const real* slope, vec* total
) noexcept nogil:
    """Add a vector of rows to a sweep's total, and return their signed, weighted residuals."""
    cdef vec sign = load(self.sign + row), weight = load(self.weight + row)
    cdef vec miss, variance
    if slope == NULL:
        total[0] += weight * row_loss(sign * linear, &miss, &variance)
        store(self.miss + row, miss)
        store(self.variance + row, variance)
    else:
        miss = load(self.miss + row) - load(slope + row) * sign * linear
        miss = vmin(vmax(miss, splat(0)), splat(1))
        total[0] += weight * row_entropy(miss)
    return weight * sign * miss


cdef double sweep(
    Logistic* self, const real* coef, const real* slope, double* descent_out
) noexcept nogil:
    """One pass over the rows. Each block is used twice while it is in the first-level cache."""
    cdef Py_ssize_t chunk = 0, row, j, n_columns = self.n_columns
    cdef const real** columns = self.columns
    cdef const real* z
    cdef real* sums = self.lane_sums
    cdef vec a, b, c, d, factor, subtotal
    cdef double total = 0
    cdef bint wide = n_columns > 12  # more streams than the processor follows by itself
    memset(descent_out, 0, n_columns * sizeof(double))
    while chunk < self.n_rows:
        subtotal = splat(0)
        for j in range(n_columns):
            store(sums + j * LANES, splat(0))
        row = chunk
        chunk = min(chunk + CHUNK_ROWS, self.n_rows)
        while row < chunk:
            a = splat(coef[0])
            b = a
            c = a
            d = a
            for j in range(1, n_columns):
                z = columns[j] + row
                factor = splat(coef[j])
                a += factor * load(z)
                b += factor * load(z + LANES)
                c += factor * load(z + 2 * LANES)
                d += factor * load(z + 3 * LANES)
            a = row_term(self, row, a, slope, &subtotal)
            b = row_term(self, row + LANES, b, slope, &subtotal)
            c = row_term(self, row + 2 * LANES, c, slope, &subtotal)
            d = row_term(self, row + 3 * LANES, d, slope, &subtotal)
            store(sums, load(sums) + (a + b + c + d))
            for j in range(1, n_columns):
                z = columns[j] + row
                factor = a * load(z) + b * load(z + LANES)
                factor = factor + c * load(z + 2 * LANES) + d * load(z + 3 * LANES)
                store(sums + j * LANES, load(sums + j * LANES) + factor)
                if wide:
                    prefetch(z + 4 * LANES, 4)
            row += 4 * LANES
        total += lane_sum(subtotal)
        for j in range(n_columns):
            descent_out[j] += lane_sum(load(sums + j * LANES))
    return total


cdef inline double loss_at(Logistic* self, const real* coef) noexcept nogil:
    """Return the loss without its ridge, and set `miss`, `variance` and `descent`."""
    return sweep(self, coef, NULL, self.descent)


cdef inline double entropy_after_step(
    Logistic* self, const real* slope, double* descent_out
) noexcept nogil:
    """Move each `miss` along `step` at its slope, within [0, 1]: return the entropy there."""
    return sweep(self, self.step, slope, descent_out)


cdef inline void build_hessian(Logistic* self) noexcept nogil:
    """Set `hessian`, without the ridge, from `variance`."""
    build_hessian_rows(self, self.n_columns)


cdef void build_hessian_rows(Logistic* self, Py_ssize_t count) noexcept nogil:
    """Do that for its first rows, in register tiles of 4 x 3."""
    cdef Py_ssize_t stride = self.cholesky.stride, last = self.n_columns - 1
    cdef Py_ssize_t chunk = 0, length, top, left, row, i, j
    cdef const real* z[4]
    cdef vec tile[4][3]
    cdef vec streamed[3]
    cdef vec factor
    memset(self.hessian, 0, (count + 3) * stride * sizeof(real))
    while chunk < self.n_rows:
        length = min(<Py_ssize_t>CHUNK_ROWS, self.n_rows - chunk)
        top = 0
        while top < count:
            for i in range(4):
                z[i] = self.columns[min(top + i, last)] + chunk
            row = 0
            while row < length:
                factor = load(self.weight + chunk + row) * load(self.variance + chunk + row)
                for i in range(4):
                    store(self.weighted + 4 * row + i * LANES, factor * load(z[i] + row))
                row += LANES
            left = top
            while left <= last:
                for j in range(3):
                    z[j] = self.columns[min(left + j, last)] + chunk
                    for i in range(4):
                        tile[i][j] = splat(0)
                row = 0
                while row < length:
                    for j in range(3):
                        streamed[j] = load(z[j] + row)
                    for i in range(4):
                        factor = load(self.weighted + 4 * row + i * LANES)
                        for j in range(3):
                            tile[i][j] += factor * streamed[j]
                    row += LANES
                for i in range(4):
                    for j in range(3):
                        self.hessian[(top + i) * stride + left + j] += lane_sum(tile[i][j])
                left += 3
            top += 4
        chunk += length


cdef inline double ridge_penalty(const Logistic* self, const real* coef) noexcept nogil:
    cdef Py_ssize_t j
    cdef double total = 0
    for j in range(self.n_columns):
        total += self.ridge[j] * coef[j] * coef[j]
    return total / 2


cdef inline void factor_hessian(Logistic* self) noexcept nogil:
    cholesky_factor(&self.cholesky, self.hessian, self.ridge, self.n_columns)


cdef inline double newton_step(Logistic* self) noexcept nogil:
    """Set `step` from `descent` and the factored Hessian. Return the fall that it promises."""
    cdef Py_ssize_t j
    for j in range(self.n_columns):
        self.trial[j] = <real>(self.descent[j] - self.ridge[j] * self.coef[j])
    return cholesky_solve(&self.cholesky, self.trial, self.step) / 2


cdef bint take_step(Logistic* self, double* loss) noexcept nogil:
    """Move `coef` along `step`, halving it until the objective falls, and update the loss."""
    cdef double before = loss[0] + ridge_penalty(self, self.coef), after
    cdef double rounding = before * (1e-6 if sizeof(real) == 4 else 1e-14)
    cdef real length = 1
    cdef Py_ssize_t j
    for _ in range(60):
        for j in range(self.n_columns):
            self.trial[j] = self.coef[j] + length * self.step[j]
        after = loss_at(self, self.trial)
        if after + ridge_penalty(self, self.trial) <= before + rounding:
            for j in range(self.n_columns):
                self.coef[j] = self.trial[j]
            loss[0] = after
            return True
        length /= 2
    return False


cdef double minimise(Logistic* self, double tolerance, double separated_below) noexcept nogil:
    """Run Newton's method from `coef` until a step promises less than `tolerance`.

    Return the least objective, or 0 once it falls under `separated_below` (pass 0 for never).
    """
    cdef double loss = loss_at(self, self.coef), promised, objective
    cdef Py_ssize_t j
    for _ in range(200):
        if loss < separated_below:
            return 0
        build_hessian(self)
        factor_hessian(self)
        promised = newton_step(self)
        if promised < tolerance:
            objective = loss + ridge_penalty(self, self.coef) - promised
            for j in range(self.n_columns):
                self.coef[j] += self.step[j]
            return objective
        if not take_step(self, &loss):
            break
    return loss + ridge_penalty(self, self.coef)
