"""Numba with parallel=True. Given several cores, the faster of the two Numbas is reported."""

from .numba_engine import Numba


class ParallelNumba(Numba):
    parallel = True


ENGINE = ParallelNumba
