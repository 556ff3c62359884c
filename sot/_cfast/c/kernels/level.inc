/* One vector level. The includer sets LEVEL, TARGET, VECTOR_BYTES, REGISTERS and the SQRTs, and
 * MULTIPLY_ADD for doubles if the level has that. */
#define T float
#define BITS int32_t
#define VECTOR_SQRT SQRT_FLOATS
#include "floats.inc"
#define T double
#define BITS int64_t
#define VECTOR_SQRT SQRT_DOUBLES
#include "floats.inc"
#include "bypasses.inc"

#define WHERE_LOOP(yes_index, no_index)                                                       \
    for (intptr_t i = 0; i < n; i++) {                                                        \
        Item a = yes[yes_index], b = no[no_index];                                            \
        out[i] = CHOOSE(mask[i], a, b);                                                           \
    }
#define WHERE(name, Type)                                                                     \
    TARGET static void JOIN(name, LEVEL)(char **args, const intptr_t *count,                  \
                                         const intptr_t *steps, void *unused) {               \
        typedef Type Item;                                                                    \
        const uint8_t *restrict mask = (uint8_t *)args[0];                                    \
        const Item *restrict yes = (Item *)args[1], *restrict no = (Item *)args[2];           \
        Item *restrict out = (Item *)args[3];                                                 \
        const intptr_t n = *count;                                                            \
        if (steps[1] && steps[2]) WHERE_LOOP(i, i)                                            \
        else if (steps[1]) WHERE_LOOP(i, 0)                                                   \
        else if (steps[2]) WHERE_LOOP(0, i)                                                   \
        else WHERE_LOOP(0, 0)                                                                 \
    }
#define CHOOSE(truth, a, b) ((truth) ? (a) : (b))
WHERE(where1, uint8_t)
WHERE(where2, uint16_t)
WHERE(where4, uint32_t)
WHERE(where8, uint64_t)
#undef CHOOSE
#define CHOOSE(truth, a, b) ((b) ^ (((a) ^ (b)) & -(uint64_t)((truth) != 0))) /* with no branch */
WHERE(where16, TwoWords)
#undef CHOOSE

/* A complex result has two `parts`. */
#define DEFINE_CAST(name, from, to, From, To, parts, READ)                                    \
    TARGET static void JOIN(name, LEVEL)(void *restrict in, void *restrict out, intptr_t n,   \
                                         void *a, void *b) {                                  \
        for (intptr_t i = 0; i < n; i++) {                                                    \
            ((To *)out)[i * parts] = (To)READ(((From *)in)[i]);                               \
            if (parts == 2) ((To *)out)[i * parts + 1] = 0;                                   \
        }                                                                                     \
    }
#define LIST_CAST(name, from, to, ...) {from, to, JOIN(name, LEVEL)},
OWN_CASTS(DEFINE_CAST)
static const SotOwnCast JOIN(casts, LEVEL)[] = {OWN_CASTS(LIST_CAST){0}};

static const SotLevel JOIN(level, LEVEL) = {
    QUOTE(LEVEL),
    &JOIN(loops_float, LEVEL),
    &JOIN(loops_double, LEVEL),
    {JOIN(where1, LEVEL), JOIN(where2, LEVEL), JOIN(where4, LEVEL), JOIN(where8, LEVEL),
     JOIN(where16, LEVEL)},
    JOIN(casts, LEVEL),
    {JOIN(easy_powers, LEVEL), JOIN(easy_remainders, LEVEL)},
};

#undef LEVEL
#undef TARGET
#undef VECTOR_BYTES
#undef REGISTERS
#undef SQRT_FLOATS
#undef SQRT_DOUBLES
#undef MULTIPLY_ADD
