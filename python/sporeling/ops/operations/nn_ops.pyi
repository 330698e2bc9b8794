# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Primitives for activations, losses and layers."""

from collections.abc import Sequence
from sporeling._native import Tensor
from sporeling.ops._inputs import GetNext as GetNext
from sporeling.ops.primitive import Primitive
from typing import Any

class Adam(Primitive):
    """One step of `nn.Adam`, given the powers of the betas. Returns `var`, `m` and `v`.

    Call it as `Adam(...)(var, m, v, beta1_power, beta2_power, lr, beta1, beta2, epsilon, gradient)`.
    """

    use_locking: bool
    use_nesterov: bool
    def __init__(self, use_locking: bool = False, use_nesterov: bool = False) -> None: ...
    def __call__(
        self,
        var: Tensor,
        m: Tensor,
        v: Tensor,
        beta1_power: Tensor | float,
        beta2_power: Tensor | float,
        lr: Tensor | float,
        beta1: Tensor | float,
        beta2: Tensor | float,
        epsilon: Tensor | float,
        gradient: Tensor,
    ) -> tuple[Tensor, ...]: ...

class AdamWeightDecay(Primitive):
    """One step of `nn.AdamWeightDecay`. Returns `var`, `m` and `v`.

    Call it as `AdamWeightDecay(...)(var, m, v, lr, beta1, beta2, epsilon, decay, gradient)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(
        self,
        var: Tensor,
        m: Tensor,
        v: Tensor,
        lr: Tensor | float,
        beta1: Tensor | float,
        beta2: Tensor | float,
        epsilon: Tensor | float,
        decay: Tensor | float,
        gradient: Tensor,
    ) -> tuple[Tensor, ...]: ...

class AdaptiveAvgPool2D(Primitive):
    """The means of windows that cover the last two axes evenly. None keeps an axis's size.

    Call it as `AdaptiveAvgPool2D(...)(input)`.
    """

    output_size: int | Sequence[int | None]
    def __init__(self, output_size: int | Sequence[int | None]) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class AdaptiveAvgPool3D(Primitive):
    """The means of windows that cover the last three axes evenly. None keeps an axis's size.

    Call it as `AdaptiveAvgPool3D(...)(input)`.
    """

    output_size: int | Sequence[int | None]
    def __init__(self, output_size: int | Sequence[int | None]) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class AdaptiveMaxPool2D(Primitive):
    """`adaptive_max_pool2d` with `return_indices`.

    Call it as `AdaptiveMaxPool2D(...)(input_x)`.
    """

    output_size: int | Sequence[int | None]
    def __init__(self, output_size: int | Sequence[int | None]) -> None: ...
    def __call__(self, input_x: Tensor) -> Any: ...

class ApplyAdagrad(Primitive):
    """One step of `nn.Adagrad`. Returns `var` and `accum`.

    Call it as `ApplyAdagrad(...)(var, accum, lr, grad)`.
    """

    update_slots: bool
    def __init__(self, update_slots: bool = True) -> None: ...
    def __call__(
        self, var: Tensor, accum: Tensor, lr: Tensor | float, grad: Tensor
    ) -> tuple[Tensor, ...]: ...

class ApplyFtrl(Primitive):
    """One step of `nn.FTRL`.

    Call it as `ApplyFtrl(...)(var, accum, linear, grad, lr, l1, l2, lr_power)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(
        self,
        var: Tensor,
        accum: Tensor,
        linear: Tensor,
        grad: Tensor,
        lr: Tensor | float,
        l1: Tensor | float,
        l2: Tensor | float,
        lr_power: Tensor | float,
    ) -> Tensor: ...

class ApplyGradientDescent(Primitive):
    """`var -= alpha * delta`.

    Call it as `ApplyGradientDescent(...)(var, alpha, delta)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, var: Tensor, alpha: Tensor | float, delta: Tensor) -> Tensor: ...

