"""The tests that `match` makes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...._classes import is_static_type
from ...._errors import WillRaise
from ...._missing import MISSING
from ...protocols import attributes, calls, constants, containers
from ..frames import Frame
from ..values import Instance, Value
from .table import operation

if TYPE_CHECKING:
    from ..tracer import Tracer

_FLAGS = vars(type)["__flags__"].__get__
_KINDS = {"sequence": 1 << 5, "mapping": 1 << 6, "self": 1 << 22}


def _is_kind(t: Tracer, cls: type, kind: str) -> bool:
    if not is_static_type(cls):  # registering it with an abstract class changes its flags
        flags = t.guards.call(_FLAGS, t.inputs.source_of(cls))
        bit = t.guards.call(int.__and__, flags, t.guards.constant(_KINDS[kind]))
        return bool(t.guards.pin_equal(bit))
    return bool(_FLAGS(cls) & _KINDS[kind])


@operation("match_kind")
def _match_kind(t: Tracer, frame: Frame, kind: str) -> None:
    frame.stack.append(_is_kind(t, attributes.class_of(t, frame.stack[-1]), kind))


@operation("length")
def _length(t: Tracer, frame: Frame, _: None) -> None:
    frame.stack.append(containers.length(t, frame.stack[-1]))


@operation("match_keys")
def _match_keys(t: Tracer, frame: Frame, _: None) -> None:
    subject, keys = frame.stack[-2], [constants.key(t, key) for key in t.resolve(frame.stack[-1])]
    if len(set(keys)) < len(keys):
        raise WillRaise("a mapping pattern has a key twice")
    absent, values = Instance(object), []
    for key in keys:
        values.append(calls.call(t, attributes.require(t, subject, "get"), [key, absent]))
        if values[-1] is absent:
            frame.stack.append(None)
            return
    frame.stack.append(tuple(values))


def _positional_names(t: Tracer, cls: type, count: int) -> list[str | None]:
    """None stands for the subject itself."""
    if not count:
        return []
    names: Value = t.resolve(attributes.get(t, cls, "__match_args__"))
    if names is MISSING and count == 1 and _is_kind(t, cls, "self"):
        return [None]
    names = constants.of(t, names[:count]) if type(names) is tuple else ()
    if len(names) < count or not all(type(name) is str for name in names):
        raise WillRaise("a class pattern does not fit its __match_args__")
    return list(names)


def _match_attributes(t: Tracer, subject: Value, cls: Value, count: int, keywords: Value) -> Value:
    if not isinstance(cls, type):
        raise WillRaise("a class pattern names something that is no class")
    if not calls.call(t, isinstance, [subject, cls]):
        return None
    names = [*_positional_names(t, cls, count), *constants.of(t, keywords)]
    if len(set(names)) < len(names):
        raise WillRaise("a class pattern has an attribute twice")
    values = []
    for name in names:
        values.append(subject if name is None else attributes.get(t, subject, name))
        if values[-1] is MISSING:
            return None
    return tuple(values)


@operation("match_class")
def _match_class(t: Tracer, frame: Frame, count: int) -> None:
    subject, cls, keywords = frame.pop(3)
    frame.stack.append(_match_attributes(t, subject, t.resolve(cls), count, keywords))
