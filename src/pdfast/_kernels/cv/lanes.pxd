from pdfast._kernels.common.simd32 cimport vec

cdef extern from "lanes.h" nogil:
    # vmin and vmax for numbers that are not negative. Those sort as integers do, and processors
    # compare twice as many integers a cycle.
    vec nearer "cv_nearer"(vec a, vec b)
    vec farther "cv_farther"(vec a, vec b)
    void hold "cv_hold"(vec v)  # in a register
