"""Activation functions that are short formulas of other operators."""

from __future__ import annotations

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.activations import softmax
from sporeling._operators.arguments import checked_axis, checked_tensor, widened
from sporeling._operators.table import Table
from sporeling.common.dtype import int64

table = Table()

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


@table.row("CeLU", "celu", attributes="alpha")
def celu(x: Tensor, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, else `alpha * (exp(x / alpha) - 1)`."""
    if _checks.number("celu", "alpha", alpha) == 0:
        raise ValueError("For 'celu', 'alpha' must not be 0.")
    return engine.select(x > 0, x, alpha * engine.expm1(engine.select(x > 0, 0, x) / alpha))


@table.row("SeLU", "selu")
def selu(input_x: Tensor) -> Tensor:
    """`1.0507 * elu(input_x, 1.6733)`, which keeps a mean of 0 and a variance of 1."""
    return engine.elu(input_x, _SELU_ALPHA) * _SELU_SCALE


@table.row("FastGeLU", "fast_gelu")
def fast_gelu(x: Tensor) -> Tensor:
    """`x * sigmoid(1.702 * x)`."""
    return x * engine.sigmoid(engine.mul(x, 1.702))


@table.row("GLU", "glu", attributes="axis")
def glu(x: Tensor, axis: int = -1) -> Tensor:
    """The first half along `axis`, times the sigmoid of the second."""
    values, gates = _halves("glu", x, axis)
    return values * engine.sigmoid(gates)


@table.row(function="swiglu")
def swiglu(input: Tensor, dim: int = -1) -> Tensor:
    """The `silu` of the first half along `dim`, times the second."""
    gates, values = _halves("swiglu", input, dim)
    return engine.silu(gates) * values


def _halves(owner: str, x: Tensor, axis: int) -> tuple[Tensor, ...]:
    if checked_tensor(owner, x).shape[checked_axis(owner, x, axis)] % 2:
        raise RuntimeError(f"For '{owner}', axis {axis} of shape {x.shape} must have an even size.")
    return engine.split_evenly(x, axis, 2)


@table.row(function="hardtanh")
def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """Each element, held between the two bounds."""
    low = _checks.number("hardtanh", "min_val", min_val)
    high = _checks.number("hardtanh", "max_val", max_val, low)
    return engine.minimum(engine.maximum(input, low), high)


@table.row("HShrink", "hardshrink", attributes="lambd")
def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """0 within `lambd` of 0, and else `input`."""
    is_small = engine.abs(input) <= _checks.number("hardshrink", "lambd", lambd)
    return engine.select(is_small, 0, input)


@table.row("SoftShrink", "softshrink soft_shrink", attributes="lambd")
def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Each element, moved towards 0 by `lambd` but not past it."""
    is_small = engine.abs(input) <= _checks.number("softshrink", "lambd", lambd, 0)
    return engine.select(is_small, 0, input - engine.sign(input) * lambd)


@table.row(function="tanhshrink")
def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`."""
    return input - engine.tanh(input)


@table.row(function="softmin")
def softmin(x: Tensor, axis: int = -1, *, dtype: object = None) -> Tensor:
    """`softmax(-x)`."""
    return softmax(engine.neg(x), axis, dtype)


@table.row(function="threshold")
def threshold(input: Tensor, thr: float, value: float) -> Tensor:
    """`input` where it is above `thr`, and else `value`."""
    is_above = checked_tensor("threshold", input) > _checks.number("threshold", "thr", thr)
    return engine.select(is_above, input, _checks.number("threshold", "value", value))


@table.row(function="rrelu")
def rrelu(input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3) -> Tensor:
    """`leaky_relu`, with a slope for each element that is drawn between `lower` and `upper`."""
    _checks.number("rrelu", "upper", upper, _checks.number("rrelu", "lower", lower))
    draws = engine.uniform(checked_tensor("rrelu", input).shape, 0.0, 1.0, input.dtype, None)
    return engine.select(input >= 0, input, input * (lower + draws * (upper - lower)))


@table.row(function="gumbel_softmax")
def gumbel_softmax(logits: Tensor, tau: float = 1.0, hard: bool = False, dim: int = -1) -> Tensor:
    """`softmax((logits + Gumbel noise) / tau)`. `hard` makes it one-hot, with the same gradient."""
    owner = "gumbel_softmax"
    axis = checked_axis(owner, logits, dim)
    tau, wide = _checks.number(owner, "tau", tau, 0, exclusive=True), widened(logits)
    draws = engine.maximum(engine.uniform(wide.shape, 0.0, 1.0, wide.dtype, None), 1e-20)
    soft = engine.softmax((wide - engine.log(-engine.log(draws))) / tau, axis)
    if _checks.instance(owner, "hard", hard, bool):
        best = engine.argmax(soft, axis, False, int64)
        chosen = engine.cast(engine.one_hot(best, soft.shape[axis], 1, 0, axis), soft.dtype)
        soft = chosen + (soft - engine.stop_gradient(soft))
    return engine.cast(soft, logits.dtype)
