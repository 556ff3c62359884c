/* Every operation of a register program, once. The register machine compiles these bodies, and the
 * native tier pastes their text.
 *
 * A to F are the operands and OUT the result, each read as an int (.i), a double (.d) or a float
 * (.f). Bools, narrow ints and addresses are ints. JUMP goes to the instruction's label. A PURE
 * operation depends on its operands alone; an EFFECT may be neither dropped nor shared.
 *
 * `fuel` counts the turns until the next poll. The assembler and `language.py` search each body for
 * the words `fuel`, `JUMP` and `OUT`, so a body must not hide them in a function. */

#define RARELY(condition) __builtin_expect(!!(condition), 0)

EFFECT(jump, JUMP;)
EFFECT(jump_if, if (A.i) JUMP;)
EFFECT(jump_unless, if (!A.i) JUMP;)
EFFECT(jump_unless_less, if (A.i >= B.i) JUMP;)
EFFECT(turn, if (RARELY(--fuel < 0) && (fuel = run->poll(run, fuel)) < 0) JUMP;)
EFFECT(lap, if (RARELY(run->is_over)) JUMP; run->laps++;)
EFFECT(serve, { i64 cost = run->serve(run, A.i); if (RARELY(cost < 0)) JUMP; fuel -= cost; })
EFFECT(count_down, if (!RARELY(--run->slots[A.i].i < 0)) JUMP;)
EFFECT(share, fuel -= run->serve(run, A.i);)
EFFECT(leave, { run->fuel = fuel; return A.i; })

PURE(require, if (RARELY(!A.i)) JUMP;)
PURE(require_not, if (RARELY(A.i)) JUMP;)
PURE(require_equal, if (RARELY(A.i != B.i)) JUMP;)
PURE(require_unequal, if (RARELY(A.i == B.i)) JUMP;)
PURE(require_less, if (RARELY(A.i >= B.i)) JUMP;)
PURE(require_between, if (RARELY(A.i < B.i || A.i > C.i)) JUMP;)
PURE(require_equal_if, if (RARELY(A.i != B.i) && C.i) JUMP;)
PURE(watches_overflow, OUT.i = run->watched & 2;)

/* These three are for addresses and counts, which are known not to overflow. */
PURE(plus, OUT.i = A.i + B.i;)
PURE(minus, OUT.i = A.i - B.i;)
PURE(times, OUT.i = A.i * B.i;)

