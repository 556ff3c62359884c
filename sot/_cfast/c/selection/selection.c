#include "selection.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define BLOCK 2048
#define RUN 16 /* neighbours that are all selected, and so move as one */
#define BLOCKS_PER_TASK 16
#define STACK_BYTES 8192
#define MOVE_COST 8 /* of one element, in additions */

typedef uint16_t Place; /* within a block */
typedef Place EightPlaces __attribute__((vector_size(16)));
typedef uint8_t Counters __attribute__((vector_size(16))); /* each of a sixteenth of a block */

static EightPlaces places_of_bits[256];
static uint8_t count_of_bits[256];
static Place all_places[BLOCK];

void sot_prepare_selection(void) {
    for (int bits = 0; bits < 256; bits++) {
        int count = 0;
        for (int bit = 0; bit < 8; bit++)
            if (bits >> bit & 1) places_of_bits[bits][count++] = bit;
        count_of_bits[bits] = count;
    }
    for (int place = 0; place < BLOCK; place++) all_places[place] = place;
}

static intptr_t min(intptr_t a, intptr_t b) { return a < b ? a : b; }

/* Leave it with as few axes as it can have, and at least one. Returns its size. */
static intptr_t merge_axes(SotArray *array) {
    intptr_t size = 1;
    int ndim = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        const intptr_t length = array->shape[axis], stride = array->strides[axis];
        size *= length;
        if (length == 1) continue;
        if (ndim && array->strides[ndim - 1] == stride * length) array->shape[ndim - 1] *= length;
        else array->shape[ndim++] = length;
        array->strides[ndim - 1] = stride;
    }
    if (!ndim) array->shape[ndim] = 1, array->strides[ndim++] = array->itemsize;
    array->ndim = ndim;
    return size;
}

static inline __attribute__((always_inline)) void move_sized(
    char *row, intptr_t stride, intptr_t size, const Place *restrict places, int count, char *dense,
    intptr_t step, bool scatters) {
    const bool adjoin = stride == size && step == size;
    for (int i = 0; i < count;) {
        const int end = min(i + RUN, count);
        if (adjoin && end == i + RUN && places[end - 1] - places[i] == RUN - 1) {
            char *at = row + places[i] * size;
            memcpy(scatters ? at : dense + i * size, scatters ? dense + i * size : at, RUN * size);
        } else {
            for (; i < end; i++) {
                char *at = row + places[i] * stride;
                memcpy(scatters ? at : dense + i * step, scatters ? dense + i * step : at, size);
            }
        }
        i = end;
    }
}

#define MOVE_ITEMS(size)                                                               \
    case size:                                                                         \
        if (scatters) move_sized(row, stride, size, places, count, dense, step, true); \
        else move_sized(row, stride, size, places, count, dense, step, false);         \
        break;

/* `row` is where the element at the first of the places is. */
static void move_in_row(char *row, intptr_t stride, int itemsize, const Place *restrict places,
                        int count, char *dense, intptr_t step, bool scatters) {
    row = (char *)((uintptr_t)row - places[0] * stride);
    switch (itemsize) { MOVE_ITEMS(1) MOVE_ITEMS(2) MOVE_ITEMS(4) MOVE_ITEMS(8) MOVE_ITEMS(16) }
}

/* Copy the elements at these places of the block that begins at `start` to `dense`, or back. */
static void move(const SotArray *array, intptr_t start, const Place *places, int count, char *dense,
                 intptr_t step, bool scatters) {
    const int last = array->ndim - 1;
    for (int done = 0, end; done < count; done = end) {
        intptr_t rest = start + places[done], offset = 0;
        end = count;
        if (last) {
            const intptr_t next_row = places[done] - rest % array->shape[last] + array->shape[last];
            for (end = done; end < count && places[end] < next_row;) end++;
        }
        for (int axis = last; axis > 0; rest /= array->shape[axis--])
            offset += rest % array->shape[axis] * array->strides[axis];
        move_in_row(array->data + offset + rest * array->strides[0], array->strides[last],
                    array->itemsize, places + done, end - done, dense + done * step, step, scatters);
    }
}

static const char *read_mask(const SotArray *mask, intptr_t start, int length, char *scratch) {
    if (mask->ndim == 1 && mask->strides[0] == 1) return mask->data + start;
    move(mask, start, all_places, length, scratch, 1, false);
    return scratch;
}

/* A bit for each of 64 bytes that is not 0. */
static inline uint64_t bits_of(const char *bools) {
    uint64_t bits = 0;
#ifdef __x86_64__
    for (int i = 0; i < 64; i += 16) {
        const __m128i are_zero = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(bools + i)), (__m128i){0});
        bits |= (uint64_t)(uint16_t)~_mm_movemask_epi8(are_zero) << i;
    }
#else
    for (int i = 0; i < 64; i += 8) {
        const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
        uint64_t word;
        memcpy(&word, bools + i, 8);
        word = (((word & low_bits) + low_bits) | word) & ~low_bits;
        bits |= word * UINT64_C(0x0002040810204081) >> 56 << i;
    }
#endif
    return bits;
}

