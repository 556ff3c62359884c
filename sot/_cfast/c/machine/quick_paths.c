/* The usual case of each common operation, as x86-64 code. What an operation means is said in
 * `operations.inc` alone, and a quick path gives up on any case that it does not cover. */
#include "assembler.h"

#if defined(__x86_64__)
#include <stddef.h>

#define A step->in[0]
#define B step->in[1]
#define C step->in[2]
#define D step->in[3]
#define E step->in[4]
#define F step->in[5]
#define FIELD(reg, type, field) at(reg, offsetof(type, field))
#define TEXT sot_text(a)

enum { UNDERFLOW = 4, MOST_CLEARED = 4 };

/* Operands */

static int integer(Assembler *a, int slot) { return sot_cached(a, slot, false); }
static int real(Assembler *a, int slot) { return sot_cached(a, slot, true); }

/* Whether it is a constant that an instruction can hold, even as the index of a word. */
static bool is_small(Assembler *a, int slot, i64 *value) {
    return sot_is_constant(a, slot, value) && -(1 << 27) < *value && *value < 1 << 27;
}

static void combine(Assembler *a, int what, int reg, int slot) {
    i64 value;
    if (is_small(a, slot, &value)) with_number(TEXT, WIDE, what, direct(reg), value);
    else arithmetic(TEXT, what, reg, sot_place(a, slot, false));
}

static void compare(Assembler *a, int left, int right) { combine(a, COMPARE, integer(a, left), right); }
static void test(Assembler *a, int reg) { encode(TEXT, WIDE | TEST, reg, direct(reg)); }

static int loaded(Assembler *a, int opcode, Operand from) {
    const int reg = sot_fresh(a, false);
    encode(TEXT, opcode, reg, from);
    return reg;
}

static int copy_of(Assembler *a, int slot) { return loaded(a, WIDE | LOAD, sot_place(a, slot, false)); }

static int real_copy_of(Assembler *a, int slot) {
    const Operand from = sot_place(a, slot, true);
    const int reg = sot_fresh(a, true);
    encode(TEXT, from.is_memory ? DOUBLE | LOAD_REAL : COPY_VECTOR, reg, from);
    return reg;
}

static Operand element(Assembler *a, int address, int offset) {
    i64 value;
    const int base = integer(a, address);
    return is_small(a, offset, &value) ? at(base, value) : indexed(base, integer(a, offset), 0, 0);
}

/* These four end a quick path. */

static bool give(Assembler *a, const SotStep *step, int reg) { return sot_give(a, step->out, reg, false), true; }
static bool give_real(Assembler *a, const SotStep *step, int reg) { return sot_give(a, step->out, reg, true), true; }
static bool jump_if(Assembler *a, int condition) { return sot_jump_if(a, condition), true; }

static bool give_truth(Assembler *a, const SotStep *step, int condition) {
    const int reg = sot_fresh(a, false);
    load_number(TEXT, reg, 0);
    encode(TEXT, SET_IF | condition, 0, direct(reg));
    return give(a, step, reg);
}

/* Control */

static bool jump_if_set(Assembler *a, Operand word) {
    with_number(TEXT, WIDE, COMPARE, word, 0);
    return jump_if(a, UNEQUAL);
}

static void give_up_on_underflow(Assembler *a) {
    test_byte(TEXT, IN_RUN(watched), UNDERFLOW);
    sot_give_up_if(a, UNEQUAL);
}

