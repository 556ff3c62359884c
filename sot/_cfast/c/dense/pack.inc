/* Copies a block of any layout into strips. */
#undef ZIP
#if LANES == 2
#define ZIP(n) n, n + 2
#elif LANES == 4
#define ZIP(n) n, n + 4, n + 1, n + 5
#elif LANES == 8
#define ZIP(n) n, n + 8, n + 1, n + 9, n + 2, n + 10, n + 3, n + 11
#else
#define ZIP(n) n, n + 16, n + 1, n + 17, n + 2, n + 18, n + 3, n + 19, \
               n + 4, n + 20, n + 5, n + 21, n + 6, n + 22, n + 7, n + 23
#endif
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef BY_TYPE(int32_t, int64_t) F(indices) __attribute__((vector_size(VECTOR_BYTES)));
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (F(indices)){__VA_ARGS__})
#endif

#if VECTOR_BYTES == 32 && LANES == 8
/* Shuffles that cross the halves of a register are slow, so only the last round has them. */
INLINE void F(transpose)(V *rows) {
    V pairs[8], fours[8];
    EACH(i, 4) {
        pairs[2 * i] = _mm256_unpacklo_ps(rows[2 * i], rows[2 * i + 1]);
        pairs[2 * i + 1] = _mm256_unpackhi_ps(rows[2 * i], rows[2 * i + 1]);
    }
    EACH(i, 4) {
        const V a = pairs[i / 2 * 4 + i % 2], b = pairs[i / 2 * 4 + i % 2 + 2];
        fours[2 * i] = _mm256_shuffle_ps(a, b, 0x44);
        fours[2 * i + 1] = _mm256_shuffle_ps(a, b, 0xEE);
    }
    EACH(i, 4) {
        rows[i] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
    }
}
#else
INLINE void F(transpose)(V *rows) {
    EACH(round, __builtin_ctz(LANES)) {
        V zipped[LANES];
        EACH(i, LANES / 2) {
            zipped[2 * i] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIP(0));
            zipped[2 * i + 1] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIP(LANES / 2));
        }
        EACH(i, LANES) rows[i] = zipped[i];
    }
}
#endif

/* How many of these offsets, up to `most`, are those of neighbouring elements. */
INLINE intptr_t F(run)(const intptr_t *offsets, intptr_t most) {
    intptr_t length = 1;
    while (length < most && offsets[length] == offsets[length - 1] + (intptr_t)sizeof(T)) length++;
    return length;
}

/* At most a vector of columns, whose rows are next to each other in runs. */
TARGET static void F(pack_across)(const Block *from, const intptr_t *columns, intptr_t count,
                                  char *to, intptr_t row_stride, const uint8_t *runs) {
    const intptr_t bytes = count * sizeof(T);
    const char *starts[LANES];
    EACH(j, LANES) starts[j] = from->data + columns[j < count ? j : 0];
    const bool has_next = columns + 2 * LANES < from->columns + from->column_count;
    const intptr_t ahead = has_next ? columns[2 * LANES] - columns[0] : 0;
    for (intptr_t row = 0, run; row < from->row_count; row += run, to += run * row_stride) {
        const intptr_t offset = from->rows[row];
        V square[LANES];
        if ((run = *runs++) == 1) {
            for (int j = 0; j < count; j++) ITEM(to + j * sizeof(T)) = ITEM(starts[j] + offset);
            continue;
        }
        EACH(i, LANES) __builtin_prefetch(to + (run + i) * row_stride, 1);
        if (run == LANES && count == LANES) {
            EACH(j, LANES) __builtin_prefetch(starts[j] + offset + ahead);
            EACH(j, LANES) square[j] = AT(starts[j] + offset);
            F(transpose)(square);
            EACH(i, LANES) AT(to + i * row_stride) = square[i];
            continue;
        }
        EACH(j, LANES) square[j] = F(load)(starts[j] + offset, run * sizeof(T));
        F(transpose)(square);
        EACH(i, LANES) if (i < run) F(store)(to + i * row_stride, square[i], bytes);
    }
}

/* A block has at most MOST_PACKED_ROWS rows. */
TARGET static void F(pack)(const Block *from, Strips to, bool fills) {
    const intptr_t rows = from->row_count, count = from->column_count, *columns = from->columns;
    const intptr_t bytes = count * sizeof(T), whole = bytes - bytes % VECTOR_BYTES;
    if (!rows || !count) return;
    const intptr_t first_run = F(run)(columns, count);
    if (first_run == count) {
        for (intptr_t row = 0; row < rows; row++, to.data += to.row_stride) {
            const char *start = from->data + from->rows[row] + columns[0];
            for (intptr_t done = 0; done < bytes; done += STRIP)
                __builtin_prefetch(F(column)(to, done) + 8 * to.row_stride, 1);
            for (intptr_t done = 0; done < whole; done += VECTOR_BYTES)
                AT(F(column)(to, done)) = AT(start + done);
            if (whole < bytes)
                F(store)(F(column)(to, whole), F(load)(start + whole, bytes - whole),
                         fills ? VECTOR_BYTES : bytes - whole);
        }
        return;
    }
    if (fills && whole < bytes)
        for (intptr_t row = 0; row < rows; row++)
            AT(F(column)(to, whole) + row * to.row_stride) = (V){0};
    if (first_run > 1 || F(run)(columns + 1, count - 1) > 1) {
        for (intptr_t j = 0, run; j < count; j += run) {
            const intptr_t room = LANES - j % LANES;
            const char *start = from->data + columns[j];
            char *target = F(column)(to, j * sizeof(T));
            run = F(run)(columns + j, room < count - j ? room : count - j);
            for (intptr_t row = 0; row < rows; row++, target += to.row_stride)
                F(store)(target, F(load)(start + from->rows[row], run * sizeof(T)),
                         run * sizeof(T));
        }
        return;
    }
    uint8_t runs[MOST_PACKED_ROWS], *run = runs;
    for (intptr_t row = 0; row < rows; row += *run++)
        *run = F(run)(from->rows + row, rows - row < LANES ? rows - row : LANES);
    for (intptr_t j = 0; j < count; j += LANES)
        F(pack_across)(from, columns + j, count - j < LANES ? count - j : LANES,
                       F(column)(to, j * sizeof(T)), to.row_stride, runs);
}
