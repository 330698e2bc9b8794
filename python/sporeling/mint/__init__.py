"""Operators with PyTorch's names, arguments and defaults. Indices are int64."""

from importlib import import_module
from typing import Any

from sporeling._operators import ROWS as _ROWS
from sporeling.mint import _arrays, _making, _reducing
from sporeling.mint._arrays import *  # noqa: F403
from sporeling.mint._making import *  # noqa: F403
from sporeling.mint._reducing import *  # noqa: F403

# These mean the same in `ops`, and these as methods of `Tensor`.
_FUNCTIONS = """
abs acos acosh addbmm addcdiv addcmul addmm addmv arange arccos arccosh arcsin arcsinh arctan
arctan2 arctanh asin asinh atan atan2 atanh baddbmm bitwise_and bitwise_or bitwise_xor bmm
broadcast_to ceil clamp clip cos cosh cross cumprod div divide dstack einsum eq erf erfc erfinv exp
exp2 expm1 eye flip float_power floor floor_divide fmod frac full full_like gcd ge greater
greater_equal gt histc hstack inverse isclose isfinite isinf isnan isneginf le lerp less less_equal
log log10 log1p log2 logaddexp logaddexp2 logical_and logical_not logical_or logical_xor logsumexp
lt masked_select matmul maximum minimum mm mul mv nan_to_num ne neg negative nonzero not_equal
ones_like outer pow ravel reciprocal remainder reshape roll round rsqrt searchsorted sigmoid sign
sin sinc sinh sqrt square sum swapaxes t take tan tanh tile tril triu trunc unbind
unique_consecutive unsqueeze xlogy zeros_like
"""
_METHODS = "add allclose bitwise_not clone diag item narrow sub unique"

_public = {name: row.body for row in _ROWS for name in row.functions if name in _FUNCTIONS.split()}
_public |= {name: row.body for row in _ROWS for name in row.methods if name in _METHODS.split()}
_public["fix"] = _public["trunc"]
globals().update(_public)

_LAZY_MODULES = ("linalg", "nn", "optim", "special")

__all__ = sorted(_public)
__all__ += _arrays.__all__
__all__ += _making.__all__
__all__ += _reducing.__all__


def __dir__() -> list[str]:
    return sorted([*__all__, *_LAZY_MODULES])


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
