"""Primitives that spell a layer's function in another way."""

from __future__ import annotations

from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import adaptive_pools, engine, images, norms, products, resizing, sampling
from sporeling._operators.arguments import checked_tensor, require_rank
from sporeling._operators.table import Shape, Table
from sporeling.common.dtype import bool_

table = Table()


@table.row("Dense")
def dense(x: Tensor, w: Tensor, b: Tensor | None = None) -> Tensor:
    """`dense`."""
    return products.dense(x, w, b)


@table.row(
    "DepthwiseConv2dNative",
    attributes="channel_multiplier kernel_size mode pad_mode pad stride dilation group",
)
def depthwise_conv2d(
    x: Tensor,
    weight: Tensor,
    *,
    channel_multiplier: int,
    kernel_size: Shape,
    mode: int = 3,
    pad_mode: str = "valid",
    pad: Shape = 0,
    stride: Shape = 1,
    dilation: Shape = 1,
    group: int = 1,
) -> Tensor:
    """Filters each channel alone. The weight is `(channel_multiplier, channels, *kernel_size)`."""
    owner = "DepthwiseConv2dNative"
    _checks.choice(owner, "mode", mode, [3])
    _checks.choice(owner, "group", group, [1])
    require_rank(owner, x, (4,))
    shape = (channel_multiplier, x.shape[1], *images.pair(owner, "kernel_size", kernel_size))
    if checked_tensor(owner, weight).shape != shape:
        raise ValueError(f"For '{owner}', the weight must have shape {shape}, not {weight.shape}.")
    filters = engine.reshape(engine.swapaxes(weight, 0, 1), (shape[0] * shape[1], 1, *shape[2:]))
    return images.conv2d(x, filters, None, stride, pad_mode, pad, dilation, shape[1])


@table.row("Dropout2D", attributes="keep_prob")
def dropout2d(x: Tensor, *, keep_prob: float = 0.5) -> tuple[Tensor, Tensor]:
    """`dropout2d`, and a bool mask of what it kept."""
    require_rank("Dropout2D", x, (4,))
    ones = engine.full((*x.shape[:2], 1, 1), 1, x.dtype)
    factors = norms.dropout2d(ones, 1 - _checks.number("Dropout2D", "keep_prob", keep_prob, 0, 1))
    mask = engine.copy(engine.broadcast_to(engine.cast(factors, bool_), x.shape))
    return engine.select(mask, x * factors, 0), mask


@table.row("AdaptiveMaxPool2D", attributes="output_size")
def adaptive_max_pool2d(input_x: Tensor, *, output_size: adaptive_pools.Sizes) -> Any:
    """`adaptive_max_pool2d` with `return_indices`."""
    return adaptive_pools.adaptive_max_pool2d(input_x, output_size, True)


@table.row("GridSampler2D", attributes="interpolation_mode padding_mode align_corners")
def grid_sampler(
    input_x: Tensor,
    grid: Tensor,
    *,
    interpolation_mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
) -> Tensor:
    """`grid_sample`, for images."""
    require_rank("GridSampler2D", input_x, (4,))
    return sampling.grid_sample(input_x, grid, interpolation_mode, padding_mode, align_corners)


@table.row("ResizeNearestNeighborV2", attributes="align_corners half_pixel_centers")
def resize_nearest_v2(
    image: Tensor, size: Shape, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    """`ResizeNearestNeighbor`, with the size as an input."""
    flags = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    return resizing.resize_nearest(image, size=size, **flags)
