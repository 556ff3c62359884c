"""The paths under which Paddle programs import the classes of `to_static`."""

from . import program_translator, utils

__all__ = ["program_translator", "utils"]
__dir__ = __all__.copy
