#include "bypasses.h"

#include <math.h>
#include <string.h>

#define CHUNK 256
#define WIDEST_VECTOR 8
#define HIGHEST_POWER 12
#define TRIAL_CHUNKS 8 /* enough for the vector `pow` to misround dozens of values */

typedef struct {
    SotLoop loop; /* NumPy's */
    void *loop_data;
    SotEasyPart easy_part;
    bool is_power, single;
    bool only_negatives;
} SotBypass;

static void call_numpy(const SotBypass *bypass, void *in, void *number, void *out, intptr_t count) {
    const intptr_t size = bypass->single ? sizeof(float) : sizeof(double);
    bypass->loop((char *[]){in, number, out}, &count, (intptr_t[]){size, 0, size}, bypass->loop_data);
}

typedef int32_t __attribute__((may_alias)) FloatBits;
typedef int64_t __attribute__((may_alias)) DoubleBits;

#define DEFINE_CHUNK(T, Bits)                                                                  \
    static void chunk_of_##T(const SotBypass *bypass, T *in, T *number, T *out, int count) {   \
        _Alignas(64) double wide[CHUNK + WIDEST_VECTOR], results[CHUNK + WIDEST_VECTOR];       \
        _Alignas(64) int64_t is_easy[CHUNK + WIDEST_VECTOR];                                   \
        T hard[CHUNK + WIDEST_VECTOR], answers[CHUNK + WIDEST_VECTOR];                         \
        int places[CHUNK], left = 0;                                                           \
        const bool any_sign = !bypass->only_negatives;                                         \
        Bits signs = any_sign ? -1 : 0;                                                        \
        for (int i = 0; !any_sign && i < count; i++) signs |= ((const Bits *)in)[i];           \
        if (signs >= 0) {                                                                      \
            call_numpy(bypass, in, number, out, count);                                        \
            return;                                                                            \
        }                                                                                      \
        for (int i = 0; i < count; i++) wide[i] = in[i];                                       \
        memset(wide + count, 0, WIDEST_VECTOR * sizeof(double));                               \
        bypass->easy_part(wide, *number, bypass->single, results, is_easy, count);             \
        for (int i = 0; i < count; i++) {                                                      \
            places[left] = i, hard[left] = in[i];                                              \
            left += !(is_easy[i] & (any_sign | (signbit(in[i]) != 0)));                        \
        }                                                                                      \
        if (left) call_numpy(bypass, hard, number, answers, left);                             \
        for (int i = 0; i < count; i++) out[i] = results[i];                                   \
        for (int i = 0; i < left; i++) out[places[i]] = answers[i];                            \
    }
DEFINE_CHUNK(float, FloatBits)
DEFINE_CHUNK(double, DoubleBits)

static void run_bypass(char **args, const intptr_t *count, const intptr_t *steps, void *data) {
    const SotBypass *bypass = data;
    const intptr_t size = bypass->single ? sizeof(float) : sizeof(double);
    const double number = bypass->single ? *(float *)args[1] : *(double *)args[1];
    const bool suits = bypass->is_power ? isgreaterequal(number, 3) && number <= HIGHEST_POWER &&
                                              number == (int)number
                                        : isgreater(number, 0x1p-60) && number < 0x1p60;
    if (!suits || steps[0] != size || steps[1] || steps[2] != size || *count < WIDEST_VECTOR) {
        bypass->loop(args, count, steps, bypass->loop_data);
        return;
    }
    for (intptr_t done = 0; done < *count; done += CHUNK) {
        void *in = args[0] + done * size, *out = args[2] + done * size;
        const int length = *count - done < CHUNK ? *count - done : CHUNK;
        if (bypass->single) chunk_of_float(bypass, in, (float *)args[1], out, length);
        else chunk_of_double(bypass, in, (double *)args[1], out, length);
    }
}

/* Whether NumPy's powers of numbers of this sign are ours. */
#define DEFINE_TRIAL(T)                                                                        \
    static bool agrees_on_##T(const SotBypass *bypass, int sign) {                             \
        T in[CHUNK], ours[CHUNK + WIDEST_VECTOR], theirs[CHUNK + WIDEST_VECTOR];               \
        for (T exponent = 3; exponent < 3 + TRIAL_CHUNKS; exponent++) {                        \
            for (int i = 0; i < CHUNK; i++) in[i] = sign * sqrt(0.3 + i * exponent);           \
            chunk_of_##T(bypass, in, &exponent, ours, CHUNK);                                  \
            call_numpy(bypass, in, &exponent, theirs, CHUNK);                                  \
            if (memcmp(ours, theirs, sizeof in)) return false;                                 \
        }                                                                                      \
        return true;                                                                           \
    }
DEFINE_TRIAL(float)
DEFINE_TRIAL(double)

void sot_bypass(SotLoop *loop, void **loop_data, bool is_power, bool single, const SotLevel *level) {
    static SotBypass bypasses[2][2];
    static bool is_exact[2][2];
    SotBypass *bypass = &bypasses[is_power][single];
    bypass->easy_part = is_power ? level->easy_powers : level->easy_remainders;
    if (!bypass->loop) {
        bool (*agrees)(const SotBypass *, int) = single ? agrees_on_float : agrees_on_double;
        *bypass = (SotBypass){*loop, *loop_data, bypass->easy_part, is_power, single};
        is_exact[is_power][single] = !is_power || agrees(bypass, -1);
        bypass->only_negatives = is_power && !agrees(bypass, 1);
    }
    if (is_exact[is_power][single]) *loop = run_bypass, *loop_data = bypass;
}
