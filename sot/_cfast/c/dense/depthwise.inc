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

/* Each tap's row of `sums` gains its pixels times their gradients, which have one tap. */
TARGET static void F(correlate)(Windows windows, Windows gradients, intptr_t bytes, Strips sums) {
    for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES)
        for (intptr_t tap = 0; tap < windows.taps; tap++) {
            V sum = {0};
            for (intptr_t i = 0; i < windows.count; i++)
                sum = F(fused)(F(load)(windows.pixels[i * windows.taps + tap] + done, bytes - done),
                               F(load)(gradients.pixels[i] + done, bytes - done), sum);
            AT(F(column)(sums, done) + tap * sums.row_stride) += sum;
        }
}
