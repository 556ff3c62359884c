/* The next weights are prefetched a line at a time, from within the loops that use the last. */
#ifndef SOT_DENSE_PREFETCH_H
#define SOT_DENSE_PREFETCH_H

#include <stdbool.h>
#include <stdint.h>

#define LINE 64
#define BYTES_WORTH_PREFETCHING (128 << 10)
#define MOST_PREFETCHES 128

/* The cache lines of one stretch of weights, from its start. The others lie alike, or nearly. */
#define MOST_LINES 5120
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

/* Addresses for one loop to prefetch. */
typedef struct {
    const char *base;
    const int32_t *offsets;
} Prefetches;

/* Once the lines are used up, it gives an address that is surely mapped. Any other could cost a
 * walk of the page tables each time. */
static inline Prefetches take_prefetches(Ahead *ahead, intptr_t count) {
    static const int32_t zeros[MOST_PREFETCHES];
    const intptr_t all = ahead->base ? ahead->lines->count : 0;
    if (ahead->taken >= all || count > all) return (Prefetches){(const char *)zeros, zeros};
    const intptr_t first = ahead->taken + count < all ? ahead->taken : all - count;
    ahead->taken += count;
    return (Prefetches){ahead->base, ahead->lines->offsets + first};
}

static inline bool is_pending(const Ahead *ahead) {
    return ahead->base && ahead->taken < ahead->lines->count;
}

static inline bool is_idle(Prefetches ahead) { return ahead.base == (const char *)ahead.offsets; }

#endif
