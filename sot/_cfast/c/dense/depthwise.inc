/* Depthwise convolution, a vector of channels at a time. */
INLINE void F(filter_vector)(Windows windows, intptr_t offset, intptr_t bytes, const char *weights,
                             char *to) {
    V sums[MOST_TILE_ROWS] = {{0}};
    for (intptr_t tap = 0; tap < windows.taps; tap++, weights += STRIP)
        EACH(i, MOST_TILE_ROWS) {
            const char *from = windows.pixels[i * windows.taps + tap] + offset;
            const V x = bytes == VECTOR_BYTES ? (V)AT(from) : F(load)(from, bytes);
            sums[i] = F(fused)(x, AT(weights), sums[i]);
        }
    EACH(i, MOST_TILE_ROWS) AT(to + i * PANEL) = sums[i];
}

/* The windows come in whole tiles. */
TARGET static void F(filter)(Windows windows, intptr_t offset, intptr_t bytes, Strips weights,
                             char *sums) {
    for (; windows.count > 0; windows.count -= MOST_TILE_ROWS) {
        intptr_t done = 0;
        for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
            F(filter_vector)(windows, offset + done, VECTOR_BYTES, F(column)(weights, done),
                             sums + done);
        if (done < bytes)
            F(filter_vector)(windows, offset + done, bytes % VECTOR_BYTES,
                             F(column)(weights, done), sums + done);
        windows.pixels += MOST_TILE_ROWS * windows.taps;
        sums += MOST_TILE_ROWS * PANEL;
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
