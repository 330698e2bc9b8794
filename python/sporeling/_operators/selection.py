"""Operators that pick elements: by range, by index or by mask."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_tensor, is_integer, unsupported
from sporeling._operators.table import Operand, Table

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


@table.row(function="narrow", method=True)
def narrow(input: Tensor, axis: int, start: int, length: int) -> Tensor:
    """`length` slices along `axis`, from `start` on."""
    axis = checked_axis("narrow", input, axis)
    begin, size = [0] * input.ndim, list(input.shape)
    begin[axis], size[axis] = start, length
    return engine.slice(input, begin, size)


@table.row(
    "Gather GatherV2",
    "gather",
    attributes="batch_dims",
    native=engine.gather,
    trailing=lambda batch_dims: None if batch_dims else (),
)
def gather(input_params: Tensor, input_indices: Tensor, axis: int, batch_dims: int = 0) -> Tensor:
    """The slices along `axis` that the indices name, as NumPy's `take` gives them."""
    if batch_dims:
        raise unsupported("Gather", "batch_dims", batch_dims)
    return engine.gather(input_params, input_indices, axis)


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
def index_select(input: Tensor, axis: int, index: Tensor) -> Tensor:
    """The slices along `axis` that `index` names."""
    return engine.gather(input, index, axis)


@table.row("Select", "select where", native=engine.select)
def select(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """`input` where `condition` is true, else `other`."""
    return engine.select(condition, input, other)


@table.row(method="where")
def where(self: Tensor, condition: Tensor, y: Operand) -> Tensor:
    """This tensor where `condition` is true, else `y`."""
    return engine.select(condition, self, y)


@table.row(method="select")
def select_method(self: Tensor, condition: Any, y: Operand) -> Tensor:
    """`select(condition, y)` is `where`. `select(dim, index)`, with ints, is one slice."""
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


@table.row("MaskedSelect", "masked_select", True, native=engine.masked_select)
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements where `mask` is true. The two broadcast."""
    return engine.masked_select(input, mask)


@table.row("Unique", "unique", True, native=engine.unique)
def unique(input: Tensor) -> tuple[Tensor, ...]:
    """The distinct elements in order of first appearance, and each element's place among them.

    Each NaN is distinct. The places have the input's shape, and are int64 if it is, else int32.
    """
    return engine.unique(input)
