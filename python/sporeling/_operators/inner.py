"""The primitives that programs take from `ops.operations._inner_ops`."""

from __future__ import annotations

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.arranging import sequence_mask
from sporeling._operators.diagonals import diag_embed, diagonal, diagonal_scatter
from sporeling._operators.magnitudes import vector_norm
from sporeling._operators.parts import joint_shape
from sporeling._operators.table import Axes, Shape, Table
from sporeling.common.dtype import int64

table = Table()

table.direct(engine.silu, "SiLU", "", "`input * sigmoid(input)`.")
table.direct(
    engine.broadcast_to,
    "DynamicBroadcastTo",
    "",
    "`input_x` stretched to `shape`.",
    parameters="input_x shape",
)


@table.row("ConvertToDynamic GpuConvertToDynamicShape", attributes="is_dynamic_rank")
def convert_to_dynamic(input: Tensor, *, is_dynamic_rank: bool = False) -> Tensor:
    """Its argument. A graph is compiled for each shape, so none has to be unknown."""
    return checked_tensor("ConvertToDynamic", input)


@table.row("DynamicBroadcastGradientArgs")
def broadcast_gradient_args(s0: Tensor | Shape, s1: Tensor | Shape) -> tuple[Tensor, ...]:
    """For each of two shapes, the axes of the broadcast shape on which it has size 1, or none."""
    shapes = [engine.cast(shape, int64).tolist() for shape in (s0, s1)]
    rank = len(joint_shape("DynamicBroadcastGradientArgs", *shapes))
    padded = [[1] * (rank - len(shape)) + shape for shape in shapes]
    return tuple(
        Tensor([axis for axis in range(rank) if shape[axis] == 1 and shapes[0] != shapes[1]], int64)
        for shape in padded
    )


@table.row("SequenceMask")
def sequence_mask_primitive(lengths: Tensor, maxlen: int) -> Tensor:
    """A last axis of `maxlen` places that is true before each length."""
    return sequence_mask(lengths, maxlen)


@table.row("Centralization")
def centralization(input_x: Tensor, axis: Axes) -> Tensor:
    """The input less its mean over `axis`."""
    return input_x - engine.mean(input_x, axis, True)


@table.row("ClipByNorm", attributes="axis")
def clip_by_norm(x: Tensor, clip_norm: Tensor | float, *, axis: Axes = None) -> Tensor:
    """Scales `x` down wherever its 2-norm over `axis` is above `clip_norm`."""
    return x * clip_norm / engine.maximum(vector_norm(x, 2, axis, True), clip_norm)


@table.row("MatrixDiag")
def matrix_diag(x: Tensor, assist: Tensor) -> Tensor:
    """Square matrices with the last axis of `x` as their diagonal, times `assist`."""
    return diag_embed(x) * assist


@table.row("MatrixDiagPart")
def matrix_diag_part(x: Tensor, assist: Tensor) -> Tensor:
    """The main diagonals of `x * assist`."""
    return diagonal(x * assist, 0, -2, -1)


@table.row("MatrixSetDiag")
def matrix_set_diag(x: Tensor, diagonal: Tensor, assist: Tensor) -> Tensor:
    """A copy of `x` with other main diagonals."""
    return diagonal_scatter(x, diagonal, 0, -2, -1)
