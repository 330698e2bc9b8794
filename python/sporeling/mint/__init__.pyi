# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Operators with PyTorch's names, arguments and defaults. Indices are int64."""

from collections.abc import Sequence
from sporeling._native import Tensor
from sporeling.mint import (
    linalg as linalg, nn as nn, optim as optim, special as special
)  # fmt: skip
from sporeling.mint._arrays import (
    cat as cat, cat as concat, cdist as cdist, chunk as chunk, diff as diff, dot as dot,
    equal as equal, flatten as flatten, gather as gather, index_add as index_add,
    index_select as index_select, meshgrid as meshgrid, permute as permute,
    repeat_interleave as repeat_interleave, scatter as scatter,
    scatter_add as scatter_add, select as select, softmax as softmax, split as split,
    squeeze as squeeze, stack as stack, trace as trace, transpose as transpose,
    where as where
)  # fmt: skip
from sporeling.mint._making import (
    bernoulli as bernoulli, empty as empty, empty_like as empty_like,
    linspace as linspace, multinomial as multinomial, normal as normal, ones as ones,
    rand as rand, rand_like as rand_like, randint as randint,
    randint_like as randint_like, randn as randn, randn_like as randn_like,
    randperm as randperm, zeros as zeros
)  # fmt: skip
from sporeling.mint._reducing import (
    argsort as argsort, bincount as bincount, count_nonzero as count_nonzero,
    cumsum as cumsum, kthvalue as kthvalue, mean as mean, median as median,
    nansum as nansum, norm as norm, prod as prod, sort as sort, topk as topk
)  # fmt: skip
from sporeling.ops.functional import (
    abs as abs, acos as acos, acos as arccos, acosh as acosh, acosh as arccosh,
    addbmm as addbmm, addcdiv as addcdiv, addcmul as addcmul, addmm as addmm,
    addmv as addmv, arange as arange, arcsin as arcsin, arcsin as asin, arcsinh as arcsinh,
    arcsinh as asinh, arctan as arctan, arctan as atan, arctan2 as arctan2,
    arctan2 as atan2, arctanh as arctanh, arctanh as atanh, baddbmm as baddbmm,
    bitwise_and as bitwise_and, bitwise_or as bitwise_or, bitwise_xor as bitwise_xor,
    bmm as bmm, broadcast_to as broadcast_to, ceil as ceil, clamp as clamp, clamp as clip,
    cos as cos, cosh as cosh, cross as cross, cumprod as cumprod, div as div, div as divide,
    dstack as dstack, einsum as einsum, eq as eq, erf as erf, erfc as erfc, erfinv as erfinv,
    exp as exp, exp2 as exp2, expm1 as expm1, eye as eye, flip as flip,
    float_power as float_power, floor as floor, floor_divide as floor_divide,
    fmod as fmod, frac as frac, full as full, full_like as full_like, gcd as gcd, ge as ge,
    ge as greater_equal, ger as outer, greater as greater, greater as gt, histc as histc,
    hstack as hstack, inv as reciprocal, inverse as inverse, invert as bitwise_not,
    isclose as isclose, isfinite as isfinite, isinf as isinf, isnan as isnan,
    isneginf as isneginf, le as le, le as less_equal, lerp as lerp, less as less, less as lt,
    log as log, log10 as log10, log1p as log1p, log2 as log2, logaddexp as logaddexp,
    logaddexp2 as logaddexp2, logical_and as logical_and, logical_not as logical_not,
    logical_or as logical_or, logical_xor as logical_xor, logsumexp as logsumexp,
    masked_select as masked_select, matmul as matmul, maximum as maximum,
    minimum as minimum, mm as mm, mul as mul, mv as mv, nan_to_num as nan_to_num, ne as ne,
    ne as not_equal, neg as neg, neg as negative, nonzero as nonzero,
    ones_like as ones_like, pow as pow, ravel as ravel, remainder as remainder,
    reshape as reshape, roll as roll, round as round, rsqrt as rsqrt,
    searchsorted as searchsorted, sgn as sign, sigmoid as sigmoid, sin as sin,
    sinc as sinc, sinh as sinh, sqrt as sqrt, square as square, subtract as sub, sum as sum,
    swapaxes as swapaxes, t as t, take as take, tan as tan, tanh as tanh, tile as tile,
    tril as tril, triu as triu, trunc as fix, trunc as trunc, unbind as unbind,
    unique_consecutive as unique_consecutive, unsqueeze as unsqueeze, xlogy as xlogy,
    zeros_like as zeros_like
)  # fmt: skip
from typing import Any

