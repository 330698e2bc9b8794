# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Primitives that make, convert, rearrange and pick from tensors."""

from collections.abc import Sequence
from sporeling._native import DType as _DType, Tensor
from sporeling.ops.primitive import Primitive
from typing import Any

class BroadcastTo(Primitive):
    """`input` stretched to `shape` without a copy. A size of -1 keeps the input's.

    Call it as `BroadcastTo(...)(input)`.
    """

    shape: int | Sequence[int]
    def __init__(self, shape: int | Sequence[int]) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class Cast(Primitive):
    """`input` in `dtype`. Floats become integers by rounding towards zero.

    Call it as `Cast(...)(input, dtype)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor | float | Sequence[Any], dtype: object) -> Tensor: ...

class Concat(Primitive):
    """Joins tensors of one type along an axis that they have.

    Call it as `Concat(...)(tensors)`.
    """

    axis: int
    def __init__(self, axis: int = 0) -> None: ...
    def __call__(self, tensors: Sequence[Tensor]) -> Tensor: ...

class DType(Primitive):
    """The type of the elements.

    Call it as `DType(...)(x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor) -> _DType: ...

class DepthToSpace(Primitive):
    """Spreads the channels over square blocks. The place in a block is the channel's major part.

    Call it as `DepthToSpace(...)(x)`.
    """

    block_size: int
    def __init__(self, block_size: int) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class Diag(Primitive):
    """A tensor with the input's axes twice over, that holds it where both indices are equal.

    Call it as `Diag(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class DiagPart(Primitive):
    """The reverse of `Diag`.

    Call it as `DiagPart(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor) -> Tensor: ...

class DynamicShape(Primitive):
    """The size of each axis, as an int64 vector.

    Call it as `TensorShape(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor) -> Tensor: ...

class EmbeddingLookup(Primitive):
    """Row `index - offset` of the table for each index, or zeros if it has no such row.

    Call it as `EmbeddingLookup(...)(input_params, input_indices)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_params: Tensor, input_indices: Tensor, offset: int = 0) -> Tensor: ...

class ExpandDims(Primitive):
    """A view with a new axis of size 1 at `axis`.

    Call it as `ExpandDims(...)(input_x, axis)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, input_x: Tensor | float | Sequence[Any], axis: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class Eye(Primitive):
    """An `n` by `m` matrix with ones on its diagonal, float32 by default.

    Call it as `Eye(...)(n)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, n: int, m: int | None = None, dtype: object = None) -> Tensor: ...

class Fill(Primitive):
    """A tensor of the given type that holds `value` everywhere.

    Call it as `Fill(...)(type, shape, value)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, type: object, shape: int | Sequence[int], value: Tensor | float
    ) -> Tensor: ...

class FillDiagonal(Primitive):
    """A copy with `fill_value` where all indices are equal. `wrap` goes on down a tall matrix.

    Call it as `FillDiagonal(...)(input_x)`.
    """

    fill_value: float
    wrap: bool
    def __init__(self, fill_value: float, wrap: bool = False) -> None: ...
    def __call__(self, input_x: Tensor) -> Tensor: ...

class FillV2(Primitive):
    """A tensor that holds `fill_value` everywhere, by default in that value's type.

    Call it as `FillV2(...)(size, fill_value)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, size: int | Sequence[int], fill_value: Tensor | float, *, dtype: object = None
    ) -> Tensor: ...

class Flatten(Primitive):
    """A matrix with one row for each index of axis 0.

    Call it as `Flatten(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor) -> Tensor: ...

class Gather(Primitive):
    """The slices along `axis` that the indices name, as NumPy's `take` gives them.

    The first `batch_dims` axes of both are shared, so each entry of the batch has its own indices.


    Call it as `Gather(...)(input_params, input_indices, axis)`.
    """

    batch_dims: int
    def __init__(self, batch_dims: int = 0) -> None: ...
    def __call__(self, input_params: Tensor, input_indices: Tensor, axis: int) -> Tensor: ...

class GatherD(Primitive):
    """For each position of `index`, the element there, with its place on `dim` replaced by it.

    Call it as `GatherD(...)(input, dim, index)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor, dim: int, index: Tensor) -> Tensor: ...

