#include "block.h"

#include <string.h>

#include "take.h"

#define SCRATCH_BYTES (20 * 1024) /* leaves part of a 32 KiB L1 to the operands */
#define PREFETCH_FROM 16384        /* elements */
#define MIN_BLOCK 256
#define MAX_BLOCK 4096
#define STREAMING_BLOCK 32768
#define LONGEST_JOINED_ROW 512
#define FEWEST_REPEATS 8

/* What an operand's scratch holds, if that is rows which repeat. */
typedef struct {
    const char *from;
    intptr_t count;
} Gathered;

static const int FENV_BITS[] = {FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW, FE_INVALID};

/* The gap keeps NumPy's loops from taking neighbours for overlapping, which changes their bits. */
static intptr_t padded(intptr_t bytes) { return (bytes + 127) / 64 * 64; }

/* Move a rolled operand's base to the first element that is visited, and find where it wraps. */
static void find_wraps(SotSweep *sweep, int operand) {
    const SotKernel *kernel = sweep->kernel;
    const SotOperand *rolled = &kernel->operands[operand];
    const int64_t *ints = sweep->run->ints;
    SotStream *stream = &sweep->streams[operand];
    for (int axis = 0; axis < kernel->ndim; axis++) {
        const intptr_t period = ints[kernel->shape[axis]], stride = ints[rolled->strides[axis]];
        const intptr_t skipped = axis ? 0 : sweep->first_row;
        const intptr_t first = (skipped + period - ints[rolled->shifts[axis]] % period) % period;
        const bool wraps = stride && period - first < sweep->lengths[axis];
        stream->base += (first - skipped) * stride;
        sweep->wraps[operand][axis] = wraps ? (SotWrap){period - first, period * stride} : SOT_NO_WRAP;
        if (wraps) stream->wraps = sweep->wraps[operand];
    }
}

static void place_streams(SotSweep *sweep) {
    const int64_t *ints = sweep->run->ints;
    for (int i = 0; i < sweep->kernel->operand_count; i++) {
        const SotOperand *operand = &sweep->kernel->operands[i];
        SotStream *stream = &sweep->streams[i];
        stream->base = sweep->run->buffers[operand->buffer] + ints[operand->offset];
        if (sweep->first_row) stream->base += sweep->first_row * ints[operand->strides[0]];
        stream->wraps = NULL;
        if (operand->shifts) find_wraps(sweep, i);
    }
}

/* Drop axes of length 1, and merge an axis into the one before it where every operand allows. */
static void merge_axes(SotSweep *sweep) {
    const SotKernel *kernel = sweep->kernel;
    const int64_t *ints = sweep->run->ints;
    int ndim = 0;
    for (int axis = 0; axis < kernel->ndim; axis++) {
        intptr_t length = sweep->lengths[axis];
        if (length == 1) continue;
        bool merges = ndim > 0;
        for (int i = 0; merges && i < kernel->operand_count; i++) {
            const SotStream *stream = &sweep->streams[i];
            merges = stream->strides[ndim - 1] == ints[kernel->operands[i].strides[axis]] * length &&
                     !(stream->wraps && stream->wraps[axis].back);
        }
        if (merges) sweep->shape[ndim - 1] *= length;
        else sweep->shape[ndim++] = length;
        for (int i = 0; i < kernel->operand_count; i++) {
            sweep->streams[i].strides[ndim - 1] = ints[kernel->operands[i].strides[axis]];
            if (!sweep->streams[i].wraps) continue;
            SotWrap *wrap = &sweep->wraps[i][ndim - 1];
            if (!merges) *wrap = sweep->wraps[i][axis];
            else if (wrap->back) wrap->from *= length;
        }
    }
    if (ndim == 0) {
        sweep->shape[ndim++] = 1;
        for (int i = 0; i < kernel->operand_count; i++) {
            /* A scalar keeps its step of 0, by which `power` picks its algorithm. */
            const SotOperand *operand = &kernel->operands[i];
            bool scalar = operand->role != SOT_READ_DENSE && kernel->ndim &&
                          !ints[operand->strides[kernel->ndim - 1]];
            sweep->streams[i].strides[0] = scalar ? 0 : operand->itemsize;
        }
    }
    sweep->ndim = ndim;
}

static bool takes_step(const SotOperand *operand, intptr_t step) {
    switch ((SotRole)operand->role) {
    case SOT_READ: return step == operand->itemsize || step == 0;
    case SOT_READ_DENSE:
    case SOT_WRITE: return step == operand->itemsize;
    case SOT_WRITE_LATE: return false;
    default: return true;
    }
}