class ApplyRMSProp(Primitive):
    """One step of `nn.RMSProp`.

    Call it as `ApplyRMSProp(...)(var, mean_square, moment, learning_rate, grad, decay, momentum, epsilon)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(
        self,
        var: Tensor,
        mean_square: Tensor,
        moment: Tensor,
        learning_rate: Tensor | float,
        grad: Tensor,
        decay: float,
        momentum: float,
        epsilon: float,
    ) -> Tensor: ...

class AvgPool(Primitive):
    """The mean of each window. With `pad_mode='same'`, the padding does not count.

    Call it as `AvgPool(...)(x)`.
    """

    kernel_size: int | Sequence[int]
    strides: int | Sequence[int]
    pad_mode: str
    data_format: str
    def __init__(
        self,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        pad_mode: str = "VALID",
        data_format: str = "NCHW",
    ) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class AvgPool3D(Primitive):
    """The mean of each window over the last three axes.

    Call it as `AvgPool3D(...)(x)`.
    """

    kernel_size: int | Sequence[int]
    strides: int | Sequence[int]
    pad_mode: str
    pad: int | Sequence[int]
    ceil_mode: bool
    count_include_pad: bool
    divisor_override: int
    data_format: str
    def __init__(
        self,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        pad_mode: str = "valid",
        pad: int | Sequence[int] = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int = 0,
        data_format: str = "NCDHW",
    ) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class BCEWithLogitsLoss(Primitive):
    """`binary_cross_entropy_with_logits`.

    Call it as `BCEWithLogitsLoss(...)(input, target)`.
    """

    reduction: str
    def __init__(self, reduction: str = "mean") -> None: ...
    def __call__(
        self,
        input: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        pos_weight: Tensor | None = None,
    ) -> Tensor: ...

class BatchNorm(Primitive):
    """Gives `batch_norm`'s result, then the mean and variance that it used, then both again.

    Call it as `BatchNorm(...)(input_x, scale, bias, mean, variance)`.
    """

    is_training: bool
    epsilon: float
    momentum: float
    data_format: str
    def __init__(
        self,
        is_training: bool = False,
        epsilon: float = 1e-05,
        momentum: float = 0.1,
        data_format: str = "NCHW",
    ) -> None: ...
    def __call__(
        self, input_x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
    ) -> tuple[Tensor, ...]: ...

class BiasAdd(Primitive):
    """Adds `bias` along the channel axis: axis 1, or the last one for `'NHWC'`.

    Call it as `BiasAdd(...)(input_x, bias)`.
    """

    data_format: str
    def __init__(self, data_format: str = "NCHW") -> None: ...
    def __call__(self, input_x: Tensor, bias: Tensor) -> Tensor: ...

class BinaryCrossEntropy(Primitive):
    """The loss of each probability in `logits` against that in `labels`, times its `weight`.

    Call it as `BinaryCrossEntropy(...)(logits, labels)`.
    """

    reduction: str
    def __init__(self, reduction: str = "mean") -> None: ...
    def __call__(self, logits: Tensor, labels: Tensor, weight: Tensor | None = None) -> Tensor: ...

class CeLU(Primitive):
    """`x` where it is positive, else `alpha * (exp(x / alpha) - 1)`.

    Call it as `CeLU(...)(x)`.
    """

    alpha: float
    def __init__(self, alpha: float = 1.0) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class Conv2D(Primitive):
    """`conv2d` with a weight of shape `(out_channel, channels / group, *kernel_size)`.

    Call it as `Conv2D(...)(x, weight)`.
    """

    out_channel: int
    kernel_size: int | Sequence[int]
    mode: int
    pad_mode: str
    pad: int | Sequence[int]
    stride: int | Sequence[int]
    dilation: int | Sequence[int]
    group: int
    data_format: str
    def __init__(
        self,
        out_channel: int,
        kernel_size: int | Sequence[int],
        mode: int = 1,
        pad_mode: str = "valid",
        pad: int | Sequence[int] = 0,
        stride: int | Sequence[int] = 1,
        dilation: int | Sequence[int] = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None: ...
    def __call__(self, x: Tensor, weight: Tensor) -> Tensor: ...

class Conv2DBackpropInput(Primitive):
    """The gradient of `Conv2D`'s input, of shape `input_size`, when its result's is `dout`.

    Call it as `Conv2DTranspose(...)(dout, weight, input_size)`.
    """

    out_channel: int
    kernel_size: int | Sequence[int]
    pad_mode: str
    pad: int | Sequence[int]
    pad_list: Sequence[int] | None
    mode: int
    stride: int | Sequence[int]
    dilation: int | Sequence[int]
    group: int
    data_format: str
    def __init__(
        self,
        out_channel: int,
        kernel_size: int | Sequence[int],
        pad_mode: str = "valid",
        pad: int | Sequence[int] = 0,
        pad_list: Sequence[int] | None = None,
        mode: int = 1,
        stride: int | Sequence[int] = 1,
        dilation: int | Sequence[int] = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None: ...
    def __call__(self, dout: Tensor, weight: Tensor, input_size: Sequence[int]) -> Tensor: ...

Conv2DTranspose = Conv2DBackpropInput

class Conv3D(Primitive):
    """`conv3d` with a weight of shape `(out_channel, channels / group, *kernel_size)`.

    Call it as `Conv3D(...)(x, weight)`.
    """

    out_channel: int
    kernel_size: int | Sequence[int]
    mode: int
    pad_mode: str
    pad: int | Sequence[int]
    stride: int | Sequence[int]
    dilation: int | Sequence[int]
    group: int
    data_format: str
    def __init__(
        self,
        out_channel: int,
        kernel_size: int | Sequence[int],
        mode: int = 1,
        pad_mode: str = "valid",
        pad: int | Sequence[int] = 0,
        stride: int | Sequence[int] = 1,
        dilation: int | Sequence[int] = 1,
        group: int = 1,
        data_format: str = "NCDHW",
    ) -> None: ...
    def __call__(self, x: Tensor, weight: Tensor) -> Tensor: ...

class Dense(Primitive):
    """`dense`.

    Call it as `Dense(...)(x, w)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, w: Tensor, b: Tensor | None = None) -> Tensor: ...

class DepthwiseConv2dNative(Primitive):
    """Filters each channel alone. The weight is `(channel_multiplier, channels, *kernel_size)`.

    Call it as `DepthwiseConv2dNative(...)(x, weight)`.
    """

    channel_multiplier: int
    kernel_size: int | Sequence[int]
    mode: int
    pad_mode: str
    pad: int | Sequence[int]
    stride: int | Sequence[int]
    dilation: int | Sequence[int]
    group: int
    def __init__(
        self,
        channel_multiplier: int,
        kernel_size: int | Sequence[int],
        mode: int = 3,
        pad_mode: str = "valid",
        pad: int | Sequence[int] = 0,
        stride: int | Sequence[int] = 1,
        dilation: int | Sequence[int] = 1,
        group: int = 1,
    ) -> None: ...
    def __call__(self, x: Tensor, weight: Tensor) -> Tensor: ...

class Dropout(Primitive):
    """Keeps each element with probability `keep_prob`, divided by that. Gives the mask too.

    Call it as `Dropout(...)(x)`.
    """

    keep_prob: float
    Seed0: int
    Seed1: int
    def __init__(self, keep_prob: float = 0.5, Seed0: int = 0, Seed1: int = 0) -> None: ...
    def __call__(self, x: Tensor) -> tuple[Tensor, ...]: ...

class Dropout2D(Primitive):
    """`dropout2d`, and a bool mask of what it kept.

    Call it as `Dropout2D(...)(x)`.
    """

    keep_prob: float
    def __init__(self, keep_prob: float = 0.5) -> None: ...
    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]: ...

class DropoutDoMask(Primitive):
    """`input_x / keep_prob` where the mask from `DropoutGenMask` is 1, and else 0.

    Call it as `DropoutDoMask(...)(input_x, mask, keep_prob)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, mask: Tensor, keep_prob: Tensor | float) -> Tensor: ...

