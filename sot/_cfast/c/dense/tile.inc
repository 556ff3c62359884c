/* The register tile. Every sum starts from zero and takes its terms in order, whatever the size. */
#define WIDE (TILE_VECTORS * VECTOR_BYTES)
#define EACH_SUM EACH(i, rows) EACH(j, vectors)
#define KEPT_SUM AT(kept + i * PANEL + j * VECTOR_BYTES)

/* The tile that begins at this row of the panel, `done` bytes along. */
INLINE void F(sum_tile)(const Panel *panel, intptr_t row, intptr_t done, const int rows,
                        const int vectors, V sums[TILE_ROWS][TILE_VECTORS]) {
    const char *const kept = panel->sums + row * PANEL + done;
    const intptr_t depth = panel->a.column_count;
    if (!depth && panel->adds) {
        EACH_SUM sums[i][j] = KEPT_SUM;
        return;
    }
    const char *a[TILE_ROWS], *b = F(column)(panel->b, done);
    const intptr_t *column = panel->a.columns, *const end = column + depth;
    const intptr_t row_stride = panel->b.row_stride, strip_stride = panel->b.strip_stride;
    Prefetches ahead = take_prefetches(panel->ahead, depth / 2);
    if (is_idle(ahead)) ahead = take_prefetches(panel->ahead + 1, depth / 2);
    if (is_idle(ahead) && panel->lines_of_a && row + 2 * TILE_ROWS < panel->a.row_count)
        ahead = (Prefetches){panel->a.data + panel->a.rows[row + 2 * TILE_ROWS] + *column,
                             panel->lines_of_a};
    if (panel->adds || !panel->epilogue)
        EACH(i, rows) EACH(j, parts_of(vectors * VECTOR_BYTES, LINE))
            __builtin_prefetch(kept + i * PANEL + j * LINE, 1);
    EACH(i, rows) a[i] = panel->a.data + panel->a.rows[row + i];
    EACH_SUM sums[i][j] = (V){0};

#define ADD_ONE_TERM                                                                           \
    {                                                                                          \
        V terms[TILE_VECTORS];                                                                 \
        const intptr_t offset = *column++;                                                     \
        EACH(j, vectors) terms[j] = AT(IN_STRIPS(b, j, strip_stride));                         \
        b += row_stride;                                                                       \
        EACH(i, rows) {                                                                        \
            const V factor = SPLAT(ITEM(a[i] + offset));                                       \
            EACH(j, vectors) sums[i][j] = F(fused)(factor, terms[j], sums[i][j]);              \
        }                                                                                      \
    }
    if (depth % 2) ADD_ONE_TERM
    while (column != end) {
        __builtin_prefetch(ahead.base + *ahead.offsets++, 0, 2);
        ADD_ONE_TERM
        ADD_ONE_TERM
    }
    if (panel->adds) EACH_SUM sums[i][j] += KEPT_SUM;
}

/* Tiles of full height, each of which goes through the epilogue while it is in registers. */
INLINE void F(whole_tiles)(const Panel *panel, intptr_t end, intptr_t done, const int vectors) {
    const int rows = TILE_ROWS;
    const intptr_t last_bytes = panel->bytes - done - (vectors - 1) * VECTOR_BYTES;
    for (intptr_t row = 0; row < end; row += rows) {
        V sums[TILE_ROWS][TILE_VECTORS];
        const intptr_t *places = panel->places + row, offset = panel->offset + done;
        char *const kept = panel->sums + row * PANEL + done;
        if (panel->epilogue && panel->prefetches_lanes)
            prefetch_lanes(panel->epilogue, places, rows, offset, vectors * VECTOR_BYTES);
        if (panel->windows) F(filter_tile)(panel, row, done, vectors, last_bytes, sums);
        else F(sum_tile)(panel, row, done, rows, vectors, sums);
        if (panel->epilogue)
            F(run_steps)(panel->epilogue, sums, places, offset, rows, vectors, last_bytes);
        else EACH_SUM KEPT_SUM = sums[i][j];
    }
}

/* The same with nothing to prefetch and the usual epilogue, or none. Little is left to do between
 * the sums of one tile and those of the next. */
