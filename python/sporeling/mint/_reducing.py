"""Functions that reduce, order or run along an axis."""

from __future__ import annotations

from typing import Any

from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import engine, magnitudes, reductions, scans, statistics
from sporeling._operators.arguments import checked_tensor, converted
from sporeling._operators.parts import along, flat
from sporeling._operators.table import Axes
from sporeling.common.dtype import int64

__all__: list[str] = []
public = exporter(__all__, "mint")


def _add(name: str, function: Any, word: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = function.__doc__ and function.__doc__.format(word)
    globals()[name] = public(function)


def _add_plain(name: str, reduce: Any, what: str) -> None:
    def plain(input: Tensor, dim: Axes = None, keepdim: bool = False) -> Any:
        """{} over `dim`."""
        return reduce(input, dim, keepdim)

    _add(name, plain, what)


_add_plain("all", engine.all, "Whether every element is true")
_add_plain("any", engine.any, "Whether some element is true")
_add_plain("amax", engine.amax, "The largest element")
_add_plain("amin", engine.amin, "The smallest element")


def _add_extreme(name: str, adjective: str) -> None:
    reduce, pick = getattr(engine, f"a{name}"), getattr(engine, f"{name}imum")
    position, with_value = getattr(engine, f"arg{name}"), getattr(engine, f"arg_{name}_with_value")

    def extreme(input: Tensor, dim: Tensor | int | None = None, keepdim: bool = False) -> Any:
        """The {0} element; with an int, (values, indices) along it; with a tensor, of each pair."""
        if dim is None:
            return reduce(input, None, False)
        return (
            pick(input, dim) if isinstance(dim, Tensor) else with_value(input, dim, keepdim)[::-1]
        )

    def index(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        """The index of the first {} element along `dim`, or among all."""
        return position(input, dim, keepdim, int64)

    def running(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
        """The {} elements so far along `dim`, and the index of the last of each."""
        return scans.running_extreme(f"cum{name}", input, dim, name == "max")

    _add(name, extreme, adjective)
    _add(f"arg{name}", index, adjective)
    _add(f"cum{name}", running, adjective)


_add_extreme("max", "largest")
_add_extreme("min", "smallest")


def _add_moments(name: str, moments: Any, what: str) -> None:
    def with_mean(
        input: Tensor, dim: Axes = None, *, correction: int = 1, keepdim: bool = False
    ) -> Any:
        """The {} over `dim`, with the count less `correction` as the divisor, and the mean."""
        return moments(input, dim, correction, keepdim)

    def alone(
        input: Tensor, dim: Axes = None, *, correction: int = 1, keepdim: bool = False
    ) -> Any:
        """The {} over `dim`, with the count less `correction` as the divisor."""
        return moments(input, dim, correction, keepdim)[0]

    _add(f"{name}_mean", with_mean, what)
    _add(name, alone, what)


_add_moments("var", statistics.var_mean, "variance")
_add_moments("std", statistics.std_mean, "standard deviation")


@public
def mean(input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: object = None) -> Tensor:
    """The mean over `dim`, in `dtype`."""
    return engine.mean(converted(input, dtype), dim, keepdim)


@public
def prod(input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: object = None) -> Tensor:
    """The product over `dim`, in `dtype`. Without one, integers and booleans give int64."""
    return reductions.prod(input, dim, keepdim, dtype)


def _for_sums(input: Tensor, dtype: object) -> object:
    return dtype or (None if checked_tensor("sum", input).dtype.is_floating_point else int64)


@public
def nansum(
    input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: object = None
) -> Tensor:
    """The sum over `dim` of the elements that are not NaN."""
    return statistics.nansum(input, dim, keepdim, dtype=_for_sums(input, dtype))


@public
def cumsum(input: Tensor, dim: int, dtype: object = None) -> Tensor:
    """Running sums along `dim`, in `dtype`. Without one, integers and booleans give int64."""
    return engine.cumsum(converted(input, _for_sums(input, dtype)), dim)


@public
def count_nonzero(input: Tensor, dim: Axes = None) -> Tensor:
    """How many elements over `dim` are not zero."""
    return statistics.count_nonzero(input, dim, dtype=int64)


@public
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each integer from 0 up occurs, or the sum of its `weights`."""
    return statistics.occurrences(input, weights, minlength)


@public
def norm(
    input: Tensor, p: Any = "fro", dim: Axes = None, keepdim: bool = False, *, dtype: object = None
) -> Tensor:
    """The `p`-norm of the elements over `dim`, however many axes that names."""
    if p == "nuc":
        return magnitudes.matrix_norm(input, p)
    return magnitudes.vector_norm(input, 2 if p in ("fro", None) else p, dim, keepdim, dtype=dtype)


@public
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The middle element, or the lower of two. With `dim`, (values, indices) along it."""
    if dim is None:
        return statistics.median(flat(input))[0]
    return statistics.median(input, dim, keepdim)


@public
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    """The `k`th smallest elements along `dim`, counted from 1, and their indices."""
    return statistics.kthvalue(input, k, dim, keepdim)


@public
def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest elements along `dim`, and their indices."""
    values, indices = engine.topk(input, k, dim, largest)
    return values, engine.cast(indices, int64)


@public
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False
) -> tuple[Tensor, Tensor]:
    """The sorted elements and their indices. Ties keep their order, and NaN is largest."""
    values, indices = engine.sort(*along("sort", input, dim), descending)
    return engine.reshape(values, input.shape), engine.reshape(
        converted(indices, int64), input.shape
    )


@public
def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """The indices that `sort` gives."""
    return sort(input, dim, descending)[1]
