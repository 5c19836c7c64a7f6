"""Cross-validated k-nearest neighbours.

A float32 filter finds each test row's smallest distances to each class. Nearly always, they settle
the vote by more than their rounding. Any other row is in doubt: the training rows that could be
its neighbours are measured in float64, by KNNClassifier's arithmetic and rule for ties. So a score
does not depend on how the filter's sums were ordered, or shared between subsets.

On many standardised columns, the filter takes euclidean totals from dot products, under the tag
Angular. That is half the arithmetic, for a wider margin.

A continuous target is one class. Its totals carry their rows' places in their last bits, so that a
list names the neighbours, unless the next row is within rounding of the last.
"""

import numpy as np

from libc.math cimport INFINITY, NAN, pow

from pdfast._kernels.knn cimport distances
from pdfast._kernels.knn.distances cimport (
    Angular, Chebyshev, Euclidean, Hamming, Manhattan, Metric, Minkowski, combine, share_votes,
    term,
)
from pdfast._kernels.knn.neighbour_exact cimport exact_distance, write_direction
from pdfast._kernels.common.simd32 cimport *

from pdfast._kernels.common.arena cimport Arena
from pdfast._kernels.cv.scoring cimport *

include "folded_table.pxi"
include "scoring.pxi"
include "errors.pxi"
include "sharing.pxi"
include "knn_filter.pxi"
include "knn_exact.pxi"

cdef enum:
    SETTLED = -1  # in `limits`
    MANY = 24  # columns
    MOST_TILES = 16


cdef struct Work:
    Folded table
    Tally tally
    Losses losses  # for a continuous target
    Sharing sharing
    Panels panels
    Exact exact
    int k
    bint by_majority  # two classes and only labels wanted: half of each list will do
    bint by_products
    # Rounding can bring no row level with a total t from beyond stretch t + reach o + floor, where
    # o is the test row's total against the origin.
    float stretch, reach, floor
    float weight_power  # turns a total into 1 / distance, up to a factor
    # The training rows of the fold: each class padded, then ROWS rows at the origin.
    const int* counts
    Py_ssize_t* class_starts
    float* starts  # per row, its total before any column: infinite for padding
    int n_totals
    float* totals
    float* length_totals
    Py_ssize_t n_tiles  # that pass through the steps together
    double* unit_rows  # under cosine and correlation, the fold in float64
    # Per tile and subset, a list per class and one for the origin.
    int length
    vec* lists
    vec* merged
    # Per subset and test row.
    Py_ssize_t n_votes
    float* votes  # a line per class, or the totals that name the neighbours
    float* limits  # for a row in doubt, the largest total that a neighbour can have
    double* states
    double* evidence


cdef void enter_fold(Work* self, int fold) noexcept nogil:
    """Gather the chunk's columns."""
    cdef int n_classes = self.table.n_classes, c, slot
    cdef const int* counts = self.table.train_counts + fold * n_classes
    cdef Py_ssize_t row, stride = self.panels.stride
    cdef float* line
    self.counts = counts
    for row in range(self.panels.test - self.panels.train):
        self.starts[row] = INFINITY
    for c in range(n_classes):
        self.class_starts[c + 1] = self.class_starts[c] + (counts[c] + ROWS - 1) // ROWS * ROWS
        memset(self.starts + self.class_starts[c], 0, counts[c] * sizeof(float))
    row = self.class_starts[n_classes]
    memset(self.starts + row, 0, ROWS * sizeof(float))
    exact_enter_fold(&self.exact, &self.table, fold, self.class_starts)

    for slot in range(self.sharing.n_slots):
        line = self.panels.train + slot * stride
        for c in range(n_classes):
            row = self.class_starts[c] + counts[c]
            memset(line + row, 0, (ROWS - 1 if c < n_classes - 1 else 2 * ROWS) * sizeof(float))
            gather_runs(
                &self.table, fold, first_run(&self.table, fold, TRAIN, c),
                first_run(&self.table, fold, TRAIN, c + 1), self.sharing.columns[slot],
                line + self.class_starts[c],
            )
        line = self.panels.test + slot * stride
        gather(&self.table, fold, TEST, self.sharing.columns[slot], line)
    memset(self.panels.train + self.sharing.n_slots * stride, 0, stride * sizeof(float))


