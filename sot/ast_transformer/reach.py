"""Finds all that a traced call may have read, and a path to each thing from the call's roots.

The walk goes by names. An attribute or a variable counts as read if any code that may have run
loads its name. Rewritten code reports its names as it runs. Properties, operators and callbacks run
as they are, so the walk adds the names of each function that it comes to, and starts again.
"""

from __future__ import annotations

import builtins
import dataclasses
import functools
import types
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._cfast.machine.guards import class_attribute, instance_dict, slot_offset
from .._classes import is_static_type
from .._missing import MISSING
from ..guards.recorder import Guards
from ..guards.sources import Source
from ..nn.layer import Layer
from ..nn.parameter import Parameter
from ..tensor.core import Tensor
from .kinds import (
    BUFFERS,
    CONSTANTS,
    MAX_ITEMS,
    SEQUENCES,
    SINGLETONS,
    has_state,
    is_standard,
    is_users,
    is_users_function,
    slots_of,
    view_of,
)
from .names import Use, merge, reads_any_attribute, uses_in
from .state import Holder, globals_of
from .trace import Trace
from .training import DELEGATED_METHODS, check_unconverted
from .volatile import named_volatile

_PLAIN_DATA = (*CONSTANTS, *SINGLETONS, *SEQUENCES, *BUFFERS, tuple, dict, set, types.CellType)
# What a layer's own methods read, however it is that they are called.
_OF_EVERY_LAYER = frozenset({"_sot_hooks", "_sot_items", "training"})
_LISTING_MEMBERS = frozenset({"_sub_layers", "_modules", "_parameters", "_buffers", "_sot_members"})
# An optimiser's own books. Its steps change them, so a guard on one would fail on every call.
_OF_STEPS = frozenset(
    {"_as_planned", "_batches", "_layout", "_present", "_states", "_steps", "_unused", "_watched"}
)
_NEVER_CALLED = frozenset(
    [
        "__init__",
        "__new__",
        "__del__",
        "__init_subclass__",
        "__set_name__",
        "__class_getitem__",
        "__dir__",
        "__reduce__",
        "__reduce_ex__",
        "__getstate__",
        "__setstate__",
        "__subclasshook__",
        "__annotate__",
        "__annotate_func__",
    ]
)
# The only state that is followed within Python's own modules, whose other names may be patched.
_OF_THE_PROCESS = frozenset({"environ", "getenv", "argv", "path"})
_SETTINGS = ("os", "sot._flags")  # modules whose functions look up what the user has set
_MAX_NODES = 100_000  # past which only what the code may have read is followed

Read = Callable[[Source], Source]


@dataclasses.dataclass(eq=False)
class Node:
    value: Any
    name: str
    parent: Node | None
    read: Read  # from the parent's source
    use: Use
    is_argument: bool = False
    is_fixed: bool = False  # a function or a class of a library's, of which only identity matters
    is_method: bool = False
    source: Source | None = None


