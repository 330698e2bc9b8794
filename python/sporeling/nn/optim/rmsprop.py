"""Steps that are divided by the root of the mean squared gradient."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.steps import averaged
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.optim._formula import FormulaOptimizer

__all__ = ["RMSProp"]


class RMSProp(FormulaOptimizer):
    """`a = momentum * a + rate * g / sqrt(s + epsilon)`, then `w -= a`.

    `s` is a moving average of `g ** 2`, which starts at 1 and keeps the share `decay`. `centered`
    takes the square of the average gradient off it. `Optimizer` describes the other arguments.
    """

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        decay: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.decay = _checks.number("RMSProp", "decay", decay, 0)
        self.momentum = _checks.number("RMSProp", "momentum", momentum, 0)
        self.epsilon = _checks.number("RMSProp", "epsilon", epsilon, 0, exclusive=True)
        self.centered = _checks.instance("RMSProp", "centered", centered, bool)
        if centered:
            self.mg = self.parameters.clone("mean_grad", "zeros")
        self.ms = self.parameters.clone("mean_square", "ones")
        self.moment = self.parameters.clone("moment", "zeros")

    def _states(self) -> Sequence[ParameterTuple]:
        return (self.ms, self.moment, self.mg) if self.centered else (self.ms, self.moment)

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        squares = averaged(states[0], engine.square(gradient), self.decay)
        means = [averaged(mean, gradient, self.decay) for mean in states[2:]]
        # Rounding can take a steady gradient's variance below zero.
        spread = engine.maximum(squares - engine.square(means[0]), 0) if means else squares
        step = states[1] * self.momentum + rate * gradient * engine.rsqrt(spread + self.epsilon)
        return weight - step, squares, step, *means
