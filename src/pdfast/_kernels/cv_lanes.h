/* Primitives that only the cross-validation kernels need. cv_lanes.pxd documents them. */
#ifndef PDFAST_CV_LANES_H
#define PDFAST_CV_LANES_H

#include "simd.h"

#if SIMD_BYTES >= 32
#define AS_INTEGERS(operation, a, b) \
    (f32_vec) SIMD_JOIN(X86_PREFIX, operation, _epi32)((integers)(a), (integers)(b))
typedef long long integers __attribute__((vector_size(SIMD_BYTES)));
SIMD_INLINE f32_vec cv_nearer(f32_vec a, f32_vec b) { return AS_INTEGERS(min, a, b); }
SIMD_INLINE f32_vec cv_farther(f32_vec a, f32_vec b) { return AS_INTEGERS(max, a, b); }
SIMD_INLINE int cv_count_bits(uint64_t bits) { return __builtin_popcountll(bits); }
#else
SIMD_INLINE f32_vec cv_nearer(f32_vec a, f32_vec b) { return f32_min(a, b); }
SIMD_INLINE f32_vec cv_farther(f32_vec a, f32_vec b) { return f32_max(a, b); }
SIMD_INLINE int cv_count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555u;
    bits = (bits & 0x3333333333333333u) + (bits >> 2 & 0x3333333333333333u);
    return (int)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
}
#endif

#ifdef __GNUC__
SIMD_INLINE int cv_lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
#else
SIMD_INLINE int cv_lowest_bit(uint64_t bits) { return cv_count_bits(~bits & (bits - 1)); }
#endif

#endif
