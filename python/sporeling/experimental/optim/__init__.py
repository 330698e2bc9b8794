"""Optimizers in PyTorch's manner: with `param_groups`, and rates that a scheduler sets."""

from sporeling.experimental.optim import lr_scheduler
from sporeling.experimental.optim._rules import SGD, Adadelta, Adagrad, Adam, Adamax, AdamW, RMSprop
from sporeling.experimental.optim.optimizer import Optimizer

__all__ = [
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Optimizer",
    "RMSprop",
    "lr_scheduler",
]
