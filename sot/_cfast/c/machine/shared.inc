/* What the register machine and generated code have in common. This file is compiled, and is also
 * turned into the text that generated code starts with, so it can use no header and no macro. */
SHARED(
typedef __INT64_TYPE__ i64;
typedef __UINT64_TYPE__ u64;
typedef union { i64 i; double d; float f; } Slot;
typedef void (*InnerLoop)(char **args, const i64 *count, const i64 *steps, void *data);
typedef void (*DotLoop)(i64 a, i64 a_step, i64 b, i64 b_step, void *out, i64 count, void *unused);

/* Memory for one temporary array. A set of blocks is a word with a bit for each. */
typedef struct { char *data; i64 capacity; i64 used; } Block;

typedef struct Run Run;
)

#include "layouts.inc"

SHARED(
struct Run {
    Slot *slots;
    i64 fuel; /* turns until the next poll */
    i64 laps, is_over; /* turns of the outermost loop, and whether to leave at its top */
    i64 watched; /* the floating-point errors that are not ignored, as NumPy numbers them */
    i64 errors_may_raise;
    i64 (*poll)(Run *run, i64 fuel); /* these three give a negative number to leave the loop */
    i64 (*serve)(Run *run, i64 service);
    i64 (*grow)(Run *run, i64 block, i64 bytes);
    i64 (*raised)(Run *run); /* whether the flag of a watched error is up */
    void (*clear)(void);     /* lowers the flags, which Python's own floats leave up */
    void **cells;
    char *scratch;
    const Runtime *py;
    i64 is_stale; /* a finaliser may have run, and changed what optimised code has read */
    i64 is_paused; /* whether to leave at the top of the outermost loop of a unit */
    Block blocks[64];
};

/* A kernel's native form, for a range of its outermost axis. `data` has the operands, the results of
 * its reductions, the tables of its takes, NumPy's loops, and room to save what it overwrites. `numbers`
 * has the shape, each operand's strides, and the length and stride of each axis of each table. It gives
 * 0 if it leaves the range to tier 1, with its inputs intact. */
typedef int (*Rows)(char *const *data, const i64 *numbers, i64 first, i64 last, Run *run);

static inline i64 clamp(i64 value, i64 low, i64 high) {
    return value < low ? low : value > high ? high : value;
}

static inline i64 floor_modulo(i64 a, i64 b) {
    if (b > 0 && !(b & (b - 1))) return a & (b - 1);
    if (!__builtin_constant_p(b) && a >= 0 && a < b) return a;
    i64 rest = b == -1 ? 0 : a % b;
    return rest && (rest ^ b) < 0 ? rest + b : rest;
}

static inline i64 floor_divide(i64 a, i64 b) {
    if (b > 0 && !(b & (b - 1))) return a >> __builtin_ctzll(b);
    return a / b - (a % b && (a ^ b) < 0);
}

/* Whether two windows of one shape surely share no memory, as neighbouring columns do not. */
static inline __attribute__((always_inline)) int are_apart(
    int ndim, const i64 *shape, char *a, const i64 *a_strides, i64 a_size, char *b,
    const i64 *b_strides, i64 b_size) {
    i64 below = a_size, above = b_size;
    for (int axis = 0; axis < ndim; axis++) {
        const i64 a_reach = (shape[axis] - 1) * a_strides[axis];
        const i64 b_reach = (shape[axis] - 1) * b_strides[axis];
        below += (a_reach > 0 ? a_reach : 0) - (b_reach < 0 ? b_reach : 0);
        above += (b_reach > 0 ? b_reach : 0) - (a_reach < 0 ? a_reach : 0);
    }
    if (b - a >= below || a - b >= above) return 1;
    const i64 step = a_strides[ndim - 1];
    if (step < a_size + b_size) return 0;
    for (int axis = 0; axis < ndim; axis++)
        if (a_strides[axis] % step || b_strides[axis] % step) return 0;
    const i64 gap = floor_modulo(b - a, step);
    return gap >= a_size && gap + b_size <= step;
}

static inline i64 product_modulo(i64 a, i64 b, i64 c, i64 modulus) {
    i64 small;
    if (!__builtin_mul_overflow(a, b, &small) && !__builtin_add_overflow(small, c, &small))
        return floor_modulo(small, modulus);
    i64 rest = ((__int128)a * b + c) % modulus;
    return rest && (rest ^ modulus) < 0 ? rest + modulus : rest;
}

static inline i64 range_length(i64 start, i64 stop, i64 step) {
    if (step > 0) return start < stop ? ((u64)stop - start - 1) / step + 1 : 0;
    return start > stop ? ((u64)start - stop - 1) / -(u64)step + 1 : 0;
}

static inline int integer_power(i64 base, i64 exponent, i64 *result) {
    for (*result = 1; exponent; exponent >>= 1) {
        if (exponent & 1 && __builtin_mul_overflow(*result, base, result)) return 0;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return 0;
    }
    return 1;
}

/* Python and NumPy agree on these two. */
static inline double real_modulo(double a, double b) {
    double rest = __builtin_fmod(a, b);
    if (rest == 0) return __builtin_copysign(0, b);
    return __builtin_isless(b, 0) != __builtin_isless(rest, 0) ? rest + b : rest;
}

static inline double real_floor_divide(double a, double b) {
    double rest = __builtin_fmod(a, b), quotient = (a - rest) / b;
    if (rest != 0 && __builtin_isless(b, 0) != __builtin_isless(rest, 0)) quotient -= 1;
    if (quotient == 0) return __builtin_copysign(0, a / b);
    double whole = __builtin_floor(quotient);
    return __builtin_isgreater(quotient - whole, 0.5) ? whole + 1 : whole;
}

/* `math.hypot`, which errs by far less than a millionth of an ulp before it rounds. This gives -1
 * for a result that close to half way between two doubles, and for extreme arguments. */
static inline double length_of(double x, double y) {
    const Slot larger = {.d = __builtin_fabs(x) > __builtin_fabs(y) ? __builtin_fabs(x) : __builtin_fabs(y)};
    const double a = larger.d, b = a == __builtin_fabs(x) ? y : x;
    if (((u64)larger.i >> 52) - (1023 - 200) >= 400) return x == 0 && y == 0 ? 0 : -1;
    if (__builtin_fabs(b) < a * 0x1p-60) return a;
    const double a2 = a * a, b2 = b * b, sum = a2 + b2, root = __builtin_sqrt(sum);
    const double lost = (a2 - sum) + b2 + __builtin_fma(a, a, -a2) + __builtin_fma(b, b, -b2);
    const double correction = (__builtin_fma(-root, root, sum) + lost) / (2 * root);
    const double result = root + correction * (1 + 0x1p-20);
    return result == root + correction * (1 - 0x1p-20) ? result : -1;
}

/* Whether `x * x` lies so far from halfway between two doubles that a `pow` which errs by less
 * than 0.515 units in the last place must round it the same way. */
static inline int squares_plainly(double x) {
    const Slot square = {.d = x * x};
    const u64 scale = ((u64)square.i >> 52) - (1023 - 64);
    if (__builtin_expect(scale >= 128, 0)) return x == 0;
    return __builtin_fma(__builtin_fma(x, x, -square.d), 1.032, square.d) == square.d;
}
)

#include "references.inc"
