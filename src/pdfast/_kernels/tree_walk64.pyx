"""The bounded search in float64."""

from pdfast._kernels.simd64 cimport *

include "tree_walk.pxi"
