#include "steps.h"

#include <math.h>
#include <time.h>

#define TEXT(...) #__VA_ARGS__

#define SHARED(...) TEXT(__VA_ARGS__)
const char sot_shared_text[] =
#include "shared.inc"
    ;

/* Both tiers call these by address, so that no compiler puts an identity in their place. */
#define FUNCTION(name) {#name, (void *)name}
const SotFunction sot_math_functions[] = {
    FUNCTION(sin),   FUNCTION(cos),   FUNCTION(tan),   FUNCTION(asin),  FUNCTION(acos),
    FUNCTION(atan),  FUNCTION(sinh),  FUNCTION(cosh),  FUNCTION(tanh),  FUNCTION(asinh),
    FUNCTION(acosh), FUNCTION(atanh), FUNCTION(exp),   FUNCTION(expm1), FUNCTION(log),
    FUNCTION(log2),  FUNCTION(log10), FUNCTION(log1p), FUNCTION(erf),   FUNCTION(erfc),
    FUNCTION(atan2), FUNCTION(fmod),  FUNCTION(pow),   FUNCTION(powf),  FUNCTION(hypot),
    FUNCTION(hypotf), FUNCTION(copysign), {0}};

void sot_clear_errors(void) {
    const int raised = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
    if (raised) feclearexcept(raised);
}

void sot_begin_run(Run *run, int watched, int errors_may_raise) {
    run->watched = watched, run->errors_may_raise = errors_may_raise;
    run->raised = sot_errors_raised, run->clear = sot_clear_errors;
    sot_clear_errors();
}

double sot_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define PURE(name, ...) static int do_##name(const SotStep *, Slot *, Run *);
#define READ PURE
#define EFFECT PURE
#include "operations.inc"
#undef PURE
#undef READ
#undef EFFECT

#define PURE(name, ...) {#name, "pure", TEXT(__VA_ARGS__), do_##name},
#define READ(name, ...) {#name, "read", TEXT(__VA_ARGS__), do_##name},
#define EFFECT(name, ...) {#name, "effect", TEXT(__VA_ARGS__), do_##name},
const SotOperation sot_operations[] = {
#include "operations.inc"
    {0}};
#undef PURE
#undef READ
#undef EFFECT

Object *sot_missing;

#define OUT slots[step->out]
#define A slots[step->in[0]]
#define B slots[step->in[1]]
#define C slots[step->in[2]]
#define D slots[step->in[3]]
#define E slots[step->in[4]]
#define F slots[step->in[5]]
#define watches_underflow (run->watched & 4)
#if defined(__x86_64__)
#define has_fma __builtin_cpu_supports("fma")
#else
#define has_fma 0
#endif

/* Each operation as a function of its own, for machine code to call. */
#define MENTIONS(word, ...) (__builtin_strstr(#__VA_ARGS__, word) != 0)
#define JUMP do { jumps = 1; goto end; } while (0)
#define READ PURE
#define EFFECT PURE
#define PURE(name, ...)                                                        \
    static int do_##name(const SotStep *step, Slot *slots, Run *run) {         \
        i64 fuel = run->fuel;                                                  \
        int jumps = 0;                                                         \
        __VA_ARGS__                                                            \
    end: __attribute__((unused));                                              \
        if (MENTIONS("fuel", __VA_ARGS__)) run->fuel = fuel;                   \
        return jumps;                                                          \
    }
#include "operations.inc"
#undef PURE
#undef JUMP

#define JUMP goto *places[(step = steps + step->label)->operation]

static i64 interpret(const SotProgram *program, int32_t start, Run *run, SotNative volatile *native) {
#define PURE(name, ...) &&at_##name,
    static const void *const places[] = {
#include "operations.inc"
    };
#undef PURE
    Slot *const slots = run->slots;
    const SotStep *const steps = program->steps, *step = steps + start;
    const int32_t handover = program->handover;
    i64 fuel = run->fuel;
    goto *places[step->operation];

#define PURE(name, ...)                                                     \
    at_##name:                                                              \
    if (OP_##name == OP_turn && step - steps == handover && *native)        \
        return run->fuel = fuel, SOT_IS_NATIVE;                             \
    __VA_ARGS__                                                             \
    goto *places[(++step)->operation];
#include "operations.inc"
}

i64 sot_run_program(const SotProgram *program, int32_t start, Run *run, SotNative volatile *native) {
    const i64 exit = program->code
        ? ((SotCode)program->code)(run, (char *)program->code + program->entries[start], native,
                                   sot_missing)
        : interpret(program, start, run, native);
    return exit == SOT_IS_NATIVE ? (*native)(run) : exit;
}