static bool control(Assembler *a, const SotStep *step) {
    i64 slot;
    switch (step->operation) {
    case OP_jump_if: case OP_require_not: return test(a, integer(a, A)), jump_if(a, UNEQUAL);
    case OP_jump_unless: case OP_require: return test(a, integer(a, A)), jump_if(a, EQUAL);
    case OP_jump_unless_less: case OP_require_less: return compare(a, A, B), jump_if(a, NOT_LESS);
    case OP_require_equal: return compare(a, A, B), jump_if(a, UNEQUAL);
    case OP_require_unequal: return compare(a, A, B), jump_if(a, EQUAL);
    case OP_require_equal_if: case OP_require_identical:
        return compare(a, A, B), sot_give_up_if(a, UNEQUAL), true;
    case OP_require_between:
        compare(a, A, B), jump_if(a, LESS);
        if (sot_is_constant(a, C, &slot) && slot == INT64_MAX) return true;
        return compare(a, A, C), jump_if(a, GREATER);
    case OP_turn:
        test(a, FUEL), sot_give_up_if(a, NOT_GREATER);
        return unary(TEXT, WIDE, DECREMENT, direct(FUEL)), true;
    case OP_lap: return jump_if_set(a, IN_RUN(is_over)), unary(TEXT, WIDE, INCREMENT, IN_RUN(laps)), true;
    case OP_count_down:
        if (!is_small(a, A, &slot)) return false;
        sot_forget_registers(a);
        return unary(TEXT, WIDE, DECREMENT, sot_place(a, slot, false)), jump_if(a, NOT_NEGATIVE);
    case OP_require_fresh: return jump_if_set(a, IN_RUN(is_stale));
    case OP_require_unpaused: return jump_if_set(a, IN_RUN(is_paused));
    case OP_refresh: return give_up_on_underflow(a), with_number(TEXT, WIDE, AND, IN_RUN(is_stale), 0), true;
    }
    return false;
}

/* Ints */

static int combined(Assembler *a, const SotStep *step, int what) {
    const int reg = copy_of(a, A);
    return combine(a, what, reg, B), reg;
}

static int product(Assembler *a, const SotStep *step) {
    const int reg = copy_of(a, A);
    return encode(TEXT, MULTIPLY, reg, sot_place(a, B, false)), reg;
}

static bool give_checked(Assembler *a, const SotStep *step, int reg) {
    return sot_give_up_if(a, OVERFLOWS), give(a, step, reg);
}

static bool shifted(Assembler *a, const SotStep *step, int what) {
    i64 count;
    if (!is_small(a, B, &count) || (u64)count >= 64) return false;
    const int reg = copy_of(a, A);
    return shift(TEXT, WIDE, what, reg, count), give(a, step, reg);
}

static bool chosen(Assembler *a, const SotStep *step, int usual, int other, int condition) {
    const int reg = copy_of(a, usual);
    return encode(TEXT, MOVE_IF | condition, reg, sot_place(a, other, false)), give(a, step, reg);
}

/* Numbers of 32 bits without a sign need no correction, and divide much faster. */
static bool divided(Assembler *a, const SotStep *step, int part) {
    const int divisor = integer(a, B);
    encode(TEXT, WIDE | LOAD, RAX, sot_place(a, A, false));
    encode(TEXT, WIDE | LOAD, RDX, direct(RAX));
    arithmetic(TEXT, OR, RDX, direct(divisor));
    shift(TEXT, WIDE, SHIFT_RIGHT, RDX, 32), sot_give_up_if(a, UNEQUAL);
    test(a, divisor), sot_give_up_if(a, EQUAL);
    divide(TEXT, divisor);
    return give(a, step, loaded(a, LOAD, direct(part)));
}

