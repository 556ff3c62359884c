/* A convolution is the product of a matrix of windows on the padded image and a matrix of weights.
 * The first is never made: its rows and columns are nested axes of the image. */
#include "convolution.h"

#include <string.h>

#include "onednn.h"
#include "routines.h"
#include "scratch.h"

#define LEAST_WINOGRAD_CHANNELS 16
#define LEAST_WINOGRAD_FILTERS 1024
#define LEAST_WINOGRAD_SIDE 4
#define MOST_PLANES 4

/* What a routine works with. `image` is the first operand, or a copy that suits it better. */
typedef struct {
    Sweep sweep;
    Product product;
    SotArray image;
    intptr_t groups, group_strides[2 + MOST_LANES];
    char *room;
} Convolution;

static void begin(Convolution *c, const SotCall *call, const SotArray *to, bool is_backward) {
    c->image = call->arrays[0];
    c->sweep = (Sweep){&c->image, to, *(const Filter *)call->options, is_backward};
    c->groups = c->sweep.filter.groups;
    c->product = (Product){call, sot_dense_loops(call), .batch_rank = 1, .batch_shape = &c->groups};
    sot_read_epilogue(call, FILTER_OPTIONS, &c->product.epilogue);
    for (int i = 0; i < call->array_count; i++) {
        c->product.batch_strides[i] = &c->group_strides[i];
        c->group_strides[i] = to->shape[3] / c->groups * to->itemsize;
    }
}

static SotStatus end(SotStatus status) {
    sot_trim_scratch();
    return status;
}

static bool is_empty(const SotArray *image) {
    return !(image->shape[0] && image->shape[1] && image->shape[2] && image->shape[3]);
}

typedef struct {
    const Loops *loops;
    const SotArray *from, *to;
    const int64_t *before, *after;
    int tasks;
} Padding;

static void pad_rows(void *context, int task, int thread) {
    const Padding *p = context;
    const SotArray *from = p->from, *to = p->to;
    const intptr_t height = from->shape[1], width = from->shape[2], channels = from->shape[3];
    const intptr_t padded = p->before[0] + height + p->after[0], all = from->shape[0] * padded;
    const intptr_t pixel = to->strides[2], wide = PANEL / from->itemsize;
    const Matrix row = {NULL, plain_axis(width, from->strides[2]),
                        plain_axis(channels, from->strides[3])};
    for (intptr_t i = all * task / p->tasks; i < all * (task + 1) / p->tasks; i++) {
        const intptr_t y = i % padded - p->before[0];
        char *start = to->data + i / padded * to->strides[0] + y * to->strides[1];
        const bool is_inside = y >= 0 && y < height;
        memset(start - p->before[1] * pixel, 0, is_inside ? p->before[1] * pixel : to->strides[1]);
        if (!is_inside) continue;
        memset(start + width * pixel, 0, p->after[1] * pixel);
        const char *data = from->data + i / padded * from->strides[0] + y * from->strides[1];
        if (from->strides[2] == pixel && (channels == 1 || from->strides[3] == from->itemsize) &&
            pixel == channels * from->itemsize) {
            memcpy(start, data, width * pixel);
            continue;
        }
        for (intptr_t x = 0; x < width; x += MOST_PACKED_ROWS)
            for (intptr_t c = 0; c < channels; c += wide) {
                const Stretch stretch = {data, x, least(MOST_PACKED_ROWS, width - x), c,
                                         least(wide, channels - c)};
                const Strips strips = {start + x * pixel + c * from->itemsize, pixel, STRIP};
                sot_pack_stretch(p->loops, &row, stretch, strips, false);
            }
    }
}

/* Sets aside `room` bytes, and gives the image contiguous channels and these margins of zeros. */
static bool prepare(Convolution *c, const int64_t *before, const int64_t *after, size_t room) {
    const SotCall *call = c->product.call;
    SotArray *image = &c->image;
    const SotArray from = *image;
    const bool has_margins = before[0] || before[1] || after[0] || after[1];
    const bool copies = has_margins || (from.strides[3] != from.itemsize && from.shape[3] > 1);
    intptr_t bytes = 0, *strides = image->strides;
    if (copies) {
        const intptr_t pixel = from.shape[3] * from.itemsize;
        strides[3] = from.itemsize;
        strides[2] = pixel % 512 ? pixel : pixel + 64; /* or neighbours share cache sets */
        if (__builtin_mul_overflow(strides[2], before[1] + from.shape[2] + after[1], &strides[1]) ||
            __builtin_mul_overflow(strides[1], before[0] + from.shape[1] + after[0], &strides[0]) ||
            __builtin_mul_overflow(strides[0], from.shape[0], &bytes) || bytes > INTPTR_MAX / 2)
            return false;
    }
    room = round_up(room, 64);
    if (!(c->room = sot_scratch(FOR_ROUTINE, room + bytes))) return false;
    if (copies) {
        image->data = c->room + room + before[0] * strides[1] + before[1] * strides[2];
        const int threads = call->pool->threads_for(bytes, INT32_MAX);
        Padding padding = {c->product.loops, &from, image, before, after, 4 * threads};
        call->pool->parallel(pad_rows, &padding, padding.tasks, threads);
    }
    c->group_strides[0] = from.shape[3] / c->groups * strides[3];
    return true;
}

