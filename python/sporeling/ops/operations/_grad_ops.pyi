# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Gradient primitives that programs call directly."""

from collections.abc import Sequence
from sporeling._native import Tensor
from sporeling.ops.primitive import Primitive
from typing import Any

class ACosGrad(Primitive):
    """The gradient of `ACos`'s input, from `dy` and its input `x`.

    Call it as `ACosGrad(...)(x, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, x: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class AbsGrad(Primitive):
    """The gradient of `Abs`'s input, from `dy` and its input `x`.

    Call it as `AbsGrad(...)(x, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, x: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class AcoshGrad(Primitive):
    """The gradient of `Acosh`'s input, from `dy` and its result `y`.

    Call it as `AcoshGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class AsinGrad(Primitive):
    """The gradient of `Asin`'s input, from `dy` and its input `x`.

    Call it as `AsinGrad(...)(x, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, x: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class AsinhGrad(Primitive):
    """The gradient of `Asinh`'s input, from `dy` and its result `y`.

    Call it as `AsinhGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class AtanGrad(Primitive):
    """The gradient of `Atan`'s input, from `dy` and its input `x`.

    Call it as `AtanGrad(...)(x, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, x: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class AvgPoolGrad(Primitive):
    """The gradient of `AvgPool`'s input.

    Call it as `AvgPoolGrad(...)(x, y, dy)`.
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
    def __call__(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor: ...

class BatchNormGrad(Primitive):
    """The gradients of `BatchNorm`'s input, scale and bias, from the statistics that it used.

    Call it as `BatchNormGrad(...)(dy, x, scale, saved_mean, saved_variance)`.
    """

    is_training: bool
    epsilon: float
    data_format: str
    def __init__(
        self, is_training: bool = False, epsilon: float = 1e-05, data_format: str = "NCHW"
    ) -> None: ...
    def __call__(
        self,
        dy: Tensor,
        x: Tensor,
        scale: Tensor,
        saved_mean: Tensor,
        saved_variance: Tensor,
        reserve: Tensor | None = None,
    ) -> tuple[Tensor, ...]: ...

class BiasAddGrad(Primitive):
    """The gradient of `BiasAdd`'s bias: the sum over all axes but the channels'.

    Call it as `BiasAddGrad(...)(dy)`.
    """

    data_format: str
    def __init__(self, data_format: str = "NCHW") -> None: ...
    def __call__(self, dy: Tensor) -> Tensor: ...

class BinaryCrossEntropyGrad(Primitive):
    """The gradient of `BinaryCrossEntropy`'s probabilities.

    Call it as `BinaryCrossEntropyGrad(...)(x, labels, dy)`.
    """

    reduction: str
    def __init__(self, reduction: str = "mean") -> None: ...
    def __call__(
        self, x: Tensor, labels: Tensor, dy: Tensor, weight: Tensor | None = None
    ) -> Tensor: ...

class Conv2DBackpropFilter(Primitive):
    """The gradient of `Conv2D`'s weight, which has the shape `filter_size`.

    Call it as `Conv2DBackpropFilter(...)(dy, x, filter_size)`.
    """

    out_channel: int
    kernel_size: int | Sequence[int]
    pad_mode: str
    pad: int | Sequence[int]
    pad_list: Sequence[int]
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
        pad_list: Sequence[int] = (0, 0, 0, 0),
        mode: int = 1,
        stride: int | Sequence[int] = 1,
        dilation: int | Sequence[int] = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None: ...
    def __call__(self, dy: Tensor, x: Tensor, filter_size: Sequence[int]) -> Tensor: ...

class DropoutGrad(Primitive):
    """The gradient of `Dropout`'s input.

    Call it as `DropoutGrad(...)(dy, mask)`.
    """

    keep_prob: float
    def __init__(self, keep_prob: float = 0.5) -> None: ...
    def __call__(self, dy: Tensor, mask: Tensor) -> Tensor: ...

class EluGrad(Primitive):
    """The gradient of `Elu`'s input, from `dy` and its result `y`.

    Call it as `EluGrad(...)(dy, y)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor | float | Sequence[Any], y: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class FastGeLUGrad(Primitive):
    """The gradient of `FastGeLU`'s input.

    Call it as `FastGeLUGrad(...)(dy, x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, dy: Tensor, x: Tensor) -> Tensor: ...

class FlattenGrad(Primitive):
    """The gradient of `Flatten`'s input, which has `shape`.

    Call it as `FlattenGrad(...)(dy, shape)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, dy: Tensor, shape: Sequence[int]) -> Tensor: ...

class GatherDGradV2(Primitive):
    """The gradient of `GatherD`'s input.

    Call it as `GatherDGradV2(...)(x, dim, index, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, dim: int, index: Tensor, dy: Tensor) -> Tensor: ...

class GeLUGrad(Primitive):
    """The gradient of `GeLU`'s input.

    Call it as `GeLUGrad(...)(dy, x, y)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, dy: Tensor, x: Tensor, y: Tensor) -> Tensor: ...

