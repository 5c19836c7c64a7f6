"""Cross-validated logistic regression, fitted in float32."""

from pdfast._kernels.simd32 cimport *

include "cv_logistic.pxi"
