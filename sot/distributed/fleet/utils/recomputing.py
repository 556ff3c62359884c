"""Trades time for memory: a part of a model saves nothing, and runs again during `backward`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from ....ops.tensor.writes import overwrite
from ....tensor import random
from ....tensor.autograd.engine import backward_from
from ....tensor.autograd.modes import enable_grad, is_grad_enabled
from ....tensor.autograd.pylayer import PyLayer, tensors_in
from ....tensor.core import Tensor
from ....tensor.functions.creation import zeros


@contextlib.contextmanager
def _drawing_from(state: Tensor | None) -> Iterator[None]:
    if state is None:
        yield
        return
    now = random.STATE.clone()
    overwrite(random.STATE, state)
    try:
        yield
    finally:
        overwrite(random.STATE, now)


def _detached(value: Any) -> Any:
    """New leaves in the place of its tensors, which will catch their gradients."""
    if type(value) in (list, tuple):
        return type(value)(map(_detached, value))
    if not isinstance(value, Tensor):
        return value
    leaf = value.detach()
    leaf.stop_gradient = value.stop_gradient
    return leaf


class _Recompute(PyLayer):
    @staticmethod
    def forward(ctx: Any, *inputs: Any, **options: Any) -> Any:
        _, args, values = ctx.inputs = inputs
        ctx.save_for_backward(*tensors_in(inputs))
        ctx.set_materialize_grads(False)
        ctx.call = options["call"]
        ctx.random_state = random.STATE.clone() if options["same_draws"] else None
        return ctx.call(args, values)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        ctx.saved_tensor()  # raises if an input has been written to since
        _, args, values = inputs = _detached(ctx.inputs)
        with enable_grad(), _drawing_from(ctx.random_state):
            outputs = tensors_in(ctx.call(args, values))
        pairs = [(x, grad) for x, grad in zip(outputs, grads, strict=True) if grad is not None]
        backward_from([x for x, _ in pairs], [grad for _, grad in pairs])
        return [x.grad for x in tensors_in(inputs)]


def recompute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`function(*args, **kwargs)`. It draws the same random numbers when it runs again, unless
    `preserve_rng_state` is False. Both values of `use_reentrant` give the same gradients.
    """
    same_draws = kwargs.pop("preserve_rng_state", True)
    kwargs.pop("use_reentrant", None)
    if not is_grad_enabled():
        return function(*args, **kwargs)

    def call(args: Any, values: Any) -> Any:
        return function(*args, **dict(zip(kwargs, values, strict=True)))

    # The function's parameters need their gradients even if no argument does.
    anchor = zeros([])
    anchor.stop_gradient = False
    return _Recompute.apply(anchor, args, list(kwargs.values()), call=call, same_draws=same_draws)
