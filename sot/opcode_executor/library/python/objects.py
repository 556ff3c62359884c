"""Built-ins that deal in classes and attributes, and the methods of `object`."""

from __future__ import annotations

import abc
import contextlib
import functools
import sys
import types
import typing
from collections import OrderedDict
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._cfast.machine.guards import class_attribute
from ...._classes import is_static_type
from ...._errors import RunPlain, Unsupported, WillRaise
from ...._missing import MISSING
from ....graph.arrays import Array
from ...interpreter.values import (
    Cell,
    Function,
    Instance,
    Method,
    Super,
    Table,
    Value,
    describe,
    is_plain,
    type_of,
)
from ...protocols import (
    attributes,
    calls,
    containers,
    numbers,
    operators,
    scopes,
)
from ..registry import handles, handles_each, once_imported

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


@handles(type)
def _type(t: Tracer, value: Value, /) -> Value:
    cls = attributes.class_of(t, value)
    return attributes.metaclass(t, t.resolve(value)) if issubclass(cls, type) else cls


def _has_no_hooks(cls: type) -> bool:
    """Whether asking an abstract class what belongs to it runs none of the user's code."""
    if cls.__module__ in ("numbers", "collections.abc"):
        return True
    own_hooks = ("__subclasshook__" in vars(base) for base in cls.__mro__[:-1])
    is_usual = type(cls) is abc.ABCMeta and not any(own_hooks)
    return is_usual and all(map(_has_no_hooks, type.__subclasses__(cls)))


def _is_subclass(t: Tracer, cls: type, candidates: Value, check: str) -> bool:
    candidates = t.resolve(candidates)
    if type(candidates) is types.UnionType:
        candidates = candidates.__args__
    if isinstance(candidates, tuple):
        return any(_is_subclass(t, cls, candidate, check) for candidate in candidates)
    if type_of(candidates) is type(typing.Sequence):
        candidates = t.resolve(attributes.require(t, candidates, "__origin__"))
    if not isinstance(candidates, type):
        raise Unsupported(f"{describe(candidates)} is used as a class")
    if is_static_type(cls) and is_static_type(candidates):
        return issubclass(cls, candidates)
    checker = t.resolve(attributes.lookup(t, attributes.metaclass(t, candidates), check))
    if checker is not type.__dict__[check]:
        is_abstract = (
            type(checker) is Function and checker.code is vars(abc.ABCMeta)[check].__code__
        )
        if is_abstract and candidates in attributes.mro(t, cls):
            return True
        if not (is_abstract and _has_no_hooks(candidates)):
            raise Unsupported(f"the metaclass of {describe(candidates)} decides what belongs to it")
    source = t.guards.call(issubclass, t.inputs.source_of(cls), t.inputs.source_of(candidates))
    return bool(t.guards.pin(source))


@handles(isinstance)
def _isinstance(t: Tracer, value: Value, candidates: Value, /) -> Value:
    cls = attributes.class_of(t, value)
    if _is_subclass(t, cls, candidates, "__instancecheck__"):
        return True
    if not is_static_type(cls) and isinstance(t.resolve(value), Instance):
        if t.resolve(attributes.require(t, value, "__class__")) is not cls:
            raise Unsupported(f"an instance of {cls.__name__} claims another class")
    elif cls.__module__ == "weakref":
        raise Unsupported("a proxy claims another class")
    return False


@handles(issubclass)
def _issubclass(t: Tracer, cls: Value, candidates: Value, /) -> Value:
    if not isinstance(cls := t.resolve(cls), type):
        raise Unsupported(f"{describe(cls)} is used as a class")
    return _is_subclass(t, cls, candidates, "__subclasscheck__")


@handles(callable)
def _callable(t: Tracer, value: Value, /) -> Value:
    return attributes.lookup(t, attributes.class_of(t, value), "__call__") is not MISSING


@handles(functools.partial)
def _partial(t: Tracer, function: Value, /, *args: Value, **keywords: Value) -> Value:
    if not _callable(t, function):
        raise WillRaise("a partial is made of something that cannot be called")
    return calls.new_partial(t, function, args, Table(keywords))


