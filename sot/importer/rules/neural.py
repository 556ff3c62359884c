"""Activations, convolutions, pooling, norms and resizing."""

from __future__ import annotations

from typing import Any

from ...nn.functional._arguments import channels_back, channels_first
from ...tensor.core import Tensor
from ..table import F, Ints, Raw, Scalar, T, rule
from ..values import Known, as_ints


def _activation(name: str, ours: str) -> None:
    rule(name)(lambda x: getattr(F, ours)(x))


for _name in ("relu", "relu6", "sigmoid", "silu", "swish", "hardswish", "softsign", "mish"):
    _activation(_name, _name)
_activation("logsigmoid", "log_sigmoid")
_activation("tanh_shrink", "tanhshrink")

rule("leaky_relu")(lambda x, negative_slope: F.leaky_relu(x, negative_slope))
rule("elu")(lambda x, alpha: F.elu(x, alpha))
rule("celu")(lambda x, alpha: F.celu(x, alpha))
rule("selu")(lambda x, scale, alpha: F.selu(x, scale, alpha))
rule("gelu")(lambda x, approximate: F.gelu(x, approximate))
rule("hardsigmoid")(lambda x, slope, offset: F.hardsigmoid(x, slope, offset))
rule("hardtanh")(lambda x, t_min, t_max: F.hardtanh(x, t_min, t_max))
rule("hardshrink")(lambda x, threshold: F.hardshrink(x, threshold))
rule("softshrink")(lambda x, threshold: F.softshrink(x, threshold))
rule("softplus")(lambda x, beta, threshold: F.softplus(x, beta, threshold))
rule("thresholded_relu")(lambda x, threshold, value=0.0: F.thresholded_relu(x, threshold, value))
rule("maxout")(lambda x, groups, axis: F.maxout(x, groups, axis))
rule("swiglu")(lambda x, y: F.swiglu(x, y))
rule("softmax")(lambda x, axis: F.softmax(x, axis))
rule("log_softmax")(lambda x, axis: F.log_softmax(x, axis))
rule("pixel_shuffle")(
    lambda x, upscale_factor, data_format: F.pixel_shuffle(x, upscale_factor, data_format)
)
rule("pixel_unshuffle")(
    lambda x, downscale_factor, data_format: F.pixel_unshuffle(x, downscale_factor, data_format)
)
rule("channel_shuffle")(lambda x, groups, data_format: F.channel_shuffle(x, groups, data_format))


@rule("prelu")
def _(x: Any, alpha: Any, data_format: str, mode: str) -> Any:
    if mode == "element":
        return T.where(x > 0, x, x * alpha)
    return F.prelu(x, alpha.flatten(), data_format)


@rule("dropout")
def _(x: Any, _: Raw, p: Scalar, is_test: bool, mode: str) -> Any:
    if is_test:
        return x if mode == "upscale_in_train" else x * (1 - p)
    return F.dropout(x, p, mode=mode.replace("downgrade", "downscale"))


@rule("embedding")
def _(ids: Tensor, table: Tensor, padding_idx: int) -> Any:
    return F.embedding(ids, table, padding_idx=None if padding_idx < 0 else padding_idx)


def _padding(paddings: Any, algorithm: str) -> Any:
    return list(paddings) if algorithm == "EXPLICIT" else algorithm


def _layout(x: Tensor, data_format: str) -> str:
    """A file may name the layout of another rank, or none."""
    space = "DHW"[5 - x.ndim :]
    return f"N{space}C" if space and data_format.endswith("C") else f"NC{space}"


@rule("conv2d depthwise_conv2d conv3d")
def _(
    x: Tensor,
    weight: Tensor,
    strides: Any,
    paddings: Any,
    padding_algorithm: str,
    dilations: Any,
    groups: int,
    data_format: str,
) -> Any:
    padding = _padding(paddings, padding_algorithm)
    dilations = 1 if padding == "SAME" else dilations  # as Paddle's kernel has it
    convolve = F.conv3d if x.ndim == 5 else F.conv2d
    return convolve(x, weight, None, strides, padding, dilations, groups, _layout(x, data_format))


@rule("conv2d_transpose depthwise_conv2d_transpose conv3d_transpose")
def _(
    x: Tensor,
    weight: Tensor,
    output_size: Ints,
    strides: Any,
    paddings: Any,
    output_padding: Any,
    padding_algorithm: str,
    groups: int,
    dilations: Any,
    data_format: str,
) -> Any:
    return (F.conv3d_transpose if x.ndim == 5 else F.conv2d_transpose)(
        x,
        weight,
        stride=strides,
        padding=_padding(paddings, padding_algorithm),
        output_padding=0 if output_size else output_padding or 0,
        groups=groups,
        dilation=dilations,
        output_size=output_size or None,
        data_format=_layout(x, data_format),
    )


