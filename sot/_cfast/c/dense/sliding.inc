/* Depthwise convolution along a row of pixels. Each pixel is loaded once for all the taps of a
 * filter's row that meet it, and each sum still takes its taps in order. */
INLINE void F(slide_tile)(const char *const *pixels, intptr_t height, const char *weights,
                          intptr_t offset, intptr_t bytes, const int width, const int stride,
                          V sums[SLIDING_PIXELS][TILE_VECTORS]) {
    EACH(i, SLIDING_PIXELS) sums[i][0] = (V){0};
    for (intptr_t row = 0; row < height; row++, pixels += SLIDING_SPAN, weights += width * STRIP) {
        V factors[MOST_SLIDING_WIDTH];
        EACH(tap, width) factors[tap] = AT(weights + tap * STRIP);
        _Pragma("GCC unroll 32") for (int x = 0; x < (SLIDING_PIXELS - 1) * stride + width; x++) {
            const char *from = pixels[x] + offset;
            V pixel = VECTOR_BYTES == 64 ? F(load)(from, bytes) : (V)AT(from);
            KEEP_IN_A_REGISTER(pixel);
            EACH(i, SLIDING_PIXELS)
                if (x >= i * stride && x < i * stride + width)
                    sums[i][0] = F(fused)(pixel, factors[x - i * stride], sums[i][0]);
        }
    }
}

TARGET static void F(slide)(const Slide *slide) {
    const int kind = slide->width * 10 + slide->stride;
    Usual usual;
    const bool is_quick = is_usual(slide->epilogue, &usual);
    for (intptr_t x = 0; x < slide->count; x += SLIDING_PIXELS) {
        const char *const *pixels = slide->pixels + x * slide->stride;
        intptr_t places[SLIDING_PIXELS];
        EACH(i, SLIDING_PIXELS) places[i] = slide->first + least(x + i, slide->count - 1);
        for (intptr_t done = 0; done < slide->bytes; done += VECTOR_BYTES) {
            const char *weights = F(column)(slide->weights, done);
            const intptr_t offset = slide->offset + done;
            const intptr_t bytes = VECTOR_BYTES == 64 ? slide->bytes - done : VECTOR_BYTES;
            V sums[SLIDING_PIXELS][TILE_VECTORS];
#define SLIDE(width, stride)                                                               \
    case width * 10 + stride:                                                              \
        F(slide_tile)(pixels, slide->height, weights, offset, bytes, width, stride, sums); \
        break;
            switch (kind) {
                SLIDE(3, 2) SLIDE(5, 1) SLIDE(5, 2) SLIDE(7, 1) SLIDE(7, 2)
            default:
                SLIDE(3, 1)
            }
            if (is_quick && bytes >= VECTOR_BYTES)
                F(run_usual)(&usual, sums, places, offset, SLIDING_PIXELS, 1);
            else F(run_steps)(slide->epilogue, sums, places, offset, SLIDING_PIXELS, 1, bytes);
        }
    }
}
