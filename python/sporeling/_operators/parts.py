"""Steps that the operators which are composed in Python share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, prod
from typing import Any

from sporeling._native import DType, Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_tensor
from sporeling._operators.table import Axes, Operand
from sporeling.common.dtype import bool_, float32

Join = Callable[[Tensor, Tensor], Tensor]


def ramp(count: int, trailing: int = 0) -> Tensor:
    """The int64 numbers below `count`, followed by `trailing` axes of size 1."""
    return engine.reshape(engine.arange(0, count, 1, None), (count, *[1] * trailing))


def places(shape: Sequence[int]) -> Tensor:
    """Each element's row-major position. Indexing it tells where the same index would write."""
    return engine.reshape(ramp(prod(shape)), shape)


def span(x: Tensor, axis: int, start: int, stop: int) -> Tensor:
    """A copy of the slices from `start` to `stop` along `axis`."""
    begin, size = [0] * x.ndim, list(x.shape)
    begin[axis], size[axis] = start, stop - start
    return engine.slice(x, begin, size)


def flat(x: Tensor) -> Tensor:
    return engine.reshape(x, -1)


def along(operator: str, x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    """`x` and `axis` counted from the front. With no axis, or no axes, `x` counts as a vector."""
    if axis is None or checked_tensor(operator, x).ndim == 0:
        x, axis = flat(checked_tensor(operator, x)), axis or 0
    return x, checked_axis(operator, x, axis)


def distinct_axes(operator: str, x: Tensor, axes: Axes) -> list[int]:
    """`axes` counted from the front, in their order. None stands for all."""
    if axes is None:
        return list(range(checked_tensor(operator, x).ndim))
    found = [checked_axis(operator, x, axis) for axis in as_list(axes)]
    if len(set(found)) != len(found):
        raise ValueError(f"For '{operator}', {axes} names an axis of shape {x.shape} twice.")
    return found


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def moved_last(x: Tensor, axes: Sequence[int]) -> Tensor:
    return engine.transpose(x, [*(axis for axis in range(x.ndim) if axis not in axes), *axes])


def with_rank(operator: str, x: Tensor, low: int, high: int | None = None) -> Tensor:
    """`x`, which must have from `low` to `high` axes."""
    rank = checked_tensor(operator, x).ndim
    if rank < low or (high is not None and rank > high):
        needed = f"at least {low}" if high is None else low if low == high else f"{low} to {high}"
        raise ValueError(f"For '{operator}', the input needs {needed} axes, not shape {x.shape}.")
    return x


def floating(operator: str, x: Tensor) -> Tensor:
    """`x`, with integers and booleans as float32."""
    return x if checked_tensor(operator, x).dtype.is_floating_point else engine.cast(x, float32)


def integral(operator: str, x: Tensor) -> Tensor:
    if checked_tensor(operator, x).dtype.is_floating_point or x.dtype is bool_:
        raise TypeError(f"For '{operator}', the elements must be integers, not {x.dtype}.")
    return x


def joint_dtype(*operands: Operand) -> DType:
    """The type that arithmetic on `operands` gives."""
    total: Any = False
    for operand in sorted(operands, key=lambda each: not isinstance(each, Tensor)):
        if isinstance(operand, Tensor | tuple | list):
            operand = operand if isinstance(operand, Tensor) else Tensor(operand)
            operand = engine.full((), 0, operand.dtype)
        total = engine.maximum(total, operand)
    dtype: DType = total.dtype
    return dtype


def promoted(*operands: Operand) -> list[Tensor]:
    """The operands as tensors of one type."""
    dtype = joint_dtype(*operands)
    return [engine.cast(operand, dtype) for operand in operands]


def joint_shape(operator: str, *shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape to which all of `shapes` broadcast."""
    result = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        if len(sizes) > 1:
            listed = " and ".join(map(str, shapes))
            raise ValueError(f"For '{operator}', shapes {listed} do not broadcast.")
        result.append(sizes.pop() if sizes else 1)
    return tuple(result)


def scanned(x: Tensor, axis: int, join: Join, runs: Tensor | None = None) -> Tensor:
    """Each slice along `axis` joined with all before it, or with those that share its `runs`.

    The reach doubles with each step, so `n` slices take `log2(n)` steps, and nothing is divided.
    """
    count, reach = x.shape[axis], 1
    while reach < count:
        later = span(x, axis, reach, count)
        joined = join(span(x, axis, 0, count - reach), later)
        if runs is not None:
            is_same = span(runs, axis, reach, count) == span(runs, axis, 0, count - reach)
            joined = engine.select(is_same, joined, later)
        x, reach = engine.concat([span(x, axis, 0, reach), joined], axis), 2 * reach
    return x if count > 1 else engine.copy(x)


def power(x: Tensor, exponent: float) -> Tensor:
    """`x ** exponent`, with slope 0 at 0 where it would be infinite."""
    safe = engine.select(x == 0, 1, x)
    raised = engine.sqrt(safe) if exponent == 0.5 else safe**exponent
    return engine.select(x == 0, 0 if exponent > 0 else inf, raised)
