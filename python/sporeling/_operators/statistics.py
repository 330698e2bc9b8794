"""Counts, ranks and moments of a tensor's elements."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite, nan
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_tensor, converted, widened
from sporeling._operators.parts import along, flat, floating, integral, promoted, with_rank
from sporeling._operators.reductions import variance
from sporeling._operators.table import Axes, Operand, Table
from sporeling.common.dtype import float32, float64, int32, int64

table = Table()


@table.row(function="count_nonzero", method=True)
def count_nonzero(
    x: Tensor, axis: Axes = (), keep_dims: bool = False, dtype: object = int32, *, dim: Axes = None
) -> Tensor:
    """How many elements over `axis` are not zero."""
    counts = engine.sum(engine.not_equal(x, False), axis if dim is None else dim, keep_dims)
    return converted(counts, dtype or int32)


@table.row(function="is_nonzero")
def is_nonzero(input: Tensor) -> bool:
    """Whether the only element is not zero."""
    return bool(checked_tensor("is_nonzero", input))


@table.row("FloatStatus")
def float_status(x: Tensor) -> Tensor:
    """A float32 vector of one element: 1 if `x` holds an infinity or NaN, else 0."""
    return engine.reshape(engine.cast(engine.any(~engine.isfinite(x), None, False), float32), (1,))


@table.row("EqualCount")
def equal_count(x: Tensor, y: Tensor) -> Tensor:
    """How many elements are equal, as a vector of one element in the type of `x`."""
    return engine.reshape(engine.cast(engine.sum(engine.equal(x, y), None, False), x.dtype), (1,))


@table.row(function="aminmax", method=True)
def aminmax(input: Tensor, *, axis: Axes = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """The smallest and the largest elements over `axis`."""
    return engine.amin(input, axis, keepdims), engine.amax(input, axis, keepdims)


@table.row(method="ptp")
def ptp(self: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The largest element over `axis` less the smallest."""
    return engine.amax(self, axis, keepdims) - engine.amin(self, axis, keepdims)


@table.row(function="nansum", method=True)
def nansum(
    input: Tensor,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    dtype: object = None,
    dim: Axes = None,
    keepdim: bool = False,
) -> Tensor:
    """The sum over `axis` of the elements that are not NaN, in `dtype` or the input's type."""
    numbers = converted(engine.select(engine.isnan(input), 0, input), dtype)
    return engine.reduce_sum(numbers, axis if dim is None else dim, keepdims or keepdim)


@table.row(function="nanmean", method=True)
def nanmean(
    input: Tensor, axis: Axes = None, keepdims: bool = False, *, dtype: object = None
) -> Tensor:
    """The mean over `axis` of the elements that are not NaN."""
    x = floating("nanmean", input)
    mean = nansum(widened(x), axis, keepdims) / engine.sum(~engine.isnan(x), axis, keepdims)
    return converted(mean, dtype or x.dtype)


