"""Python's constants and containers as JSON. An object with one key stands for what JSON lacks."""

from __future__ import annotations

import base64
import collections
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..tensor import dtypes

FACTORIES = {cls.__name__: cls for cls in (list, dict, set, int, float)}


def plain_factory(value: Any) -> type | None:
    """That of a `defaultdict`, if a file can name it."""
    is_plain = (
        type(value) is collections.defaultdict and value.default_factory in FACTORIES.values()
    )
    return value.default_factory if is_plain else None


def encode(value: Any, other: Callable[[Any], Any]) -> Any:
    """`other` encodes whatever is not plain data, or raises."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufcU":
        value = value.item()
    cls = type(value)
    if value is None or cls in (bool, int, str) or (cls is float and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple):
        items = [encode(item, other) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        pairs = [[encode(key, other), encode(item, other)] for key, item in value.items()]
        if factory := plain_factory(value):
            return {"default": [factory.__name__, pairs]}
        if cls is collections.Counter:
            return {"counter": pairs}
        return {"ordered" if isinstance(value, collections.OrderedDict) else "dict": pairs}
    if cls is float or cls is complex:
        return {cls.__name__: repr(value)}
    if cls is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if cls is slice:
        return {"slice": encode([value.start, value.stop, value.step], other)}
    if value is ...:
        return {"ellipsis": None}
    if isinstance(value, np.dtype):
        return {"numpy_dtype": dtypes.numpy_dtype(value).name}
    return {"dtype": value._numpy.name} if cls is dtypes.dtype else other(value)


_READERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "dict": dict,
    "ordered": collections.OrderedDict,
    "counter": lambda pairs: collections.Counter(dict(pairs)),
    "default": lambda parts: collections.defaultdict(FACTORIES[parts[0]], parts[1]),
    "float": float,
    "complex": complex,
    "bytes": lambda text: base64.b64decode(text, validate=True),
    "slice": lambda bounds: slice(*bounds),
    "ellipsis": lambda _: ...,
    "numpy_dtype": lambda name: dtypes.as_dtype(str(name))._numpy,
    "dtype": lambda name: dtypes.as_dtype(str(name)),
}


def decode(data: Any, others: Mapping[str, Callable[[Any], Any]]) -> Any:
    if type(data) is list:
        return [decode(item, others) for item in data]
    if type(data) is not dict:
        return data
    if len(data) != 1 or not (read := others.get(tag := next(iter(data))) or _READERS.get(tag)):
        raise ValueError(f"an object has the unknown tag {', '.join(data)[:60]!r}")
    return read(decode(data[tag], others))


def check_version(document: Any, name: str, newest: int) -> None:
    if not isinstance(document, dict) or document.get("format") != name:
        raise ValueError(f"it is not of the format {name!r}")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"its format version is {version!r}, which is no version")
    if version > newest:
        raise ValueError(
            f"its format version is {version}, newer than the {newest} that this sot reads; "
            "upgrade sot"
        )