class DropoutGenMask(Primitive):
    """A uint8 mask of `shape` for `DropoutDoMask`, each element 1 with probability `keep_prob`.

    Call it as `DropoutGenMask(...)(shape, keep_prob)`.
    """

    Seed0: int
    Seed1: int
    def __init__(self, Seed0: int = 0, Seed1: int = 0) -> None: ...
    def __call__(self, shape: int | Sequence[int], keep_prob: Tensor | float) -> Tensor: ...

class Elu(Primitive):
    """`input_x` where it is positive, else `alpha * (exp(input_x) - 1)`.

    Call it as `Elu(...)(input_x)`.
    """

    alpha: float
    def __init__(self, alpha: float = 1.0) -> None: ...
    def __call__(self, input_x: Tensor) -> Tensor: ...

class FastGeLU(Primitive):
    """`x * sigmoid(1.702 * x)`.

    Call it as `FastGeLU(...)(x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class GLU(Primitive):
    """The first half along `axis`, times the sigmoid of the second.

    Call it as `GLU(...)(x)`.
    """

    axis: int
    def __init__(self, axis: int = -1) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class GeLU(Primitive):
    """`gelu(input, approximate='tanh')`.

    Call it as `GeLU(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

Gelu = GeLU

class GridSampler2D(Primitive):
    """`grid_sample`, for images.

    Call it as `GridSampler2D(...)(input_x, grid)`.
    """

    interpolation_mode: str
    padding_mode: str
    align_corners: bool
    def __init__(
        self,
        interpolation_mode: str = "bilinear",
        padding_mode: str = "zeros",
        align_corners: bool = False,
    ) -> None: ...
    def __call__(self, input_x: Tensor, grid: Tensor) -> Tensor: ...

class HShrink(Primitive):
    """0 within `lambd` of 0, and else `input`.

    Call it as `HShrink(...)(input)`.
    """

    lambd: float
    def __init__(self, lambd: float = 0.5) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class HSigmoid(Primitive):
    """`relu6(input + 3) / 6`.

    Call it as `HSigmoid(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor | float | Sequence[Any]) -> Tensor: ...

