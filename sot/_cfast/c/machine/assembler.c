/* Turns a program's steps into x86-64 code, in microseconds and with no C compiler.
 *
 * A step becomes its quick path if it has one, and else a call of the function that `steps.c`
 * compiles from its body. Other processors interpret the steps. */
#include "assembler.h"

#if defined(__x86_64__)
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MOST_BYTES = 512, MOST_BRANCHES = 12 }; /* of one step, with its slow path */
enum { INTS = 7, REGISTERS = 15, EMPTY = -1, MOST_HOPS = 16 };
static const int registers[REGISTERS] = {RSI, RDI, R8, R9, R10, R11, RBP, 2, 3, 4, 5, 6, 7, 8, 9};
static const int saved[] = {RBX, RBP, R12, R13, R14, R15};
#define SAVED ((int)(sizeof saved / sizeof *saved))

typedef struct { int32_t slots[REGISTERS]; } Cache;
typedef struct { int32_t end, step; } Branch;
/* Written after all else. It goes back to `resume`, where `cache` is expected. */
typedef struct { int32_t step, resume; Cache cache; } SlowPath;

struct Assembler {
    Text text;
    const SotProgram *program;
    const Slot *slots;
    const char *is_constant;
    int32_t step, way_out;
    Cache cache;
    int32_t clock, used[REGISTERS]; /* when each register was last asked for */
    bool gives_up;
    /* By step, and the last by slot: */
    int32_t *entries, *slow_entries, *last_reads;
    bool *is_target;
    Branch *jumps, *to_slow_paths;
    SlowPath *slow_paths;
    int32_t jump_count, to_slow_count, slow_count;
};

Text *sot_text(Assembler *a) { return &a->text; }

bool sot_is_constant(const Assembler *a, int slot, i64 *value) {
    *value = a->slots[slot].i;
    return a->is_constant[slot];
}

/* Registers */

static Operand home(int slot) { return at(SLOTS, slot * sizeof(Slot)); }

static void load(Assembler *a, int index) {
    const int opcode = index < INTS ? WIDE | LOAD : DOUBLE | LOAD_REAL;
    encode(&a->text, opcode, registers[index], home(a->cache.slots[index]));
}

static int find(Assembler *a, int slot, bool is_real) {
    for (int i = is_real ? INTS : 0; i < (is_real ? REGISTERS : INTS); i++)
        if (a->cache.slots[i] == slot) return a->used[i] = ++a->clock, i;
    return EMPTY;
}

/* An empty one, or else the one that has waited longest, and so is no operand of this step. */
static int take(Assembler *a, bool is_real) {
    int best = is_real ? INTS : 0;
    for (int i = best; i < (is_real ? REGISTERS : INTS); i++)
        if (a->used[i] < a->used[best]) best = i;
    a->cache.slots[best] = EMPTY, a->used[best] = ++a->clock;
    return best;
}

static void forget(Assembler *a, int index) { a->cache.slots[index] = EMPTY, a->used[index] = 0; }

void sot_forget_registers(Assembler *a) {
    for (int i = 0; i < REGISTERS; i++) forget(a, i);
}

Operand sot_place(Assembler *a, int slot, bool is_real) {
    const int index = find(a, slot, is_real);
    return index == EMPTY ? home(slot) : direct(registers[index]);
}

int sot_cached(Assembler *a, int slot, bool is_real) {
    int index = find(a, slot, is_real);
    if (index == EMPTY) {
        a->cache.slots[index = take(a, is_real)] = slot;
        load(a, index);
    }
    return registers[index];
}

int sot_fresh(Assembler *a, bool is_real) { return registers[take(a, is_real)]; }

void sot_give(Assembler *a, int slot, int reg, bool is_real) {
    encode(&a->text, is_real ? DOUBLE | STORE_REAL : WIDE | STORE, reg, home(slot));
    for (int i = 0; i < REGISTERS; i++) {
        if (registers[i] == reg && is_real == (i >= INTS)) a->cache.slots[i] = slot;
        else if (a->cache.slots[i] == slot) forget(a, i);
    }
}

/* Branches */

