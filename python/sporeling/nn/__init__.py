"""Cells: layers, losses, optimizers, and the wrappers that make a training step of them."""

from sporeling.nn import layer, loss, optim, wrap
from sporeling.nn.cell import Cell
from sporeling.nn.layer import *  # noqa: F403
from sporeling.nn.learning_rate_schedule import LearningRateSchedule
from sporeling.nn.loss import *  # noqa: F403
from sporeling.nn.optim import *  # noqa: F403
from sporeling.nn.wrap import *  # noqa: F403

__all__ = ["Cell", "LearningRateSchedule"]
__all__ += layer.__all__
__all__ += loss.__all__
__all__ += optim.__all__
__all__ += wrap.__all__
