"""The kinds of Python object that a trace meets, and how to see what each one holds."""

from __future__ import annotations

import array
import collections
import contextvars
import enum
import functools
import io
import marshal
import operator
import random
import sys
import threading
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._cfast.machine.guards import class_attribute
from .._missing import MISSING
from ..nn.layer import Layer
from ..program.errors import is_ours
from ..tensor.core import Tensor

MAX_ITEMS = 10_000  # a larger container is data, and is not looked into
MAX_BYTES = 16 << 20  # comparing more on every call would cost more than a program saves
CONSTANTS = (int, float, complex, str, bytes, range, slice, frozenset, np.generic, np.dtype)
SINGLETONS = (type(None), bool, type(MISSING), enum.Enum)
SEQUENCES = (list, collections.deque)
BUFFERS = (np.ndarray, bytearray, array.array, memoryview)

_MARSHALLED = frozenset({type(None), bool, int, float, complex, str, bytes})
# The modules of Python's and of sot's whose objects keep a user's data in their attributes.
_STATEFUL = (
    *("argparse.", "collections.", "configparser.", "optparse.", "os.", "queue.", "threading."),
    *("weakref.", "sot.amp.", "sot.distribution.", "sot.io.", "sot.metric.", "sot.nn."),
    *("sot.optimizer.", "sot.regularizer.", "sot.vision.", "unittest.mock."),
)
# Those whose objects code writes to or holds, but takes no value from.
_SINKS = ("logging.", "_thread.", "contextlib.", "warnings.", "typing.", "sot.")


def _value_of(variable: contextvars.ContextVar[Any]) -> Any:
    try:
        return variable.get()
    except LookupError:
        return MISSING


# Each gives what an object holds, as a tuple, a dict or the one value, and runs no user's code.
_VIEWS: dict[type, Callable[[Any], Any]] = {
    types.MappingProxyType: dict,
    type({}.keys()): tuple,
    type({}.values()): tuple,
    type({}.items()): tuple,
    weakref.ref: operator.call,
    contextvars.ContextVar: _value_of,
    threading.local: vars,
    functools.partial: operator.attrgetter("func", "args", "keywords"),
    functools.partialmethod: operator.attrgetter("func", "args", "keywords"),
    functools.cached_property: operator.attrgetter("func"),
    property: operator.attrgetter("fget", "fset"),
    staticmethod: operator.attrgetter("__func__"),
    classmethod: operator.attrgetter("__func__"),
}


def view_of(value: Any) -> Callable[[Any], Any] | None:
    """The function that shows what it holds, if that is in neither its items nor its attributes."""
    return next((_VIEWS[cls] for cls in type(value).__mro__ if cls in _VIEWS), None)


def is_standard(module: object) -> bool:
    """Whether this names NumPy or a module of the standard library."""
    top = str(module).partition(".")[0]
    if top not in sys.stdlib_module_names:
        return top == "numpy"
    # A user's own `code.py` or `random.py` has such a name too.
    path = getattr(sys.modules.get(top), "__file__", None)
    return path is None or path.startswith(types.__file__.removesuffix("types.py"))


def is_users(module: object) -> bool:
    """Whether this names a module that is not Python's, NumPy's or sot's."""
    return not (str(module).partition(".")[0] == "sot" or is_standard(module))


def is_users_function(value: Any) -> bool:
    return (
        type(value) is types.FunctionType
        and not is_ours(value.__code__.co_filename)
        and not is_standard(value.__globals__.get("__name__"))
    )


def has_state(value: Any) -> bool:
    """Whether this is an object whose attributes belong to the program that is being traced."""
    cls = type(value)
    if cls is types.SimpleNamespace or issubclass(cls, Layer):
        return True
    if issubclass(cls, Tensor | type | types.ModuleType):
        return False
    is_container = issubclass(cls, dict | collections.deque | tuple | weakref.ref)
    return is_users(cls.__module__) or (
        not is_container and f"{cls.__module__}.".startswith(_STATEFUL)
    )


def is_generator(value: Any) -> bool:
    """Whether it draws random numbers."""
    kinds: tuple[type, ...] = (random.Random,)
    if module := sys.modules.get("numpy.random"):
        kinds += module.Generator, module.RandomState
    return issubclass(type(value), kinds)


def global_generators() -> Iterator[Any]:
    """Those behind the functions of `random` and `numpy.random`."""
    yield random.random.__self__  # type: ignore[attr-defined]
    if module := sys.modules.get("numpy.random"):
        yield module.rand.__self__


def fingerprint(value: Any) -> Any:
    """Something that is equal for equal contents, or None if that would be too slow or unknown."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:  # its bytes are only addresses
        contents = fingerprint(value.ravel().tolist()) if value.nbytes <= MAX_BYTES else None
        return contents and (value.shape, contents)
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, value.tobytes()) if value.nbytes <= MAX_BYTES else None
    if isinstance(value, BUFFERS):
        return bytes(value) if len(value) <= MAX_BYTES // 8 else None
    if isinstance(value, set):
        return frozenset(value)
    if is_generator(value):
        return _state_of(value)
    items = [*value, *value.values()] if isinstance(value, dict) else list(value)
    return marshal.dumps(items, 2) if _MARSHALLED.issuperset(map(type, items)) else None


def _state_of(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return None if isinstance(generator, random.SystemRandom) else generator.getstate()
    is_legacy = hasattr(generator, "get_state")
    pending = [generator.get_state(legacy=False) if is_legacy else generator.bit_generator.state]
    for part in pending:
        pending += part.values() if isinstance(part, dict) else ()
    parts = (part for part in pending if not isinstance(part, dict))
    return tuple(part.tobytes() if isinstance(part, np.ndarray) else part for part in parts)


def has_fingerprint(value: Any) -> bool:
    """Whether it can change, and has no items or attributes that are followed one by one."""
    if issubclass(type(value), (dict, tuple, *SEQUENCES)):
        return len(value) > MAX_ITEMS
    return issubclass(type(value), (set, *BUFFERS)) or is_generator(value)


def is_opaque(value: Any) -> bool:
    """Whether an object that shows nothing of what it holds may give another value next time."""
    cls = type(value)
    if issubclass(cls, io.IOBase):
        return False  # `volatile.py` hears of its being read
    if issubclass(cls, Iterator):
        return True
    is_compared_by_value = class_attribute(cls, "__hash__", None) not in (None, object.__hash__)
    is_sink = cls is object or f"{cls.__module__}.".startswith(_SINKS)
    return not (is_compared_by_value or is_sink or callable(value) or hasattr(cls, "__get__"))


def slots_of(cls: type) -> list[str]:
    return [
        name
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if type(member) is types.MemberDescriptorType
    ]
