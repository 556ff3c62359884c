/* Indexing by arrays of ints, within a kernel. */
#ifndef SOT_TAKE_H
#define SOT_TAKE_H

#include "kernel.h"

/* The op's lanes are an int64 index for each axis of its table, then the result. Returns whether
 * all were within bounds. */
bool sot_take(const SotOp *op, const SotRun *run, const SotLane *lanes, intptr_t count);

#endif
