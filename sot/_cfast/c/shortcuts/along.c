/* Running results and the places of extremes, along one axis. */
#include <math.h>

#include "sharing.h"

#define COST 8

#define SUM(a, x) ((a) + (x))
#define PRODUCT(a, x) ((a) * (x))
#define LARGER(a, x) ((a) > (x) ? (a) : (x))
#define SMALLER(a, x) ((a) < (x) ? (a) : (x))
/* Which NaN or which zero wins differs from one CPU to another. */
#define IS_ODD(x) (((x) != (x)) | (((x) == 0) & (signbit(x) != 0)))
#define NEVER(x) false

#define DEFINE_SCAN(T, OP, ODD)                                                               \
    static bool OP##_##T(const void *job, intptr_t first, intptr_t end) {                     \
        const SotAlong *along = job;                                                          \
        const intptr_t inner = along->inner, size = along->length * inner;                    \
        bool is_odd = false;                                                                  \
        for (intptr_t slice = first; slice < end; slice++) {                                  \
            const T *restrict in = (const T *)along->in + slice * size;                       \
            T *restrict out = (T *)along->out + slice * size, total = in[0];                  \
            for (intptr_t i = 0; i < inner; i++) out[i] = in[i], is_odd |= ODD(in[i]);        \
            if (inner == 1)                                                                   \
                for (intptr_t i = 1; i < size; i++)                                           \
                    out[i] = total = OP(total, in[i]), is_odd |= ODD(in[i]);                  \
            else                                                                              \
                for (intptr_t i = inner; i < size; i++)                                       \
                    out[i] = OP(out[i - inner], in[i]), is_odd |= ODD(in[i]);                 \
        }                                                                                     \
        return !is_odd;                                                                       \
    }
#define DEFINE_SCANS(Arithmetic, T, ODD)                                                      \
    DEFINE_SCAN(Arithmetic, SUM, NEVER)                                                       \
    DEFINE_SCAN(Arithmetic, PRODUCT, NEVER)                                                   \
    DEFINE_SCAN(T, LARGER, ODD)                                                               \
    DEFINE_SCAN(T, SMALLER, ODD)                                                              \
    static const SotPart scans_##T[] = {SUM_##Arithmetic, PRODUCT_##Arithmetic, LARGER_##T,   \
                                        SMALLER_##T};
DEFINE_SCANS(float, float, IS_ODD)
DEFINE_SCANS(double, double, IS_ODD)
DEFINE_SCANS(uint64_t, int64_t, NEVER)

bool sot_scan(const SotAlong *along, SotScan scan, const SotPool *pool) {
    const SotPart *scans =
        along->type == 'f' ? scans_float : along->type == 'd' ? scans_double : scans_int64_t;
    return sot_share(scans[scan], along, along->outer, along->length * along->inner * COST, pool);
}

/* An item is one result. The place is chosen by a mask, since a branch would be unpredictable. */
#define DEFINE_SEARCH(T, OP, BEATS)                                                           \
    static bool place_of_##OP##_##T(const void *job, intptr_t first, intptr_t end) {          \
        const SotAlong *along = job;                                                          \
        const intptr_t inner = along->inner, length = along->length;                          \
        intptr_t column = first % inner;                                                      \
        const T *in = (const T *)along->in + (first - column) * length + column;              \
        bool has_nan = false;                                                                 \
        for (intptr_t item = first; item < end; item++, in++) {                               \
            T best = in[0];                                                                   \
            int64_t place = 0;                                                                \
            has_nan |= best != best;                                                          \
            for (intptr_t i = 1; i < length; i++) {                                           \
                const T x = in[i * inner];                                                    \
                const int64_t rival = i & -(int64_t)(x BEATS best);                           \
                place = LARGER(place, rival), best = OP(best, x), has_nan |= x != x;          \
            }                                                                                 \
            ((int64_t *)along->out)[item] = place;                                            \
            if (++column == inner) column = 0, in += (length - 1) * inner;                    \
        }                                                                                     \
        return !has_nan;                                                                      \
    }
#define DEFINE_SEARCHES(T)                                                                    \
    DEFINE_SEARCH(T, SMALLER, <)                                                              \
    DEFINE_SEARCH(T, LARGER, >)                                                               \
    static const SotPart searches_##T[] = {place_of_SMALLER_##T, place_of_LARGER_##T};
DEFINE_SEARCHES(float)
DEFINE_SEARCHES(double)
DEFINE_SEARCHES(int64_t)

bool sot_find_extremes(const SotAlong *along, bool largest, const SotPool *pool) {
    const SotPart *searches =
        along->type == 'f' ? searches_float : along->type == 'd' ? searches_double : searches_int64_t;
    return sot_share(searches[largest], along, along->outer * along->inner, along->length * COST, pool);
}