class GatherNd(Primitive):
    """The blocks of `input_x` at the positions that lie along the last axis of `indices`.

    Call it as `GatherNd(...)(input_x, indices)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, input_x: Tensor | float | Sequence[Any], indices: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

GatherV2 = Gather

class Identity(Primitive):
    """Its argument.

    Call it as `Identity(...)(x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Any) -> Any: ...

class IndexAdd(Primitive):
    """Adds `y`, in place, to the slices of `x` along `axis` that `indices` names.

    Call it as `IndexAdd(...)(x, indices, y)`.
    """

    axis: int
    use_lock: bool
    check_index_bound: bool
    def __init__(
        self, axis: int, use_lock: bool = True, check_index_bound: bool = True
    ) -> None: ...
    def __call__(self, x: Tensor, indices: Tensor, y: Tensor) -> Tensor: ...

class IndexFill(Primitive):
    """A copy with `value` in the slices along `axis` that `index` names.

    Call it as `IndexFill(...)(x, axis, index, value)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, axis: int, index: Tensor, value: Tensor | float) -> Tensor: ...

class InplaceAdd(Primitive):
    """Despite the name, a copy of `x` whose rows `indices` are increased by `v`.

    Call it as `InplaceAdd(...)(x, v)`.
    """

    indices: Tensor | int | Sequence[int]
    def __init__(self, indices: Tensor | int | Sequence[int]) -> None: ...
    def __call__(self, x: Tensor, v: Tensor) -> Tensor: ...

class InplaceSub(Primitive):
    """Despite the name, a copy of `x` whose rows `indices` are decreased by `v`.

    Call it as `InplaceSub(...)(x, v)`.
    """

    indices: Tensor | int | Sequence[int]
    def __init__(self, indices: Tensor | int | Sequence[int]) -> None: ...
    def __call__(self, x: Tensor, v: Tensor) -> Tensor: ...

class InplaceUpdate(Primitive):
    """Despite the name, a copy of `x` whose rows `indices` are replaced by `v`.

    Call it as `InplaceUpdate(...)(x, v)`.
    """

    indices: Tensor | int | Sequence[int]
    def __init__(self, indices: Tensor | int | Sequence[int]) -> None: ...
    def __call__(self, x: Tensor, v: Tensor) -> Tensor: ...

class InvertPermutation(Primitive):
    """For a tuple that orders the ints from 0 on, the place of each.

    Call it as `InvertPermutation(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Sequence[int]) -> tuple[int, ...]: ...

class LinSpace(Primitive):
    """`steps` evenly spaced numbers from `start` to `end`: float32, or in `start`'s float type.

    Call it as `LinSpace(...)(start, end, steps)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, start: Tensor | float, end: Tensor | float, steps: Tensor | int
    ) -> Tensor: ...

class LogSpace(Primitive):
    """`base` to the power of each number that `linspace` gives.

    Call it as `LogSpace(...)(start, end)`.
    """

    steps: int
    base: float
    dtype: object
    def __init__(self, steps: int = 10, base: float = 10, dtype: object = ...) -> None: ...
    def __call__(self, start: Tensor | float, end: Tensor | float) -> Tensor: ...

class MaskedFill(Primitive):
    """`input_x` with `value`, cast to its type, where `mask` is true.

    Call it as `MaskedFill(...)(input_x, mask, value)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, mask: Tensor, value: Tensor | float) -> Tensor: ...

class MaskedScatter(Primitive):
    """A copy with the first elements of `source`, in order, where `mask` is true.

    Call it as `MaskedScatter(...)(input, mask, source)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor, mask: Tensor, source: Tensor) -> Tensor: ...

class MaskedSelect(Primitive):
    """A vector of the elements where `mask` is true. The two broadcast.

    Call it as `MaskedSelect(...)(input, mask)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor, mask: Tensor) -> Tensor: ...

class MatrixBandPart(Primitive):
    """Keeps `lower` diagonals below the main one and `upper` above. A negative count keeps all.

    Call it as `MatrixBandPart(...)(x, lower, upper)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, lower: Tensor | int, upper: Tensor | int) -> Tensor: ...