static void classify_streams(SotSweep *sweep) {
    const SotKernel *kernel = sweep->kernel;
    const int last = sweep->ndim - 1;
    sweep->all_direct = true;
    sweep->joins_rows = sweep->shape[last] <= LONGEST_JOINED_ROW;
    sweep->across = -1;
    for (int i = 0; i < kernel->operand_count; i++) {
        const SotOperand *operand = &kernel->operands[i];
        SotStream *stream = &sweep->streams[i];
        const intptr_t step = stream->strides[last];
        stream->direct_rows = takes_step(operand, step);
        stream->direct = stream->direct_rows && !stream->wraps;
        for (int axis = last; axis > 0; axis--)
            stream->direct &= stream->strides[axis - 1] == stream->strides[axis] * sweep->shape[axis];
        stream->repeats = last && step && !stream->strides[last - 1] && operand->role < SOT_WRITE &&
                          sweep->shape[last - 1] >= FEWEST_REPEATS && !stream->wraps;
        sweep->all_direct &= stream->direct;
        sweep->joins_rows &= stream->direct || stream->repeats;
        for (int axis = 0; axis < last && step && step != operand->itemsize; axis++)
            if (stream->strides[axis] == operand->itemsize && !kernel->reduction_count &&
                !kernel->has_rolls &&
                sot_can_transpose(sweep->shape[axis], sweep->shape[last], operand->itemsize))
                sweep->across = axis;
    }
    /* A tile gathers all but single values. */
    for (int i = 0; sweep->across >= 0 && i < kernel->operand_count; i++) {
        SotStream *stream = &sweep->streams[i];
        stream->direct &= !stream->strides[last];
        stream->direct_rows = stream->repeats = sweep->all_direct = false;
    }
}

static intptr_t choose_block(const SotSweep *sweep) {
    const SotKernel *kernel = sweep->kernel;
    if (sweep->size <= MIN_BLOCK) return sweep->size;
    const bool row_by_row = sweep->shape[sweep->ndim - 1] >= MIN_BLOCK / 2 && !sweep->joins_rows;
    intptr_t bytes_per_element = 0;
    for (int i = 0; i < kernel->operand_count; i++)
        if (!sweep->streams[i].direct && !(sweep->streams[i].direct_rows && row_by_row))
            bytes_per_element += kernel->operands[i].itemsize;
    for (int i = 0; i < kernel->temporary_count; i++)
        bytes_per_element += kernel->temporary_itemsizes[i];

    /* When nothing passes from one operation to another, the cache does not limit a block. */
    const bool streams = sweep->all_direct && !kernel->temporary_count &&
                         kernel->op_count + kernel->reduction_count == 1;
    intptr_t block = streams ? STREAMING_BLOCK : MAX_BLOCK;
    while (block > MIN_BLOCK && block * bytes_per_element > SCRATCH_BYTES && !sweep->only_copies)
        block /= 2;
    return block;
}

void sot_plan_sweep(SotSweep *sweep) {
    const SotKernel *kernel = sweep->kernel;
    sweep->watched = 0;
    for (int bit = 0; kernel->has_notes && bit < 4; bit++)
        if (sweep->run->watched >> bit & 1) sweep->watched |= FENV_BITS[bit];
    place_streams(sweep);
    merge_axes(sweep);
    classify_streams(sweep);
    sweep->prefetch = sot_kernel_size(kernel, sweep->run->ints) >= PREFETCH_FROM;
    sweep->only_copies = kernel->op_count == 1 && kernel->ops->kind == SOT_OP_COPY &&
                         !kernel->reduction_count && kernel->operand_count == 2 &&
                         kernel->operands[0].role == SOT_READ_STRIDED;
    const intptr_t block = sweep->block = choose_block(sweep);

    int lane_count = kernel->operand_count + kernel->temporary_count + kernel->spill_count;
    sweep->gathered = lane_count * sizeof(SotLane);
    intptr_t offset = padded(sweep->gathered + kernel->operand_count * sizeof(Gathered));
    for (int i = 0; i < kernel->operand_count; i++) {
        sweep->streams[i].scratch = offset;
        if (!sweep->streams[i].direct) offset += padded(block * kernel->operands[i].itemsize);
    }
    sweep->temporaries = offset;
    for (int i = 0; i < kernel->temporary_count; i++)
        offset += padded(block * kernel->temporary_itemsizes[i]);
    sweep->thread_bytes = offset + kernel->spill_count * SOT_TILE_BYTES;
}

