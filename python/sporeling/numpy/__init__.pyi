# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""NumPy's functions on tensors. Numbers, lists and arrays become int32 or float32 tensors."""

from collections.abc import Sequence
from sporeling._native import DType, Tensor
from sporeling.common.dtype import (
    bool_ as bool_, float16 as float16, float32 as float32, float64 as float64,
    int16 as int16, int32 as int32, int64 as int64, int8 as int8, uint16 as uint16,
    uint32 as uint32, uint64 as uint64, uint8 as uint8
)  # fmt: skip
from sporeling.numpy._creation import (
    arange as arange, array as array, asarray as asarray, asfarray as asfarray,
    copy as copy, diag as diag, diagflat as diagflat, eye as eye, full as full,
    full_like as full_like, geomspace as geomspace, identity as identity,
    indices as indices, linspace as linspace, logspace as logspace,
    meshgrid as meshgrid, rand as rand, randint as randint, randn as randn, tri as tri,
    tril as tril, tril_indices as tril_indices, triu as triu,
    triu_indices as triu_indices, vander as vander
)  # fmt: skip
from sporeling.numpy._elementwise import (
    around as around, around as round, array_equal as array_equal,
    array_equiv as array_equiv, cbrt as cbrt, clip as clip, divmod as divmod,
    float_power as float_power, in1d as in1d, isclose as isclose, isin as isin,
    isscalar as isscalar, promote_types as promote_types, result_type as result_type,
    select as select, where as where
)  # fmt: skip
from sporeling.numpy._products import (
    corrcoef as corrcoef, cov as cov, cross as cross, dot as dot, inner as inner,
    kron as kron, matmul as matmul, matrix_power as matrix_power,
    multi_dot as multi_dot, norm as norm, outer as outer, tensordot as tensordot,
    trace as trace
)  # fmt: skip
from sporeling.numpy._reductions import (
    argwhere as argwhere, average as average, bincount as bincount,
    count_nonzero as count_nonzero, cumprod as cumprod, cumsum as cumsum, diff as diff,
    digitize as digitize, interp as interp, mean as mean, nanmean as nanmean,
    nanstd as nanstd, nansum as nansum, nanvar as nanvar, ptp as ptp,
    searchsorted as searchsorted, sometrue as sometrue, std as std, sum as sum,
    trapz as trapz, unique as unique, var as var
)  # fmt: skip
from sporeling.numpy._shapes import (
    append as append, apply_along_axis as apply_along_axis,
    array_split as array_split, broadcast_arrays as broadcast_arrays,
    broadcast_to as broadcast_to, concatenate as concatenate, diagonal as diagonal,
    expand_dims as expand_dims, flip as flip, fliplr as fliplr, flipud as flipud,
    moveaxis as moveaxis, pad as pad, ravel as ravel, repeat as repeat, reshape as reshape,
    roll as roll, rollaxis as rollaxis, rot90 as rot90, size as size, split as split,
    squeeze as squeeze, stack as stack, swapaxes as swapaxes, take as take,
    take_along_axis as take_along_axis, tile as tile, transpose as transpose,
    unravel_index as unravel_index
)  # fmt: skip
from typing import Any

NINF: float
PINF: float

def abs(x: Any, dtype: object = None) -> Tensor:
    """`ops.abs` of anything like an array, cast to `dtype`."""

def absolute(x: Any, dtype: object = None) -> Tensor:
    """`ops.absolute` of anything like an array, cast to `dtype`."""

