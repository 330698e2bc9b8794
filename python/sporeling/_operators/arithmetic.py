"""Elementwise arithmetic, comparison and logic. Operands broadcast, and their types promote."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.table import Operand, Table

table = Table()
unary = table.direct
binary = partial(table.direct, parameters="input other")

unary(engine.neg, "Neg", "neg negative", "Each element with its sign reversed.")
unary(engine.abs, "Abs", "abs absolute", "The magnitude of each element. Its slope at 0 is 0.")
unary(engine.sign, "Sign", "sign sgn", "-1, 0 or 1, by the sign of each element.")
unary(engine.square, "Square", "square", "Each element times itself.")
unary(engine.reciprocal, "Reciprocal Inv", "reciprocal inv", "One over each element.")
unary(engine.sqrt, "Sqrt", "sqrt", "The square root of each element.", parameters="x")
unary(engine.rsqrt, "Rsqrt", "rsqrt", "One over the square root of each element.")
unary(engine.exp, "Exp", "exp", "e to the power of each element.")
unary(engine.expm1, "Expm1", "expm1", "`exp(input) - 1`, accurate near 0.")
unary(engine.log, "Log", "log", "The natural logarithm of each element.")
unary(engine.log1p, "Log1p", "log1p", "`log(1 + input)`, accurate near 0.")
unary(engine.sin, "Sin", "sin", "The sine of each element, taken in radians.")
unary(engine.cos, "Cos", "cos", "The cosine of each element, taken in radians.")
unary(engine.tan, "Tan", "tan", "The tangent of each element, taken in radians.")
unary(engine.asin, "Asin", "asin arcsin", "The inverse sine of each element, in radians.")
unary(engine.acos, "ACos", "acos arccos", "The inverse cosine of each element, in radians.")
unary(engine.atan, "Atan", "atan arctan", "The inverse tangent of each element, in radians.")
unary(engine.sinh, "Sinh", "sinh", "The hyperbolic sine of each element.")
unary(engine.cosh, "Cosh", "cosh", "The hyperbolic cosine of each element.")
unary(engine.erf, "Erf", "erf", "Gauss's error function of each element.")
unary(engine.floor, "Floor", "floor", "Each element rounded down.")
unary(engine.ceil, "Ceil", "ceil", "Each element rounded up.")
unary(engine.trunc, "Trunc", "trunc", "Each element rounded towards zero.")
unary(engine.isnan, "IsNan", "isnan", "Whether each element is NaN.")
unary(engine.isinf, "IsInf", "isinf", "Whether each element is infinite.")
unary(engine.isfinite, "IsFinite", "isfinite", "Whether each element is neither infinite nor NaN.")
unary(engine.logical_not, "LogicalNot", "logical_not", "Whether each element is false or zero.")
unary(
    engine.invert,
    "Invert",
    "invert",
    "Each integer with its bits flipped.",
    method="invert bitwise_not",
    parameters="x",
)

binary(engine.add, "Add TensorAdd", "add tensor_add", "`input + other`.", method=False)
binary(engine.sub, "Sub", "sub tensor_sub", "`input - other`.", method=False)
binary(engine.mul, "Mul", "mul multiply tensor_mul", "`input * other`.", method="mul multiply")
binary(
    engine.div,
    "Div",
    "true_divide",
    "`dividend / divisor`. Integers give float32.",
    parameters="dividend divisor",
)
binary(
    engine.real_div,
    "RealDiv",
    "tensor_div",
    "`x / y`. Integers are truncated.",
    method=False,
    parameters="x y",
)
binary(engine.floor_div, "FloorDiv", "floor_divide", "`input // other`, which rounds down.")
binary(engine.floor_div, "", "floor_div", "`x // y`.", method=False, parameters="x y")
binary(
    engine.mod,
    "Mod TruncateMod",
    "fmod truncate_mod",
    "The remainder that has the sign of `input`.",
    method="fmod",
)
binary(engine.floor_mod, "", "remainder", "`input % other`, which has the sign of `other`.")
binary(engine.floor_mod, "FloorMod", "floor_mod", "`x % y`.", method=False, parameters="x y")
binary(engine.pow, "Pow", "pow", "`input ** exponent`.", parameters="input exponent")
binary(engine.maximum, "Maximum", "maximum", "The larger of each pair of elements.")
binary(engine.minimum, "Minimum", "minimum", "The smaller of each pair of elements.")
binary(engine.atan2, "Atan2", "atan2 arctan2", "The angle of the point (`other`, `input`).")
binary(engine.equal, "Equal", "equal eq", "`input == other`, for each pair of elements.")
binary(engine.not_equal, "NotEqual", "not_equal ne", "`input != other`, for each pair of elements.")
binary(engine.less, "Less", "less lt", "`input < other`.")
binary(engine.less_equal, "LessEqual", "less_equal le", "`input <= other`.")
binary(engine.greater, "Greater", "greater gt", "`input > other`.")
binary(engine.greater_equal, "GreaterEqual", "greater_equal ge", "`input >= other`.")
binary(engine.logical_and, "LogicalAnd", "logical_and", "Whether both of each pair are true.")
binary(engine.logical_or, "LogicalOr", "logical_or", "Whether either of each pair is true.")
binary(engine.logical_xor, "LogicalXor", "logical_xor", "Whether just one of each pair is true.")
binary(engine.bitwise_and, "BitwiseAnd", "bitwise_and", "`input & other`.")
binary(engine.bitwise_or, "BitwiseOr", "bitwise_or", "`input | other`.")
binary(engine.bitwise_xor, "BitwiseXor", "bitwise_xor", "`input ^ other`.")


@table.row(method="add")
def add(input: Tensor, other: Operand, *, alpha: float = 1) -> Tensor:
    """`input + alpha * other`."""
    return engine.add(input, other if alpha == 1 else _scaled(other, alpha))


@table.row(function="subtract", method="sub subtract")
def subtract(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    """`input - alpha * other`."""
    return engine.sub(input, other if alpha == 1 else _scaled(other, alpha))


def _scaled(value: Operand, factor: float) -> Operand:
    # A Python number stays one, so that it does not widen the other operand.
    return value * factor if isinstance(value, int | float) else engine.mul(value, factor)


@table.row("TruncateDiv", "truncate_div")
def truncate_div(x: Operand, y: Operand) -> Tensor:
    """`x / y`, rounded towards zero."""
    quotient = engine.real_div(x, y)
    return engine.trunc(quotient) if quotient.dtype.is_floating_point else quotient


@table.row(function="div divide", method=True)
def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """`input / other`. `rounding_mode` is None for true division, `'floor'` or `'trunc'`."""
    if rounding_mode is None:
        return engine.div(input, other)
    if _checks.choice("div", "rounding_mode", rounding_mode, (None, "floor", "trunc")) == "floor":
        return engine.floor_div(input, other)
    return truncate_div(input, other)


@table.row("Round Rint", "round", True, native=engine.round)
def round_(input: Tensor, decimals: int = 0) -> Tensor:
    """Each element rounded to `decimals` places. Halves go to the even neighbour."""
    if decimals == 0:
        return engine.round(input)
    if abs(decimals) > 308:
        raise ValueError(f"For 'round', 'decimals' must lie in [-308, 308], not {decimals}.")
    dtype = checked_tensor("round", input).dtype
    if decimals > 0 and not dtype.is_floating_point:
        return engine.round(input)
    wide, scale = input.double(), 10.0 ** abs(decimals)
    if decimals > 0:
        return engine.cast(engine.round(wide * scale) / scale, dtype)
    return engine.cast(engine.round(wide / scale) * scale, dtype)


@table.row("SquaredDifference", native=engine.squared_difference)
def squared_difference(x: Operand, y: Operand) -> Tensor:
    """`(x - y) ** 2`."""
    return engine.squared_difference(x, y)


@table.row(
    "ApproximateEqual",
    "approximate_equal",
    True,
    attributes="tolerance",
    native=engine.approximate_equal,
)
def approximate_equal(x: Tensor, y: Operand, tolerance: float = 1e-5) -> Tensor:
    """Whether `abs(x - y) < tolerance`."""
    return engine.approximate_equal(x, y, tolerance)


@table.row("AddN AccumulateNV2", "addn accumulate_n", native=engine.add_n)
def addn(x: Sequence[Tensor]) -> Tensor:
    """The elementwise sum of a list of tensors."""
    return engine.add_n(x)


@table.row(function="clamp clip", method=True)
def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Each element raised to `min`, then lowered to `max`. One of the two may be None."""
    return engine.clamp(input, min, max)


@table.row(function="clip_by_value")
def clip_by_value(
    x: Tensor | Sequence[Tensor],
    clip_value_min: Operand | None = None,
    clip_value_max: Operand | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """`clamp` of a tensor, or of each in a list."""
    if isinstance(x, tuple | list):
        return tuple(engine.clamp(each, clip_value_min, clip_value_max) for each in x)
    return engine.clamp(x, clip_value_min, clip_value_max)
