"""Layers that give images another size. The `ops` function of each has the details."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import adaptive_pools, resizing
from sporeling._operators.arguments import require_rank
from sporeling._operators.table import Shape
from sporeling.nn.cell import Cell

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "ChannelShuffle",
    "PixelShuffle",
    "PixelUnshuffle",
    "ResizeBilinear",
    "Upsample",
]


class Upsample(Cell):
    """Resizes the axes after the channels, as `ops.interpolate`."""

    def __init__(
        self,
        size: Shape | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor, self.mode = size, scale_factor, mode
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor

    def construct(self, x: Tensor) -> Any:
        options = self.mode, self.align_corners, self.recompute_scale_factor
        return resizing.interpolate(x, self.size, self.scale_factor, *options)


class ResizeBilinear(Cell):
    """`ops.ResizeBilinear`, to a `size` or by a whole `scale_factor` that comes with each call."""

    def __init__(self, half_pixel_centers: bool = False) -> None:
        super().__init__()
        self.half_pixel_centers = half_pixel_centers

    def construct(
        self,
        x: Tensor,
        size: Shape | None = None,
        scale_factor: int | None = None,
        align_corners: bool = False,
    ) -> Any:
        require_rank("ResizeBilinear", x, (4,))
        if (size is None) == (scale_factor is None):
            raise ValueError("For 'ResizeBilinear', give exactly one of 'size' and 'scale_factor'.")
        if size is None:
            factor = _checks.integer("ResizeBilinear", "scale_factor", scale_factor, 1)
            size = x.shape[2] * factor, x.shape[3] * factor
        return resizing.resize_bilinear(
            x, size=size, align_corners=align_corners, half_pixel_centers=self.half_pixel_centers
        )


class _AdaptivePool(Cell):
    _pool: ClassVar[Callable[..., Any]]

    def __init__(self, output_size: adaptive_pools.Sizes) -> None:
        super().__init__()
        for size in output_size if isinstance(output_size, tuple | list) else [output_size]:
            if size is not None:
                _checks.integer(self.cls_name, "output_size", size, 1)
        self.output_size = output_size

    def construct(self, input: Tensor) -> Any:
        return type(self)._pool(input, self.output_size)

    def extend_repr(self) -> str:
        return f"output_size={self.output_size}"


class AdaptiveAvgPool1d(_AdaptivePool):
    """The means of `output_size` windows along the last axis."""

    _pool = adaptive_pools.adaptive_avg_pool1d


class AdaptiveAvgPool2d(_AdaptivePool):
    """The means of windows that cover the last two axes. A size of None keeps its axis."""

    _pool = adaptive_pools.adaptive_avg_pool2d


class AdaptiveAvgPool3d(_AdaptivePool):
    """The means of windows that cover the last three axes."""

    _pool = adaptive_pools.adaptive_avg_pool3d


class AdaptiveMaxPool1d(_AdaptivePool):
    """The largest elements of `output_size` windows along the last axis."""

    _pool = adaptive_pools.adaptive_max_pool1d


class _AdaptiveMaxPool(_AdaptivePool):
    def __init__(self, output_size: adaptive_pools.Sizes, return_indices: bool = False) -> None:
        super().__init__(output_size)
        self.return_indices = return_indices

    def construct(self, input: Tensor) -> Any:
        return type(self)._pool(input, self.output_size, self.return_indices)


class AdaptiveMaxPool2d(_AdaptiveMaxPool):
    """The largest elements of windows that cover the last two axes."""

    _pool = adaptive_pools.adaptive_max_pool2d


class AdaptiveMaxPool3d(_AdaptiveMaxPool):
    """The largest elements of windows that cover the last three axes."""

    _pool = adaptive_pools.adaptive_max_pool3d


class ChannelShuffle(Cell):
    """Interleaves the channels of `groups` equal groups."""

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = _checks.integer("ChannelShuffle", "groups", groups, 1)

    def construct(self, x: Tensor) -> Any:
        return resizing.channel_shuffle(x, self.groups)


class PixelShuffle(Cell):
    """Trades channels for pixels, as `ops.pixel_shuffle`."""

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = _checks.integer("PixelShuffle", "upscale_factor", upscale_factor, 1)

    def construct(self, input: Tensor) -> Any:
        return resizing.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(Cell):
    """The inverse of `PixelShuffle`."""

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        owner = "PixelUnshuffle"
        self.downscale_factor = _checks.integer(owner, "downscale_factor", downscale_factor, 1)

    def construct(self, input: Tensor) -> Any:
        return resizing.pixel_unshuffle(input, self.downscale_factor)
