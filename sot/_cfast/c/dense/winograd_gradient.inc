/* The gradient of the filters, through the transposes of the transforms in winograd.inc. */
INLINE void F(gradients_to_points)(const V *g, V *to) {
    const V near_even = PLUS(g[0], NEAR2, g[2]) * (T)NEAR_SHARE, near_odd = PLUS(g[1], NEAR2, g[3]);
    const V far_even = PLUS(g[0], FAR2, g[2]) * (T)FAR_SHARE, far_odd = PLUS(g[1], FAR2, g[3]);
    to[0] = g[0] * (T)ZERO_SHARE;
    to[1] = PLUS(near_even, NEAR_SHARE * NEAR, near_odd);
    to[2] = PLUS(near_even, -NEAR_SHARE * NEAR, near_odd);
    to[3] = PLUS(far_even, FAR_SHARE * FAR, far_odd);
    to[4] = PLUS(far_even, -FAR_SHARE * FAR, far_odd);
    to[5] = g[3];
}

INLINE void F(points_to_taps)(const V *m, V *to) {
    const V near_even = m[1] + m[2], far_even = m[3] + m[4];
    to[0] = PLUS(m[0] + near_even, NEAR2, far_even);
    to[1] = ((m[1] - m[2]) + (m[3] - m[4])) * (T)NEAR;
    to[2] = PLUS(m[5] + far_even, NEAR2, near_even);
}

DEFINE_TO_POINTS(image_to_panel, pixels_to_points, 6, IN_PANEL, PAIR)
DEFINE_TO_POINTS(gradient_to_block, gradients_to_points, 4, IN_BLOCK, PATCH_BYTES)

TARGET static void F(correlate_points)(Points gradient, Points image, intptr_t bytes, Points sums,
                                       bool adds) {
    for (intptr_t done = 0; done < bytes; done += PAIR)
        for (int point = 0; point < POINTS; point++) {
            const char *x = gradient.data + point * POINT_STRIDE(gradient.patches, PATCH_BYTES);
            const char *terms =
                IN_PANEL(image, 0, done) + point * POINT_STRIDE(image.patches, PAIR);
            char *to = IN_PANEL(sums, 0, done) + point * POINT_STRIDE(sums.patches, PAIR);
            F(multiply_point)((const T *)x, 1, CHANNELS, sums.patches, (const V(*)[2])terms,
                              image.patches, to, adds, &(Ahead){0});
        }
}

TARGET static void F(to_taps)(Points sums, intptr_t bytes, char *to, intptr_t tap_stride) {
    const intptr_t stride = POINT_STRIDE(sums.patches, PAIR);
    for (intptr_t row = 0; row < sums.patches; row++, to += 9 * tap_stride)
        for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES) {
            const char *from = IN_PANEL(sums, row, done);
            V taps[9];
            EACH(tap, 9) __builtin_prefetch(to + (18 + tap) * tap_stride + done, 1);
            BOTH_WAYS(points_to_taps, 6, 3, AT(from + (6 * i + j) * stride), taps[3 * i + j])
            EACH(tap, 9) F(store)(to + tap * tap_stride + done, taps[tap], bytes - done);
        }
}
