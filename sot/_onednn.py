"""Finds the optional oneDNN library, and switches products and convolutions over to it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator

_FILE = "libdnnl.3.dylib" if sys.platform == "darwin" else "libdnnl.so.3"

MISSING = (
    "FLAGS_use_onednn is set, but the oneDNN 3 library was not found. Install it with "
    f"`pip install 'sot-jit[onednn]'`, or put {_FILE} from your system's packages or "
    "conda-forge on the library path, or set the flag to False."
)


def _places() -> Iterator[str]:
    import importlib.metadata

    for package in importlib.metadata.distributions(name="onednn-cpu-gomp"):
        yield from (str(file.locate()) for file in package.files or () if file.name == _FILE)
    yield f"{sys.prefix}/lib/{_FILE}"
    yield _FILE


def is_compiled_with_onednn() -> bool:
    """Whether the oneDNN 3 library is installed, so that `FLAGS_use_onednn` can use it."""
    return _load()


@functools.cache
def _load() -> bool:
    import ctypes

    from ._cfast.kernels import dense

    for place in _places():
        try:
            if dense.attach_onednn(ctypes.CDLL(place)._handle):
                return True
        except OSError:
            continue
    return False


def use(is_wanted: bool) -> None:
    """It takes effect at once, in compiled code too."""
    from ._cfast.kernels import dense

    if is_wanted:
        _load()
    dense.use_onednn(is_wanted)