/* The same for a picture's few channels, which may stay in planes of their own. */
static bool prepare_planes(Convolution *c, const int64_t *before, const int64_t *after) {
    SotArray *image = &c->image;
    const intptr_t images = image->shape[0], channels = image->shape[3];
    image->shape[0] *= channels, image->shape[3] = 1, image->strides[0] = image->strides[3];
    if (!prepare(c, before, after, 0)) return false;
    image->shape[0] = images, image->shape[3] = channels;
    image->strides[3] = image->strides[0], image->strides[0] *= channels;
    c->group_strides[0] = channels / c->groups * image->strides[3];
    return true;
}

/* For the paths that look up each pixel, and so need no margins. */
static bool prepare_zeros(Convolution *c, size_t room) {
    static const int64_t none[2];
    const intptr_t channels = most(c->image.shape[3], c->sweep.to->shape[3]);
    const size_t zeros = round_up(channels * c->image.itemsize, 64);
    if (!prepare(c, none, none, zeros + room)) return false;
    c->sweep.zeros = memset(c->room, 0, zeros);
    c->room += zeros;
    return true;
}

/* Pads the image for a forward sweep, and gives its pixels as the rows of a matrix. */
static bool prepare_windows(Convolution *c, Matrix *windows, bool takes_planes) {
    const Filter *f = &c->sweep.filter;
    const intptr_t *shape = c->sweep.to->shape, *strides = c->image.strides;
    int64_t after[2];
    for (int i = 0; i < 2; i++) after[i] = padding_after(f, i, c->image.shape[1 + i], shape[1 + i]);
    const bool is_planar =
        c->image.shape[3] <= MOST_PLANES && strides[0] == c->image.shape[3] * strides[3];
    if (takes_planes && is_planar ? !prepare_planes(c, f->before, after)
                                  : !prepare(c, f->before, after, 0))
        return false;
    windows->data = c->image.data - f->before[0] * strides[1] - f->before[1] * strides[2];
    windows->rows = sot_axis(shape[0], strides[0], shape[1], f->stride[0] * strides[1], shape[2],
                             f->stride[1] * strides[2]);
    return true;
}

static bool is_depthwise(const Convolution *c) {
    const Filter *f = &c->sweep.filter;
    return c->groups == c->image.shape[3] && c->groups == c->sweep.to->shape[3] &&
           f->size[0] * f->size[1] <= MOST_DEPTHWISE_TAPS;
}

/* The batch has no say, so that an image gives the same bits alone as among others. */
static bool suits_winograd(const Convolution *c) {
    const Filter *f = &c->sweep.filter;
    const intptr_t *from = c->image.shape, *to = c->sweep.to->shape;
    for (int i = 0; i < 2; i++)
        if (f->size[i] != 3 || f->stride[i] != 1 || f->dilation[i] != 1 ||
            to[1 + i] < LEAST_WINOGRAD_SIDE)
            return false;
    return c->groups == 1 && c->image.itemsize == sizeof(float) &&
           least(from[3], to[3]) >= LEAST_WINOGRAD_CHANNELS &&
           from[3] * to[3] >= LEAST_WINOGRAD_FILTERS;
}

static SotStatus run_depthwise(Convolution *c) {
    const SotArray *w = &c->product.call->arrays[1];
    c->product.b =
        (Matrix){w->data, sot_axis(1, 0, w->shape[2], w->strides[2], w->shape[3], w->strides[3]),
                 plain_axis(w->shape[0], w->strides[0])};
    const Filter *f = &c->sweep.filter;
    if ((c->product.b_is_packed = f->is_packed))
        c->product.b = sot_packed_matrix(w->data, f->size[0] * f->size[1], c->groups, w->itemsize);
    if (!prepare_zeros(c, 0)) return SOT_OUT_OF_MEMORY;
    const bool slides = sot_can_slide(&c->product, &c->sweep);
    return (slides ? sot_slide : sot_depthwise)(&c->product, &c->sweep);
}

