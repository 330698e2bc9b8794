"""Gradient operators that programs call directly, through `ops.operations._grad_ops`.

Those that take the forward operator's inputs differentiate that operator, so the two cannot part.
`dy` is the gradient of the forward result `y`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sporeling._native import Tape, Tensor
from sporeling._operators import activations, engine, selection
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.parts import places
from sporeling._operators.scatters import at_places
from sporeling._operators.table import Table

table = Table()


def pulled_back(forward: Callable[..., Tensor], dy: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
    """The gradients of `inputs`, when that of `forward(*inputs)` is `dy`."""
    with Tape() as tape:
        y = forward(*(tape.watch_argument(checked_tensor("Grad", x)) for x in inputs))
    if checked_tensor("Grad", dy).shape != y.shape:
        raise ValueError(f"The gradient must have the result's shape {y.shape}, not {dy.shape}.")
    return tuple(tape.gradients([y], [dy]))


def zeros_for(dy: Tensor, shape: Any) -> Tensor:
    """An input for a linear operator, whose gradient depends only on the input's shape."""
    return engine.full(shape, 0, checked_tensor("Grad", dy).dtype)


def add_pair(name: str, parameters: str, formula: Callable[[Tensor, Tensor], Tensor]) -> None:
    known = "result `y`" if "y" in parameters.split() else "input `x`"
    doc = f"The gradient of `{name.removesuffix('Grad')}`'s input, from `dy` and its {known}."
    table.direct(formula, name, "", doc, parameters=parameters)


def add_from_input(name: str, parameters: str, forward: Callable[[Tensor], Tensor]) -> None:
    def formula(*pair: Tensor) -> Tensor:
        named = dict(zip(parameters.split(), pair, strict=True))
        return pulled_back(forward, named["dy"], named["x"])[0]

    add_pair(name, parameters, formula)


add_pair("ReluGrad", "dy x", engine.relu_grad)
add_from_input("AbsGrad", "x dy", engine.abs)
add_from_input("ACosGrad", "x dy", engine.acos)
add_from_input("AsinGrad", "x dy", engine.asin)
add_from_input("AtanGrad", "x dy", engine.atan)
add_from_input("HSigmoidGrad", "dy x", engine.hsigmoid)
add_from_input("HSwishGrad", "dy x", engine.hswish)
add_pair("ReLU6Grad", "dy x", lambda dy, x: engine.select((x > 0) & (x <= 6), dy, 0))
add_from_input("SiLUGrad", "dy x", engine.silu)
add_from_input("SoftplusGrad", "dy x", engine.softplus)
add_pair("AcoshGrad", "y dy", lambda y, dy: engine.div(dy, engine.sinh(y)))
add_pair("AsinhGrad", "y dy", lambda y, dy: engine.div(dy, engine.cosh(y)))
add_pair("EluGrad", "dy y", lambda dy, y: engine.select(y > 0, dy, dy * (y + 1)))
add_pair("InvGrad", "y dy", lambda y, dy: -dy * engine.square(y))
add_pair("ReciprocalGrad", "y dy", lambda y, dy: -dy * engine.square(y))
add_pair("RsqrtGrad", "y dy", lambda y, dy: dy * y * engine.square(y) * -0.5)
add_pair("SigmoidGrad", "y dy", lambda y, dy: dy * y * (1 - y))
add_pair("SoftmaxGrad", "y dy", lambda y, dy: y * (dy - engine.reduce_sum(y * dy, -1, True)))
add_pair("SqrtGrad", "y dy", lambda y, dy: dy / (2 * y))
add_pair("TanhGrad", "y dy", lambda y, dy: dy * (1 - engine.square(y)))


@table.row("GeLUGrad GeluGrad")
def gelu_grad(dy: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The gradient of `GeLU`'s input."""
    return pulled_back(activations.gelu_tanh, dy, x)[0]


@table.row("LogSoftmaxGrad", attributes="axis")
def log_softmax_grad(y: Tensor, dy: Tensor, *, axis: int = -1) -> Tensor:
    """The gradient of `LogSoftmax`'s input."""
    return dy - engine.exp(y) * engine.reduce_sum(dy, axis, True)


@table.row("PReLUGrad")
def prelu_grad(dy: Tensor, x: Tensor, weight: Tensor) -> tuple[Tensor, ...]:
    """The gradients of `PReLU`'s input and weight."""
    return pulled_back(engine.prelu, dy, x, weight)


def _add_extreme(name: str, forward: Callable[..., Tensor]) -> None:
    def gradients(
        x: Tensor, y: Tensor, grads: Tensor, *, grad_x: bool = True, grad_y: bool = True
    ) -> tuple[Tensor, ...]:
        return pulled_back(forward, grads, x, y)

    gradients.__doc__ = f"The gradients of `{name}`'s inputs. At a tie, each gets half."
    table.row(f"{name}Grad", attributes="grad_x grad_y")(gradients)


_add_extreme("Maximum", engine.maximum)
_add_extreme("Minimum", engine.minimum)


@table.row("FlattenGrad")
def flatten_grad(dy: Tensor, shape: Sequence[int]) -> Tensor:
    """The gradient of `Flatten`'s input, which has `shape`."""
    return engine.reshape(dy, shape)


@table.row("SliceGrad")
def slice_grad(dy: Tensor, x: Tensor, begin: Sequence[int], size: Sequence[int]) -> Tensor:
    """The gradient of `Slice`'s input."""
    return _spread(dy, checked_tensor("SliceGrad", x).shape, lambda x: engine.slice(x, begin, size))


@table.row(
    "StridedSliceGrad",
    attributes="begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask",
)
def strided_slice_grad(
    dy: Tensor,
    shape: Sequence[int],
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int],
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Tensor:
    """The gradient of `StridedSlice`'s input, which has `shape`."""
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return _spread(dy, shape, lambda x: engine.strided_slice(x, begin, end, strides, *masks))


@table.row("GatherDGradV2")
def gather_elements_grad(x: Tensor, dim: int, index: Tensor, dy: Tensor) -> Tensor:
    """The gradient of `GatherD`'s input."""
    shape = checked_tensor("GatherDGradV2", x).shape
    return _spread(dy, shape, partial(selection.gather_elements, dim=dim, index=index))


def _spread(dy: Tensor, shape: Any, pick: Callable[[Tensor], Tensor]) -> Tensor:
    """Adds `dy` into zeros where `pick` takes elements from. Unlike a tape, it takes integers."""
    zeros = zeros_for(dy, shape)
    return at_places("add", zeros, pick(places(zeros.shape)), dy)
