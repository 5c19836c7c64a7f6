"""Cross-validated Gaussian naive Bayes.

`score` serves every case, in float64. The labels of two classes need only the sign of each row's
log-odds, which `score_log_odds` finds in float32. Behind a scaler, the smoothing is the same for
every subset too, so the log-odds is a sum of one fixed term per column: `log_odds_terms` tabulates
those, and `score_sums` only adds them. `score_ranks` takes AUC from the same sums, and leaves to
float64 the pairs whose order rounding could change.
"""

import numpy as np

from libc.math cimport INFINITY, M_PI, NAN
from libc.stdint cimport uint64_t

from pdfast._kernels.common.bits cimport count_bits
from pdfast._kernels.common.simd32 cimport (
    LANES, less_mask, load, splat, store, vec, vmax, vmin, where_less,
)
from pdfast._kernels.cv cimport pairs32

from pdfast._kernels.common.layout import aligned_zeros

from pdfast._kernels.common.arena cimport Arena
from pdfast._kernels.cv.scoring cimport *

include "folded_table.pxi"
include "scoring.pxi"
include "gaussians.pxi"

cdef enum:
    WORD = 64  # rows whose predictions fill one integer
    IN_FLIGHT = 5  # vectors of log-odds summed side by side
    # Log-odds beyond which float64's probabilities may tie.
    SURE = 18
    HOPELESS = -690


def score(table, gaussians, scoring, const int[:, ::1] batch):
    """Return the score of each subset."""
    cdef Arena arena = Arena()
    cdef Folded rows
    cdef Model model
    cdef Tally tally
    table_open(&rows, table)
    model_open(&model, gaussians, batch.shape[1], arena)
    tally_open(&tally, scoring, arena)
    cdef const double[::1] log_priors = gaussians.log_priors
    cdef double* evidence = <double*>arena.take(tally.n_classes * tally.stride, sizeof(double))
    cdef double* state = <double*>arena.take(tally.state_size, sizeof(double))
    scores = np.empty(batch.shape[0])
    cdef double[::1] scores_out = scores
    cdef Py_ssize_t s
    cdef int size, fold
    with nogil:
        for s in range(batch.shape[0]):
            size = subset_size(&batch[s, 0], batch.shape[1])
            fit(&model, &batch[s, 0], size, &log_priors[0])
            memset(state, 0, tally.state_size * sizeof(double))
            for fold in range(tally.n_folds):
                predict(&model, &rows, &batch[s, 0], size, fold, evidence, tally.stride)
                add_likelihoods(&tally, fold, evidence, state)
            scores_out[s] = state[0]
    return scores


