# Under cosine and correlation, knn.pyx filters rows that are projected on the unit sphere.

cdef void project(
    Work* self, int fold, const Run* run, const Run* end, Py_ssize_t n_rows, float* panel_out,
    Py_ssize_t stride, float* starts_out,
) noexcept nogil:
    """Write these rows at length 1, where a squared euclidean distance is twice the angular one."""
    cdef Py_ssize_t size = self.sharing.n_slots, row, j
    cdef double* means = self.unit_rows
    cdef double* factors = means + n_rows
    cdef double* lines = factors + n_rows
    memset(means, 0, 2 * n_rows * sizeof(double))
    for j in range(size):
        gather_runs(&self.table, fold, run, end, self.sharing.columns[j], lines + j * n_rows)
    if self.exact.code == distances.CORRELATION:
        for j in range(size - 1, -1, -1):
            for row in range(n_rows):
                lines[j * n_rows + row] -= lines[row]  # exactly 0 for a constant row
                means[row] += lines[j * n_rows + row] * (1.0 / size)
    for j in range(size):
        for row in range(n_rows):
            lines[j * n_rows + row] -= means[row]
            factors[row] += lines[j * n_rows + row] * lines[j * n_rows + row]
    if starts_out != NULL:
        for row in range(n_rows):
            starts_out[row] = factors[row] == 0  # puts a row with no direction at distance 1
    for row in range(n_rows):
        factors[row] = 1 / sqrt(factors[row] + 1e-300)
    for j in range(size):
        for row in range(n_rows):
            panel_out[j * stride + row] = <float>(lines[j * n_rows + row] * factors[row])


cdef void project_fold(Work* self, int fold) noexcept nogil:
    cdef int n_classes = self.table.n_classes, c
    cdef const int* counts = self.table.train_counts + fold * n_classes
    for c in range(n_classes):
        project(
            self, fold, first_run(&self.table, fold, TRAIN, c),
            first_run(&self.table, fold, TRAIN, c + 1), counts[c],
            self.panels.train + self.class_starts[c], self.panels.stride,
            self.starts + self.class_starts[c],
        )
    project(
        self, fold, first_run(&self.table, fold, TEST, 0),
        first_run(&self.table, fold, TEST, n_classes), fold_size(&self.tally, fold),
        self.panels.test, self.panels.stride, NULL,
    )


cdef bint rows_look_alike(const Work* self, int fold) noexcept nogil:
    """Whether the filter has every training row at one point."""
    cdef Py_ssize_t n_classes = self.table.n_classes, slot, c, row
    cdef const float* line
    for slot in range(self.sharing.n_slots):
        line = self.panels.train + slot * self.panels.stride
        for c in range(n_classes):
            for row in range(self.table.train_counts[fold * n_classes + c]):
                if line[self.class_starts[c] + row] != line[0]:
                    return False
    return True
