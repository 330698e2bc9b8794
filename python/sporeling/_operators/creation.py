"""Operators that make tensors from shapes and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from math import pi

from sporeling import _checks
from sporeling._native import DType, Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_count, converted, optional_dtype
from sporeling._operators.parts import floating, ramp, with_rank
from sporeling._operators.table import Operand, Shape, Table
from sporeling.common.dtype import float32, float64, int32

table = Table()


@table.row("Ones", "ones")
def ones(shape: Shape, dtype: object = None) -> Tensor:
    """A tensor of ones, float32 by default."""
    return engine.full(shape, 1, optional_dtype(dtype) or float32)


@table.row("Zeros", "zeros")
def zeros(size: Shape | None = None, dtype: object = None, *, shape: Shape | None = None) -> Tensor:
    """A tensor of zeros, float32 by default. `shape` is the older keyword for `size`."""
    return engine.full(size if shape is None else shape, 0, optional_dtype(dtype) or float32)


@table.row("FillV2", "full")
def full(size: Shape, fill_value: Tensor | float, *, dtype: object = None) -> Tensor:
    """A tensor that holds `fill_value` everywhere, by default in that value's type."""
    if isinstance(fill_value, Tensor):
        return engine.copy(engine.broadcast_to(converted(fill_value, dtype), size))
    return engine.full(size, fill_value, optional_dtype(dtype))


@table.row("Fill", "fill")
def fill(type: object, shape: Shape, value: Tensor | float) -> Tensor:
    """A tensor of the given type that holds `value` everywhere."""
    return full(shape, value, dtype=type)


@table.row("OnesLike", "ones_like", native=engine.full_like, trailing=lambda: (1, None))
def ones_like(input: Tensor, *, dtype: object = None) -> Tensor:
    """Ones in the shape of `input`, and by default in its type."""
    return engine.full_like(input, 1, optional_dtype(dtype))


@table.row("ZerosLike", "zeros_like", native=engine.full_like, trailing=lambda: (0, None))
def zeros_like(input: Tensor, *, dtype: object = None) -> Tensor:
    """Zeros in the shape of `input`, and by default in its type."""
    return engine.full_like(input, 0, optional_dtype(dtype))


@table.row(function="full_like")
def full_like(input: Tensor, fill_value: float, *, dtype: object = None) -> Tensor:
    """A new tensor of `fill_value`, in the shape of `input`, and by default in its type."""
    return engine.full_like(input, fill_value, optional_dtype(dtype))


@table.row(function="fills", method="fill fills")
def fills(x: Tensor, value: float) -> Tensor:
    """A new tensor of `value`, in the shape and the type of `x`."""
    return engine.full_like(x, value, None)


@table.row(method="new_ones")
def new_ones(self: Tensor, size: Shape, dtype: object = None) -> Tensor:
    """A tensor of ones, by default in this tensor's type."""
    return ones(size, dtype or self.dtype)


@table.row(method="new_zeros new_empty")
def new_zeros(self: Tensor, size: Shape, dtype: object = None) -> Tensor:
    """A tensor of zeros, by default in this tensor's type."""
    return zeros(size, dtype or self.dtype)


@table.row(method="new_full")
def new_full(self: Tensor, size: Shape, fill_value: float, *, dtype: object = None) -> Tensor:
    """A tensor that holds `fill_value` everywhere, by default in this tensor's type."""
    return full(size, fill_value, dtype=dtype or self.dtype)


def evenly_spaced(start: Operand, end: Operand, count: int, gaps: int) -> Tensor:
    """`count` float64 points on a first axis, of which number `gaps` would be just `end`."""
    first, last = engine.cast(start, float64), engine.cast(end, float64)
    steps = ramp(count, max(first.ndim, last.ndim))
    points = first + steps * ((last - first) / max(gaps, 1))
    return engine.select(steps == max(gaps, 1), last, points)


