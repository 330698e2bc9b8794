"""Functions that rearrange, join, cut and pick from arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import arranging, diagonals, engine, selection, shapes
from sporeling._operators.arguments import checked_axis, is_integer
from sporeling._operators.parts import along, as_list, distinct_axes, flat, joint_shape, ramp
from sporeling._operators.table import Axes, Shape
from sporeling.numpy._arrays import ArrayLike, alike, tensor

__all__: list[str] = []
public = exporter(__all__, "numpy")


def _add(name: str, doc: str, function: Callable[..., Any]) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    globals()[name] = public(function)


@public
def size(a: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, or the size of `axis`."""
    x = tensor(a)
    return x.size if axis is None else x.shape[checked_axis("size", x, axis)]


@public
def reshape(x: ArrayLike, new_shape: Shape) -> Tensor:
    """The same elements in `new_shape`, where one size may be -1."""
    return engine.reshape(tensor(x), new_shape)


@public
def ravel(x: ArrayLike) -> Tensor:
    """All the elements as a vector."""
    return flat(tensor(x))


@public
def expand_dims(a: ArrayLike, axis: int) -> Tensor:
    """A view with a new axis of size 1 at `axis`."""
    return engine.expand_dims(tensor(a), axis)


@public
def squeeze(a: ArrayLike, axis: Axes = None) -> Tensor:
    """A view without the axes of size 1: all of them, or those among `axis`."""
    return engine.squeeze(tensor(a), axis)


@public
def transpose(a: ArrayLike, axes: Axes = None) -> Tensor:
    """A view with the axes in that order, or reversed."""
    return engine.transpose(tensor(a), axes)


@public
def swapaxes(x: ArrayLike, axis1: int, axis2: int) -> Tensor:
    """A view with two axes exchanged."""
    return engine.swapaxes(tensor(x), axis1, axis2)


@public
def moveaxis(a: ArrayLike, source: Shape, destination: Shape) -> Tensor:
    """A view with the axes `source` at the places `destination`."""
    return arranging.movedim(tensor(a), source, destination)


@public
def rollaxis(x: ArrayLike, axis: int, start: int = 0) -> Tensor:
    """A view with `axis` moved to just before the axis `start`."""
    x = tensor(x)
    axis = checked_axis("rollaxis", x, axis)
    start = _checks.integer("rollaxis", "start", start, -x.ndim, x.ndim) + x.ndim * (start < 0)
    return arranging.movedim(x, axis, start - (axis < start))


@public
def broadcast_to(array: ArrayLike, shape: Shape) -> Tensor:
    """`array` stretched to `shape` without a copy."""
    return engine.broadcast_to(tensor(array), shape)


@public
def broadcast_arrays(*args: ArrayLike) -> list[Tensor]:
    """Each array stretched to the shape of them all."""
    tensors = [*map(tensor, args)]
    shape = joint_shape("broadcast_arrays", *(x.shape for x in tensors))
    return [engine.broadcast_to(x, shape) for x in tensors]


def _add_at_least(rank: int) -> None:
    def at_least(*arys: ArrayLike) -> Any:
        tensors = [arranging.at_least(rank, tensor(each)) for each in arys]
        return tensors[0] if len(tensors) == 1 else tensors

    _add(
        f"atleast_{rank}d", f"Each array, with axes of size 1 added until it has {rank}.", at_least
    )


def _add_stack(join: Callable[[Sequence[Tensor]], Tensor]) -> None:
    def stack(tup: Sequence[ArrayLike]) -> Tensor:
        return join(alike(tup))

    _add(join.__name__, f"`ops.{join.__name__}` of arrays, whose types promote.", stack)


def _add_split(name: str, axis: int) -> None:
    def pieces(x: ArrayLike, indices_or_sections: Any) -> tuple[Tensor, ...]:
        x = tensor(x)
        return split(x, indices_or_sections, 0 if (name, x.ndim) == ("hsplit", 1) else axis)

    _add(name, f"`split` along axis {axis}.", pieces)