static bool ints(Assembler *a, const SotStep *step) {
    switch (step->operation) {
    case OP_move_i: return give(a, step, copy_of(a, A));
    case OP_plus: case OP_wrapping_add: return give(a, step, combined(a, step, ADD));
    case OP_minus: case OP_wrapping_subtract: return give(a, step, combined(a, step, SUBTRACT));
    case OP_times: case OP_wrapping_multiply: return give(a, step, product(a, step));
    case OP_checked_add: return give_checked(a, step, combined(a, step, ADD));
    case OP_checked_subtract: return give_checked(a, step, combined(a, step, SUBTRACT));
    case OP_checked_multiply: return give_checked(a, step, product(a, step));
    case OP_floor_divide: return divided(a, step, RAX);
    case OP_modulo: return divided(a, step, RDX);
    case OP_and: return give(a, step, combined(a, step, AND));
    case OP_or: return give(a, step, combined(a, step, OR));
    case OP_xor: return give(a, step, combined(a, step, XOR));
    case OP_shift_left: return shifted(a, step, SHIFT_LEFT);
    case OP_shift_right: return shifted(a, step, SHIFT_SIGNED);
    case OP_unsigned_shift_right: return shifted(a, step, SHIFT_RIGHT);
    case OP_less_i: return compare(a, A, B), give_truth(a, step, LESS);
    case OP_less_equal_i: return compare(a, A, B), give_truth(a, step, NOT_GREATER);
    case OP_equal_i: return compare(a, A, B), give_truth(a, step, EQUAL);
    case OP_not_equal_i: return compare(a, A, B), give_truth(a, step, UNEQUAL);
    case OP_unsigned_less: return compare(a, A, B), give_truth(a, step, BELOW);
    case OP_unsigned_less_equal: return compare(a, A, B), give_truth(a, step, NOT_ABOVE);
    case OP_select_i: return test(a, integer(a, A)), chosen(a, step, B, C, EQUAL);
    case OP_smaller_i: return compare(a, A, B), chosen(a, step, A, B, NOT_LESS);
    case OP_larger_i: return compare(a, A, B), chosen(a, step, A, B, NOT_GREATER);
    case OP_index: return compare(a, A, B), sot_give_up_if(a, NOT_BELOW), give(a, step, copy_of(a, A));
    }
    return false;
}

/* Floats. A single lies in the low half of its register and of its slot. */

static bool computed(Assembler *a, const SotStep *step, int opcode) {
    const int reg = real_copy_of(a, A);
    return encode(TEXT, opcode, reg, sot_place(a, B, true)), give_real(a, step, reg);
}

/* The register is cleared first, or the instruction would wait for its old value. */
static bool converted(Assembler *a, const SotStep *step, int opcode, Operand from) {
    const int reg = sot_fresh(a, true);
    encode(TEXT, XOR_VECTOR, reg, direct(reg));
    return encode(TEXT, opcode, reg, from), give_real(a, step, reg);
}

static void bits_to_rax(Assembler *a, int slot) { encode(TEXT, TO_BITS, real(a, slot), direct(RAX)); }

static bool with_sign(Assembler *a, const SotStep *step, int what, int precision) {
    bits_to_rax(a, A), change_bit(TEXT, what, RAX, precision == DOUBLE ? 63 : 31);
    const int reg = sot_fresh(a, true);
    return encode(TEXT, FROM_BITS, reg, direct(RAX)), give_real(a, step, reg);
}

/* Compares the field of a float's exponent with a number, and raises no flag. */
static void compare_exponent(Assembler *a, int slot, int precision, int number) {
    const int width = precision == DOUBLE ? WIDE : 0;
    bits_to_rax(a, slot), shift(TEXT, width, SHIFT_LEFT, RAX, 1);
    shift(TEXT, width, SHIFT_RIGHT, RAX, width ? 53 : 24);
    with_number(TEXT, 0, COMPARE, direct(RAX), number);
}

static bool checked(Assembler *a, const SotStep *step, int precision) {
    compare_exponent(a, A, precision, precision == DOUBLE ? 0x7FF : 0xFF), sot_give_up_if(a, EQUAL);
    return give_up_on_underflow(a), true;
}

static bool compared(Assembler *a, const SotStep *step, int precision, int condition) {
    const int right = real(a, B);
    encode(TEXT, precision == DOUBLE ? COMPARE_DOUBLE : COMPARE_SINGLE, right, sot_place(a, A, true));
    return sot_give_up_if(a, UNORDERED), give_truth(a, step, condition);
}

static bool selected(Assembler *a, const SotStep *step) {
    const int other = real(a, C), reg = real_copy_of(a, B);
    test(a, integer(a, A));
    const int32_t over = skip(TEXT, UNEQUAL);
    encode(TEXT, COPY_VECTOR, reg, direct(other)), end_skip(TEXT, over);
    return give_real(a, step, reg);
}