class Meshgrid(Primitive):
    """`meshgrid` of a tuple of vectors.

    Call it as `Meshgrid(...)(inputs)`.
    """

    indexing: str
    def __init__(self, indexing: str = "xy") -> None: ...
    def __call__(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]: ...

class NonZero(Primitive):
    """The int64 positions of the elements that are not zero: a row each, or a vector per axis.

    Call it as `NonZero(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor, *, as_tuple: bool = False) -> Any: ...

class OneHot(Primitive):
    """A new axis of size `depth` that is on at each index. An index outside it is off all along.

    Call it as `OneHot(...)(indices, depth)`.
    """

    axis: int
    def __init__(self, axis: int = -1) -> None: ...
    def __call__(
        self,
        indices: Tensor,
        depth: int,
        on_value: Tensor | float = 1,
        off_value: Tensor | float = 0,
    ) -> Tensor: ...

class Ones(Primitive):
    """A tensor of ones, float32 by default.

    Call it as `Ones(...)(shape)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, shape: int | Sequence[int], dtype: object = None) -> Tensor: ...

class OnesLike(Primitive):
    """Ones in the shape of `input`, and by default in its type.

    Call it as `OnesLike(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor, *, dtype: object = None) -> Tensor: ...

class Pack(Primitive):
    """Joins tensors of one shape and type along a new axis.

    Call it as `Stack(...)(tensors)`.
    """

    axis: int
    def __init__(self, axis: int = 0) -> None: ...
    def __call__(self, tensors: Sequence[Tensor]) -> Tensor: ...

class Range(Primitive):
    """`arange` with at most `maxlen` elements.

    Call it as `Range(...)(start, end, step)`.
    """

    maxlen: int
    def __init__(self, maxlen: int = 1000000) -> None: ...
    def __call__(
        self, start: Tensor | float, end: Tensor | float, step: Tensor | float
    ) -> Tensor: ...

class Rank(Primitive):
    """The number of axes.

    Call it as `Rank(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor) -> int: ...

class Reshape(Primitive):
    """The same elements in `shape`, where one size may be -1. It is a view where it can be.

    Call it as `Reshape(...)(input, shape)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, input: Tensor | float | Sequence[Any], shape: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class ReverseSequence(Primitive):
    """Reverses the first `seq_lengths[i]` steps along `seq_dim` of slice `i` along `batch_dim`.

    Call it as `ReverseSequence(...)(x, seq_lengths)`.
    """

    seq_dim: int
    batch_dim: int
    def __init__(self, seq_dim: int, batch_dim: int = 0) -> None: ...
    def __call__(self, x: Tensor, seq_lengths: Tensor) -> Tensor: ...

class ReverseV2(Primitive):
    """The elements in reverse order along each of the axes in `axis`.

    Call it as `ReverseV2(...)(x)`.
    """

    axis: Sequence[int]
    def __init__(self, axis: Sequence[int]) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class Roll(Primitive):
    """Shifts the slices along `dims`, or all elements. What leaves one end enters the other.

    Call it as `Roll(...)(input)`.
    """

    shifts: int | Sequence[int]
    dims: int | Sequence[int] | None
    def __init__(
        self, shifts: int | Sequence[int], dims: int | Sequence[int] | None = None
    ) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class ScalarToArray(Primitive):
    """A Python number as a tensor with no axes.

    Call it as `ScalarToTensor(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: float, dtype: object = ...) -> Tensor: ...

ScalarToTensor = ScalarToArray

