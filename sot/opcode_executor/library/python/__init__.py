"""What stands in for Python's built-ins and its standard library."""

from ...._lazy import defer_modules

defer_modules(globals())
