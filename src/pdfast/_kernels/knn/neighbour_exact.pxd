# The float64 distance between two rows: the only arithmetic that decides a neighbour.

from libc.math cimport fabs, frexp, isinf, ldexp, pow

from pdfast._kernels.knn.distances cimport (
    CHEBYSHEV, EUCLIDEAN, HAMMING, MANHATTAN, MINKOWSKI, Angular, Chebyshev, Euclidean, Hamming,
    Manhattan, Metric, Minkowski, angular_distance, combine, finish, term,
)
from pdfast._kernels.common.simd64 cimport LANES, lane_sum, load, splat, vec

cdef extern from "neighbours.h" nogil:
    vec load_first(const double* source, int count)
    void prefetch "simd_prefetch"(const void* address, int n_vectors)
    double lane_max "f64_lane_max"(vec v)


cdef inline vec add_term(Metric metric, vec total, const double* a, const double* b) noexcept nogil:
    return combine(metric, total, term(metric, load(a), load(b)))


cdef inline double row_total(
    Metric metric, const double* a, const double* b, Py_ssize_t n_columns, const double* next_b
) noexcept nogil:
    """Total two rows. Long ones leave the time to fetch the next from memory."""
    cdef vec even = splat(0), odd = splat(0), third = splat(0), fourth = splat(0)
    cdef Py_ssize_t j = 0
    if n_columns >= 8 * LANES:  # Long rows need four sums to hide the latency of an addition.
        while j + 4 * LANES <= n_columns:
            prefetch(next_b + j, 4)
            even = add_term(metric, even, a + j, b + j)
            odd = add_term(metric, odd, a + j + LANES, b + j + LANES)
            third = add_term(metric, third, a + j + 2 * LANES, b + j + 2 * LANES)
            fourth = add_term(metric, fourth, a + j + 3 * LANES, b + j + 3 * LANES)
            j += 4 * LANES
        even, odd = combine(metric, even, third), combine(metric, odd, fourth)
    while j + 2 * LANES <= n_columns:
        even = add_term(metric, even, a + j, b + j)
        odd = add_term(metric, odd, a + j + LANES, b + j + LANES)
        j += 2 * LANES
    if j + LANES <= n_columns:
        even = add_term(metric, even, a + j, b + j)
        j += LANES
    if j < n_columns:
        odd = combine(
            metric,
            odd,
            term(metric, load_first(a + j, n_columns - j), load_first(b + j, n_columns - j)),
        )
    even = combine(metric, even, odd)
    if Metric is Chebyshev:
        return lane_max(even)
    else:
        return lane_sum(even)


cdef inline double row_distance(
    Metric metric, const double* a, const double* b, Py_ssize_t n_columns, const double* next_b
) noexcept nogil:
    """The distance under any metric but Angular, even where powers leave the range of float64."""
    cdef double largest, total = row_total(metric, a, b, n_columns, next_b)
    cdef Py_ssize_t j
    cdef bint powers = Metric is Euclidean or Metric is Minkowski
    if not powers or 1e-280 < total < 1e280:
        return finish(metric, total, n_columns)
    largest = row_total(Chebyshev(0), a, b, n_columns, next_b)
    if largest == 0 or isinf(largest):
        return largest
    total = 0
    for j in range(n_columns):
        total += pow(fabs(a[j] - b[j]) / largest, metric.p)
    return largest * finish(metric, total, n_columns)


cdef inline double distance_before(
    const double* next_b, int code, double p, const double* a, const double* b,
    Py_ssize_t n_columns, double a_square, double b_square,
) noexcept nogil:
    """`exact_distance`, for a caller that knows which row it will measure next."""
    if code == EUCLIDEAN:
        return row_distance(Euclidean(2), a, b, n_columns, next_b)
    if code == MINKOWSKI:
        return row_distance(Minkowski(p), a, b, n_columns, next_b)
    if code == MANHATTAN:
        return row_distance(Manhattan(0), a, b, n_columns, next_b)
    if code == CHEBYSHEV:
        return row_distance(Chebyshev(0), a, b, n_columns, next_b)
    if code == HAMMING:
        return row_distance(Hamming(0), a, b, n_columns, next_b)
    return angular_distance(row_total(Angular(0), a, b, n_columns, next_b), a_square, b_square)


cdef inline double exact_distance(
    int code, double p, const double* a, const double* b, Py_ssize_t n_columns,
    double a_square, double b_square,
) noexcept nogil:
    """The distance under any metric. Angular ones need rows and squares from `write_direction`."""
    return distance_before(b, code, p, a, b, n_columns, a_square, b_square)


cdef inline double write_direction(
    const double* row, Py_ssize_t n_columns, bint centred, const double* zeros, const double* ones,
    double* out,
) noexcept nogil:
    """Write a row with the same cosines (if centred, correlations). Return its squared length.

    Whole numbers are only scaled by powers of two, added and multiplied, so their ties survive.
    """
    cdef int exponent
    cdef Py_ssize_t j
    frexp(row_total(Chebyshev(0), row, zeros, n_columns, row + n_columns), &exponent)
    cdef double total, scale = ldexp(1, min(-exponent, 1000))
    # Taking off one value first is exact for a large offset, and for a constant row.
    cdef double first = row[0] * scale if centred else 0
    for j in range(n_columns):
        out[j] = row[j] * scale - first
    if centred:
        total = row_total(Angular(0), out, ones, n_columns, out + n_columns)
        for j in range(n_columns):
            out[j] = out[j] * n_columns - total
    return row_total(Angular(0), out, out, n_columns, out + n_columns)
