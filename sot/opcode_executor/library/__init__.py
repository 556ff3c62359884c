"""What stands in for functions that are written in C: Python's built-ins and NumPy."""

from ..._lazy import defer_modules

defer_modules(globals())
