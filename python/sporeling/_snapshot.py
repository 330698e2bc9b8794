"""Keeps what a custom gradient will read, safe from later writes."""

from __future__ import annotations

from typing import Any

from sporeling import _native
from sporeling._native import Tensor
from sporeling._structure import map_tensors
from sporeling.common.parameter import Parameter


def snapshot(value: Any) -> Any:
    """`value` with new names for its tensors, which pass gradients on. Parameters keep theirs."""
    return map_tensors(lambda tensors: [*map(_renamed, tensors)], value)


def _renamed(x: Tensor) -> Tensor:
    # Memory is copy-on-write, so nothing is copied unless `x` is written.
    return x if isinstance(x, Parameter) else _native.custom_gradient([x], [x], list)[0]
