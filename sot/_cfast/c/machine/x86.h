/* Writes x86-64 instructions. It knows their encoding, and nothing of steps. */
#ifndef SOT_X86_H
#define SOT_X86_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, NONE = -1 };

/* A condition and its opposite differ in the lowest bit. */
enum {
    OVERFLOWS = 0, BELOW = 2, NOT_BELOW, EQUAL, UNEQUAL, NOT_ABOVE, ABOVE, NEGATIVE, NOT_NEGATIVE,
    UNORDERED, ORDERED, LESS, NOT_LESS, NOT_GREATER, GREATER, ALWAYS,
};

/* An opcode has its prefix in the third byte, and 0x0F, if it needs that, in the second. */
enum {
    WIDE = 1 << 24,     /* on 64 bits */
    OF_BYTES = 1 << 25, /* on the low byte of any register */
    LOAD = 0x8B, STORE = 0x89, STORE_BYTE = OF_BYTES | 0x88, ADDRESS = WIDE | 0x8D, TEST = 0x85,
    MULTIPLY = WIDE | 0x0FAF, MOVE_IF = WIDE | 0x0F40, SET_IF = OF_BYTES | 0x0F90,
    FROM_I1 = WIDE | 0x0FBE, FROM_U1 = WIDE | 0x0FB6, FROM_I2 = WIDE | 0x0FBF,
    FROM_U2 = WIDE | 0x0FB7, FROM_I4 = WIDE | 0x63, STORE_SHORT = 0x660089,
    STORE_NUMBER = 0xC7,
    /* These take the prefix of their precision. */
    DOUBLE = 0xF20000, SINGLE = 0xF30000,
    LOAD_REAL = 0x0F10, STORE_REAL = 0x0F11, FROM_INT = WIDE | 0x0F2A, TO_INT = WIDE | 0x0F2C,
    ROOT = 0x0F51, ADD_REAL = 0x0F58, MULTIPLY_REAL = 0x0F59, TO_OTHER_PRECISION = 0x0F5A,
    SUBTRACT_REAL = 0x0F5C, SMALLER = 0x0F5D, DIVIDE_REAL = 0x0F5E, LARGER = 0x0F5F,
    COPY_VECTOR = 0x0F28, XOR_VECTOR = 0x0F57, COMPARE_SINGLE = 0x0F2E, COMPARE_DOUBLE = 0x660F2E,
    TO_BITS = WIDE | 0x660F7E, FROM_BITS = WIDE | 0x660F6E,
};

/* What these opcodes do is chosen by a number in the place of a register. */
enum { ADD, OR, AND = 4, SUBTRACT, XOR, COMPARE };
enum { SHIFT_LEFT = 4, SHIFT_RIGHT, SHIFT_SIGNED = 7 };
enum { CLEAR_BIT = 6, FLIP_BIT };
enum { INCREMENT, DECREMENT, CALL, GO = 4 };

typedef struct { unsigned char *start, *at; } Text;

/* A register, or the memory at `base + (index << scale) + offset`. */
typedef struct { bool is_memory; int base, index, scale; int32_t offset; } Operand;

static inline Operand direct(int reg) { return (Operand){false, reg, NONE, 0, 0}; }
static inline Operand at(int base, int32_t offset) { return (Operand){true, base, NONE, 0, offset}; }
static inline Operand indexed(int base, int index, int scale, int32_t offset) {
    return (Operand){true, base, index, scale, offset};
}

static inline int32_t here(const Text *text) { return text->at - text->start; }
static inline bool fits_a_byte(int64_t number) { return number == (int8_t)number; }

static inline void bytes(Text *text, int64_t number, int count) {
    memcpy(text->at, &number, sizeof number);
    text->at += count;
}

static inline void encode(Text *text, int opcode, int reg, Operand other) {
    const bool has_index = other.index != NONE;
    const int extension = !!(opcode & WIDE) << 3 | (reg >> 3) << 2 |
                          (has_index && other.index >> 3) << 1 | other.base >> 3;
    const int base = other.base & 7, fields = (reg & 7) << 3;
    if (opcode >> 16 & 0xFF) bytes(text, opcode >> 16, 1);
    if (extension || opcode & OF_BYTES) bytes(text, 0x40 | extension, 1);
    if (opcode >> 8 & 0xFF) bytes(text, 0x0F, 1);
    bytes(text, opcode, 1);
    if (!other.is_memory) {
        bytes(text, 0xC0 | fields | base, 1);
        return;
    }
    const int mode = !other.offset && base != RBP ? 0 : fits_a_byte(other.offset) ? 1 : 2;
    const bool is_long = has_index || base == RSP;
    bytes(text, mode << 6 | fields | (is_long ? RSP : base), 1);
    if (is_long) bytes(text, other.scale << 6 | (has_index ? other.index & 7 : RSP) << 3 | base, 1);
    bytes(text, other.offset, mode * mode);
}

static inline void arithmetic(Text *text, int what, int reg, Operand other) {
    encode(text, WIDE | what << 3 | 3, reg, other);
}

/* `width` is WIDE, or 0 for 32 bits. */
static inline void with_number(Text *text, int width, int what, Operand target, int32_t number) {
    encode(text, width | (fits_a_byte(number) ? 0x83 : 0x81), what, target);
    bytes(text, number, fits_a_byte(number) ? 1 : 4);
}

static inline void shift(Text *text, int width, int what, int reg, int count) {
    encode(text, width | 0xC1, what, direct(reg));
    bytes(text, count, 1);
}

static inline void change_bit(Text *text, int what, int reg, int bit) {
    encode(text, WIDE | 0x0FBA, what, direct(reg));
    bytes(text, bit, 1);
}

static inline void test_byte(Text *text, Operand target, int mask) {
    encode(text, 0xF6, 0, target);
    bytes(text, mask, 1);
}

/* EDX and EAX by a register of 32 bits. They become the remainder and the quotient. */
static inline void divide(Text *text, int reg) { encode(text, 0xF7, 6, direct(reg)); }

static inline void unary(Text *text, int width, int what, Operand target) {
    encode(text, width | 0xFF, what, target);
}

/* It leaves the flags as they are. */
static inline void load_number(Text *text, int reg, int64_t number) {
    const bool is_wide = number != (uint32_t)number;
    if (is_wide || reg >> 3) bytes(text, 0x40 | is_wide << 3 | reg >> 3, 1);
    bytes(text, 0xB8 | (reg & 7), 1);
    bytes(text, number, is_wide ? 8 : 4);
}

static inline void push_or_pop(Text *text, bool pushes, int reg) {
    if (reg >> 3) bytes(text, 0x41, 1);
    bytes(text, (pushes ? 0x50 : 0x58) | (reg & 7), 1);
}

/* A branch is known by the place at which it ends, and `aim` gives it its target. */
static inline int32_t branch(Text *text, int condition) {
    if (condition == ALWAYS) bytes(text, 0xE9, 1);
    else bytes(text, 0x800F | condition << 8, 2);
    bytes(text, 0, 4);
    return here(text);
}

static inline void aim(Text *text, int32_t branch, int32_t target) {
    const int32_t distance = target - branch;
    memcpy(text->start + branch - 4, &distance, 4);
}

/* The same, over the next few instructions. */
static inline int32_t skip(Text *text, int condition) {
    bytes(text, 0x70 | condition, 2);
    return here(text);
}

static inline void end_skip(Text *text, int32_t skip) { text->start[skip - 1] = here(text) - skip; }

#endif