void sot_prepare_lanes(const SotSweep *sweep, SotLane *lanes) {
    const SotKernel *kernel = sweep->kernel;
    char *at = (char *)lanes + sweep->temporaries;
    SotLane *lane = lanes + kernel->operand_count;
    if (!sweep->all_direct)
        memset((char *)lanes + sweep->gathered, 0, kernel->operand_count * sizeof(Gathered));
    for (int i = 0; i < kernel->temporary_count; i++) {
        intptr_t itemsize = kernel->temporary_itemsizes[i];
        *lane++ = (SotLane){at, itemsize, itemsize};
        at += padded(sweep->block * itemsize);
    }
    for (int i = 0; i < kernel->spill_count; i++, at += SOT_TILE_BYTES)
        *lane++ = (SotLane){at, 1, 0};
}

void sot_record_errors(const SotSweep *sweep, int note) {
    const int raised = sot_raised(sweep->watched);
#ifdef __x86_64__ /* `feclearexcept` saves and restores all of the x87's state */
    __asm__ volatile("fnclex");
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() & ~raised);
#else
    feclearexcept(raised);
#endif
    if (note < 0) return;
    for (int bit = 0; bit < 4; bit++)
        if (raised & FENV_BITS[bit])
            __atomic_fetch_or(&sweep->run->notes[note], 1 << bit, __ATOMIC_RELAXED);
    __atomic_store_n(&sweep->run->notes[-1], 1, __ATOMIC_RELAXED);
}

/* Something in the chain raised a flag. Run it again, link by link, to learn what. */
static void find_guilty_links(const SotSweep *sweep, const SotOp *op, const SotLane *lanes,
                              intptr_t count) {
    const intptr_t size = op->itemsize, piece = SOT_TILE_BYTES / size;
    _Alignas(64) char sums[2][SOT_TILE_BYTES] = {{0}};
    feclearexcept(sweep->watched);
    for (intptr_t start = 0; start < count; start += piece)
        for (int i = 0; i < op->plain.length; i++) {
            const SotLink *link = &op->plain.links[i];
            const SotLane *lane = &lanes[link->lane];
            const intptr_t step = lane->step ? size : 0;
            const SotLane three[] = {{sums[i % 2], size, size},
                                     {lane->at + start * lane->advance, step, step},
                                     {sums[(i + 1) % 2], size, size}};
            SotLink alone[] = {{SOT_LOAD, 0}, {link->code, 1}, {SOT_STORE, 2}};
            op->floats->chain(&(SotChain){alone, 3}, three,
                              count - start < piece ? count - start : piece, false);
            sot_collect_errors(sweep, link->note);
        }
}

static void apply(const SotSweep *sweep, const SotOp *op, const SotLane *lanes, intptr_t count) {
    switch ((SotOpKind)op->kind) {
    case SOT_OP_CHAIN:
        op->floats->chain(&op->paired, lanes, count, sweep->prefetch);
        if (sweep->watched && sot_raised(sweep->watched)) find_guilty_links(sweep, op, lanes, count);
        return;
    case SOT_OP_COPY: {
        const SotLane *from = &lanes[op->lanes[0]], *to = &lanes[op->lanes[1]];
        sot_transfer(to->at, from->at, 1, &count, &from->step, to->step, 0, count, false);
        return;
    }
    case SOT_OP_TAKE:
        if (!sot_take(op, sweep->run, lanes, count)) *sweep->out_of_bounds = true;
        return;
    case SOT_OP_CAST:
        op->cast(lanes[op->lanes[0]].at, lanes[op->lanes[1]].at, count, NULL, NULL);
        break;
    case SOT_OP_LOOP: {
        char *args[SOT_MAX_ARGS];
        intptr_t steps[SOT_MAX_ARGS];
        for (int i = 0; i < op->count; i++) {
            args[i] = lanes[op->lanes[i]].at;
            steps[i] = lanes[op->lanes[i]].step;
        }
        op->loop(args, &count, steps, op->loop_data);
    }
    }
    sot_collect_errors(sweep, op->note);
}

static char *address_of(const SotSweep *sweep, const SotStream *stream, const intptr_t *index) {
    char *at = stream->base;
    for (int axis = 0; axis < sweep->ndim; axis++) at += index[axis] * stream->strides[axis];
    for (int axis = 0; stream->wraps && axis < sweep->ndim; axis++)
        if (index[axis] >= stream->wraps[axis].from) at -= stream->wraps[axis].back;
    return at;
}

static bool wraps_within(const SotStream *stream, int axis, intptr_t first, intptr_t count) {
    return stream->wraps && first < stream->wraps[axis].from && stream->wraps[axis].from < first + count;
}

