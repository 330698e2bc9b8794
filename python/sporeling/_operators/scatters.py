"""Operators that put values where indices or masks point, and that collect rows under an index.

Updates that meet in one place all count, or with plain writes the last one wins.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_tensor, is_integer
from sporeling._operators.parts import Join, flat, integral, places, ramp, scanned, with_rank
from sporeling._operators.table import Operand, Shape, Table
from sporeling.common.dtype import bool_, int64

table = Table()

_Scatter = Callable[[Tensor, Tensor, Tensor], Tensor]


def _scatter_with(among: Join, onto: Join, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Joins the updates of each position `among` themselves, and the outcome `onto` `x`."""
    picked = engine.gather_nd(x, indices)
    if checked_tensor("scatter", updates).dtype is not x.dtype:
        raise TypeError(f"The updates must be {x.dtype}, as the input is, not {updates.dtype}.")
    if updates.shape != picked.shape:
        raise ValueError(f"The updates must have shape {picked.shape}, not {updates.shape}.")
    depth = indices.shape[-1]
    rows = flat(engine.gather_nd(places(x.shape[:depth]), indices))
    block, order = x.shape[depth:], engine.argsort(rows, 0, False)

    def in_order(values: Tensor, *shape: int) -> Tensor:
        return engine.gather(engine.reshape(values, (rows.size, *shape)), order, 0)

    totals = scanned(in_order(updates, *block), 0, among, in_order(rows, *[1] * len(block)))
    results = onto(in_order(picked, *block), totals)
    return engine.tensor_scatter_update(x, in_order(indices, depth), results)


