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

#define PATCH_BYTES (CHANNELS * (intptr_t)sizeof(T))
#define PAIR (2 * VECTOR_BYTES) /* the width of a tile */
#define HAS_MANY_REGISTERS (TILE_ROWS * TILE_VECTORS >= 20)
#define MOST_TILE_PATCHES (HAS_MANY_REGISTERS ? 8 : 6)

/* Where a vector of a patch's first point is, in a block of channels and in a panel. */
#define IN_BLOCK(points, patch, done) ((points).data + (patch) * PATCH_BYTES + (done))
#define IN_PANEL(points, patch, done) \
    ((points).data + (done) / PAIR * POINTS * POINT_STRIDE((points).patches, PAIR) + \
     (patch) * PAIR + (done) % PAIR)

/* Each patch has `side` x `side` pixels. Zeros complete the last vector of channels. */
#define DEFINE_TO_POINTS(name, transform, side, PLACE, row_bytes)                            \
    TARGET static void F(name)(const char *const *pixels, intptr_t offset, intptr_t bytes,   \
                               Points points) {                                              \
        const intptr_t stride = POINT_STRIDE(points.patches, row_bytes);                     \
        for (intptr_t patch = 0; patch < points.patches; patch++, pixels += side * side)     \
            for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES) {                    \
                char *const to = PLACE(points, patch, done);                                 \
                BOTH_WAYS(transform, side, 6,                                                \
                          F(load)(pixels[side * i + j] + offset + done, bytes - done),       \
                          AT(to + (6 * i + j) * stride))                                     \
            }                                                                                \
    }
DEFINE_TO_POINTS(to_points, pixels_to_points, 6, IN_BLOCK, PATCH_BYTES)

TARGET static void F(from_points)(Points sums, intptr_t patch, intptr_t bytes,
                                  char *const *results) {
    const intptr_t stride = POINT_STRIDE(sums.patches, PAIR);
    for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES) {
        const char *from = IN_PANEL(sums, patch, done);
        BOTH_WAYS(points_to_pixels, 6, 4, AT(from + (6 * i + j) * stride),
                  AT(results[4 * i + j] + done))
    }
}

/* The taps that make one row of points: `step` leads along a row of the filter, and `down` across.
 * Stored whole, the points would be four times the size of the weights, and moving them would take
 * longer than making them. */
typedef struct {
    const char *first;
    intptr_t step, down;
    T height; /* 0 if the row is at an edge, and only the first row of taps counts */
} F(Taps);

/* A filter is a polynomial in each direction, which this evaluates. */
INLINE void F(filter_to_points)(F(Taps) taps, intptr_t offset, const bool is_edge, V *row) {
    V g[3];
    EACH(j, 3) {
        const char *tap = taps.first + offset + j * taps.step;
        g[j] = AT(is_edge ? tap : tap + 2 * taps.down);
        if (is_edge) continue;
        g[j] = F(fused)(g[j], SPLAT(taps.height), AT(tap + taps.down));
        g[j] = F(fused)(g[j], SPLAT(taps.height), AT(tap));
    }
    const V near_even = PLUS(g[0], NEAR2, g[2]), far_even = PLUS(g[2], NEAR2, g[0]);
    const V odd = g[1] * (T)NEAR;
    row[0] = g[0], row[5] = g[2];
    row[1] = near_even + odd, row[2] = near_even - odd;
    row[3] = far_even + odd, row[4] = far_even - odd;
}

/* The sums of a few patches fit the registers, so the filters' points need never be stored. */
INLINE void F(multiply_few)(const T *x, intptr_t channels, F(Taps) taps, const bool is_edge,
                            char *to, bool adds, Ahead *ahead) {
    const intptr_t next_x = POINT_STRIDE(FEW_PATCHES, PATCH_BYTES) / sizeof(T);
    const intptr_t next_sum = POINT_STRIDE(FEW_PATCHES, PAIR);
    const Prefetches lines = take_prefetches(ahead, 2 * channels);
    V sums[FEW_PATCHES][6] = {{{0}}}, row[6];
    for (intptr_t channel = 0; channel < channels; channel++, x++, taps.first += 9 * STRIP) {
        __builtin_prefetch(lines.base + lines.offsets[2 * channel], 0, 2);
        __builtin_prefetch(lines.base + lines.offsets[2 * channel + 1], 0, 2);
        F(filter_to_points)(taps, 0, is_edge, row);
        EACH(j, 6) EACH(i, FEW_PATCHES)
            sums[i][j] = F(fused)(row[j], SPLAT(x[j * next_x + i * CHANNELS]), sums[i][j]);
    }
    if (adds) EACH(i, FEW_PATCHES) EACH(j, 6) sums[i][j] += AT(to + j * next_sum + i * PAIR);
    EACH(i, FEW_PATCHES) EACH(j, 6) AT(to + j * next_sum + i * PAIR) = sums[i][j];
}

