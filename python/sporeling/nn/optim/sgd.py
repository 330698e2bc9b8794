"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Function, Tensor
from sporeling.common.parameter import Parameter
from sporeling.nn.optim.optimizer import Optimizer, Write

__all__ = ["SGD"]

_apply_sgd = Function("apply_sgd")


class SGD(Optimizer):
    """`a = momentum * a + (1 - dampening) * g`, starting from `a = g`; then `w -= rate * a`.

    `Optimizer` describes the other arguments.
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.momentum = Parameter(_checks.number("SGD", "momentum", momentum, 0), "momentum")
        self.dampening = _checks.number("SGD", "dampening", dampening, 0)
        self.nesterov = _checks.instance("SGD", "nesterov", nesterov, bool)
        if nesterov and (momentum == 0 or dampening != 0):
            raise ValueError(
                "For 'SGD', 'nesterov' needs a positive 'momentum' and no 'dampening'."
            )
        self.accum = self.parameters.clone("accum", "zeros")
        self.stat = self.parameters.clone("stat", "ones")

    def _writes(self, gradients: Sequence[Tensor]) -> list[Write]:
        return [
            (
                _apply_sgd,
                batch.of(self.parameters),
                batch.of(self.accum),
                batch.of(self.stat),
                self._rate(batch),
                batch.of(gradients),
                self.momentum,
                self.nesterov,
                self.dampening,
                batch.decay,
            )
            for batch in self._batches
        ]
