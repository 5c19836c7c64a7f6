"""Cross-validated scores of whole batches of subsets.

folded_table       One copy of the table for all folds, sorted so that each side is a few runs.
scoring*           Every scoring is a weighted sum over folds and classes, or a pooled count.
errors*            Likewise for a continuous target: a weighted sum of the folds' losses.
linear             Linear and ridge regression from each fold's Gram matrices.
logistic_folds     Newton's method for a few columns (newton.pxi), else L-BFGS (lbfgs.pxi).
logistic_wide      Many columns: folds step together (products.pxi) over one copy (shared_table.py),
                   under a low-rank preconditioner (sketch.pxi), until their labels are settled.
                   Far more columns than rows: they step on the rows' products (row_space.pxi).
naive_bayes        A term per column, fitted once and then only added. AUC counts the pairs whose
                   float32 order is sure (pairs.pxi), and float64 the rest (gaussians.pxi).
knn                A float32 filter (knn_filter.pxi, knn_tiles.pxi) settles most votes, and float64
                   the rest (knn_exact.pxi). Subsets share their common columns' sums (sharing.pxi).

A subset's score never depends on its batch, so threads and workers all give one ranking.

Sources: Nocedal and Wright, Numerical Optimization (2006), algorithm 7.4, for L-BFGS; Chan, Golub
and LeVeque, Algorithms for computing the sample variance (1983), for moments.pyx.
"""

from pdfast._kernels import add_builds

add_builds(__path__)
