/* The memory that the turns of a loop touch, and whether two turns can meet in it. */
#ifndef SOT_FOOTPRINTS_H
#define SOT_FOOTPRINTS_H

#include <stdbool.h>

#include "steps.h"

#define SOT_MAX_AXES 8

/* An index below `size`. It is `first` on the coming turn and grows by `step`, unless it is free
 * to be any. All but `is_free` are slots. */
typedef struct {
    int32_t stride, size, first, step, is_free;
} SotAxis;

/* Turn t touches `origin + t * step`, plus each axis's index times its stride. `base` points into
 * the same array, which is all that is known if there are -1 axes. These three are slots. */
typedef struct {
    int32_t base, origin, step;
    int32_t itemsize, writes, axis_count;
    SotAxis axes[SOT_MAX_AXES];
} SotAccess;

typedef struct {
    i64 low, high;
} SotSpan;

/* An access in numbers. Turn t touches `run` bytes from `origin + t * step`, and again at every
 * multiple of the strides, which ascend. */
typedef struct {
    SotSpan home; /* of its array */
    i64 origin, step, run, bytes; /* the last is for all of one turn */
    i64 strides[SOT_MAX_AXES], sizes[SOT_MAX_AXES];
    int axis_count;
    bool is_known, writes;
} SotFootprint;

/* Fills in all but the home, for so many turns. */
void sot_find_footprint(const SotAccess *access, const Slot *slots, i64 turns, SotFootprint *print);

/* Whether no turn writes what another touches, and all that they write lies in its home. */
bool sot_are_independent(const SotFootprint *prints, int count, i64 turns);

/* These copy what some turns may write, to `backup` or back from it. They give where it ends. */
char *sot_back_up(const SotFootprint *print, i64 first, i64 end, char *backup);
char *sot_restore(const SotFootprint *print, i64 first, i64 end, char *backup);

#endif
