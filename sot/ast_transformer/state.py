"""Python's mutable state, so that both arms of a branch can be traced from the same one."""

from __future__ import annotations

import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._cfast.machine.guards import instance_dict
from .._missing import MISSING
from ..program.errors import is_ours
from ..program.functions import store
from ..program.numbers import Number
from ..tensor.core import Tensor
from .kinds import (
    MAX_ITEMS,
    SEQUENCES,
    has_state,
    is_users,
    is_users_function,
    slots_of,
    view_of,
)
from .names import imports_in, uses_in
from .rewrite import RUNTIME

_MAX_HOLDERS = 50_000
_LEAVES = frozenset({type(None), bool, int, float, complex, str, bytes, Number})

Contents = dict[Any, Any]


class Holder(NamedTuple):
    """A list, deque, dict or class, an object with slots, a cell, or one name in a module."""

    target: Any
    name: str | None = None  # of the variable

    @property
    def key(self) -> tuple[int, str | None]:
        return id(self.target), self.name if isinstance(self.target, dict) else None

    def read(self) -> Contents:
        target = self.target
        if isinstance(target, SEQUENCES):
            return dict(enumerate(target))
        if isinstance(target, type):
            return {name: x for name, x in vars(target).items() if _is_class_data(name, x)}
        if isinstance(target, types.CellType):
            try:
                return {None: target.cell_contents}
            except ValueError:
                return {}
        if not isinstance(target, dict):
            slots = (name for name in slots_of(type(target)) if hasattr(target, name))
            return {name: getattr(target, name) for name in slots}
        if self.name is None:
            return dict(target.items())
        return {self.name: target[self.name]} if self.name in target else {}

    def write(self, contents: Contents) -> None:
        changed = changed_keys(self.read(), contents)
        if not isinstance(self.target, SEQUENCES):
            for key in changed:
                store(self.target, key, contents.get(key, MISSING))
        elif changed:
            store(self.target, slice(0, None), contents.values())


def changed_keys(old: Contents, new: Contents) -> list[Any]:
    return [key for key in old | new if old.get(key, MISSING) is not new.get(key, MISSING)]


def _is_class_data(name: str, member: Any) -> bool:
    return not (name.startswith("__") or hasattr(type(member), "__get__"))


def globals_of(function: types.FunctionType) -> Iterator[Holder]:
    """The globals that a user's function names, and what it names in the user's modules."""
    if is_ours(function.__code__.co_filename):
        return
    names = sorted(filter(str.isidentifier, uses_in(function.__code__)))
    yield from (Holder(function.__globals__, name) for name in names)
    found = [*map(function.__globals__.get, names), *_imported_by(function)]
    seen = set()
    for module in found:
        if isinstance(module, types.ModuleType) and id(module) not in seen:
            seen.add(id(module))
            if is_users((table := vars(module)).get("__name__")):
                yield from (Holder(table, name) for name in names if name in table)
                found += map(table.get, names)


def _imported_by(function: types.FunctionType) -> Iterator[Any]:
    """The modules that its own `import` statements may have meant."""
    parts = str(function.__globals__.get("__package__") or "").split(".")
    packages = [".".join(parts[:count]) for count in range(len(parts) + 1)]
    for name in imports_in(function.__code__):
        for package in packages:
            yield sys.modules.get(f"{package}.{name}".strip("."))
        yield sys.modules.get(name.partition(".")[0])


def cells_of(function: types.FunctionType) -> Iterator[Holder]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if name != RUNTIME:
            yield Holder(cell, name)


class Snapshot:
    """The contents of every holder that can be reached from some roots."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self.holders: dict[Any, tuple[Holder, Contents]] = {}
        self.objects: dict[int, Any] = {}
        self.extend(roots)

    def extend(self, roots: Iterable[Any]) -> None:
        pending = list(roots)
        for value in pending:
            if type(value) is Holder:
                if value.key not in self.holders and len(self.holders) < _MAX_HOLDERS:
                    self.holders[value.key] = value, (contents := value.read())
                    pending += contents.values()
            elif type(value) not in _LEAVES and id(value) not in self.objects:
                self.objects[id(value)] = value
                pending += _parts(value)
                # The tensors of a data set must not use up the holders.
                if isinstance(value, Tensor) and (vars(value) or len(self.objects) < MAX_ITEMS):
                    pending.append(vars(value))

    def again(self) -> Snapshot:
        """The same holders as they are now, and whatever they have come to hold."""
        return Snapshot(holder for holder, _ in self.holders.values())

    def restore(self) -> None:
        for holder, contents in self.holders.values():
            holder.write(contents)

    def contents(self, target: Any) -> Contents:
        found = self.holders.get(Holder(target).key)
        return found[1] if found else Holder(target).read()


def _parts(value: Any) -> Iterator[Any]:
    cls = type(value)
    if issubclass(cls, (dict, tuple, *SEQUENCES)) and len(value) <= MAX_ITEMS:
        yield from value if isinstance(value, tuple) else [Holder(value)]
    elif cls is types.FunctionType:
        yield from (*cells_of(value), value.__defaults__, value.__kwdefaults__)
        if is_users_function(value) and vars(value):
            yield vars(value)
    elif cls is types.MethodType:
        yield from (value.__self__, value.__func__)
    elif issubclass(cls, type):
        if is_users(value.__module__):
            yield from (Holder(value), *value.__bases__)
    elif view := view_of(value):
        yield view(value)
    if has_state(value):
        yield from (instance_dict(value), cls)
        if slots_of(cls):
            yield Holder(value)
