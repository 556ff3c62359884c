"""Joins the states in which two paths end, into one that stands for whichever was taken."""

from __future__ import annotations

import copy
import functools
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._missing import MISSING
from ..program.errors import refusal
from ..program.numbers import Number, is_number, widest_kind
from ..program.steps import Place, TensorType
from ..tensor.core import Tensor
from .kinds import has_state
from .lists import Items, element_of, pack
from .state import Contents, Holder, Snapshot, changed_keys
from .trace import Lost, Trace

ADVICE = "Give it the same rank, dtype and structure on both paths"


class Mismatch(Exception):
    """Two values cannot be one. The argument says how they differ."""


class Pair(NamedTuple):
    """`joined` stands for `first` or for `second`, of which one may be MISSING."""

    first: Any
    second: Any
    joined: Tensor | Number | Items


class Path(NamedTuple):
    state: Snapshot
    has_jumped: bool = False  # so what it left unbound is not going to be read
    has_returned: bool = False  # so none of its variables is
    has_raised: bool = False  # so nothing is


class Join:
    """Makes the joined state the current one. `pairs` is what the region must then hand over.

    For a loop the paths are no more turns and one more turn. `own` holds the hidden variables.
    """

    def __init__(
        self, trace: Trace, before: Snapshot, own: Contents, place: Place | None, is_loop: bool
    ) -> None:
        self.trace, self.before, self.own = trace, before, own
        self.place, self.is_loop = place, is_loop
        self.pairs: list[Pair] = []
        self.copied: list[
            tuple[Any, Any]
        ] = []  # new containers, each with an old one it stands for
        self.has_lost = False  # a variable that the first path had bound
        self.abandoned: set[Any] = set()  # the keys of holders that nothing refers to any more
        self.logs: list[tuple[Holder, Contents]] = []  # lists that grew as a side effect
        self.paths = "before and after a turn" if is_loop else "in the two arms"
        self.region = f"a {'loop' if is_loop else 'branch'} that depends on a tensor"

    def states(self, first: Path, second: Path) -> None:
        self.first, self.second = first, second
        joined = []
        for key, (holder, old) in self.before.holders.items():
            a, b = first.state.holders[key][1], second.state.holders[key][1]
            changed = changed_keys(a, b)
            if not changed or key in self.abandoned:
                joined.append((holder, a))
            elif isinstance(holder.target, list):
                lists = (list(contents.values()) for contents in (old, a, b))
                joined.append((holder, dict(enumerate(self._list(holder, *lists)))))
            else:
                new = a | {name: self._place(holder, name, a, b) for name in changed}
                joined.append((holder, {k: v for k, v in new.items() if v is not MISSING}))
        # Objects that one path made keep the contents with which it left them.
        first.state.restore()
        for holder, contents in joined:
            holder.write(contents)

    def _place(self, holder: Holder, key: Any, first: Contents, second: Contents) -> Any:
        a, b = first.get(key, MISSING), second.get(key, MISSING)
        is_variable = isinstance(holder.target, types.CellType) and not self.trace.owns(holder)
        is_own, count = holder.target is self.own, len(self.pairs)
        if self.first.has_raised or self.second.has_raised:
            return self._only(b, 1) if self.first.has_raised else self._only(a, 0)
        try:
            if a is not MISSING and b is not MISSING:
                return self._values(a, b, may_widen=not is_own)
            side = int(a is MISSING)
            value, unbound = (a, b)[side], (self.second, self.first)[side]
            # If the other path did have a value, a read must fail when the program runs.
            is_safe = holder.key not in self.trace.lost or isinstance(value, Tensor | Number)
            if is_own or (is_safe and (unbound.has_jumped or (self.is_loop and side))):
                return self._only(value, side)
            if self.trace.owns(holder) and not self.trace.is_traced(value):
                return value  # a side effect, such as a cache's new entry
            raise Mismatch("is bound on only one path through")
        except Mismatch as mismatch:
            del self.pairs[count:]
            how = str(mismatch)
        if is_variable and self.first.has_returned != self.second.has_returned:
            return self._only(b, 1) if self.first.has_returned else self._only(a, 0)
        name = "the result" if is_own else f"`{holder.name or key}`"
        advice = f"Bind {name} before it" if a is MISSING or b is MISSING else ADVICE
        reason = f"{name} {how} {self.region}:"
        if not is_variable:
            raise refusal(reason, advice, self.place)
        # It does no harm unless it is read again. If that is so already, the older reason stays.
        self.has_lost |= a is not MISSING
        if holder.key not in self.trace.lost or not (a is MISSING or b is MISSING):
            self.trace.lost[holder.key] = Lost(holder, reason, advice, self.place)
        return MISSING

    def _list(self, holder: Holder, old: list[Any], a: list[Any], b: list[Any]) -> list[Any]:
        if self.first.has_raised or self.second.has_raised:
            side = int(self.first.has_raised)
            return [self._only(item, side) for item in (a, b)[side]]
        only_grew = all(_shared_start(old, new) == len(old) for new in (a, b))
        added = a[len(old) :] + b[len(old) :]
        if only_grew and self.trace.owns(holder) and not self.trace.is_traced(added):
            self.logs.append((holder, dict(enumerate(old))))
            self.trace.changed_in_region[id(holder.target)] = self.place
            return old + added
        try:
            return self._lists(a, b)
        except Mismatch as mismatch:
            raise refusal(f"a list {mismatch} {self.region}:", ADVICE, self.place) from None

    def _pair(self, first: Any, second: Any, joined: Any) -> Any:
        self.pairs.append(Pair(first, second, joined))
        if any(part is None or self.trace.may_be_none(part) for part in (first, second)):
            self.trace.optional[id(joined)] = joined
        if any(part is MISSING or id(part) in self.trace.unsure for part in (first, second)):
            self.trace.unsure[id(joined)] = joined
        return joined

    def _only(self, value: Any, side: int) -> Any:
        """What one path alone has bound. Its tensors and numbers must still leave the region."""
        if isinstance(value, Tensor | Number | Items):
            if not self.is_loop and self.trace.can_see(self.trace.value_of(value)):
                return value
            is_items = isinstance(value, Items)
            like = self.items([element_of(value)]) if is_items else self.stand_in(value, value)
            first, second = (MISSING, value) if side else (value, MISSING)
            return self._pair(first, second, like)
        state = (self.first, self.second)[side].state
        if id(value) in self.before.objects or not self.trace.is_traced(value, state):
            return value
        parts = _parts_of(value, state)
        return _rebuild(value, parts, lambda key: self._only(parts[key], side)) if parts else value

    def _values(self, a: Any, b: Any, may_widen: bool = True) -> Any:
        if a is b or _are_equal_constants(a, b):
            return a
        a, b = (x.item() if isinstance(x, np.number | np.bool_) else x for x in (a, b))
        if self.is_loop and a is None and (isinstance(b, Tensor) or is_number(b)):
            return self._pair(None, b, self.stand_in(b, b))
        if all(isinstance(value, Tensor) or is_number(value) for value in (a, b)):
            return self._pair(a, b, self.stand_in(a, b, may_widen))
        if type(a) is type(b) is list:
            left, right = self.first.state.contents(a), self.second.state.contents(b)
            return self._copy(self._lists(list(left.values()), list(right.values())), a, b)
        # An object that is older than the region has an identity, which a copy would lose.
        is_old = id(a) in self.before.objects and id(b) in self.before.objects
        if type(a) is type(b) and (isinstance(a, tuple | dict) or not (is_old or callable(a))):
            first, second = _parts_of(a, self.first.state), _parts_of(b, self.second.state)
            if first is not None and second is not None and first.keys() == second.keys():
                made = _rebuild(a, first, lambda k: self._values(first[k], second[k], may_widen))
                return made if isinstance(a, tuple) else self._copy(made, a, b)
        raise self._mismatch("structure", a, b)

    def _copy(self, made: Any, *originals: Any) -> Any:
        self.copied += [(made, each) for each in originals if id(each) in self.before.objects]
        return made

    def watch_copies(self, now: Snapshot) -> None:
        """`now` has all that the code can still reach. An original beyond that may be forgotten."""
        for made, original in self.copied:
            if id(original) in now.objects or id(original) in self.trace.outside.objects:
                for each in (made, original):
                    is_container = isinstance(each, list | dict)
                    holder = Holder(each if is_container else getattr(each, "__dict__", each))
                    self.trace.copies.append((holder, holder.read(), self.place))

    def _lists(self, a: list[Any], b: list[Any]) -> list[Any]:
        if len(a) == len(b) and not any(isinstance(item, Items) for item in a + b):
            return [self._values(x, y) for x, y in zip(a, b, strict=True)]
        start = _shared_start(a, b)
        if start == len(a) == len(b):
            return a
        start = next((i for i, item in enumerate(a[:start]) if isinstance(item, Items)), start)
        elements = [element_of(item) for item in a[start:] + b[start:]]
        return [*a[:start], self._pair(a[start:], b[start:], self.items(elements))]

    def items(self, elements: list[Any]) -> Items:
        """Stands for any number of values like these."""
        return Items(self.trace, functools.reduce(self._element, elements, elements[0]))

    def _element(self, a: Any, b: Any) -> Any:
        if type(a) is type(b) is tuple and len(a) == len(b):
            return tuple(map(self._element, a, b))
        if not (isinstance(b, Tensor) or is_number(b) or type(b) is tuple):
            raise Mismatch(f"gains {self._describe(b)}, not a tensor or a number, in")
        if tuple in (type(a), type(b)) or isinstance(a, Tensor) != isinstance(b, Tensor):
            raise self._mismatch("structure", a, b)
        return self.stand_in(a, b)

    def stand_in(self, a: Any, b: Any, may_widen: bool = False) -> Any:
        """A new tensor or number, of a type that suits both."""
        builder = self.trace
        if is_number(a) and is_number(b):
            return builder.either(a, b)
        if is_number(a) or is_number(b):
            number, tensor = (a, b) if is_number(a) else (b, a)
            kind = builder.type_of(tensor)
            # A sum or a product that starts from a constant takes its shape from the first term.
            is_start = type(number) is not Number and (
                number == 0 or (self.is_loop and number is a)
            )
            if kind.shape and not (may_widen and is_start):
                raise self._mismatch("rank", a, b)
            if not _can_hold(kind, widest_kind(number)):
                raise self._mismatch("dtype", a, b)
            return builder.either(tensor, tensor)
        first, second = builder.type_of(a), builder.type_of(b)
        if first.dtype != second.dtype:
            raise self._mismatch("dtype", a, b)
        if len(first.shape) != len(second.shape):
            raise self._mismatch("rank", a, b)
        return builder.either(a, b)

    def _mismatch(self, aspect: str, a: Any, b: Any) -> Mismatch:
        both = f"{self._describe(a)} against {self._describe(b)}"
        return Mismatch(f"differs in {aspect} ({both}) {self.paths} of")

    def _describe(self, value: Any) -> str:
        if isinstance(value, Tensor):
            return f"a tensor of {self.trace.type_of(value)}"
        if isinstance(value, Number):
            return f"a Python {widest_kind(value).__name__}"
        if value is None or isinstance(value, str | int | float):
            return repr(value)
        size = f" of {len(value)}" if isinstance(value, tuple | list | dict) else ""
        return f"a {type(value).__name__}{size}"


