"""Tells the compiler which tensors are weights' gradients, and how each may be reduced."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

from sporeling import _native
from sporeling._native import Function, Tensor
from sporeling.context import get_auto_parallel_context

_gradient_of = Function("gradient_of")


def marked(weights: Sequence[Tensor], gradients: list[Tensor]) -> list[Tensor]:
    """The same gradients, which the ranks have reduced or will."""
    if not _native.is_tracing():
        return gradients
    rule = get_auto_parallel_context("comm_fusion").get("allreduce", {})
    borders = None
    if rule.get("mode") != "size":
        by_index = rule.get("mode") == "index"
        borders = (
            rule["config"] if by_index else get_auto_parallel_context("all_reduce_fusion_config")
        )

    def mark(position: int, weight: Tensor, gradient: Tensor) -> Tensor:
        bucket = getattr(weight, "comm_fusion", None)
        if bucket is None and borders:
            bucket = bisect_right(borders, position) + 1
        may_cut = getattr(weight, "parallel_optimizer", False)
        return _gradient_of(gradient, weight, may_cut, bucket)  # type: ignore[no-any-return]

    return [mark(at, *pair) for at, pair in enumerate(zip(weights, gradients, strict=True))]
