"""Functions that make tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling import _checks, _limits
from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import arranging, creation, diagonals, engine
from sporeling._operators.arguments import unpacked
from sporeling._operators.formulas import log10
from sporeling._operators.parts import as_list, ramp
from sporeling._operators.table import Shape
from sporeling.common.dtype import float32, float64, int32
from sporeling.numpy._arrays import ArrayLike, dtype_of, in_dtype, tensor

__all__: list[str] = []
public = exporter(__all__, "numpy")


@public
def asarray(a: ArrayLike, dtype: object = None) -> Tensor:
    """`a` as a tensor. One that is a tensor of the right type is returned itself."""
    return tensor(a, dtype)


@public
def asfarray(a: ArrayLike, dtype: object = float32) -> Tensor:
    """`a` as a tensor of floats."""
    return tensor(a, dtype if dtype_of(dtype or float32).is_floating_point else float32)


@public
def array(obj: ArrayLike, dtype: object = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """`obj` as a tensor with at least `ndmin` axes, by default in storage of its own."""
    _checks.integer("array", "ndmin", ndmin, high=_limits.MOST_AXES)
    x = tensor(obj, dtype)
    x = engine.copy(x) if copy and x is obj else x
    return engine.reshape(x, (*[1] * (ndmin - x.ndim), *x.shape)) if ndmin > x.ndim else x


@public
def copy(a: ArrayLike) -> Tensor:
    """`a` in storage of its own."""
    return array(a)


@public
def full(shape: Shape, fill_value: ArrayLike, dtype: object = None) -> Tensor:
    """`fill_value` broadcast to `shape`."""
    return engine.copy(engine.broadcast_to(tensor(fill_value, dtype), shape))


@public
def full_like(
    a: ArrayLike, fill_value: ArrayLike, dtype: object = None, shape: Shape | None = None
) -> Tensor:
    """`full`, by default in the shape and the type of `a`."""
    x = tensor(a)
    return full(x.shape if shape is None else shape, fill_value, dtype or x.dtype)


def _add_constant(name: str, value: int, what: str) -> None:
    def plain(shape: Shape, dtype: object = float32) -> Tensor:
        return engine.full(shape, value, dtype_of(dtype or float32))

    def like(a: ArrayLike, dtype: object = None, shape: Shape | None = None) -> Tensor:
        x = tensor(a)
        return plain(x.shape if shape is None else shape, dtype or x.dtype)

    plain.__doc__ = f"A tensor of {what}."
    like.__doc__ = f"A tensor of {what}, by default in the shape and the type of `a`."
    for function, own in (plain, name), (like, f"{name}_like"):
        function.__name__ = function.__qualname__ = own
        globals()[own] = public(function)


_add_constant("zeros", 0, "zeros")
_add_constant("ones", 1, "ones")
_add_constant("empty", 0, "values that are not promised")


@public
def arange(
    start: float, stop: float | None = None, step: float | None = None, dtype: object = None
) -> Tensor:
    """`start`, `start + step` and so on, short of `stop`. Alone, `start` is the stop."""
    values = creation.arange(
        start, stop, 1 if step is None else step, dtype=dtype and dtype_of(dtype)
    )
    return values if dtype or values.dtype.is_floating_point else engine.cast(values, int32)


@public
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: object = None,
    axis: int = 0,
) -> Any:
    """`num` evenly spaced numbers along a new `axis`. `retstep` adds their spacing."""
    first, last = tensor(start, float64), tensor(stop, float64)
    gaps = _checks.integer("linspace", "num", num, 0) - bool(endpoint)
    points = arranging.movedim(creation.evenly_spaced(first, last, num, gaps), 0, axis)
    points = in_dtype(points, dtype or float32)
    return (points, in_dtype((last - first) / gaps, float32)) if retstep else points


@public
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: object = None,
    axis: int = 0,
) -> Tensor:
    """`base` to the power of each number that `linspace` gives."""
    exponents = linspace(start, stop, num, endpoint, dtype=float64, axis=axis)
    return in_dtype(engine.pow(base, exponents), dtype or float32)


@public
def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: object = None,
    axis: int = 0,
) -> Tensor:
    """`num` numbers from `start` to `stop`, each the same multiple of the one before."""
    first = tensor(start, float64)
    ratios = logspace(0, log10(tensor(stop, float64) / first), num, endpoint, dtype=float64)
    return in_dtype(arranging.movedim(ratios * first, 0, axis), dtype or float32)


def _offsets(owner: str, rows: int, columns: int | None) -> Tensor:
    sizes = (rows, rows if columns is None else columns)
    return diagonals.offsets(*(_checks.integer(owner, "each size", size, 0) for size in sizes))


@public
def eye(N: int, M: int | None = None, k: int = 0, dtype: object = float32) -> Tensor:
    """An `N` by `M` matrix with ones on diagonal `k`."""
    return in_dtype(_offsets("eye", N, M) == k, dtype or float32)


@public
def identity(n: int, dtype: object = float32) -> Tensor:
    """The identity matrix of `n` rows."""
    return eye(n, dtype=dtype)


@public
def tri(N: int, M: int | None = None, k: int = 0, dtype: object = float32) -> Tensor:
    """An `N` by `M` matrix with ones on diagonal `k` and below."""
    return in_dtype(_offsets("tri", N, M) <= k, dtype or float32)


def _as_matrices(m: ArrayLike) -> Tensor:
    x = tensor(m)
    return engine.broadcast_to(x, x.shape * 2) if x.ndim == 1 else x


@public
def tril(m: ArrayLike, k: int = 0) -> Tensor:
    """The matrices on the last two axes, with zeros above diagonal `k`."""
    return diagonals.tril(_as_matrices(m), k)


@public
def triu(m: ArrayLike, k: int = 0) -> Tensor:
    """The matrices on the last two axes, with zeros below diagonal `k`."""
    return diagonals.triu(_as_matrices(m), k)


def positions(mask: Tensor) -> tuple[Tensor, ...]:
    return engine.unstack(engine.cast(engine.nonzero(mask), int32), 1)


@public
def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    """The rows and the columns of an `n` by `m` matrix on diagonal `k` and below."""
    return positions(_offsets("tril_indices", n, m) <= k)


@public
def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    """The rows and the columns of an `n` by `m` matrix on diagonal `k` and above."""
    return positions(_offsets("triu_indices", n, m) >= k)


@public
def diag(v: ArrayLike, k: int = 0) -> Tensor:
    """The matrix that has a vector as diagonal `k`, or that diagonal of a matrix."""
    return diagonals.diag_method(tensor(v), k)


@public
def diagflat(v: ArrayLike, k: int = 0) -> Tensor:
    """A square matrix with all the elements as diagonal `k`."""
    return diagonals.diagflat(tensor(v), k)


@public
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Tensor:
    """A row of `N` powers for each element, by default from the highest down."""
    powers = creation.vander(tensor(x), N)
    return engine.flip(powers, 1) if increasing else powers


@public
def meshgrid(*xi: ArrayLike, sparse: bool = False, indexing: str = "xy") -> list[Tensor]:
    """Each vector spread over a grid. With `sparse`, each keeps size 1 on the others' axes."""
    vectors = [engine.reshape(tensor(x), -1) for x in xi]
    if not sparse:
        return [*arranging.meshgrid(vectors, indexing=indexing)]
    axes = list(range(len(xi)))
    if _checks.choice("meshgrid", "indexing", indexing, ("xy", "ij")) == "xy":
        axes[:2] = axes[1::-1]
    shapes = [[-1 if axis == own else 1 for axis in range(len(xi))] for own in axes]
    return [engine.copy(engine.reshape(x, shape)) for x, shape in zip(vectors, shapes, strict=True)]


@public
def indices(
    dimensions: Sequence[int], dtype: object = int32, sparse: bool = False
) -> tuple[Tensor, ...]:
    """For each axis of such a shape, every element's index along it."""
    steps = [in_dtype(ramp(size), dtype) for size in dimensions]
    return tuple(meshgrid(*steps, sparse=sparse, indexing="ij"))


@public
def rand(*shape: Shape, dtype: object = float32) -> Tensor:
    """Uniform draws from [0, 1)."""
    return engine.uniform(unpacked(shape), 0.0, 1.0, dtype_of(dtype), None)


@public
def randn(*shape: Shape, dtype: object = float32) -> Tensor:
    """Normal draws with mean 0 and standard deviation 1."""
    return engine.normal(unpacked(shape), 0.0, 1.0, dtype_of(dtype), None)


@public
def randint(
    minval: int, maxval: int | None = None, shape: Shape | None = None, dtype: object = int32
) -> Tensor:
    """Uniform draws of integers from [`minval`, `maxval`), or from 0 up to a lone `minval`."""
    bounds = (0, minval) if maxval is None else (minval, maxval)
    return engine.randint(as_list(1 if shape is None else shape), *bounds, dtype_of(dtype), None)
