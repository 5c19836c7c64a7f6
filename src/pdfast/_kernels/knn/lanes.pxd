# The vector primitives of neighbours.h, which documents them.

from libc.stdint cimport int16_t, int32_t

from pdfast._kernels.common.simd32 cimport vec

cdef extern from "neighbours.h" nogil:
    enum: TILE "tile_queries"
    enum: BYTE_LIMIT "byte_limit"
    enum: QUICK_BYTES "has_byte_products"
    ctypedef int ivec "i32_vec"

    ivec isplat "i32_splat"(int32_t x)
    ivec iload "i32_load"(const void* source)
    ivec load_int16(const int16_t* source)
    void istore "i32_store"(void* target, ivec v)
    void store_int16(int16_t* target, ivec v)
    vec to_floats "i32_to_floats"(ivec v)
    ivec nearest_ints(vec v)
    ivec imax "i32_max"(ivec a, ivec b)
    ivec half_max(ivec a, ivec b)
    ivec pair_products(ivec a, ivec b)
    ivec add_byte_products(ivec sums, ivec a, ivec b)
    float lane_max "f32_lane_max"(vec v)
    void prefetch "simd_prefetch"(const void* address, int n_vectors)
