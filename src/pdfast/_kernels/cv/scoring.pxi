# Turns a model's output on each test fold into the cross-validated score. Needs Arena.
#
# The output, `evidence`, has a line of doubles per class, `stride` apart. The largest entry is the
# prediction, the first class winning a tie. A fold's test rows are sorted by their true class.
# A `state` of `state_size` doubles, zero at first, carries one subset from fold to fold.

from libc.float cimport DBL_EPSILON
from libc.math cimport exp, log, sqrt
from libc.string cimport memcpy, memset

from pdfast._kernels.common cimport simd64 as f64
from pdfast._kernels.cv cimport pairs64


cdef struct Tally:
    int formula
    int n_folds
    int n_classes
    int positive  # the class that F1 is about, or -1 for the mean over classes
    bint pooled
    const int* counts  # folds x classes: test rows
    const double* weights  # folds x classes
    Py_ssize_t stride
    Py_ssize_t state_size
    # Scratch.
    double* hits  # per class, the rows that it got right
    double* calls  # per class, the rows predicted to be of it
    double* truths  # per class, the rows that are of it
    double* inside
    double* outside
    double* merged


cdef int tally_open(Tally* self, scoring, Arena arena) except -1:
    memset(self, 0, sizeof(Tally))
    cdef const int[:, ::1] counts
    cdef const double[:, ::1] weights
    cdef Py_ssize_t largest_fold = 0
    self.formula, self.positive, self.pooled, counts, weights = scoring
    self.n_folds = counts.shape[0]
    self.n_classes = counts.shape[1]
    self.counts = &counts[0, 0]
    self.weights = &weights[0, 0]
    for fold in range(self.n_folds):
        largest_fold = max(largest_fold, fold_size(self, fold))
    self.stride = (largest_fold + 63) // 32 * 32  # room for vectors that overrun
    self.state_size = 1 + 3 * self.n_classes
    self.hits = <double*>arena.take(3 * self.n_classes, sizeof(double))
    self.calls = self.hits + self.n_classes
    self.truths = self.calls + self.n_classes
    self.inside = <double*>arena.take(self.stride, sizeof(double))
    self.outside = <double*>arena.take(self.stride, sizeof(double))
    self.merged = <double*>arena.take(self.stride, sizeof(double))
    return 0


cdef inline Py_ssize_t fold_size(const Tally* self, int fold) noexcept nogil:
    cdef Py_ssize_t total = 0, c
    for c in range(self.n_classes):
        total += self.counts[fold * self.n_classes + c]
    return total


cdef inline double label_score(const Tally* self, const double* hits) noexcept nogil:
    """F1, Matthews' correlation or the G-mean, from `hits` and the calls and truths after it."""
    cdef int n_classes = self.n_classes, c = self.positive, n_seen = 0
    cdef const double* calls = hits + n_classes
    cdef const double* truths = calls + n_classes
    cdef double total = 0, n = 0, chance = 0, call_squares = 0, truth_squares = 0, spread
    if self.formula == MATTHEWS:
        for c in range(n_classes):
            n += truths[c]
            total += hits[c]
            chance += calls[c] * truths[c]
            call_squares += calls[c] * calls[c]
            truth_squares += truths[c] * truths[c]
        spread = (n * n - call_squares) * (n * n - truth_squares)
        return (total * n - chance) / sqrt(spread) if spread > 0 else 0
    if self.formula == G_MEAN:
        total = 1
        for c in range(n_classes):
            if truths[c]:
                total *= hits[c] / truths[c]
                n_seen += 1
        return sqrt(total) if n_seen == 2 else exp(log(total) / n_seen)
    if c >= 0:
        return 2 * hits[c] / (calls[c] + truths[c]) if hits[c] else 0
    for c in range(n_classes):
        if calls[c] + truths[c]:
            total += 2 * hits[c] / (calls[c] + truths[c])
            n_seen += 1
    return total / n_seen