static bool reals(Assembler *a, const SotStep *step) {
    switch (step->operation) {
#define FOR_A_PRECISION(T, P)                                                             \
    case OP_move_##T: return give_real(a, step, real_copy_of(a, A));                      \
    case OP_select_##T: return selected(a, step);                                         \
    case OP_add_##T: return computed(a, step, P | ADD_REAL);                              \
    case OP_subtract_##T: return computed(a, step, P | SUBTRACT_REAL);                    \
    case OP_multiply_##T: return computed(a, step, P | MULTIPLY_REAL);                    \
    case OP_divide_##T: return computed(a, step, P | DIVIDE_REAL);                        \
    case OP_smaller_##T: return computed(a, step, P | SMALLER);                           \
    case OP_larger_##T: return computed(a, step, P | LARGER);                             \
    case OP_negative_##T: return with_sign(a, step, FLIP_BIT, P);                         \
    case OP_absolute_##T: return with_sign(a, step, CLEAR_BIT, P);                        \
    case OP_sqrt_##T: return converted(a, step, P | ROOT, sot_place(a, A, true));         \
    case OP_from_signed_##T: return converted(a, step, P | FROM_INT, sot_place(a, A, false)); \
    case OP_less_##T: return compared(a, step, P, ABOVE);                                 \
    case OP_less_equal_##T: return compared(a, step, P, NOT_BELOW);                       \
    case OP_equal_##T: return compared(a, step, P, EQUAL);                                \
    case OP_not_equal_##T: return compared(a, step, P, UNEQUAL);                          \
    case OP_check_##T: return checked(a, step, P);
    FOR_A_PRECISION(d, DOUBLE)
    FOR_A_PRECISION(f, SINGLE)
    case OP_widen: return converted(a, step, SINGLE | TO_OTHER_PRECISION, sot_place(a, A, true));
    case OP_narrow: return converted(a, step, DOUBLE | TO_OTHER_PRECISION, sot_place(a, A, true));
    case OP_is_finite_d: return compare_exponent(a, A, DOUBLE, 0x7FF), give_truth(a, step, UNEQUAL);
    case OP_require_finite: return compare_exponent(a, A, DOUBLE, 0x7FF), jump_if(a, EQUAL);
    case OP_truncate:
        compare_exponent(a, A, DOUBLE, 1023 + 63), sot_give_up_if(a, NOT_BELOW);
        return give(a, step, loaded(a, DOUBLE | TO_INT, sot_place(a, A, true)));
    }
    return false;
}

/* Memory */

static bool load_real(Assembler *a, const SotStep *step, int precision) {
    const Operand from = element(a, A, B);
    const int reg = sot_fresh(a, true);
    return encode(TEXT, precision | LOAD_REAL, reg, from), give_real(a, step, reg);
}

static bool store(Assembler *a, const SotStep *step, int opcode, bool is_real) {
    const Operand to = element(a, A, B);
    return encode(TEXT, opcode, sot_cached(a, C, is_real), to), true;
}

static bool memory(Assembler *a, const SotStep *step) {
    switch (step->operation) {
#define FOR_A_NARROW_INT(code, widening, storing)                                      \
    case OP_load_##code: return give(a, step, loaded(a, widening, element(a, A, B)));  \
    case OP_store_##code: return store(a, step, storing, false);                       \
    case OP_wrap_##code: return give(a, step, loaded(a, widening, sot_place(a, A, false)));
    FOR_A_NARROW_INT(i1, FROM_I1, STORE_BYTE)
    FOR_A_NARROW_INT(u1, FROM_U1, STORE_BYTE)
    FOR_A_NARROW_INT(i2, FROM_I2, STORE_SHORT)
    FOR_A_NARROW_INT(u2, FROM_U2, STORE_SHORT)
    FOR_A_NARROW_INT(i4, FROM_I4, STORE)
    FOR_A_NARROW_INT(u4, LOAD, STORE)
    case OP_load_i8: case OP_unbox_i: return give(a, step, loaded(a, WIDE | LOAD, element(a, A, B)));
    case OP_load_f8: case OP_unbox_d: return load_real(a, step, DOUBLE);
    case OP_load_f4: case OP_unbox_f: return load_real(a, step, SINGLE);
    case OP_store_i8: return store(a, step, WIDE | STORE, false);
    case OP_store_f8: return store(a, step, DOUBLE | STORE_REAL, true);
    case OP_store_f4: return store(a, step, SINGLE | STORE_REAL, true);
    case OP_scratch: return give(a, step, loaded(a, WIDE | LOAD, IN_RUN(scratch)));
    }
    return false;
}

