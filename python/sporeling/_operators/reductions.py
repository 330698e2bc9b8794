"""Operators that reduce axes. An axis of None or `()` means all of them.

Methods take both of MindSpore's spellings: `axis` and `keepdims`, or `dim` and `keepdim`.
"""

from __future__ import annotations

from collections.abc import Callable

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, converted, is_integer
from sporeling._operators.table import Axes, Operand, Table
from sporeling.common.dtype import bool_, int8, int16, int32, int64, uint8

table = Table()


def _reduce_primitive(native: Callable[..., Tensor], name: str, function: str, doc: str) -> None:
    def reduce(x: Tensor, axis: Axes = (), *, keep_dims: bool = False) -> Tensor:
        return native(x, axis, keep_dims)

    reduce.__doc__ = f"{doc} over `axis`. With `keep_dims`, those axes stay, with size 1."
    table.row(name, function, attributes="keep_dims", native=native)(reduce)


_reduce_primitive(engine.mean, "ReduceMean", "reduce_mean", "The mean")
_reduce_primitive(engine.prod, "ReduceProd", "", "The product")
_reduce_primitive(engine.amax, "ReduceMax", "reduce_max", "The largest element")
_reduce_primitive(engine.amin, "ReduceMin", "reduce_min", "The smallest element")
_reduce_primitive(engine.all, "ReduceAll", "", "Whether every element is true")
_reduce_primitive(engine.any, "ReduceAny", "", "Whether some element is true")


@table.row(
    "ReduceSum",
    "reduce_sum",
    attributes="keep_dims skip_mode",
    native=engine.reduce_sum,
    trailing=lambda keep_dims, skip_mode: None if skip_mode else (keep_dims,),
)
def reduce_sum(
    x: Tensor, axis: Axes = (), *, keep_dims: bool = False, skip_mode: bool = False
) -> Tensor:
    """The sum over `axis`, in the type of `x`. With `skip_mode`, an empty `axis` sums nothing."""
    if skip_mode and isinstance(axis, tuple | list) and not axis:
        return x
    return engine.reduce_sum(x, axis, keep_dims)


@table.row(function="sum")
def sum_(input: Tensor, dim: Axes = None, keepdim: bool = False, *, dtype: object = None) -> Tensor:
    """The sum over `dim`, in `dtype`. Without one, integers and booleans give int64."""
    if dtype is None:
        return engine.sum(input, dim, keepdim)
    return engine.reduce_sum(converted(input, dtype), dim, keepdim)


@table.row(method="sum")
def sum_method(
    self: Tensor,
    axis: Axes = None,
    dtype: object = None,
    keepdims: bool = False,
    initial: float | None = None,
    *,
    dim: Axes = None,
    keepdim: bool = False,
) -> Tensor:
    """`initial` plus the sum over `axis`. A bool in second place is `keepdim`."""
    axis = axis if dim is None else dim
    if dtype is None and initial is None:
        return engine.sum(self, axis, keepdims or keepdim)
    if isinstance(dtype, bool):
        return sum_method(self, axis, None, dtype, initial)
    total = sum_(self, axis, keepdims or keepdim, dtype=dtype)
    return total if initial is None else total + initial


@table.row(function="mean", method=True)
def mean(
    x: Tensor,
    axis: Axes = None,
    keep_dims: bool = False,
    *,
    dim: Axes = None,
    keepdim: bool = False,
    dtype: object = None,
) -> Tensor:
    """The mean over `axis`, in `dtype`. Without one, integers stay integers."""
    x = x if dtype is None else converted(x, dtype)
    return engine.mean(x, axis if dim is None else dim, keep_dims or keepdim)


@table.row(function="prod", method=True)
def prod(
    input: Tensor,
    axis: Axes = None,
    keep_dims: bool = False,
    dtype: object = None,
    *,
    dim: Axes = None,
    keepdim: bool = False,
) -> Tensor:
    """The product over `axis`, in `dtype`. Without one, integers and booleans give int64."""
    if dtype is None and not checked_tensor("prod", input).dtype.is_floating_point:
        dtype = int64
    return engine.prod(converted(input, dtype), axis if dim is None else dim, keep_dims or keepdim)