def _subtracted(x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return engine.tensor_scatter_add(x, indices, engine.neg(updates))


SCATTERS: dict[str, _Scatter] = {
    "update": engine.tensor_scatter_update,
    "add": engine.tensor_scatter_add,
    "sub": _subtracted,
    "mul": partial(_scatter_with, engine.mul, engine.mul),
    "div": partial(_scatter_with, engine.mul, engine.real_div),
    "max": partial(_scatter_with, engine.maximum, engine.maximum),
    "min": partial(_scatter_with, engine.minimum, engine.minimum),
}


def _add_rows(kind: str, effect: str) -> None:
    """Adds the three forms of one way to scatter, but for those that the engine has itself."""
    scatter, title = SCATTERS[kind], kind.title()

    def copied(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        return scatter(input_x, indices, updates)

    def blocks(
        input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False
    ) -> Tensor:
        updates = engine.cast(updates, checked_tensor(f"Scatter{title}", input_x).dtype)
        return engine.assign(input_x, scatter(input_x, indices, updates))

    def rows(
        input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
    ) -> Tensor:
        if kind == "sub":
            return engine.scatter_add(input_x, indices, engine.neg(updates))
        if checked_tensor(f"Scatter{title}", updates).ndim == 0:
            updates = engine.broadcast_to(updates, (*indices.shape, *input_x.shape[1:]))
        return blocks(input_x, engine.expand_dims(indices, -1), updates)

    copied.__doc__ = f"A copy of `input_x` that is {effect} `updates` where `gather_nd` would look."
    blocks.__doc__ = f"In place, `input_x` is {effect} `updates` where `gather_nd` would look."
    rows.__doc__ = f"In place, the rows of `input_x` that `indices` names are {effect} `updates`."
    table.row(f"ScatterNd{title}", f"scatter_nd_{kind}", attributes="use_locking")(blocks)
    if kind not in ("update", "add"):
        table.row(f"TensorScatter{title}", f"tensor_scatter_{kind}", f"scatter_{kind}")(copied)
        table.row(f"Scatter{title}", f"scatter_{kind}", attributes="use_locking")(rows)


_add_rows("update", "replaced by")
_add_rows("add", "increased by")
_add_rows("sub", "decreased by")
_add_rows("mul", "multiplied by")
_add_rows("div", "divided by")
_add_rows("max", "raised to at least")
_add_rows("min", "lowered to at most")


def at_places(kind: str, x: Tensor, positions: Tensor, updates: Operand) -> Tensor:
    """Scatters to the row-major `positions`, to whose shape the updates broadcast."""
    updates = engine.broadcast_to(engine.cast(updates, x.dtype), positions.shape)
    result = SCATTERS[kind](flat(x), engine.expand_dims(positions, -1), updates)
    return engine.reshape(result, x.shape)


def scatter_along(kind: str, x: Tensor, axis: int, index: Tensor, src: Operand) -> Tensor:
    positions = engine.gather_elements(places(checked_tensor("scatter", x).shape), axis, index)
    if isinstance(src, Tensor):
        if src.dtype is not x.dtype:
            raise TypeError(f"For 'scatter', the source must be {x.dtype}, not {src.dtype}.")
        if src.ndim != index.ndim or any(map(int.__lt__, src.shape, index.shape)):
            raise ValueError(
                f"For 'scatter', a source of shape {src.shape} must cover indices of shape "
                f"{index.shape}."
            )
        src = engine.slice(src, [0] * src.ndim, index.shape)
    return at_places(kind, x, positions, src)


@table.row("TensorScatterElements", "tensor_scatter_elements", attributes="axis reduction")
def tensor_scatter_elements(
    input_x: Tensor, indices: Tensor, updates: Tensor, axis: int = 0, reduction: str = "none"
) -> Tensor:
    """A copy with `updates` put, or with `'add'` added, where `gather_elements` would look."""
    _checks.choice("TensorScatterElements", "reduction", reduction, ("none", "add"))
    return scatter_along("add" if reduction == "add" else "update", input_x, axis, indices, updates)


@table.row(function="scatter", method=True)
def scatter(
    input: Tensor,
    axis: int | None = None,
    index: Any = None,
    src: Any = None,
    *,
    dim: int | None = None,
    value: float | None = None,
    reduce: str | None = None,
) -> Tensor:
    """A copy with `src` or `value` put where `gather_elements(input, axis, index)` would look.

    With `reduce`, it is joined with what is there, by `'add'` or `'multiply'`.
    """
    kinds = {None: "update", "add": "add", "multiply": "mul"}
    kind = kinds[_checks.choice("scatter", "reduce", reduce, kinds)]
    chosen: Any = axis if dim is None else dim
    return scatter_along(kind, input, chosen, index, src if value is None else value)


@table.row(method="scatter_add")
def scatter_add_method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """`(dim, index, src)` adds as `scatter` puts; `(indices, updates)` is `tensor_scatter_add`."""

    def elements(dim: int, index: Tensor, src: Tensor) -> Tensor:
        return scatter_along("add", self, dim, index, src)

    def blocks(indices: Tensor, updates: Tensor) -> Tensor:
        return engine.tensor_scatter_add(self, indices, updates)

    form: Callable[..., Tensor] = elements if len(args) + len(kwargs) == 3 else blocks
    return form(*args, **kwargs)


def _at_slices(kind: str, x: Tensor, axis: int, index: Tensor, source: Operand) -> Tensor:
    axis = checked_axis(f"index_{kind}", x, axis)
    rows = engine.gather(ramp(x.shape[axis], 1), flat(with_rank(f"index_{kind}", index, 0, 1)), 0)
    shape = (*x.shape[:axis], index.size, *x.shape[axis + 1 :])
    if not isinstance(source, Tensor) or source.ndim == 0:
        source = engine.broadcast_to(engine.cast(source, x.dtype), shape)
    if source.shape != shape:
        raise ValueError(f"For 'index_{kind}', the source needs shape {shape}, not {source.shape}.")
    result = SCATTERS[kind](engine.swapaxes(x, 0, axis), rows, engine.swapaxes(source, 0, axis))
    return engine.swapaxes(result, 0, axis)


def index_added(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
) -> Tensor:
    """A copy with `alpha * source` added to the slices along `dim` that `index` names."""
    return _at_slices("add", input, dim, index, source if alpha == 1 else source * alpha)


def index_copied(input: Tensor, dim: int, index: Tensor, tensor: Operand) -> Tensor:
    return _at_slices("update", input, dim, index, tensor)


@table.row("IndexAdd", "index_add", attributes="axis use_lock check_index_bound")
def index_add(
    x: Tensor,
    indices: Tensor,
    y: Tensor,
    axis: int,
    use_lock: bool = True,
    check_index_bound: bool = True,
) -> Tensor:
    """Adds `y`, in place, to the slices of `x` along `axis` that `indices` names."""
    return engine.assign(x, index_added(x, axis, indices, y))


@table.row(method="index_add")
def index_add_method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """`(dim, index, source, alpha=1)` gives a copy. `(indices, y, axis)` is `ops.index_add`."""
    if "dim" in kwargs or (args and is_integer(args[0])):
        return index_added(self, *args, **kwargs)
    return index_add(self, *args, **kwargs)


def _add_copying(kind: str, effect: str) -> None:
    def rows(x: Tensor, v: Tensor, indices: Tensor | Shape) -> Tensor:
        return _at_slices(
            kind, x, 0, indices if isinstance(indices, Tensor) else Tensor(indices), v
        )

    rows.__doc__ = f"Despite the name, a copy of `x` whose rows `indices` are {effect} `v`."
    table.row(f"Inplace{kind.title()}", f"inplace_{kind}", attributes="indices")(rows)


_add_copying("update", "replaced by")
_add_copying("add", "increased by")
_add_copying("sub", "decreased by")


@table.row("IndexFill", "index_fill", True)
def index_fill(x: Tensor, axis: int, index: Tensor, value: Tensor | float) -> Tensor:
    """A copy with `value` in the slices along `axis` that `index` names."""
    axis = int(axis) if isinstance(axis, Tensor) else axis
    return _at_slices("update", x, axis, index, value)


@table.row(method="index_put")
def index_put(
    self: Tensor, indices: Sequence[Tensor], values: Operand, accumulate: bool = False
) -> Tensor:
    """A copy with `values` put at `self[indices]`, or with `accumulate` added there."""
    if not isinstance(indices, tuple | list):
        raise _checks.wrong_type("index_put", "indices", "a tuple of tensors", indices)
    positions = places(self.shape)[tuple(indices)]
    return at_places("add" if accumulate else "update", self, positions, values)


@table.row("MaskedScatter", method="masked_scatter")
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A copy with the first elements of `source`, in order, where `mask` is true."""
    if checked_tensor("MaskedScatter", mask).dtype is not bool_:
        raise TypeError(f"For 'MaskedScatter', the mask must hold booleans, not {mask.dtype}.")
    if checked_tensor("MaskedScatter", source).dtype is not input.dtype:
        raise TypeError(f"For 'MaskedScatter', 'source' must be {input.dtype}, not {source.dtype}.")
    marks = flat(engine.broadcast_to(mask, input.shape))
    # An element before the source's own serves the places that are not marked.
    supply = engine.concat([engine.full((1,), 0, source.dtype), flat(source)], 0)
    taken = engine.gather(supply, engine.cumsum(marks, 0) * marks, 0)
    return engine.select(mask, engine.reshape(taken, input.shape), input)


def _with_part(operator: str, x: Tensor, axis: int, part: int | slice, src: Tensor) -> Tensor:
    result, index = engine.copy(x), (*[slice(None)] * checked_axis(operator, x, axis), part)
    if checked_tensor(operator, src).shape != (needed := result[index].shape):
        raise ValueError(f"For '{operator}', 'src' must have shape {needed}, not {src.shape}.")
    result[index] = src
    return result


@table.row(function="slice_scatter", method=True)
def slice_scatter(
    input: Tensor,
    src: Tensor,
    axis: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    """A copy with `src` in the slices `start:end:step` along `axis`."""
    return _with_part("slice_scatter", input, axis, slice(start, end, step), src)


@table.row(function="select_scatter", method=True)
def select_scatter(input: Tensor, src: Tensor, axis: int, index: int) -> Tensor:
    """A copy with `src` as slice `index` along `axis`."""
    return _with_part("select_scatter", input, axis, index, src)


@table.row(method="itemset")
def itemset(self: Tensor, *args: Any) -> Tensor:
    """`itemset(index, value)` is a copy with another element at that flat or full index.

    A tensor of one element needs no index.
    """
    if not args or not isinstance(args[-1], int | float | Tensor):
        raise (TypeError if args else ValueError)("For 'itemset', a number must come last.")
    *given, value = args
    index = tuple(given[0]) if len(given) == 1 and isinstance(given[0], tuple) else tuple(given)
    if len(index) == self.ndim:
        return at_places("update", self, places(self.shape)[index], value)
    if len(index) != 1 and (index or self.size != 1):
        raise ValueError(f"For 'itemset', {index} names no single element of shape {self.shape}.")
    return at_places("update", self, ramp(self.size)[index[0] if index else 0], value)


@table.row("UnsortedSegmentProd", "unsorted_segment_prod", True)
def unsorted_segment_prod(x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Row `i` is the product of the rows whose id is `i`. Rows with a negative id are left out."""
    ones = engine.full_like(engine.segment_sum(x, segment_ids, num_segments), 1, None)
    is_counted = engine.reshape(segment_ids >= 0, (*segment_ids.shape, *[1] * (ones.ndim - 1)))
    rows = engine.expand_dims(engine.maximum(segment_ids, 0), -1)
    return SCATTERS["mul"](ones, rows, engine.select(is_counted, x, 1))


def _add_sorted(name: str, reduce: Callable[..., Tensor], empty: int, what: str) -> None:
    def segments(input_x: Tensor, segment_ids: Tensor) -> Tensor:
        ids = with_rank(name, integral(name, segment_ids), 1, 1)
        if not ids.size or ids[0] < 0 or engine.any(ids[1:] < ids[:-1], None, False):
            raise ValueError(f"For '{name}', 'segment_ids' must be sorted, and not negative.")
        count = int(ids[-1]) + 1
        result = reduce(input_x, ids, count)
        sizes = engine.segment_sum(engine.full(ids.shape, 1, int64), ids, count)
        sizes = engine.reshape(sizes, (count, *[1] * (result.ndim - 1)))
        if name == "SegmentMean":
            result = engine.real_div(result, engine.cast(engine.maximum(sizes, 1), result.dtype))
        return engine.select(sizes == 0, empty, result)

    segments.__doc__ = f"Row `i` is the {what} of the rows whose sorted id is `i`, or else {empty}."
    table.row(name)(segments)


_add_sorted("SegmentSum", engine.segment_sum, 0, "sum")
_add_sorted("SegmentMean", engine.segment_sum, 0, "mean")
_add_sorted("SegmentMax", engine.segment_max, 0, "maximum")
_add_sorted("SegmentMin", engine.segment_min, 0, "minimum")
_add_sorted("SegmentProd", unsorted_segment_prod, 1, "product")
