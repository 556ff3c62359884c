/* Depthwise convolution, a vector of channels at a time. */
INLINE void F(filter_tile)(const Panel *panel, intptr_t row, intptr_t done, const int vectors,
                           intptr_t last_bytes, V sums[TILE_ROWS][TILE_VECTORS]) {
    const intptr_t taps = panel->a.column_count, offset = panel->offset + done;
    const intptr_t strip_stride = panel->b.strip_stride;
    const char *const *pixels = panel->windows + row * taps;
    const char *weights = F(column)(panel->b, done);
    EACH(i, TILE_ROWS) EACH(j, vectors) sums[i][j] = (V){0};
    for (intptr_t tap = 0; tap < taps; tap++, weights += STRIP) {
        V factors[TILE_VECTORS];
        EACH(j, vectors) factors[j] = AT(IN_STRIPS(weights, j, strip_stride));
        EACH(i, TILE_ROWS) {
            const char *from = pixels[i * taps + tap] + offset;
            EACH(j, vectors)
                sums[i][j] = F(fused)(READ(from + j * VECTOR_BYTES), factors[j], sums[i][j]);
        }
    }
}

INLINE void F(correlate_taps)(Windows windows, Windows gradients, intptr_t first, const int taps,
                              intptr_t done, intptr_t bytes, Strips sums) {
    V terms[9];
    EACH(tap, taps) terms[tap] = (V){0};
    for (intptr_t i = 0; i < windows.count; i++) {
        const char *const *pixels = windows.pixels + i * windows.taps + first;
        const V g = F(load)(gradients.pixels[i] + done, bytes);
        EACH(tap, taps) terms[tap] = F(fused)(F(load)(pixels[tap] + done, bytes), g, terms[tap]);
    }
    EACH(tap, taps) AT(F(column)(sums, done) + (first + tap) * sums.row_stride) += terms[tap];
}

/* Each tap's row of `sums` gains its pixels times their gradients, which have one tap. */
TARGET static void F(correlate)(Windows windows, Windows gradients, intptr_t bytes, Strips sums) {
    for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES) {
        intptr_t tap = 0;
#define IN_RUNS_OF(run) \
    for (; tap + run <= windows.taps; tap += run) \
        F(correlate_taps)(windows, gradients, tap, run, done, bytes - done, sums);
        IN_RUNS_OF(9) IN_RUNS_OF(3) IN_RUNS_OF(1)
    }
}
