/* Primitives that only the cross-validation kernels need. Their Cython declarations document them. */
#ifndef PDFAST_CV_LANES_H
#define PDFAST_CV_LANES_H

#include "simd.h"

#ifdef X86_PREFIX
#define cv_hold(v) __asm__("" : "+v"(v))
#else
#define cv_hold(v)
#endif

#if SIMD_BYTES
#define cv_count_less(counts, a, b) ((counts) - (__typeof__(counts))((a) < (b)))
#else
#define cv_count_less(counts, a, b) ((counts) + ((a) < (b)))
#endif

#if SIMD_BYTES >= 32
#define AS_INTEGERS(operation, a, b) \
    (f32_vec) SIMD_JOIN(X86_PREFIX, operation, _epi32)((integers)(a), (integers)(b))
typedef long long integers __attribute__((vector_size(SIMD_BYTES)));
SIMD_INLINE f32_vec cv_nearer(f32_vec a, f32_vec b) { return AS_INTEGERS(min, a, b); }
SIMD_INLINE f32_vec cv_farther(f32_vec a, f32_vec b) { return AS_INTEGERS(max, a, b); }
#else
SIMD_INLINE f32_vec cv_nearer(f32_vec a, f32_vec b) { return f32_min(a, b); }
SIMD_INLINE f32_vec cv_farther(f32_vec a, f32_vec b) { return f32_max(a, b); }
#endif

#endif
