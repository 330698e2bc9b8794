"""Operators that write into a tensor, and so into all of its views. They return that tensor."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sporeling import _checks, _state
from sporeling._native import Tensor
from sporeling._operators import engine, scatters
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.arithmetic import add, clamp, div, subtract
from sporeling._operators.contractions import addmm
from sporeling._operators.diagonals import fill_diagonal
from sporeling._operators.selection import masked_fill
from sporeling._operators.special import erfinv
from sporeling._operators.table import Operand, Table

_Value = TypeVar("_Value")

table = Table()
write = partial(table.direct, method=False, parameters="variable value")

write(engine.assign, "Assign", "assign", "Writes `value`, cast and broadcast, into `variable`.")
write(engine.assign_add, "AssignAdd", "assign_add", "Adds `value` to `variable` in place.")
write(engine.assign_sub, "AssignSub", "assign_sub", "Subtracts `value` from `variable` in place.")


@table.row(
    "ApplyMomentum",
    attributes="use_nesterov use_locking gradient_scale",
    native=engine.apply_momentum,
    trailing=lambda nesterov, locking, scale: (nesterov, 0.0) if scale == 1 else None,
)
def apply_momentum(
    variable: Tensor,
    accumulation: Tensor,
    learning_rate: Tensor | float,
    gradient: Tensor,
    momentum: Tensor | float,
    *,
    use_nesterov: bool = False,
    use_locking: bool = False,
    gradient_scale: float = 1.0,
) -> Tensor:
    """One step of descent with momentum, written into `variable` and `accumulation`."""
    if gradient_scale != 1:
        raise _checks.unsupported("ApplyMomentum", "gradient_scale", gradient_scale)
    return engine.apply_momentum(
        variable, accumulation, learning_rate, gradient, momentum, use_nesterov, 0.0
    )


@table.row("Depend", "depend")
def depend(value: _Value, expr: object) -> _Value:
    """`value`. Writes take effect in program order in both modes, so `expr` has already run."""
    return value


@table.row(method="copy_")
def copy_(self: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    """Writes `src`, cast and broadcast, into this tensor."""
    self[...] = src
    return self


@table.row(method="fill_")
def fill_(self: Tensor, value: Tensor | float) -> Tensor:
    """Sets every element to `value`."""
    return copy_(self, value)


@table.row(method="zero_")
def zero_(self: Tensor) -> Tensor:
    """Sets every element to zero."""
    return copy_(self, 0)


def _in_place(name: str, compute: Callable[..., Tensor]) -> None:
    def method(self: Tensor, *operands: object, **options: object) -> Tensor:
        result = compute(self, *operands, **options)
        if result.dtype.is_floating_point and not self.dtype.is_floating_point:
            raise TypeError(f"For '{name}_', a {result.dtype} result does not fit in {self.dtype}.")
        return copy_(self, result)

    method.__doc__ = f"Writes the result of `{name}`, with its options, into this tensor."
    table.row(method=f"{name}_")(method)


_in_place("add", add)
_in_place("sub", subtract)
_in_place("mul", engine.mul)
_in_place("div", div)
_in_place("floor_divide", engine.floor_div)
_in_place("remainder", engine.floor_mod)
_in_place("clamp", clamp)
_in_place("exp", engine.exp)
_in_place("log", engine.log)
_in_place("tanh", engine.tanh)
_in_place("sigmoid", engine.sigmoid)
_in_place("floor", engine.floor)
_in_place("sign", engine.sign)
_in_place("erfinv", erfinv)
_in_place("addmm", addmm)
_in_place("masked_fill", masked_fill)
_in_place("masked_scatter", scatters.masked_scatter)
_in_place("fill_diagonal", fill_diagonal)
_in_place("scatter", scatters.scatter)
_in_place("scatter_add", scatters.scatter_add_method)
_in_place("index_add", scatters.index_added)
_in_place("index_copy", scatters.index_copied)
_in_place("index_fill", scatters.index_fill)
_in_place("index_put", scatters.index_put)


@table.row(method="assign_value")
def assign_value(self: Tensor, value: Tensor) -> Tensor:
    """Gives this tensor the shape and the values of `value`, which must have its type."""
    if checked_tensor("assign_value", value).dtype is not self.dtype:
        raise TypeError(f"For 'assign_value', the value must be {self.dtype}, not {value.dtype}.")
    if value.shape != self.shape:
        _state.touch()
    return engine.set_data(self, value)


@table.row(method="init_data")
def init_data(self: Tensor) -> Tensor:
    """Draws the values now, if they are still waiting in an initializer."""
    engine.materialize(self)
    return self
