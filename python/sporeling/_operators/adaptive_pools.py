"""Pooling to a given size. Window `i` of `n` over a length covers its `i`th share, rounded out."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from sporeling import _checks, _limits
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import for_each, require_rank, widened
from sporeling._operators.images import max_pool2d
from sporeling._operators.table import Table
from sporeling.common.dtype import int32, int64

table = Table()

Sizes = int | Sequence[int | None]
# Where each output along an axis comes from is listed in Python.
_LONGEST = 2**24
_ITEMS_OF_OUTPUT = 16


@table.row(function="adaptive_avg_pool1d")
def adaptive_avg_pool1d(input: Tensor, output_size: Sizes) -> Tensor:
    """The means of windows that cover the last axis evenly."""
    return averaged(input, _output_sizes("adaptive_avg_pool1d", input, output_size, 1))


@table.row("AdaptiveAvgPool2D", "adaptive_avg_pool2d", attributes="output_size")
def adaptive_avg_pool2d(input: Tensor, output_size: Sizes) -> Tensor:
    """The means of windows that cover the last two axes evenly. None keeps an axis's size."""
    return averaged(input, _output_sizes("adaptive_avg_pool2d", input, output_size, 2))


@table.row("AdaptiveAvgPool3D", "adaptive_avg_pool3d", attributes="output_size")
def adaptive_avg_pool3d(input: Tensor, output_size: Sizes) -> Tensor:
    """The means of windows that cover the last three axes evenly. None keeps an axis's size."""
    return averaged(input, _output_sizes("adaptive_avg_pool3d", input, output_size, 3))


@table.row(function="adaptive_max_pool1d")
def adaptive_max_pool1d(input: Tensor, output_size: Sizes) -> Any:
    """The largest element of windows that cover the last axis evenly."""
    return _largest(input, _output_sizes("adaptive_max_pool1d", input, output_size, 1), None)


@table.row(function="adaptive_max_pool2d")
def adaptive_max_pool2d(input: Tensor, output_size: Sizes, return_indices: bool = False) -> Any:
    """The largest element of windows that cover the last two axes evenly.

    `return_indices` adds where each lies in its flattened plane.
    """
    sizes = _output_sizes("adaptive_max_pool2d", input, output_size, 2)
    wants = _checks.instance("adaptive_max_pool2d", "return_indices", return_indices, bool)
    (height, spare_rows), (width, spare_columns) = map(divmod, input.shape[-2:], sizes)
    if not spare_rows and not spare_columns:
        return max_pool2d(input, (height, width), return_indices=wants)
    return _largest(input, sizes, int64 if wants else None)


@table.row(function="adaptive_max_pool3d")
def adaptive_max_pool3d(input: Tensor, output_size: Sizes, return_indices: bool = False) -> Any:
    """As `adaptive_max_pool2d`, over the last three axes, and with int32 indices."""
    sizes = _output_sizes("adaptive_max_pool3d", input, output_size, 3)
    wants = _checks.instance("adaptive_max_pool3d", "return_indices", return_indices, bool)
    return _largest(input, sizes, int32 if wants else None)


def _output_sizes(owner: str, x: Tensor, output_size: Sizes, count: int) -> list[int]:
    require_rank(owner, x, (count + 1, count + 2))
    return plane_sizes(owner, "output_size", output_size, x.shape[-count:])


def plane_sizes(owner: str, name: str, value: object, planes: Sequence[int]) -> list[int]:
    value = value.tolist() if isinstance(value, Tensor) else value
    pairs = zip(for_each(owner, name, value, len(planes)), planes, strict=True)
    sizes = [
        old if new is None else _checks.integer(owner, name, new, 1, _LONGEST) for new, old in pairs
    ]
    _limits.require_room(owner, _ITEMS_OF_OUTPUT * max(sizes, default=0))
    return sizes


def _largest(x: Tensor, sizes: list[int], index_type: object) -> Any:
    first, places = x.ndim - len(sizes), None
    if index_type is not None:
        counted = engine.arange(0, prod(x.shape[first:]), 1, index_type)
        places = engine.broadcast_to(engine.reshape(counted, x.shape[first:]), x.shape)
    # The last axis goes first, so that of equal elements the first in reading order wins.
    for axis in reversed(range(first, x.ndim)):
        members = _members(_windows(x.shape[axis], sizes[axis - first]))
        windows = engine.gather(x, members, axis)
        best = engine.argmax(windows, axis + 1, True, int64)
        x = _chosen(windows, best, axis + 1)
        if places is not None:
            places = _chosen(engine.gather(places, members, axis), best, axis + 1)
    return x if places is None else (x, places)


def _chosen(windows: Tensor, best: Tensor, axis: int) -> Tensor:
    return engine.squeeze(engine.gather_elements(windows, axis, best), axis)


def _windows(old: int, new: int) -> list[range]:
    return [range(at * old // new, -(-(at + 1) * old // new)) for at in range(new)]


def _members(windows: list[range]) -> Tensor:
    """A row of indices for each window. A short one repeats its last."""
    longest = max(map(len, windows))
    _limits.require_room("adaptive pooling", longest * len(windows))
    return Tensor([[*each, *[each[-1]] * (longest - len(each))] for each in windows], int32)


def averaged(x: Tensor, sizes: list[int]) -> Tensor:
    first = x.ndim - len(sizes)
    planes = list(zip(x.shape[first:], sizes, strict=True))
    if all(old % new == 0 for old, new in planes):
        blocks = [length for old, new in planes for length in (new, old // new)]
        within = tuple(range(first + 1, first + len(blocks), 2))
        return engine.mean(engine.reshape(x, (*x.shape[:first], *blocks)), within, False)
    result = widened(x)
    for axis, (old, new) in enumerate(planes, first):
        windows, trailing = _windows(old, new), [1] * (x.ndim - axis - 1)
        members = _members(windows)
        lengths = engine.reshape(Tensor([*map(len, windows)], result.dtype), (new, 1, *trailing))
        steps = engine.reshape(engine.arange(0, members.shape[1], 1, result.dtype), (-1, *trailing))
        shares = engine.select(steps < lengths, engine.gather(result, members, axis) / lengths, 0)
        result = engine.reduce_sum(shares, axis + 1, False)
    return engine.cast(result, x.dtype)
