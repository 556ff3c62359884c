"""`sot info` and `sot cache clear`."""

from __future__ import annotations

import platform
import shlex
import sys

import numpy as np

from .._cfast.kernels import kernels
from .._flags import get_flags
from .._numpy import is_tested
from .._threads import get_num_threads
from .._version import __version__
from ..compiler.native import cache, toolchain
from .report import counted


def show() -> int:
    flags, compiler, (entries, size) = get_flags(), toolchain.find_compiler(), cache.usage()
    facts = {
        "sot": __version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "NumPy": np.__version__ + " (newer than any tested, so probed)" * (not is_tested()),
        "vector level": f"{flags['FLAGS_sot_vector_level']} (of {', '.join(kernels.levels())})",
        "threads": get_num_threads(),
        "compiler": shlex.join(compiler) if compiler else "none, so loops stay in the first tier",
        "cache": f"{cache.folder()} ({counted(entries, 'entry', 'entries')}, {size:,} bytes)",
        **flags,
    }
    width = max(map(len, facts))
    for name, fact in facts.items():
        print(f"{name:{width}}  {fact}")
    return 0


def clear_cache() -> int:
    removed, (left, _) = cache.clear(), cache.usage()
    if left:
        print(f"sot: could not remove {left} of the entries in {cache.folder()}", file=sys.stderr)
        return 1
    print(f"Removed {counted(removed, 'entry', 'entries')} from {cache.folder()}")
    return 0
