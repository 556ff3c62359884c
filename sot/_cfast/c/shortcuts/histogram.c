/* Histograms with equal bins. As in NumPy, each block is added up alone, and then to the totals. */
#include <stdlib.h>
#include <string.h>

#include "sharing.h"

#define BLOCK 65536
#define BLOCKS_AT_ONCE 64
#define COST 25
#define MARGIN 4 /* `binned` refuses bins so narrow that rounding could move an edge this far */
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    SotHistogram histogram;
    double *sums; /* for each block */
} Job;

/* NumPy's own first guess and its correction. The result is -1 for a value that is in no bin. */
static intptr_t bin_of(const SotHistogram *h, double x, double scale) {
    if (!(__builtin_isgreaterequal(x, h->edges[0]) && __builtin_islessequal(x, h->edges[h->bins]))) return -1;
    intptr_t bin = (x - h->edges[0]) * scale;
    bin -= bin == h->bins;
    return x < h->edges[bin] ? bin - 1 : bin + (x >= h->edges[bin + 1] && bin + 1 < h->bins);
}

/* A value that is well inside a bin needs no look at the edges. Its place is counted in 2**-16 of a
 * bin, and read from the low bits of a sum, so any other value has bits that no place has. */
INLINE void add_block(const SotHistogram *h, intptr_t start, intptr_t stop, double *restrict sums,
                      const double *restrict weights) {
    const double low = h->edges[0], scale = h->bins / (h->edges[h->bins] - low), fine = scale * 0x1p16;
    const double *restrict values = h->values;
    const uint64_t bins = h->bins;
    for (intptr_t i = start; i < stop; i++) {
        const union { double x; uint64_t bits; } shifted = {(values[i] - low) * fine + 0x1.8p52};
        const uint64_t place = shifted.bits - UINT64_C(0x4338000000000000);
        intptr_t bin = place >> 16;
        if (__builtin_expect((uint64_t)bin >= bins || (uint16_t)(place + MARGIN) < 2 * MARGIN, 0) &&
            (bin = bin_of(h, values[i], scale)) < 0)
            continue;
        sums[bin] += weights ? weights[i] : 1;
    }
}

static bool add_blocks(const void *context, intptr_t first, intptr_t end) {
    const Job *job = context;
    const SotHistogram *h = &job->histogram;
    for (intptr_t block = first; block < end; block++) {
        double *sums = memset(job->sums + block * h->bins, 0, h->bins * sizeof(double));
        const intptr_t stop = (block + 1) * BLOCK < h->count ? (block + 1) * BLOCK : h->count;
        if (h->weights) add_block(h, block * BLOCK, stop, sums, h->weights);
        else add_block(h, block * BLOCK, stop, sums, NULL);
    }
    return true;
}

bool sot_histogram(const SotHistogram *histogram, const SotPool *pool) {
    const intptr_t bins = histogram->bins;
    Job job = {*histogram, malloc(BLOCKS_AT_ONCE * bins * sizeof(double))};
    bool is_done = job.sums != NULL;
    for (SotHistogram *rest = &job.histogram; is_done && rest->count > 0;) {
        const intptr_t left = (rest->count + BLOCK - 1) / BLOCK;
        const intptr_t blocks = left < BLOCKS_AT_ONCE ? left : BLOCKS_AT_ONCE;
        is_done = sot_share(add_blocks, &job, blocks, BLOCK * COST, pool);
        for (intptr_t block = 0; block < blocks; block++)
            for (intptr_t bin = 0; bin < bins; bin++) rest->totals[bin] += job.sums[block * bins + bin];
        is_done &= !fetestexcept(SOT_FP_ERRORS);
        if (blocks == left) break;
        rest->count -= blocks * BLOCK, rest->values += blocks * BLOCK;
        if (rest->weights) rest->weights += blocks * BLOCK;
    }
    free(job.sums);
    return is_done;
}
