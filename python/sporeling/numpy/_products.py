"""Products of vectors and matrices. The operands' types promote."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import (
    contractions,
    diagonals,
    engine,
    magnitudes,
    products,
    statistics,
    systems,
)
from sporeling._operators.arranging import movedim, vstack
from sporeling._operators.parts import flat, joint_shape
from sporeling._operators.table import Axes
from sporeling.numpy._arrays import ArrayLike, alike, dtype_of, in_dtype, tensor

__all__: list[str] = []
public = exporter(__all__, "numpy")


@public
def matmul(x1: ArrayLike, x2: ArrayLike, dtype: object = None) -> Tensor:
    """`x1 @ x2`."""
    return in_dtype(engine.matmul(*alike([x1, x2])), dtype)


@public
def dot(a: ArrayLike, b: ArrayLike) -> Tensor:
    """Sums over the last axis of `a` and the last but one of `b`. A number just multiplies."""
    x, y = alike([a, b])
    return products.dot(x, y) if x.ndim and y.ndim else x * y


@public
def multi_dot(arrays: Sequence[ArrayLike]) -> Tensor:
    """The `dot` of all the arrays, from left to right."""
    if len(arrays) < 2:
        raise ValueError("For 'multi_dot', at least two arrays are needed.")
    return reduce(dot, alike(arrays))


@public
def inner(a: ArrayLike, b: ArrayLike) -> Tensor:
    """Sums over the last axis of both."""
    return contractions.inner(*alike([a, b]))


@public
def outer(a: ArrayLike, b: ArrayLike) -> Tensor:
    """The matrix of all products of an element of `a` and one of `b`."""
    return contractions.outer(flat(tensor(a)), flat(tensor(b)))


@public
def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Tensor:
    """Sums over two lists of axes, or over the last `axes` of `a` and the first of `b`."""
    x, y = alike([a, b])
    return contractions.tensor_dot(x, y, axes)


@public
def kron(a: ArrayLike, b: ArrayLike) -> Tensor:
    """The Kronecker product."""
    return contractions.kron(tensor(a), tensor(b))


@public
def matrix_power(a: ArrayLike, n: int) -> Tensor:
    """Each square matrix multiplied by itself `n` times."""
    return systems.matrix_power(tensor(a), n)


@public
def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: object = None
) -> Tensor:
    """The sums along diagonal `offset` of the matrices on two axes."""
    return diagonals.trace_method(tensor(a), offset, axis1, axis2, dtype and dtype_of(dtype))


@public
def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The norm of the vectors along one axis, or of the matrices on two, as `ops.norm` gives it."""
    return magnitudes.norm(tensor(x), ord, axis, keepdims)


@public
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Tensor:
    """The cross products of the vectors of three elements along those axes. `axis` sets all."""
    first, second, result = (axisa, axisb, axisc) if axis is None else (axis, axis, axis)
    x, y = (
        movedim(each, own, -1) for each, own in zip(alike([a, b]), (first, second), strict=True)
    )
    shape = joint_shape("cross", x.shape, y.shape)
    x, y = engine.broadcast_to(x, shape), engine.broadcast_to(y, shape)
    return movedim(contractions.cross(x, y, -1), -1, result)


@public
def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    dtype: object = None,
) -> Tensor:
    """The covariances of the rows of `m` and `y`, or without `rowvar` of their columns."""
    parts = alike([m] if y is None else [m, y])
    rows = vstack(
        [x if rowvar or x.shape[:1] == (1,) else engine.transpose(x, None) for x in parts]
    )
    counts, shares = (None if each is None else tensor(each) for each in (fweights, aweights))
    correction = int(not bias) if ddof is None else ddof
    result = statistics.cov(rows, correction=correction, fweights=counts, aweights=shares)
    return in_dtype(result, dtype)


@public
def corrcoef(
    x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, dtype: object = None
) -> Tensor:
    """`cov`, divided by both variables' standard deviations."""
    covariances = cov(x, y, rowvar)
    variances = diagonals.diagonal(covariances) if covariances.ndim else covariances
    scales = engine.rsqrt(variances)
    scales = engine.reshape(outer(scales, scales), covariances.shape)
    return in_dtype(engine.clamp(covariances * scales, -1, 1), dtype)