def _truth(native: Callable[..., Tensor], name: str, doc: str) -> None:
    def reduce(
        input: Tensor,
        axis: Axes = None,
        keep_dims: bool = False,
        *,
        dim: Axes = None,
        keepdim: bool = False,
    ) -> Tensor:
        return native(input, axis if dim is None else dim, keep_dims or keepdim)

    reduce.__doc__ = doc
    table.row(function=name, method=True)(reduce)


_truth(engine.all, "all", "Whether every element over `axis` is true or not zero.")
_truth(engine.any, "any", "Whether some element over `axis` is true or not zero.")


@table.row(function="logsumexp", method=True)
def logsumexp(
    input: Tensor,
    dim: Axes = None,
    keepdim: bool = False,
    *,
    axis: Axes = None,
    keep_dims: bool = False,
) -> Tensor:
    """`log(sum(exp(input)))` over `dim`, without overflow."""
    return engine.logsumexp(input, axis if dim is None else dim, keep_dims or keepdim)


def variance(operator: str, x: Tensor, axis: Axes, keepdims: bool, ddof: int) -> Tensor:
    """A bool `ddof` counts as an int. A fraction is refused, since the engine would drop it."""
    ddof = int(ddof) if isinstance(ddof, bool) else _checks.integer(operator, "ddof", ddof)
    return engine.var(x, axis, keepdims, ddof)


def _spread(name: str, what: str, dim_ddof: int, finish: Callable[[Tensor], Tensor]) -> None:
    def spread(
        input: Tensor,
        axis: Axes = None,
        ddof: int | None = None,
        keepdims: bool = False,
        *,
        dim: Axes = None,
        correction: int | None = None,
        keepdim: bool | None = None,
    ) -> Tensor:
        if correction is not None:
            ddof = correction
        elif ddof is None:
            ddof = 0 if dim is None and keepdim is None else dim_ddof
        axis = axis if dim is None else dim
        return finish(variance(name, input, axis, keepdims or bool(keepdim), ddof))

    spread.__doc__ = f"""The {what} over `axis`, with the count less `ddof` as the divisor.

    `correction` means `ddof`. It is 0 by default, and {dim_ddof} when `dim` or `keepdim` is used.
    """
    table.row(function=name, method=True)(spread)


_spread("var", "variance", 1, lambda x: x)
_spread("std", "standard deviation", 0, engine.sqrt)


