/* All the loops of one float type T at one level, and the vector helpers that they share. */
#define F(name) JOIN(JOIN(name, T), LEVEL)
#include "../activations.inc"

#define V F(values)
#define INLINE TARGET static inline __attribute__((always_inline))
#define EACH(index, count) _Pragma("GCC unroll 16") for (int index = 0; index < (count); index++)
#define SPLAT F(repeated)

typedef T F(unaligned) __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef T F(item) __attribute__((aligned(1), may_alias));
#define AT(address) (*(F(unaligned) *)(address))
#define ITEM(address) (*(F(item) *)(address))

/* Or the compiler would load the value again for each of its uses. */
#if defined(__x86_64__)
#define KEEP_IN_A_REGISTER(value) __asm__("" : "+v"(value))
#else
#define KEEP_IN_A_REGISTER(value)
#endif

INLINE V F(fused)(V a, V b, V c) { return FUSED(a, b, c); }

/* These touch only the first `bytes` of a vector, and all of it if there are more. */
#if VECTOR_BYTES == 64
#define MASK(bytes) ((bytes) < 64 ? (1u << (size_t)(bytes) / sizeof(T)) - 1 : ~0u)
INLINE V F(load)(const char *from, intptr_t bytes) {
    return BY_TYPE(_mm512_maskz_loadu_ps, _mm512_maskz_loadu_pd)(MASK(bytes), from);
}
INLINE void F(store)(char *to, V values, intptr_t bytes) {
    BY_TYPE(_mm512_mask_storeu_ps, _mm512_mask_storeu_pd)(to, MASK(bytes), values);
}
#elif VECTOR_BYTES == 32
INLINE __m256i F(mask)(intptr_t bytes) {
    const __m256i starts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(least(bytes, VECTOR_BYTES)), starts);
}
INLINE V F(load)(const char *from, intptr_t bytes) {
    return (V)_mm256_maskload_ps((const float *)from, F(mask)(bytes));
}
INLINE void F(store)(char *to, V values, intptr_t bytes) {
    if (bytes >= VECTOR_BYTES) AT(to) = values;
    else { /* in pieces, since a masked store takes dozens of cycles on AMD's processors */
        __m128 rest = _mm256_castps256_ps128((__m256)values);
        if (bytes <= 0) return;
        if (bytes & 16)
            memcpy(to, &rest, 16), to += 16, rest = _mm256_extractf128_ps((__m256)values, 1);
        if (bytes & 8) memcpy(to, &rest, 8), to += 8, rest = _mm_movehl_ps(rest, rest);
        if (bytes & 4) memcpy(to, &rest, 4);
    }
}
#else
TARGET __attribute__((noinline)) static V F(load_part)(const char *from, intptr_t bytes) {
    V values = {0};
    EACH(i, LANES - 1) if (i * (intptr_t)sizeof(T) < bytes) values[i] = ITEM(from + i * sizeof(T));
    return values;
}
TARGET __attribute__((noinline)) static void F(store_part)(char *to, V values, intptr_t bytes) {
    EACH(i, LANES - 1) if (i * (intptr_t)sizeof(T) < bytes) ITEM(to + i * sizeof(T)) = values[i];
}
INLINE V F(load)(const char *from, intptr_t bytes) {
    return bytes >= VECTOR_BYTES ? (V)AT(from) : F(load_part)(from, bytes);
}
INLINE void F(store)(char *to, V values, intptr_t bytes) {
    if (bytes >= VECTOR_BYTES) AT(to) = values;
    else F(store_part)(to, values, bytes);
}
#endif

/* Where the column that is `offset` bytes along the first row lies. */
INLINE char *F(column)(Strips strips, size_t offset) {
    return strips.data + offset / STRIP * strips.strip_stride + offset % STRIP;
}

/* Vector `j` of a row that begins a strip, or lies within one. */
#define IN_STRIPS(row, j, strip_stride) \
    ((row) + (j) * VECTOR_BYTES / STRIP * (strip_stride) + (j) * VECTOR_BYTES % STRIP)
/* Vector `j` of a tile's row of `vectors`. Only a narrow tile can end in `last_bytes`. */
#define IS_WHOLE                                    \
    (j < vectors - 1 || vectors == TILE_VECTORS || \
     (__builtin_constant_p(last_bytes) && last_bytes >= VECTOR_BYTES))
#define READ(address) (IS_WHOLE ? (V)AT(address) : F(load)(address, last_bytes))

#include "depthwise.inc"
#include "epilogue.inc"
#include "pack.inc"
#include "thin.inc"
#include "tile.inc"
#if BY_TYPE(1, 0)
#include "sliding.inc"
#include "winograd.inc"
#include "winograd_gradient.inc"
#endif

static const Loops F(loops) = {
    sizeof(T), VECTOR_BYTES, F(multiply), F(finish), F(pack), F(filter), F(correlate),
#if BY_TYPE(1, 0)
    F(slide), F(to_points), F(multiply_points), F(from_points),
    F(image_to_panel), F(gradient_to_block), F(correlate_points), F(to_taps),
#endif
};

#undef T
#undef LANES
#undef BY_TYPE
