"""Adaptive moment estimation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Function, Tensor
from sporeling.common.initializer import initializer
from sporeling.common.parameter import Parameter
from sporeling.nn.optim.adam_weight_decay import AdamWeightDecay
from sporeling.nn.optim.optimizer import Optimizer, Write

__all__ = ["Adam", "AdamWeightDecay"]

_apply_adam = Function("apply_adam")
_assign = Function("assign")
_sqrt = Function("sqrt")


class Adam(Optimizer):
    """`w -= rate * sqrt(1 - beta2**t) / (1 - beta1**t) * m / (sqrt(v) + eps)`.

    `m` and `v` are moving averages of the gradient and of its square. `Optimizer` describes the
    other arguments.
    """

    _power_shape: tuple[int, ...] = ()

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        use_locking: bool = False,
        use_nesterov: bool = False,
        weight_decay: float = 0.0,
        loss_scale: float = 1.0,
        use_amsgrad: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        if use_amsgrad:
            raise _checks.unsupported("Adam", "use_amsgrad", use_amsgrad)
        self.beta1 = _checks.number("Adam", "beta1", beta1, 0, 1, exclusive=True)
        self.beta2 = _checks.number("Adam", "beta2", beta2, 0, 1, exclusive=True)
        self.eps = _checks.number("Adam", "eps", eps, 0, exclusive=True)
        self.use_nesterov = _checks.instance("Adam", "use_nesterov", use_nesterov, bool)
        self.beta1_power = Parameter(initializer(1, self._power_shape), "beta1_power")
        self.beta2_power = Parameter(initializer(1, self._power_shape), "beta2_power")
        self.moment1 = self.parameters.clone("moment1", "zeros")
        self.moment2 = self.parameters.clone("moment2", "zeros")

    def _writes(self, gradients: Sequence[Tensor]) -> list[Write]:
        power1, power2 = self.beta1_power * self.beta1, self.beta2_power * self.beta2
        correction = _sqrt(1 - power2) / (1 - power1)
        updates: list[Write] = [
            (
                _apply_adam,
                batch.of(self.parameters),
                batch.of(self.moment1),
                batch.of(self.moment2),
                correction * self._rate(batch),
                batch.of(gradients),
                self.beta1,
                self.beta2,
                self.eps,
                self.use_nesterov,
                batch.decay,
            )
            for batch in self._batches
        ]
        return [*updates, (_assign, self.beta1_power, power1), (_assign, self.beta2_power, power2)]
