/* Ways round NumPy's slowest loops, for a second operand that is one number. The elements whose
 * result is certain are computed here, and NumPy's loop gets the others.
 *
 * A remainder is exact, and so certain. A whole power is certain if it lies well away from half way
 * between two floats and NumPy's `pow` is within 1/2 + 1/SOT_DOUBT ulp, as the C libraries' are.
 * Its vector `pow` is not, but takes only positive bases. A trial tells which we have. */
#ifndef SOT_BYPASSES_H
#define SOT_BYPASSES_H

#include "vector.h"

typedef struct {
    SotLoop loop; /* NumPy's */
    void *loop_data;
    SotEasyPart easy_part;
    bool is_power, single;
    bool only_negatives;
} SotBypass;

/* For a ufunc's name and NumPy's type character. If it has a bypass, this fills in the rest of one
 * whose loop is set, which is then the data for `sot_run_bypass`. It needs the GIL. */
bool sot_find_bypass(SotBypass *bypass, const char *name, char type, const SotLevel *level);
void sot_run_bypass(char **args, const intptr_t *count, const intptr_t *steps, void *bypass);

#endif
