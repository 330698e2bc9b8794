"""What all convolution layers share: their sizes and their parameters."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any, ClassVar

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine, images
from sporeling._operators.signals import along_row, as_row, row_ends
from sporeling._operators.table import Shape
from sporeling.common.dtype import float32
from sporeling.nn.cell import Cell
from sporeling.nn.layer._weights import weight_or_bias


class Filters(Cell):
    _is_transposed: ClassVar[bool] = False
    _sizes: ClassVar[Callable[..., tuple[int, ...]]] = images.pair

    def __init__(
        self,
        channels: tuple[int, int, int],
        window: tuple[Shape, Shape, Shape],
        padding: tuple[str, Shape],
        has_bias: bool,
        starts: tuple[Any, Any, object],
    ) -> None:
        """`channels` is in, out and groups, and `starts` the two initializers and their type."""
        super().__init__()
        owner, sizes = self.cls_name, type(self)._sizes
        self.in_channels = _checks.integer(owner, "in_channels", channels[0], 1)
        self.out_channels = _checks.integer(owner, "out_channels", channels[1], 1)
        self.group = _checks.integer(owner, "group", channels[2], 1)
        self.kernel_size = sizes(owner, "kernel_size", window[0])
        self.stride = sizes(owner, "stride", window[1])
        self.dilation = sizes(owner, "dilation", window[2])
        self.pad_mode, self.padding = padding
        self.has_bias = _checks.instance(owner, "has_bias", has_bias, bool)
        if self.in_channels % self.group or self.out_channels % self.group:
            raise ValueError(
                f"For '{owner}', 'group' must divide {self.in_channels} input and "
                f"{self.out_channels} output channels, but is {self.group}."
            )
        first, second = (self.out_channels, self.in_channels)[:: -1 if self._is_transposed else 1]
        shape = (first, second // self.group, *self.kernel_size)
        (weight_init, bias_init, dtype), fan_in = starts, prod(shape[1:])
        self.weight = weight_or_bias(owner, "weight", weight_init, shape, fan_in, dtype)
        self.bias = (
            weight_or_bias(owner, "bias", bias_init, (self.out_channels,), fan_in, dtype)
            if has_bias
            else None
        )

    def extend_repr(self) -> str:
        return (
            f"input_channels={self.in_channels}, output_channels={self.out_channels}, "
            f"kernel_size={self.kernel_size}, stride={self.stride}, pad_mode={self.pad_mode}, "
            f"padding={self.padding}, dilation={self.dilation}, group={self.group}, "
            f"has_bias={self.has_bias}"
        )


class OnSignals(Cell):
    """Comes before a class for images, and makes its kernel one row high."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        pad_mode: str = "same",
        padding: int = 0,
        dilation: int = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Any = None,
        bias_init: Any = None,
        dtype: object = float32,
    ) -> None:
        owner = self.cls_name
        window = {"kernel_size": kernel_size, "stride": stride, "dilation": dilation}
        options: dict[str, Any] = {key: along_row(owner, key, n) for key, n in window.items()}
        if isinstance(weight_init, Tensor):
            weight_init = as_row(owner, weight_init)
        options |= {"in_channels": in_channels, "out_channels": out_channels, "group": group}
        options |= {"pad_mode": pad_mode, "padding": row_ends(owner, padding), "dtype": dtype}
        options |= {"has_bias": has_bias, "weight_init": weight_init, "bias_init": bias_init}
        super().__init__(**options)

    def construct(self, x: Tensor) -> Any:
        return engine.squeeze(super().construct(as_row(self.cls_name, x)), 2)