INLINE void F(usual_tiles)(const Panel *panel, const Usual usual, intptr_t end, intptr_t done,
                           const int vectors) {
    const int rows = TILE_ROWS;
    const Block from = panel->a;
    const char *const first = F(column)(panel->b, done);
    const intptr_t row_stride = panel->b.row_stride, strip_stride = panel->b.strip_stride;
    const intptr_t *const last = from.columns + from.column_count, *const places = panel->places;
    const intptr_t start = panel->offset + done;
    const bool adds = panel->adds;
    char *kept = panel->sums + done;
    for (intptr_t row = 0; row < end; row += rows, kept += rows * PANEL) {
        V sums[TILE_ROWS][TILE_VECTORS];
        const char *a[TILE_ROWS], *b = first;
        const intptr_t *column = from.columns;
        EACH(i, rows) a[i] = from.data + from.rows[row + i];
        EACH_SUM sums[i][j] = (V){0};
        if (from.column_count % 2) ADD_ONE_TERM
        while (column != last) {
            ADD_ONE_TERM
            ADD_ONE_TERM
        }
        if (adds) EACH_SUM sums[i][j] += KEPT_SUM;
        if (usual.result.at) F(run_usual)(&usual, sums, places + row, start, rows, vectors);
        else EACH_SUM KEPT_SUM = sums[i][j];
    }
}

#define DEFINE_USUAL_TILES(name, vectors)                                                        \
    TARGET __attribute__((noinline)) static void F(name)(const Panel *panel, const Usual *usual, \
                                                         intptr_t end, intptr_t done) {          \
        F(usual_tiles)(panel, *usual, end, done, vectors);                                       \
    }
DEFINE_USUAL_TILES(wide_usual_tiles, TILE_VECTORS)
DEFINE_USUAL_TILES(narrow_usual_tiles, 1)

#define DEFINE_WHOLE_TILES(name, vectors) \
    TARGET __attribute__((noinline)) static void F(name)(const Panel *panel, intptr_t end, \
                                                         intptr_t done) { \
        F(whole_tiles)(panel, end, done, vectors); \
    }
DEFINE_WHOLE_TILES(wide_tiles, TILE_VECTORS)
DEFINE_WHOLE_TILES(narrow_tiles, 1)
#if TILE_VECTORS > 2
DEFINE_WHOLE_TILES(double_tiles, 2)
#endif

/* Does the rows before `end` for the next few columns, and returns how many bytes those are. */
INLINE intptr_t F(some_whole_tiles)(const Panel *panel, intptr_t end, intptr_t done) {
    const intptr_t left = panel->bytes - done;
    if (left >= WIDE) return F(wide_tiles)(panel, end, done), WIDE;
#if TILE_VECTORS > 2
    if (left > VECTOR_BYTES) return F(double_tiles)(panel, end, done), 2 * VECTOR_BYTES;
#endif
    return F(narrow_tiles)(panel, end, done), VECTOR_BYTES;
}

TARGET static void F(filter)(const Panel *panel) {
    for (intptr_t done = 0; done < panel->bytes;)
        done += F(some_whole_tiles)(panel, panel->a.row_count, done);
}

TARGET __attribute__((noinline)) static void F(finish_row)(const Epilogue *epilogue,
                                                           const char *sums, const intptr_t *place,
                                                           intptr_t offset, intptr_t bytes) {
    for (intptr_t done = 0; done < bytes; done += VECTOR_BYTES) {
        V x[1][TILE_VECTORS] = {{AT(sums + done)}};
        F(run_steps)(epilogue, x, place, offset + done, 1, 1, bytes - done);
    }
}

