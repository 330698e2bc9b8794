"""Cells that wrap a network for training."""

from sporeling.nn.wrap.cell_wrapper import TrainOneStepCell, WithLossCell

__all__ = ["TrainOneStepCell", "WithLossCell"]