static const SotStep *step_at(const Assembler *a, int32_t index) { return a->program->steps + index; }

static int32_t past_jumps(const Assembler *a, int32_t index) {
    for (int hop = 0; hop < MOST_HOPS && step_at(a, index)->operation == OP_jump; hop++)
        index = step_at(a, index)->label;
    return index;
}

void sot_jump_if(Assembler *a, int condition) {
    const int32_t target = past_jumps(a, step_at(a, a->step)->label);
    a->jumps[a->jump_count++] = (Branch){branch(&a->text, condition), target};
}

void sot_give_up_if(Assembler *a, int condition) {
    a->to_slow_paths[a->to_slow_count++] = (Branch){branch(&a->text, condition), a->step};
    a->gives_up = true;
}

/* Steps */

static void call_function(Assembler *a) {
    Text *text = &a->text;
    const SotStep *step = step_at(a, a->step);
    const SotOperation *operation = &sot_operations[step->operation];
    const bool uses_fuel = strstr(operation->body, "fuel");
    if (uses_fuel) encode(text, WIDE | STORE, FUEL, IN_RUN(fuel));
    load_number(text, RDI, (i64)step);
    encode(text, WIDE | LOAD, RSI, direct(SLOTS));
    encode(text, WIDE | LOAD, RDX, direct(RUN));
    load_number(text, RAX, (i64)operation->function);
    unary(text, 0, CALL, direct(RAX));
    if (uses_fuel) encode(text, WIDE | LOAD, FUEL, IN_RUN(fuel));
    if (strstr(operation->body, "JUMP")) {
        encode(text, TEST, RAX, direct(RAX));
        sot_jump_if(a, UNEQUAL);
    }
}

static void leave_if_native(Assembler *a) {
    Text *text = &a->text;
    encode(text, WIDE | LOAD, RCX, at(RSP, 0));
    load_number(text, RAX, SOT_IS_NATIVE);
    with_number(text, WIDE, COMPARE, at(RCX, 0), 0);
    aim(text, branch(text, UNEQUAL), a->way_out);
}

static void write_step(Assembler *a) {
    const SotStep *step = step_at(a, a->step);
    if (a->step == a->program->handover) leave_if_native(a);
    a->gives_up = false;
    if (step->operation == OP_leave) {
        encode(&a->text, WIDE | LOAD, RAX, home(step->in[0]));
        aim(&a->text, branch(&a->text, ALWAYS), a->way_out);
    } else if (!sot_quick_path(a, step)) {
        call_function(a);
        sot_forget_registers(a);
    }
    for (int i = 0; i < REGISTERS; i++)
        if (a->cache.slots[i] == EMPTY || a->last_reads[a->cache.slots[i]] <= a->step) forget(a, i);
    if (a->gives_up) a->slow_paths[a->slow_count++] = (SlowPath){a->step, here(&a->text), a->cache};
}

static bool ends_a_path(const Assembler *a, int32_t index) {
    return index < 0 || step_at(a, index)->operation == OP_jump || step_at(a, index)->operation == OP_leave;
}

/* From a step that nothing falls into, and on through the jumps to others of that kind. */
static void write_path(Assembler *a, int32_t start) {
    for (a->step = start;;) {
        if (a->is_target[a->step]) sot_forget_registers(a), a->entries[a->step] = here(&a->text);
        if (step_at(a, a->step)->operation != OP_jump) {
            write_step(a);
            if (ends_a_path(a, a->step++)) return;
            continue;
        }
        const int32_t next = past_jumps(a, a->step);
        if (a->entries[next] || !ends_a_path(a, next - 1)) return sot_jump_if(a, ALWAYS);
        a->step = next;
    }
}

static void write_slow_path(Assembler *a, const SlowPath *path) {
    a->step = path->step, a->cache = path->cache, a->slow_entries[path->step] = here(&a->text);
    call_function(a);
    for (int i = 0; i < REGISTERS; i++)
        if (a->cache.slots[i] != EMPTY) load(a, i);
    aim(&a->text, branch(&a->text, ALWAYS), path->resume);
}

