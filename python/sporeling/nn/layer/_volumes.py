"""Convolution and pooling layers for (batch, channels, depth, height, width)."""

from __future__ import annotations

from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine, volumes
from sporeling._operators.table import Shape
from sporeling.common.dtype import float32
from sporeling.nn.cell import Cell
from sporeling.nn.layer._filters import Filters
from sporeling.nn.layer._weights import in_compute_type

__all__ = ["AvgPool3d", "Conv3d", "Conv3dTranspose", "MaxPool3d"]


class _VolumeFilters(Filters):
    _sizes = volumes.triple

    def _check_layout(self, data_format: str) -> None:
        volumes.faces(self.cls_name, self.pad_mode, self.padding)
        _checks.choice(self.cls_name, "data_format", data_format, ["NCDHW"])


class Conv3d(_VolumeFilters):
    """As `Conv2d`, for volumes. `padding` is one amount, or two for each axis from the depth on."""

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
        data_format: str = "NCDHW",
        dtype: object = float32,
    ) -> None:
        sizes = (in_channels, out_channels, group), (kernel_size, stride, dilation)
        super().__init__(*sizes, (pad_mode, padding), has_bias, (weight_init, bias_init, dtype))
        self._check_layout(data_format)

    def construct(self, x: Tensor) -> Any:
        window = self.stride, self.pad_mode, self.padding, self.dilation
        weight, bias = in_compute_type(self, self.weight, self.bias)
        return volumes.conv3d(x, weight, bias, *window, self.group)


class Conv3dTranspose(_VolumeFilters):
    """The gradient of `Conv3d` for its input, as a layer that enlarges volumes."""

    _is_transposed = True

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
        output_padding: Shape = 0,
        has_bias: bool = False,
        weight_init: Any = None,
        bias_init: Any = None,
        data_format: str = "NCDHW",
        dtype: object = float32,
    ) -> None:
        sizes = (in_channels, out_channels, group), (kernel_size, stride, dilation)
        super().__init__(*sizes, (pad_mode, padding), has_bias, (weight_init, bias_init, dtype))
        self._check_layout(data_format)
        self.output_padding = volumes.triple(self.cls_name, "output_padding", output_padding, 0)

    def construct(self, x: Tensor) -> Any:
        weight, bias = in_compute_type(self, self.weight, self.bias)
        window = self.pad_mode, self.padding, self.stride, self.dilation
        y = volumes.conv3d_transpose(x, weight, *window, self.group, self.output_padding)
        return y if bias is None else engine.bias_add(y, bias)


class _Pool3d(Cell):
    def __init__(
        self, kernel_size: Shape, stride: Shape, pad_mode: str, padding: Shape, ceil_mode: bool
    ) -> None:
        super().__init__()
        self.kernel_size = volumes.triple(self.cls_name, "kernel_size", kernel_size)
        self.stride = volumes.triple(self.cls_name, "stride", stride)
        self._faces, self.pad_mode = volumes.faces(self.cls_name, pad_mode, padding), pad_mode
        self.ceil_mode = _checks.instance(self.cls_name, "ceil_mode", ceil_mode, bool)

    def extend_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}, pad_mode={self.pad_mode}"


class MaxPool3d(_Pool3d):
    """As `MaxPool2d`, over the last three axes."""

    def __init__(
        self,
        kernel_size: Shape = 1,
        stride: Shape = 1,
        pad_mode: str = "valid",
        padding: Shape = 0,
        dilation: Shape = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, padding, ceil_mode)
        self.dilation = volumes.triple("MaxPool3d", "dilation", dilation)
        self.return_indices = _checks.instance("MaxPool3d", "return_indices", return_indices, bool)

    def construct(self, x: Tensor) -> Any:
        window, flags = (
            (self.kernel_size, self.stride, self.dilation),
            (self.ceil_mode, self.return_indices),
        )
        return volumes.max_pooled("MaxPool3d", x, window, self._faces, *flags)


class AvgPool3d(_Pool3d):
    """As `AvgPool2d`, over the last three axes. `count_include_pad` goes for `'same'` too."""

    def __init__(
        self,
        kernel_size: Shape = 1,
        stride: Shape = 1,
        pad_mode: str = "valid",
        padding: Shape = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, padding, ceil_mode)
        if divisor_override is not None:
            _checks.integer("AvgPool3d", "divisor_override", divisor_override, 1)
        self.count_include_pad, self.divisor_override = count_include_pad, divisor_override

    def construct(self, x: Tensor) -> Any:
        options = self._faces, self.ceil_mode, self.count_include_pad, self.divisor_override
        return volumes.mean_pooled("AvgPool3d", x, (self.kernel_size, self.stride), *options)
