/* Binary searches without branches, several abreast so that their loads overlap. */
#include <math.h>

#include "sharing.h"

#define ABREAST 8
#define COST 40

/* How many entries are below each key or, if `right`, not above it. */
static inline __attribute__((always_inline)) void search(const SotLookup *lookup, const double *keys,
                                                         intptr_t *places, bool right) {
    const double *table = lookup->table;
    for (int i = 0; i < ABREAST; i++) places[i] = 0;
    for (intptr_t left = lookup->length, half; left; left -= half) {
        half = left > 1 ? left / 2 : 1;
#pragma GCC unroll 8
        for (int i = 0; i < ABREAST; i++) {
            const double entry = table[places[i] + half - 1];
            places[i] += half & -(intptr_t)(right ? entry <= keys[i] : entry < keys[i]);
        }
    }
}

static double interpolate(const SotLookup *lookup, double x, intptr_t place) {
    if (!place || place == lookup->length) return lookup->values[place - (place > 0)];
    const double *xs = lookup->table + place - 1, *ys = lookup->values + place - 1;
    return x == xs[0] ? ys[0] : (ys[1] - ys[0]) / (xs[1] - xs[0]) * (x - xs[0]) + ys[0];
}

static bool look_up_part(const void *job, intptr_t first, intptr_t end) {
    const SotLookup *lookup = job;
    bool has_nan = false;
    for (intptr_t start = first; start < end; start += ABREAST) {
        const int count = end - start < ABREAST ? end - start : ABREAST;
        double keys[ABREAST];
        intptr_t places[ABREAST];
        for (int i = 0; i < ABREAST; i++) keys[i] = lookup->keys[start + (i < count ? i : 0)];
        if (lookup->right) search(lookup, keys, places, true);
        else search(lookup, keys, places, false);
        for (int i = 0; i < count; i++) {
            has_nan |= isnan(keys[i]);
            if (!lookup->values) ((int64_t *)lookup->out)[start + i] = places[i];
            else ((double *)lookup->out)[start + i] = interpolate(lookup, keys[i], places[i]);
        }
    }
    return !has_nan;
}

bool sot_look_up(const SotLookup *lookup, const SotPool *pool) {
    for (intptr_t i = 0; i < lookup->length; i++)
        if ((i && !(lookup->table[i - 1] <= lookup->table[i])) || isnan(lookup->table[i]) ||
            (lookup->values && !isfinite(lookup->values[i])))
            return false;
    return sot_share(look_up_part, lookup, lookup->key_count, COST, pool);
}
