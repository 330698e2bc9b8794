"""Matrix products. Both operands must have the same type."""

from __future__ import annotations

from math import prod

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.table import Table

table = Table()

table.direct(
    engine.matmul,
    "",
    "matmul",
    "`input @ other`, by NumPy's rules: vectors are allowed, and leading axes broadcast.",
    parameters="input other",
)


@table.row("MatMul", "mm", True, attributes="transpose_a transpose_b", native=engine.mat_mul)
def mm(
    input: Tensor, mat2: Tensor, *, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """The product of two matrices, either of which can be transposed first."""
    return engine.mat_mul(input, mat2, transpose_a, transpose_b)


@table.row(
    "BatchMatMul", "bmm", True, attributes="transpose_a transpose_b", native=engine.batch_mat_mul
)
def bmm(
    input_x: Tensor, mat2: Tensor, *, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """The products of the matrices on the last two axes, which can be transposed first."""
    return engine.batch_mat_mul(input_x, mat2, transpose_a, transpose_b)


@table.row(function="dot", method=True)
def dot(input: Tensor, other: Tensor) -> Tensor:
    """NumPy's `dot`: sums over the last axis of `input` and the last but one of `other`."""
    if checked_tensor("dot", other).ndim <= 2:
        return engine.matmul(input, other)
    *batch, inner, columns = other.shape
    moved = engine.transpose(other, (len(batch), *range(len(batch)), len(batch) + 1))
    product = engine.matmul(input, engine.reshape(moved, (inner, prod(batch) * columns)))
    return engine.reshape(product, (*product.shape[:-1], *batch, columns))


@table.row(function="dense")
def dense(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`."""
    if checked_tensor("dense", weight).ndim > 2:
        raise ValueError(f"For 'dense', 'weight' may have two axes at most, not {weight.shape}.")
    if isinstance(input, Tensor) and isinstance(bias, Tensor):
        y: Tensor | None = engine.biased_product(input, weight, bias)
        if y is not None:
            return y
    product = engine.matmul(input, engine.transpose(weight, None))
    return product if bias is None else engine.add(product, bias)
