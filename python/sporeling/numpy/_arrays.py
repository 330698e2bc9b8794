"""How the functions of `numpy` read their arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from sporeling import _native
from sporeling._native import DType, Tensor
from sporeling._operators import engine
from sporeling._operators.parts import promoted
from sporeling._structure import tensors_in
from sporeling.common.dtype import float32, float64, int32, int64

ArrayLike: TypeAlias = Any

_PLAIN: dict[object, DType] = {int: int32, "int": int32, float: float32, "float": float32}
_NARROWER = {int64: int32, float64: float32}


def dtype_of(dtype: object) -> DType:
    """Python's `int` and `float` stand for the 32-bit types here."""
    # NumPy's 64-bit dtypes compare equal to those two, but mean what they say.
    if isinstance(dtype, type | str) and dtype in _PLAIN:
        return _PLAIN[dtype]
    return _native.dtype(dtype)


def in_dtype(x: Tensor, dtype: object) -> Tensor:
    return x if dtype is None or x.dtype is dtype_of(dtype) else engine.cast(x, dtype_of(dtype))


def tensor(a: ArrayLike, dtype: object = None) -> Tensor:
    if isinstance(a, Tensor):
        return in_dtype(a, dtype)
    if isinstance(a, tuple | list) and tensors_in(a):
        return in_dtype(engine.stack(alike(a), 0), dtype)
    if dtype is not None:
        return Tensor(a, dtype_of(dtype))
    x = Tensor(a)
    return in_dtype(x, _NARROWER.get(x.dtype))


def alike(arrays: Iterable[ArrayLike]) -> list[Tensor]:
    """The arrays as tensors of their common type."""
    tensors = [*map(tensor, arrays)]
    return promoted(*tensors) if len({x.dtype for x in tensors}) > 1 else tensors
