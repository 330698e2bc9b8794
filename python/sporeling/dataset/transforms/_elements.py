"""Transforms that fill, compare or pick a row's elements."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from enum import IntEnum
from types import EllipsisType

import numpy as np

from sporeling import _checks, _native
from sporeling.common.dtype import bool_, dtype_to_nptype
from sporeling.dataset._chunks import Array, padded
from sporeling.dataset._transform import Transform

_Random = np.random.Generator


class Relational(IntEnum):
    """The comparisons of `Mask`."""

    EQ, NE, GT, GE, LT, LE = range(6)


class Fill(Transform):
    """Replaces every element by `fill_value`, in the row's type."""

    def __init__(self, fill_value: str | bytes | float) -> None:
        self.fill_value = _scalar("Fill", "fill_value", fill_value)

    def _apply(self, rows: Array, random: _Random) -> Array:
        return padded(rows[:0], rows.shape, self.fill_value)


class Mask(Transform):
    """Compares each element with `constant`, and gives the answers in `dtype`."""

    def __init__(
        self, operator: Relational, constant: str | bytes | float, dtype: object = bool_
    ) -> None:
        self.operator = _checks.instance("Mask", "operator", operator, Relational)
        self.constant, self.dtype = _scalar("Mask", "constant", constant), _native.dtype(dtype)

    def _apply(self, rows: Array, random: _Random) -> Array:
        if (rows.dtype.kind in "SU") != isinstance(self.constant, str | bytes):
            raise TypeError(f"{rows.dtype} cannot be compared with {self.constant!r}")
        answers = getattr(operator, self.operator.name.lower())(rows, self.constant)
        return np.asarray(answers, dtype_to_nptype(self.dtype))


class Slice(Transform):
    """Picks along each axis by an index, a list of them or a slice. No axis is dropped.

    None and `...` keep a whole axis.
    """

    def __init__(self, *slices: int | Sequence[int] | slice | EllipsisType | None) -> None:
        self._picks: list[slice | list[int]] = []
        for pick in slices:
            if pick is None or pick is ... or isinstance(pick, slice):
                self._picks.append(pick if isinstance(pick, slice) else slice(None))
            else:
                listed = pick if isinstance(pick, list) else [pick]
                self._picks.append([_checks.integer("Slice", "slices", at) for at in listed])

    def _apply(self, rows: Array, random: _Random) -> Array:
        if len(self._picks) >= rows.ndim:
            raise ValueError(f"a row of shape {rows.shape[1:]} has too few axes")
        for axis, pick in enumerate(self._picks, 1):
            rows = rows.take(np.arange(rows.shape[axis])[pick], axis)
        return rows


def _scalar(owner: str, name: str, value: object) -> object:
    if not isinstance(value, str | bytes | int | float):
        raise _checks.wrong_type(owner, name, "a number or a string", value)
    return value
