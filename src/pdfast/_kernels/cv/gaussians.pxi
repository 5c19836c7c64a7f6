# Gaussian naive Bayes in float64, from folded_table.py's Gaussians.

cdef struct Model:
    # Each array has a line per column, with a cell per fold and class.
    Py_ssize_t n_cells
    double smoothing
    const double* means
    const double* variances
    const double* spreads
    const double* units
    # Left by `fit`, with a line per column of the subset.
    double* precisions
    double* constants


cdef int model_open(Model* self, gaussians, Py_ssize_t width, Arena arena) except -1:
    cdef const double[:, ::1] means = gaussians.means, variances = gaussians.variances
    cdef const double[:, ::1] spreads = gaussians.spreads, units = gaussians.units
    self.n_cells = means.shape[1]
    self.smoothing = gaussians.smoothing
    self.means = &means[0, 0]
    self.variances = &variances[0, 0]
    self.spreads = &spreads[0, 0]
    self.units = &units[0, 0]
    self.precisions = <double*>arena.take(width * self.n_cells, sizeof(double))
    self.constants = <double*>arena.take(self.n_cells, sizeof(double))
    return 0


cdef inline void fit(
    Model* self, const int* subset, int size, const double* log_priors
) noexcept nogil:
    """Smooth the subset's variances, in every fold at once."""
    cdef Py_ssize_t cell = 0, at, j
    cdef f64.vec zero = f64.splat(0), floor, variance, logarithms
    while cell < self.n_cells:
        floor = zero
        for j in range(size):
            floor = f64.vmax(floor, f64.load(self.spreads + subset[j] * self.n_cells + cell))
        # With constant columns alone, any variance leaves the priors to decide.
        floor = f64.where_less(zero, floor, floor * f64.splat(self.smoothing), f64.splat(1))
        logarithms = zero
        for j in range(size):
            at = subset[j] * self.n_cells + cell
            variance = f64.load(self.variances + at) + floor
            logarithms += f64.vlog(f64.splat(2 * M_PI) * variance)
            f64.store(
                self.precisions + j * self.n_cells + cell,
                f64.load(self.units + at) / (variance + variance),
            )
        f64.store(self.constants + cell, f64.load(log_priors + cell) - f64.splat(0.5) * logarithms)
        cell += f64.LANES


cdef inline void predict(
    const Model* self, const Folded* table, const int* subset, int size, int fold,
    double* evidence, Py_ssize_t stride,
) noexcept nogil:
    """Write the joint log-likelihoods of the fold's test rows."""
    cdef const Run* run = first_run(table, fold, TEST, 0)
    cdef const Run* end = first_run(table, fold, TEST, table.n_classes)
    cdef Py_ssize_t row, cell, c, j, i
    cdef const double* x
    cdef f64.vec mean, precision, fill, value, deviation, infinity = f64.splat(INFINITY)
    cdef f64.vec totals[4]
    cdef bint gaps = table.fills != NULL
    while run < end:
        for c in range(table.n_classes):
            cell = fold * table.n_classes + c
            row = 0
            while row < run.length:
                for i in range(4):
                    totals[i] = f64.splat(self.constants[cell])
                for j in range(size):
                    x = table.columns + subset[j] * table.stride + run.start + row
                    mean = f64.splat(self.means[subset[j] * self.n_cells + cell])
                    precision = f64.splat(self.precisions[j * self.n_cells + cell])
                    fill = f64.splat(filled(table, fold, subset[j], NAN) if gaps else 0)
                    for i in range(4):
                        value = f64.load(x + i * f64.LANES)
                        if gaps:
                            value = f64.where_less(value, infinity, value, fill)
                        deviation = value - mean
                        totals[i] -= deviation * deviation * precision
                for i in range(4):
                    f64.store(evidence + c * stride + row + i * f64.LANES, totals[i])
                row += 4 * f64.LANES
        evidence += run.length
        run += 1


cdef inline void add_likelihoods(
    Tally* tally, int fold, double* evidence, double* state
) noexcept nogil:
    if tally.formula >= ROC_AUC:
        to_probabilities(tally, fold_size(tally, fold), evidence)
    add_fold(tally, fold, evidence, state)
