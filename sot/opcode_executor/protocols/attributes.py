"""Reading and writing attributes, by the descriptor protocol."""

from __future__ import annotations

import collections
import contextvars
import functools
import operator
import threading
import types
from typing import TYPE_CHECKING

import numpy as np

from ..._cfast.machine import guards as native
from ..._classes import is_static_type
from ..._errors import Unsupported, WillRaise
from ..._missing import MISSING
from ...guards.sources import Source
from ..interpreter.inputs import DESCRIPTORS
from ..interpreter.values import (
    UNREAD,
    Function,
    Instance,
    Method,
    Partial,
    Range,
    Super,
    Table,
    Value,
    describe,
    type_of,
)
from ..library.numpy import attributes as array_attributes
from ..library.numpy import operators as array_operators
from . import (
    boxed_calls,
    calls,
    constants,
    containers,
    descriptors,
    exceptions,
    functions,
    natives,
    numbers,
    scopes,
)

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

# Built-in types that name the attribute hooks themselves, but with `object`'s behaviour.
GENERIC_OWNERS = (
    *(object, tuple, list, dict, set, frozenset, int, float, str, BaseException),
    *(types.SimpleNamespace, types.ModuleType, types.MappingProxyType, functools.partial),
    *(collections.defaultdict, collections.deque, contextvars.ContextVar),
)
_PARTS_OF_NUMBERS = {
    name: operator.attrgetter(name) for name in ("real", "imag", "numerator", "denominator")
}
_CLASS_FIELDS = ("__name__", "__qualname__", "__module__", "__mro__", "__bases__")


def mro(t: Tracer, cls: type) -> tuple[type, ...]:
    if is_static_type(cls):
        return cls.__mro__
    return tuple(map(t.resolve, t.resolve(t.guards.field(t.inputs.source_of(cls), "__mro__"))))


def lookup(t: Tracer, cls: type, name: str) -> Value:
    """What the class or its bases hold under this name, or MISSING."""
    if is_static_type(cls):
        found = native.class_attribute(cls, name, MISSING)
        return found if found is MISSING else t.guards.constant(found)
    if (cls, name) in t.class_writes:
        return t.class_writes[cls, name]
    if any(name == written for _, written in t.class_writes):
        raise Unsupported(f"{name} is read after it was set on another class")
    source = t.guards.class_attribute(t.inputs.source_of(cls), name)
    return MISSING if t.guards.is_missing(source) else source


def class_of(t: Tracer, value: Value) -> type:
    """Without assuming more about it than that."""
    if type(value) is not Source:
        return type_of(value)
    return (
        t.guards.pin_type(value) if is_static_type(type(value.value)) else type_of(t.resolve(value))
    )


def _is_generic(t: Tracer, cls: type, name: str) -> bool:
    """Whether the class leaves `__getattribute__`, `__setattr__` or `__delattr__` as it is."""
    if native.has_legacy_attributes(cls):
        raise Unsupported(f"the attributes of {cls.__name__} objects are computed in C")
    found = lookup(t, cls, name)
    if type(found.value) is not types.WrapperDescriptorType or t.guards.pin(found).__name__ != name:
        return False
    owner = found.value.__objclass__
    return owner in GENERIC_OWNERS or (owner is threading.local and _is_per_thread(t, cls))


def _is_per_thread(t: Tracer, cls: type) -> bool:
    """Whether it is a `threading.local` that a new thread can use without running any code."""
    return issubclass(cls, threading.local) and natives.is_inherited(t, cls, "__init__")


def table_of(t: Tracer, instance: Value) -> Table | None:
    """The object's `__dict__`, if it has one that can be followed."""
    if type(instance) not in (Instance, Function):
        return None
    if instance.table is UNREAD:
        if instance.source is None:
            instance.table = Table({}) if instance.cls.__dictoffset__ else None
        else:
            if issubclass(instance.cls, threading.local):
                name, read = t.guards.constant("__dict__"), threading.local.__getattribute__
                table = t.resolve(t.guards.call(read, instance.source, name))
            else:
                table = t.resolve(t.guards.instance_dict(instance.source))
            if table is not None and type(table) is not Table:
                raise Unsupported("an object's __dict__ is not a plain dict")
            instance.table = table
    return instance.table  # type: ignore[no-any-return]


def special(t: Tracer, value: Value, name: str) -> Value:
    """A bound special method, or MISSING. These are looked up on the class alone."""
    found = lookup(t, type_of(value), name)
    return found if found is MISSING else descriptors.bind(t, found, value, type_of(value))


def require_special(t: Tracer, value: Value, name: str) -> Value:
    if (method := special(t, value, name)) is MISSING:
        raise WillRaise(f"{describe(value)} has no {name}")
    return method


