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

#endif