/* A `SotCode` function. The place of the native code stays on top of the stack. */
static void write_frame(Assembler *a) {
    Text *text = &a->text;
    for (int i = 0; i < SAVED; i++) push_or_pop(text, true, saved[i]);
    push_or_pop(text, true, RDX);
    encode(text, WIDE | LOAD, RUN, direct(RDI));
    encode(text, WIDE | LOAD, MISSING, direct(RCX));
    encode(text, WIDE | LOAD, SLOTS, IN_RUN(slots));
    encode(text, WIDE | LOAD, FUEL, IN_RUN(fuel));
    encode(text, WIDE | LOAD, CELLS, IN_RUN(cells));
    unary(text, 0, GO, direct(RSI));
    a->way_out = here(text);
    encode(text, WIDE | STORE, FUEL, IN_RUN(fuel));
    push_or_pop(text, false, RDX);
    for (int i = SAVED; i--;) push_or_pop(text, false, saved[i]);
    bytes(text, 0xC3, 1); /* return */
}

static void write_program(Assembler *a) {
    const int32_t count = a->program->count;
    for (int32_t i = 0; i < count; i++) {
        const SotStep *step = step_at(a, i);
        a->is_target[step->label] = true;
        a->is_target[i] |= ends_a_path(a, i - 1);
        for (int k = 0; k < 6; k++) a->last_reads[step->in[k]] = i;
    }
    write_frame(a);
    /* Those that only jump or leave come last, since they seldom run. */
    for (int are_short = 0; are_short < 2; are_short++)
        for (int32_t i = 0; i < count; i++)
            if (!a->entries[i] && ends_a_path(a, i - 1) && ends_a_path(a, i) == are_short)
                write_path(a, i);
    for (int32_t i = 0; i < a->slow_count; i++) write_slow_path(a, &a->slow_paths[i]);
    for (const Branch *each = a->jumps; each < a->jumps + a->jump_count; each++)
        aim(&a->text, each->end, a->entries[each->step]);
    for (const Branch *each = a->to_slow_paths; each < a->to_slow_paths + a->to_slow_count; each++)
        aim(&a->text, each->end, a->slow_entries[each->step]);
}

static void *cut(char **memory, size_t size) {
    void *part = *memory;
    *memory += (size + 7) & ~(size_t)7;
    return part;
}

void sot_assemble(SotProgram *program, const Slot *slots, const char *is_constant, int32_t slot_count) {
    const size_t count = program->count, branches = count * MOST_BRANCHES * sizeof(Branch);
    const size_t cleared = (count + slot_count + 8) * (sizeof(int32_t) + 1);
    char *const memory = malloc(cleared + 2 * branches + (count + 1) * (sizeof(SlowPath) + MOST_BYTES));
    int32_t *const entries = calloc(count, sizeof(int32_t));
    if (memory && entries) {
        char *rest = memset(memory, 0, cleared);
        Assembler a = {.program = program, .slots = slots, .is_constant = is_constant, .entries = entries};
        a.slow_entries = cut(&rest, count * sizeof(int32_t));
        a.last_reads = cut(&rest, slot_count * sizeof(int32_t));
        a.is_target = cut(&rest, count);
        a.jumps = cut(&rest, branches), a.to_slow_paths = cut(&rest, branches);
        a.slow_paths = cut(&rest, count * sizeof(SlowPath));
        a.text.start = a.text.at = (unsigned char *)rest;
        write_program(&a);
        const size_t size = here(&a.text);
        void *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (code != MAP_FAILED && !mprotect(memcpy(code, a.text.start, size), size, PROT_READ | PROT_EXEC))
            program->code = code, program->code_size = size, program->entries = entries;
        else if (code != MAP_FAILED)
            munmap(code, size);
    }
    free(memory);
    if (!program->code) free(entries);
}

void sot_free_code(SotProgram *program) {
    if (program->code) munmap(program->code, program->code_size), free(program->entries);
}

#else
void sot_assemble(SotProgram *program, const Slot *slots, const char *is_constant, int32_t slot_count) {}
void sot_free_code(SotProgram *program) {}
#endif
