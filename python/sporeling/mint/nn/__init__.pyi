# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Layers with PyTorch's names, arguments and defaults. They are cells, as those of `nn` are."""

from sporeling.mint.nn import functional as functional
from sporeling.mint.nn._settings import _Applying
from sporeling.mint.nn._weighted import (
    BatchNorm1d as BatchNorm1d, BatchNorm2d as BatchNorm2d,
    BatchNorm3d as BatchNorm3d, Conv1d as Conv1d, Conv2d as Conv2d, Conv3d as Conv3d,
    ConvTranspose2d as ConvTranspose2d, Embedding as Embedding,
    GroupNorm as GroupNorm, Identity as Identity, LayerNorm as LayerNorm,
    Linear as Linear, PReLU as PReLU
)  # fmt: skip
from typing import Any

class AdaptiveAvgPool1d(_Applying):
    """The means of windows that cover the last axis evenly."""
    def __init__(self, output_size: Any) -> None: ...

class AdaptiveAvgPool2d(_Applying):
    """The means of windows that cover the last two axes evenly. None keeps an axis's size."""
    def __init__(self, output_size: Any) -> None: ...

class AdaptiveAvgPool3d(_Applying):
    """The means of windows that cover the last three axes evenly. None keeps an axis's size."""
    def __init__(self, output_size: Any) -> None: ...

class AdaptiveMaxPool1d(_Applying):
    """The largest element of each of `output_size` windows along the last axis."""
    def __init__(self, output_size: Any, return_indices: Any = False) -> None: ...

class AdaptiveMaxPool2d(_Applying):
    """The largest element of windows that cover the last two axes evenly.

    `return_indices` adds where each lies in its flattened plane.
    """
    def __init__(self, output_size: Any, return_indices: Any = False) -> None: ...

class AvgPool1d(_Applying):
    """The mean of each window along the last axis. The stride is the kernel's size by default."""
    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: Any = False,
        count_include_pad: Any = True,
    ) -> None: ...

class AvgPool2d(_Applying):
    """The mean of each window. The stride is the kernel's size by default."""
    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: Any = False,
        count_include_pad: Any = True,
        divisor_override: Any = None,
    ) -> None: ...

class AvgPool3d(_Applying):
    """The mean of each window. The stride is the kernel's size by default."""
    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: Any = False,
        count_include_pad: Any = True,
        divisor_override: Any = None,
    ) -> None: ...

class BCELoss(_Applying):
    """The loss of each probability against that in `target`, scaled by `weight`."""
    def __init__(self, weight: Any = None, reduction: Any = "mean") -> None: ...

class BCEWithLogitsLoss(_Applying):
    """`binary_cross_entropy` of the logits' sigmoid. `pos_weight` scales the positive term."""
    def __init__(
        self, weight: Any = None, reduction: Any = "mean", pos_weight: Any = None
    ) -> None: ...

class ConstantPad1d(_Applying):
    """`functional.pad` of the last 1 axes, in the mode 'constant'."""
    def __init__(self, padding: Any, value: Any = None) -> None: ...

class ConstantPad2d(_Applying):
    """`functional.pad` of the last 2 axes, in the mode 'constant'."""
    def __init__(self, padding: Any, value: Any = None) -> None: ...

class ConstantPad3d(_Applying):
    """`functional.pad` of the last 3 axes, in the mode 'constant'."""
    def __init__(self, padding: Any, value: Any = None) -> None: ...

class CosineEmbeddingLoss(_Applying):
    """Of two rows' cosine: `1 - cos` where the target is 1, `max(0, cos - margin)` at -1."""
    def __init__(self, margin: Any = 0.0, reduction: Any = "mean") -> None: ...

class CrossEntropyLoss(_Applying):
    """The loss of logits, with classes on axis 1, against class indices or probabilities.

    Args:
        input: logits of shape (C,), (N, C) or (N, C, ...).
        target: integer indices in that shape without C, or probabilities in the same shape.
        weight: a factor for each class. With indices, the mean divides by the factors' sum.
        ignore_index: an index that adds nothing to the loss or to the count.
        reduction: `'mean'`, `'sum'` or `'none'`.
        label_smoothing: the share of each target that is spread evenly over the classes.
    """
    def __init__(
        self,
        weight: Any = None,
        ignore_index: Any = -100,
        reduction: Any = "mean",
        label_smoothing: Any = 0.0,
    ) -> None: ...

class Dropout(_Applying):
    """In training, zeroes each element with probability `p`, and divides the rest by `1 - p`."""
    def __init__(self, p: Any = 0.5, inplace: Any = False) -> None: ...

