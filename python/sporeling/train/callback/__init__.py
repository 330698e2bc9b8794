"""Callbacks: code that `Model` runs around steps and epochs."""

from sporeling.train.callback._backup import BackupAndRestore
from sporeling.train.callback._callback import Callback, LambdaCallback, RunContext
from sporeling.train.callback._checkpoint import CheckpointConfig, ModelCheckpoint
from sporeling.train.callback._monitors import History, LossMonitor, TimeMonitor
from sporeling.train.callback._steering import (
    EarlyStopping,
    LearningRateScheduler,
    ReduceLROnPlateau,
)

__all__ = [
    "BackupAndRestore",
    "Callback",
    "CheckpointConfig",
    "EarlyStopping",
    "History",
    "LambdaCallback",
    "LearningRateScheduler",
    "LossMonitor",
    "ModelCheckpoint",
    "ReduceLROnPlateau",
    "RunContext",
    "TimeMonitor",
]
