/* Pooling. Arrays are [images, height, width, channels]; x is the input and y the result. */
#include <math.h>

#include "routines.h"

/* The options: these for the height, these for the width, then whether an average leaves the
 * padding out. A size of 0 makes the windows adaptive. */
typedef struct {
    int64_t size, stride, padding;
} Axis;

typedef struct {
    intptr_t images, height, width, channels, rows, columns;
    Axis axes[2];
    bool exclusive;
} Pool;

typedef struct {
    intptr_t first, end, padded_length;
} Span;

static inline Span span_of(const Pool *pool, int axis, intptr_t index) {
    const Axis *own = &pool->axes[axis];
    const intptr_t length = axis ? pool->width : pool->height;
    if (!own->size) {
        const intptr_t count = axis ? pool->columns : pool->rows;
        const intptr_t first = index * length / count, end = divide_up((index + 1) * length, count);
        return (Span){first, end, end - first};
    }
    const intptr_t first = index * own->stride - own->padding;
    const intptr_t end = min(first + own->size, length + own->padding);
    return (Span){max(first, 0), min(end, length), end - first};
}

static inline intptr_t divisor_of(const Pool *pool, Span down, Span across) {
    if (pool->exclusive) return max((down.end - down.first) * (across.end - across.first), 1);
    return max(down.padded_length * across.padded_length, 1);
}

#define BODY "pooling.inc"
#include "each_level.inc"

/* A unit is a row of what is written: of y, or of the gradient of x. */
static SotStatus run(const SotCall *call, SotRange range, int x, int y, bool backward) {
    const int64_t *options = call->options;
    Pool pool = {LENGTH(x, 0), LENGTH(x, 1), LENGTH(x, 2), LENGTH(x, 3), LENGTH(y, 1), LENGTH(y, 2),
                 {{options[0], options[1], options[2]}, {options[3], options[4], options[5]}},
                 options[6]};
    const intptr_t work = 6 * (size_of(&call->arrays[x]) + size_of(&call->arrays[y]));
    sot_run_ranges(call, range, &pool, pool.images * (backward ? pool.height : pool.rows), work);
    return SOT_DONE;
}

/* x -> y */
SotStatus sot_max_pool(const SotCall *call) { return run(call, VERSION(max_pool), 0, 1, false); }

/* x, y -> where in its image each maximum is */
SotStatus sot_max_pool_positions(const SotCall *call) {
    return run(call, VERSION(max_pool_positions), 0, 1, false);
}

/* x, y, g -> the gradient of x */
SotStatus sot_max_pool_gradient(const SotCall *call) {
    return run(call, VERSION(max_pool_gradient), 0, 1, true);
}

/* x -> y */
SotStatus sot_average_pool(const SotCall *call) {
    return run(call, VERSION(average_pool), 0, 1, false);
}

/* g -> the gradient of x */
SotStatus sot_average_pool_gradient(const SotCall *call) {
    return run(call, VERSION(average_pool_gradient), 1, 0, true);
}
