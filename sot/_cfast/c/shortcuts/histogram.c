/* A histogram with equal bins. As in NumPy, each block is added up alone, and then to the totals. */
#include <stdlib.h>
#include <string.h>

#include "sharing.h"

#define BLOCK 65536
#define BLOCKS_AT_ONCE 64
#define COST 40

typedef struct {
    SotHistogram histogram;
    double *sums; /* for each block */
} Job;

static bool add_blocks(const void *context, intptr_t first, intptr_t end) {
    const Job *job = context;
    const SotHistogram h = job->histogram;
    const double low = h.edges[0], high = h.edges[h.bins], scale = h.bins / (high - low);
    for (intptr_t block = first; block < end; block++) {
        double *sums = memset(job->sums + block * h.bins, 0, h.bins * sizeof(double));
        const intptr_t stop = (block + 1) * BLOCK < h.count ? (block + 1) * BLOCK : h.count;
        for (intptr_t i = block * BLOCK; i < stop; i++) {
            const double x = h.values[i];
            if (!(__builtin_isgreaterequal(x, low) && __builtin_islessequal(x, high))) continue;
            intptr_t bin = (x - low) * scale;
            bin -= bin == h.bins;
            if (__builtin_expect(x < h.edges[bin], 0)) bin--;
            else if (__builtin_expect(x >= h.edges[bin + 1], 0)) bin += bin + 1 < h.bins;
            sums[bin] += h.weights ? h.weights[i] : 1;
        }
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
