#ifndef SOT_DENSE_CONVOLUTION_H
#define SOT_DENSE_CONVOLUTION_H

#include "product.h"

/* The options of a convolution. Pairs are height first, and `before` is the padding there. */
typedef struct {
    int64_t size[2], stride[2], before[2], dilation[2], groups, is_packed;
} Filter;

#define FILTER_OPTIONS ((int)(sizeof(Filter) / sizeof(int64_t)))

/* The zeros that the last window needs past an image of this size. */
static inline intptr_t padding_after(const Filter *f, int axis, intptr_t size, intptr_t results) {
    const intptr_t last = (results - 1) * f->stride[axis] + (f->size[axis] - 1) * f->dilation[axis];
    return most(0, last + 1 - f->before[axis] - size);
}

/* Which pixels of `from` each pixel of `to` is made of. Backward, `from` is the gradient of the
 * convolution's result. `zeros` stands for those that are outside. */
typedef struct {
    const SotArray *from, *to;
    Filter filter;
    bool is_backward;
    const char *zeros;
} Sweep;

/* Where the taps of `count` pixels of `to` are. Pixels past the last have only zeros. */
void sot_list_windows(const Sweep *sweep, intptr_t first, intptr_t count, const char **pixels);

/* Each needs `from` to have contiguous channels, and the product to lack only its `a`. */
SotStatus sot_winograd(const Product *product, const Sweep *sweep);
SotStatus sot_depthwise(const Product *product, const Sweep *sweep);
SotStatus sot_slide(const Product *product, const Sweep *sweep); /* if `sot_can_slide` */
SotStatus sot_depthwise_weight_gradient(const Product *product, const Sweep *sweep, char *room);
/* Its epilogue only stores. */
SotStatus sot_winograd_gradient(const Product *product, const Sweep *sweep, char *room);
bool sot_can_slide(const Product *product, const Sweep *sweep);
/* The filters of `bytes` of channels from `offset` on, packed in `room` unless they are already. */
Strips sot_depthwise_weights(const Product *product, intptr_t offset, intptr_t bytes, char *room);
/* The bytes of room that the two gradients need. */
size_t sot_depthwise_room(const Sweep *sweep);
size_t sot_winograd_gradient_room(const Sweep *sweep);

#define MOST_DEPTHWISE_TAPS MOST_PACKED_ROWS

#endif
