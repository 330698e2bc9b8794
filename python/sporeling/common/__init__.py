"""Tensors, parameters, element types, initializers, seeds and `jit`."""

from sporeling.common import _companions, dtype
from sporeling.common import initializer as initializer
from sporeling.common._companions import *  # noqa: F403
from sporeling.common.api import jit, ms_function
from sporeling.common.dtype import *  # noqa: F403
from sporeling.common.dump import set_dump
from sporeling.common.parameter import Parameter, ParameterTuple
from sporeling.common.seed import get_seed, set_seed
from sporeling.common.sparse_tensor import RowTensor
from sporeling.common.tensor import Tensor

__all__ = [
    "Parameter",
    "ParameterTuple",
    "RowTensor",
    "Tensor",
    "dtype",
    "get_seed",
    "jit",
    "ms_function",
    "set_dump",
    "set_seed",
]
__all__ += dtype.__all__
__all__ += _companions.__all__
