"""Operators that show values and gradients as they pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _checks, _native
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.table import Table
from sporeling._structure import map_tensors, tensors_in

table = Table()


@table.row("Print", "print_")
def print_(*input_x: object) -> None:
    """Prints each argument on a line of its own, on every call in graph mode too."""
    from sporeling._compile_print import print_lines

    print_lines(input_x)


@table.row("InsertGradientOf", attributes="f")
def insert_gradient_of(input_x: Any, *, f: Callable[[Any], Any]) -> Any:
    """`input_x`, whose gradient passes through `f`. In a graph, `f` is compiled too."""
    return _with_backward("InsertGradientOf", input_x, f)


@table.row("HookBackward", attributes="hook_fn cell_id")
def hook_backward(input_x: Any, *, hook_fn: Callable[[Any], Any], cell_id: str = "") -> Any:
    """`input_x`. `hook_fn` gets a tuple of its gradients, and a result replaces them."""
    if _native.is_recording():
        engine.abandon_trace("has a hook")
    return _with_backward("HookBackward", input_x, lambda dy: hook_fn(tuple(tensors_in(dy))))


def _with_backward(name: str, value: Any, function: Callable[[Any], Any]) -> Any:
    if not callable(function):
        raise _checks.wrong_type(name, "the function", "callable", function)
    if not _native.is_recording() or not tensors_in(value):
        return value

    def backward(seeds: list[Tensor]) -> list[Tensor | None]:
        result = function(map_tensors(lambda _: seeds, value))
        return [*seeds] if result is None else [*tensors_in(result)]

    return map_tensors(lambda tensors: _native.custom_gradient(tensors, tensors, backward), value)
