/* Convolutions in which each channel has a filter of its own. */
#include <stdatomic.h>
#include <string.h>

#include "convolution.h"
#include "scratch.h"

#define PIXELS (4 * MOST_TILE_ROWS)
/* The weights' gradient is summed in this many parts, however many threads there are. */
#define PARTS 16

typedef struct {
    _Alignas(64) char sums[PIXELS * PANEL];
    intptr_t places[PIXELS];
    const char *gradients[PIXELS], *pixels[PIXELS * MOST_DEPTHWISE_TAPS];
} Room;

typedef struct {
    const Product *product;
    const Sweep *sweep;
    Strips strips; /* the weights, or the first part of their gradient */
    intptr_t pixels, taps, bytes, strips_bytes;
    int tasks, threads;
    atomic_bool lacks_memory;
} Job;

/* The row or column that a tap reads, or -1 if there is none. */
static inline intptr_t source(const Sweep *sweep, int axis, intptr_t index, intptr_t tap) {
    const Filter *f = &sweep->filter;
    const intptr_t reach = tap * f->dilation[axis] - f->before[axis], stride = f->stride[axis];
    intptr_t found = sweep->is_backward ? index - reach : index * stride + reach;
    if (sweep->is_backward && stride > 1) found = found % stride ? -1 : found / stride;
    return found >= 0 && found < sweep->from->shape[1 + axis] ? found : -1;
}

void sot_list_windows(const Sweep *sweep, intptr_t first, intptr_t count, const char **pixels) {
    const intptr_t *shape = sweep->to->shape, *strides = sweep->from->strides;
    const intptr_t height = sweep->filter.size[0], width = sweep->filter.size[1];
    const intptr_t taps = height * width, step = sweep->filter.stride[1] * strides[2];
    for (intptr_t run; count; first += run, count -= run, pixels += run * taps) {
        const intptr_t x = first % shape[2], y = first / shape[2] % shape[1];
        const intptr_t image = first / shape[2] / shape[1];
        run = least(count, shape[2] - x);
        for (intptr_t i = 0; i < height; i++) {
            const intptr_t row = image < shape[0] ? source(sweep, 0, y, i) : -1;
            const char *start = sweep->from->data + image * strides[0] + row * strides[1];
            for (intptr_t j = 0; j < width; j++) {
                const char **to = pixels + i * width + j;
                const intptr_t left = source(sweep, 1, x, j);
                if (row >= 0 && !sweep->is_backward && left >= 0 && source(sweep, 1, x + run - 1, j) >= 0)
                    for (intptr_t k = 0; k < run; k++) to[k * taps] = start + left * strides[2] + k * step;
                else
                    for (intptr_t k = 0; k < run; k++) {
                        const intptr_t column = row < 0 ? -1 : source(sweep, 1, x + k, j);
                        to[k * taps] = column < 0 ? sweep->zeros : start + column * strides[2];
                    }
            }
        }
    }
}

static Job describe(const Product *product, const Sweep *sweep, char *room) {
    const intptr_t *shape = sweep->to->shape, taps = sweep->filter.size[0] * sweep->filter.size[1];
    const intptr_t pixels = shape[0] * shape[1] * shape[2], bytes = shape[3] * sweep->to->itemsize;
    Job job = {product, sweep, {room, STRIP, taps * STRIP}, pixels, taps, bytes, taps * round_up(bytes, STRIP)};
    if (product)
        job.threads = sot_product_threads(product->call, product->loops, 4.0 * pixels * shape[3] * taps,
                                          parts_of(pixels, PIXELS));
    return job;
}

size_t sot_depthwise_room(const Sweep *sweep) { return PARTS * describe(NULL, sweep, NULL).strips_bytes; }

static void filter_share(void *context, int task, int thread) {
    Job *job = context;
    const Loops *loops = job->product->loops;
    Room *room = sot_scratch(FOR_TASK, sizeof *room);
    if (!room) job->lacks_memory = true;
    const intptr_t end = job->pixels * (task + 1) / job->tasks;
    for (intptr_t first = job->pixels * task / job->tasks; room && first < end; first += PIXELS) {
        const Windows windows = {room->pixels, least(PIXELS, end - first), job->taps};
        sot_list_windows(job->sweep, first, round_up(windows.count, MOST_TILE_ROWS), room->pixels);
        for (int i = 0; i < PIXELS; i++) room->places[i] = first + i;
        for (intptr_t offset = 0; offset < job->bytes; offset += PANEL) {
            const intptr_t bytes = least(PANEL, job->bytes - offset);
            loops->filter(windows, offset, bytes, job->strips, room->sums);
            loops->finish(&job->product->epilogue, room->sums, room->places, windows.count, offset, bytes);
        }
    }
}

SotStatus sot_depthwise(const Product *product, const Sweep *sweep, char *room) {
    Job job = describe(product, sweep, room);
    sot_copy_matrices(product->call, 1, product->b, 0, job.strips, 0, true);
    job.tasks = job.threads > 1 ? least(4 * job.threads, parts_of(job.pixels, PIXELS)) : 1;
    product->call->pool->parallel(filter_share, &job, job.tasks, job.threads);
    return job.lacks_memory ? SOT_OUT_OF_MEMORY : SOT_DONE;
}

static void correlate_part(void *context, int part, int thread) {
    Job *job = context;
    const SotArray *g = job->sweep->to;
    const Sweep itself = {g, g, {{1, 1}, {1, 1}}};
    Strips sums = job->strips;
    sums.data = memset(sums.data + part * job->strips_bytes, 0, job->strips_bytes);
    Room *room = sot_scratch(FOR_TASK, sizeof *room);
    if (!room) job->lacks_memory = true;
    const intptr_t end = job->pixels * (part + 1) / job->tasks;
    for (intptr_t first = job->pixels * part / job->tasks; room && first < end; first += PIXELS) {
        const intptr_t count = least(PIXELS, end - first);
        sot_list_windows(job->sweep, first, count, room->pixels);
        sot_list_windows(&itself, first, count, room->gradients);
        job->product->loops->correlate((Windows){room->pixels, count, job->taps},
                                       (Windows){room->gradients, count, 1}, job->bytes, sums);
    }
}

SotStatus sot_depthwise_weight_gradient(const Product *product, const Sweep *sweep, char *room) {
    const Loops *loops = product->loops;
    Job job = describe(product, sweep, room);
    job.tasks = most(1, least(PARTS, job.pixels / PIXELS));
    product->call->pool->parallel(correlate_part, &job, job.tasks, job.threads);
    if (job.lacks_memory) return SOT_OUT_OF_MEMORY;
    for (intptr_t part = 1; part < job.tasks; part++)
        for (intptr_t at = 0; at < job.strips_bytes; at += loops->itemsize) {
            const char *term = room + part * job.strips_bytes + at;
            if (loops->itemsize == sizeof(float)) *(float *)(room + at) += *(const float *)term;
            else *(double *)(room + at) += *(const double *)term;
        }
    /* The result has a row of taps for each channel. */
    const intptr_t channels = sweep->to->shape[3], per_strip = STRIP / loops->itemsize;
    const Matrix sums = {room, {{1, channels, per_strip}, {0, job.strips.strip_stride, loops->itemsize}},
                         plain_axis(job.taps, STRIP)};
    sot_finish(product, 0, sums, channels);
    return SOT_DONE;
}