class HSwish(Primitive):
    """`input * hardsigmoid(input)`.

    Call it as `HSwish(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor | float | Sequence[Any]) -> Tensor: ...

class InTopK(Primitive):
    """For each row of scores, whether fewer than `k` beat that of its class in `x2`.

    Call it as `InTopK(...)(x1, x2)`.
    """

    k: int
    def __init__(self, k: int) -> None: ...
    def __call__(self, x1: Tensor, x2: Tensor) -> Tensor: ...

class KLDivLoss(Primitive):
    """`labels * (log(labels) - logits)`, where `logits` are logarithms of probabilities.

    The reduction `'batchmean'` divides the sum by the size of axis 0.


    Call it as `KLDivLoss(...)(logits, labels)`.
    """

    reduction: str
    def __init__(self, reduction: str = "mean") -> None: ...
    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor: ...

class L2Loss(Primitive):
    """Half the sum of the squares.

    Call it as `L2Loss(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor) -> Tensor: ...

class L2Normalize(Primitive):
    """`x / sqrt(max(sum(x ** 2), epsilon))` along `axis`.

    Call it as `L2Normalize(...)(x)`.
    """

    axis: int | Sequence[int]
    epsilon: float
    def __init__(self, axis: int | Sequence[int] = 0, epsilon: float = 0.0001) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class LRN(Primitive):
    """`x / (bias + alpha * s) ** beta`, where `s` sums the squares within so many channels.

    Call it as `LRN(...)(x)`.
    """

    depth_radius: int
    bias: float
    alpha: float
    beta: float
    norm_region: str
    def __init__(
        self,
        depth_radius: int = 5,
        bias: float = 1.0,
        alpha: float = 1.0,
        beta: float = 0.5,
        norm_region: str = "ACROSS_CHANNELS",
    ) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class LayerNorm(Primitive):
    """Normalises over the axes from `begin_norm_axis` on, and gives the mean and variance too.

    `gamma` and `beta` have the shape of the axes from `begin_params_axis` on.


    Call it as `LayerNorm(...)(input_x, gamma, beta)`.
    """

    begin_norm_axis: int
    begin_params_axis: int
    epsilon: float
    def __init__(
        self, begin_norm_axis: int = 1, begin_params_axis: int = 1, epsilon: float = 1e-07
    ) -> None: ...
    def __call__(self, input_x: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, ...]: ...

class LogSoftmax(Primitive):
    """`log(softmax(logits, axis))`, without overflow.

    Call it as `LogSoftmax(...)(logits)`.
    """

    axis: int
    def __init__(self, axis: int = -1) -> None: ...
    def __call__(self, logits: Tensor) -> Tensor: ...

class MaxPool(Primitive):
    """The largest element of each window. `pad_mode` is `'valid'` or `'same'`.

    Call it as `MaxPool(...)(x)`.
    """

    kernel_size: int | Sequence[int]
    strides: int | Sequence[int]
    pad_mode: str
    data_format: str
    def __init__(
        self,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        pad_mode: str = "valid",
        data_format: str = "NCHW",
    ) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class MaxPool3D(Primitive):
    """The largest element of each window over the last three axes.

    Call it as `MaxPool3D(...)(x)`.
    """

    kernel_size: int | Sequence[int]
    strides: int | Sequence[int]
    pad_mode: str
    pad_list: int | Sequence[int]
    ceil_mode: bool | None
    data_format: str
    def __init__(
        self,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        pad_mode: str = "VALID",
        pad_list: int | Sequence[int] = 0,
        ceil_mode: bool | None = None,
        data_format: str = "NCDHW",
    ) -> None: ...
    def __call__(self, x: Tensor) -> Any: ...

class MaxPoolWithArgmax(Primitive):
    """`MaxPool`, and the int32 place of each maximum in its sample, flattened over all channels.

    Call it as `MaxPoolWithArgmax(...)(x)`.
    """

    kernel_size: int | Sequence[int]
    strides: int | Sequence[int]
    pad_mode: str
    data_format: str
    def __init__(
        self,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        pad_mode: str = "valid",
        data_format: str = "NCHW",
    ) -> None: ...
    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]: ...

class MaxPoolWithArgmaxV2(Primitive):
    """`max_pool2d` with `return_indices`.

    Call it as `MaxPoolWithArgmaxV2(...)(x)`.
    """

    kernel_size: int | Sequence[int]
    strides: int | Sequence[int] | None
    pads: int | Sequence[int]
    dilation: int | Sequence[int]
    ceil_mode: bool
    argmax_type: object
    def __init__(
        self,
        kernel_size: int | Sequence[int],
        strides: int | Sequence[int] | None = None,
        pads: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        ceil_mode: bool = False,
        argmax_type: object = ...,
    ) -> None: ...
    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]: ...

class MirrorPad(Primitive):
    """Pads each axis with its mirror image. Only `'SYMMETRIC'` repeats the edge.

    Call it as `MirrorPad(...)(input_x, paddings)`.
    """

    mode: str
    def __init__(self, mode: str = "REFLECT") -> None: ...
    def __call__(self, input_x: Tensor, paddings: Sequence[Sequence[int]] | Tensor) -> Tensor: ...

class Mish(Primitive):
    """`x * tanh(softplus(x))`.

    Call it as `Mish(...)(x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor | float | Sequence[Any]) -> Tensor: ...