include "knn_angular.pxi"


cdef inline vec widen(const Work* self, vec total, vec origin) noexcept nogil:
    cdef vec limit = splat(self.stretch) * total + splat(self.reach) * origin + splat(self.floor)
    # Powers saturate up there.
    return where_less(limit + origin, splat(1e36), limit, splat(INFINITY))


cdef vec weighted_lead(Work* self, const vec* lists, vec limit, float* votes_out) noexcept nogil:
    """Weigh the votes within the limit. Return the least that the winner can be ahead by."""
    cdef Py_ssize_t apart = 2 * self.length, c, i
    cdef vec zero = splat(0), origin = lists[self.table.n_classes * apart]
    cdef vec power = splat(self.weight_power), winner = zero, highest = zero, runner_up = zero
    cdef vec floor = splat(self.floor), total, far, near, heaviest, least, most
    for c in range(self.table.n_classes):
        least = zero
        most = zero
        for i in range(self.k):
            total = lists[c * apart + 2 * i]
            far = widen(self, total, origin)
            near = total + total - far
            heaviest = where_less(floor, near, vexp(power * vlog(near)), splat(INFINITY))
            least += where_less(limit, total, zero, vexp(power * vlog(far)))
            most += where_less(limit, total, zero, heaviest)
        store(votes_out + c * self.tally.stride, least)
        winner = vmax(winner, least)
        runner_up = vmax(runner_up, vmin(highest, most))
        highest = vmax(highest, most)
    return winner - splat(1.001) * runner_up


