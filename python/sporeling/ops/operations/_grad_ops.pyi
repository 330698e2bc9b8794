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

class EluGrad(Primitive):
    """The gradient of `Elu`'s input, from `dy` and its result `y`.

    Call it as `EluGrad(...)(dy, y)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, dy: Tensor | float | Sequence[Any], y: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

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

class LogSoftmaxGrad(Primitive):
    """The gradient of `LogSoftmax`'s input.

    Call it as `LogSoftmaxGrad(...)(y, dy)`.
    """

    axis: int
    def __init__(self, axis: int = -1) -> None: ...
    def __call__(self, y: Tensor, dy: Tensor) -> Tensor: ...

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
    "ACosGrad", "AbsGrad", "AcoshGrad", "AsinGrad", "AsinhGrad", "AtanGrad", "EluGrad",
    "FlattenGrad", "GatherDGradV2", "GeLUGrad", "GeluGrad", "HSigmoidGrad", "HSwishGrad", "InvGrad",
    "LogSoftmaxGrad", "MaximumGrad", "MinimumGrad", "PReLUGrad", "ReLU6Grad", "ReciprocalGrad",
    "ReluGrad", "RsqrtGrad", "SiLUGrad", "SigmoidGrad", "SliceGrad", "SoftmaxGrad", "SoftplusGrad",
    "SqrtGrad", "StridedSliceGrad", "TanhGrad"
]  # fmt: skip
