"""The tensor object. Its functions and operators are attached by `methods.py`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._cfast.tensors import tape, tensors
from ..graph.arrays import DType
from ..ops.tensor import writes
from . import dtypes
from .autograd import engine, history
from .autograd.tape import clear_gradients, current_tape, keeper_of_gradients
from .state import refuse_recording, state


class Size(list[Any]):
    """A shape: a list that also equals, and joins with, a tuple."""

    __module__ = "sot"
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple) and list(self) == list(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getitem__(self, key: Any) -> Any:
        found = list.__getitem__(self, key)
        return Size(found) if type(key) is slice else found

    def __add__(self, other: Any) -> Size:
        return Size([*self, *other]) if isinstance(other, list | tuple) else NotImplemented

    def __radd__(self, other: Any) -> Size:
        return Size([*other, *self]) if isinstance(other, list | tuple) else NotImplemented

    def numel(self) -> Any:
        return math.prod(self)

    def __repr__(self) -> str:
        return f"paddle.Size({list(self)})"


class Tensor(tensors.TensorBase):
    """An array with a version, which its views share, and perhaps a history for gradients."""

    __module__ = "sot"
    __slots__ = ("__dict__", "__weakref__")
    __array_ufunc__ = None  # so that `ndarray + tensor` comes to us

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def _operator(self, other: Any, /) -> Tensor: ...

        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _operator
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = _operator
        __rpow__ = __matmul__ = __rmatmul__ = __lshift__ = __rshift__ = __getitem__ = _operator
        __and__ = __or__ = __xor__ = __rand__ = __ror__ = __rxor__ = _operator
        __lt__ = __le__ = __gt__ = __ge__ = _operator
        __eq__: Any
        __ne__: Any
        __neg__: Any
        __abs__: Any
        __invert__: Any
        __setitem__: Any
        __len__: Any
        __iter__: Any
        __int__: Any
        __float__: Any
        __index__: Any

    @property
    def _dims(self) -> tuple[Any, ...]:
        return self._array.shape  # type: ignore[no-any-return]

    @property
    def _dtype(self) -> DType:
        return self._array.dtype  # type: ignore[no-any-return]

    @property
    def shape(self) -> Size:
        return Size(self._dims)

    @property
    def ndim(self) -> int:
        return len(self._array.shape)

    @property
    def dtype(self) -> dtypes.dtype:
        return dtypes.BY_NUMPY[self._array.dtype]

    @property
    def inplace_version(self) -> int:
        """How often it, or any view of its memory, has been written in place."""
        return self._storage.version

    @property
    def stop_gradient(self) -> bool:
        return history.edge(self) is None

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        writes.set_stop_gradient(self, stop=bool(stop))

    @property
    def is_leaf(self) -> bool:
        current = current_tape("`is_leaf` is read")
        history.edge(self)
        return current.is_leaf(self)

    @property
    def grad(self) -> Tensor | None:
        current = keeper_of_gradients("a tensor's `grad` is read")
        if (grad := current.gradient_of(self)) is tape.ZEROS:
            current.set_gradient(self, grad := writes.full(0, shape=self._dims, dtype=self._dtype))
        return grad  # type: ignore[no-any-return]

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        current = keeper_of_gradients("a tensor's `grad` is set")
        if grad is not None and not isinstance(grad, Tensor):
            raise TypeError(f"a gradient must be a Tensor or None, not {type(grad).__name__}")
        if grad is not None and (grad.shape, grad.dtype) != (self.shape, self.dtype):
            raise ValueError(
                f"a gradient of {grad.dtype} and shape {list(grad.shape)} does not suit "
                f"a tensor of {self.dtype} and shape {list(self.shape)}"
            )
        current.set_gradient(self, grad)

    def backward(
        self,
        grad_tensor: Tensor | None = None,
        retain_graph: bool = False,
        *,
        dump_backward_graph_path: str | None = None,
    ) -> None:
        """Add this tensor's gradient, by default ones, to the `grad` of the leaves behind it."""
        engine.refuse_dump(dump_backward_graph_path)
        engine.backward((self,), (grad_tensor,), retain_graph)

    def clear_gradient(self, set_to_zero: bool = True) -> None:
        clear_gradients((self,), set_to_zero)

    clear_grad = clear_gradient

    def retain_grads(self) -> None:
        """Keep `grad` although this is no leaf."""
        self._watched("`retain_grads` is called").keeps_grad = True

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> engine.HookHandle:
        """Call `hook(grad)` once the gradient is complete. A result replaces the gradient."""
        return engine.HookHandle(self._watched("a hook is registered"), hook)

    def _watched(self, what: str) -> tape.Node:
        refuse_recording(what)
        if (node := history.edge(self)) is None:
            raise RuntimeError(f"{what} on a tensor that stops gradients")
        return node.resolve()

    def _read(self, how: str, convert: Callable[[Any], Any]) -> Any:
        """The only way to a tensor's data: `convert(array)`, unless somebody is recording."""
        if state.recorder is not None:
            return state.recorder.read(self, how)
        return convert(self._array)

    def __hash__(self) -> int:
        return id(self)


tensors.use_class(Tensor)
