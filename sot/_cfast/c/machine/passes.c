#include "passes.h"

#include <string.h>

#define STAGING_BLOCK 63

typedef enum { APART, IN_STEP, CROSSING } Overlap;

typedef struct {
    char *data;
    i64 itemsize, strides[SOT_MAX_DIMS];
} Window;

static inline void read_operand(const SotOperand *operand, const Slot *slots, int ndim,
                                Window *window) {
    window->data = (char *)slots[operand->buffer].i + slots[operand->offset].i;
    window->itemsize = operand->itemsize;
    for (int axis = 0; axis < ndim; axis++) window->strides[axis] = slots[operand->strides[axis]].i;
}

static Overlap find_overlap(const SotKernel *kernel, const Slot *slots, const i64 *shape,
                            const Window *target) {
    Overlap overlap = APART;
    for (int i = 0; i < kernel->operand_count - 1; i++) {
        Window source;
        read_operand(&kernel->operands[i], slots, kernel->ndim, &source);
        if (are_apart(kernel->ndim, shape, target->data, target->strides, target->itemsize,
                      source.data, source.strides, source.itemsize))
            continue;
        if (source.data != target->data || source.itemsize != target->itemsize) return CROSSING;
        for (int axis = 0; axis < kernel->ndim; axis++)
            if (source.strides[axis] != target->strides[axis]) return CROSSING;
        overlap = IN_STEP;
    }
    return overlap;
}

static inline void copy_row(char *to, i64 to_step, const char *from, i64 from_step, i64 count,
                            i64 itemsize) {
#define COPY(bytes) \
    for (; count--; to += to_step, from += from_step) memmove(to, from, bytes)
    if (to_step == itemsize && from_step == itemsize) memmove(to, from, count * itemsize);
    else if (itemsize == 8) COPY(8);
    else if (itemsize == 4) COPY(4);
    else COPY(itemsize);
}

static const char *unstage(char *to, const char *from, const Window *target, const i64 *shape,
                           int axis, int ndim) {
    const i64 size = target->itemsize, count = ndim ? shape[axis] : 1;
    if (axis + 1 >= ndim) {
        copy_row(to, ndim ? target->strides[axis] : size, from, size, count, size);
        return from + count * size;
    }
    for (i64 i = 0; i < count; i++, to += target->strides[axis])
        from = unstage(to, from, target, shape, axis + 1, ndim);
    return from;
}

/* Between vectors that run the same way NumPy makes no copy, whatever their steps. */
static int copies_as_it_goes(const SotKernel *kernel, const Slot *slots, i64 count, Window *to) {
    Window from;
    read_operand(kernel->operands, slots, 1, &from);
    i64 to_step = to->strides[0], from_step = from.strides[0];
    if (to_step * from_step <= 0 || to_step == from_step) return 0;
    for (int turn = 0; turn < 2; turn++)
        if (turn ? from.data < to->data && from.data + count * from_step > to->data : to_step < 0) {
            to->data += (count - 1) * to_step, from.data += (count - 1) * from_step;
            to_step = -to_step, from_step = -from_step;
        }
    copy_row(to->data, to_step, from.data, from_step, count, to->itemsize);
    return 1;
}

/* Whether it met no error. */
static int evaluate(const SotPass *pass, Run *run, SotKernelRunner runner) {
    uint8_t notes[2] = {0};
    SotRun registers = {.ints = (const int64_t *)run->slots, .buffers = (char **)run->slots,
                        .watched = run->watched, .notes = notes + 1};
    return !runner(pass->kernel, &registers, NULL) && !notes[0];
}

static i64 reduce_nothing(const SotPass *pass, const Slot *slots, const i64 *shape) {
    const SotKernel *kernel = pass->kernel;
    i64 results = 1, reduced = 1;
    for (int axis = 0; axis < kernel->ndim; axis++)
        *(axis >= kernel->reduced_from && axis < kernel->reduced_to ? &reduced : &results) *=
            shape[axis];
    if (!reduced && pass->kind != SOT_SUMS) return -1;
    memset((char *)slots[kernel->reductions->buffer].i, 0, results * kernel->reductions->itemsize);
    return 0;
}

static i64 update(const SotPass *pass, Run *run, SotKernelRunner runner, const i64 *shape,
                  i64 size) {
    const SotKernel *kernel = pass->kernel;
    const SotOperand *result = &kernel->operands[kernel->operand_count - 1];
    const int ndim = kernel->ndim;
    Slot *slots = run->slots;
    Window target;
    target.data = (char *)slots[pass->target[0]].i, target.itemsize = result->itemsize;
    for (int axis = 0; axis < ndim; axis++) target.strides[axis] = slots[pass->target[1 + axis]].i;

    const Overlap overlap = find_overlap(kernel, slots, shape, &target);
    if (overlap == CROSSING && pass->kind == SOT_COPIES && ndim == 1 &&
        copies_as_it_goes(kernel, slots, size, &target))
        return size;
    /* After an error Python does it all again, which mends a target that was not also read. */
    if (overlap == APART && !pass->keeps_target && !(pass->can_warn && run->errors_may_raise)) {
        slots[result->buffer].i = (i64)target.data;
        for (int axis = 0; axis < ndim; axis++) slots[result->strides[axis]].i = target.strides[axis];
        return evaluate(pass, run, runner) ? size : -1;
    }
    i64 bytes = target.itemsize;
    for (int axis = ndim; axis--; bytes *= shape[axis]) slots[result->strides[axis]].i = bytes;
    const Block *staging = &run->blocks[STAGING_BLOCK];
    if (staging->capacity < bytes && run->grow(run, STAGING_BLOCK, bytes) < 0) return -1;
    slots[result->buffer].i = (i64)staging->data;
    if (!evaluate(pass, run, runner)) return -1;
    unstage(target.data, staging->data, &target, shape, 0, ndim);
    return size;
}

i64 sot_run_pass(const SotPass *pass, Run *run, SotKernelRunner runner) {
    const SotKernel *kernel = pass->kernel;
    i64 shape[SOT_MAX_DIMS], size = 1;
    for (int axis = 0; axis < kernel->ndim; axis++)
        size *= shape[axis] = run->slots[kernel->shape[axis]].i;
    if (!size) return pass->kind >= SOT_REDUCES ? reduce_nothing(pass, run->slots, shape) : 0;
    if (pass->kind == SOT_UPDATES || pass->kind == SOT_COPIES)
        return update(pass, run, runner, shape, size);
    return evaluate(pass, run, runner) ? size : -1;
}

i64 sot_run_product(const SotProduct *product, Run *run) {
    static const int SIZE_OF_STRIDE[] = {0, 1, 1, 2, 0, 2};
    const Slot *slots = run->slots;
    char *args[3];
    i64 sizes[4] = {1}, steps[9] = {0};
    for (int i = 0; i < 3; i++) {
        args[i] = (char *)slots[product->addresses[i]].i;
        sizes[1 + i] = slots[product->sizes[i]].i;
    }
    for (int i = 0; i < 6; i++) /* as NumPy has it, an axis of one element has no stride */
        if (sizes[1 + SIZE_OF_STRIDE[i]] != 1) steps[3 + i] = slots[product->strides[i]].i;
    product->loop(args, sizes, steps, product->data);
    return sot_errors_raised(run) ? -1 : sizes[1] * sizes[2] * sizes[3] / 8;
}
