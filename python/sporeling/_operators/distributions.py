"""Draws of choices, orders and further distributions, made from uniform and normal ones."""

from __future__ import annotations

from math import erf, inf, sqrt

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_count, checked_tensor, converted, optional_dtype
from sporeling._operators.parts import joint_shape, with_rank
from sporeling._operators.random import joined_seed
from sporeling._operators.special import erfinv
from sporeling._operators.statistics import searchsorted
from sporeling._operators.table import Shape, Table
from sporeling.common.dtype import bool_, float32, float64, int32, int64

table = Table()

# Each round accepts over 95 % of the gamma candidates, so under 1e-15 are left after these.
_GAMMA_ROUNDS = 12


def refuse_generator(operator: str, generator: object) -> None:
    if generator is not None:
        raise _checks.unsupported(operator, "generator", generator)


def _unit(shape: Shape, seed: int | None) -> Tensor:
    return engine.uniform(shape, 0.0, 1.0, float64, seed)


def _exponential(shape: Shape, seed: int | None) -> Tensor:
    """Draws with mean 1 that are above 0, so that their logarithms are finite."""
    return engine.maximum(-engine.log1p(-_unit(shape, seed)), 1e-300)


@table.row(function="randperm")
def randperm(n: Tensor | int, seed: int = 0, offset: int = 0, dtype: object = int64) -> Tensor:
    """The integers below `n` in a random order."""
    count = checked_count("randperm", "n", n)
    keys = _unit((count,), None if seed == -1 else joined_seed(seed, offset))
    return converted(engine.argsort(keys, 0, False), dtype or int64)


@table.row(function="shuffle")
def shuffle(x: Tensor, seed: int | None = None) -> Tensor:
    """The slices along axis 0 in a random order."""
    keys = _unit(with_rank("shuffle", x, 1).shape[:1], seed)
    return engine.gather(x, engine.argsort(keys, 0, False), 0)


@table.row(function="randint_like")
def randint_like(
    input: Tensor, low: int, high: int, seed: int | None = None, *, dtype: object = None
) -> Tensor:
    """`randint` in the shape of `input`, and by default in its type."""
    shape = checked_tensor("randint_like", input).shape
    return converted(engine.randint(shape, low, high, int64, seed), dtype or input.dtype)


@table.row(function="bernoulli")
def bernoulli(input: Tensor, p: Tensor | float = 0.5, seed: int | None = None) -> Tensor:
    """Ones with probability `p`, else zeros, in the shape and the type of `input`."""
    chances = engine.cast(p, float64)
    if not engine.all((chances >= 0) & (chances <= 1), None, False):
        raise ValueError("For 'bernoulli', each probability must lie in [0, 1].")
    shape = checked_tensor("bernoulli", input).shape
    return engine.cast(_unit(shape, seed) < engine.broadcast_to(chances, shape), input.dtype)


@table.row(method="bernoulli")
def bernoulli_method(input: Tensor, *, generator: None = None) -> Tensor:
    """Ones with each element as the probability, else zeros."""
    refuse_generator("bernoulli", generator)
    return bernoulli(input, input)


@table.row(function="multinomial", method=True)
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = True, seed: int | None = None
) -> Tensor:
    """Draws int32 indices of a vector, or of each row, in proportion to the elements."""
    weights = engine.cast(engine.stop_gradient(with_rank("multinomial", input, 1, 2)), float64)
    count = _checks.integer("multinomial", "num_samples", num_samples, 1)
    needed = 1 if _checks.instance("multinomial", "replacement", replacement, bool) else count
    is_valid = engine.all(engine.isfinite(weights) & (weights >= 0), -1, False)
    if not engine.all(is_valid & (engine.sum(weights > 0, -1, False) >= needed), None, False):
        raise ValueError(
            "For 'multinomial', the weights must be finite and not negative, and at least "
            f"{needed} of each row must be above 0."
        )
    if not replacement:  # The first arrivals of a race, in which each weight is a rate.
        times = engine.log(_exponential(weights.shape, seed)) - engine.log(weights)
        return engine.topk(times, count, -1, False)[1]
    bounds = engine.cumsum(weights, -1)
    draws = _unit((*weights.shape[:-1], count), seed)
    return searchsorted(bounds / bounds[..., -1:], draws, right=True, out_int32=True)


@table.row("Multinomial", attributes="seed seed2 dtype")
def multinomial_primitive(
    x: Tensor, num_samples: int, *, seed: int = 0, seed2: int = 0, dtype: object = int32
) -> Tensor:
    """`multinomial` with replacement."""
    return converted(multinomial(x, num_samples, True, joined_seed(seed, seed2)), dtype)


