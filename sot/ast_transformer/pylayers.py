"""A `PyLayer` in a model that is being saved: both of its methods become part of the program."""

from __future__ import annotations

from typing import Any

from ..program.gradients import Backward
from ..program.library import results_like
from ..program.schedule import pruned
from ..program.steps import (
    Compute,
    Input,
    Program,
    Region,
    free_values,
    leaves_of,
    substitute,
    walk,
)
from ..tensor.autograd.pylayer import PyLayerContext, tensors_in
from ..tensor.core import Tensor
from ..tensor.state import state, switched_to
from .trace import Trace


class _Context(PyLayerContext):
    """It checks no versions, which a placeholder does not know."""

    def save_for_backward(self, *tensors: Any) -> None:
        self._saved = tensors


def inlined(trace: Trace, cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    context, inputs = _Context(), tensors_in([args, list(kwargs.values())])
    with switched_to(trace, False):
        result = trace.runtime.callee(cls.forward)(context, *args, **kwargs)
    if not state.grad_enabled:
        return result
    outputs = tensors_in(result)
    backward, kept = _traced_backward(trace, cls, context, outputs)
    call = trace.compute("with_backward", outputs, inputs, kept, backward, trace.grad_mode)
    attached = iter(results_like(trace, call, outputs, stop_gradient=False))

    def replaced(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor):
            return leaf
        twin = next(attached)
        return leaf.detach() if any(leaf is x for x in context._without_gradient) else twin

    return substitute(result, replaced)


def _traced_backward(
    trace: Trace, cls: Any, context: _Context, outputs: list[Tensor]
) -> tuple[Backward, list[Any]]:
    """Serving needs no backward, so one that cannot be traced only fails when it is called."""
    depth, refusal, steps = len(trace.regions), trace.refusal, trace.open_region(None)
    try:
        with switched_to(trace, False):
            grads = [trace.either(output, output) for output in outputs]
            results = trace.runtime.callee(cls.backward)(context, *grads)
            body = pruned(Region(tuple(steps), (trace.operand(leaves_of(results)),)))
        if any(isinstance(x, Compute) and x.function == "call" for x in walk(body)):
            return Backward("it makes a call that runs Python"), []
    except Exception as error:
        return Backward(f"{type(error).__name__}: {error}"), []
    finally:
        del trace.regions[depth:]
        trace.refusal = refusal
    given = list(map(trace.value_of, grads))
    kept = [value for value in free_values(body) if value not in given]
    program = Program(tuple(Input(value, str(value), None) for value in given + kept), body)
    return Backward(program), kept
