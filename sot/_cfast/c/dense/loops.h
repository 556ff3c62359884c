/* The vector loops that products and convolutions are made of. Offsets and strides are in bytes. */
#ifndef SOT_DENSE_LOOPS_H
#define SOT_DENSE_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../routine.h"
#include "prefetch.h"

/* A packed matrix is cut into strips of columns, and results are made a panel of columns at a
 * time. Neither width depends on the vector level, so nor does a packed weight. */
#define STRIP 64
#define PANEL 256
#define MOST_TILE_ROWS 6
#define MOST_LANES 8
#define MOST_STEPS 16
#define MOST_PACKED_ROWS 512

static inline intptr_t parts_of(intptr_t size, intptr_t part) { return (size + part - 1) / part; }
static inline intptr_t round_up(intptr_t size, intptr_t unit) {
    return parts_of(size, unit) * unit;
}

/* An epilogue step is a code, a lane, and for some the code of an activation. */
typedef enum {
    STEP_STORE, STEP_ADD, STEP_SUBTRACT, STEP_MULTIPLY, STEP_DIVIDE, STEP_ACTIVATE, STEP_GRADIENT
} StepCode;

typedef struct {
    int64_t code, lane, activation;
} Step;

/* An array that an epilogue reads or writes. Its columns are contiguous, or it is one value. */
typedef struct {
    char *at;
    intptr_t row_stride;
    bool is_scalar;
} Lane;

/* A step as a tile runs it. A lane of one row serves every row. */
typedef enum {
    DO_STORE, DO_ADD, DO_SUBTRACT, DO_MULTIPLY, DO_DIVIDE, DO_ACTIVATE, DO_GRADIENT,
    DO_ADD_ROW, DO_MULTIPLY_ROW, DO_ADD_SCALAR, DO_MULTIPLY_SCALAR, DO_SUBTRACT_SCALAR,
    DO_DIVIDE_SCALAR, DO_GRADIENT_OF_SCALAR, DO_RELU, DO_RELU6, DO_HARDSWISH, DO_RELU_GRADIENT,
    DO_LAST_STORE
} Action;

typedef struct {
    uint8_t action, lane, activation;
} Move;

typedef struct {
    Move moves[MOST_STEPS];
    int step_count, lane_count;
    Lane lanes[MOST_LANES];
} Epilogue;

/* The epilogue of most layers, in a fixed order. A tile then only tests which steps are there,
 * which the processor predicts far better than a jump for each step. */
typedef struct {
    const Lane *bias, *scale, *shift, *later_scale, *later_shift; /* of one row, or one value */
    Lane residual, result;
    Action activation; /* between the residual and the later scale */
} Usual;

static inline const Lane *take_step(const Epilogue *epilogue, const Move **move, Action of_row,
                                    Action of_scalar) {
    if ((*move)->action != of_row && (*move)->action != of_scalar) return NULL;
    return &epilogue->lanes[(*move)++->lane];
}

static inline bool is_usual(const Epilogue *epilogue, Usual *usual) {
    const Move *move = epilogue->moves;
    *usual = (Usual){0};
    usual->bias = take_step(epilogue, &move, DO_ADD_ROW, DO_ADD_SCALAR);
    usual->scale = take_step(epilogue, &move, DO_MULTIPLY_ROW, DO_MULTIPLY_SCALAR);
    usual->shift = take_step(epilogue, &move, DO_ADD_ROW, DO_ADD_SCALAR);
    if (move->action == DO_ADD) usual->residual = epilogue->lanes[move++->lane];
    if (move->action >= DO_RELU && move->action <= DO_HARDSWISH) usual->activation = move++->action;
    usual->later_scale = take_step(epilogue, &move, DO_MULTIPLY_ROW, DO_MULTIPLY_SCALAR);
    usual->later_shift = take_step(epilogue, &move, DO_ADD_ROW, DO_ADD_SCALAR);
    usual->result = epilogue->lanes[move->lane];
    return move->action == DO_LAST_STORE;
}

/* A store that misses the cache holds up those behind it, so results are prefetched too. */
static inline void prefetch_lanes(const Epilogue *epilogue, const intptr_t *places, intptr_t rows,
                                  intptr_t offset, intptr_t bytes) {
    const Lane *const result = &epilogue->lanes[epilogue->lane_count - 1];
    for (const Lane *lane = epilogue->lanes; lane <= result; lane++) {
        if (!lane->row_stride || (lane < result && lane->at == result->at)) continue;
        for (intptr_t i = 0; i < rows; i++) {
            const char *row = lane->at + places[i] * lane->row_stride + offset;
            for (int done = 0; done < bytes; done += LINE) __builtin_prefetch(row + done);
        }
    }
}

/* A block of a matrix whose elements are at `data + rows[i] + columns[j]`. */
typedef struct {
    const char *data;
    const intptr_t *rows, *columns;
    intptr_t row_count, column_count;
} Block;

/* A matrix whose rows are evenly spaced, and contiguous within each strip. */
typedef struct {
    char *data;
    intptr_t row_stride, strip_stride;
} Strips;

