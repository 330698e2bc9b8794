"""The layers of `mint.nn` as functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import (
    ROWS,
    activation_formulas,
    adaptive_pools,
    engine,
    images,
    loss_formulas,
    losses,
    norms,
    padding,
    regularizers,
    resizing,
    signals,
    volumes,
)
from sporeling._operators.arguments import checked_tensor, converted
from sporeling._operators.magnitudes import vector_norm
from sporeling._operators.parts import integral, with_rank
from sporeling._operators.products import dense
from sporeling._operators.table import Axes, Shape
from sporeling.common.dtype import int64
from sporeling.mint._arrays import flatten as flatten
from sporeling.mint.nn._windows import convolution_padding, for_each_axis

# These mean the same in `ops`.
_SHARED = """
adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool2d
cosine_embedding_loss cross_entropy embedding fold gelu grid_sample group_norm hardshrink
hardsigmoid hardswish l1_loss layer_norm logsigmoid mish mse_loss pixel_shuffle prelu relu selu
sigmoid soft_margin_loss softplus softshrink tanh unfold
"""
globals().update({n: row.body for row in ROWS for n in row.functions if n in _SHARED.split()})

__all__ = ["flatten", *_SHARED.split()]
public = exporter(__all__, "mint.nn.functional")


def _written(input: Tensor, result: Tensor, inplace: bool) -> Tensor:
    if not inplace:
        return result
    input[...] = result
    return input


@public
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`."""
    return dense(input, with_rank("linear", weight, 1, 2), bias)


@public
def relu_(input: Tensor) -> Tensor:
    """Writes `relu(input)` into `input`."""
    return _written(input, engine.relu(input), True)


@public
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Each element, held between 0 and 6."""
    return _written(input, engine.relu6(input), inplace)


@public
def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`input` where it is positive, else `negative_slope * input`."""
    return engine.leaky_relu(input, negative_slope)


@public
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`input` where it is positive, else `alpha * (exp(input) - 1)`."""
    return _written(input, engine.elu(input, alpha), inplace)


@public
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * sigmoid(input)`."""
    return _written(input, engine.silu(input), inplace)


@public
def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Each element, held between `min_val` and `max_val`."""
    return _written(input, activation_formulas.hardtanh(input, min_val, max_val), inplace)


@public
def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """`input` where it is above `threshold`, else `value`."""
    return _written(input, activation_formulas.threshold(input, threshold, value), inplace)


@public
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second."""
    return activation_formulas.glu(input, dim)


def _class_axis(input: Tensor, dim: int | None) -> int:
    return int(checked_tensor("softmax", input).ndim not in (0, 1, 3)) if dim is None else dim


