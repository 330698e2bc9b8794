"""A training step that scales its loss, and skips the update when a gradient overflows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from sporeling import _checks, _native
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._structure import map_tensors, tensors_in
from sporeling.common.dtype import float32, int32
from sporeling.common.parameter import Parameter
from sporeling.context import get_auto_parallel_context
from sporeling.nn.cell import Cell
from sporeling.nn.optim.optimizer import Optimizer
from sporeling.nn.wrap.cell_wrapper import TrainOneStepCell
from sporeling.nn.wrap.grad_reducer import REPLICATING_MODES

__all__ = [
    "DynamicLossScaleUpdateCell",
    "FixedLossScaleUpdateCell",
    "TrainOneStepWithLossScaleCell",
]


def all_finite(inputs: Tensor | Sequence[Tensor]) -> Tensor:
    """A bool scalar: whether the tensors are free of NaN and infinity."""
    if not isinstance(inputs, Tensor | tuple | list | dict):
        raise _checks.wrong_type("all_finite", "inputs", "a tuple of tensors", inputs)
    flags = [engine.all(engine.isfinite(each), None, False) for each in tensors_in(inputs)]
    return reduce(engine.logical_and, flags) if flags else Tensor(True)


def multiplied(inputs: Any, factor: Tensor) -> Any:
    """Each tensor times `factor`, in its own type. The factor itself may not fit in that type."""
    scalar = engine.reshape(factor, ())
    return map_tensors(lambda xs: [engine.cast(x * scalar, x.dtype) for x in xs], inputs)


class FixedLossScaleUpdateCell(Cell):
    """Takes the scale and whether the step overflowed, and returns the latter."""

    def __init__(self, loss_scale_value: float) -> None:
        super().__init__()
        _checks.number(self.cls_name, "loss_scale_value", loss_scale_value, 0, exclusive=True)
        self.loss_scale_value = loss_scale_value

    def get_loss_scale(self) -> float:
        """The first scale."""
        return self.loss_scale_value

    def construct(self, loss_scale: Tensor, overflow: Tensor) -> Any:
        return overflow


class DynamicLossScaleUpdateCell(FixedLossScaleUpdateCell):
    """Takes the scale and whether the step overflowed, writes the next scale, returns the latter.

    An overflow divides the scale by `scale_factor`, down to 1. `scale_window` steps in a row
    without one multiply it.
    """

    def __init__(self, loss_scale_value: float, scale_factor: float, scale_window: int) -> None:
        super().__init__(loss_scale_value)
        owner = self.cls_name
        self.scale_factor = _checks.number(owner, "scale_factor", scale_factor, 0, exclusive=True)
        self.scale_window = _checks.integer(owner, "scale_window", scale_window, 1)
        self.cur_iter = Parameter(Tensor(1, int32), "current_iterator_step")
        self.last_overflow_iter = Parameter(Tensor(0, int32), "last_overflow_iterator_step")

    def construct(self, loss_scale: Tensor, overflow: Tensor) -> Any:
        is_due = self.cur_iter - self.last_overflow_iter >= self.scale_window
        restarts = engine.logical_or(overflow, is_due)
        since = engine.select(restarts, self.cur_iter, self.last_overflow_iter)
        engine.assign(loss_scale, next_scale(loss_scale, self.scale_factor, overflow, is_due))
        engine.assign(self.last_overflow_iter, since)
        engine.assign_add(self.cur_iter, 1)
        return overflow


def next_scale(scale: Tensor, factor: float, overflow: Tensor, is_due: Tensor) -> Tensor:
    """An infinite scale could never come down again, so it stops short of that."""
    raised = scale * factor
    kept = engine.select(engine.logical_and(is_due, engine.isfinite(raised)), raised, scale)
    return engine.select(overflow, engine.maximum(scale / factor, 1), kept)


class TrainOneStepWithLossScaleCell(TrainOneStepCell):
    """As `TrainOneStepCell`, with the backward pass scaled so that small gradients survive float16.

    `scale_sense` is the scale, or an update cell that steers it. If a gradient is not finite, the
    weights and the optimizer's state stay as they are. The result is the loss, whether that
    happened, and the scale for the next step.
    """

    def __init__(self, network: Cell, optimizer: Optimizer, scale_sense: Tensor | Cell) -> None:
        super().__init__(network, optimizer)
        owner = self.cls_name
        self.loss_scaling_manager: Cell | None = None
        if isinstance(scale_sense, Cell):
            self.loss_scaling_manager = scale_sense
            scale_sense = Tensor(scale_sense.get_loss_scale(), float32)  # type: ignore[attr-defined]
        elif not isinstance(scale_sense, Tensor):
            raise _checks.wrong_type(owner, "scale_sense", "a Tensor or a Cell", scale_sense)
        if scale_sense.shape not in ((), (1,)):
            raise ValueError(
                f"For '{owner}', 'scale_sense' must be one number, but has shape "
                f"{scale_sense.shape}."
            )
        self.scale_sense = Parameter(scale_sense, "scale_sense")

    def construct(self, *inputs: Any) -> Any:
        loss, scaled = self._loss_and_gradients(inputs)
        inverse = 1 / engine.cast(self.scale_sense, float32)
        gradients = multiplied(self.grad_reducer(tuple(scaled)), inverse)
        overflow = self.get_overflow_status(None, gradients)
        self._update_unless(self.process_loss_scale(overflow), gradients)
        return loss, overflow, engine.copy(self.scale_sense)

    def set_sense_scale(self, sens: Tensor) -> None:
        """Replaces the scale."""
        self.scale_sense.set_data(_checks.instance("set_sense_scale", "sens", sens, Tensor))

    def start_overflow_check(self, pre_cond: object, compute_input: Any) -> tuple[Tensor, Any]:
        """For a subclass's own step: a status that nothing reads, and `compute_input`."""
        return engine.full((8,), 0, int32), compute_input

    def get_overflow_status(self, status: object, compute_output: Any) -> Tensor:
        """A bool scalar: whether `compute_output` holds NaN or infinity, on any rank."""
        overflow = engine.logical_not(all_finite(compute_output))
        if get_auto_parallel_context("parallel_mode") not in REPLICATING_MODES:
            return overflow
        return engine.all_reduce(engine.cast(overflow, float32), None, "sum") > 0

    def process_loss_scale(self, overflow: Tensor) -> Any:
        """Lets the update cell move the scale, and returns whether to skip the update."""
        manager = self.loss_scaling_manager
        return overflow if manager is None else manager(self.scale_sense, overflow)

    def _seeds(self, outputs: list[Tensor]) -> list[Tensor]:
        scale = engine.reshape(self.scale_sense, ())
        return [engine.broadcast_to(engine.cast(scale, y.dtype), y.shape) for y in outputs]

    def _update_unless(self, skips: Tensor, gradients: tuple[Tensor, ...]) -> None:
        if not _native.is_tracing():
            if not skips:
                self.optimizer(gradients)
            return
        # A graph always updates, and then chooses, so that one graph serves both outcomes.
        held = list({id(p): p for p in (*self.weights, *self.optimizer.get_parameters())}.values())
        before = [engine.copy(parameter) for parameter in held]
        self.optimizer(gradients)
        for parameter, old in zip(held, before, strict=True):
            engine.assign(parameter, engine.select(skips, old, parameter))
