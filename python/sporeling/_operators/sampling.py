"""Reading images and volumes at computed places, as a spatial transformer does."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import product
from math import prod
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, require_rank, widened
from sporeling._operators.table import Table
from sporeling.common.dtype import int64

table = Table()


@table.row(function="affine_grid")
def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool = False) -> Tensor:
    """The grid for `grid_sample` that maps outputs of shape `size` through the matrices `theta`."""
    if not isinstance(size, tuple | list):
        raise _checks.wrong_type("affine_grid", "size", "a tuple", size)
    planes = [_checks.integer("affine_grid", "size", length, 1) for length in size[2:]]
    count = len(planes)
    if count not in (2, 3) or checked_tensor("affine_grid", theta).shape != (
        size[0],
        count,
        count + 1,
    ):
        raise ValueError(
            f"For 'affine_grid', 'theta' must be (N, 2, 3) for a size (N, C, H, W), or (N, 3, 4) "
            f"for (N, C, D, H, W), but they are {theta.shape} and {size}."
        )
    columns = [engine.full(planes, 1, widened(theta).dtype)]
    for axis, length in enumerate(planes):
        centred = 2 * engine.arange(0, length, 1, columns[0].dtype) - (length - 1)
        line = centred / (max(length - 1, 1) if align_corners else length)
        columns.insert(
            0,
            engine.broadcast_to(engine.reshape(line, (length, *[1] * (count - 1 - axis))), planes),
        )
    points = engine.reshape(engine.stack(columns, -1), (prod(planes), count + 1))
    moved = engine.matmul(points, engine.swapaxes(widened(theta), 1, 2))
    return engine.cast(engine.reshape(moved, (size[0], *planes, count)), theta.dtype)


@table.row(function="grid_sample")
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Reads `input` at each (x, y) or (x, y, z) of `grid`, where -1 and 1 are its edges.

    `mode` is `'bilinear'` or `'nearest'`. Beyond the edges lie `'zeros'`, the `'border'`, or a
    `'reflection'`. With `align_corners`, the edges pass through the centres of the corner pixels.
    """
    owner = "grid_sample"
    require_rank(owner, input, (4, 5))
    _checks.choice(owner, "mode", mode, ("bilinear", "nearest"))
    _checks.choice(owner, "padding_mode", padding_mode, ("zeros", "border", "reflection"))
    batch, channels, *planes = input.shape
    shape = checked_tensor(owner, grid).shape
    if len(shape) != input.ndim or (shape[0], shape[-1]) != (batch, len(planes)):
        raise ValueError(f"For '{owner}', a grid of shape {shape} does not fit {input.shape}.")
    if not input.dtype.is_floating_point or grid.dtype is not input.dtype:
        raise TypeError(
            f"For '{owner}', the input and the grid need one float type, not {input.dtype} and "
            f"{grid.dtype}."
        )
    points = engine.reshape(widened(grid), (batch, 1, prod(shape[1:-1]), len(planes)))
    neighbours = [
        _neighbours(_pixel(along, length, padding_mode, bool(align_corners)), mode)
        for along, length in zip(engine.unstack(points, 3)[::-1], planes, strict=True)
    ]
    flat = engine.reshape(widened(input), (batch, channels, prod(planes)))
    total = engine.add_n([_term(flat, planes, corner) for corner in product(*neighbours)])
    return engine.cast(engine.reshape(total, (batch, channels, *shape[1:-1])), input.dtype)


def _pixel(along: Tensor, length: int, padding_mode: str, corners: bool) -> Tensor:
    if padding_mode == "reflection":
        along = 1 - abs((along + 1) % 4 - 2)
    place = (along * (length - corners) + (length - 1)) / 2
    if padding_mode == "zeros":
        return place
    return engine.select(place <= 0, 0, engine.select(place >= length - 1, length - 1, place))


def _neighbours(place: Tensor, mode: str) -> list[tuple[Tensor, Any]]:
    """The whole places that one axis reads, each with its share."""
    if mode == "nearest":
        return [(engine.round(engine.stop_gradient(place)), 1)]
    below = engine.floor(engine.stop_gradient(place))
    return [(below, below + 1 - place), (below + 1, place - below)]


def _term(flat: Tensor, planes: list[int], corner: Sequence[tuple[Tensor, Any]]) -> Tensor:
    index: Any = 0
    tests = []
    for (place, _), length in zip(corner, planes, strict=True):
        tests.append(engine.logical_and(place >= 0, place < length))
        index = index * length + engine.cast(engine.select(tests[-1], place, 0), int64)
    index = engine.broadcast_to(index, (*flat.shape[:2], index.shape[2]))
    values = engine.gather_elements(flat, 2, index)
    share = reduce(lambda a, b: a * b, (share for _, share in corner))
    return engine.select(reduce(engine.logical_and, tests), values * share, 0)
