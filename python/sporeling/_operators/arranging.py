"""Operators that move, repeat, join and cut axes, composed of those in `shapes`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_tensor, is_integer, unpacked
from sporeling._operators.parts import (
    along,
    as_list,
    distinct_axes,
    flat,
    integral,
    joint_shape,
    ramp,
    span,
    with_rank,
)
from sporeling._operators.table import Axes, Shape, Table
from sporeling.common.dtype import int64

table = Table()


@table.row(function="movedim moveaxis", method=True)
def movedim(x: Tensor, source: Shape, destination: Shape) -> Tensor:
    """A view with the axes `source` at the places `destination`, and the others in their order."""
    sources, targets = (distinct_axes("movedim", x, axes) for axes in (source, destination))
    if len(sources) != len(targets):
        raise ValueError(f"For 'movedim', {source} and {destination} must be equally long.")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for target, axis in sorted(zip(targets, sources, strict=True)):
        order.insert(target, axis)
    return engine.transpose(x, order)


@table.row(function="adjoint", method=True)
def adjoint(x: Tensor) -> Tensor:
    """A view with the last two axes exchanged."""
    return engine.swapaxes(with_rank("adjoint", x, 2), -1, -2)


@table.row(function="fliplr", method=True)
def fliplr(input: Tensor) -> Tensor:
    """The elements in reverse order along axis 1."""
    return engine.flip(input, 1)


@table.row(function="flipud", method=True)
def flipud(input: Tensor) -> Tensor:
    """The elements in reverse order along axis 0."""
    return engine.flip(input, 0)


@table.row(function="rot90", method=True)
def rot90(input: Tensor, k: int, dims: Sequence[int]) -> Tensor:
    """`k` quarter turns, from the first of the two axes `dims` towards the second."""
    axes = distinct_axes("rot90", input, dims)
    if len(axes) != 2:
        raise ValueError(f"For 'rot90', 'dims' must name two axes, not {dims}.")
    for _ in range(_checks.integer("rot90", "k", k) % 4):
        input = engine.swapaxes(engine.flip(input, axes[1]), *axes)
    return engine.copy(input)


@table.row("Roll", "roll", True, attributes="shifts dims")
def roll(input: Tensor, shifts: Shape, dims: Axes = None) -> Tensor:
    """Shifts the slices along `dims`, or all elements. What leaves one end enters the other."""
    if dims is None:
        return engine.reshape(roll(flat(input), shifts, 0), input.shape)
    if len(as_list(shifts)) != len(as_list(dims)):
        raise ValueError(f"For 'Roll', 'shifts' {shifts} and 'dims' {dims} must be equally long.")
    for shift, dim in zip(as_list(shifts), as_list(dims), strict=True):
        axis = checked_axis("Roll", input, dim)
        size = input.shape[axis]
        cut = -_checks.integer("Roll", "shifts", shift) % max(size, 1)
        input = engine.concat([span(input, axis, cut, size), span(input, axis, 0, cut)], axis)
    return input


@table.row(function="repeat_interleave", method=True)
def repeat_interleave(
    input: Tensor,
    repeats: Tensor | Shape,
    axis: int | None = None,
    *,
    dim: int | None = None,
    output_size: int | None = None,
) -> Tensor:
    """Repeats each slice along `axis`, or each element: all alike, or each by its own count."""
    x, axis = along("repeat_interleave", input, axis if dim is None else dim)
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if is_integer(repeats):
        count = _checks.integer("repeat_interleave", "repeats", repeats, 0)
        x = engine.broadcast_to(engine.expand_dims(x, axis + 1), (*before, size, count, *after))
        result = engine.reshape(engine.copy(x), (*before, size * count, *after))
    else:
        result = engine.gather(x, _repeated_indices(repeats, size), axis)
    if output_size not in (None, result.shape[axis]):
        raise ValueError(
            f"For 'repeat_interleave', 'output_size' is {output_size}, not {result.shape[axis]}."
        )
    return result


def _repeated_indices(repeats: Tensor | Shape, size: int) -> Tensor:
    given = repeats if isinstance(repeats, Tensor) else Tensor(repeats)
    counts = flat(engine.cast(integral("repeat_interleave", given), int64))
    if counts.size not in (1, size) or engine.any(counts < 0, None, False):
        raise ValueError(f"To repeat, give one count, or {size} of them, and none below 0.")
    counts = engine.broadcast_to(counts, (size,))
    total = int(engine.sum(counts, None, False))
    # The index rises by one wherever a slice's copies end.
    ends = engine.segment_sum(engine.full((size,), 1, int64), engine.cumsum(counts, 0), total + 1)
    return engine.cumsum(ends[:total], 0)


@table.row(function="repeat_elements")
def repeat_elements(x: Tensor, rep: int, axis: int = 0) -> Tensor:
    """Repeats each slice along `axis` `rep` times."""
    return repeat_interleave(x, _checks.integer("repeat_elements", "rep", rep, 1), axis)


@table.row(function="meshgrid")
def meshgrid(*inputs: Any, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Each vector spread over a grid with an axis for each. `'xy'` exchanges the first two axes."""
    vectors = [
        with_rank("meshgrid", x, 0, 1) for x in (inputs if len(inputs) != 1 else as_list(inputs[0]))
    ]
    axes = list(range(len(vectors)))
    if _checks.choice("meshgrid", "indexing", indexing, ("xy", "ij")) == "xy":
        axes[:2] = axes[1::-1]
    shape = [vectors[axis].size for axis in axes]
    return tuple(
        engine.copy(engine.broadcast_to(engine.reshape(x, (x.size, *[1] * behind)), shape))
        for x, behind in zip(vectors, (len(axes) - 1 - axis for axis in axes), strict=True)
    )


