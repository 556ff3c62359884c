"""The values of a simulated frame.

Immutable built-in constants and classes stand for themselves, and tuples and slices hold other
values. A `Source` is something outside that has not been looked at, and so is not guarded. An
`Array` is in the graph, a `SymInt` varies between calls, and the rest is defined here. Their
fields are never changed in place, only replaced through the journal.
"""

from __future__ import annotations

import functools
import types
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..._classes import is_static_type
from ...graph.arrays import Array
from ...graph.symbolic import Int, SymInt
from ...guards.sources import Source

if TYPE_CHECKING:
    from .tracer import Tracer

Value: TypeAlias = Any
UNREAD: Any = object()
# The keys of an exception's `slots`.
ARGS, CAUSE, CONTEXT, SUPPRESSES, TRACEBACK = (
    vars(BaseException)[name]
    for name in ("args", "__cause__", "__context__", "__suppress_context__", "__traceback__")
)


class Simulated:
    """`source` is None for an object that the traced code made."""

    cls: type
    source: Source | None = None
    changed = False  # whether the traced code wrote to it
    holder: Instance | None = None  # the instance of a subclass whose contents it is

    def recipe(self) -> tuple[Value, ...]:
        """A real function, and the values with which it makes this as it now is."""
        raise NotImplementedError


class Later(Simulated):
    """Text that depends on arrays, or a part of some. It is made when the graph is left.

    It cannot be looked into. Its `shadow` is the same thing made from stand-ins for the arrays.
    """

    def __init__(self, shadow: Source, function: Any, args: tuple[Value, ...]) -> None:
        self.cls, self.shadow, self.function, self.args = type(shadow.value), shadow, function, args

    def recipe(self) -> tuple[Value, ...]:
        return self.function, *self.args


class AsItWas(Later):
    """An array after a number of nodes. The copy is used only if a later node may write to it."""

    def __init__(self, shadow: Source, array: Array, copy: Array, nodes: int) -> None:
        super().__init__(shadow, None, ())
        self.array, self.copy, self.nodes = array, copy, nodes


class Record(Simulated):
    """An item of a structured array. Only its fields can be used without making it real."""

    cls = np.void

    def __init__(self, array: Source, indices: tuple[Source, ...], offset: Source) -> None:
        self.array, self.indices, self.offset = array, indices, offset

    def recipe(self) -> tuple[Value, ...]:
        return np.ndarray.__getitem__, self.array, self.indices


class Number(Simulated):
    """A Python number or NumPy scalar that varies between calls but is known as each starts."""

    source: Source

    def __init__(self, source: Source) -> None:
        self.cls, self.source = type(source.value), source


class ListValue(Simulated):
    """A list from outside has no `items` until all are needed.

    Until then `appended` and `replaced` say how it differs from the real one. Its class is `list`
    or else `sot.Size`, which equals and joins with tuples too, and whose slices are Sizes.
    """

    def __init__(
        self, items: tuple[Value, ...] | None, source: Source | None = None, cls: type = list
    ) -> None:
        self.items, self.source, self.cls = items, source, cls
        self.appended: tuple[Value, ...] = ()
        self.replaced: tuple[tuple[Int, Value], ...] = ()  # indices and items, the latest last


class Table(Simulated):
    """A dict with constant keys. Until it is `complete`, `entries` has only what was written."""

    cls: type = dict

    def __init__(self, entries: dict[Any, Value], source: Source | None = None) -> None:
        self.entries, self.source, self.complete = entries, source, source is None
        self.keys_used: set[Any] = set()
        self.any_key_matters = False  # its size was read, or a key that changes was used
        self.has_unknown_keys = False  # a number that changes was stored as a key
        self.removals = 0  # an iterator cannot be followed across one


class TableView(Simulated):
    def __init__(self, table: Table, method: str) -> None:
        self.table, self.method = table, method
        self.cls = type(getattr(table.cls(), method)())

    def recipe(self) -> tuple[Value, ...]:
        return getattr(self.table.cls, self.method), self.table


class SetValue(Simulated):
    """A new set of constants. Its order depends on how it was filled, so `history` says how."""

    cls = set

    def __init__(self) -> None:
        # Each step is a method, its argument, and whether that is another set's history.
        self.history: tuple[tuple[Any, Any, bool], ...] = ()

    def recipe(self) -> tuple[Value, ...]:
        return replay_set, self.history


