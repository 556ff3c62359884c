/* Lets a long plan answer signals, between its steps and inside its kernels. */
#ifndef SOT_ALARM_H
#define SOT_ALARM_H

#include <Python.h>
#include <pthread.h>
#include <time.h>

#include "kernels/kernel.h"

#ifndef CLOCK_MONOTONIC_COARSE
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
#endif

#define SOT_ALARM_NANOSECONDS 40000000 /* a shorter plan is never interrupted */
#define SOT_TICKS_PER_LOOK 4

typedef struct {
    SotAlarm base;
    int (*must_stop)(void); /* needs the GIL */
    pthread_t thread;
    unsigned ticks;
    int64_t due; /* 0 until the clock is first read */
    int is_long, has_rung;
    int can_go_back; /* whether the current kernel may be left half done */
} SotPlanAlarm;

static inline int sot_is_due(SotPlanAlarm *alarm) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    const int64_t now = time.tv_sec * INT64_C(1000000000) + time.tv_nsec, due = alarm->due;
    if (now < due) return 0;
    alarm->due = now + SOT_ALARM_NANOSECONDS;
    return alarm->is_long = due != 0;
}

static int sot_alarm_rings(SotAlarm *base) {
    SotPlanAlarm *alarm = (SotPlanAlarm *)base;
    if (__atomic_load_n(&alarm->has_rung, __ATOMIC_RELAXED)) return 1;
    if (!alarm->can_go_back || !pthread_equal(pthread_self(), alarm->thread) ||
        ++alarm->ticks % SOT_TICKS_PER_LOOK || !sot_is_due(alarm))
        return 0;
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred() && alarm->must_stop())
        __atomic_store_n(&alarm->has_rung, 1, __ATOMIC_RELAXED);
    PyGILState_Release(state);
    return alarm->has_rung;
}

static inline void sot_set_alarm(SotPlanAlarm *alarm, int (*must_stop)(void)) {
    *alarm = (SotPlanAlarm){{sot_alarm_rings}, must_stop, pthread_self()};
}

static inline int sot_is_long(SotPlanAlarm *alarm) { return alarm->is_long || sot_is_due(alarm); }

#endif
