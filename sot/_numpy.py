"""Which releases of NumPy sot has been tested with."""

import functools

# Raise it once the tests pass on the next release. Until then the tracer's `probes.py` decides.
NEWEST_TESTED = (2, 6)


@functools.cache
def is_tested() -> bool:
    import numpy as np  # which a program may never need

    return tuple(map(int, np.__version__.split(".")[:2])) <= NEWEST_TESTED