class ScatterAdd(Primitive):
    """Adds `updates`, in place, to the rows of `input_x` that `indices` names.

    Call it as `ScatterAdd(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterDiv(Primitive):
    """In place, the rows of `input_x` that `indices` names are divided by `updates`.

    Call it as `ScatterDiv(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterMax(Primitive):
    """In place, the rows of `input_x` that `indices` names are raised to at least `updates`.

    Call it as `ScatterMax(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterMin(Primitive):
    """In place, the rows of `input_x` that `indices` names are lowered to at most `updates`.

    Call it as `ScatterMin(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterMul(Primitive):
    """In place, the rows of `input_x` that `indices` names are multiplied by `updates`.

    Call it as `ScatterMul(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterNd(Primitive):
    """Zeros of `shape`, with `updates` added where `gather_nd` would look.

    Call it as `ScatterNd(...)(indices, updates, shape)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, indices: Tensor, updates: Tensor, shape: Sequence[int]) -> Tensor: ...

class ScatterNdAdd(Primitive):
    """In place, `input_x` is increased by `updates` where `gather_nd` would look.

    Call it as `ScatterNdAdd(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterNdDiv(Primitive):
    """In place, `input_x` is divided by `updates` where `gather_nd` would look.

    Call it as `ScatterNdDiv(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterNdMax(Primitive):
    """In place, `input_x` is raised to at least `updates` where `gather_nd` would look.

    Call it as `ScatterNdMax(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterNdMin(Primitive):
    """In place, `input_x` is lowered to at most `updates` where `gather_nd` would look.

    Call it as `ScatterNdMin(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterNdMul(Primitive):
    """In place, `input_x` is multiplied by `updates` where `gather_nd` would look.

    Call it as `ScatterNdMul(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterNdSub(Primitive):
    """In place, `input_x` is decreased by `updates` where `gather_nd` would look.

    Call it as `ScatterNdSub(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterNdUpdate(Primitive):
    """In place, `input_x` is replaced by `updates` where `gather_nd` would look.

    Call it as `ScatterNdUpdate(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterSub(Primitive):
    """In place, the rows of `input_x` that `indices` names are decreased by `updates`.

    Call it as `ScatterSub(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = False) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class ScatterUpdate(Primitive):
    """Writes `updates` into the rows of `input_x` that `indices` names. The last one wins.

    Call it as `ScatterUpdate(...)(input_x, indices, updates)`.
    """

    use_locking: bool
    def __init__(self, use_locking: bool = True) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class SegmentMax(Primitive):
    """Row `i` is the maximum of the rows whose sorted id is `i`, or else 0.

    Call it as `SegmentMax(...)(input_x, segment_ids)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, segment_ids: Tensor) -> Tensor: ...

class SegmentMean(Primitive):
    """Row `i` is the mean of the rows whose sorted id is `i`, or else 0.

    Call it as `SegmentMean(...)(input_x, segment_ids)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, segment_ids: Tensor) -> Tensor: ...

class SegmentMin(Primitive):
    """Row `i` is the minimum of the rows whose sorted id is `i`, or else 0.

    Call it as `SegmentMin(...)(input_x, segment_ids)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, segment_ids: Tensor) -> Tensor: ...

class SegmentProd(Primitive):
    """Row `i` is the product of the rows whose sorted id is `i`, or else 1.

    Call it as `SegmentProd(...)(input_x, segment_ids)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, segment_ids: Tensor) -> Tensor: ...

class SegmentSum(Primitive):
    """Row `i` is the sum of the rows whose sorted id is `i`, or else 0.

    Call it as `SegmentSum(...)(input_x, segment_ids)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, segment_ids: Tensor) -> Tensor: ...

class Select(Primitive):
    """`input` where `condition` is true, else `other`.

    Call it as `Select(...)(condition, input, other)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self,
        condition: Tensor,
        input: Tensor | float | Sequence[Any],
        other: Tensor | float | Sequence[Any],
    ) -> Tensor: ...

class Shape(Primitive):
    """The size of each axis, as Python ints.

    Call it as `Shape(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor) -> tuple[int, ...]: ...

