"""A just-in-time compiler that makes unmodified NumPy code faster, with the same bits."""

import typing as _typing

from ._errors import GraphBreakError
from ._events import RecompileWarning
from ._flags import get_flags, set_flags
from ._threads import get_num_threads, set_num_threads
from ._version import __version__ as __version__

__all__ = [
    "GraphBreakError",
    "RecompileWarning",
    "explain",
    "get_flags",
    "get_num_threads",
    "reset",
    "set_flags",
    "set_num_threads",
    "stats",
    "symbolic_translate",
]

if _typing.TYPE_CHECKING:
    from ._paddle import *  # noqa: F403
    from .debug.recording import explain
    from .jit.state import reset, stats
    from .jit.translate import symbolic_translate
else:

    def __getattr__(name):
        """The tracer and the tensor library are each loaded on first use."""
        from ._lazy import find

        return find(name, globals())

    def __dir__():
        from ._lazy import lazy_names

        packages = "inference", "jit", "static", "tensor", "testing", "utils", "vision"
        return [*__all__, *lazy_names(__name__), *packages, "__version__"]