def add(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.add` of anything like an array, cast to `dtype`."""

def amax(
    a: Any,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    initial: float | None = None,
    where: Any = True,
) -> Tensor:
    """The largest element over `axis`, among `initial` and those that `where` marks."""

def amin(
    a: Any,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    initial: float | None = None,
    where: Any = True,
) -> Tensor:
    """The smallest element over `axis`, among `initial` and those that `where` marks."""

def arccos(x: Any, dtype: object = None) -> Tensor:
    """`ops.arccos` of anything like an array, cast to `dtype`."""

def arccosh(x: Any, dtype: object = None) -> Tensor:
    """`ops.arccosh` of anything like an array, cast to `dtype`."""

def arcsin(x: Any, dtype: object = None) -> Tensor:
    """`ops.arcsin` of anything like an array, cast to `dtype`."""

def arcsinh(x: Any, dtype: object = None) -> Tensor:
    """`ops.arcsinh` of anything like an array, cast to `dtype`."""

def arctan(x: Any, dtype: object = None) -> Tensor:
    """`ops.arctan` of anything like an array, cast to `dtype`."""

def arctan2(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.arctan2` of anything like an array, cast to `dtype`."""

def arctanh(x: Any, dtype: object = None) -> Tensor:
    """`ops.arctanh` of anything like an array, cast to `dtype`."""

def argmax(a: Any, axis: int | None = None) -> Tensor:
    """The index of the first largest element along `axis`, or among all."""

def argmin(a: Any, axis: int | None = None) -> Tensor:
    """The index of the first smallest element along `axis`, or among all."""

def atleast_1d(*arys: Any) -> Any:
    """Each array, with axes of size 1 added until it has 1."""

def atleast_2d(*arys: Any) -> Any:
    """Each array, with axes of size 1 added until it has 2."""

def atleast_3d(*arys: Any) -> Any:
    """Each array, with axes of size 1 added until it has 3."""

def bitwise_and(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.bitwise_and` of anything like an array, cast to `dtype`."""

def bitwise_not(x: Any, dtype: object = None) -> Tensor:
    """`ops.invert` of anything like an array, cast to `dtype`."""

def bitwise_or(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.bitwise_or` of anything like an array, cast to `dtype`."""

def bitwise_xor(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.bitwise_xor` of anything like an array, cast to `dtype`."""

def ceil(x: Any, dtype: object = None) -> Tensor:
    """`ops.ceil` of anything like an array, cast to `dtype`."""

def column_stack(tup: Sequence[Any]) -> Tensor:
    """`ops.column_stack` of arrays, whose types promote."""

def copysign(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.copysign` of anything like an array, cast to `dtype`."""

def cos(x: Any, dtype: object = None) -> Tensor:
    """`ops.cos` of anything like an array, cast to `dtype`."""

def cosh(x: Any, dtype: object = None) -> Tensor:
    """`ops.cosh` of anything like an array, cast to `dtype`."""

def deg2rad(x: Any, dtype: object = None) -> Tensor:
    """`ops.deg2rad` of anything like an array, cast to `dtype`."""

def divide(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.true_divide` of anything like an array, cast to `dtype`."""

def dsplit(x: Any, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """`split` along axis 2."""

def dstack(tup: Sequence[Any]) -> Tensor:
    """`ops.dstack` of arrays, whose types promote."""

def empty(shape: int | Sequence[int], dtype: object = ...) -> Tensor:
    """A tensor of values that are not promised."""

def empty_like(a: Any, dtype: object = None, shape: int | Sequence[int] | None = None) -> Tensor:
    """A tensor of values that are not promised, by default in the shape and the type of `a`."""

def equal(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.equal` of anything like an array, cast to `dtype`."""

def exp(x: Any, dtype: object = None) -> Tensor:
    """`ops.exp` of anything like an array, cast to `dtype`."""

def exp2(x: Any, dtype: object = None) -> Tensor:
    """`ops.exp2` of anything like an array, cast to `dtype`."""

def expm1(x: Any, dtype: object = None) -> Tensor:
    """`ops.expm1` of anything like an array, cast to `dtype`."""

def fabs(x: Any, dtype: object = None) -> Tensor:
    """`ops.abs` of anything like an array, cast to `dtype`."""

def fix(x: Any, dtype: object = None) -> Tensor:
    """`ops.trunc` of anything like an array, cast to `dtype`."""

float_: DType

def floor(x: Any, dtype: object = None) -> Tensor:
    """`ops.floor` of anything like an array, cast to `dtype`."""

def floor_divide(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.floor_divide` of anything like an array, cast to `dtype`."""

def fmod(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.fmod` of anything like an array, cast to `dtype`."""

def gcd(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.gcd` of anything like an array, cast to `dtype`."""

def greater(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.greater` of anything like an array, cast to `dtype`."""

def greater_equal(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.greater_equal` of anything like an array, cast to `dtype`."""

def heaviside(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.heaviside` of anything like an array, cast to `dtype`."""

def hsplit(x: Any, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """`split` along axis 1."""

def hstack(tup: Sequence[Any]) -> Tensor:
    """`ops.hstack` of arrays, whose types promote."""

def hypot(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.hypot` of anything like an array, cast to `dtype`."""

inf: float
int_: DType

def invert(x: Any, dtype: object = None) -> Tensor:
    """`ops.invert` of anything like an array, cast to `dtype`."""

def isfinite(x: Any, dtype: object = None) -> Tensor:
    """`ops.isfinite` of anything like an array, cast to `dtype`."""

def isinf(x: Any, dtype: object = None) -> Tensor:
    """`ops.isinf` of anything like an array, cast to `dtype`."""

def isnan(x: Any, dtype: object = None) -> Tensor:
    """`ops.isnan` of anything like an array, cast to `dtype`."""

def isneginf(x: Any, dtype: object = None) -> Tensor:
    """`ops.isneginf` of anything like an array, cast to `dtype`."""

def isposinf(x: Any, dtype: object = None) -> Tensor:
    """`ops.isposinf` of anything like an array, cast to `dtype`."""

def lcm(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.lcm` of anything like an array, cast to `dtype`."""

def less(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.less` of anything like an array, cast to `dtype`."""

def less_equal(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.less_equal` of anything like an array, cast to `dtype`."""

def log(x: Any, dtype: object = None) -> Tensor:
    """`ops.log` of anything like an array, cast to `dtype`."""

def log10(x: Any, dtype: object = None) -> Tensor:
    """`ops.log10` of anything like an array, cast to `dtype`."""

def log1p(x: Any, dtype: object = None) -> Tensor:
    """`ops.log1p` of anything like an array, cast to `dtype`."""

def log2(x: Any, dtype: object = None) -> Tensor:
    """`ops.log2` of anything like an array, cast to `dtype`."""

def logaddexp(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.logaddexp` of anything like an array, cast to `dtype`."""

def logaddexp2(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.logaddexp2` of anything like an array, cast to `dtype`."""

def logical_and(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.logical_and` of anything like an array, cast to `dtype`."""

def logical_not(x: Any, dtype: object = None) -> Tensor:
    """`ops.logical_not` of anything like an array, cast to `dtype`."""

def logical_or(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.logical_or` of anything like an array, cast to `dtype`."""

def logical_xor(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.logical_xor` of anything like an array, cast to `dtype`."""

max = amax

def maximum(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.maximum` of anything like an array, cast to `dtype`."""

min = amin

def minimum(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.minimum` of anything like an array, cast to `dtype`."""

def mod(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.remainder` of anything like an array, cast to `dtype`."""

def multiply(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.multiply` of anything like an array, cast to `dtype`."""

nan: float

def nanmax(
    a: Any, axis: int | Sequence[int] | None = None, dtype: object = None, keepdims: bool = False
) -> Tensor:
    """The largest element over `axis` that is not NaN."""

def nanmin(
    a: Any, axis: int | Sequence[int] | None = None, dtype: object = None, keepdims: bool = False
) -> Tensor:
    """The smallest element over `axis` that is not NaN."""

def negative(x: Any, dtype: object = None) -> Tensor:
    """`ops.negative` of anything like an array, cast to `dtype`."""

def not_equal(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.not_equal` of anything like an array, cast to `dtype`."""

def ones(shape: int | Sequence[int], dtype: object = ...) -> Tensor:
    """A tensor of ones."""

def ones_like(a: Any, dtype: object = None, shape: int | Sequence[int] | None = None) -> Tensor:
    """A tensor of ones, by default in the shape and the type of `a`."""

pi: float

def positive(x: Any, dtype: object = None) -> Tensor:
    """`ops.positive` of anything like an array, cast to `dtype`."""

def power(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.pow` of anything like an array, cast to `dtype`."""

def rad2deg(x: Any, dtype: object = None) -> Tensor:
    """`ops.rad2deg` of anything like an array, cast to `dtype`."""

def radians(x: Any, dtype: object = None) -> Tensor:
    """`ops.deg2rad` of anything like an array, cast to `dtype`."""

def reciprocal(x: Any, dtype: object = None) -> Tensor:
    """`ops.reciprocal` of anything like an array, cast to `dtype`."""

def remainder(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.remainder` of anything like an array, cast to `dtype`."""

def rint(x: Any, dtype: object = None) -> Tensor:
    """`ops.round` of anything like an array, cast to `dtype`."""

def sign(x: Any, dtype: object = None) -> Tensor:
    """`ops.sign` of anything like an array, cast to `dtype`."""

def signbit(x: Any, dtype: object = None) -> Tensor:
    """`ops.signbit` of anything like an array, cast to `dtype`."""

def sin(x: Any, dtype: object = None) -> Tensor:
    """`ops.sin` of anything like an array, cast to `dtype`."""

def sinh(x: Any, dtype: object = None) -> Tensor:
    """`ops.sinh` of anything like an array, cast to `dtype`."""

def sqrt(x: Any, dtype: object = None) -> Tensor:
    """`ops.sqrt` of anything like an array, cast to `dtype`."""

def square(x: Any, dtype: object = None) -> Tensor:
    """`ops.square` of anything like an array, cast to `dtype`."""

def subtract(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.sub` of anything like an array, cast to `dtype`."""

def tan(x: Any, dtype: object = None) -> Tensor:
    """`ops.tan` of anything like an array, cast to `dtype`."""

def tanh(x: Any, dtype: object = None) -> Tensor:
    """`ops.tanh` of anything like an array, cast to `dtype`."""

def true_divide(x1: Any, x2: Any, dtype: object = None) -> Tensor:
    """`ops.true_divide` of anything like an array, cast to `dtype`."""

def trunc(x: Any, dtype: object = None) -> Tensor:
    """`ops.trunc` of anything like an array, cast to `dtype`."""

uint: DType

def vsplit(x: Any, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """`split` along axis 0."""

def vstack(tup: Sequence[Any]) -> Tensor:
    """`ops.vstack` of arrays, whose types promote."""

def zeros(shape: int | Sequence[int], dtype: object = ...) -> Tensor:
    """A tensor of zeros."""

def zeros_like(a: Any, dtype: object = None, shape: int | Sequence[int] | None = None) -> Tensor:
    """A tensor of zeros, by default in the shape and the type of `a`."""

__all__ = [
    "NINF", "PINF", "abs", "absolute", "add", "amax", "amin", "append", "apply_along_axis",
    "arange", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argmax",
    "argmin", "argwhere", "around", "array", "array_equal", "array_equiv", "array_split", "asarray",
    "asfarray", "atleast_1d", "atleast_2d", "atleast_3d", "average", "bincount", "bitwise_and",
    "bitwise_not", "bitwise_or", "bitwise_xor", "bool_", "broadcast_arrays", "broadcast_to", "cbrt",
    "ceil", "clip", "column_stack", "concatenate", "copy", "copysign", "corrcoef", "cos", "cosh",
    "count_nonzero", "cov", "cross", "cumprod", "cumsum", "deg2rad", "diag", "diagflat", "diagonal",
    "diff", "digitize", "divide", "divmod", "dot", "dsplit", "dstack", "empty", "empty_like",
    "equal", "exp", "exp2", "expand_dims", "expm1", "eye", "fabs", "fix", "flip", "fliplr",
    "flipud", "float16", "float32", "float64", "float_", "float_power", "floor", "floor_divide",
    "fmod", "full", "full_like", "gcd", "geomspace", "greater", "greater_equal", "heaviside",
    "hsplit", "hstack", "hypot", "identity", "in1d", "indices", "inf", "inner", "int16", "int32",
    "int64", "int8", "int_", "interp", "invert", "isclose", "isfinite", "isin", "isinf", "isnan",
    "isneginf", "isposinf", "isscalar", "kron", "lcm", "less", "less_equal", "linspace", "log",
    "log10", "log1p", "log2", "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or",
    "logical_xor", "logspace", "matmul", "matrix_power", "max", "maximum", "mean", "meshgrid",
    "min", "minimum", "mod", "moveaxis", "multi_dot", "multiply", "nan", "nanmax", "nanmean",
    "nanmin", "nanstd", "nansum", "nanvar", "negative", "norm", "not_equal", "ones", "ones_like",
    "outer", "pad", "pi", "positive", "power", "promote_types", "ptp", "rad2deg", "radians", "rand",
    "randint", "randn", "ravel", "reciprocal", "remainder", "repeat", "reshape", "result_type",
    "rint", "roll", "rollaxis", "rot90", "round", "searchsorted", "select", "sign", "signbit",
    "sin", "sinh", "size", "sometrue", "split", "sqrt", "square", "squeeze", "stack", "std",
    "subtract", "sum", "swapaxes", "take", "take_along_axis", "tan", "tanh", "tensordot", "tile",
    "trace", "transpose", "trapz", "tri", "tril", "tril_indices", "triu", "triu_indices",
    "true_divide", "trunc", "uint", "uint16", "uint32", "uint64", "uint8", "unique",
    "unravel_index", "vander", "var", "vsplit", "vstack", "where", "zeros", "zeros_like"
]  # fmt: skip
