/* The transforms of Winograd's F(4 x 4, 3 x 3), at the points 0, ±NEAR, ±FAR and infinity. These
 * round several times less than the usual ±1 and ±2. Each point's divisor is left to the last
 * transform, which runs least often. */
#define NEAR 0.625
#define FAR 1.5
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

INLINE void F(taps_to_points)(const V *g, V *to) {
    const V near_even = PLUS(g[0], NEAR2, g[2]), far_even = PLUS(g[0], FAR2, g[2]);
    to[0] = g[0];
    to[1] = PLUS(near_even, NEAR, g[1]);
    to[2] = PLUS(near_even, -NEAR, g[1]);
    to[3] = PLUS(far_even, FAR, g[1]);
    to[4] = PLUS(far_even, -FAR, g[1]);
    to[5] = g[2];
}

#define ZERO_SHARE (1 / (NEAR2 * FAR2))
#define NEAR_SHARE (1 / (2 * NEAR2 * (NEAR2 - FAR2)))
#define FAR_SHARE (1 / (2 * FAR2 * (FAR2 - NEAR2)))

INLINE void F(points_to_pixels)(const V *m, V *to) {
    const V near_even = m[1] + m[2], near_odd = m[1] - m[2];
    const V far_even = m[3] + m[4], far_odd = m[3] - m[4];
    to[0] = PLUS(PLUS(m[0] * (T)ZERO_SHARE, NEAR_SHARE, near_even), FAR_SHARE, far_even);
    to[1] = PLUS(near_odd * (T)(NEAR_SHARE * NEAR), FAR_SHARE * FAR, far_odd);
    to[2] = PLUS(near_even * (T)(NEAR_SHARE * NEAR2), FAR_SHARE * FAR2, far_even);
    to[3] = PLUS(PLUS(m[5], NEAR_SHARE * NEAR2 * NEAR, near_odd), FAR_SHARE * FAR2 * FAR, far_odd);
}

/* Applies a transform of `in` values to `out` down the columns of a square, then along its rows. */
#define BOTH_WAYS(transform, in, out, READ, WRITE)                                             \
    {                                                                                          \
        V line[6], result[6], half[out][in];                                                   \
        EACH(j, in) {                                                                          \
            EACH(i, in) line[i] = READ;                                                        \
            F(transform)(line, result);                                                        \
            EACH(i, out) half[i][j] = result[i];                                               \
        }                                                                                      \
        EACH(i, out) {                                                                         \
            F(transform)(half[i], result);                                                     \
            EACH(j, out) WRITE = result[j];                                                    \
        }                                                                                      \
    }

/* The channels fill whole strips. */
TARGET static void F(to_points)(Windows patches, intptr_t offset, intptr_t bytes, char *to,
                                intptr_t patch_stride, intptr_t point_stride) {
    for (; patches.count--; patches.pixels += POINTS, to += patch_stride)
        for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES)
            BOTH_WAYS(pixels_to_points, 6, 6, AT(patches.pixels[6 * i + j] + offset + done),
                      AT(to + (6 * i + j) * point_stride + done))
}

/* `from` has nine rows for each channel. Each point gets strips of one row for each. */
TARGET static void F(filters_to_points)(Strips from, intptr_t channels, intptr_t bytes, bool flips,
                                        char *to, intptr_t point_stride) {
    const intptr_t step = flips ? -from.row_stride : from.row_stride;
    for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES) {
        const char *taps = F(column)(from, done) + (flips ? 8 * from.row_stride : 0);
        char *row = F(column)((Strips){to, STRIP, channels * STRIP}, done);
        for (intptr_t channel = 0; channel < channels; channel++, taps += 9 * from.row_stride, row += STRIP)
            BOTH_WAYS(taps_to_points, 3, 6, AT(taps + (3 * i + j) * step),
                      AT(row + (6 * i + j) * point_stride))
    }
}

TARGET static void F(from_points)(const char *from, intptr_t point_stride, intptr_t bytes,
                                  char *const *to) {
    for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES)
        BOTH_WAYS(points_to_pixels, 6, 4, AT(from + (6 * i + j) * point_stride + done),
                  AT(to[4 * i + j] + done))
}
