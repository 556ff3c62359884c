/* The work that a loop region does on whole windows of arrays. Numbers here index its slots. */
#ifndef SOT_PASSES_H
#define SOT_PASSES_H

#include "../kernels/kernel.h"
#include "steps.h"

/* A kernel's native form, for a range of its outermost axis. Gives 0 if it can stand by its
 * results, 1 if an error may have been raised, and 2 if it did nothing. */
typedef int (*SotRowsFunction)(const Slot *slots, i64 first, i64 last);

typedef enum {
    SOT_FILLS,   /* it writes new memory */
    SOT_UPDATES, /* it writes memory that shows, where the kernel's last operand says */
    SOT_COPIES,  /* the same, and it only copies one operand */
    SOT_REDUCES,
    SOT_SUMS, /* a reduction that gives 0 for no elements */
} SotPassKind;

typedef struct {
    const SotKernel *kernel;
    SotRowsFunction rows; /* or NULL */
    int32_t kind, can_warn;
    /* The slots of the target's address and strides. Those of the last operand are set to them,
     * or to memory where the result waits until it is known to be right. */
    int32_t target[1 + SOT_MAX_DIMS];
} SotPass;

/* One call of a generalised ufunc's inner loop. */
typedef struct {
    InnerLoop loop;
    void *data;
    int32_t addresses[3], sizes[3], strides[6];
} SotProduct;

typedef struct {
    int (*run_kernel)(const SotKernel *kernel, SotRun *run, const void *rows);
    const SotPool *pool;
    int errors_may_raise, may_run_native;
    i64 staged; /* the elements so far that took a second pass to reach their targets */
} SotPassTools;

/* These give the number of elements visited, or -1, having written nothing that would show. */
i64 sot_run_pass(const SotPass *pass, Run *run, SotPassTools *tools);
i64 sot_run_product(const SotProduct *product, Run *run);

#endif
