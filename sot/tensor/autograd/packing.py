"""Lets the user decide in what form tensors wait for `backward`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from ..._cfast.tensors import tensors
from ..state import refuse_recording, setting, state, switched_to

_WHAT = "saved_tensors_hooks are in use"


class saved_tensors_hooks:
    """In here, what `backward` needs is kept as `pack_hook(tensor)`, and `unpack_hook` undoes that.

    As in Paddle, a later write to the tensor is not noticed: the packed form is trusted.
    """

    def __init__(self, pack_hook: Callable[[Any], Any], unpack_hook: Callable[[Any], Any]) -> None:
        if not (callable(pack_hook) and callable(unpack_hook)):
            raise TypeError("saved_tensors_hooks needs two functions")
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        _switch((*state.packers, self))

    def __exit__(self, *exception: object) -> None:
        _switch(state.packers[:-1])


def _switch(packers: tuple[saved_tensors_hooks, ...]) -> None:
    refuse_recording(_WHAT)
    state.packers, state.is_packing = packers, bool(packers)


def is_packing() -> bool:
    return bool(setting(state, "is_packing"))


@contextlib.contextmanager
def _in_a_hook() -> Iterator[None]:
    refuse_recording(_WHAT)
    with switched_to(None, False):  # or what the hook computes would be packed in its turn
        yield


class Packed:
    """A tensor's values, in the form that the innermost hooks give them."""

    __slots__ = ("_form", "_type", "_unpack", "node")

    def __init__(self, tensor: Any, node: Any) -> None:
        hooks, array = state.packers[-1], tensor._array
        self.node, self._unpack = node, hooks.unpack_hook
        self._type = f"{array.dtype}{list(array.shape)}"
        with _in_a_hook():
            self._form = hooks.pack_hook(tensors.wrap(array, tensor._storage))

    def unpack(self) -> Any:
        """A tensor without history."""
        with _in_a_hook():
            tensor = self._unpack(self._form)
        if not isinstance(tensor, tensors.TensorBase):
            raise TypeError(f"unpack_hook must return a Tensor, not {type(tensor).__name__}")
        if (found := f"{tensor._array.dtype}{list(tensor._array.shape)}") != self._type:
            raise ValueError(f"unpack_hook returned {found} for a tensor of {self._type}")
        return tensors.wrap(tensor._array, tensor._storage)
