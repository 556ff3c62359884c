/* The vector loops that products and convolutions are made of. Offsets and strides are in bytes. */
#ifndef SOT_DENSE_LOOPS_H
#define SOT_DENSE_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../routine.h"

/* A packed matrix is cut into strips of columns, and results are made a panel of columns at a
 * time. Neither width depends on the vector level, so nor does a packed weight. */
#define STRIP 64
#define PANEL 256
#define MOST_TILE_ROWS 6
#define MOST_TILE_VECTORS 4
#define MOST_LANES 8
#define MOST_PACKED_ROWS 576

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

typedef struct {
    const Step *steps;
    int step_count, lane_count;
    Lane lanes[MOST_LANES];
} Epilogue;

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

/* `sums`, whose rows are a panel apart, is set to `a` times `b`, or gains that. Meanwhile one
 * address of `ahead` is prefetched for every second column of `a`. */
typedef struct {
    Block a;
    Strips b;
    char *sums;
    bool adds;
    const char *const *ahead;
} Tile;

/* For each of `count` pixels, the address of the channels under each tap of a filter. */
typedef struct {
    const char *const *pixels;
    intptr_t count, taps;
} Windows;

/* Winograd's F(4 x 4, 3 x 3) turns each patch of 6 x 6 pixels into as many points. */
#define POINTS 36
#define PATCH_RESULTS 16

typedef struct {
    int itemsize, vector_bytes, tile_rows, tile_vectors;
    void (*multiply[MOST_TILE_ROWS][MOST_TILE_VECTORS])(const Tile *tile);
    /* Row i of `sums`, at most a panel wide, is row `places[i]` of the lanes from `offset` on. */
    void (*finish)(const Epilogue *epilogue, const char *sums, const intptr_t *places,
                   intptr_t rows, intptr_t offset, intptr_t bytes);
    /* `fills` is whether zeros complete the last vector of each row. */
    void (*pack)(const Block *from, Strips to, bool fills);
    void (*filter)(Windows windows, intptr_t offset, intptr_t bytes, Strips weights, char *sums);
    void (*correlate)(Windows windows, Windows gradients, intptr_t bytes, Strips sums);
    void (*to_points)(Windows patches, intptr_t offset, intptr_t bytes, char *to,
                      intptr_t patch_stride, intptr_t point_stride);
    void (*filters_to_points)(Strips from, intptr_t channels, intptr_t bytes, bool flips, char *to,
                              intptr_t point_stride);
    void (*from_points)(const char *from, intptr_t point_stride, intptr_t bytes, char *const *to);
} Loops;

const Loops *sot_dense_loops(const SotCall *call);

#endif
