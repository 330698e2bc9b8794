"""The gradient operators of layers and losses, for `ops.operations._grad_ops`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import prod

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import (
    activation_formulas,
    engine,
    images,
    loss_formulas,
    losses,
    padding,
    regularizers,
    resizing,
)
from sporeling._operators.arguments import checked_axis, checked_tensor
from sporeling._operators.gradients import pulled_back, zeros_for
from sporeling._operators.parts import with_rank
from sporeling._operators.table import Shape, Table

table = Table()


@table.row("FastGeLUGrad")
def fast_gelu_grad(dy: Tensor, x: Tensor) -> Tensor:
    """The gradient of `FastGeLU`'s input."""
    return pulled_back(activation_formulas.fast_gelu, dy, x)[0]


@table.row("BiasAddGrad", attributes="data_format")
def bias_add_grad(dy: Tensor, *, data_format: str = "NCHW") -> Tensor:
    """The gradient of `BiasAdd`'s bias: the sum over all axes but the channels'."""
    _checks.choice("BiasAddGrad", "data_format", data_format, ("NCHW", "NHWC", "NCDHW"))
    rank = with_rank("BiasAddGrad", dy, 2).ndim
    channels = rank - 1 if data_format == "NHWC" else 1
    return engine.reduce_sum(dy, [axis for axis in range(rank) if axis != channels], False)


@table.row("DropoutGrad", attributes="keep_prob")
def dropout_grad(dy: Tensor, mask: Tensor, *, keep_prob: float = 0.5) -> Tensor:
    """The gradient of `Dropout`'s input."""
    dtype = checked_tensor("DropoutGrad", dy).dtype
    return dy * engine.cast(mask, dtype) / _checks.number("Dropout", "keep_prob", keep_prob, 0, 1)


@table.row("L2NormalizeGrad", attributes="axis epsilon")
def l2_normalize_grad(
    x: Tensor, y: Tensor, dy: Tensor, *, axis: Shape = 0, epsilon: float = 1e-4
) -> Tensor:
    """The gradient of `L2Normalize`'s input."""
    return pulled_back(partial(regularizers.l2_normalize, axis=axis, epsilon=epsilon), dy, x)[0]


def _normalized_back(dy: Tensor, unit: Tensor, axes: Sequence[int]) -> Tensor:
    """Takes from `dy` what moves only the mean and the variance, which normalising undoes."""
    return dy - engine.mean(dy, axes, True) - unit * engine.mean(dy * unit, axes, True)


@table.row("LayerNormGrad", attributes="begin_norm_axis begin_params_axis")
def layer_norm_grad(
    x: Tensor,
    dy: Tensor,
    variance: Tensor,
    mean: Tensor,
    gamma: Tensor,
    *,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
) -> tuple[Tensor, ...]:
    """The gradients of `LayerNorm`'s input, `gamma` and `beta`, with an epsilon of 1e-12."""
    first = checked_axis("LayerNormGrad", x, begin_norm_axis)
    kept = (*x.shape[:first], *[1] * (x.ndim - first))
    scale = engine.rsqrt(engine.reshape(variance, kept) + 1e-12)
    unit = (x - engine.reshape(mean, kept)) * scale
    rows = prod(x.shape[: checked_axis("LayerNormGrad", x, begin_params_axis)])
    totals = [
        engine.reshape(each, (rows, *checked_tensor("LayerNormGrad", gamma).shape))
        for each in (dy * unit, dy)
    ]
    dx = _normalized_back(dy * gamma, unit, [*range(first, x.ndim)]) * scale
    return dx, *(engine.reduce_sum(each, 0, False) for each in totals)


@table.row("BatchNormGrad", attributes="is_training epsilon data_format")
def batch_norm_grad(
    dy: Tensor,
    x: Tensor,
    scale: Tensor,
    saved_mean: Tensor,
    saved_variance: Tensor,
    reserve: Tensor | None = None,
    *,
    is_training: bool = False,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
) -> tuple[Tensor, ...]:
    """The gradients of `BatchNorm`'s input, scale and bias, from the statistics that it used."""
    images.check_format("BatchNormGrad", data_format)
    axes = [0, *range(2, with_rank("BatchNormGrad", x, 2).ndim)]
    gamma, mean, variance = (
        engine.reshape(each, (x.shape[1], *[1] * (x.ndim - 2)))
        for each in (scale, saved_mean, saved_variance)
    )
    inverse = engine.rsqrt(variance + epsilon)
    unit = (x - mean) * inverse
    dx = (_normalized_back(dy, unit, axes) if is_training else dy) * gamma * inverse
    return engine.cast(dx, x.dtype), *(
        engine.reduce_sum(engine.cast(each, scale.dtype), axes, False) for each in (dy * unit, dy)
    )