/* A short tile repeats its last row, so that no step need ask which rows there are. */
TARGET static void F(finish)(const Epilogue *epilogue, const char *sums, const intptr_t *places,
                             intptr_t rows, intptr_t offset, intptr_t bytes) {
    Panel panel = {.bytes = bytes, (char *)sums, true, false, epilogue, places, offset};
    const intptr_t whole = rows - rows % TILE_ROWS;
    for (intptr_t done = 0; whole && done < bytes;)
        done += F(some_whole_tiles)(&panel, whole, done);
    if (whole == rows) return;
    if (whole + 1 == rows)
        return F(finish_row)(epilogue, sums + whole * PANEL, places + whole, offset, bytes);
    _Alignas(64) char last_sums[TILE_ROWS * PANEL];
    intptr_t last_places[TILE_ROWS];
    EACH(i, TILE_ROWS) {
        const intptr_t row = least(whole + i, rows - 1);
        last_places[i] = places[row];
        EACH(j, PANEL / VECTOR_BYTES)
            AT(last_sums + i * PANEL + j * VECTOR_BYTES) =
                AT(sums + row * PANEL + j * VECTOR_BYTES);
    }
    panel.sums = last_sums, panel.places = last_places;
    for (intptr_t done = 0; done < bytes;) done += F(some_whole_tiles)(&panel, TILE_ROWS, done);
}

/* Shorter tiles leave their sums for `finish`. */
#define EDGE_TILE(height, width) F(tile_##height##_by_##width)
#define DEFINE_EDGE_TILE(height, width)                                                        \
    TARGET static void EDGE_TILE(height, width)(const Panel *panel, intptr_t row, intptr_t done) { \
        enum { rows = height, vectors = width };                                               \
        V sums[TILE_ROWS][TILE_VECTORS];                                                       \
        char *const kept = panel->sums + row * PANEL + done;                                   \
        if (rows >= TILE_ROWS || vectors > TILE_VECTORS) return;                               \
        F(sum_tile)(panel, row, done, rows, vectors, sums);                                    \
        EACH_SUM KEPT_SUM = sums[i][j];                                                        \
    }
#define EACH_WIDTH(X, height) X(height, 1) X(height, 2) X(height, 3) X(height, 4)
#define EACH_SIZE(X) \
    EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4) EACH_WIDTH(X, 5)
#define LIST_EDGE_TILE(height, width) [height - 1][width - 1] = EDGE_TILE(height, width),
EACH_SIZE(DEFINE_EDGE_TILE)

typedef void (*EdgeTile)(const Panel *panel, intptr_t row, intptr_t done);

INLINE void F(short_rows)(const Panel *panel, intptr_t row, intptr_t rows) {
    static const EdgeTile tiles[5][4] = {EACH_SIZE(LIST_EDGE_TILE)};
    const Epilogue *epilogue = panel->epilogue;
    const intptr_t *places = panel->places + row, offset = panel->offset, bytes = panel->bytes;
    if (epilogue && panel->prefetches_lanes) prefetch_lanes(epilogue, places, rows, offset, bytes);
    for (intptr_t done = 0; done < bytes; done += WIDE)
        tiles[rows - 1][(least(bytes - done, WIDE) - 1) / VECTOR_BYTES](panel, row, done);
    if (epilogue) F(finish)(epilogue, panel->sums + row * PANEL, places, rows, offset, bytes);
}

TARGET static void F(multiply)(const Panel *panel) {
    if (F(sum_if_thin)(panel)) {
        if (panel->epilogue)
            F(finish)(panel->epilogue, panel->sums, panel->places, panel->a.row_count,
                      panel->offset, panel->bytes);
        return;
    }
    const intptr_t rows = panel->a.row_count, spare = rows % TILE_ROWS;
    /* A tile of a row or two has too few sums to keep the multipliers busy, so it borrows some. */
    const bool borrows = rows > TILE_ROWS && spare && 2 * spare < TILE_ROWS;
    const intptr_t whole = rows - spare - borrows * TILE_ROWS;
    Usual usual = {0};
    const bool is_quick = !panel->epilogue || is_usual(panel->epilogue, &usual);
    for (intptr_t done = 0; whole && done < panel->bytes;) {
        const intptr_t left = panel->bytes - done;
        if (!is_quick || has_prefetches(panel, done) || (left < WIDE && left != VECTOR_BYTES))
            done += F(some_whole_tiles)(panel, whole, done);
        else if (left >= WIDE) F(wide_usual_tiles)(panel, &usual, whole, done), done += WIDE;
        else F(narrow_usual_tiles)(panel, &usual, whole, done), done += VECTOR_BYTES;
    }
    for (intptr_t row = whole, end = borrows ? (whole + rows) / 2 : rows; row < rows; end = rows) {
        F(short_rows)(panel, row, end - row);
        row = end;
    }
}
