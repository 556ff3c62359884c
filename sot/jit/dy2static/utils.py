"""The error of AST mode."""

from ...program.errors import Dygraph2StaticException

__all__ = ["Dygraph2StaticException"]
__dir__ = __all__.copy
