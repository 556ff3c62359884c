"""What a saved program has in the place of the Python behind `sot.grad` and a `PyLayer`."""

from __future__ import annotations

import functools
from typing import Any

from ..tensor.autograd import engine
from ..tensor.autograd.pylayer import PyLayer
from ..tensor.core import Tensor
from ..tensor.state import state, switched_to
from .steps import Program


class Backward:
    """The traced `backward` of a `PyLayer`, or the reason why there is none.

    The program takes the gradients of the outputs, and then what `forward` left for it.
    """

    def __init__(self, program: Program | str) -> None:
        self.program = program

    @functools.cached_property
    def runner(self) -> Any:
        from .runner import Runner

        if isinstance(self.program, str):
            raise RuntimeError(f"a PyLayer's backward could not be saved: {self.program}")
        return Runner(self.program)

    def __reduce__(self) -> tuple[Any, ...]:
        return Backward, (self.program,)

    def __repr__(self) -> str:
        return "<backward>"


class _Attached(PyLayer):
    @staticmethod
    def forward(ctx: Any, inputs: Any, parts: dict[str, Any]) -> Any:
        ctx.backward, ctx.kept = parts["backward"], parts["kept"]
        return parts["outputs"]

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return ctx.backward.runner.run((*grads, *ctx.kept))


def with_backward(
    outputs: Any, inputs: Any, kept: Any, backward: Backward, mode: bool | None
) -> Any:
    """The same outputs, whose gradients `backward` will turn into those of the inputs."""
    with switched_to(state.recorder, state.grad_enabled if mode is None else mode):
        return _Attached.apply(inputs, {"outputs": outputs, "kept": kept, "backward": backward})


def tracked(x: Tensor) -> Tensor:
    """A tensor with the same data, for which there are gradients."""
    if x.stop_gradient:
        x = x.detach()
        x.stop_gradient = False
    return x


def grad(args: Any, kwargs: dict[str, Any]) -> list[Any]:
    return engine.grad(*args, **kwargs)
