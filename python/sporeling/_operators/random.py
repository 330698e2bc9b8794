"""Random draws. With no `seed`, they come from the stream that `set_seed` starts."""

from __future__ import annotations

from sporeling._native import DType, Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, optional_dtype, unpacked
from sporeling._operators.table import Shape, Table
from sporeling.common.dtype import float32, int32, int64

table = Table()


def _float_dtype(operator: str, dtype: object, default: DType = float32) -> DType:
    chosen = optional_dtype(dtype) or default
    if not chosen.is_floating_point:
        raise ValueError(f"For '{operator}', 'dtype' must be a float type, not {chosen}.")
    return chosen


def joined_seed(seed: int, seed2: int) -> int | None:
    """A primitive's two seeds as one. Two zeros mean that it has none."""
    return (seed ^ (seed2 << 31)) % 2**63 if seed or seed2 else None


@table.row(function="rand")
def rand(*size: Shape, dtype: object = None, seed: int | None = None) -> Tensor:
    """Uniform draws from [0, 1)."""
    return engine.uniform(unpacked(size), 0.0, 1.0, _float_dtype("rand", dtype), seed)


@table.row(function="randn")
def randn(*size: Shape, dtype: object = None, seed: int | None = None) -> Tensor:
    """Normal draws with mean 0 and standard deviation 1."""
    return engine.normal(unpacked(size), 0.0, 1.0, _float_dtype("randn", dtype), seed)


@table.row(function="rand_like")
def rand_like(input: Tensor, seed: int | None = None, *, dtype: object = None) -> Tensor:
    """`rand` in the shape of `input`, and by default in its type."""
    dtype = _float_dtype("rand_like", dtype, checked_tensor("rand_like", input).dtype)
    return engine.uniform(input.shape, 0.0, 1.0, dtype, seed)


@table.row(function="randn_like")
def randn_like(input: Tensor, seed: int | None = None, *, dtype: object = None) -> Tensor:
    """`randn` in the shape of `input`, and by default in its type."""
    dtype = _float_dtype("randn_like", dtype, checked_tensor("randn_like", input).dtype)
    return engine.normal(input.shape, 0.0, 1.0, dtype, seed)


@table.row(function="randint")
def randint(
    low: int, high: int, size: Shape, seed: int | None = None, *, dtype: object = None
) -> Tensor:
    """Uniform draws of integers from [`low`, `high`), int64 by default."""
    return engine.randint(size, low, high, optional_dtype(dtype) or int64, seed)


@table.row(function="standard_normal")
def standard_normal(shape: Shape, seed: int | None = None) -> Tensor:
    """Normal float32 draws with mean 0 and standard deviation 1."""
    return engine.normal(shape, 0.0, 1.0, float32, seed)


@table.row(function="normal")
def normal(
    shape: Shape, mean: Tensor | float, stddev: Tensor | float, seed: int | None = None
) -> Tensor:
    """`standard_normal(shape) * stddev + mean`."""
    if isinstance(mean, Tensor) or isinstance(stddev, Tensor):
        return standard_normal(shape, seed) * stddev + mean
    return engine.normal(shape, mean, stddev, float32, seed)


@table.row(function="uniform")
def uniform(
    shape: Shape,
    minval: Tensor | float,
    maxval: Tensor | float,
    seed: int | None = None,
    dtype: object = float32,
) -> Tensor:
    """Uniform draws from [`minval`, `maxval`), of floats or of integers as `dtype` says."""
    dtype = optional_dtype(dtype) or float32
    if not dtype.is_floating_point:
        return engine.randint(shape, int(minval), int(maxval), dtype, seed)
    if isinstance(minval, Tensor) or isinstance(maxval, Tensor):
        draws = engine.uniform(shape, 0.0, 1.0, dtype, seed)
        return engine.cast(draws * (maxval - minval) + minval, dtype)
    return engine.uniform(shape, minval, maxval, dtype, seed)


@table.row("StandardNormal", attributes="seed seed2")
def standard_normal_primitive(shape: Shape, *, seed: int = 0, seed2: int = 0) -> Tensor:
    """Normal float32 draws with mean 0 and standard deviation 1."""
    return standard_normal(shape, joined_seed(seed, seed2))


@table.row("UniformReal", attributes="seed seed2")
def uniform_real(shape: Shape, *, seed: int = 0, seed2: int = 0) -> Tensor:
    """Uniform float32 draws from [0, 1)."""
    return uniform(shape, 0.0, 1.0, joined_seed(seed, seed2))


@table.row("UniformInt", attributes="seed seed2")
def uniform_int(
    shape: Shape, minval: Tensor | int, maxval: Tensor | int, *, seed: int = 0, seed2: int = 0
) -> Tensor:
    """Uniform int32 draws from [`minval`, `maxval`)."""
    return uniform(shape, minval, maxval, joined_seed(seed, seed2), int32)
