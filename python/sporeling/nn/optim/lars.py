"""Layer-wise adaptive rates, in front of another optimizer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import widened
from sporeling.common.parameter import Parameter
from sporeling.nn.optim._formula import (
    Decay,
    length,
    plus_decay,
)
from sporeling.nn.optim.optimizer import Optimizer

__all__ = ["LARS"]


def _is_neither_norm_nor_bias(weight: Parameter) -> bool:
    return "LayerNorm" not in weight.name and "bias" not in weight.name


class LARS(Optimizer):
    """Scales each gradient that `lars_filter` picks, and hands them all to `optimizer`.

    With that optimizer's decay `d`, which it then no longer applies itself, the gradient becomes
    `(g + d * w) * coefficient * |w| / (|g| + d * |w| + epsilon)`. `use_clip` divides the factor
    by the rate, and keeps it below 1. The other weights do not decay.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        epsilon: float = 1e-5,
        coefficient: float = 1e-3,
        use_clip: bool = False,
        lars_filter: Callable[[Parameter], bool] = _is_neither_norm_nor_bias,
    ) -> None:
        _checks.instance("LARS", "optimizer", optimizer, Optimizer)
        super().__init__(0.0, optimizer.parameters, loss_scale=optimizer.loss_scale)
        self.epsilon = _checks.number("LARS", "epsilon", epsilon, 0)
        self.coefficient = _checks.number("LARS", "coefficient", coefficient, 0)
        self.use_clip = _checks.instance("LARS", "use_clip", use_clip, bool)
        self.lars_flag = tuple(bool(lars_filter(weight)) for weight in self.parameters)
        del self.learning_rate
        self.global_step, self.opt = optimizer.global_step, optimizer
        self.learning_rate, self.is_group_lr = optimizer.learning_rate, optimizer.is_group_lr
        self._decays = optimizer._give_up_decay_and_scale()

    def construct(self, gradients: Sequence[Tensor]) -> Any:
        self._require_one_each(gradients)
        self._check_gradients(gradients)
        rates = self.get_lr() if self.is_group_lr else [self.get_lr()] * len(gradients)
        rows = zip(
            self.parameters, self.scale_grad(gradients), self._decays_now(), rates, strict=True
        )
        return self.opt(
            tuple(
                self._scaled(*row) if is_picked else row[1]
                for is_picked, row in zip(self.lars_flag, rows, strict=True)
            )
        )

    def _scaled(self, weight: Tensor, gradient: Tensor, decay: Decay, rate: Tensor) -> Tensor:
        size, slope = length(widened(weight)), length(widened(gradient))
        factor = self.coefficient * size / (slope + decay * size + self.epsilon)
        factor = engine.select(engine.minimum(size, slope) > 0, factor, 1)
        if self.use_clip:
            factor = engine.minimum(factor / engine.reshape(rate, ()), 1)
        return engine.cast(plus_decay(gradient, weight, decay) * factor, gradient.dtype)
