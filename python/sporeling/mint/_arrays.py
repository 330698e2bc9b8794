"""Functions that rearrange, join and pick from tensors, and products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling import _checks
from sporeling._exports import exporter
from sporeling._native import Tensor
from sporeling._operators import (
    arranging,
    diagonals,
    engine,
    magnitudes,
    scans,
    scatters,
    selection,
    shapes,
)
from sporeling._operators.arguments import checked_tensor, converted
from sporeling._operators.parts import promoted, with_rank
from sporeling._operators.table import Axes, Operand, Shape

__all__: list[str] = []
public = exporter(__all__, "mint")


def _alike(tensors: Any) -> Any:
    kinds = {getattr(x, "dtype", None) for x in tensors}
    return promoted(*tensors) if len(kinds) > 1 else tensors


@public
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins tensors along an axis that they have. Types promote."""
    return engine.concat(_alike(tensors), dim)


concat = cat
__all__ += ["concat"]


@public
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins tensors of one shape along a new axis. Types promote."""
    return engine.stack(_alike(tensors), dim)


@public
def split(tensor: Tensor, split_size_or_sections: Shape, dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces along `dim`, of one size (the last may be smaller) or of the listed sizes."""
    return engine.split(tensor, split_size_or_sections, dim)


@public
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` pieces along `dim`, all of one size but the last."""
    return shapes.chunk(input, chunks, dim)


@public
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merges the axes from `start_dim` to `end_dim`."""
    return engine.flatten(input, start_dim, end_dim)


@public
def squeeze(input: Tensor, dim: Axes = None) -> Tensor:
    """A view without the axes of size 1: all of them, or those among `dim`."""
    return engine.squeeze(input, dim)


@public
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    """A view whose axis `i` is the input's axis `dims[i]`."""
    return engine.transpose(input, dims)


@public
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A view with two axes exchanged."""
    return engine.swapaxes(input, dim0, dim1)


@public
def repeat_interleave(
    input: Tensor,
    repeats: Tensor | Shape,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeats each slice along `dim`, or each element: all alike, or each by its own count."""
    return arranging.repeat_interleave(input, repeats, dim, output_size=output_size)


@public
def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Each vector spread over a grid with an axis for each. `'xy'` exchanges the first two axes."""
    return arranging.meshgrid(*tensors, indexing=indexing or "ij")


@public
def select(input: Tensor, dim: int, index: int) -> Tensor:
    """A view of slice `index` along `dim`, without that axis."""
    return selection.select_method(input, _checks.integer("select", "dim", dim), index)


@public
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The slices along `dim` that `index` names."""
    return engine.gather(input, engine.reshape(with_rank("index_select", index, 0, 1), -1), dim)


@public
def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """For each position of `index`, the element there, with its place on `dim` replaced by it."""
    return engine.gather_elements(input, dim, index)


@public
def scatter(input: Tensor, dim: int, index: Tensor, src: Operand) -> Tensor:
    """A copy with `src` put where `gather` would look."""
    return scatters.scatter_along("update", input, dim, index, src)


@public
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """A copy with `src` added where `gather` would look."""
    return scatters.scatter_along("add", input, dim, index, src)


@public
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
) -> Tensor:
    """A copy with `alpha * source` added to the slices along `dim` that `index` names."""
    return scatters.index_added(input, dim, index, source, alpha=alpha)


@public
def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """`input` where `condition` is true, else `other`. Alone, the indices at which it is true."""
    if input is None and other is None:
        return selection.nonzero(condition, as_tuple=True)
    return engine.select(condition, input, other)


@public
def equal(input: Tensor, other: Tensor) -> bool:
    """Whether the shapes and all elements are equal."""
    if checked_tensor("equal", input).shape != checked_tensor("equal", other).shape:
        return False
    return bool(engine.all(input == other, None, False))


@public
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Each slice along `dim` less the one before, `n` times over, once the ends are joined on."""
    return scans.diff(input, n, dim, prepend, append)


@public
def softmax(input: Tensor, dim: int, *, dtype: object = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`. The input is first cast to `dtype`."""
    return engine.softmax(converted(input, dtype), dim)


@public
def dot(input: Tensor, other: Tensor) -> Tensor:
    """The sum of the products of two vectors' elements."""
    return engine.matmul(with_rank("dot", input, 1, 1), with_rank("dot", other, 1, 1))


@public
def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's main diagonal. Integers give int64."""
    return diagonals.trace_method(with_rank("trace", input, 2, 2))


@public
def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Tensor:
    """The `p`-norm of the difference between each row of `x1` and each row of `x2`."""
    return magnitudes.cdist(x1, x2, p)
