#include "strided.h"

#include <string.h>

#include "kernel.h"

typedef struct {
    intptr_t rows, row_stride, columns, column_stride;
} Patch;

/* Inlined with a constant size, so that each memcpy is one move. */
static inline __attribute__((always_inline)) void move_items(
    char *restrict dense, char *restrict at, Patch patch, intptr_t columns, size_t size,
    bool scatter) {
    for (intptr_t row = 0; row < patch.rows; row++, at += patch.row_stride)
#pragma GCC unroll 4
        for (intptr_t column = 0; column < columns; column++, dense += size) {
            char *item = at + column * patch.column_stride;
            memcpy(scatter ? item : dense, scatter ? dense : item, size);
        }
}

static inline __attribute__((always_inline)) void move_sized(char *dense, char *at, Patch patch,
                                                             size_t size, bool scatter) {
    if (scatter) move_items(dense, at, patch, patch.columns, size, true);
    else if (patch.columns == 2) move_items(dense, at, patch, 2, size, false);
    else if (patch.columns == 3) move_items(dense, at, patch, 3, size, false);
    else if (patch.columns == 4) move_items(dense, at, patch, 4, size, false);
    else if (patch.column_stride == 0) /* a branch of its own, to be vectorised as a fill */
        move_items(dense, at, patch, patch.columns, size, false);
    else move_items(dense, at, patch, patch.columns, size, false);
}

/* For 32 bytes or more. A call of memcpy would cost more than a short row does. */
static inline void move_row(char *restrict to, const char *restrict from, intptr_t bytes) {
    if (bytes > 256) {
        memcpy(to, from, bytes);
        return;
    }
    for (intptr_t done = 0; done < bytes - 32; done += 32) {
        memcpy(to + done, from + done, 32);
        __asm__(""); /* or the compiler makes the loop a call again */
    }
    memcpy(to + bytes - 32, from + bytes - 32, 32);
}

/* A square of items whose rows are 16 bytes, turned in registers. */
static inline __attribute__((always_inline)) void turn_square(
    char *to, intptr_t to_pitch, const char *from, intptr_t from_pitch, size_t size) {
    typedef uint32_t Four __attribute__((vector_size(16), aligned(1), may_alias));
#ifdef __clang__
#define MIX(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define MIX(a, b, ...) __builtin_shuffle(a, b, (Four){__VA_ARGS__})
#endif
#define IN(row) (*(const Four *)(from + (row) * from_pitch))
#define OUT(row) (*(Four *)(to + (row) * to_pitch))
#define TURN_HALVES(row, a, b) (OUT(row) = MIX(a, b, 0, 1, 4, 5), OUT(row + 1) = MIX(a, b, 2, 3, 6, 7))
    const Four a = IN(0), b = IN(1);
    if (size == 8) {
        TURN_HALVES(0, a, b);
        return;
    }
    const Four c = IN(2), d = IN(3);
    TURN_HALVES(0, MIX(a, b, 0, 4, 1, 5), MIX(c, d, 0, 4, 1, 5));
    TURN_HALVES(2, MIX(a, b, 2, 6, 3, 7), MIX(c, d, 2, 6, 3, 7));
}

/* A pitch of kilobytes puts every row in one cache set, so lines must be used whole while they
 * last: those that are read, by going down narrow strips, or else those that are written. */
static inline __attribute__((always_inline)) void transpose_sized(
    char *to, intptr_t to_pitch, const char *from, intptr_t from_pitch, intptr_t rows,
    intptr_t columns, intptr_t size) {
    const intptr_t side = 16 / size, even_rows = rows - rows % side;
    const intptr_t even_columns = columns - columns % side;
    const intptr_t strip = to_pitch % 2048 ? 4 * side : columns;
    for (intptr_t left = 0; left < even_columns; left += strip)
        for (intptr_t row = 0; row < even_rows; row += side)
            for (intptr_t column = left; column < left + strip && column < even_columns;
                 column += side)
                turn_square(to + row * to_pitch + column * size, to_pitch,
                            from + column * from_pitch + row * size, from_pitch, size);
    for (intptr_t row = columns == even_columns ? even_rows : 0; row < rows; row++)
        for (intptr_t column = row < even_rows ? even_columns : 0; column < columns; column++)
            memcpy(to + row * to_pitch + column * size, from + column * from_pitch + row * size, size);
}

void sot_transpose(char *to, intptr_t to_pitch, const char *from, intptr_t from_pitch,
                   intptr_t rows, intptr_t columns, intptr_t itemsize) {
    if (itemsize == 4) transpose_sized(to, to_pitch, from, from_pitch, rows, columns, 4);
    else transpose_sized(to, to_pitch, from, from_pitch, rows, columns, 8);
}

