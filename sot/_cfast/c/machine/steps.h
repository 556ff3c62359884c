/* The register machine that runs a loop region until there is native code for it. */
#ifndef SOT_STEPS_H
#define SOT_STEPS_H

#include <fenv.h>
#include <stdint.h>

#define SHARED(...) __VA_ARGS__
#include "shared.inc"
#undef SHARED

typedef struct {
    uint16_t operation, out, in[6];
    int32_t label; /* the index of the step that it jumps to */
} SotStep;

typedef struct {
    const char *name, *kind, *body;
} SotOperation;

typedef struct {
    const char *name;
    void *address;
} SotFunction;

/* Native code starts at the top of the outermost loop, and gives the number of an exit. */
typedef i64 (*SotNative)(Run *run);

extern const char sot_shared_text[];
extern const SotOperation sot_operations[]; /* both end with an entry of zeros */
extern const SotFunction sot_math_functions[];

/* Gives the number of an exit. Whenever step `handover` is a turn and `*native` is set, that
 * takes over. */
i64 sot_interpret(const SotStep *steps, int32_t start, Run *run, int32_t handover,
                  SotNative volatile *native);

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