GeluGrad = GeLUGrad

class HSigmoidGrad(Primitive):
    """The gradient of `HSigmoid`'s input, from `dy` and its input `x`.

    Call it as `HSigmoidGrad(...)(dy, x)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor | float | Sequence[Any], x: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class HSwishGrad(Primitive):
    """The gradient of `HSwish`'s input, from `dy` and its input `x`.

    Call it as `HSwishGrad(...)(dy, x)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor | float | Sequence[Any], x: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class InvGrad(Primitive):
    """The gradient of `Inv`'s input, from `dy` and its result `y`.

    Call it as `InvGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class KLDivLossGrad(Primitive):
    """The gradient of `KLDivLoss`'s logits.

    Call it as `KLDivLossGrad(...)(dy, logits, labels)`.
    """

    reduction: str
    def __init__(self, reduction: str = "mean") -> None: ...
    def __call__(self, dy: Tensor, logits: Tensor, labels: Tensor) -> Tensor: ...

class L2NormalizeGrad(Primitive):
    """The gradient of `L2Normalize`'s input.

    Call it as `L2NormalizeGrad(...)(x, y, dy)`.
    """

    axis: int | Sequence[int]
    epsilon: float
    def __init__(self, axis: int | Sequence[int] = 0, epsilon: float = 0.0001) -> None: ...
    def __call__(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor: ...

class LayerNormGrad(Primitive):
    """The gradients of `LayerNorm`'s input, `gamma` and `beta`, with an epsilon of 1e-12.

    Call it as `LayerNormGrad(...)(x, dy, variance, mean, gamma)`.
    """

    begin_norm_axis: int
    begin_params_axis: int
    def __init__(self, begin_norm_axis: int = 1, begin_params_axis: int = 1) -> None: ...
    def __call__(
        self, x: Tensor, dy: Tensor, variance: Tensor, mean: Tensor, gamma: Tensor
    ) -> tuple[Tensor, ...]: ...

class LogSoftmaxGrad(Primitive):
    """The gradient of `LogSoftmax`'s input.

    Call it as `LogSoftmaxGrad(...)(y, dy)`.
    """

    axis: int
    def __init__(self, axis: int = -1) -> None: ...
    def __call__(self, y: Tensor, dy: Tensor) -> Tensor: ...

class MaxPoolGrad(Primitive):
    """The gradient of `MaxPool`'s input.

    Call it as `MaxPoolGrad(...)(x, y, dy)`.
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
    def __call__(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor: ...

class MaxPoolGradWithArgmax(Primitive):
    """The gradient of `MaxPoolWithArgmax`'s input. It finds the largest elements of `x` again.

    Call it as `MaxPoolGradWithArgmax(...)(x, dy, argmax)`.
    """

    kernel_size: int | Sequence[int]
    strides: int | Sequence[int]
    pad_mode: str
    def __init__(
        self,
        kernel_size: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        pad_mode: str = "VALID",
    ) -> None: ...
    def __call__(self, x: Tensor, dy: Tensor, argmax: Tensor) -> Tensor: ...

class MaximumGrad(Primitive):
    """The gradients of `Maximum`'s inputs. At a tie, each gets half.

    Call it as `MaximumGrad(...)(x, y, grads)`.
    """

    grad_x: bool
    grad_y: bool
    def __init__(self, grad_x: bool = True, grad_y: bool = True) -> None: ...
    def __call__(self, x: Tensor, y: Tensor, grads: Tensor) -> tuple[Tensor, ...]: ...

class MinimumGrad(Primitive):
    """The gradients of `Minimum`'s inputs. At a tie, each gets half.

    Call it as `MinimumGrad(...)(x, y, grads)`.
    """

    grad_x: bool
    grad_y: bool
    def __init__(self, grad_x: bool = True, grad_y: bool = True) -> None: ...
    def __call__(self, x: Tensor, y: Tensor, grads: Tensor) -> tuple[Tensor, ...]: ...

class MirrorPadGrad(Primitive):
    """The gradient of `MirrorPad`'s input.

    Call it as `MirrorPadGrad(...)(dy, paddings)`.
    """

    mode: str
    def __init__(self, mode: str = "REFLECT") -> None: ...
    def __call__(self, dy: Tensor, paddings: Tensor | Sequence[Sequence[int]]) -> Tensor: ...

class NLLLossGrad(Primitive):
    """The gradient of `NLLLoss`'s logits. A mean divides by `total_weight`.

    Call it as `NLLLossGrad(...)(logits, dy, labels, weight, total_weight)`.
    """

    reduction: str
    ignore_index: int
    def __init__(self, reduction: str = "mean", ignore_index: int = -100) -> None: ...
    def __call__(
        self, logits: Tensor, dy: Tensor, labels: Tensor, weight: Tensor, total_weight: Tensor
    ) -> Tensor: ...

class PReLUGrad(Primitive):
    """The gradients of `PReLU`'s input and weight.

    Call it as `PReLUGrad(...)(dy, x, weight)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, dy: Tensor, x: Tensor, weight: Tensor) -> tuple[Tensor, ...]: ...

class ReLU6Grad(Primitive):
    """The gradient of `ReLU6`'s input, from `dy` and its input `x`.

    Call it as `ReLU6Grad(...)(dy, x)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor | float | Sequence[Any], x: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class ReciprocalGrad(Primitive):
    """The gradient of `Reciprocal`'s input, from `dy` and its result `y`.

    Call it as `ReciprocalGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class ReluGrad(Primitive):
    """The gradient of `Relu`'s input, from `dy` and its input `x`.

    Call it as `ReluGrad(...)(dy, x)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor | float | Sequence[Any], x: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class ResizeBilinearGrad(Primitive):
    """The gradient of `ResizeBilinear`'s input.

    Call it as `ResizeBilinearGrad(...)(dy, x)`.
    """

    align_corners: bool
    half_pixel_centers: bool
    def __init__(self, align_corners: bool = False, half_pixel_centers: bool = False) -> None: ...
    def __call__(self, dy: Tensor, x: Tensor) -> Tensor: ...

class ResizeNearestNeighborGrad(Primitive):
    """The gradient of `ResizeNearestNeighbor`'s input, whose height and width are `size`.

    Call it as `ResizeNearestNeighborGrad(...)(dy, size)`.
    """

    align_corners: bool
    half_pixel_centers: bool
    def __init__(self, align_corners: bool = False, half_pixel_centers: bool = False) -> None: ...
    def __call__(self, dy: Tensor, size: Sequence[int]) -> Tensor: ...

class RsqrtGrad(Primitive):
    """The gradient of `Rsqrt`'s input, from `dy` and its result `y`.

    Call it as `RsqrtGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class SiLUGrad(Primitive):
    """The gradient of `SiLU`'s input, from `dy` and its input `x`.

    Call it as `SiLUGrad(...)(dy, x)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor | float | Sequence[Any], x: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class SigmoidCrossEntropyWithLogitsGrad(Primitive):
    """The gradient of `SigmoidCrossEntropyWithLogits`'s logits.

    Call it as `SigmoidCrossEntropyWithLogitsGrad(...)(logits, label, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, logits: Tensor, label: Tensor, dy: Tensor) -> Tensor: ...

class SigmoidGrad(Primitive):
    """The gradient of `Sigmoid`'s input, from `dy` and its result `y`.

    Call it as `SigmoidGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class SliceGrad(Primitive):
    """The gradient of `Slice`'s input.

    Call it as `SliceGrad(...)(dy, x, begin, size)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor, x: Tensor, begin: Sequence[int], size: Sequence[int]
    ) -> Tensor: ...

class SmoothL1LossGrad(Primitive):
    """The gradient of `SmoothL1Loss`'s prediction.

    Call it as `SmoothL1LossGrad(...)(prediction, target, dy)`.
    """

    beta: float
    reduction: str
    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None: ...
    def __call__(self, prediction: Tensor, target: Tensor, dy: Tensor) -> Tensor: ...

class SoftmaxGrad(Primitive):
    """The gradient of `Softmax`'s input, from `dy` and its result `y`.

    Call it as `SoftmaxGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class SoftplusGrad(Primitive):
    """The gradient of `Softplus`'s input, from `dy` and its input `x`.

    Call it as `SoftplusGrad(...)(dy, x)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor | float | Sequence[Any], x: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class SqrtGrad(Primitive):
    """The gradient of `Sqrt`'s input, from `dy` and its result `y`.

    Call it as `SqrtGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class StridedSliceGrad(Primitive):
    """The gradient of `StridedSlice`'s input, which has `shape`.

    Call it as `StridedSliceGrad(...)(dy, shape, begin, end, strides)`.
    """

    begin_mask: int
    end_mask: int
    ellipsis_mask: int
    new_axis_mask: int
    shrink_axis_mask: int
    def __init__(
        self,
        begin_mask: int = 0,
        end_mask: int = 0,
        ellipsis_mask: int = 0,
        new_axis_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> None: ...
    def __call__(
        self,
        dy: Tensor,
        shape: Sequence[int],
        begin: Sequence[int],
        end: Sequence[int],
        strides: Sequence[int],
    ) -> Tensor: ...

class TanhGrad(Primitive):
    """The gradient of `Tanh`'s input, from `dy` and its result `y`.

    Call it as `TanhGrad(...)(y, dy)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, y: Tensor | float | Sequence[Any], dy: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

__all__ = [
    "ACosGrad", "AbsGrad", "AcoshGrad", "AsinGrad", "AsinhGrad", "AtanGrad", "AvgPoolGrad",
    "BatchNormGrad", "BiasAddGrad", "BinaryCrossEntropyGrad", "Conv2DBackpropFilter", "DropoutGrad",
    "EluGrad", "FastGeLUGrad", "FlattenGrad", "GatherDGradV2", "GeLUGrad", "GeluGrad",
    "HSigmoidGrad", "HSwishGrad", "InvGrad", "KLDivLossGrad", "L2NormalizeGrad", "LayerNormGrad",
    "LogSoftmaxGrad", "MaxPoolGrad", "MaxPoolGradWithArgmax", "MaximumGrad", "MinimumGrad",
    "MirrorPadGrad", "NLLLossGrad", "PReLUGrad", "ReLU6Grad", "ReciprocalGrad", "ReluGrad",
    "ResizeBilinearGrad", "ResizeNearestNeighborGrad", "RsqrtGrad", "SiLUGrad",
    "SigmoidCrossEntropyWithLogitsGrad", "SigmoidGrad", "SliceGrad", "SmoothL1LossGrad",
    "SoftmaxGrad", "SoftplusGrad", "SqrtGrad", "StridedSliceGrad", "TanhGrad"
]  # fmt: skip
