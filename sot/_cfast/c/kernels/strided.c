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

static void move_patch(char *dense, char *at, Patch patch, intptr_t itemsize, bool scatter) {
    intptr_t row_bytes = patch.columns * itemsize;
    if (patch.column_stride == itemsize && row_bytes >= 32) {
        for (intptr_t row = 0; row < patch.rows; row++, at += patch.row_stride, dense += row_bytes)
            move_row(scatter ? at : dense, scatter ? dense : at, row_bytes);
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

void sot_transfer(char *dense, char *base, int ndim, const intptr_t *shape,
                  const intptr_t *strides, intptr_t itemsize, intptr_t start, intptr_t count,
                  bool scatter) {
    const int last = ndim - 1;
    if (ndim == 1) {
        move_patch(dense, base + start * strides[0], (Patch){1, 0, count, strides[0]}, itemsize,
                   scatter);
        return;
    }
    intptr_t index[SOT_MAX_DIMS];
    for (int axis = last; axis > 0; start /= shape[axis--]) index[axis] = start % shape[axis];
    index[0] = start;
    while (count) {
        char *at = base;
        for (int axis = 0; axis < ndim; axis++) at += index[axis] * strides[axis];
        Patch patch = {1, strides[last - 1], shape[last] - index[last], strides[last]};
        if (patch.columns >= count) {
            patch.columns = count;
        } else if (index[last] == 0) {
            patch.rows = shape[last - 1] - index[last - 1];
            if (patch.rows * patch.columns > count) patch.rows = count / patch.columns;
        }
        move_patch(dense, at, patch, itemsize, scatter);
        dense += patch.rows * patch.columns * itemsize;
        count -= patch.rows * patch.columns;
        index[last] = 0;
        index[last - 1] += patch.rows;
        for (int axis = last - 1; axis > 0 && index[axis] == shape[axis]; index[--axis]++)
            index[axis] = 0;
    }
}