/* `a` times `bytes` of the columns of `b`, plus `sums` if it `adds`. The result goes through the
 * epilogue as in `finish`, or if there is none into `sums`, whose rows are a panel apart. */
typedef struct {
    Block a;
    Strips b;
    intptr_t bytes;
    char *sums;
    bool adds, prefetches_lanes;
    const Epilogue *epilogue;
    const intptr_t *places;
    intptr_t offset;
    Ahead *ahead; /* of `b`, then of a transposed `a` */
    const int32_t *lines_of_a; /* those of one tile, from its start, or NULL not to prefetch them */
    const char *const *windows; /* for `filter` only */
} Panel;

/* Whether the tiles that are `done` bytes along have anything to prefetch. The first bring the rows
 * of `a` into the cache. The processor's own prefetching keeps up with short rows. */
static inline bool has_prefetches(const Panel *panel, intptr_t done) {
    const bool reads_long_rows = panel->lines_of_a && panel->a.column_count > LINE;
    return is_pending(panel->ahead) || is_pending(panel->ahead + 1) || (reads_long_rows && !done);
}

/* For each of `count` pixels, the address of the channels under each tap of a filter. */
typedef struct {
    const char *const *pixels;
    intptr_t count, taps;
} Windows;

/* A row of a depthwise convolution's result, of `count` pixels from row `first` of the lanes on.
 * `pixels` has those of the image under it, a line of SLIDING_SPAN for each row of the filter. */
#define SLIDING_PIXELS 7 /* in a tile, since the sides of most images are a multiple */
#define MOST_SLIDING_WIDTH 7
#define MOST_SLIDING_RESULTS (16 * SLIDING_PIXELS)
#define SLIDING_SPAN (2 * MOST_SLIDING_RESULTS + MOST_SLIDING_WIDTH + 1)
typedef struct {
    const char *const *pixels;
    intptr_t height, width, stride, first, count;
    Strips weights;
    intptr_t offset, bytes; /* of the channels */
    const Epilogue *epilogue;
} Slide;

/* Winograd's F(4 x 4, 3 x 3) turns each patch of 6 x 6 pixels into 6 x 6 points. */
#define POINTS 36
#define PATCH_RESULTS 16
#define CHANNELS 32
#define COLUMNS (PANEL / (intptr_t)sizeof(float))
#define MOST_PATCHES 32
#define FEW_PATCHES 4 /* fewer take as long */

/* For each point in turn, a row of values for each patch. */
typedef struct {
    char *data;
    intptr_t patches;
} Points;

/* With one more line, the points of a patch fall into different cache sets. */
#define POINT_STRIDE(patches, row_bytes) (round_up((patches) * (row_bytes), 2 * LINE) + LINE)
/* Room enough at any level. */
#define BLOCK_OF_POINTS (POINTS * (MOST_PATCHES * CHANNELS * sizeof(float) + LINE))
#define PANEL_OF_POINTS(patches) (POINTS * ((patches) * PANEL + 24 * LINE))

typedef struct {
    int itemsize, vector_bytes;
    void (*multiply)(const Panel *panel);
    /* Row i of `sums`, at most a panel wide, is row `places[i]` of the lanes from `offset` on. */
    void (*finish)(const Epilogue *epilogue, const char *sums, const intptr_t *places,
                   intptr_t rows, intptr_t offset, intptr_t bytes);
    /* `fills` is whether zeros complete the last vector of each row. */
    void (*pack)(const Block *from, Strips to, bool fills);
    /* Each column is a channel with a filter of its own. `a` only counts the pixels and the taps
     * of `windows`, which like `places` goes on to a whole tile. */
    void (*filter)(const Panel *panel);
    void (*correlate)(Windows windows, Windows gradients, intptr_t bytes, Strips sums);
    /* The rest are for float32 only. */
    void (*slide)(const Slide *slide);
    /* A row of `points` is a block of CHANNELS, and `sums` holds
     * a panel of results, in an order of the level's own. */
    void (*to_points)(const char *const *pixels, intptr_t offset, intptr_t bytes, Points points);
    /* `taps` has nine rows for each channel. */
    void (*multiply_points)(Points points, intptr_t channels, Strips taps, intptr_t bytes,
                            bool flips, char *sums, bool adds, Ahead *ahead);
    void (*from_points)(Points sums, intptr_t patch, intptr_t bytes, char *const *results);
    /* For the filters' gradient, a row of `sums` is a channel of the result's gradient. The patches
     * are even in number. */
    void (*image_to_panel)(const char *const *pixels, intptr_t offset, intptr_t bytes, Points to);
    void (*gradient_to_block)(const char *const *pixels, intptr_t offset, intptr_t bytes,
                              Points to);
    void (*correlate_points)(Points gradient, Points image, intptr_t bytes, Points sums, bool adds);
    void (*to_taps)(Points sums, intptr_t bytes, char *to, intptr_t tap_stride);
} Loops;

const Loops *sot_dense_loops(const SotCall *call);

#endif
