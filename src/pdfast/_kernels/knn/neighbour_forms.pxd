# The forms in which the filter reads a row, be it a training row or a query.
#
# The euclidean filter reads small integers. Each block of a row's columns is rounded to multiples
# of a step. If that moves rows a and b by e and f, to a distance R, then for any t > 0 their
# squared distance is at least
#
#     (R^2 - 2 (1 + 1 / t) (e^2 + f^2)) / (1 + t)
#       = offset[a] + offset[b] - sum over blocks of factor[a] factor[b] (whole[a] . whole[b]).
#
# The best t is the share of a distance that rounding takes. Leaving columns out only lowers this.

from libc.math cimport sqrt
from libc.stdint cimport int16_t, int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from pdfast._kernels.common.arena cimport Arena
from pdfast._kernels.common.simd32 cimport LANES, lane_sum, load, splat, vabs, vec, vmax
from pdfast._kernels.knn.lanes cimport (
    BYTE_LIMIT, ivec, lane_max, nearest_ints, store_int16, to_floats,
)

cdef enum:
    # Coordinates are clamped at 2^RANGE and flushed to zero below 2^-RANGE, so that their
    # squares are normal float32 numbers.
    RANGE = 40
    BLOCK = 128  # the columns whose bytes share a step. As int16, all do.


cdef inline void write_coordinates(
    const double* row, Py_ssize_t n, double square, const double* centre, double scale, float* out
) noexcept nogil:
    """Round (row / sqrt(square) - centre) * scale to float32."""
    cdef double factor = 1 / sqrt(square) if square > 0 else 0
    cdef float value, largest = 2.0**RANGE, smallest = 1 / largest
    cdef Py_ssize_t j
    for j in range(n):
        value = <float>((row[j] * factor - centre[j]) * scale)
        value = min(max(value, -largest), largest)
        out[j] = value if abs(value) >= smallest else 0


