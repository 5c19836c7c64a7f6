"""Exact search over subsets: a tree walk, and the bounds that it asks.

The walk (tree_walk.pyx) splits *families* of subsets and knows no loss. A criterion's `Bound` looks
for a *certificate*, a lower bound on the loss that is linear in the subset, and pruning.pyx works
out what that rules out. The proof of exactness is those two files and the ones that make
certificates: logistic_dual.pxi, scan.pxi and leaves.pxi for classes, and the squares_* files for
least squares. The files below only look for good dual points, and can cost time, never an answer.

narrow.pxi, anchors.pxi   A Newton fit on all of a family's columns, forecast from saved Hessians.
no_ridge.pxi              The same under AIC, BIC and EBIC, where a dual point must have g = 0.
wide.pxi                  The perspective relaxation of a family of any width. relaxation.pxi solves
                          it on the columns of working_set.pxi; branching.pxi says where to split.

subset_fits.pxi and portable_squares.pyx fit listed subsets in float64, and give every ranked score.
Modules named portable_* are built once, so they give the same bits on every processor.

Branch and bound on subsets is from Furnival and Wilson (1974), "Regressions by leaps and bounds".
The perspective relaxation is the one of L0BnB (Hazimeh, Mazumder and Saab 2022) and El0ps.
"""

from pdfast._kernels import add_builds

add_builds(__path__)