/* Cells */

static Operand cell(i64 number) { return at(CELLS, number * sizeof(void *)); }

static bool give_or_missing(Assembler *a, const SotStep *step, Operand from) {
    const int reg = loaded(a, WIDE | LOAD, from);
    return test(a, reg), encode(TEXT, MOVE_IF | EQUAL, reg, direct(MISSING)), give(a, step, reg);
}

static void hold(Assembler *a, int object) {
    with_number(TEXT, 0, COMPARE, FIELD(object, Object, count), 0);
    const int32_t immortal = skip(TEXT, NEGATIVE);
    unary(TEXT, 0, INCREMENT, FIELD(object, Object, count)), end_skip(TEXT, immortal);
}

/* Drops the reference that is there, if any, and gives up if that is the last. */
static void release_at(Assembler *a, Operand place) {
    encode(TEXT, WIDE | LOAD, RCX, place), test(a, RCX);
    const int32_t empty = skip(TEXT, EQUAL);
    with_number(TEXT, 0, COMPARE, FIELD(RCX, Object, count), 1), sot_give_up_if(a, EQUAL);
    const int32_t immortal = skip(TEXT, LESS);
    unary(TEXT, 0, DECREMENT, FIELD(RCX, Object, count));
    end_skip(TEXT, empty), end_skip(TEXT, immortal);
}

static bool replace(Assembler *a, Operand place, int object) {
    release_at(a, place), hold(a, object);
    return encode(TEXT, WIDE | STORE, object, place), true;
}

static void empty(Assembler *a, Operand place) {
    encode(TEXT, WIDE | STORE_NUMBER, 0, place), bytes(TEXT, 0, 4);
}

static bool cells(Assembler *a, const SotStep *step) {
    i64 first, second;
    if (!is_small(a, A, &first)) return false;
    switch (step->operation) {
    case OP_peek: return give_or_missing(a, step, cell(first));
    case OP_require_empty: return jump_if_set(a, cell(first));
    case OP_assign: return replace(a, cell(first), integer(a, B));
    case OP_give:
        if (!is_small(a, B, &second) || first == second) return false;
        release_at(a, cell(first)), encode(TEXT, WIDE | LOAD, RAX, cell(second));
        return empty(a, cell(second)), encode(TEXT, WIDE | STORE, RAX, cell(first)), true;
    case OP_clear:
        if (!is_small(a, B, &second) || second > MOST_CLEARED) return false;
        while (second--) release_at(a, cell(first)), empty(a, cell(first++));
        return true;
    }
    return false;
}

/* Objects. Each of these that finds a place leaves a part of its address in RAX. */

static void compare_field(Assembler *a, int width, Operand field, int slot) {
    i64 value;
    if (is_small(a, slot, &value)) with_number(TEXT, width, COMPARE, field, value);
    else encode(TEXT, width | COMPARE << 3 | 1, integer(a, slot), field);
}

static void to_rax(Assembler *a, Operand from) { encode(TEXT, WIDE | LOAD, RAX, from); }

static Operand runtime(Assembler *a, int offset) {
    return encode(TEXT, WIDE | LOAD, RCX, IN_RUN(py)), at(RCX, offset);
}

static void require_runtime_type(Assembler *a, int object, int offset) {
    to_rax(a, FIELD(object, Object, type)), arithmetic(TEXT, COMPARE, RAX, runtime(a, offset));
    jump_if(a, UNEQUAL);
}

static bool require_version(Assembler *a, int class, int slot) {
    return compare_field(a, 0, FIELD(class, Class, version), slot), jump_if(a, UNEQUAL);
}