class NLLLoss(Primitive):
    """`nll_loss`, and the sum of the weights of the labels that count.

    Call it as `NLLLoss(...)(logits, labels, weight)`.
    """

    reduction: str
    ignore_index: int
    def __init__(self, reduction: str = "mean", ignore_index: int = -100) -> None: ...
    def __call__(self, logits: Tensor, labels: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]: ...

class PReLU(Primitive):
    """`input` where it is positive, else times `weight`: one slope, or one for each of axis 1.

    Call it as `PReLU(...)(input, weight)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, input: Tensor | float | Sequence[Any], weight: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class Pad(Primitive):
    """Adds zeros. `paddings` is (before, after) for each axis, from the first.

    Call it as `Pad(...)(input_x)`.
    """

    paddings: Sequence[Sequence[int]]
    def __init__(self, paddings: Sequence[Sequence[int]]) -> None: ...
    def __call__(self, input_x: Tensor) -> Tensor: ...

class PadV3(Primitive):
    """`pad`, where `'edge'` replicates. Unless contiguous, all amounts before come first.

    Call it as `PadV3(...)(x, paddings)`.
    """

    mode: str
    paddings_contiguous: bool
    def __init__(self, mode: str = "constant", paddings_contiguous: bool = True) -> None: ...
    def __call__(
        self,
        x: Tensor,
        paddings: Sequence[int] | Tensor,
        constant_value: Tensor | float | None = None,
    ) -> Tensor: ...

class ReLU(Primitive):
    """`maximum(input, 0)`, with slope 0 at 0. With `inplace`, it is written to `input`.

    Call it as `ReLU(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor, inplace: bool = False) -> Tensor: ...

class ReLU6(Primitive):
    """Each element, held between 0 and 6.

    Call it as `ReLU6(...)(x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor | float | Sequence[Any]) -> Tensor: ...

