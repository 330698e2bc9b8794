"""Norms and inverses."""

from __future__ import annotations

from typing import Any

from sporeling._native import Tensor
from sporeling._operators import magnitudes
from sporeling._operators.magnitudes import norm
from sporeling._operators.systems import inverse as inv
from sporeling._operators.table import Axes

__all__ = ["inv", "matrix_norm", "norm", "vector_norm"]


def vector_norm(
    x: Tensor, ord: float = 2, dim: Axes = None, keepdim: bool = False, *, dtype: object = None
) -> Tensor:
    """`ops.vector_norm` over `dim`."""
    return magnitudes.vector_norm(x, ord, dim, keepdim, dtype=dtype)


def matrix_norm(
    A: Tensor,
    ord: Any = "fro",
    dim: Axes = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: object = None,
) -> Tensor:
    """`ops.matrix_norm` over the two axes `dim`."""
    return magnitudes.matrix_norm(A, ord, dim, keepdim, dtype=dtype)
