"""The classes of converted functions."""

from ..static_function import StaticFunction
from ..symbolic_function import SymbolicStaticFunction

__all__ = ["StaticFunction", "SymbolicStaticFunction"]