class ResizeBilinear(Primitive):
    """Bilinear interpolation to (height, width). `half_pixel_centers` samples as `interpolate`.

    Call it as `ResizeBilinear(...)(x)`.
    """

    size: int | Sequence[int]
    align_corners: bool
    half_pixel_centers: bool
    def __init__(
        self,
        size: int | Sequence[int],
        align_corners: bool = False,
        half_pixel_centers: bool = False,
    ) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class ResizeBilinearV2(Primitive):
    """`ResizeBilinear`, with the size as an input.

    Call it as `ResizeBilinearV2(...)(x, size)`.
    """

    align_corners: bool
    half_pixel_centers: bool
    def __init__(self, align_corners: bool = False, half_pixel_centers: bool = False) -> None: ...
    def __call__(self, x: Tensor, size: int | Sequence[int]) -> Tensor: ...

class ResizeNearestNeighbor(Primitive):
    """Repeats or drops rows and columns, to reach (height, width).

    Call it as `ResizeNearestNeighbor(...)(x)`.
    """

    size: int | Sequence[int]
    align_corners: bool
    half_pixel_centers: bool
    def __init__(
        self,
        size: int | Sequence[int],
        align_corners: bool = False,
        half_pixel_centers: bool = False,
    ) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class ResizeNearestNeighborV2(Primitive):
    """`ResizeNearestNeighbor`, with the size as an input.

    Call it as `ResizeNearestNeighborV2(...)(image, size)`.
    """

    align_corners: bool
    half_pixel_centers: bool
    def __init__(self, align_corners: bool = False, half_pixel_centers: bool = False) -> None: ...
    def __call__(self, image: Tensor, size: int | Sequence[int]) -> Tensor: ...

class RmsNorm(Primitive):
    """`x * r * gamma`, and `r = 1 / sqrt(mean(x ** 2) + epsilon)` over the axes of `gamma`.

    Call it as `RmsNorm(...)(x, gamma)`.
    """

    epsilon: float
    def __init__(self, epsilon: float = 1e-06) -> None: ...
    def __call__(self, x: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor]: ...

class SGD(Primitive):
    """One step of `nn.SGD`. `stat` starts as ones, which mark the first step.

    Call it as `SGD(...)(parameters, gradient, learning_rate, accum, momentum, stat)`.
    """

    dampening: float
    weight_decay: float
    nesterov: bool
    def __init__(
        self, dampening: float = 0.0, weight_decay: float = 0.0, nesterov: bool = False
    ) -> None: ...
    def __call__(
        self,
        parameters: Tensor,
        gradient: Tensor,
        learning_rate: Tensor | float,
        accum: Tensor,
        momentum: Tensor | float,
        stat: Tensor,
    ) -> Tensor: ...

class SeLU(Primitive):
    """`1.0507 * elu(input_x, 1.6733)`, which keeps a mean of 0 and a variance of 1.

    Call it as `SeLU(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor) -> Tensor: ...

class Sigmoid(Primitive):
    """`1 / (1 + exp(-input))`.

    Call it as `Sigmoid(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor | float | Sequence[Any]) -> Tensor: ...

class SigmoidCrossEntropyWithLogits(Primitive):
    """The loss of each logit against the probability in `label`.

    Call it as `SigmoidCrossEntropyWithLogits(...)(logits, label)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, logits: Tensor, label: Tensor) -> Tensor: ...

