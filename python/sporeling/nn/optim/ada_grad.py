"""Adaptive gradients."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.steps import own_rate
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.optim._formula import FormulaOptimizer

__all__ = ["Adagrad"]


class Adagrad(FormulaOptimizer):
    """`a += g ** 2`, starting from `accum`; then `w -= rate * g / sqrt(a)`.

    Without `update_slots`, `a` stays as it is. `Optimizer` describes the other arguments.
    """

    def __init__(
        self,
        params: Iterable[Any],
        accum: float = 0.1,
        learning_rate: Any = 1e-3,
        update_slots: bool = True,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.update_slots = _checks.instance("Adagrad", "update_slots", update_slots, bool)
        self.accum = self.parameters.clone("accum", _checks.number("Adagrad", "accum", accum, 0))

    def _states(self) -> Sequence[ParameterTuple]:
        return (self.accum,)

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        total = states[0] + engine.square(gradient) if self.update_slots else states[0]
        return weight - own_rate(rate, total) * gradient, total