def require(t: Tracer, owner: Value, name: str) -> Value:
    if (value := _get(t, owner, name)) is MISSING:
        raise WillRaise(f"{describe(t.resolve(owner))} has no attribute {name}", AttributeError)
    return value


def get(t: Tracer, owner: Value, name: str) -> Value:
    """The attribute, or MISSING."""
    try:
        return _get(t, owner, name)
    except WillRaise as failure:
        if exceptions.is_caught(t, failure, AttributeError):
            return MISSING
        raise


def _get(t: Tracer, owner: Value, name: str) -> Value:
    """The same, but an AttributeError that Python code raises is let through."""
    if t.is_block and (method := boxed_calls.text_method(t, owner, name)) is not UNREAD:
        return method
    owner = t.resolve(owner)
    if isinstance(owner, Function | Method | Partial):
        return functions.get(t, owner, name)
    if isinstance(owner, Instance):
        return _get_of_instance(t, owner, name)
    if isinstance(owner, type):
        return _get_of_class(t, owner, name)
    if isinstance(owner, Super):
        return _get_of_super(t, owner, name)
    if array_operators.is_numpy(owner) and name in array_attributes.GETTERS:
        return array_attributes.get(t, owner, name)
    if isinstance(owner, array_attributes.Flags):
        return owner.get(t, name)
    if isinstance(owner, Range | slice) and name in ("start", "stop", "step"):
        return getattr(owner, name)
    found = native.class_attribute(type_of(owner), name, MISSING)
    if owner is None and type(found) in DESCRIPTORS:
        raise Unsupported("a method of None is read")  # `__get__` cannot bind one
    if type(owner) is np.ufunc and (found is MISSING or name == "__doc__"):
        raise Unsupported(f"{name} is read from a ufunc's __dict__")
    if type(found) in (*DESCRIPTORS[:2], types.FunctionType) or name == "__class__":
        return special(t, owner, name)
    if numbers.is_known(owner) and found is not MISSING and name in _PARTS_OF_NUMBERS:
        return numbers.compute(t, _PARTS_OF_NUMBERS[name], owner)
    if found is MISSING and not constants.is_constant(owner):
        return MISSING
    real = constants.of(t, owner, specialise=False)
    return constants.fold(getattr, real, name) if hasattr(real, name) else MISSING


def get_generic(t: Tracer, instance: Instance | Function, name: str) -> Value:
    """`object.__getattribute__`"""
    found = lookup(t, instance.cls, name)
    overrides_own = (
        found is not MISSING
        and descriptors.is_data_descriptor(t, found)
        and lookup(t, class_of(t, found), "__get__") is not MISSING
    )
    if not overrides_own:
        table = table_of(t, instance)
        if table is not None and (own := containers.lookup(t, table, name)) is not MISSING:
            return own
    return found if found is MISSING else descriptors.bind(t, found, instance, instance.cls)


def _get_of_instance(t: Tracer, instance: Instance, name: str) -> Value:
    if instance.cls is functools.partial and name in ("func", "args", "keywords"):
        return descriptors.part(t, instance, name)
    try:
        if _is_generic(t, instance.cls, "__getattribute__"):
            value = get_generic(t, instance, name)
        elif is_static_type(instance.cls) or issubclass(instance.cls, np.ndarray):
            raise Unsupported(f"the attribute {name} of {describe(instance)} is read")
        else:
            value = calls.call(t, special(t, instance, "__getattribute__"), [name])
    except WillRaise as failure:
        is_absent = exceptions.is_caught(t, failure, AttributeError)
        if not is_absent or _fallback(t, instance) is MISSING:
            raise
        value = MISSING
    if value is MISSING and issubclass(instance.cls, types.ModuleType):
        scopes.refuse_lazy_submodule(t, instance, name)
    if value is MISSING and (fallback := _fallback(t, instance)) is not MISSING:
        return calls.call(t, fallback, [name])
    return value


def _fallback(t: Tracer, instance: Instance) -> Value:
    table = table_of(t, instance) if issubclass(instance.cls, types.ModuleType) else None
    own = MISSING if table is None else containers.lookup(t, table, "__getattr__")
    return special(t, instance, "__getattr__") if own is MISSING else own


def metaclass(t: Tracer, cls: type) -> type:
    if is_static_type(type(cls)):
        return type(cls)
    return t.resolve(t.guards.field(t.inputs.source_of(cls), "__class__"))  # type: ignore[no-any-return]


