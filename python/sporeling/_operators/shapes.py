"""Operators that rearrange, join and split tensors without changing an element."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from sporeling import _checks
from sporeling._native import DType, Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_count, checked_tensor, unpacked
from sporeling._operators.arranging import repeat_interleave
from sporeling._operators.table import Axes, Shape, Table

table = Table()
direct = partial(table.direct, method=False)

direct(
    engine.reshape,
    "Reshape",
    "reshape",
    "The same elements in `shape`, where one size may be -1. It is a view where it can be.",
    parameters="input shape",
)
direct(
    engine.expand_dims,
    "ExpandDims",
    "expand_dims",
    "A view with a new axis of size 1 at `axis`.",
    method=True,
    parameters="input_x axis",
)
direct(
    engine.expand_dims,
    "",
    "unsqueeze",
    "A view with a new axis of size 1 at `dim`.",
    method=True,
    parameters="input dim",
)
direct(
    engine.tile,
    "Tile",
    "tile",
    "`input` repeated whole, `dims[i]` times along each axis, aligned at the right.",
    parameters="input dims",
)
direct(engine.transpose, "", "permute", "A view with the axes in order.", parameters="input axis")


@table.row(method="reshape view")
def reshape(self: Tensor, *shape: Shape) -> Tensor:
    """The same elements in `shape`, where one size may be -1. It is a view where it can be."""
    if len(shape) != 1:
        return engine.reshape(self, shape)
    if isinstance(shape[0], DType):
        raise _checks.unsupported("view", "dtype", shape[0])
    return engine.reshape(self, shape[0])


@table.row(function="view_as", method="view_as reshape_as")
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """The same elements in the shape of `other`."""
    return engine.reshape(input, checked_tensor("view_as", other).shape)


@table.row("Transpose", "transpose", native=engine.transpose)
def transpose(input: Tensor, dims: Axes = None, *, input_perm: Axes = None) -> Tensor:
    """A view whose axis `i` is the input's axis `dims[i]`. `input_perm` is the older keyword."""
    return engine.transpose(input, dims if input_perm is None else input_perm)


@table.row(method="transpose")
def transpose_method(self: Tensor, *axes: Any, dim0: Any = None, dim1: Any = None) -> Tensor:
    """A view with axes moved: two ints swap them, an order permutes them, and none reverses."""
    if dim0 is not None or dim1 is not None:
        return engine.swapaxes(self, *axes, *(dim for dim in (dim0, dim1) if dim is not None))
    if len(axes) == 2:
        return engine.swapaxes(self, *axes)
    return engine.transpose(self, axes[0] if len(axes) == 1 else axes or None)


@table.row(method="permute")
def permute(self: Tensor, *dims: Shape) -> Tensor:
    """A view whose axis `i` is this tensor's axis `dims[i]`."""
    return engine.transpose(self, unpacked(dims))


@table.row(function="swapaxes", method=True)
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """A view with two axes exchanged."""
    return engine.swapaxes(input, axis0, axis1)


