"""The exact k nearest neighbours, by filter and refinement.

A filter, in float32, int16 or bytes, totals the columns for a tile of queries and rows in
registers, and compares the totals with each query's limit. The limit allows for all of the filter's
rounding, so a row that reaches it cannot be among the k nearest. The few rows below it are measured
in float64, and those distances decide. On few columns, a k-d tree skips whole boxes by that limit.

distances, neighbour_exact   The formulas, the float64 distance and the vote. ../cv uses them too.
neighbour_forms, _rounding   A row as the filter reads it, with the bound; how coarse it may be.
neighbour_index, _layout     The training rows in those forms, in panels, and the tree.
neighbours, _filter          The scan and the descent; the totals of a panel.
neighbour_selection          The limits that make the filter safe (`tighten`).
neighbour_estimates          The k nearest long rows in any order, mostly without measuring them.

Sources: Seidl and Kriegel, Optimal multi-step k-nearest neighbor search (1998); Friedman, Bentley
and Finkel, An algorithm for finding best matches in logarithmic expected time (1977).
"""

from pdfast._kernels import add_builds

add_builds(__path__)
