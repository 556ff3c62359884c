"""A just-in-time compiler that makes unmodified NumPy code faster, with the same bits."""

from ._errors import GraphBreakError
from ._events import RecompileWarning
from ._flags import get_flags, set_flags
from ._threads import get_num_threads, set_num_threads
from .jit.state import reset, stats
from .jit.translate import symbolic_translate

__version__ = "0.1.0"
__all__ = [
    "GraphBreakError",
    "RecompileWarning",
    "get_flags",
    "get_num_threads",
    "reset",
    "set_flags",
    "set_num_threads",
    "stats",
    "symbolic_translate",
]
