/* The primitives that the neighbour search needs beyond simd.h. */
#ifndef PDFAST_NEIGHBOURS_H
#define PDFAST_NEIGHBOURS_H

#include "simd.h"

/* The queries whose totals stay in registers together. AVX-512 has 32 registers, AVX2 has 16. */
enum { tile_queries = SIMD_BYTES == 64 ? 6 : 5 };

/* The first `count` lanes from memory, and zeros in the others. */
SIMD_INLINE f64_vec load_first(const double *from, int count) {
#if SIMD_BYTES == 64
    return _mm512_maskz_loadu_pd((1u << count) - 1, from);
#elif SIMD_BYTES == 32
    __m256i wanted = _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_setr_epi64x(0, 1, 2, 3));
    return _mm256_maskload_pd(from, wanted);
#else
    double x[f64_lanes];
    for (int i = 0; i < f64_lanes; i++) x[i] = i < count ? from[i] : 0;
    return f64_load(x);
#endif
}

/* As many int32 lanes as float32 ones. A lane holds a sum, two int16 halves, or four bytes. */
#if SIMD_BYTES
typedef int32_t i32_vec __attribute__((vector_size(SIMD_BYTES)));
#define i32_to_floats(v) __builtin_convertvector(v, f32_vec)
#define f32_to_ints(v) __builtin_convertvector(v, i32_vec)
#else
typedef int32_t i32_vec;
#define i32_to_floats(v) ((float)(v))
#define f32_to_ints(v) ((int32_t)(v))
#endif

/* Integer instructions have one name at every x86 width. */
#if SIMD_BYTES == 64
typedef __m512i x86_ints;
#elif SIMD_BYTES == 32
typedef __m256i x86_ints;
#elif defined(X86_PREFIX)
typedef __m128i x86_ints;
#endif
#define X86_INTS(name, a, b) (i32_vec)SIMD_JOIN(X86_PREFIX, name, )((x86_ints)(a), (x86_ints)(b))

SIMD_INLINE i32_vec i32_splat(int32_t x) { i32_vec zero = {0}; return zero + x; }
SIMD_INLINE i32_vec i32_load(const void *from) { i32_vec v; memcpy(&v, from, sizeof v); return v; }
SIMD_INLINE void i32_store(void *to, i32_vec v) { memcpy(to, &v, sizeof v); }

/* One int16 from memory into each lane. */
SIMD_INLINE i32_vec load_int16(const int16_t *from) {
#if SIMD_BYTES == 64
    return (i32_vec)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)from));
#elif SIMD_BYTES == 32
    return (i32_vec)_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)from));
#else
    int16_t narrow[f32_lanes];
    int32_t wide[f32_lanes];
    memcpy(narrow, from, sizeof narrow);
    for (int i = 0; i < f32_lanes; i++) wide[i] = narrow[i];
    return i32_load(wide);
#endif
}

SIMD_INLINE void store_int16(int16_t *to, i32_vec v) {
#if SIMD_BYTES == 32
    __m128i narrow = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v),
                                     _mm256_extracti128_si256((__m256i)v, 1));
#elif SIMD_BYTES
    typedef int16_t halves __attribute__((vector_size(SIMD_BYTES / 2)));
    halves narrow = __builtin_convertvector(v, halves);
#else
    int16_t narrow = (int16_t)v;
#endif
    memcpy(to, &narrow, sizeof narrow);
}

/* For sizes below 2^22. Adding 1.5 * 2^23 leaves no bits for a fraction. */
SIMD_INLINE i32_vec nearest_ints(f32_vec v) { return f32_to_ints(v + 12582912.0f) - 12582912; }

SIMD_INLINE i32_vec i32_max(i32_vec a, i32_vec b) {
#if SIMD_BYTES >= 32
    return X86_INTS(max_epi32, a, b);
#elif SIMD_BYTES
    return (a & (a > b)) | (b & ~(a > b));
#else
    return a > b ? a : b;
#endif
}

SIMD_INLINE i32_vec low_half(i32_vec v) { return (i32_vec)((f32_ivec)v << 16) >> 16; }
SIMD_INLINE i32_vec join_halves(i32_vec low, i32_vec high) {
    return (low & 65535) | (i32_vec)((f32_ivec)high << 16);
}

/* The greater int16 in each half. */
SIMD_INLINE i32_vec half_max(i32_vec a, i32_vec b) {
#ifdef X86_PREFIX
    return X86_INTS(max_epi16, a, b);
#else
    return join_halves(i32_max(low_half(a), low_half(b)), i32_max(a >> 16, b >> 16));
#endif
}

/* In each lane, the dot product of two pairs of int16. */
SIMD_INLINE i32_vec pair_products(i32_vec a, i32_vec b) {
#ifdef X86_PREFIX
    return X86_INTS(madd_epi16, a, b);
#else
    return (a >> 16) * (b >> 16) + low_half(a) * low_half(b);
#endif
}

/* Add to each half, modulo 2^16, the dot product of two pairs of bytes. Those of `b` are at most
 * byte_limit in size, and those of `a` are raised by it to be unsigned. The instruction saturates,
 * but 2 * 180 * 90 is below 2^15. */
enum { byte_limit = 90, has_byte_products = SIMD_BYTES >= 32 };

SIMD_INLINE i32_vec add_byte_products(i32_vec sums, i32_vec a, i32_vec b) {
#if SIMD_BYTES >= 32
    return X86_INTS(add_epi16, sums, X86_INTS(maddubs_epi16, a, b));
#else /* Slow: for an index that was fitted on another processor. */
#define BYTE_PRODUCT(shift) ((a >> shift & 255) * (((b >> shift & 255) ^ 128) - 128))
    return join_halves(low_half(sums) + BYTE_PRODUCT(0) + BYTE_PRODUCT(8),
                       (sums >> 16) + BYTE_PRODUCT(16) + BYTE_PRODUCT(24));
#endif
}

#define DEFINE_LANE_MAX(prefix, real)                                                \
    SIMD_INLINE real prefix##_lane_max(prefix##_vec v) {                             \
        real x[prefix##_lanes];                                                      \
        prefix##_store(x, v);                                                        \
        for (int half = prefix##_lanes / 2; half; half /= 2)                         \
            for (int i = 0; i < half; i++) x[i] = x[i + half] > x[i] ? x[i + half] : x[i]; \
        return x[0];                                                                 \
    }

#if SIMD_BYTES == 64
#define f32_lane_max _mm512_reduce_max_ps
#define f64_lane_max _mm512_reduce_max_pd
#else
DEFINE_LANE_MAX(f32, float)
DEFINE_LANE_MAX(f64, double)
#endif

#endif
