"""Argument handling that several operators share."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any

from sporeling import _checks, _native
from sporeling._native import DType, Tensor
from sporeling._operators import engine


def optional_dtype(dtype: object) -> DType | None:
    return None if dtype is None else _native.dtype(dtype)


def converted(x: Tensor, dtype: object) -> Tensor:
    """`x` in `dtype`, or as it is for None."""
    return x if dtype is None else engine.cast(x, _native.dtype(dtype))


def widened(x: Tensor) -> Tensor:
    """`x` in float32, if it is of a narrower float type, whose sums would overflow."""
    return converted(x, "float32") if x.dtype.is_floating_point and x.itemsize < 4 else x


def unpacked(values: tuple[Any, ...]) -> Any:
    """Lets `f(2, 3)` mean `f((2, 3))`."""
    return (
        values[0] if len(values) == 1 and isinstance(values[0], tuple | list | Tensor) else values
    )


def is_integer(value: object) -> bool:
    """Whether `value` is a Python or NumPy int, which picks between a method's overloads."""
    return isinstance(value, int) or (hasattr(value, "__index__") and not hasattr(value, "__len__"))


def checked_tensor(operator: str, value: object) -> Tensor:
    """For operators that look at a tensor before the engine has checked it."""
    if not isinstance(value, Tensor):
        raise TypeError(
            f"For '{operator}', the input must be a Tensor, not {type(value).__name__}."
        )
    return value


def checked_axis(operator: str, x: Tensor, axis: int) -> int:
    """`axis` counted from the front."""
    rank = checked_tensor(operator, x).ndim
    if not is_integer(axis):
        raise TypeError(f"For '{operator}', the axis must be an int, not {type(axis).__name__}.")
    if not -rank <= axis < rank:
        raise ValueError(f"For '{operator}', axis {axis} is out of range for shape {x.shape}.")
    return int(axis) % rank


def checked_count(operator: str, name: str, value: object, low: int = 0, high: float = inf) -> int:
    """An int, which may come as a tensor of one element."""
    return _checks.integer(
        operator, name, engine.item(value) if isinstance(value, Tensor) else value, low, high
    )


def require_rank(owner: str, x: Tensor, ranks: tuple[int, ...]) -> None:
    """Refuses other ranks, and empty planes. Only the last of `ranks` has a batch axis."""
    if checked_tensor(owner, x).ndim not in ranks or 0 in x.shape[1 + (x.ndim == ranks[-1]) :]:
        raise ValueError(
            f"For '{owner}', the input needs {' or '.join(map(str, ranks))} axes, and planes that "
            f"are not empty, but has shape {x.shape}."
        )


def for_each(owner: str, name: str, value: Any, count: int) -> Sequence[Any]:
    values = value if isinstance(value, tuple | list) else [value] * count
    if len(values) != count:
        raise ValueError(f"For '{owner}', '{name}' must be one number or {count}, not {value}.")
    return values


def require_alike(operator: str, first: Tensor, *others: Tensor) -> None:
    for other in others:
        if checked_tensor(operator, first).shape != checked_tensor(operator, other).shape:
            raise ValueError(f"For '{operator}', shapes {first.shape} and {other.shape} differ.")
