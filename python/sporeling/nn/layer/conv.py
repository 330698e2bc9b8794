"""Convolution layers."""

from __future__ import annotations

from typing import Any

from sporeling._native import Tensor
from sporeling._operators import images
from sporeling._operators.table import Shape
from sporeling.common.dtype import float32
from sporeling.nn.layer._conv_transpose import Conv1dTranspose, Conv2dTranspose
from sporeling.nn.layer._filters import Filters, OnSignals
from sporeling.nn.layer._volumes import Conv3d, Conv3dTranspose
from sporeling.nn.layer._weights import in_compute_type
from sporeling.ops import operations as P

__all__ = ["Conv1d", "Conv1dTranspose", "Conv2d", "Conv2dTranspose", "Conv3d", "Conv3dTranspose"]


class _Conv(Filters):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Shape,
        stride: Shape = 1,
        pad_mode: str = "same",
        padding: Shape = 0,
        dilation: Shape = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Any = None,
        bias_init: Any = None,
        data_format: str = "NCHW",
        dtype: object = float32,
    ) -> None:
        sizes = (in_channels, out_channels, group), (kernel_size, stride, dilation)
        super().__init__(*sizes, (pad_mode, padding), has_bias, (weight_init, bias_init, dtype))
        images.padding_of(self.cls_name, pad_mode, "padding", padding)
        images.check_format(self.cls_name, data_format)
        self.data_format = data_format
        self.conv2d = P.Conv2D(
            self.out_channels,
            self.kernel_size,
            1,
            pad_mode,
            padding,
            self.stride,
            self.dilation,
            self.group,
        )
        self.bias_add = P.BiasAdd()

    def construct(self, x: Tensor) -> Any:
        weight, bias = in_compute_type(self, self.weight, self.bias)
        y = self.conv2d(x, weight)
        return y if bias is None else self.bias_add(y, bias)

    def extend_repr(self) -> str:
        return f"{super().extend_repr()}, format={self.data_format}"


class Conv2d(_Conv):
    """Slides `out_channels` filters over images of shape (batch, in_channels, height, width).

    `pad_mode` is `'same'` for one output for each stride, `'valid'` for no padding, or `'pad'` for
    `padding`: one amount, or (top, bottom, left, right). The weight has shape
    `(out_channels, in_channels / group, *kernel_size)`. To shard the layer, shard its `conv2d` and
    `bias_add`.
    """


class Conv1d(OnSignals, _Conv):
    """As `Conv2d`, over (batch, in_channels, length).

    The weight has shape `(out_channels, in_channels / group, 1, kernel_size)`. A tensor given as
    `weight_init` lacks the axis of size 1.
    """
