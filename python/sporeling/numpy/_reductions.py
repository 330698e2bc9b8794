"""Functions that reduce an axis, run along one, or count."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan
from typing import Any

from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import engine, reductions, scans, statistics
from sporeling._operators.arguments import widened
from sporeling._operators.parts import along, flat, floating
from sporeling._operators.table import Axes
from sporeling.common.dtype import int32, uint8, uint16, uint32
from sporeling.numpy._arrays import ArrayLike, alike, dtype_of, in_dtype, tensor

__all__: list[str] = []
public = exporter(__all__, "numpy")


@public
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: object = None,
    keepdims: bool = False,
    initial: float | None = None,
) -> Tensor:
    """`initial` plus the sum over `axis`. Integers give int64."""
    return reductions.sum_method(tensor(a), axis, dtype and dtype_of(dtype), keepdims, initial)


@public
def mean(a: ArrayLike, axis: Axes = None, keepdims: bool = False, dtype: object = None) -> Tensor:
    """The mean over `axis`. Integers stay integers, unless `dtype` says otherwise."""
    return engine.mean(tensor(a, dtype), axis, keepdims)


@public
def average(
    x: ArrayLike, axis: Axes = None, weights: ArrayLike = None, returned: bool = False
) -> Any:
    """The weighted mean over `axis`. `returned` adds the sum of the weights."""
    given = floating("average", tensor(x))
    x = widened(given)
    shares = tensor(1 if weights is None else weights, x.dtype)
    if weights is not None and shares.shape != x.shape:
        if not isinstance(axis, int) or shares.shape != (x.shape[axis],):
            raise ValueError(
                f"For 'average', weights of shape {shares.shape} fit neither shape {x.shape} nor "
                f"its axis {axis}."
            )
        shares = engine.reshape(shares, (-1, *[1] * (x.ndim - 1 - axis % x.ndim)))
    total = engine.sum(engine.broadcast_to(shares, x.shape), axis, False)
    result = in_dtype(engine.sum(x * shares, axis, False) / total, given.dtype)
    return (result, in_dtype(total, given.dtype)) if returned else result


@public
def var(x: ArrayLike, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The variance over `axis`, with the count less `ddof` as the divisor."""
    return reductions.variance("var", floating("var", tensor(x)), axis, keepdims, ddof)


