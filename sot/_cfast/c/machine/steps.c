#include "steps.h"

#include <math.h>
#include <time.h>

#define TEXT(...) #__VA_ARGS__

#define SHARED(...) TEXT(__VA_ARGS__)
const char sot_shared_text[] =
#include "shared.inc"
    ;

#define PURE(name, ...) {#name, "pure", TEXT(__VA_ARGS__)},
#define READ(name, ...) {#name, "read", TEXT(__VA_ARGS__)},
#define EFFECT(name, ...) {#name, "effect", TEXT(__VA_ARGS__)},
const SotOperation sot_operations[] = {
#include "operations.inc"
    {0}};
#undef PURE
#undef READ
#undef EFFECT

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

#define OUT slots[step->out]
#define A slots[step->in[0]]
#define B slots[step->in[1]]
#define C slots[step->in[2]]
#define D slots[step->in[3]]
#define E slots[step->in[4]]
#define F slots[step->in[5]]
#define JUMP goto *places[(step = steps + step->label)->operation]
#define READ PURE
#define EFFECT PURE

i64 sot_interpret(const SotStep *steps, int32_t start, Run *run, int32_t handover,
                  SotNative volatile *native) {
#define PURE(name, ...) &&do_##name,
    static const void *const places[] = {
#include "operations.inc"
    };
#undef PURE
    enum { has_fma = 0 };
    Slot *const slots = run->slots;
#define watches_underflow (run->watched & 4)
    const SotStep *step = steps + start;
    i64 fuel = run->fuel;
    goto *places[step->operation];

#define PURE(name, ...)                                                     \
    do_##name:                                                              \
    if (!__builtin_strcmp(#name, "turn") && step == steps + handover && *native) \
        return run->fuel = fuel, (*native)(run);                            \
    __VA_ARGS__                                                             \
    goto *places[(++step)->operation];
#include "operations.inc"
}
