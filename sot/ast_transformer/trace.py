"""One run of a rewritten function on placeholders: what it knows beyond the program's steps."""

from __future__ import annotations

import collections
import contextlib
import inspect
import types
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._cfast.machine.guards import instance_dict
from ..program.arrays import constant
from ..program.builder import MARK, Builder, current_builder
from ..program.errors import is_ours, refusal, user_place
from ..program.placeholders import Placeholder
from ..program.steps import Place, Step, Value
from ..tensor.core import Size, Tensor
from .convert import convert, is_rewritten
from .kinds import SEQUENCES, has_state, is_standard, is_users_function
from .lists import has_items, pack
from .names import Use, Uses, merge, reads_any_attribute, uses_in
from .outside import Outside
from .queries import Query
from .state import Contents, Holder, Snapshot, changed_keys, globals_of
from .volatile import named_volatile

_MAX_NESTING = 100
_MAX_BYTES_AT_A_BRANCH = 1 << 20  # of an array from outside, which is hashed at each one
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# These call the user's code.
_MODELS = ("sot.nn.", "sot.vision.", "sot.static.nn", "sot.distribution.", "sot.amp")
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
    def __init__(self, runtime: types.ModuleType, wrappers: Wrappers, is_saving: bool) -> None:
        super().__init__()
        self.runtime, self.wrappers, self.is_saving = runtime, wrappers, is_saving
        self.at_the_end = contextlib.ExitStack()
        self.has_free_sizes = False  # among its arguments
        self.outside = Outside()
        self.originals: dict[int, Any] = {}  # of the arguments' containers, by their copies
        self.roots: dict[Any, Any] = {}  # what was found by no path from the call's own roots
        self.uses: Uses = {}  # of all the names that the code which ran mentions
        self.reads_any_attribute = False
        self.volatile: tuple[str, Place | None] | None = None  # a result that no guard can check
        self.queries: list[Query] = []
        # By id, each optimiser or schedule that the program calls, and its state at that time.
        self.delegated: dict[int, tuple[Any, Snapshot, Place | None]] = {}
        self.draw: Place | None = None  # the first of a random number by Python or NumPy
        self.seeded: set[int] = set()  # the ids of the generators that the call has seeded
        self.loops = 0  # how many of the open regions are loops
        self.changed_in_region: dict[int, Place | None] = {}  # outside containers, by their ids
        self.stored: set[tuple[Any, Any]] = set()  # holders' keys, and where the program stores
        self.rewritten: set[int] = set()  # the ids of the lists that the program stores whole
        self.handlers: list[Callable[[], Any]] = []  # what each open `try` catches
        self.copies: list[tuple[Holder, Contents, Place | None]] = []  # which must stay so
        self.lost: dict[Any, Lost] = {}
        self.optional: dict[int, Any] = {}  # by id, the values that may be None at run time
        self.extended: set[int] = set()  # the ids of the lists that the program appends to
        self.unsure: dict[int, Any] = {}  # and those that may be unbound
        self.advances: collections.Counter[int] = collections.Counter()  # by an iterator's id
        self.unconverted: dict[types.CodeType, OSError] = {}
        self.entered: set[tuple[types.CodeType, int]] = set()  # each with the id of its globals
        self._changes: dict[Any, dict[Any, tuple[Any, Any]]] = {}

    # Functions

    def converted(self, function: types.FunctionType) -> types.FunctionType:
        """The rewritten function, or the same one if it must not or need not be rewritten."""
        code = function.__code__
        if is_rewritten(function) or code in self.unconverted or not _may_branch(function):
            return function
        if (code, id(function.__globals__)) not in self.entered:
            self.entered.add((code, id(function.__globals__)))
            merge(self.uses, uses_in(code))
            self.reads_any_attribute |= is_users_function(function) and reads_any_attribute(
                code, True
            )
            names = list(globals_of(function))
            self.roots.update({holder.key: holder for holder in names})
            self.outside.extend(names)
        if code in self.wrappers.excluded or code.co_flags & _ASYNC:
            return self._as_it_is(function)
        try:
            return convert(function, self.runtime)
        except OSError as error:  # which only matters if it turns out to branch on a tensor
            self.unconverted[code] = error.with_traceback(None)
            return self._as_it_is(function)

    def _as_it_is(self, function: types.FunctionType) -> types.FunctionType:
        self.reads_any_attribute |= reads_any_attribute(function.__code__, is_rewritten=False)
        if volatile := named_volatile(function):
            self.note_volatile(f"`{volatile.__name__}()`")
        return function

    def note_volatile(self, what: str) -> None:
        """The trace will hold a result that is good for this call alone."""
        self.refuse_in_a_loop(what)
        self.volatile = self.volatile or (what, user_place())

    def note_later(self, function: Callable[..., None], *args: Any) -> None:
        if not self.is_saving:
            self.compute("call", function, *self.built((args, {})), self.grad_mode)

    def refuse_in_a_loop(self, what: str) -> None:
        if self.loops:
            reason = f"{what} would be the same in every turn of a loop that depends on a tensor:"
            raise refusal(reason, "Use sot's own functions, or take it before the loop")

    def refuse_truth(self, what: str) -> NoReturn:
        place = user_place()
        for code, error in self.unconverted.items():
            if place and (code.co_filename, code.co_name) == (place.filename, place.function):
                raise refusal(f"the truth of {what} is needed, but {error}", "Do so")
        super().refuse_truth(what)

    def read_global(self, table: dict[str, Any], name: str) -> None:
        holder = Holder(table, name)
        self.uses[name], self.roots[holder.key] = Use.READ, holder
        self.outside.extend([holder])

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
        """Of the objects whose changes can be noticed, but neither undone nor joined."""
        return [
            (x, self._fingerprint(x))
            for key, x in state.objects.items()
            if isinstance(x, _UNJOINABLE) and not (key in self.outside.objects and _is_large(x))
        ]

    def _fingerprint(self, value: Any) -> Any:
        if isinstance(value, Iterator):
            return self.advances[id(value)]
        return hash(value.tobytes()) if isinstance(value, np.ndarray) else list(map(id, value))

    def check_untouched(self, prints: list[tuple[Any, Any]], place: Place | None) -> None:
        for value, before in prints:
            if self._fingerprint(value) == before:
                continue
            if id(value) in self.outside.objects and not self.is_traced(_members(value)):
                self.changed_in_region[id(value)] = place  # a side effect, unless it is read too
            else:
                reason = f"a tensor decides whether this changes a {type(value).__name__}:"
                raise refusal(reason, "Keep that state in a tensor, a list or a dict", place)

    def check_copies(self) -> None:
        """A join copies a container that a tensor chooses, which is right only if none changes."""
        for holder, contents, place in self.copies:
            if changed_keys(contents, holder.read()):
                reason = (
                    "a tensor decides which container a name refers to, and one is then changed:"
                )
                raise refusal(reason, "Change it within each arm", place)

    # Values

    def owns(self, holder: Holder) -> bool:
        return holder.key in self.outside.holders

    def changes(self, holder: Holder) -> dict[Any, tuple[Any, Any]]:
        """What the finished call did to a holder from outside, beyond what the program does."""
        if holder.key not in self._changes:
            self._changes[holder.key] = self.outside.changes(holder)
        return self._changes[holder.key]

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
            elif isinstance(part, (dict, *SEQUENCES)):
                pending += (state.contents(part) if state else Holder(part).read()).values()
            elif has_state(part) and id(part) not in self.outside.objects:
                pending += [instance_dict(part), *Holder(part).read().values()]
            else:
                yield part

    def is_traced(self, value: Any, state: Snapshot | None = None) -> bool:
        """Whether it is or holds something that exists only when the program runs."""
        return any(
            MARK.search(leaf) if issubclass(type(leaf), str) else self.is_stand_in(leaf)
            for leaf in self.leaves(value, state)
        )

    def can_show(self, value: Any) -> bool:
        """Whether its text is only known when the program runs, and holds no mark yet."""
        leaves = self.leaves(value, None)
        return any(isinstance(leaf, Tensor) or self.is_stand_in(leaf) for leaf in leaves)

    def built(self, value: Any) -> Any:
        """The operand from which the program makes this Python value."""
        if issubclass(type(value), str) and MARK.search(value):
            return self._text(value)
        if isinstance(value, Tensor) or self.is_stand_in(value):
            operand = self.operand(value)
            if isinstance(value, Placeholder) and id(vars(value)) not in self.outside.objects:
                self._store_attributes(value)
            is_sure = self.may_be_none(value) or id(value) not in self.unsure
            return operand if is_sure else self.compute("bound", operand)
        is_array = type(value) is np.ndarray
        if is_array and (self.is_saving or id(value) not in self.outside.objects):
            return constant(self, value)
        is_mutable = is_array or isinstance(value, (dict, set, *SEQUENCES)) or has_state(value)
        if is_mutable and id(value) in self.outside.objects and not isinstance(value, tuple):
            return self.capture(self.originals.get(id(value), value))
        if has_items(value):
            return self.compute("list", pack(self, value))
        items: Any = None
        if isinstance(value, dict):
            items = {key: self.built(item) for key, item in value.items()}
        elif isinstance(value, (tuple, *SEQUENCES)):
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
        pieces = [Value(int(part)) if i % 2 else part for i, part in enumerate(parts) if part]
        return self.compute("join", tuple(pieces))


def _is_large(value: Any) -> bool:
    return getattr(value, "nbytes", 0) > _MAX_BYTES_AT_A_BRANCH


def _members(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, set | collections.deque) else ()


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
