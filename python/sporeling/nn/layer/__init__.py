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
    PReLU,
    ReLU,
    ReLU6,
    Sigmoid,
    SiLU,
    Softmax,
    Softsign,
    Tanh,
    get_activation,
)
from sporeling.nn.layer.basic import Dense, Dropout, Flatten, Identity
from sporeling.nn.layer.container import CellList, SequentialCell
from sporeling.nn.layer.conv import Conv2d
from sporeling.nn.layer.conv_transpose import Conv2dTranspose
from sporeling.nn.layer.embedding import Embedding
from sporeling.nn.layer.lookup import EmbeddingLookup, OneHot, Range
from sporeling.nn.layer.normalization import BatchNorm1d, BatchNorm2d, LayerNorm, SyncBatchNorm
from sporeling.nn.layer.pooling import AvgPool2d, MaxPool2d

__all__ = [
    "ELU",
    "GELU",
    "AvgPool2d",
    "BatchNorm1d",
    "BatchNorm2d",
    "CellList",
    "Conv2d",
    "Conv2dTranspose",
    "Dense",
    "Dropout",
    "Embedding",
    "EmbeddingLookup",
    "Flatten",
    "HSigmoid",
    "HSwish",
    "Identity",
    "LayerNorm",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "MaxPool2d",
    "Mish",
    "OneHot",
    "PReLU",
    "Range",
    "ReLU",
    "ReLU6",
    "SequentialCell",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softsign",
    "SyncBatchNorm",
    "Tanh",
    "get_activation",
]