@table.row("RandomCategorical", "random_categorical", True, attributes="dtype")
def random_categorical(
    logits: Tensor, num_sample: int, seed: int = 0, dtype: object = int64
) -> Tensor:
    """Draws indices of each row, with the row's softmax as their probabilities."""
    chances = engine.softmax(engine.cast(logits, float64), -1)
    return converted(multinomial(chances, num_sample, True, seed or None), dtype)


@table.row(function="standard_laplace")
def standard_laplace(shape: Shape, seed: int | None = None) -> Tensor:
    """Float32 draws with density `exp(-abs(x)) / 2`."""
    return engine.cast(_exponential(shape, seed) - _exponential(shape, seed), float32)


@table.row(function="laplace")
def laplace(
    shape: Shape, mean: Tensor | float, lambda_param: Tensor | float, seed: int | None = None
) -> Tensor:
    """`standard_laplace(shape) * lambda_param + mean`."""
    return standard_laplace(shape, seed) * lambda_param + mean


@table.row(function="gamma")
def gamma(shape: tuple[int, ...], alpha: Tensor, beta: Tensor, seed: int | None = None) -> Tensor:
    """Float32 draws from the gamma distribution of shape `alpha` and scale `beta`."""
    order, scale = (engine.stop_gradient(engine.cast(each, float64)) for each in (alpha, beta))
    if not engine.all((order > 0) & (scale > 0), None, False):
        raise ValueError("For 'gamma', 'alpha' and 'beta' must be above 0.")
    shape = joint_shape("gamma", shape, order.shape, scale.shape)
    # Marsaglia and Tsang's method draws for `alpha + 1`, and a power of a uniform draw lowers that.
    centre, cubes = order + 2 / 3, engine.full(shape, 1, float64)
    for _ in range(_GAMMA_ROUNDS):
        z = engine.normal(shape, 0.0, 1.0, float64, seed)
        cube = (1 + z * engine.rsqrt(9 * centre)) ** 3
        slack = engine.square(z) / 2 + centre * (1 - cube + engine.log(cube))
        cubes = engine.select(-_exponential(shape, seed) < slack, cube, cubes)
    lowering = engine.exp(-_exponential(shape, seed) / order)
    return engine.cast(centre * cubes * lowering * scale, float32)


@table.row("TruncatedNormal", attributes="dtype seed seed2")
def truncated_normal(
    shape: Tensor | Shape, *, dtype: object = float32, seed: int = 0, seed2: int = 0
) -> Tensor:
    """Standard normal draws that lie within 2 of zero."""
    reach = erf(sqrt(2))
    shares = engine.uniform(shape, -reach, reach, float32, joined_seed(seed, seed2))
    return converted(erfinv(shares) * sqrt(2), optional_dtype(dtype))


@table.row(method="uniform_")
def uniform_(self: Tensor, from_: float = 0, to: float = 1, *, generator: None = None) -> Tensor:
    """Fills this tensor with uniform draws from [`from_`, `to`)."""
    refuse_generator("uniform_", generator)
    return engine.assign(self, engine.uniform(self.shape, from_, to, self.dtype, None))


@table.row(method="normal_")
def normal_(self: Tensor, mean: float = 0, std: float = 1, *, generator: None = None) -> Tensor:
    """Fills this tensor with normal draws."""
    refuse_generator("normal_", generator)
    return engine.assign(self, engine.normal(self.shape, mean, std, self.dtype, None))


@table.row(method="bernoulli_")
def bernoulli_(self: Tensor, p: Tensor | float = 0.5, *, generator: None = None) -> Tensor:
    """Fills this tensor with ones with probability `p`, else zeros."""
    refuse_generator("bernoulli_", generator)
    return engine.assign(self, bernoulli(self, p))


@table.row(method="exponential_")
def exponential_(self: Tensor, lambd: float = 1, *, generator: None = None) -> Tensor:
    """Fills this tensor with exponential draws at the rate `lambd`."""
    refuse_generator("exponential_", generator)
    rate = _checks.number("exponential_", "lambd", lambd, 0, inf, exclusive=True)
    return engine.assign(self, _exponential(self.shape, None) / rate)


@table.row(method="random_")
def random_(
    self: Tensor, from_: int = 0, to: int | None = None, *, generator: None = None
) -> Tensor:
    """Fills this tensor with integers from [`from_`, `to`), by default all that it can hold."""
    refuse_generator("random_", generator)
    if to is None:
        digits = {"Float16": 11, "BFloat16": 8, "Float32": 24, "Float64": 53}
        bits = 1 if self.dtype is bool_ else 8 * self.itemsize - self.dtype.is_signed
        to = min(2 ** digits.get(str(self.dtype), bits), 2**63 - 1)
    return engine.assign(self, engine.randint(self.shape, from_, to, int64, None))