class Dropout2d(_Applying):
    """`dropout` of whole channels."""
    def __init__(self, p: Any = 0.5, inplace: Any = False) -> None: ...

class ELU(_Applying):
    """`input` where it is positive, else `alpha * (exp(input) - 1)`."""
    def __init__(self, alpha: Any = 1.0, inplace: Any = False) -> None: ...

class Flatten(_Applying):
    """Merges the axes from `start_dim` to `end_dim`."""
    def __init__(self, start_dim: Any = 1, end_dim: Any = -1) -> None: ...

class Fold(_Applying):
    """Adds the columns that `unfold` gives back into images of size `output_size`."""
    def __init__(
        self,
        output_size: Any,
        kernel_size: Any,
        dilation: Any = 1,
        padding: Any = 0,
        stride: Any = 1,
    ) -> None: ...

class GELU(_Applying):
    """`input` times the normal distribution function: exact, or in the `'tanh'` approximation."""
    def __init__(self, approximate: Any = "none") -> None: ...

class GLU(_Applying):
    """The first half along `dim`, times the sigmoid of the second."""
    def __init__(self, dim: Any = -1) -> None: ...

class Hardshrink(_Applying):
    """0 within `lambd` of 0, and else `input`."""
    def __init__(self, lambd: Any = 0.5) -> None: ...

class Hardsigmoid(_Applying):
    """`relu6(input + 3) / 6`."""
    def __init__(self) -> None: ...

class Hardswish(_Applying):
    """`input * hardsigmoid(input)`."""
    def __init__(self) -> None: ...

class Hardtanh(_Applying):
    """Each element, held between `min_val` and `max_val`."""
    def __init__(self, min_val: Any = -1.0, max_val: Any = 1.0, inplace: Any = False) -> None: ...

class KLDivLoss(_Applying):
    """`target * (log(target) - input)`. With `log_target`, `target` holds logarithms too."""
    def __init__(self, reduction: Any = "mean", log_target: Any = False) -> None: ...

class L1Loss(_Applying):
    """The absolute differences."""
    def __init__(self, reduction: Any = "mean") -> None: ...

class LogSigmoid(_Applying):
    """`log(sigmoid(x))`, without overflow."""
    def __init__(self) -> None: ...

class LogSoftmax(_Applying):
    """`log(softmax(input, dim))`, without overflow."""
    def __init__(self, dim: Any = None) -> None: ...

class MSELoss(_Applying):
    """The squared differences."""
    def __init__(self, reduction: Any = "mean") -> None: ...

class MaxPool2d(_Applying):
    """The largest element of each window. `return_indices` adds where each lies in its plane."""
    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: Any = False,
        ceil_mode: Any = False,
    ) -> None: ...

class Mish(_Applying):
    """`x * tanh(softplus(x))`."""
    def __init__(self) -> None: ...

class NLLLoss(_Applying):
    """The negated element of each row, with classes on axis 1, that `target` names."""
    def __init__(
        self, weight: Any = None, ignore_index: Any = -100, reduction: Any = "mean"
    ) -> None: ...

class PixelShuffle(_Applying):
    """Spreads each `upscale_factor ** 2` channels over a square of that many pixels."""
    def __init__(self, upscale_factor: Any) -> None: ...

class ReLU(_Applying):
    """`maximum(input, 0)`, with slope 0 at 0. With `inplace`, it is written to `input`."""
    def __init__(self, inplace: Any = False) -> None: ...

class ReLU6(_Applying):
    """Each element, held between 0 and 6."""
    def __init__(self, inplace: Any = False) -> None: ...

class ReflectionPad1d(_Applying):
    """`functional.pad` of the last 1 axes, in the mode 'reflect'."""
    def __init__(self, padding: Any) -> None: ...

class ReflectionPad2d(_Applying):
    """`functional.pad` of the last 2 axes, in the mode 'reflect'."""
    def __init__(self, padding: Any) -> None: ...

class ReflectionPad3d(_Applying):
    """`functional.pad` of the last 3 axes, in the mode 'reflect'."""
    def __init__(self, padding: Any) -> None: ...

class ReplicationPad1d(_Applying):
    """`functional.pad` of the last 1 axes, in the mode 'replicate'."""
    def __init__(self, padding: Any) -> None: ...

class ReplicationPad2d(_Applying):
    """`functional.pad` of the last 2 axes, in the mode 'replicate'."""
    def __init__(self, padding: Any) -> None: ...

