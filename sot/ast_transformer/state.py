"""Python's mutable state, so that both arms of a branch can be traced from the same one."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._cfast.guards import instance_dict
from .._cfast.instructions import MISSING
from ..nn.hooks import Hooks
from ..nn.layer import Layer
from ..program.errors import is_ours
from ..program.functions import store
from ..program.numbers import Number
from ..tensor.core import Tensor
from .rewrite import RUNTIME
from .source import nested_code

MAX_ITEMS = 10_000  # a larger container is data, and is not looked into
_MAX_HOLDERS = 50_000
_LEAVES = frozenset({type(None), bool, int, float, complex, str, bytes, Number})

Contents = dict[Any, Any]


class Holder(NamedTuple):
    """A list, a dict, an object with slots, a variable's cell, or one name in a module."""

    target: Any
    name: str | None = None  # of the variable

    @property
    def key(self) -> tuple[int, str | None]:
        return id(self.target), self.name if isinstance(self.target, dict) else None

    def read(self) -> Contents:
        target = self.target
        if isinstance(target, list):
            return dict(enumerate(target))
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
        if not isinstance(self.target, list):
            for key in changed:
                store(self.target, key, contents.get(key, MISSING))
        elif changed:
            self.target[:] = contents.values()


def changed_keys(old: Contents, new: Contents) -> list[Any]:
    return [key for key in old | new if old.get(key, MISSING) is not new.get(key, MISSING)]


def slots_of(cls: type) -> list[str]:
    return [
        name
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if type(member) is types.MemberDescriptorType
    ]


def is_standard(module: object) -> bool:
    """Whether this names NumPy or a module of the standard library."""
    top = str(module).partition(".")[0]
    if top not in sys.stdlib_module_names:
        return top == "numpy"
    # A user's own `code.py` or `random.py` has such a name too.
    path = getattr(sys.modules.get(top), "__file__", None)
    return path is None or path.startswith(types.__file__.removesuffix("types.py"))


def has_state(value: Any) -> bool:
    """Whether this is an object whose attributes belong to the program that is being traced."""
    cls = type(value)
    if cls is types.SimpleNamespace:
        return True
    if isinstance(value, Layer | Hooks):
        return True
    is_sot = str(cls.__module__).partition(".")[0] == "sot"
    return not (is_sot or isinstance(value, Tensor | type) or is_standard(cls.__module__))


def names_in(code: types.CodeType) -> set[str]:
    """The attributes and globals that the code may read."""
    parts = (code, *nested_code(code))
    strings = (item for part in parts for item in part.co_consts if type(item) is str)
    return {name for part in parts for name in part.co_names}.union(strings)


def globals_of(function: types.FunctionType) -> Iterator[Holder]:
    """The globals that a user's function names, and what it names in the user's modules."""
    if is_ours(function.__code__.co_filename):
        return
    names = sorted(filter(str.isidentifier, names_in(function.__code__)))
    yield from (Holder(function.__globals__, name) for name in names)
    for name in names:
        module = function.__globals__.get(name)
        if not isinstance(module, types.ModuleType) or is_standard(module.__name__):
            continue
        if not is_ours(vars(module).get("__file__") or ""):
            yield from (Holder(vars(module), name) for name in names if name in vars(module))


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
    if isinstance(value, list | dict | tuple) and len(value) <= MAX_ITEMS:
        yield from value if isinstance(value, tuple) else [Holder(value)]
    elif type(value) is types.FunctionType:
        yield from cells_of(value)
    elif type(value) is types.MethodType:
        yield from (value.__self__, value.__func__)
    elif type(value) is functools.partial:
        yield from (value.func, value.args, value.keywords)
    if has_state(value):
        yield instance_dict(value)
        if slots_of(type(value)):
            yield Holder(value)
