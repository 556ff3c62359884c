"""The node of one primitive: what it saves for its gradient rules, and how it calls them."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from ..._cfast.tensors.tape import Node
from ..._cfast.tensors.tensors import TensorBase
from ...ops.tensor import elementwise, reductions, views
from ...ops.tensor.op import Op, Rule
from ..state import state
from .errors import already_freed, check_version
from .packing import Packed

if TYPE_CHECKING:
    from .walk import Pass

ITSELF: Any = object()  # the history of a saved output, which must not make a cycle
_INPUT, _OUTPUT, _SHAPE = range(3)


class Saved:
    """A tensor as it was at some version."""

    __slots__ = ("array", "node", "storage", "version")

    def __init__(self, array: Any, storage: Any, version: int, node: Any) -> None:
        self.array, self.storage, self.version, self.node = array, storage, version, node

    def restore(self, run: Pass) -> Any:
        check_version(self.storage.version, self.version)
        return run.wrap(self.array, self.storage)


def _save(value: Any, node: Any) -> Any:
    if isinstance(value, TensorBase):
        if state.is_packing and state.recorder is None:
            return Packed(value, node)
        return Saved(value._array, value._storage, value._storage.version, node)
    return value


@functools.cache
def _wanted(op: Op, needs: tuple[bool, ...]) -> list[tuple[str, int, int | slice]]:
    """The name, kind and position of what the rules ask for, attributes aside."""
    places: dict[str, tuple[int, int | slice]] = {}
    rest = {op.rest: slice(len(op.inputs), None)} if op.rest else {}
    for name, place in ({name: i for i, name in enumerate(op.inputs)} | rest).items():
        places |= {name: (_INPUT, place), f"{name}_shape": (_SHAPE, place)}
    places |= {name: (_OUTPUT, place) for place, name in enumerate(op.outputs)}
    rules = op.rules if op.is_joint else [r for r, n in zip(op.rules, needs, strict=True) if n]
    names = {name: None for rule in rules if rule for name in rule.asks}
    return [(name, *places[name]) for name in names if name in places]


class Step(Node):
    """`types` has the shape and dtype of each input with an edge. `saved` is None once freed."""

    __slots__ = ("op", "saved", "types")

    def __init__(
        self, op: Op, edges: tuple[Node | None, ...], saved: dict[str, Any] | None, types: Any
    ) -> None:
        Node.__init__(self, edges)
        self.op, self.saved, self.types = op, saved, types

    @classmethod
    def of(
        cls,
        op: Op,
        inputs: tuple[Any, ...],
        attrs: dict[str, Any],
        outputs: tuple[Any, ...],
        edges: tuple[Node | None, ...],
    ) -> Step:
        saved = dict(attrs)
        for name, kind, place in _wanted(op, tuple([edge is not None for edge in edges])):
            if kind == _OUTPUT:
                saved[name] = _save(outputs[place], None if place else ITSELF)
            elif isinstance(place, slice) and kind == _SHAPE:
                saved[name] = tuple(x._dims for x in inputs[place])
            elif isinstance(place, slice):
                saved[name] = list(map(_save, inputs[place], edges[place]))
            else:
                x = inputs[place]
                saved[name] = x._dims if kind == _SHAPE else _save(x, edges[place])
        types = [e and (x._dims, x._array.dtype) for x, e in zip(inputs, edges, strict=True)]
        return cls(op, edges, saved, types)

    def _restored(self, value: Any, run: Pass) -> Any:
        if type(value) is Saved:
            tensor = value.restore(run)
        elif type(value) is Packed:
            tensor = value.unpack()
        else:
            return [self._restored(x, run) for x in value] if type(value) is list else value
        if run.create_graph and (node := value.node) is not None:
            tensor._node, tensor._stop_gradient = self if node is ITSELF else node, False
        return tensor

    def _call(self, rule: Rule, gradient: Any, saved: dict[str, Any], run: Pass) -> Any:
        return rule.function(gradient, *[self._restored(saved[name], run) for name in rule.asks])

    def backward(self, gradient: Any, run: Pass) -> None:
        op, saved, edges = self.op, self.saved, self.edges
        if saved is None:
            raise already_freed()
        if run.wanted is not None:
            edges = tuple(edge if edge in run.wanted else None for edge in edges)
        # The rules are those of calculus. Descent needs their conjugates.
        if gradient._array.dtype.kind == "c":
            gradient = elementwise.conj(gradient)
        results: Any
        if op.is_joint:
            needs = tuple([edge is not None for edge in self.edges])
            results = self._call(op.rules[0], gradient, {**saved, "needs": needs}, run)  # type: ignore[arg-type]
        else:
            results = [
                edge and rule and self._call(rule, gradient, saved, run)
                for edge, rule in zip(edges, op.rules, strict=True)
            ]
        for edge, result, input_type in zip(edges, results, self.types, strict=True):
            if edge is not None and result is not None:
                run.add(edge, _fitted(result, *input_type))
        if not run.retain_graph:
            self.saved = None


def _fitted(gradient: Any, shape: tuple[Any, ...], dtype: Any) -> Any:
    """Undo broadcasting and promotion."""
    if gradient._array.dtype.kind == "c":
        gradient = elementwise.conj(gradient)
    if (own := gradient._dims) != shape:
        added = len(own) - len(shape)
        axes = tuple(i for i, n in enumerate(own) if i < added or shape[i - added] != n)
        if added >= 0:
            gradient = reductions.reduce_sum(gradient, axes=axes, keepdim=len(axes) > added)
        if len(gradient._dims) != len(shape):
            gradient = views.reshape(gradient, shape=shape)
    return gradient if gradient._array.dtype == dtype else elementwise.cast(gradient, dtype=dtype)
