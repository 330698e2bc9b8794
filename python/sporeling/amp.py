"""Mixed precision, and loss scaling for a training step that is written by hand."""

from __future__ import annotations

from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.dtype import float32, int32
from sporeling.common.parameter import Parameter
from sporeling.nn.wrap.loss_scale import all_finite, multiplied, next_scale
from sporeling.train.amp import (
    auto_mixed_precision,
    build_train_network,
    custom_mixed_precision,
    get_black_list,
    get_white_list,
)
from sporeling.train.loss_scale_manager import (
    DynamicLossScaleManager,
    FixedLossScaleManager,
    LossScaleManager,
)

__all__ = [
    "DynamicLossScaleManager",
    "DynamicLossScaler",
    "FixedLossScaleManager",
    "LossScaleManager",
    "LossScaler",
    "StaticLossScaler",
    "all_finite",
    "auto_mixed_precision",
    "build_train_network",
    "custom_mixed_precision",
    "get_black_list",
    "get_white_list",
]


class LossScaler:
    """The base class. Scale the loss, unscale the gradients, then adjust."""

    def scale(self, inputs: Any) -> Any:
        """A tensor, or each in a tuple, times the scale."""
        raise NotImplementedError(f"{type(self).__name__} must define 'scale'.")

    def unscale(self, inputs: Any) -> Any:
        """A tensor, or each in a tuple, divided by the scale."""
        raise NotImplementedError(f"{type(self).__name__} must define 'unscale'.")

    def adjust(self, grads_finite: Tensor | bool) -> bool:
        """Moves the scale, given `all_finite` of the gradients. Says whether it is dynamic."""
        raise NotImplementedError(f"{type(self).__name__} must define 'adjust'.")

    def _traced_state(self) -> object:
        return *vars(self).items(), type(self)


class StaticLossScaler(LossScaler):
    """One scale throughout, which the parameter `scale_value` holds."""

    def __init__(self, scale_value: float) -> None:
        value = _checks.number(type(self).__name__, "scale_value", scale_value, 1)
        self.scale_value = Parameter(Tensor(value, float32), "scale_value")

    def scale(self, inputs: Any) -> Any:
        return multiplied(inputs, self.scale_value)

    def unscale(self, inputs: Any) -> Any:
        return multiplied(inputs, 1 / self.scale_value)

    def adjust(self, grads_finite: Tensor | bool) -> bool:
        return False


class DynamicLossScaler(StaticLossScaler):
    """An overflow divides the scale by `scale_factor`, down to 1.

    `scale_window` steps in a row without one multiply it.
    """

    def __init__(self, scale_value: float, scale_factor: int, scale_window: int) -> None:
        super().__init__(scale_value)
        self.scale_factor = _checks.integer("DynamicLossScaler", "scale_factor", scale_factor, 1)
        self.scale_window = _checks.integer("DynamicLossScaler", "scale_window", scale_window, 1)
        self.counter = Parameter(Tensor(0, int32), "counter")

    def adjust(self, grads_finite: Tensor | bool) -> bool:
        finite = grads_finite if isinstance(grads_finite, Tensor) else Tensor(grads_finite)
        overflow, count = engine.logical_not(finite), (self.counter + 1) % self.scale_window
        scale = next_scale(self.scale_value, self.scale_factor, overflow, count == 0)
        engine.assign(self.scale_value, scale)
        engine.assign(self.counter, engine.select(overflow, 0, count))
        return True
