/* Moving vectors of one type and level, and folding their lanes. */
#include <stdint.h>
#include <string.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "../activations.inc"

#define V F(values)
#define LANES ((intptr_t)(VECTOR_BYTES / sizeof(T)))
#define INLINE TARGET static inline __attribute__((always_inline))

/* Runs its body on each vector of a row, with `at` its start and `n` its number of lanes. The body
 * is compiled twice, so that whole vectors pay nothing for the last one. */
#define EACH_VECTOR(width, ...)                              \
    do {                                                     \
        intptr_t at = 0;                                     \
        for (; at + LANES <= (width); at += LANES) {         \
            const intptr_t n = LANES;                        \
            __VA_ARGS__;                                     \
        }                                                    \
        if (at < (width)) {                                  \
            const intptr_t n = (width) - at;                 \
            __VA_ARGS__;                                     \
        }                                                    \
    } while (0)
#define IS_WHOLE(n) (__builtin_constant_p(n) && (n) == LANES)

/* The first `n` lanes come from memory, and the others are `rest`. */
INLINE V F(load_or)(const T *from, intptr_t n, T rest) {
    V x = F(repeated)(rest);
    if (IS_WHOLE(n)) return memcpy(&x, from, sizeof x), x;
#if VECTOR_BYTES == 64
    return (V)_mm512_mask_loadu_epi32((__m512i)x, (1u << n * sizeof(T) / 4) - 1, from);
#else
    for (intptr_t i = 0; i < LANES; i++)
        if (i < n) x[i] = from[i];
    return x;
#endif
}

INLINE V F(load)(const T *from, intptr_t n) { return F(load_or)(from, n, 0); }

INLINE void F(store)(T *to, intptr_t n, V x) {
    if (IS_WHOLE(n)) return (void)memcpy(to, &x, sizeof x);
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi32(to, (1u << n * sizeof(T) / 4) - 1, (__m512i)x);
#else
    for (intptr_t i = 0; i < LANES; i++)
        if (i < n) to[i] = x[i];
#endif
}

INLINE F(truths) F(lane_numbers)(void) {
    F(truths) numbers;
    for (int i = 0; i < LANES; i++) numbers[i] = i;
    return numbers;
}

/* Zeroes all but the first `n` lanes. */
INLINE V F(first)(intptr_t n, V x) {
    return IS_WHOLE(n) ? x : F(only_if)(F(lane_numbers)() < (int)n, x);
}

/* Ignores a NaN in `x`. */
INLINE V F(larger)(V best, V x) {
#if VECTOR_BYTES == 64
    if (sizeof(T) == 4) return (V)_mm512_max_ps((__m512)x, (__m512)best);
#endif
    return F(choose)(x > best, x, best);
}

/* Each lane changes places with the one `distance` away. */
INLINE V F(swapped)(V x, int distance) {
#ifdef __clang__
    V other;
    for (int i = 0; i < LANES; i++) other[i] = x[i ^ distance];
    return other;
#else
    return __builtin_shuffle(x, F(lane_numbers)() ^ distance);
#endif
}

#define EACH_HALVING _Pragma("GCC unroll 4") for (int half = LANES / 2; half; half /= 2)

INLINE T F(sum_of_lanes)(V x) {
    EACH_HALVING x += F(swapped)(x, half);
    return x[0];
}

INLINE T F(largest_lane)(V x) {
    EACH_HALVING x = F(larger)(x, F(swapped)(x, half));
    return x[0];
}
