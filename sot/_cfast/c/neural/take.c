/* Picking along the middle axis of [outer, length, inner], as resampling and padding do. */
#include <string.h>

#include "routines.h"

#define LONG_ROW 512 /* bytes, from which the library's copy is the faster */

static inline __attribute__((always_inline)) void take_rows(const SotCall *call, intptr_t first,
                                                            intptr_t end, const intptr_t bytes) {
    const intptr_t length = LENGTH(0, 1), count = LENGTH(1, 0);
    const int64_t *indices = DATA(int64_t, 1);
    char *to = DATA(char, 2) + first * bytes;
    for (intptr_t outer = first / count, i = first % count; first < end; outer++, i = 0) {
        const char *rows = DATA(char, 0) + outer * length * bytes;
        const intptr_t stop = min(count, i + end - first);
        for (first += stop - i; i < stop; i++, to += bytes) {
            const char *from = rows + (indices[i] + (indices[i] < 0) * length) * bytes;
            if (bytes < 16 || bytes >= LONG_ROW) {
                memcpy(to, from, bytes);
                continue;
            }
            for (intptr_t done = 0; done < bytes - 16; done += 16)
                memcpy(to + done, from + done, 16);
            memcpy(to + bytes - 16, from + bytes - 16, 16);
        }
    }
}

static void take_range(const SotCall *call, void *shared, intptr_t first, intptr_t end) {
    const intptr_t bytes = LENGTH(0, 2) * call->arrays[0].itemsize;
    if (bytes == 4) take_rows(call, first, end, 4);
    else if (bytes == 8) take_rows(call, first, end, 8);
    else take_rows(call, first, end, bytes);
}

/* x, indices [count] -> [outer, count, inner]. A negative index counts from the end. */
SotStatus sot_take(const SotCall *call) {
    const int64_t *indices = DATA(int64_t, 1), length = LENGTH(0, 1);
    for (intptr_t i = 0; i < LENGTH(1, 0); i++)
        if (indices[i] < -length || indices[i] >= length) return SOT_REFUSED;
    const intptr_t work = 2 * size_of(&call->arrays[2]);
    sot_run_ranges(call, take_range, NULL, LENGTH(2, 0) * LENGTH(2, 1), work);
    return SOT_DONE;
}