static SotStatus run_winograd(Convolution *c) {
    c->product.is_winograd = true;
    return prepare_zeros(c, 0) ? sot_winograd(&c->product, &c->sweep) : SOT_OUT_OF_MEMORY;
}

SotStatus sot_convolve(const SotCall *call) {
    const SotArray *w = &call->arrays[1], *result = &call->arrays[call->array_count - 1];
    if (is_empty(result)) return SOT_DONE;
    Convolution c;
    begin(&c, call, result, false);
    SotStatus status;
    if (sot_onednn_takes(&c.product, CONVOLUTION, &status)) return status;
    if (is_depthwise(&c)) return end(run_depthwise(&c));
    const Filter *f = &c.sweep.filter;
    Product *p = &c.product;
    const intptr_t in = c.image.shape[3] / c.groups, out = result->shape[3] / c.groups;
    if ((p->b_is_packed = f->is_packed)) {
        p->b = sot_packed_matrix(w->data, in * f->size[0] * f->size[1], out, w->itemsize);
        c.group_strides[1] = w->strides[0];
    } else {
        p->b = (Matrix){
            w->data,
            sot_axis(in, w->strides[1], f->size[0], w->strides[2], f->size[1], w->strides[3]),
            plain_axis(out, w->strides[0])};
        c.group_strides[1] = out * w->strides[0];
    }
    if (suits_winograd(&c)) return end(run_winograd(&c));
    if (!prepare_windows(&c, &p->a, true)) return SOT_OUT_OF_MEMORY;
    const intptr_t *strides = c.image.strides;
    p->a.columns = sot_axis(in, strides[3], f->size[0], f->dilation[0] * strides[1], f->size[1],
                            f->dilation[1] * strides[2]);
    p->places = plain_axis(length(&p->a.rows), 1);
    return end(sot_multiply(p));
}

/* Along one axis, the input pixels that are `remainder` past a multiple of the stride. The same
 * evenly spaced taps reach them all, the first from `shift` results further on. */
typedef struct {
    intptr_t pixels, taps, first_tap, tap_step, shift, shift_step;
} Phase;

static Phase find_phase(const Filter *f, int axis, intptr_t size, intptr_t remainder) {
    const intptr_t stride = f->stride[axis];
    Phase phase = {parts_of(size - remainder, stride)};
    for (intptr_t tap = 0; tap < f->size[axis]; tap++) {
        const intptr_t distance = remainder + f->before[axis] - tap * f->dilation[axis];
        if (distance % stride) continue;
        if (phase.taps == 0) phase.first_tap = tap, phase.shift = distance / stride;
        if (phase.taps++ == 1)
            phase.tap_step = tap - phase.first_tap,
            phase.shift_step = distance / stride - phase.shift;
    }
    return phase;
}

static SotStatus multiply_phase(Convolution *c, intptr_t row, intptr_t column) {
    const SotArray *w = &c->product.call->arrays[1];
    const Filter *f = &c->sweep.filter;
    const intptr_t *shape = c->sweep.to->shape, *strides = c->image.strides;
    const intptr_t out = w->shape[0] / c->groups;
    const Phase y = find_phase(f, 0, shape[1], row), x = find_phase(f, 1, shape[2], column);
    Product p = c->product;
    p.a = (Matrix){c->image.data + y.shift * strides[1] + x.shift * strides[2],
                   sot_axis(shape[0], strides[0], y.pixels, strides[1], x.pixels, strides[2]),
                   sot_axis(out, strides[3], y.taps, y.shift_step * strides[1], x.taps,
                            x.shift_step * strides[2])};
    p.b.data += y.first_tap * w->strides[2] + x.first_tap * w->strides[3];
    p.b.rows = sot_axis(out, w->strides[0], y.taps, y.tap_step * w->strides[2], x.taps,
                        x.tap_step * w->strides[3]);
    p.places = sot_axis(shape[0], shape[1] * shape[2], y.pixels, f->stride[0] * shape[2], x.pixels,
                        f->stride[1]);
    for (Lane *lane = p.epilogue.lanes; lane < p.epilogue.lanes + p.epilogue.lane_count; lane++)
        lane->at += (row * shape[2] + column) * lane->row_stride;
    return sot_multiply(&p);
}

/* Whether the result has one channel, and each pixel of the gradient reaches a run of it that no
 * other does. The taps of a filter's row can then be the columns of one product. */
