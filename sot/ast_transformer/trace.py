"""One run of a rewritten function on placeholders: what it knows beyond the program's steps."""

from __future__ import annotations

import collections
import inspect
import types
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._cfast.guards import instance_dict
from ..program.builder import MARK, Builder, current_builder
from ..program.errors import is_ours, refusal, user_place
from ..program.placeholders import Placeholder
from ..program.steps import Place, Step, Value
from ..tensor.core import Size, Tensor
from .convert import convert, is_rewritten
from .lists import has_items, pack
from .state import Holder, Snapshot, globals_of, has_state, is_standard, names_in

_MAX_NESTING = 100
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_MODELS = ("sot.nn.", "sot.vision.", "sot.static.nn")  # which call the user's code
_UNJOINABLE = (set, collections.deque, bytearray, np.ndarray, Iterator)


class Lost(NamedTuple):
    """A variable that had to be unbound, and the error for reading it."""

    holder: Holder
    reason: str
    advice: str
    place: Place | None


class Wrappers(NamedTuple):
    """What the entry points have done to functions."""

    unwrap: Callable[[Any], Any]  # gives the plain callable behind a converted one
    excluded: Container[types.CodeType]  # by `not_to_static`


class Trace(Builder):
    def __init__(self, runtime: types.ModuleType, wrappers: Wrappers) -> None:
        super().__init__()
        self.runtime, self.wrappers = runtime, wrappers
        self.outside = Snapshot(())  # the state that is older than the call, as it was
        self.originals: dict[int, Any] = {}  # of the arguments' containers, by their copies
        self.roots: dict[Any, Any] = {}  # what was found by no path from the call's own roots
        self.names: set[str] = set()  # all that the code which ran mentions
        self.handlers: list[Callable[[], Any]] = []  # what each open `try` catches
        self.lost: dict[Any, Lost] = {}
        self.optional: dict[int, Any] = {}  # by id, the values that may be None at run time
        self.extended: set[int] = set()  # the ids of the lists that the program appends to
        self.unsure: dict[int, Any] = {}  # and those that may be unbound
        self.advances: collections.Counter[int] = collections.Counter()  # by an iterator's id
        self.unconverted: dict[types.CodeType, OSError] = {}
        self._entered: set[tuple[types.CodeType, int]] = set()

    # Functions

    def converted(self, function: types.FunctionType) -> types.FunctionType:
        """The rewritten function, or the same one if it must not or need not be rewritten."""
        code = function.__code__
        if is_rewritten(function) or code in self.unconverted or not _may_branch(function):
            return function
        if (code, id(function.__globals__)) not in self._entered:
            self._entered.add((code, id(function.__globals__)))
            self.names |= names_in(code)
            names = list(globals_of(function))
            self.roots.update({holder.key: holder for holder in names})
            self.outside.extend(names)
        if code in self.wrappers.excluded or code.co_flags & _ASYNC:
            return function
        try:
            return convert(function, self.runtime)
        except OSError as error:  # which only matters if it turns out to branch on a tensor
            self.unconverted[code] = error.with_traceback(None)
            return function

    def refuse_truth(self, what: str) -> NoReturn:
        place = user_place()
        for code, error in self.unconverted.items():
            if place and (code.co_filename, code.co_name) == (place.filename, place.function):
                raise refusal(f"the truth of {what} is needed, but {error}", "Do so")
        super().refuse_truth(what)

    def add_root(self, value: Any) -> None:
        if id(value) not in self.outside.objects:
            self.roots[id(value)] = value
            self.outside.extend([value])

    # Regions

    def open_region(self, place: Place | None) -> list[Step]:
        if len(self.regions) > _MAX_NESTING:
            reason = (
                f"branches on tensors nest over {_MAX_NESTING} deep, as endless recursion does:"
            )
            raise refusal(reason, "Write the recursion as a `while` loop", place)
        return super().open_region(place)

    def raise_later(self, error: BaseException) -> None:
        for kinds in self.handlers:
            if isinstance(error, kinds()):
                reason = "a tensor decides whether to raise this, and `except` would catch it:"
                raise refusal(reason, "Test the condition with `if` instead")
        self.compute("raise", type(error), self.built(error.args), self.built(vars(error)))

    def fingerprints(self, state: Snapshot) -> list[tuple[Any, Any]]:
        """Of the call's own objects whose changes can be noticed, but neither undone nor joined."""
        own = (x for key, x in state.objects.items() if key not in self.outside.objects)
        return [(x, self._fingerprint(x)) for x in own if isinstance(x, _UNJOINABLE)]

    def _fingerprint(self, value: Any) -> Any:
        if isinstance(value, Iterator):
            return self.advances[id(value)]
        return hash(value.tobytes()) if isinstance(value, np.ndarray) else list(map(id, value))

    def check_untouched(self, prints: list[tuple[Any, Any]], place: Place | None) -> None:
        for value, before in prints:
            if self._fingerprint(value) != before:
                reason = f"a tensor decides whether this changes a {type(value).__name__}:"
                raise refusal(reason, "Keep that state in a tensor, a list or a dict", place)

    # Values

    def owns(self, holder: Holder) -> bool:
        return holder.key in self.outside.holders

    def may_be_none(self, value: Any) -> bool:
        return id(value) in self.optional

    def leaves(self, value: Any, state: Snapshot | None) -> Iterator[Any]:
        pending, seen = [value], set()
        for part in pending:
            if id(part) in seen:
                continue
            seen.add(id(part))
            if isinstance(part, tuple):
                pending += part
            elif isinstance(part, list | dict):
                pending += (state.contents(part) if state else Holder(part).read()).values()
            elif has_state(part) and id(part) not in self.outside.objects:
                pending += [instance_dict(part), *Holder(part).read().values()]
            else:
                yield part

    def is_traced(self, value: Any, state: Snapshot | None = None) -> bool:
        """Whether it is or holds something that exists only when the program runs."""
        return any(
            MARK.search(leaf) if type(leaf) is str else self.is_stand_in(leaf)
            for leaf in self.leaves(value, state)
        )

    def can_show(self, value: Any) -> bool:
        """Whether its text is only known when the program runs, and holds no mark yet."""
        leaves = self.leaves(value, None)
        return any(isinstance(leaf, Tensor) or self.is_stand_in(leaf) for leaf in leaves)

    def built(self, value: Any) -> Any:
        """The operand from which the program makes this Python value."""
        if type(value) is str:
            return self._text(value)
        if isinstance(value, Tensor) or self.is_stand_in(value):
            operand = self.operand(value)
            if isinstance(value, Placeholder) and id(vars(value)) not in self.outside.objects:
                self._store_attributes(value)
            is_sure = self.may_be_none(value) or id(value) not in self.unsure
            return operand if is_sure else self.compute("bound", operand)
        is_mutable = isinstance(value, list | dict) or has_state(value)
        if is_mutable and id(value) in self.outside.objects and not isinstance(value, tuple):
            return self.capture(self.originals.get(id(value), value))
        if has_items(value):
            return self.compute("list", pack(self, value))
        items: Any = None
        if isinstance(value, dict):
            items = {key: self.built(item) for key, item in value.items()}
        elif isinstance(value, tuple | list):
            items = (tuple if isinstance(value, tuple) else list)(map(self.built, value))
        if type(value) in (tuple, list, dict):
            return items
        if not self.can_show(value):
            return value
        attributes = Holder(value).read() if items is None else {}
        attributes |= instance_dict(value) or {}
        built = {name: self.built(part) for name, part in attributes.items()}
        cls = Size if isinstance(value, Size) else type(value)
        return self.compute("instance", cls, items, built)

    def _store_attributes(self, tensor: Placeholder) -> None:
        """Give the real tensor the attributes that the user gave its placeholder."""
        attributes, tensor.__dict__ = vars(tensor), {}  # one of them may lead back to the tensor
        try:
            for name, part in attributes.items():
                self.compute("store", tensor, name, self.built(part))
        finally:
            tensor.__dict__ = attributes

    def _text(self, text: str) -> Any:
        parts = MARK.split(text)
        if len(parts) == 1:
            return text
        pieces = [Value(int(part)) if i % 2 else part for i, part in enumerate(parts) if part]
        return self.compute("join", tuple(pieces))


def _may_branch(function: types.FunctionType) -> bool:
    """Libraries' own functions are called as they are, unless they go on to call the user's."""
    module = str(function.__globals__.get("__name__"))
    if is_ours(function.__code__.co_filename):
        if module.startswith(_MODELS) and not module.startswith("sot.nn.functional"):
            return True
    elif not is_standard(module):
        return True
    wrapped = vars(function).get("__wrapped__")
    return callable(wrapped) and (type(wrapped) is not type(function) or _may_branch(wrapped))


def current_trace() -> Trace | None:
    builder = current_builder()
    return builder if isinstance(builder, Trace) else None


def note_advance(iterable: Any) -> None:
    if isinstance(iterable, Iterator) and (trace := current_trace()):
        trace.advances[id(iterable)] += 1


def needed_trace() -> Trace:
    trace = current_trace()
    assert trace is not None, "only a trace has traced values"
    return trace