class SmoothL1Loss(Primitive):
    """Of the difference `d`: `d ** 2 / (2 * beta)` within `beta`, else `abs(d) - beta / 2`.

    Call it as `SmoothL1Loss(...)(input, target)`.
    """

    beta: float
    reduction: str
    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None: ...
    def __call__(self, input: Tensor, target: Tensor) -> Tensor: ...

class SoftMarginLoss(Primitive):
    """`log(1 + exp(-target * input))`, for targets of 1 and -1.

    Call it as `SoftMarginLoss(...)(input, target)`.
    """

    reduction: str
    def __init__(self, reduction: str = "mean") -> None: ...
    def __call__(self, input: Tensor, target: Tensor) -> Tensor: ...

class SoftShrink(Primitive):
    """Each element, moved towards 0 by `lambd` but not past it.

    Call it as `SoftShrink(...)(input)`.
    """

    lambd: float
    def __init__(self, lambd: float = 0.5) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class Softmax(Primitive):
    """`exp(input)`, scaled to sum to 1 along `axis`. The input is first cast to `dtype`.

    Call it as `Softmax(...)(input)`.
    """

    axis: int | Sequence[int]
    def __init__(self, axis: int | Sequence[int] = -1) -> None: ...
    def __call__(self, input: Tensor, dtype: object = None) -> Tensor: ...

class SoftmaxCrossEntropyWithLogits(Primitive):
    """The loss of each row against a distribution, and its gradient `softmax(logits) - labels`.

    Call it as `SoftmaxCrossEntropyWithLogits(...)(logits, labels)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, ...]: ...

class Softplus(Primitive):
    """`log(1 + exp(beta * input)) / beta`, or `input` where `beta * input > threshold`.

    Call it as `Softplus(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor: ...

class Softsign(Primitive):
    """`x / (1 + abs(x))`.

    Call it as `Softsign(...)(x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor | float | Sequence[Any]) -> Tensor: ...

class SparseSoftmaxCrossEntropyWithLogits(Primitive):
    """The mean loss of the rows against class indices, or with `is_grad` its gradient.

    Call it as `SparseSoftmaxCrossEntropyWithLogits(...)(logits, labels)`.
    """

    is_grad: bool
    def __init__(self, is_grad: bool = False) -> None: ...
    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor: ...

class Tanh(Primitive):
    """The hyperbolic tangent of each element.

    Call it as `Tanh(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor | float | Sequence[Any]) -> Tensor: ...

__all__ = [
    "Adam", "AdamWeightDecay", "AdaptiveAvgPool2D", "AdaptiveAvgPool3D", "AdaptiveMaxPool2D",
    "ApplyAdagrad", "ApplyFtrl", "ApplyGradientDescent", "ApplyRMSProp", "AvgPool", "AvgPool3D",
    "BCEWithLogitsLoss", "BatchNorm", "BiasAdd", "BinaryCrossEntropy", "CeLU", "Conv2D",
    "Conv2DBackpropInput", "Conv2DTranspose", "Conv3D", "Dense", "DepthwiseConv2dNative", "Dropout",
    "Dropout2D", "DropoutDoMask", "DropoutGenMask", "Elu", "FastGeLU", "GLU", "GeLU", "Gelu",
    "GetNext", "GridSampler2D", "HShrink", "HSigmoid", "HSwish", "InTopK", "KLDivLoss", "L2Loss",
    "L2Normalize", "LRN", "LayerNorm", "LogSoftmax", "MaxPool", "MaxPool3D", "MaxPoolWithArgmax",
    "MaxPoolWithArgmaxV2", "MirrorPad", "Mish", "NLLLoss", "PReLU", "Pad", "PadV3", "ReLU", "ReLU6",
    "ResizeBilinear", "ResizeBilinearV2", "ResizeNearestNeighbor", "ResizeNearestNeighborV2",
    "RmsNorm", "SGD", "SeLU", "Sigmoid", "SigmoidCrossEntropyWithLogits", "SmoothL1Loss",
    "SoftMarginLoss", "SoftShrink", "Softmax", "SoftmaxCrossEntropyWithLogits", "Softplus",
    "Softsign", "SparseSoftmaxCrossEntropyWithLogits", "Tanh"
]  # fmt: skip