cdef inline void write_hashes(const double* row, Py_ssize_t n, float* out) noexcept nogil:
    """Give equal values equal coordinates, and others different ones all but always."""
    cdef double value
    cdef uint64_t bits
    cdef Py_ssize_t j
    for j in range(n):
        value = row[j] + 0.0  # -0 becomes 0
        memcpy(&bits, &value, 8)
        out[j] = <int>((bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL >> 40)


cdef inline float manhattan_offset(const float* coordinates, Py_ssize_t n) noexcept nogil:
    """A row's own part of |a - b| = -a - b + 2 max(a, b), less this rounding and the filter's."""
    cdef vec values, totals = splat(0), sizes = splat(0)
    cdef Py_ssize_t j
    for j in range(n // LANES):
        values = load(coordinates + j * LANES)
        totals += values
        sizes += vabs(values)
    cdef double total = lane_sum(totals), size = lane_sum(sizes)
    for j in range(n - n % LANES, n):
        total += coordinates[j]
        size += abs(coordinates[j])
    return -total - (3 * (n + 6) + n // LANES + 4) * 2.0**-24 * size * (1 + n * 2.0**-23)


cdef inline float largest_size(const float* values, Py_ssize_t count) noexcept nogil:
    cdef vec sizes = splat(0)
    cdef Py_ssize_t j
    for j in range(count // LANES):
        sizes = vmax(sizes, vabs(load(values + j * LANES)))
    cdef float largest = lane_max(sizes)
    for j in range(count - count % LANES, count):
        largest = max(largest, abs(values[j]))
    return largest


cdef struct Rounder:
    bint as_bytes  # or else as int16
    double t
    const Py_ssize_t* columns  # those to round, or NULL for all
    Py_ssize_t n_columns, n_pairs, n_blocks
    Py_ssize_t padded, block_length  # in whole vectors and pairs
    float* values  # the row in hand
    int32_t* pairs  # and its integers, as two int16 to a cell


cdef inline Rounder new_rounder(rounding, Py_ssize_t n_columns, Arena arena) except *:
    """Follow a `Rounding`, which must outlive the result."""
    cdef const Py_ssize_t[::1] columns = rounding.columns
    cdef Rounder rounder
    rounder.as_bytes, rounder.t = rounding.as_bytes, rounding.t
    rounder.columns = NULL
    if columns is not None:
        rounder.columns, n_columns = &columns[0], columns.shape[0]
    rounder.n_columns, rounder.n_pairs = n_columns, (n_columns + 1) // 2
    rounder.padded = (n_columns + 2 * LANES - 1) // (2 * LANES) * (2 * LANES)
    rounder.block_length = BLOCK if rounder.as_bytes else rounder.padded
    rounder.n_blocks = (n_columns + rounder.block_length - 1) // rounder.block_length
    rounder.values = <float*>arena.take(rounder.padded, sizeof(float))
    rounder.pairs = <int32_t*>arena.take(rounder.padded // 2, sizeof(int32_t))
    return rounder


cdef inline void take_row(const Rounder* rounder, const float* coordinates) noexcept nogil:
    cdef Py_ssize_t j
    if rounder.columns == NULL:
        memcpy(rounder.values, coordinates, rounder.n_columns * sizeof(float))
    else:
        for j in range(rounder.n_columns):
            rounder.values[j] = coordinates[rounder.columns[j]]


cdef inline Py_ssize_t end_of(const Rounder* rounder, Py_ssize_t block) noexcept nogil:
    return min((block + 1) * rounder.block_length, rounder.padded)


cdef inline float finest_step(const Rounder* rounder, Py_ssize_t block) noexcept nogil:
    """The least step at which no value or dot product of a block can overflow."""
    cdef vec values, squares = splat(0), sizes = splat(0)
    cdef Py_ssize_t j
    for j in range(block * rounder.block_length // LANES, end_of(rounder, block) // LANES):
        values = load(rounder.values + j * LANES)
        squares += values * values
        sizes = vmax(sizes, vabs(values))
    cdef float length = sqrt(lane_sum(squares))
    if not rounder.as_bytes:
        return length * <float>(1 / 32000.0)
    # Rounding adds at most sqrt(BLOCK) / 2 to the length, and 181^2 is below 2^15.
    return max(length * <float>(1 / 175.2), lane_max(sizes) * <float>(1.0 / BYTE_LIMIT))


cdef inline float round_row(const Rounder* rounder, float* steps) noexcept nogil:
    """Round the row in hand, turn each block's step into its factor, and return the offset."""
    cdef double square, moved, t = rounder.t, unit = sqrt(2 / (1 + t))
    cdef const float* row = rounder.values
    cdef int16_t* out = <int16_t*>rounder.pairs
    cdef Py_ssize_t block, j
    cdef vec scale, values, rounded, step_square, squares, changes
    cdef vec all_squares = splat(0), all_changes = splat(0)
    cdef ivec whole
    for block in range(rounder.n_blocks):
        scale = splat(1 / steps[block] if steps[block] else 0)
        squares = changes = splat(0)
        for j in range(block * rounder.block_length // LANES, end_of(rounder, block) // LANES):
            values = load(row + j * LANES) * scale
            whole = nearest_ints(values)
            store_int16(out + j * LANES, whole)
            rounded = to_floats(whole)
            squares += rounded * rounded
            changes += (values - rounded) * (values - rounded)
        step_square = splat(steps[block] * steps[block])
        all_squares += step_square * squares
        all_changes += step_square * changes
        steps[block] *= unit
    # These margins cover the float32 arithmetic here, and that of a total in the filter.
    cdef double error = (rounder.block_length // LANES + 3 * rounder.n_blocks + 24) * 2.0**-24
    square, moved = lane_sum(all_squares) * (1 - error), lane_sum(all_changes) * (1.02 + 2 * error)
    return (square - 2 * (1 + 1 / t) * moved) / (1 + t)


cdef inline uint32_t as_byte_pair(int32_t pair, int lift) noexcept nogil:
    return (pair + lift & 255) | ((pair >> 16) + lift & 255) << 8


cdef inline void write_query_pairs(const Rounder* rounder, int32_t* out) noexcept nogil:
    """A pair of bytes stands twice in its cell, as a lane holds two training rows."""
    cdef const int32_t* pairs = rounder.pairs
    cdef Py_ssize_t j
    if not rounder.as_bytes:
        memcpy(out, pairs, rounder.n_pairs * sizeof(int32_t))
        return
    for j in range(rounder.n_pairs):
        out[j] = <int32_t>(as_byte_pair(pairs[j], BYTE_LIMIT) * 0x10001U)
