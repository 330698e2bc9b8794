"""Elementwise functions. Each takes a `dtype`, to which its result is cast."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sporeling._exports import exporter
from sporeling._native import DType, Tensor
from sporeling._operators import ROWS, arithmetic, engine, formulas
from sporeling._operators.parts import flat, floating, joint_dtype, joint_shape
from sporeling.common.dtype import bool_
from sporeling.numpy._arrays import ArrayLike, alike, dtype_of, in_dtype, tensor
from sporeling.numpy._creation import positions

__all__: list[str] = []
public = exporter(__all__, "numpy")

_OPERATORS = {name: row.body for row in ROWS for name in row.functions}
# A name here, with the name in `ops` after it where the two differ.
_UNARY = """
abs absolute fabs=abs arccos arccosh arcsin arcsinh arctan arctanh bitwise_not=invert ceil cos cosh
deg2rad exp exp2 expm1 fix=trunc floor invert isfinite isinf isnan isneginf isposinf log log10 log1p
log2 logical_not negative positive rad2deg radians=deg2rad reciprocal rint=round sign signbit sin
sinh sqrt square tan tanh trunc
"""
_BINARY = """
add arctan2 bitwise_and bitwise_or bitwise_xor copysign divide=true_divide equal
floor_divide fmod gcd greater greater_equal heaviside hypot lcm less less_equal logaddexp logaddexp2
logical_and logical_or logical_xor maximum minimum mod=remainder multiply not_equal power=pow
remainder subtract=sub true_divide
"""


def _unary(operator: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    def function(x: ArrayLike, dtype: object = None) -> Tensor:
        return in_dtype(operator(tensor(x)), dtype)

    return function


def _binary(operator: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    def function(x1: ArrayLike, x2: ArrayLike, dtype: object = None) -> Tensor:
        return in_dtype(operator(tensor(x1), tensor(x2)), dtype)

    return function


def _add_all(entries: str, wrap: Callable[[Any], Callable[..., Tensor]]) -> None:
    for name, _, source in (entry.partition("=") for entry in entries.split()):
        function = wrap(_OPERATORS[source or name])
        function.__name__ = function.__qualname__ = name
        function.__doc__ = f"`ops.{source or name}` of anything like an array, cast to `dtype`."
        globals()[name] = public(function)


_add_all(_UNARY, _unary)
_add_all(_BINARY, _binary)


@public
def cbrt(x: ArrayLike, dtype: object = None) -> Tensor:
    """The cube root of each element."""
    x = floating("cbrt", tensor(x))
    return in_dtype(engine.sign(x) * engine.abs(x) ** (1 / 3), dtype)


@public
def float_power(x1: ArrayLike, x2: ArrayLike, dtype: object = None) -> Tensor:
    """`x1 ** x2`, in floats even for integers."""
    return in_dtype(floating("float_power", tensor(x1)) ** tensor(x2), dtype)


@public
def divmod(x1: ArrayLike, x2: ArrayLike, dtype: object = None) -> tuple[Tensor, Tensor]:
    """`x1 // x2` and `x1 % x2`."""
    x, y = tensor(x1), tensor(x2)
    return in_dtype(x // y, dtype), in_dtype(x % y, dtype)


@public
def around(a: ArrayLike, decimals: int = 0) -> Tensor:
    """Each element rounded to `decimals` places. Halves go to the even neighbour."""
    return arithmetic.round_(tensor(a), decimals)


round = around
__all__ += ["round"]


@public
def clip(x: ArrayLike, xmin: ArrayLike, xmax: ArrayLike, dtype: object = None) -> Tensor:
    """Each element raised to `xmin`, then lowered to `xmax`. One of the two may be None."""
    return in_dtype(engine.clamp(tensor(x), xmin, xmax), dtype)


@public
def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None) -> Any:
    """`x` where `condition` holds, else `y`. With neither, the indices at which it holds."""
    if x is None and y is None:
        return positions(tensor(condition))
    if x is None or y is None:
        raise ValueError("For 'where', give both 'x' and 'y', or neither.")
    return engine.select(tensor(condition, bool_), tensor(x), tensor(y))


@public
def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Tensor:
    """The choice whose condition is the first to hold, or else `default`."""
    if len(condlist) != len(choicelist):
        raise ValueError("For 'select', there must be one choice for each condition.")
    result = tensor(default)
    for condition, choice in reversed([*zip(condlist, choicelist, strict=True)]):
        result = where(condition, choice, result)
    return result


@public
def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`."""
    return formulas.isclose(tensor(a), tensor(b), rtol, atol, equal_nan)


@public
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Tensor:
    """Whether the shapes and all elements are equal."""
    x, y = tensor(a1), tensor(a2)
    if x.shape != y.shape:
        return Tensor(False)
    is_same = (x == y) | (engine.isnan(x) & engine.isnan(y)) if equal_nan else x == y
    return engine.all(is_same, None, False)


@public
def array_equiv(a1: ArrayLike, a2: ArrayLike) -> Tensor:
    """Whether the shapes broadcast and all elements are equal."""
    x, y = tensor(a1), tensor(a2)
    try:
        joint_shape("array_equiv", x.shape, y.shape)
    except ValueError:
        return Tensor(False)
    return engine.all(x == y, None, False)


@public
def isin(element: ArrayLike, test_elements: ArrayLike, invert: bool = False) -> Tensor:
    """Whether each element is among `test_elements`, or with `invert` is not."""
    x, known = alike([element, test_elements])
    return engine.any(engine.expand_dims(x, -1) == flat(known), -1, False) ^ bool(invert)


@public
def in1d(ar1: ArrayLike, ar2: ArrayLike, invert: bool = False) -> Tensor:
    """`isin` as a vector."""
    return flat(isin(ar1, ar2, invert))


@public
def isscalar(element: object) -> bool:
    """Whether `element` is a Python number or string."""
    return isinstance(element, int | float | str)


@public
def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type that arithmetic on these arrays, or on arrays of these types, gives."""
    samples = [
        tensor(0, dtype_of(each)) if isinstance(each, DType | str | type) else tensor(each)
        for each in arrays_and_dtypes
    ]
    return joint_dtype(*samples)


@public
def promote_types(type1: object, type2: object) -> DType:
    """The type that arithmetic on these two gives."""
    return result_type(dtype_of(type1), dtype_of(type2))
