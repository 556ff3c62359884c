/* The transforms of Winograd's F(4 x 4, 3 x 3), at the points 0, ±NEAR, ±FAR and infinity. These
 * round several times less than the usual ±1 and ±2. Each point's divisor is left to the last
 * transform, which runs least often. */
#define NEAR 0.625
#define FAR (1 / NEAR)
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)
#define PLUS(x, factor, y) F(fused)(SPLAT((T)(factor)), y, x)

INLINE void F(pixels_to_points)(const V *d, V *to) {
    const V near_even = PLUS(d[4], -FAR2, d[2]), near_odd = PLUS(d[3], -FAR2, d[1]);
    const V far_even = PLUS(d[4], -NEAR2, d[2]), far_odd = PLUS(d[3], -NEAR2, d[1]);
    to[0] = PLUS(PLUS(d[4], -NEAR2 - FAR2, d[2]), NEAR2 * FAR2, d[0]);
    to[1] = PLUS(near_even, NEAR, near_odd);
    to[2] = PLUS(near_even, -NEAR, near_odd);
    to[3] = PLUS(far_even, FAR, far_odd);
    to[4] = PLUS(far_even, -FAR, far_odd);
    to[5] = PLUS(PLUS(d[5], -NEAR2 - FAR2, d[3]), NEAR2 * FAR2, d[1]);
}

#define ZERO_SHARE (1 / (NEAR2 * FAR2))
#define NEAR_SHARE (1 / (2 * NEAR2 * (NEAR2 - FAR2)))
#define FAR_SHARE (1 / (2 * (FAR2 - NEAR2))) /* a filter's values there lack a factor of FAR2 */

INLINE void F(points_to_pixels)(const V *m, V *to) {
    const V near_even = m[1] + m[2], near_odd = m[1] - m[2];
    const V far_even = m[3] + m[4], far_odd = m[3] - m[4];
    to[0] = PLUS(PLUS(m[0] * (T)ZERO_SHARE, NEAR_SHARE, near_even), FAR_SHARE, far_even);
    to[1] = PLUS(near_odd * (T)(NEAR_SHARE * NEAR), FAR_SHARE * FAR, far_odd);
    to[2] = PLUS(near_even * (T)(NEAR_SHARE * NEAR2), FAR_SHARE * FAR2, far_even);
    to[3] = PLUS(PLUS(m[5], NEAR_SHARE * NEAR2 * NEAR, near_odd), FAR_SHARE * FAR2 * FAR, far_odd);
}

/* Applies a transform of `in` values to `out` down the columns of a square, then along its rows. */
#define BOTH_WAYS(transform, in, out, INPUT, OUTPUT)                                             \
    {                                                                                          \
        V line[6], result[6], half[out][in];                                                   \
        EACH(j, in) {                                                                          \
            EACH(i, in) line[i] = INPUT;                                                        \
            F(transform)(line, result);                                                        \
            EACH(i, out) half[i][j] = result[i];                                               \
        }                                                                                      \
        EACH(i, out) {                                                                         \
            F(transform)(half[i], result);                                                     \
            EACH(j, out) OUTPUT = result[j];                                                    \
        }                                                                                      \
    }

/* The pixels are those of a group of patches, and their channels fill whole strips. */
TARGET static void F(to_points)(const char *const *pixels, intptr_t offset, intptr_t bytes,
                                Points *to) {
    for (int patch = 0; patch < GROUP; patch++, pixels += POINTS)
        for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES) {
            EACH(i, 6) EACH(j, 6) __builtin_prefetch((char *)to->at[i][patch][j] + done, 1);
            BOTH_WAYS(pixels_to_points, 6, 6, AT(pixels[6 * i + j] + offset + done),
                      AT((char *)to->at[i][patch][j] + done))
        }
}

TARGET static void F(from_points)(const PointSums *sums, int patch, char *const *results,
                                  intptr_t offset) {
    for (intptr_t done = 0; done < STRIP; done += VECTOR_BYTES)
        BOTH_WAYS(points_to_pixels, 6, 4, AT(sums->at[i][patch][j] + done),
                  AT(results[4 * i + j] + offset + done))
}