@public
def std(x: ArrayLike, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The square root of `var`."""
    return engine.sqrt(var(x, axis, ddof, keepdims))


def _add_extreme(name: str, adjective: str, loser: float) -> None:
    reduce: Callable[..., Tensor] = getattr(Tensor, f"a{name}")

    def extreme(
        a: ArrayLike,
        axis: Axes = None,
        keepdims: bool = False,
        initial: float | None = None,
        where: ArrayLike = True,
    ) -> Tensor:
        """The {} element over `axis`, among `initial` and those that `where` marks."""
        return reduce(tensor(a), axis, keepdims, initial=initial, where=where)

    def of_numbers(
        a: ArrayLike, axis: Axes = None, dtype: object = None, keepdims: bool = False
    ) -> Tensor:
        """The {} element over `axis` that is not NaN."""
        x = tensor(a)
        if not x.dtype.is_floating_point:
            return in_dtype(reduce(x, axis, keepdims), dtype)
        found = reduce(engine.select(engine.isnan(x), loser, x), axis, keepdims)
        has_none = engine.all(engine.isnan(x), axis, keepdims)
        return in_dtype(engine.select(has_none, nan, found), dtype)

    def index(a: ArrayLike, axis: int | None = None) -> Tensor:
        """The index of the first {} element along `axis`, or among all."""
        found: Tensor = getattr(tensor(a), f"arg{name}")(axis)
        return found

    functions: dict[str, Any] = {"a": extreme, "nan": of_numbers, "arg": index}
    for prefix, function in functions.items():
        function.__name__ = function.__qualname__ = prefix + name
        function.__doc__ = function.__doc__ and function.__doc__.format(adjective)
        globals()[prefix + name] = public(function)
    globals()[name] = extreme
    __all__.append(name)


_add_extreme("max", "largest", -inf)
_add_extreme("min", "smallest", inf)


@public
def ptp(x: ArrayLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The largest element over `axis` less the smallest."""
    return statistics.ptp(tensor(x), axis, keepdims)


@public
def sometrue(a: ArrayLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Whether some element over `axis` is true or not zero."""
    return engine.any(tensor(a), axis, keepdims)


@public
def count_nonzero(x: ArrayLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """How many elements over `axis` are not zero."""
    return statistics.count_nonzero(tensor(x), axis, keepdims)


@public
def nansum(a: ArrayLike, axis: Axes = None, dtype: object = None, keepdims: bool = False) -> Tensor:
    """The sum over `axis` of the elements that are not NaN."""
    return in_dtype(statistics.nansum(tensor(a), axis, keepdims), dtype)


@public
def nanmean(
    a: ArrayLike, axis: Axes = None, dtype: object = None, keepdims: bool = False
) -> Tensor:
    """The mean over `axis` of the elements that are not NaN, in at least float32."""
    return in_dtype(statistics.nanmean(widened(tensor(a)), axis, keepdims), dtype)


@public
def nanvar(
    a: ArrayLike, axis: Axes = None, dtype: object = None, ddof: int = 0, keepdims: bool = False
) -> Tensor:
    """The variance over `axis` of the elements that are not NaN, in at least float32."""
    x = widened(tensor(a))
    deviations = engine.select(engine.isnan(x), 0, x - nanmean(x, axis, keepdims=True))
    freedom = engine.relu(engine.sum(~engine.isnan(x), axis, keepdims) - ddof)
    return in_dtype(engine.sum(engine.square(deviations), axis, keepdims) / freedom, dtype)


@public
def nanstd(
    a: ArrayLike, axis: Axes = None, dtype: object = None, ddof: int = 0, keepdims: bool = False
) -> Tensor:
    """The square root of `nanvar`."""
    return in_dtype(engine.sqrt(nanvar(a, axis, None, ddof, keepdims)), dtype)


@public
def cumsum(a: ArrayLike, axis: int | None = None, dtype: object = None) -> Tensor:
    """Running sums along `axis`, or over all elements, in the type that `Tensor.cumsum` gives."""
    return reductions.cumsum_method(tensor(a), axis, dtype and dtype_of(dtype))


@public
def cumprod(a: ArrayLike, axis: int | None = None, dtype: object = None) -> Tensor:
    """Running products along `axis`, or over all elements. Narrow integers give 32-bit ones."""
    x = tensor(a)
    if dtype is None and x.itemsize < 4 and not x.dtype.is_floating_point:
        dtype = uint32 if x.dtype in (uint8, uint16) else int32
    return scans.cumprod_primitive(*along("cumprod", in_dtype(x, dtype), axis))


@public
def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Tensor:
    """Each slice along `axis` less the one before, `n` times over, once the ends are joined on."""
    x, axis = along("diff", tensor(a), axis)
    end = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    parts = alike(part for part in (prepend, x, append) if part is not None)
    joined = engine.concat([p if p.ndim else engine.broadcast_to(p, end) for p in parts], axis)
    return scans.diff(joined, n, axis)


@public
def trapz(y: ArrayLike, x: ArrayLike = None, dx: float = 1.0, axis: int = -1) -> Tensor:
    """The integral along `axis` by trapezoids, between the points `x` or in steps of `dx`."""
    return scans.trapz(tensor(y), None if x is None else tensor(x), dx=dx, dim=axis)


@public
def unique(x: ArrayLike, return_inverse: bool = False) -> Any:
    """The distinct elements in order of first appearance, and maybe each element's place there."""
    values, inverse = engine.unique(flat(tensor(x)))
    return (values, inverse) if return_inverse else values


@public
def argwhere(a: ArrayLike) -> Tensor:
    """The position of each element that is not zero, a row each."""
    return engine.nonzero(tensor(a))


@public
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None
) -> Tensor:
    """Where `v` would go in the sorted vector `a`, on that `side` of its equals."""
    order = None if sorter is None else tensor(sorter)
    return statistics.searchsorted_method(tensor(a), tensor(v), side, order)


@public
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Tensor:
    """The bin of each element, among rising or falling edges. With `right`, bins end closed."""
    edges, side = tensor(bins), "left" if right else "right"
    if edges.size and edges[0] > edges[-1]:
        return edges.size - searchsorted(engine.flip(edges, 0), x, side)
    return searchsorted(edges, x, side)


@public
def bincount(
    x: ArrayLike, weights: ArrayLike = None, minlength: int = 0, length: int | None = None
) -> Tensor:
    """How often each integer from 0 up occurs, or the sum of its `weights`, in `length` bins."""
    shares = None if weights is None else tensor(weights)
    counts = statistics.bincount(tensor(x), shares, minlength if length is None else length)
    return counts[:length]


@public
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: float | None = None,
    right: float | None = None,
) -> Tensor:
    """Interpolates linearly between the points (`xp`, `fp`). Outside lie `left` and `right`."""
    x, knots, values = (floating("interp", each) for each in alike([x, xp, fp]))
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError("For 'interp', 'xp' and 'fp' must be vectors of one length above 0.")
    after = engine.cast(searchsorted(knots, x, "right"), int32)
    low, high = engine.relu(after - 1), engine.minimum(after, knots.size - 1)
    share = (x - knots[low]) / engine.select(low == high, 1, knots[high] - knots[low])
    y = values[low] + engine.select((low == high) & ~engine.isnan(x), 0, share) * (
        values[high] - values[low]
    )
    y = y if left is None else engine.select(x < knots[0], left, y)
    return y if right is None else engine.select(x > knots[-1], right, y)
