#include "vector.h"

#include <string.h>

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define QUOTE_NOW(a) #a
#define QUOTE(a) QUOTE_NOW(a)

/* The casts that promotion uses most. NumPy's own, which have no wide versions, do the rest. */
#define TRUTH(x) (int32_t)((x) != 0)
#define OWN_CASTS(X)                                     \
    X(bool_int64, '?', 'l', uint8_t, long, TRUTH)        \
    X(bool_float, '?', 'f', uint8_t, float, TRUTH)       \
    X(bool_double, '?', 'd', uint8_t, double, TRUTH)     \
    X(uint8_float, 'B', 'f', uint8_t, float, (int32_t))  \
    X(uint8_double, 'B', 'd', uint8_t, double, (int32_t)) \
    X(int32_double, 'i', 'd', int, double, )             \
    X(int64_double, 'l', 'd', long, double, )            \
    X(float_double, 'f', 'd', float, double, )           \
    X(double_float, 'd', 'f', double, float, )

#if defined(__x86_64__)
#include <immintrin.h>

#define LEVEL baseline
#define TARGET
#define VECTOR_BYTES 16
#define REGISTERS 8
#define SQRT_FLOATS _mm_sqrt_ps
#define SQRT_DOUBLES _mm_sqrt_pd
#include "level.inc"

#define LEVEL avx2
#define TARGET __attribute__((target("avx2")))
#define VECTOR_BYTES 32
#define REGISTERS 12
#define SQRT_FLOATS _mm256_sqrt_ps
#define SQRT_DOUBLES _mm256_sqrt_pd
#include "level.inc"

#define LEVEL avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#define VECTOR_BYTES 64
#define REGISTERS 16
#define SQRT_FLOATS _mm512_sqrt_ps
#define SQRT_DOUBLES _mm512_sqrt_pd
#include "level.inc"

const SotLevel *sot_level_at(int index) {
    if (index == 0) return &level_baseline;
    if (index == 1 && __builtin_cpu_supports("avx2")) return &level_avx2;
    if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return &level_avx512;
    return NULL;
}

#elif defined(__aarch64__)
#include <arm_neon.h>

#define LEVEL neon
#define TARGET
#define VECTOR_BYTES 16
#define REGISTERS 16
#define SQRT_FLOATS(x) vsqrtq_f32((float32x4_t)(x))
#define SQRT_DOUBLES(x) vsqrtq_f64((float64x2_t)(x))
#include "level.inc"

const SotLevel *sot_level_at(int index) { return index == 0 ? &level_neon : NULL; }

#else
#error "sot needs an x86-64 or a 64-bit Arm CPU"
#endif
