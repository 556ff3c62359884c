#include "take.h"

#include <string.h>

static inline __attribute__((always_inline)) bool take(const SotOp *op, const SotRun *run,
                                                       const SotLane *lanes, intptr_t count,
                                                       int ndim, size_t size) {
    const char *table = run->buffers[op->table[0]] + run->ints[op->table[1]];
    char *out = lanes[op->lanes[ndim]].at;
    const int64_t *indices[SOT_MAX_ARGS];
    int64_t lengths[SOT_MAX_ARGS], strides[SOT_MAX_ARGS];
    for (int axis = 0; axis < ndim; axis++) {
        indices[axis] = (const int64_t *)lanes[op->lanes[axis]].at;
        lengths[axis] = run->ints[op->table[2 + 2 * axis]];
        strides[axis] = run->ints[op->table[3 + 2 * axis]];
    }
#pragma GCC unroll 4
    for (intptr_t i = 0; i < count; i++) {
        const char *from = table;
        for (int axis = 0; axis < ndim; axis++) {
            int64_t index = indices[axis][i];
            if (__builtin_expect((uint64_t)index >= (uint64_t)lengths[axis], 0)) {
                if (index >= 0 || (index += lengths[axis]) < 0) {
                    memset(out, 0, count * size); /* for the operations that still follow */
                    return false;
                }
            }
            from += index * strides[axis];
        }
        memcpy(out + i * size, from, size);
    }
    return true;
}

#define OF_SIZE(size)                                                \
    case size:                                                       \
        return ndim == 1   ? take(op, run, lanes, count, 1, size)    \
               : ndim == 2 ? take(op, run, lanes, count, 2, size)    \
                           : take(op, run, lanes, count, ndim, size);

bool sot_take(const SotOp *op, const SotRun *run, const SotLane *lanes, intptr_t count) {
    const int ndim = op->count - 1;
    switch (op->itemsize) {
        OF_SIZE(1) OF_SIZE(2) OF_SIZE(4) OF_SIZE(8)
    default: OF_SIZE(16)
    }
}
