/* The routines of this folder. Their arrays are contiguous, their floats are all float32 or all
 * float64, and their indices are int64. No result depends on the number of threads. */
#ifndef SOT_NEURAL_ROUTINES_H
#define SOT_NEURAL_ROUTINES_H

#include <stdbool.h>

#include "../routine.h"

#define SOT_EACH_ROUTINE(X)                                                                   \
    X(softmax) X(softmax_gradient) X(class_loss) X(class_loss_gradient)                       \
    X(layer_norm) X(layer_norm_gradient) X(batch_statistics) X(batch_norm_sums)               \
    X(max_pool) X(max_pool_positions) X(max_pool_gradient) X(average_pool)                    \
    X(average_pool_gradient) X(embedding) X(embedding_gradient) X(take)                       \
    X(random_uniform) X(random_normal) X(random_mask) X(random_integers) X(random_permutation) \
    X(random_choices)

#define SOT_DECLARE_ROUTINE(name) SotStatus sot_##name(const SotCall *call);
SOT_EACH_ROUTINE(SOT_DECLARE_ROUTINE)

typedef struct {
    const char *name;
    SotRoutine routine;
} SotNamedRoutine;

extern const SotNamedRoutine sot_routines[]; /* ends with a zero entry */

/* Does units `first` to `end`, which share no output with the others. */
typedef void (*SotRange)(const SotCall *call, void *shared, intptr_t first, intptr_t end);

/* Shares out `units`, which together cost `work` additions. */
void sot_run_ranges(const SotCall *call, SotRange range, void *shared, intptr_t units,
                    intptr_t work);

/* Whether each index is below `limit` and not negative, or else is `*excused`. */
bool sot_indices_fit(const SotArray *indices, intptr_t limit, const int64_t *excused);

static inline intptr_t size_of(const SotArray *array) {
    intptr_t size = 1;
    for (int axis = 0; axis < array->ndim; axis++) size *= array->shape[axis];
    return size;
}

static inline intptr_t min(intptr_t a, intptr_t b) { return a < b ? a : b; }
static inline intptr_t max(intptr_t a, intptr_t b) { return a > b ? a : b; }
static inline intptr_t divide_up(intptr_t a, intptr_t b) { return (a + b - 1) / b; }

#define DATA(Type, index) ((Type *)call->arrays[index].data)
#define LENGTH(index, axis) (call->arrays[index].shape[axis])
#define RANGE(name) \
    TARGET static void F(name)(const SotCall *call, void *shared, intptr_t first, intptr_t end)
/* The version of a function for this call, whose first array tells the type. */
#define VERSION(name) AT_LEVEL(name, call->level, call->arrays[0].itemsize)

#endif
