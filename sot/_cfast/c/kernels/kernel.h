/* A fused kernel: operations applied, block by block, to strided operands of one shape. */
#ifndef SOT_KERNEL_H
#define SOT_KERNEL_H

#include "folds.h"
#include "threads.h"
#include "vector.h"

#define SOT_MAX_ARGS 8

/* Floating-point errors, as NumPy numbers them. */
enum { SOT_FP_DIVIDE = 1, SOT_FP_OVERFLOW = 2, SOT_FP_UNDERFLOW = 4, SOT_FP_INVALID = 8 };

typedef enum {
    SOT_READ,
    SOT_READ_DENSE, /* its user cannot take a step of 0 */
    SOT_READ_STRIDED, /* its user takes any step */
    SOT_WRITE,
    SOT_WRITE_STRIDED,
    SOT_WRITE_LATE, /* the kernel reads this memory too, so write it when the block is done */
} SotRole;

/* Sizes, offsets and strides are indices into the plan's integer registers. */
typedef struct {
    int32_t role, itemsize, buffer, offset;
    int32_t strides[SOT_MAX_DIMS];
    const int32_t *shifts; /* along each axis, as `np.roll` takes them; NULL if it is not rolled */
} SotOperand;

typedef enum { SOT_OP_CHAIN, SOT_OP_LOOP, SOT_OP_CAST, SOT_OP_COPY, SOT_OP_TAKE } SotOpKind;

/* Lanes are numbered: operands, then block temporaries, then chain spills. */
typedef struct {
    int32_t kind, note;
    int32_t count; /* of lanes */
    int32_t lanes[SOT_MAX_ARGS];
    SotLoop loop;
    void *loop_data;
    SotCast cast;
    const SotFloatLoops *floats;
    SotChain paired, plain; /* one program, spelt for speed and with a link per operation */
    int32_t itemsize;
    const int32_t *table; /* of a take: its buffer, its offset, then each axis's length and stride */
} SotOp;

typedef struct {
    int32_t lane, itemsize, buffer, note;
    SotLoop combine;
    void *combine_data;
    const SotFloatLoops *sums; /* set for a float sum, whose order matters */
    SotFold fold;              /* or NULL */
} SotReduction;

typedef struct {
    int32_t ndim, shape[SOT_MAX_DIMS];
    int32_t reduced_from, reduced_to; /* the axes that every reduction runs over */
    int32_t operand_count, temporary_count, spill_count, op_count, reduction_count;
    int32_t cost;       /* of one element, in additions */
    int32_t decisive;   /* the truth value that settles its only result, or -1 */
    int32_t has_notes;  /* some operation reports its floating-point errors */
    int32_t one_thread; /* it has a loop that may keep state in the calling thread */
    int32_t has_rolls;
    SotOperand *operands;
    int32_t *temporary_itemsizes;
    SotOp *ops;
    SotReduction *reductions;
    const struct SotDetour *detour; /* or NULL */
} SotKernel;

/* Tells whether to give up, as after Ctrl-C. It is cheap, and any thread may ask. */
typedef struct SotAlarm {
    int (*rings)(struct SotAlarm *alarm);
} SotAlarm;

typedef struct {
    const int64_t *ints;
    char **buffers;
    int watched;    /* the floating-point errors that somebody wants to hear of */
    uint8_t *notes; /* the errors of each operation are ORed in here, and at index -1 for all */
    SotAlarm *alarm; /* or NULL */
} SotRun;

static inline int sot_interrupted(const SotRun *run) {
    return run->alarm && run->alarm->rings(run->alarm);
}

/* Enough tasks to share work evenly, and for none to be long: only the calling thread sees a
 * signal, so it must not be left waiting for a worker. */
static inline intptr_t sot_tasks_for(intptr_t work, int threads) {
    const intptr_t even = threads * SOT_TASKS_PER_THREAD, brief = work / 50000000;
    return threads == 1 ? 1 : brief < even ? even : brief < 1 << 20 ? brief : 1 << 20;
}

/* A range of the outermost axis. */
typedef struct {
    intptr_t first, count;
    bool is_shared; /* among threads, rather than left to the calling one */
} SotRows;

/* What runs in a kernel's place, once it has native code. */
typedef struct SotDetour {
    int (*run)(const SotKernel *kernel, SotRun *run, const SotRows *rows);
} SotDetour;

static inline intptr_t sot_kernel_size(const SotKernel *kernel, const int64_t *ints) {
    intptr_t size = 1;
    for (int axis = 0; axis < kernel->ndim; axis++) size *= ints[kernel->shape[axis]];
    return size;
}

/* Run it all, or only `rows`. Needs no GIL. Returns -1 when an index is
 * out of bounds or, having written nothing, when memory runs out. */
int sot_run_kernel(const SotKernel *kernel, SotRun *run, const SotRows *rows);

#endif
