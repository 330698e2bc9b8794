# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Primitives that write into tensors, or order such writes."""

from collections.abc import Callable, Sequence
from sporeling._native import Tensor
from sporeling.ops.primitive import Primitive
from typing import Any

class ApplyMomentum(Primitive):
    """One step of descent with momentum, written into `variable` and `accumulation`.

    Call it as `ApplyMomentum(...)(variable, accumulation, learning_rate, gradient, momentum)`.
    """

    use_nesterov: bool
    use_locking: bool
    gradient_scale: float
    def __init__(
        self, use_nesterov: bool = False, use_locking: bool = False, gradient_scale: float = 1.0
    ) -> None: ...
    def __call__(
        self,
        variable: Tensor,
        accumulation: Tensor,
        learning_rate: Tensor | float,
        gradient: Tensor,
        momentum: Tensor | float,
    ) -> Tensor: ...

class Assign(Primitive):
    """Writes `value`, cast and broadcast, into `variable`.

    Call it as `Assign(...)(variable, value)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, variable: Tensor | float | Sequence[Any], value: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class AssignAdd(Primitive):
    """Adds `value` to `variable` in place.

    Call it as `AssignAdd(...)(variable, value)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, variable: Tensor | float | Sequence[Any], value: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class AssignSub(Primitive):
    """Subtracts `value` from `variable` in place.

    Call it as `AssignSub(...)(variable, value)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, variable: Tensor | float | Sequence[Any], value: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class Depend(Primitive):
    """`value`. Writes take effect in program order in both modes, so `expr` has already run.

    Call it as `Depend(...)(value, expr)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, value: Any, expr: object) -> Any: ...

class HookBackward(Primitive):
    """`input_x`. `hook_fn` gets a tuple of its gradients, and a result replaces them.

    Call it as `HookBackward(...)(input_x)`.
    """

    hook_fn: Callable[[Any], Any]
    cell_id: str
    def __init__(self, hook_fn: Callable[[Any], Any], cell_id: str = "") -> None: ...
    def __call__(self, input_x: Any) -> Any: ...

class InsertGradientOf(Primitive):
    """`input_x`, whose gradient passes through `f`. In a graph, `f` is compiled too.

    Call it as `InsertGradientOf(...)(input_x)`.
    """

    f: Callable[[Any], Any]
    def __init__(self, f: Callable[[Any], Any]) -> None: ...
    def __call__(self, input_x: Any) -> Any: ...

class Print(Primitive):
    """Prints each argument on a line of its own, on every call in graph mode too.

    Call it as `Print(...)()`.
    """
    def __init__(self) -> None: ...
    def __call__(self, *input_x: object) -> None: ...

__all__ = [
    "ApplyMomentum", "Assign", "AssignAdd", "AssignSub", "Depend", "HookBackward",
    "InsertGradientOf", "Print"
]  # fmt: skip
