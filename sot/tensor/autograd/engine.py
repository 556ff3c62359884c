"""`backward` and `grad`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..._cfast.tensors import tensors
from ..._cfast.tensors.tape import Node
from ..state import state
from . import followers, history
from .tape import current_tape


def backward(outputs: Sequence[Any], gradients: Sequence[Any], retain_graph: bool) -> None:
    current = current_tape("`backward` is called")
    was_enabled, state.grad_enabled = state.grad_enabled, False
    is_nested, state.is_in_backward = state.is_in_backward, True
    try:
        run = current.new_pass(retain_graph)
        run.seed(outputs, gradients)
        run.begin(None)
        following = () if is_nested else current.followers()
        exchanges = followers.join(run, following) if following else ()
        with current.one_step():
            run.run()
            run.keep_on_leaves(list(run.gradients))
            for exchange in exchanges:
                exchange.finish()
    finally:
        state.grad_enabled, state.is_in_backward = was_enabled, is_nested


def listed(given: Any, what: str, optional: bool = False) -> list[Any]:
    items = list(given) if isinstance(given, list | tuple) else [given]
    for item in items:
        if not (isinstance(item, tensors.TensorBase) or (optional and item is None)):
            raise TypeError(f"{what} must be tensors, not {type(item).__name__}")
    return items


def refuse_dump(path: str | None) -> None:
    if path is not None:
        raise NotImplementedError("sot writes no backward graph; `sot explain -v` shows a plan")


def backward_from(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """`Tensor.backward`, from several tensors at once."""
    refuse_dump(dump_backward_graph_path)
    outputs = listed(tensors, "tensors")
    given = [None] * len(outputs) if grad_tensors is None else grad_tensors
    backward(outputs, listed(given, "grad_tensors", optional=True), retain_graph)


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
    *,
    dump_backward_graph_path: str | None = None,
) -> list[Any]:
    """The gradient of the outputs' sum for each input. No tensor's `grad` changes."""
    refuse_dump(dump_backward_graph_path)
    current = current_tape("`grad` is called")
    if not only_inputs:
        raise ValueError("only_inputs=False is not supported; call backward() instead")
    outputs = listed(outputs, "outputs")
    given = [None] * len(outputs) if grad_outputs is None else grad_outputs
    goals, blocked = (
        [(node := history.edge(x)) and node.resolve() for x in listed(tensors, what)]
        for tensors, what in ((inputs, "inputs"), (no_grad_vars or [], "no_grad_vars"))
    )
    was_enabled, state.grad_enabled = state.grad_enabled, bool(create_graph)
    try:
        run = current.new_pass(create_graph if retain_graph is None else retain_graph, create_graph)
        run.seed(outputs, listed(given, "grad_outputs", optional=True))
        run.begin(goals)
        run.aim(goals, blocked)
        found = run.found
        with current.one_step():
            run.run()
        for leaf, gradient in run.gradients.items():
            if leaf in found:
                found[leaf] = run.owned(run.through_hooks(leaf, gradient))
    finally:
        state.grad_enabled = was_enabled
    results = [found[goal] for goal in goals]
    for position, result in enumerate(results):
        if result is None and not allow_unused:
            raise ValueError(
                f"input {position} stops gradients or has no part in the outputs; "
                "pass allow_unused=True to get None for it"
            )
    return results


class HookHandle:
    def __init__(self, node: Node, hook: Callable[[Any], Any]) -> None:
        self._hooks = node.hooks = {} if node.hooks is None else node.hooks
        self._key = object()
        self._hooks[self._key] = hook

    def remove(self) -> bool:
        return self._hooks.pop(self._key, None) is not None