class Size(Primitive):
    """The number of elements.

    Call it as `Size(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor) -> int: ...

class Slice(Primitive):
    """The block of shape `size` that starts at `begin`. A size of -1 runs to the axis's end.

    Call it as `Slice(...)(input_x, begin, size)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, begin: Sequence[int], size: Sequence[int]) -> Tensor: ...

class Sort(Primitive):
    """The sorted elements and their int32 indices. Ties keep their order, and NaN is largest.

    Call it as `Sort(...)(input_x)`.
    """

    axis: int
    descending: bool
    def __init__(self, axis: int = -1, descending: bool = False) -> None: ...
    def __call__(self, input_x: Tensor) -> tuple[Tensor, ...]: ...

class SpaceToDepth(Primitive):
    """The reverse of `DepthToSpace`.

    Call it as `SpaceToDepth(...)(x)`.
    """

    block_size: int
    def __init__(self, block_size: int) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class SparseGatherV2(Primitive):
    """`Gather`. Its gradient is a dense tensor too.

    Call it as `SparseGatherV2(...)(input_params, input_indices, axis)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_params: Tensor, input_indices: Tensor, axis: int) -> Tensor: ...

class Split(Primitive):
    """`output_num` equal pieces along `axis`.

    Call it as `Split(...)(input_x)`.
    """

    axis: int
    output_num: int
    def __init__(self, axis: int = 0, output_num: int = 1) -> None: ...
    def __call__(self, input_x: Tensor) -> tuple[Tensor, ...]: ...

class SplitV(Primitive):
    """`num_split` pieces of the listed sizes along `split_dim`. One may be -1, for the rest.

    Call it as `SplitV(...)(input_x)`.
    """

    size_splits: Sequence[int]
    split_dim: int
    num_split: int
    def __init__(self, size_splits: Sequence[int], split_dim: int, num_split: int) -> None: ...
    def __call__(self, input_x: Tensor) -> tuple[Tensor, ...]: ...

class Squeeze(Primitive):
    """A view without the axes of size 1: all of them, or those among `axis`.

    Call it as `Squeeze(...)(input)`.
    """

    axis: int | Sequence[int] | None
    def __init__(self, axis: int | Sequence[int] | None = ()) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

Stack = Pack

class StopGradient(Primitive):
    """The same value, with no gradient. It reaches into tuples, lists and dicts.

    Call it as `StopGradient(...)(value)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, value: Any) -> Any: ...

class StridedSlice(Primitive):
    """`input_x[begin[0]:end[0]:strides[0], ...]`, where bit `i` of a mask changes entry `i`.

    `begin_mask` and `end_mask` leave that bound out. `ellipsis_mask` makes the entry `...`,
    `new_axis_mask` makes it None, and `shrink_axis_mask` makes it the plain index `begin[i]`.


    Call it as `StridedSlice(...)(input_x, begin, end, strides)`.
    """

    begin_mask: int
    end_mask: int
    ellipsis_mask: int
    new_axis_mask: int
    shrink_axis_mask: int
    def __init__(
        self,
        begin_mask: int = 0,
        end_mask: int = 0,
        ellipsis_mask: int = 0,
        new_axis_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> None: ...
    def __call__(
        self, input_x: Tensor, begin: Sequence[int], end: Sequence[int], strides: Sequence[int]
    ) -> Tensor: ...

class TensorScatterAdd(Primitive):
    """A copy of `input_x` with `updates` added where `gather_nd` would look.

    Call it as `TensorScatterAdd(...)(input_x, indices, updates)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class TensorScatterDiv(Primitive):
    """A copy of `input_x` that is divided by `updates` where `gather_nd` would look.

    Call it as `TensorScatterDiv(...)(input_x, indices, updates)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class TensorScatterElements(Primitive):
    """A copy with `updates` put, or with `'add'` added, where `gather_elements` would look.

    Call it as `TensorScatterElements(...)(input_x, indices, updates)`.
    """

    axis: int
    reduction: str
    def __init__(self, axis: int = 0, reduction: str = "none") -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class TensorScatterMax(Primitive):
    """A copy of `input_x` that is raised to at least `updates` where `gather_nd` would look.

    Call it as `TensorScatterMax(...)(input_x, indices, updates)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class TensorScatterMin(Primitive):
    """A copy of `input_x` that is lowered to at most `updates` where `gather_nd` would look.

    Call it as `TensorScatterMin(...)(input_x, indices, updates)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class TensorScatterMul(Primitive):
    """A copy of `input_x` that is multiplied by `updates` where `gather_nd` would look.

    Call it as `TensorScatterMul(...)(input_x, indices, updates)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class TensorScatterSub(Primitive):
    """A copy of `input_x` that is decreased by `updates` where `gather_nd` would look.

    Call it as `TensorScatterSub(...)(input_x, indices, updates)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

class TensorScatterUpdate(Primitive):
    """A copy of `input_x` with `updates` where `gather_nd` would look. The last one wins.

    Call it as `TensorScatterUpdate(...)(input_x, indices, updates)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor: ...

TensorShape = DynamicShape

class Tile(Primitive):
    """`input` repeated whole, `dims[i]` times along each axis, aligned at the right.

    Call it as `Tile(...)(input, dims)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self, input: Tensor | float | Sequence[Any], dims: Tensor | float | Sequence[Any]
    ) -> Tensor: ...

