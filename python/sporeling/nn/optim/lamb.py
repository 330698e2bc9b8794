"""Layer-wise adaptive moments."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.steps import averaged
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.optim._formula import Decay, DecoupledOptimizer, length, plus_decay

__all__ = ["Lamb"]


_MOST_TRUST = 10


class Lamb(DecoupledOptimizer):
    """Adam's step plus the weight decay, scaled to the length of the weight that it changes.

    That ratio is at most 10, and is 1 while the weight or its gradient is zero. `Optimizer`
    describes the other arguments.
    """

    _counts = True

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.beta1 = _checks.number("Lamb", "beta1", beta1, 0, 1, exclusive=True)
        self.beta2 = _checks.number("Lamb", "beta2", beta2, 0, 1, exclusive=True)
        self.eps = _checks.number("Lamb", "eps", eps, 0, exclusive=True)
        self.moments1 = self.parameters.clone("lamb_m", "zeros")
        self.moments2 = self.parameters.clone("lamb_v", "zeros")

    def _states(self) -> Sequence[ParameterTuple]:
        return self.moments1, self.moments2

    def _decayed_step(
        self, rate: Tensor, decay: Decay, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        m = averaged(states[0], gradient, self.beta1)
        v = averaged(states[1], engine.square(gradient), self.beta2)
        count = engine.cast(self._count(), weight.dtype)
        mean, square = m / (1 - self.beta1**count), v / (1 - self.beta2**count)
        # As in MindSpore, `eps` is inside the root for the ratio, and outside it for the step.
        proposed = length(plus_decay(mean * engine.rsqrt(square + self.eps), weight, decay))
        size = length(weight)
        ratio = engine.minimum(size / proposed, _MOST_TRUST)
        trust = engine.select(engine.minimum(size, length(gradient)) > 0, ratio, 1)
        step = plus_decay(mean / (engine.sqrt(square) + self.eps), weight, decay)
        return weight - (rate * trust) * step, m, v
