# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Primitives that MindSpore keeps for itself, and that programs call all the same."""

from collections.abc import Sequence
from sporeling._native import Tensor
from sporeling.ops.primitive import Primitive
from typing import Any

class Centralization(Primitive):
    """The input less its mean over `axis`.

    Call it as `Centralization(...)(input_x, axis)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, axis: int | Sequence[int] | None) -> Tensor: ...

class ClipByNorm(Primitive):
    """Scales `x` down wherever its 2-norm over `axis` is above `clip_norm`.

    Call it as `ClipByNorm(...)(x, clip_norm)`.
    """

    axis: int | Sequence[int] | None
    def __init__(self, axis: int | Sequence[int] | None = None) -> None: ...
    def __call__(self, x: Tensor, clip_norm: Tensor | float) -> Tensor: ...

class ConvertToDynamic(Primitive):
    """Its argument. A graph is compiled for each shape, so none has to be unknown.

    Call it as `ConvertToDynamic(...)(input)`.
    """

    is_dynamic_rank: bool
    def __init__(self, is_dynamic_rank: bool = False) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class DynamicBroadcastGradientArgs(Primitive):
    """For each of two shapes, the axes of the broadcast shape on which it has size 1, or none.

    Call it as `DynamicBroadcastGradientArgs(...)(s0, s1)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, s0: Tensor | int | Sequence[int], s1: Tensor | int | Sequence[int]
    ) -> tuple[Tensor, ...]: ...

class DynamicBroadcastTo(Primitive):
    """`input_x` stretched to `shape`.

    Call it as `DynamicBroadcastTo(...)(input_x, shape)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, input_x: Tensor | float | Sequence[Any], shape: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

GpuConvertToDynamicShape = ConvertToDynamic

class MatrixDiag(Primitive):
    """Square matrices with the last axis of `x` as their diagonal, times `assist`.

    Call it as `MatrixDiag(...)(x, assist)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, assist: Tensor) -> Tensor: ...

class MatrixDiagPart(Primitive):
    """The main diagonals of `x * assist`.

    Call it as `MatrixDiagPart(...)(x, assist)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, assist: Tensor) -> Tensor: ...

class MatrixSetDiag(Primitive):
    """A copy of `x` with other main diagonals.

    Call it as `MatrixSetDiag(...)(x, diagonal, assist)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, diagonal: Tensor, assist: Tensor) -> Tensor: ...

class SequenceMask(Primitive):
    """A last axis of `maxlen` places that is true before each length.

    Call it as `SequenceMask(...)(lengths, maxlen)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, lengths: Tensor, maxlen: int) -> Tensor: ...

class SiLU(Primitive):
    """`input * sigmoid(input)`.

    Call it as `SiLU(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor | float | Sequence[Any]) -> Tensor: ...

__all__ = [
    "Centralization", "ClipByNorm", "ConvertToDynamic", "DynamicBroadcastGradientArgs",
    "DynamicBroadcastTo", "GpuConvertToDynamicShape", "MatrixDiag", "MatrixDiagPart",
    "MatrixSetDiag", "SequenceMask", "SiLU"
]  # fmt: skip
