#include "bypasses.h"

#include <math.h>
#include <string.h>

#define CHUNK 256
#define WIDEST_VECTOR 8
#define ROOM (CHUNK + WIDEST_VECTOR)
#define HIGHEST_POWER 12
#define TRIAL_CHUNKS 8 /* enough for a less exact function to misround dozens of values */

typedef struct {
    SotLoop loop; /* NumPy's */
    void *loop_data;
    SotEasyPart easy_part;
    SotBypassed kind;
    bool single, only_negatives, is_exact;
} Bypass;

typedef int32_t __attribute__((may_alias)) FloatBits;
typedef int64_t __attribute__((may_alias)) DoubleBits;

static void call_numpy(const Bypass *bypass, void *in, void *other, void *out, intptr_t count) {
    const intptr_t size = bypass->single ? sizeof(float) : sizeof(double);
    intptr_t steps[] = {size, 0, size};
    bypass->loop((char *[]){in, other, out}, &count, steps, bypass->loop_data);
}

#define DEFINE_CHUNK(T, Bits)                                                                  \
    static void chunk_of_##T(const Bypass *bypass, T *in, T *other, T *out, int count) {       \
        _Alignas(64) double wide[ROOM], results[ROOM];                                         \
        _Alignas(64) int64_t is_easy[ROOM];                                                    \
        T hard[ROOM], answers[ROOM];                                                           \
        int places[CHUNK], left = 0;                                                           \
        const bool any_sign = !bypass->only_negatives;                                         \
        Bits signs = any_sign ? -1 : 0;                                                        \
        for (int i = 0; !any_sign && i < count; i++) signs |= ((const Bits *)in)[i];           \
        if (signs >= 0) {                                                                      \
            call_numpy(bypass, in, other, out, count);                                         \
            return;                                                                            \
        }                                                                                      \
        for (int i = 0; i < count; i++) wide[i] = in[i];                                       \
        memset(wide + count, 0, WIDEST_VECTOR * sizeof(double));                               \
        bypass->easy_part(wide, *other, bypass->single, results, is_easy, count);              \
        for (int i = 0; i < count; i++) {                                                      \
            places[left] = i;                                                                  \
            left += !(is_easy[i] & (any_sign | (((const Bits *)in)[i] < 0)));                  \
        }                                                                                      \
        for (int i = 0; i < left; i++) hard[i] = in[places[i]];                                \
        if (left) call_numpy(bypass, hard, other, answers, left);                              \
        for (int i = 0; i < count; i++) out[i] = results[i];                                   \
        for (int i = 0; i < left; i++) out[places[i]] = answers[i];                            \
    }
DEFINE_CHUNK(float, FloatBits)
DEFINE_CHUNK(double, DoubleBits)

static bool suits(const Bypass *bypass, const char *other) {
    const double number = bypass->single ? *(const float *)other : *(const double *)other;
    if (bypass->kind == SOT_REMAINDER) return isgreater(number, 0x1p-60) && number < 0x1p60;
    return isgreaterequal(number, 3) && number <= HIGHEST_POWER && number == (int)number;
}

static void run_bypass(char **args, const intptr_t *count, const intptr_t *steps, void *data) {
    const Bypass *bypass = data;
    const intptr_t size = bypass->single ? sizeof(float) : sizeof(double);
    const bool is_dense = steps[0] == size && !steps[1] && steps[2] == size;
    if (!is_dense || *count < WIDEST_VECTOR || !suits(bypass, args[1])) {
        bypass->loop(args, count, steps, bypass->loop_data);
        return;
    }
    for (intptr_t done = 0; done < *count; done += CHUNK) {
        void *in = args[0] + done * size, *other = args[1];
        const int length = *count - done < CHUNK ? *count - done : CHUNK;
        if (bypass->single) chunk_of_float(bypass, in, other, (float *)args[2] + done, length);
        else chunk_of_double(bypass, in, other, (double *)args[2] + done, length);
    }
}

/* Whether NumPy's results for numbers of this sign are ours. */
#define DEFINE_TRIAL(T)                                                                        \
    static bool agrees_on_##T(const Bypass *bypass, int sign) {                                \
        T in[CHUNK], ours[ROOM], theirs[ROOM];                                                 \
        for (T number = 3; number < 3 + TRIAL_CHUNKS; number++) {                              \
            for (int i = 0; i < CHUNK; i++) in[i] = sign * sqrt(0.3 + i * number);             \
            chunk_of_##T(bypass, in, &number, ours, CHUNK);                                    \
            call_numpy(bypass, in, &number, theirs, CHUNK);                                    \
            if (memcmp(ours, theirs, sizeof in)) return false;                                 \
        }                                                                                      \
        return true;                                                                           \
    }
DEFINE_TRIAL(float)
DEFINE_TRIAL(double)

void sot_bypass(SotLoop *loop, void **loop_data, SotBypassed kind, bool single, const SotLevel *level) {
    static Bypass bypasses[SOT_BYPASSES][2];
    Bypass *bypass = &bypasses[kind][single];
#ifndef __GLIBC__ /* a trial is too short to bound the errors of a library that we do not know */
    if (kind != SOT_REMAINDER) return;
#endif
    bypass->easy_part = level->easy_parts[kind];
    if (!bypass->loop) {
        bool (*agrees)(const Bypass *, int) = single ? agrees_on_float : agrees_on_double;
        *bypass = (Bypass){*loop, *loop_data, bypass->easy_part, kind, single};
        bypass->is_exact = agrees(bypass, -1);
        bypass->only_negatives = !agrees(bypass, 1);
    }
    if (bypass->is_exact) *loop = run_bypass, *loop_data = bypass;
}
