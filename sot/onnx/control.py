"""Branches and loops as ONNX's `If` and `Loop`, whose subgraphs hand on typed values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from ..graph.symbolic import SymInt
from ..program.numbers import Number, is_number, widest_kind
from ..program.steps import Value
from ..tensor.core import Tensor
from .graph import NotExportable, Subgraph, code_of
from .nodes import BOOL, dtype_of
from .recorder import UNKNOWN, Recorder


class Growing:
    """A list whose length is only known at run time, as an ONNX sequence of things like `item`."""

    def __init__(self, item: Any, name: str = "") -> None:
        if not (isinstance(item, Tensor) or is_number(item)):
            raise NotExportable("a list that grows, and holds more than tensors or numbers")
        self.item, self.name = item, name


class Maybe(NamedTuple):
    """A value that is None on some paths."""

    value: Any
    is_none: Any


def _maybe(value: Any) -> Maybe:
    return value if type(value) is Maybe else Maybe(value, value is None)


def _items(value: Any) -> list[Any]:
    return [value.item] if type(value) is Growing else list(value)


def _is_sequence(value: Any) -> bool:
    return type(value) in (tuple, list, Growing)


def _fresh(g: Recorder, value: Any) -> Any:
    return g.new_number(type(value)) if is_number(value) and type(value) is not Number else value


def like_all(g: Recorder, items: Sequence[Any]) -> Any:
    """A new stand-in for any of the items."""
    item = items[0]
    for other in items:
        item = either(g, _fresh(g, item), other)
    return item


def either(g: Recorder, a: Any, b: Any) -> Any:
    """A new stand-in for one of two values, or the constant that both are."""
    if type(a) is type(b) and type(a) in (bool, int, float, str, type(None)) and a == b:
        return a
    if a is None or b is None or Maybe in (type(a), type(b)):
        present = [x for x in (_maybe(a).value, _maybe(b).value) if x is not None]
        return Maybe(either(g, present[0], present[-1]), g.new_number(bool))
    if _is_sequence(a) and _is_sequence(b):
        if Growing not in (type(a), type(b)) and len(a) == len(b):
            return type(a)(either(g, *pair) for pair in zip(a, b, strict=True))
        return Growing(like_all(g, _items(a) + _items(b)))
    if is_number(a) and is_number(b):
        return g.either(a, b)
    if _kind(a) and _kind(a) == _kind(b):
        return g.either(a, b)
    raise NotExportable(
        "a value whose type or rank depends on a branch, or on a `squeeze` of a free size"
    )


def _kind(value: Any) -> Any:
    return isinstance(value, Tensor) and (value._dtype, value.ndim)


def covers(stand_in: Any, value: Any) -> bool:
    """Whether what was assumed of the stand-in is true of the value."""
    if type(stand_in) is Maybe:
        return _maybe(value).value is None or covers(stand_in.value, _maybe(value).value)
    if type(stand_in) is Growing:
        return _is_sequence(value) and all(covers(stand_in.item, x) for x in _items(value))
    if type(stand_in) in (tuple, list):
        is_alike = type(value) in (tuple, list) and len(value) == len(stand_in)
        return is_alike and all(map(covers, stand_in, value))
    if type(stand_in) is Number:
        return is_number(value) and widest_kind(stand_in, value) is widest_kind(stand_in)
    if isinstance(stand_in, Tensor):
        sizes = zip(stand_in._array.shape, value._array.shape, strict=True) if _kind(value) else ()
        return _kind(value) == _kind(stand_in) and all(
            type(a) is SymInt or a == b for a, b in sizes
        )
    return type(value) is type(stand_in) and bool(value == stand_in)


def _pairs(stand_in: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    """Each part that needs a value of ONNX's, with the value's part, which may be None."""
    if type(stand_in) is Maybe:
        yield from _pairs(stand_in.value, _maybe(value).value)
        yield stand_in.is_none, _maybe(value).is_none
    elif type(stand_in) in (tuple, list):
        for pair in zip(stand_in, [None] * len(stand_in) if value is None else value, strict=True):
            yield from _pairs(*pair)
    elif isinstance(stand_in, Tensor | Number | Growing):
        yield stand_in, value


def _leaves(stand_ins: list[Any]) -> list[Any]:
    return [leaf for leaf, _ in _pairs(stand_ins, stand_ins)]


def sequence_of(g: Recorder, items: Any, item: Any) -> str:
    if type(items) is Growing:
        return items.name
    if not items:
        return g("SequenceEmpty", dtype=code_of(dtype_of(item)))
    return g("SequenceConstruct", *(g.typed(g.in_list(each), dtype_of(item)) for each in items))


def _names(g: Recorder, stand_ins: list[Any], values: list[Any]) -> list[str]:
    names = []
    for leaf, part in _pairs(stand_ins, values):
        if type(leaf) is Growing:
            names.append(sequence_of(g, part, leaf.item))
            continue
        if isinstance(part, Tensor):
            g.relate(leaf, part)
        blank = np.zeros((1,) * getattr(leaf, "ndim", 0))
        names.append(g.typed(blank if part is None else part, dtype_of(leaf)))
    return names


def _bind(g: Recorder, leaves: list[Any], names: Sequence[str]) -> None:
    for leaf, name in zip(leaves, names, strict=True):
        if type(leaf) is Growing:
            leaf.name = name
        else:
            g.bind(leaf, name)


def _described(leaf: Any, name: str) -> onnx.ValueInfoProto:
    item = leaf.item if type(leaf) is Growing else leaf
    describe = helper.make_tensor_value_info
    if type(leaf) is Growing:
        describe = helper.make_tensor_sequence_value_info  # type: ignore[assignment]
    return describe(name, code_of(dtype_of(item)), [None] * getattr(item, "ndim", 0))


def _closed(g: Recorder, leaves: list[Any], names: list[str], inputs: Any = ()) -> Subgraph:
    """The open scope as a subgraph, which must make its outputs itself."""
    if Growing in map(type, leaves):
        g.graph.needs(14)
    outputs = [_described(x, g("Identity", name)) for x, name in zip(leaves, names, strict=True)]
    return Subgraph(list(g.graph.scopes[-1].values()), inputs, outputs)


def _written(before: dict[Value, str], *afters: dict[Value, str]) -> tuple[list[Value], set[Value]]:
    """The older tensors that got new names, and those whose names became unknown."""
    changed = [key for key, name in before.items() if any(x[key] != name for x in afters)]
    lost = {key for key in changed if any(x[key] == UNKNOWN for x in (before, *afters))}
    return [key for key in changed if key not in lost], lost


def truth(g: Recorder, condition: Any) -> Any:
    return g.truth(condition) if isinstance(condition, Tensor | Number) else bool(condition)


def branch(g: Recorder, condition: Any, arms: Sequence[Callable[[], list[Any]]]) -> list[Any]:
    """Each of the two arms gives its results when it is called."""
    if type(condition := truth(g, condition)) is bool:
        return arms[0 if condition else 1]()
    scopes: list[Any] = [({}, dict(g.names)) for _ in arms]
    results = []
    for scope, arm in zip(scopes, arms, strict=True):
        with g.apart(*scope):
            results.append(arm())
    written, lost = _written(g.names, *(names for _, names in scopes))
    outputs = [either(g, a, b) for a, b in zip(*results, strict=True)]
    leaves, bodies = _leaves(outputs) + [g.owners[key] for key in written], []
    for scope, values in zip(scopes, results, strict=True):
        with g.apart(*scope):
            names = _names(g, outputs, values) + [g.names[key] for key in written]
            bodies.append(_closed(g, leaves, names))
    made = g.several("If", len(leaves), condition, then_branch=bodies[0], else_branch=bodies[1])
    _bind(g, leaves, made)
    g.names.update(dict.fromkeys(lost, UNKNOWN))
    return outputs


def loop(g: Recorder, initial: list[Any], body: Callable[..., list[Any]]) -> list[Any]:
    """The first variable is the condition. The body is traced until the variables' types hold."""
    if not isinstance(initial[0], Tensor | Number) and not initial[0]:
        return initial
    variables = [either(g, value, value) for value in initial]
    older, written, lost = list(g.names), list[Value](), set[Value]()
    knows_aliases = False  # those that one turn leaves to the next
    while True:
        first = _names(g, variables, initial) + [g.names[key] for key in written]
        leaves = _leaves(variables) + [g.owners[key] for key in written]
        given = [g.graph.new_name("carried") for _ in leaves]
        with g.apart({}, g.names | dict.fromkeys(lost, UNKNOWN)):
            _bind(g, leaves, given)
            before, writes = {key: g.names[key] for key in older}, g.writes
            results = body(*variables)
            changed, newly_lost = _written(before, g.names)
            is_settled = set(changed) <= set(written) and not newly_lost
            if is_settled and all(map(covers, variables, results)):
                names = _names(g, variables, results) + [g.names[key] for key in written]
                if g.writes > writes and not knows_aliases:
                    knows_aliases = True
                    continue
                again, turn = g.new_number(bool), g.new_number(int)
                inputs = [_described(x, g.graph.new_name("turn")) for x in (turn, again)]
                inputs += map(_described, leaves, given)
                condition = g.typed(truth(g, results[0]), BOOL)
                subgraph = _closed(g, [again, *leaves], [condition, *names], inputs)
                break
        variables = [either(g, *pair) for pair in zip(variables, results, strict=True)]
        lost, knows_aliases = lost | newly_lost, False
        written = [key for key in dict.fromkeys(written + changed) if key not in lost]
    condition = g.typed(truth(g, initial[0]), BOOL)
    _bind(g, leaves, g.several("Loop", len(leaves), "", condition, *first, body=subgraph))
    g.names.update(dict.fromkeys(lost, UNKNOWN))
    return variables