@table.row("Meshgrid", attributes="indexing")
def meshgrid_primitive(inputs: Sequence[Tensor], *, indexing: str = "xy") -> tuple[Tensor, ...]:
    """`meshgrid` of a tuple of vectors."""
    return meshgrid(inputs, indexing=indexing)


@table.row(function="cartesian_prod")
def cartesian_prod(*inputs: Tensor) -> Tensor:
    """A row for each way to take one element from each vector."""
    columns = [flat(grid) for grid in meshgrid(inputs, indexing="ij")]
    return columns[0] if len(columns) == 1 else engine.stack(columns, 1)


def at_least(rank: int, x: Tensor) -> Tensor:
    shape = checked_tensor(f"atleast_{rank}d", x).shape
    shape = (*[1] * (min(rank, 2) - len(shape)), *shape)
    return engine.reshape(x, (*shape, *[1] * (rank - len(shape))))


def _add_at_least(rank: int) -> None:
    def function(inputs: Tensor | tuple[Tensor, ...] | list[Tensor]) -> Any:
        if isinstance(inputs, tuple | list):
            return tuple(at_least(rank, x) for x in inputs)
        return at_least(rank, inputs)

    function.__doc__ = (
        f"A tensor, or each of a list, with axes of size 1 added until it has {rank}."
    )
    table.row(function=f"atleast_{rank}d")(function)


for _rank in 1, 2, 3:
    _add_at_least(_rank)


def _listed(operator: str, tensors: Sequence[Tensor], rank: int) -> list[Tensor]:
    if not isinstance(tensors, tuple | list):
        raise _checks.wrong_type(operator, "tensors", "a tuple or a list", tensors)
    return [at_least(rank, x) for x in tensors]


@table.row(function="hstack")
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along axis 1, or vectors end to end."""
    parts = _listed("hstack", tensors, 1)
    return engine.concat(parts, int(any(x.ndim > 1 for x in parts)))


@table.row(function="vstack row_stack")
def vstack(inputs: Sequence[Tensor]) -> Tensor:
    """Joins tensors along axis 0. A vector counts as a row."""
    return engine.concat(_listed("vstack", inputs, 2), 0)


@table.row(function="dstack")
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along axis 2, as `atleast_3d` shapes them."""
    return engine.concat(_listed("dstack", tensors, 3), 2)


@table.row(function="column_stack")
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along axis 1. A vector counts as a column."""
    parts = _listed("column_stack", tensors, 1)
    return engine.concat([x if x.ndim > 1 else engine.expand_dims(x, 1) for x in parts], 1)


@table.row(function="tensor_split", method=True)
def tensor_split(input: Tensor, indices_or_sections: Any, axis: int = 0) -> tuple[Tensor, ...]:
    """Views along `axis`: so many of nearly one size, or those between the listed indices."""
    axis = checked_axis("tensor_split", input, axis)
    size = input.shape[axis]
    if isinstance(indices_or_sections, tuple | list):
        bounds = [0, *indices_or_sections, size]
    else:
        count = _checks.integer("tensor_split", "sections", indices_or_sections, 1, 2**24)
        bounds = [0, *accumulate(size // count + (at < size % count) for at in range(count))]
    return tuple(input[(*[slice(None)] * axis, slice(*ends))] for ends in pairwise(bounds))


def _add_split(name: str, axis: int) -> None:
    def split(input: Tensor, indices_or_sections: Any) -> tuple[Tensor, ...]:
        return tensor_split(input, indices_or_sections, axis)

    split.__doc__ = f"`tensor_split` along axis {axis}."
    table.row(function=name, method=True)(split)


for _axis, _name in enumerate(["vsplit", "hsplit", "dsplit"]):
    _add_split(_name, _axis)


@table.row(method="sum_to_size")
def sum_to_size(self: Tensor, *size: Shape) -> Tensor:
    """Sums over the axes along which `size` would be broadcast to this tensor's shape."""
    shape = tuple(unpacked(size))
    if joint_shape("sum_to_size", shape, self.shape) != self.shape:
        raise ValueError(f"For 'sum_to_size', {shape} does not broadcast to {self.shape}.")
    padded = (*[1] * (self.ndim - len(shape)), *shape)
    axes = [axis for axis, own in enumerate(self.shape) if padded[axis] != own]
    total = engine.reduce_sum(self, axes, True) if axes else engine.copy(self)
    return engine.reshape(total, shape)