static Operand item(Assembler *a, const SotStep *step, bool is_list) {
    const int sequence = integer(a, A), index = integer(a, B);
    arithmetic(TEXT, COMPARE, index, FIELD(sequence, List, size)), sot_give_up_if(a, NOT_BELOW);
    if (!is_list) return indexed(sequence, index, 3, offsetof(Tuple, items));
    return to_rax(a, FIELD(sequence, List, items)), indexed(RAX, index, 3, 0);
}

/* The first case of `SOT_VALUES`: the instance has never been given a dict. */
static Operand attribute(Assembler *a, int instance, i64 index) {
#if PY_VERSION_HEX >= 0x030D0000
    test_byte(TEXT, at(instance, 19), 0xFF), sot_give_up_if(a, EQUAL);
    return at(instance, (3 + index) * sizeof(void *));
#elif PY_VERSION_HEX >= 0x030C0000
    to_rax(a, at(instance, -24)), test_byte(TEXT, direct(RAX), 1), sot_give_up_if(a, EQUAL);
    return at(RAX, 1 + index * sizeof(void *));
#else
    to_rax(a, at(instance, -32)), test(a, RAX), sot_give_up_if(a, EQUAL);
    return at(RAX, index * sizeof(void *));
#endif
}

static bool has_keys(Assembler *a, const SotStep *step, i64 *index) {
    i64 keys;
    return sot_is_constant(a, C, &keys) && keys && is_small(a, D, index);
}

static bool read_attribute(Assembler *a, const SotStep *step) {
    i64 index;
    if (!has_keys(a, step, &index)) return false;
    const Operand place = attribute(a, integer(a, A), index);
    if (index >= 0) return give_or_missing(a, step, place);
    with_number(TEXT, WIDE, COMPARE, FIELD(integer(a, C), Keys, length), ~index);
    return sot_give_up_if(a, UNEQUAL), give(a, step, loaded(a, WIDE | LOAD, direct(MISSING)));
}

static Operand entry(Assembler *a, const SotStep *step) {
    const int hint = integer(a, C);
    to_rax(a, FIELD(integer(a, A), Dict, keys)), encode(TEXT, LOAD, RCX, FIELD(RAX, Keys, form));
    with_number(TEXT, 0, AND, direct(RCX), 0xFFFFFF);
    encode(TEXT, COMPARE << 3 | 3, RCX, FIELD(hint, Hint, form)), sot_give_up_if(a, UNEQUAL);
    encode(TEXT, LOAD, RDX, FIELD(hint, Hint, offset));
    compare_field(a, WIDE, indexed(RAX, RDX, 0, 0), B), sot_give_up_if(a, UNEQUAL);
    return indexed(RAX, RDX, 0, sizeof(void *));
}

static bool overwrite(Assembler *a, const SotStep *step, Operand place) {
    to_rax(a, place), test(a, RAX), sot_give_up_if(a, EQUAL);
    with_number(TEXT, 0, COMPARE, FIELD(RAX, Object, count), 1), sot_give_up_if(a, UNEQUAL);
    compare_field(a, WIDE, FIELD(RAX, Object, type), E), sot_give_up_if(a, UNEQUAL);
    return encode(TEXT, DOUBLE | STORE_REAL, real(a, F), FIELD(RAX, Real, value)), true;
}

static bool unbox_int(Assembler *a, const SotStep *step) {
    const int number = integer(a, A);
    require_runtime_type(a, number, offsetof(Runtime, int_type));
    to_rax(a, FIELD(number, Integer, size));
#if PY_VERSION_HEX >= 0x030C0000
    with_number(TEXT, WIDE, COMPARE, direct(RAX), 16), sot_give_up_if(a, NOT_BELOW);
    with_number(TEXT, 0, AND, direct(RAX), 3);
    load_number(TEXT, RCX, 1), arithmetic(TEXT, SUBTRACT, RCX, direct(RAX)), to_rax(a, direct(RCX));
#else
    encode(TEXT, ADDRESS, RCX, at(RAX, 1));
    with_number(TEXT, WIDE, COMPARE, direct(RCX), 3), sot_give_up_if(a, NOT_BELOW);
#endif
    const int reg = loaded(a, LOAD, FIELD(number, Integer, digit));
    return encode(TEXT, MULTIPLY, reg, direct(RAX)), give(a, step, reg);
}

