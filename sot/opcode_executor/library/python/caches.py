"""`lru_cache` and `singledispatch`. Hits are looked up by the guards, and Python runs misses."""

from __future__ import annotations

import abc
import ctypes
import functools
import gc
import weakref
from typing import TYPE_CHECKING, Any

from .... import _reasons as reasons
from ...._errors import FirstUse, Unsupported
from ....guards.sources import Source
from ...interpreter.values import Instance, Table, Value, describe, type_of
from ...protocols import attributes, calls, constants, numbers, operators
from ..registry import handles

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


def _offset_of(part: object, owner: object) -> int:
    width = ctypes.sizeof(ctypes.c_void_p)
    words = (ctypes.c_void_p * (type(owner).__basicsize__ // width)).from_address(id(owner))
    return list(words).index(id(part)) * width


def _find_layout() -> tuple[int, type, int]:
    """Where a cache has its dict, the class of a bounded one's links, and where they have results.

    Python offers no way to look into a cache without calling its function.
    """
    result = object()
    sample = functools.lru_cache(maxsize=1)(lambda key: result)
    sample("key")
    (table,) = (part for part in gc.get_referents(sample) if type(part) is dict and "key" in part)
    return _offset_of(table, sample), type(table["key"]), _offset_of(result, table["key"])


_TABLE_OFFSET, _LINK, _RESULT_OFFSET = _find_layout()


def _part_of_key(t: Tracer, value: Value) -> Source:
    """An argument that is hashed and compared without running the user's code."""
    value = t.resolve(value)
    if numbers.is_known(value):
        return numbers.boxed(t, value)
    if type(value) is tuple:
        return t.guards.pack([_part_of_key(t, item) for item in value])
    if not isinstance(value, type):
        value = constants.key(t, value)
    if type(value) is Instance and value.source is None:
        raise Unsupported(f"{describe(value)} is new, and so in no cache")
    return t.inputs.source_of(value)


def _hit(t: Tracer, table: Source, key: Source) -> Source:
    if t.guards.is_missing(found := t.guards.dict_item(table, key)):
        raise FirstUse("it adds a result to an `lru_cache`")
    return found


@handles(type(functools.cache(id)).__call__)
def _call_cached(t: Tracer, cache: Value, /, *args: Value) -> Value:
    settings: Any = calls.call(t, attributes.require(t, cache, "cache_parameters"), [])
    if type(settings) is not Table or cache.source is None:
        raise Unsupported(reasons.CALL.of("a cached function"))
    parts = [_part_of_key(t, arg) for arg in args]
    if operators.truth(t, settings.entries["typed"]):
        key = t.guards.pack([*parts, *(t.guards.field(part, "__class__") for part in parts)])
    elif len(args) == 1 and type_of(t.resolve(args[0])) in (int, str):
        key = parts[0]
    else:
        key = t.guards.pack(parts)
    found = _hit(t, t.guards.field(cache.source, "cache", _TABLE_OFFSET), key)
    t.journal.effects.append(("call", cache, *parts))  # for its statistics and order of eviction
    if operators.is_same(t, settings.entries["maxsize"], None):
        return found
    if t.guards.pin_type(found) is not _LINK:
        raise Unsupported(reasons.CALL.of("a cached function"))
    return t.guards.field(found, "result", _RESULT_OFFSET)


@handles(weakref.WeakKeyDictionary.__getitem__)
def _by_weak_key(t: Tracer, cache: Value, key: Value, /) -> Value:
    table = t.resolve(attributes.require(t, cache, "data"))
    if not isinstance(key := t.resolve(key), type) or type(table) is not Table or not table.source:
        raise Unsupported(f"{describe(key)} is used as a weak key")
    if table.changed:
        _empty(t, cache)
    return _hit(t, table.source, t.guards.call(weakref.ref, t.inputs.source_of(key)))


@handles(weakref.WeakKeyDictionary.popitem)
def _empty(t: Tracer, cache: Value, /) -> None:
    raise FirstUse("a cache is emptied")


handles(abc.get_cache_token)(lambda t, /: t.guards.call(abc.get_cache_token))
