"""Steps that are scaled by the steps before them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators.steps import adadelta
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.optim._formula import FormulaOptimizer

__all__ = ["Adadelta"]


class Adadelta(FormulaOptimizer):
    """`d = sqrt(u + epsilon) / sqrt(a + epsilon) * g`, then `w -= rate * d`.

    `a` and `u` are moving averages of `g ** 2` and `d ** 2`, which keep the share `rho`.
    `Optimizer` describes the other arguments.
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 1.0,
        rho: float = 0.9,
        epsilon: float = 1e-6,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.rho = _checks.number("Adadelta", "rho", rho, 0, 1)
        self.epsilon = _checks.number("Adadelta", "epsilon", epsilon, 0)
        self.accum = self.parameters.clone("accum", "zeros")
        self.accum_update = self.parameters.clone("accum_update", "zeros")

    def _states(self) -> Sequence[ParameterTuple]:
        return self.accum, self.accum_update

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        return adadelta((weight, *states), gradient, rate, self.rho, self.epsilon)
