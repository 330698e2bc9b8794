"""Adam under the maximum norm."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.steps import averaged
from sporeling.common.parameter import Parameter, ParameterTuple
from sporeling.nn.optim._formula import FormulaOptimizer
from sporeling.nn.optim.optimizer import Write

__all__ = ["AdaMax"]


class AdaMax(FormulaOptimizer):
    """`v = max(beta2 * v, abs(g))`, then `w -= rate / (1 - beta1**t) * m / (v + eps)`.

    `m` is a moving average of the gradient. `Optimizer` describes the other arguments.
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.beta1 = _checks.number("AdaMax", "beta1", beta1, 0, 1, exclusive=True)
        self.beta2 = _checks.number("AdaMax", "beta2", beta2, 0, 1, exclusive=True)
        self.eps = _checks.number("AdaMax", "eps", eps, 0, exclusive=True)
        self.beta1_power = Parameter([1.0], "beta1_power")
        self.moment1 = self.parameters.clone("moment1", "zeros")
        self.moment2 = self.parameters.clone("moment2", "zeros")

    def _states(self) -> Sequence[ParameterTuple]:
        return self.moment1, self.moment2

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        m = averaged(states[0], gradient, self.beta1)
        v = engine.maximum(states[1] * self.beta2, abs(gradient))
        corrected = rate / (1 - engine.reshape(self.beta1_power, ()) * self.beta1)
        return weight - corrected * m / (v + self.eps), m, v

    def _writes(self, gradients: Sequence[Tensor]) -> list[Write]:
        power = self.beta1_power * self.beta1
        return [*super()._writes(gradients), (engine.assign, self.beta1_power, power)]
