"""Operators that pick elements: by range, by index or by mask."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor, is_recording
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_count, checked_tensor, is_integer
from sporeling._operators.magnitudes import renorm
from sporeling._operators.parts import along, flat, integral, span, with_rank
from sporeling._operators.statistics import counted
from sporeling._operators.table import Operand, Table
from sporeling.common.dtype import int64

table = Table()


@table.row(
    "StridedSlice",
    "strided_slice",
    attributes="begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask",
    native=engine.strided_slice,
)
def strided_slice(
    input_x: Tensor,
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int],
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Tensor:
    """`input_x[begin[0]:end[0]:strides[0], ...]`, where bit `i` of a mask changes entry `i`.

    `begin_mask` and `end_mask` leave that bound out. `ellipsis_mask` makes the entry `...`,
    `new_axis_mask` makes it None, and `shrink_axis_mask` makes it the plain index `begin[i]`.
    """
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return engine.strided_slice(input_x, begin, end, strides, *masks)


@table.row("Slice", "slice", native=engine.slice)
def slice_(input_x: Tensor, begin: Sequence[int], size: Sequence[int]) -> Tensor:
    """The block of shape `size` that starts at `begin`. A size of -1 runs to the axis's end."""
    return engine.slice(input_x, begin, size)


@table.row(function="narrow")
def narrow(input: Tensor, axis: int, start: int, length: int) -> Tensor:
    """`length` slices along `axis`, from `start` on."""
    axis = checked_axis("narrow", input, axis)
    size = input.shape[axis]
    start = checked_count("narrow", "start", start, 0, size)
    length = _checks.integer("narrow", "length", length, 0, size - start)
    return span(input, axis, start, start + length)


