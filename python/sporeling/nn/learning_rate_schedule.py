"""Learning rates that are computed from the step count."""

from __future__ import annotations

from math import pi
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.dtype import float32
from sporeling.nn.cell import Cell

__all__ = [
    "CosineDecayLR",
    "ExponentialDecayLR",
    "InverseDecayLR",
    "LearningRateSchedule",
    "NaturalExpDecayLR",
    "PolynomialDecayLR",
    "WarmUpLR",
]


class LearningRateSchedule(Cell):
    """The base class. `construct(global_step)` takes an int32 tensor of shape (1,), from 0."""


def _counted(global_step: Tensor | int) -> Tensor:
    return engine.cast(
        global_step if isinstance(global_step, Tensor) else Tensor(global_step), float32
    )


class _Decay(LearningRateSchedule):
    def __init__(
        self, learning_rate: float, decay_rate: float, decay_steps: int, is_stair: bool = False
    ) -> None:
        super().__init__()
        owner = self.cls_name
        self.learning_rate = _checks.number(
            owner, "learning_rate", learning_rate, 0, exclusive=True
        )
        self.decay_rate = _checks.number(owner, "decay_rate", decay_rate, 0, exclusive=True)
        self.decay_steps = _checks.integer(owner, "decay_steps", decay_steps, 1)
        self.is_stair = _checks.instance(owner, "is_stair", is_stair, bool)

    def _periods(self, global_step: Tensor) -> Tensor:
        periods = _counted(global_step) / self.decay_steps
        return engine.floor(periods) if self.is_stair else periods


class ExponentialDecayLR(_Decay):
    """`learning_rate * decay_rate ** p`, where `p = step / decay_steps`, floored by `is_stair`."""

    def construct(self, global_step: Tensor) -> Any:
        return self.learning_rate * self.decay_rate ** self._periods(global_step)


class NaturalExpDecayLR(_Decay):
    """`learning_rate * exp(-decay_rate * step)`. `is_stair` holds it for `decay_steps` steps."""

    def construct(self, global_step: Tensor) -> Any:
        exponent = self._periods(global_step) * (-self.decay_rate * self.decay_steps)
        return self.learning_rate * engine.exp(exponent)


class InverseDecayLR(_Decay):
    """`learning_rate / (1 + decay_rate * p)`, with `p` as for `ExponentialDecayLR`."""

    def construct(self, global_step: Tensor) -> Any:
        return self.learning_rate / (1 + self.decay_rate * self._periods(global_step))


class CosineDecayLR(LearningRateSchedule):
    """Falls from `max_lr` to `min_lr` along half a cosine in `decay_steps`, and stays there."""

    def __init__(self, min_lr: float, max_lr: float, decay_steps: int) -> None:
        super().__init__()
        self.min_lr = _checks.number("CosineDecayLR", "min_lr", min_lr, 0)
        self.max_lr = _checks.number("CosineDecayLR", "max_lr", max_lr, min_lr, exclusive=True)
        self.decay_steps = _checks.integer("CosineDecayLR", "decay_steps", decay_steps, 1)

    def construct(self, global_step: Tensor) -> Any:
        done = engine.minimum(_counted(global_step) / self.decay_steps, 1)
        return self.min_lr + (self.max_lr - self.min_lr) / 2 * (1 + engine.cos(pi * done))


class PolynomialDecayLR(LearningRateSchedule):
    """Falls to `end_learning_rate` as `(1 - step / decay_steps) ** power`, and stays there.

    With `update_decay_steps`, the end moves on by `decay_steps` each time that it is passed.
    """

    def __init__(
        self,
        learning_rate: float,
        end_learning_rate: float,
        decay_steps: int,
        power: float,
        update_decay_steps: bool = False,
    ) -> None:
        super().__init__()
        owner = "PolynomialDecayLR"
        self.learning_rate = _checks.number(
            owner, "learning_rate", learning_rate, 0, exclusive=True
        )
        self.end_learning_rate = _checks.number(owner, "end_learning_rate", end_learning_rate, 0)
        self.decay_steps = _checks.integer(owner, "decay_steps", decay_steps, 1)
        self.power = _checks.number(owner, "power", power, 0, exclusive=True)
        self.update_decay_steps = _checks.instance(
            owner, "update_decay_steps", update_decay_steps, bool
        )

    def construct(self, global_step: Tensor) -> Any:
        done = _counted(global_step) / self.decay_steps
        done = done / engine.maximum(engine.ceil(done) if self.update_decay_steps else done, 1)
        fall = self.learning_rate - self.end_learning_rate
        return self.end_learning_rate + fall * (1 - done) ** self.power


class WarmUpLR(LearningRateSchedule):
    """Rises evenly from 0 to `learning_rate` in `warmup_steps`, and stays there."""

    def __init__(self, learning_rate: float, warmup_steps: int) -> None:
        super().__init__()
        self.learning_rate = _checks.number("WarmUpLR", "learning_rate", learning_rate, 0)
        self.warmup_steps = _checks.integer("WarmUpLR", "warmup_steps", warmup_steps, 1)

    def construct(self, global_step: Tensor) -> Any:
        return self.learning_rate * engine.minimum(_counted(global_step) / self.warmup_steps, 1)
