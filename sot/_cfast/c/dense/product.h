/* The one matrix product. Convolutions are products too, of matrices that have nested axes. */
#ifndef SOT_DENSE_PRODUCT_H
#define SOT_DENSE_PRODUCT_H

#include "loops.h"

/* An index that runs through three nested axes, outermost first. */
typedef struct {
    intptr_t sizes[3], strides[3];
} Axis;

typedef struct {
    const char *data;
    Axis rows, columns;
} Matrix;

typedef struct {
    const SotCall *call;
    const Loops *loops;
    Matrix a, b;
    bool b_is_packed, is_winograd;
    Epilogue epilogue;
    Axis places; /* the row of the lanes that each row of `a` gives */
    /* The strides along the batch's axes are those of `a`, `b`, then each lane. */
    int batch_rank;
    const intptr_t *batch_shape, *batch_strides[2 + MOST_LANES];
} Product;

static inline intptr_t length(const Axis *x) { return x->sizes[0] * x->sizes[1] * x->sizes[2]; }
static inline Axis plain_axis(intptr_t size, intptr_t stride) {
    return (Axis){{1, 1, size}, {0, 0, stride}};
}

/* The same index, with axes joined where they are evenly spaced. */
Axis sot_axis(intptr_t outer, intptr_t outer_stride, intptr_t middle, intptr_t middle_stride,
              intptr_t inner, intptr_t inner_stride);
void sot_list_offsets(const Axis *axis, intptr_t first, intptr_t count, intptr_t *offsets);
/* A matrix in strips, each of which holds all its rows. */
Matrix sot_packed_matrix(const char *data, intptr_t rows, intptr_t columns, int itemsize);

/* The steps are the options from `first_option` on, and the lanes are the arrays after the first
 * two. Each has the shape of the result, or no axes. */
void sot_read_epilogue(const SotCall *call, int first_option, Epilogue *epilogue);
/* How many threads repay their waking, for this many multiplications of elements. */
int sot_product_threads(const SotCall *call, const Loops *loops, double terms, intptr_t parts);

/* A stretch of `b`, at most a panel wide. */
typedef struct {
    const char *data;
    intptr_t first_row, rows, first_column, columns;
} Stretch;

void sot_add_lines(Lines *lines, intptr_t start, intptr_t bytes);
void sot_list_lines(const Product *product, Stretch stretch, Lines *lines);
const char *sot_start_of(const Product *product, Stretch stretch);

bool sot_needs_packing(const Product *product);
void sot_pack_stretch(const Loops *loops, const Matrix *b, Stretch stretch, Strips to, bool fills);
/* Packs `count` whole matrices, on several threads. The strides lead from one to the next. */
void sot_copy_matrices(const SotCall *call, intptr_t count, Matrix from, intptr_t from_stride,
                       Strips to, intptr_t to_stride, bool fills);
/* The stretch in strips. If it must be packed, that is done in `room`. */
Strips sot_strips(const Product *product, Stretch stretch, char *room);
/* Adds `count` arrays of `bytes`, which are `stride` apart, to `sums` in order. */
void sot_add_parts(const Loops *loops, char *sums, const char *parts, intptr_t count,
                   intptr_t stride, intptr_t bytes);
/* Runs the epilogue on the first rows of sums that were made elsewhere. */
void sot_finish(const Product *product, intptr_t batch, Matrix sums, intptr_t rows);
SotStatus sot_multiply(const Product *product);

#endif