def _extreme(
    name: str,
    adjective: str,
    reduce: Callable[..., Tensor],
    pick: Callable[..., Tensor],
    position: Callable[..., Tensor],
    with_value: Callable[..., tuple[Tensor, ...]],
    index_dtype: object,
) -> None:
    """Adds the rows that `max` and `min` each have."""

    def masked(x: Tensor, initial: float | None, where: Operand | None) -> Tensor:
        if where is None or where is True:
            return x
        if initial is None:
            raise ValueError(f"For '{name}', 'where' needs 'initial' as well.")
        return engine.select(where, x, initial)

    def values(
        input: Tensor,
        axis: Axes = None,
        keepdims: bool = False,
        *,
        initial: float | None = None,
        where: Operand | None = None,
    ) -> Tensor:
        """The {} element over `axis`, among `initial` and those that `where` marks."""
        found = reduce(input if where is None else masked(input, initial, where), axis, keepdims)
        return found if initial is None else pick(found, initial)

    def values_and_indices(
        input: Tensor,
        axis: Axes = None,
        keepdims: bool = False,
        *,
        initial: float | None = None,
        where: Operand | None = None,
        keep_dims: bool | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The {} elements along `axis`, and their indices. With no axis, the index is 0.

        `keep_dims` selects MindSpore 1.x's form: (indices, values), along axis 0 by default.
        """
        if keep_dims is not None:
            pair = values_and_indices(input, axis or 0, keep_dims, initial=initial, where=where)
            return pair[1], pair[0]
        if axis is None:
            return values(input, initial=initial, where=where), engine.full((), 0, int64)
        indices, found = with_value(masked(input, initial, where), axis, keepdims)
        return found if initial is None else pick(found, initial), indices

    def method(
        self: Tensor,
        dim: Axes = None,
        keepdim: bool = False,
        *,
        axis: Axes = None,
        keepdims: bool = False,
        initial: float | None = None,
        where: Operand | None = None,
        return_indices: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """The {} element. An int `dim` gives (values, indices), and `axis=` gives values alone."""
        form = values_and_indices if return_indices or is_integer(dim) else values
        axis = axis if dim is None else dim
        return form(self, axis, keepdim or keepdims, initial=initial, where=where)

    def indices(
        input: Tensor,
        axis: int | None = None,
        keepdims: bool = False,
        *,
        dim: int | None = None,
        keepdim: bool = False,
    ) -> Tensor:
        """The index of the first {} element along `axis`, or in the flattened tensor."""
        return position(input, axis if dim is None else dim, keepdims or keepdim, index_dtype)

    def index_primitive(input_x: Tensor, *, axis: int = -1, output_type: object = int32) -> Tensor:
        """The index of the first {} element along `axis`."""
        return position(input_x, axis, False, output_type)

    def pair_primitive(
        input: Tensor, *, axis: int = 0, keep_dims: bool = False
    ) -> tuple[Tensor, ...]:
        """The indices of the {} elements along `axis`, then those elements."""
        return with_value(input, axis, keep_dims)

    def pair_method(
        self: Tensor, axis: int | None = 0, keep_dims: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The {} elements along `axis`, then their indices."""
        return values_and_indices(self, axis, keep_dims)

    forms = (
        values,
        values_and_indices,
        method,
        indices,
        index_primitive,
        pair_primitive,
        pair_method,
    )
    for body in forms:
        body.__doc__ = body.__doc__ and body.__doc__.format(adjective)
    table.row(function=f"a{name}", method=True)(values)
    table.row(function=name)(values_and_indices)
    table.row(method=name)(method)
    table.row(method=f"arg{name}_with_value")(pair_method)
    table.row(function=f"arg{name}", method=True)(indices)
    table.row(
        f"Arg{name}",
        attributes="axis output_type",
        native=position,
        trailing=lambda axis, output_type: (axis, False, output_type),
    )(index_primitive)
    table.row(f"Arg{name.title()}WithValue", attributes="axis keep_dims", native=with_value)(
        pair_primitive
    )


_extreme(
    "max", "largest", engine.amax, engine.maximum, engine.argmax, engine.arg_max_with_value, int64
)
_extreme(
    "min", "smallest", engine.amin, engine.minimum, engine.argmin, engine.arg_min_with_value, int32
)


@table.row(function="cumsum")
def cumsum(
    x: Tensor, axis: int | None = None, dtype: object = None, *, dim: int | None = None
) -> Tensor:
    """Running sums along `axis`, or over the flattened tensor, in `dtype`."""
    axis = axis if dim is None else dim
    if dtype is None and checked_tensor("cumsum", x).dtype is bool_:
        dtype = int32
    x = converted(x, dtype)
    return engine.cumsum(engine.reshape(x, -1), 0) if axis is None else engine.cumsum(x, axis)


@table.row(method="cumsum")
def cumsum_method(
    x: Tensor, axis: int | None = None, dtype: object = None, *, dim: int | None = None
) -> Tensor:
    """`ops.cumsum`, where int8, uint8 and int16 give int32 by default."""
    is_narrow = dtype is None and x.dtype in (int8, uint8, int16)
    return cumsum(x, axis, int32 if is_narrow else dtype, dim=dim)


@table.row(
    "CumSum",
    attributes="exclusive reverse",
    native=engine.cumsum,
    trailing=lambda exclusive, reverse: None if exclusive or reverse else (),
)
def cumsum_primitive(
    input: Tensor, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> Tensor:
    """Running sums along `axis`: from its end with `reverse`, and from 0 with `exclusive`."""
    return engine.running_sum(input, axis, exclusive, reverse)
