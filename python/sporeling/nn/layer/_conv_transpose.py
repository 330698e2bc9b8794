"""The transposed convolution layers."""

from __future__ import annotations

from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine, images
from sporeling._operators.table import Shape
from sporeling.common.dtype import float32
from sporeling.nn.layer._filters import Filters, OnSignals
from sporeling.nn.layer._weights import in_compute_type
from sporeling.ops import operations as P

__all__ = ["Conv1dTranspose", "Conv2dTranspose"]


class _ConvTranspose(Filters):
    _is_transposed = True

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
        sizes = (in_channels, out_channels, group), (kernel_size, stride, dilation)
        super().__init__(*sizes, (pad_mode, padding), has_bias, (weight_init, bias_init, dtype))
        owner = self.cls_name
        self._sides = images.padding_of(owner, pad_mode, "padding", padding)
        self.pad_mode = pad_mode.lower()
        self.output_padding = images.sides(owner, "output_padding", output_padding)[1::2]
        limits = map(max, self.stride, self.dilation) if self.pad_mode == "pad" else (1, 1)
        if any(extra >= limit for extra, limit in zip(self.output_padding, limits, strict=True)):
            raise ValueError(
                f"For '{owner}', output_padding={output_padding} needs pad_mode='pad', and a "
                "larger stride or dilation."
            )
        window: Any = {"stride": self.stride, "dilation": self.dilation, "group": self.group}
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
        weight, bias = in_compute_type(self, self.weight, self.bias)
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


class Conv2dTranspose(_ConvTranspose):
    """The gradient of `Conv2d` for its input, as a layer that enlarges images.

    With `pad_mode='same'`, each side grows by its stride. The weight has shape
    `(in_channels, out_channels / group, *kernel_size)`. As in MindSpore, `output_padding` adds
    zeros at the bottom and on the right. To shard the layer, shard its `conv2d_transpose`.
    """


class Conv1dTranspose(OnSignals, _ConvTranspose):
    """As `Conv2dTranspose`, over (batch, in_channels, length). `Conv1d` describes the weight."""
