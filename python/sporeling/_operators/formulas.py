"""Elementwise functions that are short formulas of the engine's. Operands broadcast and promote."""

from __future__ import annotations

from math import inf, log, pi

from sporeling._native import DType, Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, widened
from sporeling._operators.parts import floating, integral, promoted
from sporeling._operators.table import Operand, Table
from sporeling.common.dtype import bfloat16, float16, float32, float64

table = Table()

# For each float type, the bits after the point and the largest exponent.
_FORMATS = {float16: (10, 15), bfloat16: (7, 127), float32: (23, 127), float64: (52, 1023)}


def largest_finite(dtype: DType) -> float:
    digits, exponent = _FORMATS[dtype]
    return (2 - 2.0**-digits) * 2.0**exponent


def _floats(operator: str, *operands: Operand) -> list[Tensor]:
    return [floating(operator, each) for each in promoted(*operands)]


@table.row("Eps", "eps")
def eps(x: Tensor) -> Tensor:
    """The gap between 1 and the next number of `x`'s float type, in the shape of `x`."""
    if checked_tensor("Eps", x).dtype not in _FORMATS:
        raise TypeError(f"For 'Eps', the input must hold floats, not {x.dtype}.")
    return engine.full_like(x, 2.0 ** -_FORMATS[x.dtype][0], None)


@table.row("Asinh", "asinh arcsinh", True)
def asinh(input: Tensor) -> Tensor:
    """The inverse hyperbolic sine of each element."""
    x = floating("Asinh", input)
    sign = engine.cast(engine.select(x < 0, -1, 1), x.dtype)
    size = widened(x * sign)
    is_huge = size > 2**28  # There the square could overflow, and the 1 beside it is lost anyway.
    small, huge = engine.select(is_huge, 1, size), engine.select(is_huge, size, 1)
    square = engine.square(small)
    near = engine.log1p(small + square / (1 + engine.sqrt(1 + square)))
    return engine.cast(engine.select(is_huge, engine.log(huge) + log(2), near), x.dtype) * sign


@table.row("Acosh", "acosh arccosh", True)
def acosh(input: Tensor) -> Tensor:
    """The inverse hyperbolic cosine of each element."""
    x = floating("Acosh", input)
    excess = engine.cast(x, float64) - 1
    result = engine.log1p(excess + engine.sqrt(excess) * engine.sqrt(excess + 2))
    return engine.cast(result, x.dtype)


@table.row("Atanh", "atanh arctanh", True)
def atanh(input: Tensor) -> Tensor:
    """The inverse hyperbolic tangent of each element."""
    x = floating("Atanh", input)
    return (engine.log1p(x) - engine.log1p(-x)) / 2


def _logarithm(operator: str, input: Tensor, base: float) -> Tensor:
    x = floating(operator, input)
    result = engine.log(engine.cast(x, float64)) / log(base)
    if x.dtype is not float64:
        return engine.cast(result, x.dtype)
    # The division can miss a whole number by one digit, which `floor` would turn into one.
    whole = engine.round(result)
    is_power = engine.isfinite(whole) & (engine.pow(base, whole) == x)
    return result + engine.stop_gradient(engine.select(is_power, whole - result, 0))


@table.row(function="log2", method=True)
def log2(input: Tensor) -> Tensor:
    """The logarithm of each element to base 2. It is exact for the powers of 2."""
    return _logarithm("log2", input, 2.0)


@table.row(function="log10", method=True)
def log10(input: Tensor) -> Tensor:
    """The logarithm of each element to base 10. It is exact for the powers of 10."""
    return _logarithm("log10", input, 10.0)


@table.row(function="exp2")
def exp2(input: Tensor) -> Tensor:
    """2 to the power of each element."""
    return engine.pow(2.0, checked_tensor("exp2", input))


@table.row(function="ldexp", method=True)
def ldexp(x: Tensor, other: Tensor) -> Tensor:
    """`x * 2 ** other`."""
    x, other = _floats("ldexp", x, other)
    # The power alone can overflow where the product does not.
    return engine.cast(engine.cast(x, float64) * exp2(engine.cast(other, float64)), x.dtype)


@table.row(function="float_power", method=True)
def float_power(input: Operand, exponent: Operand) -> Tensor:
    """`input ** exponent`, in float64."""
    return engine.pow(engine.cast(input, float64), engine.cast(exponent, float64))


