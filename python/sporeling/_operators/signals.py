"""Convolution and pooling on (batch, channels, length), which is an image of one row."""

from __future__ import annotations

from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine, images
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.table import Shape, Table

table = Table()


def as_row(owner: str, x: Tensor) -> Tensor:
    if checked_tensor(owner, x).ndim != 3:
        raise ValueError(f"For '{owner}', the input needs three axes, but has shape {x.shape}.")
    return engine.expand_dims(x, 2)


def from_row(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(from_row, result))
    return engine.squeeze(result, 2)


def along_row(owner: str, name: str, value: object) -> tuple[int, int]:
    """A size along the length, as one for the height and the width."""
    if isinstance(value, tuple | list) and len(value) == 1:
        value = value[0]
    return 1, _checks.integer(owner, name, value, 1)


def row_ends(owner: str, padding: object) -> tuple[int, ...]:
    """One amount of padding, or (left, right), as an image's four."""
    ends = padding if isinstance(padding, tuple | list) else [padding]
    if len(ends) not in (1, 2):
        raise ValueError(f"For '{owner}', 'padding' must be an int or two, not {padding}.")
    return 0, 0, *(_checks.integer(owner, "padding", end, 0) for end in (ends[0], ends[-1]))


@table.row(function="conv1d")
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Shape = 1,
    pad_mode: str = "valid",
    padding: Shape = 0,
    dilation: Shape = 1,
    groups: int = 1,
) -> Tensor:
    """As `conv2d`, with a weight of shape (out_channels, channels / groups, kernel_size)."""
    owner = "conv1d"
    operands = as_row(owner, input), as_row(owner, weight), bias
    stride, dilation = along_row(owner, "stride", stride), along_row(owner, "dilation", dilation)
    y = images.conv2d(*operands, stride, pad_mode, row_ends(owner, padding), dilation, groups)
    return engine.squeeze(y, 2)


@table.row(function="avg_pool1d")
def avg_pool1d(
    input_x: Tensor,
    kernel_size: int = 1,
    stride: int = 1,
    padding: Shape = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window along the last axis."""
    owner = "avg_pool1d"
    window = along_row(owner, "kernel_size", kernel_size), along_row(owner, "stride", stride)
    options = row_ends(owner, padding), ceil_mode, count_include_pad
    return engine.squeeze(
        images.avg_pool2d(as_row(owner, input_x), window[0], window[1], *options), 2
    )
