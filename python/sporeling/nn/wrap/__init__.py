"""Cells that wrap a network for training."""

from sporeling.nn.wrap.cell_wrapper import TrainOneStepCell, WithEvalCell, WithLossCell
from sporeling.nn.wrap.grad_reducer import DistributedGradReducer
from sporeling.nn.wrap.pipeline import (
    GradAccumulationCell,
    MicroBatchInterleaved,
    PipelineCell,
    PipelineGradReducer,
)

__all__ = [
    "DistributedGradReducer",
    "GradAccumulationCell",
    "MicroBatchInterleaved",
    "PipelineCell",
    "PipelineGradReducer",
    "TrainOneStepCell",
    "WithEvalCell",
    "WithLossCell",
]