@public
def softmax(input: Tensor, dim: int | None = None, dtype: object = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`: by default 0 for one or three axes, else 1."""
    return engine.softmax(converted(input, dtype), _class_axis(input, dim))


@public
def log_softmax(input: Tensor, dim: int | None = None, *, dtype: object = None) -> Tensor:
    """`log(softmax(input, dim))`, without overflow."""
    return engine.log_softmax(converted(input, dtype), _class_axis(input, dim))


@public
def normalize(input: Tensor, p: float = 2.0, dim: Axes = 1, eps: float = 1e-12) -> Tensor:
    """`input` divided by its `p`-norm over `dim`, or by `eps` if that is larger."""
    return input / engine.maximum(vector_norm(input, p, dim, True), eps)


@public
def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """A last axis that is 1 at each index. With -1, it just reaches the largest."""
    if num_classes == -1:
        num_classes = int(engine.amax(integral("one_hot", tensor), None, False)) + 1
    return engine.cast(engine.one_hot(tensor, num_classes, 1, 0, -1), int64)


@public
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zeroes each element with probability `p`, and divides the rest by `1 - p`."""
    return _written(input, regularizers.dropout(input, p, training), inplace)


@public
def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """`dropout` of whole channels."""
    return _written(input, norms.dropout2d(input, p, training), inplace)


@public
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """`ops.batch_norm`, where the weight, the bias and in training the statistics may be None."""
    if not training and (running_mean is None or running_var is None):
        raise ValueError("For 'batch_norm', the running statistics are needed outside training.")
    channels = with_rank("batch_norm", input, 2).shape[1]
    mean, variance, scale, shift = (
        engine.full((channels,), default, input.dtype) if given is None else given
        for given, default in [(running_mean, 0), (running_var, 1), (weight, 1), (bias, 0)]
    )
    return regularizers.batch_norm(input, mean, variance, scale, shift, training, momentum, eps)


@public
def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Lengthens the last axes by a pair of amounts each, from the last axis backwards."""
    return padding.pad(input, pad, mode, value)


@public
def interpolate(
    input: Tensor,
    size: Shape | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
) -> Tensor:
    """Resizes the axes after the channels to `size`, or by `scale_factor`."""
    options = mode, align_corners, recompute_scale_factor
    return resizing.resized(input, size, scale_factor, *options, soft_cubic=False)


def _batched(owner: str, function: Any, input: Tensor, count: int) -> Any:
    """Calls `function` on a batch, which one sample with `count` axes of places becomes."""
    if with_rank(owner, input, count + 1, count + 2).ndim == count + 2:
        return function(input)
    return engine.squeeze(function(engine.expand_dims(input, 0)), 0)


def _add_convolution(count: int, convolve: Any) -> None:
    name = f"conv{count}d"

    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Shape = 1,
        padding: Shape | str = 0,
        dilation: Shape = 1,
        groups: int = 1,
    ) -> Any:
        kernel = with_rank(name, weight, count + 2, count + 2).shape[2:]
        amounts: Any = sum(convolution_padding(name, padding, kernel, stride, dilation), ())
        strides = for_each_axis(name, "stride", stride, count)
        steps = for_each_axis(name, "dilation", dilation, count)
        operands = weight, bias, strides, "pad", amounts, steps, groups
        return _batched(name, lambda x: convolve(x, *operands), input, count)

    conv.__name__ = conv.__qualname__ = name
    conv.__doc__ = f"""Slides each filter over the last {count} axes, and adds its bias.

    `padding` is an amount for both ends of each axis, `'valid'` or `'same'`.
    """
    globals()[name] = public(conv)


_add_convolution(1, signals.conv1d)
_add_convolution(2, images.conv2d)
_add_convolution(3, volumes.conv3d)


@public
def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Shape = 1,
    padding: Shape = 0,
    output_padding: Shape = 0,
    groups: int = 1,
    dilation: Shape = 1,
) -> Any:
    """The gradient of `conv2d`'s input. `output_padding` lengthens the bottom and the right."""
    owner = "conv_transpose2d"
    _, filters, *kernel = with_rank(owner, weight, 4, 4).shape
    strides, steps = images.pair(owner, "stride", stride), images.pair(owner, "dilation", dilation)
    ends = for_each_axis(owner, "padding", padding, 2, 0)
    extra = for_each_axis(owner, "output_padding", output_padding, 2, 0)
    if any(e >= max(s, d) for e, s, d in zip(extra, strides, steps, strict=True)):
        raise ValueError(
            f"For '{owner}', output_padding={output_padding} needs a larger stride or dilation."
        )
    # The engine takes what is less than a stride. Whole strides leave less to crop, or add zeros.
    afters = [p - e + e % s for p, e, s in zip(ends, extra, strides, strict=True)]
    sides = ends[0], max(afters[0], 0), ends[1], max(afters[1], 0)
    zeros = [max(-after, 0) for after in afters]

    def on_batch(x: Tensor) -> Tensor:
        axes = zip(x.shape[2:], kernel, strides, steps, ends, extra, zeros, strict=True)
        planes = [(n - 1) * s + d * (k - 1) + 1 - 2 * p + e - z for n, k, s, d, p, e, z in axes]
        size = x.shape[0], filters * groups, *planes
        y = engine.conv2d_transpose(x, weight, size, groups, kernel, strides, steps, sides)
        y = pad(y, (0, zeros[1], 0, zeros[0])) if any(zeros) else y
        return y if bias is None else engine.bias_add(y, bias)

    return _batched(owner, on_batch, input, 2)


@public
def max_pool2d(
    input: Tensor,
    kernel_size: Shape,
    stride: Shape | None = None,
    padding: Shape = 0,
    dilation: Shape = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest element of each window. `return_indices` adds where each lies in its plane."""
    return images.max_pool2d(
        input, kernel_size, stride, padding, dilation, return_indices, ceil_mode
    )


@public
def avg_pool1d(
    input: Tensor,
    kernel_size: Shape,
    stride: Shape | None = None,
    padding: Shape = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Any:
    """The mean of each window along the last axis. The stride is the kernel's size by default."""
    size = (1, *for_each_axis("avg_pool1d", "kernel_size", kernel_size, 1))
    step = size if stride is None else (1, *for_each_axis("avg_pool1d", "stride", stride, 1))
    ends = (0, *for_each_axis("avg_pool1d", "padding", padding, 1, 0))
    rows = engine.expand_dims(input, -2)
    return engine.squeeze(
        images.avg_pool2d(rows, size, step, ends, ceil_mode, count_include_pad), -2
    )


def _add_mean_pool(count: int, pool: Any) -> None:
    def mean_pool(
        input: Tensor,
        kernel_size: Shape,
        stride: Shape | None = None,
        padding: Shape = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Any:
        """The mean of each window. The stride is the kernel's size by default."""
        window = kernel_size, kernel_size if stride is None else stride
        amounts = sum(convolution_padding(name, padding, [1] * count, 1, 1), ())
        settings = *window, amounts, ceil_mode, count_include_pad, divisor_override
        return _batched(name, lambda x: pool(x, *settings), input, count)

    name = mean_pool.__name__ = mean_pool.__qualname__ = f"avg_pool{count}d"
    globals()[name] = public(mean_pool)


_add_mean_pool(2, images.avg_pool2d)
_add_mean_pool(3, volumes.avg_pool3d)


@public
def adaptive_max_pool1d(input: Tensor, output_size: Shape, return_indices: bool = False) -> Any:
    """The largest element of each of `output_size` windows along the last axis."""
    size = (1, *for_each_axis("adaptive_max_pool1d", "output_size", output_size, 1))
    found = adaptive_pools.adaptive_max_pool2d(engine.expand_dims(input, -2), size, return_indices)
    return tuple(engine.squeeze(x, -2) for x in found) if return_indices else found.squeeze(-2)


@public
def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """The loss of each probability against that in `target`, scaled by `weight`."""
    weight = None if weight is None else engine.broadcast_to(weight, input.shape)
    return loss_formulas.binary_cross_entropy(input, target, weight, reduction)


@public
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of the logits' sigmoid. `pos_weight` scales the positive term."""
    return losses.binary_cross_entropy_with_logits(input, target, weight, pos_weight, reduction)


@public
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """The negated element of each row, with classes on axis 1, that `target` names."""
    return loss_formulas.nll_loss(input, target, weight, ignore_index, reduction)


@public
def smooth_l1_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """Half the squared difference over `beta` within `beta`, and beyond it a straight line."""
    return loss_formulas.smooth_l1_loss(input, target, beta, reduction)


@public
def kl_div(
    input: Tensor, target: Tensor, reduction: str = "mean", log_target: bool = False
) -> Tensor:
    """`target * (log(target) - input)`. With `log_target`, `target` holds logarithms too."""
    return loss_formulas.kl_div(input, engine.exp(target) if log_target else target, reduction)
