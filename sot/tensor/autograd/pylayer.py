"""Operations whose forward and backward the user writes."""

from __future__ import annotations

from typing import Any

from ..._cfast.tape import Joint, Node, Port
from ..._cfast.tensors import TensorBase, wrap
from ...ops.tensor import writes
from ..state import refuse_recording, state, switched_to
from . import history
from .engine import Pass
from .errors import already_freed, check_version
from .steps import Saved


class PyLayerContext:
    """What `forward` leaves for `backward`. Any attribute may be set on it."""

    def __init__(self) -> None:
        self._saved: list[Any] = []
        self._without_gradient: list[int] = []
        self._materialize = True

    def save_for_backward(self, *tensors: Any) -> None:
        self._saved = [
            Saved(x._array, x._storage, x._storage.version, history.edge(x))
            if isinstance(x, TensorBase)
            else x
            for x in tensors
        ]

    def saved_tensor(self) -> tuple[Any, ...]:
        return tuple(_restored(x) if type(x) is Saved else x for x in self._saved)

    def mark_non_differentiable(self, *outputs: Any) -> None:
        self._without_gradient += map(id, outputs)

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an output that got no gradient is given zeros, rather than None."""
        self._materialize = value


def _restored(saved: Saved) -> Any:
    check_version(saved.storage.version, saved.version)
    tensor = wrap(saved.array, saved.storage)
    tensor._node, tensor._stop_gradient = saved.node, saved.node is None
    return tensor


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, TensorBase) else []


def _flattened(value: Any) -> list[Any]:
    return (
        [x for item in value for x in _flattened(item)] if type(value) in (list, tuple) else [value]
    )


class _Call(Joint):
    __slots__ = ("context", "inputs", "layer", "outputs")

    def __init__(self, layer: Any, context: PyLayerContext, inputs: list[Any]) -> None:
        super().__init__(tuple(map(history.edge, inputs)))
        self.layer = layer
        self.context: PyLayerContext | None = context
        self.inputs = [(x._dims, x._dtype) for x in inputs]
        self.outputs: list[tuple[Any, Any]] = []

    def backward(self, gradient: dict[int, Any], run: Pass) -> None:
        if (context := self.context) is None:
            raise already_freed()
        given = [gradient.get(index) for index in range(len(self.outputs))]
        for index, (shape, dtype) in enumerate(self.outputs):
            if given[index] is not None:
                given[index] = run.owned(given[index])  # the user may write to it
            elif context._materialize:
                given[index] = writes.full(0, shape=shape, dtype=dtype)
        results, name = _flattened(self.layer.backward(context, *given)), self.layer.__name__
        pairs: list[tuple[Node | None, Any]] = list(zip(self.edges, self.inputs, strict=True))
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


class PyLayer:
    """Subclass it with static methods `forward(ctx, ...)` and `backward(ctx, *grads)`."""

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: PyLayerContext, *grads: Any) -> Any:
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        refuse_recording(f"the PyLayer {cls.__name__} is applied")
        context = PyLayerContext()
        with switched_to(state.recorder, False):
            result = cls.forward(context, *args, **kwargs)
        call = _Call(cls, context, tensors_in([args, list(kwargs.values())]))
        if not (state.grad_enabled and any(call.edges)):
            return result

        def attach(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(attach, value))
            if not isinstance(value, TensorBase):
                return value
            output = wrap(value._array, value._storage)  # it may be an input, which keeps its own
            if id(value) not in context._without_gradient:
                output._node, output._stop_gradient = Port(call, len(call.outputs)), False
            call.outputs.append((output._dims, output._dtype))
            return output

        return attach(result)
