"""Cutting images into patches, and adding patches back together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.images import pair, sides
from sporeling._operators.padding import pad
from sporeling._operators.table import Shape, Table
from sporeling.common.dtype import int32

table = Table()


def taps(owner: str, length: int, size: int, stride: int, dilation: int) -> Tensor:
    """A row for each window along a padded `length`, with the places of its `size` elements."""
    span = dilation * (size - 1) + 1
    if span > length:
        raise ValueError(f"For '{owner}', a window of {span} does not fit in a size of {length}.")
    starts = engine.arange(0, length - span + 1, stride, int32)
    return engine.expand_dims(starts, 1) + engine.arange(0, span, dilation, int32)


def same_padding(length: int, size: int, stride: int, dilation: int) -> tuple[int, int]:
    """The amounts before and after that leave one window for each stride."""
    total = max((-(-length // stride) - 1) * stride + dilation * (size - 1) + 1 - length, 0)
    return total // 2, total - total // 2


@table.row(function="unfold", method=True)
def unfold(
    input: Tensor, kernel_size: Shape, dilation: Shape = 1, padding: Shape = 0, stride: Shape = 1
) -> Tensor:
    """Each window of the images as a column: (batch, channels * kernel area, windows)."""
    if checked_tensor("unfold", input).ndim != 4:
        raise ValueError(f"For 'unfold', the input needs four axes, but has shape {input.shape}.")
    top, bottom, left, right = sides("unfold", "padding", padding)
    padded = pad(input, (left, right, top, bottom))
    places = _places("unfold", padded.shape[2:], kernel_size, stride, dilation)
    return engine.flatten(engine.gather(engine.flatten(padded, 2, 3), places, 2), 1, 2)


@table.row(function="fold", method=True)
def fold(
    input: Tensor,
    output_size: Shape | Tensor,
    kernel_size: Shape,
    dilation: Shape = 1,
    padding: Shape = 0,
    stride: Shape = 1,
) -> Tensor:
    """Adds the columns that `unfold` gives back into images of size `output_size`."""
    given: Any = output_size.tolist() if isinstance(output_size, Tensor) else output_size
    height, width = pair("fold", "output_size", given)
    top, bottom, left, right = sides("fold", "padding", padding)
    planes = height + top + bottom, width + left + right
    places = _places("fold", planes, kernel_size, stride, dilation)
    shape, (area, windows) = checked_tensor("fold", input).shape, places.shape
    if len(shape) != 3 or shape[1] % area or shape[2] != windows:
        raise ValueError(
            f"For 'fold', the shape must be (batch, channels * {area}, {windows}), not {shape}."
        )
    leading = shape[0], shape[1] // area
    columns = engine.transpose(engine.reshape(input, (*leading, area, windows)), (2, 3, 0, 1))
    sums = engine.transpose(engine.segment_sum(columns, places, planes[0] * planes[1]), (1, 2, 0))
    return pad(engine.reshape(sums, (*leading, *planes)), (-left, -right, -top, -bottom))


def _places(owner: str, planes: Sequence[int], size: Shape, stride: Shape, gaps: Shape) -> Tensor:
    """Indices into a flattened plane, of shape (kernel area, windows)."""
    options = {"kernel_size": size, "stride": stride, "dilation": gaps}
    pairs = [pair(owner, name, value) for name, value in options.items()]
    rows, columns = (taps(owner, *axis).T for axis in zip(planes, *pairs, strict=True))
    places = rows[:, None, :, None] * planes[1] + columns[None, :, None, :]
    return engine.flatten(engine.flatten(places, 2, 3), 0, 1)
