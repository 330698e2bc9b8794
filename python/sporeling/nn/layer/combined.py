"""Layers that are made of other layers."""

from __future__ import annotations

from typing import Any

from sporeling import _checks
from sporeling._checks import NoEffect
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis
from sporeling._operators.table import Shape
from sporeling.nn.cell import Cell
from sporeling.nn.layer.activation import LeakyReLU, read_activation
from sporeling.nn.layer.basic import Dense
from sporeling.nn.layer.conv import Conv2d
from sporeling.nn.layer.normalization import BatchNorm1d, BatchNorm2d

__all__ = ["Conv2dBnAct", "DenseBnAct", "TimeDistributed"]


class _BnAct(Cell):
    def _follow_with(self, norm: Cell | None, activation: Any, alpha: float) -> None:
        self.batchnorm = norm
        is_leaky = activation == "leakyrelu"
        self.activation = (
            LeakyReLU(alpha) if is_leaky else read_activation(self.cls_name, activation)
        )

    def _finished(self, y: Tensor) -> Any:
        y = y if self.batchnorm is None else self.batchnorm(y)
        return y if self.activation is None else self.activation(y)


class Conv2dBnAct(_BnAct):
    """`Conv2d`, then with `has_bn` a `BatchNorm2d`, then `activation`."""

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
        weight_init: Any = "normal",
        bias_init: Any = "zeros",
        has_bn: bool = False,
        momentum: float = 0.997,
        eps: float = 1e-5,
        activation: Any = None,
        alpha: float = 0.2,
        after_fake: NoEffect[bool] = True,
    ) -> None:
        super().__init__()
        window = kernel_size, stride, pad_mode, padding, dilation, group
        self.conv = Conv2d(in_channels, out_channels, *window, has_bias, weight_init, bias_init)
        self._follow_with(
            BatchNorm2d(out_channels, eps, momentum) if has_bn else None, activation, alpha
        )

    def construct(self, x: Tensor) -> Any:
        return self._finished(self.conv(x))


class DenseBnAct(_BnAct):
    """`Dense`, then with `has_bn` a `BatchNorm1d`, then `activation`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Any = "normal",
        bias_init: Any = "zeros",
        has_bias: bool = True,
        has_bn: bool = False,
        momentum: float = 0.9,
        eps: float = 1e-5,
        activation: Any = None,
        alpha: float = 0.2,
        after_fake: NoEffect[bool] = True,
    ) -> None:
        super().__init__()
        self.dense = Dense(in_channels, out_channels, weight_init, bias_init, has_bias)
        self._follow_with(
            BatchNorm1d(out_channels, eps, momentum) if has_bn else None, activation, alpha
        )

    def construct(self, x: Tensor) -> Any:
        return self._finished(self.dense(x))


class TimeDistributed(Cell):
    """Applies `layer` at each step along `time_axis`.

    With `reshape_with_axis`, the steps join that axis and `layer` is called once.
    """

    def __init__(self, layer: Any, time_axis: int, reshape_with_axis: int | None = None) -> None:
        super().__init__()
        if not callable(layer):
            raise _checks.wrong_type("TimeDistributed", "layer", "a Cell or a Primitive", layer)
        self.layer, self.reshape_with_axis = layer, reshape_with_axis
        self.time_axis = _checks.integer("TimeDistributed", "time_axis", time_axis)

    def construct(self, inputs: Tensor) -> Any:
        time = checked_axis("TimeDistributed", inputs, self.time_axis)
        if self.reshape_with_axis is None:
            return engine.stack([self.layer(step) for step in engine.unstack(inputs, time)], time)
        host = checked_axis("TimeDistributed", inputs, self.reshape_with_axis)
        if host == time:
            raise ValueError("For 'TimeDistributed', the two axes must differ.")
        order = [axis for axis in range(inputs.ndim) if axis != time]
        at = order.index(host)
        order.insert(at + 1, time)
        y = self.layer(engine.flatten(engine.transpose(inputs, order), at, at + 1))
        split = (*y.shape[:at], inputs.shape[host], inputs.shape[time], *y.shape[at + 1 :])
        back = [axis for axis in range(len(split)) if axis != at + 1]
        back.insert(time, at + 1)
        return engine.transpose(engine.reshape(y, split), back)
