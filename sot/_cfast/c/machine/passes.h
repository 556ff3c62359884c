/* The work that a loop region does on whole windows of arrays. Numbers here index its slots. */
#ifndef SOT_PASSES_H
#define SOT_PASSES_H

#include "../kernels/kernel.h"
#include "steps.h"

#define SOT_FUEL (1 << 15)       /* turns between polls */
#define SOT_SERVICE_FUEL 8       /* and one more for every four elements */
#define SOT_LARGE_PASS (1 << 15) /* elements; from here on a graph does better, by fusing statements */

typedef enum {
    SOT_FILLS,   /* it writes new memory */
    SOT_UPDATES, /* it writes memory that shows, where the kernel's last operand says */
    SOT_COPIES,  /* the same, and it only copies one operand */
    SOT_REDUCES,
    SOT_SUMS, /* a reduction that gives 0 for no elements */
} SotPassKind;

typedef struct {
    const SotKernel *kernel;
    int32_t kind, can_warn, keeps_target;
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

typedef int (*SotKernelRunner)(const SotKernel *kernel, SotRun *run, const void *rows);

/* These give the number of elements visited, or -1, having written nothing that would show. */
i64 sot_run_pass(const SotPass *pass, Run *run, SotKernelRunner runner);
i64 sot_run_product(const SotProduct *product, Run *run);

#endif
