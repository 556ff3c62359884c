"""The node of a `PyLayer`'s call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._cfast.tensors.tape import Joint, Node, Port
from ...ops.tensor import views, writes
from . import history
from .errors import already_freed
from .tape import current_tape
from .walk import Pass


class Signature(NamedTuple):
    """`inputs` and `outputs` hold the shape and dtype of each tensor."""

    name: str
    inputs: list[tuple[Any, Any]]
    outputs: list[tuple[Any, Any]]
    materialize: bool


def _flattened(value: Any) -> list[Any]:
    return (
        [x for item in value for x in _flattened(item)] if type(value) in (list, tuple) else [value]
    )


class Call(Joint):
    """`context` is None once it has been freed."""

    __slots__ = ("context", "layer", "signature")

    def __init__(self, edges: tuple[Node | None, ...], signature: Signature) -> None:
        super().__init__(edges)
        self.signature = signature
        self.link(None, None)

    def link(self, layer: Any, context: Any) -> None:
        self.layer, self.context = layer, context

    def backward(self, gradient: dict[int, Any], run: Pass) -> None:
        if self.context is None:
            raise already_freed()
        name, inputs, outputs, materialize = self.signature
        given = [gradient.get(index) for index in range(len(outputs))]
        for index, (shape, dtype) in enumerate(outputs):
            if given[index] is not None:
                given[index] = run.owned(given[index])  # the user may write to it
            elif materialize:
                given[index] = writes.full(0, shape=shape, dtype=dtype)
        results = _flattened(run.call_backward(self.layer, self.context, given))
        pairs: list[tuple[Node | None, Any]] = list(zip(self.edges, inputs, strict=True))
        if len(results) == sum(edge is not None for edge in self.edges):
            pairs = [pair for pair in pairs if pair[0] is not None]
        if len(results) != len(pairs):
            raise ValueError(
                f"{name}.backward returned {len(results)} gradients for {len(pairs)} input tensors"
            )
        for (edge, (shape, dtype)), result in zip(pairs, results, strict=True):
            if edge is not None and result is not None:
                run.add(edge, run.borrow(result, shape, dtype, f"a result of {name}.backward"))
        if not run.retain_graph:
            self.context = None


def attach(
    layer: Any,
    context: Any,
    inputs: list[Any],
    outputs: list[Any],
    name: str,
    without_gradient: Sequence[Any],
    materialize: bool,
) -> list[Any]:
    """The outputs as new tensors, since one may be an input, whose gradients go to the layer."""
    current_tape(f"the PyLayer {name} is applied")
    if not any(edges := tuple(map(history.edge, inputs))):
        return outputs
    of_inputs, of_outputs = ([(x._dims, x._dtype) for x in each] for each in (inputs, outputs))
    call = Call(edges, Signature(name, of_inputs, of_outputs, bool(materialize)))
    call.link(layer, context)
    attached = list(map(views.detach, outputs))
    for index, (output, tensor) in enumerate(zip(outputs, attached, strict=True)):
        if not any(output is each for each in without_gradient):
            tensor._node, tensor._stop_gradient = Port(call, index), False
    return attached