@table.row("LinSpace", "linspace")
def linspace(start: Tensor | float, end: Tensor | float, steps: Tensor | int) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`: float32, or in `start`'s float type."""
    count = checked_count("LinSpace", "steps", steps)
    dtype = floating("LinSpace", start).dtype if isinstance(start, Tensor) else float32
    return engine.cast(evenly_spaced(start, end, count, count - 1), dtype)


@table.row("LogSpace", "logspace", attributes="steps base dtype")
def logspace(
    start: Tensor | float,
    end: Tensor | float,
    steps: int = 10,
    base: float = 10,
    *,
    dtype: object = float32,
) -> Tensor:
    """`base` to the power of each number that `linspace` gives."""
    count = _checks.integer("LogSpace", "steps", steps, 0)
    return converted(
        engine.pow(base, evenly_spaced(start, end, count, count - 1)), dtype or float32
    )


def _add_window(name: str, default: DType, *weights: float) -> None:
    def window(window_length: int, periodic: bool = True, *, dtype: object = None) -> Tensor:
        count = _checks.integer(name, "window_length", window_length, 0)
        angles = evenly_spaced(0, 2 * pi, count, count if periodic else count - 1)
        waves = [engine.cos(angles * order) * weight for order, weight in enumerate(weights)]
        return converted(engine.add_n(waves) if count != 1 else waves[0] ** 0, dtype or default)

    window.__doc__ = f"""The sum of cosines with the weights {weights}, over one period.

    It is {default} by default. `periodic` leaves out the last point, which repeats the first.
    """
    table.row(function=name)(window)


_add_window("hann_window", float64, 0.5, -0.5)
_add_window("blackman_window", float32, 0.42, -0.5, 0.08)


@table.row(function="vander")
def vander(x: Tensor, N: int | None = None) -> Tensor:
    """A row for each element of a vector, with its powers from `N - 1` down to 0."""
    size = with_rank("vander", x, 1, 1).size
    count = size if N is None else _checks.integer("vander", "N", N, 0)
    return engine.expand_dims(x, 1) ** engine.arange(count - 1, -1, -1, x.dtype)


@table.row(function="arange")
def arange(
    start: Tensor | float = 0,
    end: Tensor | float | None = None,
    step: Tensor | float = 1,
    *,
    dtype: object = None,
) -> Tensor:
    """`start`, `start + step` and so on, short of `end`. Ints give int64, and floats float32."""
    bounds = (0, start, step) if end is None else (start, end, step)
    numbers = [engine.item(bound) if isinstance(bound, Tensor) else bound for bound in bounds]
    return engine.arange(*numbers, optional_dtype(dtype))


@table.row("Range", "range", attributes="maxlen")
def range_(
    start: Tensor | float, end: Tensor | float, step: Tensor | float, maxlen: int = 1000000
) -> Tensor:
    """`arange` with at most `maxlen` elements."""
    values = arange(start, end, step)
    if values.size > maxlen:
        raise ValueError(f"For 'Range', {values.size} elements are more than maxlen={maxlen}.")
    return values


@table.row("Eye", "eye")
def eye(n: int, m: int | None = None, dtype: object = None) -> Tensor:
    """An `n` by `m` matrix with ones on its diagonal, float32 by default."""
    n = checked_count("Eye", "n", n)
    m = n if m is None else checked_count("Eye", "m", m)
    return converted(ramp(n, 1) == ramp(m), dtype or float32)


@table.row("OneHot", "one_hot", attributes="axis", native=engine.one_hot)
def one_hot(
    indices: Tensor,
    depth: int,
    on_value: Tensor | float = 1,
    off_value: Tensor | float = 0,
    axis: int = -1,
) -> Tensor:
    """A new axis of size `depth` that is on at each index. An index outside it is off all along."""
    return engine.one_hot(indices, depth, on_value, off_value, axis)


@table.row("ScalarToTensor ScalarToArray", "scalar_to_tensor scalar_to_array")
def scalar_to_tensor(input_x: float, dtype: object = float32) -> Tensor:
    """A Python number as a tensor with no axes."""
    return engine.full((), input_x, optional_dtype(dtype))


@table.row("TupleToArray", "tuple_to_array")
def tuple_to_array(input_x: Sequence[float]) -> Tensor:
    """A tuple of numbers as a vector: int32 for ints, else float32."""
    return Tensor(input_x, int32 if all(isinstance(each, int) for each in input_x) else float32)
