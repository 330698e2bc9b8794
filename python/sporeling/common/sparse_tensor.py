"""`RowTensor`: some rows of a tensor whose other rows are zero."""

from __future__ import annotations

from typing import NamedTuple, Self

from sporeling import _checks
from sporeling._native import DType, Tensor
from sporeling._operators import engine

__all__ = ["RowTensor"]


class _Parts(NamedTuple):
    """As a named tuple, the parts pass into and out of compiled functions."""

    indices: Tensor
    values: Tensor
    dense_shape: tuple[int, ...]


class RowTensor(_Parts):
    """Stands for a tensor of `shape` whose row `indices[i]` is `values[i]`. Repeats add up."""

    __slots__ = ()

    def __new__(cls, indices: Tensor, values: Tensor, shape: tuple[int, ...]) -> Self:
        _checks.instance("RowTensor", "indices", indices, Tensor)
        _checks.instance("RowTensor", "values", values, Tensor)
        sizes = _checks.instance("RowTensor", "shape", shape, tuple)
        shape = tuple(_checks.integer("RowTensor", "shape", size, 0) for size in sizes)
        if indices.dtype.is_floating_point:
            raise TypeError(f"For 'RowTensor', 'indices' must be integers, not {indices.dtype}.")
        if not shape or values.shape != (*indices.shape, *shape[1:]) or indices.ndim != 1:
            raise ValueError(
                f"For 'RowTensor', values of shape {values.shape} must hold a row of shape {shape} "
                f"for each element of a vector of indices, whose shape is {indices.shape}."
            )
        return super().__new__(cls, indices, values, shape)

    @property
    def dtype(self) -> DType:
        """The type of the values."""
        return self.values.dtype

    def to_dense(self) -> Tensor:
        """The whole tensor."""
        return engine.segment_sum(self.values, self.indices, self.dense_shape[0])

    def __repr__(self) -> str:
        return (
            f"RowTensor(shape={list(self.dense_shape)}, dtype={self.dtype}, "
            f"indices={self.indices!r}, values={self.values!r})"
        )
