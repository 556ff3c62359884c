#include "ufuncs.h"

#define BODY "ufuncs.inc"
#include "each_level.inc"

#define PIECE 256 /* values gathered at once */

#define DESCRIBE(NAME, name, saved) {#name, #name "_gradient", #saved},
const SotActivationInfo sot_activations[] = {SOT_EACH_ACTIVATION(DESCRIBE)};

typedef void (*Run)(void *out, const void *first, const void *second, intptr_t count);

#define LIST(NAME, name, saved) {{VERSIONS(run_##name)}, {VERSIONS(run_##name##_gradient)}},
static const Run RUNS[][2][3][2] = {SOT_EACH_ACTIVATION(LIST)};

static void move(char *to, intptr_t to_step, const char *from, intptr_t from_step, int size,
                 intptr_t count) {
    for (; count--; to += to_step, from += from_step)
        if (size == 4) memcpy(to, from, 4);
        else memcpy(to, from, 8);
}

void sot_run_activation(const SotActivationLoop *loop, int level, char **args, intptr_t count,
                        const intptr_t *steps) {
    const int size = loop->itemsize, second = loop->is_gradient, out = second + 1;
    const Run run = RUNS[loop->activation][loop->is_gradient][level][size == 8];
    if (steps[0] == size && steps[second] == size && steps[out] == size) {
        run(args[out], args[0], args[second], count);
        return;
    }
    _Alignas(64) char gathered[3][PIECE * sizeof(double)];
    for (intptr_t start = 0; start < count; start += PIECE) {
        const intptr_t n = count - start < PIECE ? count - start : PIECE;
        char *at[3];
        for (int i = 0; i <= out; i++) {
            char *own = args[i] + start * steps[i];
            at[i] = steps[i] == size ? own : gathered[i];
            if (i < out && at[i] != own && (steps[i] || !start))
                move(at[i], size, own, steps[i], size, n);
        }
        run(at[out], at[0], at[second], n);
        if (steps[out] != size)
            move(args[out] + start * steps[out], steps[out], at[out], size, size, n);
    }
}
