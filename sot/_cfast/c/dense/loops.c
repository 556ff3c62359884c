/* Builds the loops for each vector level and float type. */
#include "loops.h"

#include <string.h>

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)

#if defined(__x86_64__)
#include <immintrin.h>

#define LEVEL baseline
#define TARGET
#define VECTOR_BYTES 16
#define TILE_ROWS 3
#define TILE_VECTORS 4
#define FUSED(a, b, c) ((a) * (b) + (c))
#include "level.inc"

#define LEVEL avx2
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#define TILE_ROWS 6
#define TILE_VECTORS 2
#define FUSED BY_TYPE(_mm256_fmadd_ps, _mm256_fmadd_pd)
#include "level.inc"

#define LEVEL avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#define VECTOR_BYTES 64
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define FUSED BY_TYPE(_mm512_fmadd_ps, _mm512_fmadd_pd)
#include "level.inc"

const Loops *sot_dense_loops(const SotCall *call) {
    const bool is_single = call->arrays[0].itemsize == sizeof(float);
    if (call->level == 2) return is_single ? &loops_float_avx512 : &loops_double_avx512;
    if (call->level == 1 && __builtin_cpu_supports("fma"))
        return is_single ? &loops_float_avx2 : &loops_double_avx2;
    return is_single ? &loops_float_baseline : &loops_double_baseline;
}

#else
#include <arm_neon.h>

#define LEVEL neon
#define TARGET
#define VECTOR_BYTES 16
#define TILE_ROWS 5
#define TILE_VECTORS 4
#define FUSED(a, b, c) BY_TYPE(vfmaq_f32, vfmaq_f64)(c, a, b)
#include "level.inc"

const Loops *sot_dense_loops(const SotCall *call) {
    return call->arrays[0].itemsize == sizeof(float) ? &loops_float_neon : &loops_double_neon;
}
#endif
