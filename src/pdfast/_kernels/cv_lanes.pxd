from libc.stdint cimport uint64_t

from pdfast._kernels.simd32 cimport vec

cdef extern from "cv_lanes.h" nogil:
    # vmin and vmax for numbers that are not negative. Those sort as integers do, and processors
    # compare twice as many integers a cycle.
    vec nearer "cv_nearer"(vec a, vec b)
    vec farther "cv_farther"(vec a, vec b)
    int count_bits "cv_count_bits"(uint64_t bits)
    int lowest_bit "cv_lowest_bit"(uint64_t bits)  # its position; some bit must be set