cdef inline void add_counts(Tally* self, int fold, double* state) noexcept nogil:
    """Enter a fold whose `hits` and `calls` are set."""
    cdef int c, first = fold * self.n_classes
    if self.formula == WEIGHTED_HITS:
        for c in range(self.n_classes):
            state[0] += self.weights[first + c] * self.hits[c]
        return
    for c in range(self.n_classes):
        self.truths[c] = self.counts[first + c]
    if not self.pooled:
        state[0] += label_score(self, self.hits) / self.n_folds
        return
    for c in range(3 * self.n_classes):
        state[1 + c] += self.hits[c]
    if fold == self.n_folds - 1:
        state[0] = label_score(self, state + 1)


cdef inline void add_binary_counts(
    Tally* self, int fold, int false_ones, int true_ones, double* state
) noexcept nogil:
    """Enter a fold of two classes, from how many rows of each were predicted to be of class 1."""
    cdef int true_zeros = self.counts[2 * fold] - false_ones
    self.hits[0] = true_zeros
    self.hits[1] = true_ones
    self.calls[0] = true_zeros + self.counts[2 * fold + 1] - true_ones
    self.calls[1] = false_ones + true_ones
    add_counts(self, fold, state)


cdef inline void add_labels(
    Tally* self, int fold, const double* evidence, double* state
) noexcept nogil:
    cdef const int* counts = self.counts + fold * self.n_classes
    cdef Py_ssize_t stride = self.stride, row, truth, c, best
    cdef Py_ssize_t ones[2]
    if self.n_classes == 2:
        for truth in range(2):
            best = 0
            for row in range(counts[truth]):
                best += evidence[stride + row] > evidence[row]
            ones[truth] = best
            evidence += counts[truth]
        add_binary_counts(self, fold, ones[0], ones[1], state)
        return
    for c in range(self.n_classes):
        self.hits[c] = self.calls[c] = 0
    for truth in range(self.n_classes):
        for row in range(counts[truth]):
            best = 0
            for c in range(1, self.n_classes):
                best = c if evidence[c * stride + row] > evidence[best * stride + row] else best
            self.calls[best] += 1
            self.hits[truth] += best == truth
        evidence += counts[truth]
    add_counts(self, fold, state)


cdef inline bint few_pairs(Py_ssize_t n_inside, Py_ssize_t n_outside) noexcept nogil:
    """Whether comparing every pair is quicker than sorting."""
    return n_inside * n_outside < min(250 * (n_inside + n_outside), 1 << 30)


cdef inline double share_of_pairs(
    const Py_ssize_t* counts, Py_ssize_t n_inside, Py_ssize_t n_outside
) noexcept nogil:
    return 0.5 + 0.5 * (counts[0] - counts[1]) / n_inside / n_outside


cdef void sort(double* values, Py_ssize_t length, double* scratch) noexcept nogil:
    """A merge sort that branches on no value, which makes it several times quicker than qsort."""
    cdef Py_ssize_t half = length // 2, i = 0, j = half
    cdef bint from_right
    if length < 2:
        return
    sort(values, half, scratch)
    sort(values + half, length - half, scratch)
    memcpy(scratch, values, half * sizeof(double))
    while i < half and j < length:
        from_right = values[j] < scratch[i]
        values[i + j - half] = min(scratch[i], values[j])
        i += 1 - from_right
        j += from_right
    memcpy(values + i + j - half, scratch + i, (half - i) * sizeof(double))


cdef inline double area_under_curve(
    Tally* self, Py_ssize_t n_inside, Py_ssize_t n_outside
) noexcept nogil:
    """The share of pairs in which the row inside the class ranks higher; a tie counts half."""
    cdef double* inside = self.inside
    cdef double* outside = self.outside
    cdef Py_ssize_t below = 0, level = 0, lead = 0, i
    cdef Py_ssize_t counts[2]
    if few_pairs(n_inside, n_outside):
        counts[0] = counts[1] = 0
        pairs64.count_pairs(
            pairs64.Intervals(outside, outside, n_outside),
            pairs64.Intervals(inside, inside, n_inside), counts,
        )
        return share_of_pairs(counts, n_inside, n_outside)
    sort(inside, n_inside, self.merged)
    sort(outside, n_outside, self.merged)
    for i in range(n_inside):
        while below < n_outside and outside[below] < inside[i]:
            below += 1
        while level < n_outside and outside[level] <= inside[i]:
            level += 1
        lead += below + level
    return 0.5 * lead / n_inside / n_outside


