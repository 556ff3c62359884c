/* Products with one row or one column, for which a tile would have too few sums or idle lanes.
 * Both leave their sums for `finish`, and take the terms in the order that a tile does. */

/* One row has the registers for a whole panel. */
TARGET static void F(sum_row)(const Panel *panel) {
    enum { vectors = PANEL / VECTOR_BYTES };
    const char *const a = panel->a.data + panel->a.rows[0], *b = panel->b.data;
    const intptr_t row_stride = panel->b.row_stride, strip_stride = panel->b.strip_stride;
    V sums[vectors];
    EACH(j, vectors) sums[j] = (V){0};
    for (intptr_t k = 0; k < panel->a.column_count; k++, b += row_stride) {
        const V factor = SPLAT(ITEM(a + panel->a.columns[k]));
        EACH(j, vectors) sums[j] = F(fused)(factor, AT(IN_STRIPS(b, j, strip_stride)), sums[j]);
    }
    if (panel->adds) EACH(j, vectors) sums[j] += AT(panel->sums + j * VECTOR_BYTES);
    EACH(j, vectors) AT(panel->sums + j * VECTOR_BYTES) = sums[j];
}

/* Each lane is a row of `a`, whose columns must be contiguous and at least a vector. */
TARGET static void F(sum_column)(const Panel *panel) {
    const intptr_t rows = panel->a.row_count, depth = panel->a.column_count;
    const char *const start = panel->a.data + panel->a.columns[0];
    for (intptr_t row = 0; row < rows; row += LANES) {
        const char *a[LANES];
        EACH(i, LANES) a[i] = start + panel->a.rows[least(row + i, rows - 1)];
        const intptr_t ahead = start + panel->a.rows[least(row + LANES, rows - 1)] - a[0];
        V sums = {0};
        for (intptr_t done = 0; done < depth;) {
            /* The last square overlaps the one before. */
            const intptr_t first = least(done, depth - LANES);
            V square[LANES];
            EACH(i, LANES) square[i] = AT(a[i] + first * sizeof(T));
            EACH(i, LANES) __builtin_prefetch(a[i] + first * sizeof(T) + ahead);
            F(transpose)(square);
            EACH(k, LANES) if (first + k >= done) {
                const V factor = SPLAT(ITEM(panel->b.data + (first + k) * panel->b.row_stride));
                sums = F(fused)(square[k], factor, sums);
            }
            done = first + LANES;
        }
        for (intptr_t i = 0; i < least(LANES, rows - row); i++) {
            char *const kept = panel->sums + (row + i) * PANEL;
            AT(kept) = SPLAT(panel->adds ? sums[i] + ITEM(kept) : sums[i]);
        }
    }
}

/* Returns whether the product was of such a shape. */
INLINE bool F(sum_if_thin)(const Panel *panel) {
    const intptr_t rows = panel->a.row_count, depth = panel->a.column_count;
    if (rows == 1 && panel->bytes == PANEL && depth) return F(sum_row)(panel), true;
    const bool is_column = panel->bytes == sizeof(T) && rows >= LANES && depth >= 2 * LANES;
    if (!is_column || F(run)(panel->a.columns, depth) < depth) return false;
    return F(sum_column)(panel), true;
}
