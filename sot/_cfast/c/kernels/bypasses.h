/* Ways round NumPy's slowest loops, for a second operand that is one number. The elements whose
 * result is certain are computed here, and NumPy's loop gets the others.
 *
 * A remainder is exact, and so certain. A whole power is certain if it lies well away from half way
 * between two floats and NumPy's `pow` is within 1/2 + 1/SOT_DOUBT ulp, as the C libraries' are.
 * Its vector `pow` is not, but takes only positive bases. A trial tells which we have. */
#ifndef SOT_BYPASSES_H
#define SOT_BYPASSES_H

#include "vector.h"

/* Put the bypass, if there is one, in place of NumPy's loop of `power`, or else of `remainder`, for
 * floats or doubles. It needs the GIL. */
void sot_bypass(SotLoop *loop, void **loop_data, bool is_power, bool single, const SotLevel *level);

#endif