cdef inline double log_likelihood(
    const double* probabilities, Py_ssize_t n_rows, bint complement, double* scratch
) noexcept nogil:
    """The sum of the logarithms, with probabilities clipped as scikit-learn's log_loss does."""
    cdef Py_ssize_t row = 0
    cdef f64.vec total = f64.splat(0), clipped
    for row in range(n_rows):
        scratch[row] = 1 - probabilities[row] if complement else probabilities[row]
    for row in range(n_rows, n_rows + f64.LANES):
        scratch[row] = 1
    row = 0
    while row < n_rows:
        clipped = f64.vmax(f64.splat(DBL_EPSILON), f64.load(scratch + row))
        total += f64.vlog(clipped)
        row += f64.LANES
    return f64.lane_sum(total)


cdef inline void add_fold(
    Tally* self, int fold, const double* evidence, double* state
) noexcept nogil:
    """Enter a fold. After the last one, state[0] is the score. LOG_LOSS needs probabilities."""
    if self.formula < ROC_AUC:
        add_labels(self, fold, evidence, state)
        return
    cdef Py_ssize_t n_rows = fold_size(self, fold), start = 0, count, c
    cdef const double* line
    cdef double weight
    cdef bint complement
    for c in range(self.n_classes):
        line = evidence + c * self.stride
        count = self.counts[fold * self.n_classes + c]
        weight = self.weights[fold * self.n_classes + c]
        if weight and self.formula == LOG_LOSS:
            # Of two classes, scikit-learn reads the second's probability alone.
            complement = self.n_classes == 2 and c == 0
            line += complement * self.stride + start
            state[0] += weight * log_likelihood(line, count, complement, self.inside)
        elif weight:
            memcpy(self.inside, line + start, count * sizeof(double))
            memcpy(self.outside, line, start * sizeof(double))
            memcpy(
                self.outside + start, line + start + count,
                (n_rows - start - count) * sizeof(double),
            )
            state[0] += weight * area_under_curve(self, count, n_rows - count)
        start += count


cdef inline void to_probabilities(Tally* self, Py_ssize_t n_rows, double* evidence) noexcept nogil:
    """Normalise log-likelihoods in place, rounding to 0 and 1 where scikit-learn does.

    Rows that round alike tie, which AUC can see. Of two classes, only the second's is needed.
    """
    cdef Py_ssize_t n_vectors = (n_rows + f64.LANES - 1) // f64.LANES
    cdef Py_ssize_t stride = self.stride, row, v, c
    cdef double* peaks = self.inside
    cdef f64.vec zero = f64.splat(0), one = f64.splat(1), low = f64.splat(-700)
    cdef f64.vec peak, others, leaders, total, x
    for v in range(n_vectors):
        row = v * f64.LANES
        peak = f64.load(evidence + row)
        others = zero
        for c in range(1, self.n_classes):
            peak = f64.vmax(peak, f64.load(evidence + c * stride + row))
        if self.n_classes == 2:
            x = f64.vmin(f64.load(evidence + row), f64.load(evidence + stride + row))
            others = f64.vexp(f64.vmax(x - peak, f64.splat(-100)))
        else:
            leaders = zero
            for c in range(self.n_classes):
                x = f64.vmax(f64.load(evidence + c * stride + row) - peak, f64.splat(-100))
                others += f64.where_less(x, zero, f64.vexp(x), zero)
                leaders += f64.where_less(x, zero, zero, one)
            others += leaders - one
        f64.store(peaks + row, peak)
        f64.store(self.outside + row, others)
    for v in range(n_vectors):
        row = v * f64.LANES
        others = f64.load(self.outside + row)
        total = one + others
        x = f64.vlog(total) + (others - (total - one)) / total  # log(1 + others)
        f64.store(peaks + row, f64.load(peaks + row) + x)
    for c in range(self.n_classes == 2, self.n_classes):
        for v in range(n_vectors):
            row = v * f64.LANES
            x = f64.load(evidence + c * stride + row) - f64.load(peaks + row)
            # vexp stops short of the subnormal numbers.
            total = f64.vexp(x + f64.where_less(x, low, f64.splat(100), zero))
            total *= f64.where_less(x, low, f64.splat(exp(-100)), one)
            f64.store(evidence + c * stride + row, total)