@table.row(function="logaddexp", method=True)
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """`log(exp(input) + exp(other))`, without overflow."""
    x, y = _floats("logaddexp", input, other)
    high, low = engine.select(x >= y, x, y), engine.select(x >= y, y, x)
    return high + engine.softplus(engine.select(engine.isinf(x) & (x == y), 0, low - high))


@table.row(function="logaddexp2", method=True)
def logaddexp2(input: Tensor, other: Tensor) -> Tensor:
    """`log2(2 ** input + 2 ** other)`, without overflow."""
    x, y = _floats("logaddexp2", input, other)
    return logaddexp(x * log(2), y * log(2)) / log(2)


@table.row("Logit", "logit", True, attributes="eps")
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """`log(x / (1 - x))`, where `x` is `input` held between `eps` and `1 - eps`."""
    x = floating("Logit", input)
    if eps is not None and eps >= 0:
        x = engine.clamp(x, eps, 1 - eps)
    return engine.log(x / (1 - x))


@table.row("Sinc", "sinc", True)
def sinc(input: Tensor) -> Tensor:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    angle = floating("Sinc", input) * pi
    safe = engine.select(angle == 0, 1, angle)
    return engine.select(angle == 0, 1 - engine.square(angle) / 6, engine.sin(safe) / safe)


@table.row("Hypot", "hypot", True)
def hypot(input: Tensor, other: Tensor) -> Tensor:
    """`sqrt(input ** 2 + other ** 2)`, without overflow."""
    x, y = _floats("Hypot", input, other)
    scale = engine.stop_gradient(engine.maximum(abs(x), abs(y)))
    scale = engine.select(engine.isfinite(scale) & (scale > 0), scale, 1)
    length = engine.sqrt(engine.square(x / scale) + engine.square(y / scale)) * scale
    return engine.select(engine.isinf(x) | engine.isinf(y), inf, length)


@table.row(function="deg2rad", method=True)
def deg2rad(x: Tensor) -> Tensor:
    """Degrees as radians."""
    return checked_tensor("deg2rad", x) * (pi / 180)


@table.row(function="rad2deg", method=True)
def rad2deg(x: Tensor) -> Tensor:
    """Radians as degrees."""
    return checked_tensor("rad2deg", x) * (180 / pi)


@table.row(function="frac", method=True)
def frac(x: Tensor) -> Tensor:
    """What lies after the point of each element, with the element's sign."""
    return x - engine.trunc(x)


@table.row(function="positive", method=True)
def positive(input: Tensor) -> Tensor:
    """`+input`."""
    return checked_tensor("positive", input)


@table.row("Xlogy", "xlogy", True)
def xlogy(input: Operand, other: Operand) -> Tensor:
    """`input * log(other)`, and 0 where `input` is 0 and `other` is not NaN."""
    x, y = _floats("Xlogy", input, other)
    return x * engine.log(engine.select((x == 0) & ((y <= 0) | (y == inf)), 1, y))


@table.row("Xdivy", "xdivy", True)
def xdivy(x: Operand, y: Operand) -> Tensor:
    """`x / y`, and 0 where both are 0."""
    x, y = _floats("Xdivy", x, y)
    return x / engine.select((x == 0) & (y == 0), 1, y)


@table.row("DivNoNan")
def div_no_nan(x1: Operand, x2: Operand) -> Tensor:
    """`x1 / x2`, and 0 where `x2` is 0. Integers are truncated."""
    x, y = promoted(x1, x2)
    return engine.real_div(engine.select(y == 0, 0, x), engine.select(y == 0, 1, y))


@table.row("MulNoNan")
def mul_no_nan(x: Operand, y: Operand) -> Tensor:
    """`x * y`, and 0 where `y` is 0, even if `x` is infinite or NaN."""
    x, y = promoted(x, y)
    return engine.select((y == 0) & ~engine.isfinite(x), 0, x) * y


@table.row("Lerp", "lerp", True)
def lerp(input: Tensor, end: Tensor, weight: Tensor | float) -> Tensor:
    """`input + weight * (end - input)`."""
    return input + engine.mul(weight, engine.sub(end, input))


@table.row("Addcmul", "addcmul", True)
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand = 1) -> Tensor:
    """`input + value * tensor1 * tensor2`."""
    return engine.add(input, engine.mul(tensor1, tensor2) * value)


@table.row("Addcdiv", "addcdiv", True)
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand = 1) -> Tensor:
    """`input + value * tensor1 / tensor2`."""
    return engine.add(input, engine.div(tensor1, tensor2) * value)


