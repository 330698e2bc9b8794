"""NumPy's functions on tensors. Numbers, lists and arrays become int32 or float32 tensors."""

from math import inf, nan, pi

from sporeling.common.dtype import (
    bool_,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from sporeling.numpy import _creation, _elementwise, _products, _reductions, _shapes
from sporeling.numpy._creation import *  # noqa: F403
from sporeling.numpy._elementwise import *  # noqa: F403
from sporeling.numpy._products import *  # noqa: F403
from sporeling.numpy._reductions import *  # noqa: F403
from sporeling.numpy._shapes import *  # noqa: F403

int_, uint, float_ = int32, uint32, float32
PINF, NINF = inf, -inf

__all__ = ["NINF", "PINF", "inf", "nan", "pi"]
__all__ += ["bool_", "float16", "float32", "float64", "float_", "int8", "int16", "int32", "int64"]
__all__ += ["int_", "uint", "uint8", "uint16", "uint32", "uint64"]
__all__ += _creation.__all__
__all__ += _elementwise.__all__
__all__ += _products.__all__
__all__ += _reductions.__all__
__all__ += _shapes.__all__