static bool has_phases_side_by_side(const Convolution *c) {
    const Filter *f = &c->sweep.filter;
    const SotArray *result = c->sweep.to;
    const Epilogue *epilogue = &c->product.epilogue;
    for (const Lane *lane = epilogue->lanes; lane < epilogue->lanes + epilogue->lane_count; lane++)
        if (!lane->is_scalar && lane->row_stride != result->itemsize) return false;
    return result->shape[3] == 1 && f->size[1] == f->stride[1] && f->dilation[1] == 1 &&
           !f->before[1] && result->shape[2] == c->image.shape[2] * f->stride[1];
}

SotStatus sot_input_gradient(const SotCall *call) {
    const SotArray *w = &call->arrays[1], *result = &call->arrays[call->array_count - 1];
    if (is_empty(result)) return SOT_DONE;
    Convolution c;
    begin(&c, call, result, true);
    SotStatus status;
    if (sot_onednn_takes(&c.product, INPUT_GRADIENT, &status)) return status;
    if (is_depthwise(&c)) return end(run_depthwise(&c));
    const Filter *f = &c.sweep.filter;
    c.product.b = (Matrix){
        w->data,
        sot_axis(w->shape[0], w->strides[0], f->size[0], w->strides[2], f->size[1], w->strides[3]),
        plain_axis(w->shape[1], w->strides[1])};
    c.group_strides[1] = w->shape[0] / c.groups * w->strides[0];
    if (suits_winograd(&c)) return end(run_winograd(&c));
    int64_t before[2], after[2];
    for (int i = 0; i < 2; i++) {
        before[i] = most(0, ((f->size[i] - 1) * f->dilation[i] - f->before[i]) / f->stride[i]);
        after[i] = most(0, (result->shape[1 + i] - 1 + f->before[i]) / f->stride[i] + 1 -
                               c.image.shape[1 + i]);
    }
    status = prepare(&c, before, after, 0) ? SOT_DONE : SOT_OUT_OF_MEMORY;
    intptr_t columns = least(f->stride[1], result->shape[2]);
    if (has_phases_side_by_side(&c))
        columns = 1, c.product.b.columns = plain_axis(f->size[1], w->strides[3]);
    for (intptr_t row = 0; row < least(f->stride[0], result->shape[1]); row++)
        for (intptr_t column = 0; column < columns; column++)
            if (status == SOT_DONE) status = multiply_phase(&c, row, column);
    return end(status);
}

SotStatus sot_weight_gradient(const SotCall *call) {
    const SotArray *g = &call->arrays[1], *result = &call->arrays[call->array_count - 1];
    if (!result->shape[0] || !result->shape[1]) return SOT_DONE;
    Convolution c;
    begin(&c, call, g, false);
    SotStatus status;
    if (sot_onednn_takes(&c.product, WEIGHT_GRADIENT, &status)) return status;
    const Filter *f = &c.sweep.filter;
    Product *p = &c.product;
    if (is_depthwise(&c)) {
        if (!prepare_zeros(&c, sot_depthwise_room(&c.sweep))) return SOT_OUT_OF_MEMORY;
        return end(sot_depthwise_weight_gradient(p, &c.sweep, c.room));
    }
    if (suits_winograd(&c) && g->shape[0] && p->epilogue.step_count == 1) {
        if (!prepare_zeros(&c, sot_winograd_gradient_room(&c.sweep))) return SOT_OUT_OF_MEMORY;
        return end(sot_winograd_gradient(p, &c.sweep, c.room));
    }
    if (!prepare_windows(&c, &p->b, false)) return SOT_OUT_OF_MEMORY;
    const intptr_t out = g->shape[3] / c.groups, *strides = c.image.strides;
    p->b.columns = sot_axis(f->size[0], f->dilation[0] * strides[1], f->size[1],
                            f->dilation[1] * strides[2], c.image.shape[3] / c.groups, strides[3]);
    p->a = (Matrix){g->data, plain_axis(out, g->strides[3]),
                    sot_axis(g->shape[0], g->strides[0], g->shape[1], g->strides[1], g->shape[2],
                             g->strides[2])};
    p->places = plain_axis(out, 1);
    c.group_strides[1] = c.group_strides[0];
    c.group_strides[0] = out * g->strides[3];
    for (int i = 0; i < p->epilogue.lane_count; i++)
        c.group_strides[2 + i] = out * p->epilogue.lanes[i].row_stride;
    return end(sot_multiply(p));
}