/* The checked forms jump on overflow, if C is set. */
#define ARITHMETIC(name, builtin, operator)                                                    \
    PURE(wrapping_##name, OUT.i = (u64)A.i operator (u64)B.i;)                                 \
    PURE(checked_##name, if (RARELY(builtin(A.i, B.i, &OUT.i)) && C.i) JUMP;)                  \
    PURE(unsigned_##name,                                                                      \
         { u64 all; if (RARELY(builtin((u64)A.i, (u64)B.i, &all)) && C.i) JUMP; OUT.i = all; })
ARITHMETIC(add, __builtin_add_overflow, +)
ARITHMETIC(subtract, __builtin_sub_overflow, -)
ARITHMETIC(multiply, __builtin_mul_overflow, *)
PURE(floor_divide,
     { if (RARELY(!B.i || (B.i == -1 && A.i < -__INT64_MAX__))) JUMP; OUT.i = floor_divide(A.i, B.i); })
PURE(modulo, { if (RARELY(!B.i)) JUMP; OUT.i = floor_modulo(A.i, B.i); })
PURE(unsigned_floor_divide, { if (RARELY(!B.i)) JUMP; OUT.i = (u64)A.i / (u64)B.i; })
PURE(unsigned_modulo, { if (RARELY(!B.i)) JUMP; OUT.i = (u64)A.i % (u64)B.i; })
PURE(product_modulo, { if (RARELY(!D.i)) JUMP; OUT.i = product_modulo(A.i, B.i, C.i, D.i); })
PURE(power, if (RARELY(B.i < 0 || !integer_power(A.i, B.i, &OUT.i))) JUMP;)
PURE(and, OUT.i = A.i & B.i;)
PURE(or, OUT.i = A.i | B.i;)
PURE(xor, OUT.i = A.i ^ B.i;)
PURE(shift_left, OUT.i = (u64)B.i < 64 ? (u64)A.i << B.i : 0;)
PURE(shift_right, OUT.i = A.i >> ((u64)B.i < 64 ? B.i : 63);)
PURE(unsigned_shift_right, OUT.i = (u64)B.i < 64 ? (u64)A.i >> B.i : 0;)
PURE(less_i, OUT.i = A.i < B.i;)
PURE(less_equal_i, OUT.i = A.i <= B.i;)
PURE(unsigned_less, OUT.i = (u64)A.i < (u64)B.i;)
PURE(unsigned_less_equal, OUT.i = (u64)A.i <= (u64)B.i;)

PURE(index, { OUT.i = A.i; if (RARELY((u64)A.i >= (u64)B.i)) {
    OUT.i = (u64)A.i + B.i; if (A.i >= 0 || OUT.i < 0) JUMP; } })
PURE(slice_bound, OUT.i = clamp(A.i < 0 ? A.i + B.i : A.i, C.i, B.i + C.i);)
PURE(range_length, if (RARELY(!C.i || (OUT.i = range_length(A.i, B.i, C.i)) < 0)) JUMP;)

/* A is the set of blocks in use, and the result is a set of one other. The last is the passes'. */
EFFECT(allocate, { i64 block = __builtin_ctzll(~A.i | (u64)1 << 63);
    if (RARELY(block == 63 || (run->blocks[block].capacity < B.i && run->grow(run, block, B.i) < 0)))
        JUMP;
    run->blocks[block].used = B.i; OUT.i = (i64)1 << block; })
READ(block_address, OUT.i = (i64)run->blocks[__builtin_ctzll(A.i)].data;)
PURE(slots_address, OUT.i = (i64)run->slots;)

/* Named by NumPy's code for a dtype. */
#define MEMORY(code, type, T)                                \
    READ(load_##code, OUT.T = *(type *)((char *)A.i + B.i);) \
    EFFECT(store_##code, *(type *)((char *)A.i + B.i) = C.T;)
#define NARROW(code, type) MEMORY(code, type, i) PURE(wrap_##code, OUT.i = (type)A.i;)
NARROW(i1, signed char)
NARROW(u1, unsigned char)
NARROW(i2, short)
NARROW(u2, unsigned short)
NARROW(i4, int)
NARROW(u4, unsigned)
MEMORY(i8, i64, i)
MEMORY(f4, float, f)
MEMORY(f8, double, d)

/* A[i] = B[E[i]] for F indices, where B has D elements that lie C bytes apart. */
#define TAKE(size, type, width, index_type)                                  \
    EFFECT(take_##size##_by_##width, for (i64 k = 0; k < F.i; k++) {         \
        i64 at = ((index_type *)E.i)[k];                                     \
        if (RARELY((u64)at >= (u64)D.i) && (at >= 0 || (at += D.i) < 0)) JUMP; \
        ((type *)A.i)[k] = *(type *)((char *)B.i + at * C.i); })
TAKE(4, int, 4, int)
TAKE(4, int, 8, i64)
TAKE(8, i64, 4, int)
TAKE(8, i64, 8, i64)

/* How many of B numbers, C bytes apart from A on, come before D, or with E set do not come after it.
 * It is -1 unless they all precede the others, since only then do all binary searches agree. */
#define SEARCH(T, type)                                                        \
    EFFECT(search_##T, { i64 before = 0, last = 0, has_nan = D.T != D.T;       \
        for (i64 k = 0; k < B.i; k++) {                                        \
            const type item = *(type *)((char *)A.i + k * C.i);                \
            if (RARELY(has_nan |= item != item)) break;                        \
            const i64 precedes = E.i ? item <= D.T : item < D.T;               \
            before += precedes; last = precedes ? k + 1 : last; }              \
        OUT.i = has_nan || before != last ? -1 : before; })
SEARCH(i, i64)
SEARCH(d, double)

#define ANY(T)                                        \
    EFFECT(move_##T, OUT.T = A.T;)                    \
    PURE(select_##T, OUT.T = A.i ? B.T : C.T;)        \
    PURE(smaller_##T, OUT.T = A.T < B.T ? A.T : B.T;) \
    PURE(larger_##T, OUT.T = A.T > B.T ? A.T : B.T;)  \
    PURE(equal_##T, OUT.i = A.T == B.T;)              \
    PURE(not_equal_##T, OUT.i = A.T != B.T;)
ANY(i)
ANY(d)
ANY(f)

/* An error leaves an infinity or a NaN behind, so only then are the flags worth reading. NumPy's
 * loops change algorithm for operands that touch, so theirs lie apart. */
#define REAL(T, type, suffix, largest)                                                             \
    PURE(add_##T, OUT.T = A.T + B.T;)                                                              \
    PURE(subtract_##T, OUT.T = A.T - B.T;)                                                         \
    PURE(multiply_##T, OUT.T = A.T * B.T;)                                                         \
    PURE(divide_##T, OUT.T = A.T / B.T;)                                                           \
    PURE(negative_##T, OUT.T = -A.T;)                                                              \
    PURE(absolute_##T, OUT.T = __builtin_fabs##suffix(A.T);)                                       \
    PURE(sqrt_##T, OUT.T = __builtin_sqrt##suffix(A.T);)                                           \
    PURE(floor_##T, OUT.T = __builtin_floor##suffix(A.T);)                                         \
    PURE(ceil_##T, OUT.T = __builtin_ceil##suffix(A.T);)                                           \
    PURE(trunc_##T, OUT.T = __builtin_trunc##suffix(A.T);)                                         \
    PURE(rint_##T, OUT.T = __builtin_rint##suffix(A.T);)                                           \
    PURE(less_##T, OUT.i = __builtin_isless(A.T, B.T);)                                            \
    PURE(less_equal_##T, OUT.i = __builtin_islessequal(A.T, B.T);)                                 \
    PURE(is_finite_##T, OUT.i = __builtin_islessequal(__builtin_fabs##suffix(A.T), largest);)      \
    PURE(from_signed_##T, OUT.T = A.i;)                                                            \
    PURE(from_unsigned_##T, OUT.T = (u64)A.i;)                                                     \
    EFFECT(check_##T, if (RARELY(!__builtin_islessequal(__builtin_fabs##suffix(A.T), largest) ||   \
                                 watches_underflow) && run->raised(run)) JUMP;)                    \
    PURE(call1_##T, OUT.T = ((type (*)(type))A.i)(B.T);)                                           \
    PURE(call2_##T, OUT.T = ((type (*)(type, type))A.i)(B.T, C.T);)                                \
    PURE(borrow_##T, { type x[48]; x[0] = C.T; x[16] = D.T;                                        \
        char *args[] = {(char *)x, (char *)(x + 16 * E.i), (char *)(x + 32)};                      \
        i64 one = 1, steps[] = {0, E.i == 2 ? sizeof(type) : 0, sizeof(type)};                     \
        ((InnerLoop)A.i)(args, &one, steps, (void *)B.i); OUT.T = x[32]; })                        \
    EFFECT(dot_##T, { type sum; ((DotLoop)A.i)(B.i, C.i, D.i, E.i, &sum, F.i, 0);                  \
        OUT.T = sum; fuel -= F.i >> 3; })
REAL(d, double, , __DBL_MAX__)
REAL(f, float, f, __FLT_MAX__)

PURE(require_finite, if (RARELY(!__builtin_islessequal(__builtin_fabs(A.d), __DBL_MAX__))) JUMP;)
PURE(widen, OUT.d = A.f;)
PURE(narrow, OUT.f = A.d;)
PURE(truncate, { if (RARELY(!__builtin_isless(__builtin_fabs(A.d), 0x1p63))) JUMP; OUT.i = A.d; })
PURE(real_modulo, { if (RARELY(B.d == 0)) JUMP; OUT.d = real_modulo(A.d, B.d); })
PURE(real_floor_divide, { if (RARELY(B.d == 0)) JUMP; OUT.d = real_floor_divide(A.d, B.d); })
PURE(square_by_pow, { OUT.d = B.d * B.d;
    if (RARELY(!has_fma || !squares_plainly(B.d))) OUT.d = ((double (*)(double, double))A.i)(B.d, 2); })
/* A is the bits of a float16. An infinity or a NaN is left to NumPy. */
PURE(from_half, { const unsigned size = A.i & 0x7fff; if (RARELY(size >= 0x7c00)) JUMP;
    Slot wide = {.i = (size << 13) + (112 << 23)};
    if (RARELY(size < 0x400)) wide.f = size * 0x1p-24f;
    wide.i |= (A.i & 0x8000) << 16; OUT.f = wide.f; })
/* Python's `round` to some digits, where B is that power of ten. Where the product has been rounded
 * to a half, what it has lost decides. */
PURE(round_to, { const double scaled = A.d * B.d, whole = __builtin_rint(scaled), rest = scaled - whole;
    if (RARELY(!__builtin_isless(__builtin_fabs(scaled), 0x1p52))) JUMP;
    const int is_past = __builtin_fabs(rest) == 0.5 && __builtin_fma(A.d, B.d, -scaled) * rest > 0;
    OUT.d = (is_past ? whole + 2 * rest : whole) / B.d; })
PURE(hypot, if (RARELY(!((OUT.d = length_of(A.d, B.d)) >= 0))) JUMP;)

#include "objects.inc"

#undef RARELY
#undef ARITHMETIC
#undef MEMORY
#undef NARROW
#undef TAKE
#undef SEARCH
#undef ANY
#undef REAL