/* Row i of the tile sums `x[i * down + k * along] * terms[k]` over an even `depth`. */
INLINE void F(tile_of_points)(const T *x, const int down, const int along, const V (*terms)[2],
                              intptr_t depth, char *to, bool adds, const char *next_x,
                              Prefetches ahead, const int rows) {
    V sums[MOST_TILE_PATCHES][2];
    EACH(i, rows) EACH(j, 2) sums[i][j] = (V){0};
    const char *next_to = to + rows * PAIR;
    for (const T *end = x + depth * along; x != end; x += 2 * along, terms += 2) {
        __builtin_prefetch(next_x), next_x += LINE;
        __builtin_prefetch(next_to, 1), next_to += VECTOR_BYTES;
        __builtin_prefetch(ahead.base + *ahead.offsets++, 0, 2);
        EACH(k, 2) EACH(i, rows) {
            const V factor = SPLAT(x[i * down + k * along]);
            EACH(j, 2) sums[i][j] = F(fused)(factor, terms[k][j], sums[i][j]);
        }
    }
    if (adds) EACH(i, rows) EACH(j, 2) sums[i][j] += AT(to + i * PAIR + j * VECTOR_BYTES);
    EACH(i, rows) EACH(j, 2) AT(to + i * PAIR + j * VECTOR_BYTES) = sums[i][j];
}

/* All the rows of one point, in tiles of nearly equal height. */
INLINE void F(multiply_point)(const T *x, const int down, const int along, intptr_t rows,
                              const V (*terms)[2], intptr_t depth, char *to, bool adds,
                              Ahead *ahead) {
    const int tiles = parts_of(rows, MOST_TILE_PATCHES), low = (int)rows / tiles;
    const char *next_x = (const char *)(x + (along == 1 ? low + 2 : depth) * CHANNELS);
    for (int tile = 0; tile < tiles; tile++) {
        const int height = low + (tile < rows - low * tiles);
        const Prefetches lines = take_prefetches(ahead, depth / 2);
        EACH(less, MOST_TILE_PATCHES) if (height == MOST_TILE_PATCHES - less)
            F(tile_of_points)(x, down, along, terms, depth, to, adds, next_x, lines,
                              MOST_TILE_PATCHES - less);
        x += height * down, next_x += height * PATCH_BYTES, to += height * PAIR;
    }
}

INLINE void F(multiply_row)(Points points, intptr_t channels, F(Taps) taps, intptr_t strip_stride,
                            const bool is_edge, char *sums, bool adds, Ahead *ahead) {
    if (HAS_MANY_REGISTERS && points.patches == FEW_PATCHES) {
        for (int half = 0; half < 2; half++, taps.first = IN_STRIPS(taps.first, 1, strip_stride))
            F(multiply_few)((const T *)points.data, channels, taps, is_edge,
                            sums + half * VECTOR_BYTES, adds, ahead);
        return;
    }
    V filters[6][CHANNELS + 1][2], row[6];
    for (intptr_t channel = 0; channel < channels; channel++, taps.first += 9 * STRIP)
        EACH(half, 2) {
            F(filter_to_points)(taps, IN_STRIPS(0, half, strip_stride), is_edge, row);
            EACH(j, 6) filters[j][channel][half] = row[j];
        }
    if (channels % 2) EACH(j, 6) EACH(half, 2) filters[j][channels][half] = (V){0};
    for (int j = 0; j < 6; j++)
        F(multiply_point)((const T *)(points.data + j * POINT_STRIDE(points.patches, PATCH_BYTES)),
                          CHANNELS, 1, points.patches, filters[j], round_up(channels, 2),
                          sums + j * POINT_STRIDE(points.patches, PAIR), adds, ahead);
}

TARGET static void F(multiply_points)(Points points, intptr_t channels, Strips weights,
                                      intptr_t bytes, bool flips, char *sums, bool adds,
                                      Ahead *ahead) {
    static const T heights[] = {0, NEAR, -NEAR, NEAR, -NEAR, 0};
    const intptr_t step = flips ? -STRIP : STRIP;
    for (intptr_t done = 0; done < bytes; done += PAIR) {
        /* A lone last strip stands in for its missing neighbour. */
        const intptr_t strip_stride = bytes - done > STRIP ? weights.strip_stride : 0;
        Points row = points;
        for (int i = 0; i < 6; i++) {
            const intptr_t turn = i < 3 ? 0 : 6 * step; /* a far row is a near one, upside down */
            const F(Taps) taps = {F(column)(weights, done) + flips * 8 * STRIP + turn, step,
                                  3 * step - turn, heights[i]};
            if (taps.height)
                F(multiply_row)(row, channels, taps, strip_stride, false, sums, adds, ahead);
            else F(multiply_row)(row, channels, taps, strip_stride, true, sums, adds, ahead);
            row.data += 6 * POINT_STRIDE(points.patches, PATCH_BYTES);
            sums += 6 * POINT_STRIDE(points.patches, PAIR);
        }
    }
}
