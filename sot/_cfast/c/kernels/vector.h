/* The loops that are our own, built once for each vector level. */
#ifndef SOT_VECTOR_H
#define SOT_VECTOR_H

#include <stdbool.h>
#include <stdint.h>

/* Where a block's values are. `step` is the item size, or 0 for one value repeated. `advance`
 * equals it, except in a chain's spill lane, which holds only the current tile and stays put. */
typedef struct {
    char *at;
    intptr_t step, advance;
} SotLane;

#define SOT_TILE_BYTES 1024

typedef struct {
    uint32_t words[4];
} SotSixteenBytes;

/* A chain is a program for an accumulator that is as wide as the vector register file. Unless it
 * overwrites an input, any part of it may be run again. */
typedef enum {
    SOT_LOAD, SOT_STORE, SOT_ADD, SOT_SUBTRACT, SOT_SUBTRACT_FROM, SOT_MULTIPLY, SOT_DIVIDE,
    SOT_DIVIDE_INTO, SOT_NEGATE, SOT_ABSOLUTE, SOT_SQUARE, SOT_SQRT, SOT_RECTIFY,
    SOT_GATE, SOT_GATE_OF, /* the first value where the second is positive, and the reverse */
    SOT_LINK_CODES
} SotLinkCode;

/* A link whose operand is the result of `inner` on two lanes. */
#define SOT_PAIRED(outer, inner) ((outer) + SOT_LINK_CODES * (inner))

typedef struct {
    int32_t code, lane, other_lane;
    int32_t note; /* where its floating-point errors are recorded, or -1 */
} SotLink;

#define SOT_STREAMS 4
#define SOT_PREFETCH_BYTES 2048

typedef struct {
    SotLink *links;
    int32_t length, overwrites;
    int32_t streams[SOT_STREAMS]; /* the lanes most worth prefetching, repeated to fill it */
} SotChain;

/* NumPy sums a run of more than 128 values as two halves. */
#define SOT_PAIRWISE_LEAF 128
static inline intptr_t sot_pairwise_half(intptr_t count) { return count / 2 - count / 2 % 8; }

/* The signature of NumPy's inner loops. */
typedef void (*SotLoop)(char **args, const intptr_t *count, const intptr_t *steps, void *data);
/* The signature of NumPy's contiguous casts. */
typedef void (*SotCast)(void *from, void *to, intptr_t count, void *unused, void *unused_too);

typedef struct {
    void (*chain)(const SotChain *chain, const SotLane *lanes, intptr_t count, bool prefetch);
    /* out[i] = the sum of row i, in the order of NumPy's pairwise summation */
    void (*sum_rows)(char *out, const char *in, intptr_t rows, intptr_t width);
    /* out += each row in turn; rows start `pitch` values apart */
    void (*add_rows)(char *out, const char *in, intptr_t rows, intptr_t width, intptr_t pitch);
} SotFloatLoops;

typedef struct {
    const char *from, *to; /* NumPy's type characters */
    SotCast cast;
} SotOwnCast;

/* See `bypasses.h`. It takes whole vectors, and `single` says that the results become floats. */
typedef void (*SotEasyPart)(const double *in, double number, bool single, double *out,
                            int64_t *is_easy, int count);
typedef enum { SOT_POWER, SOT_REMAINDER, SOT_BYPASSES } SotBypassed;
#define SOT_DOUBT 32

typedef struct {
    const char *name;
    const SotFloatLoops *float32, *float64;
    SotLoop where[5];        /* by log2 of the item size */
    const SotOwnCast *casts; /* ends with a zero entry */
    SotEasyPart easy_parts[SOT_BYPASSES];
} SotLevel;

/* The levels that this CPU can run, lowest first; NULL past the last. */
const SotLevel *sot_level_at(int index);

#endif