@table.row(method="resize")
def resize(self: Tensor, *new_shape: Shape) -> Tensor:
    """A new tensor of that shape with this one's first elements, and zeros if they run out."""
    zeros = engine.full(unpacked(new_shape), 0, self.dtype)
    elements = engine.concat([flat(self), flat(zeros)], 0)
    return engine.reshape(span(elements, 0, 0, zeros.size), zeros.shape)


@table.row(function="sequence_mask")
def sequence_mask(lengths: Tensor, maxlen: int | None = None) -> Tensor:
    """A last axis that is true before each length. It has `maxlen` places, or the most needed."""
    lengths = engine.expand_dims(integral("sequence_mask", lengths), -1)
    if maxlen is None:
        maxlen = int(engine.amax(lengths, None, False))
    return ramp(_checks.integer("sequence_mask", "maxlen", maxlen, 0)) < engine.cast(lengths, int64)


@table.row("ReverseSequence", "reverse_sequence", True, attributes="seq_dim batch_dim")
def reverse_sequence(x: Tensor, seq_lengths: Tensor, seq_dim: int, batch_dim: int = 0) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps along `seq_dim` of slice `i` along `batch_dim`."""
    axis, batch = distinct_axes("ReverseSequence", x, (seq_dim, batch_dim))
    if integral("ReverseSequence", seq_lengths).shape != (x.shape[batch],):
        raise ValueError(
            f"For 'ReverseSequence', 'seq_lengths' must have shape {(x.shape[batch],)}, not "
            f"{seq_lengths.shape}."
        )
    steps = ramp(x.shape[axis], x.ndim - 1 - axis)
    lengths = engine.reshape(seq_lengths, (x.shape[batch], *[1] * (x.ndim - 1 - batch)))
    sources = engine.select(steps < lengths, lengths - 1 - steps, steps)
    return engine.gather_elements(x, axis, engine.broadcast_to(sources, x.shape))


@table.row("DepthToSpace", attributes="block_size")
def depth_to_space(x: Tensor, *, block_size: int) -> Tensor:
    """Spreads the channels over square blocks. The place in a block is the channel's major part."""
    count, channels, height, width = with_rank("DepthToSpace", x, 4, 4).shape
    side = _checks.integer("DepthToSpace", "block_size", block_size, 1)
    if channels % side**2:
        raise ValueError(f"For 'DepthToSpace', {side**2} must divide the {channels} channels.")
    blocks = engine.reshape(x, (count, side, side, channels // side**2, height, width))
    moved = engine.copy(engine.transpose(blocks, (0, 3, 4, 1, 5, 2)))
    return engine.reshape(moved, (count, channels // side**2, height * side, width * side))


@table.row("SpaceToDepth", attributes="block_size")
def space_to_depth(x: Tensor, *, block_size: int) -> Tensor:
    """The reverse of `DepthToSpace`."""
    count, channels, height, width = with_rank("SpaceToDepth", x, 4, 4).shape
    side = _checks.integer("SpaceToDepth", "block_size", block_size, 1)
    if height % side or width % side:
        raise ValueError(f"For 'SpaceToDepth', {side} must divide the sides {height} and {width}.")
    blocks = engine.reshape(x, (count, channels, height // side, side, width // side, side))
    moved = engine.copy(engine.transpose(blocks, (0, 3, 5, 1, 2, 4)))
    return engine.reshape(moved, (count, channels * side**2, height // side, width // side))


@table.row("InvertPermutation")
def invert_permutation(input_x: Sequence[int]) -> tuple[int, ...]:
    """For a tuple that orders the ints from 0 on, the place of each."""
    if not isinstance(input_x, tuple | list):
        raise _checks.wrong_type("InvertPermutation", "input_x", "a tuple or a list", input_x)
    if sorted(input_x) != list(range(len(input_x))):
        raise ValueError(f"For 'InvertPermutation', {input_x} is not a permutation.")
    return tuple(sorted(range(len(input_x)), key=input_x.__getitem__))


@table.row("TensorShape DynamicShape", "dyn_shape")
def dyn_shape(input_x: Tensor) -> Tensor:
    """The size of each axis, as an int64 vector."""
    return Tensor(checked_tensor("TensorShape", input_x).shape, int64)
