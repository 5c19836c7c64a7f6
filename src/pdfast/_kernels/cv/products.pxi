# Products of a few lines with a matrix that is a list of columns. Needs simd32 or simd64.
# The number of rows is a multiple of two vectors.

from libc.string cimport memset

cdef enum:
    MOST_LINES = 6  # that meet the matrix in one pass: their sums fill the registers
    ROWS_AT_ONCE = 1024  # so that the lines stay in the first-level cache

# Were this a constant, compilers would unroll its loop and run out of registers.
cdef Py_ssize_t COLUMNS_AT_ONCE = 32

include "counts.pxi"

cdef extern from "simd.h" nogil:
    void ask_for "simd_prefetch"(const void* address, int n_vectors)

cdef extern from "lanes.h" nogil:
    void hold "cv_hold"(vec v)  # in a register, where compilers would load it for each use


cdef struct Matrix:
    const real** columns
    Py_ssize_t n_columns
    Py_ssize_t n_rows


cdef void multiply_some(
    Count* lines, Matrix matrix, Py_ssize_t start, Py_ssize_t stop, const real* factors,
    Py_ssize_t line_step, Py_ssize_t column_step, real* rows_out,
) noexcept nogil:
    cdef Py_ssize_t n_columns = matrix.n_columns, first = 0, end, row, j
    cdef vec sums[MOST_LINES][2]
    cdef vec left, right, factor
    cdef size_t line
    while first < n_columns:
        end = min(first + COLUMNS_AT_ONCE, n_columns)
        row = start
        while row < stop:
            for line in range(sizeof(Count)):
                sums[line][0] = load(rows_out + line * matrix.n_rows + row)
                sums[line][1] = load(rows_out + line * matrix.n_rows + row + LANES)
            for j in range(first, end):
                left, right = load(matrix.columns[j] + row), load(matrix.columns[j] + row + LANES)
                ask_for(matrix.columns[j] + row + 2 * LANES, 2)
                for line in range(sizeof(Count)):
                    factor = splat(factors[line * line_step + j * column_step])
                    sums[line][0] += factor * left
                    sums[line][1] += factor * right
            for line in range(sizeof(Count)):
                store(rows_out + line * matrix.n_rows + row, sums[line][0])
                store(rows_out + line * matrix.n_rows + row + LANES, sums[line][1])
            row += 2 * LANES
        first = end


cdef void correlate_some(
    Count* lines, Matrix matrix, Py_ssize_t start, Py_ssize_t stop, const real* rows,
    real* products_out,
) noexcept nogil:
    cdef Py_ssize_t n_columns = matrix.n_columns, last = n_columns - 1, row
    cdef Py_ssize_t n_taken = 4 if sizeof(Count) <= 2 else 2, j
    cdef const real* z[4]
    cdef const real* upcoming[4]
    cdef vec sums[MOST_LINES][4]
    cdef vec values[4]
    cdef vec factor
    cdef size_t line
    # Backwards, to start with the columns that `multiply` left in the cache.
    while last >= 0:
        for j in range(n_taken):
            z[j] = matrix.columns[max(last - j, 0)]
            upcoming[j] = matrix.columns[max(last - j - n_taken, 0)]
            for line in range(sizeof(Count)):
                sums[line][j] = splat(0)
        row = start
        while row < stop:
            for j in range(n_taken):
                values[j] = load(z[j] + row)
                ask_for(upcoming[j] + row, 1)
            for line in range(sizeof(Count)):
                factor = load(rows + line * matrix.n_rows + row)
                hold(factor)
                for j in range(n_taken):
                    sums[line][j] += factor * values[j]
            row += LANES
        for j in range(n_taken):
            if j <= last:
                for line in range(sizeof(Count)):
                    products_out[line * n_columns + last - j] += lane_sum(sums[line][j])
        last -= n_taken


cdef inline void product_of(
    Count* lines, Matrix matrix, bint transposed, const real* given, real* out
) noexcept nogil:
    cdef Py_ssize_t start = 0, stop
    while start < matrix.n_rows:
        stop = min(start + ROWS_AT_ONCE, matrix.n_rows)
        if transposed:
            correlate_some(lines, matrix, start, stop, given, out)
        else:
            multiply_some(lines, matrix, start, stop, given, matrix.n_columns, 1, out)
        start = stop


cdef void product(
    Matrix matrix, bint transposed, Py_ssize_t n_lines, const real* given, real* out
) noexcept nogil:
    cdef Py_ssize_t n_given = matrix.n_rows if transposed else matrix.n_columns
    cdef Py_ssize_t n_out = matrix.n_columns if transposed else matrix.n_rows, count
    memset(out, 0, n_lines * n_out * sizeof(real))
    while n_lines:
        count = n_lines // ((n_lines + MOST_LINES - 1) // MOST_LINES)
        if count == 1:
            product_of(<One*>NULL, matrix, transposed, given, out)
        elif count == 2:
            product_of(<Two*>NULL, matrix, transposed, given, out)
        elif count == 3:
            product_of(<Three*>NULL, matrix, transposed, given, out)
        elif count == 4:
            product_of(<Four*>NULL, matrix, transposed, given, out)
        elif count == 5:
            product_of(<Five*>NULL, matrix, transposed, given, out)
        else:
            product_of(<Six*>NULL, matrix, transposed, given, out)
        given += count * n_given
        out += count * n_out
        n_lines -= count


cdef inline void multiply(
    Matrix matrix, Py_ssize_t n_lines, const real* factors, real* rows_out
) noexcept nogil:
    """Set each line of rows to the columns times a line of factors."""
    product(matrix, False, n_lines, factors, rows_out)


cdef inline void correlate(
    Matrix matrix, Py_ssize_t n_lines, const real* rows, real* products_out
) noexcept nogil:
    """Set each line of products to a line of rows times each column."""
    product(matrix, True, n_lines, rows, products_out)
