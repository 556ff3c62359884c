"""What stands in for NumPy's functions, and for the methods and operators of arrays."""

from ...._lazy import defer_modules

defer_modules(globals())