@table.row(method="narrow")
def narrow_method(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """A view of `length` slices along `dim`, from `start` on."""
    size = input.shape[axis := checked_axis("narrow", input, dim)]
    start = _checks.integer("narrow", "start", start, -size, size)
    start += size * (start < 0)
    length = _checks.integer("narrow", "length", length, 0, size - start)
    return input[(*[slice(None)] * axis, slice(start, start + length))]


@table.row(
    "Gather GatherV2",
    "gather",
    attributes="batch_dims",
    native=engine.gather,
    trailing=lambda batch_dims: None if batch_dims else (),
)
def gather(input_params: Tensor, input_indices: Tensor, axis: int, batch_dims: int = 0) -> Tensor:
    """The slices along `axis` that the indices name, as NumPy's `take` gives them.

    The first `batch_dims` axes of both are shared, so each entry of the batch has its own indices.
    """
    if not batch_dims:
        return engine.gather(input_params, input_indices, axis)
    x, indices = input_params, checked_tensor("Gather", input_indices)
    axis = checked_axis("Gather", x, axis)
    depth = batch_dims + indices.ndim * (_checks.integer("Gather", "batch_dims", batch_dims) < 0)
    if not 0 <= depth <= min(axis, indices.ndim) or x.shape[:depth] != indices.shape[:depth]:
        raise ValueError(
            f"For 'Gather', shapes {x.shape} and {indices.shape} must share {batch_dims} batch "
            f"axes before axis {axis}."
        )
    before, after, own = x.shape[:axis], x.shape[axis + 1 :], indices.shape[depth:]
    spaced = (*x.shape[:depth], *[1] * (axis - depth), prod(own), *[1] * len(after))
    spread = engine.broadcast_to(engine.reshape(indices, spaced), (*before, prod(own), *after))
    return engine.reshape(engine.gather_elements(x, axis, spread), (*before, *own, *after))


@table.row(function="take")
def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at the row-major positions in `index`."""
    return engine.gather(flat(input), index, 0)


@table.row(method="take")
def take_method(
    self: Tensor, indices: Tensor, axis: int | None = None, mode: str = "clip"
) -> Tensor:
    """`gather` along `axis`, or among all elements.

    An index out of range is moved to the nearer end by `'clip'`, is taken modulo the size by
    `'wrap'`, and is an error with `'raise'`. Negative ones count from the end.
    """
    x, axis = along("take", self, axis)
    size = x.shape[axis]
    if _checks.choice("take", "mode", mode, ("clip", "wrap", "raise")) != "raise":
        indices = engine.cast(integral("take", indices), int64)
        indices = indices % size if mode == "wrap" else engine.clamp(indices, -size, size - 1)
    return engine.gather(x, indices, axis)


@table.row(function="embedding")
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    """The row of `weight` for each index. Row `padding_idx` gets no gradient.

    With `max_norm`, the chosen rows are first scaled down to that norm, in place.
    """
    count = with_rank("embedding", weight, 2, 2).shape[0]
    if max_norm is not None:
        chosen = engine.stop_gradient(engine.gather(weight, flat(input), 0))
        excess = chosen - renorm(chosen, norm_type, 0, max_norm)
        cuts = engine.scatter_update(engine.full_like(weight, 0, None), flat(input), excess)
        engine.assign_sub(weight, cuts)
    rows = engine.gather(weight, input, 0)
    if not is_recording():
        return rows
    if scale_grad_by_freq:
        uses = engine.gather(counted(input % count, count), engine.expand_dims(input, -1), 0)
        rows = engine.stop_gradient(rows) + (rows - engine.stop_gradient(rows)) / uses
    if padding_idx is None:
        return rows
    padding = _checks.integer("embedding", "padding_idx", padding_idx, -count, count - 1) % count
    return engine.select(engine.expand_dims(input == padding, -1), engine.stop_gradient(rows), rows)


@table.row("GatherD", "gather_elements gather_d", "gather_elements", native=engine.gather_elements)
def gather_elements(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """For each position of `index`, the element there, with its place on `dim` replaced by it."""
    return engine.gather_elements(input, dim, index)


@table.row(method="gather")
def gather_method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """`gather(indices, axis)` is `ops.gather`, and `gather(dim, index)` `ops.gather_elements`."""
    if "index" in kwargs or (args and is_integer(args[0])):
        return gather_elements(self, *args, **kwargs)
    return gather(self, *args, **kwargs)


@table.row(function="index_select", method=True)
def index_select(
    input: Tensor, axis: int | None = None, index: Tensor | None = None, *, dim: int | None = None
) -> Tensor:
    """The slices along `axis` that `index` names."""
    return engine.gather(input, index, axis if dim is None else dim)


@table.row("Select", "select where", native=engine.select)
def select(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """`input` where `condition` is true, else `other`."""
    return engine.select(condition, input, other)


@table.row(method="where")
def where(self: Tensor, condition: Tensor, y: Operand) -> Tensor:
    """This tensor where `condition` is true, else `y`."""
    return engine.select(condition, self, y)


@table.row(method="select")
def select_method(
    self: Tensor,
    condition: Any = None,
    y: Any = None,
    *,
    dim: int | None = None,
    index: int | None = None,
) -> Tensor:
    """`select(condition, y)` is `where`. `select(dim, index)`, with ints, is one slice."""
    condition, y = condition if dim is None else dim, y if index is None else index
    if is_integer(condition):
        return self[(slice(None),) * checked_axis("select", self, condition) + (y,)]
    return engine.select(condition, self, y)


@table.row("MaskedFill", "masked_fill", True)
def masked_fill(input_x: Tensor, mask: Tensor, value: Tensor | float) -> Tensor:
    """`input_x` with `value`, cast to its type, where `mask` is true."""
    dtype = checked_tensor("MaskedFill", input_x).dtype
    filler = (
        engine.cast(value, dtype) if isinstance(value, Tensor) else engine.full((), value, dtype)
    )
    return engine.select(mask, filler, input_x)


@table.row("NonZero", "nonzero", True, native=engine.nonzero)
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Tensor | tuple[Tensor, ...]:
    """The int64 positions of the elements that are not zero: a row each, or a vector per axis."""
    positions = engine.nonzero(input)
    return engine.unstack(positions, 1) if as_tuple else positions


table.direct(
    engine.nonzero,
    "",
    "argwhere",
    "The int64 position of each element that is not zero, a row each.",
)


@table.row("MaskedSelect", "masked_select", True, native=engine.masked_select)
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements where `mask` is true. The two broadcast."""
    return engine.masked_select(input, mask)


@table.row("Unique", "unique", native=engine.unique)
def unique(input: Tensor) -> tuple[Tensor, ...]:
    """The distinct elements in order of first appearance, and each element's place among them.

    Each NaN is distinct. The places have the input's shape, and are int64 if it is, else int32.
    """
    return engine.unique(input)


@table.row("UniqueWithPad", "unique_with_pad", True)
def unique_with_pad(x: Tensor, pad_num: int) -> tuple[Tensor, Tensor]:
    """`unique` of a vector, with `pad_num` after the distinct elements up to the input's length."""
    values, inverse = engine.unique(with_rank("UniqueWithPad", x, 1, 1))
    return engine.concat([values, engine.full(x.size - values.size, pad_num, x.dtype)], 0), inverse