def _name(t: Tracer, name: Value) -> str:
    if type(name := t.resolve(name)) is not str:
        raise Unsupported(f"{describe(name)} is used as an attribute's name")
    return name


@handles(getattr)
def _getattr(t: Tracer, owner: Value, name: Value, default: Value = MISSING, /) -> Value:
    if default is MISSING:
        return attributes.require(t, owner, _name(t, name))
    return default if (value := attributes.get(t, owner, _name(t, name))) is MISSING else value


@handles(hasattr)
def _hasattr(t: Tracer, owner: Value, name: Value, /) -> bool:
    if type(owner := t.resolve(owner)) is Array and _name(t, name) != "mT":
        return class_attribute(type_of(owner), _name(t, name), MISSING) is not MISSING
    return attributes.get(t, owner, _name(t, name)) is not MISSING


handles(setattr)(
    lambda t, owner, name, value, /: attributes.assign(t, owner, _name(t, name), value)
)
handles(delattr)(lambda t, owner, name, /: attributes.assign(t, owner, _name(t, name), MISSING))
handles(vars)(lambda t, owner, /: attributes.require(t, owner, "__dict__"))


@handles(super)
def _super(t: Tracer, *args: Value) -> Value:
    frame = t.frames[-1]
    code = frame.function.code
    if not args and code.co_argcount and "__class__" in code.co_freevars:
        receiver = frame.slots[0]
        if code.co_varnames[0] in code.co_cellvars:
            receiver = containers.read_cell(t, t.resolve(receiver))
        cell: Cell = t.resolve(frame.slots[frame.code.slot_names.index("__class__")])
        args = containers.read_cell(t, cell), receiver
    if len(args) == 2:
        start, receiver = map(t.resolve, args)
        is_class = (
            isinstance(receiver, type) and isinstance(start, type) and not issubclass(start, type)
        )
        bases = attributes.mro(t, receiver if is_class else type_of(receiver))
        if any(base is start for base in bases):
            return Super(start, receiver)
    raise Unsupported("this use of super() is not translated")


def _plain_instance(t: Tracer, value: Value) -> Instance:
    is_generic = type(value) is Instance and all(
        base in attributes.GENERIC_OWNERS or issubclass(base, BaseException | OrderedDict)
        for base in attributes.mro(t, value.cls)
        if is_static_type(base)
    )
    if not is_generic or issubclass(value.cls, types.ModuleType):
        raise Unsupported(f"a method of object is called on {describe(value)}")
    return value  # type: ignore[no-any-return]


def _each_generic(name: str) -> list[Any]:
    return [getattr(owner, name) for owner in attributes.GENERIC_OWNERS]


@handles(type.__call__)
def _construct(t: Tracer, cls: Value, /, *args: Value, **kwargs: Value) -> Value:
    return (calls.call if is_static_type(cls) else calls.construct)(t, cls, [*args], kwargs)


@handles(types.MethodType)
def _method(t: Tracer, function: Value, receiver: Value, /) -> Value:
    if not _callable(t, function) or operators.is_same(t, receiver, None):
        raise WillRaise("a method is made of the wrong things")
    return Method(function, receiver)


@handles(types.FunctionType.__get__)
def _bind(t: Tracer, function: Value, instance: Value, owner: Value = MISSING, /) -> Value:
    if not operators.is_same(t, instance, None):
        return Method(function, instance)
    if owner is MISSING or operators.is_same(t, owner, None):
        raise WillRaise("a function is bound to nothing")
    return function


@handles(id)
def _id(t: Tracer, value: Value, /) -> Value:
    if (source := t.inputs.origin(value)) is None:
        raise Unsupported("id is called on an object that the translated code makes")
    return t.guards.symbol(t.guards.unboxed(t.guards.call(id, source)))