static void move_patch(char *dense, char *at, Patch patch, intptr_t itemsize, bool scatter) {
    intptr_t row_bytes = patch.columns * itemsize;
    if (patch.column_stride == itemsize && row_bytes >= 32) {
        if (!scatter && (row_bytes == 32 || row_bytes == 64 || row_bytes == 128)) {
            if (row_bytes == 32) move_items(dense, at, patch, 1, 32, false);
            else if (row_bytes == 64) move_items(dense, at, patch, 1, 64, false);
            else move_items(dense, at, patch, 1, 128, false);
            return;
        }
        for (intptr_t row = 0; row < patch.rows; row++, at += patch.row_stride, dense += row_bytes)
            move_row(scatter ? at : dense, scatter ? dense : at, row_bytes);
        return;
    }
    if (patch.row_stride == itemsize && sot_can_transpose(patch.rows, patch.columns, itemsize)) {
        if (scatter)
            sot_transpose(at, patch.column_stride, dense, row_bytes, patch.columns, patch.rows, itemsize);
        else
            sot_transpose(dense, row_bytes, at, patch.column_stride, patch.rows, patch.columns, itemsize);
        return;
    }
    switch (itemsize) {
    case 1: move_sized(dense, at, patch, 1, scatter); break;
    case 2: move_sized(dense, at, patch, 2, scatter); break;
    case 4: move_sized(dense, at, patch, 4, scatter); break;
    case 8: move_sized(dense, at, patch, 8, scatter); break;
    default: move_sized(dense, at, patch, 16, scatter);
    }
}

/* Rows that wrap round after `before` of their columns. */
static void gather_wrapped(char *dense, char *at, Patch patch, intptr_t before, intptr_t back,
                           intptr_t itemsize) {
    const Patch head = {1, 0, before, patch.column_stride};
    const Patch tail = {1, 0, patch.columns - before, patch.column_stride};
    for (; patch.rows--; at += patch.row_stride, dense += patch.columns * itemsize) {
        move_patch(dense, at, head, itemsize, false);
        move_patch(dense + before * itemsize, at + before * patch.column_stride - back, tail,
                   itemsize, false);
    }
}

static inline __attribute__((always_inline)) void move_range(
    char *dense, char *base, int ndim, const intptr_t *shape, const intptr_t *strides,
    const SotWrap *wraps, intptr_t itemsize, intptr_t start, intptr_t count, bool scatter) {
    const int last = ndim - 1;
    intptr_t index[SOT_MAX_DIMS];
    for (int axis = last; axis > 0; start /= shape[axis--]) index[axis] = start % shape[axis];
    index[0] = start;
    for (;;) {
        char *at = base;
        for (int axis = 0; axis < ndim; axis++) {
            at += index[axis] * strides[axis];
            if (wraps && index[axis] >= wraps[axis].from) at -= wraps[axis].back;
        }
        Patch patch = {1, last ? strides[last - 1] : 0, shape[last] - index[last], strides[last]};
        if (patch.columns >= count) {
            patch.columns = count;
        } else if (index[last] == 0) {
            const intptr_t row = index[last - 1], wrap = wraps ? wraps[last - 1].from : 0;
            patch.rows = (row < wrap && wrap < shape[last - 1] ? wrap : shape[last - 1]) - row;
            if (patch.rows * patch.columns > count) patch.rows = count / patch.columns;
        }
        const intptr_t before = wraps ? wraps[last].from - index[last] : 0;
        if (0 < before && before < patch.columns)
            gather_wrapped(dense, at, patch, before, wraps[last].back, itemsize);
        else move_patch(dense, at, patch, itemsize, scatter);
        dense += patch.rows * patch.columns * itemsize;
        if (!(count -= patch.rows * patch.columns)) return;
        index[last] = 0;
        index[last - 1] += patch.rows;
        for (int axis = last - 1; axis > 0 && index[axis] == shape[axis]; index[--axis]++)
            index[axis] = 0;
    }
}

void sot_transfer(char *dense, char *base, int ndim, const intptr_t *shape,
                  const intptr_t *strides, intptr_t itemsize, intptr_t start, intptr_t count,
                  bool scatter) {
    if (ndim == 1)
        move_patch(dense, base + start * strides[0], (Patch){1, 0, count, strides[0]}, itemsize,
                   scatter);
    else move_range(dense, base, ndim, shape, strides, NULL, itemsize, start, count, scatter);
}

void sot_gather_rolled(char *dense, char *base, int ndim, const intptr_t *shape,
                       const intptr_t *strides, const SotWrap *wraps, intptr_t itemsize,
                       intptr_t start, intptr_t count) {
    move_range(dense, base, ndim, shape, strides, wraps, itemsize, start, count, false);
}
