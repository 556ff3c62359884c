#include "vector.h"

#include <string.h>

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define QUOTE_NOW(a) #a
#define QUOTE(a) QUOTE_NOW(a)

/* The commonest casts. NumPy's own, which have no wide versions, do the rest. */
#define TRUTH(x) (int32_t)((x) != 0)
#define FROM_SMALL_INT(X, name, from, From, READ)        \
    X(name##_int64, from, 'l', From, long, READ)         \
    X(name##_float, from, 'f', From, float, READ)        \
    X(name##_double, from, 'd', From, double, READ)
#define FROM_FLOAT(X, From, from)                        \
    X(From##_uint8, from, 'B', From, uint8_t, (int32_t)) \
    X(From##_int32, from, 'i', From, int, )              \
    X(From##_int64, from, 'l', From, long, )
#define OWN_CASTS(X)                                     \
    FROM_SMALL_INT(X, bool, '?', uint8_t, TRUTH)         \
    FROM_SMALL_INT(X, uint8, 'B', uint8_t, (int32_t))    \
    FROM_SMALL_INT(X, int16, 'h', int16_t, (int32_t))    \
    FROM_SMALL_INT(X, uint16, 'H', uint16_t, (int32_t))  \
    FROM_SMALL_INT(X, int32, 'i', int, )                 \
    FROM_FLOAT(X, float, 'f')                            \
    FROM_FLOAT(X, double, 'd')                           \
    X(int64_uint8, 'l', 'B', long, uint8_t, )            \
    X(int64_int16, 'l', 'h', long, int16_t, )            \
    X(int64_int32, 'l', 'i', long, int, )                \
    X(int64_float, 'l', 'f', long, float, )              \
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
