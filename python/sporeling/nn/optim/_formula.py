"""The base of optimizers whose step is a formula in ordinary operators, which a graph fuses."""

from __future__ import annotations

from collections.abc import Sequence

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import widened
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.cell import Cell
from sporeling.nn.optim.optimizer import Optimizer, Write

Decay = Tensor | float


class FormulaOptimizer(Optimizer):
    """Float16 weights and states are updated in float32, and rounded once."""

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
        decays = [self._decays[at] for at in positions]
        now = {d: engine.reshape(d(self.global_step), ()) for d in {*decays} if isinstance(d, Cell)}
        return [now[decay] if isinstance(decay, Cell) else decay for decay in decays]


def plus_decay(x: Tensor, weight: Tensor, decay: Decay) -> Tensor:
    return x + weight * decay if isinstance(decay, Tensor) or decay else x


def averaged(old: Tensor, new: Tensor, kept: float) -> Tensor:
    return old * kept + new * (1 - kept)
