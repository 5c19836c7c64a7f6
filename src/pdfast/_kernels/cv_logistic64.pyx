"""Cross-validated logistic regression, fitted in float64."""

from pdfast._kernels.simd64 cimport *

include "cv_logistic.pxi"
