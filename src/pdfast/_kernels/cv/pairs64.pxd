from pdfast._kernels.common.simd64 cimport *

cdef extern from "simd.h":
    ctypedef unsigned whole "uint64_t"
    ctypedef unsigned counter "f64_ivec"

include "pairs.pxi"
