/* Evaluating a kernel's operations on one block: a range of its flattened index space. */
#ifndef SOT_BLOCK_H
#define SOT_BLOCK_H

#include <fenv.h>
#include <stdbool.h>
#include <stddef.h>

#include "kernel.h"
#include "strided.h"

/* An operand with its registers read and its axes merged. */
typedef struct {
    char *base;
    intptr_t strides[SOT_MAX_DIMS];
    intptr_t scratch; /* where it is gathered, as an offset into a thread's memory */
    bool direct_rows; /* usable where it lies, within one row */
    bool direct;      /* and across rows */
    bool repeats;     /* it is read, and the same in neighbouring rows */
    const SotWrap *wraps; /* one for each axis, or NULL if it is not rolled */
} SotStream;

/* One run of a kernel, shared by its threads. */
typedef struct {
    const SotKernel *kernel;
    SotRun *run;
    int watched; /* as <fenv.h> numbers them */
    intptr_t lengths[SOT_MAX_DIMS], first_row; /* of the part of the kernel's axes to visit */
    int ndim;
    intptr_t shape[SOT_MAX_DIMS];
    intptr_t size;
    intptr_t block; /* the most elements evaluated at once */
    bool all_direct;
    bool joins_rows; /* whole rows share a block at no cost: what is not direct repeats */
    bool only_copies;
    int across; /* an outer axis along which an operand is contiguous, for tiles to span; or -1 */
    bool prefetch; /* the operands are too large to be in L2 */
    SotStream *streams;
    SotWrap (*wraps)[SOT_MAX_DIMS]; /* room for each operand's, if the kernel has rolls */
    bool *out_of_bounds;
    intptr_t gathered, temporaries; /* offsets into a thread's memory, which starts with its lanes */
    intptr_t thread_bytes;
} SotSweep;

/* Fill in a sweep whose kernel, run, lengths, first row, size, streams and wraps are set. */
void sot_plan_sweep(SotSweep *sweep);
void sot_prepare_lanes(const SotSweep *sweep, SotLane *lanes);
void sot_evaluate(const SotSweep *sweep, SotLane *lanes, intptr_t start, intptr_t count);
/* The block of `rows` along the axis `across` by `columns` along the last, from this index. */
void sot_evaluate_tile(const SotSweep *sweep, SotLane *lanes, const intptr_t *index, intptr_t rows,
                       intptr_t columns);

void sot_record_errors(const SotSweep *sweep, int note);

/* `fetestexcept`, without the call. */
static inline int sot_raised(int errors) {
#ifdef __x86_64__
    unsigned short x87;
    __asm__ volatile("fnstsw %0" : "=a"(x87) : : "memory");
    return (x87 | __builtin_ia32_stmxcsr()) & errors;
#else
    return fetestexcept(errors);
#endif
}

/* Called after every operation, because some of NumPy's loops clear the flags. */
static inline void sot_collect_errors(const SotSweep *sweep, int note) {
    if (sweep->watched && sot_raised(sweep->watched)) sot_record_errors(sweep, note);
}

#endif
