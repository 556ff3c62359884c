/* Normalising rows (layer norm) and columns (batch norm) of an x that is [rows, width]. */
#include <math.h>
#include <stdlib.h>

#include "routines.h"

#define ROWS_AT_ONCE 8
#define LONGEST_SUM 1024 /* values added in their own precision */
#define CHUNK_VALUES 16384

/* Column sums are taken over chunks of rows that the shape alone decides, and joined in order. */
typedef struct {
    intptr_t rows, count, bytes;
    char *sums; /* two rows for each chunk */
} Chunks;

#define BODY "norms.inc"
#include "each_level.inc"

static SotStatus sum_columns(const SotCall *call, SotRange range, int cost, bool statistics) {
    const intptr_t rows = LENGTH(0, 0), width = LENGTH(0, 1);
    if (!width) return SOT_DONE;
    Chunks chunks = {.rows = ROWS_AT_ONCE * min(max(CHUNK_VALUES / ROWS_AT_ONCE / width, 4), 64)};
    chunks.count = divide_up(rows, chunks.rows);
    chunks.bytes = divide_up(2 * width * call->arrays[0].itemsize, 64) * 64;
    char *memory = malloc(chunks.count * chunks.bytes + 63);
    if (!memory) return SOT_OUT_OF_MEMORY;
    chunks.sums = memory + (-(uintptr_t)memory & 63);
    sot_run_ranges(call, range, &chunks, chunks.count, rows * width * cost);
    VERSION(join_chunks)(call, &chunks, statistics);
    free(memory);
    return SOT_DONE;
}

/* x, epsilon [], weight [width], bias [width] -> y. The option is whether to subtract the mean. */
SotStatus sot_layer_norm(const SotCall *call) {
    sot_run_ranges(call, VERSION(layer_norm), NULL, LENGTH(0, 0), size_of(call->arrays) * 12);
    return SOT_DONE;
}

/* x, epsilon, weight, g -> the gradients of x, of the bias and of the weight */
SotStatus sot_layer_norm_gradient(const SotCall *call) {
    return sum_columns(call, VERSION(layer_norm_gradient), 24, false);
}

/* x -> the mean and the biased variance of each column */
SotStatus sot_batch_statistics(const SotCall *call) {
    VERSION(guess_mean)(call);
    return sum_columns(call, VERSION(deviations), 6, true);
}

/* x, mean [width], g -> the column sums of g and of g * (x - mean) */
SotStatus sot_batch_norm_sums(const SotCall *call) {
    return sum_columns(call, VERSION(batch_norm_sums), 9, false);
}
