"""Transforms for columns of any kind."""

from __future__ import annotations

from typing import Any

import numpy as np

from sporeling import _checks, _native
from sporeling.common.dtype import bfloat16, dtype_to_nptype
from sporeling.dataset._chunks import Array
from sporeling.dataset._transform import Compose, Transform
from sporeling.dataset.transforms._elements import Fill, Mask, Relational, Slice
from sporeling.dataset.transforms._sequences import (
    Concatenate,
    Duplicate,
    PadEnd,
    RandomApply,
    RandomChoice,
    RandomOrder,
)

__all__ = [
    "Compose",
    "Concatenate",
    "Duplicate",
    "Fill",
    "Mask",
    "OneHot",
    "PadEnd",
    "RandomApply",
    "RandomChoice",
    "RandomOrder",
    "Relational",
    "Slice",
    "TypeCast",
]


class TypeCast(Transform):
    """Converts to `data_type`, which is Sporeling's or NumPy's. Floats truncate."""

    def __init__(self, data_type: object) -> None:
        self.data_type = numpy_type(type(self).__name__, "data_type", data_type)

    def _apply(self, rows: Array, random: np.random.Generator) -> Array:
        return rows.astype(self.data_type, copy=False)


class OneHot(Transform):
    """Turns a class index, or a list of them, into a row of `num_classes` for each."""

    def __init__(self, num_classes: int, smoothing_rate: float = 0.0) -> None:
        self.num_classes = _checks.integer("OneHot", "num_classes", num_classes, 1)
        self.smoothing_rate = _checks.number("OneHot", "smoothing_rate", smoothing_rate, 0, 1)

    def _apply(self, rows: Array, random: np.random.Generator) -> Array:
        if rows.dtype.kind not in "iu":
            raise TypeError(f"labels must be integers, not {rows.dtype}")
        if (outside := rows[(rows < 0) | (rows >= self.num_classes)]).size:
            raise ValueError(f"the label {outside[0]} is not among {self.num_classes} classes")
        labels = rows.reshape(len(rows), *(size for size in rows.shape[1:] if size != 1))
        hot = labels[..., None] == np.arange(self.num_classes)
        rate = self.smoothing_rate
        return np.asarray(
            hot * (1 - rate) + rate / self.num_classes if rate else hot.astype(rows.dtype)
        )


def numpy_type(owner: str, name: str, spelling: object) -> np.dtype[Any]:
    if (dtype := _native.dtype(spelling)) is bfloat16:
        raise _checks.unsupported(owner, name, spelling)
    return np.dtype(dtype_to_nptype(dtype))  # type: ignore[no-any-return]
