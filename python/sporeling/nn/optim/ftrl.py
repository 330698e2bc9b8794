"""Follow the regularised leader."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators.steps import ftrl
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.optim._formula import FormulaOptimizer

__all__ = ["FTRL"]


class FTRL(FormulaOptimizer):
    """FTRL-Proximal, whose `l1` term makes weights exactly zero.

    With `n += g ** 2` and `p = n ** -lr_power / rate`, `z += g - (p - old p) * w`, and then
    `w = (clip(z, -l1, l1) - z) / (p + 2 * l2)`. The rate is one number, and
    decay spares no name. `Optimizer` describes the other arguments.
    """

    _spared = ()

    def __init__(
        self,
        params: Iterable[Any],
        initial_accum: float = 0.1,
        learning_rate: float = 1e-3,
        lr_power: float = -0.5,
        l1: float = 0.0,
        l2: float = 0.0,
        use_locking: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        if self.dynamic_lr or self.is_group_lr:
            raise ValueError("For 'FTRL', 'learning_rate' must be one number for all weights.")
        _checks.number("FTRL", "learning_rate", learning_rate, 0, exclusive=True)
        self.lr_power = _checks.number("FTRL", "lr_power", lr_power, high=0)
        self.l1, self.l2 = _checks.number("FTRL", "l1", l1, 0), _checks.number("FTRL", "l2", l2, 0)
        start = _checks.number("FTRL", "initial_accum", initial_accum, 0)
        self.moments = self.parameters.clone("moments", start)
        self.linear = self.parameters.clone("linear", "zeros")

    def _states(self) -> Sequence[ParameterTuple]:
        return self.moments, self.linear

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        return ftrl((weight, *states), gradient, rate, self.l1, self.l2, self.lr_power)
