"""`apply`, through which every operation on tensors passes."""

from __future__ import annotations

from typing import Any, Protocol

from .._cfast.tensors.tensors import TensorBase, wrap
from ..ops.tensor import bits, views, writes
from ..ops.tensor.op import Op
from .autograd import history
from .autograd.steps import Step
from .state import state
from .tracing.plans import plans_of


class Executor(Protocol):
    def execute(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> tuple[Any, ...]:
        """The outputs, without history. A view has its input's storage."""


def apply(op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
    if (recorder := state.recorder) is not None:
        return recorder.apply(op, inputs, attrs)
    return perform(_EAGER, op, inputs, attrs)


def perform(executor: Executor, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
    """Keep the tape, the views and the versions, alike for real tensors and placeholders."""
    if op.is_effect:
        _change(executor, op, inputs, attrs)
        return inputs[0]
    outputs = executor.execute(op, inputs, attrs)
    out = outputs[0]
    if op.is_view and out._storage is inputs[0]._storage and op is not views.detach:
        history.edge(inputs[0])  # brings its history up to date
        out._view = history.View.of(inputs[0], op, attrs)
    if op.rules and state.grad_enabled:
        edges = tuple([history.edge(x) if isinstance(x, TensorBase) else None for x in inputs])
        if any(edges):
            out._node, out._stop_gradient = Step.of(op, inputs, attrs, outputs, edges), False
    return out if len(outputs) == 1 else outputs


def _change(executor: Executor, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> None:
    target = inputs[0]
    if op is writes.set_stop_gradient:
        history.set_stop_gradient(target, attrs["stop"])
    elif op is writes.become:
        history.become(*inputs)
    elif op is writes.assign:
        history.check_writable(target)
        executor.execute(op, inputs, attrs)
        target._storage.was_written()
        target._storage.version += 1
        if state.grad_enabled:
            history.record_write(*inputs)
    else:
        executor.execute(op, inputs, attrs)
        target._storage.was_written()


class _Eager:
    def execute(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> tuple[Any, ...]:
        if op.numpy is None:
            return plans_of(op, len(inputs), *attrs.items()).run(inputs)  # type: ignore[no-any-return]
        arrays = [x._array if isinstance(x, TensorBase) else x for x in inputs]
        result = op.numpy(*arrays, **attrs)
        if not op.is_view:
            return tuple(map(wrap, result)) if type(result) is tuple else (wrap(result),)
        is_copy = op is views.reshape and not views.shares_memory(result, arrays[0])
        is_copy = is_copy or (op is bits.join_bytes and result.base is None)
        return (wrap(result, None if is_copy else inputs[0]._storage),)


_EAGER = _Eager()
Op.apply = apply