class TopK(Primitive):
    """The `k` largest elements along the last axis, largest first, and their int32 indices.

    Call it as `TopK(...)(input_x, k)`.
    """

    sorted: bool
    def __init__(self, sorted: bool = True) -> None: ...
    def __call__(self, input_x: Tensor, k: int) -> tuple[Tensor, ...]: ...

class Trace(Primitive):
    """The sum of a matrix's main diagonal, in its type.

    Call it as `Trace(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class Transpose(Primitive):
    """A view whose axis `i` is the input's axis `dims[i]`. `input_perm` is the older keyword.

    Call it as `Transpose(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self,
        input: Tensor,
        dims: int | Sequence[int] | None = None,
        *,
        input_perm: int | Sequence[int] | None = None,
    ) -> Tensor: ...

class Tril(Primitive):
    """The matrices on the last two axes, with zeros above `diagonal`.

    Call it as `Tril(...)(input)`.
    """

    diagonal: int
    def __init__(self, diagonal: int = 0) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class TrilIndices(Primitive):
    """The rows, then the columns, of a matrix's lower triangle.

    Call it as `TrilIndices(...)()`.
    """

    row: int
    col: int
    offset: int
    dtype: object
    def __init__(self, row: int, col: int, offset: int = 0, dtype: object = ...) -> None: ...
    def __call__(self) -> Tensor: ...

class Triu(Primitive):
    """The matrices on the last two axes, with zeros below `diagonal`.

    Call it as `Triu(...)(input)`.
    """

    diagonal: int
    def __init__(self, diagonal: int = 0) -> None: ...
    def __call__(self, input: Tensor) -> Tensor: ...

class TriuIndices(Primitive):
    """The rows, then the columns, of a matrix's upper triangle.

    Call it as `TriuIndices(...)()`.
    """

    row: int
    col: int
    offset: int
    dtype: object
    def __init__(self, row: int, col: int, offset: int = 0, dtype: object = ...) -> None: ...
    def __call__(self) -> Tensor: ...

class TupleToArray(Primitive):
    """A tuple of numbers as a vector: int32 for ints, else float32.

    Call it as `TupleToArray(...)(input_x)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Sequence[float]) -> Tensor: ...

class Unique(Primitive):
    """The distinct elements in order of first appearance, and each element's place among them.

    Each NaN is distinct. The places have the input's shape, and are int64 if it is, else int32.


    Call it as `Unique(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor) -> tuple[Tensor, ...]: ...

class UniqueWithPad(Primitive):
    """`unique` of a vector, with `pad_num` after the distinct elements up to the input's length.

    Call it as `UniqueWithPad(...)(x, pad_num)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, pad_num: int) -> tuple[Tensor, Tensor]: ...

class Unpack(Primitive):
    """The slices along `axis`, each without that axis. There must be `num`, if it is given.

    Call it as `Unstack(...)(input_x)`.
    """

    axis: int
    num: int | None
    def __init__(self, axis: int = 0, num: int | None = None) -> None: ...
    def __call__(self, input_x: Tensor) -> tuple[Tensor, ...]: ...

class UnsortedSegmentMax(Primitive):
    """Row `i` is the maximum of the rows whose id is `i`, and of the lowest finite number.

    Call it as `UnsortedSegmentMax(...)(x, segment_ids, num_segments)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor: ...

