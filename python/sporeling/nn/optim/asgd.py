"""Averaged stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.parameter import Parameter, ParameterTuple
from sporeling.nn.optim._formula import (
    FormulaOptimizer,
)

__all__ = ["ASGD"]


class ASGD(FormulaOptimizer):
    """`w = w * (1 - lambd * eta) - eta * g`, where `eta = rate / (1 + lambd * rate * t) ** alpha`.

    `ax` holds the mean of each weight over the steps after `t0`. `Optimizer` describes the other
    arguments.
    """

    _counts = True

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.lambd = _checks.number("ASGD", "lambd", lambd)
        self.alpha, self.t0 = (
            _checks.number("ASGD", "alpha", alpha),
            _checks.number("ASGD", "t0", t0),
        )
        self.mu = ParameterTuple(Parameter(1.0, f"mu_{w.name}") for w in self.parameters)
        self.eta = ParameterTuple(Parameter(0.0, f"eta_{w.name}") for w in self.parameters)
        self.ax = self.parameters.clone("ax_", "zeros")

    def _states(self) -> Sequence[ParameterTuple]:
        return self.mu, self.eta, self.ax

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        (share, eta, mean), count = states, self._count()
        eta = engine.select(count == 1, rate, eta)
        moved = weight * (1 - self.lambd * eta) - eta * gradient
        next_eta = rate / (1 + self.lambd * rate * count) ** self.alpha
        next_share = 1 / engine.maximum(count - self.t0, 1)
        return moved, next_share, next_eta, mean * (1 - share) + moved * share
