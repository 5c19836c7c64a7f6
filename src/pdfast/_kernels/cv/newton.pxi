# Newton's method for a handful of columns, where the general routine of logistic.pxi spends most of
# its time on overhead. One pass sums the gradient and the Hessian in registers. It takes full steps
# and never computes the loss, so it gives up as soon as a step fails to make progress.
# A tag from counts.pxi gives the number of coefficients.


cdef void set_odds(Logistic* self, Count* tag) noexcept nogil:
    """Set `miss` to each row's odds of the wrong class. Short loops keep more rows in flight."""
    cdef const real* columns[6]
    cdef vec coef[6]
    cdef vec linear, limit = splat(40 if sizeof(real) == 4 else 200)
    cdef const real* sign = self.sign
    cdef real* odds = self.miss
    cdef Py_ssize_t n_vectors = self.n_rows // LANES, row, v
    cdef size_t i
    for i in range(sizeof(Count)):
        columns[i] = self.columns[i]
        coef[i] = splat(self.coef[i])
    for v in range(n_vectors):
        row = v * LANES
        linear = coef[0]
        for i in range(1, sizeof(Count)):
            linear += coef[i] * load(columns[i] + row)
        store(odds + row, vmin(vmax(-load(sign + row) * linear, -limit), limit))
    for v in range(n_vectors):
        store(odds + v * LANES, vexp(load(odds + v * LANES)))


cdef void sum_derivatives(Logistic* self, Count* tag) noexcept nogil:
    """Set `descent` and `hessian` at `coef`."""
    cdef vec descent[6]
    cdef vec hessian[6][6]
    cdef vec z[6]
    cdef vec hit, miss, residual, variance, scaled
    cdef Py_ssize_t row = 0
    cdef size_t i, j
    set_odds(self, tag)
    for i in range(sizeof(Count)):
        descent[i] = splat(0)
        for j in range(sizeof(Count)):
            hessian[i][j] = splat(0)
    z[0] = splat(1)
    while row < self.n_rows:
        for i in range(1, sizeof(Count)):
            z[i] = load(self.columns[i] + row)
        hit = splat(1) / (splat(1) + load(self.miss + row))
        miss = load(self.weight + row) * load(self.miss + row) * hit
        variance = miss * hit
        residual = miss * load(self.sign + row)
        for i in range(sizeof(Count)):
            descent[i] += residual * z[i]
            scaled = variance * z[i]
            for j in range(sizeof(Count)):
                if j >= i:
                    hessian[i][j] += scaled * z[j]
        row += LANES
    for i in range(sizeof(Count)):
        self.descent[i] = lane_sum(descent[i])
        for j in range(sizeof(Count)):
            if j >= i:
                self.hessian[i * self.cholesky.stride + j] = lane_sum(hessian[i][j])


cdef bint minimise_few(Logistic* self, double tolerance) noexcept nogil:
    """Move `coef` to the minimum and return True, or leave it anywhere and return False."""
    cdef double promised, last_promised = INFINITY
    cdef Py_ssize_t n_columns = self.n_columns, j
    if n_columns > 6:
        return False
    for _ in range(12):
        if n_columns == 2:
            sum_derivatives(self, <Two*>NULL)
        elif n_columns == 3:
            sum_derivatives(self, <Three*>NULL)
        elif n_columns == 4:
            sum_derivatives(self, <Four*>NULL)
        elif n_columns == 5:
            sum_derivatives(self, <Five*>NULL)
        else:
            sum_derivatives(self, <Six*>NULL)
        factor_hessian(self)
        promised = newton_step(self)
        if not promised < last_promised:
            break
        for j in range(n_columns):
            self.coef[j] += self.step[j]
        if promised < tolerance:
            return True
        last_promised = promised
    return False
