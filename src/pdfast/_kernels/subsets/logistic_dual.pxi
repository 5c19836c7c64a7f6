# Certificates for the logistic loss. Needs logistic_state.pxi.
#
# For any miss probabilities r in [0, 1] whose signed, weighted sum is 0, Fenchel duality gives
#
#     loss(S) >= sum_i w_i H(r_i) - sum_{j in S} g_j^2 / (2 ridge),    g = Z' (w s r).
#
# Any r will do. The files that look for a good one can cost time, but never an answer.


cdef inline double sum_error() noexcept nogil:
    """The worst relative rounding error of a sum in `sweep`."""
    return (CHUNK_ROWS // (4 * LANES) + 24) * (6e-8 if sizeof(real) == 4 else 1.2e-16)


cdef inline void open_certificate(Bounder* self, const Family* family) noexcept nogil:
    self.base = 0
    memset(self.gains, 0, family.n_columns * sizeof(double))


cdef double entropy_of(const Bounder* self, const real* misses, real shrink) noexcept nogil:
    """Return the weighted entropy of the misses times `shrink`, rounding no worse than `sweep`."""
    cdef Py_ssize_t row = 0, end
    cdef double entropy = 0
    cdef vec total
    while row < self.n_rows:
        total, end = splat(0), min(row + CHUNK_ROWS // 4, self.n_rows)
        while row < end:
            total += load(self.weights + row) * row_entropy(splat(shrink) * load(misses + row))
            row += LANES
        entropy += lane_sum(total)
    return entropy


cdef inline void weigh_misses(
    const Bounder* self, Py_ssize_t target, const real* misses, real* residuals_out
) noexcept nogil:
    cdef const real* signs = self.signs + target * self.n_rows
    cdef Py_ssize_t row = 0
    while row < self.n_rows:
        store(
            residuals_out + row, load(self.weights + row) * load(signs + row) * load(misses + row)
        )
        row += LANES


cdef double summed_sizes(const Bounder* self, int column, const real* residuals) noexcept nogil:
    """Bound the sizes of the terms of a column's g. A far outlier's residual is mostly 0."""
    cdef const real* z = self.table + column * self.n_rows
    cdef Py_ssize_t row = 0
    cdef vec total = splat(0)
    if residuals == NULL or self.magnitudes[column] < 4 * self.total_weight:
        return self.magnitudes[column]
    while row < self.n_rows:
        total += vabs(load(residuals + row) * load(z + row))
        row += LANES
    return 1.01 * lane_sum(total)


cdef void add_target(
    Bounder* self, const Family* family, Py_ssize_t target, double entropy, const double* g,
    const real* residuals,
) noexcept nogil:
    """Add one target's dual point, from its computed entropy and g, less all their rounding.

    Its `residuals` make that margin smaller, and may be NULL.
    """
    # The residuals need not sum to exactly 0: we know how large an intercept can be.
    cdef double imbalance = fabs(g[0]) + sum_error() * self.total_weight, size
    cdef double half_inverse = 0.5 / self.ridge if self.ridge else 0
    cdef Py_ssize_t j, column
    entropy -= sum_error() * (entropy + self.total_weight)
    entropy -= imbalance * self.intercept_bounds[target]
    for j in range(1, family.n_columns if entropy > 0 else 0):
        column = family.columns[j]
        size = fabs(g[j]) + imbalance * self.class_means[column]
        size += sum_error() * summed_sizes(self, column, residuals)
        if self.ridge:
            self.gains[j] += size * size * half_inverse
        else:
            entropy -= self.coef_bound * size
    if entropy > 0:  # false for NaN too; no loss is negative
        self.base += entropy
