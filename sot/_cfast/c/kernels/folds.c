#include "folds.h"

#include <string.h>

#define LARGER(a, x) ((a) > (x) ? (a) : (x))
#define SMALLER(a, x) ((a) < (x) ? (a) : (x))
#define SUM(a, x) ((a) + (x))
#define PRODUCT(a, x) ((a) * (x))
#define EITHER(a, x) (((a) != 0) | ((x) != 0))
#define BOTH(a, x) (((a) != 0) & ((x) != 0))

/* Whether any is a NaN or a negative zero. In this form the compiler makes vector code of it. */
#define DEFINE_ODD(T, Bits, INFINITE)                                                          \
    static bool odd_##T(const char *bytes, intptr_t count) {                                   \
        const Bits sign = ~(~(Bits)0 >> 1);                                                    \
        Bits found = 0;                                                                        \
        for (intptr_t i = 0; i < count; i++) {                                                 \
            Bits bits;                                                                         \
            memcpy(&bits, bytes + i * sizeof bits, sizeof bits);                               \
            found |= (INFINITE - (bits & ~sign)) | (bits & ((bits & ~sign) - 1));              \
        }                                                                                      \
        return found & sign;                                                                   \
    }
DEFINE_ODD(float, uint32_t, 0x7f800000)
DEFINE_ODD(double, uint64_t, 0x7ff0000000000000)
#define NEVER_ODD(bytes, count) false

#define FOLD_EACH(T, OP, length)                                                               \
    for (intptr_t i = 0; i < count; i++) {                                                     \
        T total = is_fresh ? in[i * pitch] : OP(out[i], in[i * pitch]);                        \
        for (intptr_t j = 1; j < length; j++) total = OP(total, in[i * pitch + j * step]);     \
        out[i] = total;                                                                        \
    }

#define DEFINE_FOLD(name, type, T, OP, ODD)                                                    \
    static bool name##_##T(char *out_bytes, const char *in_bytes, intptr_t count,              \
                           intptr_t pitch, intptr_t length, intptr_t step, bool is_fresh) {    \
        T *restrict out = (T *)out_bytes;                                                      \
        const T *restrict in = (const T *)in_bytes;                                            \
        if (step > count && length > 1) return false; /* its rows do not adjoin */             \
        if (ODD(in_bytes, count * length) || (!is_fresh && ODD(out_bytes, count))) return false; \
        if (length == 2 && pitch == 2 && step == 1 && is_fresh) FOLD_EACH(T, OP, 2)            \
        else if (length == 2 && pitch == 1 && is_fresh) FOLD_EACH(T, OP, 2)                    \
        else if (length == 3 && is_fresh) FOLD_EACH(T, OP, 3)                                  \
        else FOLD_EACH(T, OP, length)                                                          \
        return true;                                                                           \
    }
#define LIST_FOLD(name, type, T, OP, ODD) {#name, type, name##_##T},

#define EXTREMES(X, type, T, ODD) X(maximum, type, T, LARGER, ODD) X(minimum, type, T, SMALLER, ODD)
#define FOLDS(X)                                                                               \
    EXTREMES(X, 'f', float, odd_float)                                                         \
    EXTREMES(X, 'd', double, odd_double)                                                       \
    EXTREMES(X, 'B', uint8_t, NEVER_ODD)                                                       \
    EXTREMES(X, 'l', int64_t, NEVER_ODD)                                                       \
    X(multiply, 'f', float, PRODUCT, NEVER_ODD)                                                \
    X(multiply, 'd', double, PRODUCT, NEVER_ODD)                                               \
    X(add, 'l', uint64_t, SUM, NEVER_ODD)                                                      \
    X(logical_or, '?', uint8_t, EITHER, NEVER_ODD)                                             \
    X(logical_and, '?', uint8_t, BOTH, NEVER_ODD)

FOLDS(DEFINE_FOLD)

SotFold sot_find_fold(const char *name, char type) {
    static const struct {
        const char *name;
        char type;
        SotFold fold;
    } folds[] = {FOLDS(LIST_FOLD)};
    for (size_t i = 0; i < sizeof folds / sizeof *folds; i++)
        if (folds[i].type == type && !strcmp(folds[i].name, name)) return folds[i].fold;
    return NULL;
}