def handed_over(trace: Trace, value: Any, joined: Any) -> Any:
    """The operand by which a path gives one side of a pair. It may add steps to the region."""
    if value is MISSING:
        return None
    if isinstance(joined, Items):
        return pack(trace, value if isinstance(value, list) else [value])
    if is_number(value) and isinstance(joined, Tensor):
        dtype, shape = trace.type_of(joined)
        sizes = tuple(1 if size is None else size for size in shape)
        return trace.compute("library", "sot.full", (sizes, value, dtype), {})
    return trace.operand(value)


def _can_hold(kind: TensorType, number: type) -> bool:
    if kind.dtype == "bool":
        return number is bool
    return number is not float or "int" not in kind.dtype


def _shared_start(a: list[Any], b: list[Any]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((i for i, (x, y) in pairs if x is not y), min(len(a), len(b)))


def _are_equal_constants(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if type(a) is types.MethodType:
        return a.__func__ is b.__func__ and a.__self__ is b.__self__
    return isinstance(a, int | float | complex | str | bytes | range) and repr(a) == repr(b)


def _parts_of(value: Any, state: Snapshot) -> Contents | None:
    """What a value is made of, or None if it cannot be taken apart."""
    if isinstance(value, tuple):
        return dict(enumerate(value))
    if isinstance(value, list | dict):
        return state.contents(value)
    if not has_state(value) or isinstance(value, Items):
        return None
    return state.contents(value) | state.contents(getattr(value, "__dict__", {}))


def _rebuild(like: Any, parts: Contents, make: Callable[[Any], Any]) -> Any:
    new = {key: make(key) for key in parts}
    if isinstance(like, tuple):
        return tuple.__new__(type(like), new.values())
    result = copy.copy(like)
    if isinstance(like, list | dict):
        Holder(result).write(new)
    else:
        for name, part in new.items():
            object.__setattr__(result, name, part)
    return result
