/* Ways round NumPy's slowest loops: `power` and `remainder` by one number. The elements whose
 * result is certain are computed here, and NumPy's loop gets the others.
 *
 * A remainder is exact, and so certain. A whole power is certain if it lies well away from half
 * way between two floats and NumPy's is within 1/2 + 1/SOT_DOUBT ulp, as glibc's are. NumPy's
 * vector `pow` is not, but takes only positive bases. A trial tells which we have. */
#ifndef SOT_BYPASSES_H
#define SOT_BYPASSES_H

#include "vector.h"

/* Put the bypass in place of NumPy's loop for floats or doubles, if it passes. It needs the GIL. */
void sot_bypass(SotLoop *loop, void **loop_data, SotBypassed kind, bool single, const SotLevel *level);

#endif
