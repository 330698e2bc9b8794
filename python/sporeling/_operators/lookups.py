"""Operators that find, collect or order elements by index."""

from __future__ import annotations

from collections.abc import Sequence

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.table import Table

table = Table()

table.direct(
    engine.gather_nd,
    "GatherNd",
    "gather_nd",
    "The blocks of `input_x` at the positions that lie along the last axis of `indices`.",
    parameters="input_x indices",
)


@table.row("SparseGatherV2", native=engine.gather)
def sparse_gather(input_params: Tensor, input_indices: Tensor, axis: int) -> Tensor:
    """`Gather`. Its gradient is a dense tensor too."""
    return engine.gather(input_params, input_indices, axis)


@table.row("EmbeddingLookup", native=engine.embedding_lookup)
def embedding_lookup(input_params: Tensor, input_indices: Tensor, offset: int = 0) -> Tensor:
    """Row `index - offset` of the table for each index, or zeros if it has no such row."""
    return engine.embedding_lookup(input_params, input_indices, offset)


@table.row("UnsortedSegmentSum", "unsorted_segment_sum", native=engine.segment_sum)
def unsorted_segment_sum(input_x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Row `i` is the sum of the rows whose id is `i`. Rows with a negative id are left out."""
    return engine.segment_sum(input_x, segment_ids, num_segments)


@table.row("UnsortedSegmentMax", "unsorted_segment_max", True, native=engine.segment_max)
def unsorted_segment_max(x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Row `i` is the maximum of the rows whose id is `i`, and of the lowest finite number."""
    return engine.segment_max(x, segment_ids, num_segments)


@table.row("UnsortedSegmentMin", "unsorted_segment_min", True, native=engine.segment_min)
def unsorted_segment_min(x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Row `i` is the minimum of the rows whose id is `i`, and of the highest finite number."""
    return engine.segment_min(x, segment_ids, num_segments)


@table.row("TensorScatterUpdate", "tensor_scatter_update", native=engine.tensor_scatter_update)
def tensor_scatter_update(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` with `updates` where `gather_nd` would look. The last one wins."""
    return engine.tensor_scatter_update(input_x, indices, updates)


@table.row("TensorScatterAdd", "tensor_scatter_add", native=engine.tensor_scatter_add)
def tensor_scatter_add(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` with `updates` added where `gather_nd` would look."""
    return engine.tensor_scatter_add(input_x, indices, updates)


@table.row("ScatterNd", "scatter_nd")
def scatter_nd(indices: Tensor, updates: Tensor, shape: Sequence[int]) -> Tensor:
    """Zeros of `shape`, with `updates` added where `gather_nd` would look."""
    zeros = engine.full(shape, 0, checked_tensor("ScatterNd", updates).dtype)
    return engine.tensor_scatter_add(zeros, indices, updates)


@table.row(
    "ScatterUpdate",
    "scatter_update",
    attributes="use_locking",
    native=engine.scatter_update,
    trailing=lambda locking: (),
)
def scatter_update(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = True
) -> Tensor:
    """Writes `updates` into the rows of `input_x` that `indices` names. The last one wins."""
    return engine.scatter_update(input_x, indices, updates)


@table.row(
    "ScatterAdd",
    "scatter_add",
    attributes="use_locking",
    native=engine.scatter_add,
    trailing=lambda locking: (),
)
def scatter_add(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """Adds `updates`, in place, to the rows of `input_x` that `indices` names."""
    return engine.scatter_add(input_x, indices, updates)


@table.row(
    "TopK", "top_k", True, attributes="sorted", native=engine.topk, trailing=lambda _: (-1, True)
)
def top_k(input_x: Tensor, k: int, sorted: bool = True) -> tuple[Tensor, ...]:
    """The `k` largest elements along the last axis, largest first, and their int32 indices."""
    return engine.topk(input_x, k, -1, True)


@table.row(function="topk", method=True)
def topk(
    input: Tensor, k: int, dim: int | None = None, largest: bool = True, sorted: bool = True
) -> tuple[Tensor, ...]:
    """The `k` largest or smallest elements along `dim` or the last axis, and int32 indices."""
    return engine.topk(input, k, -1 if dim is None else dim, largest)


@table.row("Sort", "sort", attributes="axis descending", native=engine.sort)
def sort(input_x: Tensor, axis: int = -1, descending: bool = False) -> tuple[Tensor, ...]:
    """The sorted elements and their int32 indices. Ties keep their order, and NaN is largest."""
    return engine.sort(input_x, axis, descending)


@table.row(method="sort")
def sort_method(
    self: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    dim: int | None = None,
) -> tuple[Tensor, ...]:
    """The sorted elements and their int32 indices. Ties keep their order, and NaN is largest."""
    return engine.sort(self, axis if dim is None else dim, descending)


@table.row(function="argsort", method=True)
def argsort(
    input: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    dim: int | None = None,
) -> Tensor:
    """The int32 indices that `sort` gives."""
    return engine.argsort(input, axis if dim is None else dim, descending)


@table.row(function="msort", method=True)
def msort(input: Tensor) -> Tensor:
    """The elements sorted along axis 0."""
    return engine.sort(input, 0, False)[0]
