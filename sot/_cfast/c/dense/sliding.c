/* The common depthwise convolutions, a row of the result at a time. */
#include <stdatomic.h>

#include "convolution.h"
#include "scratch.h"

#define MOST_HEIGHT 16
#define WEIGHT_BYTES (64 << 10)
#define WINDOW_BYTES (128 << 10) /* of the rows under the filter, which are read again */
#define FEW_PIXELS 400 /* for each thread */

typedef struct {
    _Alignas(64) char weights[WEIGHT_BYTES];
    const char *pixels[MOST_HEIGHT * SLIDING_SPAN];
} Room;

typedef struct {
    const Product *product;
    const Sweep *sweep;
    intptr_t rows, taps, bytes, panels, row_blocks, panel_blocks;
    atomic_bool lacks_memory;
} Job;

bool sot_can_slide(const Product *product, const Sweep *sweep) {
    const Filter *f = &sweep->filter;
    const Loops *loops = product->loops;
    const bool is_whole = sweep->to->shape[3] * loops->itemsize % loops->vector_bytes == 0;
    return loops->slide && !sweep->is_backward && (is_whole || loops->vector_bytes == 64) &&
           f->size[0] <= MOST_HEIGHT && f->size[1] % 2 && f->size[1] > 1 &&
           f->size[1] <= MOST_SLIDING_WIDTH && f->stride[1] <= 2 && f->dilation[1] == 1;
}

/* The pixels under `count` results of one row, from column `x` on to the end of a whole tile. */
static void list_pixels(const Sweep *sweep, intptr_t row, intptr_t x, intptr_t count,
                        const char **pixels) {
    const Filter *f = &sweep->filter;
    const SotArray *from = sweep->from;
    const intptr_t height = sweep->to->shape[1], start = x * f->stride[1] - f->before[1];
    const intptr_t span = (round_up(count, SLIDING_PIXELS) - 1) * f->stride[1] + f->size[1];
    const char *const zeros = sweep->zeros;
    const intptr_t step = from->strides[2];
    for (intptr_t i = 0; i < f->size[0]; i++, pixels += SLIDING_SPAN) {
        const intptr_t y = row % height * f->stride[0] + i * f->dilation[0] - f->before[0];
        const intptr_t first = least(span, y >= 0 && y < from->shape[1] ? most(0, -start) : span);
        const intptr_t end = most(first, least(span, from->shape[2] - start));
        const char *pixel = from->data + row / height * from->strides[0] + y * from->strides[1] +
                            (start + first) * step;
        for (intptr_t j = 0; j < first; j++) pixels[j] = zeros;
        for (intptr_t j = first; j < end; j++, pixel += step) pixels[j] = pixel;
        for (intptr_t j = end; j < span; j++) pixels[j] = zeros;
    }
}

static void slide_block(void *context, int task, int thread) {
    Job *job = context;
    const Filter *f = &job->sweep->filter;
    Room *room = sot_scratch(FOR_TASK, sizeof *room);
    if (!room) {
        job->lacks_memory = true;
        return;
    }
    const intptr_t down = task % job->row_blocks, across = task / job->row_blocks;
    const intptr_t offset = across * job->panels / job->panel_blocks * PANEL;
    const intptr_t bytes =
        least((across + 1) * job->panels / job->panel_blocks * PANEL, job->bytes) - offset;
    const Strips weights = sot_depthwise_weights(job->product, offset, bytes, room->weights);
    const intptr_t width = job->sweep->to->shape[2];
    const intptr_t fitting = WINDOW_BYTES / (bytes * f->size[0] * f->stride[1]);
    const intptr_t run = least(MOST_SLIDING_RESULTS, round_up(fitting + 1, 2 * SLIDING_PIXELS));
    for (intptr_t x = 0; x < width; x += run)
        for (intptr_t row = down * job->rows / job->row_blocks;
             row < (down + 1) * job->rows / job->row_blocks; row++) {
            const intptr_t count = least(run, width - x);
            list_pixels(job->sweep, row, x, count, room->pixels);
            job->product->loops->slide(&(Slide){room->pixels, f->size[0], f->size[1], f->stride[1],
                                                row * width + x, count, weights, offset, bytes,
                                                &job->product->epilogue});
        }
}

/* A small image is shared out by channels, as the product before it was. */
SotStatus sot_slide(const Product *product, const Sweep *sweep) {
    const intptr_t *shape = sweep->to->shape, bytes = shape[3] * sweep->to->itemsize;
    const intptr_t taps = sweep->filter.size[0] * sweep->filter.size[1];
    Job job = {product, sweep, shape[0] * shape[1], taps, bytes, parts_of(bytes, PANEL)};
    const intptr_t pixels = job.rows * shape[2];
    const int threads = sot_product_threads(product->call, product->loops,
                                            3.0 * pixels * shape[3] * taps, job.rows * job.panels);
    job.panel_blocks = parts_of(job.panels, WEIGHT_BYTES / (taps * PANEL));
    if (pixels < FEW_PIXELS * threads)
        job.panel_blocks = least(job.panels, round_up(job.panel_blocks, threads));
    job.row_blocks = job.panel_blocks % threads ? least(job.rows, 4 * threads) : 1;
    product->call->pool->parallel(slide_block, &job, job.row_blocks * job.panel_blocks, threads);
    return job.lacks_memory ? SOT_OUT_OF_MEMORY : SOT_DONE;
}
