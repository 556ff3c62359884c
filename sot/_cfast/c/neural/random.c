/* Random numbers. The first array is the state, [seed, counter], which is only read. It picks a
 * stretch of the SplitMix64 sequence, and value i comes from draw i of that, on any thread. */
#include <stdlib.h>
#include <tgmath.h>

#include "routines.h"

#define BATCH 1024

static inline uint64_t draw(uint64_t key, uint64_t index) {
    uint64_t bits = key + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t key_of(const SotCall *call) {
    return draw(draw(DATA(uint64_t, 0)[0], 0), DATA(uint64_t, 0)[1]);
}

/* In [0, 1). */
static inline double fraction(uint64_t key, uint64_t index) {
    return (int64_t)(draw(key, index) >> 11) * 0x1p-53;
}

/* In [0, count). The few draws that would favour some values are replaced. */
static uint64_t below(uint64_t count, uint64_t key, uint64_t index) {
    for (uint64_t bits = draw(key, index);; bits = draw(bits, 0)) {
        const unsigned __int128 product = (unsigned __int128)bits * count;
        if ((uint64_t)product >= count || (uint64_t)product >= -count % count) return product >> 64;
    }
}

#define BODY "random.inc"
#include "each_level.inc"

static SotStatus fill(const SotCall *call, SotRange range, int cost) {
    const intptr_t size = size_of(&call->arrays[call->array_count - 1]);
    sot_run_ranges(call, range, NULL, divide_up(size, BATCH), size * cost);
    return SOT_DONE;
}

#define FLOAT_VERSION(name) AT_LEVEL(name, call->level, call->arrays[1].itemsize)

/* state -> floats in [0, 1) */
SotStatus sot_random_uniform(const SotCall *call) { return fill(call, FLOAT_VERSION(uniform), 12); }

/* state -> standard normal floats */
SotStatus sot_random_normal(const SotCall *call) { return fill(call, FLOAT_VERSION(normal), 200); }

/* state, chance [] -> bools that are true with that chance */
SotStatus sot_random_mask(const SotCall *call) { return fill(call, FLOAT_VERSION(mask), 6); }

static void integers(const SotCall *call, void *shared, intptr_t first, intptr_t end) {
    const uint64_t key = key_of(call), low = call->options[0], count = call->options[1] - low;
    const intptr_t stop = min(end * BATCH, size_of(&call->arrays[1]));
    for (intptr_t i = first * BATCH; i < stop; i++)
        DATA(uint64_t, 1)[i] = low + below(count, key, i);
}

/* state -> ints from the first option up to the second, which is larger */
SotStatus sot_random_integers(const SotCall *call) { return fill(call, integers, 40); }

/* state -> 0 to n - 1, shuffled */
SotStatus sot_random_permutation(const SotCall *call) {
    const uint64_t key = key_of(call);
    int64_t *out = DATA(int64_t, 1);
    for (intptr_t i = 0; i < LENGTH(1, 0); i++) {
        const intptr_t other = below(i + 1, key, i);
        out[i] = out[other];
        out[other] = i;
    }
    return SOT_DONE;
}

typedef struct {
    double mark;
    intptr_t index;
} Candidate;

static int by_mark(const void *a, const void *b) {
    const Candidate *x = a, *y = b;
    return x->mark != y->mark ? (x->mark > y->mark ? 1 : -1) : (x->index > y->index ? 1 : -1);
}

/* With replacement a candidate's mark is the running total of the weights. Without, it is the time
 * of an event that has its weight as its rate, and the earliest win. */
static bool choose_in_row(const SotCall *call, intptr_t row, Candidate *candidates) {
    const intptr_t width = LENGTH(1, 1), wanted = LENGTH(2, 1);
    const bool replaces = call->options[0];
    const uint64_t key = draw(key_of(call), row);
    intptr_t count = 0;
    double total = 0;
    for (intptr_t i = 0; i < width; i++) {
        const double weight = DATA(double, 1)[row * width + i];
        if (!(weight >= 0)) return false;
        total += weight;
        if (weight > 0)
            candidates[count++] = (Candidate){replaces ? total : -log1p(-fraction(key, i)) / weight, i};
    }
    if (isinf(total) || count < (replaces ? 1 : wanted)) return false;
    if (!replaces) qsort(candidates, count, sizeof *candidates, by_mark);
    for (intptr_t i = 0; i < wanted; i++) {
        intptr_t low = replaces ? 0 : i, high = replaces ? count - 1 : i;
        for (const double target = fraction(key, i) * total; low < high;) {
            const intptr_t middle = (low + high) / 2;
            if (candidates[middle].mark > target) high = middle;
            else low = middle + 1;
        }
        DATA(int64_t, 2)[row * wanted + i] = candidates[low].index;
    }
    return true;
}

/* state, float64 weights [rows, width] -> indices [rows, wanted]. The option allows repeats. */
SotStatus sot_random_choices(const SotCall *call) {
    Candidate *candidates = malloc((LENGTH(1, 1) + 1) * sizeof *candidates);
    if (!candidates) return SOT_OUT_OF_MEMORY;
    intptr_t row = 0;
    while (row < LENGTH(1, 0) && choose_in_row(call, row, candidates)) row++;
    free(candidates);
    return row == LENGTH(1, 0) ? SOT_DONE : SOT_REFUSED;
}
