/* Copies between strided memory and dense blocks. */
#ifndef SOT_STRIDED_H
#define SOT_STRIDED_H

#include <stdbool.h>
#include <stdint.h>

/* Copy `count` items, from flat position `start` of the strided array at `base`, into `dense`,
 * or the other way if `scatter`. */
void sot_transfer(char *dense, char *base, int ndim, const intptr_t *shape,
                  const intptr_t *strides, intptr_t itemsize, intptr_t start, intptr_t count,
                  bool scatter);

/* From index `from` on, a rolled axis goes on `back` bytes earlier. */
typedef struct {
    intptr_t from, back;
} SotWrap;

#define SOT_NO_WRAP ((SotWrap){INTPTR_MAX, 0})

/* The same gather, with a wrap for each axis. */
void sot_gather_rolled(char *dense, char *base, int ndim, const intptr_t *shape,
                       const intptr_t *strides, const SotWrap *wraps, intptr_t itemsize,
                       intptr_t start, intptr_t count);

/* Whether `sot_transpose` takes such items, and gains anything at such a size. */
static inline bool sot_can_transpose(intptr_t rows, intptr_t columns, intptr_t itemsize) {
    return (itemsize == 4 || itemsize == 8) && rows >= 8 && columns >= 8;
}

/* to[i][j] = from[j][i], for `rows` by `columns` items of `to`. A pitch is the bytes from one
 * contiguous row to the next. */
void sot_transpose(char *to, intptr_t to_pitch, const char *from, intptr_t from_pitch,
                   intptr_t rows, intptr_t columns, intptr_t itemsize);

#endif