/* `places` has room for 8 more than a block. Returns how many are selected. */
static int find_places(const SotArray *mask, intptr_t start, int length, Place *places) {
    char scratch[BLOCK];
    const char *bools = read_mask(mask, start, length, scratch);
    int count = 0, at = 0;
    for (; at + 64 <= length; at += 64) {
        uint64_t bits = bits_of(bools + at);
        const uint64_t rest = bits & (bits - 1);
        if (!(rest & (rest - 1))) { /* two at most, which a sparse mask makes hard to predict */
            places[count] = at + __builtin_ctzll(bits | UINT64_C(1) << 63), count += bits != 0;
            places[count] = at + __builtin_ctzll(rest | UINT64_C(1) << 63), count += rest != 0;
            continue;
        }
        for (Place first = at; first < at + 64; first += 8, bits >>= 8) {
            const EightPlaces found = places_of_bits[bits & 255] + first;
            memcpy(places + count, &found, sizeof found);
            count += count_of_bits[bits & 255];
        }
    }
    for (; at < length; count += bools[at++] != 0) places[count] = at;
    return count;
}

SotStatus sot_count(const SotCall *call) {
    SotArray mask = call->arrays[0];
    char scratch[BLOCK];
    int64_t total = 0;
    for (intptr_t start = 0, size = merge_axes(&mask); start < size; start += BLOCK) {
        const int length = min(BLOCK, size - start);
        const char *bools = read_mask(&mask, start, length, scratch);
        Counters counts = {0}, sixteen;
        int i = 0;
        for (; i + 16 <= length; i += 16) counts -= (Counters)(*(Counters *)memcpy(&sixteen, bools + i, 16) != 0);
        for (; i < length; i++) total += bools[i] != 0;
        for (i = 0; i < 16; i++) total += counts[i];
    }
    memcpy(call->arrays[1].data, &total, sizeof total);
    return SOT_DONE;
}

static SotStatus move_selected(SotArray mask, SotArray array, const SotArray *vector, bool scatters) {
    Place places[BLOCK + 8];
    const intptr_t size = merge_axes(&mask), step = vector->strides[0];
    merge_axes(&array);
    for (intptr_t start = 0, done = 0; start < size; start += BLOCK) {
        /* Another thread may have changed the mask since it was counted. */
        const int count = min(find_places(&mask, start, min(BLOCK, size - start), places),
                              vector->shape[0] - done);
        move(&array, start, places, count, vector->data + done * step, step, scatters);
        done += count;
    }
    return SOT_DONE;
}

SotStatus sot_gather(const SotCall *call) {
    return move_selected(call->arrays[0], call->arrays[1], &call->arrays[2], false);
}

SotStatus sot_scatter(const SotCall *call) {
    return move_selected(call->arrays[0], call->arrays[2], &call->arrays[1], true);
}

typedef struct {
    const SotUpdate *update;
    const SotRun *run;
    intptr_t size, span, thread_bytes;
    char *memory;
    bool failed;
} Job;

/* The gap keeps NumPy's loops from taking neighbours for overlapping, which changes their bits. */
static intptr_t block_bytes(const Job *job, int array) {
    return (min(job->size, BLOCK) * job->update->arrays[array].itemsize + 127) / 64 * 64;
}

static void update_blocks(void *context, int task, int thread) {
    Job *job = context;
    const SotUpdate *update = job->update;
    const SotArray *arrays = update->arrays;
    Place places[BLOCK + 8];
    char *buffers[update->buffer_count], *at = job->memory + thread * job->thread_bytes;
    SotRun run = *job->run;
    run.buffers = memcpy(buffers, run.buffers, sizeof buffers);
    for (int i = 1; i < update->array_count; at += block_bytes(job, i++))
        buffers[update->buffers[i]] = at;

    const intptr_t end = min(job->size, (task + 1) * job->span);
    for (intptr_t start = task * job->span; start < end && !sot_interrupted(&run); start += BLOCK) {
        const SotRows rows = {0, find_places(arrays, start, min(BLOCK, end - start), places)};
        for (int i = 2; i < update->array_count; i++)
            move(&arrays[i], start, places, rows.count, buffers[update->buffers[i]],
                 arrays[i].itemsize, false);
        if (update->kernel && update->run_kernel(update->kernel, &run, &rows)) job->failed = true;
        else if (!sot_interrupted(&run))
            move(&arrays[1], start, places, rows.count, buffers[update->buffers[1]],
                 arrays[1].itemsize, true);
    }
}

int sot_run_update(SotUpdate *update, SotRun *run) {
    _Alignas(64) char on_stack[STACK_BYTES];
    Job job = {update, run, merge_axes(&update->arrays[0]), BLOCK * BLOCKS_PER_TASK};
    if (!job.size) return 0;
    for (int i = 1; i < update->array_count; i++) {
        merge_axes(&update->arrays[i]);
        job.thread_bytes += block_bytes(&job, i);
    }
    const SotKernel *kernel = update->kernel;
    const intptr_t tasks = (job.size + job.span - 1) / job.span;
    const intptr_t cost = MOVE_COST * update->array_count + (kernel ? kernel->cost : 0);
    const int threads =
        kernel && kernel->one_thread ? 1 : update->pool->threads_for(job.size * cost, tasks);
    char *on_heap = NULL;
    if (threads * job.thread_bytes > STACK_BYTES &&
        !(on_heap = malloc(threads * job.thread_bytes + 63)))
        return -1;
    job.memory = on_heap ? on_heap + (-(uintptr_t)on_heap & 63) : on_stack;
    update->pool->parallel(update_blocks, &job, tasks, threads);
    free(on_heap);
    return job.failed ? -1 : 0;
}
