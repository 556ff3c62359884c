"""How large a network is, and how much it computes, from one run on made-up inputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .. import nn
from ..jit.input_spec import InputSpec
from ..tensor.autograd.modes import no_grad
from ..tensor.core import Tensor
from ..tensor.functions.creation import ones
from ..utils.nests import flatten

_MEGABYTE = 2**20


class _Call(NamedTuple):
    layer: Any
    inputs: tuple[Any, ...]
    output: Any


def _made_up(sizes: Any, dtypes: Any) -> list[Tensor]:
    """Inputs for one shape or spec, or a list of them. An unknown size is 1."""
    is_one = isinstance(sizes, InputSpec) or isinstance(sizes[0], int | None)
    given, inputs = list(dtypes) if isinstance(dtypes, list | tuple) else [dtypes], []
    for number, size in enumerate([sizes] if is_one else sizes):
        dtype = given[min(number, len(given) - 1)] or getattr(size, "dtype", None)
        inputs.append(
            ones([1 if n in (None, -1) else n for n in getattr(size, "shape", size)], dtype)
        )
    return inputs


def _calls(net: nn.Layer, inputs: Any, is_wanted: Callable[[nn.Layer], bool]) -> list[_Call]:
    """Run it in evaluation mode, and leave it as it was."""
    calls: list[_Call] = []
    modes = [(layer, layer.training) for layer in net.sublayers(include_self=True)]
    hooks = [
        layer.register_forward_post_hook(lambda *call: calls.append(_Call(*call)))
        for layer, _ in modes
        if is_wanted(layer)
    ]
    try:
        net.eval()
        with no_grad():
            net(*inputs) if isinstance(inputs, list | tuple) else net(inputs)
    finally:
        for hook in hooks:
            hook.remove()
        for layer, training in modes:
            layer.training = training
    return calls


def _tensors(nest: Any) -> list[Tensor]:
    return [each for each in flatten(nest) if isinstance(each, Tensor)]


def _elements(nest: Any) -> int:
    return sum(math.prod(each.shape) for each in _tensors(nest))


def _megabytes(nest: Any) -> float:
    return sum(_elements(each) * each.element_size() for each in _tensors(nest)) / _MEGABYTE


def _is_leaf(layer: nn.Layer) -> bool:
    return not layer.sublayers()


def _print_table(calls: Sequence[_Call], **more: Sequence[int]) -> None:
    def shapes(nest: Any) -> str:
        return ", ".join(str(list(each.shape)) for each in _tensors(nest))

    columns = {
        "Layer (type)": [f"{type(x.layer).__name__}-{n}" for n, x in enumerate(calls, 1)],
        "Input Shape": [shapes(x.inputs) for x in calls],
        "Output Shape": [shapes(x.output) for x in calls],
        "Param #": [f"{_elements(x.layer.parameters(False)):,}" for x in calls],
        **{title: [f"{count:,}" for count in counts] for title, counts in more.items()},
    }
    widths = [max(map(len, [title, *cells])) + 3 for title, cells in columns.items()]
    heading, *lines = (
        row[0].ljust(widths[0]) + "".join(map(str.rjust, row[1:], widths[1:]))
        for row in [tuple(columns), *zip(*columns.values(), strict=True)]
    )
    print(heading, "=" * len(heading), *lines, "=" * len(heading), sep="\n")


def summary(
    net: nn.Layer, input_size: Any = None, dtypes: Any = None, input: Any = None
) -> dict[str, int]:
    """Print each layer's shapes and parameters, for an `input` or one of `input_size`."""
    if input is None and input_size is None:
        raise ValueError("summary needs an input or an input_size")
    inputs = _made_up(input_size, dtypes) if input is None else input
    calls = _calls(net, inputs, lambda layer: _is_leaf(layer) or bool(layer.parameters(False)))
    _print_table(calls)
    total = _elements(net.parameters())
    trainable = _elements([each for each in net.parameters() if not each.stop_gradient])
    print(f"Total params: {total:,}\nTrainable params: {trainable:,}")
    print(f"Non-trainable params: {total - trainable:,}")
    print(f"Input size (MB): {_megabytes(inputs):.2f}")
    print(f"Forward/backward pass size (MB): {2 * _megabytes([x.output for x in calls]):.2f}")
    print(f"Params size (MB): {_megabytes(net.parameters()):.2f}")
    return {"total_params": total, "trainable_params": trainable}


def _per_result(layer: Any, x: Tensor, y: Tensor) -> int:
    """Paddle's count of operations for each element of a layer's result. A multiply-add is one."""
    kind = type(layer).__name__ if type(layer).__module__.startswith("sot.") else ""
    if kind.startswith("Conv"):
        taps = layer._in_channels // layer._groups * math.prod(layer.weight.shape[2:])
        return int(taps + (layer.bias is not None))
    if kind.startswith("AdaptiveAvgPool"):
        return int(math.prod(a // b for a, b in zip(x.shape[2:], y.shape[2:], strict=True)) + 1)
    if kind == "Linear":
        return int(layer.weight.shape[0])
    return 2 if "BatchNorm" in kind else int(kind.startswith(("AvgPool", "LeakyReLU")))


def _operations(call: _Call, custom_ops: Mapping[type, Callable[..., None]]) -> int:
    if count := custom_ops.get(type(call.layer)):
        call.layer.total_ops = 0
        count(*call)
        return int(vars(call.layer).pop("total_ops"))
    inputs, outputs = _tensors(call.inputs), _tensors(call.output)
    return (
        _per_result(call.layer, inputs[0], outputs[0]) * _elements(outputs)
        if inputs and outputs
        else 0
    )


def flops(
    net: nn.Layer,
    input_size: Sequence[int],
    custom_ops: Mapping[type, Callable[..., None]] | None = None,
    print_detail: bool = False,
) -> int:
    """The operations of the convolutions, linear layers, batch norms and average pooling.

    For another class, `custom_ops` has a function of (layer, inputs, output) that adds to
    `layer.total_ops`.
    """
    calls = _calls(net, _made_up(input_size, None), _is_leaf)
    counts = [_operations(call, custom_ops or {}) for call in calls]
    if print_detail:
        _print_table(calls, Flops=counts)
    print(f"Total Flops: {sum(counts)}     Total Params: {_elements(net.parameters())}")
    return sum(counts)
