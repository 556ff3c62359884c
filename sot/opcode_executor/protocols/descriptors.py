"""What a descriptor gives when it is read: functions, properties, slots and the user's own."""

from __future__ import annotations

import collections
import functools
import types
from typing import TYPE_CHECKING

from ..._cfast.frames.wrapper import Wrapper
from ..._cfast.machine import guards as native
from ..._classes import is_static_type
from ..._errors import Unsupported
from ..._missing import MISSING
from ...guards.sources import Source
from ..interpreter.inputs import DESCRIPTORS, is_cython_function
from ..interpreter.values import (
    UNREAD,
    Function,
    Instance,
    Method,
    Value,
    describe,
    type_of,
)
from . import attributes, calls, containers, natives

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer


_LIKE_FUNCTIONS = (types.FunctionType, type(functools.cache(id)))
_TUPLE_GETTER = type(vars(collections.namedtuple("Sample", "field"))["field"])


def is_data_descriptor(t: Tracer, attribute: Value) -> bool:
    cls = attributes.class_of(t, attribute)
    return any(attributes.lookup(t, cls, name) is not MISSING for name in ("__set__", "__delete__"))


def part(t: Tracer, descriptor: Value, name: str) -> Source:
    return t.guards.attribute(t.inputs.source_of(descriptor), name)


def slot_offset(t: Tracer, descriptor: Value, instance: Value) -> int:
    source = t.inputs.source_of(descriptor)
    offset = native.slot_offset(source.value)
    if (
        offset < 0
        or type(instance) is not Instance
        or source.value.__objclass__ not in instance.cls.__mro__
    ):
        raise Unsupported(f"{source.value.__name__} is an attribute of a built-in type")
    t.guards.pin_equal(t.guards.call(native.slot_offset, source))
    return offset


def bind(t: Tracer, attribute: Value, instance: Value, cls: type) -> Value:
    """`attribute.__get__(instance, cls)`, where `instance` is UNREAD for access on the class."""
    kind = attributes.class_of(t, attribute)
    if attributes.lookup(t, kind, "__get__") is MISSING:
        return attribute
    if kind is staticmethod:
        return part(t, attribute, "__func__")
    if kind is classmethod:
        if type(function := t.resolve(part(t, attribute, "__func__"))) is Function:
            return Method(function, cls)
    elif kind in _LIKE_FUNCTIONS or issubclass(kind, Wrapper) or is_cython_function(kind):
        return attribute if instance is UNREAD else Method(attribute, instance)
    elif kind in DESCRIPTORS[:2] and type(t.resolve(attribute)) is kind:
        if instance is UNREAD:
            return attribute
        is_slot = kind is types.WrapperDescriptorType
        bound_type = types.MethodWrapperType if is_slot else types.BuiltinMethodType
        return Method(t.resolve(attribute), instance, bound_type)
    elif kind is types.ClassMethodDescriptorType and type(t.resolve(attribute)) is kind:
        return Method(t.resolve(attribute), cls, types.BuiltinMethodType)
    elif is_static_type(kind):
        return _bind_builtin(t, t.inputs.source_of(attribute), kind, instance)
    else:
        owner = None if instance is UNREAD else instance
        return calls.call(
            t, attributes.require_special(t, t.resolve(attribute), "__get__"), [owner, cls]
        )
    raise Unsupported(f"a descriptor of type {kind.__name__} is not translated")


def _is_record(value: Value) -> bool:
    """Whether it is like `sys.float_info`."""
    return type(value) is Instance and is_static_type(value.cls) and issubclass(value.cls, tuple)


def _bind_builtin(t: Tracer, attribute: Source, kind: type, instance: Value) -> Value:
    if instance is UNREAD and kind in (property, types.MemberDescriptorType, _TUPLE_GETTER):
        return attribute
    if kind is property:
        getter = t.resolve(part(t, attribute, "fget"))
        direct = type(instance) is Instance and t.enters(getter, "get_attribute")
        if direct and attributes.lookup(t, instance.cls, "__getattr__") is MISSING:
            return calls.enter_method(t, getter, [instance], {})
        return calls.call(t, getter, [instance])
    if kind is _TUPLE_GETTER:
        _, (index, _) = t.guards.pin(attribute).__reduce__()  # it does not refer to its class
        return containers.get_item(t, containers.items(t, instance), index)
    if instance is not UNREAD and natives.is_field(attribute.value):
        return natives.read_field(t, instance, t.guards.pin(attribute))
    is_member = kind is types.MemberDescriptorType
    if kind is types.GetSetDescriptorType or is_member:
        is_table = instance is not UNREAD and attribute.value.__name__ == "__dict__"
        if is_table and (table := attributes.table_of(t, instance)):
            return table
    if is_member and _is_record(instance):
        return t.guards.attribute(instance.source, attribute.value.__name__)
    if is_member:
        offset = slot_offset(t, attribute, instance)
        if offset in instance.slots or instance.source is None:
            return instance.slots.get(offset, MISSING)
        value = t.guards.field(instance.source, attribute.value.__name__, offset)
        return MISSING if t.guards.is_missing(value) else value
    if attribute.value is object.__dict__["__class__"] and instance is not UNREAD:
        t.guards.pin(attribute)
        return type_of(instance)
    owner = "a class" if instance is UNREAD else describe(instance)
    raise Unsupported(f"an attribute of {owner} is computed in C")
