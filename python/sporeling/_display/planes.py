"""Which elements of a tensor are drawn: a few of its matrices, each sampled to fit its box."""

from __future__ import annotations

import math
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

_MOST_PLANES = 8
_MOST_WRITTEN_ROWS, _MOST_WRITTEN_COLUMNS, _MOST_WRITTEN = 10, 12, 100
_SMALLEST_CELL, _LARGEST_CELL, _THINNEST_SIDE = 4, 20, 24  # In pixels.


class Planes:
    """The matrices of the last two axes; for pictures with channels last, of the two before."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape = (1,) * (2 - len(shape)) + shape
        channels_last = len(shape) > 2 and shape[-1] <= 4 and min(shape[-3:-1]) >= 16
        self._row_axis = at = len(shape) - (3 if channels_last else 2)
        height, width = shape[at : at + 2]
        others = shape[:at] + shape[at + 2 :]
        self.total = math.prod(others)
        first = (range(min(size, _MOST_PLANES)) for size in others)
        self._shown = list(islice(product(*first), _MOST_PLANES))
        self.is_tiny = (
            height <= _MOST_WRITTEN_ROWS
            and width <= _MOST_WRITTEN_COLUMNS
            and self.total <= _MOST_PLANES
            and math.prod(shape) <= _MOST_WRITTEN
        )
        box = (384, 192) if self.total == 1 else (144, 144) if self.total <= 4 else (84, 84)
        pixels = min(box[0] / width, box[1] / height)
        (self._columns, cell_width), (self._rows, cell_height) = (
            _sample(size, pixels, self.is_tiny) for size in (width, height)
        )
        self.cell = cell_width, cell_height
        self.is_sampled = (len(self._rows), len(self._columns)) != (height, width)

    def labels(self) -> list[str]:
        """How each matrix is indexed, as in `[0, 2]`; empty if there is only one."""
        at = self._row_axis
        parts = ([*p[:at], *((":", ":", *p[at:]) if p[at:] else ())] for p in self._shown)
        return [f"[{', '.join(map(str, part))}]" if self.total > 1 else "" for part in parts]

    def positions(self) -> NDArray[np.int64]:
        """The row-major position of each drawn element, by matrix, row and column."""
        at, axes = self._row_axis, len(self._shape)
        strides = [math.prod(self._shape[axis + 1 :]) for axis in range(axes)]
        others = strides[:at] + strides[at + 2 :]
        starts = [sum(i * s for i, s in zip(plane, others, strict=True)) for plane in self._shown]
        within = self._rows[:, None] * strides[at] + self._columns * strides[at + 1]
        return np.array(starts, np.int64)[:, None, None] + within

    def place_of(self, position: int) -> tuple[int, int, int] | None:
        """The matrix, row and column of the sample that stands for an element, if one does."""
        index, at = index_of(position, self._shape), self._row_axis
        plane = index[:at] + index[at + 2 :]
        if plane not in self._shown:
            return None
        row = int(self._rows.searchsorted(index[at], "right")) - 1
        column = int(self._columns.searchsorted(index[at + 1], "right")) - 1
        return self._shown.index(plane), row, column


def index_of(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(position // math.prod(shape[at + 1 :]) % size for at, size in enumerate(shape))


def _sample(size: int, pixels: float, whole: bool) -> tuple[NDArray[np.int64], int]:
    """Evenly spaced indices along an axis whose elements get `pixels` each, and a cell's side."""
    room = max(size * pixels, _THINNEST_SIDE)
    taken = size if whole else min(size, int(room / _SMALLEST_CELL))
    side = max(min(int(pixels), _LARGEST_CELL), _SMALLEST_CELL)
    if pixels < _SMALLEST_CELL:
        side = max(side, _THINNEST_SIDE // taken)
    return np.array([at * size // taken for at in range(taken)], np.int64), side
