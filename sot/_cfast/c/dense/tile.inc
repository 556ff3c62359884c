/* The register tile. Every sum starts from zero and takes its terms in order, whatever the size. */
INLINE void F(multiply)(const Tile *tile, const int rows, const int vectors) {
    V sums[TILE_ROWS][TILE_VECTORS];
    const char *a[TILE_ROWS], *b = tile->b.data;
    const intptr_t *column = tile->a.columns, *const end = column + tile->a.column_count;
    const intptr_t row_stride = tile->b.row_stride, strip_stride = tile->b.strip_stride;
    Prefetches ahead = tile->ahead;
    char *const to = tile->sums;
    EACH(i, rows) a[i] = tile->a.data + tile->a.rows[i];
    EACH(i, rows) EACH(j, vectors) sums[i][j] = (V){0};

#define ADD_ONE_TERM                                                                           \
    {                                                                                          \
        V row[TILE_VECTORS];                                                                   \
        const intptr_t offset = *column++;                                                     \
        EACH(j, vectors)                                                                       \
            row[j] = AT(b + j * VECTOR_BYTES / STRIP * strip_stride + j * VECTOR_BYTES % STRIP); \
        b += row_stride;                                                                       \
        EACH(i, rows) {                                                                        \
            const V factor = SPLAT(ITEM(a[i] + offset));                                       \
            EACH(j, vectors) sums[i][j] = F(fused)(factor, row[j], sums[i][j]);                \
        }                                                                                      \
    }
    if (tile->a.column_count % 2) ADD_ONE_TERM
    while (column != end) {
        __builtin_prefetch(ahead.base + *ahead.offsets++, 0, 2);
        ADD_ONE_TERM
        ADD_ONE_TERM
    }

    if (tile->adds) EACH(i, rows) EACH(j, vectors) sums[i][j] += AT(to + i * PANEL + j * VECTOR_BYTES);
    EACH(i, rows) EACH(j, vectors) AT(to + i * PANEL + j * VECTOR_BYTES) = sums[i][j];
}

#define TILE_NAME(rows, vectors) F(multiply_##rows##_by_##vectors)
#define DEFINE_TILE(rows, vectors)                                                             \
    TARGET static void TILE_NAME(rows, vectors)(const Tile *tile) {                            \
        if (rows <= TILE_ROWS && vectors <= TILE_VECTORS) F(multiply)(tile, rows, vectors);    \
    }
#define DEFINE_TILES(rows) \
    DEFINE_TILE(rows, 1) DEFINE_TILE(rows, 2) DEFINE_TILE(rows, 3) DEFINE_TILE(rows, 4)
#define LIST_TILES(rows) \
    {TILE_NAME(rows, 1), TILE_NAME(rows, 2), TILE_NAME(rows, 3), TILE_NAME(rows, 4)},
#define EACH_HEIGHT(X) X(1) X(2) X(3) X(4) X(5) X(6)
#define TILE_TABLE {EACH_HEIGHT(LIST_TILES)}
EACH_HEIGHT(DEFINE_TILES)
