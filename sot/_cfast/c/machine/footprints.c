#include "footprints.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../routine.h"

#define FARTHEST 0x1p56 /* bytes. Sums of a few such distances cannot overflow */

static bool is_modest(double stride, double count) { return fabs(stride) * (fabs(count) + 1) < FARTHEST; }
static bool overlap(SotSpan a, SotSpan b) { return a.low < b.high && b.low < a.high; }

static void add_axis(SotFootprint *print, i64 stride, i64 size) {
    if (stride < 0) print->origin += stride * (size - 1), stride = -stride;
    int place = print->axis_count++;
    for (; place && print->strides[place - 1] > stride; place--)
        print->strides[place] = print->strides[place - 1], print->sizes[place] = print->sizes[place - 1];
    print->strides[place] = stride, print->sizes[place] = size;
}

/* Axes that leave no gap become part of the run. */
static void join_axes(SotFootprint *print) {
    int joined = 0;
    for (; joined < print->axis_count && print->strides[joined] <= print->run; joined++)
        print->run += print->strides[joined] * (print->sizes[joined] - 1);
    print->axis_count -= joined;
    memmove(print->strides, print->strides + joined, print->axis_count * sizeof(i64));
    memmove(print->sizes, print->sizes + joined, print->axis_count * sizeof(i64));
    double bytes = print->run;
    for (int axis = 0; axis < print->axis_count; axis++) bytes *= print->sizes[axis];
    print->bytes = fmin(bytes, FARTHEST);
}

void sot_find_footprint(const SotAccess *access, const Slot *slots, i64 turns, SotFootprint *print) {
    *print = (SotFootprint){print->home, .run = access->itemsize, .writes = access->writes};
    if (access->axis_count < 0) return;
    print->origin = slots[access->origin].i, print->step = slots[access->step].i;
    if (!is_modest(print->origin, 0) || !is_modest(print->step, turns)) return;
    for (const SotAxis *axis = access->axes; axis < access->axes + access->axis_count; axis++) {
        const i64 stride = slots[axis->stride].i, size = slots[axis->size].i;
        const i64 first = slots[axis->first].i, step = slots[axis->step].i;
        if (size <= 0 || !is_modest(stride, size)) return;
        /* An index that leaves its range wraps around, or is not reached. */
        const bool is_linear = !axis->is_free && first >= 0 && first < size && is_modest(step, turns);
        if (is_linear && (u64)(first + step * (turns - 1)) < (u64)size)
            print->origin += stride * first, print->step += turns > 1 ? stride * step : 0;
        else if (size > 1)
            add_axis(print, stride, size);
    }
    join_axes(print);
    print->is_known = true;
}

static SotSpan span_of(const SotFootprint *print, i64 turns) {
    const i64 travel = print->step * (turns - 1);
    SotSpan span = {print->origin + least(travel, 0), print->origin + most(travel, 0) + print->run};
    for (int axis = 0; axis < print->axis_count; axis++)
        span.high += print->strides[axis] * (print->sizes[axis] - 1);
    return span;
}

static i64 common_divisor(i64 a, i64 b) { return b ? common_divisor(b, a % b) : a; }

/* The bytes that its axes within a step reach. The others' strides are multiples of `period`. */
static i64 width_of(const SotFootprint *print, i64 *period) {
    i64 width = print->run;
    for (int axis = 0; axis < print->axis_count; axis++)
        if (print->strides[axis] < llabs(print->step)) width += print->strides[axis] * (print->sizes[axis] - 1);
        else *period = common_divisor(*period, print->strides[axis]);
    return width;
}

/* Whether each turn keeps to a lane of its own, as to a row, or to a column of every row. */
static bool keep_to_lanes(const SotFootprint *a, const SotFootprint *b, i64 turns) {
    i64 period = 0, gap = b->origin - a->origin;
    const i64 a_width = width_of(a, &period), b_width = width_of(b, &period), step = llabs(a->step);
    if (period) gap = floor_modulo(gap + period / 2, period) - period / 2;
    const i64 lane = most(a_width, gap + b_width) - least(0, gap);
    return a->step == b->step && lane <= step && (!period || (turns - 1) * step + lane <= period);
}

bool sot_are_independent(const SotFootprint *prints, int count, i64 turns) {
    for (const SotFootprint *write = prints; write < prints + count; write++) {
        if (!write->writes) continue;
        if (!write->is_known) return false;
        const SotSpan span = span_of(write, turns);
        if (span.low < write->home.low || span.high > write->home.high) return false;
        for (const SotFootprint *other = prints; other < prints + count; other++) {
            if (!overlap(span, other->home)) continue;
            if (!other->is_known) return false;
            if (overlap(span, span_of(other, turns)) && !keep_to_lanes(write, other, turns)) return false;
        }
    }
    return true;
}

static char *copy(const SotFootprint *print, int axes, char *at, char *backup, bool restores) {
    if (axes) {
        for (i64 i = 0; i < print->sizes[axes - 1]; i++)
            backup = copy(print, axes - 1, at + i * print->strides[axes - 1], backup, restores);
        return backup;
    }
    if (!restores) memcpy(backup, at, print->run);
    /* What has not changed may be somebody else's to write. */
    for (i64 i = 0; restores && i < print->run; i++)
        if (at[i] != backup[i]) at[i] = backup[i];
    return backup + print->run;
}

static char *copy_turns(const SotFootprint *print, i64 first, i64 end, char *backup, bool restores) {
    SotFootprint all = *print;
    if (print->step == print->run) all.run *= end - first, end = first + 1;
    for (i64 turn = first; turn < end; turn++)
        backup = copy(&all, all.axis_count, (char *)(all.origin + turn * all.step), backup, restores);
    return backup;
}

char *sot_back_up(const SotFootprint *print, i64 first, i64 end, char *backup) {
    return copy_turns(print, first, end, backup, false);
}

char *sot_restore(const SotFootprint *print, i64 first, i64 end, char *backup) {
    return copy_turns(print, first, end, backup, true);
}
