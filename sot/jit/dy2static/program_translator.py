"""The classes of converted functions."""

from ..ast_function import ASTStaticFunction
from ..static_function import StaticFunction
from ..symbolic_function import SymbolicStaticFunction

__all__ = ["ASTStaticFunction", "StaticFunction", "SymbolicStaticFunction"]
__dir__ = __all__.copy
