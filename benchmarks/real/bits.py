"""Prints a digest of a program's results, so that equal output means equal types and bits."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np


def _pieces(value: Any) -> Iterator[bytes]:
    yield type(value).__name__.encode()
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}".encode()
        yield value.tobytes()
    elif isinstance(value, list | tuple | dict):
        yield str(len(value)).encode()
        for item in value.items() if isinstance(value, dict) else value:
            yield from _pieces(item)
    elif isinstance(value, int | float | complex | str | None):
        yield repr(value).encode()
    else:
        raise TypeError(f"cannot compare the bits of a {type(value).__name__}")


def digest(*results: Any) -> str:
    return hashlib.sha256(b"\0".join(_pieces(results))).hexdigest()[:32]


def show(*results: Any) -> None:
    print("bits", digest(*results))