@table.row(
    "Conv2DBackpropFilter",
    attributes="out_channel kernel_size pad_mode pad pad_list mode stride dilation group "
    "data_format",
)
def conv2d_backprop_filter(
    dy: Tensor,
    x: Tensor,
    filter_size: Sequence[int],
    *,
    out_channel: int,
    kernel_size: Shape,
    pad_mode: str = "valid",
    pad: Shape = 0,
    pad_list: Sequence[int] = (0, 0, 0, 0),
    mode: int = 1,
    stride: Shape = 1,
    dilation: Shape = 1,
    group: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """The gradient of `Conv2D`'s weight, which has the shape `filter_size`."""
    forward = partial(
        images.conv2d_primitive,
        x,
        out_channel=out_channel,
        kernel_size=kernel_size,
        mode=mode,
        pad_mode="pad" if any(pad_list) else pad_mode,
        pad=pad_list if any(pad_list) else pad,
        stride=stride,
        dilation=dilation,
        group=group,
        data_format=data_format,
    )
    return pulled_back(forward, dy, zeros_for(dy, filter_size))[0]


def _add_pool(name: str, pool: partial[Tensor]) -> None:
    def gradient(
        x: Tensor,
        y: Tensor,
        dy: Tensor,
        *,
        kernel_size: Shape = 1,
        strides: Shape = 1,
        pad_mode: str = "VALID",
        data_format: str = "NCHW",
    ) -> Tensor:
        forward = partial(pool, kernel_size=kernel_size, strides=strides, pad_mode=pad_mode)
        return pulled_back(partial(forward, data_format=data_format), dy, x)[0]

    gradient.__doc__ = f"The gradient of `{name}`'s input."
    table.row(f"{name}Grad", attributes="kernel_size strides pad_mode data_format")(gradient)


_add_pool("MaxPool", partial(images.max_pool))
_add_pool("AvgPool", partial(images.avg_pool))


@table.row("MaxPoolGradWithArgmax", attributes="kernel_size strides pad_mode")
def max_pool_grad_with_argmax(
    x: Tensor,
    dy: Tensor,
    argmax: Tensor,
    *,
    kernel_size: Shape = 1,
    strides: Shape = 1,
    pad_mode: str = "VALID",
) -> Tensor:
    """The gradient of `MaxPoolWithArgmax`'s input. It finds the largest elements of `x` again."""
    forward = partial(images.max_pool, kernel_size=kernel_size, strides=strides, pad_mode=pad_mode)
    return pulled_back(forward, dy, x)[0]


@table.row("ResizeBilinearGrad", attributes="align_corners half_pixel_centers")
def resize_bilinear_grad(
    dy: Tensor, x: Tensor, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    """The gradient of `ResizeBilinear`'s input."""
    size = with_rank("ResizeBilinearGrad", dy, 4, 4).shape[2:]
    forward = partial(resizing.resize_bilinear, size=size, align_corners=align_corners)
    return pulled_back(partial(forward, half_pixel_centers=half_pixel_centers), dy, x)[0]


@table.row("ResizeNearestNeighborGrad", attributes="align_corners half_pixel_centers")
def resize_nearest_grad(
    dy: Tensor,
    size: Sequence[int],
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Tensor:
    """The gradient of `ResizeNearestNeighbor`'s input, whose height and width are `size`."""
    made = with_rank("ResizeNearestNeighborGrad", dy, 4, 4).shape[2:]
    forward = partial(resizing.resize_nearest, size=made, align_corners=align_corners)
    x = zeros_for(dy, (*dy.shape[:2], *size))
    return pulled_back(partial(forward, half_pixel_centers=half_pixel_centers), dy, x)[0]


@table.row("MirrorPadGrad", attributes="mode")
def mirror_pad_grad(
    dy: Tensor, paddings: Tensor | Sequence[Sequence[int]], *, mode: str = "REFLECT"
) -> Tensor:
    """The gradient of `MirrorPad`'s input."""
    amounts = paddings.tolist() if isinstance(paddings, Tensor) else paddings
    with_rank("MirrorPadGrad", dy, len(amounts), len(amounts))
    shape = [size - sum(ends) for size, ends in zip(dy.shape, amounts, strict=True)]
    forward = partial(padding.mirror_pad, paddings=amounts, mode=mode)
    return pulled_back(forward, dy, zeros_for(dy, shape))[0]


@table.row("SigmoidCrossEntropyWithLogitsGrad")
def sigmoid_cross_entropy_grad(logits: Tensor, label: Tensor, dy: Tensor) -> Tensor:
    """The gradient of `SigmoidCrossEntropyWithLogits`'s logits."""
    return pulled_back(partial(losses.sigmoid_cross_entropy, label=label), dy, logits)[0]


@table.row("SmoothL1LossGrad", attributes="beta reduction")
def smooth_l1_loss_grad(
    prediction: Tensor, target: Tensor, dy: Tensor, *, beta: float = 1.0, reduction: str = "none"
) -> Tensor:
    """The gradient of `SmoothL1Loss`'s prediction."""
    forward = partial(loss_formulas.smooth_l1_loss, target=target, beta=beta, reduction=reduction)
    return pulled_back(forward, dy, prediction)[0]


@table.row("BinaryCrossEntropyGrad", attributes="reduction")
def binary_cross_entropy_grad(
    x: Tensor, labels: Tensor, dy: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """The gradient of `BinaryCrossEntropy`'s probabilities."""
    forward = partial(loss_formulas.binary_cross_entropy, labels=labels, weight=weight)
    return pulled_back(partial(forward, reduction=reduction), dy, x)[0]


@table.row("KLDivLossGrad", attributes="reduction")
def kl_div_grad(dy: Tensor, logits: Tensor, labels: Tensor, *, reduction: str = "mean") -> Tensor:
    """The gradient of `KLDivLoss`'s logits."""
    forward = partial(loss_formulas.kl_div, labels=labels, reduction=reduction)
    return pulled_back(forward, dy, logits)[0]


@table.row("NLLLossGrad", attributes="reduction ignore_index")
def nll_loss_grad(
    logits: Tensor,
    dy: Tensor,
    labels: Tensor,
    weight: Tensor,
    total_weight: Tensor,
    *,
    reduction: str = "mean",
    ignore_index: int = -100,
) -> Tensor:
    """The gradient of `NLLLoss`'s logits. A mean divides by `total_weight`."""
    if reduction == "mean":
        dy, reduction = dy / total_weight, "sum"
    forward = partial(loss_formulas.nll_loss, target=labels, weight=weight, reduction=reduction)
    return pulled_back(partial(forward, ignore_index=ignore_index), dy, logits)[0]
