/* The register machine, which runs a program of steps until there is native code for it. */
#ifndef SOT_STEPS_H
#define SOT_STEPS_H

#include <fenv.h>
#include <stddef.h>
#include <stdint.h>

#define SHARED(...) __VA_ARGS__
#include "shared.inc"
#undef SHARED

typedef struct {
    uint16_t operation, out, in[6];
    int32_t label; /* the index of the step that it jumps to */
} SotStep;

#define PURE(name, ...) OP_##name,
#define READ PURE
#define EFFECT PURE
enum {
#include "operations.inc"
};
#undef PURE
#undef READ
#undef EFFECT

typedef struct {
    const char *name, *kind, *body;
    int (*function)(const SotStep *, Slot *, Run *); /* takes one step, and gives whether it jumps */
} SotOperation;

typedef struct {
    const char *name;
    void *address;
} SotFunction;

/* Native code starts at the top of the outermost loop, and gives the number of an exit. */
typedef i64 (*SotNative)(Run *run);

extern Object *sot_missing; /* stands for what is not there */
extern const char sot_shared_text[];
extern const SotOperation sot_operations[]; /* both end with an entry of zeros */
extern const SotFunction sot_math_functions[];

/* Goes on from `entry`, and gives the number of an exit, or SOT_IS_NATIVE at the handover. */
typedef i64 (*SotCode)(Run *run, const void *entry, SotNative volatile *native, Object *missing);
enum { SOT_IS_NATIVE = -1 };

typedef struct {
    const SotStep *steps;
    int32_t count, handover; /* the turn at which native code can take over, or -1 */
    void *code;              /* the steps as machine code, or NULL if they are interpreted */
    size_t code_size;
    int32_t *entries; /* into the code, for each step that follows a jump or is the target of one */
} SotProgram;

/* Gives it `code`, if this processor and this process allow that. `slots` are as they start. */
void sot_assemble(SotProgram *, const Slot *slots, const char *is_constant, int32_t slot_count);
void sot_free_code(SotProgram *);

/* Gives the number of an exit. Whenever `*native` is set at the handover, that takes over. */
i64 sot_run_program(const SotProgram *, int32_t start, Run *run, SotNative volatile *native);

static inline i64 sot_errors_raised(Run *run) {
    const i64 watched = run->watched;
    return fetestexcept((watched & 1 ? FE_DIVBYZERO : 0) | (watched & 2 ? FE_OVERFLOW : 0) |
                        (watched & 4 ? FE_UNDERFLOW : 0) | (watched & 8 ? FE_INVALID : 0));
}

/* Sets the fields about errors, and lowers the flags. */
void sot_begin_run(Run *run, int watched, int errors_may_raise);
void sot_clear_errors(void);
double sot_seconds(void);

#endif