@table.row(function="var_mean")
def var_mean(
    input: Tensor, axis: Axes = None, ddof: int = 0, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    """The variance over `axis`, with the count less `ddof` as the divisor, and the mean."""
    return variance("var_mean", input, axis, keepdims, ddof), engine.mean(input, axis, keepdims)


@table.row(function="std_mean")
def std_mean(
    input: Tensor, axis: Axes = None, ddof: int = 0, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    """The square root of the variance that `var_mean` gives, and the mean."""
    spread, mean = var_mean(input, axis, ddof, keepdims)
    return engine.sqrt(spread), mean


@table.row("ReduceStd", attributes="axis unbiased keep_dims")
def reduce_std(
    input_x: Tensor, *, axis: Axes = (), unbiased: bool = True, keep_dims: bool = False
) -> tuple[Tensor, Tensor]:
    """The standard deviation over `axis`, and the mean."""
    return std_mean(input_x, axis, unbiased, keep_dims)


@table.row(function="cov", method=True)
def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """The covariances of the rows. `fweights` counts each column, and `aweights` weighs it."""
    x = floating("cov", with_rank("cov", input, 1, 2))
    counts, shares = (
        engine.full(x.shape[-1:], 1, x.dtype) if given is None else engine.cast(given, x.dtype)
        for given in (fweights, aweights)
    )
    weights = counts * shares
    total = engine.reduce_sum(weights, None, False)
    centred = x - engine.reduce_sum(x * weights, -1, True) / total
    freedom = total - correction * engine.reduce_sum(weights * shares, None, False) / total
    products = engine.matmul(centred * weights, engine.transpose(centred, None))
    return engine.squeeze(products / engine.relu(freedom), ())


def _ranked(x: Tensor, axis: int, ranks: Tensor, keep: bool) -> tuple[Tensor, Tensor]:
    """The elements that sorting would put at `ranks`, and their indices."""
    indices = engine.gather_elements(engine.argsort(x, axis, False), axis, ranks)
    values, indices = engine.gather_elements(x, axis, indices), engine.cast(indices, int64)
    if keep:
        return values, indices
    return engine.squeeze(values, axis), engine.squeeze(indices, axis)


def _numbers_along(operator: str, input: Tensor, axis: int | None) -> tuple[Tensor, int, Tensor]:
    """What `along` gives, and how many elements of each line are not NaN."""
    x, axis = along(operator, input, axis)
    if not x.shape[axis]:
        raise ValueError(f"For '{operator}', axis {axis} of shape {x.shape} has no elements.")
    return x, axis, engine.sum(~engine.isnan(x), axis, True)


@table.row(function="median", method=True)
def median(
    input: Tensor,
    axis: int = -1,
    keepdims: bool = False,
    *,
    dim: int | None = None,
    keepdim: bool = False,
) -> tuple[Tensor, Tensor]:
    """The middle elements along `axis`, or the lower of two, and their indices. NaN wins."""
    x, axis, counts = _numbers_along("median", input, axis if dim is None else dim)
    ranks = engine.select(counts < x.shape[axis], counts, (counts - 1) // 2)
    return _ranked(x, axis, ranks, (keepdims or keepdim) and input.ndim > 0)


@table.row(function="nanmedian", method=True)
def nanmedian(input: Tensor, axis: int = -1, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """`median` of the elements that are not NaN."""
    x, axis, counts = _numbers_along("nanmedian", input, axis)
    return _ranked(x, axis, engine.relu(counts - 1) // 2, keepdims and input.ndim > 0)


@table.row(method="kthvalue")
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    """The `k`th smallest elements along `dim`, counted from 1, and their indices."""
    x, axis, counts = _numbers_along("kthvalue", input, dim)
    rank = _checks.integer("kthvalue", "k", k, 1, x.shape[axis]) - 1
    return _ranked(x, axis, engine.full_like(counts, rank, None), keepdim and input.ndim > 0)


def _add_quantile(name: str, skips_nan: bool, which: str) -> None:
    def quantile(
        input: Tensor, q: Tensor | float, axis: int | None = None, keepdims: bool = False
    ) -> Tensor:
        shares = with_rank(name, engine.cast(q, float64), 0, 1)
        if not engine.all((shares >= 0) & (shares <= 1), None, False):
            raise ValueError(f"For '{name}', 'q' must lie in [0, 1].")
        x, at, counts = _numbers_along(name, floating(name, input), axis)
        ranks = engine.reshape(shares, (-1, *[1] * (x.ndim - 1 - at))) * engine.relu(counts - 1)
        ordered = engine.sort(x, at, False)[0]
        low, high = (
            engine.gather_elements(ordered, at, engine.cast(rounded(ranks), int64))
            for rounded in (engine.floor, engine.ceil)
        )
        gap = engine.select(engine.isinf(low) & (low == high), 0, high - low)
        y = low + gap * engine.cast(ranks - engine.floor(ranks), x.dtype)
        y = y if skips_nan else engine.select(counts < x.shape[at], nan, y)
        y = engine.transpose(y, [at, *(other for other in range(x.ndim) if other != at)])
        kept = [1 if axis is None or other == at else n for other, n in enumerate(input.shape)]
        return engine.reshape(y, (*shares.shape, *(kept if keepdims else y.shape[1:])))

    quantile.__doc__ = f"""The values below which the shares `q` of {which} along `axis` lie.

    They are interpolated linearly. A vector `q` adds a first axis.
    """
    table.row(function=name, method=True)(quantile)


_add_quantile("quantile", False, "the elements")
_add_quantile("nanquantile", True, "the elements other than NaN")


def counted(bins: Tensor, count: int, weights: Tensor | None = None) -> Tensor:
    """The sum of the weights, or the int64 count, in each bin. Negative bins are left out."""
    weights = engine.full(bins.shape, 1, int64) if weights is None else weights
    return engine.segment_sum(weights, bins, count) if count else flat(weights)[:0]


def occurrences(input: Tensor, weights: Tensor | None, minlength: int) -> Tensor:
    x = with_rank("bincount", integral("bincount", input), 1, 1)
    if x.size and engine.amin(x, None, False) < 0:
        raise ValueError("For 'bincount', the elements must not be negative.")
    count = int(engine.amax(x, None, False)) + 1 if x.size else 0
    return counted(x, max(count, _checks.integer("bincount", "minlength", minlength, 0)), weights)


@table.row(function="bincount", method=True)
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each integer from 0 up occurs, as float32, or the sum of its `weights`."""
    return floating("bincount", occurrences(input, weights, minlength))


@table.row(function="histc", method=True)
def histc(input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0) -> Tensor:
    """The counts in equal bins from `min` to `max`, or if those are equal, over all elements."""
    _checks.integer("histc", "bins", bins, 1)
    if not (isfinite(min) and isfinite(max) and min <= max):
        raise ValueError(f"For 'histc', 'min' {min} and 'max' {max} must be a finite range.")
    x = engine.cast(engine.stop_gradient(flat(input)), float64)
    low, high = engine.cast(min, float64), engine.cast(max, float64)
    if min == max and x.size:
        if not engine.all(engine.isfinite(x), None, False):
            raise ValueError("For 'histc', elements that are not finite need 'min' and 'max'.")
        low, high = aminmax(x)
        low, high = low - (low == high), high + (low == high)
    chosen = engine.minimum(engine.cast((x - low) * bins / (high - low), int64), bins - 1)
    counts = counted(engine.select((x >= low) & (x <= high), chosen, -1), bins)
    return engine.cast(counts, input.dtype)


@table.row(function="searchsorted")
def searchsorted(
    sorted_sequence: Tensor,
    values: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the sorted last axis: before its equals, or `right` after them.

    The leading axes of both must be equal, unless the sequence is a vector.
    """
    if _checks.choice("searchsorted", "side", side, (None, "left", "right")) == "left" and right:
        raise ValueError("For 'searchsorted', side='left' contradicts right=True.")
    keys, x = promoted(with_rank("searchsorted", sorted_sequence, 1), values)
    keys = keys if sorter is None else engine.gather_elements(keys, -1, sorter)
    *batch, count = keys.shape
    if batch and (x.ndim, x.shape[:-1]) != (keys.ndim, tuple(batch)):
        raise ValueError(
            f"For 'searchsorted', shapes {keys.shape} and {x.shape} differ before the last axis."
        )
    sought = x if batch else flat(x)
    found = engine.full(sought.shape, 0, int64)
    for bit in reversed(range(count.bit_length())):
        tried = found + 2**bit
        key = engine.gather_elements(keys, -1, engine.minimum(tried, count) - 1)
        if right or side == "right":
            is_before = (key <= sought) | engine.isnan(sought)
        else:
            is_before = (key < sought) | (engine.isnan(sought) & ~engine.isnan(key))
        found = engine.select(is_before & (tried <= count), tried, found)
    return engine.reshape(engine.cast(found, int32 if out_int32 else int64), x.shape)


@table.row(method="searchsorted")
def searchsorted_method(
    self: Tensor, v: Operand, side: str = "left", sorter: Tensor | None = None
) -> Tensor:
    """The int32 places where `v` would go in this sorted vector."""
    return searchsorted(self, v, out_int32=True, side=side, sorter=sorter)


@table.row(function="bucketize")
def bucketize(
    input: Tensor, boundaries: Tensor | Sequence[float], *, right: bool = False
) -> Tensor:
    """How many of the sorted `boundaries` each element exceeds, or with `right` reaches."""
    edges = engine.cast(boundaries, floating("bucketize", input).dtype)
    return searchsorted(edges, input, right=right, out_int32=True)


@table.row("Bucketize", attributes="boundaries")
def bucketize_primitive(input: Tensor, *, boundaries: Sequence[float]) -> Tensor:
    """How many of the sorted `boundaries` each element reaches."""
    return bucketize(input, boundaries, right=True)


@table.row(
    "UniqueConsecutive", "unique_consecutive", True, attributes="return_inverse return_counts dim"
)
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """One of each run of equal elements, or of equal slices along `dim`.

    The flags add which run each belongs to, and the runs' lengths.
    """
    x, axis = along("UniqueConsecutive", input, dim)
    lines = engine.swapaxes(x, 0, axis)
    changes = lines[1:] != lines[:-1]
    changes = engine.any(changes, [*range(1, x.ndim)], False) if x.ndim > 1 else changes
    starts = engine.concat([engine.full((min(len(lines), 1),), True, None), changes], 0)
    values = engine.gather(x, flat(engine.nonzero(starts)), axis)
    runs = engine.cumsum(starts, 0) - 1
    results = [values]
    if return_inverse:
        results.append(engine.reshape(runs, input.shape) if dim is None else runs)
    if return_counts:
        results.append(counted(runs, values.shape[axis]))
    return tuple(results) if len(results) > 1 else values


@table.row(method="unique")
def sorted_unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, in rising order.

    The flags add each one's place among them, and how often they occur.
    """
    x, axis = along("unique", input, dim)
    lines = engine.swapaxes(x, 0, checked_axis("unique", x, axis))
    order = engine.arange(0, len(lines), 1, None)
    keys = engine.flatten(engine.expand_dims(lines, -1), 1, -1)
    for key in reversed(engine.unstack(keys, 1)):  # Each stable sort keeps the later keys' order.
        order = engine.gather(order, engine.argsort(engine.gather(key, order, 0), 0, False), 0)
    values, runs, counts = unique_consecutive(engine.gather(x, order, axis), True, True, axis)
    results = [values]
    if return_inverse:
        inverse = engine.tensor_scatter_update(runs, engine.expand_dims(order, 1), runs)
        results.append(engine.reshape(inverse, input.shape) if dim is None else inverse)
    if return_counts:
        results.append(counts)
    return tuple(results) if len(results) > 1 else values
