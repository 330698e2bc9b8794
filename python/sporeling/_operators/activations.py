"""Activation functions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import converted
from sporeling._operators.table import Table

table = Table()
unary = partial(table.direct, method=False)

unary(engine.tanh, "Tanh", "tanh", "The hyperbolic tangent of each element.", method=True)
unary(engine.sigmoid, "Sigmoid", "sigmoid", "`1 / (1 + exp(-input))`.", method=True)
unary(engine.silu, "", "silu", "`input * sigmoid(input)`.")
unary(engine.hsigmoid, "HSigmoid", "hardsigmoid", "`relu6(input + 3) / 6`.")
unary(engine.hswish, "HSwish", "hardswish", "`input * hardsigmoid(input)`.")
unary(engine.relu6, "ReLU6", "relu6", "Each element, held between 0 and 6.", parameters="x")
unary(engine.mish, "Mish", "mish", "`x * tanh(softplus(x))`.", parameters="x")
unary(engine.softsign, "Softsign", "softsign", "`x / (1 + abs(x))`.", parameters="x")
unary(engine.logsigmoid, "", "logsigmoid", "`log(sigmoid(x))`, without overflow.", parameters="x")


@table.row("ReLU", "relu", native=engine.relu)
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`maximum(input, 0)`, with slope 0 at 0. With `inplace`, it is written to `input`."""
    if not inplace:
        return engine.relu(input)
    input[...] = engine.relu(input)
    return input


@table.row(function="leaky_relu")
def leaky_relu(input: Tensor, alpha: float = 0.2) -> Tensor:
    """`input` where it is positive, else `alpha * input`."""
    return engine.leaky_relu(input, alpha)


@table.row("Elu", "elu", attributes="alpha", native=engine.elu)
def elu(input_x: Tensor, alpha: float = 1.0) -> Tensor:
    """`input_x` where it is positive, else `alpha * (exp(input_x) - 1)`."""
    return engine.elu(input_x, alpha)


@table.row(function="gelu")
def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """`input` times the normal distribution function: exact, or in the `'tanh'` approximation."""
    _checks.choice("gelu", "approximate", approximate, ("none", "tanh"))
    return engine.gelu(input, approximate == "tanh")


@table.row("GeLU Gelu", native=engine.gelu, trailing=lambda: (True,))
def gelu_tanh(input: Tensor) -> Tensor:
    """`gelu(input, approximate='tanh')`."""
    return engine.gelu(input, True)


@table.row("Softplus", "softplus", native=engine.softplus)
def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, or `input` where `beta * input > threshold`."""
    if beta == 1 and threshold >= 20:  # Beyond 20 the two differ by a part in ten billion.
        return engine.softplus(input)
    scaled = engine.mul(input, beta)
    return engine.select(scaled > threshold, input, engine.softplus(scaled) / beta)


@table.row(
    "Softmax",
    "softmax",
    True,
    attributes="axis",
    native=engine.softmax,
    trailing=lambda axis: (_only_axis(axis),),
)
def softmax(input: Tensor, axis: int | Sequence[int] = -1, dtype: object = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `axis`. The input is first cast to `dtype`."""
    if dtype is None and isinstance(axis, int):
        return engine.softmax(input, axis)
    return engine.softmax(converted(input, dtype), _only_axis(axis))


def _only_axis(axis: int | Sequence[int]) -> object:
    if not isinstance(axis, tuple | list):
        return axis
    if len(axis) != 1:
        raise _checks.unsupported("Softmax", "axis", axis)
    return axis[0]


@table.row("LogSoftmax", "log_softmax", attributes="axis", native=engine.log_softmax)
def log_softmax(logits: Tensor, axis: int = -1) -> Tensor:
    """`log(softmax(logits, axis))`, without overflow."""
    return engine.log_softmax(logits, axis)


@table.row(
    "BiasAdd",
    "bias_add",
    attributes="data_format",
    native=engine.bias_add,
    trailing=lambda data_format: () if data_format == "NCHW" else None,
)
def bias_add(input_x: Tensor, bias: Tensor, *, data_format: str = "NCHW") -> Tensor:
    """Adds `bias` along the channel axis: axis 1, or the last one for `'NHWC'`."""
    if _checks.choice("BiasAdd", "data_format", data_format, ("NCHW", "NHWC", "NCDHW")) == "NHWC":
        return engine.swapaxes(engine.bias_add(engine.swapaxes(input_x, 1, -1), bias), 1, -1)
    return engine.bias_add(input_x, bias)


table.direct(
    engine.prelu,
    "PReLU",
    "prelu",
    "`input` where it is positive, else times `weight`: one slope, or one for each of axis 1.",
    method=False,
    parameters="input weight",
)
