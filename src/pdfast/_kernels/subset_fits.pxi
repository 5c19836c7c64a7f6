# Float64 fits of listed subsets, each from a cold start.

include "arena.pxi"
include "cholesky.pxi"
include "logistic.pxi"


def fit_subsets(design, const int[:, ::1] batch, double[:, ::1] loss_out, coef_out=None):
    """Fit each subset against each of the design's targets.

    loss_out[subset, target] gets the least objective, and coef_out[subset, target] the intercept
    followed by the coefficients.
    """
    cdef const double[:, ::1] columns = design.columns, signs = design.signs
    cdef const double[::1] weights = design.weights, ones = design.ones
    cdef const double[::1] intercepts = design.intercepts
    cdef double[:, :, ::1] coefs = coef_out
    cdef double ridge = design.ridge, separated_below = design.separated_below
    cdef Py_ssize_t subset, target, j
    cdef Arena arena = Arena()
    cdef Logistic model
    logistic_allocate(&model, weights.shape[0], batch.shape[1] + 1, arena)
    model.weight = &weights[0]
    model.columns[0] = &ones[0]
    with nogil:
        for subset in range(batch.shape[0]):
            j = 0
            while j < batch.shape[1] and batch[subset, j] >= 0:
                model.columns[j + 1] = &columns[batch[subset, j], 0]
                model.ridge[j + 1] = ridge
                j += 1
            model.n_columns = j + 1
            for target in range(signs.shape[0]):
                model.sign = &signs[target, 0]
                memset(model.coef, 0, model.n_columns * sizeof(real))
                model.coef[0] = intercepts[target]
                loss_out[subset, target] = minimise(&model, 1e-11, separated_below)
                if coefs is not None:
                    for j in range(model.n_columns):
                        coefs[subset, target, j] = model.coef[j]
