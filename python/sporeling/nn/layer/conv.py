"""The convolution layer."""

from __future__ import annotations

from math import prod
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine, images
from sporeling._operators.table import Shape
from sporeling.common.dtype import float32
from sporeling.nn.cell import Cell
from sporeling.nn.layer._weights import weight_or_bias
from sporeling.ops import operations as P

__all__ = ["Conv2d"]


class Conv2d(Cell):
    """Slides `out_channels` filters over images of shape (batch, in_channels, height, width).

    `pad_mode` is `'same'` for one output for each stride, `'valid'` for no padding, or `'pad'` for
    `padding`: one amount, or (top, bottom, left, right). The weight has shape
    `(out_channels, in_channels / group, *kernel_size)`. To shard the layer, shard its `conv2d` and
    `bias_add`.
    """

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
        super().__init__()
        self.in_channels = _checks.integer("Conv2d", "in_channels", in_channels, 1)
        self.out_channels = _checks.integer("Conv2d", "out_channels", out_channels, 1)
        self.kernel_size = images.pair("Conv2d", "kernel_size", kernel_size)
        self.stride = images.pair("Conv2d", "stride", stride)
        self.dilation = images.pair("Conv2d", "dilation", dilation)
        self.group = _checks.integer("Conv2d", "group", group, 1)
        self.has_bias = _checks.instance("Conv2d", "has_bias", has_bias, bool)
        images.padding_of("Conv2d", pad_mode, "padding", padding)
        images.check_format("Conv2d", data_format)
        self.pad_mode, self.padding, self.data_format = pad_mode, padding, data_format
        if in_channels % group or out_channels % group:
            raise ValueError(
                f"For 'Conv2d', 'group' must divide {in_channels} input and {out_channels} output "
                f"channels, but is {group}."
            )
        shape = (self.out_channels, self.in_channels // self.group, *self.kernel_size)
        fan_in = prod(shape[1:])
        self.weight = weight_or_bias("Conv2d", "weight", weight_init, shape, fan_in, dtype)
        self.bias = (
            weight_or_bias("Conv2d", "bias", bias_init, shape[:1], fan_in, dtype)
            if has_bias
            else None
        )
        self.conv2d = P.Conv2D(
            shape[0], self.kernel_size, 1, pad_mode, padding, self.stride, self.dilation, self.group
        )
        self.bias_add = P.BiasAdd()

    def construct(self, x: Tensor) -> Any:
        weight: Tensor = self.weight
        bias: Tensor | None = self.bias
        if self._compute_type is not None:  # `to_float` leaves frozen parameters to the layer.
            weight = engine.cast(weight, self._compute_type)
            bias = None if bias is None else engine.cast(bias, self._compute_type)
        y = self.conv2d(x, weight)
        return y if bias is None else self.bias_add(y, bias)

    def extend_repr(self) -> str:
        return (
            f"input_channels={self.in_channels}, output_channels={self.out_channels}, "
            f"kernel_size={self.kernel_size}, stride={self.stride}, pad_mode={self.pad_mode}, "
            f"padding={self.padding}, dilation={self.dilation}, group={self.group}, "
            f"has_bias={self.has_bias}, format={self.data_format}"
        )
