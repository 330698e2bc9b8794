"""Norms of vectors and matrices, and distances. A norm's slope at zero is zero."""

from __future__ import annotations

from math import inf
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_tensor, converted, widened
from sporeling._operators.diagonals import offsets
from sporeling._operators.parts import (
    as_list,
    distinct_axes,
    floating,
    moved_last,
    power,
    with_rank,
)
from sporeling._operators.table import Axes, Table
from sporeling.common.dtype import float64

table = Table()

# Each squaring doubles the power, so that the lesser singular values leave under 1e-12.
_SQUARINGS = 40


@table.row(function="vector_norm")
def vector_norm(
    x: Tensor, ord: float = 2, axis: Axes = None, keepdims: bool = False, *, dtype: object = None
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)` over `axis`, or that formula's limit. 0 counts elements."""
    x = floating("vector_norm", converted(x, dtype))
    ord, wide = _checks.number("vector_norm", "ord", ord), widened(x)
    if abs(ord) == inf:
        return (engine.amax if ord > 0 else engine.amin)(abs(x), axis, keepdims)
    if ord == 0:
        terms = engine.cast(x != 0, wide.dtype)
    elif ord in (1, 2):
        terms = abs(wide) if ord == 1 else engine.square(wide)
    else:
        terms = power(abs(wide), ord)
    total = engine.reduce_sum(terms, axis, keepdims)
    return engine.cast(total if ord in (0, 1) else power(total, 1 / ord), x.dtype)


def _largest_singular_value(x: Tensor) -> Tensor:
    """Repeated squaring turns the Gram matrix into a projection on its leading eigenvectors."""
    wide, is_tall = engine.cast(x, float64), x.shape[-2] > x.shape[-1]
    gram = weights = engine.batch_mat_mul(wide, wide, is_tall, not is_tall)
    for _ in range(_SQUARINGS):
        size = vector_norm(weights, 2, (-2, -1), True)
        weights = weights / engine.select(size == 0, 1, size)
        weights = engine.matmul(weights, weights)
    return engine.cast(power(engine.reduce_sum(gram * weights, (-2, -1), False), 0.5), x.dtype)


@table.row(function="matrix_norm")
def matrix_norm(
    A: Tensor,
    ord: Any = "fro",
    axis: Axes = (-2, -1),
    keepdims: bool = False,
    *,
    dtype: object = None,
) -> Tensor:
    """The norm of the matrices on two axes.

    `ord` is `'fro'`, 2 for the largest singular value, 1 or -1 for the largest or smallest sum of
    a column's magnitudes, or `inf` or `-inf` for that of a row's.
    """
    x = floating("matrix_norm", converted(with_rank("matrix_norm", A, 2), dtype))
    axes = distinct_axes("matrix_norm", x, axis)
    if len(axes) != 2:
        raise ValueError(f"For 'matrix_norm', 'axis' must name two axes, not {axis}.")
    if ord in ("nuc", -2):
        raise _checks.unsupported("matrix_norm", "ord", ord)
    if _checks.choice("matrix_norm", "ord", ord, ("fro", 2, 1, -1, inf, -inf)) == "fro":
        return vector_norm(x, 2, axes, keepdims)
    if ord == 2:
        result = _largest_singular_value(moved_last(x, axes))
        kept = [1 if at in axes else size for at, size in enumerate(x.shape)]
        return engine.reshape(result, kept) if keepdims else result
    sums = vector_norm(x, 1, axes[abs(ord) == inf], True)
    return (engine.amax if ord > 0 else engine.amin)(sums, axes, keepdims)


@table.row(function="norm", method=True)
def norm(
    A: Tensor, ord: Any = None, dim: Axes = None, keepdim: bool = False, *, dtype: object = None
) -> Tensor:
    """`vector_norm` over one axis, or `matrix_norm` over two. With no `ord`, the 2-norm of all."""
    if ord is None:
        return vector_norm(A, 2, dim, keepdim, dtype=dtype)
    count = with_rank("norm", A, 1, 2).ndim if dim is None else len(as_list(dim))
    if count == 1:
        if isinstance(ord, str):
            raise TypeError(f"For 'norm', ord={ord!r} is for matrices, not vectors.")
        return vector_norm(A, ord, dim, keepdim, dtype=dtype)
    return matrix_norm(A, ord, dim, keepdim, dtype=dtype)


@table.row("LpNorm", attributes="axis p keep_dims epsilon")
def lp_norm(
    input: Tensor, *, axis: Axes, p: int = 2, keep_dims: bool = False, epsilon: float = 1e-12
) -> Tensor:
    """`vector_norm` of order `p`, and at least `epsilon`."""
    return engine.maximum(vector_norm(input, p, axis, keep_dims), epsilon)


@table.row("SquareSumAll")
def square_sum_all(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    """The sum of the squares of each of two tensors."""
    return tuple(engine.reduce_sum(engine.square(each), None, False) for each in (x, y))


@table.row(function="dist")
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The `p`-norm of all of `input - other`."""
    return vector_norm(engine.sub(input, other), p)


@table.row("Cdist", "cdist", attributes="p")
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0) -> Tensor:
    """The `p`-norm of the difference between each row of `x1` and each row of `x2`."""
    if with_rank("Cdist", x1, 2).shape[-1] != with_rank("Cdist", x2, 2).shape[-1]:
        raise ValueError(f"For 'Cdist', the rows of {x1.shape} and {x2.shape} differ in length.")
    differences = engine.expand_dims(x1, -2) - engine.expand_dims(x2, -3)
    return vector_norm(differences, _checks.number("Cdist", "p", p, 0), -1)


@table.row("Pdist", "pdist", attributes="p")
def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """The `p`-norm of the difference between each row and each later one."""
    count = with_rank("Pdist", input, 2).shape[-2]
    pairs = engine.unstack(engine.nonzero(offsets(count, count) > 0), 1)
    differences = engine.sub(*(engine.gather(input, rows, -2) for rows in pairs))
    return vector_norm(differences, _checks.number("Pdist", "p", p, 0), -1)


@table.row(function="cosine_similarity")
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between the vectors along `dim`. The divisor is at least `eps`."""
    dtype = floating("cosine_similarity", x1).dtype
    products = widened(x1) * widened(checked_tensor("cosine_similarity", x2))
    x, y = (vector_norm(engine.broadcast_to(widened(v), products.shape), 2, dim) for v in (x1, x2))
    return engine.cast(engine.reduce_sum(products, dim, False) / engine.maximum(x * y, eps), dtype)


@table.row(function="renorm", method=True)
def renorm(input: Tensor, p: float, axis: int, maxnorm: float) -> Tensor:
    """Scales down each slice along `axis` whose `p`-norm is above `maxnorm`."""
    axis = checked_axis("renorm", with_rank("renorm", input, 2), axis)
    sizes = vector_norm(input, p, [other for other in range(input.ndim) if other != axis], True)
    is_long = sizes > _checks.number("renorm", "maxnorm", maxnorm, 0)
    return input * engine.select(is_long, maxnorm / (engine.select(is_long, sizes, 1) + 1e-7), 1)
