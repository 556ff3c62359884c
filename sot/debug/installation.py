"""`sot info` and `sot cache clear`."""

from __future__ import annotations

import platform

import numpy as np

from .. import __version__
from .._cfast import kernels
from .._flags import get_flags
from .._threads import get_num_threads


def show() -> int:
    flags = get_flags()
    facts = {
        "sot": __version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "NumPy": np.__version__,
        "vector level": f"{flags['FLAGS_sot_vector_level']} (of {', '.join(kernels.levels())})",
        "threads": get_num_threads(),
        **flags,
    }
    width = max(map(len, facts))
    for name, fact in facts.items():
        print(f"{name:{width}}  {fact}")
    return 0
