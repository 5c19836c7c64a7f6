/* The primitives that the neighbour search needs beyond simd.h. */
#ifndef PDFAST_NEIGHBOURS_H
#define PDFAST_NEIGHBOURS_H

#include "simd.h"

#ifdef __GNUC__
#define count_bits __builtin_popcount
#define lowest_bit __builtin_ctzll
#else
#define count_bits(mask) (mask) /* of one lane */
SIMD_INLINE int lowest_bit(uint64_t mask) {
    int bit = 0;
    while (!(mask >> bit & 1)) bit++;
    return bit;
}
#endif

/* The first `count` lanes from memory, and zeros in the others. */
SIMD_INLINE f64_vec load_first(const double *from, int count) {
#if SIMD_BYTES == 64
    return _mm512_maskz_loadu_pd((1u << count) - 1, from);
#else
    double x[f64_lanes];
    for (int i = 0; i < f64_lanes; i++) x[i] = i < count ? from[i] : 0;
    return f64_load(x);
#endif
}

#define DEFINE_LANE_MAX(prefix, real)                                                \
    SIMD_INLINE real prefix##_lane_max(prefix##_vec v) {                             \
        real x[prefix##_lanes];                                                      \
        prefix##_store(x, v);                                                        \
        for (int i = 1; i < prefix##_lanes; i++) x[0] = x[i] > x[0] ? x[i] : x[0];   \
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
