/* Looking up rows of a table. The option is the id that stands for a row of zeros. */
#include "routines.h"

#define BODY "embedding.inc"
#include "each_level.inc"

static void look_up(const SotCall *call, void *shared, intptr_t first, intptr_t end) {
    const intptr_t bytes = LENGTH(0, 1) * call->arrays[0].itemsize;
    for (intptr_t i = first; i < end; i++) {
        const int64_t id = DATA(int64_t, 1)[i];
        if (id == call->options[0]) memset(DATA(char, 2) + i * bytes, 0, bytes);
        else memcpy(DATA(char, 2) + i * bytes, DATA(char, 0) + id * bytes, bytes);
    }
}

/* table [entries, width], ids [count] -> [count, width]. The second option is whether the id for
 * zeros may lie outside the table. */
SotStatus sot_embedding(const SotCall *call) {
    if (!sot_indices_fit(&call->arrays[1], LENGTH(0, 0), call->options[1] ? call->options : 0))
        return SOT_REFUSED;
    sot_run_ranges(call, look_up, NULL, LENGTH(1, 0), 4 * size_of(&call->arrays[2]));
    return SOT_DONE;
}

/* g [count, width], ids -> the gradient of the table */
SotStatus sot_embedding_gradient(const SotCall *call) {
    const intptr_t work = 6 * size_of(&call->arrays[0]) + 2 * size_of(&call->arrays[2]);
    sot_run_ranges(call, VERSION(embedding_gradient), NULL, LENGTH(2, 0), work);
    return SOT_DONE;
}
