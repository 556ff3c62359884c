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

static inline intptr_t least(intptr_t a, intptr_t b) { return a < b ? a : b; }
static inline intptr_t most(intptr_t a, intptr_t b) { return a > b ? a : b; }
static inline intptr_t parts_of(intptr_t size, intptr_t part) { return (size + part - 1) / part; }
static inline intptr_t round_up(intptr_t size, intptr_t unit) { return parts_of(size, unit) * unit; }
static inline intptr_t length(const Axis *x) { return x->sizes[0] * x->sizes[1] * x->sizes[2]; }
static inline Axis plain_axis(intptr_t size, intptr_t stride) {
    return (Axis){{1, 1, size}, {0, 0, stride}};
}

/* The rows of the next tile, such that the last ones are not much shorter than the first. */
static inline intptr_t tile_height(const Loops *loops, intptr_t left) {
    const int rows = loops->tile_rows;
    if (left <= rows || left > 3 * rows) return least(left, rows);
    return left <= 2 * rows ? (left + 1) / 2 : (left + 2) / 3;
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
/* A store that misses the cache holds up those behind it, so results are prefetched too. */
static inline void prefetch_lanes(const Epilogue *epilogue, const intptr_t *places, intptr_t rows,
                                  intptr_t offset) {
    const Lane *const result = &epilogue->lanes[epilogue->lane_count - 1];
    for (const Lane *lane = epilogue->lanes; lane <= result; lane++) {
        if (!lane->row_stride || (lane < result && lane->at == result->at)) continue;
        for (intptr_t i = 0; i < rows; i++) {
            const char *row = lane->at + places[i] * lane->row_stride + offset;
            for (int done = 0; done < PANEL; done += 64) __builtin_prefetch(row + done);
        }
    }
}

/* How many threads repay their waking, for this many multiplications of elements. */
int sot_product_threads(const SotCall *call, const Loops *loops, double terms, intptr_t parts);

/* A stretch of `b`, at most a panel wide. */
typedef struct {
    const char *data;
    intptr_t first_row, rows, first_column, columns;
} Stretch;

/* The cache lines of a stretch, from its start. Other stretches lie alike, or nearly. */
#define MOST_LINES 2560
typedef struct {
    intptr_t count;
    int32_t offsets[MOST_LINES];
} Lines;

/* What is yet to be prefetched. */
typedef struct {
    const Lines *lines;
    const char *base;
    intptr_t taken;
} Ahead;

void sot_list_lines(const Product *product, Stretch stretch, Lines *lines);
const char *sot_start_of(const Product *product, Stretch stretch);

/* Once the lines are used up, it gives an address that is surely mapped. Any other could cost a
 * walk of the page tables each time. */
static inline Prefetches take_prefetches(Ahead *ahead, intptr_t count) {
    static const int32_t zeros[MOST_PACKED_ROWS / 2];
    const intptr_t all = ahead->base ? ahead->lines->count : 0, first = least(ahead->taken, all - count);
    if (ahead->taken >= all || first < 0) return (Prefetches){(const char *)zeros, zeros};
    ahead->taken += count;
    return (Prefetches){ahead->base, ahead->lines->offsets + first};
}

bool sot_needs_packing(const Product *product);
void sot_pack_stretch(const Loops *loops, const Matrix *b, Stretch stretch, Strips to, bool fills);
/* Packs `count` whole matrices, on several threads. The strides lead from one to the next. */
void sot_copy_matrices(const SotCall *call, intptr_t count, Matrix from, intptr_t from_stride,
                       Strips to, intptr_t to_stride, bool fills);
/* The stretch in strips. If it must be packed, that is done in `room`. */
Strips sot_strips(const Product *product, Stretch stretch, char *room);
/* Runs the epilogue on the first rows of sums that were made elsewhere. */
void sot_finish(const Product *product, intptr_t batch, Matrix sums, intptr_t rows);
SotStatus sot_multiply(const Product *product);

#endif
