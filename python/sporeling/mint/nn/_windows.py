"""How the sizes of kernels, strides and padding are read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling import _checks
from sporeling._operators.parts import as_list
from sporeling._operators.table import Shape


def for_each_axis(owner: str, name: str, value: Any, count: int, low: int = 1) -> tuple[int, ...]:
    """An int, or one for each of `count` axes, as a tuple."""
    sizes = [_checks.integer(owner, name, size, low) for size in as_list(value)]
    if len(sizes) not in (1, count):
        raise ValueError(f"For '{owner}', '{name}' must be an int or {count} ints, not {value}.")
    return tuple(sizes * (count // len(sizes)))


def convolution_padding(
    owner: str, padding: Shape | str, kernel: Sequence[int], stride: Shape, dilation: Shape
) -> list[tuple[int, int]]:
    """The amounts before and after each axis."""
    count = len(kernel)
    if not isinstance(padding, str):
        return [(each, each) for each in for_each_axis(owner, "padding", padding, count, 0)]
    if _checks.choice(owner, "padding", padding, ("valid", "same")) == "valid":
        return [(0, 0)] * count
    if set(for_each_axis(owner, "stride", stride, count)) != {1}:
        raise ValueError(f"For '{owner}', padding='same' needs a stride of 1, not {stride}.")
    steps = for_each_axis(owner, "dilation", dilation, count)
    totals = [step * (size - 1) for step, size in zip(steps, kernel, strict=True)]
    return [(total // 2, total - total // 2) for total in totals]