@table.row(function="swapdims", method=True)
def swapdims(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A view with two axes exchanged."""
    return engine.swapaxes(input, dim0, dim1)


@table.row(function="t", method=True)
def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A vector or a scalar stays as it is."""
    if checked_tensor("t", input).ndim > 2:
        raise ValueError(f"For 't', the input may have two axes at most, not shape {input.shape}.")
    return engine.transpose(input, None)


@table.row("Squeeze", "squeeze", attributes="axis", native=engine.squeeze)
def squeeze(input: Tensor, axis: Axes = ()) -> Tensor:
    """A view without the axes of size 1: all of them, or those among `axis`."""
    return engine.squeeze(input, axis)


@table.row(method="squeeze")
def squeeze_method(self: Tensor, *axes: Any, axis: Axes = None, dim: Axes = None) -> Tensor:
    """A view without the axes of size 1: all of them, or those among the given ones."""
    given = axes[0] if len(axes) == 1 else axes or (axis if dim is None else dim)
    return engine.squeeze(self, given)


@table.row(function="flatten")
def flatten(input: Tensor, order: str = "C", *, start_dim: int = 1, end_dim: int = -1) -> Tensor:
    """Merges the axes from `start_dim` to `end_dim`. Order `'F'` reverses all axes first."""
    if order != "C":
        _checks.choice("flatten", "order", order, ("C", "F"))
        input = engine.transpose(input, None)
    if checked_tensor("flatten", input).ndim < 2 and start_dim in (-1, 0, 1) and end_dim in (-1, 0):
        return engine.reshape(input, (input.size,))
    return engine.flatten(input, start_dim, end_dim)


@table.row(method="flatten")
def flatten_method(
    self: Tensor, start_dim: int | str = 0, end_dim: int = -1, *, order: str = "C"
) -> Tensor:
    """Merges the axes from `start_dim` to `end_dim`. A string in first place is `order`."""
    if isinstance(start_dim, str):
        order, start_dim = start_dim, 0
    return flatten(self, order, start_dim=start_dim, end_dim=end_dim)


@table.row("Flatten")
def flatten_primitive(input_x: Tensor) -> Tensor:
    """A matrix with one row for each index of axis 0."""
    if checked_tensor("Flatten", input_x).ndim == 1:
        return engine.expand_dims(input_x, 1)
    return engine.flatten(input_x, 1, -1)


@table.row(function="ravel", method=True)
def ravel(input: Tensor) -> Tensor:
    """All the elements as a vector."""
    return engine.reshape(input, -1)


@table.row("BroadcastTo", "broadcast_to", attributes="shape", native=engine.broadcast_to)
def broadcast_to(input: Tensor, shape: Shape) -> Tensor:
    """`input` stretched to `shape` without a copy. A size of -1 keeps the input's."""
    return engine.broadcast_to(input, shape)


@table.row(method="broadcast_to expand")
def expand(self: Tensor, *sizes: Shape, shape: Shape | None = None) -> Tensor:
    """This tensor stretched to a shape without a copy. A size of -1 keeps its own."""
    return engine.broadcast_to(self, unpacked(sizes) if shape is None else shape)


@table.row(function="expand_as", method=True)
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`input` stretched to the shape of `other`."""
    return engine.broadcast_to(input, checked_tensor("expand_as", other).shape)


@table.row(method="tile")
def tile(self: Tensor, *reps: Shape, dims: Shape | None = None) -> Tensor:
    """This tensor repeated whole, so many times along each axis, aligned at the right."""
    return engine.tile(self, unpacked(reps) if dims is None else dims)


@table.row(method="repeat")
def repeat(self: Tensor, *repeats: Shape, axis: int | None = None) -> Tensor:
    """Repeats the whole tensor, as `tile` does. With `axis`, repeats each slice, as NumPy does."""
    counts = unpacked(repeats)
    if axis is None:
        if len(counts) < self.ndim:
            raise ValueError(
                f"For 'repeat', shape {self.shape} needs {self.ndim} counts, not {counts}. "
                "To repeat each element, pass 'axis'."
            )
        return engine.tile(self, counts)
    return repeat_interleave(self, counts[0] if len(counts) == 1 else counts, axis)


def _is_empty(axes: Axes) -> bool:
    """The engine would take no axes to mean all."""
    return isinstance(axes, tuple | list) and not axes


@table.row(function="flip", method=True)
def flip(input: Tensor, dims: Axes) -> Tensor:
    """The elements in reverse order along each of `dims`."""
    return engine.copy(input) if _is_empty(dims) else engine.flip(input, dims)


@table.row(
    "ReverseV2",
    "reverse",
    True,
    attributes="axis",
    native=engine.flip,
    trailing=lambda axis: None if _is_empty(axis) else (axis,),
)
def reverse(x: Tensor, axis: Sequence[int]) -> Tensor:
    """The elements in reverse order along each of the axes in `axis`."""
    return flip(x, axis)


@table.row("Concat", "concat cat", attributes="axis", native=engine.concat)
def concat(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins tensors of one type along an axis that they have."""
    return engine.concat(tensors, axis)


@table.row("Stack Pack", "stack", attributes="axis", native=engine.stack)
def stack(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins tensors of one shape and type along a new axis."""
    return engine.stack(tensors, axis)


@table.row(
    "Unstack Unpack",
    "unstack",
    attributes="axis num",
    native=engine.unstack,
    trailing=lambda axis, num: (axis,) if num is None else None,
)
def unstack(input_x: Tensor, axis: int = 0, *, num: int | None = None) -> tuple[Tensor, ...]:
    """The slices along `axis`, each without that axis. There must be `num`, if it is given."""
    pieces = engine.unstack(input_x, axis)
    if num is not None and num != len(pieces):
        raise ValueError(f"For 'Unstack', 'num' is {num}, but the axis has size {len(pieces)}.")
    return pieces


@table.row(function="unbind", method=True)
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """The slices along `dim`, each without that axis."""
    return engine.unstack(input, dim)


@table.row("Split", attributes="axis output_num", native=engine.split_evenly)
def split_evenly(input_x: Tensor, *, axis: int = 0, output_num: int = 1) -> tuple[Tensor, ...]:
    """`output_num` equal pieces along `axis`."""
    return engine.split_evenly(input_x, axis, output_num)


@table.row("SplitV", attributes="size_splits split_dim num_split")
def split_by_sizes(
    input_x: Tensor, *, size_splits: Sequence[int], split_dim: int, num_split: int
) -> tuple[Tensor, ...]:
    """`num_split` pieces of the listed sizes along `split_dim`. One may be -1, for the rest."""
    if len(size_splits) != num_split:
        raise ValueError(f"For 'SplitV', {size_splits} must list {num_split} sizes.")
    axis = checked_axis("SplitV", input_x, split_dim)
    rest = input_x.shape[axis] - sum(size_splits) - 1
    return engine.split(input_x, [rest if size == -1 else size for size in size_splits], axis)


@table.row(function="split", method=True)
def split(
    tensor: Tensor,
    split_size_or_sections: Shape | None = None,
    axis: int = 0,
    *,
    split_size: Shape | None = None,
    dim: int | None = None,
    output_num: int | None = None,
) -> tuple[Tensor, ...]:
    """Pieces along `axis`, of one size (the last may be smaller) or of the listed sizes.

    `output_num` selects MindSpore 1.x's form, `split(x, axis, output_num=n)`: n equal pieces.
    """
    sizes = split_size_or_sections if split_size is None else split_size
    axis = axis if dim is None else dim
    if output_num is not None:
        return engine.split_evenly(tensor, axis if sizes is None else sizes, output_num)
    return engine.split(tensor, sizes, axis)


@table.row(function="chunk", method=True)
def chunk(
    input: Tensor, chunks: int, axis: int = 0, *, dim: int | None = None
) -> tuple[Tensor, ...]:
    """At most `chunks` pieces along `axis`, all of one size but the last."""
    axis = checked_axis("chunk", input, axis if dim is None else dim)
    chunks = checked_count("chunk", "chunks", chunks, 1)
    return engine.split(input, max(1, -(-input.shape[axis] // chunks)), axis)


@table.row("Shape", "shape")
def shape(input_x: Tensor) -> tuple[int, ...]:
    """The size of each axis, as Python ints."""
    return checked_tensor("Shape", input_x).shape


@table.row("Rank", "rank", "dim ndimension")
def rank(input_x: Tensor) -> int:
    """The number of axes."""
    return checked_tensor("Rank", input_x).ndim


@table.row("Size", "size numel", "numel nelement")
def size(input_x: Tensor) -> int:
    """The number of elements."""
    return checked_tensor("Size", input_x).size


@table.row(method="stride")
def stride(self: Tensor, dim: int | None = None) -> int | list[int]:
    """The step between neighbours along `dim`, or along each axis, counted in elements."""
    steps = [step // self.itemsize for step in self.strides]
    return steps if dim is None else steps[checked_axis("stride", self, dim)]