def _get_of_class(t: Tracer, cls: type, name: str) -> Value:
    meta = metaclass(t, cls)
    if t.resolve(lookup(t, meta, "__getattribute__")) is not type.__getattribute__:
        raise Unsupported(f"the metaclass {meta.__name__} looks attributes up itself")
    on_meta = lookup(t, meta, name)
    if on_meta is not MISSING and descriptors.is_data_descriptor(t, on_meta):
        if name in _CLASS_FIELDS and t.guards.pin(on_meta) is type.__dict__[name]:
            return descriptors.part(t, cls, name)
        if on_meta.value is object.__dict__["__class__"]:
            return meta
        return descriptors.bind(t, on_meta, cls, meta)
    if (found := lookup(t, cls, name)) is not MISSING:
        return descriptors.bind(t, found, UNREAD, cls)
    if on_meta is not MISSING:
        return descriptors.bind(t, on_meta, cls, meta)
    if (fallback := lookup(t, meta, "__getattr__")) is not MISSING:
        return calls.call(t, descriptors.bind(t, fallback, cls, meta), [name])
    return MISSING


def _get_of_super(t: Tracer, proxy: Super, name: str) -> Value:
    is_class = isinstance(proxy.receiver, type) and not issubclass(proxy.start, type)
    cls = proxy.receiver if is_class else type_of(proxy.receiver)
    bases = mro(t, cls)
    is_written = any(name == written for _, written in t.class_writes)
    if name == "__class__" or is_written:
        raise Unsupported("this use of super() is not translated")
    for base in bases[bases.index(proxy.start) + 1 :]:
        found = t.guards.call(
            native.own_attribute, t.inputs.source_of(base), t.guards.constant(name)
        )
        if not t.guards.is_missing(found):
            return descriptors.bind(t, found, UNREAD if is_class else proxy.receiver, cls)
    return MISSING


def _takes_plainly(t: Tracer, cls: type, name: str) -> bool:
    """Whether setting this attribute of a class does no more than store it."""
    if is_static_type(cls) or name.startswith("__"):
        return False
    meta = metaclass(t, cls)
    is_generic = t.resolve(lookup(t, meta, "__setattr__")) is type.__setattr__
    return is_generic and lookup(t, meta, name) is MISSING


def assign(t: Tracer, owner: Value, name: str, value: Value) -> None:
    """Set an attribute, or delete it if the value is MISSING."""
    owner = t.resolve(owner)
    hook, args = ("__delattr__", [name]) if value is MISSING else ("__setattr__", [name, value])
    if isinstance(owner, type) and value is not MISSING and _takes_plainly(t, owner, name):
        t.journal.set(t, "class_writes", {**t.class_writes, (owner, name): value})
        t.journal.record("call", setattr, owner, name, value)
    elif type(owner) is Function:
        functions.assign(t, owner, name, value)
    elif not isinstance(owner, Instance):
        raise Unsupported(f"an attribute of {describe(owner)} is changed")
    elif _is_generic(t, owner.cls, hook):
        assign_generic(t, owner, name, value)
    else:
        calls.call(t, special(t, owner, hook), args)


def assign_generic(t: Tracer, instance: Value, name: str, value: Value) -> None:
    """`object.__setattr__` and `object.__delattr__`"""
    found, deletes = lookup(t, instance.cls, name), value is MISSING
    args = [instance] if deletes else [instance, value]
    if found is MISSING or not descriptors.is_data_descriptor(t, found):
        if (table := table_of(t, instance)) is None:
            raise WillRaise(
                f"{describe(instance)} has no room for the attribute {name}", AttributeError
            )
        if deletes and containers.lookup(t, table, name) is MISSING:
            raise WillRaise(f"{name} is not set", AttributeError)
        containers.store(t, table, name, value)
    elif (kind := class_of(t, found)) is property:
        if t.resolve(method := descriptors.part(t, found, "fdel" if deletes else "fset")) is None:
            raise WillRaise(f"the property {name} cannot be changed", AttributeError)
        calls.call(t, method, args)
    elif type(found) is Source and natives.is_field(found.value):
        natives.write_field(t, instance, t.guards.pin(found), value)
    elif kind is types.MemberDescriptorType:
        offset = descriptors.slot_offset(t, found, instance)
        if deletes and get_generic(t, instance, name) is MISSING:
            raise WillRaise(f"{name} is not set", AttributeError)
        if instance.source is not None:
            t.let_go(native.read_field(instance.source.value, offset, None))
        t.journal.set(instance, "slots", {**instance.slots, offset: value})
        t.journal.defer(instance, "set field", instance, offset, value)
    else:
        method = require_special(t, t.resolve(found), "__delete__" if deletes else "__set__")
        calls.call(t, method, args)
