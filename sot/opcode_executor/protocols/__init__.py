"""Python's protocols on simulated values, each written once."""

from ..._lazy import defer_modules

defer_modules(globals())
