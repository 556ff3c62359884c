"""What projects use of `paddle.incubate` and `paddle.reader`."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .. import geometric
from ..tensor.autograd.engine import grad
from ..tensor.autograd.modes import enable_grad
from ..tensor.core import Tensor
from ..tensor.functions.creation import ones_like, zeros_like


def graph_send_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    pool_type: str = "sum",
    out_size: Any = None,
    name: str | None = None,
) -> Tensor:
    return geometric.send_u_recv(x, src_index, dst_index, pool_type, out_size)


def _listed(tensors: Any) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _like(original: Any, tensors: list[Tensor]) -> Any:
    return tensors[0] if isinstance(original, Tensor) else tuple(tensors)


def _variable(x: Tensor) -> Tensor:
    """A tensor of its own for each argument, through which gradients still reach the original."""
    own = x.clone()
    if own.stop_gradient:
        own.stop_gradient = False
    return own


def _weights(tensors: list[Tensor], v: Any) -> list[Tensor]:
    weights = [ones_like(x) for x in tensors] if v is None else _listed(v)
    if (given := [x.shape for x in weights]) != (needed := [x.shape for x in tensors]):
        raise ValueError(f"v must have the shapes {needed}, not {given}")
    return weights


def _pulled_back(ys: list[Tensor], xs: list[Tensor], weights: list[Tensor]) -> list[Tensor]:
    found = grad(ys, xs, weights, create_graph=True, allow_unused=True)
    return [zeros_like(x) if g is None else g for x, g in zip(xs, found, strict=True)]


def vjp(func: Callable[..., Any], xs: Any, v: Any = None) -> tuple[Any, Any]:
    """`func(*xs)`, and `v` times its Jacobian. `v` is all ones by default."""
    with enable_grad():
        inputs = [_variable(x) for x in _listed(xs)]
        outputs = _listed(ys := func(*inputs))
        return ys, _like(xs, _pulled_back(outputs, inputs, _weights(outputs, v)))


def jvp(func: Callable[..., Any], xs: Any, v: Any = None) -> tuple[Any, Any]:
    """`func(*xs)`, and its Jacobian times `v`. `v` is all ones by default."""
    with enable_grad():
        inputs = [_variable(x) for x in _listed(xs)]
        outputs = _listed(ys := func(*inputs))
        # A gradient is linear in the outputs' weights, and its slope in them is the Jacobian.
        weights = [_variable(zeros_like(y)) for y in outputs]
        gradients = _pulled_back(outputs, inputs, weights)
        return ys, _like(ys, _pulled_back(gradients, weights, _weights(inputs, v)))


def buffered(reader: Callable[[], Iterable[Any]], size: int) -> Callable[[], Iterator[Any]]:
    """A reader that has a thread keep up to `size` of the given one's items ready."""

    def read() -> Iterator[Any]:
        ready, is_left = queue.Queue[tuple[bool, Any]](size), threading.Event()

        def fill() -> None:
            try:
                for item in reader():
                    ready.put((True, item))
                    if is_left.is_set():
                        return
                ready.put((False, None))
            except BaseException as error:
                ready.put((False, error))

        threading.Thread(target=fill, daemon=True).start()
        try:
            while (entry := ready.get())[0]:
                yield entry[1]
            if entry[1] is not None:
                raise entry[1]
        finally:
            is_left.set()
            while not ready.empty():  # so that the thread's last `put` does not wait for ever
                ready.get()

    return read
