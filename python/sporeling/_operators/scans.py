"""Operators that run along one axis and keep what they have met, and differences along one."""

from __future__ import annotations

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_tensor, converted, widened
from sporeling._operators.formulas import logaddexp
from sporeling._operators.parts import along, floating, ramp, scanned, span
from sporeling._operators.table import Table
from sporeling.common.dtype import bool_, int32, int64

table = Table()


@table.row("CumProd", attributes="exclusive reverse")
def cumprod_primitive(
    x: Tensor, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> Tensor:
    """Running products along `axis`: from its end with `reverse`, and from 1 with `exclusive`."""
    y, axis = along("CumProd", x, axis)
    y = engine.flip(y, axis) if reverse else y
    if exclusive and y.shape[axis]:
        ones = engine.full_like(span(y, axis, 0, 1), 1, None)
        y = engine.concat([ones, span(y, axis, 0, y.shape[axis] - 1)], axis)
    y = engine.cast(scanned(widened(y), axis, engine.mul), x.dtype)
    return engine.reshape(engine.flip(y, axis) if reverse else y, x.shape)


@table.row(function="cumprod", method=True)
def cumprod(input: Tensor, dim: int, dtype: object = None) -> Tensor:
    """Running products along `dim`, in `dtype`. Without one, integers and booleans give int64."""
    if dtype is None and not checked_tensor("cumprod", input).dtype.is_floating_point:
        dtype = int64
    return cumprod_primitive(converted(input, dtype), dim)


def running_extreme(
    operator: str, input: Tensor, axis: int, largest: bool, index_dtype: object = int64
) -> tuple[Tensor, Tensor]:
    x, axis = along(operator, input, axis)
    record = scanned(engine.stop_gradient(x), axis, engine.maximum if largest else engine.minimum)
    own = ramp(x.shape[axis], x.ndim - 1 - axis)
    holders = engine.select((x == record) | engine.isnan(x), own, 0)
    indices = scanned(holders, axis, engine.maximum)
    values = engine.reshape(engine.gather_elements(x, axis, indices), input.shape)
    return values, engine.reshape(converted(indices, index_dtype), input.shape)


@table.row("Cummax", "cummax", True, attributes="axis")
def cummax(input: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The largest elements so far along `axis`, and the int64 index of the last of each."""
    return running_extreme("Cummax", input, axis, True)


@table.row("Cummin", "cummin", True, attributes="axis")
def cummin(input: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The smallest elements so far along `axis`, and the int32 index of the last of each."""
    return running_extreme("Cummin", input, axis, False, int32)


@table.row(function="logcumsumexp", method=True)
def logcumsumexp(input: Tensor, axis: int) -> Tensor:
    """`log(cumsum(exp(input), axis))`, without overflow."""
    x, axis = along("logcumsumexp", floating("logcumsumexp", input), axis)
    return engine.reshape(engine.cast(scanned(widened(x), axis, logaddexp), x.dtype), input.shape)


def _neighbours(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    count = x.shape[axis]
    return span(x, axis, min(1, count), count), span(x, axis, 0, max(count - 1, 0))


@table.row(function="diff", method=True)
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Each slice along `axis` less the one before, `n` times over, once the ends are joined on."""
    axis = checked_axis("diff", x, axis)
    x = engine.concat([part for part in (prepend, x, append) if part is not None], axis)
    for _ in range(min(_checks.integer("diff", "n", n, 0), x.shape[axis])):
        x = (engine.not_equal if x.dtype is bool_ else engine.sub)(*_neighbours(x, axis))
    return x


@table.row(function="trapz")
def trapz(y: Tensor, x: Tensor | None = None, *, dx: float = 1.0, dim: int = -1) -> Tensor:
    """The integral along `dim` by trapezoids, between the points `x` or in steps of `dx`."""
    axis = checked_axis("trapz", y, dim)
    widths: Tensor | float = dx
    if x is not None:
        if checked_tensor("trapz", x).ndim == 1:
            x = engine.reshape(x, (x.size, *[1] * (y.ndim - 1 - axis)))
        widths = diff(x, axis=axis - y.ndim)
    heights = engine.add(*_neighbours(floating("trapz", y), axis))
    return engine.reduce_sum(heights * widths, axis - y.ndim, False) / 2
