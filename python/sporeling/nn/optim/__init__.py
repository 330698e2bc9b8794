"""Optimizers."""

from sporeling.nn.optim.adam import Adam
from sporeling.nn.optim.momentum import Momentum
from sporeling.nn.optim.optimizer import Optimizer
from sporeling.nn.optim.sgd import SGD

__all__ = ["SGD", "Adam", "Momentum", "Optimizer"]