class UnsortedSegmentMin(Primitive):
    """Row `i` is the minimum of the rows whose id is `i`, and of the highest finite number.

    Call it as `UnsortedSegmentMin(...)(x, segment_ids, num_segments)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor: ...

class UnsortedSegmentProd(Primitive):
    """Row `i` is the product of the rows whose id is `i`. Rows with a negative id are left out.

    Call it as `UnsortedSegmentProd(...)(x, segment_ids, num_segments)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor: ...

class UnsortedSegmentSum(Primitive):
    """Row `i` is the sum of the rows whose id is `i`. Rows with a negative id are left out.

    Call it as `UnsortedSegmentSum(...)(input_x, segment_ids, num_segments)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input_x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor: ...

Unstack = Unpack

class Zeros(Primitive):
    """A tensor of zeros, float32 by default. `shape` is the older keyword for `size`.

    Call it as `Zeros(...)()`.
    """
    def __init__(self) -> None: ...
    def __call__(
        self,
        size: int | Sequence[int] | None = None,
        dtype: object = None,
        *,
        shape: int | Sequence[int] | None = None,
    ) -> Tensor: ...

class ZerosLike(Primitive):
    """Zeros in the shape of `input`, and by default in its type.

    Call it as `ZerosLike(...)(input)`.
    """
    def __init__(self) -> None: ...
    def __call__(self, input: Tensor, *, dtype: object = None) -> Tensor: ...

__all__ = [
    "BroadcastTo", "Cast", "Concat", "DType", "DepthToSpace", "Diag", "DiagPart", "DynamicShape",
    "EmbeddingLookup", "ExpandDims", "Eye", "Fill", "FillDiagonal", "FillV2", "Flatten", "Gather",
    "GatherD", "GatherNd", "GatherV2", "Identity", "IndexAdd", "IndexFill", "InplaceAdd",
    "InplaceSub", "InplaceUpdate", "InvertPermutation", "LinSpace", "LogSpace", "MaskedFill",
    "MaskedScatter", "MaskedSelect", "MatrixBandPart", "Meshgrid", "NonZero", "OneHot", "Ones",
    "OnesLike", "Pack", "Range", "Rank", "Reshape", "ReverseSequence", "ReverseV2", "Roll",
    "ScalarToArray", "ScalarToTensor", "ScatterAdd", "ScatterDiv", "ScatterMax", "ScatterMin",
    "ScatterMul", "ScatterNd", "ScatterNdAdd", "ScatterNdDiv", "ScatterNdMax", "ScatterNdMin",
    "ScatterNdMul", "ScatterNdSub", "ScatterNdUpdate", "ScatterSub", "ScatterUpdate", "SegmentMax",
    "SegmentMean", "SegmentMin", "SegmentProd", "SegmentSum", "Select", "Shape", "Size", "Slice",
    "Sort", "SpaceToDepth", "SparseGatherV2", "Split", "SplitV", "Squeeze", "Stack", "StopGradient",
    "StridedSlice", "TensorScatterAdd", "TensorScatterDiv", "TensorScatterElements",
    "TensorScatterMax", "TensorScatterMin", "TensorScatterMul", "TensorScatterSub",
    "TensorScatterUpdate", "TensorShape", "Tile", "TopK", "Trace", "Transpose", "Tril",
    "TrilIndices", "Triu", "TriuIndices", "TupleToArray", "Unique", "UniqueWithPad", "Unpack",
    "UnsortedSegmentMax", "UnsortedSegmentMin", "UnsortedSegmentProd", "UnsortedSegmentSum",
    "Unstack", "Zeros", "ZerosLike"
]  # fmt: skip
