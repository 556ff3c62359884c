"""A just-in-time compiler that makes unmodified NumPy code faster, with the same bits."""

import os as _os
import typing as _typing

from . import _lazy
from ._errors import GraphBreakError
from ._events import RecompileWarning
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
    from ._flags import get_flags, set_flags
    from ._paddle import *  # noqa: F403
    from ._threads import get_num_threads, set_num_threads
    from .debug.recording import explain
    from .jit.state import reset, stats
    from .jit.translate import symbolic_translate
else:

    def __getattr__(name):
        """NumPy, the tracer and the tensor library are each loaded on first use."""
        return _lazy.find(name, globals())

    def __dir__():
        packages = "amp callbacks inference jit onnx profiler static tensor testing utils"
        packages += " distribution geometric version vision"
        return [*{*__all__, *_lazy.lazy_names(__name__), *packages.split(), "__version__"}]


_lazy.keep_our_imports_eager()
if any(_name.startswith("FLAGS_") for _name in _os.environ):
    _lazy.find("get_flags", globals())  # so that a wrong value is refused at once
