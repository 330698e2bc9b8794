"""The transposed convolution layer."""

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

__all__ = ["Conv2dTranspose"]


class Conv2dTranspose(Cell):
    """The gradient of `Conv2d` for its input, as a layer that enlarges images.

    With `pad_mode='same'`, each side grows by its stride. The weight has shape
    `(in_channels, out_channels / group, *kernel_size)`. As in MindSpore, `output_padding` adds
    zeros at the bottom and on the right. To shard the layer, shard its `conv2d_transpose`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Shape,
        stride: Shape = 1,
        pad_mode: str = "same",
        padding: Shape = 0,
        output_padding: Shape = 0,
        dilation: Shape = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Any = None,
        bias_init: Any = None,
        dtype: object = float32,
    ) -> None:
        super().__init__()
        owner = "Conv2dTranspose"
        self.in_channels = _checks.integer(owner, "in_channels", in_channels, 1)
        self.out_channels = _checks.integer(owner, "out_channels", out_channels, 1)
        self.kernel_size = images.pair(owner, "kernel_size", kernel_size)
        self.stride = images.pair(owner, "stride", stride)
        self.dilation = images.pair(owner, "dilation", dilation)
        self.group = _checks.integer(owner, "group", group, 1)
        self.has_bias = _checks.instance(owner, "has_bias", has_bias, bool)
        self._sides = images.padding_of(owner, pad_mode, "padding", padding)
        self.pad_mode, self.padding = pad_mode.lower(), padding
        self.output_padding = images.sides(owner, "output_padding", output_padding)[1::2]
        limits = map(max, self.stride, self.dilation) if self.pad_mode == "pad" else (1, 1)
        if any(extra >= limit for extra, limit in zip(self.output_padding, limits, strict=True)):
            raise ValueError(
                f"For '{owner}', output_padding={output_padding} needs pad_mode='pad', and a "
                "larger stride or dilation."
            )
        if in_channels % group or out_channels % group:
            raise ValueError(
                f"For '{owner}', 'group' must divide {in_channels} input and {out_channels} output "
                f"channels, but is {group}."
            )
        shape = (self.in_channels, self.out_channels // self.group, *self.kernel_size)
        fan_in = prod(shape[1:])
        self.weight = weight_or_bias(owner, "weight", weight_init, shape, fan_in, dtype)
        self.bias = (
            weight_or_bias(owner, "bias", bias_init, (out_channels,), fan_in, dtype)
            if has_bias
            else None
        )
        window = {"stride": self.stride, "dilation": self.dilation, "group": self.group}
        self.conv2d_transpose = P.Conv2DTranspose(
            in_channels, self.kernel_size, pad_mode, padding, **window
        )
        self.bias_add = P.BiasAdd()

    def shard(self, strategy: Any) -> Any:  # type: ignore[override]
        """Gives `conv2d_transpose` the strategy."""
        self.conv2d_transpose.shard(strategy)
        return self

    def construct(self, x: Tensor) -> Any:
        if _checks.instance("Conv2dTranspose", "x", x, Tensor).ndim != 4:
            raise ValueError(f"For 'Conv2dTranspose', the input needs four axes, not {x.shape}.")
        weight: Tensor = self.weight
        bias: Tensor | None = self.bias
        if self._compute_type is not None:  # `to_float` leaves frozen parameters to the layer.
            weight = engine.cast(weight, self._compute_type)
            bias = None if bias is None else engine.cast(bias, self._compute_type)
        planes = (self._grown(axis, size) for axis, size in enumerate(x.shape[2:]))
        y = self.conv2d_transpose(x, weight, (x.shape[0], self.out_channels, *planes))
        if bias is not None:
            y = self.bias_add(y, bias)
        for axis, extra in enumerate(self.output_padding, 2):
            if extra:
                zeros = engine.full((*y.shape[:axis], extra, *y.shape[axis + 1 :]), 0, y.dtype)
                y = engine.concat((y, zeros), axis)
        return y

    def _grown(self, axis: int, size: int) -> int:
        stride, span = self.stride[axis], self.dilation[axis] * (self.kernel_size[axis] - 1) + 1
        if self._sides is None:
            return size * stride
        if self.pad_mode == "valid":
            return size * stride + max(span - stride, 0)
        return (size - 1) * stride + span - sum(self._sides[2 * axis : 2 * axis + 2])
