from pdfast._kernels.common.simd32 cimport *

cdef extern from "simd.h":
    ctypedef unsigned whole "uint32_t"
    ctypedef unsigned counter "f32_ivec"

include "pairs.pxi"
