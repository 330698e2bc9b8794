"""Products of vectors and matrices. The operands' types promote."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import contractions, diagonals, engine, magnitudes, products, systems
from sporeling._operators.parts import flat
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
