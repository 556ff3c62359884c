"""Python's protocols."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._cfast.tensors.tensors import TensorBase, wrap
from ...ops.tensor import views
from ...ops.tensor.op import describe
from ..core import Tensor
from ..dtypes import default_dtype
from ..places import CPU
from ..state import refuse_recording, state
from .conventions import placed
from .conversion import to_tensor
from .creation import zeros
from .registry import function, method, named

_INDENT = " " * len("Tensor(")
_print_options: dict[str, Any] = {}


def adopt(tensor: Tensor, array: Any, stop_gradient: bool, storage: Any = None) -> Tensor:
    """Give its data to a tensor, of any subclass, that has none yet."""
    plain = wrap(array, storage)
    tensor._array, tensor._storage, tensor._stop_gradient = array, plain._storage, True
    tensor.stop_gradient = stop_gradient
    return tensor


def _data_or_zeros(given: tuple[Any, ...], dtype: Any) -> Tensor:
    if all(isinstance(each, int | np.integer) for each in given):
        return zeros(given or [0], dtype)
    if len(given) > 1:
        raise TypeError("a tensor is made of one piece of data, or else of sizes")
    return to_tensor(given[0], dtype)


@method
def __init__(
    x: Tensor,
    *data: Any,
    value: Any = None,
    dtype: Any = None,
    place: Any = None,
    device: Any = None,
    stop_gradient: bool = True,
    name: str | None = None,
    persistable: bool = False,
) -> None:
    """Ints are the sizes of a tensor of zeros, and a list is of the default dtype."""
    refuse_recording("a tensor is made by calling its class")
    data = data if value is None else (*data, value)
    if dtype is None and data and isinstance(data[0], list | tuple):
        dtype = default_dtype()
    adopt(x, placed(_data_or_zeros(data, dtype), device or place)._array, stop_gradient)
    if name is not None or persistable:
        vars(x).update(name=name, persistable=persistable)


def _typed_constructor(word: str, dtype: str) -> None:
    function(named(f"{word}Tensor", lambda *data: _data_or_zeros(data, dtype)))


for _word, _dtype in {
    **{"Bool": "bool", "Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32"},
    **{"Long": "int64", "Half": "float16", "Float": "float32", "Double": "float64"},
}.items():
    _typed_constructor(_word, _dtype)


def _scalar(word: str, convert: Callable[[Any], Any], error: type[Exception]) -> None:
    def only_element(array: Any) -> Any:
        if array.size != 1:
            raise error(f"only a tensor of one element converts to {word}; {describe(array)}")
        return convert(array.item())

    method(named(f"__{word}__", lambda x: x._read(f"__{word}__", only_element)))


_scalar("bool", bool, AssertionError)
_scalar("int", int, TypeError)
_scalar("float", float, TypeError)
_scalar("complex", complex, TypeError)
_scalar("index", operator.index, TypeError)


@method
def __len__(x: Tensor) -> int:
    if not x.ndim:
        raise TypeError("a tensor without axes has no length")
    return x._dims[0]


@method
def __iter__(x: Tensor) -> Iterator[Tensor]:
    return (views.index(x, key=(position,)) for position in range(len(x)))


@method
def __contains__(x: Tensor, element: Any) -> bool:
    return bool(x.equal(element).any())


@function
def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """For the `repr` of tensors. An option that was never set is NumPy's."""
    refuse_recording("the options for printing are set")
    counts = dict(
        precision=precision, threshold=threshold, edgeitems=edgeitems, linewidth=linewidth
    )
    _print_options.update({k: operator.index(n) for k, n in counts.items() if n is not None})
    if sci_mode is not None:
        _print_options["suppress"] = not sci_mode


def _shown(array: Any) -> str:
    with np.printoptions(**_print_options):
        digits = np.get_printoptions()["precision"]
        is_scientific = _print_options.get("suppress") is False
        formats: Any = {"float_kind": f"{{:.{digits}e}}".format} if is_scientific else None
        return np.array2string(array, separator=", ", prefix=_INDENT, formatter=formats)


@method
def __repr__(x: Tensor) -> str:
    data = x._read("__repr__", _shown)
    return (
        f"Tensor(shape={list(x._dims)}, dtype={x._dtype}, place={CPU}, "
        f"stop_gradient={x.stop_gradient},\n{_INDENT}{data})"
    )


@method
def __format__(x: Tensor, spec: str) -> str:
    return format(x.item(), spec) if spec or not x.ndim else str(x)


def rebuild(cls: type[Tensor], array: Any, stop_gradient: bool) -> Tensor:
    """Pickles refer to this by name."""
    return adopt(TensorBase.__new__(cls), np.require(array, requirements=["C", "W"]), stop_gradient)


@method
def __reduce__(x: Tensor) -> tuple[Any, ...]:
    refuse_recording("a tensor is pickled or copied")
    return rebuild, (type(x), x.numpy(), x.stop_gradient), vars(x) or None


@method
def __deepcopy__(x: Tensor, memo: dict[int, Any]) -> Tensor:
    """A leaf with its own memory."""
    if state.recorder is not None:
        return x.detach().clone().requires_grad_(not x.stop_gradient)
    twin = memo[id(x)] = rebuild(*__reduce__(x)[1])
    vars(twin).update(copy.deepcopy(vars(x), memo))
    return twin
