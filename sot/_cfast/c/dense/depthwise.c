/* Convolutions in which each channel has a filter of its own. */
#include <stdatomic.h>
#include <string.h>

#include "convolution.h"
#include "scratch.h"

#define PIXELS (4 * MOST_TILE_ROWS)
#define MOST_PIXELS (9 * PIXELS)
/* The weights' gradient is summed in this many parts, however many threads there are. */
#define PARTS 16

typedef struct {
    _Alignas(64) char weights[MOST_DEPTHWISE_TAPS * PANEL];
    intptr_t places[MOST_PIXELS + MOST_TILE_ROWS];
    const char *gradients[PIXELS], *pixels[(MOST_PIXELS + MOST_TILE_ROWS) * MOST_DEPTHWISE_TAPS];
} Room;

typedef struct {
    const Product *product;
    const Sweep *sweep;
    intptr_t pixels, taps, bytes, panels, pixel_blocks, panel_blocks;
    Strips parts; /* the first part of the weights' gradient */
    int tasks;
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

/* The pixels of a run for which a tap is inside the image, and the first column that it reads. */
typedef struct {
    intptr_t first, end, column;
} Reach;

static Reach find_reach(const Sweep *sweep, intptr_t x, intptr_t run, intptr_t tap) {
    Reach reach = {0, run};
    while (reach.first < run && (reach.column = source(sweep, 1, x + reach.first, tap)) < 0)
        reach.first++;
    while (reach.end > reach.first && source(sweep, 1, x + reach.end - 1, tap) < 0) reach.end--;
    return reach;
}

void sot_list_windows(const Sweep *sweep, intptr_t first, intptr_t count, const char **pixels) {
    const intptr_t *shape = sweep->to->shape, *strides = sweep->from->strides;
    const intptr_t height = sweep->filter.size[0], width = sweep->filter.size[1];
    const intptr_t taps = height * width, stride = sweep->filter.stride[1];
    const intptr_t period = sweep->is_backward ? stride : 1;
    const intptr_t step = sweep->is_backward ? strides[2] : stride * strides[2];
    const char *const zeros = sweep->zeros;
    intptr_t x = first % shape[2], y = first / shape[2] % shape[1];
    intptr_t image = first / shape[2] / shape[1];
    for (intptr_t run; count; count -= run, pixels += run * taps, x = 0) {
        run = least(count, shape[2] - x);
        for (intptr_t i = 0; i < run * taps; i++) pixels[i] = zeros;
        for (intptr_t j = 0; image < shape[0] && j < width; j++) {
            const Reach reach = find_reach(sweep, x, run, j);
            for (intptr_t i = 0, row; i < height; i++) {
                if ((row = source(sweep, 0, y, i)) < 0) continue;
                const char *from = sweep->from->data + image * strides[0] + row * strides[1] +
                                   reach.column * strides[2];
                for (intptr_t k = reach.first; k < reach.end; k += period, from += step)
                    pixels[k * taps + i * width + j] = from;
            }
        }
        if (++y == shape[1]) y = 0, image++;
    }
}

static Job describe(const Product *product, const Sweep *sweep) {
    const intptr_t *shape = sweep->to->shape, bytes = shape[3] * sweep->to->itemsize;
    return (Job){product, sweep, shape[0] * shape[1] * shape[2],
                 sweep->filter.size[0] * sweep->filter.size[1], bytes, parts_of(bytes, PANEL)};
}

static int threads_for(const Job *job) {
    const double terms = 4.0 * job->pixels * job->sweep->to->shape[3] * job->taps;
    return sot_product_threads(job->product->call, job->product->loops, terms,
                               job->panels * parts_of(job->pixels, PIXELS));
}

Strips sot_depthwise_weights(const Product *product, intptr_t offset, intptr_t bytes, char *room) {
    const intptr_t taps = length(&product->b.rows), item = product->loops->itemsize;
    if (product->b_is_packed)
        return (Strips){(char *)product->b.data + offset * taps, STRIP, taps * STRIP};
    for (intptr_t done = 0; done < bytes; done += PANEL) {
        const Stretch stretch = {product->b.data, 0, taps, (offset + done) / item,
                                 least(PANEL, bytes - done) / item};
        const Strips strips = {room + done * taps, STRIP, taps * STRIP};
        sot_pack_stretch(product->loops, &product->b, stretch, strips, true);
    }
    return (Strips){room, STRIP, taps * STRIP};
}

static void filter_block(const Job *job, intptr_t block, intptr_t across, Room *room) {
    const Loops *loops = job->product->loops;
    const Epilogue *epilogue = &job->product->epilogue;
    const intptr_t first = block * job->pixels / job->pixel_blocks;
    const intptr_t count = (block + 1) * job->pixels / job->pixel_blocks - first;
    const intptr_t taps = job->taps, padded = count + MOST_TILE_ROWS;
    sot_list_windows(job->sweep, first, count, room->pixels);
    /* A short tile repeats its last pixel. */
    for (intptr_t i = 0; i < padded; i++) room->places[i] = first + least(i, count - 1);
    for (intptr_t i = count * taps; i < padded * taps; i++)
        room->pixels[i] = room->pixels[i - taps];
    const intptr_t end = (across + 1) * job->panels / job->panel_blocks;
    for (intptr_t panel = across * job->panels / job->panel_blocks; panel < end; panel++) {
        const intptr_t offset = panel * PANEL, bytes = least(PANEL, job->bytes - offset);
        const Strips weights = sot_depthwise_weights(job->product, offset, bytes, room->weights);
        loops->filter(&(Panel){{.row_count = count, .column_count = taps}, weights, bytes,
                               .epilogue = epilogue, room->places, offset,
                               .windows = room->pixels});
    }
}

static void filter_share(void *context, int task, int thread) {
    Job *job = context;
    Room *room = sot_scratch(FOR_TASK, sizeof *room);
    const intptr_t all = job->pixel_blocks * job->panel_blocks;
    if (!room) job->lacks_memory = true;
    for (intptr_t i = all * task / job->tasks; room && i < all * (task + 1) / job->tasks; i++)
        filter_block(job, i % job->pixel_blocks, i / job->pixel_blocks, room);
}

/* A small image is shared out by channels, as the product before it was. */
SotStatus sot_depthwise(const Product *product, const Sweep *sweep) {
    Job job = describe(product, sweep);
    const int threads = threads_for(&job);
    job.pixel_blocks = parts_of(job.pixels, MOST_PIXELS);
    job.panel_blocks = job.pixel_blocks < 2 * threads ? least(job.panels, threads) : 1;
    if (job.panel_blocks < threads) job.pixel_blocks = round_up(job.pixel_blocks, threads);
    job.tasks = least(job.pixel_blocks * job.panel_blocks, 8 * threads);
    product->call->pool->parallel(filter_share, &job, job.tasks, threads);
    return job.lacks_memory ? SOT_OUT_OF_MEMORY : SOT_DONE;
}

static intptr_t part_bytes(const Job *job) { return job->taps * round_up(job->bytes, STRIP); }

size_t sot_depthwise_room(const Sweep *sweep) {
    const Job job = describe(NULL, sweep);
    return PARTS * part_bytes(&job);
}

static void correlate_part(void *context, int part, int thread) {
    Job *job = context;
    const SotArray *g = job->sweep->to;
    const Sweep itself = {g, g, {{1, 1}, {1, 1}}};
    Strips sums = job->parts;
    sums.data = memset(sums.data + part * part_bytes(job), 0, part_bytes(job));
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
    Job job = describe(product, sweep);
    job.parts = (Strips){room, STRIP, job.taps * STRIP};
    job.tasks = most(1, least(PARTS, job.pixels / PIXELS));
    product->call->pool->parallel(correlate_part, &job, job.tasks, threads_for(&job));
    if (job.lacks_memory) return SOT_OUT_OF_MEMORY;
    const intptr_t bytes = part_bytes(&job);
    sot_add_parts(loops, room, room + bytes, job.tasks - 1, bytes, bytes);
    /* The result has a row of taps for each channel. */
    const intptr_t channels = sweep->to->shape[3], per_strip = STRIP / loops->itemsize;
    const Matrix sums = {room,
                         {{1, channels, per_strip}, {0, job.parts.strip_stride, loops->itemsize}},
                         plain_axis(job.taps, STRIP)};
    sot_finish(product, 0, sums, channels);
    return SOT_DONE;
}