for _axis, _name in enumerate(["vsplit", "hsplit", "dsplit"]):
    _add_at_least(_axis + 1)
    _add_split(_name, _axis)
for _join in arranging.vstack, arranging.hstack, arranging.dstack, arranging.column_stack:
    _add_stack(_join)


@public
def concatenate(arrays: Sequence[ArrayLike], axis: int | None = 0) -> Tensor:
    """Joins arrays along `axis`, or with None all their elements. Types promote."""
    tensors = alike(arrays)
    return engine.concat([*map(flat, tensors)] if axis is None else tensors, axis or 0)


@public
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Tensor:
    """`concatenate` of two arrays."""
    return concatenate([arr, values], axis)


@public
def stack(arrays: Sequence[ArrayLike], axis: int = 0) -> Tensor:
    """Joins arrays of one shape along a new axis. Types promote."""
    return engine.stack(alike(arrays), axis)


@public
def array_split(x: ArrayLike, indices_or_sections: Any, axis: int = 0) -> tuple[Tensor, ...]:
    """Pieces along `axis`: so many of nearly one size, or those between the listed indices."""
    return arranging.tensor_split(tensor(x), indices_or_sections, axis)


@public
def split(x: ArrayLike, indices_or_sections: Any, axis: int = 0) -> tuple[Tensor, ...]:
    """Pieces along `axis`: so many of one size, or those between the listed indices."""
    if is_integer(indices_or_sections):
        return engine.split_evenly(tensor(x), axis, indices_or_sections)
    return array_split(x, indices_or_sections, axis)


@public
def tile(a: ArrayLike, reps: Shape) -> Tensor:
    """`a` repeated whole, so many times along each axis, aligned at the right."""
    return engine.tile(tensor(a), reps)


@public
def repeat(a: ArrayLike, repeats: Shape, axis: int | None = None) -> Tensor:
    """Repeats each slice along `axis`, or each element: all alike, or each by its own count."""
    return arranging.repeat_interleave(tensor(a), repeats, axis)


@public
def flip(m: ArrayLike, axis: Axes = None) -> Tensor:
    """The elements in reverse order along `axis`, or along all."""
    return shapes.flip(tensor(m), axis)


@public
def flipud(m: ArrayLike) -> Tensor:
    """The elements in reverse order along axis 0."""
    return flip(m, 0)


@public
def fliplr(m: ArrayLike) -> Tensor:
    """The elements in reverse order along axis 1."""
    return flip(m, 1)


@public
def roll(a: ArrayLike, shift: Shape, axis: Axes = None) -> Tensor:
    """Shifts the slices along `axis`, or all elements. What leaves one end enters the other."""
    shifts, axes = as_list(shift), as_list(axis)
    count = max(len(shifts), len(axes))
    shifts, axes = (each * count if len(each) == 1 else each for each in (shifts, axes))
    if axis is None:
        return arranging.roll(tensor(a), sum(shifts))
    return arranging.roll(tensor(a), shifts, axes)


@public
def rot90(a: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    """`k` quarter turns, from the first of two axes towards the second."""
    return arranging.rot90(tensor(a), k, axes)


@public
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """Diagonal `offset` of the matrices on two axes, as a last axis in their place."""
    return diagonals.diagonal(tensor(a), offset, axis1, axis2)


@public
def take(a: ArrayLike, indices: ArrayLike, axis: int | None = None, mode: str = "clip") -> Tensor:
    """The slices along `axis`, or the elements, that `indices` names, as `Tensor.take` gives."""
    return selection.take_method(tensor(a), tensor(indices), axis, mode)


@public
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None) -> Tensor:
    """For each line along `axis`, the elements that its line of `indices` names."""
    (x, axis), index = along("take_along_axis", tensor(arr), axis), tensor(indices)
    if x.ndim != index.ndim:
        raise ValueError(f"For 'take_along_axis', {x.shape} and {index.shape} differ in rank.")
    lines = [engine.swapaxes(each, axis, -1) for each in (x, index)]
    shape = joint_shape("take_along_axis", *(each.shape[:-1] for each in lines))
    x, index = (engine.broadcast_to(each, (*shape, each.shape[-1])) for each in lines)
    return engine.swapaxes(engine.gather_elements(x, -1, index), axis, -1)


