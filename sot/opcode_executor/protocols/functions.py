"""The attributes of functions, bound methods and partials, as `functools.wraps` uses them."""

from __future__ import annotations

import types
from typing import TYPE_CHECKING

from ..._errors import Unsupported
from ..._missing import MISSING
from ..interpreter.values import Function, Method, Partial, Table, Value, describe
from . import attributes, scopes

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

# From Python 3.14, reading `__annotations__` runs the user's code.
_ANNOTATIONS = "__annotate__" if "__annotate__" in vars(types.FunctionType) else "__annotations__"
# What each takes, or None for anything.
_METADATA: dict[str, tuple[type, ...] | None] = {
    **{"__name__": (str,), "__qualname__": (str,), "__module__": None, "__doc__": None},
    _ANNOTATIONS: (dict,)
    if _ANNOTATIONS == "__annotations__"
    else (types.FunctionType, type(None)),
    **({"__type_params__": (tuple,)} if "__type_params__" in vars(types.FunctionType) else {}),
}


def _initial(t: Tracer, function: Function, name: str) -> Value:
    if name == "__module__":
        return scopes.load_global(t, function, "__name__")
    if name == "__annotations__":
        t.journal.set(function, "attributes", {**function.attributes, name: Table({})})
        return function.attributes[name]
    cells = tuple(types.CellType() for _ in function.code.co_freevars)
    return getattr(types.FunctionType(function.code, {}, closure=cells), name)


def get(t: Tracer, owner: Function | Method | Partial, name: str) -> Value:
    if isinstance(owner, Function):
        if name == "__code__":
            return owner.code
        if name not in _METADATA:
            return attributes.get_generic(t, owner, name)
        if owner.source is not None:
            return t.guards.attribute(owner.source, name)
        return owner.attributes[name] if name in owner.attributes else _initial(t, owner, name)
    if isinstance(owner, Partial):
        parts = {"func": owner.function, "args": owner.args, "keywords": owner.keywords}
    else:
        parts = {"__self__": owner.receiver}
        if owner.cls is types.MethodType:
            parts["__func__"] = owner.function
            if name not in parts and (name == "__doc__" or name not in dir(owner.cls)):
                return attributes.get(t, owner.function, name)
    if name in parts:
        return parts[name]
    if name not in dir(owner.cls):
        return MISSING
    raise Unsupported(f"the attribute {name} of {describe(owner)} is read")


def assign(t: Tracer, function: Function, name: str, value: Value) -> None:
    if name not in _METADATA:
        attributes.assign_generic(t, function, name, value)
        return
    kinds = _METADATA[name]
    is_valid = value is not MISSING and (kinds is None or attributes.class_of(t, value) in kinds)
    if function.source is not None or not is_valid:
        raise Unsupported(f"{name} of {describe(function)} is changed")
    t.journal.set(function, "attributes", {**function.attributes, name: value})
