"""`jvp` and `vjp` as cells."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling._transforms import jvp, vjp
from sporeling.nn.cell import Cell

__all__ = ["Jvp", "Vjp"]


class _Product(Cell):
    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self.fn = fn


class Jvp(_Product):
    """Takes the inputs of `fn`, then a direction. Gives the result and its derivative there."""

    def construct(self, *args: Any) -> Any:
        return jvp(self.fn, args[:-1], args[-1])


class Vjp(_Product):
    """Takes the inputs of `fn`, then a seed. Gives the result and the inputs' gradients."""

    def construct(self, *args: Any) -> Any:
        result, pullback = vjp(self.fn, *args[:-1])
        gradients = pullback(args[-1])
        return result, gradients[0] if len(gradients) == 1 else gradients
