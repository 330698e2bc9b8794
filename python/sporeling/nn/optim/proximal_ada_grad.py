"""Adaptive gradients with a proximal step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine, steps
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.optim._formula import (
    FormulaOptimizer,
)

__all__ = ["ProximalAdagrad"]


class ProximalAdagrad(FormulaOptimizer):
    """`Adagrad`'s step, with the rate `r = rate / sqrt(a)`, and then a pull towards 0.

    Each element shrinks by `r * l1`, but not past 0, and is divided by `1 + r * l2`.
    """

    def __init__(
        self,
        params: Iterable[Any],
        accum: float = 0.1,
        learning_rate: Any = 1e-3,
        l1: float = 0.0,
        l2: float = 0.0,
        use_locking: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        owner = "ProximalAdagrad"
        self.l1, self.l2 = _checks.number(owner, "l1", l1, 0), _checks.number(owner, "l2", l2, 0)
        self.accum = self.parameters.clone("accum", _checks.number(owner, "accum", accum, 0))

    def _states(self) -> Sequence[ParameterTuple]:
        return (self.accum,)

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        total = states[0] + engine.square(gradient)
        own = steps.own_rate(rate, total)
        moved = weight - own * gradient
        return engine.sign(moved) * engine.relu(abs(moved) - own * self.l1) / (
            1 + own * self.l2
        ), total
