"""Cells that wrap a network for training."""

from sporeling.nn.wrap.cell_wrapper import TrainOneStepCell, WithEvalCell, WithLossCell
from sporeling.nn.wrap.grad_reducer import DistributedGradReducer

__all__ = ["DistributedGradReducer", "TrainOneStepCell", "WithEvalCell", "WithLossCell"]
