"""Tell `Model` and `build_train_network` how to scale the loss."""

from __future__ import annotations

from sporeling import _checks
from sporeling.nn import Cell, DynamicLossScaleUpdateCell, FixedLossScaleUpdateCell

__all__ = ["DynamicLossScaleManager", "FixedLossScaleManager", "LossScaleManager"]

_MOST_OVERFLOWS_IN_A_ROW = 1000


class LossScaleManager:
    """The base class. A subclass defines `get_loss_scale`, and may define the other two."""

    def get_loss_scale(self) -> float:
        """The present scale."""
        raise NotImplementedError(f"{type(self).__name__} must define 'get_loss_scale'.")

    def update_loss_scale(self, overflow: bool) -> None:
        """`Model` calls this after each step, if there is an update cell."""

    def get_update_cell(self) -> Cell | None:
        """The cell that steers the scale within a step. Without one, no step is skipped."""
        return None


class FixedLossScaleManager(LossScaleManager):
    """One scale throughout.

    Without `drop_overflow_update`, no step is skipped and the gradients stay scaled: give the
    optimizer the same `loss_scale`.
    """

    def __init__(self, loss_scale: float = 128.0, drop_overflow_update: bool = True) -> None:
        owner = "FixedLossScaleManager"
        _checks.number(owner, "loss_scale", loss_scale, 1)
        self._loss_scale = loss_scale
        self._drops = _checks.instance(owner, "drop_overflow_update", drop_overflow_update, bool)

    def get_loss_scale(self) -> float:
        return self._loss_scale

    def get_drop_overflow_update(self) -> bool:
        """Whether a step that overflows is skipped."""
        return self._drops

    def get_update_cell(self) -> Cell | None:
        return FixedLossScaleUpdateCell(self._loss_scale) if self._drops else None


class DynamicLossScaleManager(LossScaleManager):
    """A scale that moves as `nn.DynamicLossScaleUpdateCell` moves it."""

    def __init__(
        self, init_loss_scale: float = 2**24, scale_factor: float = 2, scale_window: int = 2000
    ) -> None:
        owner = "DynamicLossScaleManager"
        _checks.number(owner, "init_loss_scale", init_loss_scale, 1)
        _checks.number(owner, "scale_factor", scale_factor, 0, exclusive=True)
        self.loss_scale, self.scale_factor = init_loss_scale, scale_factor
        self.scale_window = _checks.integer(owner, "scale_window", scale_window, 1)
        self._good_steps = self._bad_steps = 0

    def get_loss_scale(self) -> float:
        return self.loss_scale

    def get_drop_overflow_update(self) -> bool:
        """True: a step that overflows is skipped."""
        return True

    def update_loss_scale(self, overflow: bool) -> None:
        """Follows the update cell, and ends a run in which nothing is learnt any more."""
        self._good_steps = 0 if overflow else self._good_steps + 1
        self._bad_steps = self._bad_steps + 1 if overflow else 0
        if overflow:
            self.loss_scale = max(self.loss_scale / self.scale_factor, 1)
        elif self._good_steps % self.scale_window == 0:
            self.loss_scale *= self.scale_factor
        if self._bad_steps > _MOST_OVERFLOWS_IN_A_ROW:
            raise RuntimeError(
                f"For 'DynamicLossScaleManager', the gradients were not finite for "
                f"{self._bad_steps} steps in a row, and the scale is down to {self.loss_scale}."
            )

    def get_update_cell(self) -> Cell:
        return DynamicLossScaleUpdateCell(self.loss_scale, self.scale_factor, self.scale_window)
