# A preconditioner for L-BFGS: the inverse of D + L'L, where D is diagonal and L has a few lines.
# With M = L / sqrt(D), that is (I - M'(I + M M')^-1 M) between two factors of 1 / sqrt(D).
# Needs cholesky.pxi and products.pxi.

cdef struct Sketch:
    Py_ssize_t size
    Matrix lines  # M's lines, as columns
    real* cells
    real* scales  # 1 / sqrt(D)
    Cholesky core
    # Scratch.
    real* gram
    real* ones
    real* scaled
    real* projections
    real* solution


cdef int sketch_allocate(Sketch* self, Py_ssize_t rank, Py_ssize_t capacity, Arena arena) except -1:
    """`capacity` is a multiple of two vectors."""
    cholesky_allocate(&self.core, rank, arena)
    cdef Py_ssize_t stride = self.core.stride, i
    self.lines = Matrix(<const real**>arena.take(rank, sizeof(real*)), rank, 0)
    self.cells = <real*>arena.take(rank * capacity, sizeof(real))
    self.scales = <real*>arena.take(capacity, sizeof(real))
    self.scaled = <real*>arena.take(2 * capacity, sizeof(real))
    self.gram = <real*>arena.take(stride * stride, sizeof(real))
    self.ones = <real*>arena.take(stride, sizeof(real))
    self.projections = <real*>arena.take(2 * stride, sizeof(real))
    self.solution = <real*>arena.take(stride, sizeof(real))
    for i in range(stride):
        self.ones[i] = 1
    return 0


cdef void sketch_factor(
    Sketch* self, const real* table, const int* columns, Py_ssize_t size, real variance,
    const real* ridge,
) noexcept nogil:
    """Guess the Hessian of these columns, for rows of this mean variance.

    `table` has, for each column, its entries of L and then the rest of its diagonal.
    """
    cdef Py_ssize_t rank = self.lines.n_columns, i, j
    cdef Py_ssize_t length = (size + 2 * LANES - 1) // (2 * LANES) * (2 * LANES)
    cdef const real* entries
    cdef real factor
    self.size, self.lines.n_rows = size, length
    for j in range(length):
        entries = table + columns[min(j, size - 1)] * (rank + 1)
        self.scaled[j] = self.scaled[length + j] = 0
        self.scales[j] = 1 / sqrt(ridge[j] + variance * entries[rank]) if j < size else 0
        factor = <real>sqrt(variance) * self.scales[j]
        for i in range(rank):
            self.cells[i * length + j] = factor * entries[i]
    for i in range(rank):
        self.lines.columns[i] = self.cells + i * length
    correlate(self.lines, rank, self.cells, self.gram)
    for i in range(rank - 1, 0, -1):
        memmove(self.gram + i * self.core.stride, self.gram + i * rank, rank * sizeof(real))
    cholesky_factor(&self.core, self.gram, self.ones, rank)


cdef real precondition(Sketch* self, real* vector, const real* other) noexcept nogil:
    """Precondition a vector, and return another's squared length under the preconditioner."""
    cdef Py_ssize_t length = self.lines.n_rows, rank = self.lines.n_columns, j
    cdef real* second = self.scaled + length
    for j in range(self.size):
        self.scaled[j] = self.scales[j] * vector[j]
    for j in range(self.size):
        second[j] = self.scales[j] * other[j]
    correlate(self.lines, 2, self.scaled, self.projections)
    cdef real square = dot(second, second, length)
    square -= cholesky_solve(&self.core, self.projections + rank, self.solution)
    cholesky_solve(&self.core, self.projections, self.solution)
    multiply(self.lines, 1, self.solution, second)
    for j in range(self.size):
        vector[j] = self.scales[j] * (self.scaled[j] - second[j])
    return square
