"""What each neutral operation does to a frame. None of them mentions a Python version."""

from . import control, expressions, handling, patterns, variables
from .table import HANDLERS

__all__ = ["HANDLERS", "control", "expressions", "handling", "patterns", "variables"]