cdef inline vec deciding_total(const Work* self, const vec* lists, int c) noexcept nogil:
    """Where a class has its majority. The nearer wins, and the first needs only half the votes."""
    return lists[2 * (self.length + self.k // 2 if c else (self.k + 1) // 2 - 1)]


cdef void settle(Work* self, const vec* lists, float* votes_out, float* limits_out) noexcept nogil:
    """Turn one vector of test rows' lists into votes, where rounding leaves no doubt."""
    cdef Py_ssize_t n_classes = self.table.n_classes, stride = self.tally.stride, c, i
    cdef Py_ssize_t k = self.k, apart = 2 * self.length
    cdef vec zero = splat(0), one = splat(1), origin = lists[n_classes * apart]
    cdef vec first, second, limit, verdict, votes, n_within = zero
    if self.by_majority:
        first, second = deciding_total(self, lists, 0), deciding_total(self, lists, 1)
        store(votes_out, where_less(first, second, one, zero))
        store(votes_out + stride, where_less(first, second, zero, one))
        first, second = nearer(first, second), farther(first, second)
        limit = widen(self, second, origin)
        store(limits_out, where_less(widen(self, first, origin), second, splat(SETTLED), limit))
        return
    if self.exact.targets != NULL:
        verdict = limit = widen(self, lists[2 * (k - 1)], origin)
        if self.panels.place_mask:
            for i in range(k):
                store(votes_out + i * stride, lists[2 * i])
            verdict = where_less(limit, lists[2 * k], splat(SETTLED), limit)
        store(limits_out, verdict)
        return
    for i in range(k):
        self.merged[2 * i] = lists[2 * i]
    for c in range(1, n_classes):
        for i in range(k):
            insert(self.merged, k, lists[c * apart + 2 * i])
    limit = widen(self, self.merged[2 * (k - 1)], origin)
    for c in range(n_classes):
        votes = zero
        for i in range(k):
            votes += where_less(limit, lists[c * apart + 2 * i], zero, one)
        store(votes_out + c * stride, votes)
        n_within += votes
    verdict = where_less(n_within, splat(k + 1), splat(SETTLED), limit)
    if self.exact.by_distance and self.tally.formula < ROC_AUC:
        verdict = where_less(zero, weighted_lead(self, lists, limit, votes_out), verdict, limit)
    elif self.exact.by_distance:
        verdict = limit  # Probabilities need every digit of the distances.
    store(limits_out, verdict)


include "knn_tiles.pxi"


cdef inline double mean_of_places(const Work* self, const float* totals) noexcept nogil:
    cdef double total = 0
    cdef unsigned bits
    cdef Py_ssize_t i
    for i in range(self.k):
        memcpy(&bits, totals + i * self.tally.stride, sizeof(float))
        bits &= self.panels.place_mask
        total += self.exact.targets[self.exact.sources[self.exact.ranks[bits]]]
    return total / self.k


cdef void finish_fold(
    Metric metric, Work* self, int fold, Py_ssize_t s, const int* subset, int size
) noexcept nogil:
    """Decide a subset's rows in doubt, and enter the fold."""
    cdef Py_ssize_t n_classes = self.table.n_classes, stride = self.tally.stride, row, c, j
    cdef Py_ssize_t n_rows = fold_size(&self.tally, fold), n_train = self.class_starts[n_classes]
    cdef const float* limits = self.limits + s * stride
    cdef double* state = self.states + s * self.tally.state_size
    cdef double loss = 0
    cdef int n_doubts = 0
    cdef const float* votes = self.votes + s * self.n_votes * stride
    if self.panels.place_mask:
        for row in range(n_rows):
            if limits[row] == SETTLED:
                self.evidence[row] = mean_of_places(self, votes + row)
    else:
        for c in range(n_classes):
            for row in range(n_rows):
                self.evidence[c * stride + row] = <double>votes[c * stride + row] / self.k
    for row in range(n_rows):
        n_doubts += limits[row] != SETTLED
    if n_doubts:
        exact_enter_subset(&self.exact, subset, size)
        for j in range(size):
            self.exact.slots[j] = self.sharing.slot_of[subset[j]]
        for row in range(n_rows):
            if limits[row] != SETTLED:
                filter_row(
                    metric, &self.panels, self.exact.slots, size, row, n_train, self.starts,
                    self.exact.filtered,
                )
                vote_exactly(&self.exact, row, limits[row], self.evidence + row, stride)
    if self.exact.targets == NULL:
        add_fold(&self.tally, fold, self.evidence, state)
        return
    for row in range(n_rows):
        loss += row_loss(
            &self.losses, self.evidence[row] - self.exact.targets[self.exact.test_sources[row]]
        )
    state[0] += fold_term(&self.losses, fold, loss)


cdef void score_chunk(
    Metric metric, Work* self, const int* subsets, int n_subsets, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t row, n_rows, count, s
    cdef int fold
    cdef bint by_products
    bound_rounding(self, width)
    memset(self.states, 0, n_subsets * self.tally.state_size * sizeof(double))
    for fold in range(self.tally.n_folds):
        enter_fold(self, fold)
        if self.unit_rows != NULL:
            project_fold(self, fold)
            if rows_look_alike(self, fold):
                self.states[0] = NAN
                return
        by_products = self.by_products and products_will_do(self, fold, n_subsets)
        row, n_rows = 0, fold_size(&self.tally, fold)
        while row < n_rows:
            count = min(self.n_tiles * TILE, n_rows - row)
            if by_products:
                filter_tiles(Angular(2), self, row, count, n_subsets)
            else:
                filter_tiles(metric, self, row, count, n_subsets)
            row += count
        for s in range(n_subsets):
            finish_fold(
                metric, self, fold, s, subsets + s * width, subset_size(subsets + s * width, width)
            )


cdef void bound_rounding(Work* self, Py_ssize_t width) noexcept nogil:
    """Set the margins of `widen`, for the chunk's steps.

    A total is the p-th power of a length r. Rounding the coordinates moves r by e, at most a few
    ulps of r and of the test row's own length, and for any t > 0,
    (r + e)^p <= (1 + t)^(p - 1) r^p + (1 + 1 / t)^(p - 1) e^p. For p <= 1, both factors are 1.

    From dot products, a total t is off by `summing` times the two rows' squared lengths, which
    come to at most 3 o + 2 t. Of two totals, each may be off.
    """
    cdef int code = self.exact.code
    cdef double p = 2, ulp = 2.0 ** -23, t = 2e-5
    if code in (distances.MANHATTAN, distances.CHEBYSHEV, distances.HAMMING):
        p = 1
    elif code == distances.MINKOWSKI:
        p = self.exact.p
    cdef double moved = pow(4 * ulp, p), excess = max(p - 1, 0)
    cdef double depth = max(self.sharing.depth, min(width, PIECE + width // PIECE) + 1)
    cdef double summing = ulp * (depth + 8 * p + 8) + 1e-4 * (code == distances.MINKOWSKI)
    cdef double cancelling = 2 * summing if self.by_products else 0
    cdef double reach = 8 * ulp * pow(4 * ulp * (1 + 1 / t), excess) if p > 1 else 4 * moved
    cdef double places = pow(1 + (self.panels.place_mask + 2) * ulp, 2)
    if not self.panels.place_mask:
        places = 1
    self.stretch = <float>(places * pow(1 + t, excess) * (1 + summing + 4 * moved + 2 * cancelling))
    self.reach = <float>(places * max(reach + 3 * cancelling, 1e-37))
    self.weight_power = <float>(-1 if code in (distances.COSINE, distances.CORRELATION) else -1 / p)
    self.floor = <float>(2 * width * pow(1e-36, min(p, 1)))


cdef int work_open(
    Work* self, table, scoring, int chunk, Py_ssize_t width, bint standardised, Arena arena
) except -1:
    table_open(&self.table, table)
    tally_open(&self.tally, scoring, arena)
    cdef Py_ssize_t n_classes = self.table.n_classes, stride = self.tally.stride
    cdef Py_ssize_t n_slots = min(self.table.n_columns, chunk * width)
    cdef Py_ssize_t n_rows = self.table.largest_training_set + (n_classes + 2) * ROWS
    n_rows = (n_rows + 63) // 64 * 64
    exact_allocate(&self.exact, n_rows + 16, stride, width, arena)
    sharing_allocate(&self.sharing, self.table.n_columns, n_slots, chunk * width, arena)
    self.k = self.exact.k
    cdef bint needs_shares = self.tally.formula >= ROC_AUC or self.exact.by_distance
    self.by_majority = n_classes == 2 and not needs_shares
    self.length = list_length(self.k // 2 + 1 if self.by_majority else self.k)
    self.n_votes = n_classes
    # Weights need every digit of the distances, which leaves every row in doubt.
    if self.exact.targets != NULL and not needs_shares and self.k <= 32 and n_rows < 1 << 20:
        self.panels.place_mask = (1 << (<object>n_rows).bit_length()) - 1
        self.length, self.n_votes = max(6, self.k + 1), self.k

    # An odd number of cache lines a column spreads them over the cache.
    cdef Py_ssize_t line = (n_rows + stride + 63) // 64 * 64 + 16
    self.n_tiles = 1 if width < MANY else MOST_TILES
    self.panels.stride = line
    self.panels.train = <float*>arena.take((n_slots + 1 + chunk) * line, sizeof(float))
    self.panels.test = self.panels.train + n_rows
    self.class_starts = <Py_ssize_t*>arena.take(n_classes + 1, sizeof(Py_ssize_t))
    self.starts = <float*>arena.take(line, sizeof(float))
    self.by_products = standardised and width >= MANY and self.exact.code == distances.EUCLIDEAN
    if self.exact.code in (distances.COSINE, distances.CORRELATION):
        self.unit_rows = <double*>arena.take((width + 2) * max(n_rows, stride), sizeof(double))
    cdef Py_ssize_t n_lists = self.n_tiles * chunk * (n_classes + 1)
    self.lists = <vec*>arena.take(n_lists * 2 * self.length, sizeof(vec))
    self.merged = <vec*>arena.take(2 * self.k, sizeof(vec))
    self.votes = <float*>arena.take(chunk * self.n_votes * stride, sizeof(float))
    self.limits = <float*>arena.take(chunk * stride, sizeof(float))
    self.states = <double*>arena.take(chunk * self.tally.state_size, sizeof(double))
    self.evidence = <double*>arena.take(n_classes * stride, sizeof(double))
    return 0


cdef int allocate_totals(Work* self, Arena arena) except -1:
    self.n_totals = max(self.sharing.n_totals, 2 * self.n_totals)
    self.totals = <float*>arena.take(self.n_totals * BLOCK * TILE, sizeof(float))
    if self.by_products:
        self.length_totals = <float*>arena.take(self.n_totals * self.panels.stride, sizeof(float))
    return 0


def score(
    table, scoring, const int[:, ::1] batch, int code, double p, int k, bint by_distance,
    bint standardised, const int[:, ::1] ranks, const double[:, ::1] centres,
    const double[:, ::1] scales, errors=None,
):
    """Return the score of each subset: NaN where an angular distance cannot tell rows apart.

    With `errors`, return their totals instead. `scoring` then gives only the folds' sizes.
    """
    cdef double[::1] targets
    cdef Arena arena = Arena()
    cdef Work work
    cdef Py_ssize_t width = batch.shape[1], first = 0, s
    cdef int n_subsets
    # A row's direction depends on all its columns, so angular distances share nothing.
    cdef int chunk = 1 if code in (distances.COSINE, distances.CORRELATION) else CHUNK
    chunk = max(1, min(chunk, batch.shape[0]))
    memset(&work, 0, sizeof(Work))
    work.exact.code, work.exact.p, work.exact.k, work.exact.by_distance = code, p, k, by_distance
    work.exact.all_ranks = &ranks[0, 0]
    work.exact.all_centres, work.exact.all_scales = &centres[0, 0], &scales[0, 0]
    if errors is not None:
        # On this grid, sums of k targets are exact, and so the same in any order.
        values = errors.y[np.argsort(table.positions)] - np.median(errors.y)
        step = np.spacing(2 * k * np.abs(values).max())
        targets = np.rint(values / step) * step
        work.exact.targets = &targets[0]
        losses_open(&work.losses, errors)
    work_open(&work, table, scoring, chunk, width, standardised, arena)
    scores = np.empty(batch.shape[0])
    cdef double[::1] scores_out = scores
    cdef const int* subsets
    with nogil:
        while first < batch.shape[0]:
            n_subsets = min(chunk, batch.shape[0] - first)
            subsets = &batch[first, 0]
            share(&work.sharing, subsets, n_subsets, width)
            if work.sharing.n_totals > work.n_totals:
                with gil:
                    allocate_totals(&work, arena)
            if code == distances.MANHATTAN:
                score_chunk(Manhattan(1), &work, subsets, n_subsets, width)
            elif code == distances.CHEBYSHEV:
                score_chunk(Chebyshev(1), &work, subsets, n_subsets, width)
            elif code == distances.HAMMING:
                score_chunk(Hamming(1), &work, subsets, n_subsets, width)
            elif code == distances.MINKOWSKI:
                score_chunk(Minkowski(work.exact.p), &work, subsets, n_subsets, width)
            else:
                score_chunk(Euclidean(2), &work, subsets, n_subsets, width)
            for s in range(n_subsets):
                scores_out[first + s] = work.states[s * work.tally.state_size]
            first += n_subsets
    return scores