class Walk:
    """The last two of the guards' roots are the call's arguments."""

    def __init__(self, trace: Trace, guards: Guards, parameter_names: Sequence[str]) -> None:
        self.trace, self.guards, self.parameter_names = trace, guards, parameter_names
        self._studied = {code for code, _ in trace.entered}
        self._has_learnt = True
        while self._has_learnt:
            self._has_learnt = False
            self.nodes: list[Node] = []
            self.first: dict[int, Node] = {}  # by the id of the value
            self.tables: list[Node] = []  # of attributes, in which a new one may hide the class's
            self.changed: list[str] = []  # the names of what the call both changes and depends on
            self._classes: set[type] = set()
            self._from_roots()

    def _from_roots(self) -> None:
        guards = self.guards
        roots = [
            Node(root.value, root.label, None, _giving(root), Use.READ, root in guards.roots[-2:])
            for root in reversed(guards.roots)
        ]
        self._from(roots[:2])
        self._from(roots[2:])
        self._from([Node(builtins, "builtins", None, _giving(guards.constant(builtins)), Use.READ)])
        for root in list(self.trace.roots.values()):
            if isinstance(root, Holder):
                table = Node(root.target, "", None, _giving(guards.constant(root.target)), Use.NONE)
                self.first.setdefault(id(root.target), table)
                use = self.trace.uses.get(str(root.name), Use.READ)
                self._from(list(self._item(table, root, root.name, str(root.name), use)))
            elif id(root) not in self.first:
                source = guards.call(weakref.ref(root))
                self._from([Node(root, type(root).__name__, None, _giving(source), Use.READ)])

    def _from(self, nodes: list[Node]) -> None:
        for node in nodes:
            if node.use is Use.WRITTEN and not _is_plain_data(node.value):
                node.use = Use.READ  # the write runs its own code
            self.nodes.append(node)
            first = self.first.get(id(node.value))
            if first is None or node.use > first.use or is_constant(node.value):
                self.first[id(node.value)] = node
                if not node.is_fixed and (node.use or len(nodes) < _MAX_NODES):
                    nodes += self._children(node)

    def _children(self, node: Node) -> Iterator[Node]:
        guards, value, cls = self.guards, node.value, type(node.value)

        def part(read: Read, content: Any) -> Node:
            content = MISSING if content is None else content
            return Node(content, node.name, node, read, node.use, is_method=node.is_method)

        def field(name: str) -> Node:
            return part(functools.partial(guards.field, name=name), getattr(value, name))

        if issubclass(cls, (tuple, dict, *SEQUENCES)):
            if node.is_argument or len(value) <= MAX_ITEMS:
                yield from self._items(node)
        elif cls is types.FunctionType:
            self._study(node)
            yield from map(field, ("__closure__", "__defaults__", "__kwdefaults__"))
        elif cls is types.MethodType:
            yield from map(field, ("__self__", "__func__"))
        elif cls is types.CellType:
            read = functools.partial(guards.field, name="cell_contents")
            yield from self._held(node, Holder(value), None, node.name, read, node.use)
        elif issubclass(cls, types.ModuleType):
            yield from self._of_module(node)
        elif issubclass(cls, type):
            yield from self._of_class(node, value, lambda source: source)
            yield from self._of_class(node, cls, functools.partial(guards.field, name="__class__"))
        elif f"{cls.__module__}".startswith("sot.jit.") and _has_own_attributes(_original(value)):
            yield part(functools.partial(guards.call, _original), _original(value))
        elif view := view_of(value):
            shown = part(functools.partial(guards.call, view), view(value))
            yield from [shown] if shown.value is not MISSING else ()
        if issubclass(cls, SINGLETONS) and not is_users(cls.__module__):
            return
        if issubclass(cls, Tensor) or has_state(value) or _has_own_attributes(value):
            yield from self._attributes(node)

    def _held(
        self, node: Node, holder: Holder, key: Any, name: str, read: Read, use: Use
    ) -> Iterator[Node]:
        """What a holder has under a key, unless the call only changes it, as it does a counter."""
        target, trace = holder.target, self.trace
        use = Use.READ if (holder.key, key) in trace.stored else use
        if isinstance(target, dict):
            value = dict.get(target, key, MISSING)
        elif isinstance(target, type):
            value = class_attribute(target, key, MISSING)
        else:
            value = holder.read().get(key, MISSING)
        if use and (change := trace.changes(holder).get(key)):
            # A switch that the call sets must be set again after somebody else has reset it.
            if use is Use.READ or type(change[0]) in (bool, type(None)):
                self.changed.append(name)
            if isinstance(value, CONSTANTS):
                return
        yield Node(value, name, node, read, use, node.is_argument)

    def _item(self, node: Node, holder: Holder, key: Any, name: str, use: Use) -> Iterator[Node]:
        read = functools.partial(self.guards.dict_item, key=self.guards.constant(key))
        return self._held(node, holder, key, name, read, use)

    def _items(self, node: Node) -> Iterator[Node]:
        value, is_root, guards = node.value, node.parent is None and node.is_argument, self.guards
        if id(value) in self.trace.rewritten:
            node.use = Use.READ
        if not isinstance(value, tuple) and self.trace.changes(Holder(value)):
            if node.use is Use.READ:
                self.changed.append(node.name)
            elif not isinstance(value, dict):
                node.use = Use.NONE  # a log
        elif id(value) in self.trace.extended and node.use is Use.WRITTEN:
            node.use = Use.NONE
        if isinstance(value, dict) and all(map(is_constant_key, value)):
            for key in list(value):
                name = key if is_root else f"{node.name}[{key!r}]"
                if key != "__builtins__":
                    yield from self._item(node, Holder(value), key, name, node.use)
        elif not isinstance(value, tuple | list):
            view = _pairs if isinstance(value, dict) else tuple
            read = functools.partial(guards.call, view)
            yield Node(view(value), node.name, node, read, node.use, node.is_argument)
        else:
            names: Sequence[str] = self.parameter_names if is_root else ()
            is_closure = node.parent and value is getattr(node.parent.value, "__closure__", None)
            if node.parent and is_closure:
                names = node.parent.value.__code__.co_freevars
            for index, item in enumerate(value):
                name = names[index] if index < len(names) else f"{node.name}[{index}]"
                read = functools.partial(guards.sequence_item, index=index)
                use = min(node.use, self.trace.uses.get(name, Use.READ)) if is_closure else node.use
                yield Node(item, name, node, read, use, node.is_argument, is_method=node.is_method)

    def _attributes(self, node: Node) -> Iterator[Node]:
        guards, value, cls = self.guards, node.value, type(node.value)
        is_delegated = id(value) in self.trace.delegated
        is_all_read = (is_record(value) and not is_delegated) or self.trace.reads_any_attribute

        is_listed = isinstance(value, Layer) and not _LISTING_MEMBERS.isdisjoint(self.trace.uses)

        def use_of(name: str, part: Any) -> Use:
            is_built_in = isinstance(value, Layer) and (
                name in _OF_EVERY_LAYER
                or isinstance(part, Layer | Parameter)
                or (is_listed and (part is None or isinstance(part, Tensor)))
            )
            use = self.trace.uses.get(name, Use.NONE)
            is_private = is_delegated and name in _OF_STEPS
            if is_built_in or (is_all_read and not (use or is_private)):
                use = Use.READ
            return min(use, node.use)

        if (attributes := instance_dict(value)) is not None:
            of_keys = node.use if is_listed else Use.NONE
            table = Node(attributes, node.name, node, guards.instance_dict, of_keys)  # type: ignore[arg-type]
            self.first.setdefault(id(attributes), table)
            self.tables += [table] * bool(node.use and not is_delegated)
            holder = Holder(attributes)
            for name in attributes | self.trace.changes(holder):
                use = use_of(name, attributes.get(name))
                yield from self._item(table, holder, name, f"{node.name}.{name}", use)
        if cls is not Tensor and cls is not Parameter:
            yield from self._of_class(node, cls, functools.partial(guards.field, name="__class__"))
        for name in slots_of(cls):
            if (offset := slot_offset(class_attribute(cls, name, None))) >= 0:
                read = functools.partial(guards.field, name=name, offset=offset)
                use = use_of(name, getattr(value, name, None))
                use = Use.NONE if isinstance(value, Tensor) else use
                yield from self._held(node, Holder(value), name, f"{node.name}.{name}", read, use)

    def _of_class(self, node: Node, cls: type, read_class: Read) -> Iterator[Node]:
        """The attributes that the code names, and the special methods, which Python calls."""
        if not node.use or cls in self._classes or is_static_type(cls):
            return
        if isinstance(node.value, type) and is_standard(cls.__module__):
            return
        self._classes.add(cls)
        guards, uses = self.guards, self.trace.uses
        owner = Node(cls, cls.__name__, node, read_class, Use.NONE)
        self.first.setdefault(id(cls), owner)
        if is_users(cls.__module__) and {"getattr", "hasattr"} & uses.keys():
            self.tables.append(
                Node(vars(cls), cls.__name__, owner, functools.partial(guards.call, vars), Use.NONE)
            )
        homes = {name: base for base in reversed(cls.__mro__) for name in vars(base)}
        for name, base in homes.items():
            member = vars(base)[name]
            is_special = name[:2] == "__" == name[-2:]
            is_called = is_special and callable(member) and name not in _NEVER_CALLED
            use = Use.READ if is_called else uses.get(name, Use.NONE)
            is_data = not (is_special or hasattr(type(member), "__get__"))
            if id(node.value) in self.trace.delegated and (
                name in DELEGATED_METHODS or not is_users(base.__module__)
            ):
                continue  # only the program calls it, so what it reads is never out of date
            if is_static_type(base) or not (use or (is_data and is_users(base.__module__))):
                continue
            read = functools.partial(guards.class_attribute, name=name)
            for child in self._held(owner, Holder(base), name, f"{node.name}.{name}", read, use):
                child.is_method = True
                if _is_librarys(member):
                    child.is_fixed = True
                    self._study(child)
                yield child

    def _of_module(self, node: Node) -> Iterator[Node]:
        names, module = vars(node.value), vars(node.value).get("__name__")
        table = Node(names, node.name, node, self.guards.instance_dict, Use.NONE)  # type: ignore[arg-type]
        self.first.setdefault(id(names), table)
        is_lazy = str(module).partition(".")[0] in ("sot", "numpy")  # these gain names as they load
        if node.use and not is_lazy and {"getattr", "hasattr"} & self.trace.uses.keys():
            self.tables.append(table)
        for name in sorted(names.keys() & self.trace.uses.keys()) if node.use else ():
            use, value = self.trace.uses[name], names[name]
            is_opaque = is_standard(module) and not (
                name in _OF_THE_PROCESS or _may_be_patch(value)
            )
            if is_opaque and not callable(value):
                continue
            for child in self._item(table, Holder(names, name), name, f"{node.name}.{name}", use):
                if is_opaque:
                    child.is_fixed = True
                elif _is_librarys(child.value):
                    child.is_fixed = True
                    self._study(child)
                yield child

    def _study(self, node: Node) -> None:
        """Learn what a function reads, since it may have run without being rewritten."""
        function, trace = node.value, self.trace
        function = function.fget if type(function) is property else function
        if not node.use or type(function) is not types.FunctionType:
            return
        code, module = function.__code__, function.__globals__.get("__name__")
        is_setting, is_own = module in _SETTINGS, is_users_function(function)
        if code in self._studied or not (is_own or node.is_method or is_setting):
            return
        self._studied.add(code)
        if is_own:
            check_unconverted(trace, code)
        self._has_learnt |= merge(trace.uses, uses_in(code))
        # Following an installed library's globals would lead through all of that library.
        if is_setting or (is_own and "-packages" not in code.co_filename):
            names = uses_in(code).keys() & function.__globals__.keys()
            holders = [Holder(function.__globals__, name) for name in sorted(names)]
            holders += globals_of(function) if is_own else ()
            trace.roots.update({holder.key: holder for holder in holders})
            trace.reads_any_attribute |= is_own and reads_any_attribute(code, is_rewritten=False)
            self._has_learnt = True
            is_implicit = code.co_name.startswith("__") or not isinstance(
                node.parent and node.parent.value, type | dict
            )
            if is_own and is_implicit and (volatile := named_volatile(function)):
                self.changed.append(f"{volatile.__name__}()")


