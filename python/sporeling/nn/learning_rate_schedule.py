"""Learning rates that are computed from the step count."""

from sporeling.nn.cell import Cell

__all__ = ["LearningRateSchedule"]


class LearningRateSchedule(Cell):
    """The base class. `construct(global_step)` takes an int32 tensor of shape (1,), from 0."""
