#include "vector.h"

#include <string.h>

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define QUOTE_NOW(a) #a
#define QUOTE(a) QUOTE_NOW(a)

typedef uint64_t TwoWords __attribute__((vector_size(16), aligned(4), may_alias));

/* Of the bits of a float16. It chooses by masks, so that a loop of it becomes vector code. */
static inline __attribute__((always_inline)) float widen_half(int32_t half) {
    const int32_t size = half & 0x7fff, is_tiny = -(size < 0x400), is_finite = -(size < 0x7c00);
    union { float x; int32_t bits; } tiny = {size * 0x1p-24f}, wide;
    wide.bits = (tiny.bits & is_tiny) | (((size << 13) + (112 << 23)) & ~is_tiny);
    wide.bits |= (0x7f800000 & ~is_finite) | (int32_t)((uint32_t)(half & 0x8000) << 16);
    return wide.x;
}

/* The casts between numbers. Each has the characters of the types that it serves. Those that C
 * leaves undefined, as from a float to a wide unsigned int, are left to NumPy. */
#define TRUTH(x) (int32_t)((x) != 0)
#define TO_INEXACT(X, name, from, From, READ)                          \
    X(name##_bool, from, "?", From, uint8_t, 1, TRUTH)                 \
    X(name##_float, from, "f", From, float, 1, READ)                   \
    X(name##_double, from, "d", From, double, 1, READ)                 \
    X(name##_cfloat, from, "F", From, float, 2, READ)                  \
    X(name##_cdouble, from, "D", From, double, 2, READ)
#define FROM_INT(X, name, from, From, READ)                            \
    X(name##_8, from, "bB", From, uint8_t, 1, READ)                    \
    X(name##_16, from, "hH", From, uint16_t, 1, READ)                  \
    X(name##_32, from, "iI", From, uint32_t, 1, READ)                  \
    X(name##_64, from, "lLqQ", From, uint64_t, 1, READ)                \
    TO_INEXACT(X, name, from, From, READ)
#define FROM_FLOAT(X, From, from)                                      \
    X(From##_8, from, "bB", From, uint8_t, 1, (int32_t))               \
    X(From##_16, from, "hH", From, uint16_t, 1, (int32_t))             \
    X(From##_32, from, "i", From, int32_t, 1, )                        \
    X(From##_64, from, "lq", From, int64_t, 1, )                       \
    TO_INEXACT(X, From, from, From, )
#define OWN_CASTS(X)                                                   \
    FROM_INT(X, bool, "?", uint8_t, TRUTH)                             \
    FROM_INT(X, int8, "b", int8_t, (int32_t))                          \
    FROM_INT(X, uint8, "B", uint8_t, (int32_t))                        \
    FROM_INT(X, int16, "h", int16_t, (int32_t))                        \
    FROM_INT(X, uint16, "H", uint16_t, (int32_t))                      \
    FROM_INT(X, int32, "i", int32_t, )                                 \
    FROM_INT(X, uint32, "I", uint32_t, )                               \
    FROM_INT(X, int64, "lq", int64_t, )                                \
    FROM_INT(X, uint64, "LQ", uint64_t, )                              \
    X(half_float, "e", "f", uint16_t, float, 1, widen_half)            \
    X(half_double, "e", "d", uint16_t, double, 1, widen_half)          \
    FROM_FLOAT(X, float, "f")                                          \
    FROM_FLOAT(X, double, "d")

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
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#define REGISTERS 12
#define SQRT_FLOATS _mm256_sqrt_ps
#define SQRT_DOUBLES _mm256_sqrt_pd
#define MULTIPLY_ADD _mm256_fmadd_pd
#include "level.inc"

#define LEVEL avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#define VECTOR_BYTES 64
#define REGISTERS 16
#define SQRT_FLOATS _mm512_sqrt_ps
#define SQRT_DOUBLES _mm512_sqrt_pd
#define MULTIPLY_ADD _mm512_fmadd_pd
#include "level.inc"

const SotLevel *sot_level_at(int index) {
    if (index == 0) return &level_baseline;
    if (index == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &level_avx2;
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
