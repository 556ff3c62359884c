"""Reading the arguments that several functions share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from ...ops.tensor.op import Op
from ...ops.tensor.views import index, transpose
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require, shape_of
from ...tensor.functions.creation import assign

Ints: TypeAlias = "int | Sequence[int]"
Padding: TypeAlias = "int | str | Sequence[int] | Sequence[Sequence[int]]"

_CHANNELS_FIRST = {"NC", "NCL", "NCW", "NCHW", "NCDHW"}
_CHANNELS_LAST = {"NLC", "NWC", "NHWC", "NDHWC"}


def require_rank(name: str, rank: int, x: Tensor, *others: Tensor) -> None:
    """It is required of the others too."""
    fits = all(each.ndim == rank for each in (x, *others))
    require(fits, name, f"{'each' if others else 'the'} input must have {rank} axes", x, *others)


def require_choice(name: str, argument: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name}: {argument} must be one of {', '.join(choices)}, not {value!r}")


def has_channels_last(name: str, data_format: str) -> bool:
    require_choice(name, "data_format", data_format, *sorted(_CHANNELS_FIRST | _CHANNELS_LAST))
    return data_format in _CHANNELS_LAST


def channels_first(x: Tensor, is_last: bool) -> Tensor:
    return transpose(x, axes=(0, x.ndim - 1, *range(1, x.ndim - 1))) if is_last else x


def channels_back(x: Tensor, was_last: bool) -> Tensor:
    return transpose(x, axes=(0, *range(2, x.ndim), 1)) if was_last else x


def as_image(x: Tensor, rank: int, is_last: bool = False) -> Tensor:
    """[N, C, H, W], where a sequence has a height of 1."""
    x = channels_first(x, is_last)
    return x if rank == 2 else index(x, key=(..., None, (None, None, None)))


def from_image(x: Tensor, rank: int, was_last: bool = False) -> Tensor:
    return channels_back(x if rank == 2 else index(x, key=(..., 0, (None, None, None))), was_last)


def per_channel(vector: Tensor, ndim: int, is_last: bool) -> Tensor:
    """The vector, ready to be broadcast along the channels of a tensor with so many axes."""
    return vector if is_last or ndim < 3 else index(vector, key=(..., *[None] * (ndim - 2)))


def ints(name: str, argument: str, value: Ints, count: int) -> tuple[int, ...]:
    """One for each of `count` axes."""
    try:
        values = shape_of(value)
        if len(values) in (1, count):
            return values * (count // len(values))
    except TypeError:
        pass
    raise ValueError(f"{name}: {argument} must be an int or {count} of them, not {value!r}")


def padding_pairs(
    name: str,
    padding: Padding,
    x: Tensor,
    spans: Sequence[int],
    strides: Sequence[int],
    is_last: bool,
) -> list[tuple[int, int]]:
    """What goes before and after each spatial axis of `x`, for windows of these spans."""
    rank = len(spans)
    if isinstance(padding, str):
        require_choice(name, "padding", padding.upper(), "SAME", "VALID")
        require(min(strides) > 0, name, f"the strides must be positive, not {list(strides)}", x)
        if padding.upper() == "VALID":
            return [(0, 0)] * rank
        lengths = x.shape[1:-1] if is_last else x.shape[2:]
        totals = [
            max(span - 1 - (length - 1) % stride, 0) if stride > 1 else span - 1
            for length, span, stride in zip(lengths, spans, strides, strict=True)
        ]
        return [(total // 2, total - total // 2) for total in totals]
    given: Any = padding
    if isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple):
        pairs = [ints(name, "each pair of padding", pair, 2) for pair in given]
        require(
            len(pairs) == rank + 2, name, f"padding needs a pair for each of {rank + 2} axes", x
        )
        others = pairs.pop(0), pairs.pop(-1 if is_last else 0)
        require(others == ((0, 0), (0, 0)), name, "the batch and the channels cannot be padded", x)
        return [(before, after) for before, after in pairs]
    if isinstance(given, list | tuple) and len(given) == 2 * rank:
        amounts = ints(name, "padding", given, 2 * rank)
        return list(zip(amounts[::2], amounts[1::2], strict=True))
    return [(amount, amount) for amount in ints(name, "padding", given, rank)]


def widened(x: Any) -> Any:
    return x.astype("float32") if isinstance(x, Tensor) and x._dtype.char == "e" else x


def widely(op: Op, *inputs: Any, **attrs: Any) -> Any:
    """Apply an operation that has no float16 kernel. Only its first result is narrowed again."""
    if inputs[0]._dtype.char != "e":
        return op(*inputs, **attrs)
    if type(results := op(*map(widened, inputs), **attrs)) is tuple:
        return results[0].astype("float16"), *results[1:]
    return results.astype("float16")


def spatial_axes(name: str, x: Tensor, data_format: str | None) -> range:
    is_last = data_format is not None and has_channels_last(name, data_format)
    return range(1, x.ndim - 1) if is_last else range(2, x.ndim)


def picked(x: Tensor, axis: int, positions: Tensor) -> Tensor:
    return x[(*[slice(None)] * axis, positions)]


def into(out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    assign(result, out)
    return out
