"""The base of optimizers whose step is a formula in ordinary operators, which a graph fuses."""

from __future__ import annotations

from collections.abc import Sequence

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import widened
from sporeling.common.dtype import float32
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.optim.optimizer import Optimizer, Write

Decay = Tensor | float


class FormulaOptimizer(Optimizer):
    """Float16 weights and states are updated in float32, and rounded once."""

    def _count(self) -> Tensor:
        """The number of the step that is under way, from 1. A class that asks sets `_counts`."""
        return engine.cast(engine.reshape(self.global_step, ()) + 1, float32)

    def _states(self) -> Sequence[ParameterTuple]:
        raise NotImplementedError

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        """The new weight, and then the new states."""
        raise NotImplementedError

    def _decayed_step(
        self, rate: Tensor, decay: Decay, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        return self._step(rate, weight, plus_decay(gradient, weight, decay), *states)

    def _decays_of(self, positions: Sequence[int], left_over: Sequence[float]) -> Sequence[Decay]:
        """`left_over` is the decay that has not been added to the gradients yet."""
        return left_over

    def _writes(self, gradients: Sequence[Tensor]) -> list[Write]:
        self._check_gradients(gradients)
        writes: list[Write] = []
        for batch in self._batches:
            rate = engine.reshape(self._rate(batch), ())
            positions = batch.positions or range(len(gradients))
            for at, decay in zip(positions, self._decays_of(positions, batch.decay), strict=True):
                targets = self.parameters[at], *(state[at] for state in self._states())
                weight, *states = map(widened, targets)
                gradient = engine.cast(gradients[at], weight.dtype)
                values = self._decayed_step(rate, decay, weight, gradient, *states)
                writes += [(engine.assign, *pair) for pair in zip(targets, values, strict=True)]
        return writes


class DecoupledOptimizer(FormulaOptimizer):
    """Its weight decay joins the step, and never the gradients. It defines `_decayed_step`."""

    def decay_weight(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """The gradients as they are."""
        return tuple(gradients)

    def _decays_of(self, positions: Sequence[int], left_over: Sequence[float]) -> Sequence[Decay]:
        now = self._decays_now()
        return [now[at] for at in positions]


def plus_decay(x: Tensor, weight: Tensor, decay: Decay) -> Tensor:
    return x + weight * decay if isinstance(decay, Tensor) or decay else x


def length(x: Tensor) -> Tensor:
    return engine.sqrt(engine.reduce_sum(engine.square(x), None, False))
