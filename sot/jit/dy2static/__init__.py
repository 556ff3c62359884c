"""The paths under which Paddle programs import the classes of `to_static`."""

from . import program_translator

__all__ = ["program_translator"]