static void gather(const SotSweep *sweep, int operand, char *to, intptr_t start, intptr_t count) {
    const SotStream *from = &sweep->streams[operand];
    const intptr_t size = sweep->kernel->operands[operand].itemsize;
    if (from->wraps)
        sot_gather_rolled(to, from->base, sweep->ndim, sweep->shape, from->strides, from->wraps, size,
                          start, count);
    else sot_transfer(to, from->base, sweep->ndim, sweep->shape, from->strides, size, start, count, false);
}

/* Whether an earlier block left these very rows in the operand's scratch. If not, this one will. */
static bool was_gathered(const SotSweep *sweep, SotLane *lanes, int operand, const intptr_t *index,
                         intptr_t count) {
    const int last = sweep->ndim - 1;
    Gathered *held = (Gathered *)((char *)lanes + sweep->gathered) + operand;
    const char *from = address_of(sweep, &sweep->streams[operand], index);
    const bool repeats_to_end =
        index[last] + count <= (sweep->shape[last - 1] - index[last - 1]) * sweep->shape[last];
    if (repeats_to_end && !index[last] && held->from == from && held->count >= count) return true;
    *held = (Gathered){from, repeats_to_end && !index[last] ? count : 0};
    return false;
}

void sot_evaluate(const SotSweep *sweep, SotLane *lanes, intptr_t start, intptr_t count) {
    const SotKernel *kernel = sweep->kernel;
    const int last = sweep->ndim - 1;
    if (sweep->only_copies && sweep->streams[1].direct) {
        gather(sweep, 0, sweep->streams[1].base + start * kernel->operands[1].itemsize, start, count);
        return;
    }
    intptr_t index[SOT_MAX_DIMS] = {0}, rest = start;
    bool in_one_row = false, scatters = false;
    if (!sweep->all_direct) {
        for (int axis = last; axis > 0; rest /= sweep->shape[axis--])
            index[axis] = rest % sweep->shape[axis];
        index[0] = rest;
        in_one_row = index[last] + count <= sweep->shape[last];
    }
    for (int i = 0; i < kernel->operand_count; i++) {
        const SotStream *stream = &sweep->streams[i];
        const SotOperand *operand = &kernel->operands[i];
        intptr_t step = stream->strides[last];
        char *at = stream->base;
        if (stream->direct) {
            at += start * step;
        } else if (stream->direct_rows && in_one_row && !wraps_within(stream, last, index[last], count)) {
            at = address_of(sweep, stream, index);
        } else {
            at = (char *)lanes + stream->scratch;
            step = operand->itemsize;
            if (operand->role >= SOT_WRITE) scatters = true;
            else if (!stream->repeats || !was_gathered(sweep, lanes, i, index, count))
                gather(sweep, i, at, start, count);
        }
        lanes[i] = (SotLane){at, step, step};
    }
    for (int i = 0; i < kernel->op_count; i++) apply(sweep, &kernel->ops[i], lanes, count);
    for (int i = 0; scatters && i < kernel->operand_count; i++) {
        const SotStream *stream = &sweep->streams[i];
        if (kernel->operands[i].role >= SOT_WRITE && !stream->direct &&
            !(stream->direct_rows && in_one_row))
            sot_transfer(lanes[i].at, stream->base, sweep->ndim, sweep->shape, stream->strides,
                         lanes[i].step, start, count, true);
    }
}

void sot_evaluate_tile(const SotSweep *sweep, SotLane *lanes, const intptr_t *index, intptr_t rows,
                       intptr_t columns) {
    const SotKernel *kernel = sweep->kernel;
    SotStream streams[kernel->operand_count];
    for (int i = 0; i < kernel->operand_count; i++) {
        streams[i] = sweep->streams[i];
        streams[i].base = address_of(sweep, &sweep->streams[i], index);
        streams[i].strides[0] = sweep->streams[i].strides[sweep->across];
        streams[i].strides[1] = sweep->streams[i].strides[sweep->ndim - 1];
    }
    const intptr_t size = kernel->operands[0].itemsize;
    if (sweep->only_copies && streams[0].strides[0] == size && streams[1].strides[1] == size) {
        sot_transpose(streams[1].base, streams[1].strides[0], streams[0].base,
                      streams[0].strides[1], rows, columns, size);
        return;
    }
    SotSweep tile = *sweep;
    tile.ndim = 2, tile.shape[0] = rows, tile.shape[1] = columns, tile.streams = streams;
    sot_evaluate(&tile, lanes, 0, rows * columns);
}
