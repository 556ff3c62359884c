"""What an object holds on behalf of its built-in base: a list's items, an exception's `args`."""

from __future__ import annotations

import collections
import sys
import types
from typing import TYPE_CHECKING, Any

from ... import _reasons as reasons
from ..._errors import Unsupported
from ..._missing import MISSING
from ...guards.sources import Source
from ..interpreter.inputs import MAX_ITEMS
from ..interpreter.values import (
    ARGS,
    CAUSE,
    CONTEXT,
    SUPPRESSES,
    TRACEBACK,
    UNREAD,
    Instance,
    ListValue,
    Table,
    Value,
    base_of,
    describe,
    type_of,
)
from . import attributes, exceptions

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

Ordered = collections.OrderedDict
FACTORY = vars(collections.defaultdict)["default_factory"]
# The descriptors of C fields that only store a value, and what a new object has there.
FIELDS: dict[Any, Value] = {
    **dict.fromkeys((CAUSE, CONTEXT, TRACEBACK, FACTORY)),
    **{ARGS: (), SUPPRESSES: False, vars(StopIteration)["value"]: UNREAD},
    vars(collections.deque)["maxlen"]: None,
}
_EXACT_COPIES: dict[type, Any] = {int: int.__int__, float: float.__float__, str: str.__str__}
CONTAINERS = (list, tuple, dict, Ordered, collections.defaultdict)
# An OrderedDict's own methods call these if a subclass has them.
_ORDERED_HOOKS = ("__getitem__", "__setitem__", "__delitem__", "__contains__", "__iter__", "keys")
_ABOUT_THE_OBJECT = ("__getattribute__", "__setattr__", "__delattr__", "__sizeof__")


def is_inherited(t: Tracer, cls: type, name: str) -> bool:
    """Whether a class has this method from its built-in base."""
    return t.resolve(attributes.lookup(t, cls, name)) is getattr(base_of(cls), name, MISSING)


def contents(t: Tracer, value: Value) -> Value:
    """An instance of a subclass of a built-in type, as that type's own methods see it."""
    if type(value) is not Instance:
        return value
    if value.native is UNREAD:
        value.native = _read(t, value)
    return value.native


def _read(t: Tracer, instance: Instance) -> Value:
    base, source = base_of(attributes.mro(t, instance.cls)[0]), instance.source
    if base in _EXACT_COPIES and source is not None:
        return t.resolve(t.guards.call(_EXACT_COPIES[base], source))
    base = tuple if issubclass(base, tuple) else base
    hooks = ("__len__", *(_ORDERED_HOOKS if base is Ordered else ()))
    if base not in CONTAINERS or not all(is_inherited(t, instance.cls, name) for name in hooks):
        raise Unsupported(f"a built-in method is called on {describe(instance)}")
    if base is tuple:
        assert source is not None
        if len(source.value) > MAX_ITEMS:
            raise Unsupported(reasons.LARGE_CONTAINER.of(f"sequence of more than {MAX_ITEMS}"))
        return t.inputs.read_items(source)
    inner = ListValue(None if source else (), source) if base is list else Table({}, source)
    inner.holder = instance
    if base is Ordered:
        inner.cls = Ordered
    if source is not None:
        t.inputs.insides.append(inner)
    return inner


def unwrap(t: Tracer, method: Any, args: list[Value]) -> list[Value]:
    """The arguments of a built-in type's method, whose receiver may be of a subclass."""
    owner, name = method.__objclass__, method.__name__
    if type(args[0]) is not Instance or name in _ABOUT_THE_OBJECT:
        return args
    if owner in _EXACT_COPIES and name != "__format__":
        values = map(t.resolve, args)
        return [contents(t, x) if _extends(x, owner) else x for x in values]
    if owner not in CONTAINERS[:4]:
        return args
    if owner is dict and name in vars(Ordered) and issubclass(args[0].cls, Ordered):
        raise Unsupported("a method of dict is called on an OrderedDict")
    return [contents(t, args[0]), *args[1:]]


def _extends(value: Value, base: type) -> bool:
    return type(value) is Instance and issubclass(value.cls, base)


def as_builtin(t: Tracer, value: Value, *methods: str) -> Value:
    """The int or str that an object is, like an IntEnum's member, if it inherits these methods."""
    is_like_one = type(value) is Instance and base_of(value.cls) in _EXACT_COPIES
    if is_like_one and all(is_inherited(t, value.cls, name) for name in methods):
        return contents(t, value)
    return value


def as_tuple(t: Tracer, value: Value, *methods: str) -> Value:
    """The same for a named tuple or the like. Other values are left unread."""
    cls = type(value.value) if type(value) is Source else type_of(value)
    if cls is not tuple and issubclass(cls, tuple):
        instance = t.resolve(value)
        if all(is_inherited(t, instance.cls, name) for name in methods):
            return contents(t, instance)
    return value


def is_field(descriptor: Any) -> bool:
    kinds = (types.GetSetDescriptorType, types.MemberDescriptorType)
    return type(descriptor) in kinds and descriptor in FIELDS


def read_field(t: Tracer, instance: Value, descriptor: Any) -> Value:
    if type(instance) is not Instance or not issubclass(instance.cls, descriptor.__objclass__):
        raise Unsupported(f"{descriptor.__name__} is read from {describe(instance)}")
    if (value := instance.slots.get(descriptor, MISSING)) is MISSING:
        if instance.source is not None:
            return t.guards.call(
                type(descriptor).__get__, t.guards.constant(descriptor), instance.source
            )
        value = FIELDS[descriptor]
    if descriptor.__name__ == "value" and is_inherited(t, instance.cls, "__init__"):
        args = instance.slots[ARGS] if instance.native is UNREAD else instance.native
        value = next(iter(args), None) if type(args) is tuple else UNREAD
    if value is UNREAD:
        if TRACEBACK in instance.slots:
            instance.slots[TRACEBACK].recipe()
        raise Unsupported(f"{descriptor.__name__} of {describe(instance)} is read")
    return t.guards.call(sys.exception) if value is exceptions.CALLERS else value


def write_field(t: Tracer, instance: Instance, descriptor: Any, value: Value) -> None:
    was_raised = descriptor is TRACEBACK and descriptor in instance.slots
    if was_raised and type(value) is exceptions.Traceback:  # so it will never be made real
        return
    value = t.resolve(value)
    links = descriptor in (CAUSE, CONTEXT)
    is_valid = (
        (links and (value is None or _extends(value, BaseException)))
        or (descriptor is ARGS and type(value) is tuple)
        or (descriptor is SUPPRESSES and type(value) is bool)
        or (descriptor is FACTORY and value is not MISSING)
    )
    if not is_valid or instance.source is not None:
        raise Unsupported(f"{descriptor.__name__} of {describe(instance)} is changed")
    implied = {SUPPRESSES: True} if descriptor is CAUSE else {}
    t.journal.set(instance, "slots", {**instance.slots, descriptor: value, **implied})
