"""Gradient descent with momentum."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Function, Tensor
from sporeling.common.parameter import Parameter
from sporeling.nn.optim.optimizer import Optimizer, Write

__all__ = ["Momentum"]

_apply_momentum = Function("apply_momentum")


class Momentum(Optimizer):
    """`a = momentum * a + g`, then `w -= rate * a`. `Optimizer` describes the other arguments."""

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any,
        momentum: float,
        weight_decay: float = 0.0,
        loss_scale: float = 1.0,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        _checks.instance("Momentum", "momentum", momentum, float)
        self.momentum = Parameter(_checks.number("Momentum", "momentum", momentum, 0), "momentum")
        self.use_nesterov = _checks.instance("Momentum", "use_nesterov", use_nesterov, bool)
        self.moments = self.parameters.clone("moments", "zeros")

    def _writes(self, gradients: Sequence[Tensor]) -> list[Write]:
        return [
            (
                _apply_momentum,
                batch.of(self.parameters),
                batch.of(self.moments),
                self._rate(batch),
                batch.of(gradients),
                self.momentum,
                self.use_nesterov,
                batch.decay,
            )
            for batch in self._batches
        ]
