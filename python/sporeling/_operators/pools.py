"""Pooling that says where each maximum lies, its inverse, and pooling by a norm."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine, images
from sporeling._operators.arguments import (
    checked_tensor,
    converted,
    for_each,
    require_alike,
    require_rank,
    widened,
)
from sporeling._operators.parts import power
from sporeling._operators.signals import along_row
from sporeling._operators.table import Shape, Table
from sporeling.common.dtype import int32, int64

table = Table()


@table.row("MaxPoolWithArgmax", attributes="kernel_size strides pad_mode data_format")
def max_pool_with_argmax(
    x: Tensor,
    *,
    kernel_size: Shape = 1,
    strides: Shape = 1,
    pad_mode: str = "valid",
    data_format: str = "NCHW",
) -> tuple[Tensor, Tensor]:
    """`MaxPool`, and the int32 place of each maximum in its sample, flattened over all channels."""
    require_rank("MaxPoolWithArgmax", x, (4,))
    window = images.pool_window("MaxPoolWithArgmax", kernel_size, strides, pad_mode, data_format)
    pooled: Any = engine.max_pool2d(x, *window, False, True)
    channels = engine.reshape(engine.arange(0, x.shape[1], 1, int32), (x.shape[1], 1, 1))
    return pooled[0], engine.cast(pooled[1], int32) + channels * prod(x.shape[2:])


@table.row(
    "MaxPoolWithArgmaxV2", attributes="kernel_size strides pads dilation ceil_mode argmax_type"
)
def max_pool_with_argmax_v2(
    x: Tensor,
    *,
    kernel_size: Shape,
    strides: Shape | None = None,
    pads: Shape = 0,
    dilation: Shape = 1,
    ceil_mode: bool = False,
    argmax_type: object = int64,
) -> tuple[Tensor, Tensor]:
    """`max_pool2d` with `return_indices`."""
    _checks.choice("MaxPoolWithArgmaxV2", "argmax_type", argmax_type, (int32, int64))
    y, places = images.max_pool2d(x, kernel_size, strides, pads, dilation, True, ceil_mode)
    return y, converted(places, argmax_type)


def _unpooling(count: int) -> Any:
    owner = f"max_unpool{count}d"

    def unpool(
        x: Tensor,
        indices: Tensor,
        kernel_size: Shape,
        stride: Shape | None = None,
        padding: Shape = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        require_rank(owner, x, (count + 1, count + 2))
        require_alike(owner, x, indices)
        named = {"kernel_size": kernel_size, "stride": stride or kernel_size, "padding": padding}
        sizes, steps, amounts = (
            [
                _checks.integer(owner, name, n, int(name != "padding"))
                for n in for_each(owner, name, value, count)
            ]
            for name, value in named.items()
        )
        axes = zip(x.shape[-count:], sizes, steps, amounts, strict=True)
        planes = [(length - 1) * step + size - 2 * amount for length, size, step, amount in axes]
        if output_size:
            given = [_checks.integer(owner, "output_size", n, 1) for n in output_size[-count:]]
            trios = zip(for_each(owner, "output_size", given, count), planes, steps, strict=True)
            if any(abs(wanted - natural) >= step for wanted, natural, step in trios):
                raise ValueError(
                    f"For '{owner}', 'output_size' must be within a stride of {tuple(planes)}, "
                    f"but is {output_size}."
                )
            planes = given
        return _scattered(x, indices, x.shape[:-count], planes)

    unpool.__doc__ = f"Zeros, with each of `x` back where max pooling in {count}-D found it."
    return table.row(function=owner)(unpool)


max_unpool1d, max_unpool2d, max_unpool3d = map(_unpooling, (1, 2, 3))


def _scattered(x: Tensor, indices: Tensor, leading: Sequence[int], planes: list[int]) -> Tensor:
    flat = prod(leading), prod(x.shape[len(leading) :])
    rows = engine.expand_dims(engine.arange(0, flat[0], 1, indices.dtype), 1)
    places = engine.stack((engine.broadcast_to(rows, flat), engine.reshape(indices, flat)), 2)
    zeros = engine.full((flat[0], prod(planes)), 0, x.dtype)
    filled = engine.tensor_scatter_update(zeros, places, engine.reshape(x, flat))
    return engine.reshape(filled, (*leading, *planes))


@table.row(function="lp_pool1d")
def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: int,
    stride: int | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """`sum(x ** norm_type) ** (1 / norm_type)` over each window along the last axis."""
    require_rank("lp_pool1d", x, (2, 3))
    size = along_row("lp_pool1d", "kernel_size", kernel_size)
    step = None if stride is None else along_row("lp_pool1d", "stride", stride)
    return engine.squeeze(
        lp_pool2d(engine.expand_dims(x, -2), norm_type, size, step, ceil_mode), -2
    )


@table.row(function="lp_pool2d")
def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: Shape,
    stride: Shape | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """`sum(x ** norm_type) ** (1 / norm_type)` over each window of the last two axes.

    A window that overhangs is scaled up to the area of a whole one.
    """
    if (order := _checks.number("lp_pool2d", "norm_type", norm_type)) == 0:
        raise ValueError("For 'lp_pool2d', 'norm_type' must not be 0.")
    size = images.pair("lp_pool2d", "kernel_size", kernel_size)
    powers = widened(checked_tensor("lp_pool2d", x)) ** order
    means = images.avg_pool2d(powers, size, size if stride is None else stride, 0, ceil_mode)
    return engine.cast(power(means * prod(size), 1 / order), x.dtype)
