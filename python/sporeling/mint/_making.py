"""Functions that make tensors, from numbers or by drawing them."""

from __future__ import annotations

from typing import Any

from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import creation, distributions, engine, random
from sporeling._operators.arguments import checked_tensor, converted, unpacked
from sporeling._operators.distributions import refuse_generator
from sporeling._operators.parts import joint_shape
from sporeling._operators.table import Shape
from sporeling.common.dtype import float32, float64, int64

__all__: list[str] = []
public = exporter(__all__, "mint")


def _placed(x: Tensor, device: str | None) -> Tensor:
    return x if device is None else engine.move_to(x, device)


@public
def zeros(size: Shape, *, dtype: object = None) -> Tensor:
    """A tensor of zeros, float32 by default."""
    return creation.zeros(size, dtype)


@public
def ones(size: Shape, *, dtype: object = None) -> Tensor:
    """A tensor of ones, float32 by default."""
    return creation.ones(size, dtype)


@public
def empty(
    *size: Shape, dtype: object = None, device: str | None = None, pin_memory: bool = False
) -> Tensor:
    """A tensor whose values are not promised, float32 by default."""
    return _placed(creation.zeros(unpacked(size), dtype), device)


@public
def empty_like(
    input: Tensor, *, dtype: object = None, device: str | None = None, pin_memory: bool = False
) -> Tensor:
    """`empty` in the shape of `input`, and by default in its type."""
    return _placed(creation.zeros_like(input, dtype=dtype), device)


@public
def linspace(
    start: Tensor | float, end: Tensor | float, steps: int, *, dtype: object = None
) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`, float32 by default."""
    return converted(creation.linspace(engine.cast(start, float64), end, steps), dtype or float32)


@public
def rand(
    *size: Shape, generator: None = None, dtype: object = None, device: str | None = None
) -> Tensor:
    """Uniform draws from [0, 1)."""
    refuse_generator("rand", generator)
    return _placed(random.rand(*size, dtype=dtype), device)


@public
def randn(
    *size: Shape, generator: None = None, dtype: object = None, device: str | None = None
) -> Tensor:
    """Normal draws with mean 0 and standard deviation 1."""
    refuse_generator("randn", generator)
    return _placed(random.randn(*size, dtype=dtype), device)


@public
def rand_like(input: Tensor, *, dtype: object = None, device: str | None = None) -> Tensor:
    """`rand` in the shape of `input`, and by default in its type."""
    return _placed(random.rand_like(input, dtype=dtype), device)


@public
def randn_like(input: Tensor, *, dtype: object = None, device: str | None = None) -> Tensor:
    """`randn` in the shape of `input`, and by default in its type."""
    return _placed(random.randn_like(input, dtype=dtype), device)


@public
def randint(
    low: Any = 0,
    high: Any = None,
    size: Shape | None = None,
    *,
    generator: None = None,
    dtype: object = None,
    device: str | None = None,
) -> Tensor:
    """Uniform draws of integers from [`low`, `high`). `randint(high, size)` starts at 0."""
    refuse_generator("randint", generator)
    if size is None:
        high, size = None, high
    bounds = (0, low) if high is None else (low, high)
    return _placed(converted(engine.randint(size, *bounds, int64, None), dtype), device)


@public
def randint_like(
    input: Tensor,
    low: int = 0,
    high: int | None = None,
    *,
    dtype: object = None,
    device: str | None = None,
) -> Tensor:
    """`randint` in the shape of `input`, and by default in its type."""
    shape = checked_tensor("randint_like", input).shape
    return randint(low, high, shape, dtype=dtype or input.dtype, device=device)


@public
def randperm(n: int, *, generator: None = None, dtype: object = int64) -> Tensor:
    """The integers below `n` in a random order."""
    refuse_generator("randperm", generator)
    return distributions.randperm(n, dtype=dtype)


@public
def normal(
    mean: Tensor | float = 0.0,
    std: Tensor | float = 1.0,
    size: Shape | None = None,
    generator: None = None,
) -> Tensor:
    """Normal draws, in the shape `size` or in that of `mean` and `std` together."""
    refuse_generator("normal", generator)
    given = [each for each in (mean, std) if isinstance(each, Tensor)]
    shape = joint_shape("normal", *(each.shape for each in given)) if size is None else size
    draws = random.normal(shape, mean, std)
    return engine.stop_gradient(converted(draws, given[0].dtype)) if given else draws


@public
def bernoulli(input: Tensor, *, generator: None = None) -> Tensor:
    """Ones with each element as the probability, else zeros."""
    return distributions.bernoulli_method(input, generator=generator)


@public
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: None = None
) -> Tensor:
    """Draws indices of a vector, or of each row, in proportion to the elements."""
    refuse_generator("multinomial", generator)
    return engine.cast(distributions.multinomial(input, num_samples, replacement), int64)