@public
def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[Tensor, ...]:
    """For each axis of `shape`, the index that these flat positions have along it."""
    step = -1 if _checks.choice("unravel_index", "order", order, ("C", "F")) == "C" else 1
    rest, found = tensor(indices), []
    for size in as_list(shape)[::step]:
        found.append(rest % size)
        rest = rest // size
    if engine.any(rest, None, False):
        raise ValueError(f"For 'unravel_index', a position lies outside shape {shape}.")
    return tuple(found[::step])


@public
def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Tensor:
    """Calls `func1d` on each line along `axis`. The axes of its results take that one's place."""
    x = tensor(arr)
    (axis,) = distinct_axes("apply_along_axis", x, axis)
    lines = arranging.movedim(x, axis, -1)
    results = stack([func1d(line, *args, **kwargs) for line in lines.reshape(-1, x.shape[axis])])
    added = results.ndim - 1
    result = engine.reshape(results, (*lines.shape[:-1], *results.shape[1:]))
    return arranging.movedim(result, [*range(-added, 0)], [*range(axis, axis + added)])


def _sources(mode: str, places: Tensor, size: int) -> Tensor:
    """Which element stands at each place, also before the first and beyond the last."""
    if mode == "wrap":
        return places % size
    if mode == "edge" or size == 1:
        return engine.clamp(places, 0, size - 1)
    period = 2 * size - 2 * (mode == "reflect")
    return engine.minimum(places % period, (-places - (mode == "symmetric")) % period)


@public
def pad(
    arr: ArrayLike,
    pad_width: Any,
    mode: str = "constant",
    stat_length: None = None,
    constant_values: Any = 0,
    end_values: Any = 0,
    reflect_type: str = "even",
) -> Tensor:
    """Lengthens each axis by a pair of amounts: one number, one pair, or a pair for each axis.

    `mode` is `'constant'`, `'edge'`, `'reflect'`, `'symmetric'` or `'wrap'`.
    """
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise _checks.unsupported("pad", "mode", mode)
    if reflect_type != "even":
        raise _checks.unsupported("pad", "reflect_type", reflect_type)
    x = tensor(arr)
    values = engine.broadcast_to(tensor(constant_values, x.dtype), (x.ndim, 2))
    for axis, ends in enumerate(_pairs(pad_width, x.ndim)):
        before, after = (_checks.integer("pad", "pad_width", end, 0) for end in ends)
        if mode == "constant":
            first, last = (
                engine.broadcast_to(value, (*x.shape[:axis], count, *x.shape[axis + 1 :]))
                for value, count in zip(values[axis], (before, after), strict=True)
            )
            x = engine.concat([first, x, last], axis)
        else:
            places = ramp(before + x.shape[axis] + after) - before
            x = engine.gather(x, _sources(mode, places, x.shape[axis]), axis)
    return x


def _pairs(amounts: Any, rank: int) -> list[list[int]]:
    given = as_list(amounts.tolist() if hasattr(amounts, "tolist") else amounts)
    pairs = [*map(as_list, given)] if given and isinstance(given[0], tuple | list) else [given]
    if len(pairs) not in (1, rank) or any(len(pair) not in (1, 2) for pair in pairs):
        raise ValueError(f"For 'pad', {amounts} is not a pair of amounts for each of {rank} axes.")
    return [[pair[0], pair[-1]] for pair in pairs] * (rank if len(pairs) == 1 else 1)