static bool require_array(Assembler *a, const SotStep *step) {
    const int array = integer(a, A);
    require_runtime_type(a, array, offsetof(Runtime, array_type));
    compare_field(a, 0, FIELD(array, Array, ndim), C), jump_if(a, UNEQUAL);
    encode(TEXT, LOAD, RAX, FIELD(array, Array, flags));
    encode(TEXT, AND << 3 | 3, RAX, sot_place(a, D, false));
    compare_field(a, 0, direct(RAX), E), jump_if(a, UNEQUAL);
    return compare_field(a, WIDE, FIELD(array, Array, dtype), B), sot_give_up_if(a, UNEQUAL), true;
}

static bool fill_tuple(Assembler *a, const SotStep *step) {
    const int tuple = integer(a, A), index = integer(a, B), value = integer(a, C);
    hold(a, value);
    return encode(TEXT, WIDE | STORE, value, indexed(tuple, index, 3, offsetof(Tuple, items))), true;
}

static bool set_item(Assembler *a, const SotStep *step) {
    const int value = integer(a, E);
    arithmetic(TEXT, COMPARE, value, direct(MISSING)), sot_give_up_if(a, EQUAL);
    return replace(a, item(a, step, true), value);
}

static bool give_word(Assembler *a, const SotStep *step, Operand from) {
    return give(a, step, loaded(a, WIDE | LOAD, from));
}

static bool objects(Assembler *a, const SotStep *step) {
    i64 index;
    switch (step->operation) {
    case OP_require_type: return compare_field(a, WIDE, FIELD(integer(a, A), Object, type), B), jump_if(a, UNEQUAL);
    case OP_require_class: return to_rax(a, FIELD(integer(a, A), Object, type)), require_version(a, RAX, B);
    case OP_require_version: return require_version(a, integer(a, A), B);
    case OP_class_constant:
        to_rax(a, FIELD(integer(a, A), Weak, referent)), combine(a, COMPARE, RAX, D), jump_if(a, EQUAL);
        return require_version(a, RAX, B), give(a, step, copy_of(a, C));
    case OP_require_referent:
        compare_field(a, WIDE, FIELD(integer(a, B), Weak, referent), A), jump_if(a, UNEQUAL);
        return compare(a, A, C), jump_if(a, EQUAL);
    case OP_require_array: return require_array(a, step);
    case OP_unbox_int: return unbox_int(a, step);
    case OP_tuple_item: return give_word(a, step, item(a, step, false));
    case OP_list_item: return give_word(a, step, item(a, step, true));
    case OP_list_size: return give_word(a, step, FIELD(integer(a, A), List, size));
    case OP_field: case OP_part: return give_or_missing(a, step, element(a, A, B));
    case OP_attribute: return read_attribute(a, step);
    case OP_entry: return give_word(a, step, entry(a, step));
    case OP_array_data: return give_word(a, step, FIELD(integer(a, A), Array, data));
    case OP_array_dim: case OP_array_stride:
        to_rax(a, step->operation == OP_array_dim ? FIELD(integer(a, A), Array, shape)
                                                  : FIELD(integer(a, A), Array, strides));
        return give_word(a, step, indexed(RAX, integer(a, B), 3, 0));
    case OP_fill_tuple: return fill_tuple(a, step);
    case OP_set_item: return set_item(a, step);
    case OP_set_item_d: return overwrite(a, step, item(a, step, true));
    case OP_set_field_d: return overwrite(a, step, element(a, A, B));
    case OP_set_attribute_d:
        return has_keys(a, step, &index) && index >= 0 && overwrite(a, step, attribute(a, integer(a, A), index));
    }
    return false;
}

bool sot_quick_path(Assembler *a, const SotStep *step) {
    return control(a, step) || ints(a, step) || reals(a, step) || memory(a, step) || cells(a, step) ||
           objects(a, step);
}
#endif