def is_constant(value: Any) -> bool:
    """Whether its identity does not matter."""
    return issubclass(type(value), (*CONSTANTS, *SINGLETONS, tuple))


def is_constant_key(key: Any) -> bool:
    """Whether a guard may hold on to it and compare it."""
    if isinstance(key, tuple):
        return all(map(is_constant_key, key))
    return not isinstance(key, Tensor | Layer)


def is_record(value: Any) -> bool:
    """Whether an object is no more than its attributes, so that an equal one will do."""
    if isinstance(value, Layer):
        return False
    is_plain = type(value) is types.SimpleNamespace or dataclasses.is_dataclass(value)
    return is_plain or not type(value).__weakrefoffset__


def _is_plain_data(value: Any) -> bool:
    return issubclass(type(value), _PLAIN_DATA) and not is_users(type(value).__module__)


def _may_be_patch(value: Any) -> bool:
    """Whether a name of Python's own has a value that is followed as if it were the user's."""
    is_plain = issubclass(type(value), (*CONSTANTS, *SINGLETONS, types.ModuleType))
    return is_plain or is_users_function(value)


def _is_librarys(value: Any) -> bool:
    """Whether it is a function of Python's, NumPy's or sot's that holds nothing of the user's."""
    value = value.fget if type(value) is property else value
    if type(value) is not types.FunctionType or is_users_function(value):
        return False
    wrapped = vars(value).get("__wrapped__")
    return wrapped is None or _is_librarys(wrapped)


def _has_own_attributes(value: Any) -> bool:
    return is_users_function(value) and bool(vars(value))


def _original(wrapper: Any) -> Any:
    """A converted or translated function has the attributes of this."""
    return getattr(wrapper, "__wrapped__", None)


def _pairs(table: dict[Any, Any]) -> tuple[Any, ...]:
    return tuple(dict.items(table))


def _giving(source: Source) -> Read:
    return lambda _: source
