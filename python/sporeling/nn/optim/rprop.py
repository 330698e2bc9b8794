"""Resilient backpropagation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.optim._formula import (
    FormulaOptimizer,
)

__all__ = ["Rprop"]


class Rprop(FormulaOptimizer):
    """Moves each element against its gradient's sign, by a step of its own that starts as the rate.

    The step shrinks by `etas[0]` when the sign turns, and the element then rests. It grows by
    `etas[1]` while the sign holds, and stays within `step_sizes`.
    """

    _counts = True

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50.0),
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        for name, pair in ("etas", etas), ("step_sizes", step_sizes):
            if len(_checks.instance("Rprop", name, pair, tuple)) != 2:
                raise ValueError(f"For 'Rprop', '{name}' must be a pair, but is {pair}.")
        self.etaminus = _checks.number("Rprop", "etas[0]", etas[0], 0, 1, exclusive=True)
        self.etaplus = _checks.number("Rprop", "etas[1]", etas[1], 1, exclusive=True)
        self.step_size_min = _checks.number("Rprop", "step_sizes[0]", step_sizes[0])
        self.step_size_max = _checks.number("Rprop", "step_sizes[1]", step_sizes[1], step_sizes[0])
        self.prev = self.parameters.clone("prev", "zeros")
        self.step_size = self.parameters.clone("step_size", "zeros")

    def _states(self) -> Sequence[ParameterTuple]:
        return self.prev, self.step_size

    def _step(
        self, rate: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        agreement = engine.sign(gradient) * engine.sign(states[0])
        size = engine.select(self._count() == 1, rate, states[1])
        size = engine.select(agreement > 0, size * self.etaplus, size)
        size = engine.select(agreement < 0, size * self.etaminus, size)
        size = engine.clamp(size, self.step_size_min, self.step_size_max)
        heeded = engine.select(agreement < 0, 0, gradient)
        return weight - engine.sign(heeded) * size, heeded, size
