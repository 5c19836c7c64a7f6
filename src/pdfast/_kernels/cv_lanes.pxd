from libc.stdint cimport uint64_t

from pdfast._kernels.simd32 cimport vec

cdef extern from "cv_lanes.h" nogil:
    # vmin and vmax for numbers that are not negative. Those sort as integers do, and processors
    # compare twice as many integers a cycle.
    vec nearer(vec a, vec b)
    vec farther(vec a, vec b)
    int count_bits(uint64_t bits)