def log_odds_terms(table, gaussians, scoring):
    """Return a line per column and a last one for the priors, over the test rows of all folds.

    For AUC, a line has a second half: the magnitudes on which each term's rounding depends.
    """
    cdef Arena arena = Arena()
    cdef Folded rows
    cdef Model model
    cdef Tally tally
    table_open(&rows, table)
    model_open(&model, gaussians, 1, arena)
    tally_open(&tally, scoring, arena)
    cdef const double[::1] log_priors = gaussians.log_priors
    cdef const double* priors = &log_priors[0]
    cdef const double* no_priors = <double*>arena.take(model.n_cells, sizeof(double))
    cdef double* evidence = <double*>arena.take(2 * tally.stride, sizeof(double))
    cdef bint for_ranks = tally.formula == ROC_AUC
    cdef Py_ssize_t half = (int(scoring.counts.sum()) // WORD + 1 + for_ranks) * WORD
    terms = aligned_zeros((rows.n_columns + 1, (1 + for_ranks) * half), np.float32)
    cdef float[:, ::1] terms_out = terms
    cdef float* line
    cdef double magnitude
    cdef Py_ssize_t row, n_rows
    cdef int column, size, fold
    with nogil:
        for column in range(rows.n_columns + 1):
            size = column < rows.n_columns
            fit(&model, &column, size, no_priors if size else priors)
            line = &terms_out[column, 0]
            for fold in range(tally.n_folds):
                predict(&model, &rows, &column, size, fold, evidence, tally.stride)
                n_rows = fold_size(&tally, fold)
                for row in range(n_rows):
                    # Clipped, so that no sum is infinity less infinity.
                    line[row] = max(-1e30, min(1e30, evidence[tally.stride + row] - evidence[row]))
                # Up to SURE, this covers the rounding of a probability near 1 too.
                for row in range(n_rows if for_ranks else 0):
                    magnitude = abs(line[row]) + (1 - size) + abs(evidence[tally.stride + row]) / 4
                    line[half + row] = magnitude if magnitude < 1e29 else INFINITY  # if clipped
                line += n_rows
    return terms


cdef inline void add_lines(
    const float* a, const float* b, Py_ssize_t n_rows, float* out
) noexcept nogil:
    cdef Py_ssize_t row = 0, i
    while row < n_rows:
        for i in range(WORD // LANES):
            store(out + row + i * LANES, load(a + row + i * LANES) + load(b + row + i * LANES))
        row += WORD


cdef struct Signs:
    Py_ssize_t n_words
    uint64_t* bits  # set for each test row that is predicted to be of class 1
    int* before  # per word, the bits set in earlier words


cdef int signs_allocate(Signs* self, Py_ssize_t n_rows, Arena arena) except -1:
    self.n_words = n_rows // WORD
    self.bits = <uint64_t*>arena.take(self.n_words, sizeof(uint64_t))
    self.before = <int*>arena.take(self.n_words, sizeof(int))
    return 0


cdef inline int bits_before(Signs signs, size_t row) noexcept nogil:
    cdef uint64_t lower = (<uint64_t>1 << row % WORD) - 1
    return signs.before[row // WORD] + count_bits(signs.bits[row // WORD] & lower)


cdef inline double score_signs(
    Tally* tally, Signs signs, const float* a, const float* b
) noexcept nogil:
    """Return the score when the log-odds of the test rows of all folds are a + b."""
    cdef Py_ssize_t word, row = 0, i
    cdef uint64_t bits
    cdef vec total
    cdef int before = 0, end = 0, start, middle, fold
    cdef double state[7]
    for word in range(signs.n_words):
        bits = 0
        for i in range(WORD // LANES):
            total = load(a + word * WORD + i * LANES) + load(b + word * WORD + i * LANES)
            bits |= <uint64_t>less_mask(splat(0), total) << (i * LANES)
        signs.bits[word] = bits
        signs.before[word] = before
        before += count_bits(bits)
    memset(state, 0, sizeof(state))
    for fold in range(tally.n_folds):
        start = end
        row += tally.counts[2 * fold]
        middle = bits_before(signs, row)
        row += tally.counts[2 * fold + 1]
        end = bits_before(signs, row)
        add_binary_counts(tally, fold, middle - start, end - middle, state)
    return state[0]


cdef struct Sums:
    const float* terms
    Py_ssize_t length  # of a line
    # Line j holds the priors and j columns. Past `n_kept`, sums overwrite one line.
    float* lines
    int* columns
    Py_ssize_t n_kept, n_valid


cdef int sums_open(Sums* self, const float[:, ::1] terms, Py_ssize_t width, Arena arena) except -1:
    self.terms, self.length = &terms[0, 0], terms.shape[1]
    self.n_kept, self.n_valid = min(width, 24), 0
    self.lines = <float*>arena.take((self.n_kept + 1) * self.length, sizeof(float))
    self.columns = <int*>arena.take(self.n_kept, sizeof(int))
    memcpy(self.lines, &terms[terms.shape[0] - 1, 0], self.length * sizeof(float))
    return 0


cdef inline const float* sum_of(Sums* self, const int* subset, Py_ssize_t count) noexcept nogil:
    """Add the priors and a subset's first columns, keeping what the last subset had in common."""
    cdef Py_ssize_t j = 0, n_kept = self.n_kept, length = self.length
    while j < min(self.n_valid, count) and self.columns[j] == subset[j]:
        j += 1
    while j < count:
        add_lines(
            self.lines + min(j, n_kept) * length, self.terms + subset[j] * length, length,
            self.lines + min(j + 1, n_kept) * length,
        )
        if j + 1 < n_kept:
            self.columns[j] = subset[j]
            self.n_valid = j + 1
        j += 1
    return self.lines + min(count, n_kept) * length


def score_sums(const float[:, ::1] terms, scoring, const int[:, ::1] batch):
    """Return the score of each subset, from `log_odds_terms`. The scoring must be of labels."""
    cdef Arena arena = Arena()
    cdef Tally tally
    cdef Sums sums
    cdef Signs signs
    tally_open(&tally, scoring, arena)
    sums_open(&sums, terms, batch.shape[1], arena)
    signs_allocate(&signs, sums.length, arena)
    scores = np.empty(batch.shape[0])
    cdef double[::1] scores_out = scores
    cdef const int* subset
    cdef Py_ssize_t last, s
    with nogil:
        for s in range(batch.shape[0]):
            subset = &batch[s, 0]
            last = subset_size(subset, batch.shape[1]) - 1
            scores_out[s] = score_signs(
                &tally, signs, sum_of(&sums, subset, last), &terms[subset[last], 0]
            )
    return scores


cdef inline void bound_log_odds(
    const float* a, const float* b, Py_ssize_t half, int size, pairs32.Intervals out
) noexcept nogil:
    """Enclose a + b. Rows whose probabilities may tie get intervals that overlap."""
    cdef vec rounding = splat((size + 3) * <float>2.0 ** -24), total, error, least, most
    cdef vec sure = splat(SURE), hopeless = splat(HOPELESS)
    cdef Py_ssize_t row = 0
    while row < out.length:
        total = load(a + row) + load(b + row)
        error = rounding * (load(a + half + row) + load(b + half + row))
        least, most = vmin(total - error, sure), vmax(total + error, hopeless)
        store(out.low + row, where_less(least, hopeless, splat(-INFINITY), least))
        store(out.high + row, where_less(sure, most, splat(INFINITY), most))
        row += LANES


cdef bint count_sure_rows(
    Tally* tally, const int* n_rows, const float* high, double* evidence, Py_ssize_t* counts
) noexcept nogil:
    """If all the pairs left uncounted are of rows past SURE, count them from `evidence`."""
    cdef Py_ssize_t n_zeros = 0, n_sure = 0, stride = tally.stride, row
    for row in range(n_rows[0] + n_rows[1]):
        n_sure += high[row] == INFINITY
    for row in range(n_rows[0]):
        n_zeros += high[row] == INFINITY
    if counts[0] + counts[1] + n_zeros * (n_sure - n_zeros) < <Py_ssize_t>n_rows[0] * n_rows[1]:
        return False
    n_sure = 0
    for row in range(n_rows[0] + n_rows[1]):
        evidence[n_sure], evidence[stride + n_sure] = evidence[row], evidence[stride + row]
        n_sure += high[row] == INFINITY
    to_probabilities(tally, n_sure, evidence)
    evidence += stride
    pairs64.count_pairs(
        pairs64.Intervals(evidence, evidence, n_zeros),
        pairs64.Intervals(evidence + n_zeros, evidence + n_zeros, n_sure - n_zeros), counts,
    )
    return True


def score_ranks(const float[:, ::1] terms, table, gaussians, scoring, const int[:, ::1] batch):
    """Return the AUC of each subset, from `log_odds_terms`."""
    cdef Arena arena = Arena()
    cdef Folded rows
    cdef Model model
    cdef Tally tally
    cdef Sums sums
    table_open(&rows, table)
    model_open(&model, gaussians, batch.shape[1], arena)
    tally_open(&tally, scoring, arena)
    sums_open(&sums, terms, batch.shape[1], arena)
    cdef const double[::1] log_priors = gaussians.log_priors
    cdef double* evidence = <double*>arena.take(2 * tally.stride, sizeof(double))
    cdef float* low = <float*>arena.take(tally.stride, sizeof(float))
    cdef float* high = <float*>arena.take(tally.stride, sizeof(float))
    scores = np.zeros(batch.shape[0])
    cdef double[::1] scores_out = scores
    cdef const int* subset
    cdef const float* others
    cdef Py_ssize_t start, s
    cdef int size, fold
    cdef const int* n_rows
    cdef Py_ssize_t counts[2]
    cdef bint fitted
    with nogil:
        for s in range(batch.shape[0]):
            subset = &batch[s, 0]
            size = subset_size(subset, batch.shape[1])
            others, start, fitted = sum_of(&sums, subset, size - 1), 0, False
            for fold in range(tally.n_folds):
                n_rows, counts[0], counts[1] = tally.counts + 2 * fold, 0, 0
                bound_log_odds(
                    others + start, &terms[subset[size - 1], start], sums.length // 2, size,
                    pairs32.Intervals(low, high, n_rows[0] + n_rows[1]),
                )
                start += n_rows[0] + n_rows[1]
                if not tally.weights[2 * fold + 1]:
                    continue
                if few_pairs(n_rows[1], n_rows[0]):
                    pairs32.count_pairs(
                        pairs32.Intervals(low, high, n_rows[0]),
                        pairs32.Intervals(low + n_rows[0], high + n_rows[0], n_rows[1]), counts,
                    )
                if counts[0] + counts[1] < <Py_ssize_t>n_rows[0] * n_rows[1]:
                    if not fitted:
                        fit(&model, subset, size, &log_priors[0])
                        fitted = True
                    predict(&model, &rows, subset, size, fold, evidence, tally.stride)
                    if not (counts[0] and count_sure_rows(&tally, n_rows, high, evidence, counts)):
                        add_likelihoods(&tally, fold, evidence, &scores_out[s])
                        continue
                scores_out[s] += tally.weights[2 * fold + 1] * share_of_pairs(
                    counts, n_rows[1], n_rows[0]
                )
    return scores


cdef inline void write_log_odds(
    const Model* model, const int* subset, int size, int fold, const float* values,
    Py_ssize_t stride, Py_ssize_t n_rows, float* log_odds_out,
) noexcept nogil:
    cdef Py_ssize_t cell = 2 * fold, row = 0, i, j
    cdef const double* means
    cdef const double* precisions
    cdef vec x, from_first, from_second
    cdef vec totals[IN_FLIGHT]
    while row < n_rows:
        for i in range(IN_FLIGHT):
            totals[i] = splat(<float>(model.constants[cell + 1] - model.constants[cell]))
        for j in range(size):
            means = model.means + subset[j] * model.n_cells + cell
            precisions = model.precisions + j * model.n_cells + cell
            for i in range(IN_FLIGHT):
                x = load(values + subset[j] * stride + row + i * LANES)
                from_first = x - splat(<float>means[0])
                from_second = x - splat(<float>means[1])
                totals[i] += from_first * splat(<float>precisions[0]) * from_first
                totals[i] -= from_second * splat(<float>precisions[1]) * from_second
        for i in range(IN_FLIGHT):
            store(log_odds_out + row + i * LANES, totals[i])
        row += IN_FLIGHT * LANES


def score_log_odds(const float[:, ::1] values, gaussians, scoring, const int[:, ::1] batch):
    """Return the score of each subset. The scoring must be of labels, and of two classes.

    `values` has a line per column, over the test rows of all folds and two words of padding.
    """
    cdef Arena arena = Arena()
    cdef Model model
    cdef Tally tally
    cdef Signs signs
    cdef Py_ssize_t stride = values.shape[1], start, n_rows, s
    model_open(&model, gaussians, batch.shape[1], arena)
    tally_open(&tally, scoring, arena)
    signs_allocate(&signs, stride - WORD, arena)
    cdef const double[::1] log_priors = gaussians.log_priors
    cdef float* log_odds = <float*>arena.take(stride, sizeof(float))
    cdef const float* zeros = <float*>arena.take(stride, sizeof(float))
    scores = np.empty(batch.shape[0])
    cdef double[::1] scores_out = scores
    cdef int size, fold
    with nogil:
        for s in range(batch.shape[0]):
            size = subset_size(&batch[s, 0], batch.shape[1])
            fit(&model, &batch[s, 0], size, &log_priors[0])
            start = 0
            for fold in range(tally.n_folds):
                n_rows = fold_size(&tally, fold)
                write_log_odds(
                    &model, &batch[s, 0], size, fold, &values[0, start], stride, n_rows,
                    log_odds + start,
                )
                start += n_rows
            scores_out[s] = score_signs(&tally, signs, log_odds, zeros)
    return scores