def add(input: Tensor, other: Tensor | float | Sequence[Any], *, alpha: float = 1) -> Tensor:
    """`input + alpha * other`."""

def all(input: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Any:
    """Whether every element is true over `dim`."""

def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""

def amax(input: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Any:
    """The largest element over `dim`."""

def amin(input: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Any:
    """The smallest element over `dim`."""

def any(input: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Any:
    """Whether some element is true over `dim`."""

def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The index of the first largest element along `dim`, or among all."""

def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The index of the first smallest element along `dim`, or among all."""

def clone(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The same values in storage of their own. Gradients pass through."""

def cummax(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The largest elements so far along `dim`, and the index of the last of each."""

def cummin(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The smallest elements so far along `dim`, and the index of the last of each."""

def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """The matrix that has a vector as its `diagonal`, or that diagonal of a matrix."""

def item(self: Tensor, index: int | tuple[int, ...] | None = None) -> Any:
    """The only element as a Python number, or the one at a flat or a full `index`."""

def max(input: Tensor, dim: Tensor | int | None = None, keepdim: bool = False) -> Any:
    """The largest element; with an int, (values, indices) along it; with a tensor, of each pair."""

def min(input: Tensor, dim: Tensor | int | None = None, keepdim: bool = False) -> Any:
    """The smallest element; with an int, (values, indices) along it; with a tensor, of each pair."""

def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """A view of `length` slices along `dim`, from `start` on."""

def std(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    *,
    correction: int = 1,
    keepdim: bool = False,
) -> Any:
    """The standard deviation over `dim`, with the count less `correction` as the divisor."""

def std_mean(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    *,
    correction: int = 1,
    keepdim: bool = False,
) -> Any:
    """The standard deviation over `dim`, with the count less `correction` as the divisor, and the mean."""

def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, in rising order.

    The flags add each one's place among them, and how often they occur.
    """

def var(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    *,
    correction: int = 1,
    keepdim: bool = False,
) -> Any:
    """The variance over `dim`, with the count less `correction` as the divisor."""

def var_mean(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    *,
    correction: int = 1,
    keepdim: bool = False,
) -> Any:
    """The variance over `dim`, with the count less `correction` as the divisor, and the mean."""

__all__ = [
    "abs", "acos", "acosh", "add", "addbmm", "addcdiv", "addcmul", "addmm", "addmv", "all",
    "allclose", "amax", "amin", "any", "arange", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "argmax", "argmin", "argsort", "asin", "asinh", "atan", "atan2", "atanh",
    "baddbmm", "bernoulli", "bincount", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor",
    "bmm", "broadcast_to", "cat", "cdist", "ceil", "chunk", "clamp", "clip", "clone", "concat",
    "cos", "cosh", "count_nonzero", "cross", "cummax", "cummin", "cumprod", "cumsum", "diag",
    "diff", "div", "divide", "dot", "dstack", "einsum", "empty", "empty_like", "eq", "equal", "erf",
    "erfc", "erfinv", "exp", "exp2", "expm1", "eye", "fix", "flatten", "flip", "float_power",
    "floor", "floor_divide", "fmod", "frac", "full", "full_like", "gather", "gcd", "ge", "greater",
    "greater_equal", "gt", "histc", "hstack", "index_add", "index_select", "inverse", "isclose",
    "isfinite", "isinf", "isnan", "isneginf", "item", "kthvalue", "le", "lerp", "less",
    "less_equal", "linspace", "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2",
    "logical_and", "logical_not", "logical_or", "logical_xor", "logsumexp", "lt", "masked_select",
    "matmul", "max", "maximum", "mean", "median", "meshgrid", "min", "minimum", "mm", "mul",
    "multinomial", "mv", "nan_to_num", "nansum", "narrow", "ne", "neg", "negative", "nonzero",
    "norm", "normal", "not_equal", "ones", "ones_like", "outer", "permute", "pow", "prod", "rand",
    "rand_like", "randint", "randint_like", "randn", "randn_like", "randperm", "ravel",
    "reciprocal", "remainder", "repeat_interleave", "reshape", "roll", "round", "rsqrt", "scatter",
    "scatter_add", "searchsorted", "select", "sigmoid", "sign", "sin", "sinc", "sinh", "softmax",
    "sort", "split", "sqrt", "square", "squeeze", "stack", "std", "std_mean", "sub", "sum",
    "swapaxes", "t", "take", "tan", "tanh", "tile", "topk", "trace", "transpose", "tril", "triu",
    "trunc", "unbind", "unique", "unique_consecutive", "unsqueeze", "var", "var_mean", "where",
    "xlogy", "zeros", "zeros_like"
]  # fmt: skip
