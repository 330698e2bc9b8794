"""What all losses share."""

from __future__ import annotations

from typing import Any

from sporeling import _checks
from sporeling._native import Function, Tensor
from sporeling.nn.cell import Cell
from sporeling.ops import operations as P

_cast = Function("cast")


class LossBase(Cell):
    """The base class. `reduction` is `"mean"`, `"sum"` or `"none"`, and `get_loss` applies it."""

    def __init__(self, reduction: str | None = "mean") -> None:
        super().__init__()
        self.reduction = _checks.choice(
            type(self).__name__,
            "reduction",
            "none" if reduction is None else reduction,
            ("mean", "sum", "none"),
        )
        self.reduce_mean, self.reduce_sum = P.ReduceMean(), P.ReduceSum()

    def get_axis(self, x: Tensor) -> tuple[int, ...]:
        """All the axes of `x`."""
        return tuple(range(x.ndim))

    def get_loss(self, x: Tensor, weights: Tensor | float | None = None) -> Any:
        """Reduces the elementwise losses `x`, each multiplied by its weight."""
        if weights is not None:
            x = _cast(x * weights, x.dtype)
        if self.reduction == "none":
            return x
        return (self.reduce_mean if self.reduction == "mean" else self.reduce_sum)(x, ())

    def _check_inputs(self, logits: object, labels: object) -> None:
        if not (isinstance(logits, Tensor) and isinstance(labels, Tensor)):
            _checks.instance(type(self).__name__, "logits", logits, Tensor)
            _checks.instance(type(self).__name__, "labels", labels, Tensor)
