"""Layers."""

from sporeling.nn.layer.activation import (
    ELU,
    GELU,
    HSigmoid,
    HSwish,
    LeakyReLU,
    LogSigmoid,
    LogSoftmax,
    Mish,
    ReLU,
    ReLU6,
    Sigmoid,
    SiLU,
    Softmax,
    Softsign,
    Tanh,
    get_activation,
)
from sporeling.nn.layer.basic import Dense, Flatten, Identity
from sporeling.nn.layer.container import CellList, SequentialCell

__all__ = [
    "ELU",
    "GELU",
    "CellList",
    "Dense",
    "Flatten",
    "HSigmoid",
    "HSwish",
    "Identity",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "ReLU",
    "ReLU6",
    "SequentialCell",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softsign",
    "Tanh",
    "get_activation",
]