@handles(functools.cached_property.__get__)
def _get_cached(t: Tracer, cached: Value, instance: Value, owner: Value = None) -> Value:
    """Python 3.11 takes a lock here, which only another thread could tell."""
    if (instance := t.resolve(instance)) is None:
        return cached
    table, name = attributes.table_of(t, instance), t.resolve(attributes.get(t, cached, "attrname"))
    if table is None or type(name) is not str:
        raise WillRaise("a cached property has nowhere to keep its value")
    if (value := containers.lookup(t, table, name)) is MISSING:
        value = calls.call(t, attributes.require(t, cached, "func"), [instance])
        containers.store(t, table, name, value)
    return value


if (_lookup_special := getattr(contextlib, "_lookup_special", None)) is not None:  # from 3.15

    @handles(_lookup_special)
    def _special(t: Tracer, value: Value, name: Value, default: Value, /) -> Value:
        method = attributes.special(t, t.resolve(value), _name(t, name))
        return default if method is MISSING else method


@handles(sys.getrefcount)
def _count_references(t: Tracer, value: Value, /) -> Value:
    raise RunPlain("it counts references, which a translation would add to")


handles(np.ndarray.__copy__)(lambda t, array, /: calls.call(t, np.ndarray.copy, [array, "K"]))


@once_imported("copy")
def _register_copying() -> None:
    @handles(sys.modules["copy"].deepcopy)
    def _deep_copy(t: Tracer, value: Value, /) -> Value:
        if type_of(value := t.resolve(value)) is np.ndarray:
            return calls.call(t, np.ndarray.__copy__, [value])
        if not (numbers.is_known(value) or is_plain(value)):
            raise Unsupported(f"{describe(value)} is copied deeply")
        return value


handles(globals)(lambda t, /: scopes.namespace(t, t.frames[-1].function, "__globals__"))
handles(object)(lambda t, /: Instance(object))
handles(object.__new__)(lambda t, cls, /: calls.new_instance(t, t.resolve(cls), object.__new__))
handles(object.__init__)(lambda t, instance, /: None)
_ORDERINGS = [vars(object)[name] for name in ("__lt__", "__le__", "__gt__", "__ge__")]
handles(*_ORDERINGS)(lambda t, a, b, /: NotImplemented)
handles(object.__eq__)(lambda t, a, b, /: operators.is_same(t, a, b) or NotImplemented)


@handles(object.__ne__)
def _not_equal(t: Tracer, a: Value, b: Value, /) -> Value:
    result = calls.call(t, attributes.special(t, a, "__eq__"), [b])
    return (
        result if operators.is_same(t, result, NotImplemented) else not operators.truth(t, result)
    )


@handles(*_each_generic("__delattr__"))
def _delete_generic(t: Tracer, instance: Value, name: Value, /) -> None:
    _set_generic(t, instance, name, MISSING)


@handles(*_each_generic("__setattr__"))
def _set_generic(t: Tracer, instance: Value, name: Value, value: Value, /) -> None:
    attributes.assign_generic(t, _plain_instance(t, instance), _name(t, name), value)


@handles(*_each_generic("__getattribute__"))
def _get_generic(t: Tracer, instance: Value, name: Value, /) -> Value:
    value = attributes.get_generic(t, _plain_instance(t, instance), _name(t, name))
    if value is MISSING:
        raise WillRaise("the attribute is missing", AttributeError)
    return value


@handles(types.SimpleNamespace)
def _namespace(t: Tracer, /, **values: Value) -> Value:
    instance = Instance(types.SimpleNamespace)
    for name, value in values.items():
        attributes.assign(t, instance, name, value)
    return instance


@handles_each(types.SimpleNamespace.__eq__, types.SimpleNamespace.__ne__)
def _compare_namespaces(t: Tracer, method: Any, a: Value, b: Value, /) -> Value:
    if not issubclass(attributes.class_of(t, b), types.SimpleNamespace):
        return NotImplemented
    tables = (attributes.table_of(t, t.resolve(each)) for each in (a, b))
    return operators.binary(t, "==" if method.__name__ == "__eq__" else "!=", *tables)
