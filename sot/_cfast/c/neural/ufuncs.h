/* The activations and their gradients as inner loops for NumPy. */
#ifndef SOT_UFUNCS_H
#define SOT_UFUNCS_H

#include <stdbool.h>
#include <stdint.h>

#include "../activations.h"

typedef struct {
    const char *name, *gradient_name;
    const char *saved; /* what the gradient takes: "input" or "output" */
} SotActivationInfo;

extern const SotActivationInfo sot_activations[SOT_ACTIVATION_COUNT];

typedef struct {
    int activation, is_gradient, itemsize;
} SotActivationLoop;

void sot_run_activation(const SotActivationLoop *loop, int level, char **args, intptr_t count,
                        const intptr_t *steps);

#endif
