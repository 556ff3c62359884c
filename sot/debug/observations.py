"""All that can be seen of some values, as a table that can be compared in another process."""

from __future__ import annotations

import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._cfast.frames.wrapper import Wrapper
from .._cfast.machine.guards import instance_dict
from .._cfast.tensors.tensors import TensorBase
from ..guards.sources import show

Observations = dict[str, Any]  # from a path to a text or an array
_MOST_VALUES, _DEEPEST = 200_000, 30
_SCALARS = (bool, int, float, complex, str, bytes, np.generic, type(None), range, slice)
_DEFINITIONS = (type, types.ModuleType, types.FunctionType, types.MethodType, Wrapper)


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, TensorBase):
        tensor: Any = value
        yield from ((".numpy()", tensor._array), (".stop_gradient", tensor.stop_gradient))
        if tensor.is_leaf:
            yield ".grad", tensor.grad
        return
    if isinstance(value, np.ndarray):  # of objects
        yield ".tolist()", value.tolist()
    elif isinstance(value, list | tuple):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    elif isinstance(value, dict):
        yield ".keys()", [show(key) for key in value]
        yield from ((f"[{show(key)}]", item) for key, item in value.items())
    elif isinstance(value, set | frozenset):
        yield " in order", sorted(map(show, value))
    elif isinstance(value, np.random.Generator):
        yield ".bit_generator.state", value.bit_generator.state
    elif isinstance(value, BaseException):
        yield ".args", value.args
    yield from ((f".{name}", item) for name, item in (instance_dict(value) or {}).items())
    for cls in type(value).__mro__:
        for name, slot in vars(cls).items() if "__slots__" in vars(cls) else ():
            if isinstance(slot, types.MemberDescriptorType) and hasattr(value, name):
                yield f".{name}", slot.__get__(value)


def observe(values: dict[str, Any]) -> Observations:
    table: Observations = {}
    seen: dict[int, tuple[str, Any]] = {}  # holding a value keeps its id unique

    def visit(path: str, value: Any, depth: int) -> None:
        if len(table) >= _MOST_VALUES or depth > _DEEPEST:
            return
        if isinstance(value, _SCALARS):
            table[path] = hex(value) if type(value) is int and abs(value) >> 999 else repr(value)
        elif isinstance(value, _DEFINITIONS) or type(value).__module__.startswith("sot.jit"):
            table[path] = show(value)
        elif not isinstance(value, tuple) and id(value) in seen:
            table[path] = f"the same object as {seen[id(value)][0]}"
        else:
            seen[id(value)] = path, value
            table[f"type({path})"] = type(value).__qualname__
            if isinstance(value, np.ndarray) and not value.dtype.hasobject:
                table[path] = np.asarray(value)
                return
            if isinstance(value, list | tuple | dict):
                table[f"len({path})"] = str(len(value))
            for step, part in _parts(value):
                visit(path + step, part, depth + 1)

    for name, value in values.items():
        visit(name, value, 0)
    return table


def _unequal(a: np.ndarray[Any, Any], b: np.ndarray[Any, Any]) -> Any:
    """Where the bits differ. One NaN is as good as another."""
    if a.dtype.kind == "c":
        return _unequal(a.real, b.real) | _unequal(a.imag, b.imag)
    if a.dtype.kind == "f":
        return ((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))
    return (a != b) & (a.tobytes() != b.tobytes())


def _compare(path: str, a: Any, b: Any) -> tuple[str, object, object] | None:
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
        a, b = ("an array" if isinstance(x, np.ndarray) else x for x in (a, b))
        return None if a == b else (path, a[:200], b[:200])
    for name in ("dtype", "shape"):
        if getattr(a, name) != getattr(b, name):
            return f"{path}.{name}", getattr(a, name), getattr(b, name)
    if not np.any(unequal := _unequal(a, b)):
        return None
    index = np.unravel_index(np.argmax(unequal), a.shape)
    return f"{path}[{', '.join(map(str, index)) or '()'}]", a[index], b[index]


def differences(plain: Observations, other: Observations) -> dict[str, str]:
    """A sentence for each path at which they differ, in order."""
    found = {}
    for path in plain | other:
        if parts := _compare(path, plain.get(path, "absent"), other.get(path, "absent")):
            found[path] = "{} is {} when plain, but {} when translated".format(*parts)
    return found