/* One row of points, for as many patches as the registers hold. A filter is a polynomial in each
 * direction, which is evaluated here, between the products. Stored, its values would be four
 * times the size of the weights, and moving them would take longer than this. */
INLINE void F(multiply_row)(const T *points, const char *taps, intptr_t step, intptr_t down,
                            intptr_t channels, const bool is_edge, T height, char *to, bool adds,
                            const char *next_points, Prefetches ahead) {
    enum { PATCHES = TILE_ROWS * TILE_VECTORS >= 20 ? GROUP : GROUP / 2 };
    const V y = SPLAT(height);
    for (int first = 0; first < GROUP; first += PATCHES, to += PATCHES * 6 * STRIP) {
        V sums[PATCHES][6] = {{{0}}};
        const T *x = points + first * 6 * CHANNELS;
        const char *tap = taps;
        for (intptr_t channel = 0; channel < channels; channel++, tap += 9 * STRIP, x++) {
            __builtin_prefetch(next_points + channel * 96);
            __builtin_prefetch(next_points + channel * 96 + 48);
            __builtin_prefetch(to + channel * 48, 1);
            __builtin_prefetch(ahead.base + ahead.offsets[channel], 0, 2);
            V g[3];
            EACH(j, 3) {
                g[j] = AT(tap + j * step + 2 * down);
                if (is_edge) continue;
                g[j] = F(fused)(g[j], y, AT(tap + j * step + down));
                g[j] = F(fused)(g[j], y, AT(tap + j * step));
            }
#define ADD_POINT(j, value) \
    { \
        const V weight = value; \
        EACH(i, PATCHES) \
            sums[i][j] = F(fused)(weight, SPLAT(x[(6 * i + j) * CHANNELS]), sums[i][j]); \
    }
            ADD_POINT(0, g[0])
            ADD_POINT(5, g[2])
            const V near_even = PLUS(g[0], NEAR2, g[2]), far_even = PLUS(g[2], NEAR2, g[0]);
            const V odd = g[1] * (T)NEAR;
            ADD_POINT(1, near_even + odd)
            ADD_POINT(2, near_even - odd)
            ADD_POINT(3, far_even + odd)
            ADD_POINT(4, far_even - odd)
        }
        if (adds) EACH(i, PATCHES) EACH(j, 6) sums[i][j] += AT(to + (6 * i + j) * STRIP);
        EACH(i, PATCHES) EACH(j, 6) AT(to + (6 * i + j) * STRIP) = sums[i][j];
    }
}

INLINE void F(multiply_rows)(const Points *points, const char *taps, const intptr_t step,
                             intptr_t channels, PointSums *sums, bool adds, Prefetches ahead) {
    static const T heights[] = {0, NEAR, -NEAR, NEAR, -NEAR, 0};
    for (int i = 0; i < 6; i++, ahead.offsets += channels)
        for (intptr_t done = 0; done < STRIP; done += VECTOR_BYTES) {
            const T *row = points->at[i][0][0];
            const intptr_t turn = i < 3 ? 0 : 6 * step; /* a far row is a near one, upside down */
            const char *next_row = (const char *)row + sizeof points->at[i];
            char *to = sums->at[i][0][0] + done;
            if (i == 0 || i == 5)
                F(multiply_row)(row, taps + done + turn, step, 0, channels, true, 0,
                                to, adds, next_row, ahead);
            else
                F(multiply_row)(row, taps + done + turn, step, 3 * step - turn, channels, false,
                                heights[i], to, adds, next_row, ahead);
        }
}

TARGET static void F(multiply_points)(const Points *points, const char *taps, intptr_t channels,
                                      bool flips, PointSums *sums, bool adds, Prefetches ahead) {
    if (flips) F(multiply_rows)(points, taps + 8 * STRIP, -STRIP, channels, sums, adds, ahead);
    else F(multiply_rows)(points, taps, STRIP, channels, sums, adds, ahead);
}