class ReplicationPad3d(_Applying):
    """`functional.pad` of the last 3 axes, in the mode 'replicate'."""
    def __init__(self, padding: Any) -> None: ...

class SELU(_Applying):
    """`1.0507 * elu(input_x, 1.6733)`, which keeps a mean of 0 and a variance of 1."""
    def __init__(self) -> None: ...

class SiLU(_Applying):
    """`input * sigmoid(input)`."""
    def __init__(self, inplace: Any = False) -> None: ...

class Sigmoid(_Applying):
    """`1 / (1 + exp(-input))`."""
    def __init__(self) -> None: ...

class SmoothL1Loss(_Applying):
    """Half the squared difference over `beta` within `beta`, and beyond it a straight line."""
    def __init__(self, reduction: Any = "mean", beta: Any = 1.0) -> None: ...

class SoftMarginLoss(_Applying):
    """`log(1 + exp(-target * input))`, for targets of 1 and -1."""
    def __init__(self, reduction: Any = "mean") -> None: ...

class Softmax(_Applying):
    """`exp(input)`, scaled to sum to 1 along `dim`: by default 0 for one or three axes, else 1."""
    def __init__(self, dim: Any = None) -> None: ...

class Softshrink(_Applying):
    """Each element, moved towards 0 by `lambd` but not past it."""
    def __init__(self, lambd: Any = 0.5) -> None: ...

class Tanh(_Applying):
    """The hyperbolic tangent of each element."""
    def __init__(self) -> None: ...

class Threshold(_Applying):
    """`input` where it is above `threshold`, else `value`."""
    def __init__(self, threshold: Any, value: Any, inplace: Any = False) -> None: ...

class Unfold(_Applying):
    """Each window of the images as a column: (batch, channels * kernel area, windows)."""
    def __init__(
        self, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
    ) -> None: ...

class Upsample(_Applying):
    """Resizes the axes after the channels to `size`, or by `scale_factor`."""
    def __init__(
        self,
        size: Any = None,
        scale_factor: Any = None,
        mode: Any = "nearest",
        align_corners: Any = None,
        recompute_scale_factor: Any = None,
    ) -> None: ...

class UpsamplingBilinear2d(_Applying):
    """Resizes images bilinearly, with their corners aligned."""
    def __init__(self, size: Any = None, scale_factor: Any = None) -> None: ...

class UpsamplingNearest2d(_Applying):
    """Resizes images by taking the nearest pixel."""
    def __init__(self, size: Any = None, scale_factor: Any = None) -> None: ...

class ZeroPad1d(_Applying):
    """`functional.pad` of the last 1 axes, in the mode 'constant'."""
    def __init__(self, padding: Any) -> None: ...

class ZeroPad2d(_Applying):
    """`functional.pad` of the last 2 axes, in the mode 'constant'."""
    def __init__(self, padding: Any) -> None: ...

class ZeroPad3d(_Applying):
    """`functional.pad` of the last 3 axes, in the mode 'constant'."""
    def __init__(self, padding: Any) -> None: ...

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d", "AvgPool1d", "AvgPool2d", "AvgPool3d", "BCELoss", "BCEWithLogitsLoss",
    "BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "ConstantPad1d", "ConstantPad2d", "ConstantPad3d",
    "Conv1d", "Conv2d", "Conv3d", "ConvTranspose2d", "CosineEmbeddingLoss", "CrossEntropyLoss",
    "Dropout", "Dropout2d", "ELU", "Embedding", "Flatten", "Fold", "GELU", "GLU", "GroupNorm",
    "Hardshrink", "Hardsigmoid", "Hardswish", "Hardtanh", "Identity", "KLDivLoss", "L1Loss",
    "LayerNorm", "Linear", "LogSigmoid", "LogSoftmax", "MSELoss", "MaxPool2d", "Mish", "NLLLoss",
    "PReLU", "PixelShuffle", "ReLU", "ReLU6", "ReflectionPad1d", "ReflectionPad2d",
    "ReflectionPad3d", "ReplicationPad1d", "ReplicationPad2d", "ReplicationPad3d", "SELU", "SiLU",
    "Sigmoid", "SmoothL1Loss", "SoftMarginLoss", "Softmax", "Softshrink", "Tanh", "Threshold",
    "Unfold", "Upsample", "UpsamplingBilinear2d", "UpsamplingNearest2d", "ZeroPad1d", "ZeroPad2d",
    "ZeroPad3d", "functional"
]  # fmt: skip