@table.row(function="signbit", method=True)
def signbit(input: Tensor) -> Tensor:
    """Whether each element is negative, as -0.0 is."""
    return (checked_tensor("signbit", input) < 0) | (engine.reciprocal(input) < 0)


@table.row(function="copysign", method=True)
def copysign(x: Tensor, other: Operand) -> Tensor:
    """The magnitude of `x` with the sign of `other`."""
    x, y = _floats("copysign", x, other)
    return engine.select(signbit(x) ^ signbit(y), -x, x)


@table.row("Heaviside", "heaviside", True)
def heaviside(input: Tensor, values: Tensor) -> Tensor:
    """0 where `input` is negative, 1 where it is positive, and `values` where it is 0."""
    x, at_zero = promoted(input, values)
    return engine.select(x == 0, at_zero, engine.maximum(engine.sign(x), 0))


@table.row("Fmax", "fmax", True)
def fmax(input: Tensor, other: Operand) -> Tensor:
    """The larger of each pair of elements, where a NaN loses."""
    x, y = promoted(input, other)
    return engine.select((x >= y) | engine.isnan(y), x, y)


@table.row("Fmin", "fmin", True)
def fmin(input: Tensor, other: Operand) -> Tensor:
    """The smaller of each pair of elements, where a NaN loses."""
    x, y = promoted(input, other)
    return engine.select((x <= y) | engine.isnan(y), x, y)


@table.row("NanToNum", "nan_to_num", True, attributes="nan posinf neginf")
def nan_to_num(
    input: Tensor,
    nan: float | None = None,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Tensor:
    """Replaces NaN, by default with 0, and the infinities, by default with the finite extremes."""
    if not checked_tensor("NanToNum", input).dtype.is_floating_point:
        return engine.copy(input)
    most = largest_finite(input.dtype)
    result = engine.select(engine.isnan(input), 0 if nan is None else nan, input)
    result = engine.select(input == inf, most if posinf is None else posinf, result)
    return engine.select(input == -inf, -most if neginf is None else neginf, result)


@table.row(function="isposinf", method=True)
def isposinf(input: Tensor) -> Tensor:
    """Whether each element is positive infinity."""
    return engine.equal(input, inf)


@table.row(function="isneginf", method=True)
def isneginf(input: Tensor) -> Tensor:
    """Whether each element is negative infinity."""
    return engine.equal(input, -inf)


@table.row("IsClose", "isclose", True, attributes="rtol atol equal_nan")
def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Whether `abs(input - other) <= atol + rtol * abs(other)`. An infinity is close to itself."""
    if rtol < 0 or atol < 0:
        raise ValueError(f"For 'IsClose', 'rtol' and 'atol' must be at least 0: {rtol}, {atol}.")
    x, y = (engine.cast(each, float64) for each in promoted(input, other))
    is_close = (x == y) | (engine.isfinite(y) & (abs(x - y) <= atol + rtol * abs(y)))
    return is_close | (engine.isnan(x) & engine.isnan(y)) if equal_nan else is_close


@table.row(method="allclose")
def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(engine.all(isclose(input, other, rtol, atol, equal_nan), None, False))


@table.row("Gcd", "gcd", True)
def gcd(input: Tensor, other: Tensor) -> Tensor:
    """The greatest common divisor of each pair of integers."""
    x, y = (integral("Gcd", each) for each in promoted(input, other))
    for _ in range(12 * x.itemsize):  # Euclid's method takes under 1.5 steps for each bit.
        x, y = engine.select(y == 0, x, y), engine.mod(x, y)
    return abs(x)


@table.row("Lcm", "lcm", True)
def lcm(input: Tensor, other: Tensor) -> Tensor:
    """The least common multiple of each pair of integers."""
    return abs(input // gcd(input, other) * other)


@table.row("LeftShift", "bitwise_left_shift", True)
def left_shift(input: Operand, other: Operand) -> Tensor:
    """`input << other`."""
    x, count = (integral("LeftShift", each) for each in promoted(input, other))
    return x * engine.pow(2, engine.maximum(count, 0))


@table.row("RightShift", "bitwise_right_shift", True)
def right_shift(input: Operand, other: Operand) -> Tensor:
    """`input >> other`, which keeps the sign."""
    x, count = (integral("RightShift", each) for each in promoted(input, other))
    # The whole divisor might not fit the type, but each half of it does.
    count = engine.clamp(count, 0, 8 * x.itemsize)
    return x // engine.pow(2, count // 2) // engine.pow(2, count - count // 2)