@rule("pool2d pool3d")
def _(
    x: Any,
    kernel_size: Ints,
    strides: Any,
    paddings: Any,
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
    pooling_type: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
) -> Any:
    is_last, name = data_format.endswith("C"), f"{pooling_type}_pool{x.ndim - 2}d"
    x, window = (
        channels_first(x, is_last),
        (kernel_size, strides, _padding(paddings, padding_algorithm)),
    )
    if adaptive or global_pooling:
        result = getattr(F, f"adaptive_{name}")(x, 1 if global_pooling else list(kernel_size))
    else:
        options = {"exclusive": exclusive} if pooling_type == "avg" else {}
        result = getattr(F, name)(x, *window, ceil_mode=ceil_mode, **options)
    return channels_back(result, is_last)


@rule("max_pool2d_with_index")
def _(
    x: Tensor,
    kernel_size: Any,
    strides: Any,
    paddings: Any,
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool = False,
) -> Any:
    if adaptive or global_pooling:
        return tuple(F.adaptive_max_pool2d(x, 1 if global_pooling else kernel_size, True))
    return tuple(F.max_pool2d(x, kernel_size, strides, paddings, True, ceil_mode))


@rule("batch_norm sync_batch_norm")
def _(
    x: Tensor,
    *vectors: Tensor,
    is_test: bool,
    epsilon: float,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> Any:
    """`vectors` are the mean, the variance, the weight and the bias."""
    if not (use_global_stats or (is_test and not trainable_statistics)):
        raise ValueError("it is in training mode; export the model after eval()")
    return F.batch_norm(x, *vectors, epsilon=epsilon, data_format=_layout(x, data_format))


@rule("layer_norm")
def _(x: Tensor, weight: Tensor, bias: Tensor, epsilon: float, begin_norm_axis: int) -> Any:
    return F.layer_norm(x, list(x._dims[begin_norm_axis:]), weight, bias, epsilon)


@rule("group_norm")
def _(
    x: Tensor, weight: Tensor, bias: Tensor, epsilon: float, groups: int, data_format: str
) -> Any:
    return F.group_norm(x, groups, epsilon, weight, bias, data_format)


@rule("instance_norm")
def _(x: Tensor, weight: Tensor, bias: Tensor, epsilon: float) -> Any:
    return F.instance_norm(x, weight=weight, bias=bias, eps=epsilon)


@rule("nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp")
def _(
    x: Tensor,
    size: Raw,
    sizes: Raw,
    factors: Raw,
    data_format: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: Any,
    interp_method: str,
    align_corners: bool,
    align_mode: int,
) -> Any:
    """The size can be given in five ways, of which the earlier here has the last word."""
    rank = x.ndim - 2
    if factors is not None and type(factors) is not Known:
        raise ValueError("its scale factor is computed as the model runs")
    scale = scale if factors is None else factors.items * (rank // len(factors.items))
    if sizes is not None or size is not None:
        target = {"size": list(as_ints(size if sizes is None else sizes))}
    elif scale and scale[0] > 0:
        target = {"scale_factor": list(scale)}
    else:
        target = {"size": [out_d, out_h, out_w][-rank:]}
    layout = _layout(x, data_format)
    alignment = {"align_corners": align_corners, "align_mode": align_mode}
    return F.interpolate(x, **target, mode=interp_method, **alignment, data_format=layout)


@rule("grid_sample")
def _(x: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool) -> Any:
    return F.grid_sample(x, grid, mode, padding_mode, align_corners)


@rule("affine_grid")
def _(theta: Tensor, shape: Ints, align_corners: bool) -> Any:
    return F.affine_grid(theta, list(shape), align_corners)


@rule("temporal_shift")
def _(x: Tensor, seg_num: int, shift_ratio: float, data_format: str) -> Any:
    return F.temporal_shift(x, seg_num, shift_ratio, data_format=data_format)


@rule("fold")
def _(
    x: Tensor, output_sizes: Any, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any
) -> Any:
    return F.fold(x, *map(list, (output_sizes, kernel_sizes, strides, paddings, dilations)))


@rule("pad")
def _(x: Tensor, pad_value: Scalar, paddings: Ints) -> Any:
    return F.pad(x, list(paddings), value=pad_value)


@rule("pad3d")
def _(x: Tensor, paddings: Ints, mode: str, pad_value: float, data_format: str) -> Any:
    return F.pad(x, list(paddings), mode, pad_value, data_format)


@rule("unfold")
def _(x: Tensor, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any) -> Any:
    return F.unfold(x, *map(list, (kernel_sizes, strides, paddings, dilations)))