def replay_set(history: tuple[tuple[Any, Any, bool], ...]) -> set[Any]:
    result: set[Any] = set()
    for method, argument, is_set in history:
        made = method(result, replay_set(argument) if is_set else argument)
        result = result if made is None else made
    return result


class Range(Simulated):
    cls = range

    def __init__(self, start: Int, stop: Int, step: int) -> None:
        self.start, self.stop, self.step = start, stop, step

    def recipe(self) -> tuple[Value, ...]:
        return range, self.start, self.stop, self.step


class Cell(Simulated):
    cls = types.CellType

    def __init__(self, contents: Value, source: Source | None = None) -> None:
        self.contents, self.source = contents, source


class Function(Simulated):
    """One from outside has its attributes read through its source when they are needed."""

    cls = types.FunctionType

    def __init__(self, code: types.CodeType, owner: Source, source: Source | None = None) -> None:
        self.code, self.source = code, source
        self.owner = owner  # a real function with the same globals
        self.attributes: dict[str, Value] = {}
        self.table: Table | None = UNREAD


class Method(Simulated):
    """A function, or a built-in type's method descriptor, bound to its first argument."""

    def __init__(self, function: Value, receiver: Value, cls: type = types.MethodType) -> None:
        self.function, self.receiver, self.cls = function, receiver, cls

    def recipe(self) -> tuple[Value, ...]:
        function, receiver = self.function, self.receiver
        if self.cls is types.MethodType:
            return types.MethodType, function, receiver
        if type(function) is types.ClassMethodDescriptorType:
            return type(function).__get__, function, None, receiver
        # Some descriptors crash CPython unless they are also given a class.
        return type(function).__get__, function, receiver, function.__objclass__


class Partial(Simulated):
    """A `functools.partial` that the traced code made."""

    cls = functools.partial

    def __init__(self, function: Value, args: tuple[Value, ...], keywords: Table) -> None:
        self.function, self.args, self.keywords = function, args, keywords

    def recipe(self) -> tuple[Value, ...]:
        return _partial, self.function, self.args, self.keywords


def _partial(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return functools.partial(function, *args, **keywords)


class Instance(Simulated):
    """Any other object. What can be done with it is up to its class."""

    placeholder: Any = None  # of a tensor that the trace made

    def __init__(self, cls: type, source: Source | None = None) -> None:
        self.cls, self.source = cls, source
        self.table: Table | None = UNREAD
        self.slots: dict[Any, Value] = {}  # those that were written, by offset or by descriptor
        self.native: Value = UNREAD  # what its built-in base holds; see `protocols/natives.py`


class Super(Simulated):
    cls = super

    def __init__(self, start: type, receiver: Value) -> None:
        self.start, self.receiver = start, receiver

    def recipe(self) -> tuple[Value, ...]:
        return super, self.start, self.receiver


class Iterator(Simulated):
    @property
    def reads_changed(self) -> bool:
        """Whether it is tied to a container from outside that was written to."""
        return False

    def next(self, t: Tracer) -> Value:
        """The next item, or MISSING."""
        raise NotImplementedError

    def remaining(self, t: Tracer) -> Int | None:
        return None


def base_of(cls: type) -> Any:
    """The built-in type that a class is, or extends."""
    return next(base for base in cls.__mro__ if is_static_type(base))


def type_of(value: Value) -> type:
    """The class of anything but a Source."""
    if isinstance(value, Simulated):
        return value.cls
    if isinstance(value, Array):
        return value.dtype.type if value.is_scalar else np.ndarray  # type: ignore[no-any-return, unused-ignore]
    return int if isinstance(value, SymInt) else type(value)


def is_plain(value: Value) -> bool:
    """Whether it is a constant that holds nothing simulated and nothing of the user's."""
    if type(value) is slice:
        value = (value.start, value.stop, value.step)
    if type(value) is tuple:
        return all(map(is_plain, value))
    return value is None or value is ... or type(value) in (int, float, str, bool, bytes, complex)


def describe(value: Value) -> str:
    """A short name, for reasons."""
    if type(value) is Source:
        return f"an object of type {type(value.value).__name__}"
    if isinstance(value, Method):
        return describe(value.function)
    if isinstance(value, Function):
        return value.code.co_qualname
    if isinstance(value, Simulated | Array | SymInt | tuple | slice):
        return f"an object of type {type_of(value).__name__}"
    if isinstance(value, type):  # without asking its metaclass
        return str(type.__dict__["__qualname__"].__get__(value))
    if value is None or type(value) in (bool, int, float, complex, str):
        return repr(value)
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    return str(name or f"an object of type {type(value).__name__}")
